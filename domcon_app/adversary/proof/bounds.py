"""What the prover asks of a model, whether it is a network or an ensemble of trees."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from domcon_app.adversary.arrays import Batch
from domcon_app.adversary.proof.regions import Regions
from domcon_app.theory.solve.milp import RecordProgram
from domcon_app.theory.solve.relaxation import Affine

# The margin for a solver's tolerances, as a share of how far a lead can move.
SOLVER_MARGIN = 1e-6


@dataclass(frozen=True, eq=False)
class Bound(Batch):
    """How far a rival class can lead another in each region, and where to look next."""

    lead: np.ndarray
    """[region]: with room for rounding, so that the rival cannot win where it is negative."""
    regions: Regions
    """The regions, narrowed to where the rival might still win."""
    best: np.ndarray
    """[region, feature]: the record at which the bound is highest."""
    gains: np.ndarray
    """[region, feature]: what the choice of each value adds to the lead."""
    looseness: np.ndarray
    """[region, feature]: positive where a split of the feature would tighten the bound."""
    cuts: np.ndarray
    """[region, feature]: where to split a feature's numbers; NaN for the middle."""
    first_options: np.ndarray
    """[region, option]: it goes to the first half of a split."""
    constant: np.ndarray
    """[region]: the model gives the same answer throughout."""


class Bounder(ABC):
    work_per_bound: int
    work_per_aim: int
    """About how many operations `bound` and `aim` take for one region."""
    aims_through_formulas = False
    """`aim` knows what moving a feature does to those that are worked out from it."""
    most_numbers_to_split: float = math.inf
    """Splitting numbers is of use only in a region where no more than this many can move."""

    @abstractmethod
    def bound(self, regions: Regions, rivals: np.ndarray, against: np.ndarray) -> Bound:
        """An upper bound on each rival's lead over the class `against`."""

    @abstractmethod
    def aim(
        self,
        regions: Regions,
        records: np.ndarray,
        rivals: np.ndarray,
        against: np.ndarray,
        needed: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Estimates of `Bound.best` and `Bound.gains`, to improve on `records`, whose lead so far
        is `needed`."""

    @abstractmethod
    def leads(self, records: np.ndarray, rivals: np.ndarray, against: np.ndarray) -> np.ndarray:
        """[record]: like `Bound.lead`, for single records."""

    @abstractmethod
    def formulation(self, regions: Regions, rival: int, against: int) -> "Formulation | None":
        """The model over some regions of one row. None where a programme cannot express it."""


class Formulation(ABC):
    """A model as part of a mixed-integer programme."""

    cuts: Sequence[np.ndarray]
    """By feature: the cut points that the programme's pieces must keep to."""

    @abstractmethod
    def add_leads(self, program: RecordProgram, others: Sequence[int]) -> list[Affine]:
        """The rival's lead over each of these classes, with room for rounding."""

    def cut_off(self, program: RecordProgram, record: np.ndarray) -> bool:
        """Forbid all the records that the model cannot tell from this one, if it can."""
        return False
