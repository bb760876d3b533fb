"""Learning from and checking files of any size. Those too large for memory go by in batches."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from domcon_app.common.progress import Progress, part, quiet
from domcon_app.data import stream
from domcon_app.data.dataset import Dataset, Notice
from domcon_app.data.load import load, load_like
from domcon_app.data.source import Source
from domcon_app.theory import learners
from domcon_app.theory.drift import Drift, drift_of, monitor
from domcon_app.theory.drift_counts import DriftCounts
from domcon_app.theory.language import sentence
from domcon_app.theory.learners.batches import Batches, evidence_of, in_batches
from domcon_app.theory.rule import Rule
from domcon_app.theory.theory import Check, LearnSettings, Theory


@dataclass(frozen=True, eq=False)
class Learned:
    theory: Theory
    notices: tuple[Notice, ...]
    seconds: float
    """Learning alone; for a streamed file, reading it too."""
    sample: Dataset
    batches: Batches
    """All the rows, of which `sample` has some or all."""

    def measured(self, theory: Theory, progress: Progress = quiet) -> Theory:
        """With evidence from these rows for each rule that has none, such as a written one."""
        if not (rules := [entry.rule for entry in theory.entries if not entry.evidence.measured]):
            return theory
        found = evidence_of(rules, self.sample, self.batches, progress)
        entries = (replace(e, evidence=found.get(e.rule, e.evidence)) for e in theory.entries)
        return replace(theory, entries=tuple(entries))


def learn_from(source: Source, settings: LearnSettings, progress: Progress = quiet) -> Learned:
    streamed, reading = stream.too_large(source, part(progress, 0, 0.02)), part(progress, 0.02, 0.2)
    table = (
        stream.sample(source, stream.SAMPLE_ROWS, settings.seed, reading)
        if streamed
        else load(source, reading)
    )
    columns = tuple(column.name for column in table.columns)

    def batches(progress: Progress) -> Iterator[Dataset]:
        return stream.batches(source, table.schema, table.options, columns, progress, learning=True)

    start, learning = time.perf_counter(), part(progress, 0.2, 1)
    theory = (
        learners.learn_batches(batches, settings, learning)
        if streamed
        else learners.learn(table, settings, learning)
    )
    theory, seconds = as_read(theory, table), time.perf_counter() - start
    every = batches if streamed else in_batches(table)
    return Learned(theory, table.notices, seconds, table, every)


def as_read(theory: Theory, sample: Dataset) -> Theory:
    """With what only the sample knows of how its table was read; later batches follow its lead."""
    guessed = sample.label_candidates is not None
    origin = replace(theory.provenance, reading=sample.options, label_guessed=guessed)
    return replace(theory, provenance=origin)


def read_to_check(theory: Theory, source: Source, progress: Progress = quiet) -> Dataset:
    """Another table, read the way that the theory's own was."""
    origin = theory.provenance
    return load_like(source, theory.schema, origin.reading, origin.columns, progress)


class Rejection(NamedTuple):
    row: int
    """Its number in the file."""
    rules: tuple[Rule, ...]
    fault: str
    """Why the row cannot be read, if it cannot."""


def faults_of(data: Dataset) -> dict[int, str]:
    """By row number: why each unreadable row or broken line cannot be read."""
    faults = {line.row: line.fault for line in data.broken_lines}
    if data.faults is not None:
        numbers = data.source_rows[data.unreadable].tolist()
        faults |= zip(numbers, data.faults[data.unreadable], strict=True)
    return faults


def verdict_frame(theory: Theory, data: Dataset, progress: Progress = quiet) -> pd.DataFrame:
    """By row number, broken lines too: `valid`, the ids of the broken `rules`, and `reasons`."""
    found = _Rejections.of(theory.check(data, progress), data)
    texts = {rule: sentence(rule, theory.schema) for rule in found.rules}
    numbers = np.union1d(data.source_rows, np.fromiter(found.faults, np.intp))
    valid = np.ones(len(numbers), dtype=bool)
    ids: list[tuple[str, ...]] = [()] * len(numbers)
    reasons = ids.copy()
    for row, rules, fault in found:
        at = int(numbers.searchsorted(row))
        valid[at], ids[at] = False, tuple(rule.id for rule in rules)
        reasons[at] = (*filter(None, [fault]), *map(texts.__getitem__, rules))
    columns = {"valid": valid, "rules": ids, "reasons": reasons}
    return pd.DataFrame(columns, index=pd.Index(numbers, name="row"))


