from dataclasses import replace

import numpy as np
import pytest

from domcon_app.theory.grid import Grid
from domcon_app.theory.language import parse
from domcon_app.theory.reach import Reach
from domcon_app.theory.solve.conflict import minimal_subset
from domcon_app.theory.solve.explain import Explanation, RepairChange, explain
from domcon_app.theory.solve.nearest import repair
from domcon_app.theory.solve.result import Status
from tests.theory.puzzles import SCHEMA, puzzle, valid_records

TEXTS = "if p = x then a >= 3", "a <= b", "if q = yes then d <= 1", "c <= 0.4"
RULES = tuple(parse(text, SCHEMA) for text in TEXTS)
GRID = Grid(RULES, SCHEMA)
ROW = np.array([0.0, 1, 0, 0, 0, 0])


def reach_of(locked="", **limits):
    movable = np.array([[name not in locked for name in SCHEMA.names]])
    return replace(Reach.anywhere(SCHEMA, ROW[None]), movable=movable, **limits)


def explained(reach):
    return explain(GRID, ROW, repair(GRID, ROW[None], reach).records[0], reach)


def test_each_change_names_its_rule():
    changes = RepairChange("a", 0, 3, RULES[:1]), RepairChange("b", 1, 3, RULES[1:2])
    assert explained(reach_of("p")) == Explanation(changes)


def test_no_repair_names_the_rules_and_the_locks():
    assert explained(reach_of("pbcd")) == Explanation((), RULES[:2], ("b", "p"))


def test_a_limit_on_changes_is_named():
    assert explained(reach_of("p", max_features=1)) == Explanation((), RULES[:2], ("p",), True)


def test_what_dpll_did_not_free_is_a_lock():
    freed = np.array([name in "bc" for name in SCHEMA.names])
    assert explain(GRID, ROW, ROW, reach_of(), freed) == Explanation((), RULES[:1], ("a", "p"))


def test_a_row_that_could_have_been_repaired_has_no_conflict():
    assert explain(GRID, ROW, ROW, reach_of()) == Explanation()


@pytest.mark.parametrize("seed", range(40))
def test_explanations_agree_with_brute_force(seed):
    grid, proposals, reach = puzzle(seed, 4)
    projection = repair(grid, proposals, reach)
    for row, proposal in enumerate(proposals):
        said = explain(grid, proposal, projection.records[row], reach.take([row]))
        assert len(said.changes) == projection.freed[row].sum()
        assert bool(said.conflict) == (projection.status[row] == Status.IMPOSSIBLE)
        for change in said.changes:
            undone = projection.records[[row]]
            undone[0, SCHEMA.index(change.feature)] = change.before
            assert change.rules or not reach.take([row]).contains(undone)[0]
            assert all(rule.broken(SCHEMA, undone)[0] for rule in change.rules)
        if said.conflict:
            assert not len(valid_records(Grid(said.conflict, SCHEMA), reach, row))
        for rule in said.conflict:
            others = [other for other in said.conflict if other != rule]
            assert len(valid_records(Grid(others, SCHEMA), reach, row))


def test_a_few_among_many_are_found_in_few_tries():
    tries = []

    def enough(some):
        tries.append(some)
        return {17, 600} <= set(some)

    assert minimal_subset(range(1000), enough) == [17, 600]
    assert len(tries) < 50
