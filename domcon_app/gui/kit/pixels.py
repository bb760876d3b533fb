"""Painting on a plot in pixels, so that text and marks keep their shape at any scale."""

from collections.abc import Callable

import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter


class PixelLayer(pg.GraphicsObject):
    """Fills a plot's view. `paint` works in the pixels that `box.mapViewToScene` gives."""

    def __init__(self, box: pg.ViewBox, paint: Callable[[QPainter], None]) -> None:
        super().__init__()
        self._box, self._paint = box, paint

    def boundingRect(self) -> QRectF:
        return self._box.viewRect()

    def viewRangeChanged(self) -> None:
        self.prepareGeometryChange()

    def paint(self, painter: QPainter, *_: object) -> None:
        painter.setTransform(self.sceneTransform().inverted()[0], True)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self._paint(painter)
