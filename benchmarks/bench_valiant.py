"""Valiant's learner against the paper's Algorithm 1, and how soon it refuses a large space."""

import itertools
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from benchmarks.measure import Figure, seconds
from domcon_app.common.errors import DomconError
from domcon_app.data.bins import bin_cells, cell_count
from domcon_app.data.dataset import Dataset
from domcon_app.data.load import load
from domcon_app.data.schema import Schema
from domcon_app.data.source import ReadOptions, Source
from domcon_app.study.presets import PAPER_TABLES
from domcon_app.theory.learners import learn
from domcon_app.theory.learners.valiant.space import Survivors
from domcon_app.theory.theory import LearnSettings

VALIANT = LearnSettings("valiant")


def algorithm_1(cells: np.ndarray, shape: list[int]) -> int:
    """The clauses that survive at k = 1: a row at a time, all clauses at once."""
    clauses = np.array(list(itertools.product(*map(range, shape))), dtype=np.int8)
    for row in cells.astype(np.int8):
        satisfied = (clauses == row).any(axis=1)
        if not satisfied.all():
            clauses = clauses[satisfied]
    return len(clauses)


def tensor_method(cells: np.ndarray, shape: list[int]) -> int:
    occupied = np.zeros(shape, dtype=bool)
    occupied[tuple(cells.T)] = True
    return int(Survivors(occupied, 1).clauses.sum())


def against_algorithm_1(data: Dataset, schema: Schema) -> Iterator[Figure]:
    shape = [cell_count(feature) for feature in schema.features]
    cells = np.array(list(map(bin_cells, schema.features, data.rows.T))).T
    start = time.perf_counter()
    count = algorithm_1(cells, shape)
    slow = time.perf_counter() - start
    if tensor_method(cells, shape) != count:
        raise AssertionError("The two methods keep different clauses.")
    fast = seconds(lambda: tensor_method(cells, shape))
    yield Figure(
        "Valiant on NSL-KDD, binned rows to clauses: times faster than Algorithm 1",
        slow / fast,
        at_least=1000,
        detail=f"{1000 * fast:.1f} ms against {slow:.1f} s, {count:,} clauses",
    )
    # A copy each time, so that its fingerprint is not remembered.
    whole = seconds(lambda: learn(replace(data), VALIANT))
    yield Figure(
        "The same, with binning, folding, evidence and fingerprint on our side only",
        slow / whole,
        detail=f"{1000 * whole:.0f} ms",
    )


def refusal(data: Dataset) -> Figure:
    def attempt() -> None:
        with suppress(DomconError):
            learn(data, VALIANT)
            raise AssertionError("The space was not refused.")

    return Figure("Seconds to refuse Valiant on all of NSL-KDD", seconds(attempt), at_most=1)


def run() -> Iterator[Figure]:
    options = ReadOptions(features=PAPER_TABLES["nsl-kdd"].features)
    data = load(Source(("nsl-kdd:train",), options=options))
    yield from against_algorithm_1(data, learn(data, VALIANT).schema)
    yield refusal(load(Source(("nsl-kdd:train",))))
