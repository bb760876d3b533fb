"""DIMACS CNF: a variable for each cell of each feature, and a clause for each box."""

import json
import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np

from domcon_app.data.schema import BOTTOM, TOP, Feature
from domcon_app.formats.exports.target import Target, preamble, switched_off
from domcon_app.formats.rule_form import SideForm
from domcon_app.theory.language import sentence
from domcon_app.theory.rule import Box, Categories, Literal, Numbers
from domcon_app.theory.sides import nothing
from domcon_app.theory.theory import Theory

# Past this many cells, "at most one" is a chain of helper variables and not a clause a pair.
MOST_PAIRED = 16

LEGEND = (
    "A row sets one cell of each feature: a category, any other category (negated), a stretch of",
    'numbers, or a missing value. It sets a "fractions" variable when its number is not whole.',
    "The formula can be satisfied with those values exactly when the row breaks no rule below.",
    "Variables that are not listed are helpers.",
)


def write(theory: Theory, target: Target) -> tuple[str, ...]:
    schema = theory.schema
    boxes = [rule for rule in theory.enforced if isinstance(rule, Box)]
    notices = switched_off(theory) + tuple(
        f"DIMACS cannot hold arithmetic, so this rule is left out: {sentence(rule, schema)}"
        for rule in theory.enforced
        if not isinstance(rule, Box)
    )
    formula = _Formula()
    for feature in schema.features:
        sides = [side for box in boxes for side in box.literals if side.feature == feature.name]
        formula.declare(feature, sides)
    for box in boxes:
        formula.body.append(f"c rule {box.id}: {sentence(box, schema)}")
        formula.add(*(variable for side in box.literals for variable in formula.outside(side)))
        if isinstance(side := box.literals[0], Numbers) and side.fractions:
            formula.add(-formula.fractions[side.feature])
    header = f"p cnf {formula.variables} {formula.clauses}"
    target.write(
        [*preamble(theory, "c", *LEGEND, *notices), *formula.legend, header, *formula.body]
    )
    return notices


class _Formula:
    def __init__(self) -> None:
        self.variables = self.clauses = 0
        self.legend: list[str] = []
        self.body: list[str] = []
        self.cells: dict[str, dict[int, Literal]] = {}
        self.fractions: dict[str, int] = {}

    def variable(self, meaning: Literal | None = None) -> int:
        self.variables += 1
        if meaning is not None:
            form = SideForm.of(meaning).model_dump(exclude_defaults=True)
            self.legend.append(f"c var {self.variables} {json.dumps(form)}")
        return self.variables

    def add(self, *literals: int) -> None:
        self.clauses += 1
        self.body.append(" ".join(map(str, (*literals, 0))))

    def declare(self, feature: Feature, sides: list[Literal]) -> None:
        cells = {self.variable(cell): cell for cell in _cells(feature, sides)}
        self.cells[feature.name] = cells
        self._exactly_one(list(cells))
        if any(isinstance(side, Numbers) and side.fractions for side in sides):
            fraction = self.variable(Numbers(feature.name, (), fractions=True))
            self.fractions[feature.name] = fraction
            for variable, cell in cells.items():
                if isinstance(cell, Numbers) and cell.intervals:
                    first, end = cell.thresholds
                    if np.ceil(first) >= end:
                        self.add(-variable, fraction)

    def outside(self, side: Literal) -> list[int]:
        listed = set(side.values) if isinstance(side, Categories) else set()
        return [
            variable
            for variable, cell in self.cells[side.feature].items()
            if not _inside(cell, side, listed)
        ]

    def _exactly_one(self, cells: list[int]) -> None:
        self.add(*cells)
        if len(cells) <= MOST_PAIRED:
            for one, other in combinations(cells, 2):
                self.add(-one, -other)
            return
        earlier = cells[0]
        for cell in cells[1:]:
            so_far = self.variable()
            self.add(-earlier, -cell)
            self.add(-earlier, so_far)
            self.add(-cell, so_far)
            earlier = so_far


def _cells(feature: Feature, sides: list[Literal]) -> Iterator[Literal]:
    name = feature.name
    if feature.categorical:
        named = (v for side in sides if isinstance(side, Categories) for v in side.values)
        values = tuple(dict.fromkeys((*feature.values, *named)))
        yield from (Categories(name, (value,)) for value in values)
        yield Categories(name, values, negated=True)
    else:
        edges = {
            edge.threshold: edge
            for side in sides
            if isinstance(side, Numbers)
            for interval in side.intervals
            for edge in interval
            if math.isfinite(edge.value)
        }
        for interval in pairwise([BOTTOM, *sorted(edges.values()), TOP]):
            yield Numbers(name, (interval,))
    yield replace(nothing(feature), missing=True)


def _inside(cell: Literal, side: Literal, listed: set[str]) -> bool:
    if cell.missing:
        return side.missing
    if isinstance(cell, Categories) and isinstance(side, Categories):
        return (not cell.negated and cell.values[0] in listed) != side.negated
    assert isinstance(cell, Numbers) and isinstance(side, Numbers)
    return bisect_right(side.thresholds, cell.thresholds[0]) % 2 == 1
