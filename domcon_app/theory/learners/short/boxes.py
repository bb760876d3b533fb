"""Empty boxes over two and three features, and boxes that are nearly empty.

A candidate starts as an "if" of one or two plain sides. The counts of the rows that meet it give
the "then" on every other feature at once: the cells that those rows never reach.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from domcon_app.common.progress import Progress, part
from domcon_app.data.bins import bin_count
from domcon_app.data.schema import Feature
from domcon_app.theory.learners.short.counts import Counts, Side, Sides, flags_of
from domcon_app.theory.learners.short.candidate import FALSE_RULES, NEAR_RATIO, Candidate, most_exceptions

# A rare cell joins a side only if this many of its own rows were expected in the box.
OWN_EVIDENCE = 3.0
# The "if"s of two sides that are tried: so many a feature, and so many in all.
PREMISES_A_FEATURE = 100
MOST_PREMISES = 2500


@dataclass(frozen=True, eq=False)
class _Premises:
    sides: list[Sides]
    features: np.ndarray
    """[premise, side]"""
    sizes: np.ndarray
    within: np.ndarray
    """[premise, cell]: the rows that meet it."""
    choices: np.ndarray
    """[premise]: the log of how many like it could have been picked on its features."""


class BoxSearch:
    def __init__(self, counts: Counts, features: int) -> None:
        """`features` counts the whole table's, of which `counts` may hold one group."""
        self._counts = counts
        self._features = features
        self._singles = self._single_premises()

    def pairs(self, progress: Progress) -> list[Candidate]:
        return list(self._boxes(self._singles, progress))

    def near_pairs(self, progress: Progress) -> list[Candidate]:
        return list(self._boxes(self._singles, progress, near=True))

    def triples(self, progress: Progress) -> list[Candidate]:
        """Boxes that are significant whichever side is taken as the "then": no pair explains them."""
        singles, chosen = self._singles, self._promising_pairs()
        if not len(chosen):
            return []
        sides = [singles.sides[first] + singles.sides[second] for first, second in chosen]
        within = np.empty((len(chosen), len(self._counts.totals)), dtype=np.float32)
        for number, premise in enumerate(sides):
            progress(0.8 * number / len(sides), "Searching triples of features")
            within[number] = self._counts.within(premise)
        features, choices = singles.features[chosen, 0], singles.choices[chosen].sum(axis=1)
        sizes = within[:, self._counts.spans[0]].sum(axis=1)
        premises = _Premises(sides, features, sizes, within, choices)
        return list(self._boxes(premises, part(progress, 0.8, 1), parents=chosen))

    def finished(self, sides: Sides, exceptions: int) -> Candidate:
        """The box with its "if" as wide as the rows allow and no idle category, and its risk."""
        counts, done, risk = self._counts, list(sides), 0.0
        for number, side in enumerate(sides):
            feature, span = counts.schema.features[side[0]], counts.spans[side[0]]
            others = (*done[:number], *done[number + 1 :])
            within = counts.within(others, span)
            flags, bins = flags_of(side).copy(), bin_count(feature)
            if not feature.categorical:
                walls = _grow(flags[:bins], within[:bins])
            elif number < len(sides) - 1:
                telling = counts.totals[span] * within.sum() >= OWN_EVIDENCE * counts.rows
                flags[:bins] |= (telling & (within == 0))[:bins]
                walls = within[telling & ~flags]
            else:
                walls = within[~flags]
            risk += float(_thinness(walls, exceptions).sum())
            done[number] = side[0], flags.tobytes()
        if len(done) > 2:
            for number in range(len(done)):
                done[number] = self._without_idle(done[number], done[:number] + done[number + 1 :])
        return Candidate(tuple(done), exceptions, risk)

    def _without_idle(self, side: Side, others: list[Side]) -> Side:
        """A triple's side without the cells that never meet one of the other sides anyway."""
        feature, span = self._counts.schema.features[side[0]], self._counts.spans[side[0]]
        if not feature.categorical:
            return side
        first, second = (self._counts.within((other,), span) > 0 for other in others)
        flags = flags_of(side)
        busy = flags & first & second
        return (side[0], busy.tobytes()) if 0 < busy.sum() <= (~flags).sum() else side

    def _single_premises(self) -> _Premises:
        counts = self._counts
        sides: list[Sides] = []
        sizes, within, choices = [], [], []
        for position, (feature, span) in enumerate(
            zip(counts.schema.features, counts.spans, strict=True)
        ):
            flags = _plain_sides(feature, counts.totals[span])
            sides += [((position, own.tobytes()),) for own in flags]
            sizes.append(flags @ counts.totals[span])
            within.append(flags.astype(np.float32) @ counts.pairs[span])
            choices += [math.log(max(1, len(flags)))] * len(flags)
        features = np.array([side[0] for (side,) in sides], dtype=int)[:, None]
        return _Premises(
            sides, features, np.concatenate(sizes), np.vstack(within), np.array(choices)
        )

    def _promising_pairs(self) -> np.ndarray:
        """[pair, 2] of single premises that meet far less often than chance would have it.

        Two sides of an empty triple make such a pair, unless something else fills it up.
        """
        counts, singles = self._counts, self._singles
        owners = [np.flatnonzero(singles.features[:, 0] == f) for f in range(len(counts.spans))]
        flags = [
            np.array([flags_of(singles.sides[n][0]) for n in own], np.float32) for own in owners
        ]
        least = math.log(self._features**2 / FALSE_RULES)
        most = min(MOST_PREMISES, PREMISES_A_FEATURE * len(owners)) * len(owners) // self._features
        found = []
        for second, (span, own) in enumerate(zip(counts.spans, owners, strict=True)):
            earlier = int(np.searchsorted(singles.features[:, 0], second))
            if not own.size or not earlier:
                continue
            both = singles.within[:earlier, span] @ flags[second].T
            expected = np.outer(singles.sizes[:earlier], singles.sizes[own]) / counts.rows
            shortfall = expected - both - both * np.log(expected / np.maximum(both, 1))
            rows, columns = np.nonzero((both >= least) & (both < expected) & (shortfall > 3))
            score, first = shortfall[rows, columns], singles.features[rows, 0]
            order = np.lexsort((-score, first))
            rank = np.arange(len(order)) - np.searchsorted(first[order], first[order])
            # Every dependent pair of features gets its turn before any gets many.
            score = np.sqrt(score[order]) / (1 + rank)
            best = np.argsort(-score, kind="stable")[:most]
            found.append(np.stack([score[best], rows[order][best], own[columns[order][best]]], 1))
        table = np.vstack([np.empty((0, 3)), *found])
        return table[np.argsort(-table[:, 0], kind="stable")[:most], 1:].astype(np.intp)

    def _boxes(
        self,
        premises: _Premises,
        progress: Progress,
        near: bool = False,
        parents: np.ndarray | None = None,
    ) -> Iterator[Candidate]:
        counts, singles = self._counts, self._singles
        width = premises.features.shape[1] + 1
        tried = math.log(max(1, math.comb(self._features, width)) / FALSE_RULES)
        for target, (feature, span) in enumerate(
            zip(counts.schema.features, counts.spans, strict=True)
        ):
            progress(target / len(counts.spans), "Searching for empty boxes")
            totals, within = counts.totals[span], premises.within[:, span]
            expected = np.outer(premises.sizes, totals / counts.rows)
            empty = within * NEAR_RATIO <= expected if near else within == 0
            asked = np.flatnonzero((premises.features != target).all(axis=1) & empty.any(axis=1))
            for flags in _forbidden_sides(feature, empty[asked], expected[asked]):
                size, inside = flags @ totals, (flags * within[asked]).sum(axis=1)
                needed = tried + premises.choices[asked] + self._choices(feature, flags, totals)
                surprise = counts.surprise(premises.sizes[asked], size, inside)
                if parents is not None:
                    for one, other in (parents[asked].T, parents[asked].T[::-1]):
                        pair = (flags * singles.within[one, span]).sum(axis=1)
                        split = counts.surprise(pair, singles.sizes[other], inside)
                        surprise = np.minimum(surprise, split)
                fits = (inside > 0) & (inside <= most_exceptions(counts.rows)) if near else True
                kept = np.flatnonzero((surprise >= needed) & (size < counts.rows) & fits)
                flags, inside = flags[kept], inside[kept]
                walls = np.where(_borders(feature, flags), within[asked[kept]], 0)
                risks = _thinness(walls, inside[:, None]).sum(axis=1).tolist()
                for number, own, broken, risk in zip(
                    asked[kept], flags, inside, risks, strict=True
                ):
                    side = target, own.tobytes()
                    yield Candidate((*premises.sides[number], side), int(broken), risk)

    def _choices(self, feature: Feature, flags: np.ndarray, totals: np.ndarray) -> np.ndarray:
        """[side]: the log of how many sides like it the feature has."""
        cells = np.count_nonzero(totals)
        if feature.categorical:
            return self._counts.log_choose(np.asarray(cells), flags.sum(axis=1))
        cuts = np.count_nonzero(np.diff(flags), axis=1)
        return math.log(cells) * np.maximum(cuts, 1)


