import itertools

import numpy as np
import pytest

from domcon_app.common.errors import DomconError
from domcon_app.formats.theory_file import theory_from_text, theory_text
from domcon_app.theory.language import parse
from domcon_app.theory.learners import learn
from domcon_app.theory.reach import Reach, changed
from domcon_app.theory.solve import satisfy
from domcon_app.theory.solve.dpll import clause_satisfaction, project_dpll
from domcon_app.theory.solve.result import Status
from domcon_app.theory.theory import LearnSettings
from tests.build import table
from tests.theory.learners.valiant import paper
from tests.theory.puzzles import SCHEMA, puzzle, theory_of, valid_records


def project(texts, record, phi):
    theory, records = theory_of([parse(text, SCHEMA) for text in texts]), np.array([record], float)
    reach = Reach.anywhere(SCHEMA, records)
    return project_dpll(theory, theory.grid(SCHEMA), records, reach, phi)


def letters(extra=None):
    rng = np.random.default_rng(3)
    columns = {f"x{n}": [*"abc", *rng.choice([*"abc"], 4).tolist()] for n in range(5)}
    data = table(columns | (extra or {}))
    return data, learn(data, LearnSettings("valiant"))


@pytest.mark.parametrize("seed", range(80))
def test_dpll_agrees_with_brute_force(seed):
    grid, proposals, reach = puzzle(seed, 8)
    phi, budget = [(0.1, 1), (0.4, 2), (0.5, 3), (1.0, 6)][seed % 4]
    projection = project_dpll(theory_of(grid.rules), grid, proposals, reach, phi)
    assert not (changed(proposals, projection.records) & ~projection.freed).any()
    for row in np.flatnonzero(~grid.valid(proposals)):
        freed = projection.freed[row]
        assert freed.sum() == min(budget, reach.movable[row].sum())
        moves = changed(proposals[row], valid_records(grid, reach, row))
        possible = (~moves[:, ~freed].any(axis=1)).any()
        assert projection.status[row] == (Status.PROJECTED if possible else Status.IMPOSSIBLE)


@pytest.mark.parametrize("seed", range(40))
def test_the_search_agrees_with_brute_force_on_dense_clauses(seed):
    rng = np.random.default_rng(seed)
    fails = rng.random((5, 3, 45)) < 0.6
    fails[rng.random((5, 1, 45)).repeat(3, axis=1) < 0.15] = True
    bits = (fails * (1 << np.arange(45))).sum(axis=2).tolist()
    solutions = {
        cells
        for cells in itertools.product(range(3), repeat=5)
        if not fails[range(5), cells].all(axis=0).any()
    }
    found = satisfy.satisfy((1 << 45) - 1, [satisfy.Variable((0, 1, 2), own) for own in bits])
    assert found.finished
    assert found.cells in (solutions or {None})


def test_a_search_that_runs_long_is_given_up(monkeypatch):
    monkeypatch.setattr(satisfy, "MOST_NODES", 0)
    projection = project(["if p = x then a <= 2"], [4, 0, 0, 0, 0, 0], 1.0)
    assert projection.status.tolist() == [Status.GAVE_UP]
    assert projection.records[0, 0] == 4


def test_a_moved_number_lands_just_inside_its_new_bin():
    projection = project(["a < 2.5", "c > 0.3"], [4, 0, 0.1, 0, 0, 0], 0.4)
    assert projection.records.tolist() == [[2, 0, 0.4, 0, 0, 0]]


def test_clauses_are_counted_before_folding_even_from_a_file():
    data, theory = letters()
    clauses = paper.survivors(data.rows.tolist(), paper.candidates([range(3)] * 5, 1))
    expected = [
        [sum(cell in clause[at] for clause in clauses) for at, cell in enumerate(row)]
        for row in data.rows
    ]
    for own in (theory, theory_from_text(theory_text(theory))):
        assert clause_satisfaction(own, data.schema, data.rows).tolist() == expected


def test_short_rules_count_where_the_value_satisfies_them():
    texts = ["if p = x then a <= 2", "if q = yes then a <= 3", "a <= b"]
    theory = theory_of([parse(text, SCHEMA) for text in texts])
    records = np.array([[3, 5, 0, 0, 1, 1], [4, 0, 0, 0, 0, 0]], dtype=float)
    counts = clause_satisfaction(theory, SCHEMA, records)
    assert counts.tolist() == [[2, 1, 0, 0, 1, 0], [0, 0, 0, 0, 0, 1]]


@pytest.mark.parametrize("constants", [0, 5])
def test_the_features_that_satisfy_fewest_clauses_are_freed(constants):
    data, theory = letters({f"c{n}": [0] * 7 for n in range(constants)})
    records = np.array(list(itertools.product(*[range(3)] * 5, *[[0]] * constants)), dtype=float)
    grid, reach = theory.grid(data.schema), Reach.anywhere(data.schema, records)
    freed = project_dpll(theory, grid, records, reach, 0.4).freed[~grid.valid(records), :5]
    counts = clause_satisfaction(theory, data.schema, records)[~grid.valid(records), :5]
    assert len(freed) > 20
    lowest = np.sort(counts[freed].reshape(len(freed), -1))
    np.testing.assert_array_equal(lowest, np.sort(counts)[:, :2])


@pytest.mark.parametrize("phi", [0, 20, float("nan")])
def test_phi_is_a_share(phi):
    with pytest.raises(DomconError, match="share of features"):
        project([], [0] * 6, phi)
