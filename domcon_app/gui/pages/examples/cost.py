"""The cost curve."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Signal

from domcon_app.gui.kit.plot import Plot, pen
from domcon_app.gui.kit.text import remark
from domcon_app.gui.theme import colour
from domcon_app.views.examples.costs import CostCurve

KEY_STEPS = 40


class CostPlot(Plot):
    chosen = Signal(object)
    """The rows that are broken for the picked cost."""

    def __init__(self) -> None:
        super().__init__("Rows evaded, by what the attacker spends", "Cost")
        self.curve: CostCurve | None = None
        self._cost: float | None = None
        self._end = 1.0
        self.about = remark()
        self.body.addWidget(self.about)
        self.percent("left")
        self.grid()

    def describe(self, x: float, y: float) -> str:
        return self.curve.text(self._at(x)) if self.curve else ""

    def click_at(self, x: float, y: float) -> None:
        self._choose(self._at(x))

    def draw(self, curve: CostCurve | None) -> None:
        if curve is None or self.curve is None or curve.audit is not self.curve.audit:
            self._cost = None
        self.curve = curve
        self.about.setText(curve.about if curve else "")
        if curve is None or len((widest := curve.beyond or curve).steps) < 2:
            self.clear("No attack broke a row." if curve else "Costs belong to an audit.")
            return
        self.clear()
        scale, entries = curve.scale, [("Broken", colour("bad", 0.6))]
        self._end = end = 1.04 * scale.place(max(widest.steps[-1], curve.steps[-1]))

        def stairs(one: CostCurve) -> tuple[np.ndarray, np.ndarray]:
            places = np.append(np.repeat(scale.place(one.steps), 2)[1:], end)
            return places, np.repeat(one.shares(one.steps), 2)

        xs, ys = stairs(curve)
        self.band(xs, np.full(len(xs), ys[0]), ys, colour("bad", 0.14))
        self.band([0, end], [0, 0], [ys[0]] * 2, colour("muted", 0.14))
        self.add(pg.PlotCurveItem(xs, ys, pen=pen("bad", 2)))
        if widest is not curve:
            self.add(pg.PlotCurveItem(*stairs(widest), pen=pen("accent", 1.5)))
            entries.append(("With no highest cost, and any number of changes", colour("accent")))
        if self._cost is not None:
            self.mark_x(scale.place(self._cost), pen("text", dashed=True))
            self.about.setText(f"{curve.text(self._cost)} {curve.about}")
        self.legend.set([*entries, ("Wrong with no attack", colour("muted", 0.3))])
        top = min(1.02, 1.15 * stairs(widest)[1][-1])
        self.box.setRange(xRange=(0, end), yRange=(0, top), padding=0)
        self.ticks("bottom", scale.round_ticks(0, end))
        self.label("Cost of the attack" + ("" if scale.unit is None else " (log scale)"))

    def _at(self, place: float) -> float:
        return max(0.0, float(f"{self.curve.scale.value(place):.3g}")) if self.curve else 0.0

    def step(self, right: int, up: int) -> None:
        if self.curve is not None:
            place = self.curve.scale.place(self._cost or 0.0) + (right + up) * self._end / KEY_STEPS
            self._choose(self._at(min(place, self._end)))

    def _choose(self, cost: float) -> None:
        if (curve := self.curve) is not None:
            self._cost = cost
            self.draw(curve)
            self.chosen.emit(curve.rows(cost))
