"""What follows from the rules chosen so far, directly or through other features."""

from functools import partial
from itertools import combinations

import numpy as np

from domcon_app.theory.learners.short.counts import Counts, Side, Sides, flags_of
from domcon_app.theory.learners.tuning import TUNING
from domcon_app.theory.rule import Relation


class Consequences:
    def __init__(self, counts: Counts) -> None:
        self._counts = counts
        self._starts = [span.start for span in counts.spans]
        self._allowed = np.ones(counts.pairs.shape, dtype=bool)
        """[cell, cell]: no rule keeps them apart."""
        self._possible: dict[tuple[int, int], np.ndarray] = {}
        self._possible_with_side: dict[Side, np.ndarray] = {}
        for span in counts.spans:
            self._allowed[span, span] = np.eye(span.stop - span.start)

    def add(self, form: Sides | Relation) -> None:
        self._possible.clear()
        self._possible_with_side.clear()
        if isinstance(form, Relation):
            self.add_arithmetic(form.features)
        elif len(form) == 2:
            first, second = self._cells(form)
            self._allowed[np.ix_(first, second)] = self._allowed[np.ix_(second, first)] = False

    def add_arithmetic(self, names: tuple[str, ...]) -> None:
        """Take a relation or formula on these features to forbid the cell pairs that no row has."""
        counts = self._counts
        # Arithmetic says nothing of missing values, so their cells are left out.
        spans = ((counts.spans[counts.schema.index(n)], counts.schema[n]) for n in names)
        present = [slice(span.start, span.stop - feature.has_missing) for span, feature in spans]
        for one, other in combinations(present, 2):
            self._allowed[one, other] = counts.pairs[one, other] > 0
            self._allowed[other, one] = self._allowed[one, other].T

    def still_allowed(self, sides: Sides, least: float, steps: int = TUNING.chain_steps) -> float:
        """The rows that chance would put in the part of a pair's box that is still allowed.

        Longer chains are followed only if one step leaves at least `least` of them.
        """
        first, second = sorted(self._cells(sides), key=len)
        with_second = self._allowed[second]
        expected = self._expected(first, second) * with_second[:, first].T
        for possible_with in (self._allowed.__getitem__, partial(self._possible_with, steps=steps)):
            for at in np.flatnonzero(expected.any(axis=1)):
                shared = with_second & possible_with(first[at])
                expected[at] *= np.logical_or.reduceat(shared, self._starts, axis=1).all(axis=1)
            if expected.sum() < least:
                break
        return float(expected.sum())

    def significant_only_by_overlap(self, sides: Sides, least: float) -> bool:
        """A pair's box is not significant without the part that other rules already forbid."""
        first, second = self._cells(sides)
        expected = self._expected(first, second)
        own = expected[self._allowed[np.ix_(first, second)]].sum()
        return bool(own < min(least, expected.sum() / 2))

    def _expected(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        totals = self._counts.totals
        return np.outer(totals[first], totals[second] / self._counts.rows)

    def _possible_with(self, cell: int, steps: int) -> np.ndarray:
        """[cell]: still possible in a row with this one, once each feature narrows the others."""
        if (cell, steps) in self._possible:
            return self._possible[cell, steps]
        possible = self._possible[cell, steps] = self._allowed[cell].copy()
        for _ in range(steps):
            before = possible.sum()
            narrowed = ~np.logical_and.reduceat(possible, self._starts)
            for position in np.flatnonzero(narrowed).tolist():
                span = self._counts.spans[position]
                if (side := (position, possible[span].tobytes())) not in self._possible_with_side:
                    self._possible_with_side[side] = self._allowed[span][possible[span]].any(axis=0)
                possible &= self._possible_with_side[side]
            if possible.sum() == before:
                break
        return possible

    def _cells(self, sides: Sides) -> list[np.ndarray]:
        return [self._starts[side[0]] + np.flatnonzero(flags_of(side)) for side in sides]
