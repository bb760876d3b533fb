"""OPTICS on one column, in O(n log n): on a line it needs no pairwise distances."""

import numpy as np


def core_distances(ordered: np.ndarray, min_samples: int) -> np.ndarray:
    """How far each sorted value must reach to hold `min_samples` values, itself included."""
    first, last = ordered[: len(ordered) - min_samples + 1], ordered[min_samples - 1 :]
    # The best window of neighbours is one of the two whose middles lie around the value.
    right = np.searchsorted(first / 2 + last / 2, ordered)
    windows = np.clip([right - 1, right], 0, len(first) - 1)
    return np.maximum(ordered - first[windows], last[windows] - ordered).min(axis=0)


def reachability(values: np.ndarray, min_samples: int) -> np.ndarray:
    """The reachability of the values in OPTICS's order, which is the sorted order.

    That of value i is the least max(core(o), x_i - x_o) over o < i; the first has none (infinity).
    """
    ordered = np.sort(values)
    reach = np.full(len(ordered), np.inf)
    if len(ordered) < max(2, min_samples):
        return reach
    core = core_distances(ordered, min_samples)
    stop = np.arange(1, len(ordered))
    # x + core(x) never falls, so the values whose core covers value i are a run that ends at i.
    covered = np.maximum.accumulate(ordered + core)
    start = np.minimum(np.searchsorted(covered, ordered[1:], side="right"), stop)
    from_outside = np.where(start > 0, ordered[1:] - ordered[start - 1], np.inf)
    reach[1:] = np.minimum(from_outside, _range_minima(core, start, stop))
    return reach


def _range_minima(values: np.ndarray, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
    """The least of each values[start:stop], from two overlapping runs of a power of two."""
    minima = np.full(len(start), np.inf)
    length = stop - start
    run, longest = 1, length.max()
    while run <= longest:
        asked = np.flatnonzero((run <= length) & (length < 2 * run))
        minima[asked] = np.minimum(values[start[asked]], values[stop[asked] - run])
        values = np.minimum(values[:-run], values[run:])
        run *= 2
    return minima
