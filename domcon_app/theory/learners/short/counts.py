"""Counting rows in boxes of cells."""

from functools import cached_property

import numpy as np

from domcon_app.common.progress import Progress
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

    def __init__(
        self, schema: Schema, rows: np.ndarray, strata: np.ndarray, progress: Progress
    ) -> None:
        """`strata` numbers each row's class and part of the file."""
        self.schema = schema
        self.rows = len(rows)
        sizes = [cell_count(feature) for feature in schema.features]
        ends = np.cumsum(sizes).tolist()
        self.spans = [slice(end - size, end) for size, end in zip(sizes, ends, strict=True)]
        cells = [
            bin_cells(feature, column).astype(np.min_scalar_type(size))
            for feature, column, size in zip(schema.features, rows.T, sizes, strict=True)
        ]
        kinds = int(strata.max()) + 1
        self.by_stratum = np.hstack(
            [
                np.bincount(strata * size + own, minlength=kinds * size).reshape(kinds, size)
                for own, size in zip(cells, sizes, strict=True)
            ]
        ).astype(np.float32)
        """[stratum, cell]"""
        # With like rows side by side, most words of a small set are empty and can be skipped.
        order = np.lexsort(cells[::-1])
        bits = []
        for own, size in zip(cells, sizes, strict=True):
            progress(0, "Counting pairs of values")
            ordered = own[order]
            bits += [pack(ordered == cell) for cell in range(size)]
        self._cell_bits = np.array(bits)
        self._words = np.ascontiguousarray(self._cell_bits.T)
        self._side_bits: dict[Side, np.ndarray] = {}
        self.totals = np.bitwise_count(self._cell_bits).sum(axis=1).astype(np.float32)
        self.pairs = np.zeros((ends[-1], ends[-1]), dtype=np.float32)
        """[cell, cell]: the rows in both, for cells of different features."""
        for span in self.spans:
            later = slice(span.stop, None)
            for cell in range(span.start, span.stop):
                progress(cell / ends[-1], "Counting pairs of values")
                self.pairs[cell, later] = self._among(self._cell_bits[cell], later)
        self.pairs += self.pairs.T

    def within(self, sides: Sides, cells: slice = slice(None)) -> np.ndarray:
        """[cell]: its rows that are inside the one or two sides, which are on other features."""
        if len(sides) == 1:
            return flags_of(sides[0]) @ self.pairs[self.spans[sides[0][0]], cells]
        return self._among(self._bits(sides[0]) & self._bits(sides[1]), cells)

    def surprise(self, first: np.ndarray, second: np.ndarray, both: np.ndarray) -> np.ndarray:
        """Minus the log of the chance that two random sets of rows of these sizes share `both`."""
        first, second, both = (np.asarray(size, dtype=np.intp) for size in (first, second, both))
        ways = self.log_choose(first, both) + self.log_choose(self.rows - first, second - both)
        return self.log_choose(self.rows, second) - ways

    def log_choose(self, count: np.ndarray | int, chosen: np.ndarray) -> np.ndarray:
        table = self._log_factorials
        return table[count] - table[chosen] - table[count - chosen]

    @cached_property
    def _log_factorials(self) -> np.ndarray:
        return np.append(0.0, np.cumsum(np.log(np.arange(1, self.rows + len(self.totals)))))

    def _among(self, rows: np.ndarray, cells: slice) -> np.ndarray:
        used = np.flatnonzero(rows)
        both = self._words[used, cells]
        both &= rows[used, None]
        return np.ones(len(used), np.float32) @ np.bitwise_count(both).astype(np.float32)

    def _bits(self, side: Side) -> np.ndarray:
        if side not in self._side_bits:
            own = self._cell_bits[self.spans[side[0]]]
            self._side_bits[side] = np.bitwise_or.reduce(own[flags_of(side)])
        return self._side_bits[side]
