"""From text to an expression."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from domcon_app.theory.expression import (
    FUNCTIONS,
    MOST_DEPTH,
    Expression,
    call,
    constant,
    total,
)
from domcon_app.theory.language.scanner import RuleSyntaxError, Scanner, suggestion

SIGNS = ("=", "!=", "<=", "<", ">=", ">")
MIRRORED = {"<=": ">=", "<": ">", ">=": "<=", ">": "<"}
OTHER_NAMES = {"ln": "log", "ceiling": "ceil"}
MOST_ROUNDED_DIGITS = 15

_CALL = re.compile(r"([a-z][a-z0-9]*)\s*\(", re.IGNORECASE)


class ArithmeticParser(Scanner, ABC):
    """Recursive descent: a sum of products of powers. A subclass says what a variable is."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._open = 0

    @abstractmethod
    def variable(self) -> Expression: ...

    @abstractmethod
    def at_variable(self, opening: str) -> bool:
        """What comes next is a variable, although it opens like a function."""

    @contextmanager
    def nested(self, start: int) -> Iterator[None]:
        self._open += 1
        try:
            if self._open > MOST_DEPTH:
                raise self._too_deep(start)
            yield
        finally:
            self._open -= 1

    def expression(self) -> Expression:
        start, terms = self.at, [self._product()]
        while sign := self.take("+", "-", offer=False):
            terms.append(self._product() if sign == "+" else -self._product())
        return self._checked(total(terms), start)

    def signed_number(self) -> float:
        negative = self.take("-", "+", offer=False) == "-"
        if (number := self.number()) is None:
            raise self.unexpected("a number")
        return -number if negative else number

    def _product(self) -> Expression:
        start, product = self.at, self._signed()
        while sign := self.take("*", "/", offer=False):
            at, factor = self.at, self._signed()
            if sign == "/" and not factor.features and not factor.evaluate(float):
                raise self.error("This divides by zero.", at)
            product = self._checked(product * factor if sign == "*" else product / factor, start)
        return product

    def _signed(self) -> Expression:
        """A power binds before a sign on its left, and from the right: -a ^ -b ^ c."""
        start = self.at
        if sign := self.take("-", "+", offer=False):
            with self.nested(start):
                return -self._signed() if sign == "-" else self._signed()
        base = self._atom()
        if not self.take("^", offer=False):
            return base
        with self.nested(start):
            return self._checked(base ** self._signed(), start)

    def _atom(self) -> Expression:
        start = self.at
        if (number := self.number()) is not None:
            return constant(number)
        if self.take("(", offer=False):
            with self.nested(start):
                inner = self.expression()
            self.need(")")
            return inner
        if (opening := _CALL.match(self.text, start)) and not self.at_variable(opening[0]):
            return self._call(opening)
        return self.variable()

    def _call(self, opening: re.Match[str]) -> Expression:
        start, name = self.at, opening[1].lower()
        if (name := OTHER_NAMES.get(name, name)) not in FUNCTIONS:
            hint = suggestion(name, FUNCTIONS, str)
            raise RuleSyntaxError(f"There is no function {opening[1]}. {hint}", *opening.span(1))
        self.advance(opening.end())
        with self.nested(start):
            operands = [self.expression()]
            while self.need(",", ")") == ",":
                operands.append(self.expression())
        if name == "round" and len(operands) == 2:
            digits = operands[1].value if operands[1].op == "constant" else math.nan
            if not digits.is_integer() or not 0 <= digits <= MOST_ROUNDED_DIGITS:
                raise self.error("Round to a whole number of decimals, as in round(x, 2).", start)
            return call(name, operands[0] * 10**digits) / 10**digits
        if (len(operands) > 1) != (name in ("min", "max")):
            wanted = "one value" if len(operands) > 1 else "two values or more"
            raise self.error(f"{name} takes {wanted}.", start)
        if len(operands) > MOST_DEPTH:
            raise self._too_deep(start)
        return self._checked(call(name, *operands), start)

    def _checked(self, expression: Expression, start: int) -> Expression:
        if expression.depth > MOST_DEPTH:
            raise self._too_deep(start)
        if not expression.features and not math.isfinite(value := expression.evaluate(float)):
            what = "has no value" if math.isnan(value) else "is too large"
            raise self.error(f"This number {what}.", start)
        return expression

    def _too_deep(self, start: int) -> RuleSyntaxError:
        message = f"This goes too deep: brackets and operations nest at most {MOST_DEPTH} levels."
        return self.error(message, start)
