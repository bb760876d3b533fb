import csv
import io
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest

from domcon_app.api.theories import export as export_guarded
from domcon_app.common.errors import DomconError
from domcon_app.formats.exports import EXPORTS, ExportSpec, export, is_export
from domcon_app.theory.language import parse
from domcon_app.theory.theory import Provenance
from tests.formats.exports.consumers import exported
from tests.rules import random_case, theory_of


def audited(theory, note):
    first, *rest = theory.entries
    return replace(theory, entries=(replace(first, verdict="rejected", note=note), *rest))


def test_the_lines_of_the_text_parse_back_to_the_enforced_rules(tmp_path):
    for seed in range(10):
        theory = audited(random_case(seed, rows=1)[0], "two\nlines")
        lines = exported(theory, "text", tmp_path).splitlines()
        rules = [parse(line, theory.schema) for line in lines if line and line[0] != "#"]
        assert tuple(rules) == theory.enforced


def test_the_table_holds_every_rule_and_no_formula(tmp_path):
    for seed in range(10):
        theory = audited(random_case(seed, rows=1)[0], '=SUM(A1)\n"so"')
        text = exported(theory, "csv", tmp_path).removeprefix("\ufeff")
        rows = list(csv.DictReader(io.StringIO(text, newline="")))
        rules = [parse(row["rule"].removeprefix("'"), theory.schema) for row in rows]
        assert rules == [entry.rule for entry in theory.entries]
        assert (rows[0]["verdict"], rows[0]["note"]) == ("rejected", '\'=SUM(A1)\n"so"')
        assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row.values())


@pytest.mark.parametrize("format", sorted(set(EXPORTS) - {"text", "csv"}))
def test_a_format_of_enforced_rules_says_how_many_it_leaves_out(format, tmp_path):
    theory = audited(theory_of("rate <= 0.5", "flag != S0"), "")
    (notice,) = export(theory, format, tmp_path / "out")
    text = (tmp_path / "out").read_text("utf-8")
    assert notice.startswith("1 rule is switched off") and notice in text
    assert [entry.rule.id in text for entry in theory.entries] == [False, True]


@pytest.mark.parametrize("choice", [{"format": "xml"}, {"format": "sql", "dialect": "xml"}])
def test_an_unknown_choice_is_named_with_the_known_ones(choice, tmp_path):
    with pytest.raises(DomconError, match=r'"xml"\. Choose'):
        export(theory_of(), path=tmp_path / "out", **choice)


def test_an_export_is_recognised_as_its_own_format_only(tmp_path):
    theory = replace(theory_of("rate <= 0.5"), provenance=Provenance("größe\n.csv"))
    for format in EXPORTS:
        export(theory, format, tmp_path / "out")
        assert [one for one in EXPORTS if is_export(tmp_path / "out", one)] == [format]


def test_a_new_format_needs_only_a_write_and_is_replaced_only_by_force(tmp_path, monkeypatch):
    def write(theory, target):
        target.write(entry.rule.id for entry in theory.entries)
        return ()

    monkeypatch.setitem(sys.modules, "domcon_app.formats.exports.ids", SimpleNamespace(write=write))
    monkeypatch.setitem(EXPORTS, "ids", ExportSpec("Ids", ".txt"))
    first, second, path = theory_of("rate <= 0.5"), theory_of("rate <= 0.7"), tmp_path / "ids.txt"
    export_guarded(first, "ids", path)
    with pytest.raises(DomconError, match="is there already"):
        export_guarded(second, "ids", path)
    assert path.read_text().split() == [first.entries[0].rule.id]
    export_guarded(second, "ids", path, force=True)
    assert path.read_text().split() == [second.entries[0].rule.id]


@pytest.mark.parametrize("name", ["rules.xlsx", "rules.parquet", "rules.tsv", "rules.csv.gz"])
def test_a_table_of_rules_is_recognised_however_it_is_saved(name, tmp_path):
    export(theory_of("rate <= 0.5"), "csv", tmp_path / name)
    assert is_export(tmp_path / name, "csv")


@pytest.mark.parametrize(
    "content",
    [
        b"id,price\n1,2\n",
        b"id,rule,clause,my remarks\n1,a,b,c\n",
        b"# My script\n#\n# As a module\n",
        b"-- My query\n--\n-- SQLite\n",
        b"\xff\xfe\0\1",
    ],
)
def test_the_users_own_file_is_no_export(content, tmp_path):
    (tmp_path / "own.csv").write_bytes(content)
    assert not any(is_export(tmp_path / "own.csv", format) for format in EXPORTS)
