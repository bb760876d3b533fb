from dataclasses import replace

import numpy as np
import pytest

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.driver import run_attack
from domcon_app.adversary.sweep import budget_sweep
from domcon_app.common.errors import DomconError
from tests.adversary.attacks.small_cases import fewest_changes, small_case

SCALES = (0, 0.5, 1, 2)


@pytest.fixture(scope="module")
def swept():
    case = small_case(0)
    headline = run_attack("aware", Arena.of(*case))
    known = headline.broken, headline.found
    return case, headline, budget_sweep(*case, SCALES, known=known)


def test_each_point_equals_brute_force_with_the_rules_and_without(swept):
    (model, theory, threat, train, attacked), _, sweep = swept
    for rules, broken in (
        (theory, sweep.broken),
        (replace(theory, entries=()), sweep.broken_without),
    ):
        for scale, own in zip(SCALES, broken, strict=True):
            arena = Arena.of(model, rules, replace(threat, scale=scale), train, attacked)
            assert own.tolist() == np.isfinite(fewest_changes(arena)).tolist()
    assert sweep.accuracy[-1] < sweep.accuracy[0]
    assert sweep.accuracy_without[2] < sweep.accuracy[2]


def test_it_passes_through_the_headline_and_keeps_the_records_found_there(swept):
    case, headline, sweep = swept
    arena, (broken, records) = Arena.of(*case), sweep.finds
    assert broken.tolist() == headline.broken.tolist() == arena.succeeds(records).tolist()
    np.testing.assert_array_equal(records[~broken], arena.rows[~broken])
    broken, records = sweep.finds_without
    assert broken.tolist() == sweep.broken_without[2].tolist()
    assert broken.tolist() == arena.fooled(arena.model.predict(records)).tolist()
    assert arena.reach.contains(records).all() and not arena.grid.valid(records)[broken].all()


def test_with_no_distance_limit_the_curve_is_flat():
    model, theory, threat, train, attacked = small_case(0, rows=10)
    sweep = budget_sweep(model, theory, replace(threat, share=None), train, attacked)
    assert sweep.broken.any() and (sweep.broken == sweep.broken[0]).all()


@pytest.mark.parametrize(("scales", "message"), [((), "one budget"), ((-1, 1), "from 0 up")])
def test_impossible_budgets_are_refused(scales, message):
    with pytest.raises(DomconError, match=message):
        budget_sweep(*small_case(0), scales)