def _plain_sides(feature: Feature, totals: np.ndarray) -> np.ndarray:
    """[side, cell]: one cell; all categories but a common one; everything below or above a cut."""
    bins, single = bin_count(feature), np.eye(len(totals), dtype=bool)
    present = np.arange(len(totals)) < bins
    if feature.categorical:
        wider = ~single[:bins][totals[:bins] * 10 >= totals.sum()]
    else:
        below = np.tri(bins, len(totals), dtype=bool)
        wider = np.vstack([below, ~below])
    flags = np.vstack([single, wider & present, present])
    if feature.categorical:
        flags &= totals > 0
    sizes = flags @ totals
    useful = flags[(sizes >= OWN_EVIDENCE) & (sizes < totals.sum())]
    distinct = {own.tobytes(): number for number, own in enumerate(useful)}
    return useful[list(distinct.values())]


def _forbidden_sides(
    feature: Feature, empty: np.ndarray, expected: np.ndarray
) -> Iterator[np.ndarray]:
    """The ways to make a side of each premise's empty cells, each as [premise, cell]."""
    bins = bin_count(feature)
    missing = (empty & (expected >= OWN_EVIDENCE))[:, bins:]
    if feature.has_missing:
        yield np.hstack([np.zeros_like(empty[:, :bins]), missing])
    empty, expected = empty[:, :bins], expected[:, :bins]
    if feature.categorical:
        every, telling = empty & (expected > 0), empty & (expected >= OWN_EVIDENCE)
        shapes = [every, telling & (telling != every).any(axis=1, keepdims=True)]
    else:
        low = np.logical_and.accumulate(empty, axis=1)
        high = np.logical_and.accumulate(empty[:, ::-1], axis=1)[:, ::-1]
        both = (low | high) & low[:, :1] & high[:, -1:]
        inner = empty & ~low & ~high
        run = np.cumsum(~empty, axis=1)
        heaviest = np.take_along_axis(run, (expected * inner).argmax(axis=1)[:, None], axis=1)
        shapes = [low, high, both, inner & (run == heaviest)]
    for flags in shapes:
        yield np.hstack([flags, missing & flags.any(axis=1, keepdims=True)])


