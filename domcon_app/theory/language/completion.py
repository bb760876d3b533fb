"""What may be typed next."""

import re
from contextlib import suppress

from domcon_app.data.schema import Schema
from domcon_app.theory.language.parser import Parser
from domcon_app.theory.language.scanner import QUOTES, WORD, RuleSyntaxError

_PIECE = re.compile(
    "|".join(rf"{start}(?:\\.|[^\\{end}])*(?:{end}|\\?$)" for start, end in QUOTES.items())
    + rf"|{WORD.pattern}[-.]?|[<>!=]+|\S",
    re.DOTALL,
)


def complete(text: str, cursor: int, schema: Schema) -> tuple[int, list[str]]:
    """Where the word under the cursor starts, and what could stand from there to the cursor."""
    text = text[:cursor]
    start = len(text)
    for piece in _PIECE.finditer(text):
        if piece.end() == len(text) and piece[0] not in "{}()[],+*/^%":
            start = piece.start()
    parser = Parser(text[:start], schema)
    with suppress(RuleSyntaxError):
        parser.rule()
    if not parser.finished:
        return start, []
    typed = text[start:].strip("".join([*QUOTES, *QUOTES.values()])).casefold()
    offers = [
        offer
        for offer in dict.fromkeys(parser.tried + parser.choices)
        if typed in offer.casefold() and (offer in parser.choices or offer.startswith(typed))
    ]
    return start, sorted(offers, key=lambda o: not o.lstrip('"').casefold().startswith(typed))
