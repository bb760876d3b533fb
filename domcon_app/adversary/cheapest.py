"""The cheapest valid record that breaks each row, and the share evaded against that cost."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.budget import WorkBudget
from domcon_app.adversary.search import break_rows
from domcon_app.common.progress import Progress, part, quiet, saying
from domcon_app.theory.reach import Reach, changed

# Seconds of an ordinary core: for each row, which grows with the features up to `WIDE`, and the
# least in all. `LIFTED_SHARE` more goes to the costs with the threat's limits lifted.
ROW_WORK, LEAST_WORK, LIFTED_SHARE = 4.5e-4, 0.4, 0.25
WIDE = 80
# The rounds in which a record is cut down, and the share of the work that goes to random tries.
TRIMMINGS, RANDOM_SHARE = 6, 0.3
# Without a proof, the attack runs on these shares of each cost, with this effort.
BUDGETS, EFFORT = (0.6, 0.88), 0.12


@dataclass(frozen=True, eq=False)
class Cheapest:
    cost: np.ndarray
    """[row]: 0 where the row is lost as it is, and infinite where no attack is known."""
    records: np.ndarray
    """The record of that cost; the row itself where there is none."""
    exact: np.ndarray
    """[row]: it is proven that no valid record costs a thousandth less. Else, the best found."""
    lifted: np.ndarray | None = None
    """[row]: the least cost found with no budget and no limit on how many features or categories
    change. None if the threat has no such limit."""

    def curve(self, lifted: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Rising costs from 0, and the share of the rows that are lost at each: a staircase."""
        cost = self.lifted if lifted and self.lifted is not None else self.cost
        costs = np.union1d(0.0, cost[np.isfinite(cost)])
        return costs, np.sort(cost).searchsorted(costs, side="right") / len(cost)


def find_cheapest(
    arena: Arena,
    broken: np.ndarray,
    found: np.ndarray,
    progress: Progress = quiet,
    work: float | None = None,
) -> Cheapest:
    """`broken` and `found` are the attacks' and the proof's finds. `work` is counted, not timed,
    so that the costs do not depend on the machine's load."""
    if work is None:
        work = max(ROW_WORK * len(arena) * min(len(arena.schema), WIDE) ** 0.5, LEAST_WORK)
    reach, standing = arena.reach, arena.standing
    broken = broken & standing & arena.succeeds(found)
    records, exact = np.where(broken[:, None], found, arena.rows), ~standing
    rows = np.flatnonzero(broken)
    records[rows], exact[rows] = _cheapened(
        arena.take(rows), records[rows], work, part(progress, 0.0, 1 - LIFTED_SHARE)
    )
    cost = np.where(broken | ~standing, reach.cost(records), np.inf)
    if (beyond := _least_cost_beyond_limits(reach)) is None:
        return Cheapest(cost, records, exact)
    free = arena.with_limits(max_cost=None, max_features=None, max_categories=None)
    rows, lifted = np.flatnonzero(cost > beyond), cost.copy()
    some, share = free.take(rows), part(progress, 1 - LIFTED_SHARE, 1.0)
    tried = _cheapened(some, records[rows], LIFTED_SHARE * work, share)[0]
    lifted[rows] = np.where(some.succeeds(tried), some.reach.cost(tried), np.inf)
    return Cheapest(cost, records, exact, lifted)


def _least_cost_beyond_limits(reach: Reach) -> np.ndarray | float | None:
    """No record that exceeds a limit on the changes or on the cost is cheaper than this."""
    blankable = np.zeros_like(reach.movable) if reach.blankable is None else reach.blankable
    changing, floors = (reach.movable | blankable).any(axis=0), []
    if reach.max_cost is not None:
        floors.append(reach.max_cost)
    if reach.max_features is not None and reach.max_features < changing.sum():
        floors.append(0.0)
    prices = np.minimum(reach.costs, np.where(blankable.any(axis=0), reach.blank_costs, np.inf))
    prices = np.sort(prices[changing & reach.schema.categorical])
    if reach.max_categories is not None and reach.max_categories < len(prices):
        floors.append(prices[: reach.max_categories + 1].sum())
    return reduce(np.minimum, floors) if floors else None


def _cheapened(
    arena: Arena, records: np.ndarray, work: float, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """The cheapest winners found, setting out from those among `records`; and which are exact."""
    # Imported here, so that saved results can be shown without the solver.
    from domcon_app.adversary.proof.costs import CostSearch, settle_cost
    from domcon_app.adversary.proof.prover import decide, has_unmodelled_codes
    from domcon_app.adversary.proof.trimming import randomly_cheapened, trimmed

    if not len(arena):
        return records, np.zeros(0, dtype=bool)
    budget = WorkBudget(work, saying(progress, "Finding the cheapest attacks"))

    def trim(some: Arena, winners: np.ndarray, rounds: int = 2) -> np.ndarray:
        return trimmed(some, winners, rounds, budget)

    rows, records = np.flatnonzero(arena.succeeds(records)), records.copy()
    records[rows] = trim(arena.take(rows), records[rows], TRIMMINGS)
    records[rows] = randomly_cheapened(arena.take(rows), records[rows], RANDOM_SHARE * work, budget)
    if arena.model.unprovable:
        return _attacked_on_less(arena, records, trim, budget), np.zeros(len(arena), dtype=bool)
    search = CostSearch(arena, trim)
    search.start_from(rows, records[rows])
    decide(search, budget, settle_cost)
    exact = ~search.undecided & ~has_unmodelled_codes(arena)
    improved = np.isfinite(search.cost) & changed(records, search.found).any(axis=1)
    rows = np.flatnonzero(improved & ~exact)
    search.found[rows] = trim(arena.take(rows), search.found[rows], TRIMMINGS)
    return search.found, exact


def _attacked_on_less(
    arena: Arena,
    records: np.ndarray,
    trim: Callable[[Arena, np.ndarray, int], np.ndarray],
    budget: WorkBudget,
) -> np.ndarray:
    """For a model that allows no proof: the rule-aware attack again, on ever smaller budgets."""
    most = np.inf if arena.reach.max_cost is None else arena.reach.max_cost
    for share in BUDGETS:
        cost = np.where(arena.succeeds(records), share * arena.reach.cost(records), most)
        limited = arena.with_limits(max_cost=cost)
        won, tried = break_rows(limited, lambda *_: budget.spend(), EFFORT, [records])
        rows = np.flatnonzero(won)
        records[rows] = trim(arena.take(rows), tried[rows], TRIMMINGS)
    return records
