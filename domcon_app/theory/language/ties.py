"""Ties between an attacker's changes, such as `change(bytes) >= 40 * change(packets)`."""

import re
from dataclasses import dataclass

from domcon_app.theory.expression import Expression, column
from domcon_app.theory.language.arithmetic import SIGNS, ArithmeticParser
from domcon_app.theory.language.scanner import QUOTES

_CHANGE = re.compile(r"change\s*\(", re.IGNORECASE)
_BARE_NAME = re.compile(r"[^()]*[^()\s]")
# By sign: the factors that turn a comparison into "at most".
_WAYS = {"=": (1.0, -1.0), "<=": (1.0,), ">=": (-1.0,)}


@dataclass(frozen=True)
class Tie:
    """The changes, each times its feature's weight, add up to at most `limit`."""

    weights: tuple[tuple[str, float], ...]
    limit: float


def parse_tie(text: str) -> tuple[Tie, ...]:
    """One tie for an inequality, and two for an equation. Names are not looked up."""
    return _TieParser(text).ties()


class _TieParser(ArithmeticParser):
    def ties(self) -> tuple[Tie, ...]:
        left, start = self.expression(), self.at
        sign = self.take(*SIGNS, offer=False) or self.need(*_WAYS)
        if sign not in _WAYS:
            raise self.error("Compare changes with <=, >= or =.", start)
        linear = (left - self.expression()).linear
        if not self.finished:
            raise self.unexpected()
        if linear is None:
            raise self.error("Changes may be added, and multiplied or divided by numbers.", 0)
        if not (weights := sorted((name, w) for name, w in linear[0].items() if w)):
            raise self.error("This comparison does not depend on any change.", 0)
        return tuple(
            Tie(tuple((name, way * weight) for name, weight in weights), -way * linear[1] + 0.0)
            for way in _WAYS[sign]
        )

    def at_variable(self, opening: str) -> bool:
        return bool(_CHANGE.match(opening))

    def variable(self) -> Expression:
        if not (opening := _CHANGE.match(self.text, self.at)):
            raise self.unexpected("a number or change(feature)")
        self.advance(opening.end())
        if self.text[self.at : self.at + 1] in QUOTES:
            name = self.word((), str) or ""
        elif bare := _BARE_NAME.match(self.text, self.at):
            name = bare[0]
            self.advance(bare.end())
        else:
            raise self.unexpected("a feature")
        self.need(")")
        return column(name)
