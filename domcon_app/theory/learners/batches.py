"""Rows that are too many to search: passes over them in batches, and a sample to search."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress
from domcon_app.data.bins import bin_cells
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Feature
from domcon_app.theory.rule import is_fraction

Batches = Callable[[Progress], Iterable[Dataset]]
"""Starts a new pass over the same rows, and reports how far it is."""

SAMPLE_ROWS = 150_000
SAMPLE_CELLS = 40_000_000
BATCH_CELLS = 2_000_000
# Most columns show all their categories within so many rows.
EARLY_ROWS = 5_000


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
        batch = replace(batch, labels=None, is_test=None, ignored=None, unread=None).take(chosen)
        sample = batch if sample is None else _stacked(sample, batch)
        keys = np.append(keys, drawn[chosen])
        if len(keys) > (size := sample_size(len(sample.schema))):
            bar = np.partition(keys, size - 1)[size - 1]
            kept = (keys <= bar) | _witnesses(sample)
            sample, keys = sample.take(kept), keys[kept]
    if sample is None:
        raise DomconError("The table has no rows to learn from.")
    return sample, rows


def _witnesses(data: Dataset) -> np.ndarray:
    """[row]: it is the first to show something that a feature's own rule must allow."""
    chosen = np.zeros(len(data), dtype=bool)
    for feature, column in zip(data.schema.features, data.rows.T, strict=True):
        if feature.categorical:
            chosen[_first_rows(feature, column)] = True
            chosen[np.isnan(column).argmax()] = True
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


def _first_rows(feature: Feature, column: np.ndarray) -> np.ndarray:
    """The first row of each category that the column has."""
    for rows in (column[:EARLY_ROWS], column):
        first = np.full(len(feature.values) + 1, len(rows))
        np.minimum.at(first, bin_cells(feature, rows), np.arange(len(rows)))
        if (found := first[:-1] < len(rows)).all():
            break
    return first[:-1][found]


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
