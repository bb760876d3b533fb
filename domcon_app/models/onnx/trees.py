"""Reading the trees out of an ONNX graph."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from domcon_app.models.ensemble import SINGLE, Tree
from domcon_app.models.library_trees import Conversion, LibraryTrees
from domcon_app.models.onnx.graphs import attributes, behind, constants
from domcon_app.models.tree_inputs import around, double
from domcon_app.models.unreadable import need

_TREES = ("TreeEnsembleClassifier", "TreeEnsembleRegressor")
# What may follow the trees: smooth operators, and those that pick the highest score.
_HEADS = {
    *("Add", "Sub", "Mul", "Div", "Log", "Sigmoid", "Softmax", "Normalizer", "Concat", "Cast"),
    *("Identity", "Reshape", "Flatten", "Squeeze", "Constant"),
    *("ArgMax", "Gather", "ArrayFeatureExtractor", "LabelEncoder"),
}


def tree_node(graph: onnx.GraphProto, outputs: Sequence[str]) -> onnx.NodeProto:
    """The one set of trees that the outputs come from, with nothing else to sway them."""
    nodes = behind(graph, outputs, until="TreeEnsemble")
    rest = [node for node in nodes if node.op_type not in _HEADS]
    need(len(rest) == 1 and rest[0].op_type in _TREES)
    inputs = {one.name for one in graph.input} - constants(graph).keys()
    need(not any(inputs.intersection(node.input) for node in nodes if node.op_type in _HEADS))
    return rest[0]


def read_trees(
    graph: onnx.GraphProto, node: onnx.NodeProto, width: int, outputs: int
) -> Iterator[LibraryTrees]:
    """The sums as logits and as shares, since converters mark the difference in several ways."""
    given = attributes(node)
    given |= {key.removesuffix("_as_tensor"): value for key, value in given.items()}
    need(given.get("aggregate_function", "SUM") == "SUM")
    prefix = "class" if "class_ids" in given else "target"
    targets = np.array(given[f"{prefix}_ids"])
    # Two classes often have one sum, which speaks for the second.
    alone = outputs == 2 and len(set(targets)) == 1 and given.get("n_targets", 1) == 1
    need(targets.max() < outputs)
    trees, equalities = _trees(given, prefix, np.ones_like(targets) if alone else targets, outputs)
    inputs = [Conversion(at, levels=around(equalities.get(at, ()))) for at in range(width)]
    base = double(given.get("base_values", [0.0]))
    base = np.array([0.0, base[-1]]) if alone else base + np.zeros(outputs)
    base += _added(graph, node.output[-1], outputs)
    logits = LibraryTrees(inputs, trees, base, precision=SINGLE)
    if given.get("post_transform", "NONE") == "NONE":
        if alone:
            rests = [replace(tree, values=tree.values[:, 1:] * [-1, 1]) for tree in trees]
            yield replace(logits, trees=rests, base=np.array([1 - base[1], base[1]]), shares=True)
        elif all((tree.values >= 0).all() for tree in trees) and (base >= 0).all():
            yield replace(logits, shares=True)
    yield logits


def _added(graph: onnx.GraphProto, tensor: str, outputs: int) -> np.ndarray:
    """A constant that is added to the sums straight away."""
    tensors = constants(graph)
    for node in graph.node:
        if tensor in node.input[:1] and node.op_type == "Cast":
            tensor = node.output[0]
        elif tensor in node.input[:1] and node.op_type == "Add" and node.input[1] in tensors:
            added = double(numpy_helper.to_array(tensors[node.input[1]])).ravel()
            return np.pad(added, (outputs - len(added), 0))
    return np.zeros(outputs)


def _trees(
    given: dict[str, Any], prefix: str, targets: np.ndarray, outputs: int
) -> tuple[list[Tree], dict[int, list[float]]]:
    """The trees, and by input the values that a node tests it for."""
    owners, ids = np.array(given["nodes_treeids"]), np.array(given["nodes_nodeids"])
    modes, thresholds = np.array(given["nodes_modes"]), double(given["nodes_values"])
    inputs = np.where(modes == "LEAF", -1, given["nodes_featureids"])
    starts = np.flatnonzero(np.diff(owners, prepend=owners[0] - 1))
    need(len(starts) == len(set(owners)))
    span = ids.max() + 1
    order = np.argsort(keys := owners * span + ids)

    def places(trees: np.ndarray, nodes: Sequence[int]) -> np.ndarray:
        return order[keys[order].searchsorted(trees * span + nodes).clip(max=len(keys) - 1)]

    values = np.zeros((len(ids), outputs))
    leaves = places(np.array(given[f"{prefix}_treeids"]), given[f"{prefix}_nodeids"])
    np.add.at(values, (leaves, targets), given[f"{prefix}_weights"])
    true, false = (places(owners, given[f"nodes_{side}nodeids"]) for side in ("true", "false"))
    tracks = np.array(given.get("nodes_missing_value_tracks_true") or 0) > 0
    # Every test becomes "at most" or "equal", with its branches exchanged where need be.
    turned = np.isin(modes, ("BRANCH_GT", "BRANCH_GTE", "BRANCH_NEQ"))
    below = np.isin(modes, ("BRANCH_LT", "BRANCH_GTE"))
    equal = np.isin(modes, ("BRANCH_EQ", "BRANCH_NEQ"))
    thresholds = np.where(below, np.nextafter(thresholds, -np.inf), thresholds)
    left, right = np.where(turned, false, true), np.where(turned, true, false)
    gap_left = (tracks | (modes == "BRANCH_NEQ")) ^ turned
    trees, equalities = [], dict[int, list[float]]()
    for start, end in zip(starts, [*starts[1:], len(ids)], strict=True):
        own, tested = slice(start, end), np.flatnonzero(equal[start:end]).tolist()
        splits = inputs[own], thresholds[own], left[own] - start, right[own] - start
        categories = {node: [thresholds[start + node]] for node in tested}
        trees.append(Tree(*splits, values[own], gap_left[own], categories))
        for node in tested:
            equalities.setdefault(int(inputs[start + node]), []).append(thresholds[start + node])
    return trees, equalities
