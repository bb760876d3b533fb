"""The base of every plot: themed, safe for users' text, and saved as PNG or SVG."""

import html
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPoint, QPointF, QRect, QSize, Qt, Signal
from PySide6.QtGui import (
    QColor,
    QGuiApplication,
    QImage,
    QKeyEvent,
    QPainter,
    QPaintEvent,
    QPen,
    QResizeEvent,
)
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QGraphicsPathItem, QToolTip, QWidget

from domcon_app.common.errors import DomconError
from domcon_app.common.files import refuse_overwrite, replacing
from domcon_app.gui.kit import dialogs
from domcon_app.gui.kit.controls import action, button
from domcon_app.gui.kit.layout import column, row
from domcon_app.gui.kit.page import page_of
from domcon_app.gui.kit.text import Line, paint_message, plain_tooltip
from domcon_app.gui.theme import colour, theme
from domcon_app.views.documents import file_stem

pg.setConfigOptions(antialias=True, imageAxisOrder="row-major")

ARROWS = {
    Qt.Key.Key_Left: (-1, 0),
    Qt.Key.Key_Right: (1, 0),
    Qt.Key.Key_Up: (0, 1),
    Qt.Key.Key_Down: (0, -1),
}
PNG_SCALE = 2
NO_PEN = pg.mkPen(None)


def pen(name: str | int, width: float = 1.0, alpha: float = 1.0, dashed: bool = False) -> QPen:
    style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
    # These pens count the screen's own pixels, whatever its scale.
    scale = QGuiApplication.primaryScreen().devicePixelRatio()
    return pg.mkPen(colour(name, alpha), width=width * scale, style=style)


