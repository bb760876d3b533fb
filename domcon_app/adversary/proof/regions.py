"""Parts of rows' reaches, many at once: a range or a set of options for each feature."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from domcon_app.adversary.arrays import Batch
from domcon_app.theory.reach import ROUNDING, Reach

# Past this many steps from zero, a double is too coarse to be rounded to the next step.
MOST_EXACT = 2.0**50
# The margin for rounding in a sum, as a share of its terms: more than the judge allows.
SUM_MARGIN = 4 * ROUNDING


class RegionSpace:
    """What the regions of one reach share. An option is a category, or a feature's gap."""

    def __init__(self, reach: Reach) -> None:
        self.reach, self.schema = reach, reach.schema
        features = self.schema.features
        values = [[*range(len(feature.values)), np.nan] for feature in features]
        self.starts = np.cumsum([0, *map(len, values)])
        """[feature]: its first option, and at the end the number of options."""
        self.gaps = self.starts[1:] - 1
        self.feature = np.arange(len(features)).repeat(np.diff(self.starts))
        self.value = np.concatenate(values)
        self.costs, self.blank_costs = (
            np.broadcast_to(one, len(features)) for one in (reach.costs, reach.blank_costs)
        )
        self.prices = self.costs[self.feature]
        """[option]: the cost of changing to it."""
        self.prices[self.gaps] = self.blank_costs
        self.decimals = [feature.decimals for feature in features]
        self.column_steps_per_unit = 10.0 ** np.array(self.decimals)
        self.derived = np.zeros(len(features), dtype=bool)
        for one in reach.derived.definitions if reach.derived else ():
            at, otherwise = one.position, one.formula.otherwise
            self.derived[at], self.decimals[at] = True, max(self.decimals[at], one.decimals)
            instead = otherwise if isinstance(otherwise, float) else 0.0
            while np.round(instead, self.decimals[at]) != instead and self.decimals[at] < 22:
                self.decimals[at] += 1
        self.steps_per_unit = 10.0 ** np.array(self.decimals)
        """[feature]: 10 ** decimals. A derived value may have more decimals than its column."""

    def block(self, position: int) -> slice:
        """A feature's options."""
        return slice(self.starts[position], self.starts[position + 1])

    def options_of(self, records: np.ndarray) -> np.ndarray:
        """[record, option]: the record holds it."""
        cells = records[:, self.feature]
        return (cells == self.value) | (np.isnan(cells) & np.isnan(self.value))

    def any(self, options: np.ndarray) -> np.ndarray:
        """[region, feature]: any of its options is flagged in `options`, [region, option]."""
        return np.logical_or.reduceat(options, self.starts[:-1], axis=1)

    def whole_reach(self, rows: np.ndarray) -> "Regions":
        """Each of these rows' whole reach."""
        reach = self.reach.take(rows)
        origin, movable, numeric = reach.origin, reach.movable, ~self.schema.categorical
        low = np.fmin(origin, np.where(movable, reach.low, np.nan))
        high = np.fmax(origin, np.where(movable, reach.high, np.nan))
        options = self.options_of(origin)
        for at, allowed in reach.allowed.items():
            options[:, self.starts[at] : self.gaps[at]] |= allowed & movable[:, [at]]
        if reach.blankable is not None:
            options[:, self.gaps] |= reach.blankable
        # A worked-out value keeps only the user's own bounds, and may be a gap.
        low = np.where(self.derived, np.fmin(low, np.fmax(reach.floor, -np.inf)), low)
        high = np.where(self.derived, np.fmax(high, np.fmin(reach.ceiling, np.inf)), high)
        options[:, self.gaps[self.derived]] = True
        low, high = np.where(numeric, low, np.nan), np.where(numeric, high, np.nan)
        follows = np.tile(self.derived, (len(rows), 1))
        return Regions(self, rows, low, high, options, follows).within(low, high)


def rounded_up(values: np.ndarray, steps_per_unit: np.ndarray | float) -> np.ndarray:
    """The least recordable numbers from `values` up; `values` where that cannot be told."""
    with np.errstate(invalid="ignore", over="ignore"):
        near = np.rint(values * steps_per_unit)
        above = (near + (near / steps_per_unit < values)) / steps_per_unit + 0.0
        return np.where(np.abs(near) < MOST_EXACT, above, values)


