"""The columns of a table on screen. Text is made only for the cells that are looked at."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Feature, number_text
from domcon_app.data.write import table_text

Tone = Literal["text", "muted", "accent", "good", "warning", "bad"]


@dataclass(frozen=True, eq=False)
class ViewColumn:
    """Each function takes a row's position in `values`."""

    title: str
    values: np.ndarray | Sequence[Any]
    """What the column sorts by, and what it shows unless there is `text`."""
    text: Callable[[int], str] | None = None
    tip: str = ""
    """Explains the heading."""
    tone: Callable[[int], Tone | None] | None = None
    mark: Callable[[int], Tone | None] | None = None
    """Tints the cell."""
    icon: Callable[[int], str | None] | None = None
    cell_tip: Callable[[int], str] | None = None
    left: bool = False
    """Numbers keep to the right, unless they stand for words."""
    width: int | None = None
    stretch: bool = False
    wrap: bool = False
    """A row grows taller until all of this cell shows."""

    def cell(self, row: int) -> str:
        if self.text is not None:
            return self.text(row)
        value = self.values[row]
        if isinstance(value, str) or value is None:
            return value or ""
        return "" if math.isnan(value) else number_text(value)

    @property
    def numeric(self) -> bool:
        return not self.left and len(self.values) > 0 and not isinstance(self.values[0], str)

    def order(self, rows: np.ndarray, descending: bool) -> np.ndarray:
        """These positions, sorted. Ties keep their order, and gaps come last either way."""
        if len(self.values) and isinstance(self.values[0], str):
            folded = [value.casefold() for value in self.values]
            keys = np.unique(np.array(folded, dtype=object), return_inverse=True)[1][rows]
        else:
            keys = np.asarray(self.values, dtype=float)[rows]
        return rows[np.argsort(-keys if descending else keys, kind="stable")]


def count_column(title: str, values: np.ndarray | Sequence[Any], **more: Any) -> ViewColumn:
    return number_column(title, values, "{:,.0f}".format, **more)


def share_column(title: str, values: np.ndarray | Sequence[Any], **more: Any) -> ViewColumn:
    return number_column(title, values, "{:.1%}".format, **more)


def number_column(
    title: str, values: np.ndarray | Sequence[Any], form: Callable[[float], str], **more: Any
) -> ViewColumn:
    """A gap, NaN or None, is left blank."""
    numbers = np.asarray(values, dtype=float)
    return ViewColumn(
        title, numbers, lambda row: "" if np.isnan(numbers[row]) else form(numbers[row]), **more
    )


def feature_column(feature: Feature, values: np.ndarray, **more: Any) -> ViewColumn:
    return ViewColumn(
        feature.name,
        values,
        lambda row: feature.text(values[row]),
        left=feature.categorical,
        **more,
    )


def row_number_column(data: Dataset) -> ViewColumn:
    return ViewColumn("Row", data.source_rows, tip="Its number in its file", tone=lambda _: "muted")


def data_columns(data: Dataset, first: Sequence[str] = ()) -> list[ViewColumn]:
    """Row number, class and every feature, with those named in `first` in front."""
    schema, labels = data.schema, data.labels
    columns = [row_number_column(data)]
    if labels is not None:
        title = schema.label or "Class"
        columns.append(
            ViewColumn(title, labels, lambda row: schema.classes[labels[row]], left=True)
        )
    names = dict.fromkeys([*(name for name in first if name in schema), *schema.names])
    return columns + [feature_column(schema[n], data.rows[:, schema.index(n)]) for n in names]


def spreadsheet_text(columns: Sequence[ViewColumn], rows: Iterable[int]) -> str:
    """Headings and cells, separated by tabs. None of it is a formula once pasted."""
    cells = [[column.cell(row) for column in columns] for row in rows]
    return table_text(pd.DataFrame(cells, columns=[column.title for column in columns], dtype=str))
