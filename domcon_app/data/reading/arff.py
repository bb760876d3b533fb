"""Weka's ARFF, dense or sparse."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

from domcon_app.common.errors import DomconError
from domcon_app.data.reading.layout import HEAD_ROWS, Layout, Record
from domcon_app.data.reading.lines import LineSyntax, text_part
from domcon_app.data.reading.names import tidy
from domcon_app.data.reading.packing import Stored
from domcon_app.data.reading.part import Expected, Part
from domcon_app.data.source import ReadOptions

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"\s*@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.I)
_CELL = re.compile(rf"\s*((?:\d+\s+)?(?:{_QUOTED})|[^,\t]*?) *(,|\t|(?:(?<![^\s'\"])%.*)?$)")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


def is_arff(text: str) -> bool:
    lines = (line.strip().lower() for line in islice(_lines(text), 5_000))
    first = next((line for line in lines if line and not line.startswith("%")), "")
    return bool(re.match(r"@(relation|attribute)\s", first))


def open_arff(stored: Stored, first: tuple[bytes, float], text: str, expected: Expected) -> Part:
    names: list[str] = []
    zeros, nominal, numeric = [], [], []
    for line, content in enumerate(_lines(text), 1):
        if content.strip().lower().startswith("@data") and names:
            break
        if attribute := _ATTRIBUTE.match(content):
            name, kind = tidy(_unquoted(attribute[1])), attribute[2]
            if kind.lower().startswith("relational"):
                raise DomconError(
                    f'Line {line} of {stored.name} declares "{name}" to hold tables of its own. '
                    "Flatten it in Weka first."
                )
            if kind.startswith("{") or kind.lower().startswith("string"):
                nominal.append(len(names))
            elif kind.lower().startswith(("numeric", "real", "integer")):
                numeric.append(len(names))
            names.append(name)
            # A sparse row leaves out zeros, and a category's zero is the first one declared.
            zeros.append(_unquoted(_cells(kind.strip("{} "))[0]) if kind.startswith("{") else "0")
    else:
        raise DomconError(f"{stored.name} is not a whole ARFF file: it needs @attribute and @data.")
    records = partial(_records, zeros, line)
    body = list(islice(records(text, 1), HEAD_ROWS))
    layout = Layout(names, line, [Record(line, ["@data"])], body, [])
    syntax = LineSyntax(",", records, lambda block: any(mark in block for mark in b"'\"%{\t"))
    textual = (*expected.textual, *(names[position] for position in nominal))
    part = text_part(stored, first, syntax, layout, ".", replace(expected, textual=textual))
    return replace(
        part, categorical=tuple(nominal), numeric=tuple(numeric), options=ReadOptions(decimal=".")
    )


def _lines(text: str) -> Iterator[str]:
    return (line[1] for line in re.finditer(r"([^\r\n]*)(?:\r\n?|\n|\Z)", text))


def _records(zeros: list[str], data_line: int, text: str, first_line: int) -> Iterator[Record]:
    for line, content in enumerate(_lines(text), first_line):
        content = content.strip()
        if line <= data_line or not content or content.startswith("%"):
            continue
        # A weight in braces may follow the row.
        content = re.sub(r",\s*\{[\d.]+\}$", "", content)
        if content.startswith("{"):
            yield Record(line, _sparse(content.strip("{} "), zeros))
        else:
            yield Record(line, [_unquoted(cell) for cell in _cells(content)])


def _sparse(content: str, zeros: list[str]) -> list[str]:
    cells = list(zeros)
    for entry in filter(None, _cells(content)):
        position, _, value = entry.partition(" ")
        if not position.isdecimal() or int(position) >= len(cells):
            return [*cells, entry]  # One cell too many: it is reported like any such row.
        cells[int(position)] = _unquoted(value.strip())
    return cells


def _cells(content: str) -> list[str]:
    cells = []
    for cell in _CELL.finditer(content):
        cells.append(cell[1])
        if cell[2] not in (",", "\t"):
            break
    return cells


def _unquoted(cell: str) -> str:
    if len(cell) < 2 or cell[0] not in "'\"" or cell[-1] != cell[0]:
        return cell
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), cell[1:-1])
