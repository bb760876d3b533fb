"""The table of rules, whose lines grow to hold their sentences."""

import re
from functools import lru_cache, partial
from typing import Any

from PySide6.QtCore import QRect, Qt, QTimer
from PySide6.QtGui import QPainter, QResizeEvent
from PySide6.QtWidgets import QStyle, QStyledItemDelegate

from domcon_app.gui.kit.table import RIGHT, TableView
from domcon_app.gui.theme import colour, icon
from domcon_app.views.columns import ViewColumn

VERDICT, RULE, BY_CHANCE, BLOCKS, REMARKS = 0, 1, 3, 6, 7
PAD, ICON, MOST_LINES, WIDE = 7, 20, 6, 860
REMEMBERED = 256
WRAP, Elide = Qt.TextFlag.TextWordWrap, Qt.TextElideMode
SIGN = re.compile(" ([<>!]?=|[<>≤≥≠∈∉]) ")


class RuleDelegate(QStyledItemDelegate):
    """Paints straight from the columns: Qt's own way asks the model seven times for each cell."""

    def __init__(self, table: TableView) -> None:
        super().__init__(table)
        self._source = table.source
        self._fitted = lru_cache(REMEMBERED)(partial(_fitted, table))

    def paint(self, painter: QPainter, option: Any, index: Any) -> None:
        number, row, area = index.column(), int(self._source.order[index.row()]), option.rect
        column = self._source.columns[number]
        tone = (column.tone and column.tone(row)) or "text"
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(area, colour("selection"))
        elif option.state & QStyle.StateFlag.State_HasFocus:
            painter.setPen(colour("accent"))
            painter.drawRect(area.adjusted(1, 1, -2, -2))
        if number == RULE:
            self._paint_rule(painter, area.adjusted(PAD, PAD, -PAD, 0), row)
        elif column.icon is not None:
            place = QRect(0, 0, ICON, ICON)
            place.moveCenter(area.center())
            icon(column.icon(row) or "", tone).paint(painter, place)
        else:
            painter.setPen(colour(tone))
            painter.drawText(area.adjusted(0, 0, -PAD, 0), RIGHT, column.cell(row))

    def height(self, line: int, width: int, small: int) -> int:
        """`small` is that of the small print."""
        columns, row = self._source.columns, int(self._source.order[line])
        _, height = self._fitted(columns[RULE].cell(row), width - 2 * PAD)
        return height + small * bool(columns[REMARKS].cell(row)) + 2 * PAD

    def _paint_rule(self, painter: QPainter, area: QRect, row: int) -> None:
        """The sentence in full, over its small print. A rule that is off is greyed."""
        columns = self._source.columns
        text, height = self._fitted(columns[RULE].cell(row), area.width())
        off = columns[VERDICT].cell(row) in ("Off", "Rejected")
        painter.setPen(colour("muted" if off else "text"))
        painter.drawText(area, WRAP, text)
        if remarks := columns[REMARKS].cell(row):
            painter.save()
            small = painter.font()
            small.setPointSizeF(0.88 * small.pointSizeF())
            painter.setFont(small)
            painter.setPen(colour("muted"))
            text = painter.fontMetrics().elidedText(remarks, Elide.ElideRight, area.width())
            painter.drawText(area.adjusted(0, height + 1, 0, 0), Qt.TextFlag.TextSingleLine, text)
            painter.restore()


def _fitted(table: TableView, sentence: str, width: int) -> tuple[str, int]:
    """The text and its height. Lines break before "then" if they can, and never at a sign.

    A very long rule loses its middle here, and is shown whole once it is selected.
    """
    metrics = table.fontMetrics()
    tallest = MOST_LINES * metrics.lineSpacing()

    def height(text: str) -> int:
        return metrics.boundingRect(QRect(0, 0, width, 0), WRAP, text).height()

    text, room = SIGN.sub("\u00a0\\1\u00a0", sentence), MOST_LINES * width
    halves = text.replace(" then ", "\nthen ", 1)
    if height(halves) <= height(text) <= tallest:
        return halves, height(halves)
    while True:
        shown = metrics.elidedText(text, Elide.ElideMiddle, room)
        if height(shown) <= tallest or room <= width:
            return shown, height(shown)
        room -= max(1, width // 3)


class RuleTable(TableView):
    def __init__(self) -> None:
        super().__init__("Rules", "No rule matches.")
        self._blocks = False
        self._cells = RuleDelegate(self)
        self.setItemDelegate(self._cells)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerItem)
        self._later = QTimer(self, singleShot=True, interval=0)
        self._later.timeout.connect(self._fit_lines)
        self.verticalScrollBar().valueChanged.connect(self._fit_lines)
        self.horizontalHeader().sectionResized.connect(lambda: self._later.start())
        self.source.modelReset.connect(self._later.start)

    def show_rules(
        self, columns: list[ViewColumn], ids: list[str], rows: list[int], blocks: bool
    ) -> None:
        self._blocks = blocks
        self.fill(columns, ids, rows)
        measure = self.fontMetrics().horizontalAdvance
        for number, column in enumerate(columns):
            if number != RULE:
                widest = "000,000" if number == RULE + 1 else ""
                self.setColumnWidth(number, max(measure(column.title), measure(widest)) + 16)
        self._hide_columns()
        self._fit_lines()

    def keyboardSearch(self, search: str) -> None:
        """Letters give verdicts here, so a stray one must not move the selection."""

    def scrollTo(self, index: Any, hint: Any = TableView.ScrollHint.EnsureVisible) -> None:
        # Lines grow as they come into view, which may push this one out again.
        for _ in range(MOST_LINES):
            super().scrollTo(index, hint)
            if 0 <= self.visualRect(index).bottom() < self.viewport().height():
                break
            self.updateGeometries()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._hide_columns()
        self._later.start()

    def _hide_columns(self) -> None:
        self.setColumnHidden(REMARKS, True)
        self.setColumnHidden(BY_CHANCE, self.width() < WIDE)
        self.setColumnHidden(BLOCKS, not self._blocks)

    def _fit_lines(self) -> None:
        """Only those in view: there may be thousands."""
        width, small = max(60, self.columnWidth(RULE)), self.fontMetrics().height()
        room = self.viewport().height()
        for line in range(max(0, self.verticalScrollBar().value()), self.source.rowCount()):
            height = self._cells.height(line, width, small)
            self.setRowHeight(line, height)
            if (room := room - height) < 0:
                break
