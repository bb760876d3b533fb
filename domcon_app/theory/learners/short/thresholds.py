"""Cuts that only another feature shows: the age at which "minor" stops, the sum that needs a pin.

Among the rows of one cell, a number may end abruptly where the table's rows go on. A tail thins out
first; a threshold does not.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from domcon_app.common.progress import Progress
from domcon_app.data.bins import bin_cells, cell_count, edge_between, single_valued
from domcon_app.data.schema import Edge, Feature
from domcon_app.theory.learners.tuning import TUNING


def with_thresholds(
    features: list[Feature], columns: np.ndarray, fixed: set[str], progress: Progress
) -> list[Feature]:
    """The binned features with thresholds as further edges, but for those named in `fixed`."""
    numeric = [
        position
        for position, feature in enumerate(features)
        if feature.name not in fixed and not single_valued(feature).all()
    ]
    if not numeric:
        return features
    ordered, ranks = [], np.empty((len(numeric), columns.shape[1]), dtype=np.int32)
    for number, position in enumerate(numeric):
        progress(0.3 * number / len(numeric), "Looking for thresholds")
        order = np.argsort(columns[position], kind="stable")
        ordered.append(columns[position][order[: np.count_nonzero(~np.isnan(columns[position]))]])
        ranks[number, order] = np.arange(len(order))
    present = np.array([len(values) for values in ordered])
    ranks[ranks >= present[:, None]] = -1
    tried: list[list[tuple[float, np.ndarray]]] = [[] for _ in numeric]
    for position, feature in enumerate(features):
        progress(0.3 + 0.5 * position / len(features), "Looking for thresholds")
        for number, score, members in _candidates(feature, columns[position], ranks, present):
            if numeric[number] != position:
                tried[number].append((score, members))
    result = list(features)
    for number, position in enumerate(numeric):
        progress(0.8 + 0.2 * number / len(numeric), "Looking for thresholds")
        best = sorted(tried[number], key=lambda suspect: -suspect[0])[: TUNING.thresholds_tried]
        cells = (np.sort(ranks[number].take(members)) for _, members in best)
        windows = [one for own in cells for one in _windows(ordered[number], own[own >= 0])]
        result[position] = _with_edges(features[position], ordered[number], windows)
    return result


def _candidates(
    feature: Feature, column: np.ndarray, ranks: np.ndarray, present: np.ndarray
) -> Iterator[tuple[int, float, np.ndarray]]:
    """Numbers that stop short in a cell of this feature: each with a score and the cell's rows."""
    cells = bin_cells(feature, column).astype(np.min_scalar_type(cell_count(feature)))
    sizes = np.bincount(cells, minlength=cell_count(feature))
    order, starts = np.argsort(cells, kind="stable"), np.cumsum(sizes) - sizes
    large, filled = np.flatnonzero(sizes >= TUNING.least_rows), sizes > 0
    by_cell = ranks.take(order, axis=1)
    # Unsigned, a missing number's rank of -1 is the greatest, and so never the least.
    least = np.minimum.reduceat(by_cell.view(np.uint32), starts[filled], axis=1).T
    greatest = np.maximum.reduceat(by_cell, starts[filled], axis=1).T
    past = np.stack([np.minimum(least, present), present - 1 - greatest], axis=1)
    past = past[sizes[filled] >= TUNING.least_rows]
    """[cell, end, number]: the rows below the cell's least number, and above its greatest."""
    density = sizes[large, None, None] / np.maximum(1, present - past.sum(axis=1, keepdims=True))
    scores = np.minimum(past * density, sizes[large, None, None])
    # Any two numbers that rise together stop short in each other's bins, but at another place in
    # each bin. A threshold is at the same place in neighbouring bins.
    shared = np.abs(np.diff(past, axis=0)) <= TUNING.threshold_leeway / density[1:]
    trusted = np.zeros(past.shape, dtype=bool)
    trusted[np.append(single_valued(feature), True)[large]] = True
    trusted[1:] |= shared
    trusted[:-1] |= shared
    scores = (scores * trusted).max(axis=1)
    for at, number in np.argwhere(scores >= TUNING.threshold_evidence).tolist():
        yield number, float(scores[at, number]), order[starts[large[at]] :][: sizes[large[at]]]


def _windows(ordered: np.ndarray, ranks: np.ndarray) -> Iterator[tuple[float, float]]:
    """For each end of a cell's rows that is a threshold: two numbers that it lies between."""
    if len(ranks) < TUNING.least_rows:
        return
    for sign in (1, -1):
        # The upper end is the lower end of the negated numbers.
        values = ordered if sign > 0 else -ordered[::-1]
        own = sign * ordered[ranks[::sign]]
        near = own[min(max(TUNING.least_rows // 2, len(own) // 10), 100)]
        start = values.searchsorted(own[0])
        middle, stop = values.searchsorted([near, own[-1]], "right")
        density = own.searchsorted(near, "right") / (middle - start)
        dense = density * (stop - start) >= TUNING.threshold_density * len(own)
        if dense and density * start >= TUNING.threshold_evidence:
            beyond = values[start - math.ceil(TUNING.threshold_leeway / density)]
            low, high = sorted((sign * beyond, sign * own[0]))
            yield float(low), float(high)


def _with_edges(
    feature: Feature, ordered: np.ndarray, windows: list[tuple[float, float]]
) -> Feature:
    edges, thresholds = set(feature.edges), set[Edge]()
    for low, high in windows:
        inside = {edge for edge in edges if low < edge.threshold <= high}
        if not inside and len(thresholds) < TUNING.most_thresholds:
            inside = {edge_between(low, high)}
            few = TUNING.narrow_bin * len(ordered)
            edges -= {e for e in edges - thresholds if _rows_between(ordered, e, *inside) < few}
            edges |= inside
        thresholds |= inside
    return replace(feature, edges=tuple(sorted(edges)))


def _rows_between(ordered: np.ndarray, edge: Edge, threshold: Edge) -> int:
    """Those at the edge's own value count too, so that a point mass keeps its cuts."""
    low, high = sorted((edge.value, threshold.value))
    return int(ordered.searchsorted(high, "right") - ordered.searchsorted(low))
