"""The condition under which a row breaks a rule, in any language that has expressions."""

import math
import re
from abc import ABC, abstractmethod
from dataclasses import replace

from domcon_app.data.reading.cells import GAP_WORDS, GAPS
from domcon_app.data.schema import Feature, number_text
from domcon_app.theory.rule import Box, Categories, Interval, Literal, Rule
from domcon_app.theory.theory import Theory


class Syntax(ABC):
    """A language in which no comparison with a missing cell is true."""

    AND, OR, EQUALS, FALSE = "and", "or", "==", "False"

    @abstractmethod
    def cell(self, name: str) -> str: ...

    @abstractmethod
    def among(self, name: str, values: tuple[str, ...]) -> str: ...

    @abstractmethod
    def missing(self, name: str) -> str: ...

    @abstractmethod
    def fraction(self, name: str) -> str: ...

    @abstractmethod
    def negation(self, condition: str) -> str: ...

    def number(self, value: float) -> str:
        return number_text(value)

    def apply(self, operator: str, *operands: str) -> str:
        return "(" + f" {operator} ".join(operands) + ")"

    def compare(self, names: tuple[str, ...], value: str, sign: str, limit: float) -> str:
        """`value` is worked out from the features `names`."""
        return f"{value} {sign} {self.number(limit)}"

    def size(self, value: str) -> str:
        return f"abs({value})"

    def broken(self, rule: Rule) -> str:
        if isinstance(rule, Box):
            return self._joined(self.AND, [self._inside(side) for side in rule.literals])
        excess = rule.excess.fold(self.cell, self.number, self.calculate)
        return self.compare(rule.features, excess, ">", 0)

    def calculate(self, op: str, *operands: str) -> str:
        if op == "abs":
            return self.size(*operands)
        return f"(- {operands[0]})" if op == "neg" else self.apply(op, *operands)

    def _joined(self, operator: str, parts: list[str]) -> str:
        return parts[0] if len(parts) == 1 else self.apply(operator, *parts)

    def _inside(self, side: Literal) -> str:
        name = side.feature
        if isinstance(side, Categories):
            parts = [self.among(name, side.values)] if side.values else []
            if side.negated:
                parts = [
                    self._joined(self.AND, [*map(self.negation, [self.missing(name), *parts])])
                ]
        else:
            parts = [self._between(name, interval) for interval in side.intervals]
            parts += [self.fraction(name)] * side.fractions
        parts += [self.missing(name)] * side.missing
        return self._joined(self.OR, parts or [self.FALSE])

    def _between(self, name: str, interval: Interval) -> str:
        low, high = interval
        ends = [(">" if low.after else ">=", low.value), ("<=" if high.after else "<", high.value)]
        if low.value == high.value:
            ends = [(self.EQUALS, low.value)]
        parts = [
            self.compare((name,), self.cell(name), sign, value)
            for sign, value in ends
            if math.isfinite(value)
        ]
        return self._joined(self.AND, parts or [self.negation(self.missing(name))])


def is_number(value: str) -> bool:
    """Whether this category is a number, spelt as the reader spells them."""
    plain = re.fullmatch(r"-?[0-9]+(\.[0-9]+)?(e[-+][0-9]+)?", value)
    return bool(plain) and number_text(float(value)) == value


def gaps(feature: Feature) -> list[str]:
    """The texts that mark a missing category, in lower case. NA does so only among numbers."""
    if all(map(is_number, feature.values)):
        return sorted(GAP_WORDS | {"inf", "-inf", "infinity", "-infinity"})
    return sorted({*map(str.lower, GAPS)})


def used_features(theory: Theory) -> list[Feature]:
    """The features that the enforced rules speak of, with every category that they name."""
    named: dict[str, list[str]] = {name: [] for rule in theory.enforced for name in rule.features}
    for rule in theory.enforced:
        for side in rule.literals if isinstance(rule, Box) else ():
            named[side.feature] += side.values if isinstance(side, Categories) else ()
    return [
        replace(feature, values=tuple(dict.fromkeys((*feature.values, *named[feature.name]))))
        for feature in theory.schema.features
        if feature.name in named
    ]