def _borders(feature: Feature, flags: np.ndarray) -> np.ndarray:
    """[side, cell]: the cells that the side would have taken in, had they been empty."""
    if feature.categorical:
        return ~flags
    bins, beside = bin_count(feature), np.zeros_like(flags)
    beside[:, 1:bins] |= flags[:, : bins - 1]
    beside[:, : bins - 1] |= flags[:, 1:bins]
    return beside & ~flags


def _thinness(walls: np.ndarray, exceptions: np.ndarray | int) -> np.ndarray:
    """The risk that each bordering cell adds. Were its only row left out, the box would have grown
    over it and been wrong (the Good-Turing estimate); many rows there make a real wall."""
    return np.where(walls > 0, np.minimum(1, (1 + exceptions) / np.maximum(walls, 1)), 0)


def _grow(flags: np.ndarray, within: np.ndarray) -> np.ndarray:
    """Stretch runs of bins over their empty neighbours, in place; gives the rows that stop them."""
    walls = []
    ends = np.flatnonzero(flags[1:] != flags[:-1]).tolist()
    for cell, step in [(end + 1, 1) if flags[end] else (end, -1) for end in ends]:
        while 0 <= cell < len(flags) and not flags[cell] and not within[cell]:
            flags[cell] = True
            cell += step
        if 0 <= cell < len(flags) and not flags[cell]:
            walls.append(within[cell])
    return np.array(walls)
