import re
import subprocess
import sys
from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pytest

from domcon_app.common.errors import DomconError
from domcon_app.data.frames import frame_like, to_frame
from domcon_app.data.schema import Feature, Schema
from domcon_app.data.source import ReadOptions, Source
from domcon_app.data.write import write_table
from domcon_app.formats.exports import export
from domcon_app.theory.sources import check_source, learn_from
from domcon_app.theory.theory import LearnSettings, Provenance
from tests.build import table
from tests.data.helpers import TABLES
from tests.formats.exports.consumers import (
    IN_PROCESS,
    every_guard,
    expected,
    exported,
    in_engines,
    quick_guards,
    through_pandera,
    through_sqlite,
)
from tests.rules import NETWORK, random_case, theory_of

RATE = Schema((NETWORK["rate"],))


@every_guard
def test_a_guard_names_the_same_rules_on_every_row(guard):
    for seed in range(1 if guard.engine == "spark" else 6):
        theory, data = random_case(seed, rules=10, rows=40)
        assert guard(theory, to_frame(data)) == expected(theory, data), seed


@quick_guards
def test_integers_neither_overflow_nor_divide(guard):
    data = table({"a": [2**62, 2**62, 3, 3], "b": [2**62, 4, 1, 2]})
    texts = ("a * b <= 1e30", "a + b <= 9e18", "a / 2 <= b", "a is a whole number")
    theory = theory_of(*texts, schema=data.schema)
    assert guard(theory, to_frame(data)) == expected(theory, data)


@quick_guards
@pytest.mark.parametrize(
    "stored",
    [
        pd.array([0, 1, 1, None, 7], dtype="Int64"),
        [0.0, 1.0, 1.0, None, 7.0],
        ["0", "1.0", " 1", "", "7"],
    ],
)
def test_numbers_and_numeric_categories_may_be_stored_either_way(guard, stored):
    known = table({"kind": ["0", "1"], "n": [0, 1]}).schema
    texts = ("kind in {0, 1}", "if kind = 1 then n < 1", "kind is not missing", "n is not missing")
    theory = theory_of(*texts, "n != 0", schema=known)
    data = table({"kind": ["0", "1", "1", None, "7"], "n": [0, 1, 1, None, 7]})
    frame = pd.DataFrame({"kind": stored, "n": stored})
    assert guard(theory, frame) == expected(theory, data)


@quick_guards
@pytest.mark.parametrize("kind", [int, bool, str])
def test_one_hot_columns_are_read_as_their_feature(guard, kind):
    zone = Feature("zone", "categorical", ("in", "out"), one_hot=("zone_in", "zone_out"))
    schema = Schema((zone, NETWORK["rate"]))
    theory = theory_of("if zone = out then rate = 0", 'zone in {"in", out}', schema=schema)
    hot = pd.DataFrame({"zone_in": [1, 0, 0, 0, 1], "zone_out": [0, 1, 1, 0, 1]})
    frame = hot.astype(bool).astype(kind).assign(rate=[0.5, 0.5, 0, 0.5, 0.5])
    broken = guard(theory, frame)
    assert broken == expected(theory, frame_like(frame, schema))
    assert list(map(bool, broken)) == [False, True, False, True, True]


@quick_guards
def test_na_is_a_gap_among_numbers_and_a_value_among_words(guard):
    known = table({"region": ["EU", "US"], "kind": ["0", "1"]}).schema
    texts = ("region in {EU, US}", "region is not missing", "kind in {0, 1}", "kind is not missing")
    theory = theory_of(*texts, schema=known)
    frame = pd.DataFrame({"region": ["NA", "?", "EU", "EU"], "kind": ["0", "0", "NA", "-"]})
    data = table({"region": ["NA", None, "EU", "EU"], "kind": ["0", "0", None, None]})
    assert guard(theory, frame) == expected(theory, data)


