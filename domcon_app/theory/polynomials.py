"""Multiplied-out expressions, in the two forms that searches need for speed.

`Expression.evaluate` and `intervals.bounds` make a NumPy call for each operation of one expression.
That is too slow for single numbers at every node of a repair, and for all the rules at every step
of an attack. Both forms take their coefficients from the expression.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from domcon_app.data.schema import Schema
from domcon_app.theory.expression import Expression

Range = tuple[float, float]

# Computed bounds are widened by this share of the numbers they came from.
FLOAT_ERROR = 4e-16


class Valued(Protocol):
    value: float


@dataclass(frozen=True)
class PolynomialConstraint:
    """`low <= sum of the terms - constant <= high`, on one record, in plain floats.

    Features go by their position in the schema.
    """

    terms: tuple[tuple[float, tuple[int, ...]], ...]
    """Each is a coefficient, and the one or two features that it multiplies."""
    constant: float
    low: float
    high: float
    features: tuple[int, ...]
    linear: bool

    @classmethod
    def between(cls, expression: Expression, low: float, high: float, schema: Schema) -> Self:
        weights, index = dict(expression.polynomial or {}), schema.index
        constant = -weights.pop((), 0.0)
        terms = tuple((weight, tuple(map(index, names))) for names, weight in weights.items())
        features = tuple(map(index, expression.features))
        return cls(terms, constant, low, high, features, expression.linear is not None)

    def excess(self, cells: Sequence[Valued]) -> float:
        """How far the residual lies past its limits, with its sign; 0 if it is within them."""
        total = 0.0
        for product, factors in self.terms:
            for feature in factors:
                product *= cells[feature].value
            total += product
        total -= self.constant
        if total > self.high:
            return total - self.high
        return total - self.low if total < self.low else 0.0

    def slope(self, cells: Sequence[Valued], feature: int) -> float:
        slope = 0.0
        for coefficient, factors in self.terms:
            if feature in factors:
                other = cells[sum(factors) - feature].value if len(factors) > 1 else 1.0
                slope += coefficient * other * factors.count(feature)
        return slope

    def tighter(self, ranges: Mapping[int, Range]) -> Iterator[tuple[int, Range | None]]:
        """Each feature that the others' ranges confine more than its own does, and to what.
        It ends with None if no values in the ranges meet the constraint."""
        spans = []
        for coefficient, factors in self.terms:
            span = coefficient, coefficient
            for feature in factors:
                span = _times(span, ranges[feature])
            spans.append(span)
        for number, (coefficient, factors) in enumerate(self.terms):
            low, high = self.constant + self.low, self.constant + self.high
            for other, (least, most) in enumerate(spans):
                if other != number:
                    low -= most + FLOAT_ERROR * (abs(most) + abs(low))
                    high -= least - FLOAT_ERROR * (abs(least) + abs(high))
            if spans[number][0] > high or spans[number][1] < low:
                yield factors[0], None
                return
            for at, feature in enumerate(factors):
                rest = coefficient, coefficient
                for other in factors[:at] + factors[at + 1 :]:
                    rest = _times(rest, ranges[other])
                if rest[0] > 0 or rest[1] < 0:
                    least, most = _times((low, high), (1 / rest[1], 1 / rest[0]))
                    least -= FLOAT_ERROR * abs(least)
                    most += FLOAT_ERROR * abs(most)
                    if least > ranges[feature][0] or most < ranges[feature][1]:
                        yield feature, (least, most)

    def as_row(self) -> tuple[list[float], float, float]:
        """A linear one for a programme: the weights of `features`, and their sum's ends."""
        weights = {feature: weight for weight, (feature,) in self.terms}
        ends = self.constant + self.low, self.constant + self.high
        return [weights[feature] for feature in self.features], *ends


class LinearSums:
    """Many expressions, evaluated together. One that is not linear counts as 0."""

    def __init__(self, expressions: Sequence[Expression], schema: Schema) -> None:
        lines = [one.linear or ({}, 0.0) for one in expressions]
        shape = max((len(weights) for weights, _ in lines), default=0), len(lines)
        self._weight, self._feature = np.zeros(shape), np.zeros(shape, dtype=np.intp)
        """[term, expression]. A short sum is padded with zero times one of its own features."""
        self._constant = np.array([constant for _, constant in lines])
        self.slopes = np.zeros((len(schema), len(lines)))
        """[feature, expression]"""
        for number, (weights, _) in enumerate(lines):
            self._feature[:, number] = schema.index(min(weights)) if weights else 0
            for slot, (name, weight) in enumerate(weights.items()):
                self._feature[slot, number] = schema.index(name)
                self._weight[slot, number] = self.slopes[schema.index(name), number] = weight

    def on(self, rows: np.ndarray) -> np.ndarray:
        """[row, expression]"""
        total = np.zeros((len(rows), len(self._constant)))
        for weights, features in zip(self._weight, self._feature, strict=True):
            total += weights * rows.take(features, axis=1)
        total += self._constant
        return total


def _times(left: Range, right: Range) -> Range:
    for (factor, same), (low, high) in ((left, right), (right, left)):
        if factor == same != 0 and abs(factor) < math.inf:
            return (factor * low, factor * high) if factor > 0 else (factor * high, factor * low)
    corners = [a * b if a and b else 0.0 for a in left for b in right]
    return min(corners), max(corners)
