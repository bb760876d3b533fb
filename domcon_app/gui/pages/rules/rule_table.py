"""The table of rules, whose lines grow to hold their sentences."""

import re
from typing import Any

from PySide6.QtCore import QRect, QSize, Qt, QTimer
from PySide6.QtGui import QFont, QFontMetrics, QPainter, QResizeEvent
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem

from domcon_app.gui.kit.table import Table
from domcon_app.gui.theme import colour
from domcon_app.study.views.columns import Column

VERDICT, RULE, BY_CHANCE, BLOCKS, REMARKS = 0, 1, 3, 6, 7
PAD, MOST_LINES, WIDE = 6, 4, 860
WRAP = Qt.TextFlag.TextWordWrap
SIGN = re.compile(" ([<>!]?=|[<>≤≥≠∈∉]) ")


class Sentences(QStyledItemDelegate):
    """A sentence in full, over its small print. A rule that is off is greyed."""

    def paint(self, painter: QPainter, option: Any, index: Any) -> None:
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(option.rect, colour("selection"))
        area = option.rect.adjusted(PAD, PAD, -PAD, 0)
        text, height = self._fitted(option.fontMetrics, index, area.width())
        off = index.siblingAtColumn(VERDICT).data() in ("Off", "Rejected")
        painter.save()
        painter.setPen(colour("muted" if off else "text"))
        painter.drawText(area, WRAP, text)
        small = QFont(option.font)
        small.setPointSizeF(0.88 * small.pointSizeF())
        remarks = index.siblingAtColumn(REMARKS).data()
        remarks = QFontMetrics(small).elidedText(remarks, Qt.TextElideMode.ElideRight, area.width())
        painter.setFont(small)
        painter.setPen(colour("muted"))
        painter.drawText(area.adjusted(0, height + 1, 0, 0), Qt.TextFlag.TextSingleLine, remarks)
        painter.restore()

    def sizeHint(self, option: Any, index: Any) -> QSize:
        metrics, width = option.fontMetrics, option.rect.width() - 2 * PAD
        small = metrics.height() * bool(index.siblingAtColumn(REMARKS).data())
        return QSize(width, self._fitted(metrics, index, width)[1] + small + 2 * PAD)

    @staticmethod
    def _fitted(metrics: QFontMetrics, index: Any, width: int) -> tuple[str, int]:
        """The text and its height. Lines break before "then" if they can, and never at a sign.

        A very long rule loses its middle here, and is shown whole once it is selected.
        """
        text, room = SIGN.sub("\u00a0\\1\u00a0", index.data()), MOST_LINES * width
        if metrics.horizontalAdvance(text) > width:
            halves = text.replace(" then ", "\nthen ", 1)
            height = metrics.boundingRect(QRect(0, 0, width, 0), WRAP, halves).height()
            if (
                height
                <= metrics.boundingRect(QRect(0, 0, width, 0), WRAP, text).height()
                <= MOST_LINES * metrics.lineSpacing()
            ):
                return halves, height
        while True:
            shown = metrics.elidedText(text, Qt.TextElideMode.ElideMiddle, room)
            height = metrics.boundingRect(QRect(0, 0, width, 0), WRAP, shown).height()
            if height <= MOST_LINES * metrics.lineSpacing() or room <= width:
                return shown, height
            room -= max(1, width // 3)


class Verdicts(QStyledItemDelegate):
    """Only the icon, in the middle: the small print has the word."""

    def paint(self, painter: QPainter, option: Any, index: Any) -> None:
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(option.rect, colour("selection"))
        area = QRect(0, 0, 20, 20)
        area.moveCenter(option.rect.center())
        index.data(Qt.ItemDataRole.DecorationRole).paint(painter, area)


class RuleTable(Table):
    def __init__(self) -> None:
        super().__init__("Rules", "No rule matches.")
        self._blocks = False
        self._sentences = Sentences(self)
        self.setItemDelegateForColumn(RULE, self._sentences)
        self.setItemDelegateForColumn(VERDICT, Verdicts(self))
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerItem)
        self._later = QTimer(self, singleShot=True, interval=0)
        self._later.timeout.connect(self._fit_lines)
        self.verticalScrollBar().valueChanged.connect(self._fit_lines)
        self.horizontalHeader().sectionResized.connect(lambda: self._later.start())
        self.source.modelReset.connect(self._later.start)

    def show_rules(
        self, columns: list[Column], ids: list[str], rows: list[int], blocks: bool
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

    def scrollTo(self, index: Any, hint: Any = Table.ScrollHint.EnsureVisible) -> None:
        # Lines grow as they come into view, which may push this one out again.
        for _ in range(3):
            super().scrollTo(index, hint)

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
        option: Any = QStyleOptionViewItem()
        self.initViewItemOption(option)
        option.rect = QRect(0, 0, max(60, self.columnWidth(RULE)), 0)
        room = self.viewport().height()
        for line in range(max(0, self.verticalScrollBar().value()), self.source.rowCount()):
            height = self._sentences.sizeHint(option, self.source.index(line, RULE)).height()
            self.setRowHeight(line, height)
            if (room := room - height) < 0:
                break
