"""A model as an ONNX graph that takes the table's real columns and gives a label and scores."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper

from domcon_app.common.errors import DomconError
from domcon_app.common.files import replacing
from domcon_app.models.cutoff import uncut
from domcon_app.models.encoding import Encoding
from domcon_app.models.model import Cutoff, Model
from domcon_app.models.network import TIE_GRID, Network
from domcon_app.models.onnx.graphs import ML, Builder, metadata
from domcon_app.models.onnx.model import OnnxModel, without_maps
from domcon_app.models.training.trees import INPUTS, SCORES, SUMS, Trees


def exportable(model: Model) -> bool:
    """Whether it is trained here or is ONNX already. Another library's model stays its own."""
    return isinstance(uncut(model), Network | Trees | OnnxModel)


def export_onnx(model: Model, path: str | Path) -> None:
    """A model that was opened from an ONNX file is written as it came, but for a new cut-off."""
    base = uncut(model)
    if not exportable(model):
        raise DomconError(
            f"{model.name} cannot be saved as ONNX from here. Convert it with skl2onnx, "
            "onnxmltools or torch.onnx.export."
        )
    if not isinstance(base, OnnxModel):
        raw = _graph(model).SerializeToString()
    elif model.cutoff is None or model.cutoff.own:
        raw = base.raw
    else:
        raw = _with_cutoff(base, model.cutoff).SerializeToString()
    with replacing(path) as scratch:
        scratch.write_bytes(raw)


def _graph(model: Model) -> onnx.ModelProto:
    build, schema, base = Builder("domcon/export"), model.encoding.schema, uncut(model)
    blocks = [block for at in range(len(schema)) for block in _encoded(build, model.encoding, at)]
    if isinstance(base, Trees):
        core = base.graph.graph
        build.add("Concat", *blocks, axis=1, output=INPUTS)
        build.graph.node.extend(core.node)
        build.graph.initializer.extend(core.initializer)
        scores, ranks = SCORES, SUMS
    else:
        assert base.layers is not None
        scores = build.add("Concat", *blocks, axis=1)
        for depth, (weights, biases) in enumerate(base.layers):
            inputs = build.add("Relu", scores) if depth else scores
            scores = build.add("Gemm", inputs, weights, biases, transB=1)
        ranks = build.add("Round", build.add("Mul", scores, np.array(TIE_GRID)))
    taken, classes = {one.name for one in build.graph.input}, schema.classes
    if (cutoff := model.cutoff) is None:
        best = build.add("ArgMax", ranks, axis=1, keepdims=0)
    else:
        shares = build.add("Softmax", scores, axis=1)
        best = _cut(build, shares, classes.index(cutoff.positive), len(classes), cutoff.threshold)
    _label(build, classes, best, _free("label", taken))
    scores = build.add("Identity", scores, output=_free("scores", taken))
    build.output(scores, TensorProto.DOUBLE, len(classes))
    return _described(build.model(), model.name, classes, cutoff)


def _label(build: Builder, classes: Sequence[str], best: str, output: str) -> None:
    build.add("Gather", np.array(classes, dtype=object), best, output=output)
    build.output(output, TensorProto.STRING)


def _cut(build: Builder, measures: str, positive: int, width: int, threshold: float) -> str:
    """[row]: `positive` where its measure reaches the threshold, else the highest of the others."""
    own = build.add("Gather", measures, np.array(positive), axis=1)
    others = build.add("Add", measures, np.where(np.arange(width) == positive, -np.inf, 0.0))
    rival = build.add("ArgMax", others, axis=1, keepdims=0)
    below = build.add("Less", own, np.array(threshold))
    return build.add("Where", below, rival, np.array(positive))


def _with_cutoff(model: OnnxModel, cutoff: Cutoff) -> onnx.ModelProto:
    """The user's graph, with the table's class by the cut-off in place of its own label."""
    proto, build = without_maps(model.proto), Builder(f"domcon/cutoff{len(model.proto.graph.node)}")
    classes = [model.encoding.schema.classes[at] for at in model.positions]
    width, positive = len(classes), classes.index(cutoff.positive)
    sample = model.run(model.stand_ins.put(model.probes[:1]))
    assert sample is not None
    values = build.add("Cast", model.outputs["values"], to=TensorProto.DOUBLE)
    values = build.add("Reshape", values, np.array([-1, sample.shape[1]]))
    if sample.shape[1] == 1:
        first = build.add("Neg", values) if model.points else build.add("Sub", np.ones(()), values)
        values = build.add("Concat", first, values, axis=1)
    as_given = model.points or model.gives_probabilities
    if not as_given:
        values = build.add("Softmax", values, axis=1)
    values = build.add("Gather", values, np.arange(width)[:: model.sign], axis=1)
    threshold = float(sample.dtype.type(cutoff.threshold)) if as_given else cutoff.threshold
    best = _cut(build, values, positive, width, threshold)
    graph = proto.graph
    taken = {one.name for one in graph.input}.union(*(node.output for node in graph.node))
    _label(build, classes, best, _free("decision", taken))
    kept = [one for one in graph.output if one.name == model.outputs["values"]]
    del graph.output[:]
    graph.output.extend([*build.graph.output, *kept])
    graph.node.extend(build.graph.node)
    graph.initializer.extend(build.graph.initializer)
    # The operators added here need at least this version, which a graph of trees alone may lack.
    standard = [one for one in proto.opset_import if one.domain in ("", "ai.onnx")]
    for one in standard or [proto.opset_import.add()]:
        one.version = max(one.version, 9)
    proto.ir_version = max(proto.ir_version, 4)
    return _described(proto, model.name, classes, cutoff)


def _described(
    proto: onnx.ModelProto, name: str, classes: Sequence[str], cutoff: Cutoff | None
) -> onnx.ModelProto:
    about = metadata(proto) | {"model": name, "classes": json.dumps(classes)}
    if cutoff is not None:
        about |= {"positive": cutoff.positive, "threshold": repr(float(cutoff.threshold))}
    helper.set_model_props(proto, about)
    return proto


def _free(name: str, taken: set[str]) -> str:
    return _free(f"{name}_", taken) if name in taken else name


def _encoded(build: Builder, encoding: Encoding, position: int) -> list[str]:
    """One feature's inputs, and the nodes that do to them exactly what `Encoding.encode` does."""
    feature = encoding.schema.features[position]

    def number(name: str, fill: float) -> str:
        cell = build.input(name, TensorProto.DOUBLE, 1)
        # An infinite cell is read as a missing one, and less itself it is NaN too.
        gap = build.add("IsNaN", build.add("Sub", cell, cell))
        for code in feature.unknown:
            gap = build.add("Or", gap, build.add("Equal", cell, np.array(float(code))))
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
