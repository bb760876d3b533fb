import io
from dataclasses import replace

import numpy as np
import onnx
import pandas as pd
import pytest
import torch
from onnx import TensorProto
from skl2onnx import convert_sklearn, to_onnx
from skl2onnx.common.data_types import FloatTensorType, Int64TensorType, StringTensorType
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    PolynomialFeatures,
    RobustScaler,
    StandardScaler,
)
from sklearn.svm import SVC
from torch import nn

from domcon_app.common.errors import DomconError
from domcon_app.data.dataset import Column
from domcon_app.models.onnx.graphs import Builder
from domcon_app.models.storage import model_bytes, model_from_bytes
from domcon_app.models.user_files import model_in
from tests.build import table
from tests.models.loans import dataset, frame_of, loan_frame, shuffled

pytestmark = pytest.mark.filterwarnings("ignore")
NUMBERS, TEXTS = ["age", "net income ($)"], ["job", "own-home"]


def opened(proto, data):
    return model_in(proto.SerializeToString(), "own.onnx", data)


def by_column(pipeline, frame, **options):
    kinds = {"O": StringTensorType, "f": FloatTensorType, "i": FloatTensorType}
    inputs = [(name, kinds[frame[name].dtype.kind]([None, 1])) for name in frame]
    return convert_sklearn(pipeline, initial_types=inputs, **options)


def mixed(classifier, numbers=None, texts=None):
    columns = (numbers or StandardScaler(), NUMBERS), (texts or OneHotEncoder(), TEXTS)
    return make_pipeline(make_column_transformer(*columns), classifier)


def names_of(model, rows):
    return np.array(model.encoding.schema.classes)[model.predict(rows)]


def small_mlp(**options):
    return MLPClassifier((6, 4), solver="lbfgs", max_iter=40, alpha=1, random_state=0, **options)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("pipeline", "plain"),
    [
        (mixed(LogisticRegression()), True),
        (mixed(LogisticRegression(), RobustScaler(), OneHotEncoder(drop="first")), True),
        (mixed(LogisticRegression(), texts=OrdinalEncoder()), True),
        (mixed(SGDClassifier(random_state=0), MinMaxScaler()), True),
        (mixed(small_mlp()), True),
        (mixed(small_mlp(activation="tanh")), False),
        (mixed(LogisticRegression(), make_pipeline(MinMaxScaler(), PolynomialFeatures())), False),
        (mixed(SVC()), False),
        (mixed(RandomForestClassifier(1, max_depth=2, random_state=0)), False),
    ],
)
def test_pipelines_with_one_input_a_column(pipeline, plain, classes):
    frame, labels = loan_frame(classes=classes)
    data = dataset(frame, labels)
    model, rows = opened(by_column(pipeline.fit(frame, labels), frame), data), shuffled(data)
    expected = pipeline.predict(frame_of(data, rows))
    assert np.array_equal(names_of(model, rows), expected)
    assert np.array_equal(model.scores(rows).argmax(axis=1), model.predict(rows))
    assert (model.layers is not None) == (model.net is not None) == plain
    if hasattr(pipeline, "predict_proba"):
        expected = pipeline.predict_proba(frame_of(data, rows))
        np.testing.assert_allclose(model.probabilities(rows), expected, atol=1e-4)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("classifier", [LogisticRegression(), small_mlp()])
def test_one_matrix_input_in_double_precision(classifier, classes):
    frame, labels = loan_frame(classes=classes)
    data = dataset(frame[NUMBERS], labels)
    pipeline = classifier.fit(data.rows, labels)
    model = opened(to_onnx(pipeline, data.rows[:1]), data)
    assert np.array_equal(names_of(model, data.rows), pipeline.predict(data.rows))
    assert model.layers is not None


@pytest.mark.parametrize("classifier", [LogisticRegression(), small_mlp()])
def test_one_matrix_input_with_an_imputer_and_numbered_labels(classifier):
    frame, labels = loan_frame(gaps=True)
    inputs, data = frame[NUMBERS].to_numpy("f4"), dataset(frame[NUMBERS], labels)
    imputer = SimpleImputer(strategy="constant", fill_value=500)
    pipeline = make_pipeline(imputer, StandardScaler(), classifier).fit(
        inputs, 1 * (labels == "bad")
    )
    model = opened(to_onnx(pipeline, inputs[:1], options={"zipmap": False}), data)
    assert np.array_equal(names_of(model, data.rows) == "bad", pipeline.predict(inputs))
    assert 'taken to mean "good" and "bad"' in " ".join(model.notices)
    assert model.encoding.fill[1] == pytest.approx(500, abs=0.01)
    again = model_from_bytes(model_bytes(model), data)
    assert again.name == "own.onnx"
    assert np.array_equal(again.layers[0][0], model.layers[0][0])


def test_gaps_are_filled_for_a_model_without_an_imputer_and_spelt_its_way():
    frame, labels = loan_frame(gaps=True)
    theirs = frame.fillna({"job": "?", "net income ($)": 0})
    theirs["job"] = " " + theirs["job"].str.upper()
    pipeline, data = mixed(small_mlp()).fit(theirs, labels), dataset(frame, labels)
    model = opened(by_column(pipeline, frame), data)
    theirs["net income ($)"] = frame["net income ($)"].fillna(model.encoding.fill[2])
    assert np.array_equal(names_of(model, data.rows), pipeline.predict(theirs))
    assert 'no missing cells in "net income ($)":' in " ".join(model.notices)
    assert model.layers is not None


