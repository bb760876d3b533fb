"""A model as an ONNX graph that takes the table's real columns and gives a label and scores."""

import json
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper

from domcon_app.common.errors import DomconError
from domcon_app.common.files import replacing
from domcon_app.models.encoding import Encoding
from domcon_app.models.model import Model
from domcon_app.models.network import TIE_GRID
from domcon_app.models.onnx_model import OnnxModel
from domcon_app.models.runtime import ML, Builder
from domcon_app.models.trees import INPUTS, SCORES, SUMS, Trees


def export_onnx(model: Model, path: str | Path) -> None:
    """A model that was opened from an ONNX file is written as it came."""
    raw = model.raw if isinstance(model, OnnxModel) else _graph(model)
    with replacing(path) as scratch:
        scratch.write_bytes(raw)


def _graph(model: Model) -> bytes:
    build, schema = Builder("domcon/export"), model.encoding.schema
    blocks = [block for at in range(len(schema)) for block in _encoded(build, model.encoding, at)]
    if isinstance(model, Trees):
        core = model.graph.graph
        build.add("Concat", *blocks, axis=1, output=INPUTS)
        build.graph.node.extend(core.node)
        build.graph.initializer.extend(core.initializer)
        scores, ranks = SCORES, SUMS
    elif model.layers is not None:
        scores = build.add("Concat", *blocks, axis=1)
        for depth, (weights, biases) in enumerate(model.layers):
            inputs = build.add("Relu", scores) if depth else scores
            scores = build.add("Gemm", inputs, weights, biases, transB=1)
        ranks = build.add("Round", build.add("Mul", scores, np.array(TIE_GRID)))
    else:
        raise DomconError(
            f"{model.name} is Python code, which cannot be saved as ONNX from here. "
            "Convert it with skl2onnx or torch.onnx.export."
        )
    taken = {one.name for one in build.graph.input}
    best = build.add("ArgMax", ranks, axis=1, keepdims=0)
    classes = np.array(schema.classes, dtype=object)
    label = build.add("Gather", classes, best, output=_free("label", taken))
    build.output(label, TensorProto.STRING)
    scores = build.add("Identity", scores, output=_free("scores", taken))
    build.output(scores, TensorProto.DOUBLE, len(classes))
    proto = build.model()
    helper.set_model_props(proto, {"model": model.name, "classes": json.dumps(schema.classes)})
    return proto.SerializeToString()


def _free(name: str, taken: set[str]) -> str:
    return _free(f"{name}_", taken) if name in taken else name


def _encoded(build: Builder, encoding: Encoding, position: int) -> list[str]:
    """One feature's inputs, and the nodes that do to them exactly what `Encoding.encode` does."""
    feature = encoding.schema.features[position]

    def number(name: str, fill: float) -> str:
        cell = build.input(name, TensorProto.DOUBLE, 1)
        # An infinite cell is read as a missing one, and less itself it is NaN too.
        gap = build.add("IsNaN", build.add("Sub", cell, cell))
        return build.add("Where", gap, np.array(fill), cell)

    if feature.one_hot:
        return [number(name, 0.0) for name in feature.one_hot]
    if not feature.categorical:
        cell = number(feature.name, encoding.fill[position])
        moved = build.add("Sub", cell, np.array(encoding.offset[position]))
        return [build.add("Div", moved, np.array(encoding.scale[position]))]
    text = build.input(feature.name, TensorProto.STRING, 1)
    if not feature.values:
        return []
    codes = {value: code for code, value in enumerate(feature.values)}
    # pandas spells the category 1 as "1.0" once its column has a gap.
    codes = {f"{v}.0": code for v, code in codes.items() if v.lstrip("-").isdecimal()} | codes
    code = build.add(
        "LabelEncoder", text, domain=ML, keys_strings=list(codes), values_int64s=[*codes.values()]
    )
    known = list(range(len(feature.values)))
    flags = build.add("OneHotEncoder", code, domain=ML, cats_int64s=known, zeros=1)
    return [build.add("Cast", build.add("Flatten", flags), to=TensorProto.DOUBLE)]
