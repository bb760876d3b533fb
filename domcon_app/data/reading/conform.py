"""Reading a table by a schema that is known already."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from domcon_app.common.errors import DomconError
from domcon_app.common.wording import quoted
from domcon_app.data.dataset import Dataset, Notice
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
    single = [feature for feature in schema.features if not feature.one_hot]
    return Expected(
        tuple(columns) or (*own, *labels),
        schema.label,
        (*(feature.name for feature in single if feature.categorical), *labels),
        reading,
        tuple(own),
        tuple(feature.name for feature in single if feature.has_missing),
        every_line=True,
    )


def expected_by(options: ReadOptions) -> Expected:
    """What is known of a table that is read in its own right, maybe to go with a theory."""
    if not options.known:
        return Expected()
    expected = expected_of(Schema(options.known), ReadOptions(), options.known_columns)
    return replace(expected, every_line=False)


def conform(
    table: Table, schema: Schema, options: ReadOptions, tick: Tick, learning: bool = False
) -> Dataset:
    """Every row is kept, and the labels are read only if every row has one.

    For `learning`, rows without a label are set aside, as when a table is loaded whole.
    """
    table = with_known_names(table, schema.features, schema.label)
    if options.label is not None and schema.label not in (None, *table.columns):
        table = table.renamed({str(schema.label): named_label(options.label, list(table.columns))})
    classes = None if options.no_label else _classes(table, schema)
    if classes is not None and (unlabelled := np.isnan(classes.column)).any():
        table = table.without(unlabelled) if learning else table
        classes = replace(classes, column=classes.column[~unlabelled]) if learning else None
    features, faults = [], None
    for known in schema.features:
        tick()
        coded = _coded(table, known)
        if (own := _faults(coded, known)) is not None:
            faults = own if faults is None else np.where(faults == "", own, faults)
            # The row's fault says more, and what a notice says of a missing cell does not hold.
            coded = replace(coded, notices=_without(coded.notices, "stray-text", "non-finite"))
        features.append(coded)
    name = None if classes is None else schema.label
    resolved = replace(table.options, label=name, no_label=name is None)
    data = assemble(table, features, classes, resolved, (), tick)
    return replace(data, faults=faults, broken_lines=table.broken)


def with_known_names(table: Table, features: Sequence[Feature], label: str | None = None) -> Table:
    """With the known names for the columns that go by a slightly different one."""
    table = table.renamed(known_names(table.name, list(table.columns), features, label))
    table.require(feature.name for feature in features)
    return table


def known_names(
    table: str, columns: Sequence[str], features: Sequence[Feature], label: str | None = None
) -> dict[str, str]:
    """Each known name with the column that holds it. Every feature must have one."""
    wanted = [name for feature in features for name in (feature.name, *feature.one_hot)]
    found = match([*wanted, *filter(None, [label])], columns)
    if lacking := [f.name for f in features if found.keys().isdisjoint([f.name, *f.one_hot])]:
        raise DomconError(
            f"{table} has no column {quoted(lacking)}, which the rules need. "
            f"Its columns are {quoted(columns, 12)}."
        )
    return found


def _coded(table: Table, known: Feature) -> Coded:
    if not table.columns.keys().isdisjoint(known.one_hot):
        return as_known_group(known, table.columns, table.numbers)
    cells = table.columns[known.name]
    if known.categorical:
        return as_known_categories(replace(known, one_hot=()), cells, table.numbers)
    coded = as_numbers(known.name, cells, table.numbers, known, known.unknown)
    own, seen = coded.feature, known.seen_in(coded.column)
    # The kind and the decimals stay, so that a repaired cell looks like those that were learned.
    seen = replace(seen, has_blanks=own.has_blanks, has_infinite=own.has_infinite)
    feature = replace(known.widened(seen), has_missing=seen.has_missing)
    return Coded(feature, coded.column, _without(coded.notices, "unknown"), coded.unread)


def _without(notices: Sequence[Notice], *codes: str) -> tuple[Notice, ...]:
    return tuple(notice for notice in notices if notice.code not in codes)


def _faults(coded: Coded, known: Feature) -> np.ndarray | None:
    """[row]: why its cell cannot be read, or an empty text. None if every cell can."""
    if coded.unread is None:
        return None
    infinite = "" if known.has_infinite else f'"{known.name}" is infinite'
    texts = [
        f'"{known.name}" is {quoted([cell])}, not a number' if isinstance(cell, str) else infinite
        for cell in coded.unread.categories
    ]
    faults = np.array([*texts, ""], dtype=object)[coded.unread.codes]
    return faults if (faults != "").any() else None


def _classes(table: Table, schema: Schema) -> Coded | None:
    cells = table.columns.get(schema.label or "")
    if schema.label is None or cells is None or count_values(cells) > 2 * limits.MOST_CLASSES:
        return None
    known = Feature(schema.label, "categorical", schema.classes)
    return as_known_categories(known, cells, table.numbers, class_stem)
