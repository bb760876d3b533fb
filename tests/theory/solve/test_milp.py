from concurrent.futures import ThreadPoolExecutor

import highspy
import numpy as np
import pytest

from domcon_app.common.errors import Cancelled
from domcon_app.data.schema import TOP, Edge, Feature, Schema
from domcon_app.theory.grid import Grid
from domcon_app.theory.reach import Reach
from domcon_app.theory.rule import Box, Numbers, Relation, Term
from domcon_app.theory.solve import solver
from domcon_app.theory.solve.program import Program, Solution
from domcon_app.theory.solve.solver import RowProgram
from tests.theory.puzzles import puzzle, valid_records


def least(grid, reach, row, weights):
    """The programme's least weighted sum of the numbers, and brute force's."""
    program = RowProgram(grid, reach.take([row]), reach.origin[row])
    numbers = list(map(program.number, range(4)))
    outcome = program.solve([n.variable for n in numbers], weights * [n.unit for n in numbers])
    bound = outcome.bound + weights @ [n.offset for n in numbers]
    records = np.nan_to_num(valid_records(grid, reach, row)[:, :4])
    return program, outcome, bound, (records @ weights).min(initial=np.inf)


@pytest.mark.parametrize("seed", range(30))
def test_linear_theories_are_modelled_exactly(seed):
    grid, _, reach = puzzle(seed, 3, products=False)
    for row, weights in enumerate(np.random.default_rng(seed).normal(size=(3, 4))):
        program, outcome, bound, truth = least(grid, reach, row, weights)
        assert outcome.finished
        assert bound == pytest.approx(truth, abs=1e-5)
        if not outcome.infeasible:
            record = program.decode(outcome.values)[None]
            assert grid.valid(record) & reach.take([row]).contains(record)


@pytest.mark.parametrize("seed", range(30))
def test_products_and_continuous_numbers_only_relax(seed, monkeypatch):
    monkeypatch.setattr(solver, "MOST_STEPS", 0)
    grid, _, reach = puzzle(seed, 2)
    for row, weights in enumerate(np.random.default_rng(seed).normal(size=(2, 4))):
        _, _, bound, truth = least(grid, reach, row, weights)
        assert bound <= truth + 1e-6


def test_a_narrow_cell_of_a_huge_column_is_found(capfd):
    schema = Schema((Feature("bytes", "integer", high=2e9), Feature("packets", "integer", high=9)))
    gaps = ((Edge(-np.inf, False), Edge(3, False)), (Edge(3, True), TOP))
    order = Relation((Term(("packets",)), Term(("bytes",), -1)), "<=")
    grid = Grid([Box((Numbers("bytes", gaps),)), order], schema)
    row = np.array([1.5e9, 2.0])
    program = RowProgram(grid, Reach.anywhere(schema, row[None]), row)
    assert program.decode(program.solve().values)[0] == 3
    assert capfd.readouterr() == ("", "")


def market_split():
    """A small problem that takes any solver very long."""
    program, rng = Program(), np.random.default_rng(0)
    picks = program.add_binaries(60)
    for weights in rng.integers(100, size=(7, 60)):
        program.add_row(picks, weights, weights.sum() // 2, weights.sum() // 2)
    return program


@pytest.mark.parametrize("limit", [{"seconds": 0.05}, {"seconds": 0}, {"nodes": 1}])
def test_a_limit_leaves_the_question_open(limit):
    outcome = market_split().solve([0], -1.0, **limit)
    assert not outcome.finished
    assert outcome.bound <= -1


def test_a_running_solver_can_be_cancelled():
    calls = []

    def cancel(done, message):
        calls.append(done)
        if len(calls) == 3:
            raise Cancelled

    with pytest.raises(Cancelled):
        market_split().solve(progress=cancel)


def pick_one():
    program = Program()
    program.add_row(program.add_binaries(2), low=1.0)
    return program


def test_the_caller_may_use_highs_with_other_threads_before_and_after():
    def own(threads):
        highs = highspy.Highs()
        highs.silent()
        highs.setOptionValue("threads", threads)
        highs.addVar(0, 1)
        return highs.run() == highspy.HighsStatus.kOk

    def ours():
        return pick_one().solve([0, 1]).bound == 1

    with ThreadPoolExecutor(1) as fresh:
        assert fresh.submit(lambda: [ours(), own(2), ours()]).result() == [True] * 3


def test_infeasible_counts_only_without_presolve(monkeypatch):
    honest = Program._solve

    def faulty(program, objective, settings, *rest):
        if settings.get("presolve") == "off":
            return honest(program, objective, settings, *rest)
        return Solution(None, np.inf, True)

    monkeypatch.setattr(Program, "_solve", faulty)
    assert pick_one().solve([0, 1]).bound == 1


@pytest.mark.parametrize("row", [([0, 0], 1.0, 3.0), ([0, 1], np.nan, 3.0)])
def test_a_programme_that_highs_cannot_take_settles_nothing(row):
    program = pick_one()
    program.add_row(*row)
    outcome = program.solve()
    assert not outcome.finished and not outcome.infeasible and outcome.values is None
