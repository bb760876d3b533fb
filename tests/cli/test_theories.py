import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import domcon_app
from domcon_app.data.flows import generate_flows


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("learned")
    rows = generate_flows(800)
    rows.to_csv(folder / "flows.csv", index=False)
    domcon_app.save_theory(domcon_app.learn(folder / "flows.csv"), folder / "theory.json")
    later = rows.head(50).drop(columns="label")
    later.loc[[2, 9], ["service", "protocol"]] = "ssh", "udp"
    later.to_csv(folder / "later.csv", index=False)
    return folder


def test_inspect_prints_the_promised_keys(domcon):
    found = domcon("inspect", "flows", "--json").json
    assert found["rows"] == sum(found["classes"].values()) == 6000
    assert (found["label"], found["rows_set_aside"]) == ("label", 0)
    assert {"name": "protocol", "kind": "categorical", "role": "feature"} in found["columns"]
    assert any("synthetic" in notice.lower() for notice in found["notices"])


def test_reading_options_reach_the_reader(domcon, learned):
    options = "--label", "flag", "--kind", "ttl=categorical", "--role", "bytes=ignored"
    found = domcon("inspect", learned / "flows.csv", *options, "--json").json
    columns = {column["name"]: column for column in found["columns"]}
    assert found["label"] == "flag"
    assert (columns["ttl"]["kind"], columns["bytes"]["role"]) == ("categorical", "ignored")


@pytest.mark.parametrize("method", ["rules", "valiant"])
def test_a_theory_accepts_the_rows_it_was_learned_from(domcon, learned, method):
    data, features = learned / "flows.csv", "protocol,service,flag,packets_in"
    made = domcon(
        "learn", data, "-o", "t.json", "--method", method, "--features", features, "--json"
    )
    listed = domcon("rules", "t.json", "--json").json
    assert (made.json["rows"], made.json["rules"]) == (800, len(listed))
    assert (made.json["clauses"] is None) == (method == "rules")
    assert {name for rule in listed for name in rule["features"]} <= set(features.split(","))
    checked = domcon("check", "t.json", data, "--json").json
    assert checked == {
        "rows": 800,
        "rows_set_aside": 0,
        "unreadable": 0,
        "rejected": 0,
        "rejections": [],
    }


def test_the_same_seed_gives_the_same_file(domcon, learned):
    domcon("learn", learned / "flows.csv", "-o", "t.json")
    assert Path("t.json").read_bytes() == (learned / "theory.json").read_bytes()


def test_check_numbers_rows_from_one_and_exits_with_one(domcon, learned):
    files = learned / "theory.json", learned / "later.csv"
    found = domcon("check", *files, "--json", status=1).json
    assert [one["row"] for one in found["rejections"]] == [3, 10]
    rules = {rule["id"]: rule for rule in domcon("rules", files[0], "--json").json}
    first = rules[found["rejections"][0]["rules"][0]]
    assert first["text"] in domcon("check", *files, status=1).out


def test_check_counts_the_lines_that_it_could_not_check(domcon, learned):
    lines = (learned / "flows.csv").read_text(encoding="utf-8").splitlines()[:40]
    lines[7] += ",one,too,many"
    Path("ragged.csv").write_text("\n".join(lines), encoding="utf-8")
    found = domcon("check", learned / "theory.json", "ragged.csv", "--json", status=1).json
    assert (found["rows"], found["unreadable"], found["rejected"]) == (39, 1, 1)


def test_projected_rows_pass_and_valid_ones_stay(domcon, learned):
    theory, later = learned / "theory.json", learned / "later.csv"
    counts = domcon("project", theory, later, "-o", "out.csv", "--json").json
    assert counts == {"rows": 50, "valid": 48, "projected": 2, "failed": 0}
    domcon("check", theory, "out.csv")
    before, after = pd.read_csv(later), pd.read_csv("out.csv")
    valid = after.pop("status") == "valid"
    pd.testing.assert_frame_equal(before[valid], after[valid])


