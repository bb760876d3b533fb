import csv
import io
from dataclasses import replace

import pytest

from domcon_app.common.errors import DomconError
from domcon_app.formats.exports import EXPORTS, export
from domcon_app.theory.language import parse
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
