"""Putting coded columns together as a Dataset."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from domcon_app.data.dataset import Column, Dataset, Notice
from domcon_app.data.reading.cells import Cells
from domcon_app.data.reading.coding import Coded, as_they_are, gap_notice
from domcon_app.data.reading.kinds import is_categorical
from domcon_app.data.reading.part import Tick
from domcon_app.data.reading.table import Table
from domcon_app.data.schema import Kind, Schema
from domcon_app.data.source import ReadOptions
from domcon_app.data.threads import in_threads


def assemble(
    table: Table,
    features: Sequence[Coded],
    label: Coded | None,
    options: ReadOptions,
    notices: Sequence[Notice],
    tick: Tick,
) -> Dataset:
    """The features have the names of the table's columns. Any other column is ignored."""
    rows = np.empty((len(table), len(features)), order="F")
    in_threads(
        lambda at: np.copyto(rows[:, at], features[at].column),
        range(len(features)),
        lambda _: tick(),
    )
    columns = {}
    for coded in features:
        for name in coded.feature.file_columns:
            columns[name] = Column(name, coded.feature.kind, "feature")
        if coded.feature.name in table.columns:
            columns.setdefault(
                coded.feature.name, Column(coded.feature.name, "categorical", "feature")
            )
    schema = Schema(tuple(coded.feature for coded in features))
    if label is not None:
        schema = Schema(schema.features, label.feature.name, label.feature.values)
        columns[label.feature.name] = Column(label.feature.name, "categorical", "label")
    ignored = {}
    for name, cells in table.columns.items():
        # A separator at the end of each line makes a column with neither name nor cells.
        if name not in columns and (table.header[name] or not cells.blank):
            tick()
            ignored[name] = as_they_are(cells)
            columns[name] = Column(name, _kind(name, cells), "ignored")
    originals = {name: original_of(table, name) for name in ignored}
    unread = {one.feature.name: one.unread for one in features if one.unread is not None}
    flags = [name for feature in schema.features for name in feature.one_hot]
    own = [notice for coded in features for notice in coded.notices]
    return Dataset(
        table.name,
        schema,
        rows,
        table.numbers,
        None if label is None else label.column.astype(np.intp),
        table.is_test,
        tuple(columns[name] for name in table.columns if name in columns),
        pd.DataFrame(ignored, copy=False) if ignored else None,
        (*table.notices, *notices, *own, *gap_notice(features)),
        table.set_aside,
        options,
        pd.DataFrame(unread) if unread else None,
        tuple((name, first) for name, first in originals.items() if first and first in schema),
        frozenset(
            name for name in flags if name in table.columns and table.columns[name].is_word.any()
        ),
    )


def original_of(table: Table, name: str) -> str | None:
    """The column that this one repeats, cell for cell, under its name or that name numbered."""
    first = re.sub(r"\.\d+$", "", name)
    if first == name or first not in table.columns:
        return None
    one, other = (pd.Series(as_they_are(table.columns[own])) for own in (first, name))
    return first if one.equals(other) else None


def _kind(name: str, cells: Cells) -> Kind:
    if is_categorical(name, cells):
        return "categorical"
    return (
        "real"
        if (cells.floats != np.floor(cells.floats))[np.isfinite(cells.floats)].any()
        else "integer"
    )
