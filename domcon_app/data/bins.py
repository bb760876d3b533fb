"""Cutting numeric features into bins. Every value lands in a bin, and the end bins are open."""

import bisect
import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from domcon_app.common.progress import Progress, quiet
from domcon_app.data.optics import reachability
from domcon_app.data.schema import Edge, Feature

if TYPE_CHECKING:
    from domcon_app.data.dataset import Dataset

LEAST_SHARE = 0.05
# A longer column is cut down to this many evenly spaced ranks, which keeps the curve's shape.
CURVE_POINTS = 10_000
# A peak stands at least this many times as high as the valleys on both sides of it.
LEAST_PROMINENCE = 2.0

FEW_VALUES = 20
RULE_BINS = 12
LEAST_BIN_ROWS = 10


def reachability_curve(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted values and their reachability, as the binning sees them."""
    return _curve(_ordered(column))


def peak_edges(feature: Feature, column: np.ndarray, most_bins: int) -> tuple[Edge, ...]:
    """Cuts at the most prominent reachability peaks; with no peak, one cut near the median."""
    ordered = _ordered(column)
    steps = _steps(ordered)
    if most_bins < 2 or not steps.size:
        return ()
    ranks = _peak_ranks(ordered, feature.step, most_bins)
    ranks = ranks or [steps[np.abs(steps - len(ordered) / 2).argmin()]]
    return tuple(_edge_at(ordered, rank) for rank in ranks)


def rule_edges(feature: Feature, column: np.ndarray) -> tuple[Edge, ...]:
    """Finer cuts, for short rules: around point masses, at peaks, then at round quantiles."""
    ordered = _ordered(column)
    steps = _steps(ordered)
    if not steps.size:
        return ()
    if len(steps) < FEW_VALUES and (feature.kind == "integer" or 4 * len(steps) < len(ordered)):
        return tuple(Edge(float(value), True) for value in ordered[steps - 1])
    runs = np.concatenate([[0], steps, [len(ordered)]])
    heavy = np.flatnonzero(_is_mass(np.diff(runs), len(ordered)))
    edges = {int(runs[run]): Edge(float(ordered[runs[run]]), False) for run in heavy}
    edges |= {int(runs[run + 1]): Edge(float(ordered[runs[run]]), True) for run in heavy}
    for rank in _peak_ranks(ordered, feature.step, RULE_BINS // 2, 2 * LEAST_PROMINENCE):
        edges.setdefault(rank, _edge_at(ordered, rank))
    # What lies beside the masses is shared out by itself, or a mostly zero column gets one cut.
    spread = len(ordered) - np.diff(runs)[heavy].sum()
    size = max(LEAST_BIN_ROWS, spread / RULE_BINS, LEAST_SHARE / 5 * len(ordered))
    for start, stop in pairwise(sorted({0, *edges, len(ordered)})):
        for edge in _quantile_edges(ordered[start:stop], size):
            edges.setdefault(int(np.searchsorted(ordered, edge.threshold)), edge)
    return tuple(edge for rank, edge in sorted(edges.items()) if 0 < rank < len(ordered))


def binned(
    data: "Dataset",
    edges_of: Callable[[Feature, np.ndarray], tuple[Edge, ...]],
    given: Iterable[tuple[str, tuple[Edge, ...]]] = (),
    progress: Progress = quiet,
) -> "Dataset":
    """The rows under a schema narrowed to them, with `given` edges or else those of `edges_of`."""
    fixed = dict(given)
    rows = data.rows
    features = []
    for position, feature in enumerate(data.schema.features):
        progress(position / len(data.schema), "Choosing bins")
        column = data.rows[:, position]
        feature = feature.seen_in(column)
        if not feature.categorical:
            edges = fixed[feature.name] if feature.name in fixed else edges_of(feature, column)
            feature = replace(feature, edges=tuple(sorted(set(edges))))
        elif not (seen := _categories_seen(feature, column)).all():
            rows = np.array(rows, order="F") if rows is data.rows else rows
            rows[:, position] = np.append(np.cumsum(seen) - 1, np.nan)[bin_cells(feature, column)]
            feature = only_categories(feature, seen)
        features.append(feature)
    return replace(data, schema=replace(data.schema, features=tuple(features)), rows=rows)


def _categories_seen(feature: Feature, column: np.ndarray) -> np.ndarray:
    """[category]: some row has it."""
    return np.bincount(bin_cells(feature, column), minlength=len(feature.values) + 1)[:-1] > 0


def only_categories(feature: Feature, kept: np.ndarray) -> Feature:
    values, one_hot = (
        tuple(name for name, keep in zip(names, kept, strict=False) if keep)
        for names in (feature.values, feature.one_hot)
    )
    return replace(feature, values=values, one_hot=one_hot)


def bin_count(feature: Feature) -> int:
    """Categories or bins. This is also the number of the cell of a missing value."""
    return len(feature.values) if feature.categorical else len(feature.edges) + 1


def cell_count(feature: Feature) -> int:
    """Categories or bins, and one more if the feature has missing values."""
    return bin_count(feature) + feature.has_missing


def single_valued(feature: Feature) -> np.ndarray:
    """[category or bin]: it holds one value, of those that the feature's range can record."""
    if feature.categorical:
        return np.ones(len(feature.values), dtype=bool)
    cuts = np.array([edge.threshold for edge in feature.edges])
    firsts = np.append(feature.low, feature.round_up(cuts))
    return np.append(feature.last_below(cuts), feature.high) <= firsts


def bin_cells(feature: Feature, column: np.ndarray) -> np.ndarray:
    """Each value's category or bin; `bin_count` for a missing one."""
    if feature.categorical:
        return np.where(np.isnan(column), len(feature.values), column).astype(np.intp)
    return cells_between([edge.threshold for edge in feature.edges], column)


def cells_between(thresholds: list[float] | np.ndarray, column: np.ndarray) -> np.ndarray:
    """How many thresholds each value has reached; one more than all of them for a missing value."""
    if len(thresholds) > 48 or len(column) < 2000:
        # NaN sorts after infinity, which puts it in the last cell.
        return np.searchsorted(np.append(thresholds, np.nan), column, side="right")
    # Comparing with a few cuts in turn is several times faster than a binary search.
    cells = np.isnan(column) * np.uint8(len(thresholds) + 1)
    column = np.ascontiguousarray(column)
    for threshold in thresholds:
        cells += (column >= threshold).view(np.uint8)
    return cells.astype(np.intp)


def roundest(low: float, high: float) -> float:
    """The number of fewest digits from `low` to `high`, near their middle."""
    low, high = float(low), float(high)
    if low <= 0 <= high:
        return 0.0
    middle = low / 2 + high / 2
    coarsest = -math.floor(math.log10(max(abs(low), abs(high)))) - 1
    for digits in range(coarsest, coarsest + 17):
        for number in (round(middle, digits), round(2 * middle, digits) / 2):
            if low <= number <= high and number == round(number, digits + 1):
                return number
    return low


def edge_between(below: float, above: float) -> Edge:
    """The roundest cut that parts two numbers."""
    value = roundest(below, above)
    return Edge(value, value < above)


def _ordered(column: np.ndarray) -> np.ndarray:
    ordered = np.sort(column)
    return ordered[: np.searchsorted(ordered, np.nan)]


def _steps(ordered: np.ndarray) -> np.ndarray:
    """The ranks at which the value changes: the places where a cut can go."""
    return np.flatnonzero(ordered[1:] > ordered[:-1]) + 1


def _is_mass(counts: np.ndarray, rows: int) -> np.ndarray:
    """[distinct value]: it is very common, or is common and at an end of the range."""
    share = np.full(len(counts), 2 * LEAST_SHARE)
    share[[0, -1]] = LEAST_SHARE / 5
    return counts >= np.maximum(share * rows, LEAST_BIN_ROWS / 2)


def _curve_ranks(count: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, CURVE_POINTS)).round().astype(np.intp)


