"""The map with 20,000 rows and 1,000 arrows: the longest that each act keeps the window busy.

The clock is the processor time of the window's own thread, so other programs do not count.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from benchmarks.bench_window import _wait, _window, each_in_a_process
from benchmarks.measure import Figure
from domcon_app.adversary.threat import Threat
from domcon_app.data.flows import generate_flows
from domcon_app.data.frames import from_frame
from domcon_app.study import opening, stages
from domcon_app.study.workspace import Workspace

ROWS, ARROWS = 30_000, 1_000


def run() -> Iterator[Figure]:
    yield from each_in_a_process(__name__, "stalls")


def stalls() -> Iterator[tuple[str, float, float | None, None, str]]:
    from PySide6.QtCore import QPointF

    work = opening.with_table(Workspace(), from_frame(generate_flows(ROWS)))
    model, threat = replace(work.study.model, kind="lr"), Threat(share=0.5)
    work = work.changed(model=model, threat=threat, rows=1300, attacks=("aware",), sweep=False)
    work.run(stages.AUDIT)
    window = _window()
    window.documents.begin(work)
    page = window.page("examples")
    view, plot = page.map, page.map.plot

    def stall(act: Callable[[], object]) -> float:
        began = time.thread_time()
        act()
        own, due = 1000 * (time.thread_time() - began), time.perf_counter() + 0.3
        waits = (
            _wait(lambda: time.perf_counter() > due, time.thread_time),
            _wait(clock=time.thread_time),
        )
        return max(own, *(longest for _, longest in waits))

    def axes(name: str | None) -> None:
        view.across.set_value(name)
        view.across.chosen.emit(name)

    def lasso() -> None:
        left, right, bottom, top = plot.scene.window
        turn = np.linspace(0, 2 * np.pi, 150)
        circle = 0.5 + 0.35 * np.column_stack([np.cos(turn), np.sin(turn)])
        plot.lassoed.emit(
            plot.scene.lassoed((left, bottom) + circle * (right - left, top - bottom))
        )

    for size in ((1366, 768), (1920, 1080)):
        window.go("data")
        window.frame.resize(*size)
        _wait()
        opened = stall(partial(window.go, "examples"))
        scene = plot.scene
        assert len(scene.points) == 20_000 and len(scene.heads) >= ARROWS, len(scene.heads)
        heads = [plot.box.mapViewToScene(QPointF(*head)) for head in scene.heads[:5]]
        acts = {
            "pointing": [partial(plot.canvas.scene().sigMouseMoved.emit, one) for one in heads],
            "choosing an arrow": [partial(plot.step, 1, 0)] * 5,
            "zooming": [partial(plot.box.scaleBy, (0.8, 0.8))] * 3 + [plot.fit],
            "the lasso": [lasso, window.session.clear_selection],
            "a recipe": [page.recipes.tiles[0].click] * 2,
            "other axes": [partial(axes, name) for name in (None, "bytes", "service")],
        }
        longest = {"opening the page": opened} | {
            name: max(map(stall, own)) for name, own in acts.items()
        }
        for name, value in longest.items():
            yield (
                f"{size[0]}x{size[1]}, {name} (ms)",
                value,
                100,
                None,
                f"{len(scene.heads):,} arrows",
            )
