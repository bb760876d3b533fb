"""How the columns that someone else's model expects are made from a table's rows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from domcon_app.common.errors import DomconError
from domcon_app.common.wording import listed, quoted
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Feature
from domcon_app.models.model import ALL, SORTED, ModelSettings, NeedsCodes, NeedsColumns
from domcon_app.models.spelling import GAP_SPELLINGS, as_number, plain


@dataclass(frozen=True, eq=False)
class ModelColumn:
    """One column for a model, and how it is made from a feature."""

    name: str
    position: int | None
    """The feature that it is made from; None for a constant."""
    table: np.ndarray | None = None
    """The cell for each category and then for a missing one; None passes a number on."""
    codes: tuple[str, ...] = ()
    """The categories in the order of the model's codes, if the user has given it."""
    guessed: bool = False
    """The codes in `table` are a guess."""
    dtype: Any = None
    """The pandas type that an estimator is given it in, where the cells allow it."""

    @property
    def categories(self) -> list[Any]:
        """The cell for each category."""
        return [] if self.table is None else list(self.table[:-1])

    @property
    def text(self) -> bool:
        return self.table is not None and self.table.dtype == object

    def cells(self, rows: np.ndarray) -> np.ndarray:
        return self.made_of(rows[:, self.position or 0])

    def made_of(self, column: np.ndarray) -> np.ndarray:
        """Its cells, from those of its feature."""
        if self.table is None:
            return column
        if self.position is None:
            return self.table[:1].repeat(len(column))
        return self.table[np.nan_to_num(column, nan=-1).astype(np.intp)]

    def typed(self, dtype: Any) -> "ModelColumn":
        return replace(self, dtype=dtype)

    def with_gap(self, cell: object) -> "ModelColumn":
        """With this cell for a missing category."""
        return replace(self, table=np.array([*self.categories, cell], dtype=object))

    def as_numbers(self) -> "ModelColumn | None":
        """This column as numbers, if its categories are numbers or have been given codes."""
        if self.table is None and self.codes:
            text = f'"{self.name}" is read as numbers, and only categories have codes.'
            raise DomconError(f"{text} Set its kind to categorical.", ("--kind",))
        if not self.text:
            return self
        if self.codes:
            codes = [*map(self.codes.index, self.categories), np.nan]
            return replace(self, table=np.array(codes, dtype=float))
        numbers = np.array([*map(as_number, self.categories), np.nan])
        return None if np.isnan(numbers[:-1]).any() else replace(self, table=numbers)

    def as_codes(self) -> "ModelColumn":
        """Like `as_numbers`, but other categories count from 0 in their sorted order."""
        codes = np.append(np.arange(len(self.categories)), np.nan)
        return self.as_numbers() or replace(self, table=codes, guessed=True)

    def as_flags(self) -> list["ModelColumn"]:
        """A 0/1 column for each category, named as pandas names it."""
        if self.table is None or not self.text:
            return [self]
        return [
            ModelColumn(f"{self.name}_{value}", self.position, (self.table == value) * 1.0)
            for value in self.codes or self.categories
        ]

    def respelt(self, words: Sequence[object], has_gaps: bool, notices: list[str]) -> "ModelColumn":
        """With the model's own `words` for the categories, and for a gap if it has one."""
        values = self.categories
        blank = [word for word in words if pd.isna(word)]
        named = [word for word in words if not pd.isna(word)]
        spellings = {plain(word): word for word in named} | {str(word): word for word in named}
        if blank:
            # pandas reads these words as gaps, so a model that it fed knows them as one.
            spellings = dict.fromkeys(("na", "n/a", "none", "null"), blank[0]) | spellings
        keys = [value if value in spellings else plain(value) for value in values]
        unknown = [value for value, key in zip(values, keys, strict=True) if key not in spellings]
        if named and len(unknown) == len(values) > 0:
            raise DomconError(
                f'The model knows "{self.name}" as {quoted(words)}, but the table holds '
                f"{quoted(values)}. Open the table that the model was trained on."
            )
        if named and unknown:
            notices.append(f'The model has never seen {quoted(unknown)} in "{self.name}".')
        cells = [spellings.get(key, value) for value, key in zip(values, keys, strict=True)]
        spare = [word for word in named if word not in cells]
        usual = [word for word in spare if plain(word).strip("_<>()[]") in GAP_SPELLINGS]
        gaps = blank or usual or spare * (has_gaps and len(spare) == 1)
        if gaps and has_gaps and not blank:
            notices.append(f'A missing cell of "{self.name}" is given as {quoted(gaps[:1])}.')
        return replace(self, table=np.array([*cells, *(gaps[:1] or [np.nan])], dtype=object))


def _feature_columns(feature: Feature, position: int, codes: Sequence[str]) -> list[ModelColumn]:
    if names := feature.one_hot:
        flags = np.eye(len(names), len(feature.values) + 1)
        return [ModelColumn(name, position, own) for name, own in zip(names, flags, strict=True)]
    if not feature.categorical:
        return [ModelColumn(feature.name, position, None, tuple(codes))]
    if tuple(codes) == (SORTED,):
        codes = feature.values
    spelt = {plain(value): value for value in feature.values}
    order = tuple(
        code if code in feature.values else spelt.get(plain(code), code) for code in codes
    )
    lacking = [value for value in feature.values if value not in order]
    if order and (lacking or len(set(order)) < len(order)):
        fault = f"lack {quoted(lacking)}" if lacking else "name a category twice"
        raise NeedsCodes(f'The codes of "{feature.name}" {fault}.', [feature.name])
    table = np.array([*feature.values, np.nan], dtype=object)
    return [ModelColumn(feature.name, position, table, order)]