def test_learning_again_keeps_verdicts_and_diff_shows_them(domcon, learned):
    theory = domcon_app.load_theory(learned / "theory.json")
    first = theory.entries[0].rule.id
    ruled = domcon_app.with_rules(theory, reject=[first], accept=["ttl <= 200"])
    domcon_app.save_theory(ruled, "t.json")
    assert "were kept" in domcon("learn", learned / "flows.csv", "-o", "t.json").err
    assert domcon_app.load_theory("t.json").by_id[first].verdict == "rejected"
    assert "ttl" in domcon("diff", learned / "theory.json", "t.json").out
    found = domcon("diff", learned / "theory.json", "t.json", "--json").json
    assert (len(found["added"]), found["removed"]) == (1, [])


def test_a_damaged_theory_is_named_and_not_overwritten(domcon, learned):
    damaged = (learned / "theory.json").read_bytes()[:2000]
    Path("t.json").write_bytes(damaged)
    assert "cut short" in domcon("check", "t.json", "flows", status=2).err
    assert "left as it is" in domcon("learn", "flows", "-o", "t.json", status=2).err
    assert Path("t.json").read_bytes() == damaged


def test_no_output_replaces_an_input(domcon, learned):
    theory, data = learned / "theory.json", learned / "later.csv"
    before = theory.read_bytes(), data.read_bytes()
    for arguments in (
        ("learn", data, "-o", data),
        ("project", theory, data, "-o", data),
        ("project", theory, data, "-o", theory),
        ("export", theory, "--format", "text", "-o", theory),
    ):
        assert "input files" in domcon(*arguments, status=2).err
    assert (theory.read_bytes(), data.read_bytes()) == before


def test_export_writes_the_format_asked_for(domcon, learned):
    options = "--format", "sql", "--dialect", "duckdb", "--table", "traffic"
    domcon("export", learned / "theory.json", *options, "-o", "guard.sql")
    assert '"traffic"' in Path("guard.sql").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("inspect", "absent.csv"), "absent.csv"),
        (("inspect", "flows", "--label", "verdict"), "verdict"),
        (("inspect", "flows", "--kind", "ttl"), "NAME=integer"),
        (("learn", "flows", "-o", "t.json", "--features", "ttl,colour"), "colour"),
        (("learn", "flows", "-o", "t.json", "--method", "magic"), "valiant"),
        (("learn", "flows", "-o", "t.json", "--budget", "7"), "share"),
        (("learn", "breast-cancer", "-o", "t.json", "--method", "valiant"), "short rules"),
        (("rules", "absent.json"), "absent.json"),
        (("reproduce", "book"), "paper or slides"),
        (("lern",), "learn"),
    ],
)
def test_bad_input_exits_with_two_and_names_the_cause(domcon, arguments, cause):
    ran = domcon(*arguments, status=2)
    assert cause in ran.err
    assert not ran.out
    assert not list(Path().iterdir())


def test_learn_and_check_load_neither_torch_nor_qt(learned, tmp_path):
    script = """
import contextlib, json, sys
from domcon_app.cli import main
for arguments in (["learn", sys.argv[1], "-o", sys.argv[2]], ["check", sys.argv[2], sys.argv[1]]):
    with contextlib.suppress(SystemExit):
        main(arguments)
print(json.dumps(sorted(sys.modules)))
"""
    command = [sys.executable, "-c", script, learned / "flows.csv", tmp_path / "t.json"]
    lines = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()
    assert lines[-2].startswith(b"0 of 800 rows rejected")
    assert not {"torch", "PySide6", "sklearn"} & set(json.loads(lines[-1]))


def test_a_file_of_no_rows_passes_unless_its_lines_were_set_aside(domcon, learned):
    header = (learned / "flows.csv").read_text(encoding="utf-8").splitlines()[0]
    Path("none.csv").write_text(f"{header},source_row,attack\n", encoding="utf-8")
    checked = domcon("check", learned / "theory.json", "none.csv", "--json").json
    assert checked == {
        "rows": 0,
        "rows_set_aside": 0,
        "unreadable": 0,
        "rejected": 0,
        "rejections": [],
    }
    domcon("project", learned / "theory.json", "none.csv", "-o", "out.csv")
    assert pd.read_csv("out.csv").empty
    Path("cut.csv").write_text(f"{header}\n1,2,3\n", encoding="utf-8")
    domcon("check", learned / "theory.json", "cut.csv", status=2)


def test_a_label_and_no_label_contradict_each_other(domcon):
    assert "not both" in domcon("inspect", "flows", "--label", "ttl", "--no-label", status=2).err
