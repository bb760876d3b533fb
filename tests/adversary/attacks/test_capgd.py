from dataclasses import replace

import numpy as np
import pytest
import torch

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.attacks.aware.relations import Relations
from domcon_app.adversary.attacks.penalty import Penalty
from domcon_app.adversary.driver import run_attack
from domcon_app.adversary.threat import Threat
from domcon_app.models.encoding import Encoding
from domcon_app.models.network import Network
from domcon_app.theory.grid import Grid
from tests.adversary.attacks.small_cases import RELATIONS, fewest_changes, small_arena, small_case
from tests.build import table
from tests.rules import theory_of


@pytest.mark.parametrize("seed", range(6))
def test_the_penalty_is_positive_on_exactly_the_records_that_break_a_rule(seed):
    model, theory, _, data, _ = small_case(seed)
    rows = np.vstack([data.rows, np.random.default_rng(seed).permuted(data.rows, axis=0)])
    grid, encoding = theory.grid(data.schema), model.encoding
    penalty = Penalty(grid, encoding)(
        torch.from_numpy(encoding.encode(rows)), rows, np.zeros((len(rows), len(grid.rules)), bool)
    )
    np.testing.assert_array_equal(penalty.numpy() < 1e-9, grid.valid(rows))
    assert 0 < grid.valid(rows).mean() < 1


def test_relations_as_arrays_agree_with_each_relation():
    data = small_case(0)[3]
    rows, relations = (
        np.array(data.rows),
        Relations(Grid(RELATIONS, data.schema), [0, 1, 2], np.zeros((1, 3), bool)),
    )
    residuals = relations.residuals(None, rows)
    np.testing.assert_array_equal(residuals.T, [r.residual(data.schema, rows) for r in RELATIONS])
    every = np.arange(len(rows))
    features, moved = every % 4, rows.copy()
    moved[every, features] += 1
    slopes = np.where(np.isnan(residuals), np.nan, relations.slopes(rows, every, features))
    np.testing.assert_allclose(slopes, relations.residuals(None, moved) - residuals, atol=1e-12)


@pytest.mark.parametrize("seed", [0, 1, 2, 3])
def test_it_breaks_some_rows_and_only_those_that_can_be_broken(seed):
    arena = small_arena(seed)
    result = run_attack("capgd", arena)
    assert len(result.curve) == 11 and result.broken.any()
    assert np.isfinite(fewest_changes(arena))[result.broken].all()


def test_it_heads_for_the_goal_class():
    arena = replace(small_arena(1), target=2)
    result = run_attack("capgd", arena)
    assert set(arena.model.predict(result.found[result.broken])) == {2}


def test_it_keeps_an_equality_that_pgd_breaks():
    data = table({"a": [0, 5, 9], "b": [1, 0, 0], "total": [1, 5, 9]}, "abb")
    layer = np.array([[0.0, 0, 0], [9, -1, 0]]), np.array([0, -7.5])
    model, theory = Network("linear", Encoding.fit(data), (layer,)), "total = a + b"
    threat = Threat(share=None, class_bounds=False)
    arena = Arena.of(model, theory_of(theory, schema=data.schema), threat, data, data.take([0]))
    assert arena.succeeds(run_attack("capgd", arena).at().records).all()
    assert not arena.grid.valid(run_attack("pgd", arena).at().records).any()
