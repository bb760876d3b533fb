"""The share of rows that break a rule, along a file."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Signal

from domcon_app.gui.kit.plot import Plot, pen
from domcon_app.gui.theme import colour
from domcon_app.views.monitor.checked import CheckedTable


class SharePlot(Plot):
    chosen = Signal(object)
    """A stretch of the file by its number, or None for the whole."""

    def __init__(self) -> None:
        super().__init__("Along the file", tip="Drift")
        self._found: CheckedTable | None = None
        self._stretch: int | None = None
        self.percent("left")
        self.grid()

    def draw(self, found: CheckedTable, stretch: int | None) -> None:
        self._found, self._stretch, drift = found, stretch, found.breaches
        edges, high = found.drift.edges, drift.shares > drift.high
        self.clear()
        band = colour("muted", 0.18)
        self.add_bars(x0=edges[:-1], x1=edges[1:], y0=drift.low, y1=drift.high, brush=band)
        brushes = [
            colour("warning" if over else "accent", 1 if stretch in (None, number) else 0.3)
            for number, over in enumerate(high)
        ]
        middles, widths = (edges[:-1] + edges[1:]) / 2, 0.75 * np.diff(edges)
        self.add_bars(x=middles, width=widths, height=drift.shares, brushes=brushes)
        self.add(pg.InfiniteLine(drift.expected, 0, pen("text", dashed=True)), bounds=False)
        top = max(drift.shares.max(initial=0), drift.high.max(initial=0), 0.01)
        self.box.setRange(xRange=(0, edges[-1]), yRange=(0, 1.08 * top), padding=0)
        self.ticks("bottom", found.ticks)
        self.label("Row")
        self.legend.set(
            [
                ("As expected", colour("accent")),
                ("Higher", colour("warning")),
                ("Expected share", colour("text")),
                ("Its 95% band", band),
            ]
        )

    def describe(self, x: float, y: float) -> str:
        found = self._found
        if found is None or (stretch := found.stretch_at(x)) is None:
            return ""
        share = found.breaches.shares[stretch]
        return f"{share:.1%} of {found.stretch_text(stretch)} break a {found.grade}"

    def click_at(self, x: float, y: float) -> None:
        if self._found is not None:
            stretch = self._found.stretch_at(x)
            self.chosen.emit(None if stretch == self._stretch else stretch)

    def step(self, right: int, up: int) -> None:
        if self._found is not None and right:
            stretch = 0 if self._stretch is None else self._stretch + right
            self.chosen.emit(stretch if 0 <= stretch < len(self._found.breaches.shares) else None)
