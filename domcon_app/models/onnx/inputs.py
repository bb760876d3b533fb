"""Matching an ONNX graph's inputs to a table's columns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import onnx
from onnx import helper

from domcon_app.common.errors import DomconError
from domcon_app.common.wording import quoted
from domcon_app.data.schema import Schema, number_text
from domcon_app.models.matching.columns import ModelColumn, TableColumns, matrix
from domcon_app.models.onnx.graphs import attributes, constants


@dataclass(frozen=True)
class GraphInput:
    name: str
    dtype: np.dtype
    batch: int | None
    """The number of rows that it insists on."""
    shape: tuple[int, ...]
    """With -1 for whatever is not fixed."""
    width: int | None
    columns: tuple[ModelColumn, ...] = ()

    @classmethod
    def of(cls, info: onnx.ValueInfoProto, model: str, alone: bool) -> "GraphInput":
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
        cells = matrix(self.columns, rows)
        if self.text:
            cells = cells.astype(object)
            for at in (at for at, column in enumerate(self.columns) if not column.text):
                cells[:, at] = [number_text(cell) for cell in cells[:, at]]
        return cells

    def batches(self, rows: np.ndarray, count: int) -> list[np.ndarray]:
        """The tensors for `count` runs of equally many rows."""
        cells = self.cells(rows)
        if self.dtype.kind in "iub" and np.isnan(cells).any():
            raise DomconError(f'The model\'s input "{self.name}" cannot hold a missing cell.')
        pieces = np.split(cells.astype(self.dtype, copy=False), count)
        return pieces if self.width is None else [piece.reshape(self.shape) for piece in pieces]


def match_inputs(
    graph: onnx.GraphProto, offered: TableColumns, model: str
) -> list[tuple[list[GraphInput], tuple[str, ...]]]:
    """The ways in which the table could feed the graph, each with its notices."""
    fixed = constants(graph)
    infos = [info for info in graph.input if info.name not in fixed]
    inputs = [GraphInput.of(info, model, len(infos) == 1) for info in infos]
    if not inputs:
        raise DomconError(f"{model} has no inputs.")
    ways: dict[str, list[Sequence[ModelColumn]]]
    narrow = all(one.width in (1, None) for one in inputs)
    if narrow and (len(inputs) > 1 or offered.find(inputs[0].name)):
        names = [one.name for one in inputs]
        columns = offered.named(len(inputs), model) or offered.require(names, model)
        ways = {"The model's inputs are matched to columns by name.": [[one] for one in columns]}
    elif len(inputs) == 1 and not inputs[0].text:
        ways = {
            f"The model's one input is taken to be, in real units: {text}.": [columns]
            for text, columns in offered.matrices(inputs[0].width, model).items()
        }
    else:
        text = "The model's inputs are taken to hold the features of their kind, in order."
        ways = {text: _by_kind(inputs, offered, model)}
    matched = []
    for text, groups in ways.items():
        notices, fed = [text], []
        for one, group in zip(inputs, groups, strict=True):
            typed = (_typed(one, column, graph, offered.schema, notices) for column in group)
            fed.append(replace(one, columns=tuple(typed)))
        used = {column.position for one in fed for column in one.columns}
        if unused := [name for at, name in enumerate(offered.schema.names) if at not in used]:
            notices.append(f"The model does not use {quoted(unused)}.")
        matched.append((fed, tuple(notices)))
    return matched


def _by_kind(
    inputs: list[GraphInput], offered: TableColumns, model: str
) -> list[Sequence[ModelColumn]]:
    """For one matrix of texts and at most one of numbers."""
    if sorted(one.text for one in inputs) in ([True], [False, True]):
        mixed = [column.as_numbers() or column for column in offered.features]
        for columns in (offered.features, mixed):
            groups = [
                [w for w in columns if w.text == one.text or len(inputs) == 1] for one in inputs
            ]
            if all(one.width in (None, len(g)) for one, g in zip(inputs, groups, strict=True)):
                return list(groups)
    wanted = ", ".join(f'"{one.name}" ({one.width or "any number of"} columns)' for one in inputs)
    raise DomconError(
        f"{model} takes {wanted}, which does not fit the table's {len(offered.features)} feature "
        "columns. Export it with one named input a column."
    )


def _typed(
    one: GraphInput, column: ModelColumn, graph: onnx.GraphProto, schema: Schema, notices: list
) -> ModelColumn:
    """The column as the input wants it: as texts in the model's spelling, or as numbers."""
    feature = schema.features[column.position or 0]
    if not one.text:
        column = column.as_codes()
        if one.dtype.kind in "iub" and column.table is None and feature.decimals:
            raise DomconError(
                f'The model takes whole numbers for "{column.name}", but that column holds '
                "fractions."
            )
    elif column.text:
        words, imputed = _vocabulary(graph, one.name)
        column = column.respelt(words, feature.has_missing and imputed is None, notices)
        assert column.table is not None
        gap = column.table[-1] if imputed is None else imputed
        column = column.with_gap(gap if isinstance(gap, str) else "")
    return column


def _vocabulary(graph: onnx.GraphProto, name: str) -> tuple[list[str], str | None]:
    """The texts that the graph compares an input with, and the one that it replaces, if any."""
    reached, imputed = {name}, None
    words: list[str] = []
    for node in graph.node:
        if reached.intersection(node.input):
            found = attributes(node)
            known = found.get("cats_strings") or found.get("keys_strings") or []
            # skl2onnx's imputer for texts looks up one word, and gives any other a default.
            if node.op_type == "LabelEncoder" and len(known) == 1 and not words:
                imputed, known = known[0], []
            words += known
            if not known or "values_strings" in found:
                reached.update(node.output)
    return words, imputed
