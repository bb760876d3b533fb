"""What follows from the rules chosen so far, directly or through other features."""

from functools import partial
from itertools import combinations

import numpy as np

from domcon_app.theory.learners.short.counts import Counts, Side, Sides, flags_of
from domcon_app.theory.learners.tuning import TUNING
from domcon_app.theory.rule import Relation


class Chains:
    def __init__(self, counts: Counts) -> None:
        self._counts = counts
        self._starts = [span.start for span in counts.spans]
        self._allowed = np.ones(counts.pairs.shape, dtype=bool)
        """[cell, cell]: no rule keeps them apart."""
        self._possible: dict[tuple[int, int], np.ndarray] = {}
        self._beside_side: dict[Side, np.ndarray] = {}
        for span in counts.spans:
            self._allowed[span, span] = np.eye(span.stop - span.start)

    def add(self, form: Sides | Relation) -> None:
        self._possible.clear()
        self._beside_side.clear()
        if isinstance(form, Relation):
            self.tie(form.features)
        elif len(form) == 2:
            first, second = self._cells(form)
            self._allowed[np.ix_(first, second)] = self._allowed[np.ix_(second, first)] = False

    def tie(self, names: tuple[str, ...]) -> None:
        """Cells of numbers that never meet are taken to be kept apart by their arithmetic."""
        counts = self._counts
        # Arithmetic passes any gap, so the cells of missing values are left out.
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
        for beside in (self._allowed.__getitem__, partial(self._beside, steps=steps)):
            for at in np.flatnonzero(expected.any(axis=1)):
                shared = with_second & beside(first[at])
                expected[at] *= np.logical_or.reduceat(shared, self._starts, axis=1).all(axis=1)
            if expected.sum() < least:
                break
        return float(expected.sum())

    def owes_to_others(self, sides: Sides, least: float) -> bool:
        """A pair's box owes its significance to a part that other rules on the pair forbid."""
        first, second = self._cells(sides)
        expected = self._expected(first, second)
        own = expected[self._allowed[np.ix_(first, second)]].sum()
        return bool(own < min(least, expected.sum() / 2))

    def _expected(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        totals = self._counts.totals
        return np.outer(totals[first], totals[second] / self._counts.rows)

    def _beside(self, cell: int, steps: int) -> np.ndarray:
        """[cell]: still possible in a row with this one, once each feature narrows the others."""
        if (cell, steps) in self._possible:
            return self._possible[cell, steps]
        possible = self._possible[cell, steps] = self._allowed[cell].copy()
        for _ in range(steps):
            before = possible.sum()
            narrowed = ~np.logical_and.reduceat(possible, self._starts)
            for position in np.flatnonzero(narrowed).tolist():
                span = self._counts.spans[position]
                if (side := (position, possible[span].tobytes())) not in self._beside_side:
                    self._beside_side[side] = self._allowed[span][possible[span]].any(axis=0)
                possible &= self._beside_side[side]
            if possible.sum() == before:
                break
        return possible

    def _cells(self, sides: Sides) -> list[np.ndarray]:
        return [self._starts[side[0]] + np.flatnonzero(flags_of(side)) for side in sides]
