import json
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pytest

from domcon_app.models.encoding import Encoding
from domcon_app.models.kinds import MODEL_KINDS, make_model
from domcon_app.models.model import ModelSettings
from domcon_app.models.network import Network
from domcon_app.models.onnx_export import export_onnx
from domcon_app.models.user_files import model_in, open_model
from tests.build import table
from tests.models.loans import frame_of, loans, shuffled


def run(path, columns):
    feed = {name: np.asarray(cells).reshape(-1, 1) for name, cells in columns.items()}
    return onnxruntime.InferenceSession(path).run(None, feed)


def on_the_boundary(model, rows, position):
    """Pairs of rows that differ by a billionth or so in one cell, and in their prediction."""
    low, high = rows.copy(), rows.copy()
    low[:, position], high[:, position] = 0.0, 6000.0
    for _ in range(38):
        middle = low.copy()
        middle[:, position] = (low[:, position] + high[:, position]) / 2
        same = (model.predict(middle) == model.predict(low))[:, None]
        low, high = np.where(same, middle, low), np.where(same, high, middle)
    assert (model.predict(low) != model.predict(high)).mean() > 0.5
    return np.concatenate([low, high])


@pytest.mark.parametrize("kind", MODEL_KINDS)
def test_onnxruntime_predicts_as_the_model_even_on_the_boundary(kind, tmp_path):
    data, path = loans(classes=3, gaps=True), tmp_path / "model.onnx"
    model = make_model(ModelSettings(kind, epochs=20), data)
    export_onnx(model, path)
    onnx.checker.check_model(path, full_check=True)
    rows = np.concatenate([shuffled(data), on_the_boundary(model, data.rows[:60], 2)])
    frame = frame_of(data, rows).fillna({"job": ""})
    labels, scores = run(path, frame)
    assert labels.tolist() == [data.schema.classes[at] for at in model.predict(rows)]
    np.testing.assert_allclose(scores, model.scores(rows), atol=1e-10)
    assert np.array_equal(run(path, frame.fillna(np.inf))[1], scores)
    metadata = {entry.key: entry.value for entry in onnx.load(path).metadata_props}
    assert json.loads(metadata["classes"]) == ["bad", "good", "top"]

    opened = model_in(path.read_bytes(), "model.onnx", data.take(np.arange(100)))
    assert np.array_equal(opened.predict(rows), model.predict(rows))
    assert (opened.layers is None) == (model.layers is None)
    np.testing.assert_allclose(opened.scores(rows), model.scores(rows), atol=1e-8)


def test_one_hot_columns_numeric_categories_and_awkward_names(tmp_path):
    data = table({"label": [1, 2, 3, 4], "colour": [*"rg", None, "r"], "scores": [*"0101"]}, "abba")
    label, colour, scores = data.schema.features
    colour = replace(colour, one_hot=("is green", "is red"))
    data = replace(data, schema=replace(data.schema, features=(label, colour, scores)))
    model, path = make_model(ModelSettings("lr"), data), tmp_path / "model.onnx"
    export_onnx(model, path)
    columns = {
        "label": [1.0, 2, 3, 4],
        "is green": [0, 1, np.nan, 0],
        "is red": [1, 0, np.nan, 1],
        "scores": np.array(["0", "1.0", "0.0", "1"], dtype=object),
    }
    np.testing.assert_allclose(run(path, columns)[1], model.scores(data.rows))
    np.testing.assert_allclose(open_model(path, data).scores(data.rows), model.scores(data.rows))


def test_a_tie_up_to_rounding_goes_to_the_first_class_in_both(tmp_path):
    data = table({"x": [0, 1], "y": [0, 1]}, "ab")
    layers = ((np.array([[0.0, 0.0], [0.1, 0.2]]), np.array([0.3, 0.0])),)
    model = Network("tie", Encoding.fit(data), layers)
    export_onnx(model, tmp_path / "tie.onnx")
    assert model.predict(data.rows[1:]) == 0
    assert run(tmp_path / "tie.onnx", {"x": [1.0], "y": [1.0]})[0] == "a"