def test_some_columns_only_and_a_number_that_was_read_as_a_category():
    frame, labels = loan_frame()
    frame["grade"] = frame["age"] // 30 * 5
    columns = make_column_transformer((OneHotEncoder(), ["grade"]), (MinMaxScaler(), ["age"]))
    pipeline = make_pipeline(columns, LogisticRegression()).fit(frame[["grade", "age"]], labels)
    inputs = [("grade", Int64TensorType([None, 1])), ("age", FloatTensorType([None, 1]))]
    proto = convert_sklearn(pipeline, initial_types=inputs)
    for grades, plain in ((frame["grade"].astype(str), True), (frame["grade"], False)):
        data = dataset(frame.assign(grade=grades), labels)
        model = opened(proto, data)
        assert np.array_equal(names_of(model, data.rows), pipeline.predict(frame))
        assert (model.layers is not None) == plain
        assert 'does not use "job"' in " ".join(model.notices)


@pytest.mark.parametrize("drop_first", [False, True])
def test_a_matrix_of_pandas_dummies_with_a_constant_column_set_aside(drop_first):
    frame, labels = loan_frame()
    whole = frame.assign(year=7)[["year", *frame]]
    inputs = pd.get_dummies(whole, drop_first=drop_first).to_numpy(np.float32)
    pipeline = make_pipeline(StandardScaler(), LogisticRegression()).fit(inputs, labels)
    columns = tuple(Column(name, "real", "feature") for name in whole)
    data = replace(dataset(frame, labels), ignored=whole[["year"]], columns=columns)
    model = opened(to_onnx(pipeline, inputs[:1]), data)
    assert np.array_equal(names_of(model, data.rows), pipeline.predict(inputs))
    assert model.layers is not None


@pytest.mark.parametrize("head", [nn.Identity(), nn.Sigmoid()])
def test_torch_exports_with_one_output_and_a_batch_of_one(head):
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    body = nn.Sequential(nn.Linear(3, 8), nn.ReLU(), nn.BatchNorm1d(8), nn.Linear(8, 1)).eval()
    cells = rng.normal(size=(200, 3)).round(2)
    with torch.no_grad():
        body[3].bias -= body(torch.tensor(cells).float()).mean()
        logits = body(torch.tensor(cells).float()).numpy().ravel()
    data = table(dict(zip("xyz", cells.T, strict=True)), np.where(logits > 0, "spam", "ham"))
    file = io.BytesIO()
    torch.onnx.export(nn.Sequential(body, head), (torch.zeros(1, 3),), file, dynamo=False)
    model = model_in(file.getvalue(), "net.onnx", data)
    assert np.array_equal(model.predict(data.rows), data.labels)
    assert len(model.layers) == 2
    np.testing.assert_allclose(np.diff(model.scores(data.rows)).ravel(), logits, atol=1e-5)


def graph(finish):
    build = Builder("test")
    cell = build.input("x", TensorProto.FLOAT, 1)
    build.output(finish(build, cell), TensorProto.FLOAT, 1)
    return build.model()


def test_a_spike_that_no_probe_meets_is_not_taken_for_linear():
    def spiked(build, cell):
        spike = build.add("Equal", cell, np.array(4.25, "f4"))
        return build.add(
            "Where", spike, np.array(-9, "f4"), build.add("Sub", cell, np.array(2.5, "f4"))
        )

    data = table({"x": [1.0, 2.0, 3.0, 4.5]}, "aabb")
    model = opened(graph(spiked), data)
    assert model.layers is None
    assert model.predict(np.array([[4.2], [4.25]])).tolist() == [1, 0]


def test_opening_runs_no_code_and_reads_no_other_file():
    data = table({"x": [1, 2]}, "ab")
    with pytest.raises(DomconError, match='operator "Shell"'):
        opened(graph(lambda build, cell: build.add("Shell", cell, domain="custom")), data)
    outside = onnx.TensorProto(data_type=TensorProto.FLOAT, data_location=TensorProto.EXTERNAL)
    outside.external_data.add(key="location", value="weights.bin")
    proto = graph(lambda build, cell: build.add("Add", cell, build.add("Constant", value=outside)))
    with pytest.raises(DomconError, match="other files"):
        opened(proto, data)
    for raw in (b"", b"\x80\x04N.", proto.SerializeToString()[:40]):
        with pytest.raises(DomconError, match="not an ONNX model"):
            model_in(raw, "own.onnx", data)


def test_a_model_that_does_not_fit_is_refused_with_the_mismatch_named(capfd):
    frame, labels = loan_frame()
    proto = by_column(mixed(LogisticRegression()).fit(frame, labels), frame)
    wide = np.ones((len(labels), 11), np.float32)
    misfits = [
        (proto, frame.drop(columns="age"), labels, 'needs "age"'),
        (
            proto,
            frame,
            np.where(labels == "bad", "cat", "dog"),
            '"bad" and "good".*"cat" and "dog"',
        ),
        (proto, frame.assign(job="J" + frame["job"]), labels, 'knows "job" as "clerk"'),
        (to_onnx(LogisticRegression().fit(wide, labels), wide), frame, labels, "takes 11 columns"),
        (graph(lambda b, x: b.add("Neg", x)), frame[["age"]], frame["job"], "2 scores.*3 classes"),
    ]
    for model, cells, classes, message in misfits:
        with pytest.raises(DomconError, match=message):
            opened(model, dataset(cells, classes))
    assert capfd.readouterr() == ("", "")


def test_a_graph_that_mixes_number_types_is_refused_with_the_way_forward():
    proto = graph(lambda b, x: b.add("Concat", x, np.zeros((1, 1), np.float16), axis=1))
    frame, labels = loan_frame()
    with pytest.raises(DomconError, match="every numeric input as float32"):
        opened(proto, dataset(frame[["age"]], labels))
