"""The user's own ONNX file. onnxruntime is the judge of its predictions."""

import copy
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, numpy_helper

from domcon_app.common.errors import DomconError
from domcon_app.data.dataset import Dataset
from domcon_app.models.ensemble import DOUBLE, SINGLE, Ensemble
from domcon_app.models.matching.columns import TableColumns
from domcon_app.models.matching.user_model import StatedCutoff, UserModel
from domcon_app.models.model import Layers, ModelSettings
from domcon_app.models.onnx.graphs import (
    attributes,
    behind,
    constants,
    metadata,
    read_graph,
    session,
)
from domcon_app.models.onnx.inputs import GraphInput, match_inputs
from domcon_app.models.onnx.layers import trace
from domcon_app.models.onnx.trees import read_trees, tree_node
from domcon_app.models.tree_inputs import Input
from domcon_app.models.unreadable import need

_READ_GAPS = ("Imputer", "IsNaN", "TreeEnsemble")
_FLOATS = ("tensor(float)", "tensor(double)", "tensor(float16)")


class OnnxModel(UserModel):
    def __init__(
        self,
        name: str,
        raw: bytes,
        proto: onnx.ModelProto,
        runner: onnxruntime.InferenceSession,
        inputs: list[GraphInput],
        notices: tuple[str, ...],
    ) -> None:
        self.name, self.raw, self.notices = name, raw, notices
        self.proto, self._runner, self._inputs = proto, runner, inputs
        self.columns = [column for one in inputs for column in one.columns]
        self.unnamed = any(len(one.columns) > 1 for one in inputs)
        # Its scale comes from the batch's own range.
        self.row_by_row = any(node.op_type == "DynamicQuantizeLinear" for node in proto.graph.node)
        self.stated_cutoff = _cutoff(proto)
        self.own_classes, self.precision = _classes(proto), _precision(proto)
        self.reads_gaps = any(node.op_type.startswith(_READ_GAPS) for node in proto.graph.node)
        tensors = [one for one in runner.get_outputs() if one.type.startswith("tensor")]
        values = [one.name for one in tensors if one.type in _FLOATS]
        values.sort(key=lambda name: not any(w in name.lower() for w in ("prob", "logit", "score")))
        labels = [one.name for one in tensors if one.type not in _FLOATS]
        self.outputs = {kind: o[0] for kind, o in (("values", values), ("labels", labels)) if o}
        if not self.outputs:
            raise DomconError(f"{name} gives neither a label nor scores.")

    def run(self, rows: np.ndarray) -> np.ndarray | None:
        return self._run(self._runner, self.outputs.get("values"), rows)

    def run_labels(self, rows: np.ndarray) -> np.ndarray | None:
        labels = self._run(self._runner, self.outputs.get("labels"), rows)
        return labels.astype(int) if labels is not None and labels.dtype == bool else labels

    def _run(
        self, runner: onnxruntime.InferenceSession, output: str | None, rows: np.ndarray
    ) -> np.ndarray | None:
        if output is None:
            return None
        size = self._inputs[0].batch or len(rows)
        padded = rows[np.arange(len(rows) + -len(rows) % size) % len(rows)]
        pieces = {one.name: one.batches(padded, len(padded) // size) for one in self._inputs}
        runs = [
            runner.run([output], dict(zip(pieces, feed, strict=True)))[0].reshape(size, -1)
            for feed in zip(*pieces.values(), strict=True)
        ]
        return np.concatenate(runs)[: len(rows)]

    def read_layers(self, basis: np.ndarray, owners: np.ndarray) -> Layers:
        output = "labels" if self.gives_labels and self.stated_cutoff is None else "values"
        return self._trace(self.outputs[output], basis, owners)

    def _trace(self, tensor: str, basis: np.ndarray, owners: np.ndarray) -> Layers:
        feeds = {one.name: one.cells(basis) for one in self._inputs}
        return trace(self.proto.graph, tensor, feeds, owners, self.encoding.schema.categorical)

    def read_ensembles(self) -> Iterable[Ensemble]:
        wanted = [self.outputs["values"]] if self.stated_cutoff else list(self.outputs.values())
        node, schema = tree_node(self.proto.graph, wanted), self.encoding.schema
        basis, owners = self.basis()
        (cells, _), *later = self._trace(node.input[0], basis, owners)
        need(not later)
        runner = session(_up_to(self.proto, node.input[0]), self.name)

        def tree_input(at: int) -> Input:
            varies = ~np.isclose(cells[at, 1:], cells[at, 0], 0, 0, equal_nan=True)
            feature, *others = np.unique(owners[varies]).tolist() or [0]
            need(not others)

            def encode(column: np.ndarray) -> np.ndarray:
                rows = np.tile(basis[0], (len(column), 1))
                rows[:, feature] = self.stand_ins.put_in(feature, column)
                return self._run(runner, node.input[0], rows)[:, at]  # type: ignore[index]

            return Input(feature, encode, stepped=bool(schema.categorical[feature]))

        columns = [tree_input(at) for at in range(len(cells))]
        readings = read_trees(self.proto.graph, node, len(columns), len(self.positions))
        return (trees.ensemble(schema, columns, self.positions) for trees in readings)


def onnx_layouts(raw: bytes, name: str, train: Dataset, settings: ModelSettings) -> list[UserModel]:
    proto = read_graph(raw, name)
    relaxed = _relax(proto.graph)
    # The dictionaries would be built even when nobody asks for them, so the runner has none.
    runner = session(without_maps(proto), name)
    layouts = match_inputs(proto.graph, TableColumns(train, settings), name)
    return [OnnxModel(name, raw, proto, runner, fed, said + relaxed) for fed, said in layouts]


def _up_to(proto: onnx.ModelProto, tensor: str) -> onnx.ModelProto:
    """The part of the graph that makes `tensor`."""
    part = copy.deepcopy(proto)
    del part.graph.node[:], part.graph.output[:]
    part.graph.node.extend(behind(proto.graph, [tensor]))
    given = [one for one in proto.graph.input if one.name == tensor]
    part.graph.output.extend(given or [onnx.ValueInfoProto(name=tensor)])
    return part


def _relax(graph: onnx.GraphProto) -> tuple[str, ...]:
    """Make scores a matrix instead of a dictionary a row, and unknown categories no error."""
    strict = False
    for node in graph.node:
        for attribute in node.attribute:
            if node.op_type == "OneHotEncoder" and attribute.name == "zeros" and not attribute.i:
                attribute.i, strict = 1, True
    given = {one.name for one in graph.output}
    for name in (node.input[0] for node in graph.node if node.op_type == "ZipMap" and node.input):
        if name not in given:
            graph.output.add(name=name)
    return ("A category that the model would refuse is given as none of its own.",) * strict


def without_maps(proto: onnx.ModelProto) -> onnx.ModelProto:
    lean = copy.deepcopy(proto)
    maps: set[str] = set()
    for node in list(lean.graph.node):
        if node.op_type == "ZipMap" or maps.intersection(node.input):
            maps.update(node.output)
            lean.graph.node.remove(node)
    for output in [one for one in lean.graph.output if one.name in maps]:
        lean.graph.output.remove(output)
    return lean


def _classes(proto: onnx.ModelProto) -> Sequence[object] | None:
    """The model's own names for its outputs: in its metadata, or in the last node to list them."""
    with suppress(KeyError, ValueError):
        if isinstance(names := json.loads(metadata(proto)["classes"]), list) and len(names) > 1:
            return names
    tables = constants(proto.graph)
    winners = {node.output[0] for node in proto.graph.node if node.op_type == "ArgMax"}
    for node in reversed(proto.graph.node):
        looks_up = node.op_type in ("Gather", "ArrayFeatureExtractor")
        if looks_up and node.input[0] in tables and node.input[1] in winners:
            return numpy_helper.to_array(tables[node.input[0]]).ravel().tolist()
        for attribute in node.attribute:
            if attribute.name.startswith("classlabels_") and (attribute.ints or attribute.strings):
                return list(attribute.ints) or [one.decode() for one in attribute.strings]
    return None


def _cutoff(proto: onnx.ModelProto) -> StatedCutoff | None:
    """As domcon's own export states it."""
    stated = metadata(proto)
    try:
        output = json.loads(stated["classes"]).index(stated["positive"])
        return StatedCutoff(output, float(stated["threshold"]))
    except (KeyError, ValueError, AttributeError):
        return None


def _precision(proto: onnx.ModelProto) -> float:
    """The coarsest rounding that numbers meet."""
    graph = proto.graph
    kinds = {one.type.tensor_type.elem_type for one in graph.input}
    kinds |= {tensor.data_type for tensor in graph.initializer}
    kinds |= {attributes(node)["to"] for node in graph.node if node.op_type == "Cast"}
    if kinds & {TensorProto.FLOAT16, TensorProto.BFLOAT16}:
        return 2.0**-8
    single = any(node.op_type in ("Scaler", "LinearClassifier") for node in graph.node)
    return SINGLE if single or TensorProto.FLOAT in kinds else DOUBLE
