"""The Rules page: how soon it shows a verdict, and how soon it draws a rule over many rows."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from benchmarks.bench_window import ROWS, _wait, _window, each_in_a_process
from benchmarks.measure import Figure
from domcon_app.data.source import Source
from domcon_app.study import opening, stages
from domcon_app.study.workspace import Workspace

VERDICTS = 30
Measured = tuple[str, float, float | None]


def run() -> Iterator[Figure]:
    yield from each_in_a_process(__name__, "verdicts", "redraws")


def verdicts() -> Iterator[Measured]:
    work = opening.open_table(Workspace(), Source(("nsl-kdd",)))
    work = work.changed(attacks=("pgd", "csp"), model=replace(work.study.model, epochs=2))
    work.run(stages.AUDIT, stages.FLAGS)
    window, page = _rules_page(work)
    table = page.listing.table
    reject = next(one for one in table.actions() if one.text() == "Reject")
    page.listing.tabs.buttons["all"].click()
    _wait()
    table.selectRow(0)
    _wait()
    backgrounds = page.picture.background, page.concerned.background
    times = [_timed(reject.trigger, *backgrounds) for _ in range(VERDICTS)]
    assert len(window.session.history.past) == VERDICTS
    yield "NSL-KDD: a verdict on screen, median (ms)", float(np.median(times)), 100
    yield "NSL-KDD: a verdict on screen, slowest (ms)", max(times), 100
    table.selectAll()
    _wait()
    yield "NSL-KDD: a verdict on all rules at once (ms)", _timed(reject.trigger, *backgrounds), None


def redraws() -> Iterator[Measured]:
    work = opening.open_table(Workspace(), Source(("flows",)))
    work.run(stages.LEARNED)
    flows = work.result(stages.TABLE)
    table = flows.take(np.random.default_rng(0).integers(len(flows), size=ROWS))
    table.source_rows[:] = np.arange(1, ROWS + 1)
    large = opening.with_table(work, table)
    large.put(stages.LEARNED, work.result(stages.LEARNED))
    large.run(stages.FLAGS)
    _, page = _rules_page(large)
    times = []
    for rule_id in work.enforced.by_id:
        times.append(_timed(partial(page.listing.choose, (rule_id,)), page.picture.background))
        _wait()
    yield "2.5M rows: slowest redraw of a rule's picture (ms)", max(times), 200


def _rules_page(work: Workspace) -> tuple[Any, Any]:
    window = _window()
    window.documents.begin(work)
    window.go("rules")
    _wait()
    return window, window.page("rules")


def _timed(act: Callable[[], object], *backgrounds: Any) -> float:
    """Until the page is painted, with what these background jobs work out for it."""
    began = time.perf_counter()
    act()
    _wait(lambda: not any(background.busy for background in backgrounds))
    return 1000 * (time.perf_counter() - began)
