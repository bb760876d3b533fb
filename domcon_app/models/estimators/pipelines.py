"""Seeing through a scikit-learn pipeline, to the linear model or the trees at its end.

Only steps that work on each column by itself are followed, so each column that reaches the model
is a function of one feature. A subclass is never read, since it may work in another way.
"""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier

from domcon_app.data.schema import Schema
from domcon_app.models import boosters
from domcon_app.models.ensemble import Ensemble
from domcon_app.models.estimators.metadata import chain_of, parts_of, passes_on
from domcon_app.models.estimators.trees import read_trees
from domcon_app.models.library_trees import codes_in
from domcon_app.models.model import Layers
from domcon_app.models.network import placed
from domcon_app.models.tree_inputs import Convert, Input, around, cells_of, double, least_values
from domcon_app.models.unreadable import need

_ENCODERS = (preprocessing.OneHotEncoder, preprocessing.OrdinalEncoder, preprocessing.TargetEncoder)
_LINEAR = ("sklearn.linear_model.", "sklearn.svm.", "sklearn.discriminant_analysis")


def read_layers(model: Any, columns: list[Input], basis: np.ndarray, schema: Schema) -> Layers:
    """In the form of `UserModel.read_layers`."""
    steps, head = chain_of(model)
    (weights, biases), *later = _layers(head)
    columns = _through(steps, columns, schema)
    need(not any(len(one.breaks) for one in columns))
    inputs = np.column_stack([double(one.encode(basis[:, one.feature])) for one in columns])
    return ((weights @ inputs.T, biases), *later)


def read_ensemble(
    model: Any, columns: list[Input], sample: Any, schema: Schema, positions: np.ndarray
) -> Ensemble:
    """`sample` is a few rows as the model is given them."""
    steps, head = chain_of(model)
    if type(head).__module__.startswith(_LINEAR):
        ((weights, biases),) = placed(_layers(head), positions, len(schema.classes))
        columns = _through(steps, columns, schema)
        need(all(one.stepped for one in columns))
        return Ensemble.scorecard(schema, columns, weights, biases)
    booster = boosters.inside(head)
    trees = read_trees(head) if booster is None else booster.trees()
    columns = _through(steps, columns, schema)
    if booster is not None:
        blank = getattr(head, "missing", None)
        # XGBoost takes the zeros that a sparse matrix leaves out as gaps.
        if booster.library == "XGBoost" and sparse.issparse(reduce(_transform, steps, sample)):
            blank = 0.0
        if not booster.takes_texts:
            columns = [_coded(one) for one in columns]
        if blank is not None and not np.isnan(blank):
            columns = [one.then(partial(_blanked, blank), around([blank])) for one in columns]
    return trees.ensemble(schema, columns, positions)


def _transform(cells: Any, step: Any) -> Any:
    return cells if passes_on(step) else step.transform(cells)


def _coded(column: Input) -> Input:
    if column.categories is None:
        return column
    levels = () if column.stepped else around(column.categories)
    return column.then(partial(codes_in, column.categories), levels)


def _blanked(blank: float, values: np.ndarray) -> np.ndarray:
    return np.where(double(values) == blank, np.nan, double(values))


def _layers(head: Any) -> Layers:
    if type(head) is MLPClassifier and head.activation == "relu":
        return tuple((w.T, b) for w, b in zip(head.coefs_, head.intercepts_, strict=True))
    need(type(head).__module__.startswith(_LINEAR) and hasattr(head, "coef_"))
    # A support vector machine sets three classes or more against each other in pairs.
    need(not hasattr(head, "support_") or len(head.classes_) == 2)
    weights = np.atleast_2d(head.coef_.toarray() if sparse.issparse(head.coef_) else head.coef_)
    return ((double(weights), np.zeros(len(weights)) + head.intercept_),)


def _through(steps: Sequence[Any], columns: list[Input], schema: Schema) -> list[Input]:
    """The columns that leave these steps."""
    for step in steps:
        before, last = chain_of(step)
        columns = _after(last, _through(before, columns, schema), schema)
    return columns


