"""Which learned rules are laws, and which only habits."""

from dataclasses import replace

import numpy as np
import pytest

from domcon_app.theory.language import parse, sentence
from domcon_app.theory.learners import learn
from domcon_app.theory.learners.limits import graded_domain
from domcon_app.theory.learners.short.budget import HeldOut
from domcon_app.theory.theory import LearnSettings
from tests.build import table
from tests.theory.learners import planted
from tests.theory.learners.implication import implied

RNG = np.random.default_rng(0)


@pytest.fixture(scope="module")
def loans():
    return learn(planted.loans())


def follows(theory, text):
    return implied(theory.enforced, parse(text, theory.schema), theory.schema)


def laws(theory):
    return [sentence(rule, theory.schema) for rule in theory.enforced if rule.features[1:]]


@pytest.mark.parametrize(
    ("text", "law"),
    [
        ("debt = card_debt + other_debt", True),
        ("late <= payments", True),
        ("if town = t07 then region = r1", True),
        ("if cards = 0 then card_debt = 0", True),
        ("if home = rent then collateral != house", True),
        ("if job = student then income <= 15000", False),
        ("if job = none and married = no then guarantor = yes", False),
    ],
)
def test_only_laws_are_enforced_until_the_habits_are_switched_on(loans, text, law):
    assert follows(loans, text) == law
    assert follows(replace(loans, habits=True), text)


def test_every_rule_has_a_reason_and_the_laws_reject_less(loans):
    assert all(entry.reason for entry in loans.entries)
    assert loans.provenance.laws_rejected <= loans.provenance.expected_rejected


def test_a_threshold_that_is_exact_on_both_sides_is_a_law():
    age = RNG.integers(5, 80, 2000)
    theory = learn(table({"age": age, "minor": np.where(age < 18, "yes", "no")}))
    assert follows(theory, "if age < 18 then minor = yes")
    assert follows(theory, "if age >= 18 then minor = no")


@pytest.mark.parametrize("apart", ["class", "part of the file"])
def test_facts_that_never_meet_because_they_belong_apart_are_a_habit(apart):
    early = np.arange(3000) < 1000
    a, b = (np.where(own & (RNG.random(3000) < 0.5), "yes", "no") for own in (early, ~early))
    mixed = RNG.permutation(3000)
    assert laws(learn(table({"a": a[mixed], "b": b[mixed]}))) == ["if a = yes then b = no"]
    data = (
        table({"a": a, "b": b}, early).take(mixed) if apart == "class" else table({"a": a, "b": b})
    )
    theory = learn(data)
    assert laws(theory) == []
    assert laws(replace(theory, habits=True)) == ["if a = yes then b = no"]


def test_a_law_that_follows_from_others_is_left_out():
    level = RNG.integers(0, 5, 3000)
    theory = learn(
        table({name: (level > n) * RNG.lognormal(3 * n, 1, 3000) for n, name in enumerate("abcd")})
    )
    assert sorted(
        rule.features for rule in theory.enforced if rule.kind == "box" and rule.features[1:]
    ) == [("a", "b"), ("b", "c"), ("c", "d")]


def test_an_order_that_follows_from_two_others_is_left_out():
    least, middle, most = np.sort(RNG.integers(0, 1000, (3, 2000)), axis=0)
    theory = learn(table({"least": least, "middle": middle, "most": most}))
    assert sorted(laws(theory)) == ["least <= middle", "middle <= most"]


def test_an_order_is_a_law_where_rows_stop_dead_and_not_where_they_thin_out():
    rng = np.random.default_rng(0)
    whole = rng.uniform(10, 1000, 2000)
    assert laws(learn(table({"part": whole * rng.random(2000), "whole": whole}))) == [
        "part <= whole"
    ]
    noise = rng.normal(0, 20, 2000)
    assert laws(learn(table({"a": whole + 200, "b": whole + 200.5 + noise - noise.min()}))) == []


def test_a_small_table_earns_fewer_laws():
    assert len(laws(learn(planted.loans(100)))) < len(laws(learn(planted.loans(1000))))


@pytest.mark.parametrize(
    ("column", "accepted", "rejected"),
    [
        (RNG.integers(18, 80, 2000), [0, 17, 110], [999, -1, 30.5, None]),
        (RNG.uniform(5, 25, 500).round(2), [0, 45], [900]),
        (RNG.normal(10, 8, 500), [-40, 60], [-999, 999]),
        (RNG.lognormal(7, 2, 500), [0, 1e15], [-1]),
        (RNG.integers(1, 6, 500), [1, 5], [0, 6]),
        (RNG.random(500), [0, 1], [1.01]),
        (np.append(RNG.normal(10, 1, 200), RNG.normal(50, 1, 200)), [30], []),
        (RNG.choice(["a", "b", "c"], 500).tolist(), ["a"], ["d", None]),
        (["a", "b"] * 100 + ["c"], ["a", "d"], []),
    ],
)
def test_one_feature_laws_reject_only_absurd_values(column, accepted, rejected):
    rules = [entry.rule for entry in graded_domain(table({"x": column})) if entry.grade == "law"]
    later = table({"x": accepted + rejected})
    broken = np.any([np.zeros(len(later)), *(r.broken(later.schema, later.rows) for r in rules)], 0)
    assert broken.tolist() == [False] * len(accepted) + [True] * len(rejected)


def test_the_budget_holds_for_a_sizeable_class_that_the_whole_would_hide():
    classes = (np.arange(10_000) < 1000).astype(int)
    strength = np.where(np.arange(10_000) < 40, np.linspace(0.1, 0.5, 10_000), 0)
    assert HeldOut(strength, 0 * strength, 0 * classes).cut(0.01) == 0
    cut = HeldOut(strength, 0 * strength, classes).cut(0.01)
    assert 0 < (strength[classes == 1] > cut).mean() <= 0.01


def test_each_class_has_its_rejected_share_recorded():
    data = table({"a": RNG.random(300), "b": RNG.random(300)}, ["x"] * 100 + ["y"] * 200)
    assert [own[:2] for own in learn(data).provenance.class_rejected] == [("x", 100), ("y", 200)]


def test_all_of_valiants_rules_are_enforced():
    data = table({"a": ["x", "y"] * 20, "b": [0.5, 7.5] * 20})
    theory = learn(data, LearnSettings(method="valiant"))
    assert len(theory.enforced) == len(theory.entries) > 2
