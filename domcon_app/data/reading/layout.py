"""Where a table starts among a file's first rows: under titles, a header, a row of units."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from domcon_app.common.errors import DomconError
from domcon_app.common.wording import counted, numbered, quoted
from domcon_app.data.dataset import Notice
from domcon_app.data.reading.cells import GAP_WORDS
from domcon_app.data.reading.names import LABEL_NAMES, PADDING, key, tidy
from domcon_app.data.reading.part import Expected

HEAD_ROWS = 300
HEAD_CELLS = 10_000
MOST_TITLE_ROWS = 60
LAYOUT_FLAGS = ("--separator", "--header-row")

_NUMBER = re.compile(
    r"0x[\da-f]+|[-+−($€£ ]*([.,]?\d[\d.,' \u00a0\u202f]*(e[-+]?\d+)?|inf|infinity)[ %)$€£]*", re.I
)


class Record(NamedTuple):
    line: int
    """Where it starts in the file, from 1."""
    cells: list[str]


@dataclass(frozen=True)
class Layout:
    header: list[str]
    header_row: int
    above: list[Record]
    """The header, and whatever else stands over the data."""
    body: list[Record]
    """The first data rows."""
    notices: list[Notice]


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def trimmed(cells: Sequence[str]) -> tuple[str, ...]:
    """Without padding, and without the empty cells at the end."""
    stripped = [cell.strip(PADDING) for cell in cells]
    while stripped and not stripped[-1]:
        stripped.pop()
    return tuple(stripped)


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    """The number of cells that holds most of the cells: titles and notes are short."""
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width] * min(width, 3), width))


def find_layout(
    file: str, head: list[Record], header_row: int | None, expected: Expected
) -> Layout:
    head = [Record(line, [cell.strip(PADDING) for cell in cells]) for line, cells in head]
    head = [record for record in head if any(record.cells)]
    if not head:
        raise DomconError(f"{file} is empty.")
    body = _Body([record.cells for record in head if record.line > (header_row or 0)] or [[]])
    if header_row is None:
        at = _known_header(head, expected)
        at = _likely_header(head, body, bool(expected.columns)) if at is None else at
    else:
        at = next((at for at, record in enumerate(head) if record.line == header_row), None)
        if header_row and at is None:
            raise DomconError(
                f"Line {header_row} of {file} holds no names. Check the header row.",
                ["--header-row"],
            )
    if at is None:
        return _without_header(file, head, body, expected, chosen=header_row == 0)
    start = at + 1
    while start < min(at + 3, len(head) - 1) and body.is_units(head[start].cells):
        start += 1
    notices = _skipped("title", "above the header", head[:at])
    notices += _skipped("units", "under the header, as units or notes", head[at + 1 : start])
    header = _names(file, head[at], [record.cells for record in head[start:]])
    return Layout(header, head[at].line, head[:start], head[start:], notices)


class _Body:
    """What most rows look like, to tell the others from."""

    def __init__(self, rows: list[list[str]]) -> None:
        self.width = usual_width(rows)
        rows = [row for row in rows if len(row) == self.width]
        rows = rows[: MOST_TITLE_ROWS + HEAD_CELLS // max(self.width, 1)]
        self.rows = Counter(map(tuple, rows))
        self.columns = [Counter(column) for column in zip(*rows, strict=True)]
        self.numeric, self.repeating = [], []
        for column in self.columns:
            filled = {cell: n for cell, n in column.items() if cell.lower() not in GAP_WORDS}
            numbers = sum(n for cell, n in filled.items() if is_number(cell))
            self.numeric.append(numbers > 0 and 2 * numbers >= sum(filled.values()))
            self.repeating.append(2 * len(filled) <= sum(filled.values()))
        self.filled = int(np.median([_filled(row) for row in rows]))

    def votes(self, row: list[str]) -> tuple[int, int]:
        """How much speaks for a row of names, and how much for a row of data."""
        names = data = 0
        copies = self.rows[tuple(row)]
        for cell, seen, numeric, repeating in zip(
            row, self.columns, self.numeric, self.repeating, strict=False
        ):
            if cell.lower() in GAP_WORDS:
                continue
            if numeric:
                names, data = (names, data + 2) if is_number(cell) else (names + 2, data)
            elif seen[cell] > copies:
                data += 1
            elif repeating:
                names += 1
        return names, data

    def is_full(self, row: list[str]) -> bool:
        return 2 * _filled(row) > min(self.filled, self.width)

    def is_units(self, row: list[str]) -> bool:
        pairs = zip(row, self.numeric, strict=False)
        units = [cell for cell, numeric in pairs if numeric and cell.lower() not in GAP_WORDS]
        marked = len(units) > 1 or any(cell[0] in "([" for cell in units)
        return marked and not self.votes(row)[1]

    def is_numbered_header(self, row: list[str]) -> bool:
        """Whether it has numbers for names, like 0, 1, 2 or like 2019, 2020, label."""
        if len(set(row)) < len(row) or len(row) != self.width:
            return False
        texts = [(c, seen) for c, seen in zip(row, self.columns, strict=True) if not is_number(c)]
        if any(cell and seen[cell] > self.rows[tuple(row)] for cell, seen in texts):
            return False
        numbers = [int(cell) for cell in row if cell.isdecimal() and len(cell) < 9]
        counting = len(numbers) + len(texts) == len(row) and set(np.diff(numbers)) == {1}
        return (counting and len(numbers) > 2) or _names_a_label([cell for cell, _ in texts])


def _filled(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _names_a_label(row: Sequence[str]) -> bool:
    return any(key(cell) in LABEL_NAMES for cell in row if len(cell) > 1)


def _known_header(head: list[Record], expected: Expected) -> int | None:
    if not (known := {key(name) for name in expected.columns}):
        return None
    rows = [record.cells for record in head[:MOST_TITLE_ROWS]]
    found = [{key(cell) for cell in row} & known for row in rows]
    best = max(range(len(rows)), key=lambda at: len(found[at]))
    # A number or two may be among the names by chance.
    named = [name for name in found[best] if not is_number(name)]
    enough = 2 * len(named) >= min(len(known), _filled(rows[best])) or found[best] == known
    return best if enough else None


def _likely_header(head: list[Record], body: _Body, needs_evidence: bool) -> int | None:
    best, best_score = None, (0, False, False)
    for at, (line, row) in enumerate(head[:MOST_TITLE_ROWS]):
        names, data = body.votes(row)
        if not body.is_full(row) and not (names and len(row) == body.width == 2):
            continue
        first = best is None or not body.is_full(head[best].cells)
        plausible = names > data or (names == data == 0 and not needs_evidence)
        if (first and (plausible or body.is_numbered_header(row))) or (names and not data):
            after_gap = at > 0 and line > head[at - 1].line + 1
            score = (len(set(row) - {""}), _names_a_label(row), after_gap and len(row) < 4)
            if score > best_score:
                best, best_score = at, score
        elif data > 2 * names or (not names and best is not None):
            break
    return best


def _names(file: str, header: Record, rows: list[list[str]]) -> list[str]:
    names = [tidy(cell) for cell in trimmed(header.cells)]
    # NumPy and others write the header as a comment.
    names[0] = re.sub(r"^# +(?!of )", "", names[0])
    fitting = sum(len(row) == len(header.cells) for row in rows)
    width = len(header.cells) if 2 * fitting >= len(rows) else usual_width(rows)
    rows = [row for row in rows if len(row) == width]
    one_more = width == len(header.cells) + 1 and any(row[-1] for row in rows)
    if one_more and len({row[0] for row in rows}) == len(rows) > 2:
        # R writes no name over its row names.
        names = ["", *names]
    elif width < len(names) or any(any(row[len(header.cells) :]) for row in rows):
        raise DomconError(
            f"Line {header.line} of {file} names {len(names)} columns, but the rows under it have "
            f"{width} cells. Mend the file, or set the separator or the header row.",
            LAYOUT_FLAGS,
        )
    return names + [""] * (width - len(names))


def _without_header(
    file: str, head: list[Record], body: _Body, expected: Expected, chosen: bool
) -> Layout:
    def is_title(row: list[str]) -> bool:
        return not body.is_full(row) and (len(row) != body.width or not body.votes(row)[1])

    start = next((at for at, record in enumerate(head) if not is_title(record.cells)), 0)
    notices = _skipped("title", "above the data", head[:start])
    header = [""] * body.width
    used = max(
        len(trimmed(record.cells)) for record in head[start:] if len(record.cells) == body.width
    )
    unlabelled = [name for name in expected.columns if name != expected.label]
    fitting = [
        names for names in (expected.columns, unlabelled) if used <= len(names) <= body.width
    ]
    if fitting:
        header[: len(fitting[0])] = fitting[0]
        text = f"{file} has no header, so its columns are matched by position."
    elif expected.columns:
        raise DomconError(
            f"{file} has no header with the expected names, and its {counted(used, 'column')} "
            f"cannot be matched by position to the {len(expected.columns)} that are expected: "
            f"{quoted(expected.columns)}."
        )
    else:
        text = (
            f"{file} has no header: line {head[start].line} is data. The columns are named "
            "column_1, column_2 and so on. If that line holds names, set the header row."
        )
    notices += (
        [] if chosen else [Notice("no-header", text, flags=() if fitting else ("--header-row",))]
    )
    return Layout(header, 0, head[:start], head[start:], notices)


def _skipped(code: str, where: str, records: list[Record]) -> list[Notice]:
    if not records:
        return []
    lines = numbered("line", [record.line for record in records])
    first = quoted([", ".join(filter(None, records[0].cells))])
    return [Notice(code, f"Skipped {lines} {where}: {first}.")]
