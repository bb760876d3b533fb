"""Repair under formulas: derived features follow, and the search mends the other rules around them.

The search knows boxes and relations only. So the formulas' features are settled first and held
while it runs. Unlike the search alone, this may miss a repair or find one that is not the nearest.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from domcon_app.theory.expression import ZERO
from domcon_app.theory.grid import Grid
from domcon_app.theory.reach import Reach, changed
from domcon_app.theory.rule import Categories, Formula
from domcon_app.theory.solve.result import Projection, Status, statuses
from domcon_app.theory.solve.stretches import distance

# How often the search may set the formulas' features freely before they are mended again.
FREE_ROUNDS = 2
NEWTON_STEPS = 6
MOST_CATEGORIES_TRIED = 8
# The shares of their changes that the formulas' features keep, on the way back to the origin.
RETREATS = (0.5, 0.2, 0.0)


@dataclass(frozen=True, eq=False)
class FormulaRepair:
    grid: Grid
    proposals: np.ndarray
    reach: Reach
    waived: np.ndarray
    search: Callable[..., Projection]
    """`repair` under the boxes and relations alone."""

    def run(self, thorough: bool) -> tuple[np.ndarray, np.ndarray]:
        """[row] twice: the best record found, and its status."""
        best, costs = self.proposals.copy(), np.full(len(self.proposals), np.inf)
        impossible = np.zeros(len(best), dtype=bool)

        def offer(rows: np.ndarray, records: np.ndarray) -> None:
            own = self.take(rows)
            cost = np.where(own.faults(records) == 0, own.cost(records), np.inf)
            better = cost < costs[rows]
            best[rows[better]], costs[rows[better]] = records[better], cost[better]

        rows = np.arange(len(best))
        offer(rows, self.completed(self.mended(self.follow(self.proposals))))
        if not self.reach.derived:
            offer(rows, self.completed(self.mended(self.proposals)))
        records = self.follow(self.proposals)
        for _ in range(FREE_ROUNDS * thorough):
            # One change is the least there can be, unless nothing but following was needed.
            if (rows := np.flatnonzero(~impossible & (costs >= 2))).size:
                own = self.take(rows)
                free = own.searched(records[rows], held=False)
                impossible[rows] = free.status == Status.IMPOSSIBLE
                records[rows] = own.mended(free.records)
                offer(rows, own.completed(records[rows]))
        for share in RETREATS:
            if (rows := np.flatnonzero(~impossible & np.isinf(costs))).size:
                own = self.take(rows)
                offer(rows, own.completed(own.retreated(share)))
        return best, statuses(np.isfinite(costs), impossible)

    def take(self, rows: np.ndarray) -> "FormulaRepair":
        reach, waived = self.reach.take(rows), self.waived[rows]
        return replace(self, proposals=self.proposals[rows], reach=reach, waived=waived)

    @property
    def involved(self) -> np.ndarray:
        """[feature]: a formula names it."""
        names = {name for f in (*self.grid.formulas, *self.grid.near) for name in f.features}
        return np.array([name in names for name in self.grid.schema.names])

    def follow(self, records: np.ndarray) -> np.ndarray:
        """Without an attacker's reach, an enforced formula also mends a row that breaks it."""
        if self.reach.derived or not (derived := self.grid.derived):
            return self.reach.follow(records)
        mends = np.zeros((len(records), len(derived.formulas)), dtype=bool)
        for number, formula in enumerate(derived.formulas):
            if formula in self.grid.formulas:
                mends[:, number] = ~self.waived[:, self.grid.rules.index(formula)]
        return derived.work_out(self.reach.origin, records, mends).records

    def faults(self, records: np.ndarray) -> np.ndarray:
        """[row]: how many rules the record breaks. Leaving the reach outweighs them all."""
        broken = (self.grid.broken(records) & ~self.waived).sum(axis=1)
        return broken + (1 + len(self.grid.rules)) * ~self.reach.contains(records)

    def cost(self, records: np.ndarray) -> np.ndarray:
        """[row]: the number of changes, and under 1 more for how far the raw features moved."""
        counts = changed(self.proposals, records) & ~self.reach.following(records)
        lengths = np.zeros(len(records))
        for position in np.flatnonzero(counts.any(axis=0) & ~self.grid.derived.mask):
            feature = self.grid.schema.features[position]
            lengths += distance(feature, self.proposals[:, position], records[:, position])
        return counts.sum(axis=1) + np.arctan(lengths) / 2

    def searched(self, records: np.ndarray, held: bool) -> Projection:
        """The search's repair, with the formulas' features held as they are or else set free."""
        reach, derived = self.reach, self.grid.derived.mask & bool(self.reach.derived)
        reach = replace(reach, derived=None, ties=None, max_cost=None)
        if held:
            origin = np.where(self.involved, records, reach.origin)
            reach = replace(reach, origin=origin, movable=reach.movable & ~self.involved)
        else:
            # Wide enough for any record, so that a row with no repair here has none at all.
            low = np.where(derived, np.minimum(reach.floor, reach.low), reach.low)
            high = np.where(derived, np.maximum(reach.ceiling, reach.high), reach.high)
            limit = None if derived.any() else reach.max_features
            movable = reach.movable | derived
            reach = replace(reach, movable=movable, low=low, high=high, max_features=limit)
        return self.search(records, reach, waived=self.waived[:, : len(self.grid.plain.rules)])

    def completed(self, records: np.ndarray) -> np.ndarray:
        return self.searched(records, held=True).records

    def retreated(self, share: float) -> np.ndarray:
        origin, schema = self.reach.origin, self.grid.schema
        near = origin + share * (self.proposals - origin)
        near = np.where(
            schema.categorical | np.isnan(near), self.proposals if share else origin, near
        )
        return self.follow(self.reach.snap(np.where(self.involved, near, self.proposals)))

    def mended(self, records: np.ndarray) -> np.ndarray:
        """Each broken formula put right by the best change of one feature, results before inputs.

        A derived value that the search has set is so reached by moving one of its inputs.
        """
        grid, records = self.grid, records.copy()
        chain = grid.derived.formulas[::-1]
        for formula in (*(one for one in grid.formulas if one not in chain), *chain):
            broken = formula.broken(grid.schema, records)
            if formula in grid.formulas:
                broken &= ~self.waived[:, grid.rules.index(formula)]
            else:
                broken &= ~formula.broken(grid.schema, self.reach.origin)
            if (rows := np.flatnonzero(broken)).size:
                records[rows] = self.take(rows)._best_change(formula, records[rows])
        return self.follow(records)

    def _best_change(self, formula: Formula, records: np.ndarray) -> np.ndarray:
        count, tries = len(records), []
        for position, values in self._changes(formula, records):
            tries.append(records.copy())
            tries[-1][:, position] = np.where(np.isfinite(values), values, records[:, position])
        own, tried = self.take(np.tile(np.arange(count), len(tries))), np.concatenate(tries)
        followed = own.follow(tried)
        outcomes = [followed] if self.reach.derived else [followed, tried]
        scores = [own.faults(one) * 2.0 * len(self.grid.schema) + own.cost(one) for one in outcomes]
        score = np.min(scores, axis=0).reshape(len(tries), count)
        return tried[score.argmin(axis=0) * count + np.arange(count)]

    def _changes(self, formula: Formula, records: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """A feature's position, and a value for each row that may put the formula right."""
        schema, difference = self.grid.schema, formula.left - formula.right
        for name in formula.operands:
            position, feature = schema.index(name), schema[name]
            yield position, self.reach.origin[:, position]
            if feature.categorical:
                continue
            if (solved := difference.solved(name, ZERO)) is not None:
                root = solved.on(schema, records)
            else:
                near = records.copy()
                for _ in range(NEWTON_STEPS):
                    step = (difference.smooth / difference.derivative(name)).on(schema, near)
                    near[:, position] -= np.nan_to_num(step)
                root = near[:, position]
            margin = feature.step / 2 if formula.op in ("<", ">") else 0.0
            yield position, feature.round_down(root - margin)
            yield position, feature.round_up(root + margin)
        for side in formula.when:
            position, feature = schema.index(side.feature), schema[side.feature]
            yield position, self.reach.origin[:, position]
            if isinstance(side, Categories):
                outside = ~side.matches(feature, np.arange(len(feature.values)))
                exits = np.flatnonzero(outside)[:MOST_CATEGORIES_TRIED].astype(float)
            else:
                cuts = np.array(side.thresholds)
                exits = np.append(feature.last_below(cuts[::2]), feature.round_up(cuts[1::2]))
            yield from ((position, np.full(len(records), value)) for value in exits)
