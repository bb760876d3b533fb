"""What a rule says of one feature: a set of categories, or of numbers."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from domcon_app.data.schema import Edge, Feature, Schema

Interval = tuple[Edge, Edge]

# Sums of decimal fractions are inexact in binary: 0.1 + 0.2 <= 0.3 must hold.
SLACK = 1e-9


@dataclass(frozen=True)
class Categories:
    """The side of a box on a categorical feature: a row is inside when its value is listed."""

    feature: str
    values: tuple[str, ...]
    missing: bool = False
    negated: bool = False
    """Inside when the value is not listed. Only one-feature rules do this, so that a category
    never seen breaks one rule and no other."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", tuple(sorted(set(self.values))))

    def matches(self, feature: Feature, column: np.ndarray) -> np.ndarray:
        listed = set(self.values)
        inside = [(value in listed) != self.negated for value in feature.values]
        codes = np.nan_to_num(column, nan=len(inside)).astype(np.intp)
        return np.array([*inside, self.missing])[codes]


@dataclass(frozen=True)
class Numbers:
    """The side of a box on a numeric feature: a row is inside when it is in an interval."""

    feature: str
    intervals: tuple[Interval, ...]
    missing: bool = False
    fractions: bool = False
    """Also inside when the number is not whole. Only one-feature rules do this."""

    def __post_init__(self) -> None:
        # One spelling for each set of numbers, so that equal rules have equal ids.
        merged: list[Interval] = []
        for interval in sorted(self.intervals):
            low, high = (Edge(float(value) + 0.0, bool(after)) for value, after in interval)
            if merged and low <= merged[-1][1]:
                merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
            elif low < high:
                merged.append((low, high))
        object.__setattr__(self, "intervals", tuple(merged))

    @cached_property
    def thresholds(self) -> list[float]:
        return [edge.threshold for interval in self.intervals for edge in interval]

    def covers(self, column: np.ndarray) -> np.ndarray:
        """Like `matches`, but blind to fractions, which no cell of a grid can hold."""
        inside = np.array(self.thresholds).searchsorted(column, side="right") % 2 == 1
        return np.where(np.isnan(column), self.missing, inside)

    def matches(self, feature: Feature, column: np.ndarray) -> np.ndarray:
        return self.covers(column) | (self.fractions & is_fraction(column))


Literal = Categories | Numbers


def is_fraction(column: np.ndarray) -> np.ndarray:
    return np.floor(column) < column


def content_id(*content: object) -> str:
    return hashlib.sha256(ascii(content).encode()).hexdigest()[:10]


def side_content(side: Literal) -> tuple[object, ...]:
    """The side as it enters a rule's id."""
    if isinstance(side, Categories):
        return side.feature, side.values, bool(side.missing), bool(side.negated)
    return side.feature, side.thresholds, bool(side.missing), bool(side.fractions)


def inside_all(sides: tuple[Literal, ...], schema: Schema, rows: np.ndarray) -> np.ndarray:
    inside = np.ones(len(rows), dtype=bool)
    for side in sides:
        position = schema.index(side.feature)
        inside &= side.matches(schema.features[position], rows[:, position])
    return inside


def changed(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Which cells differ. A cell that stays missing does not."""
    return (before != after) & ~(np.isnan(before) & np.isnan(after))