def rounded_down(values: np.ndarray, steps_per_unit: np.ndarray | float) -> np.ndarray:
    return 0.0 - rounded_up(-values, steps_per_unit)


def _tightened(
    low: np.ndarray, high: np.ndarray, origin: np.ndarray, steps_per_unit: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The ends moved in to values that a record can hold. A NaN end leaves none."""
    stays = np.where((low <= origin) & (origin <= high), origin, np.nan)
    low = np.fmin(rounded_up(low, steps_per_unit), stays)
    high = np.fmax(rounded_down(high, steps_per_unit), stays)
    some = (low <= high) & (low < np.inf) & (high > -np.inf)
    return np.where(some, low, np.inf), np.where(some, high, -np.inf)


@dataclass(frozen=True, eq=False)
class Regions(Batch):
    space: RegionSpace
    rows: np.ndarray
    low: np.ndarray
    """[region, feature]: with `high`, the recordable numbers between them, and the row's own if it
    lies there. Infinite and above `high` where the feature holds no number."""
    high: np.ndarray
    options: np.ndarray
    """[region, option]: the region includes it."""
    follows: np.ndarray
    """[region, feature]: a formula may work the cell out, so that it is no change."""

    def __len__(self) -> int:
        return len(self.rows)

    def hull(self) -> "Regions":
        """One region that holds all of these, which are of one row."""
        ends = self.low.min(axis=0, keepdims=True), self.high.max(axis=0, keepdims=True)
        flags = (np.max(one, axis=0, keepdims=True) for one in (self.options, self.follows))
        return Regions(self.space, self.rows[:1], *ends, *flags)

    @cached_property
    def origin(self) -> np.ndarray:
        return self.space.reach.origin[self.rows]

    @cached_property
    def original_options(self) -> np.ndarray:
        """[region, option]: the unchanged row holds it."""
        return self.space.options_of(self.origin)

    @cached_property
    def may_stay(self) -> np.ndarray:
        """[region, feature]: the region includes the row's own value."""
        inside = (self.low <= self.origin) & (self.origin <= self.high)
        return inside | self.space.any(self.options & self.original_options)

    @cached_property
    def choices(self) -> np.ndarray:
        """[region, feature]: how many values it can take; a range of numbers counts as two."""
        options = np.add.reduceat(self.options, self.space.starts[:-1], axis=1, dtype=np.int32)
        return options + (self.low <= self.high) + (self.low < self.high)

    @property
    def steps_per_unit(self) -> np.ndarray:
        """[region, feature]: 10 ** the decimals that the cell may have."""
        return np.where(self.follows, self.space.steps_per_unit, self.space.column_steps_per_unit)

    def recordable(self, records: np.ndarray) -> np.ndarray:
        """With derived cells rounded to their column's decimals, in case no formula applies."""
        at = np.flatnonzero(self.space.derived)
        own, origin = records[:, at], self.origin[:, at]
        steps_per_unit = self.space.column_steps_per_unit[at]
        down = np.where(own < origin, rounded_down(own, steps_per_unit), own)
        records = records.copy()
        records[:, at] = np.where(own > origin, rounded_up(own, steps_per_unit), down)
        return records

    @property
    def may_be_missing(self) -> np.ndarray:
        """[region, feature]: the cell may be missing."""
        return self.options[:, self.space.gaps]

    @property
    def budget(self) -> np.ndarray:
        """[region]: the most that a record may cost, with room for rounding."""
        reach = self.space.reach
        most = np.broadcast_to(np.inf if reach.max_cost is None else reach.max_cost, len(reach))
        sizes = (np.abs(np.nan_to_num(self.origin)) * reach.costs + 1).sum(axis=1)
        return most[self.rows] * (1 + SUM_MARGIN) + SUM_MARGIN * sizes

    @cached_property
    def least_costs(self) -> np.ndarray:
        """[region, feature]: the least that the attacker pays for it."""
        space, numbers = self.space, self.low <= self.high
        ways = np.where(numbers, np.fmax(self.low - self.origin, self.origin - self.high), 0.0)
        options = np.where(self.options, space.prices, np.inf)
        costs = np.minimum.reduceat(options, space.starts[:-1], axis=1)
        costs = np.minimum(costs, np.where(numbers, np.fmax(ways, 0.0) * space.costs, np.inf))
        return np.where(self.may_stay | self.follows | np.isinf(costs), 0.0, costs)

    @property
    def possible(self) -> np.ndarray:
        """[region]: it is not empty."""
        return np.asarray(self.choices.all(axis=1))

    def within(
        self, low: np.ndarray, high: np.ndarray, options: np.ndarray | bool = True
    ) -> "Regions":
        """The part whose numbers lie between these ends, and whose options are among these."""
        low, high = np.maximum(self.low, low), np.minimum(self.high, high)
        low, high = _tightened(low, high, self.origin, self.steps_per_unit)
        return self._with(low=low, high=high, options=self.options & options)

    def within_derived(
        self, at: int, low: np.ndarray, high: np.ndarray, gap: np.ndarray, follows: np.ndarray
    ) -> "Regions":
        """Like `within`, for one derived feature."""
        new = self._with(**{one.name: getattr(self, one.name).copy() for one in fields(self)[2:]})
        low, high = np.maximum(self.low[:, at], low), np.minimum(self.high[:, at], high)
        ends = _tightened(low, high, self.origin[:, at], self.space.steps_per_unit[at])
        new.low[:, at], new.high[:, at] = ends
        new.options[:, self.space.gaps[at]] &= gap
        new.follows[:, at] &= follows
        return new

    def _with(self, **arrays: np.ndarray) -> "Regions":
        """A copy with these arrays replaced, and the cached values that they do not affect."""
        new = replace(self, **arrays)  # type: ignore[arg-type]
        cached = vars(self).keys() & {"origin", "original_options"}
        vars(new).update({key: vars(self)[key] for key in cached})
        return new

    def pinned(self, features: np.ndarray, records: np.ndarray) -> "Regions":
        """The part in which the flagged features are as in `records`."""
        low, high = np.where(features, records, -np.inf), np.where(features, records, np.inf)
        options = self.space.options_of(records) | ~features[:, self.space.feature]
        return self.within(low, high, options)

    def halves(self, features: np.ndarray, cuts: np.ndarray, first: np.ndarray) -> "Regions":
        """Each region twice: with one feature's numbers below the cut and its options among
        `first`, and then with the rest."""
        chosen = np.arange(len(self.space.schema)) == features[:, None]
        others, cuts = ~chosen[:, self.space.feature], cuts[:, None]
        below = np.where(chosen, np.where(cuts < np.inf, np.nextafter(cuts, -np.inf), cuts), np.inf)
        lower = self.within(self.low, below, first | others)
        upper = self.within(np.where(chosen, cuts, -np.inf), self.high, ~first | others)
        return Regions.joined([lower, upper])

    def holds(self, records: np.ndarray) -> np.ndarray:
        """[region, feature]: the region includes the record's value."""
        inside = (self.low <= records) & (records <= self.high)
        return inside | self.space.any(self.options & self.space.options_of(records))

    def nearest(self, records: np.ndarray | None = None) -> np.ndarray:
        """[region, feature]: a record in the region that is nearest to these, or to the row."""
        space, near = self.space, self.origin if records is None else records
        held = self.may_stay if records is None else self.holds(records)
        places = np.where(self.options, np.arange(len(space.value)), len(space.value) - 1)
        option = space.value[np.minimum.reduceat(places, space.starts[:-1], axis=1)]
        number = np.minimum(np.maximum(np.nan_to_num(near), self.low), self.high)
        return np.where(held, near, np.where(self.low <= self.high, number, option))

    def affordable(self, gains: np.ndarray) -> np.ndarray:
        """[region, function, feature]: the changes that gain most within the limits on their
        number, given what each gains over staying as it is."""
        reach, categorical = self.space.reach, self.space.schema.categorical
        optional, forced = self.may_stay & ~self.follows, ~self.may_stay & ~self.follows
        taken = (gains > 0) | ~optional[:, None]
        everything = np.ones_like(categorical)
        for limit, among in ((reach.max_categories, categorical), (reach.max_features, everything)):
            at = np.flatnonzero(among & (optional & (self.choices > 1)).any(axis=0))
            left = (limit or 0) - (forced & among).sum(axis=1)[:, None, None]
            if limit is not None and len(at) > left.min(initial=len(at)):
                wanted = np.where(taken[..., at] & optional[:, None, at], gains[..., at], 0.0)
                places = np.empty(wanted.shape, dtype=np.intp)
                np.put_along_axis(places, np.argsort(-wanted, axis=2), np.arange(len(at)), axis=2)
                taken[..., at] &= (places < left) | ~optional[:, None, at]
        return taken
