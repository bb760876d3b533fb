"""The words of the rule language: how they are spelt, and how they are read."""

import difflib
import math
import re
from collections.abc import Callable, Sequence

from domcon_app.common.errors import DomconError
from domcon_app.common.wording import listed
from domcon_app.theory.expression import FUNCTIONS

RESERVED = frozenset(
    {"if", "then", "and", "or", "not", "never", "in", "is", "between", "within"}
    | {"missing", "unseen"}
)
QUOTES = {'"': '"', "'": "'", "`": "`", "“": "”", "‘": "’"}
WORD = re.compile(r"-?\w+(?:[-.]\w+)*")

_END = r"(?!\w|[-.]\w)"
_NUMBER = re.compile(r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?(?![\w.])", re.IGNORECASE)
_SPACE = re.compile(r"\s*")
_ESCAPES = {"\\": "\\", '"': '"', "n": "\n", "r": "\r", "t": "\t"}
_ESCAPED = {character: "\\" + letter for letter, character in _ESCAPES.items()}
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|[\\\"'`nrt])")
_SPELLINGS = {
    name: re.compile(pattern, re.IGNORECASE | re.ASCII)
    for name, pattern in {
        **{word: f"{word}(?u:{_END})" for word in RESERVED},
        **{sign: re.escape(sign) for sign in "(),+%"},
        "/": r"[/÷]",
        "^": r"\^|\*\*",
        "rounding": rf"rounding(?u:{_END})",
        "or else": r"(?:,\s*)?or\s(?=\s*\S+\s+where\s+undefined)",
        "where undefined": rf"where\s+undefined(?u:{_END})",
        "solved for": r"(?:,\s*)?solved\s+for\s",
        "then": rf"(?:,\s*)?then(?u:{_END})|=>|->|⇒|→",
        "and": rf"and(?u:{_END})|&&?|∧",
        "or": rf"or(?u:{_END})|\|\|?|∨",
        "not": rf"(?:not|never)(?u:{_END})|¬",
        "in": rf"(?:in|one\s+of)(?u:{_END})|∈",
        "not in": rf"not\s+in(?u:{_END})|∉",
        "within": rf"within(?u:{_END})|±",
        "a whole number": rf"(?:a\s+whole\s+number|whole\s+number|whole|an\s+integer)(?u:{_END})",
        "=": r"==?(?!>)",
        "!=": r"!=|<>|≠",
        "<=": r"<=|≤",
        ">=": r">=|≥",
        "<": r"<(?![=>])",
        ">": r">(?!=)",
        "-": r"-(?!>)|−",
        "*": r"[*×·]",
        "{": r"[{(\[]",
        "}": r"[})\]]",
    }.items()
}


class RuleSyntaxError(DomconError):
    """`text[start:end]` is the place that the message is about."""

    def __init__(self, message: str, start: int, end: int) -> None:
        super().__init__(message)
        self.start, self.end = start, end


def value_text(value: str) -> str:
    """A category as it is typed: in quotes unless it is one plain word or number."""
    return value if WORD.fullmatch(value) and value.casefold() not in RESERVED else _quoted(value)


def name_text(name: str) -> str:
    """A feature's name as it is typed. One that starts like a number needs quotes too."""
    return _quoted(name) if re.match(r"[-\d]", name) else value_text(name)


def _quoted(text: str) -> str:
    return '"' + "".join(map(_escaped, text)) + '"'


def _escaped(character: str) -> str:
    if character in _ESCAPED or character.isprintable():
        return _ESCAPED.get(character, character)
    code = ord(character)
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


def _unescaped(match: re.Match[str]) -> str:
    code = match[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPES.get(code, code)


def suggestion(word: str, choices: Sequence[str], spell: Callable[[str], str]) -> str:
    """A sentence that offers the nearest choice, or else the first few."""
    folded = {choice.casefold(): choice for choice in choices}
    near = difflib.get_close_matches(word.casefold(), folded, 1, 0.6)
    if near := near or [choice for choice in folded if word and word.casefold() in choice]:
        return f"Did you mean {spell(folded[near[0]])}?"
    return f"Choose from {', '.join(map(spell, choices[:10]))}{', …' if choices[10:] else '.'}"


class Scanner:
    """Reads on demand, as `a-b` or `1` means what its place in the sentence allows."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.at = self.end = 0
        """Where the next word starts, and where the last one ended."""
        self.tried: list[str] = []
        """The keywords and signs that could have come next."""
        self.choices: list[str] = []
        """The names or values that could have come next."""
        self.advance(0)

    @property
    def finished(self) -> bool:
        return self.at == len(self.text)

    def advance(self, end: int) -> None:
        space = _SPACE.match(self.text, end)
        self.end, self.at = end, space.end() if space else end
        self.tried, self.choices = [], []

    def take(self, *names: str, offer: bool = True) -> str | None:
        """Pass over the first of these keywords or signs that comes next, in any spelling."""
        for name in names:
            if match := _SPELLINGS[name].match(self.text, self.at):
                self.advance(match.end())
                return name
        if offer:
            self.tried += names
        return None

    def need(self, *names: str) -> str:
        if name := self.take(*names):
            return name
        raise self.unexpected()

    def number(self) -> float | None:
        if not (match := _NUMBER.match(self.text, self.at)):
            return None
        if math.isinf(number := float(match[0])):
            raise RuleSyntaxError("This number is too large.", *match.span())
        self.advance(match.end())
        return number

    def word(self, known: Sequence[str], spell: Callable[[str], str]) -> str | None:
        """A name or a value, as `known` spells it if it is there."""
        if self.finished:
            self.choices = [spell(choice) for choice in known]
            return None
        if self.text[self.at] in QUOTES:
            word = self._quotation()
            alike = [choice for choice in known if choice.casefold() == word.casefold()]
            return alike[0] if len(alike) == 1 else word
        match = WORD.match(self.text, self.at)
        word = match[0] if match and match[0].casefold() not in RESERVED else ""
        if not word or word not in known:
            word = self._unquoted(known) or word
        if not word:
            return None
        self.advance(self.at + len(word))
        return word

    def _unquoted(self, known: Sequence[str]) -> str | None:
        """The one longest choice that comes next in another letter case, or without its quotes."""
        rest = self.text[self.at :]
        found = [
            choice
            for choice in known
            if choice
            and rest[: len(choice)].casefold() == choice.casefold()
            and not re.match(r"\w|\.\w", rest[len(choice) :])
        ]
        longest = max(map(len, found), default=0)
        found = [choice for choice in found if len(choice) == longest]
        # `a-b` is a subtraction only when b is known too; otherwise it is one mistyped word.
        if (tail := WORD.match(rest, longest)) and tail[0].startswith("-"):
            after, starts = tail[0][1:], (*filter(None, known), *FUNCTIONS)
            if not _NUMBER.match(after) and not after.startswith(starts):
                return None
        return found[0] if len(found) == 1 else None

    def _quotation(self) -> str:
        close = QUOTES[self.text[self.at]]
        match = re.compile(rf"((?:\\.|[^\\{close}])*){close}", re.DOTALL).match(
            self.text, self.at + 1
        )
        if not match:
            raise RuleSyntaxError(f"The closing {close} is missing.", self.at, len(self.text))
        self.advance(match.end())
        return _ESCAPE.sub(_unescaped, match[1])

    def error(self, message: str, start: int) -> RuleSyntaxError:
        """An error about what was read since `start`."""
        return RuleSyntaxError(message, start, self.end)

    def unexpected(self, wanted: str = "") -> RuleSyntaxError:
        """An error about what comes next."""
        options = [f"“{name}”" for name in dict.fromkeys(self.tried)] or ["the end of the rule"]
        wanted = wanted or listed(options, None, "or")
        if self.finished:
            return RuleSyntaxError(
                f"The rule is not finished: {wanted} comes next.", *[self.at] * 2
            )
        match = WORD.match(self.text, self.at)
        found = match[0] if match else self.text[self.at]
        message = f"Expected {wanted} here, not “{found}”."
        if near := difflib.get_close_matches(found.casefold(), self.tried, 1, 0.7):
            message = f"“{found}” does not fit here. Did you mean “{near[0]}”?"
        return RuleSyntaxError(message, self.at, self.at + len(found))
