"""Empty boxes over two and three features, and boxes that are nearly empty.

A candidate starts as an "if" of one or two plain sides. The counts of the rows that meet it give
the "then" on every other feature at once: the cells that those rows never reach.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from domcon_app.common.progress import Progress, part
from domcon_app.theory.grid import pack
from domcon_app.theory.learners.short.candidate import Candidate, most_exceptions
from domcon_app.theory.learners.short.counts import Counts, Sides, flags_of
from domcon_app.theory.learners.short.shapes import SideShapes
from domcon_app.theory.learners.tuning import TUNING


@dataclass(frozen=True, eq=False)
class _Premises:
    sides: list[Sides]
    features: np.ndarray
    """[premise, side]"""
    sizes: np.ndarray
    """[premise]: the rows that meet it."""
    within: np.ndarray
    """[premise, cell]: the rows in the cell that meet it."""
    log_alternatives: np.ndarray
    """[premise]: the log of how many premises as simple as it there are on its features."""
    families: np.ndarray
    """[premise]: the same number for premises that differ only in where a cut lies."""


class BoxSearch:
    def __init__(self, counts: Counts, features: int) -> None:
        """`features` counts the whole table's, of which `counts` may hold one group."""
        self.counts = counts
        self.shapes = [SideShapes(counts, position) for position in range(len(counts.spans))]
        self._features = features
        self._plain = [own.plain() for own in self.shapes]
        self._singles = self._single_premises()

    def required_surprise(self, width: int) -> float:
        """The least for a box on `width` features, before its sides' `log_alternatives`."""
        return math.log(max(1, math.comb(self._features, width)) / TUNING.false_rules)

    def pairs(self, progress: Progress) -> list[Candidate]:
        return list(self._boxes(self._singles, progress))

    def near_pairs(self, progress: Progress) -> list[Candidate]:
        return list(self._boxes(self._singles, progress, near=True))

    def triples(self, progress: Progress) -> list[Candidate]:
        """Boxes that are significant whichever side is the "then": no pair explains them."""
        singles, chosen = self._singles, self._promising_pairs(part(progress, 0, 0.1))
        if not len(chosen):
            return []
        sides = [singles.sides[first] + singles.sides[second] for first, second in chosen]
        within = np.empty((len(chosen), len(self.counts.totals)), dtype=np.float32)
        for number, premise in enumerate(sides):
            progress(0.1 + 0.7 * number / len(sides), "Searching triples of features")
            within[number] = self.counts.within(premise)
        features = singles.features[chosen, 0]
        log_alternatives = singles.log_alternatives[chosen].sum(axis=1)
        sizes = within[:, self.counts.spans[0]].sum(axis=1)
        families = singles.families[chosen] @ [singles.families.max() + 1, 1]
        premises = _Premises(sides, features, sizes, within, log_alternatives, families)
        return list(self._boxes(premises, part(progress, 0.8, 1), parents=chosen))

    def widened(self, sides: Sides, exceptions: int) -> tuple[Sides, float]:
        """The box with its "if" as wide as the rows allow, and its risk."""
        counts, done, risk = self.counts, list(sides), 0.0
        for number, side in enumerate(sides):
            shapes, flags = self.shapes[side[0]], flags_of(side).copy()
            within = counts.within((*done[:number], *done[number + 1 :]), counts.spans[side[0]])
            if not shapes.feature.categorical:
                flags = shapes.grown(flags, within)
            elif number < len(sides) - 1:
                well_attested = shapes.totals * within.sum() >= TUNING.own_evidence * counts.rows
                if flags[shapes.present].any():
                    flags |= well_attested & (within == 0) & shapes.present
                within = within * well_attested
            risk += float(shapes.risk(flags[None], within, np.array([exceptions]))[0])
            done[number] = side[0], flags.tobytes()
        return tuple(done), risk

    def _single_premises(self) -> _Premises:
        sides: list[Sides] = []
        sizes, within, log_alternatives, families = [], [], [], []
        for position, (shapes, flags) in enumerate(zip(self.shapes, self._plain, strict=True)):
            families.append(len(sides) + shapes.families(flags))
            sides += [((position, own.tobytes()),) for own in flags]
            sizes.append(flags @ shapes.totals)
            within.append(flags.astype(np.float32) @ self.counts.pairs[self.counts.spans[position]])
            log_alternatives.append(shapes.log_alternatives(flags))
        features = np.array([side[0] for (side,) in sides], dtype=int)[:, None]
        return _Premises(
            sides, features, *map(np.concatenate, (sizes, within, log_alternatives, families))
        )

    def _promising_pairs(self, progress: Progress) -> np.ndarray:
        """[pair, 2] of single premises that meet far less often than chance would have it.

        Two sides of an empty triple are such a pair, unless other rows make up the shortfall.
        """
        counts, singles, group = self.counts, self._singles, len(self.shapes)
        most = (
            min(TUNING.most_premises, TUNING.premises_a_feature * group) * group // self._features
        )
        found = [np.empty((0, 3))]
        for second, (span, flags) in enumerate(zip(counts.spans, self._plain, strict=True)):
            progress(second / group, "Searching triples of features")
            earlier = int(np.searchsorted(singles.features[:, 0], second))
            both = singles.within[:earlier, span] @ flags.T.astype(np.float32)
            expected = np.outer(singles.sizes[:earlier], flags @ counts.totals[span]) / counts.rows
            shortfall = expected - both - both * np.log(expected / np.maximum(both, 1))
            rows, columns = np.nonzero(
                (both >= self.required_surprise(2))
                & (both < expected)
                & (shortfall > TUNING.own_evidence)
            )
            score, first = shortfall[rows, columns], singles.features[rows, 0]
            order = np.lexsort((-score, first))
            rank = np.arange(len(order)) - np.searchsorted(first[order], first[order])
            # Every dependent pair of features gets its turn before any gets many.
            score = np.sqrt(score[order]) / (1 + rank)
            best = np.argsort(-score, kind="stable")[:most]
            found.append(np.stack([score, rows[order], earlier + columns[order]], axis=1)[best])
        table = np.vstack(found)
        return table[np.argsort(-table[:, 0], kind="stable")[:most], 1:].astype(np.intp)

    def _boxes(
        self,
        premises: _Premises,
        progress: Progress,
        near: bool = False,
        parents: np.ndarray | None = None,
    ) -> Iterator[Candidate]:
        counts, singles = self.counts, self._singles
        needed = self.required_surprise(premises.features.shape[1] + 1) + premises.log_alternatives
        for target, (shapes, span) in enumerate(zip(self.shapes, counts.spans, strict=True)):
            progress(target / len(counts.spans), "Searching for empty boxes")
            within = premises.within[:, span]
            expected = np.outer(premises.sizes, shapes.totals / counts.rows)
            empty = within * TUNING.near_ratio <= expected if near else within == 0
            hopeful = (expected * empty).sum(axis=1) >= TUNING.own_evidence
            asked = np.flatnonzero((premises.features != target).all(axis=1) & hopeful)
            if not asked.size:
                continue
            within = within[asked]
            for flags in shapes.forbidden(empty[asked], expected[asked]):
                size, inside = flags @ shapes.totals, (flags * within).sum(axis=1)
                surprise = counts.surprise(premises.sizes[asked], size, inside)
                if parents is not None:
                    for one, other in (parents[asked].T, parents[asked].T[::-1]):
                        pair = (flags * singles.within[one, span]).sum(axis=1)
                        split = counts.surprise(pair, singles.sizes[other], inside)
                        surprise = np.minimum(surprise, split)
                margins = surprise - needed[asked] - shapes.log_alternatives(flags)
                fits = (inside > 0) & (inside <= most_exceptions(counts.rows)) if near else True
                kept = np.flatnonzero((margins >= 0) & (size < counts.rows) & fits)
                if not kept.size:
                    continue
                kept = kept[_widest(premises, asked[kept], flags[kept], inside[kept])]
                risks = shapes.risk(flags[kept], within[kept], inside[kept])
                for at, risk in zip(kept.tolist(), risks.tolist(), strict=True):
                    sides = *premises.sides[asked[at]], (target, flags[at].tobytes())
                    yield Candidate(sides, int(inside[at]), risk, float(margins[at]))


def _widest(
    premises: _Premises, asked: np.ndarray, flags: np.ndarray, exceptions: np.ndarray
) -> np.ndarray:
    """Of boxes that differ only in how far their "if" reaches, the position of the widest."""
    keys = np.column_stack(
        [premises.families[asked], exceptions.astype(int), pack(flags).view(int)]
    )
    order = np.lexsort([-premises.sizes[asked], *keys.T])
    return np.sort(order[np.append(True, np.diff(keys[order], axis=0).any(axis=1))])
