"""Learning from and checking files of any size. Those too large for memory go by in batches."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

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
    streamed, reading = stream.too_large(source, part(progress, 0, 0.02)), part(progress, 0.02, 0.2)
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
class _Rejections:
    """Those of one batch, in a few bytes each: a file may have millions."""

    rules: tuple[Rule, ...]
    numbers: np.ndarray
    counts: np.ndarray
    """[rejected row]: the rules it breaks."""
    broken: np.ndarray
    """Positions in `rules`, row after row."""

    @classmethod
    def of(cls, check: Check, batch: Dataset) -> "_Rejections":
        small = np.min_scalar_type(len(check.rules))
        counts = np.bincount(check.row_index)[check.rejected].astype(small)
        numbers = batch.source_rows[check.rejected]
        return cls(check.rules, numbers, counts, check.rule_index.astype(small))


@dataclass(frozen=True, eq=False)
class Checked:
    """What is kept of a checked file: not its rows, which may not fit in memory."""

    theory: Theory
    rows: int
    rows_set_aside: int
    notices: tuple[str, ...]
    parts: tuple[_Rejections, ...]

    @property
    def rejected(self) -> int:
        return sum(len(own.numbers) for own in self.parts)

    def rejections(self) -> Iterator[tuple[int, tuple[Rule, ...]]]:
        """Each rejected row's number, and the rules it breaks."""
        for own in self.parts:
            broken = map(own.rules.__getitem__, own.broken.tolist())
            for number, count in zip(own.numbers.tolist(), own.counts.tolist(), strict=True):
                yield number, tuple(islice(broken, count))


def check_source(theory: Theory, source: Source, progress: Progress = quiet) -> Checked:
    origin, reading = theory.provenance, part(progress, 0.02, 1)
    batches: Iterable[Dataset]
    if stream.too_large(source, part(progress, 0, 0.02)):
        batches = stream.batches(source, theory.schema, origin.reading, origin.columns, reading)
        checking: Progress = quiet
    else:
        batches = [read_to_check(theory, source, part(reading, 0, 0.7))]
        checking = part(reading, 0.7, 1)
    rows, set_aside, notices, parts = 0, 0, [], []
    for batch in batches:
        rows += len(batch)
        set_aside += batch.rows_set_aside
        notices += [notice.text for notice in batch.notices]
        parts.append(_Rejections.of(theory.check(batch, checking), batch))
    return Checked(theory, rows, set_aside, tuple(notices), tuple(parts))
