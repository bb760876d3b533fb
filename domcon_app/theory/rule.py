"""One rule: a forbidden box in real units, or a relation between numbers."""

import hashlib
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal as OneOf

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


def _content_id(*content: object) -> str:
    return hashlib.sha256(ascii(content).encode()).hexdigest()[:10]


@dataclass(frozen=True)
class Box:
    """A reject box: a row that is inside every side breaks the rule."""

    literals: tuple[Literal, ...]

    def __post_init__(self) -> None:
        ordered = tuple(sorted(self.literals, key=lambda literal: literal.feature))
        object.__setattr__(self, "literals", ordered)

    @cached_property
    def id(self) -> str:
        return _content_id(
            *(
                (side.feature, side.values, bool(side.missing), bool(side.negated))
                if isinstance(side, Categories)
                else (side.feature, side.thresholds, bool(side.missing), bool(side.fractions))
                for side in self.literals
            )
        )

    @cached_property
    def features(self) -> tuple[str, ...]:
        return tuple(literal.feature for literal in self.literals)

    def broken(self, schema: Schema, rows: np.ndarray) -> np.ndarray:
        inside = np.ones(len(rows), dtype=bool)
        for literal in self.literals:
            position = schema.index(literal.feature)
            inside &= literal.matches(schema.features[position], rows[:, position])
        return inside


@dataclass(frozen=True, order=True)
class Term:
    """A coefficient times one feature, or times the product of two."""

    features: tuple[str, ...]
    coefficient: float = 1.0


@dataclass(frozen=True)
class Relation:
    """The sum of `terms` is at most, or equal to, `constant`. A row with a gap in them passes."""

    terms: tuple[Term, ...]
    op: OneOf["<=", "="]
    constant: float = 0.0
    tolerance: float = 0.0

    def __post_init__(self) -> None:
        terms = sorted(Term(tuple(sorted(t.features)), float(t.coefficient)) for t in self.terms)
        sign = -1.0 if self.op == "=" and terms[0].coefficient < 0 else 1.0
        ordered = tuple(Term(term.features, sign * term.coefficient) for term in terms)
        object.__setattr__(self, "terms", ordered)
        object.__setattr__(self, "constant", sign * float(self.constant) + 0.0)
        object.__setattr__(self, "tolerance", float(self.tolerance))

    @cached_property
    def id(self) -> str:
        terms = [(term.features, term.coefficient) for term in self.terms]
        return _content_id(terms, self.op, self.constant, self.tolerance)

    @cached_property
    def features(self) -> tuple[str, ...]:
        return tuple(sorted({name for term in self.terms for name in term.features}))

    @property
    def linear(self) -> bool:
        return all(len(term.features) == 1 for term in self.terms)

    @property
    def limit(self) -> float:
        """The largest residual that passes."""
        return self.tolerance + SLACK

    def step(self, schema: Schema) -> float | None:
        """With whole coefficients the sum moves in steps of its finest term. Otherwise None."""
        if not all(term.coefficient.is_integer() for term in self.terms):
            return None
        return min(math.prod(schema[name].step for name in term.features) for term in self.terms)

    def residual(self, schema: Schema, rows: np.ndarray) -> np.ndarray:
        """Terms minus constant, left to right in doubles. Exports keep this order of operations."""
        total = np.zeros(len(rows))
        for term in self.terms:
            product = term.coefficient * rows[:, schema.index(term.features[0])]
            for name in term.features[1:]:
                product *= rows[:, schema.index(name)]
            total += product
        return total - self.constant

    def broken(self, schema: Schema, rows: np.ndarray) -> np.ndarray:
        residual = self.residual(schema, rows)
        return (np.abs(residual) if self.op == "=" else residual) > self.limit


Rule = Box | Relation
