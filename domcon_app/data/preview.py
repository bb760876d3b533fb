"""How a table would be read."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, quiet
from domcon_app.data.catalogue import listed
from domcon_app.data.dataset import Column, Dataset, Notice
from domcon_app.data.frames import to_frame
from domcon_app.data.load import load, opened, read_cells
from domcon_app.data.reading.build import build
from domcon_app.data.reading.conform import expected_by
from domcon_app.data.reading.files import Files
from domcon_app.data.reading.formats import first_lines, sheets_of, stored_tables
from domcon_app.data.reading.table import Table, table_of
from domcon_app.data.source import ReadOptions, Source

SHOWN_ROWS = 100
PREVIEW_CELLS = 300_000


@dataclass(frozen=True, eq=False)
class Preview:
    """How a table is read, with its first rows."""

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
    rows_set_aside: int = 0
    whole: bool = True
    """If not, only the start was read: `rows` is an estimate, and kinds and roles may change."""
    unknown: tuple[tuple[str, tuple[float, ...]], ...] = ()
    """Each feature of numbers, with its codes for "unknown"."""
    label_candidates: tuple[str, ...] | None = None
    error: str | None = None
    """Why the table does not load so. The rest is filled in as far as the reading got."""


def preview(source: Source, progress: Progress = quiet, glance: bool = False) -> Preview:
    """A `glance` stops early in a long table."""
    seen = Preview(source.options)
    try:
        if listed(source.files):
            return _showing(seen, load(source, progress))
        seen = replace(seen, sheets=sheets_of(source.files[0]))
        stored = stored_tables(source.files[0], source.options)[0]
        seen = replace(seen, lines=first_lines(stored, SHOWN_ROWS))
        files = opened(source, expected_by(source.options))
        seen = replace(seen, options=files.parts[0].options)
        if glance:
            table, whole = _first_rows(files, progress)
            rows = sum(part.rows for part in files.parts)
            seen = replace(seen, rows=rows, whole=whole and source.test_file is None)
        else:
            table = read_cells(source, expected_by(source.options), progress)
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
        seen,
        options=data.options,
        frame=frame,
        columns=data.columns,
        notices=data.notices,
        rows=len(data) if seen.whole else seen.rows,
        rows_set_aside=data.rows_set_aside,
        unknown=tuple((f.name, f.unknown) for f in data.schema.features if not f.categorical),
        label_candidates=data.label_candidates,
    )
