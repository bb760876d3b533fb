"""Painting the reject box."""

import math

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPainterPath

from domcon_app.gui.kit.plot import pen
from domcon_app.gui.pages.rules import marks
from domcon_app.gui.pages.rules.grid import GridPlot, tile
from domcon_app.gui.theme import colour, tint
from domcon_app.views.rules.reject_box import KS, BoxScene, Cell

# Red, orange and yellow, as in the paper. Each is also paler than the last.
K_COLOURS = {1: (4, 0.8), 2: (1, 0.65), 3: (1, 0.25)}
LEAST_CELL = (42, 19)
ROOM_FOR_NAMES = (130, 70)
GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
DOT_ROOM = 60
MOST_ARROWS = 10
SHADES = 10
NARROW = 64
FAINT = 0.15


class BoxPlot(GridPlot):
    draggable = True

    def __init__(self) -> None:
        super().__init__("Reject box", "Reject box")
        self.scene: BoxScene | None = None
        self._own = np.zeros((0, 0), dtype=bool)
        """[x, y]: the cell lies in the box of a selected rule."""
        self._nested = self._dots = self._attacks = self._enforced = False

    @property
    def room(self) -> tuple[int, int]:
        """How many cells can be read, across and upwards."""
        sizes = self.canvas.width(), self.canvas.height()
        across, up = np.clip(np.subtract(sizes, ROOM_FOR_NAMES) // LEAST_CELL, 6, 40).tolist()
        return across, up

    def draw(
        self, scene: BoxScene, ids: tuple[str, ...], nested: bool, dots: bool, attacks: bool
    ) -> None:
        """The boxes of the rules with these ids stand out."""
        self.scene, self._own = scene, scene.forbidden(ids)
        self._enforced = any(entry.enforced for entry in scene.context.entries(ids))
        self._nested, self._dots, self._attacks = nested, dots, attacks
        self.label(scene.framing.x, scene.framing.y)
        self.lay_out(scene.x.labels, scene.y.labels)
        entries = [("Real rows", tint(0, 0.55))] * bool(scene.counts.any())
        if nested:
            entries += [(f"k = {k}", tint(*K_COLOURS[k])) for k in KS]
        else:
            name = "This rule" if self._enforced else "This rule (off)"
            entries += [(name, tint("bad", 0.7 if self._enforced else 0.3))] * bool(self._own.any())
            if (scene.forbidden() & ~self._own).any():
                entries.append(("Other rules", tint("bad", FAINT)))
        attacks = attacks and bool(scene.attacks)
        self.legend.set(entries + marks.legend(scene.context, attacks))

    def describe(self, x: float, y: float) -> str:
        return self.scene.describe(self.cell_at(x, y)) if self.scene else ""

    def paint_cells(self, painter: QPainter) -> None:
        scene, own = self.scene, self._own
        assert scene is not None
        weights = np.log1p(scene.counts) / np.log1p(max(1, scene.counts.max()))
        fills, areas = self._fills(scene, own, weights), self.areas()
        for cell, area in areas.items():
            tile(painter, area, fills[cell])
        self._outline(painter, own)
        if self._attacks:
            self._paint_arrows(painter, scene, areas)
        steps = marks.spread([cell and _right_end(areas[cell]) for cell in scene.example])
        marks.trail(painter, steps)
        for cell, area in areas.items():
            if (count := int(scene.counts[cell])) and self._dots:
                _scatter(painter, area, count, weights[cell])
            elif count:
                discs = 2 * marks.DISC * scene.example.count(cell)
                _count(painter, area.adjusted(0, 0, -discs, 0), count, fills[cell])
        for start in {start for start, _ in scene.attacks if self._attacks}:
            marks.cross(painter, _beside_count(areas[start], scene.counts[start]))
        marks.discs(painter, steps)

    def _fills(self, scene: BoxScene, own: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """[x, y]: its colour."""
        fills = np.full(own.shape, tint("muted", 0.05), dtype=object)
        if self._nested:
            for k in KS:
                fills[scene.least_k == k] = tint(*K_COLOURS[k])
        else:
            fills[scene.forbidden()] = tint("bad", FAINT)
            fills[own] = tint("bad", 0.4 if self._enforced else 0.22)
        # Rows inside the box are its exceptions, so they leave its colour on show.
        shades = np.where(own | self._dots, 0, np.ceil(weights * SHADES))
        for shade in set(shades.flat) - {0}:
            fills[shades == shade] = tint(0, 0.12 + 0.38 * shade / SHADES)
        return fills

    def _outline(self, painter: QPainter, mask: np.ndarray) -> None:
        path = QPainterPath()
        for across in _runs(mask.any(axis=1)):
            for up in _runs(mask[across[0] : across[1] + 1].any(axis=0)):
                if mask[across[0] : across[1] + 1, up[0] : up[1] + 1].all():
                    corners = zip(across, up, strict=True)
                    path.addRoundedRect(self.area(*corners).adjusted(1, 1, -1, -1), 4, 4)
        tone = "text" if self._nested else "bad"
        painter.strokePath(path, pen(tone, 2, dashed=not self._enforced))

    def _paint_arrows(self, painter: QPainter, scene: BoxScene, areas: dict[Cell, QRectF]) -> None:
        """Only the busiest routes get one. It stops just inside its cell, short of the count."""
        routes = [(start, end, rows) for (start, end), rows in scene.attacks.most_common() if end]
        for start, end, rows in routes[:MOST_ARROWS]:
            tail = _beside_count(areas[start], scene.counts[start])
            inset = min(areas[end].height() / 2 - 7, areas[end].width() / 9, 12)
            area = areas[end].adjusted(inset, inset, -inset, -inset)
            head = QPointF(
                min(max(tail.x(), area.left()), area.right()),
                min(max(tail.y(), area.top()), area.bottom()),
            )
            marks.arrow(painter, tail, head, marks.ATTACK, 1.2 + math.log10(rows), bend=11)


def _beside_count(area: QRectF, count: int) -> QPointF:
    if count and area.width() < NARROW:
        return area.topLeft() + QPointF(3, 3)
    return area.center() - QPointF(min(36.0, area.width() / 2 - 7) if count else 0, 0)


def _right_end(area: QRectF) -> QPointF:
    return QPointF(area.right() - marks.DISC, area.center().y())


def _runs(flags: np.ndarray | np.bool) -> list[tuple[int, int]]:
    """The first and last position of each stretch of true flags."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return [(start, end - 1) for start, end in zip(edges[::2], edges[1::2], strict=True)]


def _count(painter: QPainter, area: QRectF, count: int, fill: QColor) -> None:
    """On a patch of the cell's colour, so that no arrow runs through it."""
    brief = f"{count / 1e6:.1f}M" if count >= 999_500 else f"{max(1, round(count / 1e3))}k"
    measure = painter.fontMetrics().horizontalAdvance
    texts = [f"{count:,}", *[brief] * (count >= 1000)]
    text = next((text for text in texts if measure(text) <= area.width()), "•")
    patch = QRectF(0, 0, measure(text), painter.fontMetrics().ascent())
    patch.moveCenter(area.center())
    painter.fillRect(patch, fill)
    painter.setPen(colour("text"))
    painter.drawText(area, Qt.AlignmentFlag.AlignCenter, text)


def _scatter(painter: QPainter, area: QRectF, count: int, weight: float) -> None:
    """A dot for each row, until the cell fills; then their number grows with the logarithm."""
    room = min(120.0, area.width() * area.height() / DOT_ROOM)
    dots = min(count, max(1, round(room * weight)))
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour(0, 0.85))
    for dot in range(dots):
        far, turn = math.sqrt(dot / max(room, 1)), dot * GOLDEN_ANGLE
        across = (area.width() / 2 - 4) * far * math.cos(turn)
        up = (area.height() / 2 - 4) * far * math.sin(turn)
        painter.drawEllipse(area.center() + QPointF(across, up), 2.4, 2.4)