@quick_guards
def test_decimal_commas_are_read_when_the_learned_table_had_them(guard):
    theory = theory_of(
        "rate <= 0.5", schema=RATE, provenance=Provenance(reading=ReadOptions(decimal=","))
    )
    for cells in (["0,5", "0,51", "1000,5"], [0.5, 0.51, 1000.5]):
        broken = guard(theory, pd.DataFrame({"rate": cells}))
        assert list(map(bool, broken)) == [False, True, True]


@in_engines("python", "pandera")
@pytest.mark.parametrize(
    ("mark", "cells"),
    [
        (".", ["1,200", "$1,200.00", "1 200", "0x4B0", "1.2", "(1,200)", "−1200"]),
        (",", ["1.200", "1.200,00 €", "1\u00a0200", "１２００", "1,2", "(1.200)", "−1200"]),
    ],
)
def test_python_reads_numbers_as_people_spell_them(guard, mark, cells):
    texts = ("src_bytes >= 0", "src_bytes in {1200, -1200}", "src_bytes is not missing")
    theory = theory_of(*texts, provenance=Provenance(reading=ReadOptions(decimal=mark)))
    negative, other, _ = ({rule.id} for rule in theory.enforced)
    broken = guard(theory, pd.DataFrame({"src_bytes": cells}))
    assert broken == [set()] * 4 + [other, negative, negative]


@in_engines("sqlite", "duckdb", "postgres")
@pytest.mark.parametrize(("no", "yes"), [("no", "yes"), ("False", "True"), ("F", "T"), ("0", "1")])
def test_a_category_may_have_been_loaded_as_a_boolean(guard, no, yes):
    data = table({"paid": [no, yes]})
    theory = theory_of(f"paid = {yes}", schema=data.schema)
    assert guard(theory, pd.DataFrame({"paid": [False, True]})) == expected(theory, data)


def test_a_short_float_on_an_edge_is_read_by_its_digits(tmp_path):
    theory, frame = (
        theory_of("rate <= 0.1", schema=RATE),
        pd.DataFrame({"rate": [0.1, 0.2]}, dtype="float32"),
    )
    assert list(map(bool, through_pandera(theory, frame, tmp_path))) == [False, True]
    with duckdb.connect() as connection:
        connection.register("data", frame)
        query = exported(theory, "sql", tmp_path, dialect="duckdb")
        assert [round(row[0], 3) for row in connection.execute(query).fetchall()] == [0.2]


def test_sql_refuses_columns_that_differ_only_in_letter_case(tmp_path):
    theory = theory_of("n <= 1", schema=table({"N": [5, 6], "n": [0, 1]}).schema)
    with pytest.raises(DomconError, match='columns "N" and "n" apart'):
        export(theory, "sql", tmp_path / "t.sql", dialect="duckdb")


@quick_guards
def test_a_theory_with_no_rules_passes_every_row(guard):
    assert guard(theory_of(schema=RATE), pd.DataFrame({"rate": [1.0]})) == [set()]


def test_sqlite_takes_more_rules_than_its_depth_limit(tmp_path):
    theory, data = random_case(1, rules=1500, rows=5)
    assert len(theory.enforced) > 1000
    assert through_sqlite(theory, to_frame(data), tmp_path) == expected(theory, data)


@every_guard
def test_a_one_hot_of_990_columns_beside_one_named_source(guard):
    values = tuple(f"v{at}" for at in range(990))
    zone = Feature("zone", "categorical", values, one_hot=tuple(f"zone_{one}" for one in values))
    schema = Schema(
        (zone, Feature("source", "integer", high=9), Feature("dc_1", "integer", high=9))
    )
    theory = theory_of("if zone = v989 then source <= dc_1", "zone != v3", schema=schema)
    frame = pd.DataFrame(np.eye(990, dtype=int)[[989, 989, 3, 500]], columns=zone.one_hot)
    frame = frame.assign(source=[1, 2, 1, 2], dc_1=1)
    first, second = ({rule.id} for rule in theory.enforced)
    assert guard(theory, frame) == [set(), first, second, set()]


