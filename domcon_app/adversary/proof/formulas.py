"""What formulas can give within regions, by interval arithmetic."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from domcon_app.adversary.proof.regions import Regions, RegionSpace
from domcon_app.theory.derived import Definition
from domcon_app.theory.expression import Expression
from domcon_app.theory.formula import present
from domcon_app.theory.intervals import Bounds, bounds
from domcon_app.theory.rule import Literal, Numbers


def feature_range(regions: Regions, name: str) -> tuple[np.ndarray, np.ndarray]:
    """[region] twice: a feature's least and greatest number; NaN where it has none."""
    space = regions.space
    position, feature = space.schema.index(name), space.schema[name]
    if feature.categorical:
        values = np.where(regions.options[:, space.block(position)], feature.numbers, np.nan)
        return np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    low, high = regions.low[:, position], regions.high[:, position]
    return np.where(low <= high, low, np.nan), np.where(low <= high, high, np.nan)


def enclosure(regions: Regions, expression: Expression) -> Bounds:
    return bounds(expression, lambda name: feature_range(regions, name))


def applies(
    regions: Regions, when: tuple[Literal, ...], names: tuple[str, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """[region] twice: some of its records meet `when` and hold these numbers, and all do."""
    space, schema = regions.space, regions.space.schema
    some, every = np.ones((2, len(regions)), dtype=bool)
    for name in names:
        options = regions.options[:, space.block(schema.index(name))]
        some &= ~np.isnan(feature_range(regions, name)[0])
        every &= ~options[:, np.isnan(schema[name].numbers)].any(axis=1)
    for side in when:
        position = schema.index(side.feature)
        own = space.block(position)
        inside = side.matches(schema.features[position], space.value[own])
        within, without = (regions.options[:, own][:, one].any(axis=1) for one in (inside, ~inside))
        if isinstance(side, Numbers):
            low, high = regions.low[:, position], regions.high[:, position]
            varies = np.not_equal(*np.searchsorted(side.thresholds, [low, high], "right"))
            varies |= side.fractions
            within |= (low <= high) & (varies | side.covers(low))
            without |= (low <= high) & (varies | ~side.covers(low))
        some, every = some & within, every & ~without
    return some, some & every


class RowDefinition:
    """A formula that works out a feature, with what it needs to know of each row."""

    def __init__(self, definition: Definition, origin: np.ndarray, binds: np.ndarray) -> None:
        self.definition, self.binds = definition, binds
        self.formula, self.expression = definition.formula, definition.expression
        self.position, self.inputs = definition.position, definition.inputs
        self.met, self.before, self.scale, self.shift = definition.at_origin(origin)

    def applies(self, regions: Regions) -> tuple[np.ndarray, np.ndarray]:
        some, every = applies(regions, self.formula.when, self.expression.features)
        return some & self.binds[regions.rows], every & self.binds[regions.rows]

    def empties(self, regions: Regions) -> tuple[np.ndarray, np.ndarray]:
        """[region] twice: in some record a blanked input blanks the feature too, and in every
        record the feature is either blanked or worked out."""
        some, every = applies(regions, self.formula.when, ())
        schema, names = regions.space.schema, self.expression.features
        whole = self.binds[regions.rows] & present(names, schema, regions.origin)
        return some & whole & ~applies(regions, (), names)[1], every & whole

    def values(self, regions: Regions) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """[region]: the least and greatest number that `Derived.work_out` can give, and whether
        it can give a gap."""
        rows, own = regions.rows, regions.origin[:, self.position]
        found = enclosure(regions, self.expression)
        # Where the row has a gap although the formula had a value, so has every record.
        blank = (self.met & ~np.isnan(self.before))[rows] & np.isnan(own)
        unchanged = self.met[rows] & regions.may_stay[:, self.inputs].all(axis=1)
        moves = ~blank & ~(unchanged & (regions.choices[:, self.inputs] == 1).all(axis=1))
        with np.errstate(all="ignore"):
            worked = np.array([self.scale[rows] * end for end in (found.low, found.high)])
            # Infinity times a scale of zero stands for zero.
            worked = np.where(np.isnan(worked), 0.0, worked) + self.shift[rows]
            worked = np.round(worked, self.definition.decimals)
        cases = [(moves & ~found.void, end) for end in worked] + [(unchanged | blank, own)]
        if (otherwise := self.definition.fallback) is None:
            cases.append((found.partial & np.isnan(self.before[rows]), own))
        else:
            cases.append((moves & (found.partial | found.void), np.full(len(own), otherwise)))
        where, values = (np.array(one) for one in zip(*cases, strict=True))
        numbers = where & ~np.isnan(values)
        low = values.min(axis=0, where=numbers, initial=np.inf)
        high = values.max(axis=0, where=numbers, initial=-np.inf)
        return low, high, (where & ~numbers).any(axis=0)


class FormulaNarrower:
    """Narrows a derived feature to what its formulas give, or to its reach where none applies."""

    def __init__(self, space: RegionSpace) -> None:
        self.space, origin, derived = space, space.reach.origin, space.reach.derived
        self.definitions: list[RowDefinition] = []
        if not derived:
            return
        for one, binds in zip(derived.definitions, derived.binds(origin).T, strict=True):
            self.definitions.append(RowDefinition(one, origin, binds))
        without_formulas = RegionSpace(replace(space.reach, derived=None))
        self._unfollowed_reach = without_formulas.whole_reach(np.arange(len(origin)))
        self._floor, self._ceiling = (
            np.broadcast_to(end, origin.shape) for end in (space.reach.floor, space.reach.ceiling)
        )

    @cached_property
    def sources(self) -> np.ndarray:
        """[feature, feature]: the first is worked out from the second, in one step or more."""
        schema = self.space.schema
        sources = np.zeros((len(schema), len(schema)), dtype=bool)
        for one in self.definitions:
            inputs = list(map(schema.index, one.formula.inputs))
            sources[one.position, inputs] = True
            sources[one.position] |= sources[inputs].any(axis=0)
        return sources

    def narrowed(self, regions: Regions) -> Regions:
        rows = regions.rows
        for position in dict.fromkeys(one.position for one in self.definitions):
            low, high = np.full(len(rows), np.inf), np.full(len(rows), -np.inf)
            gap, may, must = np.zeros((3, len(rows)), dtype=bool)
            for one in self.definitions:
                if one.position == position:
                    (some, every), (least, most, blank) = one.applies(regions), one.values(regions)
                    low = np.where(some, np.minimum(low, least), low)
                    high = np.where(some, np.maximum(high, most), high)
                    gap, may, must = gap | (some & blank), may | some, must | every
                    some, every = one.empties(regions)
                    gap, may, must = gap | some, may | some, must | every
            at = rows, position
            low, high = np.fmax(low, self._floor[at]), np.fmin(high, self._ceiling[at])
            low, high = np.where(low <= high, low, np.inf), np.where(low <= high, high, -np.inf)
            low = np.where(must, low, np.minimum(low, self._unfollowed_reach.low[at]))
            high = np.where(must, high, np.maximum(high, self._unfollowed_reach.high[at]))
            gap |= ~must & self._unfollowed_reach.options[rows, self.space.gaps[position]]
            regions = regions.within_derived(position, low, high, gap, may)
        return regions
