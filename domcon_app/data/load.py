"""Opening a table: the user's files, or a name from the catalogue."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from domcon_app.common.errors import DomconError
from domcon_app.common.files import file_errors
from domcon_app.common.progress import Progress, part, quiet
from domcon_app.data.catalogue import CATALOGUE, listed
from domcon_app.data.catalogue.named import files_of, load_named
from domcon_app.data.dataset import Dataset
from domcon_app.data.frames import cells_of, to_frame
from domcon_app.data.reading.build import build
from domcon_app.data.reading.conform import conform, expected_by, expected_of
from domcon_app.data.reading.files import Files
from domcon_app.data.reading.names import match
from domcon_app.data.reading.part import Expected, Tick
from domcon_app.data.reading.table import Table, joined
from domcon_app.data.schema import Schema
from domcon_app.data.source import ReadOptions, Source

# The share of the time that goes to reading, before the columns are coded.
READING = 0.85


def load(source: Source, progress: Progress = quiet) -> Dataset:
    if listed(source.files):
        return load_named(source, progress)
    table = read_cells(source, expected_by(source.options), part(progress, 0, READING))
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
        table = read_cells(source, expected, part(progress, 0, READING), may_be_empty=True)
        return conform(table, schema, source.options, _tick(progress))
    data = load_named(Source(source.files), part(progress, 0, READING))
    table = cells_of(to_frame(data), ReadOptions(), data.name)
    return conform(table, schema, source.options, _tick(progress))


def source_like(source: Source, schema: Schema, columns: Sequence[str] = ()) -> Source:
    """Set to be read as a table in its own right, which a theory of `schema` fits.

    It takes that theory's label, if it has such a column and the user has not chosen another.
    """
    options = replace(source.options, known=schema.features, known_columns=tuple(columns))
    chosen = options.names_label or options.no_label
    if not chosen and schema.label is not None and not listed(source.files):
        names = opened(source, expected_by(options)).parts[0].names
        options = replace(options, label=match([schema.label], names).get(schema.label))
    return replace(source, options=options)


def input_files(source: Source) -> tuple[Path, ...]:
    """The files that the table comes from, which no export may replace."""
    if found := listed(source.files):
        return files_of(found[0])
    return tuple(Path(file).expanduser() for file in (*source.files, source.test_file) if file)


def read_cells(
    source: Source, expected: Expected, progress: Progress, may_be_empty: bool = False
) -> Table:
    progress(0.0, "Opening the table")
    files = opened(source, expected)
    if source.test_file is None:
        return files.read(progress, may_be_empty=may_be_empty)
    tests = Files.open([source.test_file], source.options, files.expected)
    table = files.read(part(progress, 0, 0.7))
    return joined([table], tests.read(part(progress, 0.7, 1), held=len(table)))


def opened(source: Source, expected: Expected) -> Files:
    for file in source.files:
        with file_errors("read", file):
            is_name = not Path(file).suffix and not Path(file).expanduser().exists()
        if is_name:
            names = ", ".join(CATALOGUE)
            raise DomconError(f"There is no file or data set {file}. The data sets are {names}.")
    return Files.open(source.files, source.options, expected)


def _tick(progress: Progress) -> Tick:
    return lambda: progress(READING, "Reading the columns")
