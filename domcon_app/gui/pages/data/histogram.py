"""A feature's histogram by class, with its bin edges."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal

from domcon_app.data.schema import Edge
from domcon_app.gui.kit.plot import Plot, pen
from domcon_app.gui.theme import colour
from domcon_app.views.data.distribution import Distribution
from domcon_app.views.data.edges import Edges, edge_between, edge_place, edges_text

LANE_HEIGHT = 0.84
# A bar with any rows at all stays visible.
LEAST_HEIGHT = 0.035
SNAP_PIXELS = 4


class Histogram(Plot):
    """One lane a class, from the top down, each scaled to its own highest bar."""

    edges_changed = Signal(object)
    bar_clicked = Signal(int, int)

    def __init__(self) -> None:
        super().__init__("Histogram")
        self.shown: Distribution | None = None
        self._edges: Edges = ()
        self._editable = False
        self.canvas.scene().sigMouseClicked.connect(self._toggle_edge)

    def say(self, name: str, message: str) -> None:
        self.shown = None
        self.heading.setText(name)
        self.clear(message)

    def draw(self, found: Distribution, edges: Edges, editable: bool) -> None:
        feature, lanes = found.feature, len(found.lanes)
        if not found.counts.any():
            self.say(feature.name, "No training row has a value here.")
            return
        before = self.shown
        self.say(feature.name, "")
        self.shown, self._edges, self._editable = found, edges, editable and bool(found.curve)
        bar_edges = found.scale.place(found.bar_edges)
        for lane in range(lanes):
            self._draw_lane(found, lane, bar_edges)
        for edge in edges:
            self._draw_edge(edge)
        rows = "Training rows" + (" (square-root heights)" if found.root_heights else "")
        legend = [(rows, colour(0))]
        legend += [("Class bounds", colour(0, 0.2))] if lanes > 1 else []
        how = ": drag them, scroll to zoom" if editable else ""
        self.legend.set(legend + [(f"Bin edges{how}", colour("muted"))] * bool(edges))
        self.ticks("left", self._fitted(found.lanes, lanes - 1 + LANE_HEIGHT / 2, -1, 130))
        self.box.setYRange(0, lanes, padding=0.015)
        if before is None or (before.feature, before.scale) != (feature, found.scale):
            self._zoom_out(bar_edges[0], bar_edges[-1], zoomable=not feature.categorical)
        self._label_axis(found)

    def _zoom_out(self, low: float, high: float, zoomable: bool) -> None:
        margin = 0.015 * (high - low)
        self.box.setLimits(xMin=low - margin, xMax=high + margin, minXRange=margin)
        self.box.setXRange(low - margin, high + margin, padding=0)
        self.box.setMouseEnabled(x=zoomable, y=False)

    def _label_axis(self, found: Distribution) -> None:
        feature = found.feature
        if feature.categorical:
            names = tuple(feature.values[code] for code in found.codes)
            room = (self.canvas.width() - 100) // len(names) - 4
            ticks = self._fitted(names, 0, 1, room)
            if all(text == name for (_, text), name in zip(ticks, names, strict=True)):
                self.ticks("bottom", ticks)
            else:
                self._slant(names, len(found.lanes))
        else:
            self.ticks("bottom", found.scale.ticks(feature.low, feature.high))
        self.label(found.axis_title)

    def _slant(self, names: tuple[str, ...], lanes: int) -> None:
        """Names that do not fit side by side go under the lanes, at an angle."""
        self.ticks("bottom", [])
        for x, name in self._fitted(names, 0, 1, 90):
            self.write(name, x, -0.01 * lanes, "muted", anchor=(1, 0.5)).setAngle(60)
        self.box.setYRange(-0.2 * lanes, lanes, padding=0.015)

    def _fitted(self, names: tuple[str, ...], start: float, step: int, room: int) -> list[Any]:
        elided = (
            self.fontMetrics().elidedText(n, Qt.TextElideMode.ElideRight, room) for n in names
        )
        return [(start + step * number, name) for number, name in enumerate(elided)]

    def _draw_lane(self, found: Distribution, lane: int, bar_edges: np.ndarray) -> None:
        counts, floor = found.counts[lane], len(found.lanes) - 1 - lane
        bars = np.flatnonzero(counts)
        if not bars.size:
            return
        left, right = bar_edges[bars], bar_edges[bars + 1]
        if len(found.lanes) > 1:
            low, high = (left, right) if found.feature.categorical else (left[:1], right[-1:])
            fill = colour(lane, 0.13)
            self.add_bars(x0=low, x1=high, y0=floor, height=LANE_HEIGHT + 0.06, brush=fill)
        gap = (right - left) * (0.12 if found.feature.categorical else 0.06)
        heights = np.maximum(LANE_HEIGHT * found.heights(lane)[bars], LEAST_HEIGHT)
        self.add_bars(x0=left + gap, x1=right - gap, y0=floor, height=heights, brush=colour(lane))

    def _place(self, edge: Edge) -> float:
        assert self.shown is not None
        bar_edges = self.shown.bar_edges
        value = np.clip(edge_place(self.shown.feature, edge), bar_edges[0], bar_edges[-1])
        return float(self.shown.scale.place(value))

    def _draw_edge(self, edge: Edge) -> None:
        line = pg.InfiniteLine(
            self._place(edge),
            pen=pen("muted", alpha=0.7),
            hoverPen=pen("accent", 3),
            movable=self._editable,
        )
        if self._editable:
            line.addMarker("v", 0.985, 9)
            line.setCursor(Qt.CursorShape.SplitHCursor)
            line.sigPositionChangeFinished.connect(lambda _: self._moved(edge, line.value()))
        self.add(line, bounds=False)

    def _edge_near(self, place: float) -> Edge | None:
        near = min(self._edges, key=lambda edge: abs(self._place(edge) - place), default=None)
        return near if near and abs(self._place(near) - place) <= self._snap() else None

    def _snap(self) -> float:
        return SNAP_PIXELS * float(self.box.viewPixelSize()[0])

    def _moved(self, old: Edge | None, place: float | None) -> None:
        assert self.shown is not None
        edges = set(self._edges) - {old}
        if place is not None:
            stretch = self.shown.scale.value(np.array([place - self._snap(), place + self._snap()]))
            edges.add(edge_between(self.shown.feature, *stretch))
        if edges != set(self._edges):
            self.edges_changed.emit(tuple(edges))
        else:
            for line in self.item.items:
                if isinstance(line, pg.InfiniteLine) and old and line.value() == place:
                    line.setValue(self._place(old))

    def _toggle_edge(self, event: Any) -> None:
        if event.double() and self._editable and (place := self.place(event.scenePos())):
            near = self._edge_near(place[0])
            self._moved(near, None if near else place[0])

    def _bar_at(self, x: float, y: float) -> tuple[int, int] | None:
        if self.shown is None or not 0 <= y < len(self.shown.lanes):
            return None
        bar = self.shown.bar_at(x)
        return None if bar is None else (len(self.shown.lanes) - 1 - int(y), bar)

    def click_at(self, x: float, y: float) -> None:
        if at := self._bar_at(x, y):
            self.bar_clicked.emit(*at)

    def describe(self, x: float, y: float) -> str:
        if self.shown is None:
            return ""
        if edge := self._edge_near(x):
            how = "\nDrag to move it, or double-click to remove it." if self._editable else ""
            return f"Bin edge at {edges_text((edge,))}{how}"
        at = self._bar_at(x, y)
        return self.shown.describe(*at) if at else ""
