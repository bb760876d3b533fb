"""Reading the layers out of a plain linear or ReLU graph.

The graph is evaluated in double precision on a basis: an origin, and rows that each differ from it
in one feature. Only operators under which a tensor stays a sum of one term a feature, linear in
numbers, are followed, so its values on the basis determine it everywhere. Each ReLU closes a layer
and starts a new basis. Tensors are kept flat, as [basis row, cell].
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Literal

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

from domcon_app.models.model import Layers
from domcon_app.models.network import layer_through, unit_inputs
from domcon_app.models.onnx.graphs import attributes
from domcon_app.models.unreadable import Unreadable, need

_RESHAPES = {"Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Dropout"}
_ARITHMETIC = {
    "Add": np.add,
    "Sum": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": np.divide,
}
_LOGIC: dict[str, Callable] = {
    "IsNaN": np.isnan,
    "Where": np.where,
    "Equal": np.equal,
    "And": np.logical_and,
    "Or": np.logical_or,
    "Not": np.invert,
}
_CELLWISE = {"Cast", "Imputer", "OneHotEncoder", "LabelEncoder"}


@dataclass(frozen=True, eq=False)
class Traced:
    cells: np.ndarray
    closed: tuple[np.ndarray, ...] = ()
    """The tensors that went into the ReLUs before it."""
    stage: Literal["linear", "sigmoid", "ranked", "chosen"] = "linear"
    """What has been made of `cells` since: their sigmoids, scores in their order, or a class."""


Value = Traced | np.ndarray


def trace(
    graph: onnx.GraphProto,
    output: str,
    feeds: dict[str, np.ndarray],
    owners: np.ndarray,
    categorical: np.ndarray,
) -> Layers:
    """The layers behind `output`, in the form of `UserModel.read_layers`."""
    try:
        with np.errstate(all="ignore"):
            traced = _Tracer(graph, feeds, owners, categorical).traced(output)
        first, *later = (cells.astype(float) for cells in (*traced.closed, traced.cells))
    except (ValueError, TypeError, LookupError, RecursionError) as error:
        raise Unreadable from error
    return ((first.T, np.zeros(first.shape[1])), *map(layer_through, later))


class _Tracer:
    def __init__(
        self,
        graph: onnx.GraphProto,
        feeds: dict[str, np.ndarray],
        owners: np.ndarray,
        categorical: np.ndarray,
    ) -> None:
        self.nodes = {name: node for node in graph.node for name in node.output}
        self.values: dict[str, Value] = {
            t.name: numpy_helper.to_array(t) for t in graph.initializer
        }
        self.values |= {name: Traced(cells) for name, cells in feeds.items()}
        self.owners, self.categorical = owners, categorical

    def value(self, name: str) -> Value:
        if name not in self.values:
            self.values[name] = self._run(self.nodes[name], name)
        return self.values[name]

    def traced(self, name: str) -> Traced:
        value = self.value(name)
        if not isinstance(value, Traced):
            raise Unreadable
        return value

    def _run(self, node: onnx.NodeProto, name: str) -> Value:
        op, given = node.op_type, attributes(node)
        if op == "Constant":
            return np.asarray(next(iter(given.values())))
        if op in _RESHAPES:
            return self.value(node.input[0])
        inputs = [self.value(one) for one in node.input if one]
        tensors = [one for one in inputs if isinstance(one, Traced)]
        if not tensors:
            need(op in ("Cast", "Transpose"))
            return np.transpose(inputs[0]) if op == "Transpose" else inputs[0]  # type: ignore[arg-type]
        traced = tensors[0]
        need(all(one.stage == traced.stage and _same_depth(one, traced) for one in tensors))
        cells = [one.cells if isinstance(one, Traced) else one for one in inputs]
        if op == "Concat":
            need(len(tensors) == len(inputs) and traced.stage in ("linear", "sigmoid"))
            return replace(traced, cells=np.hstack(cells))
        if traced.stage != "linear":
            return _head(op, given, traced, inputs)
        if op == "Relu":
            return Traced(unit_inputs(traced.cells.shape[1]), (*traced.closed, traced.cells))
        if op in ("Softmax", "LogSoftmax", "ArgMax"):
            need(given.get("axis", 0 if op == "ArgMax" else 1) in (1, -1))
            return replace(traced, stage="chosen" if op == "ArgMax" else "ranked")
        if op == "Sigmoid":
            # Several sigmoids can all round to 1, and then no longer rank as their logits do.
            need(traced.cells.shape[1] == 1)
            return replace(traced, stage="sigmoid")
        if op == "Round":
            # Only the rounding that settles ties in domcon's own exports is too fine to matter.
            product = self.nodes[node.input[0]]
            need(product.op_type == "Mul" and np.all(self.value(product.input[1]) >= 2.0**40))  # type: ignore[operator]
            return replace(self.traced(product.input[0]), stage="ranked")
        if op == "LinearClassifier":
            need(name == node.output[0])
            return replace(traced, cells=_linear(op, given, cells), stage="chosen")
        if op in _ARITHMETIC:
            need(op in ("Add", "Sub", "Sum") or len(tensors) == 1)
            need(op != "Div" or inputs[0] is traced)
            flat = [one.cells if isinstance(one, Traced) else one.ravel() for one in inputs]
            return replace(traced, cells=reduce(_ARITHMETIC[op], flat))
        if op in _CELLWISE or op in _LOGIC:
            return replace(traced, cells=self._cellwise(op, given, tensors, cells))
        need(tensors == inputs[:1])
        return replace(traced, cells=_linear(op, given, cells))

    def _cellwise(self, op: str, given: dict, tensors: list[Traced], cells: list) -> np.ndarray:
        """Operators that are not linear, and so may look at only one category or one gap."""
        first = cells[0]
        if op == "Cast" and given["to"] in (TensorProto.FLOAT, TensorProto.DOUBLE):
            return first.astype(float)
        need(not tensors[0].closed)
        imputed = np.array(
            given.get("imputed_value_floats") or given.get("imputed_value_int64s", 0)
        )
        replaced = given.get("replaced_value_float", given.get("replaced_value_int64", 0))
        on_gaps = op in ("IsNaN", "Where") or (op == "Imputer" and np.isnan(replaced))
        self._one_feature_a_cell(tensors, numbers=on_gaps or first.dtype == bool)
        if op in _LOGIC:
            return _LOGIC[op](*cells)
        match op:
            case "Imputer":
                return np.where(np.isnan(first) if on_gaps else first == replaced, imputed, first)
            case "Cast":
                need(given["to"] in (TensorProto.INT64, TensorProto.INT32))
                return np.trunc(first.astype(float))
            case "OneHotEncoder":
                known = np.array(given.get("cats_strings") or given["cats_int64s"], dtype=object)
                return (first[:, :, None] == known).reshape(len(first), -1).astype(float)
        keys, values = (
            next(value for key, value in given.items() if key.startswith(prefix))
            for prefix in ("keys_", "values_")
        )
        usual = {str: "_Unused", int: -1, float: 0.0}[type(values[0])]
        field = {str: "default_string", int: "default_int64", float: "default_float"}
        table, default = dict(zip(keys, values, strict=True)), given.get(field[type(usual)], usual)
        coded = [table.get(cell, default) for cell in first.ravel()]
        return np.array(coded, object if isinstance(usual, str) else float).reshape(first.shape)

    def _one_feature_a_cell(self, tensors: list[Traced], numbers: bool) -> None:
        varies = np.zeros((len(self.owners), 1), dtype=bool)
        for cells in (traced.cells for traced in tensors):
            both_missing = (cells[1:] != cells[1:]) & (cells[0] != cells[0])
            varies = varies | ((cells[1:] != cells[0]) & ~both_missing)
        for column in varies.T:
            features = np.unique(self.owners[column])
            need(len(features) <= 1 and (numbers or self.categorical[features].all()))


def _same_depth(one: Traced, other: Traced) -> bool:
    return list(map(id, one.closed)) == list(map(id, other.closed))


def _linear(op: str, given: dict[str, Any], cells: list[np.ndarray]) -> np.ndarray:
    first, rest = cells[0], cells[1:]
    match op:
        case "MatMul":
            return first @ rest[0].reshape(first.shape[1], -1)
        case "Gemm":
            need(not given.get("transA"))
            weights = rest[0].T if given.get("transB") else rest[0]
            product = given.get("alpha", 1.0) * first @ weights
            return product + (given.get("beta", 1.0) * rest[1].ravel() if rest[1:] else 0.0)
        case "LinearClassifier":
            weights = np.reshape(given["coefficients"], (-1, first.shape[1]))
            return first @ weights.T + np.array(given.get("intercepts", 0.0))
        case "Scaler":
            return (first - np.array(given.get("offset", 0.0))) * np.array(given.get("scale", 1.0))
        case "BatchNormalization":
            scale, bias, mean, variance = (one.astype(float) for one in rest)
            return (first - mean) / np.sqrt(variance + given.get("epsilon", 1e-5)) * scale + bias
        case "Neg":
            return -first
        case "ArrayFeatureExtractor" | "Gather":
            need(op != "Gather" or given.get("axis", 0) != 0)
            return first[:, rest[0].ravel()]
        case "Slice":
            need(len(rest) > 2 and rest[2].size == 1 and rest[2].item() != 0)
            return first[:, rest[0].item() : rest[1].item() : rest[3].item() if rest[3:] else 1]
    raise Unreadable


def _head(op: str, given: dict[str, Any], traced: Traced, inputs: list[Value]) -> Traced:
    """What may follow the last layer without changing which class wins."""
    if traced.stage == "chosen":
        need(op in ("Cast", "ArrayFeatureExtractor", "Gather", "LabelEncoder"))
        return traced
    if op == "Sub" and traced.stage == "sigmoid":
        need(isinstance(inputs[0], np.ndarray) and (inputs[0] == 1).all())
        return replace(traced, cells=-traced.cells)
    if op == "ArgMax":
        need(given.get("axis", 0) in (1, -1))
        cells = traced.cells
        need(traced.stage == "ranked" or np.array_equal(cells[:, :1], -cells[:, 1:]))
        return replace(traced, stage="chosen")
    need(op == "Cast" and given["to"] in (TensorProto.FLOAT, TensorProto.DOUBLE))
    return traced
