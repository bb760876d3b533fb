"""The sides that a box may have on one feature, and what each costs in evidence and in words."""

import math
from collections.abc import Iterator

import numpy as np

from domcon_app.data.bins import bin_count, single_valued
from domcon_app.theory.learners.short.counts import Counts
from domcon_app.theory.learners.tuning import TUNING


class SideShapes:
    """Sides are rows of flags, one for each cell of the feature.

    A cut is natural when it sets apart the value at an end of the range, as `bytes = 0` does.
    People write such cuts without looking at the rows, so they need less evidence than others.
    """

    def __init__(self, counts: Counts, position: int) -> None:
        self._counts = counts
        self.feature = counts.schema.features[position]
        self.totals = counts.totals[counts.spans[position]]
        self.bins = bin_count(self.feature)
        self.present = np.arange(len(self.totals)) < self.bins
        """[cell]: it is not the cell of missing values."""
        self._natural = np.zeros(max(0, self.bins - 1), dtype=bool)
        """[cut]: between a bin and the next."""
        if self.bins > 1 and not self.feature.categorical:
            single = single_valued(self.feature)
            self._natural[0] = single[0] and self.feature.low in (-1, 0, 1)
            self._natural[-1] |= single[-1] and self.totals[self.bins - 1] * 100 >= counts.rows

    def plain(self) -> np.ndarray:
        """One cell; all categories but a common one; everything below or above a cut."""
        totals, present, single = self.totals, self.present, np.eye(len(self.totals), dtype=bool)
        if self.feature.categorical:
            wider = ~single[: self.bins][totals[: self.bins] * 10 >= totals.sum()]
        else:
            below = np.tri(self.bins, len(totals), dtype=bool)
            wider = np.vstack([below, ~below])
        flags = np.vstack([single, wider & present, present])
        if self.feature.categorical:
            flags &= totals > 0
        sizes = flags @ totals
        useful = flags[(sizes >= TUNING.own_evidence) & (sizes < totals.sum())]
        distinct = {own.tobytes(): number for number, own in enumerate(useful)}
        return useful[list(distinct.values())]

    def families(self, flags: np.ndarray) -> np.ndarray:
        """[side]: the first of those with an arbitrary cut that reach the same end, or itself."""
        families = np.arange(len(flags))
        if not self.feature.categorical:
            free = self._arbitrary(flags).any(axis=1)
            ends = flags[:, 0] + 2 * flags[:, self.bins - 1]
            for end in np.unique(ends[free]):
                members = free & (ends == end)
                families[members] = members.argmax()
        return families

    def forbidden(self, empty: np.ndarray, expected: np.ndarray) -> Iterator[np.ndarray]:
        """The ways to make a side of each premise's empty cells, each as [premise, cell]."""
        present = self.present
        if self.feature.has_missing:
            yield empty & ~present
        empty = empty & present
        if self.feature.categorical:
            every, well_attested = empty & (expected > 0), empty & (expected >= TUNING.own_evidence)
            yield every
            yield well_attested & (well_attested != every).any(axis=1, keepdims=True)
            return
        low = np.logical_and.accumulate(empty, axis=1)
        high = np.logical_and.accumulate((empty | ~present)[:, ::-1], axis=1)[:, ::-1] & present
        inner = empty & ~low & ~high
        run = np.cumsum(~empty, axis=1)
        heaviest = np.take_along_axis(run, (expected * inner).argmax(axis=1)[:, None], axis=1)
        both = (low | high) & low[:, :1] & high[:, self.bins - 1, None]
        yield from (low, high, both, inner & (run == heaviest))
        for run, end, step in ((low, 0, 1), (high, self.bins - 1, -1)):
            if self.bins > 2 and self._natural[min(0, step)]:
                yield run[:, end + step, None] & (np.arange(len(present)) == end)

    def log_alternatives(self, flags: np.ndarray) -> np.ndarray:
        """[side]: the log of how many sides as simple as it the feature has."""
        cells = int(np.count_nonzero(self.totals))
        if self.feature.categorical:
            return self._counts.log_choose(cells, np.minimum(flags.sum(axis=1), cells))
        free = self._arbitrary(flags).sum(axis=1)
        return math.log(2) + free * math.log(cells)

    def risk(self, flags: np.ndarray, within: np.ndarray, exceptions: np.ndarray) -> np.ndarray:
        """[side]: given the rows that meet the other sides, how many more would cross its borders.

        Were the only row of a bordering cell left out, the box would have grown over that cell and
        been wrong (the Good-Turing estimate). Many rows there make a firm border.
        """
        borders = ~flags
        if not self.feature.categorical:
            free = self._arbitrary(flags)
            beside = np.zeros_like(flags)
            beside[:, : self.bins - 1] = free
            beside[:, 1 : self.bins] |= free
            borders &= beside
        weakness = np.minimum(1, (1 + exceptions[:, None]) / np.maximum(within, 1))
        return (weakness * (borders & (within > 0))).sum(axis=1)

    def grown(self, flags: np.ndarray, within: np.ndarray) -> np.ndarray:
        """A numeric side with its arbitrary cuts moved out over the empty bins beside them."""
        flags = flags.copy()
        for cut in np.flatnonzero(self._arbitrary(flags)).tolist():
            cell, step = (cut + 1, 1) if flags[cut] else (cut, -1)
            while 0 <= cell < self.bins and not flags[cell] and not within[cell]:
                flags[cell] = True
                cell += step
        return flags

    def words(self, flags: np.ndarray) -> tuple[int, int]:
        """The values or cuts that the side names beyond one, and its cuts that are not natural."""
        inside = int(flags[: self.bins].sum())
        named, free = min(inside, self.bins - inside), 0
        if not self.feature.categorical:
            cuts = self._cuts(flags)
            named, free = int(cuts.sum()), int((cuts & ~self._natural).sum())
        return max(0, named - 1), free

    def _arbitrary(self, flags: np.ndarray) -> np.ndarray:
        return self._cuts(flags) & ~self._natural

    def _cuts(self, flags: np.ndarray) -> np.ndarray:
        return flags[..., 1 : self.bins] != flags[..., : self.bins - 1]
