"""A plot of named cells, which mouse and keyboard can point at. Cell (i, j) is centred on i, j."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QObject, QPoint, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QKeyEvent, QPainter

from domcon_app.gui.kit.controls import timer
from domcon_app.gui.kit.pixels import PixelLayer
from domcon_app.gui.kit.plot import ARROWS, Plot, pen
from domcon_app.gui.theme import colour
from domcon_app.views.rules.reject_box import Cell

WIDEST_NAME, LONGEST_SLANT, LEAST_SLANT = 170, 110, 0.5
LEAST_ROUNDED = 2_000


def tile(painter: QPainter, area: QRectF, fill: QColor) -> None:
    """Round corners are slow to paint, so small cells, which come by the hundred, go without."""
    if area.width() * area.height() < LEAST_ROUNDED:
        corners = area.topLeft().toPoint(), area.bottomRight().toPoint() - QPoint(1, 1)
        painter.fillRect(QRect(*corners), fill)
    else:
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(fill)
        painter.drawRoundedRect(area, 3, 3)


class CellNames(pg.AxisItem):
    """Names every cell. Where they would collide, those along the bottom slant."""

    names: Sequence[str] = ()
    slant = 0.0
    """The sine of the angle."""

    def paint(self, painter: QPainter, *_: Any) -> None:
        if not self.names:
            return
        view, metrics = self.linkedView(), painter.fontMetrics()
        line, upright = metrics.height(), self.orientation == "left"
        painter.setPen(colour("muted"))
        for at, name in enumerate(self.names):
            place = self.mapFromScene(view.mapViewToScene(QPointF(at, at)))
            painter.save()
            if upright:
                painter.translate(self.width() - 6, place.y())
                room = self.width() - 10 - line * self.label.isVisible()
            elif self.slant:
                painter.translate(place.x() + 3, 9)
                painter.rotate(-math.degrees(math.asin(self.slant)))
                room = min(LONGEST_SLANT, self.mapToScene(place).x() * 1.15)
            else:
                painter.translate(place.x() + metrics.horizontalAdvance(name) / 2, 4 + line / 2)
                room = view.width()
            text = metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, int(room))
            painter.drawText(
                QRectF(-room, -line / 2, room, line), Qt.AlignmentFlag.AlignRight, text
            )
            painter.restore()

    def boundingRect(self) -> QRectF:
        return self.mapRectFromParent(self.geometry()).adjusted(-LONGEST_SLANT, -10, 10, 10)


class CellLayer(PixelLayer):
    """Paints the cells, and hands dragging to its plot."""

    def __init__(self, plot: "GridPlot") -> None:
        super().__init__(plot.box, plot.paint_layer)
        self._plot = plot

    def mouseDragEvent(self, event: Any) -> None:
        if self._plot.draggable and event.button() == Qt.MouseButton.LeftButton:
            event.accept()
            self._plot.drag(event.buttonDownPos(), event.pos(), event.isFinish())


class GridPlot(Plot):
    chosen = Signal(object)
    """A cell."""
    spanned = Signal(object, object)
    """Two corners: dragged between, or marked with Shift and the arrows and then Enter."""
    resized = Signal()
    draggable = False

    def __init__(self, title: str, tip: str) -> None:
        super().__init__(title, tip)
        self.shape = (0, 0)
        self.cell: Cell | None = None
        self._corner: Cell | None = None
        self._names = {side: CellNames(side) for side in ("bottom", "left")}
        self.item.setAxisItems(self._names)
        self._restyle()
        self._settled = timer(self, 60, self.resized.emit)
        self.canvas.installEventFilter(self)

    def click_at(self, x: float, y: float) -> None:
        self._choose(self.cell_at(x, y))

    def paint_cells(self, painter: QPainter) -> None:
        raise NotImplementedError

    def lay_out(self, across: Sequence[str], up: Sequence[str]) -> None:
        """Start afresh with these cells."""
        bottom, left = self._names.values()
        if (across, up) != (bottom.names, left.names):
            self.cell = self._corner = None
        bottom.names, left.names, self.shape = across, up, (len(across), len(up))
        # The legend stays: without it the canvas would move, and be painted twice.
        self.item.clear()
        self.message = ""
        self.add(CellLayer(self), bounds=False)
        self.box.setRange(QRectF(-0.5, -0.5, *self.shape), padding=0.006)
        self._fit_names()

    def area(self, one: Cell, other: Cell | None = None) -> QRectF:
        """The pixels of a cell, or of all cells between two."""
        (left, right), (low, high) = map(sorted, zip(one, other or one, strict=True))
        corners = QPointF(left - 0.5, high + 0.5), QPointF(right + 0.5, low - 0.5)
        return QRectF(*map(self.box.mapViewToScene, corners)).normalized()

    def areas(self) -> dict[Cell, QRectF]:
        """The pixels of every cell, less the gaps between them."""
        first = self.area((0, 0))
        inner, step = first.adjusted(1, 1, -1, -1), self.area((1, 1)).center() - first.center()
        across, up = step.x(), step.y()
        return {(x, y): inner.translated(x * across, y * up) for x, y in np.ndindex(self.shape)}

    def paint_layer(self, painter: QPainter) -> None:
        self.paint_cells(painter)
        if self.cell is not None:
            spanning = self._corner is not None
            painter.setPen(pen("text", 2, dashed=spanning))
            painter.setBrush(colour("text", 0.1 * spanning))
            painter.drawRoundedRect(self.area(self.cell, self._corner).adjusted(1, 1, -1, -1), 3, 3)

    def drag(self, start: QPointF, now: QPointF, finished: bool) -> None:
        self._corner, self.cell = (self.cell_at(at.x(), at.y()) for at in (start, now))
        self.canvas.viewport().update()
        if finished:
            self._span()

    def point_at(self, cell: Cell | None) -> None:
        if (cell, None) != (self.cell, self._corner):
            self.cell, self._corner = cell, None
            self.canvas.viewport().update()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._fit_names()
            self._settled.start()
        pressed = isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress
        return pressed and not self.message and self._key(event)

    def _key(self, event: Any) -> bool:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter) and self.draggable:
            self._span()
            return True
        if (step := ARROWS.get(event.key())) is None:
            return False
        cell = self.cell_at(*np.add(self.cell, step)) if self.cell else (0, 0)
        if self.draggable and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self._corner, self.cell = self._corner or self.cell or cell, cell
            self.canvas.viewport().update()
        else:
            self._choose(cell)
        return True

    def _choose(self, cell: Cell) -> None:
        self.point_at(cell)
        self.chosen.emit(cell)

    def _span(self) -> None:
        if (cell := self.cell) is not None:
            corner = self._corner or cell
            self.point_at(None)
            self.spanned.emit(corner, cell)

    def cell_at(self, x: float, y: float) -> Cell:
        across, up = np.clip(np.round([x, y]), 0, np.subtract(self.shape, 1))
        return int(across), int(up)

    def _fit_names(self) -> None:
        (bottom, left), metrics = self._names.values(), self.canvas.fontMetrics()
        below, beside = (
            max(map(metrics.horizontalAdvance, axis.names), default=0) for axis in (bottom, left)
        )
        title = metrics.height() * bottom.label.isVisible()
        width = min(beside, WIDEST_NAME, self.canvas.width() // 3) + title + 14
        cell = max(1, self.canvas.width() - width - 20) / max(1, self.shape[0])
        bottom.slant = min(1, max(LEAST_SLANT, metrics.height() / cell)) if below + 8 > cell else 0
        slant = bottom.slant * min(below, LONGEST_SLANT)
        left.setWidth(width)
        bottom.setHeight(slant + metrics.height() + title + 6)
        # Left for later, this would come after the first painting and cause a second.
        self.item.layout.activate()
        self.canvas.scene().prepareForPaint()
