"""Learning and checking long and wide tables, and a file too long to load."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from benchmarks.measure import Figure, seconds
from domcon_app.data.flows import flow_pieces
from domcon_app.data.frames import from_frame
from domcon_app.data.source import ReadOptions, Source
from domcon_app.theory.learners import LEARNERS, learn
from domcon_app.theory.sources import learn_from
from domcon_app.theory.theory import LearnSettings

LONG, STREAMED = 2_500_000, 20_000_000
WIDE_ROWS, WIDE_COLUMNS = 50_000, 750
# Without these, flows has the 11 features of the paper's largest table.
LEFT_OUT = ["encrypted", "ttl", "error_rate"]
# A child's peak memory starts at its parent's, so a small process stands in between.
MEASURED = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        yield from _long(Path(folder))
        yield from _streamed(Path(folder))
    yield _wide()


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
    line = [sys.executable, "-m", "domcon_app", *command.split(), *map(str, arguments)]
    start = time.perf_counter()
    peak = subprocess.check_output([sys.executable, "-c", MEASURED, *line], encoding="utf-8")
    return Figure(
        f"`domcon {command}` streaming {STREAMED:,} rows: peak memory, GB",
        int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e9,
        at_most=2,
        detail=f"{time.perf_counter() - start:.0f} s",
    )


def _wide() -> Figure:
    """Measures, counts, flags and rates, in 30 clusters of features that depend on each other."""
    rng = np.random.default_rng(0)
    causes, columns = rng.normal(size=(30, WIDE_ROWS)), {}
    for number in range(WIDE_COLUMNS):
        x = causes[number % 30] + rng.normal(0, rng.uniform(0.1, 1), WIDE_ROWS)
        forms = x, (10 * x).clip(0).round(), 1.0 * (x > 1), np.exp(x), x.clip(0, 1)
        columns[f"x{number}"] = forms[number // 30 % len(forms)].round(2)
    data = from_frame(pd.DataFrame(columns), ReadOptions(no_label=True), "wide")
    name = f"Learning short rules on {WIDE_COLUMNS} columns and {WIDE_ROWS:,} rows, s"
    return Figure(name, seconds(lambda: learn(data), repeats=1), at_most=120)
