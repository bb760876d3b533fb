"""Rules on one feature: its known values, hard bounds, whole numbers and empty gaps.

The seen range is no rule: about 2 in n real rows would fall outside it, on every feature.
"""

import math
from collections.abc import Iterator

import numpy as np

from domcon_app.common.progress import Progress, quiet
from domcon_app.data.bins import only_categories, roundest
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import BOTTOM, TOP, Edge, Feature
from domcon_app.theory.learners.tuning import TUNING
from domcon_app.theory.rule import Box, Categories, Interval, Numbers, is_fraction
from domcon_app.theory.theory import Entry, Evidence


def domain_entries(data: Dataset, progress: Progress = quiet, budget: float = 1.0) -> list[Entry]:
    """At most two rules a feature: what its values may be, and the gaps between its clusters.

    A list of known values that would reject more than `budget` of new rows is left switched off.
    """
    entries: list[Entry] = []
    for position, feature in enumerate(data.schema.features):
        progress(position / len(data.schema), "Learning each feature's values")
        entries += _feature_entries(feature, data.rows[:, position], budget)
    return entries


def _feature_entries(feature: Feature, column: np.ndarray, budget: float) -> Iterator[Entry]:
    present = column[~np.isnan(column)]
    complete = len(present) == len(column)
    evidence = Evidence(support=len(column))
    if feature.categorical:
        counts = np.bincount(present.astype(np.intp), minlength=len(feature.values))
        known = only_categories(feature, counts > 0).values
        box = Box((Categories(feature.name, known, complete, negated=True),))
        # The categories seen once tell how many rows will bring a new one (Good-Turing).
        open_ended = (counts == 1).sum() >= max(TUNING.bound_evidence, budget * len(column) + 1)
        yield Entry(box, evidence, "near" if open_ended else "learned")
        return
    values, counts = np.unique(present, return_counts=True)
    outside = tuple(_outside(values, counts)) if len(present) >= TUNING.least_rows else ()
    whole = feature.kind == "integer" and len(values) > 0 and not is_fraction(values).any()
    if outside or complete or whole:
        yield Entry(Box((Numbers(feature.name, outside, complete, whole),)), evidence)
    if gaps := dict(_gaps(feature, values, counts)):
        box = Box((Numbers(feature.name, tuple(gaps)),))
        yield Entry(box, Evidence(support=len(column), expected=float(sum(gaps.values()))))


def _outside(values: np.ndarray, counts: np.ndarray) -> Iterator[Interval]:
    """What lies past the hard bounds: a value that rows pile up on, zero, or a scale's top."""
    low, high = float(values[0]), float(values[-1])
    if _piles_up(counts[:2]):
        yield BOTTOM, Edge(low, False)
    elif low >= 0:
        yield BOTTOM, Edge(0.0, False)
    if _piles_up(counts[:-3:-1]):
        yield Edge(high, True), TOP
    elif low >= 0:
        for top in TUNING.share_scales:
            # Counts that happen to stop near 100 are no shares; those that pile up on it are.
            share = top == 1 and (values % 1).any() and high > top / 2
            if high <= top and (share or (high == top and counts[-1] >= TUNING.bound_evidence / 2)):
                yield Edge(top, True), TOP
                return


def _piles_up(counts: np.ndarray) -> bool:
    """From the counts of the last value and the one before: many rows were expected past it."""
    return bool(counts[0] * min(1.0, counts[0] / counts[-1]) >= TUNING.bound_evidence)


def _gaps(
    feature: Feature, values: np.ndarray, counts: np.ndarray
) -> Iterator[tuple[Interval, int]]:
    """Wide empty stretches, each with the rows in an equal stretch on its sparser side."""
    if len(values) < 2:
        return
    widths = np.diff(values)
    least = max(TUNING.least_gap * (values[-1] - values[0]), 1.5 * feature.step)
    for at in np.flatnonzero(widths >= least):
        below, above, width = float(values[at]), float(values[at + 1]), float(widths[at])
        left = counts[np.searchsorted(values, below - width, side="right") : at + 1].sum()
        right = counts[at + 1 : np.searchsorted(values, above + width)].sum()
        if min(left, right) < TUNING.bound_evidence:
            continue
        # A cluster's tail goes on a little past its last row; a point mass has no tail.
        if counts[at] < TUNING.bound_evidence:
            below = roundest(below + width / 10, below + width / 4)
        if counts[at + 1] < TUNING.bound_evidence:
            above = roundest(above - width / 4, above - width / 10)
        if feature.round_up(np.array(math.nextafter(below, math.inf))) < above:
            yield (Edge(below, True), Edge(above, False)), int(min(left, right))
