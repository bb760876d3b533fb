"""The gaps between a feature's values, under its bin edges."""

import numpy as np
import pyqtgraph as pg

from domcon_app.gui.kit.plot import Plot, pen
from domcon_app.gui.theme import colour
from domcon_app.views.data.distribution import Distribution
from domcon_app.views.data.edges import Edges


class Reachability(Plot):
    def __init__(self) -> None:
        super().__init__("Gaps between values (OPTICS reachability)", tip="Reachability")

    def draw(self, found: Distribution, edges: Edges) -> None:
        self.clear()
        if (curve := found.curve) is None:
            return
        heights = curve.scale.place(curve.heights)
        look = {"fillLevel": 0, "brush": colour("accent", 0.18), "pen": pen("accent")}
        self.add(pg.PlotCurveItem(curve.bar_edges, heights, stepMode="center", **look))
        for rank in np.searchsorted(curve.values, [edge.threshold for edge in edges]).tolist():
            self.mark_x(rank, pen("muted", alpha=0.5))
        self.ticks("bottom", curve.ticks())
        self.ticks("left", curve.scale.ticks(0, curve.heights.max(), most=3))
        self.label("Values in order, with long runs of one value shortened", "Gap")
        top = 1.05 * heights.max() or 1
        self.box.setRange(xRange=(0, len(curve.values)), yRange=(0, top), padding=0.015)
