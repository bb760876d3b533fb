"""The attacks, a line each. An attack's module, and torch with it, is imported on first use."""

from dataclasses import dataclass
from functools import partial
from importlib import import_module

from domcon_app.adversary.attacks.base import Attack
from domcon_app.common.errors import DomconError
from domcon_app.models.model import Model


@dataclass(frozen=True)
class AttackSpec:
    place: str
    """The module and the class."""
    title: str
    description: str
    needs_gradients: bool = True
    knows_rules: bool = False
    minimal: bool = False
    """It stops at the least change that fools the model, instead of spending its budget."""

    def load(self) -> Attack:
        module, name = self.place.split(":")
        return getattr(import_module(f"{__name__}.{module}"), name)()

    def suits(self, model: Model) -> bool:
        return not self.needs_gradients or model.net is not None


_informed, _minimal = partial(AttackSpec, knows_rules=True), partial(AttackSpec, minimal=True)

ATTACKS = {
    "pgd": AttackSpec("pgd:Pgd", "PGD", "Moves every feature a little, step after step."),
    "csp": AttackSpec("saliency:Csp", "CSP", "Moves only the most telling feature at each step."),
    "aware": _informed("aware:Aware", "Rule-aware", "Searches among valid records.", False),
    "capgd": _informed("capgd:Capgd", "CAPGD", "PGD with a penalty for breaking the rules."),
    "fgsm": AttackSpec("pgd:Fgsm", "FGSM", "Moves every feature as far as it may, in one step."),
    "jsma": _minimal("saliency:Jsma", "JSMA", "Moves one feature after another until it fools."),
    "deepfool": _minimal("deepfool:DeepFool", "DeepFool", "Heads for the nearest other class."),
    "cw": _minimal("penalised:Cw", "C&W L2", "Seeks the smallest change that fools the model."),
    "cw_sparse": _minimal("penalised:CwSparse", "C&W sparse", "Makes few and small changes."),
    "lowprofool": _minimal("penalised:LowProFool", "LowProFool", "Favours overlooked features."),
}


def listing(name: str) -> AttackSpec:
    if name not in ATTACKS:
        raise DomconError(f'There is no attack "{name}". The attacks are: {", ".join(ATTACKS)}.')
    return ATTACKS[name]


def name_of(attack: Attack) -> str:
    """The name that the attack is listed under, or else its class's."""
    own = type(attack).__name__
    return next((name for name, one in ATTACKS.items() if one.place.endswith(f":{own}")), own)
