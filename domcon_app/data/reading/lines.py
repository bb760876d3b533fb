"""Reading rows from lines of text: by pyarrow where a block is regular, else one by one."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from domcon_app.common.progress import Progress
from domcon_app.data.dataset import BrokenLine
from domcon_app.data.reading import spelling
from domcon_app.data.reading.blocks import blocks, count_lines, line_count
from domcon_app.data.reading.cells import EXACT, GAP_WORDS, TEXT, Cells, among
from domcon_app.data.reading.layout import Layout, Record
from domcon_app.data.reading.names import PADDING, distinct, key
from domcon_app.data.reading.packing import Stored
from domcon_app.data.reading.part import Chunk, Expected, Part
from domcon_app.data.reading.row_filter import RowFilter
from domcon_app.data.source import ReadOptions
from domcon_app.data.threads import in_threads

BLOCKS_AT_ONCE = 6
CAREFUL_CELLS = 100_000
NULLS = ("", "?", "NA", "N/A", "n/a", "null", "NULL")
CODED = pa.dictionary(pa.int32(), pa.string())


@dataclass(frozen=True)
class LineSyntax:
    """How a format writes its rows."""

    separator: str
    records: Callable[[str, int], Iterator[Record]]
    """Splits a text that starts on the given line."""
    needs_care: Callable[[bytes], bool]
    """Whether a block holds something that pyarrow would read otherwise than `records`."""
    unescape: Callable[[pa.Array], pa.Array] = lambda texts: texts
    preprocess: Callable[[bytes], bytes] = lambda block: block
    """Rewrites a block, line for line, before it is split."""
    misfit: str = ""
    """What is wrong with a line that is no row, if it is not the number of its cells."""


def text_part(
    stored: Stored,
    first: tuple[bytes, float],
    syntax: LineSyntax,
    layout: Layout,
    decimal: str | None,
    expected: Expected,
) -> Part:
    """`first` is the file's first block, and its share of the file."""
    width = len(layout.header)
    head = [cells for _, cells in layout.body if len(cells) == width]
    columns = [set(column) for column in zip(*head, strict=True)] or [set()] * width
    marked = [column for column in columns if re.search(r"\d[.,]\d", " ".join(column))]
    decimal = decimal or spelling.decimal_mark(
        spelling.evidence(pa.array(sorted(column - {""}), TEXT)) for column in marked
    )
    # While the mark is in doubt, only whole numbers can be taken as they come.
    mark = decimal or ("." if syntax.separator == "," else None)
    textual = {key(name) for name in expected.textual}
    numeric = [
        key(name) not in textual and _is_plain(column, mark)
        for name, column in zip(distinct(layout.header), columns, strict=True)
    ]
    notices = list(layout.notices)

    def chunks() -> Iterator[Chunk]:
        row_filter, rows = RowFilter(stored.name, layout, expected.every_line), 0
        for chunk in _Parser(syntax, layout, numeric, mark, row_filter).chunks(stored):
            rows += len(chunk)
            plain = [replace(cells, texts=syntax.unescape(cells.texts)) for cells in chunk.columns]
            yield replace(chunk, columns=plain)
        notices[len(layout.notices) :] = row_filter.notices(rows)

    block, share = first
    spread = layout.body[-1].line - layout.body[0].line if layout.body else 0
    rows_a_line = (len(layout.body) - 1) / spread if spread else 1.0
    estimate = int(line_count(block) * rows_a_line / max(share, 1e-9))

    def count(enough: int, progress: Progress) -> int:
        return int(count_lines(stored, int(enough / rows_a_line), progress) * rows_a_line)

    options = ReadOptions(separator=syntax.separator, header_row=layout.header_row, decimal=decimal)
    return Part(stored.name, layout.header, chunks, estimate, options, notices, count=count)


def _is_plain(column: set[str], mark: str | None) -> bool:
    """Whether these cells are numbers that lose nothing on becoming floats."""
    fraction = rf"([{mark}]\d+)?([eE][+-]?\d+)?" if mark else ""
    plain = re.compile(rf"-?(0|[1-9]\d{{0,14}}){fraction}|-?(inf|Infinity)", re.ASCII)
    cells = [cell for cell in column if cell.lower() not in GAP_WORDS]
    return bool(cells) and all(map(plain.fullmatch, cells))


class _Block(NamedTuple):
    text: bytes
    line: int
    """The number of its first line."""
    lines: int
    done: float
    last: bool


def _numbered(
    texts: Iterator[tuple[bytes, float, bool]], preprocess: Callable[[bytes], bytes]
) -> Iterator[_Block]:
    line = 1
    for text, done, last in texts:
        block = _Block(preprocess(text), line, line_count(text), done, last)
        line += block.lines
        yield block


