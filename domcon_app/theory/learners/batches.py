"""Rows that are too many to search: a sample to search, and counts over all of them.

Each count can be made on parts of the rows and merged, in any order, with the same result.
"""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress
from domcon_app.data.bins import bin_cells
from domcon_app.data.dataset import Dataset
from domcon_app.data.frames import stacked
from domcon_app.data.schema import Feature
from domcon_app.theory.evidence import Tally, rows_inside, side_bits
from domcon_app.theory.learners.shuffle import GOLDEN_RATIO, mixed
from domcon_app.theory.learners.tuning import TUNING
from domcon_app.theory.rule import Box, Numbers, Rule, is_fraction
from domcon_app.theory.theory import Evidence

Count = TypeVar("Count")


class Partitioned(ABC):
    """Rows that lie in partitions elsewhere, and are counted where they lie."""

    rows: int

    @abstractmethod
    def merged(
        self,
        count: Callable[[Iterable[Dataset]], Count],
        merge: Callable[[Count, Count], Count],
        progress: Progress,
    ) -> Count: ...


Batches = Callable[[Progress], Iterable[Dataset]] | Partitioned
"""A function starts a new pass over the same rows, and reports how far it is."""

BATCH_CELLS = 2_000_000
# Most columns show all their categories within so many rows.
EARLY_ROWS = 5_000


