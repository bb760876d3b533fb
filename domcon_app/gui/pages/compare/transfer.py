"""How often the records made for one model fool another."""

from dataclasses import replace

from PySide6.QtCore import QRectF

from domcon_app.gui.kit.plot import NO_PEN, pen
from domcon_app.gui.pages.compare.picking import PickingPlot
from domcon_app.gui.theme import colour, tint
from domcon_app.views.compare.trials import Pick, initials_key, model_initials, neighbour

SIDE = 0.93


class TransferPlot(PickingPlot):
    def __init__(self) -> None:
        super().__init__("Transfer", "Transfer")
        self.box.invertY()
        self.label("Sent to", "Made for")

    def draw(self, pick: Pick) -> None:
        trial, models = pick.trial, pick.comparison.models
        if len(models) < 2:
            self.clear("Compare two or more models to see whether attacks carry over.")
            return
        sources, transfers = (
            pick.source_models,
            pick.comparison.transfer(trial.attack, trial.budget),
        )
        for (source, other), transfer in transfers.items():
            x, y, share = models.index(other), sources.index(source), transfer.share
            plain = share is None or source == other
            fill = tint("muted", 0.08) if plain else tint("accent", 0.08 + 0.5 * (share or 0))
            chosen = (source, other) == (trial.model, pick.sent_to)
            outline = pen("text", 2) if chosen else NO_PEN
            self.add_bars(outline, x=[x], y=[y], width=SIDE, height=SIDE, brush=fill)
            self.write("–" if share is None else f"{share:.0%}", x, y, "muted" if plain else "text")
        self.ticks("bottom", enumerate(map(model_initials, models)))
        self.ticks("left", enumerate(map(model_initials, sources)))
        self.legend.set((line, colour("card", 0)) for line in initials_key(models))
        self.box.setRange(QRectF(-0.5, -0.5, len(models), len(sources)), padding=0)

    def at(self, pick: Pick, x: float, y: float) -> Pick | None:
        sources, models = pick.source_models, pick.comparison.models
        if not (0 <= round(y) < len(sources) and 0 <= round(x) < len(models)):
            return None
        return replace(pick.moved(model=sources[round(y)]), sent_to=models[round(x)])

    def beside(self, pick: Pick, right: int, up: int) -> Pick:
        source = neighbour(pick.source_models, pick.trial.model, -up)
        other = neighbour(pick.comparison.models, pick.sent_to or pick.trial.model, right)
        return replace(pick.moved(model=source), sent_to=other)
