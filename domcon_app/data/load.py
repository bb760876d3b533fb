"""Opening a table: the user's files, or a name from the catalogue."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, part, quiet
from domcon_app.data.catalogue import CATALOGUE, listed
from domcon_app.data.catalogue.named import files_of, load_named
from domcon_app.data.dataset import Column, Dataset, Notice
from domcon_app.data.frames import cells_of, to_frame
from domcon_app.data.reading.build import build
from domcon_app.data.reading.conform import conform, expected_of
from domcon_app.data.reading.files import Files
from domcon_app.data.reading.formats import first_lines, sheets_of, stored_tables
from domcon_app.data.reading.part import Expected, Tick
from domcon_app.data.reading.table import Table, joined, table_of
from domcon_app.data.schema import Schema
from domcon_app.data.source import ReadOptions, Source

# The share of the time that goes to reading, before the columns are coded.
READING = 0.85
SHOWN_ROWS = 100
PREVIEW_CELLS = 300_000


def load(source: Source, progress: Progress = quiet) -> Dataset:
    if listed(source.files):
        return load_named(source, progress)
    table = _read(source, Expected(), part(progress, 0, READING))
    return build(table, source.options, _tick(progress))


def load_like(
    source: Source,
    schema: Schema,
    reading: ReadOptions = ReadOptions(),
    columns: Sequence[str] = (),
    progress: Progress = quiet,
) -> Dataset:
    """Another table with the features of `schema`, matched by name; it needs no label or rows.

    Categories that are new are added to the result's schema. `reading` and `columns` tell how the
    known table's file was read, and settle what this one leaves open.
    """
    if not listed(source.files):
        expected = expected_of(schema, reading, columns)
        table = _read(source, expected, part(progress, 0, READING), may_be_empty=True)
        return conform(table, schema, source.options, _tick(progress))
    data = load_named(Source(source.files), part(progress, 0, READING))
    table = cells_of(to_frame(data), ReadOptions(), data.name)
    return conform(table, schema, source.options, _tick(progress))


def input_files(source: Source) -> tuple[Path, ...]:
    """The files that the table comes from, which no export may replace."""
    if found := listed(source.files):
        return files_of(found[0])
    return tuple(Path(file).expanduser() for file in (*source.files, source.test_file) if file)


def _read(
    source: Source, expected: Expected, progress: Progress, may_be_empty: bool = False
) -> Table:
    progress(0.0, "Opening the table")
    files = _opened(source, expected)
    if source.test_file is None:
        return files.read(progress, may_be_empty=may_be_empty)
    tests = Files.open([source.test_file], source.options, files.expected)
    table = files.read(part(progress, 0, 0.7))
    return joined([table], tests.read(part(progress, 0.7, 1), held=len(table)))


def _opened(source: Source, expected: Expected) -> Files:
    for file in source.files:
        if not Path(file).suffix and not Path(file).expanduser().exists():
            names = ", ".join(CATALOGUE)
            raise DomconError(f"There is no file or data set {file}. The data sets are {names}.")
    return Files.open(source.files, source.options, expected)


def _tick(progress: Progress) -> Tick:
    return lambda: progress(READING, "Reading the columns")


@dataclass(frozen=True, eq=False)
class Preview:
    """How a table's first rows are read. Later rows may still change a column's kind."""

    options: ReadOptions
    """With what was worked out filled in."""
    lines: tuple[str, ...] = ()
    """A text file's first lines as they stand."""
    sheets: tuple[str, ...] = ()
    """A workbook's sheets, or a zip archive's tables."""
    frame: pd.DataFrame | None = None
    columns: tuple[Column, ...] = ()
    notices: tuple[Notice, ...] = ()
    rows: int = 0
    """An estimate, for a long text file."""
    error: str | None = None
    """Why the table does not load so. The rest is filled in as far as the reading got."""


def preview(source: Source, progress: Progress = quiet) -> Preview:
    seen = Preview(source.options)
    try:
        if listed(source.files):
            data = load(source, progress)
            return _showing(replace(seen, rows=len(data)), data)
        seen = replace(seen, sheets=sheets_of(source.files[0]))
        stored = stored_tables(source.files[0], source.options)[0]
        seen = replace(seen, lines=first_lines(stored, SHOWN_ROWS))
        files = _opened(source, Expected())
        seen = replace(seen, options=files.parts[0].options, rows=sum(p.rows for p in files.parts))
        table, whole = _first_rows(files, progress)
        seen = replace(seen, rows=len(table) + table.set_aside) if whole else seen
        try:
            return _showing(seen, build(table, source.options, _tick(progress)))
        except DomconError:
            # The columns are still shown, so that another label or kind can be chosen.
            plain = build(table, ReadOptions(no_label=True), _tick(progress))
            seen = replace(_showing(seen, plain), options=seen.options, notices=())
            raise
    except DomconError as error:
        return replace(seen, error=str(error))


def _first_rows(files: Files, progress: Progress) -> tuple[Table, bool]:
    """The start of the first file, and whether that is the whole table."""
    first, chunks, tick = next(files.chunks(progress))
    some, rows, whole = [], 0, len(files.parts) == 1
    for chunk in chunks:
        some.append(chunk)
        rows += len(chunk)
        if rows * files.width > PREVIEW_CELLS:
            whole = False
            break
    return files.noted(table_of(first, some, tick)), whole


def _showing(seen: Preview, data: Dataset) -> Preview:
    frame = to_frame(data.take(np.arange(min(len(data), SHOWN_ROWS))))
    return replace(
        seen, options=data.options, frame=frame, columns=data.columns, notices=data.notices
    )
