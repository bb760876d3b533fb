from dataclasses import replace

import numpy as np
import pytest

from domcon_app.adversary.cheapest import Cheapest, find_cheapest
from domcon_app.adversary.proof import prove, trimming
from domcon_app.adversary.proof.search import RegionSearch
from domcon_app.adversary.results import ProofStatus
from tests.adversary.attacks.small_cases import Opaque, small_arena
from tests.adversary.proof.cases import cheapest_costs, random_arena


def finds(arena):
    proof = prove(arena)
    return proof.status == ProofStatus.BROKEN, proof.found


@pytest.mark.parametrize("seed", range(200, 216))
def test_the_costs_equal_brute_force_by_branching_and_by_the_solver(seed, monkeypatch):
    arena = random_arena(seed, 4)
    truth, known = cheapest_costs(arena), finds(arena)
    if seed % 8 >= 4:
        branch = RegionSearch.branch
        monkeypatch.setattr(RegionSearch, "branch", lambda self, _, *rest: branch(self, 1, *rest))
        monkeypatch.setattr(RegionSearch, "climb", lambda *_: None)
    cheapest = find_cheapest(arena, *known, work=1.0)
    broken = np.isfinite(truth)
    np.testing.assert_allclose(cheapest.cost, truth, rtol=1e-3)
    assert (cheapest.exact == broken).all()
    assert arena.succeeds(cheapest.records)[broken].all()
    np.testing.assert_allclose(arena.reach.cost(cheapest.records)[broken], cheapest.cost[broken])


def test_lifted_costs_pass_the_budget_and_the_limits_on_changes():
    arena = random_arena(9, 12)
    free = replace(arena.reach, max_cost=None, max_features=None, max_categories=None)
    assert find_cheapest(replace(arena, reach=free), *finds(arena), work=0.1).lifted is None
    arena = replace(arena, reach=replace(free, max_cost=0.6, max_features=1))
    cheapest = find_cheapest(arena, *finds(arena), work=8.0)
    np.testing.assert_allclose(cheapest.cost, cheapest_costs(arena), rtol=1e-3)
    np.testing.assert_allclose(cheapest.lifted, cheapest_costs(replace(arena, reach=free)), 1e-3)
    assert (cheapest.lifted < cheapest.cost).any()


def test_a_model_that_allows_no_proof_gets_the_best_found():
    arena = small_arena(1, 12)
    broken, found = finds(arena)
    exact, broken = find_cheapest(arena, broken, found, work=3), broken & arena.standing
    cheapest = find_cheapest(replace(arena, model=Opaque(arena.model)), broken, found)
    assert exact.exact[broken].all() and not cheapest.exact[broken].any()
    assert arena.succeeds(cheapest.records)[broken].all()
    assert cheapest.cost[broken].sum() < arena.reach.cost(found)[broken].sum()
    assert cheapest.cost[broken].sum() <= 1.1 * exact.cost[broken].sum()


def test_the_curve_is_the_share_lost_at_each_cost():
    cost = np.array([0, 2, np.inf, 0.5, 2])
    cheapest = Cheapest(cost, np.zeros((5, 1)), cost < 0, np.minimum(cost, 3))
    np.testing.assert_allclose(cheapest.curve(), [[0, 0.5, 2], [0.2, 0.4, 0.8]])
    np.testing.assert_allclose(cheapest.curve(lifted=True)[1], [0.2, 0.4, 0.8, 1])


@pytest.mark.parametrize("seed", range(200, 206))
def test_trimming_row_by_row_gives_the_same_costs(seed, monkeypatch):
    arena = random_arena(seed, 12)
    known = finds(arena)
    whole = find_cheapest(arena, *known, work=0.05)
    monkeypatch.setattr(trimming, "BLOCK_CELLS", 1)
    np.testing.assert_allclose(find_cheapest(arena, *known, work=0.05).cost, whole.cost)
