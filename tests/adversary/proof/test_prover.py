import threading
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np
import pytest
import torch

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.driver import run_attack
from domcon_app.adversary.proof import prove, prover
from domcon_app.adversary.proof.networks import NetworkBounder
from domcon_app.adversary.proof.search import RegionSearch
from domcon_app.adversary.proof.trees import TreeBounder
from domcon_app.adversary.results import AttackSettings, ProofStatus
from domcon_app.adversary.threat import Limit, Threat
from domcon_app.common.errors import Cancelled, DomconError
from domcon_app.data.schema import _marked_gap
from domcon_app.models.encoding import Encoding
from domcon_app.models.network import Network
from domcon_app.models.user_objects import wrap
from tests.adversary.attacks.small_cases import Opaque, fewest_changes, scaled, small_arena
from tests.adversary.proof.cases import cheapest_costs, legal_records, random_arena, random_layers
from tests.build import table
from tests.rules import theory_of

BROKEN, PROVEN, UNDECIDED = ProofStatus


def breakable(arena):
    return np.isfinite(cheapest_costs(arena))


def assert_exact(arena, proof, truth):
    assert proof.status.tolist() == np.where(truth, BROKEN, PROVEN).tolist()
    assert arena.succeeds(proof.found)[truth & arena.standing].all()
    np.testing.assert_array_equal(proof.found[~truth], arena.rows[~truth])


def line_arena(weights, bias, rows, *rules, labels=None, threat=Threat(share=0.2)):
    """x and y run from 0 to 10, and class "b" leads by weights @ (x, y) + bias."""
    train = table({"x": [0, 0, 10, 10] * 2, "y": [0, 10] * 4}, "aaaabbbb")
    layer = np.array([[0, 0], weights]) * 10.0, np.array([0.0, bias])
    model, rows = Network("line", Encoding.fit(train), (layer,)), np.array(rows, dtype=float)
    labels = model.predict(rows) if labels is None else np.array(labels)
    attacked = replace(train, rows=rows, labels=labels)
    return Arena.of(model, theory_of(*rules, schema=train.schema), threat, train, attacked)


def hard_arena():
    """Rows that no solver settles soon: they are safe, but a deep network hides it."""
    rng = np.random.default_rng(0)
    data = table({f"x{n}": rng.random(40).round(6) for n in range(40)}, "ab" * 20)
    *hidden, (weights, _) = random_layers(rng, 40, 100, 100, 2)
    model = Network("deep", Encoding.fit(data), (*hidden, (weights, np.array([3000.0, 0.0]))))
    attacked = replace(data, labels=np.zeros(40, dtype=int))
    theory = theory_of(schema=data.schema)
    return Arena.of(model, theory, Threat(share=0.5, class_bounds=False), data, attacked)


@pytest.mark.parametrize("seed", [*range(36), 644])
def test_the_proof_equals_brute_force_and_so_does_the_solver_alone(seed, monkeypatch):
    arena = random_arena(seed)
    truth = breakable(arena)
    assert_exact(arena, prove(arena), truth)
    # With one bound a row and no guesses, every breakable row is a chance for a false proof.
    branch = RegionSearch.branch
    monkeypatch.setattr(RegionSearch, "branch", lambda self, _, *rest: branch(self, 1, *rest))
    for bounder in (NetworkBounder, TreeBounder):
        monkeypatch.setattr(bounder, "leads", lambda self, rows, *_: -np.ones(len(rows)))
    monkeypatch.setattr(RegionSearch, "climb", lambda *_: None)
    status = prove(arena, work=0.3).status
    assert not (status == np.where(truth, PROVEN, BROKEN)).any()
    # Formulas can need more splitting than so little work pays for.
    assert arena.grid.formulas or not (status == UNDECIDED).any()


@pytest.mark.parametrize("seed", range(100, 140))
def test_narrowing_and_bounds_lose_no_record_that_matters(seed):
    arena = random_arena(seed, 2)
    search = RegionSearch(arena)
    for row, label in enumerate(arena.labels):
        records, rival = legal_records(arena, row), int(label == 0)
        regions = search.narrower.narrowed(search.space.whole_reach(np.array([row])))
        assert regions.holds(records).all()
        if len(records):
            bound = search.bounder.bound(regions, np.array([rival]), np.array([label]))
            scores = arena.model.scores(records)
            leads = scores[:, rival] - scores[:, label]
            assert leads.max() <= bound.lead[0]
            assert bound.regions.holds(records[leads >= 0]).all()


@pytest.mark.parametrize("seed", range(5))
def test_under_a_threat_it_is_exact_and_no_attack_breaks_a_proven_row(seed):
    arena = small_arena(seed, 12)
    proof = prove(arena)
    assert_exact(arena, proof, np.isfinite(fewest_changes(arena)))
    attack = run_attack("aware" if seed % 2 else "csp", arena, AttackSettings(steps=5))
    assert not attack.broken[proof.status == PROVEN].any()


@pytest.mark.parametrize("factor", [1e-4, 1e5])
def test_the_scale_of_the_scores_changes_nothing(factor):
    arena = random_arena(4)
    arena = replace(arena, model=scaled(arena.model, factor))
    assert_exact(arena, prove(arena), breakable(arena))


def test_a_tie_goes_to_the_first_class():
    arena = line_arena([1, 0], -5, [[3, 0], [4, 0], [7, 0], [8, 0]])
    assert prove(arena).status.tolist() == [PROVEN, BROKEN, BROKEN, PROVEN]


def test_a_rule_can_be_what_makes_a_row_safe():
    assert prove(line_arena([1, -1], -0.5, [[4, 5]])).status == BROKEN
    assert prove(line_arena([1, -1], -0.5, [[4, 5]], "x <= y")).status == PROVEN


