"""Set operations on the sides of a box."""

import math
from dataclasses import replace

import numpy as np

from domcon_app.data.schema import BOTTOM, TOP, Edge, Feature
from domcon_app.theory.rule import Categories, Interval, Literal, Numbers


def nothing(feature: Feature) -> Literal:
    return Categories(feature.name, ()) if feature.categorical else Numbers(feature.name, ())


def point(value: float) -> Interval:
    return Edge(value, False), Edge(value, True)


def outside(intervals: tuple[Interval, ...]) -> tuple[Interval, ...]:
    edges = [BOTTOM, *(edge for interval in intervals for edge in interval), TOP]
    return tuple(
        (low, high)
        for low, high in zip(edges[::2], edges[1::2], strict=True)
        if low.value < high.value or (low < high and math.isfinite(low.value))
    )


def other_values(side: Literal) -> Literal:
    """The values that are not in the side. Missing cells and fractions are left out of it."""
    if isinstance(side, Categories):
        return Categories(side.feature, side.values, negated=not side.negated)
    return Numbers(side.feature, outside(side.intervals))


def union(one: Literal, other: Literal) -> Literal:
    missing = one.missing or other.missing
    if isinstance(one, Numbers) and isinstance(other, Numbers):
        fractions = one.fractions or other.fractions
        return Numbers(one.feature, one.intervals + other.intervals, missing, fractions)
    assert isinstance(one, Categories) and isinstance(other, Categories)
    negated = one.negated or other.negated
    first, second = set(one.values), set(other.values)
    values = (
        value
        for value in first | second
        if ((value in first) != one.negated or (value in second) != other.negated) != negated
    )
    return Categories(one.feature, tuple(values), missing, negated)


def intersection(one: Literal, other: Literal) -> Literal:
    both = other_values(union(other_values(one), other_values(other)))
    return replace(both, missing=one.missing and other.missing)


def listed(side: Categories, feature: Feature) -> Categories:
    """The same side among the known categories, with each of its values named."""
    if not side.negated:
        return side
    return Categories(side.feature, tuple(set(feature.values) - set(side.values)), side.missing)


def recordable(intervals: tuple[Interval, ...], feature: Feature) -> list[tuple[float, float]]:
    """The first and last number that the feature can record in each interval that holds one."""
    cuts = np.array([edge.threshold for interval in intervals for edge in interval])
    with np.errstate(over="ignore"):
        firsts = feature.round_up(cuts[::2])
        ends = cuts[1::2]
        lasts = feature.round_down(np.where(np.isinf(ends), ends, np.nextafter(ends, -np.inf)))
    return [(a, b) for a, b in zip(firsts.tolist(), lasts.tolist(), strict=True) if a <= b]


def seen(intervals: tuple[Interval, ...], feature: Feature) -> list[tuple[float, float]]:
    """Like `recordable`, within the feature's range."""
    return [
        (max(first, feature.low), min(last, feature.high))
        for first, last in recordable(intervals, feature)
        if first <= feature.high and last >= feature.low
    ]
