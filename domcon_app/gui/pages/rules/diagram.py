"""The diagram of which columns are worked out from which."""

import re
from collections.abc import Collection
from functools import reduce
from itertools import pairwise

from PySide6.QtCore import QPoint, QPointF, QRect, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import QPainter, QPainterPath, QPolygonF, QResizeEvent

from domcon_app.gui.kit.pixels import PixelLayer
from domcon_app.gui.kit.plot import Plot, pen
from domcon_app.gui.pages.rules import marks
from domcon_app.gui.theme import colour, tint
from domcon_app.theory.language import sentence
from domcon_app.theory.theory import Theory
from domcon_app.views.rules.derivation import Derivation, DerivationNode, derivation

TIP = "Each arrow leads to a column that is worked out. Click a column for its formula."
EMPTY = (
    "No column is worked out from others. You can write a formula, such as mean = total / count."
)
LEAST_LAYER, ARROW_ROOM, HEAD, PAD, ROW_GAP = 106, 24, 6, 4, 5
MOST_LINES = 3
NAME = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap


class DerivationPlot(Plot):
    chosen = Signal(object)
    """The ids of some formulas."""

    def __init__(self) -> None:
        super().__init__("Which columns are worked out from which", TIP)
        self.shown = Derivation((), (), 0, 0)
        self._theory: Theory | None = None
        self._pairs: set[tuple[str, str | None]] = set()
        self._lit: set[str | None] = set()
        self._moved: Collection[str] = ()
        self._current = ""
        self._size = QSizeF()
        self._labels: dict[str, str] = {}
        self.item.layout.setContentsMargins(0, 2, 0, 2)
        self.item.hideAxis("left")
        self.item.hideAxis("bottom")
        self.box.invertY(True)

    def draw(
        self, theory: Theory, ids: Collection[str], feature: str | None, moved: Collection[str]
    ) -> None:
        """The formulas with these ids stand out, or else those on the feature."""
        if theory is not self._theory:
            self._theory, self.shown = theory, derivation(theory)
            self.clear("" if self.shown.nodes else EMPTY)
            self._fit()
            if self.shown.nodes:
                self.add(PixelLayer(self.box, self._paint_diagram), bounds=False)
                self.box.setRange(QRectF(-0.5, -0.5, self.shown.layers, self.shown.rows), padding=0)
        own = [one for node in self.shown.nodes for one in node.formulas if one.id in ids]
        own = own or self.shown.formulas_on(feature or "")
        self._pairs = {(name, one.defines) for one in own for name in one.inputs}
        self._lit, self._moved = {name for pair in self._pairs for name in pair}, moved
        entries = [("Raw", tint("muted", 0.3)), ("Worked out", tint(0, 0.5))]
        entries += [("Changed in the selected attacks", colour(marks.ATTACK))] * bool(moved)
        self.legend.set(entries if self.shown.nodes else ())
        self.canvas.viewport().update()

    @property
    def selected_place(self) -> QPoint | None:
        """Where on the plot the selected formula's column stands."""
        targets = {target for _, target in self._pairs}
        places = (node.place for node in self.shown.nodes if node.name in targets)
        return next((self.canvas.pos() + self.pixel(*place) for place in places), None)

    def _paint_diagram(self, painter: QPainter) -> None:
        areas = {node.name: self._area(node) for node in self.shown.nodes}
        for arrow in sorted(self.shown.arrows, key=lambda a: (a.source, a.target) in self._pairs):
            lit = (arrow.source, arrow.target) in self._pairs
            start, end = areas[arrow.source], areas[arrow.target]
            tip = QPointF(end.left(), end.center().y())
            between = (self.box.mapViewToScene(QPointF(*place)) for place in arrow.path[1:-1])
            half = QPointF(self._size.width() / 2, 0)
            points = [QPointF(start.right(), start.center().y())]
            points += (end for point in between for end in (point - half, point + half))
            path = QPainterPath(points[0])
            for one, other in pairwise([*points, tip - QPointF(HEAD, 0)]):
                middle = (one.x() + other.x()) / 2
                path.cubicTo(QPointF(middle, one.y()), QPointF(middle, other.y()), other)
            tone = "accent" if lit else "faint"
            painter.strokePath(path, pen(tone, 2 if lit else 1))
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(colour(tone))
            painter.drawPolygon(QPolygonF([tip, *(tip - QPointF(HEAD, y) for y in (-3.5, 3.5))]))
        for node in self.shown.nodes:
            area, lit = areas[node.name], node.name in self._lit
            painter.setPen(pen("accent", 2) if lit else Qt.PenStyle.NoPen)
            painter.setBrush(tint(0, 0.3) if node.formulas else tint("muted", 0.15))
            painter.drawRoundedRect(area, 6, 6)
            painter.setPen(colour("text"))
            painter.drawText(area, NAME, self._labels[node.name])
            if node.name in self._moved:
                painter.setPen(pen("card", 1.5))
                painter.setBrush(colour(marks.ATTACK))
                painter.drawEllipse(area.topRight() + QPointF(-2, 3), 5, 5)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()

    def _fit(self) -> None:
        """Long names wrap, and the boxes and the canvas grow to hold them."""
        metrics, shown = self.fontMetrics(), self.shown
        layer = max(LEAST_LAYER, self.width() // max(1, shown.layers))
        room, tallest = layer - ARROW_ROOM, MOST_LINES * metrics.lineSpacing()

        def size(text: str) -> QRect:
            return metrics.boundingRect(QRect(0, 0, room, 0), NAME, text)

        self._labels = {}
        for name in (node.name for node in shown.nodes):
            label = name.replace("_", "_\u200b")
            if size(label).width() > room:
                label = re.sub(r"(?<=[a-z])(?=[A-Z])", "\u200b", label)
            if size(label).width() > room or size(label).height() > tallest:
                label = metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, room)
            self._labels[name] = label
        box = reduce(QRect.united, map(size, self._labels.values()), QRect())
        self._size = QSizeF(min(box.width() + 3 * PAD, room + PAD), box.height() + 2 * PAD)
        height = round(shown.rows * (self._size.height() + ROW_GAP))
        self.canvas.setMinimumSize(shown.layers * LEAST_LAYER, max(90, height))

    def _area(self, node: DerivationNode) -> QRectF:
        area = QRectF(QPointF(), self._size)
        area.moveCenter(self.box.mapViewToScene(QPointF(*node.place)))
        return area

    def _nearest(self, x: float, y: float) -> DerivationNode:
        return min(
            self.shown.nodes,
            key=lambda node: (abs(node.place[0] - round(x)), abs(node.place[1] - y)),
        )

    def describe(self, x: float, y: float) -> str:
        assert self._theory is not None
        node, schema = self._nearest(x, y), self._theory.schema
        return "\n".join(sentence(one, schema) for one in node.formulas) or node.name

    def click_at(self, x: float, y: float) -> None:
        self._choose(self._nearest(x, y))

    def step(self, right: int, up: int) -> None:
        if self.shown.nodes:
            self._choose(self.shown.beside(self._current, right, up))

    def _choose(self, node: DerivationNode) -> None:
        self._current = node.name
        self.chosen.emit(tuple(one.id for one in self.shown.formulas_on(node.name)))
