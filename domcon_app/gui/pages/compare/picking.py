"""What the plots of a comparison share: each place in them stands for some examples."""

from PySide6.QtCore import Signal

from domcon_app.gui.kit.controls import action
from domcon_app.gui.kit.plot import Plot
from domcon_app.views.compare.trials import Pick


class PickingPlot(Plot):
    """A click or an arrow key picks. A double click or Enter asks for the examples."""

    picked = Signal(object)
    opens = True

    def __init__(self, title: str, tip: str) -> None:
        super().__init__(title, tip)
        self._pick: Pick | None = None
        action(self, "Show the examples", self.opened.emit)

    def show_pick(self, pick: Pick) -> None:
        self._pick = pick
        self.clear()
        self.draw(pick)

    def draw(self, pick: Pick) -> None:
        raise NotImplementedError

    def at(self, pick: Pick, x: float, y: float) -> Pick | None:
        raise NotImplementedError

    def beside(self, pick: Pick, right: int, up: int) -> Pick:
        raise NotImplementedError

    def describe(self, x: float, y: float) -> str:
        found = self._pick and self.at(self._pick, x, y)
        return found.text() if found else ""

    def click_at(self, x: float, y: float) -> None:
        if found := self._pick and self.at(self._pick, x, y):
            self.picked.emit(found)

    def step(self, right: int, up: int) -> None:
        if self._pick is not None:
            self.picked.emit(self.beside(self._pick, right, up))
