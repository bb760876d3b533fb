"""Derived features: an attacker sets the raw ones, and formulas work out the rest."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

import numpy as np

from domcon_app.data.schema import SIGNIFICANT_DIGITS, Schema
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


class AtOrigin(NamedTuple):
    """[row] each: what a definition makes of the real rows."""

    met: np.ndarray
    """The row meets the "if"."""
    before: np.ndarray
    """The expression's value."""
    scale: np.ndarray
    """With `shift`, how far the row is off a loose formula. A record keeps that, so that the
    attacker gets none of the tolerance. What is off by rounding alone is rounded afresh."""
    shift: np.ndarray


class Definition:
    """A formula that works out a feature, for rows that are coded by `schema`."""

    def __init__(self, formula: Formula, schema: Schema) -> None:
        assert formula.definition is not None
        self.formula, self.expression, self.schema = formula, formula.definition, schema
        self.position = schema.index(formula.subject)
        self.inputs = list(map(schema.index, self.expression.features))
        feature = schema.features[self.position]
        decimals, largest = feature.decimals, max(abs(feature.low), abs(feature.high))
        if decimals and largest and decimals + math.ceil(math.log10(largest)) >= SIGNIFICANT_DIGITS:
            decimals += FURTHER_DECIMALS
        self.decimals = max(decimals, dict(formula.decimals).get(feature.name, 0))
        """What the worked-out value is rounded to."""
        otherwise = None if formula.solved_for else formula.otherwise
        self.fallback = np.nan if otherwise == "missing" else otherwise
        """What the cell holds where the expression has no value, if the formula says."""

    def at_origin(self, origin: np.ndarray) -> AtOrigin:
        formula, schema, own = self.formula, self.schema, origin[:, self.position]
        met, exact = formula.meets(schema, origin), self.expression.on(schema, origin)
        scale, shift = np.ones(len(origin)), np.zeros(len(origin))
        if (formula.amount or formula.percent) and not formula.decimals:
            off = np.abs(own - np.round(exact, self.decimals)) > 0
            off &= met & ~formula.broken(schema, origin)
            if formula.amount:
                shift = np.where(off, own - exact, shift)
            else:
                np.divide(own, exact, out=scale, where=off & (exact != 0))
        return AtOrigin(met, exact, scale, shift)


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
            numeric = one.defines and not schema[one.defines].categorical
            if numeric and not clash(one, taken.values()):
                taken[one.id] = one
        order = _order(list(taken.values()))
        self.schema = schema
        self.formulas = tuple(sorted(taken.values(), key=lambda f: order.index(f.subject)))
        """Each comes after those that work out its inputs."""
        self.names = tuple(dict.fromkeys(formula.subject for formula in self.formulas))

    def __bool__(self) -> bool:
        return bool(self.formulas)

    @cached_property
    def definitions(self) -> tuple[Definition, ...]:
        return tuple(Definition(formula, self.schema) for formula in self.formulas)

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

    def at_origin(self, origin: np.ndarray) -> list[np.ndarray]:
        """[formula, row] each: whether it `binds`, and then the fields of `AtOrigin`."""
        each = [one.at_origin(origin) for one in self.definitions]
        return [self.binds(origin).T, *map(np.array, zip(*each, strict=True))]

    def kept(self, origin: np.ndarray, records: np.ndarray) -> np.ndarray:
        """[row]: the record holds just what its formulas give."""
        followed = self.work_out(origin, records)
        return followed.defined & ~changed(records, followed.records).any(axis=1)

    def work_out(
        self,
        origin: np.ndarray,
        records: np.ndarray,
        mends: np.ndarray | None = None,
        known: list[np.ndarray] | None = None,
    ) -> Followed:
        """A cell stays as it is in `origin` until an input changes, and a gap stays a gap. An input
        that is emptied empties it too.

        `mends` is [row, formula]: it binds the row even if the origin breaks it, and works out a
        gap that the record has filled. `known` is `at_origin(origin)`, for callers that have it.
        """
        schema, records = self.schema, np.array(records, dtype=float)
        following, defined = np.zeros(records.shape, dtype=bool), np.ones(len(records), dtype=bool)
        known = known or self.at_origin(origin)
        for number, one in enumerate(self.definitions):
            position, names, own = one.position, one.expression.features, origin[:, one.position]
            keeps, met, before, scale, shift = (part[number] for part in known)
            meets, whole = one.formula.meets(schema, records), present(names, schema, records)
            mending = np.zeros(len(records), dtype=bool) if mends is None else mends[:, number]
            active = meets & whole & (keeps | mending)
            same = met & ~changed(origin[:, one.inputs], records[:, one.inputs]).any(axis=1)
            filled = mending & np.isnan(own) & ~np.isnan(records[:, position])
            same &= keeps & ~filled
            exact = one.expression.on(schema, records)
            value = np.round(scale * exact + shift, one.decimals) + 0.0
            if one.fallback is None:
                same |= np.isnan(exact) & np.isnan(before)
                defined &= ~active | same | ~np.isnan(exact)
                same |= np.isnan(exact)
            else:
                value[np.isnan(exact)] = one.fallback
            same |= met & np.isnan(own) & ~np.isnan(before) & ~filled
            records[active, position] = np.where(same, own, value)[active]
            following[:, position] |= active
            if (emptied := meets & ~whole & keeps).any():
                emptied &= present(names, schema, origin)
                records[emptied, position] = np.where(np.isnan(own), own, np.nan)[emptied]
                following[:, position] |= emptied
        return Followed(records, following, defined)

    def pull_back(
        self, records: np.ndarray, following: np.ndarray, gradient: np.ndarray
    ) -> np.ndarray:
        """A gradient, [row, ..., feature], with each derived cell's part passed to its inputs."""
        schema, gradient = self.schema, np.array(gradient, dtype=float)
        shape = (-1, *[1] * (gradient.ndim - 2))
        for one in reversed(self.definitions):
            active = following[:, one.position] & one.formula.meets(schema, records)
            passed = np.where(active.reshape(shape), gradient[..., one.position], 0.0)
            gradient[..., one.position] -= passed
            for name, at in zip(one.expression.features, one.inputs, strict=True):
                if not schema[name].categorical:
                    slope = np.nan_to_num(one.expression.derivative(name).on(schema, records))
                    gradient[..., at] += passed * slope.reshape(shape)
        return gradient


def _order(formulas: Sequence[Formula]) -> list[str]:
    graph = TopologicalSorter[str]()
    for formula in formulas:
        graph.add(formula.subject, *formula.inputs)
    return list(graph.static_order())


def _apart(one: tuple[Literal, ...], other: tuple[Literal, ...]) -> bool:
    """No row meets both conditions."""
    shared = [intersection(a, b) for a in one for b in other if a.feature == b.feature]
    return any(side == type(side)(side.feature, ()) for side in shared)
