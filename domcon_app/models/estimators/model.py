"""A Python object that scores a table, given each column as it was fitted on it."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from domcon_app.common.errors import DomconError
from domcon_app.common.wording import quoted
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Feature, number_text
from domcon_app.models.boosters import LibraryBooster, library_of
from domcon_app.models.encoding import Encoding
from domcon_app.models.ensemble import Ensemble
from domcon_app.models.estimators import pipelines
from domcon_app.models.estimators.column_types import likely_types, series, stated_types
from domcon_app.models.estimators.metadata import (
    chain_of,
    dropped_columns,
    fitted_names,
    fitted_types,
    stated_cutoff,
)
from domcon_app.models.matching.best_layout import sample_of
from domcon_app.models.matching.columns import ModelColumn, TableColumns
from domcon_app.models.matching.stand_ins import usual_row
from domcon_app.models.matching.user_model import UserModel
from domcon_app.models.model import Layers, ModelSettings, NeedsCodes, NeedsColumns
from domcon_app.models.spelling import GAP_SPELLINGS
from domcon_app.models.tree_inputs import Input

METHODS = ("predict_proba", "decision_function", "predict")
TRIAL_ROWS = 30


class Estimator(UserModel):
    def __init__(
        self,
        model: Any,
        name: str,
        columns: Sequence[ModelColumn],
        keys: Sequence[Hashable] | None,
        settings: ModelSettings,
    ) -> None:
        """With no `keys` it is given a bare matrix. With a threshold, `predict` gives points."""
        self.name, self._model, self.columns, self._keys = name, model, list(columns), keys
        classes = getattr(model, "classes_", None)
        self.own_classes = None if classes is None else np.asarray(classes).tolist()
        self.stated_cutoff = stated_cutoff(model)
        given = [method for one in METHODS if callable(method := getattr(model, one, None))]
        self._score: Callable | None = given[0] if given else model
        self._decide: Callable | None = getattr(model, "predict", None)
        if self._score == self._decide and settings.threshold is not None and classes is None:
            self._decide = None
        elif self._score == self._decide:
            self._score = None
        self.library = library_of(chain_of(model)[1]).lower()
        if isinstance(model, LibraryBooster):
            self.raw = model.raw

    def inputs(self, rows: np.ndarray) -> Any:
        keys = range(len(self.columns)) if self._keys is None else self._keys
        cells = {key: series(one, rows) for key, one in zip(keys, self.columns, strict=True)}
        frame = pd.DataFrame(cells, copy=False)
        return frame.to_numpy() if self._keys is None else frame

    def run(self, rows: np.ndarray) -> np.ndarray | None:
        return None if self._score is None else self._score(self.inputs(rows))

    def run_labels(self, rows: np.ndarray) -> np.ndarray | None:
        return None if self._decide is None else self._decide(self.inputs(rows))

    def read_layers(self, basis: np.ndarray, owners: np.ndarray) -> Layers:
        columns = [*map(self._input, self.columns)]
        return pipelines.read_layers(self._model, columns, basis, self.encoding.schema)

    def read_ensembles(self) -> Sequence[Ensemble]:
        sample = self.inputs(self.stand_ins.put(self.probes[:TRIAL_ROWS]))
        columns, schema = [*map(self._input, self.columns)], self.encoding.schema
        return [pipelines.read_ensemble(self._model, columns, sample, schema, self.positions)]

    def _input(self, column: ModelColumn) -> Input:
        at, coded = column.position or 0, isinstance(column.dtype, pd.CategoricalDtype)
        return Input(
            at,
            lambda cells: column.made_of(self.stand_ins.put_in(at, cells)),
            stepped=column.table is not None,
            categories=list(column.dtype.categories) if coded else None,
        )


def estimator_layouts(
    model: Any, name: str, train: Dataset, settings: ModelSettings
) -> list[UserModel]:
    offered = TableColumns(train, settings)
    names, width = fitted_names(model)
    if names is not None:
        dropped = dropped_columns(model, len(names))
        used = iter(
            offered.require([str(n) for at, n in enumerate(names) if at not in dropped], name)
        )
        blanks = {at: ModelColumn(str(names[at]), None, np.zeros(1)) for at in dropped}
        choices = [[blanks.get(at) or next(used) for at in range(len(names))]]
    elif named := offered.named(width, name):
        choices = [named]
    elif isinstance(model, LibraryBooster) and len(offered.columns) > 1:
        raise NeedsColumns(f"{name} does not name its {width} columns.")
    else:
        choices = [one for one in (offered.columns, offered.features) if width in (None, len(one))]
    guessed_order = names is None and not settings.columns
    layouts = [
        _typed_layout(model, name, one, names, width, train, settings) for one in choices[:1]
    ]
    if guessed_order and width is not None:
        # Fitted on a bare matrix, whose categories may have been coded in several ways.
        try:
            matrices = offered.matrices(width, name)
        except DomconError:
            if not layouts:
                raise
            matrices = {}
        for columns in matrices.values():
            if _names(columns) not in (_names(layout.columns) for layout in layouts):
                layouts.append(Estimator(model, name, columns, None, settings))
    own_notices = model.notices if isinstance(model, LibraryBooster) else ()
    for layout in layouts:
        layout.unnamed = names is None
        fed = (one.name for one in layout.columns if one.position is not None)
        guess = ", in the table's order, since it names no columns" * guessed_order
        layout.notices = (
            f"The model is given {quoted(fed)}{guess}.",
            *own_notices,
            *layout.notices,
        )
    return list(layouts)


def _names(columns: Sequence[ModelColumn]) -> list[str]:
    return [column.name for column in columns]


def _typed_layout(
    model: Any,
    name: str,
    columns: list[ModelColumn],
    names: list[Hashable] | None,
    width: int | None,
    train: Dataset,
    settings: ModelSettings,
) -> Estimator:
    """The table's own columns, each in the first type that the model takes and responds to."""
    schema = train.schema
    types = fitted_types(model, [_values(column, train) for column in columns])
    notices: list[str] = []
    options, unstated = [], []
    for at, (column, fitted) in enumerate(zip(columns, types, strict=True)):
        stated = stated_types(column, fitted, schema.features[column.position or 0], notices)
        options.append(stated or likely_types(column, fitted))
        if not stated and column.position is not None:
            unstated.append((at, schema.features[column.position]))
    framed = width is None or any(one.kind == "category" for one in types)
    keys = names or (_names(columns) if framed else None)
    layouts = [
        Estimator(model, name, [own[min(way, len(own) - 1)] for own in options], keys, settings)
        for way in range(max(map(len, options)))
    ]
    sample = sample_of(train, TRIAL_ROWS)
    rows = schema.with_codes(sample.rows)
    rows = np.where(np.isnan(rows), usual_row(Encoding.fit(sample), sample), rows)
    chosen = next((one for one in layouts if _answers(one, rows) is not None), None)
    if chosen is None:
        chosen = layouts[0]
    else:
        for at, feature in unstated:
            _retype(chosen, at, feature, options[at], rows, notices)
    guessed = [column.name for column in chosen.columns if column.guessed]
    if guessed and isinstance(model, LibraryBooster):
        raise NeedsCodes(f"{name} does not name the categories of {quoted(guessed)}.", guessed)
    chosen.notices = tuple(notices)
    chosen.category_numbers = tuple(
        schema.names[column.position or 0]
        for column, own in zip(columns, types, strict=True)
        if own.kind in ("values", "category") and column.table is None
    )
    return chosen