def test_a_rule_does_not_bind_a_row_that_breaks_it():
    rows, labels = [[10, 0], [4, 5], [4, 4]], [1, 0, 0]
    arena = line_arena([0, 1], -5.5, rows, "x <= y", "y <= 4", labels=labels)
    assert prove(arena).status.tolist() == [BROKEN, BROKEN, PROVEN]
    assert prove(replace(arena, paper_counting=True)).status.tolist() == [BROKEN, PROVEN, PROVEN]


def test_with_a_goal_a_row_is_lost_only_when_the_goal_is_reached():
    arena = line_arena([1, 0], -5.5, [[0, 0], [4, 0]], labels=[2, 2])
    schema = replace(arena.schema, classes=("a", "b", "c"))
    (weights, biases), encoding = (
        arena.model.layers[0],
        replace(arena.model.encoding, schema=schema),
    )
    model = Network("line", encoding, ((np.vstack([weights, [0, 0]]), np.append(biases, -9)),))
    assert prove(replace(arena, model=model, target=1)).status.tolist() == [PROVEN, BROKEN]


def test_a_derived_feature_follows():
    data = table({"x": [1, 10] * 4, "y": [1, 1, 10, 10] * 2, "z": [1, 10, 0.1, 1] * 2}, "aaaabbbb")
    layer = np.array([[0, 0, 0], [0, 0, 9.9]]), np.array([0.0, -2.9])
    model = Network("line", Encoding.fit(data), (layer,))
    attacked = replace(data, rows=np.array([[4.0, 2, 2], [4, 4, 1]]), labels=np.array([0, 0]))
    theory = theory_of("z = x / y", schema=data.schema)
    threat = Threat((Limit("x", "up", 3), Limit("y", "up", 3)))
    proof = prove(Arena.of(model, theory, threat, data, attacked))
    assert proof.status.tolist() == [BROKEN, PROVEN]
    assert proof.found[0, 2] == pytest.approx(proof.found[0, 0] / proof.found[0, 1], abs=0.05)


def test_counted_work_gives_the_same_proof_whatever_the_clock_and_the_threads(monkeypatch):
    arena = random_arena(6, 40)
    monkeypatch.setattr(NetworkBounder, "leads", lambda self, rows, *_: -np.ones(len(rows)))
    monkeypatch.setattr(RegionSearch, "branch", lambda *_: None)
    first = prove(arena, work=0.2)
    assert 0 < first.count(UNDECIDED) < arena.standing.sum()
    monkeypatch.setattr(prover, "MOST_THREADS", 1)
    monkeypatch.setattr("time.monotonic", partial(next, count(0, 1000)))
    second = prove(arena, work=0.2)
    np.testing.assert_array_equal(first.status, second.status)
    np.testing.assert_array_equal(first.found, second.found)


def test_an_earlier_proof_is_carried_on():
    arena = random_arena(1)
    whole = prove(arena)
    assert prove(arena, work=0).count(UNDECIDED)
    np.testing.assert_array_equal(prove(arena, earlier=whole, work=0).status, whole.status)


def test_a_row_that_only_single_precision_breaks_is_not_proven():
    arena = line_arena([1, 0], -5, [[3, 1], [1, 1]])
    module = torch.nn.Linear(2, 2).requires_grad_(False)
    # The second class always leads, but from x = 4 up the sum is too coarse to hold its lead.
    module.weight[:], module.bias[:] = torch.tensor([1.0, 0.0]), torch.tensor([0.0, 2e-7])
    model = wrap(module, arena.train)
    arena = replace(arena, model=model, labels=model.predict(arena.rows))
    assert model.layers is not None and arena.labels.all()
    assert_exact(arena, prove(arena), np.array([True, False]))


def test_a_row_whose_code_for_unknown_the_copy_cannot_read_is_never_proven():
    arena = line_arena([1, 0], -5.5, [[1, np.nan], [1, _marked_gap(0)]])
    x, y = arena.schema.features
    schema = replace(arena.schema, features=(x, replace(y, unknown=(-9.0,), has_blanks=True)))
    arena = replace(arena, reach=replace(arena.reach, schema=schema))
    assert prove(arena).status.tolist() == [PROVEN, PROVEN]
    arena.model.reads_codes = True
    assert prove(arena).status.tolist() == [PROVEN, UNDECIDED]


def test_known_finds_are_kept_only_if_they_replay():
    arena = line_arena([1, 0], -5.5, [[4, 0], [1, 0]])
    proof = prove(arena, (np.array([True, True]), np.array([[6.0, 1.0], [6.0, 0.0]])))
    assert proof.status.tolist() == [BROKEN, PROVEN]
    assert proof.found.tolist() == [[6, 1], [1, 0]]


def test_the_time_budget_is_kept_in_silence(capfd):
    proof = prove(hard_arena(), seconds=0.5)
    assert proof.count(UNDECIDED) == 40
    assert proof.seconds < 10
    assert capfd.readouterr() == ("", "")


def test_cancelling_stops_the_solvers():
    threads = set(threading.enumerate())

    def cancel(done, message):
        if any(one.name.startswith("proof") for one in threading.enumerate()):
            raise Cancelled

    with pytest.raises(Cancelled):
        prove(hard_arena().take([0, 1]), seconds=3600, progress=cancel)
    for thread in set(threading.enumerate()) - threads:
        thread.join(30)
        assert not thread.is_alive()


def test_refusals():
    arena = random_arena(0)
    with pytest.raises(DomconError, match="opaque is none"):
        prove(replace(arena, model=Opaque(arena.model)))
    with pytest.raises(DomconError, match="seconds above 0"):
        prove(arena, seconds=np.nan)
