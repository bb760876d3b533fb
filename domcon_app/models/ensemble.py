"""The one type that every library's trees, and a binned scorecard, are read into.

The trees split the table's own features. Whatever a library does before it compares (scaling,
filling gaps, coding categories, rounding to single precision) is an `Input`, and is worked into
the cut points once, to the last bit.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from domcon_app.data.schema import Schema
from domcon_app.models.tree_inputs import Input, cells_of, least_values

# The units of rounding in single and in double precision.
SINGLE, DOUBLE = 2.0**-24, 2.0**-53
BLOCK_CELLS = 1 << 15


@dataclass(frozen=True, eq=False)
class Tree:
    """A library's tree over `Input`s, by node. The root is node 0."""

    input: np.ndarray
    """Negative at a leaf."""
    threshold: np.ndarray
    left: np.ndarray
    right: np.ndarray
    values: np.ndarray
    """[node, class]: what a leaf adds to each class's sum."""
    gap_left: np.ndarray | bool = False
    categories: Mapping[int, Sequence[float]] = field(default_factory=dict)
    """For the nodes that split by categories: the input's values that go left."""


class Ordering(NamedTuple):
    """A rank for each cell of a feature. Every split sends the lower ranks of one left."""

    feature: int
    ranks: np.ndarray


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Each class's sum is `base` plus one leaf's values from every tree."""

    schema: Schema
    cuts: tuple[np.ndarray, ...]
    """By feature: the least number of each cell but the first. The cells of a categorical feature
    are its categories. Either kind has one more cell at the end, for a gap."""
    orderings: tuple[Ordering, ...]
    roots: np.ndarray
    ordering: np.ndarray
    """[node]: a row goes left when its rank in this ordering is below the node's `rank`."""
    rank: np.ndarray
    children: np.ndarray
    """[node, 2]: left and right. A leaf is its own child."""
    values: np.ndarray
    base: np.ndarray
    shares: bool = False
    """The sums are in proportion to the probabilities, as in a forest. Otherwise, logits."""
    precision: float = DOUBLE
    """The unit of rounding when the library adds up."""

    @classmethod
    def of(
        cls,
        schema: Schema,
        inputs: Sequence[Input],
        trees: Iterable[Tree],
        base: np.ndarray,
        *,
        strict: bool = False,
        shares: bool = False,
        precision: float = DOUBLE,
    ) -> "Ensemble":
        """A value goes left when it is at most the threshold; if `strict`, when it is below."""
        tree, roots = _joined(list(trees), len(base))
        leaf = tree.input < 0
        # Among doubles, "at most t" is "below the next after t".
        threshold = tree.threshold if strict else np.nextafter(tree.threshold, np.inf)
        ordered = ~leaf
        ordered[list(tree.categories)] = False
        used = np.unique(tree.input[~leaf]).tolist()
        nodes = {one: np.flatnonzero(ordered & (tree.input == one)) for one in used}
        levels = {one: np.unique(threshold[nodes[one]]) for one in used}
        cuts = [np.zeros(0) for _ in schema.features]
        for one in used:
            if not schema.categorical[position := inputs[one].feature]:
                cuts[position] = np.union1d(cuts[position], inputs[one].crossings(levels[one]))
        known: dict[tuple[int, bytes], int] = {}

        def number(position: int, ranks: np.ndarray) -> int:
            return known.setdefault((position, ranks.astype(np.int32).tobytes()), len(known))

        ordering, rank = np.zeros((2, len(leaf)), dtype=np.int32)
        gap_left, seen = np.asarray(tree.gap_left), {}
        for one in used:
            position = inputs[one].feature
            seen[one] = inputs[one].values(least_values(schema.features[position], cuts[position]))
            ranks = levels[one].searchsorted(seen[one], side="right")
            rank[nodes[one]] = levels[one].searchsorted(threshold[nodes[one]]) + 1
            for goes_left, gap_rank in ((True, 0), (False, len(levels[one]))):
                if (own := nodes[one][gap_left[nodes[one]] == goes_left]).size:
                    ordering[own] = number(position, np.where(np.isnan(seen[one]), gap_rank, ranks))
        for node, members in tree.categories.items():
            one = int(tree.input[node])
            lefts = np.where(np.isnan(seen[one]), gap_left[node], np.isin(seen[one], list(members)))
            ordering[node], rank[node] = number(inputs[one].feature, ~lefts), 1
        if not known:
            number(0, np.zeros(len(least_values(schema.features[0], cuts[0]))))
        orderings = tuple(Ordering(at, np.frombuffer(ranks, np.int32)) for at, ranks in known)
        itself = np.arange(len(leaf))[:, None]
        children = np.where(leaf[:, None], itself, np.column_stack([tree.left, tree.right]))
        values, base = np.where(leaf[:, None], tree.values, 0.0), np.asarray(base, dtype=float)
        splits = (ordering, rank, children.astype(np.int32))
        return cls(schema, tuple(cuts), orderings, roots, *splits, values, base, shares, precision)

    @classmethod
    def scorecard(
        cls, schema: Schema, inputs: Sequence[Input], weights: np.ndarray, base: np.ndarray
    ) -> "Ensemble":
        """The sums `weights @ inputs + base`, of inputs that are constant between their breaks.
        Each feature becomes one tree, which looks its points up by its cell."""
        cells: list[Input] = []
        trees = []
        for position in sorted({one.feature for one in inputs}):
            feature = schema.features[position]
            own = [number for number, one in enumerate(inputs) if one.feature == position]
            cuts = np.unique(np.concatenate([inputs[number].breaks for number in own]))
            least = least_values(feature, cuts)
            points = sum(np.outer(inputs[at].values(least), weights[:, at]) for at in own)
            trees.append(_lookup(len(cells), np.nan_to_num(points)))
            cells.append(Input(position, partial(cells_of, feature, cuts)))
        return cls.of(schema, cells, trees, base, precision=DOUBLE * len(inputs))

    def shifted(self, shift: np.ndarray) -> "Ensemble":
        """The ensemble whose scores are higher by `shift`, class by class."""
        if not self.shares:
            return replace(self, base=self.base + shift)
        return replace(self, values=self.values * np.exp(shift), base=self.base * np.exp(shift))

    @cached_property
    def leaf(self) -> np.ndarray:
        """[node]"""
        return self.children[:, 0] == np.arange(len(self.children))

    @cached_property
    def rounding(self) -> np.ndarray:
        """[class]: the most that the library's own sum can differ from the exact one."""
        largest = np.maximum.reduceat(np.abs(self.values), self.roots).sum(axis=0)
        return (len(self.roots) + 4) * self.precision * (largest + np.abs(self.base) + 1.0)

    def cells(self, position: int, column: np.ndarray) -> np.ndarray:
        return cells_of(self.schema.features[position], self.cuts[position], column)

    def leaves(self, rows: np.ndarray) -> np.ndarray:
        """[row, tree]: the node at which the row ends."""
        used = {one.feature for one in self.orderings}
        cells = {position: self.cells(position, rows[:, position]) for position in used}
        ranks = np.column_stack([one.ranks[cells[one.feature]] for one in self.orderings])
        leaves = np.empty((len(rows), len(self.roots)), dtype=np.int32)
        size = max(1, BLOCK_CELLS // len(self.roots))
        for start in range(0, len(rows), size):
            own = ranks[start : start + size]
            starts = np.arange(0, own.size, own.shape[1], dtype=np.int32)[:, None]
            nodes = np.tile(self.roots, (len(own), 1))
            for _ in range(self.depth):
                right = own.take(starts + self.ordering.take(nodes)) >= self.rank.take(nodes)
                nodes = self.children.take(2 * nodes + right)
            leaves[start : start + size] = nodes
        return leaves

    def sums(self, rows: np.ndarray) -> np.ndarray:
        """[row, class]"""
        sums = np.tile(self.base, (len(rows), 1))
        size = max(1, 64 * BLOCK_CELLS // max(len(self.roots), len(self.orderings)))
        for start in range(0, len(rows), size):
            leaves = self.leaves(rows[start : start + size])
            for number, values in self._columns:
                sums[start : start + size, number] += values.take(leaves).sum(axis=1)
        return sums

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """[row, class]: logits or log-probabilities, as a model's scores are."""
        sums = self.sums(rows)
        if not self.shares:
            return sums
        return np.log(np.maximum(sums / sums.sum(axis=1, keepdims=True), 1e-300))

    def probes(self, rows: np.ndarray, most: int = 4000) -> np.ndarray:
        """Rows to compare with the original on: some of `rows`, with one feature put just below
        or on a cut point, in a category, or left blank where the table has gaps."""
        changes = []
        for position in sorted({one.feature for one in self.orderings}):
            feature, cuts = self.schema.features[position], self.cuts[position]
            values = [*cuts, *np.nextafter(cuts, -np.inf)]
            if feature.kind == "integer":
                values = [*np.ceil(cuts), *(np.ceil(cuts) - 1)]
            values += [*range(len(feature.values)), *[np.nan] * (8 * feature.has_missing)]
            changes += [(position, value) for value in values]
        if not changes:
            return rows[:most]
        rng = np.random.default_rng(0)
        positions, cells = rng.permutation(np.array(changes))[:most].T
        probes = rows[rng.integers(len(rows), size=len(cells))]
        probes[np.arange(len(probes)), positions.astype(np.intp)] = cells
        return probes

    @cached_property
    def depth(self) -> int:
        nodes, depth = self.roots, 0
        while (nodes := nodes[~self.leaf[nodes]]).size:
            nodes, depth = self.children[nodes].ravel(), depth + 1
        return depth

    @cached_property
    def _columns(self) -> list[tuple[int, np.ndarray]]:
        return [(number, own.copy()) for number, own in enumerate(self.values.T) if own.any()]


def _joined(trees: list[Tree], classes: int) -> tuple[Tree, np.ndarray]:
    """All the trees' nodes numbered as one, and the roots."""
    trees = trees or [_lookup(0, np.zeros((1, classes)))]
    sizes = [len(tree.input) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]], dtype=np.int32)

    def column(name: str, dtype: type) -> np.ndarray:
        parts = (np.broadcast_to(getattr(tree, name), len(tree.input)) for tree in trees)
        return np.concatenate([part.astype(dtype) for part in parts])

    left, right = (column(name, np.intp) + roots.repeat(sizes) for name in ("left", "right"))
    values = np.concatenate([tree.values for tree in trees], dtype=float)
    categories = {
        int(root + node): members
        for root, tree in zip(roots, trees, strict=True)
        for node, members in tree.categories.items()
    }
    splits = column("input", np.intp), column("threshold", float), left, right
    return Tree(*splits, values, column("gap_left", bool), categories), roots


def _lookup(number: int, points: np.ndarray) -> Tree:
    """A balanced tree that gives `points[value]` for the values 0, 1, ... of one input."""
    spans, left = [(0, len(points) - 1)], []
    for first, last in spans:
        left.append(len(spans))
        if first < last:
            spans += [(first, (first + last) // 2), ((first + last) // 2 + 1, last)]
    firsts, lasts = np.array(spans).T
    inputs, lefts = np.where(firsts < lasts, number, -1), np.array(left)
    return Tree(inputs, (firsts + lasts) // 2, lefts, lefts + 1, points[firsts])
