"""Bounds on a tree ensemble over regions.

Each tree gives its best leaf within reach. A record on the other side of a split cannot reach that
leaf, so each split on the way to it is charged a share of what its tree would then lose. Summed
over the trees, the charges give a loss for every cell of every feature. No record can lead by more
than the best leaves less each feature's least loss. A cell whose own loss is too great is dropped,
and the feature whose least loss is greatest is split.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from domcon_app.adversary.arrays import runs
from domcon_app.adversary.proof.bounds import Bound, Bounder, Formulation
from domcon_app.adversary.proof.cells import CutCells
from domcon_app.adversary.proof.leaves import LeafFormulation
from domcon_app.adversary.proof.regions import Regions, RegionSpace
from domcon_app.models.ensemble import Ensemble

# Leaves are rounded up to whole numbers whose ranges add up to this, so that all sums are exact.
UNITS = 2.0**30
# Regions are bounded in blocks of about this many nodes, which stay in the processor's cache.
BLOCK_NODES = 1 << 20
# The Lagrange multipliers that are tried price the whole budget at these shares of the loss.
BUDGET_SHARES = (1 / 64, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1.0)


class Levels:
    """Some trees' nodes, level by level. The left children of a level precede the right ones."""

    def __init__(self, ensemble: Ensemble, roots: np.ndarray, split: np.ndarray) -> None:
        splits = int(split.max()) + 1
        nodes, sides = [roots], [np.full(len(roots), 2 * splits)]
        while (inner := nodes[-1][~ensemble.leaf[nodes[-1]]]).size:
            nodes.append(ensemble.children[inner].T.ravel())
            sides.append(np.append(split[inner], splits + split[inner]))
        self.starts = np.cumsum([0, *map(len, nodes)]).tolist()
        self.nodes = np.concatenate(nodes)
        self.side = np.concatenate([*sides, [2 * splits]])
        """[place]: the side of a split that leads to it. The last side is always open."""
        self.inner = [np.flatnonzero(~ensemble.leaf[level]) for level in nodes]
        # A leaf leads to itself, and to one more place at the end, which is never reached.
        self.left = np.arange(len(self.nodes), dtype=np.int32)
        self.right = np.full(len(self.nodes), len(self.nodes), dtype=np.int32)
        for start, below, inner in zip(self.starts, self.starts[1:], self.inner, strict=False):
            self.left[start + inner] = below + np.arange(len(inner))
            self.right[start + inner] = below + len(inner) + np.arange(len(inner))

    def maxima(self, values: np.ndarray, open_: np.ndarray) -> np.ndarray:
        """[place, region]: the best leaf below it that can be reached, or else 0."""
        best = np.empty((len(self.nodes) + 1, open_.shape[1]), dtype=np.int32)
        best[-1] = 0
        for level in reversed(range(len(self.inner))):
            start, end, inner = self.starts[level], self.starts[level + 1], self.inner[level]
            own, below = best[start:end], best[end : end + 2 * len(inner)]
            own[:] = values[start:end, None]
            own[inner] = np.maximum(below[: len(inner)], below[len(inner) :])
            own *= open_[self.side[start:end]]
        return best

    def shares(self, best: np.ndarray, regions: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
        """For each open split on the way to each tree's best leaf: the region, the side that is
        not taken, and a share. The shares from any split down add up to no more than the tree
        loses on that side, plus 1 for each share."""
        trees, width = self.starts[1], best.shape[1]
        place = np.arange(trees, dtype=np.int32).repeat(len(regions))
        region = np.tile(regions.astype(np.int32), trees)
        top, second = best[:trees, regions].ravel(), np.zeros(len(place), dtype=np.int32)
        steps = []
        for _ in self.inner[1:]:
            left, right = self.left.take(place), self.right.take(place)
            on_left, on_right = best.take(left * width + region), best.take(right * width + region)
            other, goes_right = np.minimum(on_left, on_right), on_right > on_left
            place, at = left + goes_right * (right - left), np.flatnonzero(other > 0)
            second = np.maximum(second, other)
            sides = self.side.take((left + right - place).take(at))
            steps.append((at, sides, (top - second).take(at)))
        below = np.zeros(len(place), dtype=np.int32)
        for at, sides, regret in reversed(steps):
            yield region.take(at), sides, regret - below.take(at) + 1
            below[at] = regret


class ClassPair(NamedTuple):
    """One class against another: its lead is at most `offset + unit * (sum of the leaves)`."""

    levels: Levels
    values: np.ndarray
    unit: float
    offset: float


class TreeBounder(Bounder):
    def __init__(self, ensemble: Ensemble, space: RegionSpace) -> None:
        self.ensemble, self.space, self.cells = ensemble, space, CutCells(space, ensemble.cuts)
        wide = int(ensemble.rank.max()) + 1
        keys = ensemble.ordering.astype(np.int64) * wide + ensemble.rank
        keys, self.split = np.unique(keys, return_inverse=True)
        self.ordering, self.rank = np.divmod(keys, wide)
        self.edges = self._edges()
        """[side, cell + 1]: 1 where the side's cells begin, and -1 after they end."""
        self._edges_by_cell = self.edges.T.tocsr()
        self._levels: dict[bytes, Levels] = {}
        self._pairs: dict[tuple[int, int], ClassPair] = {}
        share = self._trees_used(0, 1).mean()
        paths = len(ensemble.roots) * ensemble.depth
        # The factors estimate the operations for a node, a step of a path, and a cell.
        self.work_per_bound = self.work_per_aim = int(
            share * (4 * len(ensemble.rank) + 40 * paths) + 16 * len(self.cells)
        )

    def leads(self, records: np.ndarray, rivals: np.ndarray, against: np.ndarray) -> np.ndarray:
        sums, each = self.ensemble.sums(records), np.arange(len(records))
        margin = self.ensemble.rounding
        return sums[each, rivals] - sums[each, against] + margin[rivals] + margin[against]

    def aim(
        self,
        regions: Regions,
        records: np.ndarray,
        rivals: np.ndarray,
        against: np.ndarray,
        needed: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        bound = self.bound(regions, rivals, against, needed)
        return bound.best, bound.gains

    def formulation(self, regions: Regions, rival: int, against: int) -> Formulation:
        hull = regions.hull()
        open_ = self.open_sides(self.cells.allowed(hull))[:-1, 0].reshape(2, -1).T
        return LeafFormulation(self.ensemble, hull, open_[self.split], rival, against)

    def open_sides(self, allowed: np.ndarray) -> np.ndarray:
        """[side, region]: some allowed cell lies on it."""
        before = np.zeros((len(allowed) + 1, allowed.shape[1]), dtype=np.int32)
        np.cumsum(allowed, axis=0, out=before[1:])
        return np.vstack([self.edges @ before < 0, np.ones_like(allowed[0])])

    def bound(
        self,
        regions: Regions,
        rivals: np.ndarray,
        against: np.ndarray,
        needed: np.ndarray | float = 0.0,
    ) -> Bound:
        lead, unit = np.zeros(len(regions)) - needed, np.empty(len(regions))
        constant = np.zeros(len(regions), dtype=bool)
        found, pairs = [], rivals * len(self.ensemble.base) + against
        for code in np.unique(pairs).tolist():
            pair = self._class_pair(*divmod(code, len(self.ensemble.base)))
            every = pair.levels.starts[1] == len(self.ensemble.roots)
            among, size = np.flatnonzero(pairs == code), BLOCK_NODES // len(pair.values)
            for block in np.array_split(among, -(-len(among) // max(size, 16))):
                lead[block], splits, (region, *rest) = self._losses(
                    pair, regions.take(block), lead[block]
                )
                unit[block], constant[block] = pair.unit, every & (splits == 0)
                found.append((block[region], *rest))
        region, cell, loss = (np.concatenate(one) for one in zip(*found, strict=True))
        return self._bound_from_losses(regions, lead, region, cell, loss * unit[region], constant)

    def _losses(
        self, pair: ClassPair, regions: Regions, start: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, tuple[np.ndarray, ...]]:
        """The lead by the best leaves, the number of open splits on the way to them, and in the
        regions where that lead is not negative, each allowed cell with its loss."""
        allowed, width = self.cells.allowed(regions), len(regions)
        best = pair.levels.maxima(pair.values, self.open_sides(allowed))
        lead = start + pair.offset + pair.unit * best[: pair.levels.starts[1]].sum(axis=0)
        weights = np.zeros(self.edges.shape[0] * width, dtype=np.int32)
        splits = np.zeros(width, dtype=np.intp)
        for region, sides, shares in pair.levels.shares(best, np.flatnonzero(lead >= 0)):
            np.add.at(weights, sides * width + region, shares)
            splits += np.bincount(region, minlength=width)
        losses = (self._edges_by_cell @ weights.reshape(-1, width)).cumsum(axis=0, dtype=np.int32)
        region, cell = np.divmod(np.flatnonzero((allowed & (lead >= 0)).T), len(allowed))
        losses = losses.take(cell * width + region)
        return lead + pair.unit * splits, splits, (region, cell, losses)

    def _bound_from_losses(
        self,
        regions: Regions,
        lead: np.ndarray,
        region: np.ndarray,
        cell: np.ndarray,
        loss: np.ndarray,
        constant: np.ndarray,
    ) -> Bound:
        """`region`, `cell` and `loss` list each allowed cell, sorted by region and feature."""
        cells, shape = self.cells, regions.low.shape
        places = region * shape[1] + cells.feature[cell]
        starts = np.flatnonzero(np.diff(places, prepend=-1))

        def by_feature(values: np.ndarray, at: np.ndarray = starts) -> np.ndarray:
            spread = np.zeros(regions.low.size, dtype=values.dtype)
            spread[places[at]] = values
            return spread.reshape(shape)

        if self.space.reach.max_cost is not None and len(starts):
            prices = cells.prices(regions, region, cell)
            rates = _multipliers(regions.budget, region, loss, prices, starts)
            lead = lead + rates * np.where(rates > 0, regions.budget, 0.0)
            loss = loss + rates[region] * prices
        own = cells.original[regions.rows]
        away = cell - own.take(places)
        least = by_feature(np.minimum.reduceat(loss, starts))
        most = by_feature(np.maximum.reduceat(loss, starts))
        staying = by_feature(loss[away == 0], np.flatnonzero(away == 0))
        over = loss - least.take(places)
        # Of the cells that lose least, the nearest to the row's own.
        order = np.where(over == 0, 2 * np.abs(away) + (away > 0), 4 * len(cells))
        order = by_feature(np.minimum.reduceat(order, starts))
        gains = np.where(regions.may_stay, staying, most) - least
        moves = regions.affordable(gains[:, None])[:, 0]
        chosen = own + moves * (order // 2) * (2 * (order % 2) - 1)
        kept = over <= (lead - least.sum(axis=1))[region]
        losses = np.where(moves, least, staying)

        low = np.maximum(cells.first[chosen], regions.low)
        high = np.minimum(cells.last[chosen], regions.high)
        listed = cells.option[chosen] >= 0
        best = np.minimum(np.maximum(np.nan_to_num(regions.origin), low), high)
        best = np.where(listed, self.space.value[cells.option[chosen]], best)
        best = np.where(regions.may_stay & (chosen == own), regions.origin, best)
        best = np.where(np.isinf(best), regions.origin, best)

        # The cut goes beside the chosen cell, on the side that the other trees pull towards.
        ends = np.append(starts, len(loss))[1:] - 1
        above = (chosen == by_feature(cell[starts])) | by_feature(loss[starts] > loss[ends])
        cuts = cells.cut[chosen + (above & (chosen < by_feature(cell[ends])))]
        whole = listed | regions.may_be_missing
        first = self.space.options_of(best) & self.space.schema.categorical[self.space.feature]
        looseness = (losses + 1e-3 * most) * (most > least)
        narrowed = cells.narrowed(regions, region[kept], cell[kept])
        cuts = np.where(whole, np.inf, cuts)
        return Bound(
            lead - losses.sum(axis=1), narrowed, best, gains, looseness, cuts, first, constant
        )

    def _trees_used(self, rival: int, against: int) -> np.ndarray:
        """[tree]: it adds to either class."""
        values = self.ensemble.values[:, [rival, against % len(self.ensemble.base)]]
        return np.logical_or.reduceat(values.any(axis=1), self.ensemble.roots)

    def _class_pair(self, rival: int, against: int) -> ClassPair:
        if (rival, against) not in self._pairs:
            ensemble, used = self.ensemble, self._trees_used(rival, against)
            used[0] = True
            if (key := used.tobytes()) not in self._levels:
                self._levels[key] = Levels(ensemble, ensemble.roots[used], self.split)
            values = ensemble.values[:, rival] - ensemble.values[:, against]
            least = np.minimum.reduceat(values, ensemble.roots)
            values -= least.repeat(np.diff([*ensemble.roots, len(values)]))
            unit = np.maximum.reduceat(values, ensemble.roots).sum() / UNITS or 1 / UNITS
            # From 1 up, since 0 stands for a leaf that is out of reach.
            whole = np.ceil(values / unit).astype(np.int32) + 1
            margin = ensemble.rounding[rival] + ensemble.rounding[against] + unit
            offset = ensemble.base[rival] - ensemble.base[against] + least.sum() + margin
            levels = self._levels[key]
            pair = ClassPair(levels, whole[levels.nodes], unit, offset - unit * used.sum())
            self._pairs[rival, against] = pair
        return self._pairs[rival, against]

    def _edges(self) -> sparse.csr_array:
        starts, found = self.cells.starts, []
        for number, (at, ranks) in enumerate(self.ensemble.orderings):
            first, last = self.ordering.searchsorted([number, number + 1])
            # A cell is on the left of the splits from this one on; outside the feature, of none.
            past = first + self.rank[first:last].searchsorted(ranks, side="right")
            before, after = np.append(last, past), np.append(past, last)
            cell, split = runs(np.minimum(before, after), np.abs(before - after))
            found.append((np.sign(before - after)[cell], split, starts[at] + cell))
        signs, split, cell = (np.concatenate(one) for one in zip(*found, strict=True))
        shape, each = (len(self.rank), len(self.cells) + 1), np.arange(len(self.rank))
        left = sparse.csr_array((signs, (split, cell)), shape=shape, dtype=np.int32)
        features = np.array([one.feature for one in self.ensemble.orderings])[self.ordering]
        places = np.tile(each, 2), np.append(starts[features], starts[features + 1])
        both = sparse.csr_array(
            (np.repeat([1, -1], len(each)), places), shape=shape, dtype=np.int32
        )
        return sparse.vstack([left, both - left], format="csr")


def _multipliers(
    budget: np.ndarray, region: np.ndarray, loss: np.ndarray, prices: np.ndarray, starts: np.ndarray
) -> np.ndarray:
    """[region]: a Lagrange multiplier for the budget. Any gives a bound; this, a tight one."""

    def total(pick: np.ufunc, values: np.ndarray) -> np.ndarray:
        return np.bincount(region[starts], pick.reduceat(values, starts), len(budget))

    rates, most = np.zeros(len(budget)), total(np.minimum, loss)
    avoidable = (total(np.maximum, np.where(prices > 0, 0.0, loss)) - most).clip(min=0.0)
    for share in BUDGET_SHARES:
        rate = share * avoidable / budget
        lost = total(np.minimum, loss + rate[region] * prices) - share * avoidable
        rates, most = np.where(lost > most, rate, rates), np.maximum(lost, most)
    return rates