@dataclass(frozen=True)
class _Parser:
    syntax: LineSyntax
    layout: Layout
    numeric: list[bool]
    mark: str | None
    row_filter: RowFilter

    def chunks(self, stored: Stored) -> Iterator[Chunk]:
        numbered = _numbered(blocks(stored), self.syntax.preprocess)
        # The threads end before anything is yielded, so that none outlives a cancelled job.
        while parsed := in_threads(
            lambda block: (block, self._if_regular(block)), islice(numbered, BLOCKS_AT_ONCE)
        ):
            for block, columns in parsed:
                if columns is None:
                    yield from self._carefully(block)
                else:
                    yield Chunk(columns, block.done)

    def _if_regular(self, block: _Block) -> list[Cells] | None:
        if block.last or self.syntax.needs_care(block.text):
            return None
        if self.layout.above and block.line <= self.layout.above[-1].line:
            return self._under_header(block.text, block.line, block.lines)
        return self._quickly(block.text, block.lines)

    def _under_header(self, block: bytes, line: int, lines: int) -> list[Cells] | None:
        skipped = self.layout.body[0].line - line if self.layout.body else lines
        if skipped >= lines:
            return None
        start = max(end.end() for end in islice(re.finditer(rb"\r\n?|\n", block), skipped))
        return self._quickly(block[start:], lines - skipped)

    def _quickly(self, block: bytes, lines: int) -> list[Cells] | None:
        number = pa.float64() if self.mark else pa.int64()
        arrays = self._split(block, [number if own else CODED for own in self.numeric])
        columns = None if arrays is None else list(map(_exact, arrays))
        if columns is None or any(cells is None for cells in columns):
            arrays = self._split(block, [pa.string()] * len(self.numeric))
            if arrays is None:
                return None
            columns = list(map(self._typed, arrays, self.numeric))
        whole = [cells for cells in columns if cells is not None]
        return None if self._is_irregular(block, lines, whole) else whole

    def _split(self, block: bytes, types: list[pa.DataType]) -> list[pa.Array] | None:
        names = [str(position) for position in range(len(types))]
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(block),
                pyarrow.csv.ReadOptions(
                    column_names=names, block_size=len(block) + 1, use_threads=False
                ),
                pyarrow.csv.ParseOptions(delimiter=self.syntax.separator, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(
                    check_utf8=False,
                    column_types=dict(zip(names, types, strict=True)),
                    null_values=NULLS,
                    decimal_point=self.mark or ".",
                ),
            )
        except pa.ArrowInvalid:
            return None
        return [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]

    def _is_irregular(self, block: bytes, lines: int, columns: list[Cells]) -> bool:
        """Whether a cell spans lines, or a row may be empty or a repeat of the header."""
        if len(columns[0]) != lines and b'"' in block:
            return True
        # A row of nothing but names and empty cells may be either.
        odd = np.ones(len(columns[0]), dtype=bool)
        for cells in columns:
            texts = pc.utf8_trim(cells.texts, PADDING)
            blank = False if cells.numbers is None else np.isnan(cells.numbers)
            odd &= blank | cells.by_row(
                among(texts, [""]) | self.row_filter.may_be_names(texts), False
            )
            if not odd.any():
                return False
        return True

    def _carefully(self, block: _Block) -> Iterator[Chunk]:
        records = self.syntax.records(block.text.decode(), block.line)
        if block.last:
            in_mid_line = not block.text.endswith((b"\n", b"\r"))
            records = iter(self.row_filter.without_footer(list(records), in_mid_line))
        blank = [""] * len(self.numeric)
        while some := list(islice(records, 1 + CAREFUL_CELLS // len(blank))):
            rows, given = self.row_filter.rows(some), {record.line: record for record in some}
            texts = list(zip(*(row.cells or blank for row in rows), strict=True))
            arrays = (pa.array(column, pa.string()) for column in texts or [()] * len(blank))
            broken = tuple(
                self._broken(at, given[row.line]) for at, row in enumerate(rows) if not row.cells
            )
            yield Chunk(list(map(self._typed, arrays, self.numeric)), block.done, broken)

    def _broken(self, position: int, record: Record) -> BrokenLine:
        text = self.syntax.separator.join(record.cells)
        fault = self.syntax.misfit and f"line {record.line} {self.syntax.misfit}"
        return BrokenLine(position, text, fault or self.row_filter.fault(record))

    def _typed(self, texts: pa.Array, numeric: bool) -> Cells:
        if numeric and self.mark == ".":
            try:
                cells = _exact(pc.if_else(among(texts, NULLS), None, texts).cast(pa.float64()))
            except pa.ArrowInvalid:
                cells = None
            if cells is not None:
                return cells
        return Cells.of(texts)


def _exact(array: pa.Array) -> Cells | None:
    """None if a number is so large that it may have lost digits."""
    cells = Cells.of(array.cast(pa.float64(), safe=False) if array.type == pa.int64() else array)
    if cells.numbers is None:
        return cells
    sizes = np.abs(cells.numbers)
    return None if np.isfinite(sizes[sizes >= EXACT]).any() else cells
