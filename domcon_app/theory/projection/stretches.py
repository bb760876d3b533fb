"""The values that a feature may move to, cell by cell. Every search starts from these."""

from dataclasses import replace

import numpy as np

from domcon_app.data.schema import Feature
from domcon_app.theory.grid import Axis
from domcon_app.theory.reach import Reach, changed
from domcon_app.theory.rule import is_fraction


def recorded(axis: Axis) -> Feature:
    """The feature as a moved value must be written: whole, if a rule says so."""
    return replace(axis.feature, decimals=0) if axis.whole.any() else axis.feature


def stretches(axis: Axis, reach: Reach, position: int) -> tuple[np.ndarray, np.ndarray]:
    """[row, cell] twice: the first and last value within reach of each cell but "missing".
    First is past last where there is none."""
    feature = recorded(axis)
    first, last = replace(axis, feature=feature).extent()
    open_ = reach.movable[:, position, None]
    if feature.categorical:
        open_ = open_ & reach.allowed[position]
    else:
        first = np.maximum(first, feature.round_up(reach.low[:, position, None]))
        last = np.minimum(last, feature.round_down(reach.high[:, position, None]))
    return np.where(open_, first, np.inf), np.where(open_, last, -np.inf)


def barred(axis: Axis, column: np.ndarray) -> np.ndarray:
    """The values that break a whole-number rule, which their cell does not show."""
    return is_fraction(column) & axis.whole.any()


def anchor(feature: Feature, column: np.ndarray) -> np.ndarray:
    """Where distance is measured from: for a missing number, the seen value closest to zero."""
    return np.where(np.isnan(column), min(max(0.0, feature.low), feature.high), column)


def distance(feature: Feature, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The scaled length of a move. Changing a category or emptying a cell counts 1."""
    moved = changed(before, after)
    if feature.categorical:
        return moved.astype(float)
    length = np.abs(after - anchor(feature, before)) / feature.span
    return np.where(np.isnan(after), moved, length)
