"""Derived features: an attacker sets the raw ones, and formulas work out the rest."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np

from domcon_app.data.schema import SIGNIFICANT_DIGITS, Schema
from domcon_app.theory.expression import Expression
from domcon_app.theory.formula import Formula, present
from domcon_app.theory.literal import Literal, changed
from domcon_app.theory.sides import intersection

# A feature's precision is capped by its largest value. Where the cap was met, the column has more
# digits, which its small values need.
FURTHER_DECIMALS = 3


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
        self,
        origin: np.ndarray,
        records: np.ndarray,
        mends: np.ndarray | None = None,
        keeps: np.ndarray | None = None,
    ) -> Followed:
        """A cell stays as it is in `origin` until an input changes, and a gap stays a gap. An input
        that is emptied empties it too.

        `mends` is [row, formula]: it binds the row even if the origin breaks it, and works out a
        gap that the record has filled. `keeps` is `binds(origin)`, for callers that have it.
        """
        schema, records = self.schema, np.array(records, dtype=float)
        following, defined = np.zeros(records.shape, dtype=bool), np.ones(len(records), dtype=bool)
        keeps = self.binds(origin) if keeps is None else keeps
        for number, formula in enumerate(self.formulas):
            position, definition = schema.index(_name(formula)), _definition(formula)
            own, met = origin[:, position], formula.meets(schema, origin)
            meets, whole = (
                formula.meets(schema, records),
                present(definition.features, schema, records),
            )
            active = meets & whole
            mending = np.zeros(len(records), dtype=bool) if mends is None else mends[:, number]
            active &= keeps[:, number] | mending
            inputs = list(map(schema.index, definition.features))
            same = met & ~changed(origin[:, inputs], records[:, inputs]).any(axis=1)
            filled = mending & np.isnan(own) & ~np.isnan(records[:, position])
            same &= keeps[:, number] & ~filled
            before, exact = definition.on(schema, origin), definition.on(schema, records)
            scale, shift = self.offsets(formula, origin)
            value = np.round(scale * exact + shift, self.decimals(formula)) + 0.0
            if (instead := fallback(formula)) is None:
                same |= np.isnan(exact) & np.isnan(before)
                defined &= ~active | same | ~np.isnan(exact)
                same |= np.isnan(exact)
            else:
                value[np.isnan(exact)] = instead
            same |= met & np.isnan(own) & ~np.isnan(before) & ~filled
            records[active, position] = np.where(same, own, value)[active]
            following[:, position] |= active
            if (emptied := meets & ~whole & keeps[:, number]).any():
                emptied &= present(definition.features, schema, origin)
                records[emptied, position] = np.where(np.isnan(own), own, np.nan)[emptied]
                following[:, position] |= emptied
        return Followed(records, following, defined)

    def decimals(self, formula: Formula) -> int:
        """What the formula's feature is rounded to."""
        feature = self.schema[_name(formula)]
        decimals, largest = feature.decimals, max(abs(feature.low), abs(feature.high))
        if decimals and largest and decimals + math.ceil(math.log10(largest)) >= SIGNIFICANT_DIGITS:
            decimals += FURTHER_DECIMALS
        return max(decimals, dict(formula.decimals).get(feature.name, 0))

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


def _name(formula: Formula) -> str:
    return formula.solved_for or formula.left.name


def _definition(formula: Formula) -> Expression:
    assert formula.definition is not None
    return formula.definition


def fallback(formula: Formula) -> float | None:
    """What the worked-out cell holds where the definition has no value; NaN for a gap."""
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
