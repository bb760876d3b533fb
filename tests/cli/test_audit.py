import json
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest

import domcon_app

ROWS = 12
QUICK = "--rows", ROWS, "--no-pdf", "--no-remedies"


def onnx_labels(path, frame):
    session = onnxruntime.InferenceSession(path)
    kinds = {"tensor(string)": object, "tensor(double)": np.float64, "tensor(float)": np.float32}
    feed = {one.name: frame[[one.name]].to_numpy(kinds[one.type]) for one in session.get_inputs()}
    return session.run(["label"], feed)[0].ravel()


@pytest.mark.parametrize("model", ["mlp", "forest"])
def test_every_example_on_disk_is_valid_within_the_threat_and_fools_the_model(domcon, data, model):
    threat = "--fixed", "ttl,service", "--max-features", 4
    results = domcon("audit", data, "-o", "out", "--model", model, *threat, *QUICK, "--json").json
    assert results == json.loads(Path("out/results.json").read_text(encoding="utf-8"))
    domcon("check", "out/theory.json", "out/adversarial.csv")

    table, found = pd.read_csv(data), pd.read_csv("out/adversarial.csv")
    original = table.iloc[found["source_row"] - 1].reset_index(drop=True)
    assert list(found.columns) == [*table.columns, "source_row", "attack"]
    assert (found[table.columns].dtypes == table.dtypes).all()
    changed = found[table.columns] != original
    assert not changed[["ttl", "service", "label"]].any(axis=None)
    derived = {rule["defines"] for rule in domcon("rules", "out/theory.json", "--json").json} - {
        None
    }
    assert changed.drop(columns=derived).sum(axis=1).between(1, 4).all()
    categories = table.select_dtypes(exclude="number").columns
    assert (changed[categories].sum(axis=1) <= 1).all()
    assert all(set(found[name]) <= set(table[name]) for name in categories)
    assert (onnx_labels("out/model.onnx", original) == original["label"]).all()
    assert (onnx_labels("out/model.onnx", found) != original["label"]).all()

    broken = found["source_row"].nunique()
    assert broken > 0
    assert results["clean_accuracy"] - results["robust_accuracy"] == pytest.approx(broken / ROWS)


def test_results_hold_the_promised_keys_and_a_falling_ladder(domcon, data):
    results = domcon("audit", data, "-o", "out", "--model", "lr", "--prove", *QUICK, "--json").json
    assert list(results["attacks"]) == ["pgd", "csp", "aware"]
    for attack in results["attacks"].values():
        assert set(attack["curve"][0]) == {
            "iteration",
            "invalid",
            "accuracy",
            "constrained_accuracy",
        }
        assert attack["curve"][0]["accuracy"] == results["clean_accuracy"]
        assert set(attack["imperceptibility"]) >= {
            *("sparsity", "l2", "deviation", "sensitivity"),
            *("immutability", "feasibility", "interdependency"),
        }
    proof, ladder = results["proof"], results["ladder"]
    assert (proof["broken"] + proof["proven"], proof["undecided"]) == (ROWS, 0)
    assert ladder["proven"] == results["robust_accuracy"] == proof["proven"] / ROWS
    assert ladder["clean"] >= ladder["filtered"] >= ladder["projected"] >= ladder["aware"]


def test_an_exported_model_and_theory_give_the_same_audit_again(domcon, data):
    options = "--attack", "pgd", *QUICK, "--json"
    first = domcon("audit", data, "-o", "a", "--model", "lr", *options).json
    own = "--model", "a/model.onnx", "--test", data, "--theory", "a/theory.json"
    second = domcon("audit", data, "-o", "b", *own, *options).json
    assert second["ladder"] == first["ladder"]
    assert set(pd.read_csv("b/adversarial.csv")["attack"]) == {"pgd"}
    assert Path("b/model.onnx").read_bytes() == Path("a/model.onnx").read_bytes()
    assert (
        "protocol"
        in domcon("audit", "breast-cancer", "-o", "c", *own[:3], "breast-cancer", status=2).err
    )


def test_the_papers_preset_runs_on_any_table(domcon, data):
    ran = domcon(
        "audit", data, "-o", "out", "--preset", "paper", "--attack", "csp", *QUICK, "--json"
    )
    assert len(ran.json["attacks"]["csp"]["curve"]) == 36
    assert domcon_app.load_theory("out/theory.json").clauses.count > 0


def test_a_saved_project_gives_the_same_audit_and_is_not_overwritten(domcon, data):
    options = "--model", "lr", "--attack", "pgd", "--fixed", "ttl", "--project", "a.domcon", *QUICK
    first = domcon("audit", data, "-o", "a", *options, "--json").json
    assert domcon("audit", "a.domcon", "-o", "b", "--json").json == first
    assert "new file" in domcon("audit", data, "-o", "c", *options, status=2).err
    assert "reading" in domcon("audit", "a.domcon", "--label", "flag", "-o", "c", status=2).err