def _curve(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values = ordered[_curve_ranks(len(ordered))]
    min_samples = min(len(values), max(5, round(LEAST_SHARE / 2 * len(values))))
    return values, reachability(values, min_samples)


def _peak_ranks(
    ordered: np.ndarray, step: float, most_bins: int, prominence: float = LEAST_PROMINENCE
) -> list[int]:
    """Split again and again at the peak that stands highest over the valleys of its own bin."""
    values, reach = _curve(ordered)
    # Heights are ratios, so that a long tail's wide spacing does not outweigh a real gap.
    floor = np.maximum(reach, step / 2)
    least = max(1, math.ceil(LEAST_SHARE * len(values)))
    steps = _steps(values)
    cuts = [0, len(values)]
    while len(cuts) <= most_bins:
        peaks = []
        for start, stop in pairwise(cuts):
            at = steps[(steps >= start + least) & (steps <= stop - least)]
            if at.size:
                left = np.minimum.accumulate(floor[start:stop])[at - start - 1]
                right = np.minimum.accumulate(floor[start:stop][::-1])[stop - 1 - at]
                height = np.round(reach[at] / np.maximum(left, right), 6)
                balance = np.minimum(at - start, stop - at)
                best = np.lexsort((balance, height))[-1]
                peaks.append((height[best], balance[best], int(at[best])))
        if not peaks or max(peaks)[0] < prominence:
            break
        bisect.insort(cuts, max(peaks)[2])
    ranks = _curve_ranks(len(ordered))
    return [
        int(ranks[cut - 1] + np.diff(ordered[ranks[cut - 1] : ranks[cut] + 1]).argmax() + 1)
        for cut in cuts[1:-1]
    ]


def _edge_at(ordered: np.ndarray, rank: int) -> Edge:
    """A round cut between two neighbours. One that is a point mass is named: `> 0`, `< 1`."""
    below, above = float(ordered[rank - 1]), float(ordered[rank])
    reach = max(LEAST_BIN_ROWS // 2, round(2 * LEAST_SHARE * len(ordered)))
    if rank >= reach and ordered[rank - reach] == below:
        return Edge(below, True)
    if rank + reach <= len(ordered) and ordered[rank + reach - 1] == above:
        return Edge(above, False)
    margin = (above - below) / 4 if above - below > 1 or below % 1 or above % 1 else 0.0
    value = roundest(below + margin, above - margin)
    return Edge(value, value < above)


def _quantile_edges(ordered: np.ndarray, size: float) -> list[Edge]:
    """Cuts into parts of about `size` values, each moved a little to reach a round number."""
    parts = round(len(ordered) / size)
    edges = []
    for part in range(1, parts):
        low, high = (ordered[int((part + shift) * len(ordered) / parts)] for shift in (-0.3, 0.3))
        value = roundest(low, high)
        edges.append(Edge(value, bool(value < ordered[-1])))
    return edges
