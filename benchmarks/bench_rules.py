"""The short-rule learner on the catalogue: what it rejects, and what it costs."""

import gzip
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import Figure, seconds
from domcon_app.data.catalogue import CATALOGUE
from domcon_app.data.dataset import Dataset
from domcon_app.data.load import input_files, load
from domcon_app.data.source import Source
from domcon_app.theory.learners import learn
from domcon_app.theory.theory import Theory


def run() -> Iterator[Figure]:
    yield from _speed()
    refused = 0
    for name in CATALOGUE:
        whole = load(Source((name,))).train
        data = replace(whole, is_test=None).split(0)
        theory = replace(learn(data.train), habits=True)
        refused += len(theory.check(data.train).rejected)
        yield from _quality(name, data, theory)
    yield Figure("Training rows rejected, on all these tables", refused, at_most=0)
    data = load(Source(("phishing",)))
    theory = learn(replace(data, rows=np.random.default_rng(0).permuted(data.rows, axis=0)))
    joint = sum(len(entry.rule.features) > 1 for entry in theory.entries)
    yield Figure("Rules over several features on Phishing with its columns shuffled", joint, 1)


def _quality(name: str, data: Dataset, theory: Theory) -> Iterator[Figure]:
    test = data.test
    rejected = len(theory.check(test).rejected)
    # Two standard errors, where a single row is more than a tenth of the budget.
    error = 2 * np.sqrt(0.01 / len(test)) if len(test) < 1000 else 0
    yield Figure(
        f"{name}: held-out rows rejected with the habits, %",
        100 * rejected / len(test),
        at_most=round(100 * (0.01 + error), 1),
        detail=f"{rejected} of {len(test):,}",
    )


def _speed() -> Iterator[Figure]:
    source = Source(("nsl-kdd:train",))
    data, file = load(source), input_files(source)[0]
    with tempfile.TemporaryDirectory() as folder:
        # Unpacked, so that the baseline is the reading alone.
        plain, raw = Path(folder, "train.csv"), file.read_bytes()
        plain.write_bytes(gzip.decompress(raw) if file.suffix == ".gz" else raw)
        theory = learn(data)
        jobs = (
            ("learning", partial(learn, data), 30),
            ("checking", partial(theory.check, data), 1),
        )
        # pandas reads on every core, and domcon learns and checks on one.
        for name, clock in (("wall clock", time.perf_counter), ("CPU time", time.process_time)):
            reading = seconds(lambda: pd.read_csv(plain, header=None), 5, clock)
            for what, job, most in jobs:
                own = seconds(job, 3, clock)
                title = f"NSL-KDD: {what}, times `pandas.read_csv`, {name}"
                yield Figure(
                    title, own / reading, most, None, f"{own:.3f} s against {reading:.3f} s"
                )
    tenth = data.take(np.arange(0, len(data), 10))
    learning, less = (seconds(partial(learn, own), repeats=1) for own in (data, tenth))
    detail = f"{learning:.2f} s against {less:.2f} s"
    yield Figure("NSL-KDD: the cost of ten times the rows", learning / less, 12, None, detail)