def sample_size(features: int) -> int:
    return min(TUNING.sample_rows, TUNING.sample_cells // features)


def in_batches(data: Dataset) -> Callable[[Progress], Iterable[Dataset]]:
    def one_pass(progress: Progress) -> Iterator[Dataset]:
        size = max(20_000, BATCH_CELLS // len(data.schema))
        for start in range(0, len(data), size):
            progress(start / len(data), "Going through the rows")
            part = slice(start, start + size)
            labels = None if data.labels is None else data.labels[part]
            yield Dataset(data.name, data.schema, data.rows[part], data.source_rows[part], labels)

    return one_pass


def over_all_rows(
    batches: Batches,
    count: Callable[[Iterable[Dataset]], Count],
    merge: Callable[[Count, Count], Count],
    progress: Progress,
) -> Count:
    """What `count` makes of all the rows. It may be given some of them at a time, or none."""
    if isinstance(batches, Partitioned):
        return batches.merged(count, merge, progress)
    return count(batches(progress))


def evidence_of(
    rules: Sequence[Rule], sample: Dataset, batches: Batches, progress: Progress
) -> dict[Rule, Evidence]:
    """Each rule's evidence among all the rows."""
    schema = sample.schema

    def count(some: Iterable[Dataset]) -> tuple[Tally, int]:
        tally, rows = Tally(rules, schema), 0
        for batch in some:
            tally.add(batch)
            rows += len(batch)
        return tally, rows

    tally, rows = over_all_rows(
        batches, count, lambda a, b: (a[0].merge(b[0]), a[1] + b[1]), progress
    )
    found = dict(zip(rules, tally.evidence(), strict=True))
    if rows > len(sample):
        # How often chance breaks arithmetic is estimated, and must not depend on the batches.
        chance = Tally([rule for rule in rules if not isinstance(rule, Box)], schema)
        chance.add(sample)
        for rule, own in zip(chance.rules, chance.evidence(), strict=True):
            found[rule] = replace(found[rule], expected=round(own.expected * rows / len(sample), 2))
    return found


def outermost_inside(rules: Sequence[Rule], batches: Batches, progress: Progress) -> list[Dataset]:
    """Of the rows inside each box, the outermost on each side: one batch, or none.

    A box that is cut back along one side until it avoids these avoids every row.
    """
    outermost = partial(_outermost, [rule for rule in rules if isinstance(rule, Box)])

    def count(some: Iterable[Dataset]) -> list[Dataset]:
        found: list[Dataset] = []
        for batch in some:
            if len(own := outermost(batch)):
                found = [outermost(stacked([*found, own]))]
        return found

    return over_all_rows(batches, count, lambda a, b: count(_in_order(a, b)), progress)


def _outermost(boxes: Sequence[Box], data: Dataset) -> Dataset:
    bits = side_bits(list({side: 0 for box in boxes for side in box.literals}), data)
    chosen = np.zeros(len(data), dtype=bool)
    for box in boxes:
        inside = rows_inside(box, bits)
        for side in box.literals if inside.size else ():
            cells = data.rows[inside, data.schema.index(side.feature)]
            stretches = (
                np.searchsorted(side.thresholds, cells, "right")
                if isinstance(side, Numbers)
                else cells
            )
            stretches = np.where(np.isnan(cells), -1, stretches)
            for stretch in np.unique(stretches):
                own = np.flatnonzero(stretches == stretch)
                chosen[inside[own[[cells[own].argmin(), cells[own].argmax()]]]] = True
    return _cells_only(data).take(chosen)


def sampled(batches: Batches, seed: int, progress: Progress) -> tuple[Dataset, int, str]:
    """The result of `sample_of`, and a hash: of the rows that pass by here, else of the sample."""
    digest = hashlib.sha256()
    if not isinstance(batches, Partitioned):

        def hashed() -> Iterator[Dataset]:
            for batch in batches(progress):
                digest.update(batch.fingerprint.encode())
                yield batch

        return *sample_of(hashed(), seed), digest.hexdigest()
    # So many rows that the sample is among them, but for a chance of one in a billion.
    share = (TUNING.sample_rows + 6 * math.sqrt(TUNING.sample_rows)) / max(1, batches.rows)

    def candidates(some: Iterable[Dataset]) -> tuple[list[Dataset], int]:
        found, rows = [], 0
        for batch in filter(len, some):
            found.append(_cells_only(batch).take((_keys(batch, seed) <= share) | _must_keep(batch)))
            rows += len(batch)
        return _in_order(found), rows

    found, rows = batches.merged(
        candidates, lambda a, b: (_in_order(a[0], b[0]), a[1] + b[1]), progress
    )
    sample, _ = sample_of(found, seed)
    return sample, rows, sample.fingerprint


def sample_of(batches: Iterable[Dataset], seed: int) -> tuple[Dataset, int]:
    """A random sample, in the rows' order, and the number of all rows.

    It also holds each feature's extremes, a missing cell, a fraction and each category, so that
    bounds and known values learned from it are true of every row.
    """
    sample, highest_key, rows = None, 1.0, 0
    for batch in filter(len, batches):
        rows += len(batch)
        batch = _cells_only(batch).take((_keys(batch, seed) <= highest_key) | _must_keep(batch))
        sample = batch if sample is None else stacked([sample, batch])
        if len(sample) > (size := sample_size(len(sample.schema))):
            keys = _keys(sample, seed)
            highest_key = np.partition(keys, size - 1)[size - 1]
            sample = sample.take((keys <= highest_key) | _must_keep(sample))
    if sample is None:
        raise DomconError("The table has no rows to learn from.")
    return sample, rows


def _keys(data: Dataset, seed: int) -> np.ndarray:
    """[row]: a random number from 0 to 1 that only the row's number decides (SplitMix64)."""
    start = np.random.default_rng(seed).integers(2**63, dtype=np.uint64)
    return mixed(start + (data.source_rows.astype(np.uint64) - 1) * GOLDEN_RATIO) / 2.0**64


def _cells_only(data: Dataset) -> Dataset:
    return replace(data, is_test=None, ignored=None, unread=None, faults=None)


def _in_order(*parts: list[Dataset]) -> list[Dataset]:
    """The rows of all as one batch, by their numbers; no batch if there is none."""
    if not (batches := [batch for part in parts for batch in part]):
        return []
    data = stacked(batches)
    return [data.take(np.argsort(data.source_rows, kind="stable"))]


def _must_keep(data: Dataset) -> np.ndarray:
    """[row]: it is the first to show something that a feature's own rule must allow."""
    chosen = np.zeros(len(data), dtype=bool)
    for feature, column in zip(data.schema.features, data.rows.T, strict=True):
        if feature.categorical:
            chosen[_first_rows(feature, column)] = True
            chosen[np.isnan(column).argmax()] = True
        else:
            ends = np.fmin.reduce(column), np.fmax.reduce(column)
            for flags in (*(column == end for end in ends), np.isnan(column), is_fraction(column)):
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
