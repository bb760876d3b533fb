"""A rule as JSON, for the theory file and the project file."""

import math
import sys
from dataclasses import replace
from typing import Annotated, Self
from typing import Literal as OneOf

from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

from domcon_app.data.schema import BOTTOM, TOP, Edge
from domcon_app.theory.expression import FUNCTIONS, MOST_DEPTH, Expression, column, constant
from domcon_app.theory.formula import MOST_PARTS, Comparison
from domcon_app.theory.rule import (
    Box,
    Categories,
    Formula,
    Interval,
    Literal,
    Numbers,
    Relation,
    Rule,
    Term,
)

# Past this, ten to the power of a feature's decimals is no longer a float.
MOST_DECIMALS = 308
OPERANDS = dict.fromkeys(("neg", *FUNCTIONS), 1) | dict.fromkeys(("*", "/", "^", "min", "max"), 2)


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


class FormulaForm(Form):
    """A comparison of two expressions, in the rows that are inside every side of `when`.

    An expression is a feature's name, a number, or a list of an operation and its operands.
    """

    left: JsonValue
    op: Comparison
    right: JsonValue
    when: tuple[SideForm, ...] = ()
    amount: Annotated[float, Field(ge=0)] = 0.0
    percent: Annotated[float, Field(ge=0)] = 0.0
    decimals: dict[str, Annotated[int, Field(ge=0, le=MOST_DECIMALS)]] = Field(
        default={}, description="Each feature's precision, if the tolerance allows for rounding."
    )
    otherwise: float | OneOf["missing"] | None = Field(
        default=None, description="What the left feature holds where the right has no value."
    )
    solved_for: str = ""

    @model_validator(mode="after")
    def _sound(self) -> Self:
        formula = self.formula()
        if not formula.operands:
            raise ValueError("a formula names no feature")
        if formula.excess.size > MOST_PARTS:
            raise ValueError("a formula is too large")
        if self.otherwise is not None and not (self.op == "=" and isinstance(self.left, str)):
            raise ValueError('"otherwise" needs an equation with one feature on its left')
        if self.solved_for and not formula.defines:
            raise ValueError(f'the formula cannot be solved for "{self.solved_for}"')
        return self

    @classmethod
    def of(cls, formula: Formula) -> Self:
        return cls(
            left=formula.left.visit(_listed),
            op=formula.op,
            right=formula.right.visit(_listed),
            when=tuple(map(SideForm.of, formula.when)),
            amount=formula.amount,
            percent=formula.percent,
            decimals=dict(formula.decimals),
            otherwise=formula.otherwise,
            solved_for=formula.solved_for,
        )

    def formula(self) -> Formula:
        return Formula(
            _expression(self.left),
            self.op,
            _expression(self.right),
            tuple(form.side() for form in self.when),
            self.amount,
            self.percent,
            tuple(self.decimals.items()),
            self.otherwise,
            self.solved_for,
        )


def _listed(part: Expression, operands: list[JsonValue]) -> JsonValue:
    return [part.op, *operands] if operands else part.name if part.op == "column" else part.value


def _expression(content: JsonValue, depth: int = 1) -> Expression:
    if depth > MOST_DEPTH:
        raise ValueError(f"an expression nests more than {MOST_DEPTH} levels")
    match content:
        case str():
            return column(content)
        case int() | float() if abs(content) <= sys.float_info.max:
            return constant(content)
        case [str(op), _, *rest] if OPERANDS.get(op) == len(rest) + 1 or (op == "+" and rest):
            return Expression(op, tuple(_expression(one, depth + 1) for one in content[1:]))
    raise ValueError(f"{str(content)[:40]} is not an expression")


class RuleForm(Form):
    """A box that no row may be inside, or a relation or formula that every row must keep."""

    box: Annotated[tuple[SideForm, ...], Field(min_length=1)] | None = None
    relation: RelationForm | None = None
    formula: FormulaForm | None = None
    text: str = Field(default="", description="In a project: the sentence as it was typed.")

    @model_validator(mode="after")
    def _sound(self) -> Self:
        if sum(part is not None for part in (self.box, self.relation, self.formula)) != 1:
            raise ValueError('a rule has one of "box", "relation" and "formula"')
        sides = self.formula.when if self.formula else self.box or ()
        if len({side.feature for side in sides}) < len(sides):
            raise ValueError("a rule has two sides on one feature")
        alone = len(sides) == 1 and not self.formula
        if not alone and any(side.negated or side.fractions for side in sides):
            raise ValueError('"negated" and "fractions" are only for rules on one feature')
        if not self.text.isprintable():
            raise ValueError("a rule's text is not one line")
        return self

    @classmethod
    def of(cls, rule: Rule) -> Self:
        if isinstance(rule, Box):
            return cls(box=tuple(map(SideForm.of, rule.literals)), text=rule.text)
        if isinstance(rule, Formula):
            return cls(formula=FormulaForm.of(rule), text=rule.text)
        return cls(relation=RelationForm.model_validate(rule, from_attributes=True), text=rule.text)

    def rule(self) -> Rule:
        if self.formula:
            return replace(self.formula.formula(), text=self.text)
        if (relation := self.relation) is None:
            return Box(tuple(form.side() for form in self.box or ()), self.text)
        terms = tuple(Term(term.features, term.coefficient) for term in relation.terms)
        return Relation(terms, relation.op, relation.constant, relation.tolerance, self.text)