def _values(column: ModelColumn, train: Dataset) -> list[str]:
    """Its categories, or the first of its numbers."""
    if column.table is not None:
        return [str(value) for value in column.categories]
    return [number_text(value) for value in np.unique(train.rows[:200, column.position])]


def _answers(layout: Estimator, rows: np.ndarray) -> np.ndarray | None:
    with suppress(Exception):  # the user's model may raise anything
        values = layout.run(rows)
        return np.asarray(layout.run_labels(rows) if values is None else values)
    return None


def _retype(
    layout: Estimator,
    at: int,
    feature: Feature,
    options: list[ModelColumn],
    rows: np.ndarray,
    notices: list[str],
) -> None:
    """Give column `at` the first type in which its category changes the model's answers. A
    lenient encoder takes a column of the wrong type as all unknown, and then ignores it."""

    def answers(column: ModelColumn, cells: np.ndarray) -> np.ndarray | None:
        layout.columns[at], trial = column, np.tile(rows, (len(cells), 1))
        trial[:, column.position] = cells.repeat(len(rows))
        found = _answers(layout, trial)
        return None if found is None else found.reshape(len(cells), -1)

    codes, chosen = np.arange(min(len(feature.values), 100)), layout.columns[at]
    for column in dict.fromkeys([chosen, *(one for one in options if not one.guessed)]):
        if (found := answers(column, codes)) is not None and (found != found[0]).any():
            chosen = column
            break
    gap = np.array([np.nan])
    if feature.has_missing and chosen.text and answers(chosen, gap) is None:
        # Its owner had to fill the gaps with a word, which it treats unlike one it never saw.
        spellings = (form(word) for word in GAP_SPELLINGS for form in (str, str.title, str.upper))
        words = [word for word in dict.fromkeys([*spellings, "NaN"]) if word not in feature.values]
        if (unseen := answers(chosen.with_gap("never seen"), gap)) is not None:
            found_by = ((one, answers(chosen.with_gap(one), gap)) for one in words)
            known = (one for one, own in found_by if own is not None and (own != unseen).any())
            chosen = chosen.with_gap(word := next(known, "nan"))
            notices.append(f'A missing cell of "{feature.name}" is given as "{word}".')
    layout.columns[at] = chosen
