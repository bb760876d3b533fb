"""Take back the changes that a successful record can do without."""

import numpy as np

from domcon_app.adversary.arrays import top
from domcon_app.adversary.attacks.aware.bests import ANY, BestRecords
from domcon_app.adversary.attacks.aware.guides import margins_with
from domcon_app.adversary.attacks.aware.mend import move_and_mend
from domcon_app.adversary.attacks.aware.tuning import TUNING


def sparsify(bests: BestRecords, rows: np.ndarray) -> None:
    """Pass over the changes of these broken rows until none can go, or a few times."""
    space = bests.space
    for _ in range(TUNING.sparsify_passes):
        before = space.moved(rows, bests.records[rows]).sum(axis=1)
        rows, before = rows[before > 1], before[before > 1]
        if not rows.size:
            return
        _undo_each_change(bests, rows)
        rows = rows[space.moved(rows, bests.records[rows]).sum(axis=1) < before]


def _undo_each_change(bests: BestRecords, rows: np.ndarray) -> None:
    """Try each change once, the least useful first, in groups that grow while all goes well."""
    space = bests.space
    walkers, original = space.walkers(rows, bests.records[rows]), space.undo_values[rows]
    settable = (space.movable | space.blankable)[rows]
    who, features = np.nonzero((walkers.records != original) & settable)
    margin_without = np.full(original.shape, -np.inf)
    margin_without[who, features] = margins_with(
        bests, walkers, who, features, original[who, features], np.full(len(rows), ANY)
    )
    # A change whose removal alone loses the win is not tried.
    ranks = margin_without.argsort(axis=1).argsort(axis=1)
    priority = np.where(margin_without >= 0, ranks + 1.0, 0.0)
    sizes = np.maximum((priority > 0).sum(axis=1) // 2, 1)
    while (active := np.flatnonzero(priority.any(axis=1))).size:
        walkers, original = walkers.take(active), original[active]
        priority, sizes = priority[active], sizes[active]
        rows, chosen = walkers.rows, top(priority, sizes) & (priority > 0)

        def estimate(
            who: np.ndarray,
            features: np.ndarray,
            values: np.ndarray,
            original: np.ndarray = original,
        ) -> np.ndarray:
            return (values == original[who, features]).astype(float)

        trial = move_and_mend(space, walkers, original, chosen, estimate)
        margins = bests.margin_of(rows, trial.records)
        counts = [space.moved(rows, one.records).sum(axis=1) for one in (trial, walkers)]
        kept = (counts[0] < counts[1]) & bests.fools(rows, trial.records, margins)
        walkers.put(np.flatnonzero(kept), trial.take(kept))
        bests.records[rows[kept]], bests.margins[rows[kept]] = trial.records[kept], margins[kept]
        tried = chosen.sum(axis=1)
        priority[(chosen & (tried == 1)[:, None]) | (walkers.records == original)] = 0
        sizes = np.maximum(np.where(kept, sizes, tried // 2), 1)
