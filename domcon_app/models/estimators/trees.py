"""Reading scikit-learn's trees, forests and gradient boosting."""

from functools import partial
from typing import Any

import numpy as np
from sklearn import ensemble, tree

from domcon_app.models.ensemble import Tree
from domcon_app.models.library_trees import (
    Conversion,
    LibraryTrees,
    base_scores,
    codes_in,
    for_output,
    set_bits,
)
from domcon_app.models.tree_inputs import around, single
from domcon_app.models.unreadable import Unreadable, need

_TREES = (tree.DecisionTreeClassifier, tree.ExtraTreeClassifier)
_FORESTS = (ensemble.RandomForestClassifier, ensemble.ExtraTreesClassifier)


def read_trees(model: Any) -> LibraryTrees:
    """Only the library's own classes: a subclass may predict in another way."""
    if type(model) in _TREES + _FORESTS:
        return _forest(model)
    if type(model) is ensemble.GradientBoostingClassifier:
        return _boosting(model)
    if type(model) is ensemble.HistGradientBoostingClassifier:
        return _histogram_boosting(model)
    raise Unreadable


def _tree(nodes: Any, values: np.ndarray) -> Tree:
    left, right = nodes.children_left, nodes.children_right
    inputs = np.where(left < 0, -1, nodes.feature)
    return Tree(inputs, nodes.threshold, left, right, values, nodes.missing_go_to_left > 0)


def _in_single(model: Any) -> list[Conversion]:
    return [Conversion(column, single) for column in range(model.n_features_in_)]


def _forest(model: Any) -> LibraryTrees:
    need(model.n_outputs_ == 1)
    members = [one.tree_ for one in getattr(model, "estimators_", [model])]
    trees = [_tree(nodes, nodes.value[:, 0]) for nodes in members]
    return LibraryTrees(_in_single(model), trees, np.zeros(len(model.classes_)), shares=True)


def _boosting(model: Any) -> LibraryTrees:
    need(model.init in (None, "zero"))
    # Under the exponential loss, the sum is half of the log-odds.
    scale, outputs = 1 + (model.loss == "exponential"), model.estimators_.shape[1]
    step = scale * model.learning_rate
    trees = [
        _tree(one.tree_, for_output(step * one.tree_.value[:, 0, 0], output, outputs))
        for members in model.estimators_
        for output, one in enumerate(members)
    ]
    prior = scale * model._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32))[0]
    return LibraryTrees(_in_single(model), trees, base_scores(prior))


def _histogram_boosting(model: Any) -> LibraryTrees:
    inputs = [Conversion(column) for column in range(model.n_features_in_)]
    if model._preprocessor is not None:
        # It codes the categorical columns, and moves them to the front.
        known = model._preprocessor.named_transformers_["encoder"].categories_
        columns = np.flatnonzero(model.is_categorical_).tolist()
        coded = [
            Conversion(column, partial(codes_in, own), around(own) if own.dtype != object else None)
            for column, own in zip(columns, known, strict=True)
        ]
        inputs = coded + [one for one in inputs if one.column not in columns]
    trees = [
        _histogram_tree(predictor, output, len(predictors))
        for predictors in model._predictors
        for output, predictor in enumerate(predictors)
    ]
    return LibraryTrees(inputs, trees, base_scores(model._baseline_prediction.ravel()))


def _histogram_tree(predictor: Any, output: int, outputs: int) -> Tree:
    nodes, leaf = predictor.nodes, predictor.nodes["is_leaf"] > 0
    categories = {
        int(node): set_bits(predictor.raw_left_cat_bitsets[nodes["bitset_idx"][node]])
        for node in np.flatnonzero(nodes["is_categorical"] & ~leaf)
    }
    return Tree(
        np.where(leaf, -1, nodes["feature_idx"]),
        nodes["num_threshold"],
        nodes["left"].astype(np.intp),
        nodes["right"].astype(np.intp),
        for_output(nodes["value"], output, outputs),
        nodes["missing_go_to_left"] > 0,
        categories,
    )
