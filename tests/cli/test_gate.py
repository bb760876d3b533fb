"""Holding each new model to a signed theory."""

import json
from dataclasses import replace
from math import comb
from pathlib import Path

import pandas as pd
import pytest

import domcon_app
from domcon_app.data.flows import generate_flows
from domcon_app.study.runs import Run, compare_runs

QUICK = "--attack", "pgd", "--rows", 40, "--no-pdf"


def test_the_gate_fails_under_the_share_and_still_writes_the_files(domcon, data):
    options = "audit", data, "--model", "lr", *QUICK
    robust = domcon(*options, "-o", "a", "--project", "a.domcon", "--json").json["robust_accuracy"]
    domcon("audit", "a.domcon", "-o", "b", "--fail-under", robust)
    failed = domcon("audit", "a.domcon", "-o", "c", "--fail-under", robust + 0.01, status=1)
    assert "is under" in failed.err
    assert Path("c/results.json").read_bytes() == Path("a/results.json").read_bytes()


def test_a_project_holds_a_new_model_and_new_test_rows_to_its_own_theory(domcon, data):
    options = "--model", "lr", "--habits", *QUICK, "--project", "a.domcon", "--json"
    first = domcon("audit", data, "-o", "a", *options).json
    assert (
        "--test" in domcon("audit", "a.domcon", "--model", "a/model.onnx", "-o", "b", status=2).err
    )
    generate_flows(700)[400:].to_csv("later.csv", index=False)
    new = "--model", "a/model.onnx", "--test", "later.csv", "--fail-under", 1, "--json"
    second = domcon("audit", "a.domcon", "-o", "b", *new, status=1).json
    assert second["test_rows"] == 300
    assert second["setting"]["theory_hash"] == first["setting"]["theory_hash"]
    assert "other rows" in domcon("compare", "a", "b", status=2).err


def test_compare_names_the_rows_that_changed_and_refuses_other_settings(domcon, data):
    for model in ("lr", "mlp"):
        domcon("audit", data, "-o", model, "--model", model, *QUICK)
    old, new = (pd.read_csv(f"{name}/rows.csv", index_col="source_row") for name in ("lr", "mlp"))
    was, now = (rows["status"].isin(["held", "proven"]) for rows in (old, new))
    found = domcon_app.compare("lr", "mlp")
    assert list(found.newly_broken) == old.index[was & ~now].tolist()
    assert list(found.newly_safe) == old.index[~was & now].tolist()
    assert found.newly_broken or found.newly_safe
    same = domcon("compare", "lr", "lr", "--json").json
    assert (same["rows"], same["newly_broken"], same["verdict"]) == (40, [], "unclear")

    domcon("audit", data, "-o", "locked", "--model", "lr", *QUICK, "--fixed", "ttl")
    assert "ttl" in domcon("compare", "lr", "locked", status=2).err
    domcon("audit", data, "-o", "habits", "--model", "lr", *QUICK, "--accepted-only")
    assert "theory enforces other rules" in domcon("compare", "lr", "habits", status=2).err
    assert "not the folder of an audit" in domcon("compare", "lr", "nowhere", status=2).err


def test_compare_refuses_a_reach_or_an_attacker_that_differs_unseen(domcon, data):
    table = pd.read_csv(data)
    table[300:].to_csv("test.csv", index=False)
    table[:300].to_csv("train.csv", index=False)
    table[:300].assign(duration=table["duration"] * 3).to_csv("wider.csv", index=False)
    domcon("audit", "train.csv", "--test", "test.csv", "--model", "lr", *QUICK, "-o", "a")
    same = "--test", "test.csv", "--model", "a/model.onnx", "--theory", "a/theory.json", *QUICK[2:]
    domcon("audit", "wider.csv", *same, "--attack", "pgd", "-o", "b")
    assert 'otherwise in "duration"' in domcon("compare", "a", "b", status=2).err
    domcon("audit", "train.csv", *same, "--attack", "fgsm", "-o", "c")
    assert "attack is fgsm (was pgd)" in domcon("compare", "a", "c", status=2).err


def test_a_worse_model_exits_with_1(domcon, data):
    domcon(
        "audit", data, "-o", "old", "--model", "lr", *QUICK, "--change", 0, "--max-categories", 0
    )
    Path("new").mkdir()
    Path("new/results.json").write_bytes(Path("old/results.json").read_bytes())
    pd.read_csv("old/rows.csv").assign(status="broken").to_csv("new/rows.csv", index=False)
    assert json.loads(domcon("compare", "old", "new", "--json", status=1).out)["verdict"] == "worse"
    assert "Better" in domcon("compare", "new", "old").out


@pytest.mark.parametrize(
    ("broken", "safe", "verdict"), [(5, 0, "unclear"), (6, 0, "worse"), (2, 11, "better")]
)
def test_the_paired_test_is_the_exact_binomial_one(broken, safe, verdict):
    lost = (False,) * broken + (True,) * safe + (False, True) * 20
    old = Run(
        "a", "", "", "rows", "", (), "aware", "theory", 1, tuple(range(len(lost))), lost, ("pad",)
    )
    flipped = tuple(was != (at < broken + safe) for at, was in enumerate(lost))
    found = compare_runs(old, replace(old, lost=flipped, recipes=("wait",)))
    tail = sum(comb(broken + safe, k) for k in range(min(broken, safe) + 1)) / 2 ** (broken + safe)
    assert (found.p_value, found.verdict) == (pytest.approx(2 * tail), verdict)
    assert (found.recipes_came, found.recipes_gone) == (("wait",), ("pad",))
