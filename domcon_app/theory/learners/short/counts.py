"""Counting rows in boxes of cells."""

from functools import cached_property
from itertools import combinations

import numpy as np

from domcon_app.common.progress import Progress, quiet
from domcon_app.data.bins import bin_cells, cell_count
from domcon_app.data.schema import Schema
from domcon_app.theory.grid import pack

Side = tuple[int, bytes]
"""A feature's position, and a flag for each of its cells."""
Sides = tuple[Side, ...]


def flags_of(side: Side) -> np.ndarray:
    return np.frombuffer(side[1], dtype=bool)


class Counts:
    """Binned rows, with the count table of every pair of features and a bit set for each cell.

    The cells of all features are numbered in one run; `spans` gives each feature's part of it.
    """

    def __init__(self, schema: Schema, rows: np.ndarray, progress: Progress = quiet) -> None:
        self.schema = schema
        self.rows = len(rows)
        sizes = [cell_count(feature) for feature in schema.features]
        ends = np.cumsum(sizes).tolist()
        self.spans = [slice(end - size, end) for size, end in zip(sizes, ends, strict=True)]
        cells = [bin_cells(f, column) for f, column in zip(schema.features, rows.T, strict=True)]
        self._cell_bits = np.array(
            [
                pack(own == cell)
                for own, size in zip(cells, sizes, strict=True)
                for cell in range(size)
            ]
        )
        self._side_bits: dict[Side, np.ndarray] = {}
        self.totals = np.bitwise_count(self._cell_bits).sum(axis=1).astype(np.float32)
        self.pairs = np.zeros((ends[-1], ends[-1]), dtype=np.float32)
        """[cell, cell]: the rows in both, for cells of different features."""
        for first, second in combinations(range(len(schema)), 2):
            progress(first / len(schema), "Counting pairs of values")
            shape = sizes[first], sizes[second]
            table = np.bincount(cells[first] * shape[1] + cells[second], minlength=np.prod(shape))
            self.pairs[self.spans[first], self.spans[second]] = table.reshape(shape)
        self.pairs += self.pairs.T

    def size(self, side: Side) -> float:
        return float(self.totals[self.spans[side[0]]] @ flags_of(side))

    def within(self, sides: Sides, cells: slice = slice(None)) -> np.ndarray:
        """[cell]: its rows that are inside all the sides, which are on other features."""
        if len(sides) == 1:
            return flags_of(sides[0]) @ self.pairs[self.spans[sides[0][0]], cells]
        inside = self._bits(sides[0]) & self._bits(sides[1])
        used = np.flatnonzero(inside)
        if 3 * len(used) < len(inside):
            both = self._cell_bits[cells].take(used, axis=1) & inside[used]
        else:
            both = self._cell_bits[cells] & inside
        return np.bitwise_count(both).sum(axis=1, dtype=np.uint32).astype(np.float32)

    def surprise(self, first: np.ndarray, second: np.ndarray, both: np.ndarray) -> np.ndarray:
        """Minus the log of the chance that two random sets of rows of these sizes share `both`."""
        first, second, both = (np.asarray(size, dtype=np.intp) for size in (first, second, both))
        ways = self.log_choose(first, both) + self.log_choose(self.rows - first, second - both)
        return self.log_choose(np.asarray(self.rows), second) - ways

    def log_choose(self, count: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        table = self._log_factorials
        return table[count] - table[chosen] - table[count - chosen]

    @cached_property
    def _log_factorials(self) -> np.ndarray:
        return np.append(0.0, np.cumsum(np.log(np.arange(1, self.rows + 1))))

    def _bits(self, side: Side) -> np.ndarray:
        if side not in self._side_bits:
            own = self._cell_bits[self.spans[side[0]]]
            self._side_bits[side] = np.bitwise_or.reduce(own[flags_of(side)])
        return self._side_bits[side]
