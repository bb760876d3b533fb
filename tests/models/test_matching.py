"""What a model leaves unsaid is checked or asked for, and a damaged one is refused."""

import json
import sys

import numpy as np
import pandas as pd
import pytest
from onnx import TensorProto
from skl2onnx import to_onnx
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import domcon_app
from domcon_app.common.errors import DomconError
from domcon_app.models.cutoff import with_cutoff
from domcon_app.models.kinds import is_model_file, make_model
from domcon_app.models.model import ModelSettings, NeedsCodes, NeedsColumns
from domcon_app.models.onnx.graphs import Builder
from domcon_app.models.onnx_export import export_onnx
from domcon_app.models.user_files import model_in, open_model
from domcon_app.models.user_objects import wrap
from tests.models import shipped
from tests.models.loans import dataset, frame_of, loan_frame, shuffled
from tests.models.shipped import as_read, library, loans, pipeline, run_onnx, typed

pytestmark = pytest.mark.filterwarnings("ignore")
RANDOM = np.random.default_rng(0)
JOBS = {"job": ["pilot", "clerk", "farmer"], "own-home": ["own", "rent"]}


def coded(frame, codes):
    columns = {name: frame[name].map(own.index) for name, own in codes.items()}
    return frame.assign(**columns).to_numpy("f4")


def matrix_model(cells, labels):
    model = RandomForestClassifier(8, max_depth=6, random_state=0).fit(cells, labels)
    return model, to_onnx(model, cells[:1]).SerializeToString()


def names_of(model, rows):
    return np.array(model.encoding.schema.classes)[model.predict(rows)]


@pytest.mark.parametrize(
    ("model", "accuracy"),
    [
        (pipeline(LogisticRegression()), 0.917),
        (pipeline(LogisticRegression(), None, OneHotEncoder()), 0.917),
        (
            FixedThresholdClassifier(
                pipeline(LogisticRegression()), threshold=0.2, pos_label="late"
            ),
            None,
        ),
    ],
)
def test_an_audit_gives_the_models_own_accuracy_and_records_that_fool_it(model, accuracy):
    features, labels, _ = loans()
    table = features.assign(label=labels)
    options = {"attacks": ["fgsm"], "remedies": False}
    result = domcon_app.audit(table, model=model.fit(features, labels), test=table, **options)
    found, attacked = result.adversarial, result.rows["source_row"] - 1
    answers = model.predict(found[features.columns].astype(features.dtypes.to_dict()))
    assert len(found) > 30 and (answers != labels[found["source_row"] - 1]).all()
    own = np.mean(model.predict(features.iloc[attacked]) == labels[attacked])
    assert result.results["test_accuracy"] == pytest.approx(own)
    assert accuracy in (None, round(own, 3))


@pytest.mark.parametrize("make", [shipped.xgboost(), shipped.lightgbm()])
def test_an_audit_takes_a_table_and_a_booster_with_pandas_categories(make):
    features, labels, _ = loans()
    features, late = (
        features.astype({"region": "category", "owns_home": "category"}),
        labels == "late",
    )
    table, model = features.assign(label=1 * late), make().fit(features, 1 * late)
    found = domcon_app.audit(table, model=model, test=table, rows=30, remedies=False).adversarial
    answers = model.predict(found[features.columns].astype(features.dtypes.to_dict()))
    assert len(found) > 5 and (answers != late[found["source_row"] - 1]).all()


def test_sorted_codes_are_accepted_only_where_the_labels_bear_them_out():
    frame, labels = loan_frame(1000)
    data = dataset(frame, labels)
    rows = shuffled(data)
    in_order = {name: sorted(own) for name, own in JOBS.items()}
    for codes, settings in ((in_order, ()), (JOBS, (("job", tuple(JOBS["job"])),))):
        original, raw = matrix_model(coded(frame, codes), labels)
        model = model_in(raw, "own.onnx", data, ModelSettings(codes=settings))
        expected = original.predict(coded(frame_of(data, rows), codes))
        assert np.mean(names_of(model, rows) == expected) > 0.99
    with pytest.raises(NeedsCodes) as refusal:
        model_in(raw, "own.onnx", data)
    assert refusal.value.columns == ("job",)
    with pytest.raises(NeedsCodes, match='lack "farmer"'):
        model_in(raw, "own.onnx", data, ModelSettings(codes=(("job", ("pilot", "clerk")),)))