def _spare_column(name: str, cells: pd.Series, train: Dataset) -> ModelColumn | None:
    """A column that was set aside can still be given if it is constant or repeats a feature."""
    numbers = pd.to_numeric(cells.iloc[:5000], errors="coerce").to_numpy(float, na_value=np.nan)
    first = cells.iloc[0]
    if pd.notna(first) and (cells == first).fillna(False).all():
        if np.isnan(numbers[0]):
            return ModelColumn(name, None, np.array([str(first), np.nan], dtype=object))
        return ModelColumn(name, None, numbers[:1])
    for position in np.flatnonzero(~train.schema.categorical & (train.rows[0] == numbers[0])):
        if np.array_equal(train.rows[: len(numbers), position], numbers, equal_nan=True):
            return ModelColumn(name, int(position))
    return None


def _one_hot(columns: Sequence[ModelColumn], skipped: int = 0) -> list[ModelColumn]:
    return [flag for column in columns for flag in column.as_flags()[skipped:]]


def _codings(columns: list[ModelColumn]) -> dict[str, list[ModelColumn]]:
    """By description, the usual ways to turn these columns into numbers."""
    ways = {"categories as numbers": [column.as_codes() for column in columns]}
    mixed = [column.as_numbers() or column for column in columns]
    for kind, source in (("text", mixed), ("all", columns)):
        numbers = [column for column in source if not column.text]
        texts, way = [column for column in source if column.text], f"{kind} categories one-hot"
        ways[way] = _one_hot(source)
        ways[f"{way}, last"] = numbers + _one_hot(texts)
        ways[f"{way}, last, without their first values"] = numbers + _one_hot(texts, 1)
    return ways


class TableColumns:
    """The columns that a table can give to a model."""

    def __init__(self, train: Dataset, settings: ModelSettings) -> None:
        self.schema, self._order = train.schema, settings.columns
        codes = {train.schema.index(name): own for name, own in settings.codes}
        self.features = [
            column
            for at, feature in enumerate(train.schema.features)
            for column in _feature_columns(feature, at, codes.get(at, ()))
        ]
        aside = {} if train.ignored is None else dict(train.ignored.items())
        spare = [
            made for name, own in aside.items() if (made := _spare_column(str(name), own, train))
        ]
        places = {column.name: place for place, column in enumerate(train.columns)}
        self.columns = sorted(
            self.features + spare, key=lambda one: places.get(one.name, len(places))
        )
        """In the file's order, with what was set aside as constant or repeated."""
        self._in_file = [column for column in self.columns if column in self.features]
        self._absent = {_loose(str(name)): "is set aside as no feature" for name in aside}
        self._absent[_loose(train.schema.label or "")] = "is the label"
        self._named = self.columns + _one_hot([one for one in self.features if one.text])
        self._exact = {column.name: column for column in reversed(self._named)}

    def find(self, name: str) -> ModelColumn | None:
        """The column of this name, or the only one that a converter may have renamed to it."""
        if name in self._exact:
            return self._exact[name]
        for spelling in (_sanitised, _loose):
            alike = [column for column in self._named if spelling(column.name) == spelling(name)]
            if len(alike) == 1 and spelling(name):
                return alike[0]
        return None

    def require(self, names: Sequence[str], model: str) -> list[ModelColumn]:
        columns = [self.find(name) for name in names]
        lacking = [name for name, column in zip(names, columns, strict=True) if column is None]
        if lacking:
            known = [name for name in lacking if _loose(name) in self._absent][:3]
            raise DomconError(
                f"{model} needs {quoted(lacking)}, which the table does not have as features. "
                + "".join(f'"{name}" {self._absent[_loose(name)]}. ' for name in known)
                + f"The features are {quoted([column.name for column in self.features], 12)}. "
                "Choose the features that the model was trained on."
            )
        return [column for column in columns if column]

    def named(self, width: int | None, model: str) -> list[ModelColumn]:
        """The columns that the user has named for the model, if any."""
        if self._order == (ALL,) and ALL not in self._exact:
            columns = self.columns if width == len(self.columns) else self._in_file
            self._order = tuple(column.name for column in columns)
        if self._order and width not in (None, len(self._order)):
            raise NeedsColumns(f"{model} takes {width} columns, not {len(self._order)}.")
        return self.require(self._order, model)

    def matrices(self, width: int | None, model: str) -> dict[str, list[ModelColumn]]:
        """By description, the usual ways to lay the table out as numbers, in `width` columns."""
        if named := self.named(width, model):
            return {quoted(self._order): [column.as_codes() for column in named]}
        layouts: dict[tuple, tuple[str, list[ModelColumn]]] = {}
        for columns in (self.features, self._in_file, self.columns):
            for way, layout in _codings(columns).items():
                names = tuple(column.name for column in layout)
                how = f" ({way})" if any(column.text for column in columns) else ""
                layouts.setdefault(names, (f"{quoted(names)}{how}", layout))
        fitting = {
            text: columns for text, columns in layouts.values() if width in (None, len(columns))
        }
        if not fitting:
            others = sorted({len(names) for names in layouts} - {len(self.features)})
            coded = f" ({listed(others, link='or')} in other usual layouts)" if others else ""
            raise NeedsColumns(
                f"{model} takes {width} columns, but the table's features make"
                f" {len(self.features)}{coded}."
            )
        return fitting


def matrix(columns: Sequence[ModelColumn], rows: np.ndarray) -> np.ndarray:
    return np.stack([column.cells(rows) for column in columns], axis=1)


def _sanitised(name: str) -> str:
    return re.sub(r"\W+", "_", name).strip("_")


def _loose(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).casefold()
