"""A rule's gain: the corrupted rows that it catches and no rule before it does."""

from functools import reduce
from itertools import compress
from operator import or_

import numpy as np

from domcon_app.common.progress import Progress
from domcon_app.data.bins import bin_cells, cell_count
from domcon_app.data.schema import Feature, Schema
from domcon_app.theory.learners.short.counts import Side, Sides
from domcon_app.theory.learners.tuning import TUNING
from domcon_app.theory.rule import Relation

Caught = list[tuple[int, int]]
"""For each feature of a rule: its position, and as bits its corruptions that break the rule."""


class Corruptions:
    """Real rows, and for each of their cells another real value that could be put in its place."""

    def __init__(self, schema: Schema, rows: np.ndarray, seed: int, progress: Progress) -> None:
        """`rows` are in random order."""
        self._schema = schema
        self._real = np.asfortranarray(rows[np.arange(TUNING.corrupted_rows) % len(rows)])
        self._swapped = np.empty_like(self._real)
        self._cells = []
        for position, feature in enumerate(schema.features):
            progress(position / len(schema), "Making up rows to test rules on")
            real, rng = self._real[:, position], np.random.default_rng([seed, position])
            self._swapped[:, position] = _other_values(feature, rows[:, position], real, rng)
            both = bin_cells(feature, real), bin_cells(feature, self._swapped[:, position])
            cells = range(cell_count(feature))
            self._cells.append([[_bits(own == cell) for cell in cells] for own in both])
        self._sides: dict[Side, list[int]] = {}
        self._relations: dict[Relation, Caught] = {}

    def caught_by(self, form: Sides | Relation) -> Caught:
        if not isinstance(form, Relation):
            return self._by_box(form)
        if form not in self._relations:
            self._relations[form] = self._by_relation(form)
        return self._relations[form]

    def _by_box(self, sides: Sides) -> Caught:
        bits = [self._sides.get(side) or self._inside(side) for side in sides]
        if len(sides) == 2:
            (real_a, swapped_a), (real_b, swapped_b) = bits
            return [(sides[0][0], swapped_a & real_b), (sides[1][0], real_a & swapped_b)]
        (real_a, swapped_a), (real_b, swapped_b), (real_c, swapped_c) = bits
        return [
            (sides[0][0], swapped_a & real_b & real_c),
            (sides[1][0], real_a & swapped_b & real_c),
            (sides[2][0], real_a & real_b & swapped_c),
        ]

    def _by_relation(self, relation: Relation) -> Caught:
        caught = []
        for own, position in enumerate(map(self._schema.index, relation.features)):
            schema, rows = self._schema.narrowed(self._real, relation.features)
            rows[:, own] = self._swapped[:, position]
            caught.append((position, _bits(relation.broken(schema, rows))))
        return caught

    def _inside(self, side: Side) -> list[int]:
        """The real rows, and the swapped values, that are inside a side."""
        self._sides[side] = [reduce(or_, compress(own, side[1])) for own in self._cells[side[0]]]
        return self._sides[side]


class Uncaught:
    """The corruptions that the rules chosen so far let through."""

    def __init__(self, features: int) -> None:
        self._left = [(1 << TUNING.corrupted_rows) - 1] * features

    def gain(self, caught: Caught) -> float:
        """How many of them a rule would catch, where 1 is all corruptions of one feature."""
        count = 0
        for position, bits in caught:
            count += (self._left[position] & bits).bit_count()
        return count / TUNING.corrupted_rows

    def remove(self, caught: Caught) -> None:
        for position, bits in caught:
            self._left[position] &= ~bits


def _other_values(
    feature: Feature, column: np.ndarray, real: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Values that differ from `real`. Most are as common as in the column; some come from every
    cell alike, since a forger is not bound to common values."""
    ordered, (values, own) = np.sort(column), np.unique(real, return_inverse=True)
    start, stop = (np.searchsorted(ordered, values, side)[own] for side in ("left", "right"))
    ranks = (rng.random(len(real)) * (len(ordered) - (stop - start))).astype(np.intp)
    ranks = np.where(ranks < start, ranks, ranks + stop - start) % len(ordered)
    plain = np.arange(len(real)) % 4 == 1
    ranks[plain] = rng.random(len(real) // 4) * len(ordered)
    sizes = np.bincount(bin_cells(feature, ordered))
    cells = rng.choice(np.flatnonzero(sizes), len(real) // 4)
    ranks[::4] = np.cumsum(sizes)[cells] - 1 - rng.integers(sizes[cells])
    return ordered[ranks]


def _bits(flags: np.ndarray) -> int:
    return int.from_bytes(np.packbits(flags).tobytes())
