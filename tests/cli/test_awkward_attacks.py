"""What must hold of attacks on the awkward tables, by their `checks.json`."""

import json
from pathlib import Path

import pandas as pd
import pytest

import domcon_app

TABLES = Path(__file__).parents[1] / "tables"
CHECKS = json.loads((TABLES / "checks.json").read_text(encoding="utf-8"))
ATTACKED = (
    *("all_numbers.csv", "already_one_hot.csv", "constant_columns.csv", "formula_and_markup.csv"),
    *("nonfinite_cells.csv", "identifiers.csv", "rare_class.csv", "wide_margin.csv"),
)


@pytest.mark.parametrize("name", ATTACKED)
def test_examples_are_real_records_that_read_back(domcon, name):
    threat = "--change", 1, "--max-categories", 3, "--no-pdf"
    domcon("audit", TABLES / name, "-o", "out", "--model", "lr", "--attack", "pgd,csp", *threat)
    checked = domcon("check", "out/theory.json", "out/adversarial.csv", "--json").json
    found, checks = pd.read_csv("out/adversarial.csv"), CHECKS.get(name, {})
    original = pd.read_csv(TABLES / name).iloc[found["source_row"] - 1].reset_index(drop=True)
    assert checked["rows"] == len(found) > 0
    kept = [column for column in original.columns if column not in checks.get("left_out", ())]
    assert list(found.columns[:-2]) == kept
    for column in checks.get("whole_numbers", ()):
        assert found[column].dtype.kind == "i"
    for column, values in checks.get("only_values", {}).items():
        assert found[column].isin(values).all()
    for column in checks.get("unchanged", ()):
        assert found[column].equals(original[column])
    if "exactly_one" in checks:
        assert (found[checks["exactly_one"]].sum(axis=1) == 1).all()


def test_users_text_is_no_formula_and_no_markup(domcon):
    domcon(
        "audit", TABLES / "formula_and_markup.csv", "-o", "out", "--attack", "pgd", "--change", 1
    )
    services = pd.read_csv("out/adversarial.csv")["service"]
    assert len(services)
    assert not services.str.match("[=@+-]").any()
    assert "<script>document" not in Path("out/report.html").read_text(encoding="utf-8")


def test_a_wide_margin_does_not_stop_an_attack_from_moving():
    nothing = domcon_app.learn(TABLES / "wide_margin.csv")
    nothing = domcon_app.with_rules(nothing, reject=list(nothing.by_id))
    threat = domcon_app.Threat(class_bounds=False)
    attacks = ["pgd", "csp", "fgsm"]
    found = domcon_app.audit(
        TABLES / "wide_margin.csv", theory=nothing, threat=threat, attacks=attacks
    )
    audit = found.workspace.audit
    for result in audit.results.values():
        assert (result.at().records != audit.attacked.rows).any(axis=1).all()


def test_one_class_gives_rules_but_no_audit(domcon):
    assert domcon("learn", TABLES / "single_class.csv", "-o", "t.json", "--json").json["rules"] > 0
    assert "two classes" in domcon("audit", TABLES / "single_class.csv", "-o", "out", status=2).err
    assert not Path("out").exists()


def test_a_later_sample_has_its_new_values_and_broken_rules_flagged(domcon):
    checks = CHECKS["later_sample.csv"]
    domcon("learn", TABLES / checks["against"], "--habits", "-o", "t.json")
    ran = domcon("check", "t.json", TABLES / "later_sample.csv", "--json", status=1)
    flagged = {one["row"] for one in ran.json["rejections"]}
    assert flagged >= {*checks["unseen_rows"], *checks["must_break_rules_rows"]}
    assert all(word in ran.err for word in checks["message_names_against"])
