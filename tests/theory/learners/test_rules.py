"""The short-rule learner on tables whose rules are known."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from domcon_app.data.load import load
from domcon_app.data.source import Source
from domcon_app.theory import learners
from domcon_app.theory.language import parse, sentence
from domcon_app.theory.learners import batches
from domcon_app.theory.learners.short import search, wide
from domcon_app.theory.learners.tuning import Tuning
from domcon_app.theory.theory import LearnSettings
from tests.build import table
from tests.theory.learners import planted
from tests.theory.learners.implication import implied

TABLES = Path(__file__).parents[2] / "tables"


def learn(data, settings=LearnSettings()):
    """With the habits enforced: `test_laws.py` tells them from the laws."""
    return replace(learners.learn(data, settings), habits=True)


@pytest.fixture(scope="module")
def loans():
    return learn(planted.loans())


def missed(theory, texts):
    schema = theory.schema
    return [text for text in texts if not implied(theory.enforced, parse(text, schema), schema)]


def joint(theory, enforced=True):
    """The sentences over several features. Every sentence of the theory must parse back."""
    said = {sentence(entry.rule, theory.schema): entry for entry in theory.entries}
    assert [parse(text, theory.schema).id for text in said] == list(theory.by_id)
    return [text for text, e in said.items() if len(e.rule.features) > 1 and e.enforced == enforced]


def related(seed):
    """Numbers that rise together, and obey no law."""
    rng = np.random.default_rng(seed)
    common = rng.normal(size=1000)
    return table({f"x{n}": 10**n * (common + rng.normal(0, 0.3, 1000) + 9) for n in range(5)})


def test_every_planted_rule_of_flows_is_found():
    assert missed(learn(load(Source(("flows",)))), planted.FLOWS) == []


def test_every_kind_of_planted_rule_is_found_with_its_exact_threshold(loans):
    assert missed(loans, planted.PLANTED) == []
    assert missed(loans, ["if age < 22 then married = no"]) != []


def test_little_else_is_found_and_new_rows_pass(loans):
    assert len(joint(loans)) <= 20
    assert loans.check(planted.loans(seed=1)).valid.mean() >= 0.998


def test_a_near_rule_is_listed_switched_off_with_its_exceptions(loans):
    rule, data = parse(planted.NEAR, loans.schema), planted.loans()
    (entry,) = (entry for entry in loans.entries if not entry.enforced)
    assert entry.rule.id == rule.id
    rows = data.source_rows[rule.broken(data.schema, data.rows)]
    assert entry.evidence.exception_rows == tuple(rows) and len(rows) == planted.NEAR_ROWS


def test_the_first_rules_are_laws_and_one_feature_rules_come_last(loans):
    assert set(joint(loans)[:2]) == {
        "debt = card_debt + other_debt",
        "amount = months * instalment",
    }
    single = [len(entry.rule.features) == 1 for entry in loans.entries]
    assert single == sorted(single)


def test_shuffled_columns_give_no_rule_over_several_features():
    data = planted.loans(2000)
    theory = learn(replace(data, rows=np.random.default_rng(0).permuted(data.rows, axis=0)))
    assert joint(theory) + joint(theory, enforced=False) == []


def test_a_small_table_says_that_ssh_needs_tcp():
    rng = np.random.default_rng(0)
    needs = {"http": "tcp", "ssh": "tcp", "ntp": "udp", "echo": "icmp"}
    service = rng.choice([*needs, "dns"], 100)
    protocol = [needs.get(one) or rng.choice(["tcp", "udp"]) for one in service]
    theory = learn(table({"protocol": protocol, "service": service, "rate": rng.random(100)}))
    assert "if service in {http, ssh} then protocol = tcp" in joint(theory)


def test_the_clean_table_keeps_apart_all_that_never_meets():
    checks = json.loads((TABLES / "checks.json").read_text(encoding="utf-8"))["clean.csv"]
    never = [
        "if {} = {} then {} != {}".format(*first, *second)
        for first, second in map(dict.items, checks["never_together"])
    ]
    numeric = ["if flag != SF then bytes = 0", "if bytes = 0 then flag != SF"]
    assert missed(learn(load(Source((str(TABLES / "clean.csv"),)))), never + numeric) == []


def test_a_mapping_is_said_value_by_value_with_rare_values_and_gaps():
    grades = np.random.default_rng(0).choice(5, 1000, p=[0.5, 0.3, 0.15, 0.045, 0.005])
    points = [None if row % 10 == 0 else 1 + grade for row, grade in enumerate(grades)]
    theory = learn(table({"grade": ["abcde"[grade] for grade in grades], "points": points}))
    said = {f"if grade = {grade} then points = {1 + at}" for at, grade in enumerate("abcde")}
    assert set(joint(theory)) == said


def test_one_mistyped_row_makes_a_near_rule_and_no_rule_that_steps_round_it():
    rng = np.random.default_rng(0)
    role, job = rng.choice(["husband", "other"], 9000), rng.choice(list("abcdef"), 9000)
    sex = np.where(role == "husband", "m", rng.choice(["f", "m"], 9000, p=[0.8, 0.2]))
    role[0], sex[0], job[0] = "husband", "f", "a"
    theory = learn(table({"role": role, "job": job, "sex": sex}))
    assert joint(theory, enforced=False) == ["if role = husband then sex = m"]
    assert joint(theory) == []


def test_the_budget_steers_how_many_new_rows_are_rejected():
    strict, loose = (learn(related(0), LearnSettings(budget=share)) for share in (0.01, 0.2))
    rejected = [1 - theory.check(related(1)).valid.mean() for theory in (strict, loose)]
    assert rejected[0] <= 0.015 < rejected[1] <= 0.2
    assert len(joint(strict)) < len(joint(loose))
    assert loose.provenance.expected_rejected == pytest.approx(rejected[1], abs=0.03)


def test_known_values_are_not_enforced_where_new_ones_keep_coming():
    theory = learn(table({"name": [f"n{n}" for n in range(100)] + ["common"] * 100}))
    assert theory.enforced == ()
    assert '"name" has so many rare categories' in theory.provenance.notices[0]


def test_a_wide_table_is_searched_in_groups_that_keep_related_features_together(monkeypatch):
    monkeypatch.setattr(wide, "TUNING", Tuning(most_features=4))
    rng = np.random.default_rng(0)
    wholes = rng.integers(0, 100, (5, 600))
    columns = {f"whole{n}": own for n, own in enumerate(wholes)}
    columns |= {f"part{n}": rng.integers(0, own + 1) for n, own in enumerate(wholes)}
    assert set(joint(learn(table(columns)))) == {f"part{n} <= whole{n}" for n in range(5)}


def test_a_rule_broken_only_outside_the_sample_becomes_a_near_rule(monkeypatch):
    monkeypatch.setattr(batches, "TUNING", Tuning(sample_rows=500))
    rng = np.random.default_rng(0)
    whole = rng.integers(0, 100, 20_000)
    part = rng.integers(0, whole + 1)
    whole[12_345], part[12_345] = 10, 20
    theory = learn(table({"part": part, "whole": whole}))
    (entry,) = (entry for entry in theory.entries if not entry.enforced)
    assert sentence(entry.rule, theory.schema) == "part <= whole"
    assert (entry.evidence.support, entry.evidence.exception_rows) == (20_000, (12_346,))


def test_a_formula_does_not_hide_an_inequality_between_its_parts():
    rng = np.random.default_rng(0)
    sent = rng.integers(0, 100, 1000)
    received = rng.integers(0, sent + 1)
    theory = learn(table({"sent": sent, "received": received, "total": sent + received}))
    assert joint(theory) == ["total = sent + received", "received <= sent"]


def test_rules_of_a_single_search_are_fitted_to_the_rows_it_held_out(monkeypatch):
    monkeypatch.setattr(search, "TUNING", Tuning(one_search_rows=1000, one_search_held_out=200))
    data = related(0)
    theory = learn(data, LearnSettings(budget=0.5))
    assert theory.provenance.expected_rejected > 0
    assert theory.check(data).valid.all()
    assert joint(theory)


@pytest.mark.parametrize(
    ("convert", "said"),
    [
        (lambda x: (1.8 * x + 32).round(2), "y = 1.8 * x + 32"),
        (lambda x: (2.54 * x).round(), "y = 2.54 * x"),
        (lambda x: (x / 1000 - 5).round(4), "y = x / 1000 - 5"),
        (lambda x: (100 - x).round(1), "x = 100 - y"),
    ],
)
def test_one_number_in_two_units_is_one_rule(convert, said):
    x = np.random.default_rng(0).normal(20, 15, 500).round(1)
    assert joint(learn(table({"x": x, "y": convert(x)}))) == [said]
