"""Matching an ONNX graph's inputs to a table's columns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import onnx
from onnx import helper

from domcon_app.common.errors import DomconError
from domcon_app.common.wording import quoted
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Schema, number_text
from domcon_app.models.runtime import attributes
from domcon_app.models.wiring import Wire, Wiring, matrix, plain

# What a missing category may have been called when the model was trained.
GAP_SPELLINGS = ("", "?", "nan", "none", "na", "n/a", "null", "<na>")


@dataclass(frozen=True)
class Input:
    name: str
    dtype: np.dtype
    batch: int | None
    """The number of rows that it insists on."""
    shape: tuple[int, ...]
    """With -1 for whatever is not fixed."""
    width: int | None
    wires: tuple[Wire, ...] = ()

    @classmethod
    def of(cls, info: onnx.ValueInfoProto, model: str, alone: bool) -> "Input":
        tensor = info.type.tensor_type
        if not tensor.elem_type:
            raise DomconError(f'The input "{info.name}" of {model} is not a tensor of cells.')
        dtype = np.dtype(helper.tensor_dtype_to_np_dtype(tensor.elem_type))
        shape = tuple(dim.dim_value or -1 for dim in tensor.shape.dim) or (-1, -1)
        if alone and len(shape) == 1 and shape[0] > 1:
            return cls(info.name, dtype, 1, shape, shape[0])
        width = None if -1 in shape[1:] else math.prod(shape[1:])
        return cls(info.name, dtype, None if shape[0] < 0 else shape[0], shape, width)

    @property
    def text(self) -> bool:
        return self.dtype == object

    def cells(self, rows: np.ndarray) -> np.ndarray:
        """[row, column], as texts or in double precision."""
        cells = matrix(self.wires, rows)
        if self.text:
            cells = cells.astype(object)
            for column in (at for at, wire in enumerate(self.wires) if not wire.text):
                cells[:, column] = [number_text(cell) for cell in cells[:, column]]
        return cells

    def batches(self, rows: np.ndarray, count: int) -> list[np.ndarray]:
        """The tensors for `count` runs of equally many rows."""
        cells = self.cells(rows)
        if self.dtype.kind in "iub" and np.isnan(cells).any():
            raise DomconError(f'The model\'s input "{self.name}" cannot hold a missing cell.')
        pieces = np.split(cells.astype(self.dtype, copy=False), count)
        return pieces if self.width is None else [piece.reshape(self.shape) for piece in pieces]


def match_inputs(
    graph: onnx.GraphProto, train: Dataset, model: str
) -> list[tuple[list[Input], tuple[str, ...]]]:
    """The ways in which the table could feed the graph, each with its notices."""
    constants = {tensor.name for tensor in graph.initializer}
    infos = [info for info in graph.input if info.name not in constants]
    inputs, wiring = [Input.of(info, model, len(infos) == 1) for info in infos], Wiring(train)
    if not inputs:
        raise DomconError(f"{model} has no inputs.")
    ways: dict[str, list[Sequence[Wire]]]
    narrow = all(one.width in (1, None) for one in inputs)
    if narrow and (len(inputs) > 1 or wiring.find(inputs[0].name)):
        wires = wiring.require([one.name for one in inputs], model)
        ways = {"The model's inputs are matched to columns by name.": [[wire] for wire in wires]}
    elif len(inputs) == 1 and not inputs[0].text:
        ways = {
            f"The model's one input is taken to be, in real units: {text}.": [wires]
            for text, wires in wiring.matrices(inputs[0].width, model).items()
        }
    else:
        text = "The model's inputs are taken to hold the features of their kind, in order."
        ways = {text: _by_kind(inputs, wiring, model)}
    matched = []
    for text, groups in ways.items():
        notices = [text]
        fed = [
            replace(one, wires=tuple(_typed(one, w, graph, train.schema, notices) for w in wires))
            for one, wires in zip(inputs, groups, strict=True)
        ]
        used = {wire.position for one in fed for wire in one.wires}
        if unused := [name for at, name in enumerate(train.schema.names) if at not in used]:
            notices.append(f"The model does not use {quoted(unused)}.")
        matched.append((fed, tuple(notices)))
    return matched


def _by_kind(inputs: list[Input], wiring: Wiring, model: str) -> list[Sequence[Wire]]:
    """For one matrix of texts and at most one of numbers."""
    if sorted(one.text for one in inputs) in ([True], [False, True]):
        for wires in (wiring.features, [wire.as_numbers() or wire for wire in wiring.features]):
            groups = [
                [w for w in wires if w.text == one.text or len(inputs) == 1] for one in inputs
            ]
            if all(one.width in (None, len(g)) for one, g in zip(inputs, groups, strict=True)):
                return list(groups)
    wanted = ", ".join(f'"{one.name}" ({one.width or "any number of"} columns)' for one in inputs)
    raise DomconError(
        f"{model} takes {wanted}, which does not fit the table's {len(wiring.features)} feature "
        "columns. Export it with one named input a column."
    )


def _typed(one: Input, wire: Wire, graph: onnx.GraphProto, schema: Schema, notices: list) -> Wire:
    """The column as the input wants it: as texts in the model's spelling, or as numbers."""
    if one.text:
        return _respelt(wire, _vocabulary(graph, one.name), notices) if wire.text else wire
    if wire.as_numbers() is None:
        notices.append(
            f'The model takes numbers for "{wire.name}": its categories are given as 0, 1, … in '
            "their sorted order."
        )
    wire = wire.as_codes()
    if (
        one.dtype.kind in "iub"
        and wire.table is None
        and schema.features[wire.position or 0].decimals
    ):
        raise DomconError(
            f'The model takes whole numbers for "{wire.name}", but that column holds fractions.'
        )
    return wire


def _vocabulary(graph: onnx.GraphProto, name: str) -> list[str]:
    """The texts that the graph compares an input with."""
    reached = {name}
    words: list[str] = []
    for node in graph.node:
        if reached.intersection(node.input):
            found = attributes(node)
            known = found.get("cats_strings") or found.get("keys_strings") or []
            words += known
            if not known or "values_strings" in found:
                reached.update(node.output)
    return words


def _respelt(wire: Wire, words: list[str], notices: list[str]) -> Wire:
    assert wire.table is not None
    values = list(wire.table[:-1])
    spellings = {plain(word): word for word in words} | {word: word for word in words}
    spelt = [spellings.get(value, spellings.get(plain(value))) for value in values]
    unknown = [value for value, word in zip(values, spelt, strict=True) if word is None]
    if words and unknown:
        if len(unknown) == len(values):
            raise DomconError(
                f'The model knows "{wire.name}" as {quoted(words)}, but the table holds '
                f"{quoted(values)}. Open the table that the model was trained on."
            )
        notices.append(f'The model has never seen {quoted(unknown)} in "{wire.name}".')
    gaps = (spellings.get(gap) for gap in GAP_SPELLINGS)
    gap = next((word for word in gaps if word is not None and word not in spelt), "")
    cells = [value if word is None else word for value, word in zip(values, spelt, strict=True)]
    return replace(wire, table=np.array([*cells, gap], dtype=object))
