import threading
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.driver import run_attack
from domcon_app.adversary.proof import prove
from domcon_app.adversary.proof.bounds import bound
from domcon_app.adversary.proof.prover import ProofSearch
from domcon_app.adversary.results import AttackSettings, ProofStatus
from domcon_app.adversary.threat import Threat
from domcon_app.common.errors import Cancelled, DomconError
from domcon_app.models.encoding import Encoding
from domcon_app.models.network import Network
from domcon_app.models.wrapped import wrap
from domcon_app.theory.grid import Grid
from tests.adversary.attacks.small_cases import Opaque, fewest_changes, scaled, small_arena
from tests.build import table
from tests.rules import theory_of
from tests.theory.puzzles import SCHEMA, puzzle, random_rows, valid_records

BROKEN, PROVEN, UNDECIDED = ProofStatus


def random_layers(rng, *sizes):
    return tuple((rng.normal(size=(b, a)), rng.normal(size=b) / 2) for a, b in pairwise(sizes))


def puzzle_arena(seed):
    """Linear and ReLU models of two to four classes, with and without a goal."""
    rng, classes = np.random.default_rng(seed), 2 + seed % 3
    grid, _, reach = puzzle(seed)
    reach = replace(reach, movable=reach.movable & ~np.isnan(reach.origin))
    schema = replace(SCHEMA, classes=tuple("klmn"[:classes]))
    encoding = Encoding(schema, np.full(len(schema), -0.1), SCHEMA.spans, np.full(len(schema), 0.3))
    *hidden, (weights, biases) = random_layers(
        rng, encoding.width, *[(), (6,), (5, 4), (4, 4, 4)][seed % 4], classes
    )
    model = Network("random", encoding, (*hidden, (weights, biases)))
    biases = biases - model.scores(random_rows(rng, 50)).mean(axis=0)
    model = replace(model, layers=(*hidden, (weights, biases)))
    target = 1 if seed % 5 < 2 else None
    return Arena(model, None, grid, None, model.predict(reach.origin), reach, target)


def breakable(arena):
    wins = []
    for row in range(len(arena)):
        records = valid_records(arena.grid, arena.reach, row)
        wins.append(arena.take([row]).fooled(arena.model.predict(records)).any())
    return np.array(wins)


def assert_exact(arena, proof, truth):
    assert proof.status.tolist() == np.where(truth, BROKEN, PROVEN).tolist()
    assert arena.succeeds(proof.found)[truth].all()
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


@pytest.mark.parametrize("seed", range(60))
def test_the_proof_equals_brute_force(seed, monkeypatch):
    # Without its first guess, every breakable row is a chance for a false proof.
    monkeypatch.setattr(ProofSearch, "guess", lambda self: None)
    arena = puzzle_arena(seed)
    assert_exact(arena, prove(arena), breakable(arena))


@pytest.mark.parametrize("seed", range(12))
def test_bounds_hold_for_every_record_within_reach(seed):
    arena = puzzle_arena(seed)
    bounds, model = bound(arena.model, arena.reach, arena.labels), arena.model
    for row, label in enumerate(arena.labels):
        values = model.encoding.encode(valid_records(Grid([], SCHEMA), arena.reach, row))
        for (weights, biases), (low, high) in zip(model.layers, bounds.hidden, strict=False):
            values = values @ weights.T + biases
            assert (low[row] - 1e-9 <= values).all() and (values <= high[row] + 1e-9).all()
            values = np.maximum(values, 0)
        scores = values @ model.layers[-1][0].T + model.layers[-1][1]
        assert (scores - scores[:, [label]] <= bounds.lead[row] + 1e-9).all()


@pytest.mark.parametrize("seed", range(5))
def test_under_a_threat_it_is_exact_and_no_attack_breaks_a_proven_row(seed):
    arena = small_arena(seed, 12)
    proof = prove(arena)
    assert_exact(arena, proof, np.isfinite(fewest_changes(arena)))
    attack = run_attack("aware" if seed % 2 else "csp", arena, AttackSettings(steps=5))
    assert not attack.broken[proof.status == PROVEN].any()


@pytest.mark.parametrize("factor", [1e-4, 1e5])
def test_the_scale_of_the_scores_changes_nothing(factor):
    arena = puzzle_arena(2)
    arena = replace(arena, model=scaled(arena.model, factor))
    assert_exact(arena, prove(arena), breakable(arena))


def test_a_tie_goes_to_the_first_class():
    arena = line_arena([1, 0], -5, [[3, 0], [4, 0], [7, 0], [8, 0]])
    assert prove(arena).status.tolist() == [PROVEN, BROKEN, BROKEN, PROVEN]


def test_a_rule_can_be_what_makes_a_row_safe():
    assert prove(line_arena([1, -1], -0.5, [[4, 5]])).status == BROKEN
    assert prove(line_arena([1, -1], -0.5, [[4, 5]], "x <= y")).status == PROVEN


def test_a_rejected_row_may_be_sent_as_it_is():
    # No valid record is within reach of the first two rows. The third has one that fools.
    arena = line_arena([0, 1], -5.5, [[10, 0], [10, 0], [7, 5]], "x <= y", labels=[1, 0, 0])
    assert not arena.grid.valid(arena.rows).any()
    assert prove(arena).status.tolist() == [BROKEN, PROVEN, BROKEN]


def test_a_row_that_only_single_precision_breaks_is_not_proven():
    arena = line_arena([1, 0], -5, [[3, 1], [1, 1]])
    module = torch.nn.Linear(2, 2).requires_grad_(False)
    # The second class always leads, but from x = 4 up the sum is too coarse to hold its lead.
    module.weight[:], module.bias[:] = torch.tensor([1.0, 0.0]), torch.tensor([0.0, 2e-7])
    model = wrap(module, arena.train)
    arena = replace(arena, model=model, labels=model.predict(arena.rows))
    assert model.layers is not None and arena.labels.all()
    assert_exact(arena, prove(arena), np.array([True, False]))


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
        prove(hard_arena(), seconds=3600, progress=cancel)
    for thread in set(threading.enumerate()) - threads:
        thread.join(30)
        assert not thread.is_alive()


def test_refusals():
    arena = puzzle_arena(0)
    with pytest.raises(DomconError, match="opaque is neither"):
        prove(replace(arena, model=Opaque(arena.model)))
    with pytest.raises(DomconError, match="seconds above 0"):
        prove(arena, seconds=np.nan)
