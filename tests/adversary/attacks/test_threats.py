"""Attacks under formulas, ties, budgets and blanks, against brute force and plain arithmetic."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.attacks import ATTACKS
from domcon_app.adversary.driver import run_attack
from domcon_app.adversary.proof import prove
from domcon_app.adversary.results import Proof, ProofStatus
from domcon_app.adversary.search import break_rows
from domcon_app.adversary.sweep import budget_sweep
from domcon_app.adversary.threat import Limit, Threat
from domcon_app.adversary.worst import worst_records
from domcon_app.models.encoding import Encoding
from domcon_app.models.network import Network
from domcon_app.theory.expression import column, constant
from domcon_app.theory.formula import Formula
from domcon_app.theory.rule import Categories
from domcon_app.theory.theory import Entry, Theory
from tests.adversary.attacks.small_cases import Opaque, fewest_changes
from tests.build import table

ANY = {"unlimited": True}
THREATS = {
    "plain": Threat(share=0.2),
    "two changes": Threat(share=0.25, max_features=2),
    "bounded": Threat((Limit("mean", "up", high=9),), share=0.25),
    "locked": Threat((Limit("mean", "fixed"),), share=0.4),
    "tied": Threat(
        (Limit("size", "up", own_share=1.0), Limit("count", "up", **ANY)),
        others="fixed",
        ties=("change(size) >= 3 * change(count)",),
    ),
    "budget": Threat(
        (
            Limit("size", cost=1),
            Limit("count", cost=2),
            Limit("wait", cost=3),
            Limit("kind", cost=4),
        ),
        share=0.3,
        max_cost=7,
    ),
    "blanks": Threat(
        (Limit("wait", may_blank=True), Limit("kind", "fixed", may_blank=True), Limit("size")),
        others="fixed",
    ),
}


@cache
def case(seed=0):
    """`mean` is size / count, but for the first row; and kind x has size >= count ^ 2 / 2."""
    rng, rows = np.random.default_rng(seed), 200
    count = rng.integers(1, 7, rows)
    size = count**2 // 2 + rng.integers(1, 16, rows)
    mean = np.round(size / count, 1) + 3 * (np.arange(rows) == 0)
    kind = rng.choice(list("xyz"), rows).tolist()
    columns = {"size": size, "count": count, "mean": mean, "wait": rng.integers(0, 8, rows)}
    data = table(columns | {"kind": kind}, np.arange(rows) % 2)
    encoding = Encoding.fit(data)
    weights = rng.normal(size=(8, encoding.width)) * [2, 2, 4, 1, 0.4, 0.4, 0.4]
    layers = (weights, rng.normal(size=8)), (rng.normal(size=(2, 8)), np.zeros(2))
    scores = Network("random", encoding, layers).scores(data.rows)
    shift = np.array([np.quantile(scores[:, 1] - scores[:, 0], 0.8), 0])
    model = Network("random", encoding, (layers[0], (layers[1][0], shift)))
    data = replace(data, labels=model.predict(data.rows))
    rules = (
        Formula.defining("mean", column("size") / column("count"), data.schema),
        Formula(column("size"), ">=", column("count") ** 2 / 2, (Categories("kind", ("x",)),)),
        Formula(column("mean") * column("wait"), "<=", constant(70)),
    )
    return model, Theory(data.schema, tuple(map(Entry, rules))), data


def arena_of(threat, seed=0, rows=24):
    model, theory, data = case(seed)
    return Arena.of(model, theory, THREATS[threat], data, data.take(np.arange(rows)))


@cache
def breakable(threat):
    return np.isfinite(fewest_changes(arena_of(threat)))


def assert_keeps(threat, rows, records):
    """The threat and the formula, worked out here without the product's help."""
    size, count, mean, wait, kind = (records - rows).T
    moved = (size != 0) | (count != 0)
    np.testing.assert_allclose(records[1:, 2], np.round(records[1:, 0] / records[1:, 1], 1))
    if threat == "two changes":
        assert (np.count_nonzero([size, count, wait, kind], axis=0) <= 2).all()
    if threat == "bounded":
        assert ((mean == 0) | ((mean > 0) & (records[:, 2] <= 9))).all()
    if threat == "locked":
        assert not mean.any()
    if threat == "tied":
        assert ((size >= 3 * count) & (count >= 0) & (size <= rows[:, 0])).all()
        assert not wait.any() and not kind.any() and not mean[~moved].any()
    if threat == "budget":
        assert (abs(size) + 2 * abs(count) + 3 * abs(wait) + 4 * (kind != 0) <= 7).all()
    if threat == "blanks":
        assert not count.any() and not np.nan_to_num(kind).any()
    else:
        assert not np.isnan(records).any()


