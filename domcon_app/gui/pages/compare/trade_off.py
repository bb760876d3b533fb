"""Success against one imperceptibility figure, over the sweep of budgets."""

import pyqtgraph as pg

from domcon_app.adversary.imperceptibility import FIGURES
from domcon_app.common.wording import percent
from domcon_app.gui.kit.controls import Choice
from domcon_app.gui.kit.layout import add
from domcon_app.gui.kit.plot import pen
from domcon_app.gui.pages.compare.picking import PickingPlot
from domcon_app.gui.theme import colour
from domcon_app.views.compare.trials import Mark, Pick, marks, scale_for
from domcon_app.views.robustness.attacking import attack_tone
from domcon_app.views.scales import Scale

TIP = (
    "Each line is an attack, and its marks grow with the budget; a diamond has no limit. Higher and"
    " further left is a better attack. No other mark beats a ringed one in both."
)
KEYS = ("○ Best trade-off", "◆ No limit")
NEAR_PIXELS = 14


class TradeOffPlot(PickingPlot):
    def __init__(self) -> None:
        super().__init__("Success against change", TIP)
        self.marks: list[Mark] = []
        self.scale = Scale()
        self.figure = Choice({one: one.title for one in FIGURES}, "Imperceptibility", "Figure")
        self.figure.set_value(next(one for one in FIGURES if one.name == "l2"))
        add(self.tools, self.figure)
        self.percent("left")
        self.grid()

    def draw(self, pick: Pick) -> None:
        figure = self.figure.value
        self.marks = shown = marks(pick, figure)
        if not shown:
            self.clear("No attack fooled this model at any budget.")
            return
        self.scale = scale_for(shown, figure)
        best = sorted((mark for mark in shown if mark.best), key=lambda mark: mark.value)
        self.add(pg.PlotCurveItem(*self._places(best), pen=pen("text", 1, 0.6, dashed=True)))
        # The attack in view is drawn last, over the others.
        for attack in sorted(pick.attacks, key=lambda name: name == pick.trial.attack):
            own = [mark for mark in shown if mark.trial.attack == attack]
            series, chosen = attack_tone(attack), attack == pick.trial.attack
            line = pen(series, 2.5) if chosen else pen(series, 1.2, 0.5)
            self.add(pg.PlotCurveItem(*self._places(own), pen=line))
            self._scatter(pick, own, 0, brush=colour(series), pen=pen("card"))
        self._scatter(pick, best, 6, brush=None, pen=pen("text", 1.2))
        here = [mark for mark in shown if mark.trial is pick.trial]
        self._scatter(pick, here, 13, brush=colour("accent", 0.15), pen=pen("accent", 2))

        values = [mark.value for mark in shown]
        top = 1.0 if figure.flag else max(values) or 1.0
        left = self.scale.place(0 if self.scale.unit is None else min(values))
        bottom = min(0.5, min(mark.success for mark in shown) // 0.25 * 0.25)
        self.box.setRange(xRange=(left, self.scale.place(top)), yRange=(bottom, 1), padding=0.08)
        shares = [(share, percent(share).replace(".0", "")) for share in (0, 0.25, 0.5, 0.75, 1)]
        self.ticks("bottom", shares if figure.flag else self.scale.ticks(0, top))
        self.ticks("left", shares)
        self.label(f"{figure.title}, mean" + ", log scale" * (self.scale.unit is not None))
        attacks = [(title, colour(attack_tone(name))) for name, title in pick.attacks.items()]
        self.legend.set([*attacks, *((key, colour("card", 0)) for key in KEYS)])

    def at(self, pick: Pick, x: float, y: float) -> Pick | None:
        """Of marks that lie on one another, each click takes the next."""
        here = self.pixel(x, y)
        away = [
            (self.pixel(*place) - here).manhattanLength()
            for place in zip(*self._places(self.marks), strict=True)
        ]
        nearest = min([*away, NEAR_PIXELS])
        near = [mark.trial for mark, far in zip(self.marks, away, strict=True) if far <= nearest]
        if not near:
            return None
        after = near.index(pick.trial) + 1 if pick.trial in near else 0
        return Pick(pick.comparison, near[after % len(near)], pick.names)

    def beside(self, pick: Pick, right: int, up: int) -> Pick:
        return pick.stepped(budgets=right, attacks=-up)

    def _places(self, some: list[Mark]) -> tuple[list[float], list[float]]:
        return [self.scale.place(mark.value) for mark in some], [mark.success for mark in some]

    def _scatter(self, pick: Pick, some: list[Mark], margin: int, **look: object) -> None:
        budgets = [mark.trial.budget for mark in some]
        sizes = [6 + pick.comparison.budgets.index(budget) + margin for budget in budgets]
        symbols = ["d" if budget is None and not margin else "o" for budget in budgets]
        if some:
            places = self._places(some)
            self.add(pg.ScatterPlotItem(*places, size=sizes, symbol=symbols, pxMode=True, **look))
