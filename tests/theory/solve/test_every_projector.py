"""What holds of every way to project rows."""

from functools import partial

import numpy as np
import pytest

from domcon_app.common.errors import Cancelled
from domcon_app.common.progress import quiet
from domcon_app.theory.grid import Grid
from domcon_app.theory.language import parse
from domcon_app.theory.learners.domain import domain_entries
from domcon_app.theory.reach import Reach, changed
from domcon_app.theory.solve import stretches
from domcon_app.theory.solve.dpll import project_dpll
from domcon_app.theory.solve.nearest import repair
from domcon_app.theory.solve.result import Status
from tests.build import table
from tests.theory.puzzles import SCHEMA, puzzle, theory_of


def dpll(grid, proposals, reach, progress=quiet):
    return project_dpll(theory_of(grid.rules, grid.schema), grid, proposals, reach, 0.7, progress)


PROJECTORS = {
    "dpll": dpll,
    "quick": partial(repair, effort=0),
    "capped": partial(repair, effort=30),
    "exact": repair,
}
pytestmark = pytest.mark.parametrize("project", PROJECTORS.values(), ids=PROJECTORS)


def test_the_status_tells_the_truth(project):
    seen = set()
    for seed in range(200, 225):
        grid, proposals, reach = puzzle(seed, 12)
        before = proposals.copy()
        projection = project(grid, proposals, reach)
        np.testing.assert_array_equal(proposals, before)
        legal = grid.valid(projection.records) & reach.contains(projection.records)
        moved = changed(proposals, projection.records)
        np.testing.assert_array_equal(projection.valid, legal)
        np.testing.assert_array_equal(projection.status == Status.VALID, grid.valid(proposals))
        np.testing.assert_array_equal(projection.status == Status.PROJECTED, moved.any(axis=1))
        assert not (moved & ~projection.freed).any()
        seen.update(projection.status.tolist())
    assert len(seen) >= 3


def test_a_row_does_not_depend_on_the_others(project, monkeypatch):
    puzzles = [puzzle(seed, 8) for seed in range(300, 308)]
    together = [project(*one) for one in puzzles]
    monkeypatch.setattr(stretches, "BLOCK_CELLS", 1)
    for one, expected in zip(puzzles, together, strict=True):
        alone = project(*one)
        np.testing.assert_array_equal(alone.records, expected.records)
        np.testing.assert_array_equal(alone.status, expected.status)


def test_gaps_strangers_and_fractions_become_real_values(project):
    seen = table({"kind": ["a", "b"] * 15, "count": range(1, 31), "rate": np.arange(30) / 40})
    new = table({"kind": ["new", None, "b", "b"], "count": [3, 4, None, 2.75], "rate": [0.1] * 4})
    grid = Grid([entry.rule for entry in domain_entries(seen)], new.schema)
    projection = project(grid, new.rows, Reach.anywhere(new.schema, new.rows))
    assert [new.schema["kind"].text(cell) for cell in projection.records[:, 0]] == ["b"] * 4
    assert projection.records[:, 1:].tolist() == [[3, 0.1], [4, 0.1], [3, 0.1], [3, 0.1]]


def test_relations_need_no_boxes(project):
    grid, rows = Grid([parse("a + d <= b", SCHEMA)], SCHEMA), np.array([[4.0, 1, 0, 2, 0, 0]])
    assert grid.valid(project(grid, rows, Reach.anywhere(SCHEMA, rows)).records).all()


def test_no_rows_and_no_rules_are_no_trouble(project):
    grid, proposals, reach = puzzle(0)
    assert project(grid, proposals[:0], reach.take(np.arange(0))).records.shape == (0, 6)
    assert (project(Grid([], SCHEMA), proposals, reach).status == Status.VALID).all()


def test_it_can_be_cancelled(project):
    def cancel(done, message):
        raise Cancelled

    with pytest.raises(Cancelled):
        project(*puzzle(1, 30), cancel)
