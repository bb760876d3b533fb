"""How a table would be read, from its first rows."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, quiet
from domcon_app.data.catalogue import listed
from domcon_app.data.dataset import Column, Dataset, Notice
from domcon_app.data.frames import to_frame
from domcon_app.data.load import load, opened
from domcon_app.data.reading.build import build
from domcon_app.data.reading.files import Files
from domcon_app.data.reading.formats import first_lines, sheets_of, stored_tables
from domcon_app.data.reading.part import Expected
from domcon_app.data.reading.table import Table, table_of
from domcon_app.data.source import ReadOptions, Source

SHOWN_ROWS = 100
PREVIEW_CELLS = 300_000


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
        files = opened(source, Expected())
        seen = replace(seen, options=files.parts[0].options, rows=sum(p.rows for p in files.parts))
        table, whole = _first_rows(files, progress)
        seen = replace(seen, rows=len(table) + table.set_aside) if whole else seen
        tick = partial(progress, 1.0, "Reading the columns")
        try:
            return _showing(seen, build(table, source.options, tick))
        except DomconError:
            # The columns are still shown, so that another label or kind can be chosen.
            plain = build(table, ReadOptions(no_label=True), tick)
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
