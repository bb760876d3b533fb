"""From a sentence to its rule."""

import math
from dataclasses import dataclass

import numpy as np

from domcon_app.data.schema import BOTTOM, TOP, Edge, Feature, Schema, number_in, number_text
from domcon_app.theory.language.conditions import Condition, Span
from domcon_app.theory.language.scanner import (
    RuleSyntaxError,
    Scanner,
    name_text,
    suggestion,
    value_text,
)
from domcon_app.theory.rule import Categories, Numbers, Relation, Rule, Term
from domcon_app.theory.sides import nothing, outside, point

SIGNS = ("=", "!=", "<=", "<", ">=", ">")
MIRRORED = {"<=": ">=", "<": ">", ">=": "<=", ">": "<"}


def parse(text: str, schema: Schema) -> Rule:
    return Parser(text, schema).rule()


@dataclass(frozen=True)
class Sum:
    """One side of a comparison. A term with no features is a constant."""

    terms: tuple[Term, ...]
    name: str | None
    """The feature, when the side is nothing but its name."""

    @property
    def constant(self) -> float | None:
        if any(term.features for term in self.terms):
            return None
        return sum(term.coefficient for term in self.terms)


class Parser(Scanner):
    def __init__(self, text: str, schema: Schema) -> None:
        super().__init__(text)
        self.schema = schema
        self.relation: Relation | None = None

    def rule(self) -> Rule:
        try:
            condition = self._implication()
        except RecursionError:
            raise RuleSyntaxError("The brackets go too deep.", 0, len(self.text)) from None
        if self.text[self.at :].rstrip() not in ("", ".", ";"):
            raise self.unexpected()
        return self.relation or condition.box(self.schema)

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
        return (start, self.end) if not self.relation and self.take(word) else None

    def _one(self) -> Condition:
        if self.take("not", offer=False):
            return ~self._one()
        if self.take("(", offer=False):
            condition = self._any()
            self.need(")")
            return condition
        start = self.at
        left = self._sum()
        if left.name is not None and (phrase := self._phrase(self.schema[left.name], start)):
            return phrase
        ordered = left.name is None or not self.schema[left.name].categorical
        sign = self.take(*SIGNS, offer=ordered) or self.need("=")
        right = self._sum()
        condition = self._comparison(left, sign, right, start)
        if left.constant is not None and not self.relation and (more := self.take(*MIRRORED)):
            second = self._comparison(right, more, self._sum(), start)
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
            low = self._bound(feature, ">=", self._number(), start)
            self.need("and")
            high = self._bound(feature, "<=", self._number(), start)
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
            return Condition.among(Numbers(feature.name, (point(self._number()),)))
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
                numbers.append(point(self._number()))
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

    def _number(self) -> float:
        negative = self.take("-", "+", offer=False) == "-"
        if (number := self.number()) is None:
            raise self.unexpected("a number")
        return -number if negative else number

    def _sum(self) -> Sum:
        terms = []
        sign = self.take("-", "+", offer=False)
        plain = sign is None
        while True:
            term, factors = self._product(-1.0 if sign == "-" else 1.0)
            terms.append(term)
            if not (sign := self.take("+", "-", offer=False)):
                lone = plain and len(terms) == factors == len(term.features) == 1
                return Sum(tuple(terms), term.features[0] if lone else None)

    def _product(self, coefficient: float) -> tuple[Term, int]:
        start, factors = self.at, 0
        names: list[str] = []
        while True:
            factors += 1
            if (number := self.number()) is None:
                names.append(self._name())
            else:
                coefficient *= number
            while self.take("/", offer=False):
                factors += 1
                if not (divisor := self.number()):
                    message = (
                        "Divide only by a number other than 0. For a = b / c, write a * c = b."
                    )
                    raise self.error(message, start)
                coefficient /= divisor
            if not self.take("*", offer=False):
                break
        if len(names) > 2:
            raise self.error("At most two features can be multiplied.", start)
        return Term(tuple(sorted(names)), coefficient), factors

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

    def _comparison(self, left: Sum, sign: str, right: Sum, start: int) -> Condition:
        if left.name is not None and right.constant is not None:
            return self._bound(self.schema[left.name], sign, right.constant, start)
        if right.name is not None and left.constant is not None:
            mirrored = MIRRORED.get(sign, sign)
            return self._bound(self.schema[right.name], mirrored, left.constant, start)
        self.relation = self._relation(left, sign, right, start)
        if self.text[:start].strip() or self.text[self.at :].rstrip() not in ("", ".", ";"):
            raise RuleSyntaxError(
                "A comparison between features, or with arithmetic, must be the whole rule.",
                start if self.text[:start].strip() else self.at,
                self.end if self.text[:start].strip() else len(self.text),
            )
        return Condition({}, {})

    def _bound(self, feature: Feature, sign: str, number: float, start: int) -> Condition:
        if not math.isfinite(number):
            raise self.error("This number is too large.", start)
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
        numbers = np.array([number_in(value) for value in feature.values])
        if np.isnan(numbers).any():
            message = f"{name_text(feature.name)} holds categories: use =, != or in {{…}}."
            raise self.error(message, start)
        inside = [v for v, on in zip(feature.values, side.covers(numbers), strict=True) if on]
        return Condition.among(Categories(feature.name, tuple(inside)))

    def _relation(self, left: Sum, sign: str, right: Sum, start: int) -> Relation:
        if sign in (">=", ">"):
            left, sign, right = right, MIRRORED[sign], left
        totals: dict[tuple[str, ...], float] = {}
        for side, factor in ((left, 1.0), (right, -1.0)):
            for term in side.terms:
                totals[term.features] = totals.get(term.features, 0.0) + factor * term.coefficient
        if not all(map(math.isfinite, totals.values())):
            raise self.error("These numbers are too large.", start)
        constant = -totals.pop((), 0.0)
        terms = tuple(Term(names, total) for names, total in totals.items() if total)
        features = [self.schema[name] for names in totals for name in names]
        if not terms:
            raise self.error("This comparison does not depend on any feature.", start)
        for feature in features:
            if feature.categorical:
                message = f"{name_text(feature.name)} holds categories, so it has no arithmetic."
                raise self.error(message, start)
        whole = all(feature.kind == "integer" for feature in features)
        if sign == "<" and whole and all(term.coefficient.is_integer() for term in terms):
            constant = math.ceil(constant) - 1
        elif sign in ("<", "!="):
            raise self.error("Compare these features with <=, >= or =.", start)
        tolerance = self.number() if self.take("within") else 0.0
        if tolerance is None:
            raise self.unexpected("a tolerance of 0 or more")
        return Relation(terms, "=" if sign == "=" else "<=", constant, tolerance)
