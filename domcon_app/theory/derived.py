"""Derived features: an attacker sets the raw ones, and formulas work out the rest."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np

from domcon_app.data.schema import Schema, number_in
from domcon_app.theory.expression import Expression
from domcon_app.theory.formula import Formula, present
from domcon_app.theory.intervals import bounds
from domcon_app.theory.literal import Categories, Literal, changed
from domcon_app.theory.sides import intersection


class Followed(NamedTuple):
    records: np.ndarray
    following: np.ndarray
    """[row, feature]: a formula worked the cell out."""
    defined: np.ndarray
    """[row]: no formula lost its value, as by a divisor that became zero."""


def clash(formula: Formula, others: Iterable[Formula]) -> str | None:
    """Why this formula cannot work out its feature beside the others, if it cannot."""
    if (name := formula.defines) is None:
        return None
    others = [other for other in others if other.defines and other.id != formula.id]
    for other in others:
        if other.defines == name and not _apart(formula.when, other.when):
            return f'another formula already works out "{name}" on the same rows'
    try:
        _order([*others, formula])
    except CycleError as error:
        circle = " from ".join(f'"{one}"' for one in reversed(error.args[1]))
        return f"the formulas would go round in a circle: {circle}"
    return None


class Derived:
    """The formulas that work out features, for rows that are coded by `schema`.

    Of two that clash, the earlier is taken. A formula binds the rows whose origin keeps it.
    """

    def __init__(self, formulas: Iterable[Formula], schema: Schema) -> None:
        taken: dict[str, Formula] = {}
        for one in formulas:
            if (
                one.defines
                and not schema[one.defines].categorical
                and not clash(one, taken.values())
            ):
                taken[one.id] = one
        order = _order(list(taken.values()))
        self.schema = schema
        self.formulas = tuple(sorted(taken.values(), key=lambda f: order.index(_name(f))))
        """Each comes after those that work out its inputs."""
        self.names = tuple(dict.fromkeys(map(_name, self.formulas)))

    def __bool__(self) -> bool:
        return bool(self.formulas)

    @cached_property
    def mask(self) -> np.ndarray:
        """[feature]: some formula works it out."""
        return np.array([name in self.names for name in self.schema.names], dtype=bool)

    def sources(self, name: str) -> tuple[str, ...]:
        """The raw features that this one is worked out from; itself, if it is raw."""
        inputs = {one for f in self.formulas if f.defines == name for one in f.inputs}
        return tuple(sorted({raw for one in inputs for raw in self.sources(one)})) or (name,)

    def binds(self, origin: np.ndarray) -> np.ndarray:
        """[row, formula]: the real row does not break it."""
        kept = [~formula.broken(self.schema, origin) for formula in self.formulas]
        return np.array(kept, dtype=bool).reshape(len(kept), len(origin)).T

    def follow(self, origin: np.ndarray, records: np.ndarray) -> np.ndarray:
        """The records with their derived features worked out again."""
        return self.work_out(origin, records).records

    def following(self, origin: np.ndarray, records: np.ndarray) -> np.ndarray:
        return self.work_out(origin, records).following

    def kept(self, origin: np.ndarray, records: np.ndarray) -> np.ndarray:
        """[row]: the record holds just what its formulas give."""
        followed = self.work_out(origin, records)
        return followed.defined & ~changed(records, followed.records).any(axis=1)

    def work_out(
        self, origin: np.ndarray, records: np.ndarray, binds: np.ndarray | None = None
    ) -> Followed:
        """A cell stays as it is in `origin` until an input changes, and a gap stays a gap.

        `binds` spares working that out again. A formula that binds a row which breaks it mends it.
        """
        schema, records = self.schema, np.array(records, dtype=float)
        following, defined = np.zeros(records.shape, dtype=bool), np.ones(len(records), dtype=bool)
        keeps = self.binds(origin) if binds is None else None
        for number, formula in enumerate(self.formulas):
            position, definition = schema.index(_name(formula)), _definition(formula)
            own, met = origin[:, position], formula.meets(schema, origin)
            active = formula.meets(schema, records) & present(definition.features, schema, records)
            active &= (keeps if binds is None else binds)[:, number]  # type: ignore[index]
            inputs = list(map(schema.index, definition.features))
            same = met & ~changed(origin[:, inputs], records[:, inputs]).any(axis=1)
            if keeps is None:
                same &= ~formula.broken(schema, origin)
            before, exact = definition.on(schema, origin), definition.on(schema, records)
            scale, shift = self.offsets(formula, origin)
            value = np.round(scale * exact + shift, self.decimals(formula)) + 0.0
            if (fallback := _fallback(formula)) is None:
                same |= np.isnan(exact) & np.isnan(before)
                defined &= ~active | same | ~np.isnan(exact)
                same |= np.isnan(exact)
            else:
                value[np.isnan(exact)] = fallback
            same |= met & np.isnan(own) & ~np.isnan(before)
            records[active, position] = np.where(same, own, value)[active]
            following[:, position] |= active
        return Followed(records, following, defined)

    def decimals(self, formula: Formula) -> int:
        """What the formula's feature is rounded to."""
        name = _name(formula)
        return max(self.schema[name].decimals, dict(formula.decimals).get(name, 0))

    def offsets(self, formula: Formula, origin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[row] twice: the factor and the amount by which a real row is off a loose formula.

        A record keeps them, so that the attacker gets none of the tolerance. What is off by
        rounding alone is not kept: the next value is rounded afresh.
        """
        scale, shift = np.ones(len(origin)), np.zeros(len(origin))
        if formula.decimals or not (formula.amount or formula.percent):
            return scale, shift
        schema = self.schema
        own, exact = (
            origin[:, schema.index(_name(formula))],
            _definition(formula).on(schema, origin),
        )
        off = np.abs(own - np.round(exact, self.decimals(formula))) > 0
        off &= formula.meets(schema, origin) & ~formula.broken(schema, origin)
        if formula.amount:
            return scale, np.where(off, own - exact, shift)
        return np.divide(own, exact, out=scale, where=off & (exact != 0)), shift

    def pull_back(
        self, records: np.ndarray, following: np.ndarray, gradient: np.ndarray
    ) -> np.ndarray:
        """A gradient, [row, ..., feature], with each derived cell's part passed to its inputs."""
        schema, gradient = self.schema, np.array(gradient, dtype=float)
        shape = (-1, *[1] * (gradient.ndim - 2))
        for formula in reversed(self.formulas):
            position, definition = schema.index(_name(formula)), _definition(formula)
            active = (following[:, position] & formula.meets(schema, records)).reshape(shape)
            passed = np.where(active, gradient[..., position], 0.0)
            gradient[..., position] -= passed
            for name in definition.features:
                if not schema[name].categorical:
                    slope = np.nan_to_num(definition.derivative(name).on(schema, records))
                    gradient[..., schema.index(name)] += passed * slope.reshape(shape)
        return gradient

    def bounds(
        self, origin: np.ndarray, low: np.ndarray, high: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """[row, feature] twice: the ends of `follow` for records between `low` and `high`.

        Categories range over their codes, and NaN ends are a gap that stays. A derived feature's
        own ends count only where its formulas may not apply.
        """
        schema, binds = self.schema, self.binds(origin)
        low, high = np.array(low, dtype=float), np.array(high, dtype=float)
        for name in self.names:
            position, follows = schema.index(name), np.zeros(len(origin), dtype=bool)
            least, most = np.full((2, len(origin)), np.nan)
            for number, formula in enumerate(self.formulas):
                if formula.defines == name:
                    may, must = self._may_apply(formula, low, high)
                    follows |= must & binds[:, number]
                    for values in self._extremes(formula, origin, low, high):
                        values = np.where(may & binds[:, number], values, np.nan)
                        least, most = np.fmin(least, values), np.fmax(most, values)
            low[:, position] = np.where(follows, least, np.fmin(least, low[:, position]))
            high[:, position] = np.where(follows, most, np.fmax(most, high[:, position]))
        return low, high

    def _may_apply(
        self, formula: Formula, low: np.ndarray, high: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """[row] twice: the formula applies to some of the records between the ends, and to all."""
        inputs = list(map(self.schema.index, _definition(formula).features))
        may = ~np.isnan(low[:, inputs]).any(axis=1)
        must = may.copy()
        for side in formula.when:
            position = self.schema.index(side.feature)
            first, last = low[:, position], high[:, position]
            varies = first < last
            if not isinstance(side, Categories):
                varies = np.not_equal(*np.searchsorted(side.thresholds, [first, last], "right"))
            inside = side.matches(self.schema.features[position], first)
            may, must = may & (inside | varies), must & inside & ~varies
        return may, must

    def _extremes(
        self, formula: Formula, origin: np.ndarray, low: np.ndarray, high: np.ndarray
    ) -> list[np.ndarray]:
        """Values, NaN where there is none, between which lies all that the formula can give."""
        schema, definition = self.schema, _definition(formula)
        found = bounds(definition, lambda name: number_ends(schema, low, high, name))
        own, before = origin[:, schema.index(_name(formula))], definition.on(schema, origin)
        gap = formula.meets(schema, origin) & np.isnan(own) & ~np.isnan(before)
        scale, shift = self.offsets(formula, origin)
        with np.errstate(all="ignore"):
            ends = [np.round(scale * end + shift, self.decimals(formula)) for end in found[:2]]
        inputs = list(map(schema.index, definition.features))
        home = ((low <= origin) & (origin <= high))[:, inputs].all(axis=1)
        if (fallback := _fallback(formula)) is None:
            home |= found.partial & np.isnan(before)
        else:
            ends.append(np.where(found.partial, fallback, np.nan))
        return [np.where(home, own, np.nan), *(np.where(gap, np.nan, end) for end in ends)]


def number_ends(
    schema: Schema, low: np.ndarray, high: np.ndarray, name: str
) -> tuple[np.ndarray, np.ndarray]:
    """[row] twice: a feature's ends as numbers. Those of a category are given as codes."""
    position = schema.index(name)
    feature, first, last = schema.features[position], low[:, position], high[:, position]
    if not feature.categorical:
        return first, last
    codes = np.arange(len(feature.values))
    among = (first[:, None] <= codes) & (codes <= last[:, None])
    spelt = np.where(among, [*map(number_in, feature.values)], np.nan)
    return np.fmin.reduce(spelt, axis=1), np.fmax.reduce(spelt, axis=1)


def _name(formula: Formula) -> str:
    return formula.solved_for or formula.left.name


def _definition(formula: Formula) -> Expression:
    assert formula.definition is not None
    return formula.definition


def _fallback(formula: Formula) -> float | None:
    if formula.otherwise is None or formula.solved_for:
        return None
    return np.nan if formula.otherwise == "missing" else formula.otherwise


def _order(formulas: Sequence[Formula]) -> list[str]:
    graph = TopologicalSorter[str]()
    for formula in formulas:
        graph.add(_name(formula), *formula.inputs)
    return list(graph.static_order())


def _apart(one: tuple[Literal, ...], other: tuple[Literal, ...]) -> bool:
    """No row meets both conditions."""
    shared = [intersection(a, b) for a in one for b in other if a.feature == b.feature]
    return any(side == type(side)(side.feature, ()) for side in shared)
