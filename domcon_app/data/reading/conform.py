"""Reading a table by a schema that is known already."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from domcon_app.common.errors import DomconError
from domcon_app.common.wording import quoted
from domcon_app.data.dataset import Dataset
from domcon_app.data.reading import limits
from domcon_app.data.reading.assemble import assemble
from domcon_app.data.reading.coding import (
    Coded,
    as_known_categories,
    as_numbers,
    count_values,
)
from domcon_app.data.reading.label import named_label
from domcon_app.data.reading.matching import class_stem
from domcon_app.data.reading.names import match
from domcon_app.data.reading.one_hot import as_known_group
from domcon_app.data.reading.part import Expected, Tick
from domcon_app.data.reading.table import Table
from domcon_app.data.schema import Feature, Schema
from domcon_app.data.source import ReadOptions


def expected_of(schema: Schema, reading: ReadOptions, columns: Sequence[str]) -> Expected:
    labels = () if schema.label is None else (schema.label,)
    own = [name for feature in schema.features for name in feature.file_columns]
    textual = [f.name for f in schema.features if f.categorical and not f.one_hot]
    return Expected(tuple(columns) or (*own, *labels), schema.label, (*textual, *labels), reading)


def conform(table: Table, schema: Schema, options: ReadOptions, tick: Tick) -> Dataset:
    """Every row is kept. The labels are read only if every row has one."""
    table = _renamed(table, schema, options)
    present = table.columns.keys()
    if lacking := [f.name for f in schema.features if present.isdisjoint([f.name, *f.one_hot])]:
        raise DomconError(
            f"{table.name} has no column {quoted(lacking)}, which the rules need. "
            f"Its columns are {quoted(present, 12)}."
        )
    table.require(schema.names)
    features = []
    for known in schema.features:
        tick()
        features.append(_coded(table, known))
    classes = None if options.no_label else _classes(table, schema)
    name = None if classes is None else schema.label
    resolved = replace(table.options, label=name, no_label=name is None)
    return assemble(table, features, classes, resolved, (), tick)


def _renamed(table: Table, schema: Schema, options: ReadOptions) -> Table:
    """With the schema's names for the columns that go by a slightly different one."""
    wanted = [name for feature in schema.features for name in (feature.name, *feature.one_hot)]
    found = match([*wanted, *filter(None, [schema.label])], table.columns)
    if options.label is not None and schema.label is not None and schema.label not in found:
        found[schema.label] = named_label(options.label, list(table.columns))
    names = {name: name for name in table.columns} | {own: name for name, own in found.items()}
    return replace(
        table,
        columns={names[own]: cells for own, cells in table.columns.items()},
        header={names[own]: given for own, given in table.header.items()},
        absent={names[own]: file for own, file in table.absent.items()},
    )


def _coded(table: Table, known: Feature) -> Coded:
    if not table.columns.keys().isdisjoint(known.one_hot):
        return as_known_group(known, table.columns, table.numbers)
    cells = table.columns[known.name]
    if known.categorical:
        return as_known_categories(replace(known, one_hot=()), cells, table.numbers)
    coded = as_numbers(known.name, cells, table.numbers, known)
    # The kind and the decimals stay, so that a repaired cell looks like those that were learned.
    seen = known.seen_in(coded.column)
    return replace(coded, feature=replace(known.widened(seen), has_missing=seen.has_missing))


def _classes(table: Table, schema: Schema) -> Coded | None:
    cells = table.columns.get(schema.label or "")
    if schema.label is None or cells is None or count_values(cells) > 2 * limits.MOST_CLASSES:
        return None
    known = Feature(schema.label, "categorical", schema.classes)
    classes = as_known_categories(known, cells, table.numbers, class_stem)
    return None if np.isnan(classes.column).any() else classes
