"""From clean accuracy down to proven accuracy, a rung at a time."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from domcon_app.adversary.attacks import ATTACKS
from domcon_app.adversary.results import AttackResult, Proof, ProofStatus

RUNGS = {
    "clean": ("No attack", "The model's accuracy on the rows as they are."),
    "raw": (
        "Raw attack",
        "Attacks that ignore the rules, and may send half a category or 2.7 packets.",
    ),
    "decoded": ("As real records", "The same attacks, rounded to records that could be typed in."),
    "filtered": ("Filtered by rules", "The same, once records that break a rule are turned away."),
    "projected": ("Repaired", "The same, when the attacker repairs the records that break a rule."),
    "aware": (
        "Rule-aware attack",
        "An attacker who knows the rules and keeps to them. This is the figure to quote.",
    ),
    "proven": ("Proven safe", "Rows for which no valid attack exists, by exact proof."),
}


def interval(share: float, count: int) -> tuple[float, float]:
    """Wilson's 95% interval for a share of `count` rows."""
    if not count:
        return 0.0, 1.0
    weight = 1.96**2 / count
    middle, half = share + weight / 2, math.sqrt(weight * share * (1 - share) + weight**2 / 4)
    return max(0.0, (middle - half) / (1 + weight)), min(1.0, (middle + half) / (1 + weight))


@dataclass(frozen=True, eq=False)
class Rung:
    name: str
    holds: np.ndarray
    """[attacked row]: the model is still right."""

    @property
    def title(self) -> str:
        return RUNGS[self.name][0]

    @property
    def explanation(self) -> str:
        return RUNGS[self.name][1]

    @property
    def share(self) -> float:
        return float(self.holds.mean()) if len(self.holds) else 0.0

    @property
    def interval(self) -> tuple[float, float]:
        return interval(self.share, len(self.holds))

    def among(self, rows: np.ndarray) -> "Rung":
        return Rung(self.name, self.holds[rows])


def ladder(
    correct: np.ndarray, robust: np.ndarray, results: Iterable[AttackResult], proof: Proof | None
) -> tuple[Rung, ...]:
    """A row falls from a rung if any attack of that kind fools the model at any iteration."""
    results = tuple(results)
    blind = [result for result in results if not ATTACKS[result.name].knows_rules]
    holds = {"clean": correct}
    if blind:
        raw, decoded, filtered, projected = np.tile(correct, (4, 1))
        for result in blind:
            raw &= ~result.fooled_raw
            decoded &= ~result.fooled_decoded
            filtered &= ~result.fooled_filtered
            projected &= ~result.broken
        holds |= {"raw": raw, "decoded": decoded, "filtered": filtered, "projected": projected}
    if len(blind) < len(results) or proof is not None or (robust != [*holds.values()][-1]).any():
        holds["aware"] = robust
    if proof is not None:
        holds["proven"] = robust & (proof.status == ProofStatus.PROVEN)
    return tuple(Rung(name, flags) for name, flags in holds.items())
