"""Learning from a table in Spark, and testing one for drift. Rows are counted where they lie."""

import time
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from domcon_app.common.progress import Progress, part, quiet
from domcon_app.data.dataset import Dataset
from domcon_app.spark.table import Partitions, SparkTable
from domcon_app.theory import learners
from domcon_app.theory.drift import Drift, drift_of
from domcon_app.theory.drift_counts import DriftCounts
from domcon_app.theory.learners.batches import in_batches
from domcon_app.theory.sources import Learned, as_read
from domcon_app.theory.theory import LearnSettings, Theory


def learn(table: SparkTable, settings: LearnSettings, progress: Progress = quiet) -> Learned:
    sample = table.sample(settings.seed, part(progress, 0, 0.2))
    start, learning = time.perf_counter(), part(progress, 0.2, 1)
    if table.rows <= table.most_rows:
        theory = learners.learn(sample, settings, learning)
        seconds = time.perf_counter() - start
        return Learned(theory, sample.notices, seconds, sample, in_batches(sample))
    partitions = Partitions(table, sample.schema, sample.options.decimal, learning=True)
    theory = as_read(learners.learn_batches(partitions, settings, learning), sample)
    sampled, *notices = sample.notices
    text = f"{sampled.text} They decide kinds and roles; each rule is counted on every row."
    said = (replace(sampled, text=text), *notices)
    return Learned(theory, said, time.perf_counter() - start, sample, partitions)


def monitor(theory: Theory, table: SparkTable, progress: Progress = quiet) -> Drift:
    total, schema = table.rows, theory.schema
    no_rows = Dataset(table.name, schema, np.empty((0, len(schema))), np.empty(0, np.intp))

    def count(batches: Iterable[Dataset]) -> DriftCounts:
        counts = (DriftCounts.of_batch(theory, batch, total) for batch in batches)
        return sum(counts, DriftCounts.of_batch(theory, no_rows, total))

    decimal = table.options.decimal or theory.provenance.reading.decimal
    partitions = Partitions(table, schema, decimal, learning=False)
    return drift_of(theory, partitions.merged(count, DriftCounts.__add__, progress))
