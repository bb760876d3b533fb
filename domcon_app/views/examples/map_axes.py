"""The axes of the map: a feature, or a direction of the overview."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from domcon_app.common.wording import clipped, listed
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Feature
from domcon_app.views.scales import Scale, suited_scale

MARGIN = 0.04
# The room for gaps beside the least number, as a share of the axis.
GAP_LANE = 0.07
MOST_TICKS = 12
# The overview is fitted on a sample, and on the columns that tell the classes apart best.
FITTED_ROWS, FITTED_COLUMNS, FITTED_CATEGORIES = 3000, 120, 8


@dataclass(frozen=True, eq=False)
class MapAxis:
    title: str
    low: float
    high: float
    place: Callable[[np.ndarray], np.ndarray]
    """Where each of some records lies on it."""
    feature: Feature | None = None
    position: int = -1
    """Of the feature in the schema."""
    scale: Scale = Scale()
    gaps: float | None = None
    """Where a number's missing cells are drawn."""
    spread: float = 0.0
    """Rows of one value are scattered over this width, so that they do not hide one another."""
    ends: tuple[float, float] = (-math.inf, math.inf)
    """The least and the greatest number on it."""

    @property
    def ticks(self) -> list[tuple[float, str]]:
        return self.ticks_between(self.low, self.high)

    @property
    def _first(self) -> float:
        """Where the numbers begin, past the room for missing cells."""
        return -math.inf if self.gaps is None else self.gaps + GAP_LANE * (self.high - self.low) / 2

    def ticks_between(self, low: float, high: float) -> list[tuple[float, str]]:
        if self.feature is None:
            return []
        if self.feature.categorical:
            names = [*self.feature.values, "missing"]
            codes = range(max(0, math.ceil(low)), min(len(names), math.floor(high) + 1))
            return [(at, clipped(names[at], 14)) for at in codes[:: len(codes) // MOST_TICKS + 1]]
        ticks = self.scale.round_ticks(max(low, self._first), high)
        return ticks if self.gaps is None else [(self.gaps, "missing"), *ticks]

    def cells(self, places: np.ndarray) -> np.ndarray:
        """The feature's recordable values at these places."""
        feature = self.feature
        assert feature is not None
        if feature.categorical:
            codes = np.round(places).clip(0) + 0.0
            return np.where(codes < len(feature.values), codes, np.nan)
        values = np.round(self.scale.value(places), feature.decimals).clip(*self.ends) + 0.0
        return np.where(places < self._first, np.nan, values)


def feature_axis(
    feature: Feature, position: int, column: np.ndarray, log: bool | None = None
) -> MapAxis:
    """It holds all of `column`. With `log` None, a long-tailed number gets a logarithmic scale."""
    missing = np.isnan(column)
    if feature.categorical:
        count = len(feature.values)

        def code(rows: np.ndarray) -> np.ndarray:
            return np.nan_to_num(rows[:, position], nan=count)

        high = count + missing.any() - 0.5
        return MapAxis(feature.name, -0.5, high, code, feature, position, spread=0.6)
    present = column[~missing] if not missing.all() else np.zeros(1)
    scale = suited_scale(present, log)
    ends = float(present.min()), float(present.max())
    low, high = (float(scale.place(end)) for end in ends)
    length = (high - low) or 1.0
    gaps = low - GAP_LANE * length * 1.5 if missing.any() else None
    spread = 0.6 * feature.step if scale.unit is None and length < 40 * feature.step else 0.0

    def place(rows: np.ndarray) -> np.ndarray:
        return np.nan_to_num(scale.place(rows[:, position]), nan=low if gaps is None else gaps)

    title = feature.name + ("" if scale.unit is None else " (log scale)")
    margin = MARGIN * length + spread / 2
    start = (low if gaps is None else gaps) - margin
    return MapAxis(title, start, high + margin, place, feature, position, scale, gaps, spread, ends)


@dataclass(frozen=True)
class _Input:
    """A number on its scale, or 1 for one category of a feature."""

    position: int
    scale: Scale = Scale()
    category: int | None = None

    def of(self, rows: np.ndarray) -> np.ndarray:
        column = rows[:, self.position]
        if self.category is None:
            return self.scale.place(column)
        return 1.0 * (column == self.category)


def overview_axes(table: Dataset) -> tuple[MapAxis, MapAxis]:
    """Across, Fisher's discriminant; up, the first principal component of what that leaves."""
    sample = table.take(np.arange(len(table))[:: len(table) // FITTED_ROWS + 1])
    inputs, means, sizes, standard = _standardised(sample)
    if len(inputs) < 2:
        ends = 0, len(table.schema) - 1
        x, y = (feature_axis(table.schema.features[at], at, table.rows[:, at]) for at in ends)
        return x, y
    total, between = standard.T @ standard / len(sample), _between(standard, sample)
    # The ridge keeps columns that copy one another from cancelling out with huge weights.
    whiten = np.linalg.inv(np.linalg.cholesky(total + 0.5 * np.eye(len(inputs))))
    across = whiten.T @ np.linalg.eigh(whiten @ between.T @ between @ whiten.T)[1][:, -1]
    explained = total @ across
    rest = total - np.outer(explained, explained) / (across @ explained)
    up = np.linalg.eigh(rest)[1][:, -1]
    up = up - across * (up @ explained) / (across @ explained)

    def axis(title: str, weights: np.ndarray) -> MapAxis:
        weights = weights * np.sign(weights[np.abs(weights).argmax()])

        def place(rows: np.ndarray) -> np.ndarray:
            columns = np.column_stack([one.of(rows) for one in inputs])
            return np.nan_to_num((columns - means) / sizes).clip(-6, 6) @ weights

        heaviest = (table.schema.names[inputs[at].position] for at in np.argsort(-np.abs(weights)))
        names = [clipped(name, 16) for name in dict.fromkeys(heaviest)][:2]
        low, high = np.percentile(place(table.rows), [0.1, 99.9])
        margin = 2 * MARGIN * ((high - low) or 1.0)
        return MapAxis(f"{title}: mostly {listed(names)}", low - margin, high + margin, place)

    return axis("What tells the classes apart", across), axis("What else varies", up)


def _standardised(sample: Dataset) -> tuple[list[_Input], np.ndarray, np.ndarray, np.ndarray]:
    """The inputs of the overview, their means and deviations, and their values in those terms."""
    inputs = []
    for at, feature in enumerate(sample.schema.features):
        present = sample.rows[:, at][~np.isnan(sample.rows[:, at])]
        if not present.size or present.min() == present.max():
            continue
        if feature.categorical:
            counts = np.bincount(present.astype(np.intp))
            common = np.argsort(-counts, kind="stable")[:FITTED_CATEGORIES]
            inputs += [_Input(at, category=int(code)) for code in common if counts[code]]
        else:
            inputs.append(_Input(at, suited_scale(present)))
    columns = np.array([one.of(sample.rows) for one in inputs]).reshape(-1, len(sample)).T
    means, sizes = np.nanmean(columns, axis=0), np.nanstd(columns, axis=0)
    # A rare category would otherwise throw its few rows far out.
    sizes = np.where([one.category is not None for one in inputs], 0.5, sizes)
    standard = np.nan_to_num((columns - means) / sizes).clip(-6, 6)
    kept = np.argsort(-(_between(standard, sample) ** 2).sum(axis=0))[:FITTED_COLUMNS]
    return [inputs[at] for at in kept], means[kept], sizes[kept], standard[:, kept]


def _between(standard: np.ndarray, sample: Dataset) -> np.ndarray:
    """[class, input]: the class's mean, weighted by the root of its share."""
    members = (sample.labels == label for label in np.unique(np.asarray(sample.labels)))
    return np.array([standard[own].mean(axis=0) * np.sqrt(own.mean()) for own in members])
