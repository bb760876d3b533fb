"""Which features an attack's successes change."""

from dataclasses import replace

import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent

from domcon_app.gui.pages.compare.picking import PickingPlot
from domcon_app.gui.theme import colour
from domcon_app.views.compare.trials import Pick, most_changed, step
from domcon_app.views.robustness.attacking import attack_tone
from domcon_app.views.titles import attack_title

TIP = (
    "The share of the attack’s successful records that change each feature. The arrow keys go on"
    " to features that do not fit."
)
NAME_SHARE = 0.58
"""The most of the plot's width that a feature's name may take."""


class ChangesPlot(PickingPlot):
    def __init__(self) -> None:
        super().__init__("Features changed", TIP)
        self.features: list[int] = []
        """From top to bottom."""
        self.box.invertY()
        self.ticks("bottom", [(0, "0%"), (0.5, "50%"), (1, "100%")])
        self.grid(x=True, y=False)

    def draw(self, pick: Pick) -> None:
        trial, ranked = pick.trial, most_changed(pick.trial)
        self.heading.setText(f"What {attack_title(trial.attack)} changes")
        room = max(3, (self.height() - 85) // (self.fontMetrics().height() + 6))
        first = ranked.index(pick.feature) // room * room if pick.feature in ranked else 0
        self.features = shown = ranked[first : first + room]
        if not shown:
            self.clear("This attack fooled the model on no row.")
            return
        series = attack_tone(trial.attack)
        bright = shown if pick.feature not in shown else [pick.feature]
        bars = pg.BarGraphItem(
            x0=0,
            width=trial.changes[shown],
            y=range(len(shown)),
            height=0.68,
            brushes=[colour(series, 1 if one in bright else 0.3) for one in shown],
            pen=(0,) * 4,
        )
        self.add(bars)
        self.ticks("left", enumerate(map(self._name, shown)))
        self.box.setRange(xRange=(0, 1.16), yRange=(-0.6, max(len(shown), 5) - 0.4), padding=0)
        part = f"Features {first + 1} to {first + len(shown)} of {len(ranked)}"
        self.label("Of its successes" if len(shown) == len(ranked) else part)

    def at(self, pick: Pick, x: float, y: float) -> Pick | None:
        if not 0 <= round(y) < len(self.features):
            return None
        return replace(pick, feature=self.features[round(y)], sent_to=None)

    def beside(self, pick: Pick, right: int, up: int) -> Pick:
        if right:
            return pick.stepped(budgets=0, attacks=right)
        among = [None, *most_changed(pick.trial)]
        feature = step(among, pick.feature if pick.feature in among else None, -up)
        return replace(pick, feature=feature, sent_to=None)

    def _name(self, feature: int) -> str:
        room = round(NAME_SHARE * self.width())
        return self.fontMetrics().elidedText(
            self.names[feature], Qt.TextElideMode.ElideMiddle, room
        )

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._pick is not None:
            self.show_pick(self._pick, self.names)