def test_a_matrix_in_another_order_is_refused_until_its_columns_are_named():
    frame, labels = loan_frame()
    order = ["net income ($)", "age"]
    data, (original, raw) = (
        dataset(frame[order[::-1]], labels),
        matrix_model(frame[order].to_numpy("f4"), labels),
    )
    with pytest.raises(NeedsColumns, match="exchanged"):
        model_in(raw, "own.onnx", data)
    model = model_in(raw, "own.onnx", data, ModelSettings(columns=tuple(order)))
    assert np.mean(names_of(model, data.rows) == original.predict(frame[order])) > 0.99


def test_a_booster_is_asked_about_and_stops_where_it_stopped_early():
    xgboost, (frame, labels) = library("xgboost"), loan_frame()
    data, cells = dataset(frame, labels), coded(frame, JOBS)
    original = xgboost.XGBClassifier(early_stopping_rounds=5, learning_rate=1, n_jobs=1)
    late = (labels == "good") ^ (np.arange(300) % 7 == 0)
    original.fit(cells[:200], late[:200], eval_set=[(cells[200:], late[200:])], verbose=False)
    with pytest.raises(NeedsColumns):
        wrap(original.get_booster(), data)
    with pytest.raises(NeedsCodes, match='"job" and "own-home"'):
        wrap(original.get_booster(), data, ModelSettings(columns=("all",)))
    codes = ("job", tuple(JOBS["job"])), ("own-home", ("sorted",))
    model = wrap(original.get_booster(), data, ModelSettings(columns=("all",), codes=codes))
    np.testing.assert_allclose(
        model.probabilities(data.rows), original.predict_proba(cells), atol=1e-6
    )
    assert model.ensemble is not None and "stopped early" in " ".join(model.notices)


@pytest.mark.parametrize("make", [shipped.xgboost(), shipped.lightgbm()])
def test_native_categories_with_accents_an_order_or_numbers(make):
    features, labels, _ = loans()
    frame = features.assign(region=features["region"].str.replace("t", "té"))
    fitted = typed(frame, frame).assign(
        owns_home=pd.Categorical(frame["owns_home"], ["yes", "no"], True)
    )
    original, data = make().fit(fitted, labels == "paid"), dataset(frame, labels)
    model = wrap(getattr(original, "booster_", None) or original.get_booster(), data)
    np.testing.assert_allclose(
        model.probabilities(data.rows), original.predict_proba(fitted), atol=1e-6
    )
    assert type(original).__module__.startswith(model.library) and model.library
    assert model.category_numbers == ("plan_code",) and model.ensemble is not None


def test_an_encoder_that_says_nothing_gets_each_column_in_the_type_that_it_answers_to():
    features, _, data = loans()

    class Scorer:
        def predict_proba(self, frame):
            late = 0.1 + 0.5 * (frame["plan_code"] == "20") + 0.3 * (frame["owns_home"] == "no")
            return np.column_stack([late, 1 - late])

    model = wrap(Scorer(), data)
    late = Scorer().predict_proba(features.astype({"plan_code": str}))[:, 0]
    assert np.allclose(model.probabilities(data.rows)[:, model.positions[0]], late)


def test_a_column_that_a_pipeline_drops_need_not_be_a_feature_and_one_unfitted_is_refused():
    features, labels, data = loans()
    frame = features.assign(customer=range(len(features)))
    model = wrap(original := pipeline(LogisticRegression()).fit(frame, labels), data)
    assert np.array_equal(names_of(model, data.rows), original.predict(frame)) and model.layers
    with pytest.raises(DomconError, match="fitted"):
        wrap(pipeline(LogisticRegression()), data)


def test_the_scores_of_a_two_class_svc_follow_its_label():
    frame, labels = loan_frame()
    cells, data = (
        frame[["age", "net income ($)"]],
        dataset(frame[["age", "net income ($)"]], labels),
    )
    original = make_pipeline(StandardScaler(), SVC()).fit(cells.to_numpy("f4"), labels)
    model = model_in(
        to_onnx(original, cells.to_numpy("f4")[:1]).SerializeToString(), "svc.onnx", data
    )
    margins = np.diff(model.scores(data.rows)).ravel()
    assert np.corrcoef(margins, original.decision_function(cells))[0, 1] > 0.999


