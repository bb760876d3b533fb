"""A tree ensemble in a programme: one leaf of each tree, which must agree with the record.

This is the formulation of Kantchelian and others, over the leaves within reach. A
split's row counts every leaf of its tree that lies on its side, not only those below it, which
makes the linear relaxation tighter.
"""

from collections.abc import Sequence

import numpy as np

from domcon_app.adversary.arrays import runs
from domcon_app.adversary.proof.bounds import SOLVER_MARGIN, Formulation
from domcon_app.adversary.proof.regions import Regions
from domcon_app.models.ensemble import Ensemble
from domcon_app.theory.solve.milp import RecordProgram
from domcon_app.theory.solve.relaxation import Affine


class LeafFormulation(Formulation):
    def __init__(
        self, ensemble: Ensemble, region: Regions, open_: np.ndarray, rival: int, against: int
    ) -> None:
        """`open_` is [node, side]: some of the region lies on it."""
        self.ensemble, self.rival = ensemble, rival
        nodes, trees = ensemble.roots, np.arange(len(ensemble.roots))
        # A path lists 2 * node + side at each split that could go either way, and else -1.
        paths = np.full((len(nodes), ensemble.depth), -1)
        for level in range(ensemble.depth):
            ways = open_[nodes]
            ways[ensemble.leaf[nodes]] = True, False
            at, side = np.nonzero(ways)
            paths = paths[at]
            paths[:, level] = np.where(ways.all(axis=1)[at], 2 * nodes[at] + side, -1)
            nodes, trees = ensemble.children[nodes[at], side], trees[at]
        # A leaf is left out if the rival loses with it even beside every other tree's best leaf.
        values = ensemble.values[nodes, rival] - ensemble.values[nodes, against]
        best = np.maximum.reduceat(values, np.flatnonzero(np.diff(trees, prepend=-1)))
        spare = best.sum() + ensemble.base[rival] - ensemble.base[against]
        spare += 2 * ensemble.rounding[[rival, against]].sum()
        kept = best[trees] - values <= max(spare, 0.0)
        self.nodes, self.trees, self.paths = nodes[kept], trees[kept], paths[kept]
        self.cuts = [np.zeros(0) for _ in ensemble.cuts]
        splits = np.unique(self.paths[self.paths >= 0] // 2)
        for number in np.unique(ensemble.ordering[splits]).tolist():
            at, ranks = ensemble.orderings[number]
            if not ensemble.schema.categorical[at]:
                used = np.unique(ensemble.rank[splits[ensemble.ordering[splits] == number]])
                changes = np.diff(used.searchsorted(ranks[:-1], side="right")) != 0
                self.cuts[at] = np.union1d(self.cuts[at], ensemble.cuts[at][changes])

    def add_leads(self, program: RecordProgram, others: Sequence[int]) -> list[Affine]:
        ensemble, starts = self.ensemble, np.flatnonzero(np.diff(self.trees, prepend=-1))
        self.picks = program.add_variables(np.zeros(len(self.nodes)), 1.0)
        program.add_rows(self.trees, self.picks, 1.0, np.ones(len(starts)), np.ones(len(starts)))
        leaf, level = np.nonzero(self.paths >= 0)
        if len(leaf):
            self._add_sides(program, leaf, *np.divmod(self.paths[leaf, level], 2))
        leads = []
        for other in others:
            values = ensemble.values[self.nodes, self.rival] - ensemble.values[self.nodes, other]
            best = np.maximum.reduceat(values, starts)
            swing = (best - np.minimum.reduceat(values, starts)).sum()
            top = best.sum() + ensemble.base[self.rival] - ensemble.base[other]
            top += ensemble.rounding[[self.rival, other]].sum() + SOLVER_MARGIN * swing
            leads.append(Affine.of(program, self.picks, values - best[self.trees], top))
        return leads

    def cut_off(self, program: RecordProgram, record: np.ndarray) -> bool:
        picked = self.picks[np.isin(self.nodes, self.ensemble.leaves(record[None]))]
        if len(picked) == len(self.ensemble.roots):
            program.add_row(picked, high=len(picked) - 1)
        return len(picked) == len(self.ensemble.roots)

    def _add_sides(
        self, program: RecordProgram, leaf: np.ndarray, node: np.ndarray, side: np.ndarray
    ) -> None:
        """The leaves on one side of a split are picked only if the record is on that side."""
        ensemble, wide = self.ensemble, 2 * int(self.ensemble.rank.max()) + 2
        ordering, rank = ensemble.ordering[node].astype(np.int64), ensemble.rank[node]
        splits, split = np.unique(ordering * wide + rank, return_inverse=True)
        lefts = np.concatenate(
            [
                self._lefts(program, number, splits[splits // wide == number] % wide)
                for number in np.unique(ordering).tolist()
            ]
        )
        # Within a tree, an ordering and a side, the rows are sorted so that each implies the next.
        group = (self.trees[leaf] * len(ensemble.orderings) + ordering) * 2 + side
        keys = group * wide + np.where(side, wide - 1 - rank, rank)
        keys, sample, row = np.unique(keys, return_index=True, return_inverse=True)
        order = np.lexsort((row, leaf))
        leaf, row, group = leaf[order], row[order], group[order]
        strictest = np.append(True, (np.diff(leaf) != 0) | (np.diff(group) != 0))
        ends = keys.searchsorted((group[strictest] + 1) * wide)
        entry, rows = runs(row[strictest], ends - row[strictest])
        program.add_rows(
            np.append(rows, np.arange(len(keys))),
            np.append(self.picks[leaf[strictest][entry]], lefts[split[sample]]),
            np.append(np.ones(len(rows)), 2.0 * side[sample] - 1),
            np.full(len(keys), -np.inf),
            side[sample].astype(float),
        )

    def _lefts(self, program: RecordProgram, ordering: int, ranks: np.ndarray) -> np.ndarray:
        """For each of these rising ranks, a variable that is 1 where the record is below it."""
        at, by_cell = self.ensemble.orderings[ordering]
        pieces, lefts = program.pieces[at], program.add_binaries(len(ranks))
        step = ranks.searchsorted(by_cell[self.ensemble.cells(at, pieces.first)], side="right")
        each, below = np.arange(len(ranks)), step < len(ranks)
        program.add_rows(
            np.concatenate([each, each[1:], step[below]]),
            np.concatenate([lefts, lefts[:-1], pieces.picks[below]]),
            np.append(np.ones(len(ranks)), -np.ones(len(ranks) - 1 + below.sum())),
            *np.zeros((2, len(ranks))),
        )
        return lefts
