"""Tables whose columns have types already: Parquet files and DataFrames."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from domcon_app.common.errors import DomconError
from domcon_app.data.reading.cells import EXACT, TEXT, Cells
from domcon_app.data.reading.names import key, tidy
from domcon_app.data.reading.packing import Stored
from domcon_app.data.reading.part import Chunk, Part
from domcon_app.data.source import ReadOptions

CHUNK_CELLS = 2_000_000


def open_parquet(stored: Stored, options: ReadOptions) -> Part:
    with _parquet(stored) as file:
        schema, rows = file.schema_arrow, file.metadata.num_rows
    # pandas saves an index that has no name as a column of its own.
    kept = [at for at, name in enumerate(schema.names) if not name.startswith("__index_level_")]
    if not kept:
        raise DomconError(f"{stored.name} is empty.")

    def chunks() -> Iterator[Chunk]:
        read = 0
        with _parquet(stored) as file:
            for batch in file.iter_batches(1 + CHUNK_CELLS // len(kept), use_threads=False):
                read += len(batch)
                yield Chunk([_of_arrow(batch.column(at)) for at in kept], read / max(rows, 1))

    header = [tidy(schema.names[at]) for at in kept]
    coded = tuple(n for n, at in enumerate(kept) if pa.types.is_dictionary(schema.types[at]))
    resolved = ReadOptions(decimal=options.decimal)
    return Part(stored.name, header, chunks, rows, resolved, categorical=coded)


def open_frame(frame: pd.DataFrame, name: str, options: ReadOptions = ReadOptions()) -> Part:
    if not isinstance(frame, pd.DataFrame):
        raise DomconError(f"Expected a pandas DataFrame, but got a {type(frame).__name__}.")
    if not len(frame.columns):
        raise DomconError(f"{name} is empty.")

    def chunks() -> Iterator[Chunk]:
        yield Chunk([_of_series(column) for _, column in frame.items()], 1.0)

    header = [tidy(str(column)) for column in frame.columns]
    coded = tuple(at for at, one in enumerate(frame.dtypes) if isinstance(one, pd.CategoricalDtype))
    resolved = ReadOptions(decimal=options.decimal)
    return Part(
        name,
        header,
        chunks,
        len(frame),
        resolved,
        categorical=coded,
        told_decimal=bool(options.decimal),
        known=_known(options),
    )


def open_arrow(table: pa.Table, name: str, options: ReadOptions) -> Part:
    """Rows that another reader has split, by the layout in `options`."""

    def chunks() -> Iterator[Chunk]:
        yield Chunk([_of_arrow(column.combine_chunks()) for column in table.columns], 1.0)

    header = [tidy(column) for column in table.column_names]
    layout = ReadOptions(
        separator=options.separator, header_row=options.header_row, decimal=options.decimal
    )
    return Part(
        name,
        header,
        chunks,
        len(table),
        layout,
        told_decimal=bool(options.decimal),
        known=_known(options),
    )


def _known(options: ReadOptions) -> frozenset[str]:
    return frozenset(key(name) for feature in options.known for name in feature.file_columns)


@contextmanager
def _parquet(stored: Stored) -> Iterator[Any]:
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(
            stored.seekable(), pre_buffer=False, buffer_size=1 << 16
        ) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        raise DomconError(
            f"{stored.name} cannot be read as Parquet: it is damaged or cut short. Copy it again."
        ) from error


def _of_series(column: pd.Series) -> Cells:
    try:
        array = pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, ValueError):
        return _of_objects(column.astype(object).where(column.notna(), None).tolist())
    return _of_arrow(array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array)


def _of_arrow(array: pa.Array) -> Cells:
    kind = array.type
    if pa.types.is_dictionary(kind):
        if isinstance(kind.value_type, pa.ExtensionType):
            return _of_objects(array.to_pandas().astype(object).tolist())
        return _of_arrow(array.dictionary_decode())
    if pa.types.is_boolean(kind):
        return Cells.of(pc.if_else(array, "True", "False"))
    if pa.types.is_duration(kind):
        return Cells(array.to_numpy(zero_copy_only=False) / np.timedelta64(1, "s"))
    if pa.types.is_integer(kind) or pa.types.is_float32(kind) or pa.types.is_decimal(kind):
        # By way of its digits, a short float's 0.1 stays 0.1 and does not become 0.10000000149.
        exact = array if pa.types.is_integer(kind) else array.cast(TEXT)
        cells = Cells.of(exact.cast(pa.float64(), safe=False))
        return Cells.of(array.cast(TEXT)) if (np.abs(cells.floats) >= EXACT).any() else cells
    if pa.types.is_floating(kind):
        return Cells.of(array.cast(pa.float64()))
    try:
        return Cells.of(array.cast(TEXT))
    except pa.ArrowException:
        return _of_objects(array.to_pylist())


def _of_objects(cells: list[object]) -> Cells:
    return Cells.of(pa.array([None if cell is None else str(cell) for cell in cells], TEXT))
