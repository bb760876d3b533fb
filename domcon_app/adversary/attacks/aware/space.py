"""The rules and the reach as flat arrays, and records that keep track of the boxes they break."""

from dataclasses import dataclass, replace

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.arrays import Batch, chunks, top
from domcon_app.adversary.attacks.aware.relations import Relations
from domcon_app.adversary.attacks.aware.tuning import TUNING
from domcon_app.adversary.budget import WorkBudget
from domcon_app.theory.grid import pack
from domcon_app.theory.reach import Reach, changed
from domcon_app.theory.rule import is_fraction


@dataclass(eq=False)
class Walkers(Batch):
    """Records on the move. Several may start from one attacked row."""

    rows: np.ndarray
    """[walker]: the row of the arena that it attacks."""
    records: np.ndarray
    cells: np.ndarray
    """[walker, feature]: the cell of the rules' grid that the value lies in."""
    sides_outside: np.ndarray
    """[walker, box]: how many of the box's sides the record is outside. At 0 it is rejected."""

    def __len__(self) -> int:
        return len(self.rows)

    def put(self, index: np.ndarray, others: "Walkers") -> None:
        self.records[index], self.cells[index] = others.records, others.cells
        self.sides_outside[index] = others.sides_outside


class SearchSpace:
    """The cells of all features are numbered in one run, so that in one array operation each
    walker can move a different feature. The limits on the number of changes count as two more
    rules, after the boxes and the relations."""

    def __init__(self, arena: Arena, base: np.ndarray, budget: WorkBudget) -> None:
        grid, reach = arena.grid, arena.reach
        schema, axes = grid.schema, grid.axes
        self.arena, self.reach, self.categorical = arena, reach, schema.categorical
        self.budget, self.rng = budget, np.random.default_rng(arena.seed)
        self.base = base
        """[row, feature]: the row itself, or its nearest repair if it breaks a binding rule."""
        whole = np.array([axis.whole.any() for axis in axes], dtype=bool)
        self.undo_values = np.where(whole & is_fraction(reach.origin), base, reach.origin)
        """[row, feature]: where a change that is taken back returns to."""
        self.boxes, formulas = len(grid.boxes), reach.derived.formulas if reach.derived else ()
        # A derived feature is worked out again after each move, so its formula needs no test.
        tested = [at for at, rule in enumerate(grid.rules) if rule not in formulas]
        self.relations = Relations(grid, tested[self.boxes :], arena.waived)
        self._waived = arena.waived[:, : self.boxes]
        self._joint_reach = replace(reach, allowed={})
        self.in_formulas = np.isin(schema.names, [n for one in formulas for n in one.features])
        self.has_joint_limits = reach.ties is not None or reach.max_cost is not None
        """There are ties, a budget, or bounds on derived features."""
        if reach.derived:
            bounded = np.isfinite(reach.floor) | np.isfinite(reach.ceiling)
            self.has_joint_limits |= bool((bounded & reach.derived.mask).any())
        self._joint_work = len(formulas) + reach.coupled
        """In proportion to the work of testing a record against the joint limits."""
        limits = self.categorical, np.ones(len(schema), dtype=bool)
        self.members = np.vstack([grid.members[tested], *limits])
        """[rule, feature]: the rule names the feature."""

        inside = np.concatenate([axis.inside for axis in axes])
        self.inside, self.outside = pack(inside), (~inside).view(np.uint8)
        """[cell, box]: the cell is inside, or outside, the box's side on its feature."""
        self.starts = np.cumsum([0, *map(len, axes)])
        self.feature_of = np.repeat(np.arange(len(schema)), np.diff(self.starts))
        floors = [
            range(len(axis) - 1) if axis.feature.categorical else [-np.inf, *axis.thresholds]
            for axis in axes
        ]
        cell_floors = np.concatenate([[*one, np.inf] for one in floors])
        self._keys = _search_keys(self.feature_of, cell_floors)

        self._steps_per_unit = np.where(whole, 1.0, [10.0**one.decimals for one in schema.features])
        extents = [axis.extent() for axis in axes]
        first = np.concatenate([[*first, np.inf] for first, _ in extents])
        last = np.concatenate([[*last, -np.inf] for _, last in extents])
        self.first = self.round_up(self.feature_of, first)
        self.last = self.round_down(self.feature_of, last)
        """[cell]: with `first`, the ends of the values in it that the column can record."""

        every = np.arange(len(schema))
        max_cost = np.reshape(np.inf if reach.max_cost is None else reach.max_cost, (-1, 1))
        with np.errstate(over="ignore"):
            radius = (max_cost + 1e-9) / np.maximum(reach.costs, 1e-300)
        least = np.maximum(reach.low, reach.origin - radius)
        most = np.minimum(reach.high, reach.origin + radius)
        low = np.where(self.categorical, 0, self.round_up(every, least))
        high = np.where(self.categorical, np.diff(self.starts) - 2, self.round_down(every, most))
        self.movable = reach.steerable & ~np.isnan(base) & (low <= high)
        self.movable &= ~self.categorical | (radius >= 1)
        self.blankable = np.zeros_like(self.movable)
        if reach.blankable is not None:
            self.blankable = reach.blankable & ~reach.follows & (reach.blank_costs <= max_cost)
        self.low, self.high = np.where(self.movable, low, base), np.where(self.movable, high, base)
        self.reachable = np.zeros((len(base), self.starts[-1]), dtype=bool)
        """[row, cell]: the cell holds a value within reach."""
        for position in range(len(schema)):
            own = slice(self.starts[position], self.starts[position + 1] - 1)
            least = np.maximum(self.first[own], self.low[:, [position]])
            most = np.minimum(self.last[own], self.high[:, [position]])
            self.reachable[:, own] = (least <= most) & reach.allowed.get(position, True)
            self.reachable[:, own] &= self.movable[:, [position]]

    def blocks(self, rows: np.ndarray) -> list[np.ndarray]:
        """The rows in groups that are small enough to move at once."""
        cells = len(self.members) + len(self.feature_of) + 8 * len(self.categorical)
        return chunks(rows, max(TUNING.least_block, TUNING.block_cells // cells))

    def round(self, features: np.ndarray, values: np.ndarray) -> np.ndarray:
        steps_per_unit = self._steps_per_unit[features]
        return np.rint(values * steps_per_unit) / steps_per_unit + 0.0

    def round_up(self, features: np.ndarray, values: np.ndarray) -> np.ndarray:
        steps_per_unit = self._steps_per_unit[features]
        steps = np.rint(values * steps_per_unit)
        return (steps + (steps / steps_per_unit < values)) / steps_per_unit + 0.0

    def round_down(self, features: np.ndarray, values: np.ndarray) -> np.ndarray:
        return 0.0 - self.round_up(features, -values)

    def locate(self, features: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The cell of each value."""
        keys = _search_keys(features, np.where(np.isnan(values), np.inf, values))
        return np.searchsorted(self._keys, keys, side="right") - 1

    def nearest(self, rows: np.ndarray, features: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Each number rounded into its row's reach. A barred category gives the row's own."""
        low, high = self.low[rows, features], self.high[rows, features]
        values = np.clip(self.round(features, values), low, high)
        category = self.categorical[features] & ~np.isnan(values)
        cells = self.starts[features] + np.where(category, values, 0).astype(np.intp)
        barred = np.isnan(values) | (category & ~self.reachable[rows, cells])
        return np.where(barred, self.base[rows, features], values)

    def random_values(self, rows: np.ndarray) -> np.ndarray:
        """[walker, feature]: random values between the ends of the reach. Some numbers are
        drawn evenly, and some at a distance that is even on a log scale, since a long-tailed
        column does most of what it can do within a tiny share of its range."""
        base, low, high = self.base[rows], self.low[rows], self.high[rows]
        even, size, kind = self.rng.random((3, *base.shape))
        way = low + even * (high - low) - base
        steps = np.maximum(np.abs(way) * self._steps_per_unit, 1)
        return base + way * np.where((kind < TUNING.even_share) | self.categorical, 1, steps**-size)

    def walkers(self, rows: np.ndarray, records: np.ndarray) -> Walkers:
        cells = self.locate(np.arange(records.shape[1]), records).astype(np.int32)
        # A box that does not bind the row has one more side, which no record is inside.
        sides_outside = self._waived[rows].astype(np.uint8)
        for column in cells.T:
            sides_outside += self.outside[column]
        return Walkers(rows, np.array(records, order="C"), cells, sides_outside)

    def move(
        self, walkers: Walkers, who: np.ndarray, features: np.ndarray, values: np.ndarray
    ) -> None:
        """Set features in place, and let the derived ones follow. `who` is sorted, and may name a
        walker for several features."""
        self._set(walkers, who, features, values)
        if (who := np.unique(who[self.in_formulas[features]])).size:
            self.place(walkers, who, self.follow(walkers.rows[who], walkers.records[who]))

    def place(self, walkers: Walkers, who: np.ndarray, records: np.ndarray) -> None:
        """Give these walkers these records."""
        at, features = np.nonzero(changed(walkers.records[who], records))
        self._set(walkers, who[at], features, records[at, features])

    def follow(self, rows: np.ndarray, records: np.ndarray) -> np.ndarray:
        return self.reach_of(rows).follow(records) if self.reach.derived and len(rows) else records

    def reach_of(self, rows: np.ndarray) -> Reach:
        """These rows' reach without its allowed categories: enough to test the joint limits."""
        self.budget.spend(self._joint_work * (100 + len(rows) / 4))
        return self._joint_reach.take(rows)

    def free(self, walkers: Walkers) -> np.ndarray:
        """[walker, feature]: it may be given another value. A blank stays for the whole climb."""
        return self.movable[walkers.rows] & ~np.isnan(walkers.records)

    def _set(
        self, walkers: Walkers, who: np.ndarray, features: np.ndarray, values: np.ndarray
    ) -> None:
        before, after = walkers.cells[who, features], self.locate(features, values)
        walkers.records[who, features], walkers.cells[who, features] = values, after
        crossed = before != after
        who, before, after = who[crossed], before[crossed], after[crossed]
        turns = np.arange(len(who)) - np.searchsorted(who, who)
        for turn in range(turns.max(initial=-1) + 1):
            now = turns == turn
            walkers.sides_outside[who[now]] += self.outside[after[now]] - self.outside[before[now]]

    def moved(self, rows: np.ndarray, records: np.ndarray) -> np.ndarray:
        return changed(self.reach.origin[rows], records) & ~self.reach.follows[rows]

    def excess(self, rows: np.ndarray, records: np.ndarray) -> np.ndarray:
        """[walker, limit]: the categories, and the features, changed beyond their limits."""
        excess = np.full((len(rows), 2), -records.shape[1])
        if self.reach.max_categories is not None:
            own = np.flatnonzero(self.categorical)
            moved = changed(self.reach.origin[:, own][rows], records[:, own])
            excess[:, 0] = moved.sum(axis=1) - self.reach.max_categories
        if self.reach.max_features is not None:
            excess[:, 1] = self.moved(rows, records).sum(axis=1) - self.reach.max_features
        return excess

    def choose(self, priority: np.ndarray, sizes: np.ndarray | int) -> np.ndarray:
        """[walker, feature]: so many of the highest positive priorities, as the limits allow."""
        most = self.reach.max_categories
        if most is not None and most < self.categorical.sum():
            own = priority * self.categorical
            priority = priority - own * ~top(own, most)
        if self.reach.max_features is not None:
            sizes = np.minimum(sizes, self.reach.max_features)
        return top(priority, sizes) & (priority > 0)

    def valid_within_reach(self, walkers: Walkers) -> np.ndarray:
        relations = self.relations.broken(self.relations.residuals(walkers.rows, walkers.records))
        if self.reach.coupled:
            within = self.reach_of(walkers.rows).keeps_joint_limits(walkers.records)
        else:
            within = self.excess(walkers.rows, walkers.records).max(axis=1) <= 0
        return np.logical_and(walkers.sides_outside.all(axis=1) & ~relations.any(axis=1), within)


def _search_keys(features: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Complex numbers sort by their real part first, so one search serves every feature."""
    pairs = np.empty(values.shape, dtype=complex)
    pairs.real, pairs.imag = features, values
    return pairs