class Legend(QWidget):
    """Stands above the plot, where it hides no data, and wraps when it must."""

    SWATCH = 10

    def __init__(self) -> None:
        super().__init__()
        self.entries: list[tuple[str, QColor]] = []
        self.setFixedHeight(0)

    def set(self, entries: Iterable[tuple[str, QColor]]) -> None:
        self.entries = list(entries)
        self._fit()
        self.update()

    def _fit(self) -> None:
        self.setFixedHeight(max((area.bottom() + 1 for area in self._areas()), default=0))

    def _areas(self) -> Iterator[QRect]:
        metrics, x, y = self.fontMetrics(), 0, 0
        for text, _ in self.entries:
            width = self.SWATCH + 6 + metrics.horizontalAdvance(text) + 14
            if x and x + width > self.width():
                x, y = 0, y + metrics.height() + 2
            yield QRect(x, y, width, metrics.height() + 2)
            x += width

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def paintEvent(self, event: QPaintEvent) -> None:
        side = self.SWATCH
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for (text, fill), area in zip(self.entries, self._areas(), strict=True):
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(fill)
                painter.drawRoundedRect(area.x(), area.center().y() - 4, side, side, 3, 3)
                painter.setPen(colour("muted"))
                painter.drawText(
                    area.adjusted(side + 6, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, text
                )


class Canvas(pg.PlotWidget):
    def __init__(self, plot: "Plot") -> None:
        super().__init__(enableMenu=False)
        self._plot = plot

    def sizeHint(self) -> QSize:
        return QSize(360, 220)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in ARROWS:
            self._plot.step(*ARROWS[Qt.Key(event.key())])
        else:
            event.ignore()

    def viewportEvent(self, event: Any) -> bool:
        if event.type() == QEvent.Type.MouseButtonDblClick and self._plot.opens:
            self._plot.opened.emit()
            return True
        if event.type() != QEvent.Type.ToolTip:
            return super().viewportEvent(event)
        place = self._plot.place(self.mapToScene(event.pos()))
        text = self._plot.describe(*place) if place else ""
        QToolTip.showText(event.globalPos(), plain_tooltip(text), self)
        return True

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._plot.message:
            paint_message(self.viewport(), self._plot.message)
        else:
            super().paintEvent(event)


class Plot(QWidget):
    """Put it on a card. Draw with `clear`, then `add`, `label`, `ticks` and `legend.set`.

    To answer the user, override `describe`, `click_at` and `step`.
    """

    opened = Signal()
    """Enter or a double click, for what is picked."""
    opens = False
    """Whether it emits `opened`."""

    def __init__(self, title: str, tip: str = "") -> None:
        super().__init__()
        self.message = ""
        self.heading, self.legend, self.tools = Line(title, "heading", tip=tip), Legend(), row()
        self.canvas = Canvas(self)
        self.item: pg.PlotItem = self.canvas.getPlotItem()
        self.box: pg.ViewBox = self.item.getViewBox()
        self.save_button = button(
            "", self.ask_to_save, icon="tray-arrow-down", look="flat", tip="Save as PNG or SVG"
        )
        top = row((self.heading, 1), self.tools, self.save_button)
        self.body = column(top, self.legend, (self.canvas, 1), gap=4)
        self.setLayout(self.body)
        self.canvas.setAccessibleName(title)
        self.canvas.setMinimumSize(160, 90)
        self.item.hideButtons()
        self.item.layout.setContentsMargins(4, 6, 16, 5)
        self.box.setMouseEnabled(False, False)
        self.canvas.scene().sigMouseClicked.connect(self._clicked)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        action(self, "Save as PNG or SVG…", self.ask_to_save)
        theme().changed.connect(self._restyle)
        self._restyle()

    def describe(self, x: float, y: float) -> str:
        """The tooltip at a place, in plain text."""
        return ""

    def click_at(self, x: float, y: float) -> None:
        """In the plot's own units."""

    def step(self, right: int, up: int) -> None:
        """An arrow key, as a step to the right and a step up."""

    def clear(self, message: str = "") -> None:
        """Take everything off. A message stands in the plot's place until the next `clear`."""
        self.item.clear()
        self.legend.set(())
        self.message = message
        self.canvas.viewport().update()

    def add(self, item: Any, bounds: bool = True) -> Any:
        """Without `bounds` the item has no say in the range shown."""
        self.item.addItem(item, ignoreBounds=not bounds)
        return item

    def band(self, xs: Any, low: Any, high: Any, fill: QColor) -> None:
        """Shade between two lines."""
        outline = pg.arrayToQPath(np.r_[xs, xs[::-1]].astype(float), np.r_[low, high[::-1]])
        shape = QGraphicsPathItem(outline)
        shape.setPen(Qt.PenStyle.NoPen)
        shape.setBrush(fill)
        self.add(shape, bounds=False)

    def add_bars(self, pen: QPen = NO_PEN, **shape: Any) -> None:
        """`shape` is what a `BarGraphItem` takes."""
        self.add(pg.BarGraphItem(pen=pen, **shape))

    def mark_x(self, x: float, line: QPen) -> None:
        """An upright line through the whole plot."""
        self.add(pg.InfiniteLine(x, pen=line), bounds=False)

    def write(
        self, text: str, x: float, y: float, tone: str | int = "text", anchor: Any = (0.5, 0.5)
    ) -> pg.TextItem:
        item = self.add(pg.TextItem(text, colour(tone), anchor=anchor), bounds=False)
        item.setPos(x, y)
        return item

    def label(self, bottom: str = "", left: str = "") -> None:
        for side, text in (("bottom", bottom), ("left", left)):
            self.item.getAxis(side).setLabel(html.escape(text))

    def ticks(self, side: str, ticks: Iterable[tuple[float, str]] | None) -> None:
        """Name places on the "bottom" or "left" axis; None brings the numbers back."""
        self.item.getAxis(side).setTicks(None if ticks is None else [list(ticks), []])

    def percent(self, side: str) -> None:
        """Show shares from 0 to 1 as percentages."""
        self.item.getAxis(side).tickStrings = lambda values, *_: [f"{100 * v:g}%" for v in values]

    def grid(self, x: bool = False, y: bool = True) -> None:
        self.item.showGrid(x, y, alpha=0.5)

    def place(self, scene_point: QPointF) -> tuple[float, float] | None:
        if self.message or not self.box.sceneBoundingRect().contains(scene_point):
            return None
        point = self.box.mapSceneToView(scene_point)
        return point.x(), point.y()

    def pixel(self, x: float, y: float) -> QPoint:
        """Where a place is on the canvas."""
        return self.canvas.mapFromScene(self.box.mapViewToScene(QPointF(x, y)))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        entered = event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter)
        if entered and self.opens and self.focusWidget() is self.canvas:
            self.opened.emit()
        else:
            super().keyPressEvent(event)

    def ask_to_save(self) -> None:
        page = page_of(self)
        assert page is not None
        session, kinds = page.session, {".png": "PNG picture", ".svg": "SVG drawing"}
        try:
            if page.stale:
                raise DomconError("This plot is out of date. Update the results, then save it.")
            name = file_stem(self.heading.text()).lower()
            if path := dialogs.file_to_save(self, "Save the plot", name, kinds):
                refuse_overwrite(path, session.inputs)
                self.save(path)
                session.tell(f"Saved {path}.")
        except DomconError as error:
            session.report(error)

    def save(self, path: Path) -> None:
        if path.suffix.lower() not in (".png", ".svg"):
            raise DomconError(f"A plot is saved as .png or .svg, and {path.name} is neither.")
        with replacing(path) as scratch:
            scratch.touch()
            if path.suffix.lower() == ".svg":
                drawing = QSvgGenerator()
                drawing.setFileName(str(scratch))
                drawing.setSize(self.size())
                drawing.setViewBox(self.rect())
                drawing.setResolution(self.logicalDpiX())
                self._paint(drawing)
                del drawing  # It holds the file open.
            else:
                image = QImage(self.size() * PNG_SCALE, QImage.Format.Format_RGB32)
                image.setDevicePixelRatio(PNG_SCALE)
                self._paint(image)
                if not image.save(str(scratch)):
                    raise DomconError(f"Cannot write {path}.")

    def _paint(self, device: Any) -> None:
        with QPainter(device) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillRect(self.rect(), colour("card"))
            for part in (self.heading, self.legend):
                part.render(painter, part.pos(), renderFlags=QWidget.RenderFlag.DrawChildren)
            view = self.canvas.viewport().rect()
            self.canvas.scene().prepareForPaint()
            self.canvas.render(painter, view.translated(self.canvas.pos()).toRectF(), view)

    def _restyle(self) -> None:
        self.canvas.setBackground(colour("card"))
        for side in ("bottom", "left"):
            axis = self.item.getAxis(side)
            axis.setPen(pen("line"))
            axis.setTickPen(pen("line"))
            axis.setTextPen(pen("muted"))
            axis.enableAutoSIPrefix(False)
            axis.setStyle(maxTickLevel=0, tickTextOffset=5)
            axis.setZValue(-1000)

    def _clicked(self, event: Any) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (place := self.place(event.scenePos())):
            self.click_at(*place)