@pytest.mark.parametrize("gradients", [True, False])
@pytest.mark.parametrize("threat", THREATS)
def test_the_rule_aware_attack_equals_brute_force(threat, gradients):
    arena = arena_of(threat)
    broken, records = break_rows(arena if gradients else replace(arena, model=Opaque(arena.model)))
    assert 0 < broken.sum() < len(arena) and broken.tolist() == breakable(threat).tolist()
    assert_keeps(threat, arena.rows, records)


@pytest.mark.parametrize("threat", THREATS)
@pytest.mark.parametrize("name", ["pgd", "csp", "capgd", "deepfool"])
def test_what_any_attack_finds_keeps_the_threat_and_the_formula(name, threat):
    arena = arena_of(threat)
    result = run_attack(name, arena)
    assert_keeps(threat, arena.rows, result.found)
    assert breakable(threat)[result.broken].all()
    assert result.broken.any() or threat == "locked"


@pytest.mark.parametrize("threat", THREATS)
def test_the_worst_records_keep_them_too(threat):
    arena = arena_of(threat)
    records = worst_records(arena)
    assert_keeps(threat, arena.rows, records)
    assert arena.valid_within_reach(records).all() and (records != arena.rows).any()


@pytest.mark.parametrize("threat", THREATS)
def test_any_proposal_snaps_to_a_record_within_reach(threat):
    reach, rng = arena_of(threat, rows=200).reach, np.random.default_rng(1)
    proposals = reach.origin + rng.normal(0, 4, reach.origin.shape).round()
    records = reach.snap(np.where(rng.random(proposals.shape) < 0.1, np.nan, proposals))
    assert reach.contains(records).all() and reach.moved(records).any(axis=1).mean() > 0.2
    assert_keeps(threat, reach.origin, records)
    np.testing.assert_array_equal(reach.snap(records), records)


@pytest.mark.parametrize("name", ["pgd", "capgd", "aware"])
def test_only_attacks_that_know_the_rules_make_a_derived_feature_follow(name):
    size, count, mean = run_attack(name, arena_of("plain")).at().records[1:, :3].T
    assert np.allclose(mean, np.round(size / count, 1)) == ATTACKS[name].knows_rules


def test_a_derived_feature_is_an_ordinary_one_in_a_row_that_breaks_its_formula():
    reach = arena_of("plain").reach
    assert reach.follows[:2, 2].tolist() == [False, True]
    records = reach.snap(reach.origin + np.array([0, 0, 1, 0, 0]))
    assert (records - reach.origin)[:2, 2].round(1).tolist() == [1, 0]


def test_the_search_keeps_an_exact_methods_finds_and_leaves_its_proven_rows():
    arena = arena_of("plain")
    plain = run_attack("aware", arena)
    given, proven = np.flatnonzero(plain.broken)[:2]
    status, found = np.full(len(arena), ProofStatus.PROVEN), arena.rows.copy()
    status[given], found[given] = ProofStatus.BROKEN, plain.found[given]
    result = run_attack("aware", arena, decided=Proof(status, found, 0.0))
    assert np.flatnonzero(result.broken).tolist() == [given] and not result.broken[proven]
    np.testing.assert_array_equal(result.found[given], plain.found[given])


def test_the_sweep_counts_what_only_a_following_feature_can_reach():
    model, theory, data = case()
    threat = Threat((Limit("size"), Limit("count")), share=0.25, others="fixed")
    sweep = budget_sweep(model, theory, threat, data, data.take(np.arange(24)), (1,))
    arena = Arena.of(model, theory, threat, data, data.take(np.arange(24)))
    ruled = np.isfinite(fewest_changes(arena))
    free = np.isfinite(fewest_changes(arena.with_theory(replace(theory, entries=()))))
    assert (ruled & ~free).any() and sweep.broken[0].tolist() == ruled.tolist()
    assert sweep.broken_without[0].tolist() == (ruled | free).tolist()


def test_a_raw_attack_keeps_to_the_budget():
    arena = arena_of("budget")
    penniless = replace(arena, reach=replace(arena.reach, max_cost=0))
    assert run_attack("pgd", arena).fooled_raw.any()
    assert not run_attack("pgd", penniless).fooled_raw.any()


@pytest.mark.parametrize("locked", [False, True])
def test_a_blank_input_blanks_what_is_worked_out_from_it(locked):
    model, theory, data = case()
    limits = (Limit("count", "fixed", may_blank=True), *[Limit("mean", "fixed")] * locked)
    threat = Threat(limits, others="fixed", max_features=1)
    arena = Arena.of(model, theory, threat, data, data.take(np.arange(1, 40)))
    half, whole = arena.rows.copy(), arena.rows.copy()
    half[:, 1] = whole[:, 1:3] = np.nan
    falls = arena.fooled(model.predict(whole)) & (not locked)
    assert (
        not arena.valid_within_reach(half).any()
        and (arena.valid_within_reach(whole) != locked).all()
    )
    assert falls.any() != locked and break_rows(arena)[0].tolist() == falls.tolist()
    assert (prove(arena).status == ProofStatus.PROVEN).tolist() == (~falls).tolist()
