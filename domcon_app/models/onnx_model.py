"""The user's own ONNX file. onnxruntime is the judge of its predictions."""

import copy
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, numpy_helper

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, quiet
from domcon_app.data.dataset import Dataset
from domcon_app.models.model import Layers, Model, labels_of
from domcon_app.models.onnx_inputs import GraphInput, match_inputs
from domcon_app.models.onnx_layers import trace
from domcon_app.models.runtime import attributes, read_graph, session
from domcon_app.models.user_model import ModelOutput, UserModel, best_match

# Protocol buffers end here.
LARGEST_FILE = 2**31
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
        self._graph, self._runner, self._inputs = proto.graph, runner, inputs
        self.own_classes, self.precision = _classes(proto), _precision(proto)
        self.reads_gaps = any(node.op_type.startswith(_READ_GAPS) for node in proto.graph.node)
        tensors = [one for one in runner.get_outputs() if one.type.startswith("tensor")]
        values = [one.name for one in tensors if one.type in _FLOATS]
        values.sort(key=lambda name: not any(w in name.lower() for w in ("prob", "logit", "score")))
        labels = [one.name for one in tensors if one.type not in _FLOATS]
        self._outputs = {kind: o[0] for kind, o in (("values", values), ("labels", labels)) if o}
        if not self._outputs:
            raise DomconError(f"{name} gives neither a label nor scores.")

    def run(self, rows: np.ndarray) -> ModelOutput:
        size = self._inputs[0].batch or len(rows)
        padded = rows[np.arange(len(rows) + -len(rows) % size) % len(rows)]
        pieces = {one.name: one.batches(padded, len(padded) // size) for one in self._inputs}
        wanted = list(self._outputs.values())
        runs = [
            self._runner.run(wanted, dict(zip(pieces, feed, strict=True)))
            for feed in zip(*pieces.values(), strict=True)
        ]
        got = {
            kind: np.concatenate([run[at].reshape(size, -1) for run in runs])[: len(rows)]
            for at, kind in enumerate(self._outputs)
        }
        labels = got.get("labels")
        if labels is not None and labels.dtype == bool:
            labels = labels.astype(int)
        return ModelOutput(got.get("values"), labels)

    def read_layers(self, basis: np.ndarray, owners: np.ndarray) -> Layers | None:
        feeds = {one.name: one.cells(basis) for one in self._inputs}
        deciding = self._outputs.get("labels") or self._outputs["values"]
        return trace(self._graph, deciding, feeds, owners, self.encoding.schema.categorical)


def open_onnx(path: str | Path, train: Dataset, progress: Progress = quiet) -> Model:
    file = Path(path)
    try:
        if not file.is_file() or file.stat().st_size >= LARGEST_FILE:
            raise DomconError(f"There is no ONNX file of under 2 GB at {path}.")
        raw = file.read_bytes()
    except OSError as error:
        raise DomconError(f"Cannot read {path}: {error.strerror}.") from error
    return onnx_from_bytes(raw, file.name, train, progress)


def onnx_from_bytes(raw: bytes, name: str, train: Dataset, progress: Progress = quiet) -> Model:
    labels_of(train)
    progress(0.0, "Opening the model")
    proto = read_graph(raw, name)
    relaxed = _relax(proto.graph)
    # The dictionaries would be built even when nobody asks for them, so the runner has none.
    runner = session(_without_maps(proto), name)
    ways = match_inputs(proto.graph, train, name)
    return best_match(
        [OnnxModel(name, raw, proto, runner, fed, said + relaxed) for fed, said in ways],
        train,
        progress,
    )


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


def _without_maps(proto: onnx.ModelProto) -> onnx.ModelProto:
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
    for entry in proto.metadata_props:
        if entry.key == "classes":
            try:
                if isinstance(names := json.loads(entry.value), list) and len(names) > 1:
                    return names
            except ValueError:
                break
    constants = {tensor.name: tensor for tensor in proto.graph.initializer}
    winners = {node.output[0] for node in proto.graph.node if node.op_type == "ArgMax"}
    for node in reversed(proto.graph.node):
        looks_up = node.op_type in ("Gather", "ArrayFeatureExtractor")
        if looks_up and node.input[0] in constants and node.input[1] in winners:
            return numpy_helper.to_array(constants[node.input[0]]).ravel().tolist()
        for attribute in node.attribute:
            if attribute.name.startswith("classlabels_") and (attribute.ints or attribute.strings):
                return list(attribute.ints) or [one.decode() for one in attribute.strings]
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
    return 2.0**-24 if single or TensorProto.FLOAT in kinds else Model.precision
