"""Learning from and checking files of any size. Those too large for memory go by in batches."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from domcon_app.common.progress import Progress, part, quiet
from domcon_app.data import stream
from domcon_app.data.dataset import Dataset, Notice
from domcon_app.data.load import load, load_like
from domcon_app.data.source import Source
from domcon_app.theory import learners
from domcon_app.theory.rule import Rule
from domcon_app.theory.theory import Check, LearnSettings, Theory

# The rows that decide how a streamed file's columns are read.
SAMPLE_ROWS = 200_000


@dataclass(frozen=True)
class Learned:
    theory: Theory
    notices: tuple[Notice, ...]
    seconds: float
    """Learning alone; for a streamed file, reading it too."""


def learn_from(source: Source, settings: LearnSettings, progress: Progress = quiet) -> Learned:
    streamed, reading = stream.too_large(source), part(progress, 0, 0.2)
    table = (
        stream.sample(source, SAMPLE_ROWS, settings.seed, reading)
        if streamed
        else load(source, reading)
    )
    columns = tuple(column.name for column in table.columns)

    def batches(progress: Progress) -> Iterator[Dataset]:
        return stream.batches(source, table.schema, table.options, columns, progress)

    start, learning = time.perf_counter(), part(progress, 0.2, 1)
    theory = (
        learners.learn_batches(batches, settings, learning)
        if streamed
        else learners.learn(table, settings, learning)
    )
    return Learned(theory, table.notices, time.perf_counter() - start)


def read_to_check(theory: Theory, source: Source, progress: Progress = quiet) -> Dataset:
    """Another table, read the way that the theory's own was."""
    origin = theory.provenance
    return load_like(source, theory.schema, origin.reading, origin.columns, progress)


@dataclass(frozen=True, eq=False)
class Checked:
    """What is kept of a checked file: not its rows, which may not fit in memory."""

    theory: Theory
    rows: int
    notices: tuple[str, ...]
    parts: tuple[tuple[np.ndarray, Check], ...]
    """For each batch: the rejected rows' numbers, and its check."""

    @property
    def rejected(self) -> int:
        return sum(len(numbers) for numbers, _ in self.parts)

    def rejections(self) -> Iterator[tuple[int, tuple[Rule, ...]]]:
        for numbers, check in self.parts:
            for number, row in zip(numbers.tolist(), check.rejected, strict=True):
                yield number, check.rules_of(row)


def check_source(theory: Theory, source: Source, progress: Progress = quiet) -> Checked:
    origin = theory.provenance
    batches = (
        stream.batches(source, theory.schema, origin.reading, origin.columns, progress)
        if stream.too_large(source)
        else [read_to_check(theory, source, progress)]
    )
    rows, notices, parts = 0, [], []
    for batch in batches:
        check = theory.check(batch)
        rows += len(batch)
        notices += [notice.text for notice in batch.notices]
        parts.append((batch.source_rows[check.rejected], check))
    return Checked(theory, rows, tuple(notices), tuple(parts))
