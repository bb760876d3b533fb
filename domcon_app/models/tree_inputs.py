"""What a model computes from one feature before its trees compare it, and the cut points in the
feature's own units that follow from that."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from domcon_app.data.bins import cells_between
from domcon_app.data.schema import Feature

Convert = Callable[[np.ndarray], np.ndarray]
Levels = Sequence[float] | np.ndarray

# Cut points are looked for up to this size, which single precision holds even after scaling.
LARGEST = 1e30


class Input(NamedTuple):
    """A column inside a model, as a function of one feature."""

    feature: int
    encode: Convert
    """From the feature's column (a category's position, NaN for a gap) to the values that the
    library sees, in its own precision; NaN where the library sees a gap."""
    breaks: Levels = ()
    """For a number: `encode` only rises, or only falls, from each of these up to the next. Under
    a split by categories it is constant there."""
    stepped: bool = False
    """It is constant between its `breaks`."""
    categories: Sequence[object] | None = None
    """If it has pandas' category type: the values in the order of their codes."""

    def values(self, column: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore", under="ignore"):
            return double(self.encode(column.copy()))

    def then(self, convert: Convert, levels: Levels = ()) -> "Input":
        """Followed by `convert`, which only rises or only falls from one level to the next."""
        breaks = (
            self.crossings(np.unique(levels)) if len(levels) and not self.stepped else self.breaks
        )
        return Input(self.feature, lambda cells: convert(self.encode(cells)), breaks, self.stepped)

    def crossings(self, levels: np.ndarray) -> np.ndarray:
        """The breaks, and each least double at which `encode(x) >= level` changes its answer."""
        starts = np.unique([-LARGEST, *self.breaks])
        ends = np.append(np.nextafter(starts[1:], -np.inf), LARGEST)
        first, last = (self.values(own)[:, None] >= levels for own in (starts, ends))
        piece, level = np.nonzero(first != last)
        low, high, before = _sortable(starts[piece]), _sortable(ends[piece]), first[piece, level]
        # Bisection on the doubles' bit patterns ends within 64 steps.
        while (low + 1 < high).any():
            middle = (low >> 1) + (high >> 1) + (low & high & 1)
            same = (self.values(_sortable(middle).view(float)) >= levels[level]) == before
            low, high = np.where(same, middle, low), np.where(same, high, middle)
        return np.union1d(starts[1:], _sortable(high).view(float)) + 0.0


def _sortable(numbers: np.ndarray) -> np.ndarray:
    """The bits of doubles as integers in the same order, and back again."""
    bits = numbers.view(np.int64)
    return np.where(bits < 0, np.iinfo(np.int64).min - bits, bits)


def cells_of(feature: Feature, cuts: Levels, column: np.ndarray) -> np.ndarray:
    """[row]: its category, or its stretch between the cuts. The last cell is for a gap."""
    if feature.categorical:
        return np.nan_to_num(column, nan=len(feature.values)).astype(np.intp)
    return cells_between(np.asarray(cuts), column)


def least_values(feature: Feature, cuts: Levels) -> np.ndarray:
    """[cell]: its least value, and NaN for the last."""
    if feature.categorical:
        return np.append(np.arange(len(feature.values)), np.nan)
    return np.concatenate([[-LARGEST], cuts, [np.nan]])


def single(values: Any) -> np.ndarray:
    return np.asarray(values, dtype=np.float32)


def double(values: Any) -> np.ndarray:
    return np.asarray(values, dtype=np.float64)


def around(values: Any) -> np.ndarray:
    """The levels that set each of these values apart from all other numbers."""
    return np.union1d(double(values), np.nextafter(double(values), np.inf))
