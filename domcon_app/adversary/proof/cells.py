"""Cut points as cells. A tree's thresholds and the rules' grid are the same kind of cut."""

from collections.abc import Sequence

import numpy as np

from domcon_app.adversary.proof.regions import Regions, RegionSpace, rounded_down, rounded_up


class CutCells:
    """Every feature's cells in one list: the stretches between its cuts, and then its options."""

    def __init__(self, space: RegionSpace, cuts: Sequence[np.ndarray]) -> None:
        self.space, self.cuts = space, cuts
        firsts, lasts, options = [], [], []
        for at, own in enumerate(cuts):
            count = 0 if space.schema.categorical[at] else len(own) + 1
            listed = np.arange(space.starts[at], space.starts[at + 1])
            none = np.full(len(listed), np.nan)
            firsts += [np.append(-np.inf, own)[:count], none]
            lasts += [np.append(np.nextafter(own, -np.inf), np.inf)[:count], none]
            options.append(np.append(np.full(count, -1), listed))
        self.starts = np.cumsum([0, *map(len, options)])
        self.feature = np.arange(len(cuts)).repeat(np.diff(self.starts))
        self.option = np.concatenate(options)
        """[cell]: -1 for a stretch of numbers."""
        self.cut = np.concatenate(firsts)
        """[cell]: where it begins. `first` and `last` are its recordable ends."""
        self.first = rounded_up(self.cut, space.steps_per_unit[self.feature])
        self.last = rounded_down(np.concatenate(lasts), space.steps_per_unit[self.feature])
        self._no_numbers = ~(self.first <= self.last)
        self.original = self.of(space.reach.origin)
        """[row, feature]: the cell of the unchanged row."""

    def __len__(self) -> int:
        return len(self.feature)

    def of(self, records: np.ndarray) -> np.ndarray:
        """[record, feature]: the cell that it is in."""
        places = np.nan_to_num(records * self.space.schema.categorical).astype(np.intp)
        for at, cuts in enumerate(self.cuts):
            if len(cuts):
                places[:, at] = cuts.searchsorted(records[:, at], side="right")
        return np.where(np.isnan(records), self.starts[1:] - 1, self.starts[:-1] + places)

    def allowed(self, regions: Regions) -> np.ndarray:
        """[cell, region]: some of the region lies in the cell."""
        allowed = np.empty((len(self), len(regions)), dtype=bool)
        low, high = regions.low.T.copy(), regions.high.T.copy()
        for at in np.flatnonzero(~self.space.schema.categorical).tolist():
            own = slice(self.starts[at], self.starts[at + 1])
            allowed[own] = (self.first[own, None] <= high[at]) & (self.last[own, None] >= low[at])
        allowed[self._no_numbers] = False
        allowed &= (low <= high)[self.feature]
        allowed[self.option >= 0] = regions.options.T
        region, feature = np.nonzero(regions.may_stay)
        allowed[self.original[regions.rows[region], feature], region] = True
        return allowed

    def narrowed(self, regions: Regions, region: np.ndarray, cell: np.ndarray) -> Regions:
        """Each region shrunk to the cells that `region` and `cell` pair it with."""
        low, high = np.full(regions.low.size, np.inf), np.full(regions.low.size, -np.inf)
        options, option = np.zeros_like(regions.options), self.option[cell]
        options[region[option >= 0], option[option >= 0]] = True
        region, cell = region[option < 0], cell[option < 0]
        feature = self.feature[cell]
        places = region * len(self.cuts) + feature
        np.minimum.at(low, places, self.first[cell])
        np.maximum.at(high, places, self.last[cell])
        stays = places[self.original[regions.rows].ravel()[places] == cell]
        origin = regions.origin.ravel()[stays]
        low[stays], high[stays] = np.minimum(low[stays], origin), np.maximum(high[stays], origin)
        shape = regions.low.shape
        return regions.within(low.reshape(shape), high.reshape(shape), options)

    def prices(self, regions: Regions, region: np.ndarray, cell: np.ndarray) -> np.ndarray:
        """For each pair of a region and a cell, the least that the attacker pays to be in it."""
        feature, option = self.feature[cell], self.option[cell]
        places = region * len(self.cuts) + feature
        origin = np.nan_to_num(regions.origin).take(places)
        ways = np.fmax(self.first[cell] - origin, origin - self.last[cell])
        prices = np.where(option < 0, ways * self.space.costs[feature], self.space.prices[option])
        free = regions.follows.take(places) | (self.original[regions.rows].take(places) == cell)
        return np.where(free, 0.0, prices)