def _after(step: Any, columns: list[Input], schema: Schema) -> list[Input]:
    kind = type(step)
    if passes_on(step):
        return columns
    if kind is ColumnTransformer:
        need(not step.transformer_weights)
        parts = [(part, [columns[at] for at in taken]) for part, taken, _ in parts_of(step)]
        return [one for part, own in parts for one in _through([part], own, schema)]
    if kind is SimpleImputer:
        return _imputed(step, columns)
    if kind in _ENCODERS:
        levels = [
            () if one.stepped else around([cell for cell in known if not pd.isna(cell)])
            for one, known in zip(columns, step.categories_, strict=True)
        ]
        return _tabled(step, columns, levels, schema)
    if kind is preprocessing.KBinsDiscretizer:
        return _tabled(step, columns, [edges[1:-1] for edges in step.bin_edges_], schema)
    if kind is preprocessing.Binarizer:
        above = np.nextafter(step.threshold, np.inf)
        return _tabled(step, columns, [[above]] * len(columns), schema)
    return [one.then(_scaling(step, at)) for at, one in enumerate(columns)]


def _scaling(step: Any, at: int) -> Convert:
    """In the library's own order of operations, so that it rounds alike."""
    kind, centre = type(step), None
    if kind is preprocessing.MinMaxScaler and not step.clip:
        return lambda values: double(values) * step.scale_[at] + step.min_[at]
    if kind is preprocessing.StandardScaler:
        centre = step.mean_ if step.with_mean else None
    elif kind is preprocessing.RobustScaler:
        centre = step.center_
    else:
        need(kind is preprocessing.MaxAbsScaler and not getattr(step, "clip", False))
    shift, scale = 0.0 if centre is None else centre[at], step.scale_
    return lambda values: (double(values) - shift) / (1.0 if scale is None else scale[at])


def _imputed(step: SimpleImputer, columns: list[Input]) -> list[Input]:
    blank = step.missing_values
    need(pd.isna(blank) or all(one.stepped for one in columns))

    def gaps(values: np.ndarray) -> np.ndarray:
        return pd.isna(values) if pd.isna(blank) else values == blank

    def filling(fill: object) -> Convert:
        return lambda values: np.where(gaps(values), np.array(fill, values.dtype), values)

    fills = zip(columns, step.statistics_, strict=True)
    filled = [one.then(filling(fill)) for one, fill in fills if not pd.isna(fill)]
    marked = step.indicator_.features_ if step.add_indicator else ()
    flags = (columns[at].then(gaps).then(double) for at in marked)
    return filled + [one._replace(stepped=True) for one in flags]


def _tabled(step: Any, columns: list[Input], levels: Sequence[Any], schema: Schema) -> list[Input]:
    """A step that gives each column few different outputs is asked for all of them."""
    columns = [one.then(np.asarray, own) for one, own in zip(columns, levels, strict=True)]
    cells = [one.encode(least_values(schema.features[one.feature], one.breaks)) for one in columns]
    names = getattr(step, "feature_names_in_", None)

    def outputs(at: int, own: np.ndarray) -> np.ndarray:
        given = [
            own if other == at else one[:1].repeat(len(own)) for other, one in enumerate(cells)
        ]
        frame = pd.DataFrame({n: pd.Series(one, dtype=one.dtype) for n, one in enumerate(given)})
        made = step.transform(frame.to_numpy() if names is None else frame.set_axis(names, axis=1))
        return double(made.toarray() if sparse.issparse(made) else made)

    origin = outputs(0, cells[0][:1])[0]
    made = [_lookup(columns[0], np.full(len(cells[0]), one), schema) for one in origin]
    for at, (column, own) in enumerate(zip(columns, cells, strict=True)):
        table = outputs(at, own)
        for output in np.flatnonzero(~np.isclose(table, origin, 0, 0, equal_nan=True).all(axis=0)):
            made[output] = _lookup(column, table[:, output], schema)
    return made


def _lookup(column: Input, table: np.ndarray, schema: Schema) -> Input:
    """The column that holds `table[cell]`."""
    feature = schema.features[column.feature]

    def encode(cells: np.ndarray) -> np.ndarray:
        return table[cells_of(feature, column.breaks, feature.with_codes(cells))]

    return Input(column.feature, encode, column.breaks, stepped=True)
