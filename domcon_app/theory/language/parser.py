"""From a sentence to its rule."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import compress
from typing import cast

from domcon_app.data.schema import BOTTOM, TOP, Edge, Feature, Schema, number_in, number_text
from domcon_app.theory.derived import clash
from domcon_app.theory.expression import Expression, column
from domcon_app.theory.formula import MOST_PARTS, Comparison
from domcon_app.theory.language.arithmetic import MIRRORED, SIGNS, ArithmeticParser
from domcon_app.theory.language.comparison import NEGATED, plainest
from domcon_app.theory.language.conditions import ARITHMETIC, HOLDS, Condition, Span
from domcon_app.theory.language.scanner import (
    RuleSyntaxError,
    name_text,
    suggestion,
    value_text,
)
from domcon_app.theory.rule import Box, Categories, Formula, Numbers, Rule
from domcon_app.theory.sides import nothing, outside, point

_WITHIN = re.compile(r"within\b|±", re.IGNORECASE)


def parse(text: str, schema: Schema, beside: Iterable[Formula] = ()) -> Rule:
    """The rule, which remembers its text. A formula must not clash with those `beside` it."""
    parser = Parser(text, schema)
    rule = parser.rule()
    if isinstance(rule, Formula) and (reason := clash(rule, beside)):
        raise RuleSyntaxError(f"{reason[0].upper()}{reason[1:]}.", *parser.defined_at)
    # It is shown on one line, and in comments of exported code.
    line = text.strip() if text.strip().isprintable() else " ".join(text.split())
    with suppress(RuleSyntaxError):
        if line == text.strip() or Parser(line, schema).rule() == rule:
            return replace(rule, text=line if line.isprintable() else "")
    return rule


class Parser(ArithmeticParser):
    def __init__(self, text: str, schema: Schema) -> None:
        super().__init__(text)
        self.schema = schema
        self.formula: Formula | None = None
        """The comparison with arithmetic, of which a rule has at most one."""
        self.formula_at = self.defined_at = (0, 0)

    def rule(self) -> Rule:
        condition = self._implication()
        if self.text[self.at :].rstrip() not in ("", ".", ";"):
            raise self.unexpected()
        sides, formula = condition.breach(self.schema), self.formula
        if formula is None:
            return Box(tuple(sides.values()))
        if sides.pop(ARITHMETIC) == HOLDS:
            if formula.op == "=" or formula.amount or formula.percent or formula.decimals:
                message = "An equation, or a comparison with “within”, belongs after “then”."
                raise RuleSyntaxError(message, *self.formula_at)
            formula = replace(formula, op=cast(Comparison, NEGATED[formula.op]))
        rule = plainest(replace(formula, when=tuple(sides.values())), self.schema)
        if isinstance(rule, Formula) and rule.excess.size > MOST_PARTS:
            message = "Its rounding takes too long to work out. Give a tolerance with “within”."
            raise RuleSyntaxError(message, *self.formula_at)
        return rule

    def _implication(self) -> Condition:
        opened = self.take("if")
        first = self._any() if opened else self._statement()
        start = self.at
        if self.need("then") if opened else self.take("then", offer=False):
            span = start, self.end
            return (~first).either(self._statement(), span)
        return first

    def _statement(self) -> Condition:
        return ~self._any() if self.take("never") else self._any()

    def _any(self) -> Condition:
        condition = self._all()
        while span := self._link("or"):
            condition = condition.either(self._all(), span)
        return condition

    def _all(self) -> Condition:
        condition = self._one()
        while span := self._link("and"):
            condition = condition.both(self._one(), span)
        return condition

    def _link(self, word: str) -> Span | None:
        start = self.at
        return (start, self.end) if self.take(word, offer=not self.formula) else None

    def _one(self) -> Condition:
        start = self.at
        if self.take("not", offer=False):
            with self.nested(start):
                return ~self._one()
        if not self.text.startswith("(", start):
            return self._test()
        # A bracket opens arithmetic or a condition. If neither fits, the further one tells.
        formula = self.formula
        try:
            return self._test()
        except RuleSyntaxError as error:
            first, reached = error, self.at
        self.formula = formula
        self.advance(start + 1)
        try:
            with self.nested(start):
                condition = self._any()
            self.need(")")
        except RuleSyntaxError:
            if reached > self.at:
                raise first from None
            raise
        return condition

    def _test(self) -> Condition:
        start = self.at
        left = self.expression()
        lone = self.schema[left.name] if left.op == "column" else None
        if lone and (phrase := self._phrase(lone, start)):
            return phrase
        left_at = start, self.end
        sign = self.take(*SIGNS, offer=not (lone and lone.categorical)) or self.need("=")
        middle = self.at
        right = self.expression()
        right_at = middle, self.end
        condition = self._comparison(left, sign, right, left_at, right_at)
        if not left.features and (more := self.take(*MIRRORED, offer=not self.formula)):
            second = self._comparison(right, more, self.expression(), right_at, right_at)
            return condition.both(second, (start, self.end))
        return condition

    def _phrase(self, feature: Feature, start: int) -> Condition | None:
        """What may follow a lone feature, other than a comparison of numbers."""
        if feature.categorical and (sign := self.take("=", "!=")):
            condition = self._equals(feature)
            return condition if sign == "=" else ~condition
        copula = self.take("is")
        if self.take("not in", offer=not copula):
            return ~self._set(feature)
        denied = self.take("not", offer=bool(copula))
        if self.take("in", offer=not copula):
            condition = self._set(feature)
        elif self.take("between", offer=not feature.categorical):
            low = self._bound(feature, ">=", self.signed_number(), start)
            self.need("and")
            high = self._bound(feature, "<=", self.signed_number(), start)
            condition = low.both(high, (start, self.end))
            if condition.true == {feature.name: nothing(feature)}:
                raise self.error("No value lies between these. Put the smaller one first.", start)
        elif not copula:
            if denied:
                raise self.unexpected("“in” or “between”")
            return None
        elif self.take("missing"):
            condition = Condition.missing(nothing(feature))
        elif not feature.categorical and self.take("a whole number"):
            condition = Condition.whole(feature.name, (start, self.end))
        else:
            condition = self._equals(feature)
        return ~condition if denied else condition

    def _equals(self, feature: Feature) -> Condition:
        if not feature.categorical:
            return Condition.among(Numbers(feature.name, (point(self.signed_number()),)))
        if "missing" not in map(str.casefold, feature.values) and self.take("missing", offer=False):
            return Condition.missing(nothing(feature))
        return Condition.among(Categories(feature.name, (self._category(feature),)))

    def _set(self, feature: Feature) -> Condition:
        self.need("{")
        categories, numbers = [], []
        while not self.take("}", offer=False):
            if feature.categorical:
                categories.append(self._category(feature))
            else:
                numbers.append(point(self.signed_number()))
            if self.need(",", "}") == "}":
                break
        if feature.categorical:
            return Condition.among(Categories(feature.name, tuple(categories)))
        return Condition.among(Numbers(feature.name, tuple(numbers)))

    def _category(self, feature: Feature) -> str:
        start = self.at
        unseen = self.take("unseen", offer=False)
        value = self.word(() if unseen else feature.values, value_text)
        if value is None:
            raise self.unexpected(f"a value of {name_text(feature.name)}")
        if unseen or value in feature.values:
            return value
        if (spelt := number_text(number_in(value))) != "nan" and spelt in feature.values:
            return spelt
        raise self.error(
            f"{name_text(feature.name)} has no value {value_text(value)}. "
            f"{suggestion(value, feature.values, value_text)} "
            f"For a value that the table lacks, write: unseen {value_text(value)}",
            start,
        )

    def at_variable(self, opening: str) -> bool:
        rest = self.text[self.at :].casefold()
        names = (name.casefold() for name in self.schema.names if len(name) >= len(opening))
        return any(map(rest.startswith, names))

    def variable(self) -> Expression:
        return column(self._name())

    def _name(self) -> str:
        start = self.at
        name = self.word(self.schema.names, name_text)
        if name is None:
            raise self.unexpected("a feature or a number")
        if name not in self.schema:
            hint = suggestion(name, self.schema.names, name_text)
            if name == self.schema.label:
                hint = "It is the label, and rules hold for every class."
            raise self.error(f"There is no feature {name_text(name)}. {hint}", start)
        return name

    def _comparison(
        self, left: Expression, sign: str, right: Expression, left_at: Span, right_at: Span
    ) -> Condition:
        start = left_at[0]
        if not _WITHIN.match(self.text, self.at):
            for one, way, other in ((left, sign, right), (right, MIRRORED.get(sign, sign), left)):
                if one.op == "column" and not other.features:
                    return self._bound(self.schema[one.name], way, other.evaluate(float), start)
        self._require_arithmetic(left - right, sign, start)
        self.defined_at = left_at
        result = right.op == "column" and not self.schema[right.name].categorical
        if sign == "=" and result and left.op != "column":
            left, right, self.defined_at = right, left, right_at
        self.formula = self._ending(self._within(Formula(left, cast(Comparison, sign), right)))
        self.formula_at = start, self.end
        return Condition.arithmetic()

    def _require_arithmetic(self, difference: Expression, sign: str, start: int) -> None:
        if self.formula:
            message = "A rule has one comparison with arithmetic or between features, not two."
            raise self.error(message, start)
        terms = difference.polynomial
        if terms is not None and not any(names and weight for names, weight in terms.items()):
            raise self.error("This comparison does not depend on any feature.", start)
        for feature in map(self.schema.__getitem__, difference.features):
            if not feature.has_arithmetic:
                message = f"{name_text(feature.name)} holds categories, so it has no arithmetic."
                raise self.error(message, start)
        if sign == "!=":
            raise self.error("Compare these features with =, <, <=, > or >=.", start)

    def _within(self, formula: Formula) -> Formula:
        """With its tolerance: an amount, a percentage, "rounding", or a sum of those."""
        if formula.op in ("<", ">") or not self.take("within"):
            return formula.to_rounding(self.schema) if formula.op == "=" else formula
        while True:
            if self.take("rounding"):
                formula = formula.to_rounding(self.schema)
            elif (number := self.number()) is None:
                raise self.unexpected("a tolerance of 0 or more")
            elif self.take("%", offer=False):
                formula = replace(formula, percent=number)
            else:
                formula = replace(formula, amount=number)
            if not self.take("+", offer=False):
                return formula

    def _ending(self, formula: Formula) -> Formula:
        """With what it gives where it is undefined, and the feature that it is solved for."""
        start = self.at
        if self.take("or else", offer=False):
            gap = self.take("missing")
            formula = replace(formula, otherwise="missing" if gap else self.signed_number())
            self.need("where undefined")
            if formula.op != "=" or formula.left.op != "column":
                raise self.error("This needs an equation with one feature on its left.", start)
        if not self.take("solved for", offer=False):
            return formula
        start, name = self.at, self._name()
        self.defined_at = start, self.end
        if self.schema[name].categorical or (turned := formula.turned(name)) is None:
            raise self.error(f"The formula cannot be solved for {name_text(name)}.", start)
        return turned

    def _bound(self, feature: Feature, sign: str, number: float, start: int) -> Condition:
        before, after = point(number)
        intervals: dict[str, tuple[tuple[Edge, Edge], ...]] = {
            "=": ((before, after),),
            "!=": outside(((before, after),)),
            "<": ((BOTTOM, before),),
            "<=": ((BOTTOM, after),),
            ">": ((after, TOP),),
            ">=": ((before, TOP),),
        }
        side = Numbers(feature.name, intervals[sign])
        if not feature.categorical:
            return Condition.among(side)
        # Categories that are all numbers, such as a flag's 0 and 1, still have an order.
        if not feature.has_arithmetic:
            message = f"{name_text(feature.name)} holds categories: use =, != or in {{…}}."
            raise self.error(message, start)
        inside = compress(feature.values, side.covers(feature.numbers))
        return Condition.among(Categories(feature.name, tuple(inside)))
