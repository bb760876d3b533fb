"""A quick climb to valid records of high loss, for hardening."""

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.attacks.gradients import cross_entropy, losses, slopes
from domcon_app.adversary.attacks.steps import most_useful, step_lengths, towards
from domcon_app.common.progress import Progress, quiet

# The length of each step of the attack, as a share of a feature's reach.
STEP_SHARES = (1.0, 1.0, 0.5, 0.25)


def worst_records(arena: Arena, progress: Progress = quiet) -> np.ndarray:
    """For each row, a valid record within reach with a high loss, or else the row itself."""
    records, best = np.array(arena.rows), losses(arena, arena.rows)
    worst = records.copy()
    for number, share in enumerate(STEP_SHARES):
        progress(number / len(STEP_SHARES), "")
        slope = slopes(arena, records, cross_entropy)
        moved = towards(records, slope.end, step_lengths(arena, None, share))
        moved = np.where(most_useful(arena.reach, slope.benefit), moved, arena.rows)
        records = _taken_back(arena, arena.reach.snap(moved), slope.benefit)
        loss = losses(arena, records)
        better = loss > best
        worst[better], best[better] = records[better], loss[better]
    return worst


def _taken_back(arena: Arena, records: np.ndarray, benefit: np.ndarray) -> np.ndarray:
    """Undo changes until no rule is broken: in each broken rule, the one of least benefit."""
    members = arena.grid.members.copy()
    if derived := arena.reach.derived:
        for name in derived.names:
            sources = list(map(arena.schema.index, derived.sources(name)))
            members[:, sources] |= members[:, [arena.schema.index(name)]]
    invalid = np.flatnonzero(~arena.valid(records))
    # A tie can put a change back, so the turns are counted.
    for _ in range(len(arena.schema)):
        if not invalid.size:
            break
        some, own = arena.take(invalid), records[invalid]
        rows, rules = np.nonzero(some.broken(own))
        costs = np.where(some.reach.moved(own), benefit[invalid], np.inf)
        costs = np.where(members[rules], costs[rows], np.inf)
        features = costs.argmin(axis=1)
        own[rows, features] = some.rows[rows, features]
        # A rule that no change broke rejects the row itself, which is then sent as it is.
        stuck = rows[np.isinf(costs.min(axis=1))]
        own[stuck] = some.rows[stuck]
        records[invalid] = own = some.reach.settle(own)
        invalid = np.setdiff1d(invalid[~some.valid(own)], invalid[stuck])
    records[invalid] = arena.rows[invalid]
    return records
