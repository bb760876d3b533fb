"""The least cost of breaking a row: the same search, with a budget that falls at each find."""

from collections.abc import Callable

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.arrays import least_of
from domcon_app.adversary.proof.exact import Solver, Verdict, replayed
from domcon_app.adversary.proof.search import Branches, RegionSearch
from domcon_app.adversary.results import ProofStatus
from domcon_app.theory.solve.milp import MOST_STEPS
from domcon_app.theory.solve.relaxation import Affine

# A cost is exact when no valid record is cheaper by this share.
TOLERANCE = 1e-3
# A row's successive tries get these shares of its least cost so far as their budget.
BUDGET_SHARES = (0.88, 0.5, 0.8, 0.2, 0.95, 0.65)


class CostSearch(RegionSearch):
    """Its open branches hold every record that would be cheaper than those in `found`."""

    def __init__(self, arena: Arena, trimmed: Callable[[Arena, np.ndarray], np.ndarray]) -> None:
        """`trimmed` makes winning records cheaper."""
        most = np.inf if arena.reach.max_cost is None else arena.reach.max_cost
        self.limits, self._trimmed = np.full(len(arena), most, dtype=float), trimmed
        super().__init__(arena.with_limits(max_cost=self.limits))
        self.cost = np.full(len(arena), np.inf)

    def priorities(self) -> tuple[np.ndarray, ...]:
        return self.open.regions.least_costs.sum(axis=1), -self.open.lead

    def climb_step(self, branches: Branches) -> np.ndarray:
        """Each try gets a share of the cost so far, since small budgets make tight bounds."""
        limits, rows = self.limits.copy(), branches.rows
        self.limits[rows] *= np.take(BUDGET_SHARES, self.climber.steps[rows], mode="wrap")
        try:
            return super().climb_step(branches)
        finally:
            self.limits[:] = limits

    def keep(self, rows: np.ndarray, records: np.ndarray) -> None:
        best = least_of(rows, self.arena.reach.take(rows).cost(records))
        self.start_from(rows[best], self._trimmed(self.arena.take(rows[best]), records[best]))

    def start_from(self, rows: np.ndarray, records: np.ndarray) -> None:
        self.cost[rows] = self.arena.reach.take(rows).cost(records)
        self.found[rows] = self.climber.records[rows] = records
        self.limits[rows] = self.cost[rows] * (1 - TOLERANCE)
        self.broken[rows] = self.cost[rows] == 0


def settle_cost(solver: Solver, branches: Branches) -> Verdict:
    """Solve for a row's cheapest record. PROVEN means that none is cheaper than the record that
    is returned, or than the best so far if none is."""
    arena = solver.search.arena.take(branches.rows[:1])
    if solver.exhausted or (made := solver.program(branches, MOST_STEPS)) is None:
        return solver.settle(branches)
    program, budget = made[0], branches.regions.budget[0]
    unit = min(budget, program.cost.high) or 1.0
    least = solver.solve(program, program.cost * (1 / unit), mip_rel_gap=TOLERANCE / 4)
    if least.values is None:
        return ProofStatus.PROVEN if least.infeasible else None, None
    record = replayed(arena, program.decode(least.values)[None])
    if record is None and least.finished:
        # The cheapest solution only just leads, so a little more is spent on leading clearly.
        program.cost.require(program, high=least.bound * unit * (1 + 0.9 * TOLERANCE))
        clear = solver.solve(program, Affine.of(program, [program.lead], -1.0))
        if clear.values is not None:
            record = replayed(arena, program.decode(clear.values)[None])
    if record is None:
        return solver.settle(branches)
    exact = arena.reach.cost(record[None])[0] * (1 - TOLERANCE) <= least.bound * unit
    return ProofStatus.PROVEN if exact else None, record
