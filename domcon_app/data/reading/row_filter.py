"""Sorting out the lines under a header that are no rows: repeats of it, notes, totals."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from domcon_app.common.errors import DomconError
from domcon_app.common.wording import counted, numbered, quoted
from domcon_app.data.dataset import Notice
from domcon_app.data.reading.cells import among
from domcon_app.data.reading.layout import LAYOUT_FLAGS, Layout, Record, is_number, trimmed

MOST_FOOTER_ROWS = 20
MOST_BROKEN_SHARE = 0.1

_TOTAL = re.compile(r"(grand |sub)?(totals?|totaal|totale|sum|summe|gesamt|average|mean):?", re.I)


class RowFilter:
    def __init__(self, file: str, layout: Layout, every_line: bool) -> None:
        """With `every_line`, only what is plainly no row is skipped at the file's end."""
        self._every_line, self._cut = every_line, 0
        self._file, self._layout, self._width = file, layout, len(layout.header)
        self._named = len(trimmed(layout.header)) or self._width
        self._above = {trimmed(record.cells) for record in layout.above}
        names = (trimmed(cells) for line, cells in layout.above if line == layout.header_row)
        self._names = [name.lower() for name in next(names, ())]
        self._headers: list[int] = []
        self._comments: list[int] = []
        self._last_comments: list[int] = []
        self._broken: list[int] = []
        self._first_broken = ""
        self._footer: list[Notice] = []

    def rows(self, records: Iterable[Record]) -> list[Record]:
        """The data rows, all of one width. A row that does not fit comes with no cells."""
        rows = []
        for line, cells in records:
            if not (filled := trimmed(cells)) or line <= self._last_above:
                continue
            if filled in self._above or self._is_header(line, filled):
                self._headers.append(line)
            elif len(filled) <= self._width and len(cells) >= self._named and line != self._cut:
                rows.append(Record(line, (cells + [""] * self._width)[: self._width]))
            elif filled[0].startswith("#"):
                self._comments.append(line)
            else:
                self._first_broken = self._first_broken or f"line {line} has {len(cells)}"
                self._broken.append(line)
                rows.append(Record(line, []))
        return rows

    def fault(self, record: Record) -> str:
        """Why `rows` left this record without cells."""
        if len(record.cells) == self._named:
            return f"line {record.line} stops partway"
        return f"line {record.line} has {counted(len(record.cells), 'cell')}, not {self._named}"

    def may_be_names(self, texts: pa.Array) -> np.ndarray:
        """[text]: it is a name of the header, in any letter case."""
        return among(pc.utf8_lower(texts), self._names)

    def _is_header(self, line: int, cells: tuple[str, ...]) -> bool:
        if cells[0].lower() not in self._names or is_number(cells[-1]):
            return False
        names = [cell.lower() for cell in cells]
        if names != self._names and sorted(names) == sorted(self._names):
            raise DomconError(
                f"Line {line} of {self._file} repeats the header with the columns in another "
                "order. Open the parts as separate files: those are matched by name."
            )
        return names == self._names

    @property
    def _last_above(self) -> int:
        return self._layout.above[-1].line if self._layout.above else 0

    def without_footer(self, records: list[Record], ends_in_mid_line: bool) -> list[Record]:
        """The last records of a file, less the totals, notes or cut-off line that end it."""
        records = [record for record in records if trimmed(record.cells)]
        for _ in range(MOST_FOOTER_ROWS):
            if (
                not records
                or not self._layout.body
                or records[-1].line <= self._layout.body[0].line
            ):
                break
            line, cells = records[-1]
            if cells[0].startswith("#") and len(cells) < self._named:
                self._last_comments.insert(0, records.pop().line)
                continue
            shown = quoted([", ".join(filter(None, trimmed(cells)))])
            if self._is_total(records[-1]) or self._is_note(records[-1]):
                notice = Notice("footer", f"Skipped line {line}, a total or a note: {shown}.")
            elif not self._footer and self._is_cut(records[-1], ends_in_mid_line):
                if self._every_line:
                    self._cut = line
                    break
                text = f"Line {line} of {self._file} stops partway and is left out: {shown}."
                notice = Notice("cut-off", text)
            else:
                break
            self._footer.insert(0, notice)
            records.pop()
        return records

    def notices(self, rows: int) -> list[Notice]:
        """Once all `rows` are read: what was sorted out."""
        notices = []
        if self._headers:
            text = f"Skipped a repeat of the header on {numbered('line', self._headers)}."
            notices.append(Notice("repeated-header", text))
        if comments := self._comments + self._last_comments:
            text = f"Skipped a comment on {numbered('line', comments)}."
            notices.append(Notice("comment", text))
        if self._broken:
            text = (
                f"{self._file} has {counted(len(self._broken), 'row')} without the {self._named} "
                f"cells of the others, on {numbered('line', self._broken)}: {self._first_broken}."
            )
            if len(self._broken) > max(1, MOST_BROKEN_SHARE * rows) and not self._every_line:
                advice = "Mend the file, or set the separator or the header row."
                raise DomconError(f"{text} {advice}", LAYOUT_FLAGS)
            outcome = "unreadable" if self._every_line else "set aside"
            notices.append(Notice("broken-rows", f"{text} Such a row is {outcome}."))
        return notices + self._footer

    def _others(self, record: Record, position: int) -> set[str]:
        """What the first rows, other than this one, have in a column."""
        rows = (cells for line, cells in self._layout.body if line < record.line)
        return {cells[position] for cells in rows if position < len(cells)} - {""}

    def _is_total(self, record: Record) -> bool:
        texts = [(at, c) for at, c in enumerate(trimmed(record.cells)) if c and not is_number(c)]
        if len(texts) != 1 or not _TOTAL.fullmatch(texts[0][1]):
            return False
        return texts[0][1] not in self._others(record, texts[0][0])

    def _is_note(self, record: Record) -> bool:
        first, *rest = trimmed(record.cells)
        if rest or self._width == 1 or is_number(first):
            return False
        if self._every_line and " " not in first:
            return False
        others = self._others(record, 0)
        if any(other.startswith(first) for other in others):
            return False
        return len(record.cells) < self._named or (self._width > 2 and " " in first)

    def _is_cut(self, record: Record, in_mid_line: bool) -> bool:
        if len(record.cells) < self._named:
            return True
        last, others = record.cells[-1].strip(), self._others(record, len(record.cells) - 1)
        if not in_mid_line or not last or is_number(last) or last in others:
            return False
        few = 10 * len(others) <= len(self._layout.body)
        return few and any(other.startswith(last) for other in others)
