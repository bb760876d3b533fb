"""How noticeable a change to a record is, by the properties that He (2023) names."""

from typing import NamedTuple

import numpy as np

from domcon_app.adversary.threat import seen_by_class
from domcon_app.data.dataset import Dataset
from domcon_app.models.encoding import Encoding
from domcon_app.theory.grid import Grid
from domcon_app.theory.reach import changed
from domcon_app.theory.theory import Theory

# The covariance comes from an even sample of at most this many training cells.
MOST_CELLS = 20_000_000
# Among correlations, a direction with less variance than this share of the greatest has none.
SINGULAR = 1e-10


class Figure(NamedTuple):
    name: str
    title: str
    explanation: str
    flag: bool = False
    """It is 0 or 1 for a row, and so a share for an attack."""


FIGURES = (
    Figure("sparsity", "Features changed", "How many features differ. A category counts once."),
    Figure(
        "l1",
        "Total change (L1)",
        "The changes added up, each as a share of its feature's range. A category counts as 1.",
    ),
    Figure("l2", "Distance (L2)", "The straight-line length of the change, in the same units."),
    Figure("linf", "Largest change (L∞)", "The largest single change, in the same units."),
    Figure(
        "deviation",
        "Deviation",
        "How far the change goes against the way that the numbers vary together in real rows "
        "(its Mahalanobis length).",
    ),
    Figure(
        "mahalanobis",
        "Distance from typical",
        "How far the record's numbers lie from the average real row (Mahalanobis distance).",
    ),
    Figure(
        "outlier",
        "Outlier",
        "The record's numbers lie further out than 95% of normally distributed rows would.",
        flag=True,
    ),
    Figure(
        "sensitivity",
        "Sensitivity",
        "The changes to numbers added up, each in standard deviations of its feature.",
    ),
    Figure("immutability", "Protected changed", "A protected feature was changed.", flag=True),
    Figure(
        "feasibility",
        "Infeasible",
        "A changed value is of the wrong type, or outside what was seen in the row's own class.",
        flag=True,
    ),
    Figure(
        "interdependency",
        "Breaks a rule",
        "The record breaks a rule over several features.",
        flag=True,
    ),
)


def summarise(figures: dict[str, np.ndarray], fooled: np.ndarray) -> dict[str, float | None]:
    """The means over the rows that fool the model; None when there are none."""
    return {
        name: float(values[fooled].mean()) if values[fooled].size else None
        for name, values in figures.items()
    }


class Yardstick:
    """What the figures need to know of the training rows, worked out once."""

    def __init__(self, train: Dataset, theory: Theory) -> None:
        # SciPy takes a while to import, and the window reads `FIGURES` as it opens.
        from scipy.special import chdtri

        self.schema, self.encoding = train.schema, Encoding.fit(train)
        self.numeric = np.flatnonzero(~train.schema.categorical)
        self.grid = Grid([rule for rule in theory.enforced if len(rule.features) > 1], self.schema)
        assert train.labels is not None
        self.seen = [
            seen_by_class(feature, column, train.labels, len(self.schema.classes))
            for feature, column in zip(self.schema.features, train.rows.T, strict=True)
        ]
        sample = train.rows[:: 1 + train.rows.size // MOST_CELLS, self.numeric]
        present = ~np.isnan(sample)
        counts = present.sum(axis=0)
        # Measured from a value of its own, a constant column has a spread of exactly 0.
        shifted = np.where(present, sample - self.encoding.offset[self.numeric], 0.0)
        shift = shifted.sum(axis=0) / np.maximum(counts, 1)
        centred = np.where(present, shifted - shift, 0.0)
        spread = np.sqrt(np.square(centred).sum(axis=0) / np.maximum(counts, 1))
        self.mean = self.encoding.offset[self.numeric] + shift
        self.per_spread = np.divide(1.0, spread, out=np.zeros_like(spread), where=spread > 0)
        standard = centred * self.per_spread
        variances, axes = np.linalg.eigh(standard.T @ standard / max(len(sample) - 1, 1))
        kept = variances > SINGULAR * variances.max(initial=0.0)
        self.whiten = self.per_spread[:, None] * axes[:, kept] / np.sqrt(variances[kept])
        self.outlier_cut = np.sqrt(chdtri(kept.sum(), 0.05)) if kept.any() else np.inf

    def measure(self, attacked: Dataset, records: np.ndarray) -> dict[str, np.ndarray]:
        """Each of `FIGURES`, by row, for records that stand in for the attacked rows."""
        moved, change = changed(attacked.rows, records), records - attacked.rows
        # Filling or emptying a cell counts as a change of category does.
        whole = self.schema.categorical | np.isnan(change)
        size = np.where(whole, moved, np.abs(change) / self.encoding.scale)
        numbers = np.nan_to_num(change[:, self.numeric])
        centred = np.nan_to_num(records[:, self.numeric] - self.mean)
        distance = np.linalg.norm(centred @ self.whiten, axis=1)
        protected = [feature.protected for feature in self.schema.features]
        figures = {
            "sparsity": moved.sum(axis=1),
            "l1": size.sum(axis=1),
            "l2": np.linalg.norm(size, axis=1),
            "linf": size.max(axis=1),
            "deviation": np.linalg.norm(numbers @ self.whiten, axis=1),
            "mahalanobis": distance,
            "outlier": distance > self.outlier_cut,
            "sensitivity": np.abs(numbers) @ self.per_spread,
            "immutability": moved[:, protected].any(axis=1),
            "feasibility": (moved & ~self._feasible(attacked, records)).any(axis=1),
            "interdependency": ~self.grid.valid(records),
        }
        return {name: values.astype(float) for name, values in figures.items()}

    def _feasible(self, attacked: Dataset, records: np.ndarray) -> np.ndarray:
        """[row, feature]. As under a threat, a class's range is widened to hold the row itself."""
        assert attacked.labels is not None
        fine = np.empty(records.shape, dtype=bool)
        for position, feature in enumerate(self.schema.features):
            column, own = records[:, position], attacked.rows[:, position]
            seen = self.seen[position][attacked.labels]
            if feature.categorical:
                inside = (seen & (np.arange(seen.shape[1]) == column[:, None])).any(axis=1)
            else:
                inside = (np.fmin(seen[:, 0], own) <= column) & (column <= np.fmax(seen[:, 1], own))
                inside &= (feature.kind == "real") | (np.floor(column) == column)
            fine[:, position] = inside | (np.isnan(column) & feature.has_missing)
        return fine
