"""What formulas can give within regions, by interval arithmetic."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from domcon_app.adversary.proof.regions import Regions, Space
from domcon_app.data.schema import number_in
from domcon_app.theory.derived import fallback
from domcon_app.theory.expression import Expression
from domcon_app.theory.formula import present
from domcon_app.theory.intervals import Bounds, bounds
from domcon_app.theory.rule import Formula, Literal, Numbers


def spelt(regions: Regions, position: int) -> tuple[slice, np.ndarray]:
    """A feature's options, and the number that each spells: NaN for a word or a gap."""
    starts, feature = regions.space.starts, regions.space.schema.features[position]
    values = np.array([*map(number_in, feature.values), np.nan])
    return slice(starts[position], starts[position + 1]), values


def ends(regions: Regions, name: str) -> tuple[np.ndarray, np.ndarray]:
    """[region] twice: a feature's least and greatest number; NaN where it has none."""
    position = regions.space.schema.index(name)
    if regions.space.schema.categorical[position]:
        own, values = spelt(regions, position)
        values = np.where(regions.options[:, own], values, np.nan)
        return np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    low, high = regions.low[:, position], regions.high[:, position]
    return np.where(low <= high, low, np.nan), np.where(low <= high, high, np.nan)


def enclosure(regions: Regions, expression: Expression) -> Bounds:
    return bounds(expression, lambda name: ends(regions, name))


def applies(
    regions: Regions, when: tuple[Literal, ...], names: tuple[str, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """[region] twice: some of its records meet `when` and hold these numbers, and all do."""
    schema = regions.space.schema
    some, every = np.ones((2, len(regions)), dtype=bool)
    for name in names:
        own, values = spelt(regions, schema.index(name))
        some &= ~np.isnan(ends(regions, name)[0])
        every &= ~regions.options[:, own][:, np.isnan(values)].any(axis=1)
    for side in when:
        position = schema.index(side.feature)
        own, _ = spelt(regions, position)
        inside = side.matches(schema.features[position], regions.space.value[own])
        within, without = (regions.options[:, own][:, one].any(axis=1) for one in (inside, ~inside))
        if isinstance(side, Numbers):
            low, high = regions.low[:, position], regions.high[:, position]
            varies = np.not_equal(*np.searchsorted(side.thresholds, [low, high], "right"))
            varies |= side.fractions
            within |= (low <= high) & (varies | side.covers(low))
            without |= (low <= high) & (varies | ~side.covers(low))
        some, every = some & within, every & ~without
    return some, some & every


class Definition(NamedTuple):
    """A formula that works out a feature, with what it needs to know of each row."""

    formula: Formula
    expression: Expression
    position: int
    inputs: list[int]
    decimals: int
    binds: np.ndarray
    met: np.ndarray
    scale: np.ndarray
    shift: np.ndarray
    before: np.ndarray
    """[row]: the expression's value in the row itself."""

    def applies(self, regions: Regions) -> tuple[np.ndarray, np.ndarray]:
        some, every = applies(regions, self.formula.when, self.expression.features)
        return some & self.binds[regions.rows], every & self.binds[regions.rows]

    def empties(self, regions: Regions) -> tuple[np.ndarray, np.ndarray]:
        """[region] twice: some record is emptied with one of its inputs, and every record is
        either emptied or worked out."""
        some, every = applies(regions, self.formula.when, ())
        schema, names = regions.space.schema, self.expression.features
        whole = self.binds[regions.rows] & present(names, schema, regions.origin)
        return some & whole & ~applies(regions, (), names)[1], every & whole

    def stays_blank(self, regions: Regions) -> np.ndarray:
        """[region]: the row has a gap where the formula had a value, and so has every record."""
        had_value = (self.met & ~np.isnan(self.before))[regions.rows]
        return had_value & np.isnan(regions.origin[:, self.position])

    def values(self, regions: Regions) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """[region]: the least and greatest number that `Derived.work_out` can give, and whether
        it can give a gap."""
        rows, own = regions.rows, regions.origin[:, self.position]
        found, blank = enclosure(regions, self.expression), self.stays_blank(regions)
        home = self.met[rows] & regions.home[:, self.inputs].all(axis=1)
        moves = ~blank & ~(home & (regions.choices[:, self.inputs] == 1).all(axis=1))
        with np.errstate(all="ignore"):
            worked = self.scale[rows] * np.array(
                np.broadcast_arrays(found.low, found.high, own)[:2]
            )
            # Infinity times a scale of zero stands for zero.
            worked = np.where(np.isnan(worked), 0.0, worked) + self.shift[rows]
            worked = np.round(worked, self.decimals)
        cases = [(moves & ~found.void, end) for end in worked] + [(home | blank, own)]
        if (otherwise := fallback(self.formula)) is None:
            cases.append((found.partial & np.isnan(self.before[rows]), own))
        else:
            cases.append((moves & (found.partial | found.void), np.full(len(own), otherwise)))
        where, values = (np.array(one) for one in zip(*cases, strict=True))
        numbers = where & ~np.isnan(values)
        low = values.min(axis=0, where=numbers, initial=np.inf)
        high = values.max(axis=0, where=numbers, initial=-np.inf)
        return low, high, (where & ~numbers).any(axis=0)


class Following:
    """Narrows derived features to what their formulas, or else the attacker, can make of them."""

    def __init__(self, space: Space) -> None:
        self.space, self.definitions = space, []
        schema, origin, derived = space.schema, space.reach.origin, space.reach.derived
        if not derived:
            return
        for formula, binds in zip(derived.formulas, derived.binds(origin).T, strict=True):
            assert formula.definition is not None and formula.defines is not None
            expression = formula.definition
            self.definitions.append(
                Definition(
                    formula,
                    expression,
                    schema.index(formula.defines),
                    list(map(schema.index, expression.features)),
                    derived.decimals(formula),
                    binds,
                    formula.meets(schema, origin),
                    *derived.offsets(formula, origin),
                    expression.on(schema, origin),
                )
            )
        self._plain = Space(replace(space.reach, derived=None)).whole(np.arange(len(origin)))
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
            low = np.where(must, low, np.minimum(low, self._plain.low[at]))
            high = np.where(must, high, np.maximum(high, self._plain.high[at]))
            gap |= ~must & self._plain.options[rows, self.space.gaps[position]]
            regions = regions.limited(position, low, high, gap, may)
        return regions