def test_a_quantised_model_is_asked_one_row_at_a_time(tmp_path):
    build, (frame, labels) = Builder("test"), loan_frame()
    cells = build.input("cells", TensorProto.FLOAT, 2)
    codes = build.add("DynamicQuantizeLinear", cells)
    build.graph.node[-1].output.extend(["step", "zero"])
    coarse = build.add("DequantizeLinear", codes, "step", "zero")
    logit = build.add("Gemm", coarse, np.array([[1 / 18], [1 / 900]], "f4"), np.array([-6], "f4"))
    build.output(logit, TensorProto.FLOAT, 1)
    data = dataset(frame[["age", "net income ($)"]], labels)
    model = model_in(build.model().SerializeToString(), "small.onnx", data)
    alone = np.concatenate([model.scores(row[None]) for row in data.rows[:40]])
    assert np.array_equal(model.scores(data.rows)[:40], alone)


@pytest.mark.parametrize("name", ["onnx forest", "onnx, own word for a gap", "svm"])
def test_a_cutoff_goes_into_the_export_and_comes_back(name, tmp_path):
    plain, data, _ = shipped.SHIPPED[name][0](tmp_path)
    model, rows = with_cutoff(plain, data, 0.3, "late"), shuffled(data)
    export_onnx(model, tmp_path / "cut.onnx")
    assert (model.predict(rows) != plain.predict(rows)).any()
    assert np.array_equal(
        run_onnx(tmp_path / "cut.onnx", as_read(data, rows)), names_of(model, rows)
    )
    again = model_in((tmp_path / "cut.onnx").read_bytes(), "cut.onnx", data)
    assert np.array_equal(again.predict(rows), model.predict(rows))
    assert (again.cutoff.positive, again.cutoff.threshold) == ("late", 0.3)


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("lr", {"threshold": 0.3}, "Choose the positive class"),
        ("lr", {"threshold": 30, "positive": "late"}, "must be a probability"),
        ("lr", {"threshold": 0.3, "positive": "lost"}, 'no class "lost"'),
        (lambda frame: 600 + frame["income"], {}, "Set the threshold"),
        (lambda frame: RANDOM.random(len(frame)), {}, "different scores for the same row"),
    ],
)
def test_a_cutoff_that_makes_no_sense_is_refused(model, settings, message):
    data, settings = loans()[2], ModelSettings("lr", **settings)
    with pytest.raises(DomconError, match=message):
        make_model(settings, data) if model == "lr" else wrap(model, data, settings)


def test_a_damaged_file_is_refused_and_the_process_lives(tmp_path, capfd):
    features, labels, data = loans()
    booster = shipped.xgboost()().fit(typed(features, features), labels == "paid").get_booster()
    model = json.loads(booster.save_raw("json"))
    model["learner"]["gradient_booster"]["model"]["trees"][3]["left_children"][0] = 10**8
    text = shipped.lightgbm()().fit(typed(features, features), labels).booster_.model_to_string()
    for raw in (json.dumps(model).encode(), text[: len(text) // 3].encode()):
        (tmp_path / "model.txt").write_bytes(raw)
        assert is_model_file(tmp_path / "model.txt")
        with pytest.raises(DomconError, match="is damaged"):
            open_model(tmp_path / "model.txt", data)
    assert capfd.readouterr() == ("", "")


def test_a_file_saved_on_windows_opens_and_a_missing_library_is_named(monkeypatch):
    features, labels, data = loans()
    original = shipped.lightgbm()().fit(typed(features, features), labels)
    raw = original.booster_.model_to_string().replace("\n", "\r\n").encode("utf-8-sig")
    model = model_in(raw, "model.txt", data)
    assert np.array_equal(names_of(model, data.rows), original.predict(typed(features, features)))
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    with pytest.raises(DomconError, match=r'pip install "domcon\[lightgbm\]"'):
        model_in(raw, "model.txt", data)


def test_the_one_folder_build_checks_a_file_by_starting_itself(tmp_path, monkeypatch):
    program = tmp_path / "domcon"
    program.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m domcon_app "$@"\n')
    program.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(program))
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    monkeypatch.setattr("domcon_app.models.file_check._passed", set())
    features, labels, data = loans()
    text = shipped.lightgbm()().fit(typed(features, features), labels).booster_.model_to_string()
    (tmp_path / "whole.txt").write_text(text)
    (tmp_path / "cut.txt").write_text(text[: len(text) // 3])
    assert open_model(tmp_path / "whole.txt", data).name == "whole.txt"
    with pytest.raises(DomconError, match="some of its trees are missing"):
        open_model(tmp_path / "cut.txt", data)