def run_guard(theory, folder, content):
    export(theory, "python", folder / "guard.py")
    (folder / "rows.csv").write_bytes(content)
    command = [sys.executable, "-I", "-S", "guard.py", "rows.csv"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_the_guard_is_a_script_that_needs_only_the_standard_library(tmp_path):
    theory, data = random_case(3, rules=5)
    done = run_guard(
        theory,
        tmp_path,
        to_frame(data).to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig"),
    )
    found = re.findall(r"^row (\d+): \[(\w+)\]", done.stdout, re.MULTILINE)
    rules = enumerate(expected(theory, data), 1)
    assert set(found) == {(str(row), rule_id) for row, ids in rules for rule_id in ids}
    assert done.returncode == 1


def test_the_script_reads_a_file_like_the_one_that_was_learned_from(tmp_path):
    reading = ReadOptions(separator=";", header_row=0, decimal=",")
    made = Provenance("coding: utf-7\nraise", reading=reading, columns=("flag", "rate"))
    theory = replace(theory_of("if flag = REJ then rate < 0.5"), provenance=made)
    assert run_guard(theory, tmp_path, b"REJ;0,4\nSF;0,9\n").returncode == 0
    assert run_guard(theory, tmp_path, b"REJ;0,6\n").stdout.startswith("row 1:")
    done = run_guard(theory, tmp_path, b"flag;speed\nREJ;1\n")
    assert done.returncode == 2 and "no column 'rate'" in done.stderr


def test_the_script_passes_no_line_with_too_many_or_too_few_cells(tmp_path):
    theory = theory_of("a <= b", schema=table({"a": [1.5, 2], "b": [3.5, 4]}).schema)
    done = run_guard(theory, tmp_path, b"a,b\n1,2\n1\n1,2,3\n1,2,\n1,abc\n")
    assert re.findall(r"row (\d): \[unreadable]", done.stdout) == ["2", "3", "5"]
    assert done.returncode == 1


def test_the_script_reads_the_texts_that_domcon_kept_from_being_formulas(tmp_path):
    data = table({"+code": ["=10%", "+VIP", "'-x", "'a"]})
    theory = theory_of("""\"+code" in {"=10%", "+VIP", "'-x", "'a"}""", schema=data.schema)
    write_table(to_frame(data), tmp_path / "written.csv")
    done = run_guard(theory, tmp_path, (tmp_path / "written.csv").read_bytes())
    assert (done.returncode, done.stderr) == (0, "0 of 4 rows break a rule.\n")


@pytest.mark.parametrize(
    "file",
    [
        "already_one_hot.csv",
        "na_none_categories.csv",
        "nonfinite_cells.csv",
        "semicolon_decimal_comma.csv",
    ],
)
def test_from_a_file_every_guard_gives_the_verdict_of_check(file, tmp_path):
    """The file's own rows, then its cells shuffled, then those with gaps and strangers."""
    theory = learn_from(Source((str(TABLES / file),)), LearnSettings()).theory
    theory = replace(theory, habits=True)
    separator, rng = theory.provenance.reading.separator, np.random.default_rng(0)
    real = pd.read_csv(TABLES / file, sep=separator, dtype=str, keep_default_na=False)[:40]
    mixed = real.apply(lambda column: rng.permutation(column.to_numpy()))
    odd = mixed.mask(rng.random(real.shape) < 0.1, rng.choice(["", "?", "NA", "0"], real.shape))
    frame, path = pd.concat([real, mixed, odd], ignore_index=True), tmp_path / "later.csv"
    frame.to_csv(path, sep=separator, index=False)
    rejections = check_source(theory, Source((str(path),))).rejections()
    wanted = {(row, rule.id) for row, rules, _ in rejections for rule in rules}
    assert len(wanted) > 20 and min(wanted)[0] > len(real)
    printed = run_guard(theory, tmp_path, path.read_bytes()).stdout
    assert {(int(row), one) for row, one in re.findall(r"row (\d+): \[(\w+)", printed)} == wanted
    for guard in IN_PROCESS.values():
        rows = enumerate(guard(theory, frame, tmp_path), 1)
        assert {(row, one) for row, ids in rows for one in ids} == wanted, guard
