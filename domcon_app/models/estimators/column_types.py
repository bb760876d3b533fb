"""The pandas type that an estimator was fitted on for each column."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from domcon_app.data.schema import Feature, number_in, number_text
from domcon_app.models.estimators.metadata import FittedType
from domcon_app.models.matching.columns import ModelColumn
from domcon_app.models.model import NeedsCodes
from domcon_app.models.spelling import as_number


def series(column: ModelColumn, rows: np.ndarray) -> Any:
    """Its cells in its type, if they allow it: pandas has no gaps among whole numbers."""
    cells, dtype = column.cells(rows), column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        codes = dtype.categories.get_indexer(pd.Index(cells, dtype=object))
        return pd.Categorical.from_codes(codes, dtype=dtype)
    if cells.dtype == object:
        return pd.Series(cells, dtype=object, copy=False)
    whole = dtype is not None and (cells % 1 == 0).all() and np.abs(cells).max(initial=0) < 2**62
    return cells.astype(dtype) if whole else cells


def stated_types(
    column: ModelColumn, fitted: FittedType, feature: Feature, notices: list[str]
) -> list[ModelColumn]:
    """The types to try, in turn; none for categories of which the model says nothing."""
    if fitted.kind == "category":
        return [_as_category(column, fitted, feature.has_missing, notices)]
    if not column.text:
        whole = column.table is not None or (feature.kind == "integer" and not feature.has_missing)
        return [column.typed(np.int64 if whole or fitted.kind == "values" else None), column]
    if fitted.kind == "number" or column.codes:
        return [column.as_codes()]
    if fitted.categories is None:
        return []
    # An imputer inside the model has its own word for a gap.
    own = column.respelt(fitted.categories, feature.has_missing and not fitted.gap, notices)
    return [_like(own.with_gap(*fitted.gap) if fitted.gap else own, fitted.categories)]


def likely_types(column: ModelColumn, fitted: FittedType) -> list[ModelColumn]:
    """The types to try for any other, led by the one that pandas would read. All columns are
    tried in their first type together, then in their second, and so on: hence the repeats."""
    values, coded = column.categories, column.as_codes().typed(np.int64)
    text = column.with_gap(*fitted.gap) if fitted.gap else column
    if set(values) <= {"False", "True"}:
        return [coded.typed(bool), text, coded]
    if all(number_text(number_in(value)) == value for value in values):
        return [coded, text, coded.typed(pd.CategoricalDtype([*map(as_number, values)])), coded]
    if fitted.kind == "values":
        return [text]
    return [text, text if coded.guessed else coded, text.typed(pd.CategoricalDtype(values)), coded]


def _like(column: ModelColumn, known: Sequence[object]) -> ModelColumn:
    """As numbers or truth values, if the model's categories are."""
    kind = pd.api.types.infer_dtype(known, skipna=True)
    dtypes = {"integer": np.int64, "boolean": bool, "floating": None, "mixed-integer-float": None}
    if kind not in dtypes:
        return column
    assert column.table is not None
    return replace(column, table=np.array([*map(as_number, column.table)]), dtype=dtypes[kind])


def _as_category(
    column: ModelColumn, fitted: FittedType, has_gaps: bool, notices: list[str]
) -> ModelColumn:
    known = fitted.categories or list(column.codes)
    if column.table is None:
        if not known:
            text = f'The model does not name the categories of "{column.name}".'
            raise NeedsCodes(text, [column.name])
        return column.typed(
            pd.CategoricalDtype([*map(as_number, known)] if column.codes else known)
        )
    column = replace(column, table=column.table.astype(object))
    if known:
        return column.respelt(known, has_gaps, notices).typed(pd.CategoricalDtype(known))
    return replace(column, guessed=True, dtype=pd.CategoricalDtype(column.table[:-1]))  # type: ignore[index]