@dataclass(frozen=True, eq=False)
class _Rejections:
    """Those of one batch, in a few bytes each: a file may have millions."""

    rules: tuple[Rule, ...]
    numbers: np.ndarray
    counts: np.ndarray
    """[rejected row]: the rules it breaks."""
    broken: np.ndarray
    """Positions in `rules`, row after row."""
    faults: dict[int, str]

    @classmethod
    def of(cls, check: Check, batch: Dataset) -> "_Rejections":
        small, faults = np.min_scalar_type(len(check.rules)), faults_of(batch)
        numbers = np.union1d(batch.source_rows[check.rejected], np.fromiter(faults, np.intp))
        places = numbers.searchsorted(batch.source_rows[check.row_index])
        counts = np.bincount(places, minlength=len(numbers)).astype(small)
        return cls(check.rules, numbers, counts, check.rule_index.astype(small), faults)

    def __iter__(self) -> Iterator[Rejection]:
        broken = map(self.rules.__getitem__, self.broken.tolist())
        for number, count in zip(self.numbers.tolist(), self.counts.tolist(), strict=True):
            yield Rejection(number, tuple(islice(broken, count)), self.faults.get(number, ""))


@dataclass(frozen=True, eq=False)
class Checked:
    """What is kept of a checked file: not its rows, which may not fit in memory."""

    theory: Theory
    rows: int
    """With the broken lines."""
    broken_lines: int
    notices: tuple[Notice, ...]
    parts: tuple[_Rejections, ...]

    @property
    def rejected(self) -> int:
        """The rows that break a rule or cannot be read."""
        return sum(len(own.numbers) for own in self.parts)

    @property
    def unreadable(self) -> int:
        return sum(len(own.faults) for own in self.parts)

    def rejections(self) -> Iterator[Rejection]:
        return chain.from_iterable(self.parts)


def check_source(theory: Theory, source: Source, progress: Progress = quiet) -> Checked:
    origin, reading = theory.provenance, part(progress, 0.02, 1)
    batches: Iterable[Dataset]
    if stream.too_large(source, part(progress, 0, 0.02)):
        batches = stream.batches(source, theory.schema, origin.reading, origin.columns, reading)
        checking: Progress = quiet
    else:
        batches = [read_to_check(theory, source, part(reading, 0, 0.7))]
        checking = part(reading, 0.7, 1)
    rows, broken, parts, notices = 0, 0, [], list[Notice]()
    for batch in batches:
        rows += len(batch)
        broken += len(batch.broken_lines)
        notices += batch.notices
        parts.append(_Rejections.of(theory.check(batch, checking), batch))
    return Checked(theory, rows + broken, broken, tuple(notices), tuple(parts))


def monitor_source(
    theory: Theory, source: Source, progress: Progress = quiet
) -> tuple[Drift, tuple[Notice, ...]]:
    origin, reading = theory.provenance, part(progress, 0.1, 1)
    if not stream.too_large(source, part(progress, 0, 0.02)):
        table = read_to_check(theory, source, part(reading, 0, 0.7))
        return monitor(theory, table, part(reading, 0.7, 1)), table.notices
    total = stream.row_count(source, part(progress, 0.02, 0.1))
    notices: list[Notice] = []

    def counts() -> Iterator[DriftCounts]:
        for batch in stream.batches(source, theory.schema, origin.reading, origin.columns, reading):
            notices.extend(batch.notices)
            yield DriftCounts.of_batch(theory, batch, total)

    return drift_of(theory, reduce(DriftCounts.__add__, counts())), tuple(notices)
