"""Valiant's algorithm without generate-and-test, on a tensor of cells with one axis a feature.

A clause picks a set of min(k, n - 1) of each feature's n cells. Its reject box is the product of
the cells that it does not pick, and it survives when that box holds no row.
"""

import math
from collections.abc import Iterable
from functools import cached_property
from itertools import chain, combinations

import numpy as np

from domcon_app.common.progress import Progress, quiet


def literal_count(cells: int, k: int) -> int:
    """The literals of a feature. A constant one counts 1: it stays out of the space."""
    return math.comb(cells, min(k, cells - 1)) if cells > 1 else 1


def clause_count(cells: Iterable[int], k: int) -> int:
    return math.prod(literal_count(count, k) for count in cells)


class Literals:
    """All literals of one feature, each listed by its own cells or by the others, if fewer."""

    def __init__(self, cells: int, k: int) -> None:
        picked = min(k, cells - 1)
        self.cells, self.by_others = cells, cells - picked <= picked
        self.single = picked == cells - 1
        """Literal i misses cell i and no other, as on any feature with two cells."""
        width = cells - picked if self.by_others else picked
        listed = chain.from_iterable(combinations(range(cells), width))
        self.listed = np.fromiter(listed, np.int32).reshape(-1, width)
        # Every cell is listed equally often, so this is a table too: [cell, n-th literal].
        by_cell = np.argsort(self.listed, axis=None, kind="stable")
        self.literals_of_cell = by_cell.reshape(cells, -1) // width

    def __len__(self) -> int:
        return len(self.listed)

    def picks(self, literal: int) -> list[int]:
        listed = self.listed[literal].tolist()
        return sorted(set(range(self.cells)) - set(listed)) if self.by_others else listed

    def missing(self, cell: int) -> np.ndarray:
        """[literal]: it does not pick the cell."""
        misses = np.full(len(self), not self.by_others)
        misses[self.literals_of_cell[cell]] = self.by_others
        return misses

    def by_literal(self, tensor: np.ndarray, axis: int) -> np.ndarray:
        """Along an axis of cells: for each literal, the sum over the cells that it misses."""
        return self._product(tensor, axis, self.listed)

    def by_cell(self, tensor: np.ndarray, axis: int) -> np.ndarray:
        """Along an axis of literals: for each cell, the sum over the literals that miss it."""
        return self._product(tensor, axis, self.literals_of_cell)

    def _product(self, tensor: np.ndarray, axis: int, table: np.ndarray) -> np.ndarray:
        if self.single:
            return tensor
        before, after = tensor.shape[:axis], tensor.shape[axis + 1 :]
        flat = tensor.reshape(math.prod(before), tensor.shape[axis], -1)
        if table.shape[1] <= len(table):
            sums = sum(flat.take(column, axis=1).astype(np.int32) for column in table.T)
        else:
            sums = np.stack([flat.take(row, axis=1).sum(1, np.int32) for row in table], axis=1)
        if not self.by_others:
            sums = flat.sum(1, np.int32, keepdims=True) - sums
        return np.reshape(sums, (*before, len(table), *after))


class Survivors:
    """The clauses that every row satisfies, given which cells hold a row."""

    def __init__(self, occupied: np.ndarray, k: int, progress: Progress = quiet) -> None:
        self.literals = [Literals(cells, k) for cells in occupied.shape]
        refuted = occupied
        for axis, literals in enumerate(self.literals):
            progress(axis / occupied.ndim, "Testing the clauses")
            refuted = literals.by_literal(refuted, axis).astype(bool, copy=False)
        self.clauses = ~refuted
        """[literal, ...]: the clause survives."""
        self._progress = progress

    @cached_property
    def _stages(self) -> list[np.ndarray]:
        """The n-th has cells on its first n axes: a survivor with those literals misses them."""
        stages = [self.clauses]
        for axis, literals in enumerate(self.literals):
            self._progress(1.0, "Testing the clauses")
            stages.append(literals.by_cell(stages[-1], axis).astype(bool, copy=False))
        return stages

    @property
    def rejected(self) -> np.ndarray:
        """[cell, ...]: it breaks a clause."""
        return self._stages[-1]

    def clause_against(self, cell: Iterable[int]) -> list[list[int]]:
        """By feature, the cells picked by a clause that this rejected cell breaks."""
        index = list(cell)
        for axis in reversed(range(len(index))):
            literals = self.literals[axis]
            if not literals.single:
                line = np.moveaxis(self._stages[axis], axis, -1)[*index[:axis], *index[axis + 1 :]]
                index[axis] = int((line & literals.missing(index[axis])).argmax())
        return [own.picks(literal) for own, literal in zip(self.literals, index, strict=True)]

    def satisfied(self, axis: int) -> np.ndarray:
        """[cell]: how many of the clauses a feature satisfies by having that value."""
        literals, before = self.literals[axis], math.prod(self.clauses.shape[:axis])
        flat = self.clauses.reshape(before, len(literals), -1)
        by_literal = np.array([flat.sum(axis=0, dtype=np.int32).sum(axis=1)])
        return by_literal.sum() - literals.by_cell(by_literal, 1)[0]


def rejected_cells(counts: np.ndarray, k: int) -> np.ndarray:
    """[cell, cell]: what Valiant's clauses on two features reject, given the rows in each cell.

    A clause must pick the row or the column of every occupied cell, so branching on one such cell
    at a time finds them all in at most 4 ** k steps, however many cells there are.
    """
    rejected = np.zeros(counts.shape, dtype=bool)
    most = [min(k, cells - 1) for cells in counts.shape]

    def pick(box: np.ndarray, rows: int, columns: int) -> None:
        inside = box & (counts > 0)
        if not inside.any():
            rejected[box] = True
            return
        row, column = np.unravel_index(inside.argmax(), box.shape)
        if rows < most[0]:
            pick(box & (np.arange(box.shape[0]) != row)[:, None], rows + 1, columns)
        if columns < most[1]:
            pick(box & (np.arange(box.shape[1]) != column), rows, columns + 1)

    pick(np.ones(counts.shape, dtype=bool), 0, 0)
    return rejected
