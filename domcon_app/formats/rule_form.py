"""A rule as JSON, for the theory file and the project file."""

import math
from typing import Annotated, Self
from typing import Literal as OneOf

from pydantic import BaseModel, ConfigDict, Field, model_validator

from domcon_app.data.schema import BOTTOM, TOP, Edge
from domcon_app.theory.rule import Box, Categories, Interval, Literal, Numbers, Relation, Rule, Term


class Form(BaseModel):
    model_config = ConfigDict(
        extra="forbid", allow_inf_nan=False, revalidate_instances="always", defer_build=True
    )


class IntervalForm(Form):
    """A stretch of numbers. An end that is not given is open."""

    above: float | None = None
    at_least: float | None = None
    below: float | None = None
    at_most: float | None = None

    @classmethod
    def of(cls, interval: Interval) -> Self:
        low, high = interval
        ends = {
            "above" if low.after else "at_least": low.value,
            "at_most" if high.after else "below": high.value,
        }
        return cls(**{name: value for name, value in ends.items() if math.isfinite(value)})

    def interval(self) -> Interval:
        lows = ((self.above, True), (self.at_least, False))
        highs = ((self.at_most, True), (self.below, False))
        return (
            max((Edge(value, after) for value, after in lows if value is not None), default=BOTTOM),
            min((Edge(value, after) for value, after in highs if value is not None), default=TOP),
        )


class SideForm(Form):
    """One feature's side of a box: categories (`values`) or numbers (`intervals`)."""

    feature: str
    values: tuple[str, ...] | None = None
    intervals: tuple[IntervalForm, ...] | None = None
    missing: bool = Field(default=False, description="A missing cell is inside too.")
    negated: bool = Field(
        default=False, description="The categories that are not listed are inside."
    )
    fractions: bool = Field(default=False, description="Numbers that are not whole are inside too.")

    @model_validator(mode="after")
    def _of_one_kind(self) -> Self:
        categories = self.values is not None or self.negated
        numbers = self.intervals is not None or self.fractions
        if categories == numbers:
            raise ValueError('a side has either "values" or "intervals"')
        return self

    @classmethod
    def of(cls, side: Literal) -> Self:
        name, missing = side.feature, side.missing
        if isinstance(side, Categories):
            return cls(feature=name, values=side.values, missing=missing, negated=side.negated)
        intervals = tuple(map(IntervalForm.of, side.intervals))
        return cls(feature=name, intervals=intervals, missing=missing, fractions=side.fractions)

    def side(self) -> Literal:
        if self.values is not None or self.negated:
            return Categories(self.feature, self.values or (), self.missing, self.negated)
        intervals = tuple(form.interval() for form in self.intervals or ())
        return Numbers(self.feature, intervals, self.missing, self.fractions)


class TermForm(Form):
    coefficient: float
    features: Annotated[tuple[str, ...], Field(min_length=1, max_length=2)]


class RelationForm(Form):
    """The sum of the terms is at most, or equal to, the constant, within the tolerance."""

    terms: Annotated[tuple[TermForm, ...], Field(min_length=1)]
    op: OneOf["<=", "="]
    constant: float
    tolerance: Annotated[float, Field(ge=0)]


class RuleForm(Form):
    """A box that no row may be inside, or a relation that every row must keep."""

    box: Annotated[tuple[SideForm, ...], Field(min_length=1)] | None = None
    relation: RelationForm | None = None

    @model_validator(mode="after")
    def _sound(self) -> Self:
        if (self.box is None) == (self.relation is None):
            raise ValueError('a rule has either a "box" or a "relation"')
        sides = self.box or ()
        if len({side.feature for side in sides}) < len(sides):
            raise ValueError("a box has two sides on one feature")
        if len(sides) > 1 and any(side.negated or side.fractions for side in sides):
            raise ValueError('"negated" and "fractions" are only for rules on one feature')
        return self

    @classmethod
    def of(cls, rule: Rule) -> Self:
        if isinstance(rule, Box):
            return cls(box=tuple(map(SideForm.of, rule.literals)))
        terms = tuple(TermForm(coefficient=t.coefficient, features=t.features) for t in rule.terms)
        return cls(
            relation=RelationForm(
                terms=terms, op=rule.op, constant=rule.constant, tolerance=rule.tolerance
            )
        )

    def rule(self) -> Rule:
        if (relation := self.relation) is None:
            return Box(tuple(form.side() for form in self.box or ()))
        terms = tuple(Term(term.features, term.coefficient) for term in relation.terms)
        return Relation(terms, relation.op, relation.constant, relation.tolerance)
