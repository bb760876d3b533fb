"""The time that Valiant's learner takes: the paper's Table 2 and Figure 5."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from domcon_app.common.progress import Progress, nth
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Feature, Schema
from domcon_app.report.charts import Chart, ChartScale, Marker, Series, line_chart
from domcon_app.reproduce.tables import ResultTable
from domcon_app.theory.learners import learn
from domcon_app.theory.theory import LearnSettings, Theory

ROWS = (10_000, 100_000, 1_000_000)
FEATURES = (8, 11, 14, 17, 20, 22)


@dataclass(frozen=True)
class Timing:
    name: str
    rows: float
    space: float
    seconds: float


PUBLISHED = (
    Timing("NSL-KDD", 1.5e5, 1.0e4, 180),
    Timing("Phishing", 1.0e4, 8.4e3, 7),
    Timing("CICDDoS2019", 2.5e6, 1.3e4, 4560),
    Timing("DREBIN (estimated)", 1.2e5, 5.6e5, 8046),
    Timing("a9a (estimated)", 4.6e4, 7.6e6, 39500),
)


def timed(
    name: str, data: Dataset, settings: LearnSettings, progress: Progress
) -> tuple[Theory, Timing]:
    start = time.perf_counter()
    theory = learn(data, settings, progress)
    seconds = time.perf_counter() - start
    assert theory.clauses is not None  # the settings are for Valiant's learner
    return theory, Timing(name, len(data), theory.clauses.space, seconds)


def generated(rows: int, features: int) -> Dataset:
    """Yes-or-no features in which each may be yes only if the one before it is, in runs of four."""
    flags = np.random.default_rng(0).random((features, rows)) < 0.7
    for position in range(features):
        if position % 4:
            flags[position] &= flags[position - 1]
    schema = Schema(tuple(Feature(f"x{n}", "categorical", ("0", "1")) for n in range(features)))
    return Dataset("generated", schema, flags.astype(float).T, np.arange(1, rows + 1))


def scaling(
    progress: Progress, rows: Sequence[int] = ROWS, features: Sequence[int] = FEATURES
) -> list[Timing]:
    cases, settings = list(product(rows, features)), LearnSettings(method="valiant")
    return [
        timed("", generated(*case), settings, nth(progress, number, len(cases)))[1]
        for number, case in enumerate(cases)
    ]


def table_2(ours: Sequence[Timing]) -> ResultTable:
    published = {timing.name: timing for timing in PUBLISHED}
    return ResultTable(
        "Table 2: time to learn constraints",
        ("Data", "Whose", "Rows", "Clause space", "Seconds", "Seconds / (rows * space)"),
        tuple(
            (
                one.name,
                whose,
                f"{one.rows:,.0f}",
                f"{one.space:,.0f}",
                f"{one.seconds:.3g}",
                f"{one.seconds / (one.rows * one.space):.1e}",
            )
            for own in ours
            for whose, one in (("ours", own), ("paper", published[own.name]))
        ),
        "Our time includes binning and folding. The paper's leaves out binning, which took days.",
    )


def figure_5(measured: Sequence[Timing], ours: Sequence[Timing]) -> Chart:
    lines = [
        Series(
            f"Measured: {rows:,.0f} generated rows",
            [(math.log2(one.space), one.seconds) for one in measured if one.rows == rows],
            tone,
        )
        for tone, rows in enumerate(sorted({one.rows for one in measured}))
    ]
    marks = [
        Marker(f"{one.name}, {whose}", math.log2(one.space), one.seconds, tone)
        for whose, tone, timings in (("paper", "bad", PUBLISHED), ("ours", "text", ours))
        for one in timings
    ]
    across = ChartScale(
        "Equivalent yes-or-no features (log2 of the clause space)", (*range(6, 25, 2),)
    )
    up = ChartScale.decades("Seconds", (one.seconds for one in (*measured, *ours, *PUBLISHED)))
    return line_chart("Time to learn constraints", lines, across, up, marks, height=420)
