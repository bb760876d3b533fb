"""How one feature's values are spread in each class, among the training rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from domcon_app.common.wording import counted
from domcon_app.data.bins import reachability_curve
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Feature, number_text
from domcon_app.views.scales import Scale, short_number
from domcon_app.views.selection import Rows

MOST_LANES = 8
MOST_CATEGORIES = 30
BARS = 80
# Bins and the reachability curve are worked out on this many evenly spaced ranks at most.
SAMPLE = 100_000
CURVE_POINTS = 400
LONGEST_RUN = 0.03
# Past this ratio between the two highest bars, heights are drawn by their square roots.
ROOT_RATIO = 6


class Lanes:
    """The training rows by class. Past `MOST_LANES`, the smallest classes share the last lane."""

    def __init__(self, table: Dataset) -> None:
        self.table = table

    @cached_property
    def train(self) -> np.ndarray:
        is_test = self.table.is_test
        return np.arange(len(self.table)) if is_test is None else np.flatnonzero(~is_test)

    @cached_property
    def members(self) -> dict[str, np.ndarray]:
        classes, train = self.table.schema.classes, self.train
        if self.table.labels is None:
            return {"All rows": train}
        labels = self.table.labels[train]
        own = np.arange(len(classes))
        if len(classes) > MOST_LANES:
            largest = np.argsort(-np.bincount(labels, minlength=len(own)), kind="stable")
            own = np.sort(largest[: MOST_LANES - 1])
        lanes = {classes[code]: train[labels == code] for code in own}
        if len(own) < len(classes):
            lanes[f"{len(classes) - len(own)} other classes"] = train[~np.isin(labels, own)]
        return lanes


@dataclass(frozen=True, eq=False)
class Distribution:
    feature: Feature
    lanes: tuple[str, ...]
    members: tuple[np.ndarray, ...]
    column: np.ndarray
    scale: Scale
    bar_edges: np.ndarray
    """Between the bars, in real units. A category's bar stands at its place in `codes`."""
    counts: np.ndarray
    """[lane, bar]"""
    missing: int
    bounds: np.ndarray
    """[lane, 2]: a number's least and greatest value; NaN where the lane has none."""
    codes: np.ndarray
    """The categories shown."""
    sample: np.ndarray
    """Sorted numbers."""

    @property
    def root_heights(self) -> bool:
        totals = np.sort(self.counts.sum(axis=0))
        one_stands_out = len(totals) > 2 and totals[-1] > ROOT_RATIO * totals[-2]
        return one_stands_out and not self.feature.categorical

    @property
    def axis_title(self) -> str:
        feature, remarks = self.feature, []
        if feature.categorical and len(self.codes) < len(feature.values):
            remarks.append(f"the {len(self.codes)} commonest of {len(feature.values):,} categories")
        if self.missing:
            remarks.append(f"missing in {counted(self.missing, 'row')}")
        return feature.name + (f" ({'; '.join(remarks)})" if remarks else "")

    def heights(self, lane: int) -> np.ndarray:
        """[bar]: from 0 to 1."""
        shares = self.counts[lane] / max(1, self.counts[lane].max())
        return np.sqrt(shares) if self.root_heights else shares

    def bar_at(self, place: float) -> int | None:
        bar = int(np.searchsorted(self.bar_edges, self.scale.value(place))) - 1
        return bar if 0 <= bar < self.counts.shape[1] else None

    def bar_text(self, bar: int) -> str:
        feature = self.feature
        if feature.categorical:
            return f"{feature.name} is {feature.values[self.codes[bar]]}"
        low = number_text(feature.round_up(self.bar_edges[bar]).item())
        high = number_text(feature.round_down(self.bar_edges[bar + 1]).item())
        return f"{feature.name} is " + (low if low == high else f"{low} to {high}")

    def describe(self, lane: int, bar: int) -> str:
        count, total = int(self.counts[lane, bar]), max(1, len(self.members[lane]))
        lines = [
            self.bar_text(bar),
            f"{self.lanes[lane]}: {counted(count, 'row')} ({count / total:.1%})",
        ]
        if not np.isnan(self.bounds[lane, 0]):
            lines.append("Class bounds: {} to {}".format(*map(number_text, self.bounds[lane])))
        return "\n".join(lines)

    def rows(self, table: Dataset, lane: int, bar: int) -> Rows:
        members = self.members[lane]
        values = self.column[members]
        if self.feature.categorical:
            inside = values == self.codes[bar]
        else:
            inside = (self.bar_edges[bar] <= values) & (values < self.bar_edges[bar + 1])
        of_class = f"of {self.lanes[lane]} " if len(self.lanes) > 1 else ""
        return Rows.of(table, members[inside], f"{of_class}where {self.bar_text(bar)}")

    @cached_property
    def curve(self) -> "Curve | None":
        if len(self.sample) < 2 or self.sample[0] == self.sample[-1]:
            return None
        values, reach = reachability_curve(self.sample)
        reach[0] = reach[1]
        # A value that most rows share would leave no room for the others.
        kept = np.arange(len(values)) - np.searchsorted(values, values) <= len(values) * LONGEST_RUN
        values, reach = values[kept], reach[kept]
        # Each point is the highest of its stretch, so that no peak is lost.
        starts = np.unique(np.linspace(0, len(values), CURVE_POINTS, endpoint=False).astype(int))
        heights = np.maximum.reduceat(reach, starts)
        return Curve(
            values, np.append(starts, len(values)), heights, Scale(_unit(self.feature, heights))
        )


