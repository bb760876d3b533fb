import itertools
import math
from dataclasses import replace

import numpy as np
import pytest

from domcon_app.common.errors import Cancelled, DomconError
from domcon_app.data.schema import Edge
from domcon_app.theory.grid import Grid
from domcon_app.theory.language import parse, sentence
from domcon_app.theory.rule import Box, Categories, Numbers
from domcon_app.theory.sides import outside
from domcon_app.theory.solve.query import Answer, Finding, can_exist, implies, lint
from domcon_app.theory.theory import Entry
from tests.build import table
from tests.theory.puzzles import SCHEMA, VALUES, random_rules, theory_of

DATA = table(
    {
        "service": ["dns", "ssh", "http", "ssh"],
        "protocol": ["udp", "tcp", "tcp", "tcp"],
        "sent": [60, 900, 400, 7000],
        "total": [120, 2000, 9000, 8000],
    }
)
# These keep every valid record among `EVERY`, so that brute force is complete.
FENCES = [
    Box((Categories(feature.name, feature.values, negated=True),))
    if feature.categorical
    else Box((Numbers(feature.name, outside(((Edge(0, False), Edge(values[-1], True)),))),))
    for feature, values in zip(SCHEMA.features, VALUES, strict=True)
]
EVERY = np.array(list(itertools.product(*([*values, math.nan] for values in VALUES))))


def written(*texts, schema=DATA.schema):
    return theory_of([parse(text, schema) for text in texts], schema)


def complete(*texts):
    return written(*texts, *(f"{name} is not missing" for name in DATA.schema.names))


def coded(example):
    cells = [example[feature.name] for feature in SCHEMA.features]
    pairs = zip(SCHEMA.features, cells, strict=True)
    return np.array([[f.values.index(c) if isinstance(c, str) else c for f, c in pairs]], float)


def accepted(rules):
    return Grid(rules, SCHEMA).valid(EVERY)


def fenced(seed):
    rules = random_rules(np.random.default_rng(seed))
    rules = [rule for rule in rules if rule != Box((Numbers("a", (), fractions=True),))]
    return list({rule.id: rule for rule in FENCES + rules}.values())


def test_an_example_is_made_from_the_nearest_real_row():
    theory = complete("if service = ssh then protocol = tcp", "sent <= total")
    example = {"service": "ssh", "protocol": "tcp", "sent": 8500, "total": 8500}
    answer = can_exist(theory, {"service": "ssh", "sent": "8500"}, DATA)
    assert answer == Answer(True, example, near_row=4)


def test_a_no_comes_with_only_the_rules_that_forbid_it():
    theory = written("if service = ssh then sent >= 500", "sent <= total", "total >= 0")
    asked = {"service": "ssh", "total": 100}
    assert can_exist(theory, asked).example["sent"] is None
    theory = replace(theory, entries=theory.entries + complete().entries)
    answer = can_exist(theory, asked, DATA)
    assert answer.holds is False
    assert set(answer.rules) == {*theory.enforced[:2], parse("sent is not missing", DATA.schema)}


@pytest.mark.parametrize("value", [{"service": "ftp"}, {"sent": 2.5}, {"total": None}])
def test_strangers_fractions_and_gaps_meet_their_feature_s_rule(value):
    theory = written(
        "service in {dns, http, ssh}", "sent is a whole number", "total is not missing"
    )
    assert [rule.features for rule in can_exist(theory, value, DATA).rules] == [tuple(value)]
    assert can_exist(written(), value, DATA).example.items() >= value.items()


@pytest.mark.parametrize(
    ("values", "message"),
    [({"port": 1}, "no feature"), ({"sent": "many"}, "holds numbers"), ({"sent": math.inf}, "inf")],
)
def test_bad_values_are_named(values, message):
    with pytest.raises(DomconError, match=message):
        can_exist(written(), values)


def test_without_time_the_answer_is_unknown():
    theory = complete("sent <= 5")
    assert can_exist(theory, {"sent": 9}, seconds=0) == Answer(None)
    assert implies(theory, parse("sent <= 9", DATA.schema), seconds=0) == Answer(None)


