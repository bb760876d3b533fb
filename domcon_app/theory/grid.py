"""Rules compiled for speed: their cut points make a grid of cells, and each cell a bit mask."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from domcon_app.common.errors import DomconError
from domcon_app.data.bins import cells_between
from domcon_app.data.schema import Feature, Schema
from domcon_app.theory.derived import Derived
from domcon_app.theory.rule import (
    Box,
    Categories,
    Formula,
    Literal,
    Numbers,
    Relation,
    Rule,
    is_fraction,
)

# Rows are checked in blocks whose masks stay in the processor's cache.
BLOCK_WORDS = 1 << 18


@dataclass(frozen=True, eq=False)
class Axis:
    """One feature's cells: its categories, or the stretches between cuts. The last is "missing"."""

    feature: Feature
    thresholds: np.ndarray
    inside: np.ndarray
    """[cell, box]: the cell is within the box's side, or the box has no side on this feature."""
    mentioned: np.ndarray
    """[box]: the box has a side on this feature."""
    whole: np.ndarray
    """[box]: the box also rejects fractions."""

    @classmethod
    def of(cls, feature: Feature, sides: dict[int, Literal], boxes: int) -> "Axis":
        if any(isinstance(side, Categories) != feature.categorical for side in sides.values()):
            raise _wrong_kind(feature)
        numeric = [side for side in sides.values() if isinstance(side, Numbers)]
        cuts = np.unique([cut for side in numeric for cut in side.thresholds])
        cuts = cuts[np.isfinite(cuts)]
        samples = np.arange(len(feature.values)) if feature.categorical else [-np.inf, *cuts]
        probes = np.append(samples, np.nan)
        inside = np.ones((len(probes), boxes), dtype=bool)
        mentioned, whole = np.zeros((2, boxes), dtype=bool)
        for box, side in sides.items():
            mentioned[box] = True
            if isinstance(side, Numbers):
                inside[:, box], whole[box] = side.covers(probes), side.fractions
            else:
                inside[:, box] = side.matches(feature, probes)
        return cls(feature, cuts, inside, mentioned, whole)

    def __len__(self) -> int:
        return len(self.inside)

    def cells(self, column: np.ndarray) -> np.ndarray:
        if self.feature.categorical:
            return np.where(np.isnan(column), len(self) - 1, column).astype(np.intp)
        return cells_between(self.thresholds, column)

    def extent(self) -> tuple[np.ndarray, np.ndarray]:
        """The first and last recordable value of each cell but "missing". First is past last in
        a cell that holds none, such as the one between `<= 3` and `>= 4` of whole numbers."""
        if self.feature.categorical:
            codes = np.arange(len(self.feature.values), dtype=float)
            return codes, codes
        first = self.feature.round_up(self.thresholds)
        last = self.feature.last_below(self.thresholds)
        return np.append(-np.inf, first), np.append(last, np.inf)


