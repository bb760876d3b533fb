"""A theory's relations as arrays, for attacks that work on all of them at once."""

import numpy as np

from domcon_app.theory.grid import Grid


class Relations:
    def __init__(self, grid: Grid) -> None:
        relations, schema = grid.relations, grid.schema
        self.constant = np.array([relation.constant for relation in relations])
        self.limit = np.array([relation.limit for relation in relations])
        self.equal = np.array([relation.op == "=" for relation in relations], dtype=bool)
        shape = (max((len(relation.terms) for relation in relations), default=0), len(relations))
        # [term, relation]. A short relation is padded with zero times one of its own features.
        self._coefficient = np.zeros(shape)
        self._left, self._right = np.zeros(shape, dtype=np.intp), np.full(shape, -1)
        self._linear = np.zeros((len(schema), len(relations)))
        for number, relation in enumerate(relations):
            self._left[:, number] = schema.index(relation.features[0])
            for slot, term in enumerate(relation.terms):
                left, *right = map(schema.index, term.features)
                self._coefficient[slot, number], self._left[slot, number] = term.coefficient, left
                if right:
                    self._right[slot, number] = right[0]
                else:
                    self._linear[left, number] += term.coefficient
        self._products = [np.flatnonzero(right >= 0) for right in self._right]

    def __len__(self) -> int:
        return len(self.limit)

    def residuals(self, records: np.ndarray) -> np.ndarray:
        """[row, relation], bit for bit what `Relation.residual` gives."""
        total = np.zeros((len(records), len(self)))
        for slot, products in enumerate(self._products):
            term = self._coefficient[slot] * records.take(self._left[slot], axis=1)
            if products.size:
                term[:, products] *= records.take(self._right[slot, products], axis=1)
            total += term
        return total - self.constant

    def broken(self, residuals: np.ndarray) -> np.ndarray:
        return (residuals > self.limit) | (self.equal & (residuals < -self.limit))

    def slopes(self, records: np.ndarray, rows: np.ndarray, features: np.ndarray) -> np.ndarray:
        """[pair, relation]: how each residual moves with one feature of one of the records."""
        slopes = self._linear[features]
        for slot, products in enumerate(self._products):
            left, right = self._left[slot, products], self._right[slot, products]
            for own, other in ((left, right), (right, left)) if products.size else ():
                pair, which = np.nonzero(features[:, None] == own)
                factor = self._coefficient[slot, products[which]]
                slopes[pair, products[which]] += factor * records[rows[pair], other[which]]
        return slopes
