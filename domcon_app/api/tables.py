"""Reading tables."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from domcon_app.common.errors import DomconError
from domcon_app.common.files import expanded
from domcon_app.common.progress import Progress, quiet
from domcon_app.data.dataset import Dataset
from domcon_app.data.frames import from_frame, to_frame
from domcon_app.data.load import load
from domcon_app.data.source import ReadOptions, Source
from domcon_app.spark import is_spark_frame

if TYPE_CHECKING:
    from domcon_app.spark.table import SparkTable

Data: TypeAlias = pd.DataFrame | Source | Path | str
"""A DataFrame, of pandas or of Spark, a file, or a name from the catalogue."""
Table: TypeAlias = "Source | PandasTable | SparkTable"
"""Such data together with how it is read."""


@dataclass(frozen=True, eq=False)
class PandasTable:
    """A DataFrame, to be used as a `SparkTable` is. Its sample is all its rows."""

    frame: pd.DataFrame
    options: ReadOptions

    def sample(self, seed: int, progress: Progress, test: "PandasTable | None" = None) -> Dataset:
        return from_frame(self.frame, self.options, test=test and test.frame)


def read(
    data: Data,
    *,
    separator: str | None = None,
    header_row: int | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    progress: Progress = quiet,
) -> pd.DataFrame:
    """A table as domcon reads it. No label is chosen yet, so rows without one are kept."""
    options = ReadOptions(
        no_label=True, separator=separator, header_row=header_row, decimal=decimal, sheet=sheet
    )
    return to_frame(dataset_of(table_of(data, options), progress))


def inspect(
    data: Data,
    *,
    label: str | bool | None = None,
    features: Sequence[str] = (),
    progress: Progress = quiet,
) -> dict[str, Any]:
    """How a table is read: its rows, label, classes, columns and notices."""
    return described(dataset_of(table_of(data, options_of(label, features)), progress))


def described(table: Dataset) -> dict[str, Any]:
    classes = table.schema.classes
    labels = np.empty(0, np.intp) if table.labels is None else table.labels
    counts = np.bincount(labels, minlength=len(classes))
    return {
        "rows": len(table),
        "rows_set_aside": table.rows_set_aside,
        "label": table.schema.label,
        "classes": {name: int(count) for name, count in zip(classes, counts, strict=True)},
        "columns": [asdict(column) for column in table.columns],
        "unknown": {f.name: list(f.unknown) for f in table.schema.features if f.unknown},
        "notices": [notice.text for notice in table.notices],
    }


def options_of(label: str | bool | None, features: Sequence[str]) -> ReadOptions:
    """`label=False` says that the table has none."""
    name = None if label is None or isinstance(label, bool) else str(label)
    return ReadOptions(label=name, no_label=label is False, features=names_of(features))


def names_of(names: Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(map(str, names))


def table_of(data: Any, options: ReadOptions = ReadOptions()) -> Table:
    if is_spark_frame(data):
        from domcon_app.spark.table import SparkTable

        return SparkTable(data, options=options)
    if isinstance(data, pd.DataFrame):
        return PandasTable(data, options)
    return source_of(data, options)


def source_of(data: Source | Path | str, options: ReadOptions = ReadOptions()) -> Source:
    if isinstance(data, Source):
        return data
    if not isinstance(data, str | Path):
        raise DomconError(
            f"The data must be a DataFrame, a file or a data set's name, not {type(data).__name__}."
        )
    return Source(tuple(expanded([str(data)])), options=options)


def dataset_of(table: Table, progress: Progress) -> Dataset:
    """Of a table in Spark, a sample."""
    return load(table, progress) if isinstance(table, Source) else table.sample(0, progress)
