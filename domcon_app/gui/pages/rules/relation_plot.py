"""Painting a relation: real rows on one side of a line, and what is forbidden on the other."""

from functools import partial

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from domcon_app.gui.kit.pixels import PixelLayer
from domcon_app.gui.kit.plot import Plot, pen
from domcon_app.gui.pages.rules import marks
from domcon_app.gui.theme import colour, tint
from domcon_app.views.rules.relation_scene import RelationScene

MOST_ARROWS = 60


class RelationPlot(Plot):
    def __init__(self) -> None:
        super().__init__("Reject area", "Reject box")

    def draw(self, scene: RelationScene) -> None:
        self.clear()
        enforced = scene.enforced
        (left, low), (right, high) = scene.corners
        self.heading.setText(scene.heading)
        if side := scene.forbidden:
            far = max(high, *scene.line[:, 1]) if side > 0 else min(low, *scene.line[:, 1])
            shade = colour("bad", 0.2 if enforced else 0.1)
            self.add(pg.PlotCurveItem(*scene.line.T, pen=None, fillLevel=far, brush=shade))
        line = pen("bad", 2, dashed=not enforced) if side else pen("muted", 1)
        self.add(pg.PlotCurveItem(*scene.line.T, pen=line))
        for points, fill, size in (
            # Exceptions lie beneath, and are larger: those near the line would hide every real row.
            (scene.broken, colour("bad", 0.8), 7),
            (scene.kept, colour(0, 0.6), 4),
        ):
            self.add(pg.ScatterPlotItem(*points.T, pen=None, brush=fill, size=size))
        self.add(PixelLayer(self.box, partial(self._paint_attacks, scene)), bounds=False)
        self.box.setRange(QRectF(QPointF(left, low), QPointF(right, high)), padding=0)
        self.label(*scene.titles)
        for axis, ends, most in (("bottom", (left, right), 5), ("left", (low, high), 4)):
            least, greatest = map(scene.scale.value, ends)
            self.ticks(axis, scene.scale.ticks(least, greatest, most))
        entries = [("Real rows", colour(0))] * bool(len(scene.kept))
        entries += [("Forbidden" if enforced else "Forbidden (off)", tint("bad", 0.3))] * abs(side)
        entries += [("Exceptions", colour("bad"))] * bool(len(scene.broken))
        self.legend.set(entries + marks.legend(scene.context, bool(len(scene.attacked))))

    def _paint_attacks(self, scene: RelationScene, painter: QPainter) -> None:
        def pixels(points: np.ndarray) -> list[QPointF | None]:
            place = self.box.mapViewToScene
            return [None if np.isnan(at).any() else place(QPointF(*at)) for at in points]

        step = len(scene.attacked) // MOST_ARROWS + 1
        starts, ends = pixels(scene.attacked[::step]), pixels(scene.projected[::step])
        for start, end in zip(starts, ends, strict=True):
            if start is not None:
                marks.arrow(painter, start, start if end is None else end, marks.ATTACK, 1)
                marks.cross(painter, start, size=2.5)
        steps = marks.spread(pixels(scene.example))
        marks.trail(painter, steps)
        marks.discs(painter, steps)
