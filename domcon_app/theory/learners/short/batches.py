"""Rows that are too many to search: a sample to search, and boxes trimmed to fit all the rest."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress
from domcon_app.data.bins import bin_cells
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Feature
from domcon_app.theory.evidence import rows_inside, side_bits
from domcon_app.theory.rule import Box, Categories, Interval, Literal, Numbers, Rule, is_fraction

Batches = Callable[[Progress], Iterable[Dataset]]
"""Starts a new pass over the same rows, and reports how far it is."""

SAMPLE_ROWS = 150_000
SAMPLE_CELLS = 40_000_000
BATCH_CELLS = 2_000_000
# A box that would have to give up more than this share of a side is not trimmed.
MOST_TRIMMED = 0.5
WEIGHED_ROWS = 20_000


def sample_size(features: int) -> int:
    return min(SAMPLE_ROWS, SAMPLE_CELLS // features)


def in_batches(data: Dataset) -> Batches:
    def one_pass(progress: Progress) -> Iterator[Dataset]:
        size = max(20_000, BATCH_CELLS // len(data.schema))
        for start in range(0, len(data), size):
            progress(start / len(data), "Going through the rows")
            part = slice(start, start + size)
            yield Dataset(data.name, data.schema, data.rows[part], data.source_rows[part])

    return one_pass


def sample_of(batches: Iterable[Dataset], seed: int) -> tuple[Dataset, int]:
    """A random sample, in the rows' order, and the number of all rows.

    It also holds each feature's extremes, a missing cell, a fraction and each category, so that
    bounds and known values learned from it are true of every row.
    """
    rng = np.random.default_rng(seed)
    sample, keys, bar, rows = None, np.empty(0), 1.0, 0
    for batch in filter(len, batches):
        rows += len(batch)
        drawn = rng.random(len(batch))
        chosen = (drawn <= bar) | _witnesses(batch)
        batch = replace(batch, labels=None, is_test=None, ignored=None).take(chosen)
        sample = batch if sample is None else _stacked(sample, batch)
        keys = np.append(keys, drawn[chosen])
        if len(keys) > (size := sample_size(len(sample.schema))):
            bar = np.partition(keys, size - 1)[size - 1]
            kept = (keys <= bar) | _witnesses(sample)
            sample, keys = sample.take(kept), keys[kept]
    if sample is None:
        raise DomconError("The table has no rows to learn from.")
    return sample, rows


def trimmed(rules: list[Rule], sample: Dataset, batches: Iterable[Dataset]) -> dict[Rule, Rule]:
    """Each box, cut back along the sample's bins until no row is inside. One that would lose too
    much is left out."""
    weighed = sample.take(np.arange(0, len(sample), 1 + len(sample) // WEIGHED_ROWS))
    current = {box: box for box in rules if isinstance(box, Box)}
    for batch in batches:
        bits = side_bits(list({s: 0 for box in current.values() for s in box.literals}), batch)
        for first, box in list(current.items()):
            if (inside := rows_inside(box, bits)).size:
                del current[first]
                if smaller := _avoiding(box, first, batch.take(inside), weighed):
                    current[first] = smaller
    return dict(current.items())


def _witnesses(data: Dataset) -> np.ndarray:
    """[row]: it is the first to show something that a feature's own rule must allow."""
    chosen = np.zeros(len(data), dtype=bool)
    for feature, column in zip(data.schema.features, data.rows.T, strict=True):
        if feature.categorical:
            first = np.full(len(feature.values) + 1, len(column))
            np.minimum.at(first, bin_cells(feature, column), np.arange(len(column)))
            chosen[first[first < len(column)]] = True
        else:
            ends = np.fmin.reduce(column), np.fmax.reduce(column)
            for flags in (
                column == ends[0],
                column == ends[1],
                np.isnan(column),
                is_fraction(column),
            ):
                chosen[flags.argmax()] = True
    return chosen


def _stacked(first: Dataset, second: Dataset) -> Dataset:
    rows = np.asfortranarray(np.vstack([first.rows, second.rows]))
    features = []
    for position, old in enumerate(first.schema.features):
        new = second.schema.features[position]
        if not old.categorical:
            features.append(max(old, new, key=lambda feature: feature.decimals))
            continue
        codes = {value: code for code, value in enumerate(dict.fromkeys(old.values + new.values))}
        recoded = np.array([*map(codes.get, new.values), np.nan])
        rows[len(first) :, position] = recoded[bin_cells(new, second.rows[:, position])]
        features.append(replace(old, values=tuple(codes)))
    schema = replace(first.schema, features=tuple(features))
    source_rows = np.append(first.source_rows, second.source_rows)
    return replace(first, schema=schema, rows=rows, source_rows=source_rows)


def _avoiding(box: Box, first: Box, rows: Dataset, weighed: Dataset) -> Box | None:
    """`box`, with the one side cut back that loses least of what it held in `first`."""
    options = []
    for number, (side, whole) in enumerate(zip(box.literals, first.literals, strict=True)):
        feature = weighed.schema[side.feature]
        column = weighed.rows[:, weighed.schema.index(side.feature)]
        smaller = _side_avoiding(side, feature, rows, column)
        held = smaller.values if isinstance(smaller, Categories) else smaller.intervals
        share = (1 + smaller.matches(feature, column).sum()) / (
            1 + whole.matches(feature, column).sum()
        )
        if (held or smaller.missing) and share >= 1 - MOST_TRIMMED:
            options.append((share, number, smaller))
    if not options:
        return None
    _, number, smaller = max(options)
    return Box((*box.literals[:number], smaller, *box.literals[number + 1 :]))


def _side_avoiding(side: Literal, feature: Feature, rows: Dataset, column: np.ndarray) -> Literal:
    cells = rows.rows[:, rows.schema.index(side.feature)]
    missing = side.missing and not np.isnan(cells).any()
    if isinstance(side, Categories):
        taken = {rows.schema[side.feature].text(cell) for cell in np.unique(cells)}
        return Categories(side.feature, tuple(set(side.values) - taken), missing)

    def weight(interval: Interval) -> tuple[int, bool]:
        low, high = interval
        return int(Numbers(side.feature, (interval,)).covers(column).sum()), low < high

    intervals = []
    for low, high in side.intervals:
        hit = cells[(cells >= low.threshold) & (cells < high.threshold)]
        if hit.size:
            below = max((e for e in feature.edges if e.threshold <= hit.min()), default=low)
            above = min((e for e in feature.edges if e.threshold > hit.max()), default=high)
            low, high = max((low, below), (above, high), key=weight)
        intervals.append((low, high))
    return Numbers(side.feature, tuple(intervals), missing)
