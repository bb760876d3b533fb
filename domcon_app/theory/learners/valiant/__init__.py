"""Valiant's learner (Sheatsley et al., section 4): every clause that the rows obey, folded."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, part, quiet
from domcon_app.data.bins import bin_cells, binned, cell_count, peak_edges
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Feature, Schema
from domcon_app.theory.learners.batches import (
    Batches,
    in_batches,
    over_all_rows,
    sample_of,
    sample_size,
)
from domcon_app.theory.learners.cells import literal_of
from domcon_app.theory.learners.domain import domain_entries
from domcon_app.theory.learners.tuning import TUNING
from domcon_app.theory.learners.valiant.fitting import (
    features_that_fit,
    least_cells,
    probe_of,
    require_room,
)
from domcon_app.theory.learners.valiant.folding import Clause, fold
from domcon_app.theory.learners.valiant.space import Survivors, clause_count, rejected_cells
from domcon_app.theory.premise import split_box, tidy
from domcon_app.theory.rule import Box
from domcon_app.theory.theory import Clauses, Entry, Evidence, LearnSettings, Provenance, Theory


def learn(data: Dataset, settings: LearnSettings, progress: Progress = quiet) -> Theory:
    probe, sample = _checked_probe(data, settings), data
    if len(data) > sample_size(len(data.schema)):
        sample, _ = sample_of(in_batches(data)(part(progress, 0, 0.2)), settings.seed)
    return _learn(sample, probe, len(data), in_batches(data), settings, part(progress, 0.2, 1))


def learn_sample(
    sample: Dataset, rows: int, batches: Batches, settings: LearnSettings, progress: Progress
) -> Theory:
    """Choose the bins on the result of `sample_of`, then count all rows in one pass."""
    return _learn(sample, _checked_probe(sample, settings), rows, batches, settings, progress)


def _checked_probe(data: Dataset, settings: LearnSettings) -> Dataset:
    """Most spaces that are too large show it on a few rows, before any time goes into bins."""
    if settings.k < 1 or settings.bins < 2:
        raise DomconError("Valiant's method needs k of at least 1, and at least 2 bins a number.")
    probe = probe_of(data)
    if not settings.fit_features:
        require_room(probe, least_cells(probe, settings), settings)
    return probe


def _learn(
    sample: Dataset,
    probe: Dataset,
    rows: int,
    batches: Batches,
    settings: LearnSettings,
    progress: Progress,
) -> Theory:
    edges_of = partial(peak_edges, most_bins=settings.bins)
    sample = binned(sample, edges_of, settings.edges, part(progress, 0, 0.2))
    features, notices = _features(sample, probe, settings)
    domain = domain_entries(sample, part(progress, 0.2, 0.3), settings.budget)
    # A sample shows every bound and category, but a gap in it may hold one of the other rows.
    gaps = [entry for entry in domain if entry.evidence.expected and len(sample) < rows]
    counts, filled = over_all_rows(
        batches,
        partial(_counted, features, gaps),
        lambda one, other: (one[0] + other[0], one[1] | other[1]),
        part(progress, 0.3, 0.6),
    )
    entries, clauses = list[Entry](), Clauses(0, 0, ())
    if features:
        entries, clauses = _clauses(features, counts, sample.schema, settings.k, progress)
    for entry in domain:
        if entry not in filled:
            expected = round(entry.evidence.expected * rows / len(sample), 2)
            evidence = replace(entry.evidence, support=rows, expected=expected)
            entries.append(replace(entry, evidence=evidence))
    unique = {entry.rule.id: entry for entry in entries}
    return Theory(sample.schema, tuple(unique.values()), Provenance(notices=notices), clauses)


def _features(
    sample: Dataset, probe: Dataset, settings: LearnSettings
) -> tuple[list[Feature], tuple[str, ...]]:
    """The features that the clauses range over, and a notice if some had to be left out."""
    features = sample.schema.features
    cells = [
        cell_count(feature) if _varies(feature, column) else 1
        for feature, column in zip(features, sample.rows.T, strict=True)
    ]
    varying = [feature for feature, count in zip(features, cells, strict=True) if count > 1]
    if not settings.fit_features or clause_count(cells, settings.k) <= TUNING.fitted_clauses:
        require_room(probe, cells, settings)
        return varying, ()
    chosen = [features[at] for at in sorted(features_that_fit(probe, cells, settings.k))]
    names = ", ".join(feature.name for feature in chosen) or "none"
    return chosen, (
        f"Valiant's clauses on all {len(varying)} features would be too many, so they cover the "
        f"most informative that fit: {names}. Choose features yourself, or learn short rules to "
        "cover them all.",
    )


def _varies(feature: Feature, column: np.ndarray) -> bool:
    return not feature.constant or (feature.has_missing and not np.isnan(column).all())


def _counted(
    features: list[Feature], gaps: list[Entry], batches: Iterable[Dataset]
) -> tuple[np.ndarray, set[Entry]]:
    """[cell, ...]: its rows. Also those of `gaps` that a row breaks."""
    shape = [cell_count(feature) for feature in features]
    counts, filled = np.zeros(math.prod(shape), dtype=np.int64), set()
    for batch in batches:
        flat = np.zeros(len(batch), dtype=np.intp)
        for feature, cells in zip(features, shape, strict=True):
            flat *= cells
            flat += _cells(feature, batch)
        np.add.at(counts, flat, 1)
        filled |= {gap for gap in gaps if gap.rule.broken(batch.schema, batch.rows).any()}
    return counts.reshape(shape), filled


def _cells(feature: Feature, batch: Dataset) -> np.ndarray:
    own, column = batch.schema[feature.name], batch.rows[:, batch.schema.index(feature.name)]
    if not feature.categorical or own.values == feature.values:
        return bin_cells(feature, column)
    # A category that the sample lacks is in no row, so its code is never looked up.
    codes = {value: code for code, value in enumerate(feature.values)}
    recoded = [*(codes.get(value, 0) for value in own.values), len(codes)]
    return np.array(recoded)[bin_cells(own, column)]


def _clauses(
    features: list[Feature], counts: np.ndarray, schema: Schema, k: int, progress: Progress
) -> tuple[list[Entry], Clauses]:
    """The folded rules, shortest and most telling first, and what is kept of the unfolded ones."""
    occupied = counts > 0
    survivors = Survivors(occupied, k, part(progress, 0.6, 0.65))
    folded = fold(survivors, occupied, part(progress, 0.65, 0.9))
    maker, entries = _EntryMaker(features, counts, schema), []
    for done, clause in enumerate(folded):
        progress(0.9 + 0.1 * done / len(folded), "Counting the evidence")
        entries.append(maker.entry(clause))
    entries.sort(key=lambda entry: (len(entry.rule.features), -entry.evidence.expected))
    satisfied = tuple(
        (literal_of(feature, [cell]), count)
        for axis, feature in enumerate(features)
        for cell, count in enumerate(survivors.satisfied(axis).tolist())
    )
    return entries, Clauses(survivors.clauses.size, int(survivors.clauses.sum()), satisfied)


class _EntryMaker:
    """Words a clause as a rule, with its evidence counted from the cells and not the rows."""

    def __init__(self, features: list[Feature], counts: np.ndarray, schema: Schema) -> None:
        self.features, self.schema = features, schema
        occupied = np.flatnonzero(counts)
        self.cells = np.unravel_index(occupied, counts.shape)
        self.rows = counts.ravel()[occupied]
        self.total = int(self.rows.sum())
        self.shares = [
            np.bincount(cells, self.rows, size) / self.total
            for cells, size in zip(self.cells, counts.shape, strict=True)
        ]

    def entry(self, clause: Clause) -> Entry:
        inside, sides, expected = {}, [], float(self.total)
        for axis, picked in clause.items():
            inside[axis] = np.ones(len(self.shares[axis]), dtype=bool)
            inside[axis][picked] = False
            sides.append(literal_of(self.features[axis], np.flatnonzero(inside[axis])))
            expected *= self.shares[axis][inside[axis]].sum()
        box = tidy(Box(tuple(sides)), self.schema)
        then, applies = split_box(box, self.schema)[1].feature, np.arange(len(self.rows))
        for axis, own in inside.items():
            if self.features[axis].name != then:
                applies = applies[own[self.cells[axis][applies]]]
        return Entry(box, Evidence(int(self.rows[applies].sum()), round(float(expected), 2)))
