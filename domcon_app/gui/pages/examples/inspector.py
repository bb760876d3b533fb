"""One example: original, adversarial and repaired side by side, and a version to play with."""

from functools import partial

import numpy as np
from PySide6.QtCore import Qt, Signal

from domcon_app.gui.jobs import Background
from domcon_app.gui.kit.controls import SearchBox, Segments, button
from domcon_app.gui.kit.layout import (
    Card,
    Splitter,
    add,
    clear,
    column,
    panel,
    row,
    scrolled,
    stack,
)
from domcon_app.gui.kit.notices import NoticeBanner
from domcon_app.gui.kit.table import TableView
from domcon_app.gui.kit.text import Label, tooltip
from domcon_app.gui.pages.examples.editor import CellEditor
from domcon_app.gui.pages.examples.shifts import ShiftsView
from domcon_app.gui.pages.examples.versions import VersionTile
from domcon_app.theory.solve.explain import Explanation
from domcon_app.views.examples.examples import Examples
from domcon_app.views.examples.inspection import MARKS, Inspection
from domcon_app.views.examples.reasons import Reason, explained, reasons_for
from domcon_app.views.examples.shifts import shifts_of


class Inspector(Card):
    located = Signal()
    """The user wants to see the example among the rules."""

    def __init__(self, explaining: Background, drawing: Background) -> None:
        super().__init__("Example", tip="Example")
        self.inspection: Inspection | None = None
        self.reasons: list[Reason] = []
        self._explaining, self._explanation, self._feature = explaining, Explanation(), 0

        self._drawing, self.shifts = drawing, ShiftsView()
        self.verdict = NoticeBanner()
        self.tiles = [VersionTile() for _ in range(1 + len(MARKS))]
        self.cells = TableView("Cells", "No feature matches.", single=True)
        self.editor = CellEditor()
        self.cells.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.search = SearchBox("Find a feature")
        self.search.setFixedWidth(136)
        self._reset = button("", self._undo_edits, icon="restore", tip="Reset")
        self.view = Segments({0: "Changes", 1: "Reasons", 2: "Figures", 3: "Scores"})
        self.view.buttons[2].setToolTip(tooltip("Imperceptibility"))
        self.figures, self.scores = TableView("Imperceptibility"), TableView("Class scores")
        self._reasons = column(gap=3)
        changes = scrolled(column(self.shifts), name="Changes")
        details = stack(changes, scrolled(self._reasons, name="Reasons"), self.figures, self.scores)
        self._locate = button(
            "", self.located.emit, icon="vector-square", look="flat", tip="Show in Rules"
        )
        add(self.tools, self.search, self._locate)
        upper = panel(column((self.cells, 1), row((self.editor, 1), self._reset)))
        lower = panel(column(row(self.view, None), (details, 1), gap=6))
        tiles = row(*((tile, 1) for tile in self.tiles), gap=4)
        halves = Splitter("inspection", (upper, 13), (lower, 7), vertical=True)
        self._content = panel(column(self.verdict, tiles, (halves, 1)))
        self._nothing = Label("No example to show.", tone="muted")
        self._nothing.setAlignment(Qt.AlignmentFlag.AlignCenter)
        add(self.body, (self._content, 1), (self._nothing, 1))

        self.view.chosen.connect(details.setCurrentIndex)
        self.cells.chosen.connect(self._choose_cell)
        self.cells.opened.connect(self._start_editing)
        self.search.textChanged.connect(self._find)
        self.search.returnPressed.connect(self._start_editing)
        self.editor.edited.connect(self._edit)

    def inspect(self, examples: Examples | None, position: int | None) -> None:
        """Edits last for as long as the example is the same."""
        shown = self.inspection
        for part in (self._content, self.search, self._locate):
            part.setVisible(position is not None)
        self._nothing.setVisible(position is None)
        if examples is None or position is None:
            self._explaining.cancel()
            self._drawing.cancel()
            self.inspection = None
            self.heading.setText("Example")
        elif shown is None or (shown.examples, shown.position) != (examples, position):
            inspection, self._explanation = Inspection.of(examples, position), Explanation()
            self._start(inspection)
            self._explaining.run(partial(explained, inspection), self._explained)

    def redraw(self) -> None:
        """In the colours of another theme."""
        self.shifts.draw(self.shifts.shifts)

    def _start(self, inspection: Inspection) -> None:
        """With the editor on the first feature listed."""
        self._feature = int([*inspection.matching(self.search.text()), *inspection.order][0])
        self._draw(inspection)
        self._show_cell()

    def _find(self) -> None:
        if self.inspection is not None:
            self._start(self.inspection)

    def _draw(self, inspection: Inspection) -> None:
        self.inspection, versions = inspection, inspection.versions
        self.heading.setText(inspection.title)
        self.verdict.say(*inspection.verdict)
        for number, tile in enumerate(self.tiles):
            tile.setVisible(number < len(versions))
            if number < len(versions):
                tile.draw(versions[number], inspection.examples.class_titles, inspection.label)
        self.cells.fill(inspection.cell_columns(), rows=inspection.matching(self.search.text()))
        self.cells.select([self._feature])
        self.figures.fill(inspection.figure_columns())
        self.scores.fill(inspection.score_columns(), rows=inspection.likeliest)
        self._reset.setEnabled(inspection.edited)
        self._explained(self._explanation)
        self._drawing.run(partial(shifts_of, inspection), self.shifts.draw)

    def _explained(self, explanation: Explanation) -> None:
        assert self.inspection is not None
        self._explanation, self.reasons = explanation, reasons_for(self.inspection, explanation)
        clear(self._reasons)
        for heading, lines, tone in self.reasons:
            title = Label(heading, "strong", tone, wrap=True)
            title.setContentsMargins(0, 4, 0, 0)
            add(self._reasons, title)
            for text in lines:
                line = Label(text, wrap=True, selectable=True, shrinks=True)
                line.setContentsMargins(10, 0, 0, 0)
                add(self._reasons, line)
        add(self._reasons, None)

    def _show_cell(self) -> None:
        inspection, at = self.inspection, self._feature
        assert inspection is not None
        value = inspection.versions[-1].record[at]
        self.editor.show_cell(inspection.schema.features[at], value, inspection.allowed(at))

    def _choose_cell(self, keys: np.ndarray) -> None:
        if len(keys):
            self._feature = int(keys[0])
            self._show_cell()

    def _start_editing(self) -> None:
        self.editor.setFocus(Qt.FocusReason.TabFocusReason)

    def _edit(self, value: float) -> None:
        assert self.inspection is not None
        self._draw(self.inspection.with_value(self._feature, value))

    def _undo_edits(self) -> None:
        assert self.inspection is not None
        self.cells.setFocus()
        self._draw(self.inspection.reset())
        self._show_cell()