class Grid:
    """Checks rows that are coded by `schema`. It need not be the schema the rules came from."""

    def __init__(
        self,
        rules: Sequence[Rule],
        schema: Schema,
        near: Sequence[Formula] = (),
        refuted: frozenset[str] = frozenset(),
    ) -> None:
        """`near` formulas reject no row, but work out features where a real row keeps them.

        `refuted` has the ids of formulas that most real rows break. They give way to any other.
        """
        self.schema, self.near, self.refuted = schema, tuple(near), refuted
        self.boxes = tuple(rule for rule in rules if isinstance(rule, Box))
        self.relations = tuple(rule for rule in rules if isinstance(rule, Relation))
        self.formulas = tuple(rule for rule in rules if isinstance(rule, Formula))
        self._arithmetic: tuple[Rule, ...] = (*self.relations, *self.formulas)
        self.rules: tuple[Rule, ...] = (*self.boxes, *self._arithmetic)
        for side in (side for formula in (*self.formulas, *near) for side in formula.when):
            if isinstance(side, Categories) != schema[side.feature].categorical:
                raise _wrong_kind(schema[side.feature])
        for name in {name for relation in self.relations for name in relation.features}:
            if schema[name].categorical:
                raise _wrong_kind(schema[name])
        sides: list[dict[int, Literal]] = [{} for _ in schema.features]
        for number, box in enumerate(self.boxes):
            for literal in box.literals:
                sides[schema.index(literal.feature)][number] = literal
        self.axes = tuple(
            Axis.of(feature, own, len(self.boxes))
            for feature, own in zip(schema.features, sides, strict=True)
        )
        self._masks = [
            (position, axis, pack(axis.inside), pack(axis.whole) if axis.whole.any() else None)
            for position, axis in enumerate(self.axes)
            if sides[position]
        ]

    @cached_property
    def derived(self) -> Derived:
        formulas = sorted((*self.formulas, *self.near), key=lambda one: one.id in self.refuted)
        return Derived(formulas, self.schema)

    @cached_property
    def plain(self) -> "Grid":
        """Its boxes and relations alone, which keep their numbers."""
        if not self.formulas and not self.near:
            return self
        return Grid((*self.boxes, *self.relations), self.schema)

    def without(self, dropped: np.ndarray) -> "Grid":
        """Without the rules that are flagged, in the order of `rules`."""
        if not dropped.any():
            return self
        kept = [rule for rule, gone in zip(self.rules, dropped, strict=True) if not gone]
        return Grid(kept, self.schema, self.near, self.refuted)

    @cached_property
    def members(self) -> np.ndarray:
        """[rule, feature]: the rule names the feature."""
        members = np.zeros((len(self.rules), len(self.schema)), dtype=bool)
        for number, rule in enumerate(self.rules):
            members[number, list(map(self.schema.index, rule.features))] = True
        return members

    def valid(self, rows: np.ndarray, waived: np.ndarray | None = None) -> np.ndarray:
        """[row]: no rule is broken, other than those that are `waived`, which is [row, rule]."""
        valid = np.ones(len(rows), dtype=bool)
        for block, bits in self._box_bits(rows):
            valid[block] = ~bits.any(axis=1)
        for rule in self._arithmetic:
            valid &= ~rule.broken(self.schema, rows)
        if waived is not None and (again := np.flatnonzero(~valid & waived.any(axis=1))).size:
            valid[again] = ~(self.broken(rows[again]) & ~waived[again]).any(axis=1)
        return valid

    def broken(self, rows: np.ndarray) -> np.ndarray:
        """[row, rule] in the order of `rules`. For many rows, ask `valid` first."""
        broken = np.zeros((len(rows), len(self.rules)), dtype=bool)
        for block, bits in self._box_bits(rows):
            broken[block, : len(self.boxes)] = unpack(bits, len(self.boxes))
        for number, rule in enumerate(self._arithmetic, len(self.boxes)):
            broken[:, number] = rule.broken(self.schema, rows)
        return broken

    def _box_bits(self, rows: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        if not self.boxes:
            return
        every = pack(np.ones(len(self.boxes), dtype=bool))
        size = max(256, BLOCK_WORDS // len(every))
        for start in range(0, len(rows), size):
            block = slice(start, start + size)
            bits = np.tile(every, (len(rows[block]), 1))
            own = np.empty_like(bits)
            for position, axis, masks, whole in self._masks:
                column = rows[block, position]
                masks.take(axis.cells(column), axis=0, out=own, mode="clip")
                if whole is not None and (fractions := is_fraction(column)).any():
                    own[fractions] |= whole
                bits &= own
            yield block, bits


def pack(flags: np.ndarray) -> np.ndarray:
    """The last axis of booleans as 64-bit words."""
    padded = np.zeros((*flags.shape[:-1], -(-flags.shape[-1] // 64) * 64), dtype=bool)
    padded[..., : flags.shape[-1]] = flags
    return np.packbits(padded, axis=-1, bitorder="little").view(np.uint64)


def unpack(words: np.ndarray, count: int) -> np.ndarray:
    octets = np.ascontiguousarray(words).view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=count, bitorder="little").view(bool)


def _wrong_kind(feature: Feature) -> DomconError:
    here, there = ("categories", "numbers") if feature.categorical else ("numbers", "categories")
    return DomconError(f'"{feature.name}" holds {here} here, but a rule treats it as {there}.')
