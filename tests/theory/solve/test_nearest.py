import numpy as np
import pytest

from domcon_app.theory.solve import nearest
from domcon_app.theory.solve.nearest import repair
from domcon_app.theory.solve.result import Status
from tests.theory.puzzles import costs, puzzle, valid_records


def assert_nearest(grid, proposals, reach, projection):
    for row, proposal in enumerate(proposals):
        counts, lengths = costs(proposal, valid_records(grid, reach, row))
        if not counts.size:
            assert projection.status[row] == Status.IMPOSSIBLE
            np.testing.assert_array_equal(projection.records[row], proposal)
            continue
        count, length = costs(proposal, projection.records[row])
        assert projection.status[row] == (Status.PROJECTED if counts.min() else Status.VALID)
        assert count == counts.min() == projection.freed[row].sum()
        assert length == pytest.approx(lengths[counts == count].min())
    legal = grid.valid(projection.records) & reach.contains(projection.records)
    np.testing.assert_array_equal(legal, projection.valid)


@pytest.mark.parametrize("seed", range(120))
def test_repair_equals_brute_force(seed, monkeypatch):
    monkeypatch.delattr(nearest, "_solve")
    grid, proposals, reach = puzzle(seed, 10)
    assert_nearest(grid, proposals, reach, repair(grid, proposals, reach))


@pytest.mark.parametrize("seed", range(30))
def test_the_solver_alone_equals_brute_force(seed, monkeypatch):
    monkeypatch.setattr(nearest, "SEARCH_NODES", 0)
    grid, proposals, reach = puzzle(seed, products=False)
    assert_nearest(grid, proposals, reach, repair(grid, proposals, reach))


@pytest.mark.parametrize("effort", [0, 2])
def test_little_effort_still_repairs_from_a_valid_origin(effort):
    for seed in range(40):
        grid, proposals, reach = puzzle(seed, 60)
        projection = repair(grid, proposals, reach, effort=effort)
        assert projection.valid[grid.valid(reach.origin)].all()
        legal = grid.valid(projection.records) & reach.contains(projection.records)
        np.testing.assert_array_equal(legal, projection.valid)
