"""Loading and learning a long table, and streaming one that is too long to load."""

import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from benchmarks.child import measured
from benchmarks.measure import Figure, seconds
from domcon_app.data.flows import flow_pieces
from domcon_app.data.load import load
from domcon_app.data.source import Source
from domcon_app.theory.learners import LEARNERS
from domcon_app.theory.sources import learn_from
from domcon_app.theory.theory import LearnSettings

LONG, STREAMED = 2_500_000, 20_000_000
# Without these, flows has the 11 features of the paper's largest table.
LEFT_OUT = ["encrypted", "ttl", "error_rate"]


def run() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        yield from _long(Path(folder))
        yield from _streamed(Path(folder))


def _flows(folder: Path, rows: int) -> Path:
    path = folder / f"{rows}.csv"
    with path.open("wb") as file:
        for piece in flow_pieces(rows, 0):
            table = pa.Table.from_pandas(piece.drop(columns=LEFT_OUT))
            options = csv.WriteOptions(include_header=not file.tell(), quoting_style="none")
            csv.write_csv(table, file, options)
    return path


def _long(folder: Path) -> Iterator[Figure]:
    files = _flows(folder, LONG), _flows(folder, LONG // 10)
    reading = seconds(lambda: pd.read_csv(files[0]), repeats=2)
    ticks = [time.perf_counter()]
    load(Source((str(files[0]),)), lambda done, message: ticks.append(time.perf_counter()))
    ticks.append(time.perf_counter())
    loading = ticks[-1] - ticks[0]
    detail = f"{loading:.1f} s against {reading:.1f} s"
    yield Figure(
        f"Loading {LONG:,} rows: times `pandas.read_csv`", loading / reading, detail=detail
    )
    yield Figure("The longest wait for Cancel meanwhile, s", np.diff(ticks).max(), at_most=1)
    for method in LEARNERS:
        long, short = (
            seconds(partial(learn_from, Source((str(file),)), LearnSettings(method)), repeats=1)
            for file in files
        )
        yield Figure(
            f"Reading and learning {LONG:,} rows of 11 features, {method}: times `pandas.read_csv`",
            long / reading,
            at_most=5,
            detail=f"{long:.1f} s against {reading:.1f} s",
        )
        detail = f"{long:.1f} s against {short:.1f} s"
        yield Figure(f"The cost of ten times the rows, {method}", long / short, 12, None, detail)


def _streamed(folder: Path) -> Iterator[Figure]:
    data = _flows(folder, STREAMED)
    for method in LEARNERS:
        theory = folder / f"{method}.json"
        yield _peak(f"learn --method {method}", data, "-o", theory)
    # It exits with 1, which fails the benchmark, if it rejects a row that it was learned from.
    yield _peak("check", folder / "rules.json", data)


def _peak(command: str, *arguments: str | Path) -> Figure:
    """Run the real command, and measure its peak memory."""
    ran = measured(*command.split(), *arguments)
    name = f"`domcon {command}` streaming {STREAMED:,} rows: peak memory, GB"
    return Figure(name, ran.gigabytes, at_most=2, detail=f"{ran.seconds:.0f} s")
