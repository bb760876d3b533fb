"""The window: how soon it is up, and whether it stays alive under work and under many rows.

Each part runs in a process of its own, since Qt's application can be made only once.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from importlib import import_module
from itertools import pairwise
from typing import Any

from benchmarks.measure import Figure
from domcon_app.gui.pages import PAGES
from domcon_app.study import stages

ROWS = 2_500_000
STARTS = 5
# Robustness, where an audit is watched, gets a whole one. The other pages get a short one.
FEW_ROWS = 100

BARE = """
import pyqtgraph
app = pyqtgraph.mkQApp()
plot = pyqtgraph.plot([1, 2, 3])
app.processEvents()
print(time.time(), flush=True)
"""
OURS = """
from domcon_app import cli
from domcon_app.gui import app, frame

def painted(self, event):
    del frame.Frame.paintEvent
    print(time.time(), flush=True)

def start(path, start=app.start):
    start(path)[0].processEvents()
    print(time.time(), flush=True)
    os._exit(0)

frame.Frame.paintEvent, app.start = painted, start
cli.main([])
"""


def run() -> Iterator[Figure]:
    rounds = [(*_start(BARE), *_start(OURS)) for _ in range(STARTS)]
    bare, frame, ready = map(min, zip(*rounds, strict=True))
    for name, ours in (("window on screen", frame), ("start page usable", ready)):
        detail = f"{ours:.2f} s against {bare:.2f} s"
        yield Figure(f"{name} / bare pyqtgraph window", ours / bare, at_most=2, detail=detail)
    yield from each_in_a_process(__name__, "during_an_audit", "with_many_rows")


def each_in_a_process(module: str, *parts: str) -> Iterator[Figure]:
    """Each part is a function of `module` that yields the fields of its figures."""
    for part in parts:
        code = f"from {module} import {part}; print(json.dumps(list({part}())), flush=True)"
        yield from (Figure(*figure) for figure in json.loads(_python(code)))


def _python(code: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        env = {"QT_QPA_PLATFORM": "offscreen", **os.environ, "XDG_CONFIG_HOME": folder}
        command = [sys.executable, "-c", f"import json, os, time\n{code}\nos._exit(0)"]
        return subprocess.run(
            command, env=env, stdout=subprocess.PIPE, text=True, check=True
        ).stdout


def _start(code: str) -> list[float]:
    began = time.time()
    return [float(line) - began for line in _python(code).split()]


def _window() -> Any:
    from domcon_app.gui.app import start

    window = start(None)[1]
    window.frame.resize(1366, 768)
    for name in PAGES:
        window.page(name)
    return window


def _wait(
    until: Callable[[], object] | None = None, clock: Callable[[], float] = time.perf_counter
) -> tuple[float, float]:
    """Run the event loop until all work is done and drawn. The time, and the longest stall."""
    from PySide6.QtCore import QEventLoop, QTimer

    from domcon_app.gui.jobs import Worker

    loop, timer, beats, calm = QEventLoop(), QTimer(), [clock()], [0]

    def beat() -> None:
        beats.append(clock())
        calm[0] = calm[0] + 1 if (until() if until else not Worker.running) else 0
        if calm[0] == 3:
            loop.quit()

    timer.timeout.connect(beat)
    timer.start(4)
    loop.exec()
    return 1000 * (beats[-1] - beats[0]), 1000 * max(b - a for a, b in pairwise(beats))


def during_an_audit() -> Iterator[tuple[str, float, float]]:
    from domcon_app.gui.auditing import run_audit

    window = _window()
    session = window.session
    window.documents.open(["flows"], preview=False)
    _wait()
    # A first audit imports the libraries. Another seed then makes every stage run again.
    usual = session.study.rows
    session.change("Rows", rows=FEW_ROWS)
    session.ask("audit")
    _wait()
    for seed, page in enumerate(PAGES, 1):
        window.go(page)
        session.change("Seed", seed=seed, rows=usual if page == "robustness" else FEW_ROWS)
        _wait()
        run_audit(window.session)
        yield f"longest stall in an audit, {page} page (ms)", _wait()[1], 100
        assert session.work.audit is not None, window.message.text


def with_many_rows() -> Iterator[tuple[str, float, float | None]]:
    import numpy as np
    from PySide6.QtCore import Qt

    from domcon_app.data.source import Source
    from domcon_app.study import opening
    from domcon_app.study.workspace import Workspace

    import_module("torch._dynamo")
    window = _window()
    work = opening.open_table(Workspace(), Source(("flows",)))
    flows, rng = work.result(stages.TABLE), np.random.default_rng(0)
    table = flows.take(rng.integers(len(flows), size=ROWS))
    table.source_rows[:] = np.arange(1, ROWS + 1)
    window.documents.begin(opening.with_table(work, table))
    _wait()
    session, page = window.session, window.page("data")

    def timed(act: Callable[..., object], *arguments: Any, **named: Any) -> tuple[float, float]:
        began = time.perf_counter()
        act(*arguments, **named)
        own = 1000 * (time.perf_counter() - began)
        total, stall = _wait()
        return own + total, max(own, stall)

    redraws = [timed(session.select, feature=name)[0] for name in table.schema.names]
    yield "2.5M rows: slowest plot redraw (ms)", max(redraws), 200
    page.view.buttons["rows"].click()
    _wait()
    header, bar = page.rows.horizontalHeader(), page.rows.verticalScrollBar()
    sorts = [timed(header.setSortIndicator, n, Qt.SortOrder.DescendingOrder) for n in (2, 7, 13)]
    yield "2.5M rows: slowest sort (ms)", max(total for total, _ in sorts), None
    yield "2.5M rows: longest stall in a sort (ms)", max(stall for _, stall in sorts), None
    scrolls = [timed(bar.setValue, int(line))[1] for line in rng.integers(ROWS, size=10)]
    yield "2.5M rows: longest stall in scrolling (ms)", max(scrolls), None
    yield "2.5M rows: selecting them all (ms)", timed(page.rows.selectAll)[1], None
    cancels = []
    for stage in (stages.LEARNED, stages.MODEL):
        for delay in (0.1, 0.6, 1.5, 3):
            session.run(stage)
            due = time.perf_counter() + delay
            _wait(lambda due=due: time.perf_counter() > due)
            cancels.append(timed(session.jobs.cancel)[0])
    yield "2.5M rows: slowest Cancel (ms)", max(cancels), 1000
