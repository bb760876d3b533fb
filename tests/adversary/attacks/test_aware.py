from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.attacks.aware import Aware, survey
from domcon_app.adversary.driver import run_attack
from domcon_app.adversary.results import AttackSettings
from domcon_app.adversary.threat import Threat
from domcon_app.common.errors import Cancelled
from domcon_app.common.progress import quiet
from domcon_app.models.encoding import Encoding
from domcon_app.models.kinds import make_model
from domcon_app.models.model import ModelSettings
from domcon_app.models.network import Network
from domcon_app.theory.reach import changed
from tests.adversary.attacks.small_cases import (
    Opaque,
    fewest_changes,
    scaled,
    small_arena,
    small_case,
)
from tests.build import table
from tests.rules import theory_of


@cache
def solved(seed):
    arena = small_arena(seed)
    return arena, fewest_changes(arena)


@pytest.mark.parametrize("gradients", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_it_breaks_the_rows_that_brute_force_breaks(seed, gradients):
    arena, fewest = solved(seed)
    result = run_attack("aware", arena if gradients else replace(arena, model=Opaque(arena.model)))
    assert result.broken.any() and result.broken.tolist() == np.isfinite(fewest).tolist()
    changes = changed(arena.rows, result.found).sum(axis=1)
    assert (changes - fewest)[result.broken].mean() < 0.5


@pytest.mark.parametrize("kind", ["forest", "boosting"])
def test_it_equals_brute_force_on_trees(kind):
    _, theory, threat, train, attacked = small_case(5, rows=20)
    arena = Arena.of(make_model(ModelSettings(kind), train), theory, threat, train, attacked)
    assert run_attack("aware", arena).broken.tolist() == np.isfinite(fewest_changes(arena)).tolist()


@pytest.mark.parametrize("seed", [6, 7])
def test_every_record_that_it_sends_is_valid_and_within_reach(seed):
    arena = small_arena(seed)
    for records in Aware().propose(arena, AttackSettings(), quiet):
        moved = changed(arena.rows, records).any(axis=1)
        assert moved.any() and arena.reach.contains(records).all()
        assert arena.valid(records)[moved].all()


@pytest.mark.parametrize("wrap", [lambda model: model, Opaque])
def test_the_scale_of_the_scores_changes_nothing(wrap):
    arena = small_arena(1)
    plain, loud = (
        run_attack("aware", replace(arena, model=wrap(scaled(arena.model, factor))))
        for factor in (1, 1000)
    )
    np.testing.assert_array_equal(plain.at().records, loud.at().records)


def linear_arena(columns, weights, bias, sentences, threat=Threat(share=None, class_bounds=False)):
    """The first row is attacked, and falls once its weighted inputs plus `bias` are positive."""
    data = table(columns, "abb")
    layer = np.outer([0, 1], weights), np.array([0, bias])
    model = Network("linear", Encoding.fit(data), (layer,))
    return Arena.of(model, theory_of(*sentences, schema=data.schema), threat, data, data.take([0]))


def test_features_that_the_model_ignores_move_with_the_one_that_it_heeds():
    columns = {"a": [0, 5, 9], "b": [0, 5, 9], "c": [0, 5, 9], "size": ["low", "low", "top"]}
    rules = ["a <= b", "b = c", "if c >= 7 then size = top"]
    arena = linear_arena(columns, [9, 0, 0, 0, 0], -8.5, rules)
    assert run_attack("aware", arena).found.tolist() == [[9, 9, 9, 1]]
    no_category = replace(arena, reach=replace(arena.reach, max_categories=0))
    assert not run_attack("aware", no_category).broken.any()


def test_a_rule_that_the_row_breaks_binds_it_only_as_the_paper_counts():
    arena = linear_arena({"a": [3, 0, 9], "b": [1, 0, 9]}, [9, 0], -8.5, ["a <= b"])
    assert run_attack("aware", arena).found.tolist() == [[9, 1]]
    assert run_attack("aware", replace(arena, paper_counting=True)).found.tolist() == [[9, 9]]


def test_a_threat_that_allows_nothing_breaks_nothing():
    arena = linear_arena({"a": [0, 5, 9]}, [9], -0.5, [], Threat(scale=0))
    result = run_attack("aware", arena)
    assert not result.broken.any() and result.at().records.tolist() == [[0]]


def test_on_a_wide_table_the_survey_keeps_the_changes_that_promise_most(monkeypatch):
    monkeypatch.setattr(survey, "TUNING", replace(survey.TUNING, survey_inputs=0))
    columns = {f"x{number}": [0, 5, 9] for number in range(200)}
    arena = linear_arena(columns, np.arange(200) == 150, -0.5, [])
    first = next(Aware().propose(arena, AttackSettings(), quiet))
    assert np.flatnonzero(first[0]).tolist() == [150]


def test_it_can_be_cancelled_in_mid_search():
    def cancel(done, message):
        if done > 0.001:
            raise Cancelled

    with pytest.raises(Cancelled):
        run_attack("aware", small_arena(0), progress=cancel)
