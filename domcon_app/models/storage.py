"""A model as bytes for a project file: arrays and JSON in NumPy's archive format, no pickle."""

import io
import json
import zipfile
import zlib

import numpy as np

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import quiet
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Schema
from domcon_app.models.cutoff import uncut, with_cutoff
from domcon_app.models.encoding import Encoding
from domcon_app.models.file_check import check_file
from domcon_app.models.matching.user_model import UserModel
from domcon_app.models.model import Model, ModelSettings
from domcon_app.models.network import Network
from domcon_app.models.onnx.graphs import read_graph
from domcon_app.models.training.trees import Trees
from domcon_app.models.user_files import model_in

_ENCODING = ("offset", "scale", "fill")


def model_bytes(model: Model) -> bytes:
    about: dict[str, object] = {
        "name": model.name,
        "notices": model.notices,
        "table": _outline(model.encoding.schema),
    }
    cutoff, model = model.cutoff, uncut(model)
    arrays = {key: getattr(model.encoding, key) for key in _ENCODING}
    if cutoff is not None and not cutoff.own:
        about |= {"threshold": cutoff.threshold, "positive": cutoff.positive}
    if isinstance(model, UserModel) and model.raw:
        own = model.settings
        about = {"positive": own.positive, "columns": own.columns, "codes": own.codes} | about
        arrays["own"] = np.frombuffer(model.raw, np.uint8)
    elif isinstance(model, Trees):
        arrays["trees"] = np.frombuffer(model.graph.SerializeToString(), np.uint8)
    elif isinstance(model, Network):
        for depth, (weights, biases) in enumerate(model.layers):
            arrays |= {f"weights{depth}": weights, f"biases{depth}": biases}
    else:
        raise DomconError(
            f"{model.name} is Python code, which a project never holds. Save it as a file first."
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
    settings = ModelSettings(
        threshold=about.get("threshold"),
        positive=about.get("positive"),
        columns=tuple(about.get("columns", ())),
        codes=tuple((column, tuple(own)) for column, own in about.get("codes", ())),
    )
    # Version 1 projects call it "onnx".
    if (file := arrays.get("own", arrays.get("onnx"))) is not None:
        check_file(file.tobytes(), name, quiet)
        return model_in(file.tobytes(), name, train, settings)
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
    return with_cutoff(model, train, settings.threshold, settings.positive)


def _outline(schema: Schema) -> list:
    return [list(schema.classes), *([one.name, *one.values] for one in schema.features)]
