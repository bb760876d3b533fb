"""Shares of the attacked rows as lines with 95% bands: by iteration, and by budget."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Signal

from domcon_app.adversary.results import CurvePoint
from domcon_app.adversary.sweep import Sweep
from domcon_app.common.wording import percent
from domcon_app.gui.kit.plot import Plot, pen
from domcon_app.gui.theme import colour
from domcon_app.study.ladder import interval
from domcon_app.views.robustness.attacking import attack_tone
from domcon_app.views.robustness.result import between
from domcon_app.views.titles import attack_title

Numbers = Sequence[float]
Curves = Mapping[str, Sequence[CurvePoint]]


class SharesPlot(Plot):
    def __init__(self, title: str, tip: str) -> None:
        super().__init__(title, tip)
        self.rows = 0
        self.canvas.setAntialiasing(True)
        self.percent("left")
        self.grid()
        self.box.setYRange(-0.05, 1.05, padding=0)
        self.item.getAxis("left").setStyle(hideOverlappingLabels=False)

    def line(self, xs: Numbers, shares: Numbers, tone: str | int, dashed: bool) -> None:
        low, high = np.array([interval(share, self.rows) for share in shares]).T
        self.band(xs, low, high, colour(tone, 0.1 if dashed else 0.2))
        look = pen(tone, 1.3 if dashed else 2.2, dashed=dashed)
        self.add(pg.PlotCurveItem(np.array(xs), np.array(shares), pen=look))

    def dots(self, xs: Numbers, shares: Numbers, tone: str | int, size: int) -> None:
        self.add(pg.ScatterPlotItem(xs, shares, size=size, brush=colour(tone), pen=pen("card")))

    def share_text(self, share: float) -> str:
        return f"{percent(share)} (95% interval: {between(*interval(share, self.rows))})"


class CurvesPlot(SharesPlot):
    """One or two figures of each attack's `CurvePoint`s; the second is dashed."""

    chosen = Signal(str, int)
    stepped = Signal(int, int)

    def __init__(self, title: str, tip: str, *figures: str) -> None:
        super().__init__(title, tip)
        self._figures = figures
        self._curves: Curves = {}
        self.label("Iteration")

    def draw(self, curves: Curves, rows: int, current: tuple[str, int] | None = None) -> None:
        self._curves, self.rows = curves, rows
        self.clear("" if curves else "No attack has run.")
        for name, points in curves.items():
            steps, tone = [point.iteration for point in points], attack_tone(name)
            for dashed, figure in enumerate(self._figures):
                self.line(steps, [getattr(one, figure) for one in points], tone, bool(dashed))
        if current is not None:
            name, iteration = current
            self.mark_x(iteration, pen("faint"))
            share = getattr(curves[name][iteration], self._figures[0])
            self.dots([iteration], [share], attack_tone(name), 12)
        last = max([1, *(points[-1].iteration for points in curves.values())])
        self.box.setXRange(0, last, padding=0.03)
        every = 1 if last <= 10 else 5 * -(-last // 50)
        self.ticks("bottom", [(at, str(at)) for at in range(0, last + 1, every)])
        self.legend.set((attack_title(name), colour(attack_tone(name))) for name in curves)

    def _nearest(self, x: float, y: float) -> tuple[str, CurvePoint]:
        across, up = self.box.viewPixelSize()
        marks = (
            (np.hypot((point.iteration - x) / across, (getattr(point, one) - y) / up), name, point)
            for name, points in self._curves.items()
            for point in points
            for one in self._figures
        )
        return min(marks, key=lambda mark: mark[0])[1:]

    def describe(self, x: float, y: float) -> str:
        name, point = self._nearest(x, y)
        return (
            f"{attack_title(name)}, iteration {point.iteration}\n"
            f"Accuracy: {self.share_text(point.constrained_accuracy)}\n"
            f"Before repair: {self.share_text(point.accuracy)}\n"
            f"Records that break a rule: {self.share_text(point.invalid)}"
        )

    def click_at(self, x: float, y: float) -> None:
        name, point = self._nearest(x, y)
        self.chosen.emit(name, point.iteration)

    def step(self, right: int, up: int) -> None:
        self.stepped.emit(right, up)


def curve_plots() -> tuple[CurvesPlot, CurvesPlot]:
    accuracy = CurvesPlot(
        "Accuracy (dashed: before repair)",
        "Each attack by itself, with 95% bands. A record that cannot be repaired counts as"
        " answered right. Click a point to see that attack at that iteration.",
        "constrained_accuracy",
        "accuracy",
    )
    tip = (
        "The share of the attack's records that are not valid, before any repair. The ladder counts"
        " a row as lost if a valid record fooled the model at any iteration."
    )
    return accuracy, CurvesPlot("Records that break a rule", tip, "invalid")


class BudgetPlot(SharesPlot):
    SERIES = ("With the rules", "Without them")

    def __init__(self) -> None:
        tip = (
            "The gap between the lines is the protection that the rules give. At 0× no number"
            " moves, but categories may still change as the threat allows. A change of any"
            " amount stays so at every multiple."
        )
        super().__init__("Robust accuracy if numbers could move less, or more", tip)
        self._sweep: Sweep | None = None
        self.label("Largest change, as a multiple of the threat's")

    def draw(self, sweep: Sweep | None, empty: str) -> None:
        self._sweep = sweep
        self.clear(empty if sweep is None else "")
        if sweep is None:
            return
        # Each budget is twice the last, so they stand evenly apart.
        places, self.rows = list(range(len(sweep.scales))), len(sweep.correct)
        for tone, shares in enumerate((sweep.accuracy.tolist(), sweep.accuracy_without.tolist())):
            self.line(places, shares, tone, bool(tone))
            self.dots(places, shares, tone, 7)
        for place in np.flatnonzero(sweep.scales == 1):
            self.mark_x(int(place), pen("faint"))
        self.box.setXRange(0, places[-1], padding=0.03)
        self.ticks("bottom", enumerate(f"{scale:g}×" for scale in sweep.scales))
        self.legend.set((name, colour(tone)) for tone, name in enumerate(self.SERIES))

    def describe(self, x: float, y: float) -> str:
        if (sweep := self._sweep) is None:
            return ""
        at = int(np.clip(round(x), 0, len(sweep.scales) - 1))
        shares = zip(self.SERIES, (sweep.accuracy[at], sweep.accuracy_without[at]), strict=True)
        lines = (f"{name}: {self.share_text(share)}" for name, share in shares)
        return "\n".join([f"{sweep.scales[at]:g}× the threat", *lines])
