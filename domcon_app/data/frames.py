"""Datasets from DataFrames, back again, and from one another."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
import pandas as pd

from domcon_app.common.errors import DomconError
from domcon_app.data.dataset import UNREAD_LINE, Dataset
from domcon_app.data.reading import limits
from domcon_app.data.reading.build import build
from domcon_app.data.reading.coding import tidy_numbers, with_values
from domcon_app.data.reading.conform import conform
from domcon_app.data.reading.names import find
from domcon_app.data.reading.table import Table, joined, table_of
from domcon_app.data.reading.typed import open_frame
from domcon_app.data.schema import Feature, Schema, in_order, number_in, number_text
from domcon_app.data.source import ReadOptions


def from_frame(
    frame: pd.DataFrame,
    options: ReadOptions = ReadOptions(),
    name: str = "table",
    test: pd.DataFrame | None = None,
) -> Dataset:
    """The rows of `test` are like those of a test file."""
    tables = [cells_of(frame, options, name)]
    tables += [] if test is None else [cells_of(test, options, "the test table")]
    for table in tables:
        limits.check_columns(table.name, len(table.columns))
        limits.check_rows(table.name, sum(map(len, tables)), len(table.columns))
        if not len(table):
            raise DomconError(f"{table.name} is empty: it has no rows.")
    return build(joined(tables[:1], *tables[1:]), options, lambda: None)


def frame_like(frame: pd.DataFrame, schema: Schema) -> Dataset:
    """A DataFrame coded like a known table. See `load.load_like`."""
    table = cells_of(frame, ReadOptions(known=schema.features), "table")
    return conform(table, schema, ReadOptions(), lambda: None)


def cells_of(frame: pd.DataFrame, options: ReadOptions, name: str) -> Table:
    part = open_frame(frame, name, options)
    return table_of(part, part.chunks(), lambda: None)


def concat(first: Dataset, second: Dataset) -> Dataset:
    """The rows of both, which have the same features, with the decimals that they all have."""
    both = stacked([first, second])
    features = (
        feature.seen_in(column)
        if feature.categorical
        else feature.widened(Feature.of_numbers(feature.name, column))
        for feature, column in zip(both.schema.features, both.rows.T, strict=True)
    )
    return replace(both, schema=replace(both.schema, features=tuple(features)))


def stacked(parts: Sequence[Dataset]) -> Dataset:
    """The rows of tables with the same features. Labels stay if all have them."""
    first, schemas = parts[0], [part.schema for part in parts]
    every = ([own[name] for own in schemas] for name in first.schema.names)
    schema = replace(first.schema, features=tuple(reduce(_with_room, own) for own in every))
    rows = np.asfortranarray(np.vstack([recoded(part, schema) for part in parts]))
    labels = None
    if len(known := [part.labels for part in parts if part.labels is not None]) == len(parts):
        schema = replace(schema, classes=in_order(name for s in schemas for name in s.classes))
        pairs = zip(known, schemas, strict=True)
        codes = [_positions(own.classes, schema.classes)[codes] for codes, own in pairs]
        labels = np.concatenate(codes).astype(np.intp)
    numbers = np.concatenate([part.source_rows for part in parts])
    return Dataset(
        first.name, schema, rows, numbers, labels, columns=first.columns, options=first.options
    )


def recoded(data: Dataset, schema: Schema) -> np.ndarray:
    """The rows as `schema` orders and codes them. A category that it lacks becomes a gap."""
    rows = data.rows.T[[data.schema.index(name) for name in schema.names]].T
    for feature, column in zip(schema.features, rows.T, strict=True):
        if (own := data.schema[feature.name].values) != feature.values:
            column[:] = _positions(own, feature.values)[np.nan_to_num(column, nan=-1).astype(int)]
    return rows


def _with_room(one: Feature, other: Feature) -> Feature:
    return with_values(one.widened(other), other.values)


def _positions(values: Sequence[str], among: Sequence[str]) -> np.ndarray:
    """NaN for a value that is absent, and one more at the end for a gap."""
    places = {value: place for place, value in enumerate(among)}
    return np.array([*(places.get(value, np.nan) for value in values), np.nan])


def to_frame(data: Dataset, records: np.ndarray | None = None) -> pd.DataFrame:
    """The file's own columns, in its order. `records` stands in for `data.rows`."""
    rows = data.rows if records is None else records
    cells: dict[str, object] = {}
    for feature, column in zip(data.schema.features, rows.T, strict=True):
        cells |= _file_columns(data, feature, column)
    for name, held in () if data.unread is None else data.unread.items():
        if name not in data.schema:
            continue
        is_held = np.isnan(rows[:, data.schema.index(name)]) & held.notna().to_numpy()
        if records is not None:
            # A stray word was read as a gap, and only as a gap does the record pass `check`.
            is_word = [isinstance(cell, str) for cell in held.cat.categories]
            is_held &= data.unreadable | ~np.array(is_word)[held.cat.codes]
        if is_held.any():
            cells[name] = _with_unread(cells[name], held, is_held)
    if data.schema.label is not None and data.labels is not None:
        cells[data.schema.label] = _categories(data.schema.classes, data.labels)
    if data.ignored is not None:
        cells |= {name: column.array for name, column in data.ignored.items()}
    cells |= {name: cells[first] for name, first in data.copies if first in data.schema}
    order = [column.name for column in data.columns if column.name in cells]
    return pd.DataFrame({name: cells[name] for name in dict.fromkeys([*order, *cells])})


