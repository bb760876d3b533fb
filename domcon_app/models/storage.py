"""A model as bytes for a project file: arrays and JSON in NumPy's archive format, no pickle."""

import io
import json
import zipfile
import zlib

import numpy as np

from domcon_app.common.errors import DomconError
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Schema
from domcon_app.models.encoding import Encoding
from domcon_app.models.model import Model
from domcon_app.models.network import Network
from domcon_app.models.onnx_model import OnnxModel, onnx_from_bytes
from domcon_app.models.runtime import read_graph
from domcon_app.models.trees import Trees

_ENCODING = ("offset", "scale", "fill")


def model_bytes(model: Model) -> bytes:
    about = {"name": model.name, "notices": model.notices, "table": _outline(model.encoding.schema)}
    arrays = {key: getattr(model.encoding, key) for key in _ENCODING}
    if isinstance(model, OnnxModel):
        arrays["onnx"] = np.frombuffer(model.raw, np.uint8)
    elif isinstance(model, Trees):
        arrays["trees"] = np.frombuffer(model.graph.SerializeToString(), np.uint8)
    elif model.layers is not None:
        for depth, (weights, biases) in enumerate(model.layers):
            arrays |= {f"weights{depth}": weights, f"biases{depth}": biases}
    else:
        raise DomconError(
            f"{model.name} is Python code, which a project never holds. Convert it to ONNX first."
        )
    buffer = io.BytesIO()
    np.savez_compressed(buffer, about=np.array(json.dumps(about)), **arrays)
    return buffer.getvalue()


def model_from_bytes(raw: bytes, train: Dataset) -> Model:
    try:
        with np.load(io.BytesIO(raw), allow_pickle=False) as archive:
            return _model(dict(archive), train)
    except (ValueError, TypeError, LookupError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise DomconError("The saved model is damaged. Train or open the model again.") from error


def _model(arrays: dict[str, np.ndarray], train: Dataset) -> Model:
    about = json.loads(arrays["about"].item())
    name, notices = str(about["name"]), tuple(map(str, about["notices"]))
    if "onnx" in arrays:
        return onnx_from_bytes(arrays["onnx"].tobytes(), name, train)
    if about["table"] != _outline(train.schema):
        raise DomconError(
            f"The saved {name} was trained on other features, categories or classes than this "
            "table has. Train it again."
        )
    encoding = Encoding(train.schema, *(arrays[key] for key in _ENCODING))
    model: Model
    if "trees" in arrays:
        model = Trees(name, encoding, read_graph(arrays["trees"].tobytes(), name), notices)
    else:
        depths = range(sum(key.startswith("weights") for key in arrays))
        layers = tuple((arrays[f"weights{depth}"], arrays[f"biases{depth}"]) for depth in depths)
        model = Network(name, encoding, layers, notices)
    if model.scores(train.rows[:1]).shape[1] != len(train.schema.classes):
        raise ValueError("the scores do not fit the classes")
    return model


def _outline(schema: Schema) -> list:
    return [list(schema.classes), *([one.name, *one.values] for one in schema.features)]
