"""The values that a feature may move to, cell by cell. Every search starts from these."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from domcon_app.common.progress import Progress, part
from domcon_app.data.schema import Feature
from domcon_app.theory.grid import Axis, Grid
from domcon_app.theory.reach import Reach, changed
from domcon_app.theory.rule import is_fraction

# Rows are projected in blocks of about this many (row, cell) and (row, rule) pairs.
BLOCK_CELLS = 8_000_000


def blocks(
    grid: Grid, rows: np.ndarray, progress: Progress
) -> Iterator[tuple[np.ndarray, Progress]]:
    """The rows, a few at a time, each block with its part of the progress."""
    size = max(1, BLOCK_CELLS // (1 + len(grid.rules) + sum(map(len, grid.axes))))
    for start in range(0, len(rows), size):
        block = rows[start : start + size]
        yield block, part(progress, start / len(rows), (start + len(block)) / len(rows))


def recorded(axis: Axis) -> Feature:
    """The feature as a moved value must be written: whole, if a rule says so."""
    return replace(axis.feature, decimals=0) if axis.whole.any() else axis.feature


def stretches(
    axis: Axis, reach: Reach, position: int, rows: np.ndarray | slice = slice(None)
) -> tuple[np.ndarray, np.ndarray]:
    """[row, cell] twice: the first and last value within reach of each cell but "missing".
    First is past last where there is none."""
    feature = recorded(axis)
    first, last = replace(axis, feature=feature).extent()
    open_ = reach.movable[rows, position, None]
    if feature.categorical:
        open_ = open_ & reach.allowed[position][rows]
    else:
        first = np.maximum(first, feature.round_up(reach.low[rows, position, None]))
        last = np.minimum(last, feature.round_down(reach.high[rows, position, None]))
    return np.where(open_, first, np.inf), np.where(open_, last, -np.inf)


def barred(axis: Axis, column: np.ndarray) -> np.ndarray:
    """The values that break a whole-number rule, which their cell does not show."""
    return is_fraction(column) & axis.whole.any()


def anchor(feature: Feature, column: np.ndarray) -> np.ndarray:
    """Where distance is measured from: for a missing number, the feature's typical one."""
    return np.where(np.isnan(column), min(max(feature.typical, feature.low), feature.high), column)


def distance(feature: Feature, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The scaled length of a move. Changing a category or emptying a cell counts 1."""
    moved = changed(before, after)
    if feature.categorical:
        return moved.astype(float)
    length = np.abs(after - anchor(feature, before)) / feature.span
    return np.where(np.isnan(after), moved, length)
