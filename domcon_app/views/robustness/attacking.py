"""Choosing the model and the attacks of an audit."""

from dataclasses import replace
from pathlib import Path

from domcon_app.adversary.attacks import ATTACKS
from domcon_app.common.errors import DomconError
from domcon_app.common.wording import listed
from domcon_app.data.dataset import Dataset
from domcon_app.models.kinds import MODEL_KINDS
from domcon_app.models.model import ModelSettings
from domcon_app.study import stages
from domcon_app.study.settings import Study
from domcon_app.study.workspace import Workspace
from domcon_app.views.fields import typed_share
from domcon_app.views.history import History

# The theme has eight series, and there are more attacks.
TONES: tuple[str | int, ...] = (*range(8), "warning", "text")


def model_options(study: Study, history: History) -> dict[Path | str | None, str]:
    """The kinds that can be trained, after the file that was last opened. None, if it is there,
    is the model in use."""
    options: dict[Path | str | None, str] = {}
    earlier = [file for step in history.past if (file := step.study.model.file)]
    if study.model.file is not None:
        options[None] = Path(study.model.file).name
    elif earlier:
        options[Path(earlier[-1])] = Path(earlier[-1]).name
    if study.model.file is None and study.hardened:
        options[None] = f"{MODEL_KINDS[study.model.kind]}, hardened"
    options.update(MODEL_KINDS.items())
    return options


def plain_settings(settings: ModelSettings) -> ModelSettings:
    """Without what holds for one model only."""
    return replace(settings, threshold=None, positive=None, columns=(), codes=())


def settings_for(file: str, study: Study, history: History) -> ModelSettings:
    """What was said of this file before still holds, and what was said of another does not."""
    models = (study.model, *(step.study.model for step in reversed(history.past)))
    fresh = replace(plain_settings(study.model), file=file)
    return next((one for one in models if one.file == file), fresh)


def amount_options(table: Dataset) -> dict[str | None, str]:
    """The columns that exposure can be counted in."""
    numbers = (c.name for c in table.columns if c.kind != "categorical" and c.role != "label")
    return {None: "None", **{name: name for name in numbers}}


def attack_tone(attack: str) -> str | int:
    """Its colour in every plot."""
    return TONES[list(ATTACKS).index(attack) % len(TONES)]


def possible(work: Workspace, attack: str) -> bool:
    """As far as is known: a model that is not made yet rules nothing out."""
    return work.model is None or ATTACKS[attack].suits(work.model)


def with_attack(work: Workspace, attack: str, wanted: bool) -> Study:
    names = set(stages.attacks(work)) - {attack} | ({attack} if wanted else set())
    if not names:
        raise DomconError("An audit needs an attack. Tick another before you take this one off.")
    return replace(work.study, attacks=tuple(name for name in ATTACKS if name in names))


def warning(work: Workspace) -> str:
    names = stages.attacks(work)
    if unfit := [ATTACKS[name].title for name in names if not possible(work, name)]:
        return f"This model has no gradients. Take off {listed(unfit)}, or use the defaults."
    if "aware" not in names:
        return "Without the rule-aware attack, the figures will flatter the model."
    if not all(possible(work, name) for name in ATTACKS):
        return "This model has no gradients, so only the rule-aware attack can run on it."
    return ""


def typed_phi(text: str) -> float:
    if (share := typed_share(text)) is None or not 0 < share <= 1:
        raise DomconError("The repair limit must be a percentage above 0, and at most 100.")
    return share
