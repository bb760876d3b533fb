import subprocess
import sys

import pandas as pd
import pytest
import torch
from sklearn.datasets import load_wine
from sklearn.ensemble import ExtraTreesClassifier

import domcon_app
from domcon_app.data.flows import generate_flows


@pytest.fixture(scope="module")
def flows():
    return generate_flows(800)


@pytest.fixture(scope="module")
def theory(flows):
    return domcon_app.learn(flows)


def test_importing_the_package_loads_nothing_heavy():
    script = "import sys, domcon_app; print(*{'torch', 'PySide6', 'pandas'} & set(sys.modules))"
    assert not subprocess.check_output([sys.executable, "-c", script]).strip()


def test_every_listed_name_exists():
    assert all(hasattr(domcon_app, name) for name in domcon_app.__all__)


def test_check_and_project_keep_the_frames_index_and_leave_it_alone(flows, theory):
    later = flows.head(6).set_axis(list("fedcba"))[flows.columns[::-1]]
    later.loc["d", ["service", "protocol"]] = "ssh", "udp"
    before = later.copy()
    checked, projected = domcon_app.check(theory, later), domcon_app.project(theory, later)
    assert list(checked.index[~checked["valid"]]) == ["d"]
    assert any("protocol" in reason for reason in checked.loc["d", "reasons"])
    assert list(projected.index[projected["status"] == "projected"]) == ["d"]
    assert domcon_app.check(theory, projected)["valid"].all()
    pd.testing.assert_frame_equal(later, before)


def test_a_gap_that_no_rule_settles_is_filled_with_the_median():
    people = pd.DataFrame({"age": range(20, 61), "member": ["yes", "no"] * 20 + ["no"]})
    theory = domcon_app.learn(people, label=False, features=["age", "member"])
    later = pd.DataFrame({"age": [None, 30], "member": ["yes", "no"]})
    assert domcon_app.project(theory, later)["age"].tolist() == [40, 30]


def test_a_written_rule_is_enforced_and_a_rejected_one_is_not(flows, theory):
    strict = domcon_app.with_rules(theory, accept=["ttl <= 64"])
    assert (domcon_app.check(strict, flows)["valid"] == (flows["ttl"] <= 64)).all()
    assert domcon_app.check(domcon_app.with_rules(strict, reject="ttl <= 64"), flows)["valid"].all()


def test_a_missing_column_is_named(flows, theory):
    with pytest.raises(domcon_app.DomconError, match="ttl"):
        domcon_app.check(theory, flows.drop(columns="ttl"))


def test_any_object_with_predict_proba_can_be_audited(tmp_path):
    wine = load_wine(as_frame=True).frame
    features = wine.drop(columns="target")
    model = ExtraTreesClassifier(5, max_depth=3, random_state=0).fit(features, wine["target"])
    found = domcon_app.audit(
        wine, model=model, test=wine, rows=6, threat=domcon_app.Threat(share=0.4)
    )
    examples = found.adversarial
    assert len(examples)
    assert (model.predict(examples[features.columns]) != examples["target"]).all()
    found.save(tmp_path)
    assert not (tmp_path / "model.onnx").exists()


def test_a_torch_module_can_be_audited():
    numbers = torch.rand(300, 2, generator=torch.Generator().manual_seed(0)).round(decimals=2)
    frame = pd.DataFrame(numbers.double().numpy().round(2), columns=["a", "b"])
    frame["label"] = (frame["a"] > frame["b"]).astype(int)
    model = torch.nn.Linear(2, 2, bias=False)
    model.weight.data = torch.tensor([[-1.0, 1.0], [1.0, -1.0]])
    found = domcon_app.audit(frame, model=model, test=frame, attacks=["pgd"], fixed=["b"])
    examples = found.adversarial
    assert len(examples)
    assert ((examples["a"] > examples["b"]) != examples["label"]).all()


def test_read_takes_the_reading_choices_and_keeps_rows_without_a_label(tmp_path):
    (tmp_path / "t.csv").write_text("a;label\n1.234;x\n2.500;\n1.100;y\n", encoding="utf-8")
    assert domcon_app.read(tmp_path / "t.csv", decimal=",")["a"].tolist() == [1234, 2500, 1100]


def test_arguments_of_the_wrong_type_are_named(flows, theory):
    with pytest.raises(domcon_app.DomconError, match=r"must be a DataFrame.*not Series"):
        domcon_app.check(theory, flows.iloc[0])
    with pytest.raises(domcon_app.DomconError, match=r"must be a Theory.*not DataFrame"):
        domcon_app.check(flows, theory)


def test_a_model_of_ones_own_is_attacked_on_the_test_rows_alone():
    wine = load_wine(as_frame=True).frame.sample(frac=1, random_state=0)
    train, test = wine[:120], wine[120:]
    model = ExtraTreesClassifier(3, random_state=0).fit(
        train.drop(columns="target"), train["target"]
    )
    with pytest.raises(domcon_app.DomconError, match="test rows that it was not trained on"):
        domcon_app.audit(train, model=model)
    with pytest.raises(domcon_app.DomconError, match="holds every training row"):
        domcon_app.audit(train, test=wine, model=model)
    found = domcon_app.audit(train, test=test, model=model, rows=5)
    own = model.score(test.drop(columns="target"), test["target"])
    assert own < 1
    assert (found.results["test_rows"], found.results["test_accuracy"]) == (58, pytest.approx(own))
    assert (
        found.rows["class"].astype(int).tolist()
        == test["target"].iloc[found.rows["source_row"] - 1].tolist()
    )


def test_a_written_rule_is_measured_where_there_are_rows_and_else_says_so(flows, theory):
    written = domcon_app.with_rules(theory, accept=["ttl <= duration"])
    listed = domcon_app.rules(written).set_index("origin").loc["written"]
    assert listed[["support", "exceptions"]].isna().all()
    found = domcon_app.audit(flows, theory=written, model="lr", attacks=["fgsm"], rows=5)
    rows = flows[~found.workspace.table.is_test]
    listed = domcon_app.rules(found.theory).set_index("origin").loc["written"]
    assert listed["exceptions"] == (rows["ttl"] > rows["duration"]).sum() > 0


def test_saving_a_theory_loses_neither_a_table_nor_verdicts(theory, tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n1,2\n")
    with pytest.raises(domcon_app.DomconError, match="left as it is"):
        domcon_app.save_theory(theory, tmp_path / "t.csv")
    ruled = domcon_app.with_rules(theory, accept=["ttl <= 200"])
    domcon_app.save_theory(ruled, tmp_path / "t.json")
    with pytest.raises(domcon_app.DomconError, match="holds verdicts"):
        domcon_app.save_theory(theory, tmp_path / "t.json")
    domcon_app.save_theory(domcon_app.with_rules(ruled, reject=["ttl <= 200"]), tmp_path / "t.json")
