"""JSON Lines: one object a line, whose keys are the columns."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from domcon_app.data.reading import limits
from domcon_app.data.reading.blocks import blocks
from domcon_app.data.reading.layout import HEAD_ROWS, Layout, Record
from domcon_app.data.reading.lines import LineSyntax, text_part
from domcon_app.data.reading.names import key, match, tidy
from domcon_app.data.reading.packing import Stored
from domcon_app.data.reading.part import Expected, Part
from domcon_app.data.source import ReadOptions

_KEY = re.compile(rb'"((?:[^"\\\n]|\\.)*)"\s*:')
# Numbers stay as they are written, to be read like those of any other text file.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


def is_json_lines(text: str) -> bool:
    return bool(_cells(text.lstrip().partition("\n")[0]))


def open_json_lines(
    stored: Stored, first: tuple[bytes, float], text: str, expected: Expected
) -> Part:
    whole = frozenset(map(key, expected.features))
    keys = _keys(stored, whole)
    found = match(expected.optional, keys)
    keys += [name for name in expected.optional if name not in found]
    records = partial(_records, keys, whole)
    layout = Layout(list(map(tidy, keys)), 0, [], list(islice(records(text, 1), HEAD_ROWS)), [])
    syntax = LineSyntax(",", records, lambda _: True, misfit="is no whole JSON object")
    part = text_part(stored, first, syntax, layout, ".", expected)
    return replace(part, options=ReadOptions(decimal="."))


def _keys(stored: Stored, whole: frozenset[str]) -> list[str]:
    """Those of every line, as a line leaves out the keys that have no value."""
    keys: dict[str, None] = {}
    spelt: set[bytes] = set()
    for block, _, _ in blocks(stored):
        if (own := set(_KEY.findall(block))) <= spelt:
            continue
        spelt |= own
        for line in block.decode().split("\n"):
            keys |= dict.fromkeys(_cells(line, whole) or ())
        limits.check_columns(stored.name, len(keys))
    return list(keys)


def _records(
    keys: list[str], whole: frozenset[str], text: str, first_line: int
) -> Iterator[Record]:
    for line, content in enumerate(text.split("\n"), first_line):
        cells = _cells(content, whole)
        yield Record(line, [content] if cells is None else [cells.get(name, "") for name in keys])


def _cells(line: str, whole: frozenset[str] = frozenset()) -> dict[str, str] | None:
    """None if the line is no JSON object. `whole` has the `key` of each feature of a theory."""
    try:
        value = _DECODER.decode(line)
        return dict(_flattened(value, "", whole)) if isinstance(value, dict) else None
    except (ValueError, RecursionError):
        return None


def _flattened(
    content: dict[str, Any], prefix: str, whole: frozenset[str]
) -> Iterator[tuple[str, str]]:
    """An object inside another gives the columns `outer.inner`, unless a feature must be there."""
    for name, value in content.items():
        if isinstance(value, dict) and key(prefix + name) not in whole:
            yield from _flattened(value, f"{prefix}{name}.", whole)
            continue
        text = f"[{','.join(map(str, value))}]" if isinstance(value, list) else str(value)
        # JSON can spell half a character, which no table can hold.
        text = text if text.isascii() else text.encode(errors="replace").decode()
        yield prefix + name, "" if value is None else text
