"""The map as a plot: drawn in layers, and picked from by pointing, clicking, lasso and keys."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from PySide6.QtCore import QEvent, QObject, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QPainter, QPen, QPolygonF

from domcon_app.gui.kit.controls import action, timer
from domcon_app.gui.kit.pixels import PixelLayer
from domcon_app.gui.kit.plot import Plot
from domcon_app.gui.pages.examples.map_layers import paint_arrows, paint_shading, points_image
from domcon_app.gui.theme import colour
from domcon_app.views.examples.map_scene import MapScene, Surroundings, Window
from domcon_app.views.examples.recipes import recipe_tone

NEAR_PIXELS = 9
# With no more than these, arrows are drawn bold and points large.
FEW_ARROWS, FEW_POINTS = 120, 2500
MOST_ZOOM = 200
# The pointer, or the view, must rest this long before more is worked out for it.
REST_MILLISECONDS = 140


class MapPlot(Plot):
    chosen = Signal(int)
    """An attacked row, by its position."""
    pointed = Signal(object)
    """The row on whose arrow the pointer rests, or None."""
    lassoed = Signal(object)
    """The rows inside."""
    moved = Signal()
    """The view has come to rest on another part of the map."""
    opens = True

    def __init__(self) -> None:
        super().__init__("Map", "Map")
        self.scene: MapScene | None = None
        self.current: int | None = None
        self.around: Surroundings | None = None
        self.lit = self._tones = self._shown = self._fills = np.zeros(0, dtype=bool)
        self._hovered: int | None = None
        self._point: int | None = None
        self._outline: list[QPointF] = []
        self._layers: dict[str, tuple[object, QImage]] = {}
        self._picture = self.add(PixelLayer(self.box, self._paint_map), bounds=False)
        self.resting = timer(self, REST_MILLISECONDS, self._rested)
        self._settling = timer(self, REST_MILLISECONDS, self.moved.emit)
        self.box.setMouseEnabled(True, True)
        self.box.disableAutoRange()
        self._pan, self.box.mouseDragEvent = self.box.mouseDragEvent, self._drag
        self.item.getAxis("left").setStyle(hideOverlappingLabels=True)
        self.canvas.viewport().installEventFilter(self)
        self.canvas.scene().sigMouseMoved.connect(self._pointed)
        self.box.sigRangeChanged.connect(self._ranged)
        action(self, "Zoom in", lambda: self._zoom(0.5), "+")
        action(self, "Zoom out", lambda: self._zoom(2), "-")
        action(self, "Show the whole map", self.fit, "0")

    @property
    def window_shown(self) -> Window:
        (left, right), (bottom, top) = self.box.viewRange()
        return left, right, bottom, top

    def say(self, message: str) -> None:
        """In the map's place."""
        self.scene, self.message = None, message
        self.legend.set(())
        self.canvas.viewport().update()

    def show_scene(self, scene: MapScene) -> None:
        """Follow it with `colour_points` and `light`."""
        same = self.scene is not None and self.scene.window == scene.window
        self.scene, self.current, self.around, self._hovered = scene, None, None, None
        self.lit = np.ones(len(scene.positions), dtype=bool)
        self._shown, self._tones = np.zeros(len(scene.points), dtype=bool), scene.labels
        self.message, self._point = "", None
        self.label(scene.x.title, scene.y.title)
        if not same:
            left, right, bottom, top = scene.window
            self.box.setLimits(
                xMin=left,
                xMax=right,
                yMin=bottom,
                yMax=top,
                minXRange=(right - left) / MOST_ZOOM,
                minYRange=(top - bottom) / MOST_ZOOM,
            )
            self.fit()
        self._ranged()
        self._redraw("points", "arrows")

    def colour_points(self, tones: np.ndarray, shown: np.ndarray) -> None:
        if not (np.array_equal(tones, self._tones) and np.array_equal(shown, self._shown)):
            self._tones, self._shown = tones, shown
            self._redraw("points")

    def light(self, listed: np.ndarray, current: int | None) -> None:
        """Of attacked rows, by position. The arrows of the others fade, and cannot be picked."""
        assert self.scene is not None
        positions, before = self.scene.positions, self.lit
        self.lit = np.isin(positions, listed)
        self.current = next(iter(np.flatnonzero(positions == current).tolist()), None)
        self._point = None if current is None else len(self.scene.real) + current
        self._redraw(*["arrows"] * (not np.array_equal(before, self.lit)))

    def shade(self, around: Surroundings | None, fills: Sequence[QColor]) -> None:
        """`fills` has the colour of each of the model's answers."""
        self.around, self._fills = around, np.array([one.rgba() for one in fills], dtype=np.uint32)
        self._redraw()

    def fit(self) -> None:
        if self.scene is not None:
            left, right, bottom, top = self.scene.window
            self.box.setRange(xRange=(left, right), yRange=(bottom, top), padding=0)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Leave:
            self._hover(None)
        return False

    def _paint_map(self, painter: QPainter) -> None:
        if (scene := self.scene) is None:
            return
        painter.translate(self.box.scenePos())
        if (around := self.around) is not None:
            area = self._area(around.window)
            paint_shading(painter, area, self._fills[around.answers], around.forbidden)
        painter.drawImage(0, 0, self._layer("points", self._points))
        painter.drawImage(0, 0, self._layer("arrows", self._arrows))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.setPen(QPen(colour("text"), 1.2, Qt.PenStyle.DashLine))
        for window in around.reach if around else ():
            painter.drawRect(self._area(window).intersected(self.box.rect().adjusted(-2, -2, 2, 2)))
        for arrow, ink in ((self._hovered, "accent"), (self.current, "text")):
            if arrow is not None:
                ends = self._pixels(scene.tails[[arrow]]), self._pixels(scene.heads[[arrow]])
                paint_arrows(painter, *ends, colour("card", 0.85), 5)
                paint_arrows(painter, *ends, colour(ink), 2.2)
        if self._point is not None:
            painter.setPen(QPen(colour("text"), 2.2))
            painter.setBrush(colour("card"))
            painter.drawEllipse(QPointF(*self._pixels(scene.points[self._point])), 3.5, 3.5)
        if self._outline:
            painter.setPen(QPen(colour("accent"), 1.5))
            painter.setBrush(colour("accent", 0.12))
            painter.drawPolygon(QPolygonF(self._outline))

    def _restyle(self) -> None:
        super()._restyle()
        self._layers = {}

    def _redraw(self, *layers: str) -> None:
        for name in layers:
            self._layers.pop(name, None)
        self._picture.update()

    def _layer(self, name: str, make: Callable[[MapScene, float], QImage]) -> QImage:
        assert self.scene is not None
        ratio = self.devicePixelRatioF()
        view = self.window_shown, self.box.size(), ratio
        if name not in self._layers or self._layers[name][0] != view:
            self._layers[name] = view, make(self.scene, ratio)
        return self._layers[name][1]

    def _points(self, scene: MapScene, ratio: float) -> QImage:
        radius = round(ratio * (2 if self._shown.sum() <= FEW_POINTS else 1))
        pixels, size = ratio * self._pixels(scene.points[self._shown]), ratio * self.box.size()
        image = points_image(pixels, self._tones[self._shown] % 8, size.toSize(), radius)
        image.setDevicePixelRatio(ratio)
        return image

    def _arrows(self, scene: MapScene, ratio: float) -> QImage:
        size = (ratio * self.box.size()).toSize()
        image = QImage(size, QImage.Format.Format_ARGB32_Premultiplied)
        image.setDevicePixelRatio(ratio)
        image.fill(Qt.GlobalColor.transparent)
        tails, heads, lit = self._pixels(scene.tails), self._pixels(scene.heads), self.lit
        # Qt draws lines of one of the screen's pixels many times faster than wider ones.
        width, alpha = (1.6, 0.95) if lit.sum() <= FEW_ARROWS else (1 / ratio, 0.5)
        with QPainter(image) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            paint_arrows(painter, tails[~lit], heads[~lit], colour("faint", 0.16), 1 / ratio)
            for recipe in np.unique(scene.recipes[lit]).tolist():
                own = lit & (scene.recipes == recipe)
                ink = colour(recipe_tone(recipe), alpha)
                paint_arrows(painter, tails[own], heads[own], ink, width)
        return image

    def _pixels(self, places: np.ndarray) -> np.ndarray:
        left, right, bottom, top = self.window_shown
        size = self.box.width(), self.box.height()
        return (places - (left, top)) / (right - left, bottom - top) * size

    def _area(self, window: Window) -> QRectF:
        left, right, bottom, top = window
        corners = self._pixels(np.array([[left, top], [right, bottom]]))
        return QRectF(*(QPointF(*corner) for corner in corners))

    def _ranged(self) -> None:
        if (scene := self.scene) is not None:
            left, right, bottom, top = self.window_shown
            self.ticks("bottom", scene.x.ticks_between(left, right))
            self.ticks("left", scene.y.ticks_between(bottom, top))
            self._settling.start()

    def _zoom(self, factor: float) -> None:
        """About the current arrow, if there is one."""
        scene, arrow = self.scene, self.current
        middle = None if scene is None or arrow is None else QPointF(*scene.tails[arrow])
        self.box.scaleBy((factor, factor), middle)

    def _arrow_at(self, place: tuple[float, float] | None) -> int | None:
        if self.scene is None or place is None:
            return None
        return self.scene.nearest_arrow(place, self.box.viewPixelSize(), self.lit, NEAR_PIXELS)

    def _pointed(self, point: QPointF) -> None:
        self._hover(None if self._outline else self._arrow_at(self.place(point)))

    def _hover(self, arrow: int | None) -> None:
        if arrow != self._hovered:
            self._hovered = arrow
            self._redraw()
            self.resting.start()

    def _rested(self) -> None:
        scene, arrow = self.scene, self._hovered
        self.pointed.emit(None if scene is None or arrow is None else int(scene.positions[arrow]))

    def click_at(self, x: float, y: float) -> None:
        self._choose(self._arrow_at((x, y)))

    def step(self, right: int, up: int) -> None:
        if self.scene is not None:
            self._choose(self.scene.beside(self.current, right, up, self.lit))

    def _choose(self, arrow: int | None) -> None:
        if self.scene is not None and arrow is not None:
            self.chosen.emit(int(self.scene.positions[arrow]))

    def _drag(self, event: Any, axis: int | None = None) -> None:
        """The left button draws the lasso. With Shift, it moves the map."""
        shift = event.modifiers() & Qt.KeyboardModifier.ShiftModifier
        if event.button() != Qt.MouseButton.LeftButton or shift or axis is not None:
            self._outline = []
            self._pan(event, axis)
            return
        event.accept()
        self._outline = [*(self._outline or [QPointF(event.buttonDownPos())]), QPointF(event.pos())]
        if event.isFinish():
            corners, self._outline = self._outline, []
            outline = np.array([self.box.mapToView(one).toTuple() for one in corners])
            if self.scene is not None:
                self.lassoed.emit(self.scene.lassoed(outline[:: len(outline) // 150 + 1]))
        self._redraw()
