"""Excel workbooks."""

import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from domcon_app.common.errors import DomconError
from domcon_app.common.wording import quoted
from domcon_app.data.dataset import Notice
from domcon_app.data.reading import limits
from domcon_app.data.reading.cells import TEXT, Cells
from domcon_app.data.reading.layout import HEAD_ROWS, Record, find_layout
from domcon_app.data.reading.names import match
from domcon_app.data.reading.packing import Stored
from domcon_app.data.reading.part import Chunk, Expected, Part
from domcon_app.data.reading.row_filter import MOST_FOOTER_ROWS, RowFilter
from domcon_app.data.schema import number_text
from domcon_app.data.source import ReadOptions

CHUNK_CELLS = 50_000


@contextmanager
def _book(stored: Stored) -> Iterator[Any]:
    try:
        _check_size(stored)
        # Given a path, the library goes by the name's ending, and many an xlsx file is named .xls.
        content = stored.seekable()
        file = content.open("rb") if isinstance(content, Path) else content
        with file, CalamineWorkbook.from_filelike(file) as book:
            yield book
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise DomconError(
            f"{stored.name} cannot be read as a workbook: it is damaged or has a password. "
            "Save it again from the spreadsheet program."
        ) from error


def _worksheets(book: Any) -> list[Any]:
    return [one for one in book.sheets_metadata if one.typ == SheetTypeEnum.WorkSheet]


def sheet_names(stored: Stored) -> tuple[str, ...]:
    with _book(stored) as book:
        return tuple(one.name for one in _worksheets(book))


def open_workbook(stored: Stored, options: ReadOptions, expected: Expected) -> Part:
    with _book(stored) as book:
        sheets = tuple(one.name for one in _worksheets(book))
        visible = [one.name for one in _worksheets(book) if one.visible == SheetVisibleEnum.Visible]
        sheet = _choose(stored.name, book, sheets, visible, options, expected)
    file = stored.name if len(sheets) == 1 else f'The sheet "{sheet.name}" of {stored.name}'
    if not sheet.height:
        raise DomconError(f"{file} is empty.")

    def rows() -> Iterator[tuple[int, list[Any]]]:
        return enumerate(sheet.iter_rows(), 1)

    first = islice(rows(), HEAD_ROWS + sheet.start[0] + max(options.header_row or 0, 0))
    layout = find_layout(file, _records(list(first)), options.header_row, expected)
    notices = list(layout.notices)
    if len(visible) > 1 and options.sheet is None:
        others = quoted(name for name in visible if name != sheet.name)
        text = f'Read the sheet "{sheet.name}". For another ({others}), set the sheet.'
        notices.insert(0, Notice("sheet", text, flags=("--sheet",)))
    opening = len(notices)

    def chunks() -> Iterator[Chunk]:
        row_filter, left, end = (
            RowFilter(file, layout, expected.every_line),
            rows(),
            sheet.end[0] + 1,
        )
        size, read = MOST_FOOTER_ROWS + CHUNK_CELLS // sheet.width, 0
        while some := dict(islice(left, size if end - read > 2 * size else None)):
            records, read = _records(list(some.items())), read + len(some)
            if read >= end:
                records = row_filter.without_footer(records, ends_in_mid_line=False)
            if kept := [some[line] for line, _ in row_filter.rows(records)]:
                yield Chunk([_cells(column) for column in zip(*kept, strict=True)], read / end)
        notices[opening:] = row_filter.notices(read)

    rows_below = sheet.end[0] + 2 - layout.body[0].line if layout.body else 0
    resolved = ReadOptions(header_row=layout.header_row, decimal=options.decimal, sheet=sheet.name)
    return Part(file, layout.header, chunks, rows_below, resolved, notices)


def _check_size(stored: Stored) -> None:
    """A sheet is read whole, into a grid as large as its farthest cell makes it."""
    content = stored.seekable()
    if not zipfile.is_zipfile(content):
        return
    with zipfile.ZipFile(content) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > limits.MOST_UNPACKED_BYTES:
            raise limits.unpacks_too_large(stored.name)
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and name.endswith(".xml"):
                with archive.open(name) as xml:
                    corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', xml.read(4096))
                if corner:
                    letters = enumerate(reversed(corner[1]))
                    columns = sum((letter - ord("A") + 1) * 26**at for at, letter in letters)
                    limits.check_rows(stored.name, int(corner[2]) - HEAD_ROWS, columns)


def _choose(
    file: str,
    book: Any,
    sheets: tuple[str, ...],
    visible: list[str],
    options: ReadOptions,
    expected: Expected,
) -> Any:
    sheet_named = partial(book.get_sheet_by_name, load_merged_cells=False)
    if options.sheet is not None:
        positions = {str(position): name for position, name in enumerate(sheets, 1)}
        name = (positions | match([options.sheet], sheets)).get(options.sheet)
        if name is None:
            raise DomconError(f'{file} has no sheet "{options.sheet}". It has {quoted(sheets)}.')
        return sheet_named(name)
    if expected.reading.sheet in visible:
        return sheet_named(expected.reading.sheet)
    if not (candidates := [sheet_named(name) for name in visible or sheets]):
        raise DomconError(f"{file} is empty.")
    # The first sheet, unless it is a cover or a few notes.
    largest = max(sheet.height * sheet.width for sheet in candidates)
    return next(sheet for sheet in candidates if 10 * sheet.height * sheet.width >= largest)


def _records(rows: list[tuple[int, list[Any]]]) -> list[Record]:
    return [Record(line, [_text(cell) for cell in cells]) for line, cells in rows]


def _text(cell: object) -> str:
    return number_text(cell) if isinstance(cell, float) else str(cell)


def _cells(column: Sequence[Any]) -> Cells:
    is_number = [type(cell) in (float, int) for cell in column]
    pairs = list(zip(column, is_number, strict=True))
    numbers = np.array([cell if number else np.nan for cell, number in pairs], dtype=float)
    if all(is_number):
        return Cells(numbers)
    texts = Cells.of(pa.array([None if number else str(cell) for cell, number in pairs], TEXT))
    return Cells(numbers, texts.codes, texts.texts)