def test_verdicts_in_the_folder_are_not_overwritten(domcon, data):
    theory = domcon_app.with_rules(domcon_app.learn(data), accept=["ttl <= 200"])
    domcon_app.save_theory(theory, "out/theory.json")
    assert "holds verdicts" in domcon("audit", data, "-o", "out", status=2).err
    domcon("audit", data, "-o", "out", "--theory", "out/theory.json", "--attack", "fgsm", *QUICK)
    assert domcon_app.load_theory("out/theory.json") == theory
    domcon_app.save_theory(domcon_app.with_rules(theory, reject=["ttl <= 200"]), "other.json")
    refused = domcon("audit", data, "-o", "out", "--theory", "other.json", status=2)
    assert "holds verdicts" in refused.err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--attack", "pgd,magic"), "magic"),
        (("--fixed", "colour"), "colour"),
        (("--model", "oracle"), "forest"),
        (("--preset", "book"), "paper"),
        (("--rows", 0), "at least 1"),
        (("--proof-seconds", 0), "above 0"),
        (("--to-class", "benign"), "benign"),
        (("--change", -1), "from 0 up"),
        (("--no-label",), "label"),
        (("--model", "forest", "--attack", "pgd"), "gradients"),
        (("--keep", "customer"), "customer"),
        (("--fail-under", 80), "from 0 to 1"),
        (("--model", "lr", "--model", "svm"), "--model is given twice"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(domcon, data, options, cause):
    assert cause in domcon("audit", data, "-o", "out", *options, status=2).err
    assert not Path("out").exists()


def test_a_given_theory_names_the_label(domcon, data):
    domcon("learn", data, "--label", "protocol", "--features", "ttl,service", "-o", "t.json")
    quick = "--model", "lr", "--attack", "fgsm", *QUICK
    domcon("audit", data, "--theory", "t.json", *quick, "-o", "out")
    session = onnxruntime.InferenceSession("out/model.onnx")
    assert "tcp" in json.loads(session.get_modelmeta().custom_metadata_map["classes"])


def test_a_label_that_is_only_a_guess_is_asked_for(domcon, data):
    pd.read_csv(data).rename(columns={"label": "sort"}).to_csv("unnamed.csv", index=False)
    refused = domcon("audit", "unnamed.csv", "-o", "out", status=2).err
    assert "--label" in refused
    assert '"sort"' in refused
    domcon("learn", "unnamed.csv", "-o", "t.json")
    assert (
        "guess" in domcon("audit", "unnamed.csv", "--theory", "t.json", "-o", "out", status=2).err
    )


def test_a_threat_file_and_a_cut_off_reach_the_files(domcon, data):
    Path("t.toml").write_text(
        'others = "fixed"\n[features]\nttl = { direction = "down", change = "any" }\n'
        'duration = { direction = "up", change = "any" }\n'
    )
    options = "--threat", "t.toml", "--threshold", 0.3, "--positive", "normal", "--retraining"
    domcon("audit", data, "--model", "lr", *options, "--rows", 30, "-o", "out")
    table = pd.read_csv(data)
    attacked, trained = (pd.read_csv(f"out/{name}.csv") for name in ("adversarial", "retraining"))
    for found in (attacked, trained):
        original = table.iloc[found["source_row"] - 1].reset_index(drop=True)
        assert len(found)
        assert (found["ttl"] <= original["ttl"]).all()
        assert (found["service"] == original["service"]).all()
        assert (onnx_labels("out/model.onnx", found) != original["label"]).all()
    assert set(trained["source_row"]).isdisjoint(pd.read_csv("out/rows.csv")["source_row"])
    assert Path("out/report.pdf").read_bytes().startswith(b"%PDF")


def test_a_hardened_model_is_set_beside_the_one_it_was_made_from(domcon, data):
    asked = "--model", "boosting", "--rows", 20, "--no-remedies", "--no-pdf"
    features = "--features", "protocol,duration,bytes"
    ran = domcon("audit", data, *asked, *features, "--harden", "-o", "hard")
    plain = domcon("audit", data, *asked, *features, "-o", "plain", "--json").json
    before = json.loads(Path("hard/results.json").read_text())["before_hardening"]
    assert before == {name: plain[name] for name in before} and "robust_accuracy" in before
    assert f"Before hardening, robust accuracy was {plain['robust_accuracy']:.1%}" in ran.out
    assert "efore hardening" in Path("hard/report.html").read_text(encoding="utf-8")
