"""Reading Spark's Arrow batches with the same code that reads a file."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import pyarrow as pa

from domcon_app.data import stream
from domcon_app.data.dataset import BrokenLine, Dataset
from domcon_app.data.reading.conform import conform
from domcon_app.data.reading.table import Table, table_of
from domcon_app.data.reading.typed import open_arrow
from domcon_app.data.schema import Schema
from domcon_app.data.source import ReadOptions

ROW = "domcon_row"
BROKEN_LINE = "domcon_broken_line"
"""The column that holds a line of a CSV file which has too many cells or too few."""
BROKEN = "its line has too many cells or too few"


def cells_of_arrow(rows: pa.Table, name: str, options: ReadOptions) -> Table:
    broken: tuple[BrokenLine, ...] = ()
    if BROKEN_LINE in rows.column_names:
        lines = rows.select([ROW, BROKEN_LINE]).drop_null().to_pydict().values()
        broken = tuple(BrokenLine(row, text, BROKEN) for row, text in zip(*lines, strict=True))
        rows = rows.filter(rows[BROKEN_LINE].is_null()).drop_columns(BROKEN_LINE)
    part = open_arrow(rows.drop_columns(ROW), name, options)
    table = table_of(part, part.chunks(), lambda: None)
    return replace(table, numbers=rows[ROW].to_numpy(), broken=broken, set_aside=len(broken))


def batches_of(
    name: str,
    schema: Schema,
    options: ReadOptions,
    learning: bool,
    pieces: Iterable[pa.RecordBatch],
) -> Iterator[Dataset]:
    for some in stream.grouped(pieces, stream.BATCH_CELLS // len(schema)):
        if some:
            table = cells_of_arrow(pa.Table.from_batches(some), name, options)
            batch = conform(table, schema, options, lambda: None, learning)
            yield stream.with_own_decimals(batch) if learning else batch
