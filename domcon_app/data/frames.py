"""Datasets from DataFrames, back again, and from one another."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from domcon_app.data.dataset import Column, Dataset
from domcon_app.data.schema import Feature, Schema, number_text
from domcon_app.data.source import ReadOptions


def from_frame(
    frame: pd.DataFrame, options: ReadOptions = ReadOptions(), name: str = "table"
) -> Dataset:
    names = [str(one) for one in frame.columns]
    label = None if options.no_label else options.label or names[-1]
    if label and label not in names:
        label = names[int(label) - 1]
    kinds, roles = dict(options.kinds), dict(options.roles)
    features, coded, columns = {}, {}, []
    for own, (_, cells) in zip(names, frame.items(), strict=True):
        numeric = pd.api.types.is_numeric_dtype(cells)
        guess = "real" if numeric and set(cells.dropna().unique()) != {0, 1} else "categorical"
        if own == label or kinds.get(own, guess) == "categorical":
            codes, values = pd.factorize(cells.astype(float if numeric else object), sort=True)
            coded[own] = np.where(codes < 0, np.nan, codes)
            texts = tuple(map(number_text if numeric else str, values))
            features[own] = Feature(own, "categorical", texts).seen_in(coded[own])
        else:
            coded[own] = cells.to_numpy(float, na_value=np.nan)
            features[own] = Feature.of_numbers(own, coded[own])
        wanted = roles.get(own) != "ignored" and own in (options.features or names)
        role = "label" if own == label else "feature" if wanted else "ignored"
        columns.append(Column(own, features[own].kind, role))
    kept = options.features or [column.name for column in columns if column.role == "feature"]
    rest = [column.role == "ignored" for column in columns]
    return Dataset(
        name,
        Schema(
            tuple(features[own] for own in kept), label, features[label].values if label else ()
        ),
        np.array([coded[own] for own in kept]).T,
        np.arange(1, len(frame) + 1),
        coded[label].astype(np.intp) if label else None,
        columns=tuple(columns),
        ignored=frame.loc[:, rest] if any(rest) else None,
        options=options,
    )


def to_frame(data: Dataset, records: np.ndarray | None = None) -> pd.DataFrame:
    """The file's own columns, in its order. `records` stands in for `data.rows`."""
    rows = data.rows if records is None else records
    cells = {}
    for feature, column in zip(data.schema.features, rows.T, strict=True):
        cells |= _file_columns(feature, column)
    if data.schema.label is not None and data.labels is not None:
        cells[data.schema.label] = _categories(data.schema.classes, data.labels)
    if data.ignored is not None:
        cells |= {name: column.array for name, column in data.ignored.items()}
    order = [column.name for column in data.columns if column.name in cells]
    return pd.DataFrame({name: cells[name] for name in dict.fromkeys([*order, *cells])})


def select(data: Dataset, names: Sequence[str]) -> Dataset:
    """Only the features `names`, in that order. The others join the ignored columns."""
    kept = [data.schema.index(name) for name in dict.fromkeys(names)]
    left = {}
    for position in sorted(set(range(len(data.schema))) - set(kept)):
        left |= _file_columns(data.schema.features[position], data.rows[:, position])
    before = pd.DataFrame() if data.ignored is None else data.ignored
    ignored = {name: column.array for name, column in before.items()} | left
    return replace(
        data,
        schema=replace(data.schema, features=tuple(data.schema.features[at] for at in kept)),
        rows=data.rows.T[kept].T,
        columns=tuple(replace(c, role="ignored") if c.name in left else c for c in data.columns),
        ignored=pd.DataFrame(ignored) if ignored else None,
    )


def _file_columns(feature: Feature, column: np.ndarray) -> dict[str, object]:
    if feature.one_hot:
        return {
            name: _numbers(np.where(np.isnan(column), np.nan, column == code))
            for code, name in enumerate(feature.one_hot)
        }
    if feature.categorical:
        return {feature.name: _categories(feature.values, np.nan_to_num(column, nan=-1))}
    return {feature.name: _numbers(column) if feature.kind == "integer" else column}


def _numbers(column: np.ndarray) -> object:
    present = column[~np.isnan(column)]
    whole = (present == np.floor(present)).all() and (np.abs(present) < 2.0**63).all()
    if not whole:
        return column
    return pd.arrays.IntegerArray(np.nan_to_num(column).astype(np.int64), np.isnan(column))


def _categories(values: tuple[str, ...], codes: np.ndarray) -> object:
    return pd.array(values, dtype="string").take(codes.astype(np.intp), allow_fill=True)
