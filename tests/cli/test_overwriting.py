"""No command loses a file, and an audit's folder holds one run."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import domcon_app
from domcon_app.formats.exports import is_export

QUICK = "--model", "lr", "--attack", "fgsm", "--rows", 10


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


@pytest.mark.parametrize(
    "command",
    [
        ("export", "t.json", "--format", "csv"),
        ("export", "t.json", "--format", "sql"),
        ("learn", "flows.csv"),
        ("project", "t.json", "flows.csv"),
    ],
)
def test_an_output_replaces_its_own_kind_and_nothing_else_unless_forced(domcon, data, command):
    domcon("learn", data, "-o", "t.json")
    table = pd.read_csv(data).assign(status="open").to_csv(index=False).encode()
    Path("cars.csv").write_bytes(table)
    assert "--force" in domcon(*command, "-o", "cars.csv", status=2).err
    assert Path("cars.csv").read_bytes() == table
    domcon(*command, "-o", "cars.csv", "--force")
    assert Path("cars.csv").read_bytes() != table
    domcon(*command, "-o", "cars.csv")


def test_learning_over_a_theory_saved_as_utf_16_keeps_its_verdicts(domcon, data):
    theory = domcon_app.with_rules(domcon_app.learn(data), accept=["ttl <= 200"])
    domcon_app.save_theory(theory, "t.json")
    Path("t.json").write_text(Path("t.json").read_text("utf-8"), "utf-16")
    domcon("learn", data, "-o", "t.json")
    accepted = [
        one["text"] for one in domcon("rules", "t.json", "--json").json if one["verdict"] != "open"
    ]
    assert accepted == ["ttl <= 200"]
    (written,) = (e for e in domcon_app.load_theory("t.json").entries if e.origin == "written")
    assert written.evidence.measured and written.evidence.support == len(pd.read_csv(data))


def test_project_spares_another_table_that_ends_in_a_status(domcon, data):
    domcon("learn", data, "-o", "t.json")
    Path("pay.csv").write_text("amount,status\n3,valid\n4,failed\n")
    assert "--force" in domcon("project", "t.json", data, "-o", "pay.csv", status=2).err


@pytest.mark.parametrize("typed", [{"note": "ask the network team"}, {"verdict": "rejected"}])
def test_a_table_of_rules_that_someone_has_typed_into_is_no_mere_export(data, tmp_path, typed):
    theory, path = (
        domcon_app.with_rules(domcon_app.learn(data), accept=["ttl <= 200"]),
        tmp_path / "rules.csv",
    )
    domcon_app.export(theory, "csv", path)
    assert is_export(path, "csv", theory)
    pd.read_csv(path, dtype=str).assign(**typed).to_csv(path, index=False)
    assert not is_export(path, "csv", theory)


@pytest.mark.parametrize(
    "name", ["report.html", "results.json", "rows.csv", "model.onnx", "theory.json"]
)
def test_a_strangers_file_in_the_folder_is_refused_before_the_work(domcon, data, name):
    Path("out").mkdir()
    Path("out", name).write_text("mine")
    assert name in domcon("audit", data, "-o", "out", *QUICK, status=2).err
    assert contents("out") == {name: b"mine"}


def test_a_run_that_dies_while_writing_leaves_the_earlier_one_whole(domcon, data, monkeypatch):
    domcon("audit", data, "-o", "out", *QUICK)
    Path("out/notes.txt").write_text("mine")
    before = contents("out")

    def die(*arguments):
        raise OSError("The disk is full")

    with monkeypatch.context() as patch:
        patch.setattr("domcon_app.models.onnx_export.export_onnx", die)
        assert "full" in domcon("audit", data, "-o", "out", *QUICK, "--seed", 1, status=2).err
    assert contents("out") == before

    Path("out/.domcon-run-x1").mkdir()
    Path("out/.0123456789ab.csv").touch()
    domcon("audit", data, "-o", "out", *QUICK, "--seed", 1)
    after = contents("out")
    assert after.keys() == before.keys()
    assert [name for name in after if after[name] == before[name]] == ["notes.txt"]


def test_the_audit_of_a_python_model_leaves_no_earlier_model_behind(domcon, data):
    domcon("audit", data, "-o", "out", *QUICK)
    table = pd.read_csv(data)[["ttl", "duration", "label"]]
    model = LogisticRegression().fit(table[["ttl", "duration"]], table["label"])
    domcon_app.audit(table, test=table, model=model, rows=5).save("out")
    assert {"model.onnx", "report.pdf"}.isdisjoint(contents("out"))


def test_set_aside_columns_stay_out_of_the_folder_unless_kept(domcon, data):
    table = pd.read_csv(data)
    table.insert(0, "customer_id", [f"CUST-{7919 * at}" for at in range(len(table))])
    table.to_csv("ids.csv", index=False)
    options = "ids.csv", "--model", "lr", "--attack", "pgd", "--rows", 20
    domcon("audit", *options, "-o", "a")
    assert not any(b"CUST-" in content for content in contents("a").values())
    domcon("audit", *options, "-o", "b", "--keep", "Customer_ID")
    found = pd.read_csv("b/adversarial.csv")
    assert len(found)
    assert found["customer_id"].tolist() == table["customer_id"][found["source_row"] - 1].tolist()


def test_an_overlong_name_is_an_error_and_no_fault(domcon, data):
    assert "too long" in domcon("audit", data, "-o", "x" * 300, status=2).err
    assert "too long" in domcon("learn", data, "-o", "x" * 300, status=2).err


def test_redirected_output_is_utf_8(tmp_path):
    (tmp_path / "t.csv").write_text("größe→,label\n1,a\n2,b\n3,a\n4,b\n", encoding="utf-8")
    command = [sys.executable, "-m", "domcon_app", "inspect", tmp_path / "t.csv"]
    shown = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "größe→" in shown.decode("utf-8")
