from dataclasses import dataclass, replace

import numpy as np
import pytest

from domcon_app.adversary import driver
from domcon_app.adversary.attacks.base import Attack
from domcon_app.adversary.driver import decoded, run_attack
from domcon_app.adversary.results import AttackSettings
from domcon_app.common.errors import DomconError
from domcon_app.theory.reach import changed
from domcon_app.theory.solve.nearest import repair
from domcon_app.theory.solve.result import Status
from tests.adversary.attacks.cases import UNLIMITED, arena_of, right, won
from tests.adversary.attacks.small_cases import Opaque


@dataclass(frozen=True)
class Scripted(Attack):
    steps: tuple

    def propose(self, arena, settings, progress):
        yield from self.steps


@pytest.mark.parametrize("projector", ["nearest", "dpll"])
@pytest.mark.parametrize("name", ["pgd", "csp"])
def test_the_curve_is_what_the_records_show(name, projector):
    arena = arena_of(classes=4)
    result = run_attack(name, arena, AttackSettings(steps=8, projector=projector))
    assert [point.iteration for point in result.curve] == list(range(9))
    broken = np.zeros(len(arena), dtype=bool)
    for point, outcome in zip(result.curve, result.outcomes, strict=True):
        mended = outcome.projection.records
        valid = arena.grid.valid(mended)
        assert (outcome.projection.valid == valid).all()
        assert point.invalid == (~arena.grid.valid(outcome.records)).mean()
        assert point.accuracy == (arena.model.predict(outcome.records) == arena.labels).mean()
        holds = ~valid | (arena.model.predict(mended) == arena.labels)
        assert point.constrained_accuracy == holds.mean()
        broken |= right(arena) & ~holds
    assert result.curve[-1].invalid > 0
    assert (result.broken == broken).all()


def test_a_repair_that_is_carried_over_changes_no_more_features_than_a_fresh_one():
    arena = arena_of()
    for outcome in run_attack("csp", arena).outcomes:
        fresh = repair(arena.grid, outcome.records, arena.reach)
        assert (outcome.projection.status == fresh.status).all()
        assert (outcome.projection.freed.sum(axis=1) == fresh.freed.sum(axis=1)).all()
    assert (fresh.status == Status.PROJECTED).any()


def test_points_arrive_while_the_attack_runs():
    shares, heard = [], []
    result = run_attack(
        "pgd",
        arena_of(),
        AttackSettings(steps=4),
        lambda done, _: shares.append(done),
        lambda point: heard.append((point, shares[-1])),
    )
    assert heard == list(zip(result.curve, (0, 0, 0.25, 0.5, 0.75), strict=True))


def test_a_success_is_kept_when_later_steps_lose_it_or_change_more():
    arena = arena_of(threat=UNLIMITED)
    small = run_attack("jsma", arena)
    large = decoded("fgsm", arena)
    result = run_attack(Scripted((small.found, large, arena.rows)), arena)
    assert result.name == "Scripted"
    assert result.curve[-1].accuracy == result.curve[0].accuracy
    np.testing.assert_array_equal(result.found[small.broken], small.found[small.broken])
    last = decoded(Scripted((small.found, large, arena.rows)), arena)
    np.testing.assert_array_equal(last[won(arena, large)], large[won(arena, large)])


def test_the_raw_proposal_is_judged_apart_from_its_record():
    arena = arena_of(threat=UNLIMITED)
    beyond = decoded("fgsm", arena)
    locked = replace(arena, reach=replace(arena.reach, movable=~arena.reach.movable))
    outcome = run_attack(Scripted((beyond,)), locked).at()
    assert not changed(outcome.records, arena.rows).any()
    assert (outcome.raw_prediction == arena.model.predict(beyond)).all()
    assert (outcome.raw_prediction != outcome.prediction).any()


@pytest.mark.parametrize("name", ["pgd", "deepfool"])
def test_batches_change_nothing(name, monkeypatch):
    arena = arena_of(classes=4)
    whole, records = run_attack(name, arena), decoded(name, arena)
    monkeypatch.setattr(driver, "BATCH_CELLS", 40)
    batched = run_attack(name, arena)
    assert batched.curve == whole.curve
    np.testing.assert_array_equal(batched.found, whole.found)
    np.testing.assert_array_equal(decoded(name, arena), records)


def test_outcomes_are_dropped_evenly_past_the_memory_limit(monkeypatch):
    monkeypatch.setattr(driver, "MEMORY_LIMIT", 20_000)
    result = run_attack("pgd", arena_of(), AttackSettings(steps=13))
    assert len(result.curve) == 14
    assert [outcome.iteration for outcome in result.outcomes] == [0, 4, 8, 12, 13]
    assert result.at(7).iteration == 8


def test_a_success_counts_even_if_its_iteration_is_dropped(monkeypatch):
    arena = arena_of(threat=UNLIMITED)
    records = decoded("fgsm", arena)
    monkeypatch.setattr(driver, "MEMORY_LIMIT", 0)
    result = run_attack(Scripted((records, arena.rows)), arena)
    assert [outcome.iteration for outcome in result.outcomes] == [0, 2]
    fooled, valid = arena.model.predict(records) != arena.labels, arena.grid.valid(records)
    assert (right(arena) & fooled & valid).any() and (right(arena) & fooled & ~valid).any()
    assert (result.fooled_raw == fooled)[right(arena)].all()
    assert (result.fooled_decoded == fooled)[right(arena)].all()
    assert (result.fooled_filtered == fooled & valid)[right(arena)].all()


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("pdg", AttackSettings(), 'no attack "pdg". The attacks are: pgd'),
        ("pgd", AttackSettings(steps=0), "at least 1 step"),
        ("pgd", AttackSettings(step_size=float("nan")), "step size must be a number above 0"),
    ],
)
def test_bad_settings_are_named(name, settings, message):
    with pytest.raises(DomconError, match=message):
        run_attack(name, arena_of(), settings)


def test_no_gradients_and_no_rows_are_named():
    arena = arena_of()
    with pytest.raises(DomconError, match=r"CSP needs gradients.*aware"):
        run_attack("csp", replace(arena, model=Opaque(arena.model)))
    with pytest.raises(DomconError, match="no rows to attack"):
        run_attack("csp", arena.take(np.arange(0)))
