"""The ways in which a table could feed an estimator: which columns, and in which types."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from domcon_app.common.errors import DomconError
from domcon_app.common.wording import quoted
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Feature, number_text
from domcon_app.models.boosters import LibraryBooster
from domcon_app.models.encoding import Encoding
from domcon_app.models.estimators.column_types import likely_types, stated_types
from domcon_app.models.estimators.metadata import dropped_columns, fitted_names, fitted_types
from domcon_app.models.estimators.model import TRIAL_ROWS, Estimator
from domcon_app.models.matching.best_layout import sample_of
from domcon_app.models.matching.columns import ModelColumn, TableColumns
from domcon_app.models.matching.stand_ins import usual_row
from domcon_app.models.matching.user_model import UserModel
from domcon_app.models.model import ModelSettings, NeedsCodes, NeedsColumns
from domcon_app.models.spelling import GAP_SPELLINGS


def estimator_layouts(
    model: Any, name: str, train: Dataset, settings: ModelSettings
) -> list[UserModel]:
    offered = TableColumns(train, settings)
    names, width = fitted_names(model)
    columns = _table_columns(model, name, names, width, offered)
    layouts = (
        [_typed_layout(model, name, columns, names, width, train, settings)] if columns else []
    )
    guessed_order = names is None and not settings.columns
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
    stated = model.notices if isinstance(model, LibraryBooster) else ()
    guess = ", in the table's order, since it names no columns" * guessed_order
    for layout in layouts:
        fed = quoted(one.name for one in layout.columns if one.position is not None)
        layout.notices = (f"The model is given {fed}{guess}.", *stated, *layout.notices)
        layout.unnamed = names is None
    return list(layouts)


def _table_columns(
    model: Any, name: str, names: list[Hashable] | None, width: int | None, offered: TableColumns
) -> list[ModelColumn]:
    """Those that the model or the user names, or else the table's own if they are as many."""
    if names is not None:
        dropped = dropped_columns(model, len(names))
        wanted = [str(one) for at, one in enumerate(names) if at not in dropped]
        columns = offered.require(wanted, name)
        for at in sorted(dropped):
            columns.insert(at, ModelColumn(str(names[at]), None, np.zeros(1)))
        return columns
    if named := offered.named(width, name):
        return named
    if isinstance(model, LibraryBooster) and len(offered.columns) > 1:
        raise NeedsColumns(f"{name} does not name its {width} columns.")
    fitting = (one for one in (offered.columns, offered.features) if width in (None, len(one)))
    return next(fitting, [])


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
