"""Writing ONNX graphs, reading them safely, and running them."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import onnx
import onnxruntime
from google.protobuf.message import DecodeError, Message
from onnx import helper, numpy_helper

from domcon_app.common.errors import DomconError
from domcon_app.common.version import __version__

ML = "ai.onnx.ml"
_STANDARD = ("", "ai.onnx", ML)


class Builder:
    """Collects nodes. Arrays given as inputs become constants."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.graph = onnx.GraphProto(name="domcon")

    def add(self, op: str, *inputs: str | np.ndarray, output: str = "", **attributes: Any) -> str:
        output = output or f"{self.prefix}/{len(self.graph.node)}"
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        self.graph.node.append(helper.make_node(op, names, [output], **attributes))
        return output

    def input(self, name: str, kind: int, width: int) -> str:
        self.graph.input.append(helper.make_tensor_value_info(name, kind, [None, width]))
        return name

    def output(self, name: str, kind: int, *shape: int) -> None:
        self.graph.output.append(helper.make_tensor_value_info(name, kind, [None, *shape]))

    def model(self) -> onnx.ModelProto:
        # Old versions on purpose: any runtime of recent years reads them.
        return helper.make_model(
            self.graph,
            ir_version=8,
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(ML, 3)],
            producer_name="domcon",
            producer_version=__version__,
        )

    def _constant(self, array: np.ndarray) -> str:
        name = f"{self.prefix}/constant{len(self.graph.initializer)}"
        self.graph.initializer.append(numpy_helper.from_array(array, name))
        return name


def attributes(node: onnx.NodeProto) -> dict[str, Any]:
    """A node's attributes as plain values, texts and arrays."""

    def plain(value: Any) -> Any:
        if isinstance(value, list) and value and isinstance(value[0], bytes):
            return [plain(one) for one in value]
        if isinstance(value, onnx.TensorProto):
            return numpy_helper.to_array(value)
        return value.decode(errors="replace") if isinstance(value, bytes) else value

    return {one.name: plain(helper.get_attribute_value(one)) for one in node.attribute}


def constants(graph: onnx.GraphProto) -> dict[str, onnx.TensorProto]:
    return {tensor.name: tensor for tensor in graph.initializer}


def metadata(model: onnx.ModelProto) -> dict[str, str]:
    return {entry.key: entry.value for entry in model.metadata_props}


def behind(graph: onnx.GraphProto, tensors: Iterable[str], until: str = "") -> list[onnx.NodeProto]:
    """The nodes that these tensors are made by, in order, back to the operator `until`."""
    wanted, nodes = set(tensors), []
    for node in reversed(graph.node):
        if wanted.intersection(node.output):
            nodes.append(node)
            wanted.update(() if until and node.op_type.startswith(until) else node.input)
    return nodes[::-1]


def read_graph(raw: bytes, name: str) -> onnx.ModelProto:
    """Parse a model, and refuse one that would read other files or run code."""
    try:
        model = onnx.ModelProto.FromString(raw)
    except DecodeError:
        model = onnx.ModelProto()
    if not model.graph.node:
        raise DomconError(
            f"{name} is not an ONNX model, nor one that XGBoost, LightGBM or CatBoost saved with "
            "save_model, or it is damaged. Convert others with skl2onnx or torch.onnx.export. "
            "Pickles and torch files can run code, so they are never opened."
        )
    local = {(function.domain, function.name) for function in model.functions}
    for part in _parts(model):
        if isinstance(part, onnx.TensorProto) and (part.data_location or part.external_data):
            raise DomconError(
                f"{name} keeps its weights in other files, which are never read. Save it as one "
                "file: external_data=False in torch.onnx.export, or onnx.save(onnx.load(…), …)."
            )
        if isinstance(part, onnx.NodeProto) and (
            part.op_type == "Loop"
            or not (part.domain in _STANDARD or (part.domain, part.op_type) in local)
        ):
            raise DomconError(
                f'{name} uses the operator "{part.op_type}", which could run code of its own. '
                "Export the model with standard ONNX operators and without loops."
            )
    return model


def _parts(message: Message) -> Iterator[Message]:
    yield message
    for field, value in message.ListFields():
        if field.message_type is not None:
            for part in [value] if isinstance(value, Message) else value:
                yield from _parts(part)


def session(model: onnx.ModelProto, name: str) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = min(4, os.cpu_count() or 1)
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        # The fallback to other providers would print to standard output.
        return onnxruntime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"], enable_fallback=False
        )
    except Exception as error:  # onnxruntime's errors share no base class
        # skl2onnx writes such a graph, without a warning, from a DataFrame of mixed number types.
        mixed = " Convert it again with every numeric input as float32." * (
            "bound to different types" in str(error)
        )
        raise DomconError(f"onnxruntime cannot load {name}: {error}{mixed}") from error
