"""The overview of which features constrain which."""

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QPainter

from domcon_app.gui.kit.text import Line
from domcon_app.gui.pages.rules.grid import GridPlot, tile
from domcon_app.gui.theme import colour, tint
from domcon_app.theory.theory import Theory
from domcon_app.views.rules.links import Links, links
from domcon_app.views.rules.reject_box import Cell

LEAST_CELL, ROOM_FOR_NAMES = 19, 170


class Overview(GridPlot):
    features_chosen = Signal(object)
    """The names of one feature or two."""

    def __init__(self) -> None:
        super().__init__("Which features constrain which", "Click a cell to list its rules.")
        self.caption = Line(look="small", tone="muted")
        self.links = Links((), np.empty((0, 0)), "")
        self.box.invertY(True)
        self.chosen.connect(self._cell_chosen)

    def draw(self, theory: Theory, around: str | None) -> None:
        side = min(self.canvas.width(), self.canvas.height())
        self.links = links(theory, max(6, (side - ROOM_FOR_NAMES) // LEAST_CELL), around)
        self.caption.setText(self.links.caption)
        if not self.links.names:
            self.clear("No enforced rule ties one feature to another.")
            return
        self.lay_out(self.links.names, self.links.names)
        self.legend.set(
            [("Rules on both", tint(0, 0.6)), ("All rules of one", tint("muted", 0.25))]
        )

    def describe(self, x: float, y: float) -> str:
        return self.links.describe(*self.cell_at(x, y))

    def paint_cells(self, painter: QPainter) -> None:
        counts = self.links.counts
        top = np.log1p(np.triu(counts, 1).max(initial=1))
        for cell, area in self.areas().items():
            count = counts[cell]
            fill = tint(0, 0.1 + 0.55 * np.log1p(count) / top) if count else tint("muted", 0.05)
            tile(painter, area, tint("muted", 0.25) if cell[0] == cell[1] else fill)
            if count and painter.fontMetrics().horizontalAdvance(str(count)) <= area.width():
                painter.setPen(colour("text"))
                painter.drawText(area, Qt.AlignmentFlag.AlignCenter, str(count))

    def _cell_chosen(self, cell: Cell) -> None:
        self.features_chosen.emit(tuple(dict.fromkeys(self.links.names[at] for at in cell)))
