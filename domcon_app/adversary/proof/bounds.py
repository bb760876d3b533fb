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

# Room left for a solver's tolerances, as a share of how far a lead can move.
SOLVER_ROOM = 1e-6


@dataclass(frozen=True, eq=False)
class Bound(Batch):
    """How far a rival class can lead another in each region, and where to look next."""

    lead: np.ndarray
    """[region]: with room for rounding, so that the rival cannot win where it is negative."""
    regions: Regions
    """Without what the bound rules out."""
    best: np.ndarray
    """[region, feature]: the record that the bound expects most of."""
    gains: np.ndarray
    """[region, feature]: what the choice of each value adds to the lead."""
    looseness: np.ndarray
    """[region, feature]: positive where a split of the feature would tighten the bound."""
    cuts: np.ndarray
    """[region, feature]: with `first`, how `Regions.halves` is to split; NaN for the middle."""
    first: np.ndarray
    constant: np.ndarray
    """[region]: the model gives the same answer throughout."""


class Bounder(ABC):
    size: int
    """About how many operations it takes to bound one region."""
    aim_size: int
    aims_through_formulas = False
    """`aim` knows what moving a feature does to those that are worked out from it."""
    most_numbers: float = math.inf
    """Splitting numbers is of use only in a region where no more than this many can move."""

    @abstractmethod
    def bound(self, regions: Regions, rivals: np.ndarray, against: np.ndarray) -> Bound:
        """Of the rival's lead over the class `against`."""

    @abstractmethod
    def aim(
        self,
        regions: Regions,
        records: np.ndarray,
        rivals: np.ndarray,
        against: np.ndarray,
        needed: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """A guess at `Bound.best` and `Bound.gains`, to better records that lead by `needed`."""

    @abstractmethod
    def leads(self, records: np.ndarray, rivals: np.ndarray, against: np.ndarray) -> np.ndarray:
        """[record]: like `Bound.lead`, for single records."""

    @abstractmethod
    def formulation(self, regions: Regions, rival: int, against: int) -> "Formulation | None":
        """For some regions of one row. None where a programme cannot hold the model."""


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
