"""What the plots of a comparison share: each place in them stands for some examples."""

from collections.abc import Sequence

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
        self.names: Sequence[str] = ()
        self.describe = self._describe
        self.clicked.connect(self._click)
        self.stepped.connect(self._step)
        action(self, "Show the examples", self.opened.emit)

    def show_pick(self, pick: Pick, names: Sequence[str]) -> None:
        self._pick, self.names = pick, names
        self.clear()
        self.draw(pick)

    def draw(self, pick: Pick) -> None:
        raise NotImplementedError

    def at(self, pick: Pick, x: float, y: float) -> Pick | None:
        raise NotImplementedError

    def beside(self, pick: Pick, right: int, up: int) -> Pick:
        raise NotImplementedError

    def _describe(self, x: float, y: float) -> str:
        found = self._pick and self.at(self._pick, x, y)
        return found.text(self.names) if found else ""

    def _click(self, x: float, y: float) -> None:
        if found := self._pick and self.at(self._pick, x, y):
            self.picked.emit(found)

    def _step(self, right: int, up: int) -> None:
        if self._pick is not None:
            self.picked.emit(self.beside(self._pick, right, up))
