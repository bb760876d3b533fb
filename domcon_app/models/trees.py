"""Random forests and gradient boosting: scikit-learn grows them, an ONNX graph is the model."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import TensorProto
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

from domcon_app.common.progress import Progress
from domcon_app.data.dataset import Dataset
from domcon_app.models.encoding import Encoding
from domcon_app.models.fitting import fit, sample
from domcon_app.models.model import Model, ModelSettings, encoded, in_blocks
from domcon_app.models.network import ABSENT_SCORE
from domcon_app.models.runtime import ML, Builder, session

MOST_ROWS, MOST_CELLS = 100_000, 8_000_000
TREES, MOST_BOOSTED_TREES, ROWS_A_TREE, LEAVES = 100, 500, 20_000, 512
# Leaves hold multiples of this, so that sums in single precision are exact in any order.
LEAF_STEP, LARGEST_LEAF = 2.0**-14, 8.0
INPUTS, SUMS, SCORES = "domcon/inputs", "domcon/sums", "domcon/scores"


class Trees(Model):
    def __init__(
        self, name: str, encoding: Encoding, graph: onnx.ModelProto, notices: tuple[str, ...] = ()
    ) -> None:
        """`graph` leads from encoded INPUTS to SUMS and SCORES, in double precision."""
        self.name, self.encoding, self.graph, self.notices = name, encoding, graph, notices
        self._session = session(graph, name)

    def scores(self, rows: np.ndarray) -> np.ndarray:
        return self._run(SCORES, rows)

    def predict(self, rows: np.ndarray) -> np.ndarray:
        # The sums are exact, whereas a logarithm's last bit can depend on the batch.
        return self._run(SUMS, rows).argmax(axis=1)

    def _run(self, output: str, rows: np.ndarray) -> np.ndarray:
        def run(block: np.ndarray) -> np.ndarray:
            return self._session.run([output], {INPUTS: self.encoding.encode(block)})[0]

        return in_blocks(run, rows, self.encoding.width)


class Tree(NamedTuple):
    """By node. An input at most the threshold goes left."""

    leaf: np.ndarray
    input: np.ndarray
    threshold: np.ndarray
    left: np.ndarray
    right: np.ndarray
    values: np.ndarray
    """[node, class seen in training]"""


def train(
    name: str, settings: ModelSettings, data: Dataset, encoding: Encoding, progress: Progress
) -> Trees:
    classes = len(data.schema.classes)
    data, notices = sample(data, min(MOST_ROWS, MOST_CELLS // encoding.width), settings.seed)
    # Forests take inputs within 1e-7 as equal, which on 0..1 would blur a long-tailed column.
    encoding = replace(encoding, scale=encoding.scale * 2.0**-30)
    text = f"Training: {name}"
    inputs = encoded(encoding, data.rows, np.float32, lambda: progress(0.0, text))
    forest, seed = settings.kind == "forest", settings.seed % 2**32
    if forest:
        estimator = RandomForestClassifier(
            TREES,
            max_leaf_nodes=LEAVES,
            max_samples=ROWS_A_TREE if len(data) > ROWS_A_TREE else None,
            random_state=seed,
        )
    else:
        rounds = int(np.clip(MOST_BOOSTED_TREES // classes, 10, TREES))
        estimator = HistGradientBoostingClassifier(
            learning_rate=min(0.3, 10 / rounds),
            max_iter=rounds,
            max_depth=8,
            min_samples_leaf=int(np.clip(len(data) // 20, 1, 20)),
            l2_regularization=1.0,
            early_stopping=False,
            random_state=seed,
        )
    fit(estimator, inputs, data, progress, text)
    return Trees(name, encoding, graph_of(estimator, classes, progress), notices)


def graph_of(estimator: Any, classes: int, progress: Progress) -> onnx.ModelProto:
    forest = isinstance(estimator, RandomForestClassifier)
    if forest:
        # A little for every class keeps the logarithm finite.
        trees, base = _forest_trees(estimator), np.full(classes, 64 * LEAF_STEP)
    else:
        trees, base = _boosted_trees(estimator), np.full(classes, ABSENT_SCORE)
        prior = estimator._baseline_prediction.ravel()
        base[estimator.classes_] = _exact(prior if len(prior) > 1 else np.append(0.0, prior))
    lists: dict[str, list] = defaultdict(list)
    for number, tree in enumerate(trees):
        progress(1.0, "Compiling the trees")
        values = _exact(np.clip(tree.values, -LARGEST_LEAF, LARGEST_LEAF))
        leaves, seen = np.nonzero(values * tree.leaf[:, None])
        single = tree.threshold.astype(np.float32)
        columns = {
            "nodes_treeids": np.full(len(tree.leaf), number),
            "nodes_nodeids": np.arange(len(tree.leaf)),
            "nodes_modes": np.where(tree.leaf, b"LEAF", b"BRANCH_LEQ"),
            "nodes_featureids": np.where(tree.leaf, 0, tree.input),
            "nodes_values": np.where(
                single > tree.threshold, np.nextafter(single, -np.inf), single
            ),
            "nodes_truenodeids": np.where(tree.leaf, 0, tree.left),
            "nodes_falsenodeids": np.where(tree.leaf, 0, tree.right),
            "target_treeids": np.full(len(leaves), number),
            "target_nodeids": leaves,
            "target_ids": estimator.classes_[seen],
            "target_weights": values[leaves, seen],
        }
        for key, column in columns.items():
            lists[key] += column.tolist()
    # An attribute cannot be empty, as these would be if no tree had learned anything.
    if not lists["target_ids"]:
        lists |= {"target_treeids": [0], "target_nodeids": [0], "target_ids": [0]}
        lists["target_weights"] = [0.0]
    build = Builder("domcon/trees")
    inputs = build.input(INPUTS, TensorProto.DOUBLE, estimator.n_features_in_)
    sums = build.add(
        "TreeEnsembleRegressor",
        build.add("Cast", inputs, to=TensorProto.FLOAT),
        domain=ML,
        n_targets=classes,
        **lists,  # type: ignore[arg-type]
    )
    build.add("Add", build.add("Cast", sums, to=TensorProto.DOUBLE), base, output=SUMS)
    if forest:
        build.add("Log", build.add("Div", SUMS, np.array(TREES + base.sum())), output=SCORES)
    else:
        build.add("Identity", SUMS, output=SCORES)
    for name in (SUMS, SCORES):
        build.output(name, TensorProto.DOUBLE, classes)
    return build.model()


def _exact(values: np.ndarray) -> np.ndarray:
    return np.round(values / LEAF_STEP) * LEAF_STEP


def _forest_trees(forest: RandomForestClassifier) -> Iterator[Tree]:
    for tree in (one.tree_ for one in forest.estimators_):
        left, right = tree.children_left, tree.children_right
        yield Tree(left < 0, tree.feature, tree.threshold, left, right, tree.value[:, 0])


def _boosted_trees(boosting: HistGradientBoostingClassifier) -> Iterator[Tree]:
    seen = len(boosting.classes_)
    for predictors in boosting._predictors:
        # Two classes have one tree a round, which scores the second.
        for own, predictor in enumerate(predictors, seen - len(predictors)):
            nodes = predictor.nodes
            splits = (nodes[key] for key in ("feature_idx", "num_threshold", "left", "right"))
            values = np.outer(nodes["value"], np.arange(seen) == own)
            yield Tree(nodes["is_leaf"] > 0, *splits, values)  # type: ignore[call-arg]
