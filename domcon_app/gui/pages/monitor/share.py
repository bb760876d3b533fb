"""The share of rows that break a rule, along a file."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Signal

from domcon_app.gui.kit.plot import Plot, pen
from domcon_app.gui.theme import colour
from domcon_app.views.monitor.monitoring import Watched


class SharePlot(Plot):
    chosen = Signal(object)
    """A stretch of the file by its number, or None for the whole."""

    def __init__(self) -> None:
        super().__init__("Along the file", tip="Drift")
        self._watched: Watched | None = None
        self._window: int | None = None
        self.percent("left")
        self.grid()
        self.describe = self._describe
        self.clicked.connect(self._click)
        self.stepped.connect(self._step)

    def draw(self, watched: Watched, window: int | None) -> None:
        self._watched, self._window, drift = watched, window, watched.breaches
        edges, high = watched.drift.edges, drift.shares > drift.high
        self.clear()
        band = colour("muted", 0.18)
        self.add(
            pg.BarGraphItem(
                x0=edges[:-1], x1=edges[1:], y0=drift.low, y1=drift.high, brush=band, pen=(0,) * 4
            )
        )
        brushes = [
            colour("warning" if over else "accent", 1 if window in (None, number) else 0.3)
            for number, over in enumerate(high)
        ]
        middles, widths = (edges[:-1] + edges[1:]) / 2, 0.75 * np.diff(edges)
        self.add(
            pg.BarGraphItem(
                x=middles, width=widths, height=drift.shares, brushes=brushes, pen=(0,) * 4
            )
        )
        self.add(pg.InfiniteLine(drift.expected, 0, pen("text", dashed=True)), bounds=False)
        top = max(drift.shares.max(initial=0), drift.high.max(initial=0), 0.01)
        self.box.setRange(xRange=(0, edges[-1]), yRange=(0, 1.08 * top), padding=0)
        self.ticks("bottom", watched.ticks)
        self.label("Row")
        self.legend.set(
            [
                ("As expected", colour("accent")),
                ("Higher", colour("warning")),
                ("Expected share", colour("text")),
                ("Its 95% band", band),
            ]
        )

    def _describe(self, x: float, y: float) -> str:
        watched = self._watched
        if watched is None or (window := watched.window_at(x)) is None:
            return ""
        share = watched.breaches.shares[window]
        return f"{share:.1%} of {watched.window_text(window)} break a {watched.grade}"

    def _click(self, x: float, y: float) -> None:
        if self._watched is not None:
            window = self._watched.window_at(x)
            self.chosen.emit(None if window == self._window else window)

    def _step(self, right: int, up: int) -> None:
        if self._watched is not None and right:
            window = 0 if self._window is None else self._window + right
            self.chosen.emit(window if 0 <= window < len(self._watched.breaches.shares) else None)
