"""Where each row may be moved to. A threat makes one; attacks, repairs and proofs keep to it."""

from dataclasses import dataclass, replace

import numpy as np

from domcon_app.data.schema import Schema


def changed(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Which cells differ. A cell that stays missing does not."""
    return (before != after) & ~(np.isnan(before) & np.isnan(after))


@dataclass(frozen=True, eq=False)
class Reach:
    """A cell may always stay as it is in `origin`; a changed one must be recordable."""

    schema: Schema
    origin: np.ndarray
    movable: np.ndarray
    """[row, feature]"""
    low: np.ndarray
    """[row, feature], for numeric features: a recordable number, or the origin itself."""
    high: np.ndarray
    allowed: dict[int, np.ndarray]
    """By the position of a categorical feature, [row, category]."""
    max_features: int | None = None
    max_categories: int | None = None

    @classmethod
    def anywhere(cls, schema: Schema, rows: np.ndarray) -> "Reach":
        """No limits; missing cells may be filled too."""
        allowed = {
            position: np.broadcast_to(True, (len(rows), len(feature.values)))
            for position, feature in enumerate(schema.features)
            if feature.categorical
        }
        low, high = (np.broadcast_to(end, rows.shape) for end in (-np.inf, np.inf))
        return cls(schema, rows, np.broadcast_to(True, rows.shape), low, high, allowed)

    def __len__(self) -> int:
        return len(self.origin)

    def take(self, index: np.ndarray) -> "Reach":
        return replace(
            self,
            origin=self.origin[index],
            movable=self.movable[index],
            low=self.low[index],
            high=self.high[index],
            allowed={position: allowed[index] for position, allowed in self.allowed.items()},
        )

    def contains(self, records: np.ndarray) -> np.ndarray:
        """[row]: the record keeps every limit."""
        moved = changed(self.origin, records)
        fine = (self.low <= records) & (records <= self.high)
        for position, feature in enumerate(self.schema.features):
            column = records[:, position]
            if feature.categorical:
                fine[:, position] = self._allows(position, column)
            else:
                fine[:, position] &= np.round(column, feature.decimals) == column
        inside = (~moved | (fine & self.movable)).all(axis=1)
        if self.max_features is not None:
            inside &= moved.sum(axis=1) <= self.max_features
        if self.max_categories is not None:
            inside &= moved[:, self.schema.categorical].sum(axis=1) <= self.max_categories
        return inside

    def snap(self, proposals: np.ndarray) -> np.ndarray:
        """Real records within reach: rounded, clipped, and untouched cells bit for bit.

        Past a limit on the number of changes, the smallest changes are taken back.
        """
        records = np.array(proposals, dtype=float)
        for position, feature in enumerate(self.schema.features):
            column, origin = records[:, position], self.origin[:, position]
            if feature.categorical:
                stays = ~self._allows(position, column)
            else:
                column = np.clip(column, self.low[:, position], self.high[:, position])
                stays = np.isnan(column) | (np.abs(column - origin) < feature.step / 2)
                column = np.round(column, feature.decimals) + 0.0
            records[:, position] = np.where(stays | ~self.movable[:, position], origin, column)
        categorical = self.schema.categorical
        everything = np.ones_like(categorical)
        for limit, among in ((self.max_categories, categorical), (self.max_features, everything)):
            if limit is not None and limit < among.sum():
                size = np.where(categorical, 1.0, np.abs(records - self.origin) / self.schema.spans)
                size = np.where(changed(self.origin, records) & among, size, 0.0)
                rank = np.argsort(np.argsort(-size, axis=1, kind="stable"), axis=1)
                records = np.where((rank >= limit) & among, self.origin, records)
        return records

    def _allows(self, position: int, codes: np.ndarray) -> np.ndarray:
        allowed = self.allowed[position]
        known = (codes >= 0) & (codes < allowed.shape[1]) & (np.floor(codes) == codes)
        known[known] = allowed[np.flatnonzero(known), codes[known].astype(np.intp)]
        return known
