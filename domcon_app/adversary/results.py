"""What attacks and proofs leave behind: plain arrays, by position among the attacked rows."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

import numpy as np

from domcon_app.theory.solve.result import Projection


@dataclass(frozen=True)
class AttackSettings:
    """What the shared driver does around any attack."""

    steps: int | None = None
    """None leaves it, and the size of a step in min-max scaled units, to the attack."""
    step_size: float | None = None
    projector: Literal["nearest", "dpll"] = "nearest"
    phi: float = 0.2
    """The share of the features that DPLL may change."""
    enforce: bool = False
    """PGD and CSP keep to the rules at every step."""


@dataclass(frozen=True)
class CurvePoint:
    """Shares of the attacked rows, counted as in the paper: a row that stays invalid is right."""

    iteration: int
    invalid: float
    accuracy: float
    constrained_accuracy: float


@dataclass(frozen=True, eq=False)
class Outcome:
    """The judge's word on one iteration's proposals."""

    iteration: int
    raw_prediction: np.ndarray
    """On the proposal as the attack made it, before it became a real record."""
    records: np.ndarray
    prediction: np.ndarray
    projection: Projection
    projected_prediction: np.ndarray


@dataclass(frozen=True, eq=False)
class AttackResult:
    name: str
    curve: tuple[CurvePoint, ...]
    outcomes: tuple[Outcome, ...]
    """By iteration. Past a memory limit only every second, fourth... is kept, and the last."""
    broken: np.ndarray
    """[row]: classified right at first, and validly fooled at some iteration."""
    found: np.ndarray
    """The record that broke each row; the row itself where none did."""
    fooled_raw: np.ndarray
    """[row]: at some iteration, kept or not, the proposal fooled the model."""
    fooled_decoded: np.ndarray
    """Likewise its real record."""
    fooled_filtered: np.ndarray
    """Likewise a record that needed no repair."""

    def at(self, iteration: int | None = None) -> Outcome:
        """The kept outcome nearest to an iteration; by default the last."""
        if iteration is None:
            return self.outcomes[-1]
        return min(self.outcomes, key=lambda outcome: abs(outcome.iteration - iteration))


class ProofStatus(IntEnum):
    BROKEN = 0
    PROVEN = 1
    UNDECIDED = 2


@dataclass(frozen=True, eq=False)
class Proof:
    status: np.ndarray
    """A row that is misclassified to begin with counts as broken."""
    found: np.ndarray
    """The record that broke each row; the row itself where none did or none was needed."""
    seconds: float

    def count(self, status: ProofStatus) -> int:
        return int((self.status == status).sum())
