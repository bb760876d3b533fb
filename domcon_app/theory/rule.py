"""One rule: a forbidden box in real units, a relation between numbers, or a formula."""

import math
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import mul
from typing import ClassVar
from typing import Literal as OneOf

import numpy as np

from domcon_app.data.schema import Schema
from domcon_app.theory.expression import ZERO, Expression, column, constant, total
from domcon_app.theory.formula import ArithmeticRule
from domcon_app.theory.formula import Formula as Formula
from domcon_app.theory.literal import SLACK as SLACK
from domcon_app.theory.literal import Categories as Categories
from domcon_app.theory.literal import Interval as Interval
from domcon_app.theory.literal import Literal as Literal
from domcon_app.theory.literal import Numbers as Numbers
from domcon_app.theory.literal import content_id, inside_all, side_content
from domcon_app.theory.literal import is_fraction as is_fraction


@dataclass(frozen=True)
class Box:
    """A reject box: a row that is inside every side breaks the rule."""

    kind: ClassVar[str] = "box"
    defines: ClassVar[None] = None

    literals: tuple[Literal, ...]
    text: str = field(default="", compare=False, repr=False)
    """The sentence as the expert typed it; empty for a learned rule."""

    def __post_init__(self) -> None:
        ordered = tuple(sorted(self.literals, key=lambda literal: literal.feature))
        object.__setattr__(self, "literals", ordered)

    @cached_property
    def id(self) -> str:
        return content_id(*map(side_content, self.literals))

    @cached_property
    def features(self) -> tuple[str, ...]:
        return tuple(literal.feature for literal in self.literals)

    def broken(self, schema: Schema, rows: np.ndarray) -> np.ndarray:
        return inside_all(self.literals, schema, rows)


@dataclass(frozen=True, order=True)
class Term:
    """A coefficient times one feature, or times the product of two."""

    features: tuple[str, ...]
    coefficient: float = 1.0

    @property
    def expression(self) -> Expression:
        size = abs(self.coefficient)
        product = reduce(mul, [constant(size)] * (size != 1) + [*map(column, self.features)])
        return -product if self.coefficient < 0 else product


@dataclass(frozen=True)
class Relation(ArithmeticRule):
    """The sum of `terms` is at most, or equal to, `constant`. A row with a gap in them passes."""

    kind: ClassVar[str] = "relation"
    defines: ClassVar[None] = None

    terms: tuple[Term, ...]
    op: OneOf["<=", "="]
    constant: float = 0.0
    tolerance: float = 0.0
    text: str = field(default="", compare=False, repr=False)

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
        return content_id(terms, self.op, self.constant, self.tolerance)

    @cached_property
    def features(self) -> tuple[str, ...]:
        return tuple(sorted({name for term in self.terms for name in term.features}))

    @property
    def operands(self) -> tuple[str, ...]:
        return self.features

    @property
    def linear(self) -> bool:
        return self.expression.linear is not None

    @property
    def limit(self) -> float:
        """The largest residual that passes."""
        return self.tolerance + SLACK

    def step(self, schema: Schema) -> float | None:
        """With whole coefficients the sum moves in steps of its finest term. Otherwise None."""
        if not all(term.coefficient.is_integer() for term in self.terms):
            return None
        return min(math.prod(schema[name].step for name in term.features) for term in self.terms)

    @cached_property
    def total(self) -> Expression:
        """The sum of the terms, from left to right."""
        return total(term.expression for term in self.terms)

    @cached_property
    def expression(self) -> Expression:
        return self.total - self.constant if self.constant else self.total

    @property
    def allowance(self) -> Expression:
        return constant(self.limit)

    @cached_property
    def sides(self) -> tuple[Expression, Expression]:
        """The terms that add, and the constant with those that take away."""
        left = [t for t in self.terms if t.coefficient > 0] or list(self.terms)
        if len(left) == len(self.terms) > 1:
            left = left[-1:]
        right = [-t.expression for t in self.terms if t not in left]
        right += [constant(self.constant)] * bool(self.constant or not right)
        return total(t.expression for t in left), total(right)

    @cached_property
    def subject(self) -> str | None:
        """The `a` of `a = b + c` or `a = b * c`: the lone feature with the fewest on its side."""
        company = {
            term.features[0]: sum(term.coefficient * other.coefficient > 0 for other in self.terms)
            for term in self.terms
            if len(term.features) == 1
        }
        return min(company, key=company.__getitem__, default=None)

    def solved(self, name: str) -> Expression | None:
        """The value of this feature at which the residual is zero."""
        return self.expression.solved(name, ZERO)

    def broken(self, schema: Schema, rows: np.ndarray) -> np.ndarray:
        return self.excess.on(schema, rows) > 0


Rule = Box | Relation | Formula


def sides_of(rule: Rule) -> tuple[Literal, ...]:
    """A box's sides, or those of a formula's condition."""
    return rule.literals if isinstance(rule, Box) else rule.when


def as_relation(formula: Formula) -> Relation | None:
    """The comparison multiplied out, with its amount of tolerance and nothing else."""
    lower, upper = formula.left, formula.right
    if formula.op in (">=", ">"):
        lower, upper = upper, lower
    totals = (lower - upper).polynomial
    if totals is None or not all(map(math.isfinite, totals.values())):
        return None
    terms = tuple(Term(names, weight) for names, weight in totals.items() if names and weight)
    if not terms:
        return None
    return Relation(terms, "=" if formula.op == "=" else "<=", -totals.get((), 0.0), formula.amount)
