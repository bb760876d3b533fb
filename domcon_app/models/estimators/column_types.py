"""A column in the pandas type that a model was fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from domcon_app.data.schema import Schema, number_in, number_text
from domcon_app.models.estimators.metadata import FittedType
from domcon_app.models.matching.columns import ModelColumn, as_number
from domcon_app.models.model import NeedsCodes


@dataclass(frozen=True, eq=False)
class TypedColumn:
    source: ModelColumn
    dtype: Any = None
    """Taken on where the cells allow it: pandas has no gaps among whole numbers."""
    settled: bool = True
    """The model has said what it wants, or there is no choice."""

    def series(self, rows: np.ndarray) -> Any:
        cells = self.source.cells(rows)
        if isinstance(self.dtype, pd.CategoricalDtype):
            codes = self.dtype.categories.get_indexer(pd.Index(cells, dtype=object))
            return pd.Categorical.from_codes(codes, dtype=self.dtype)
        if self.dtype is not None and cells.dtype != object and (cells % 1 == 0).all():
            return cells.astype(self.dtype) if np.abs(cells).max(initial=0) < 2**62 else cells
        return pd.Series(cells, dtype=object, copy=False) if cells.dtype == object else cells


def type_options(
    column: ModelColumn, fitted: FittedType, schema: Schema, notices: list[str]
) -> list[TypedColumn]:
    """The types that a column may have been fitted in, led by the one that pandas would read."""
    feature = schema.features[column.position or 0]
    if fitted.kind == "category":
        return [_as_category(column, fitted, feature.has_missing, notices)]
    if not column.text:
        whole = column.table is not None or (feature.kind == "integer" and not feature.has_missing)
        whole |= fitted.kind == "values"
        return [TypedColumn(column, np.int64 if whole else None), TypedColumn(column)]
    if fitted.kind == "number" or column.codes:
        return [TypedColumn(column.as_codes())]
    if fitted.categories is not None:
        # An imputer inside the model has its own word for a gap.
        own = column.respelt(fitted.categories, feature.has_missing and not fitted.gap, notices)
        return [_like(with_gap(own, fitted.gap), fitted.categories)]
    assert column.table is not None
    values, text = column.table[:-1], TypedColumn(with_gap(column, fitted.gap), settled=False)
    coded = TypedColumn(column.as_codes(), np.int64, settled=False)
    category = replace(text, dtype=pd.CategoricalDtype(values))
    if set(values) <= {"False", "True"}:
        return [replace(coded, dtype=bool), text, coded]
    if all(number_text(number_in(value)) == value for value in values):
        return [
            coded,
            text,
            replace(
                category, source=coded.source, dtype=pd.CategoricalDtype([*map(as_number, values)])
            ),
            coded,
        ]
    if fitted.kind == "values":
        return [text]
    return (
        [text, text, category, coded]
        if column.as_numbers() is None
        else [text, coded, category, coded]
    )


def with_gap(column: ModelColumn, gap: tuple[object] | None) -> ModelColumn:
    assert column.table is not None
    return replace(column, table=np.array([*column.table[:-1], *gap], object)) if gap else column


def _like(column: ModelColumn, known: Sequence[object]) -> TypedColumn:
    """As numbers or truth values, if the model's categories are."""
    kind = pd.api.types.infer_dtype(known, skipna=True)
    dtypes = {"integer": np.int64, "boolean": bool, "floating": None, "mixed-integer-float": None}
    if kind not in dtypes:
        return TypedColumn(column)
    assert column.table is not None
    numbers = np.array([as_number(str(cell)) for cell in column.table])
    return TypedColumn(replace(column, table=numbers), dtypes[kind])


def _as_category(
    column: ModelColumn, fitted: FittedType, gappy: bool, notices: list[str]
) -> TypedColumn:
    known = fitted.categories or list(column.codes)
    if column.table is None:
        if not known:
            raise NeedsCodes(
                f'The model does not name the categories of "{column.name}".', [column.name]
            )
        numbers = [as_number(str(one)) for one in known] if column.codes else known
        return TypedColumn(column, pd.CategoricalDtype(numbers))
    column = replace(column, table=column.table.astype(object))
    if known:
        return TypedColumn(column.respelt(known, gappy, notices), pd.CategoricalDtype(known))
    return TypedColumn(replace(column, guessed=True), pd.CategoricalDtype(column.table[:-1]))  # type: ignore[index]
