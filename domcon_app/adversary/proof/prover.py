"""The search over regions settles what it can, and a solver the rest, in turns that grow longer."""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.budget import WorkBudget
from domcon_app.adversary.proof.exact import Solver, Verdict
from domcon_app.adversary.proof.search import Branches, RegionSearch
from domcon_app.adversary.results import Proof, ProofStatus
from domcon_app.common.errors import Cancelled, DomconError
from domcon_app.common.progress import Progress, quiet
from domcon_app.models.model import Model
from domcon_app.theory.reach import changed

Settle = Callable[[Solver, Branches], Verdict]

# Work is in seconds of an ordinary core. An audit's proof does this much, or less on fewer rows.
DEFAULT_WORK, USUAL_ROWS = 4.0, 1000
# The work of a row's first turn at branching or with the solver, and its factor from turn to turn.
FIRST_TURN, GROWTH = 0.02, 4
# The climb's tries for a row in the first turn. Branching and climbing alternate, each going up to
# these shares of its turn.
FIRST_TRIES, SHARES = 32, (0.0, 0.1, 0.4, 1.0)
MOST_THREADS, BLOCK_ROWS = 8, 2000


def require_provable(model: Model) -> None:
    if model.unprovable:
        raise DomconError(model.unprovable)


def proves_first(model: Model) -> bool:
    """The proof is quicker than the attacks, which then need only the rows that it leaves."""
    return model.ensemble is not None


def prove(
    arena: Arena,
    known: tuple[np.ndarray, np.ndarray] | None = None,
    seconds: float | None = None,
    progress: Progress = quiet,
    earlier: Proof | None = None,
    work: float | None = None,
) -> Proof:
    """`known` is an attack's (broken, found): rows whose record replays are broken already. The
    rows that an `earlier` proof of this same arena decided stay so.

    Without `seconds` it does so much `work`, which is counted, so that the result never depends on
    the machine's load.
    """
    require_provable(arena.model)
    if seconds is not None and not seconds > 0:
        raise DomconError(f"A proof's time must be a number of seconds above 0, not {seconds:g}.")
    if work is None:
        work = DEFAULT_WORK * float(np.clip(len(arena) / USUAL_ROWS, 1 / 16, 1)) ** 0.5
    status, found = np.full(len(arena), ProofStatus.UNDECIDED, np.int8), np.array(arena.rows)
    if earlier is not None:
        status, found = earlier.status.copy(), earlier.found.copy()
    # A row may always be sent as it is, even one that the theory rejects.
    status[~arena.standing] = ProofStatus.BROKEN
    if known is not None:
        replayed = known[0] & arena.succeeds(known[1])
        status[replayed], found[replayed] = ProofStatus.BROKEN, known[1][replayed]
    rows, total = np.flatnonzero(status == ProofStatus.UNDECIDED), seconds or work

    def report(*_: object) -> None:
        decided = (status != ProofStatus.UNDECIDED).sum() + (~search.undecided).sum()
        done = min(1.0, max(budget.used / (total or 1), (decided / len(status)) ** 4))
        progress(done, f"Proving: {decided:,} of {len(status):,} rows decided")

    budget = WorkBudget(total, report, timed=seconds is not None)
    for start in range(0, len(rows), BLOCK_ROWS):
        block = rows[start : start + BLOCK_ROWS]
        budget.allowance = budget.used + (total - budget.used) * len(block) / (len(rows) - start)
        search = RegionSearch(arena.take(block))
        decide(search, budget)
        status[block[~search.undecided & ~has_unmodelled_codes(search.arena)]] = ProofStatus.PROVEN
        status[block[search.broken]], found[block] = ProofStatus.BROKEN, search.found
    return Proof(status, found, time.monotonic() - budget.start)


def has_unmodelled_codes(arena: Arena) -> np.ndarray:
    """[row]: it cannot be proven, since the user's model tells its code for "unknown" from other
    gaps. The copy that is bounded has one value for all of a feature's gaps."""
    if not arena.model.reads_codes:
        return np.zeros(len(arena), dtype=bool)
    plain = np.where(np.isnan(arena.rows), np.nan, arena.rows)
    return np.asarray(changed(*map(arena.schema.with_codes, (arena.rows, plain))).any(axis=1))


def decide(search: RegionSearch, budget: WorkBudget, settle: Settle = Solver.settle) -> None:
    """Close as many of the search's branches as the budget allows."""
    turn, tries, classes = FIRST_TURN, FIRST_TRIES, len(search.arena.schema.classes)
    # A case is a row and a rival class. The solver gives up on those that it cannot express.
    given_up = np.zeros(len(search.arena) * classes, dtype=bool)
    while len(search.open) and budget.left > 0:
        for share in SHARES:
            search.branch(max(1, int(share * turn / search.region_work)), budget)
            search.climb(int(share * tries) + 2, budget)
        budget.work += search.round_work
        branches = search.open
        case, leads = branches.rows * classes + branches.rivals, np.full(len(given_up), -np.inf)
        np.maximum.at(leads, case, branches.lead)
        # Those that are nearest to a proof come first.
        cases = np.unique(case[~given_up[case]])
        cases = cases[np.argsort(leads[cases], kind="stable")]
        if not len(cases) and branches.stuck.all():
            break
        closed = np.zeros_like(given_up)
        for one, (status, record) in _solved(search, settle, case, cases, turn, budget).items():
            closed[one] = status == ProofStatus.PROVEN
            given_up[one] = status == ProofStatus.UNDECIDED
            if record is not None:
                search.offer(np.array([one // classes]), record[None])
        search.close(closed[case])
        turn, tries = GROWTH * turn, 2 * tries


def _solved(
    search: RegionSearch,
    settle: Settle,
    case: np.ndarray,
    cases: np.ndarray,
    turn: float,
    budget: WorkBudget,
) -> dict[int, Verdict]:
    """The verdicts on as many of `cases` as the budget pays for, each after one turn's work.
    `case` is by open branch. A few threads work ahead, but their work is counted in order, so they
    change no result."""
    stop, verdicts = threading.Event(), {}
    turn = turn if budget.timed else min(turn, budget.left)

    def check(done: float, message: str) -> None:
        if stop.is_set():
            raise Cancelled

    def take_turn(one: int) -> tuple[Verdict, float]:
        solver = Solver(search, turn, budget.deadline, check)
        return settle(solver, search.open.take(case == one)), solver.work

    pool = ThreadPoolExecutor(min(MOST_THREADS, os.cpu_count() or 1), "proof")
    try:
        futures = {one: pool.submit(take_turn, one) for one in cases if budget.left > 0}
        for one, future in futures.items():
            while wait([future], timeout=0.1).not_done:
                budget.spend()
            verdicts[one], work = future.result()
            budget.spend(work)
            if budget.left <= 0 and not budget.timed:
                break
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
    return verdicts
