"""The condition under which a row breaks a rule, in any language that has expressions."""

import math
from abc import ABC, abstractmethod

from domcon_app.data.schema import Schema
from domcon_app.theory.expression import Expression, column
from domcon_app.theory.rule import Box, Categories, Formula, Interval, Literal, Rule

# A longer part of an expression gets a name. That keeps nesting shallow, and shared parts single.
LONGEST = 80


class Syntax(ABC):
    """A language in which no comparison with a missing cell, or with no value, is true."""

    AND, OR, EQUALS, FALSE = "and", "or", "==", "False"

    def __init__(self, schema: Schema, prefix: str = "step_") -> None:
        self.schema, self.prefix = schema, prefix
        self.steps: dict[str, str] = {}
        """The name of each part that `named` has met, in the order of working them out."""

    @abstractmethod
    def cell(self, name: str) -> str: ...

    @abstractmethod
    def amount(self, name: str) -> str:
        """The cell in arithmetic, where a category counts as the number that it spells."""

    @abstractmethod
    def among(self, name: str, values: tuple[str, ...]) -> str: ...

    @abstractmethod
    def missing(self, name: str) -> str: ...

    @abstractmethod
    def fraction(self, name: str) -> str: ...

    @abstractmethod
    def negation(self, condition: str) -> str: ...

    @abstractmethod
    def calculate(self, op: str, *operands: str) -> str:
        """One operation of `Expression.fold`."""

    @abstractmethod
    def undefined(self, expression: Expression) -> str:
        """The condition that it has no value."""

    @abstractmethod
    def number(self, value: float) -> str: ...

    def apply(self, operator: str, *operands: str) -> str:
        return "(" + f" {operator} ".join(operands) + ")"

    def joined(self, operator: str, parts: list[str]) -> str:
        return parts[0] if len(parts) == 1 else self.apply(operator, *parts)

    def named(self, part: str) -> str:
        return self.steps.setdefault(part, f"{self.prefix}{len(self.steps) + 1}")

    def value(self, expression: Expression) -> str:
        def calculate(op: str, *operands: str) -> str:
            part = self.calculate(op, *operands)
            return self.named(part) if len(part) > LONGEST else part

        return expression.fold(self.amount, self.number, calculate)

    def compare(self, expression: Expression, sign: str, limit: float) -> str:
        plain = expression.name and not self.schema[expression.name].categorical
        value = self.cell(expression.name) if plain else self.value(expression)
        return f"{value} {sign} {self.number(limit)}"

    def broken(self, rule: Rule) -> str:
        if isinstance(rule, Box):
            return self.joined(self.AND, [*map(self._inside, rule.literals)])
        wrong = self.compare(rule.excess, ">", 0)
        if isinstance(rule, Formula) and rule.otherwise is not None:
            wrong = self.apply(self.OR, wrong, self._wrong_where_undefined(rule))
        return self.joined(self.AND, [*map(self._inside, rule.when), wrong])

    def _wrong_where_undefined(self, rule: Formula) -> str:
        parts = [self.negation(self.undefined(column(name))) for name in rule.operands]
        if isinstance(rule.otherwise, float):
            parts.append(self.negation(self.compare(rule.left, self.EQUALS, rule.otherwise)))
        return self.apply(self.AND, self.undefined(rule.right), *parts)

    def _inside(self, side: Literal) -> str:
        name = side.feature
        if isinstance(side, Categories):
            parts = [self.among(name, side.values)] if side.values else []
            if side.negated:
                parts = [self.joined(self.AND, [*map(self.negation, [self.missing(name), *parts])])]
        else:
            parts = [self._between(name, interval) for interval in side.intervals]
            parts += [self.fraction(name)] * side.fractions
        parts += [self.missing(name)] * side.missing
        return self.joined(self.OR, parts or [self.FALSE])

    def _between(self, name: str, interval: Interval) -> str:
        low, high = interval
        ends = [(">" if low.after else ">=", low.value), ("<=" if high.after else "<", high.value)]
        if low.value == high.value:
            ends = [(self.EQUALS, low.value)]
        parts = [self.compare(column(name), sign, end) for sign, end in ends if math.isfinite(end)]
        return self.joined(self.AND, parts or [self.negation(self.missing(name))])


def infix(op: str, *operands: str) -> str:
    """A sum, a product or a negation. Adding a negative is written as the equal subtraction."""
    if op == "neg":
        return f"(-{operands[0]})"
    first, *rest = operands
    terms = (
        f" - {one[2:-1]}" if op == "+" and one.startswith("(-") else f" {op} {one}" for one in rest
    )
    return f"({first}{''.join(terms)})"
