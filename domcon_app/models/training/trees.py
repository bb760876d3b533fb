"""Random forests and gradient boosting: scikit-learn grows them, an ONNX graph is the model."""

import hashlib
from collections import defaultdict
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import onnx
from onnx import TensorProto
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

from domcon_app.common.progress import Progress
from domcon_app.data.dataset import Dataset
from domcon_app.models.encoding import Encoding
from domcon_app.models.ensemble import DOUBLE, Ensemble
from domcon_app.models.estimators.trees import read_trees
from domcon_app.models.library_trees import LibraryTrees
from domcon_app.models.model import Model, ModelSettings, encoded, in_blocks
from domcon_app.models.network import ABSENT_SCORE
from domcon_app.models.onnx import trees as onnx_trees
from domcon_app.models.onnx.graphs import ML, Builder, session
from domcon_app.models.training.fitting import fit, sample
from domcon_app.models.tree_inputs import Input, single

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

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.graph.graph.SerializeToString()).hexdigest()

    @cached_property
    def ensemble(self) -> Ensemble:
        graph, encoding, schema = self.graph.graph, self.encoding, self.encoding.schema
        classes, forest = len(schema.classes), any(node.op_type == "Log" for node in graph.node)
        node = onnx_trees.tree_node(graph, [SUMS])
        trees = next(onnx_trees.read_trees(graph, node, encoding.width, classes))
        trees = replace(trees, shares=forest, precision=DOUBLE)
        columns = [one for at in range(len(schema)) for one in _inputs(encoding, at)]
        return trees.ensemble(schema, columns, np.arange(classes))

    def scores(self, rows: np.ndarray) -> np.ndarray:
        return self._run(SCORES, rows)

    def predict(self, rows: np.ndarray) -> np.ndarray:
        # The sums are exact, whereas a logarithm's last bit can depend on the batch.
        return self._run(SUMS, rows).argmax(axis=1)

    def _run(self, output: str, rows: np.ndarray) -> np.ndarray:
        def run(block: np.ndarray) -> np.ndarray:
            return self._session.run([output], {INPUTS: self.encoding.encode(block)})[0]

        return in_blocks(run, rows, self.encoding.width)


def _inputs(encoding: Encoding, at: int) -> list[Input]:
    """A feature's encoded inputs, in single precision."""
    if (feature := encoding.schema.features[at]).categorical:
        codes = range(len(feature.values))
        return [Input(at, partial(np.equal, code), stepped=True) for code in codes]
    fill, offset, scale = encoding.fill[at], encoding.offset[at], encoding.scale[at]
    return [Input(at, lambda cells: single((np.nan_to_num(cells, nan=fill) - offset) / scale))]


def train(
    name: str,
    settings: ModelSettings,
    data: Dataset,
    encoding: Encoding,
    progress: Progress,
    weights: np.ndarray | None = None,
) -> Trees:
    classes = len(data.schema.classes)
    data = replace(data, source_rows=np.arange(len(data)))
    data, notices = sample(data, min(MOST_ROWS, MOST_CELLS // encoding.width), settings.seed)
    # Forests take inputs within 1e-7 as equal, which on 0..1 would blur a long-tailed column.
    encoding = replace(encoding, scale=encoding.scale * 2.0**-30)
    text = f"Training: {name}"
    inputs = encoded(encoding, data.rows, np.float32, progress, text)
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
    weights = None if weights is None else weights[data.source_rows]
    fit(estimator, inputs, data, progress, text, weights)
    graph = graph_of(read_trees(estimator), estimator.classes_, classes, progress)
    return Trees(name, encoding, graph, notices)


def graph_of(
    read: LibraryTrees, positions: np.ndarray, classes: int, progress: Progress
) -> onnx.ModelProto:
    """`positions` has the class of each of the trees' outputs."""
    forest = read.shares
    # A little for every class keeps a forest's logarithm finite.
    base = np.full(classes, 64 * LEAF_STEP if forest else ABSENT_SCORE)
    if not forest:
        base[positions] = _exact(read.base)
    lists: dict[str, list] = defaultdict(list)
    for number, tree in enumerate(read.trees):
        progress(1.0, "Compiling the trees")
        values, leaf = _exact(np.clip(tree.values, -LARGEST_LEAF, LARGEST_LEAF)), tree.input < 0
        leaves, seen = np.nonzero(values * leaf[:, None])
        nearest = single(tree.threshold)
        at_most = np.where(nearest > tree.threshold, np.nextafter(nearest, -np.inf), nearest)
        columns = {
            "nodes_treeids": np.full(len(leaf), number),
            "nodes_nodeids": np.arange(len(leaf)),
            "nodes_modes": np.where(leaf, b"LEAF", b"BRANCH_LEQ"),
            "nodes_featureids": np.where(leaf, 0, tree.input),
            "nodes_values": at_most,
            "nodes_truenodeids": np.where(leaf, 0, tree.left),
            "nodes_falsenodeids": np.where(leaf, 0, tree.right),
            "target_treeids": np.full(len(leaves), number),
            "target_nodeids": leaves,
            "target_ids": positions[seen],
            "target_weights": values[leaves, seen],
        }
        for key, column in columns.items():
            lists[key] += column.tolist()
    # An attribute cannot be empty, as these would be if no tree had learned anything.
    if not lists["target_ids"]:
        lists |= {"target_treeids": [0], "target_nodeids": [0], "target_ids": [0]}
        lists["target_weights"] = [0.0]
    build = Builder("domcon/trees")
    inputs = build.input(INPUTS, TensorProto.DOUBLE, len(read.inputs))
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
