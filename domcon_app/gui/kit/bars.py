"""Named bars that lie flat, one of which can be picked. Those that do not fit are scrolled to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QObject, QPointF, Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QScrollBar

from domcon_app.gui.kit.layout import row
from domcon_app.gui.kit.plot import NO_PEN, Plot, pen
from domcon_app.gui.theme import colour

THICKNESS, LONGEST_NAME = 0.62, 170
# A few bars keep to this many pixels each, and do not swell to fill the plot.
MOST_PITCH = 110


@dataclass(frozen=True)
class Bar:
    key: str
    title: str
    value: float
    tone: str | int
    tip: str
    text: str = ""
    """Written after its end."""
    interval: tuple[float, float] | None = None
    mark: float | None = None
    """A value to compare it with."""


class BarsPlot(Plot):
    chosen = Signal(str)
    opens = True

    def __init__(self, title: str, tip: str = "") -> None:
        super().__init__(title, tip)
        self.bars: Sequence[Bar] = ()
        self.current: str | None = None
        self.scroller = QScrollBar()
        self.scroller.hide()
        self.body.removeWidget(self.canvas)
        self.body.addLayout(row((self.canvas, 1), self.scroller, gap=0), 1)
        self._band = pg.LinearRegionItem(orientation="horizontal", movable=False)
        self.box.invertY()
        self.item.getAxis("left").setStyle(tickLength=0, tickTextOffset=8)
        self.grid(x=True, y=False)
        self.scroller.valueChanged.connect(self._fit)
        self.canvas.viewport().installEventFilter(self)
        self.box.sigResized.connect(self._fit)

    def draw(self, bars: Sequence[Bar], most: float, empty: str = "") -> None:
        self.bars = bars
        self.clear("" if bars else empty)
        if bars:
            self._draw_bars(bars)
        # Room for the texts after the bars.
        self.box.setXRange(0, most * (1.14 if any(bar.text for bar in bars) else 1.03), padding=0)
        metrics, elide = self.fontMetrics(), Qt.TextElideMode.ElideMiddle
        names = [metrics.elidedText(bar.title, elide, LONGEST_NAME) for bar in bars]
        self.ticks("left", enumerate(names))
        widest = max(map(metrics.horizontalAdvance, names), default=0)
        self.item.getAxis("left").setWidth(widest + 16)
        self._fit()
        self.mark(self.current)

    def explain(self, mark: str, *series: tuple[str, QColor]) -> None:
        """The legend: the series, and what the marks stand for if there are any."""
        self.legend.set([*series, (f"▼ {mark}", colour("card", 0))] if mark else series)

    def shares(self) -> None:
        self.ticks("bottom", [(quarter / 4, f"{25 * quarter}%") for quarter in range(5)])

    def mark(self, key: str | None) -> None:
        """Show which bar is picked. Emits nothing."""
        moved, self.current = key != self.current, key
        self._band.setVisible((place := self._place()) is not None)
        if place is not None:
            self._band.setRegion((place - 0.48, place + 0.48))
            if moved:
                first, shown = self.scroller.value(), self.scroller.pageStep()
                self.scroller.setValue(min(place, max(first, place - shown + 1)))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        return event.type() == QEvent.Type.Wheel and self.scroller.event(event)

    def _draw_bars(self, bars: Sequence[Bar]) -> None:
        self._band = pg.LinearRegionItem(
            (0, 0), "horizontal", colour("accent", 0.1), NO_PEN, movable=False
        )
        self.add(self._band, bounds=False)
        widths, fills = [bar.value for bar in bars], [colour(bar.tone) for bar in bars]
        self.add_bars(x0=0, y=np.arange(len(bars)), width=widths, height=THICKNESS, brushes=fills)
        xs: list[float] = []
        ys: list[float] = []
        for place, bar in enumerate(bars):
            if bar.interval is not None:
                low, high = bar.interval
                xs += [low, high, low, low, high, high]
                ys += [place, place, *[place - 0.1, place + 0.1] * 2]
            if bar.text:
                end = bar.interval[1] if bar.interval else bar.value
                self.write(f" {bar.text}", end, place, anchor=(0, 0.5))
        self.add(pg.PlotCurveItem(xs, ys, connect="pairs", pen=pen("text", 1.2)))
        marks = [
            (bar.mark, at - THICKNESS / 2) for at, bar in enumerate(bars) if bar.mark is not None
        ]
        if marks:
            look = {"symbol": "t", "size": 11, "brush": colour("text"), "pen": pen("card")}
            self.add(pg.ScatterPlotItem(pos=marks, **look))

    def _fit(self) -> None:
        height = self.box.height()
        shown = max(1, int(height / (self.fontMetrics().height() + 5)))
        self.scroller.setPageStep(shown)
        self.scroller.setMaximum(max(0, len(self.bars) - shown))
        self.scroller.setVisible(len(self.bars) > shown)
        lines = max(min(shown, len(self.bars)), height / MOST_PITCH, 1)
        top = self.scroller.value() - 0.5 - max(0, lines - len(self.bars)) / 2
        self.box.setYRange(top, top + lines, padding=0)

    def _place(self) -> int | None:
        return next((at for at, bar in enumerate(self.bars) if bar.key == self.current), None)

    def _at(self, y: float) -> Bar | None:
        return self.bars[round(y)] if 0 <= round(y) < len(self.bars) else None

    def place(self, scene_point: QPointF) -> tuple[float, float] | None:
        """A bar's name is part of the bar."""
        scene_point.setX(max(scene_point.x(), self.box.sceneBoundingRect().left() + 1))
        return super().place(scene_point)

    def describe(self, x: float, y: float) -> str:
        return bar.tip if (bar := self._at(y)) else ""

    def click_at(self, x: float, y: float) -> None:
        if bar := self._at(y):
            self.chosen.emit(bar.key)

    def step(self, right: int, up: int) -> None:
        if up and self.bars:
            place = 0 if (now := self._place()) is None else now - up
            self.click_at(0, place)
