"""How a projection ended, row by row."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np


class Status(IntEnum):
    VALID = 0
    PROJECTED = 1
    IMPOSSIBLE = 2
    GAVE_UP = 3


def statuses(valid: np.ndarray, impossible: np.ndarray) -> np.ndarray:
    """[row]: how the search for a repair ended."""
    return np.select([valid, impossible], [Status.PROJECTED, Status.IMPOSSIBLE], Status.GAVE_UP)


@dataclass(frozen=True, eq=False)
class Projection:
    records: np.ndarray
    """A row that could not be projected is left as it was proposed."""
    status: np.ndarray
    freed: np.ndarray
    """[row, feature]: what DPLL was allowed to change, or what the repair did change."""

    @property
    def valid(self) -> np.ndarray:
        return self.status <= Status.PROJECTED
