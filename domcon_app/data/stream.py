"""Tables that do not fit in memory, read a batch of rows at a time."""

from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import replace
from typing import TypeVar

import numpy as np

from domcon_app.common.errors import DomconError
from domcon_app.common.files import is_file
from domcon_app.common.progress import Progress, part, quiet
from domcon_app.data.catalogue import listed
from domcon_app.data.dataset import Dataset, Notice
from domcon_app.data.load import input_files
from domcon_app.data.reading import limits
from domcon_app.data.reading.build import build
from domcon_app.data.reading.conform import conform, expected_by, expected_of
from domcon_app.data.reading.files import SLACK, Files
from domcon_app.data.reading.formats import may_be_long, stored_tables
from domcon_app.data.reading.part import Tick
from domcon_app.data.reading.table import Table, joined, table_of
from domcon_app.data.schema import Feature, Schema
from domcon_app.data.source import ReadOptions, Source

Rows = TypeVar("Rows", bound=Sized)

# The rows that decide how a streamed file's columns are read.
SAMPLE_ROWS = 200_000
BATCH_CELLS = 3_000_000
MOST_SAMPLE_CELLS = 20_000_000


def too_large(source: Source, progress: Progress = quiet) -> bool:
    """Whether the table is past the limits of loading whole, or too near them to be sure."""
    if listed(source.files) or not all(map(is_file, input_files(source))):
        return False
    stored = [one for file in _files(source) for one in stored_tables(file, source.options)]
    if not any(map(may_be_long, stored)):
        return False
    files = _opened(source)
    most = limits.most_rows(files.width)
    return files.count(most, progress) > most * (1 - SLACK)


def row_count(source: Source, progress: Progress = quiet) -> int:
    """Close to it, and far quicker than reading the rows."""
    return _opened(source).count(2**62, progress)


def sample(source: Source, rows: int, seed: int, progress: Progress = quiet) -> Dataset:
    """About `rows` rows from all over the table, with its kinds and roles worked out on them."""
    files = _opened(source)
    total = files.count(2**62, part(progress, 0, 0.1))
    share = min(rows, MOST_SAMPLE_CELLS // files.width) / max(total, 1)
    rng = np.random.default_rng(seed)
    tables = [
        replace(table.without(rng.random(len(table)) >= share), set_aside=table.set_aside)
        for table, _ in _tables(files, part(progress, 0.1, 0.95))
    ]
    table = files.noted(joined(tables))
    data = build(table, source.options, lambda: progress(0.95, "Reading the columns"))
    text = (
        f"{data.name} is read a batch at a time. Kinds, roles and the counts in these notices come "
        f"from {len(data):,} of its rows, taken at random."
    )
    return replace(data, notices=(Notice("streamed", text), *data.notices))


def batches(
    source: Source,
    schema: Schema,
    reading: ReadOptions = ReadOptions(),
    columns: Sequence[str] = (),
    progress: Progress = quiet,
    learning: bool = False,
) -> Iterator[Dataset]:
    """Every row, in order, each batch as from `load_like` but with the decimals that it has.

    A notice comes with the first batch that gives cause for it, and those about the files with
    the last.
    """
    files = Files.open(_files(source), source.options, expected_of(schema, reading, columns))
    told: set[tuple[str, str | None]] = set()
    held, again = None, False
    for table, tick in _tables(files, progress):
        if not len(table) and not table.broken:
            continue
        if held is not None:
            yield held
        batch = with_own_decimals(conform(table, schema, source.options, tick, learning))
        fresh = tuple(one for one in batch.notices if (one.code, one.column) not in told)
        again |= len(fresh) < len(batch.notices)
        told |= {(one.code, one.column) for one in fresh}
        held = replace(batch, notices=fresh)
    if held is None:
        raise DomconError(f"{files.parts[0].file} is empty: it has a header, but no rows.")
    text = "The rows and counts in these notices are the first found; later rows have more."
    more = (Notice("streamed", text),) if again else ()
    yield replace(held, notices=(*held.notices, *more, *files.notices))


def _files(source: Source) -> tuple[str, ...]:
    return (*source.files, *filter(None, [source.test_file]))


def _opened(source: Source) -> Files:
    return Files.open(_files(source), source.options, expected_by(source.options))


def _tables(files: Files, progress: Progress) -> Iterator[tuple[Table, Tick]]:
    before = 0
    for file, chunks, tick in files.chunks(progress):
        for some in grouped(chunks, BATCH_CELLS // files.width):
            table = table_of(file, some, tick, before)
            before += len(table) + table.set_aside
            # A decimal mark, once it has shown, holds for the batches that leave it open.
            file = replace(file, usual_decimal=table.options.decimal)
            yield table, tick


def grouped(chunks: Iterable[Rows], rows: int) -> Iterator[list[Rows]]:
    some: list[Rows] = []
    for chunk in chunks:
        if sum(map(len, some)) >= rows:
            yield some
            some = []
        some.append(chunk)
    yield some


def with_own_decimals(batch: Dataset) -> Dataset:
    def widened(feature: Feature, column: np.ndarray) -> Feature:
        if feature.categorical or np.isnan(column).all():
            return feature
        return feature.widened(Feature.of_numbers(feature.name, column))

    features = tuple(map(widened, batch.schema.features, batch.rows.T))
    return replace(batch, schema=replace(batch.schema, features=features))