def to_export(
    data: Dataset, records: np.ndarray | None = None, keep: Sequence[str] = ()
) -> pd.DataFrame:
    """Like `to_frame`, for a file that others will see: no set-aside column but those to `keep`.

    Names and categories are spelt as in the table's own file, also where a theory has others.
    """
    left_out = set(set_aside_names(data)) - set(kept_names(data, keep))
    spelt = dict(data.file_spellings)
    features = tuple(replace(f, values=spelt.get(f.name, f.values)) for f in data.schema.features)
    frame = to_frame(replace(data, schema=replace(data.schema, features=features)), records)
    return frame.drop(columns=list(left_out)).rename(columns=dict(data.file_names))


def set_aside_names(data: Dataset) -> tuple[str, ...]:
    """The columns that are neither features, nor repeats of one, nor the label."""
    copies = {name for name, first in data.copies if first in data.schema}
    return () if data.ignored is None else tuple(n for n in data.ignored if n not in copies)


def kept_names(data: Dataset, keep: Sequence[str]) -> tuple[str, ...]:
    """The table's own spelling of each name. One that it lacks is refused."""
    return tuple(find(name, [column.name for column in data.columns], "to keep") for name in keep)


def set_aside_column(data: Dataset, name: str) -> tuple[Feature, np.ndarray]:
    """A set-aside column coded as if it were a feature, to colour, filter or group rows by."""
    if data.ignored is None or name not in data.ignored:
        raise DomconError(f'"{name}" is not one of the columns that are set aside.')
    cells = data.ignored[name]
    if pd.api.types.is_numeric_dtype(cells) and not pd.api.types.is_bool_dtype(cells):
        column = cells.to_numpy(float, na_value=np.nan)
        column = np.where(np.isinf(column), np.nan, column)
        return Feature.of_numbers(name, column), column
    codes, values = pd.factorize(cells.astype("string"), sort=True)
    column = np.where(codes < 0, np.nan, codes)
    return Feature(name, "categorical", tuple(values)).seen_in(column), column


def with_broken_lines(data: Dataset, frame: pd.DataFrame) -> pd.DataFrame:
    """A frame of the table's rows, by row number, with each broken line in its place."""
    frame = frame.set_axis(pd.Index(data.source_rows, name="row"))
    if not data.broken_lines:
        return frame
    lines = pd.Series({line.row: line.text for line in data.broken_lines}, dtype="string")
    name = UNREAD_LINE
    while name in frame.columns:
        name = f"domcon_{name}"
    return frame.reindex(frame.index.union(lines.index).rename("row")).assign(**{name: lines})


def select(data: Dataset, names: Sequence[str]) -> Dataset:
    """Only the features `names`, in that order. The others join the ignored columns."""
    kept = [data.schema.index(name) for name in dict.fromkeys(names)]
    left: dict[str, object] = {}
    for position in sorted(set(range(len(data.schema))) - set(kept)):
        left |= _file_columns(data, data.schema.features[position], data.rows[:, position])
    before = pd.DataFrame() if data.ignored is None else data.ignored
    ignored = {name: column.array for name, column in before.items()} | left
    return replace(
        data,
        schema=replace(data.schema, features=tuple(data.schema.features[at] for at in kept)),
        rows=data.rows.T[kept].T,
        columns=tuple(replace(c, role="ignored") if c.name in left else c for c in data.columns),
        ignored=pd.DataFrame(ignored) if ignored else None,
    )


def _file_columns(data: Dataset, feature: Feature, column: np.ndarray) -> dict[str, object]:
    if feature.one_hot:
        missing = np.isnan(column)
        return {
            name: pd.arrays.BooleanArray(column == code, missing).astype(
                "boolean" if name in data.truth_columns else "Int64"
            )
            for code, name in enumerate(feature.one_hot)
        }
    if feature.categorical:
        return {feature.name: _categories(feature.values, np.nan_to_num(column, nan=-1))}
    column = feature.with_codes(column)
    return {feature.name: tidy_numbers(column) if feature.kind == "integer" else column}


def _with_unread(column: object, held: pd.Series, is_held: np.ndarray) -> np.ndarray:
    cells = np.where(
        is_held, held.to_numpy(object), pd.Series(column).to_numpy(object, na_value=np.nan)
    )
    return cells if any(isinstance(cell, str) for cell in cells[is_held]) else cells.astype(float)


def _categories(values: tuple[str, ...], codes: np.ndarray) -> object:
    """As numbers, or as True and False, if that is what the categories all are."""
    numbers = np.array([number_in(value) for value in values])
    if values and set(values) <= {"False", "True"}:
        typed = pd.array([value == "True" for value in values], dtype="boolean")
    elif values and np.isfinite(numbers).all() and tuple(map(number_text, numbers)) == values:
        typed = tidy_numbers(numbers)
    else:
        typed = pd.array(values, dtype="string")
    return pd.api.extensions.take(typed, codes.astype(np.intp), allow_fill=True)