@dataclass(frozen=True, eq=False)
class Curve:
    """OPTICS reachability along the sorted values."""

    values: np.ndarray
    bar_edges: np.ndarray
    heights: np.ndarray
    scale: Scale

    def ticks(self) -> list[tuple[float, str]]:
        ranks = np.linspace(0.04, 0.96, 7) * (len(self.values) - 1)
        places = {short_number(self.values[int(rank)]): rank for rank in ranks}
        return [(rank, text) for text, rank in places.items()]


def distribution(
    lanes: Lanes, name: str, log: bool | None = None, class_title: Callable[[str], str] = str
) -> Distribution:
    """Of a feature or of the label. With `log` None, a long tail gets a logarithmic scale."""
    table, schema = lanes.table, lanes.table.schema
    if name in schema:
        feature, column, members = schema[name], table.rows[:, schema.index(name)], lanes.members
    else:
        assert table.labels is not None
        feature = Feature(name, "categorical", tuple(map(class_title, schema.classes)))
        column, members = table.labels, {"All rows": lanes.train}
    parts = [np.sort(column.take(rows)) for rows in members.values()]
    parts = [part[: np.searchsorted(part, np.nan)] for part in parts]
    present = sum(map(len, parts))
    bounds, codes, sample = np.full((len(parts), 2), np.nan), np.arange(0), np.zeros(0)
    scale = Scale()
    if feature.categorical:
        counts = _counts(parts, np.arange(len(feature.values) + 1) - 0.5)
        codes = np.sort(np.argsort(-counts.sum(axis=0), kind="stable")[:MOST_CATEGORIES])
        counts, bar_edges = counts[:, codes], np.arange(len(codes) + 1) - 0.5
    else:
        bounds = np.array([part[[0, -1]] if part.size else (np.nan, np.nan) for part in parts])
        sample = np.sort(np.concatenate([part[:: present // SAMPLE + 1] for part in parts]))
        if _long_tailed(feature, sample) if log is None else log:
            scale = Scale(_unit(feature, sample))
        bar_edges = _bar_edges(feature, scale)
        counts = _counts(parts, bar_edges)
    return Distribution(
        feature,
        tuple(map(class_title, members)),
        tuple(members.values()),
        column,
        scale,
        bar_edges,
        counts,
        len(lanes.train) - present,
        bounds,
        codes,
        sample,
    )


def _counts(parts: list[np.ndarray], bar_edges: np.ndarray) -> np.ndarray:
    return np.array([np.diff(np.searchsorted(part, bar_edges)) for part in parts])


def _long_tailed(feature: Feature, sample: np.ndarray) -> bool:
    if not sample.size or feature.span < BARS * feature.step:
        return False
    low, high = np.quantile(sample, [0.1, 0.9])
    return bool(high - low < feature.span / 4 and abs(low) < feature.span / 10)


def _unit(feature: Feature, values: np.ndarray) -> float:
    """About the smallest size that the values have, apart from zero."""
    sizes = np.abs(values[(values != 0) & np.isfinite(values)])
    return max(feature.step, float(np.quantile(sizes, 0.02)) / 2 if sizes.size else 0.0)


def _bar_edges(feature: Feature, scale: Scale) -> np.ndarray:
    """Half way between recordable numbers, so that no bar stands where no value can."""
    step = feature.step
    low, high = feature.low - step / 2, feature.high + step / 2
    if scale.unit is None:
        width = step * np.ceil((high - low) / step / BARS - 1e-9).clip(1)
        bar_edges = low + width * np.arange(max(1, np.ceil((high - low) / width - 1e-9)) + 1)
    else:
        even = scale.value(np.linspace(scale.place(low), scale.place(high), BARS + 1))
        bar_edges = low + step * np.unique(np.round((even - low) / step))
    # Half a step is lost on numbers of 16 digits and more.
    bar_edges[0] = min(bar_edges[0], feature.low)
    bar_edges[-1] = max(bar_edges[-1], np.nextafter(feature.high, np.inf))
    return bar_edges