@pytest.mark.parametrize("seed", range(40))
def test_can_exist_agrees_with_brute_force(seed):
    rules, rng = fenced(seed), np.random.default_rng(seed)
    positions = rng.choice(len(SCHEMA), 3, replace=False)
    cells = [float(rng.choice(VALUES[at])) for at in positions]
    values = {
        SCHEMA.names[at]: SCHEMA.features[at].text(c)
        for at, c in zip(positions, cells, strict=True)
    }
    matching = (EVERY[:, positions] == cells).all(axis=1)
    answer = can_exist(theory_of(rules), values)
    assert answer.holds == (accepted(rules) & matching).any()
    if answer.holds:
        assert Grid(rules, SCHEMA).valid(coded(answer.example)).all()
        assert coded(answer.example)[0, positions].tolist() == cells
    else:
        assert not (accepted(answer.rules) & matching).any()


@pytest.mark.parametrize("seed", range(60))
def test_implies_agrees_with_brute_force(seed):
    *rules, rule = fenced(seed)
    answer, breaks = implies(theory_of(rules), rule, seconds=60), rule.broken(SCHEMA, EVERY)
    assert answer.holds == (not (accepted(rules) & breaks).any())
    if answer.holds:
        assert not (accepted(answer.rules) & breaks).any()
    else:
        assert Grid(rules, SCHEMA).valid(coded(answer.example)).all()
        assert rule.broken(SCHEMA, coded(answer.example)).all()


def test_a_chain_of_unbounded_relations_is_followed():
    theory = written("a <= b", "b <= d", "b is not missing", schema=SCHEMA)
    assert set(implies(theory, parse("a <= d", SCHEMA)).rules) == set(theory.enforced)
    assert implies(theory, parse("d <= a", SCHEMA)).holds is False


def test_unseen_categories_and_fractions_are_counterexamples():
    theory = written("sent >= 0")
    assert implies(theory, parse("protocol in {tcp, udp}", DATA.schema)).holds is False
    assert implies(theory, parse("sent is a whole number", DATA.schema)).example["sent"] % 1
    theory = written("sent is a whole number and sent >= 0")
    assert implies(theory, parse("sent is a whole number", DATA.schema)).holds


def test_lint_flags_idle_rules():
    theory = complete(
        "if service = ssh then sent >= 500",
        "if service = ssh then sent >= 100",
        "if sent > 3 and sent < 4 then protocol = tcp",
        "sent <= total",
    )
    strong, weak, empty = theory.enforced[:3]
    assert lint(theory) == (Finding(weak, "redundant", (strong,)), Finding(empty, "always true"))


def test_lint_flags_rules_that_leave_their_if_no_way():
    theory = complete("if service = ssh then sent >= 500", "if service = ssh then sent <= 10")
    findings = lint(theory)
    assert [(one.rule, one.kind) for one in findings] == [
        (rule, "contradictory") for rule in theory.enforced[:2]
    ]
    assert theory.enforced[1] in findings[0].because


def test_only_the_if_that_a_sentence_shows_can_make_it_contradictory():
    theory = complete(
        "if service = ssh and sent > 5 then protocol = tcp",
        "if service = ssh and sent <= 5 then protocol = tcp",
    )
    # Together they leave no ssh over udp, but that is not the "if" of either.
    assert all(sentence(one, theory.schema).endswith("= tcp") for one in theory.enforced[:2])
    assert lint(theory) == ()


def test_lint_flags_a_theory_that_no_row_can_keep():
    theory = complete("sent >= 500", "total <= 10", "sent <= total", "protocol = tcp")
    findings = lint(theory)
    assert {one.kind for one in findings} == {"contradictory"}
    assert {name for one in findings for name in one.rule.features} == {"sent", "total"}
    first, *rest = theory.entries
    assert lint(replace(theory, entries=(Entry(first.rule, verdict="rejected"), *rest))) == ()


@pytest.mark.parametrize("seed", range(25))
def test_all_that_lint_calls_idle_can_go_at_once(seed):
    rules = fenced(seed)
    findings = lint(theory_of(rules))
    kept = [r for r in rules if r not in {f.rule for f in findings if f.kind != "contradictory"}]
    np.testing.assert_array_equal(accepted(kept), accepted(rules))
    if accepted(rules).any():
        for rule in (rule for rule in kept if len(rule.features) > 1):
            others = [other for other in kept if other != rule]
            assert (accepted(others) & rule.broken(SCHEMA, EVERY)).any()


def test_lint_can_be_cancelled():
    def cancel(done, message):
        raise Cancelled

    with pytest.raises(Cancelled):
        lint(complete(), cancel)
