"""The table of rules, whose lines grow to hold their sentences and whose groups open."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache, partial
from typing import Any

from PySide6.QtCore import QRect, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QResizeEvent
from PySide6.QtWidgets import QStyle, QStyledItemDelegate

from domcon_app.gui.kit.controls import timer
from domcon_app.gui.kit.table import RIGHT, TableView
from domcon_app.gui.theme import colour, icon
from domcon_app.views.columns import ViewColumn
from domcon_app.views.rules.listing import NOT_MEASURED, RuleLine, keys_for, rule_ids

VERDICT, RULE, ROWS, BROKEN, PROTECTS, REMARKS = range(6)
PAD, ICON, INDENT, WIDE = 6, 20, 20, 800
REMEMBERED = 512
SIGN = re.compile(" ([<>!]?=|[<>≤≥≠∈∉]) ")


class RuleDelegate(QStyledItemDelegate):
    """Paints straight from the columns: Qt's own way asks the model seven times for each cell."""

    def __init__(self, table: "RuleTable") -> None:
        super().__init__(table)
        self._source = table.source
        self.lines: Sequence[RuleLine] = ()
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
        if self.lines[row].member is None and index.row():
            painter.fillRect(QRect(area.x(), area.y(), area.width(), 1), colour("line", 0.6))
        # Icons and figures stand beside the sentence's first line.
        top = QRect(area.x(), area.y(), area.width(), option.fontMetrics.height() + 2 * PAD)
        if number == RULE:
            self._paint_rule(painter, area, top, row)
        elif column.icon is not None:
            _paint_icon(painter, top, column.icon(row) or "", tone)
        else:
            painter.setPen(colour(tone))
            painter.drawText(top.adjusted(0, 0, -PAD, 0), RIGHT, column.cell(row))

    def height(self, line: int, width: int, small: int) -> int:
        """`small` is that of the small print."""
        columns, row = self._source.columns, int(self._source.order[line])
        _, _, height = self._fitted(columns[RULE].cell(row), width - self._indent(row) - PAD)
        return height + small * bool(columns[REMARKS].cell(row)) + 2 * PAD

    def _indent(self, row: int) -> int:
        return INDENT * (1 if self.lines[row].member is None else 2)

    def _paint_rule(self, painter: QPainter, cell: QRect, top: QRect, row: int) -> None:
        """The sentence in full, over its small print. A rule that is off is greyed."""
        columns, line = self._source.columns, self.lines[row]
        if line.opens:
            top.setWidth(INDENT)
            _paint_icon(painter, top, "chevron-down" if line.is_open else "chevron-right", "muted")
        area = cell.adjusted(self._indent(row), PAD, -PAD, 0)
        text, wrap, height = self._fitted(columns[RULE].cell(row), area.width())
        off = columns[VERDICT].cell(row) in ("Off", "Rejected")
        painter.setPen(colour("muted" if off else "text"))
        painter.drawText(area, wrap, text)
        if remarks := columns[REMARKS].cell(row):
            painter.save()
            small = painter.font()
            small.setPointSizeF(0.88 * small.pointSizeF())
            painter.setFont(small)
            painter.setPen(colour("muted"))
            metrics = painter.fontMetrics()
            text = metrics.elidedText(remarks, Qt.TextElideMode.ElideRight, area.width())
            painter.drawText(area.adjusted(0, height + 1, 0, 0), Qt.TextFlag.TextSingleLine, text)
            painter.restore()


def _paint_icon(painter: QPainter, area: QRect, name: str, tone: str) -> None:
    place = QRect(0, 0, ICON, ICON)
    place.moveCenter(area.center())
    icon(name, tone).paint(painter, place)


def _fitted(table: TableView, sentence: str, width: int) -> tuple[str, Qt.TextFlag, int]:
    """The text, how it wraps, and its height. Lines break before "then" if they can, never at a
    sign, and inside a word only if it is too long for a line."""
    whole, wrap = SIGN.sub("\u00a0\\1\u00a0", sentence), Qt.TextFlag.TextWordWrap

    def size(text: str) -> QRect:
        return table.fontMetrics().boundingRect(QRect(0, 0, width, 0), wrap, text)

    several = whole.replace("; if ", ";\nif ")
    texts = [whole.replace(" then ", "\nthen ", 1), whole] if several == whole else [several]
    fitting = [text for text in texts if size(text).width() <= width]
    if not fitting and size(sentence).width() > width:
        wrap = Qt.TextFlag.TextWrapAnywhere
    text = min(fitting or [sentence], key=lambda text: size(text).height())
    return text, wrap, size(text).height()


class RuleTable(TableView):
    toggled = Signal(object)
    """The line of a group that is to be opened or closed."""

    def __init__(self) -> None:
        super().__init__("Rules", "No rule matches.")
        self._ranked = False
        self._by_key: dict[str, RuleLine] = {}
        self._cells = RuleDelegate(self)
        self.setItemDelegate(self._cells)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerPixel)
        self._later = timer(self, 0, self._fit_lines)
        self.opened.connect(lambda key: self._toggle(self._by_key[key]))

    def show_rules(
        self, columns: list[ViewColumn], lines: Sequence[RuleLine], ranked: bool
    ) -> None:
        same_lines = list(self._by_key) == [line.key for line in lines]
        keep_in_view = same_lines and self._in_view(self.currentIndex())
        self._ranked, self._cells.lines = ranked, lines
        self._by_key = {line.key: line for line in lines}
        self.fill(columns, list(self._by_key))
        measure = self.fontMetrics().horizontalAdvance
        measured = all(line.entries[0].evidence.measured for line in lines)
        for number in (VERDICT, ROWS, BROKEN, PROTECTS):
            unmeasured = number in (ROWS, BROKEN) and not measured
            texts = (columns[number].title, NOT_MEASURED if unmeasured else "000,000")
            self.setColumnWidth(number, max(map(measure, texts)) + 16)
        self._hide_columns()
        self._fit_lines()
        if keep_in_view:
            # The lines above it may have gained small print, such as a flag.
            self.scrollTo(self.currentIndex())

    @property
    def selected_ids(self) -> tuple[str, ...]:
        return self.ids_of(self.selected_keys.tolist())

    @property
    def first_ids(self) -> tuple[str, ...]:
        return self.ids_of(self.shown_keys[:1].tolist())

    def ids_of(self, keys: Sequence[str]) -> tuple[str, ...]:
        """The rules that these lines stand for."""
        return rule_ids(self._by_key[key] for key in keys)

    def select_rules(self, ids: Collection[str]) -> None:
        if set(ids) != set(self.selected_ids):
            self.select(keys_for(self._cells.lines, ids))

    def following_key(self) -> str | None:
        """That of the line after the current one, and after its members if it is a group's."""
        keys, at = self.shown_keys.tolist(), self.currentIndex().row()
        own = set(self.ids_of(keys[at : at + 1]))
        return next((key for key in keys[at + 1 :] if key not in own), None)

    def keyboardSearch(self, search: str) -> None:
        """Letters give verdicts here, so a stray one must not move the selection."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        at, opening = self.currentIndex().row(), event.key() == Qt.Key.Key_Right
        if at < 0 or not (opening or event.key() == Qt.Key.Key_Left):
            return super().keyPressEvent(event)
        line = self._by_key[self._by_key[self.shown_keys[at]].group.id]
        if line.is_open != opening:
            self._toggle(line)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        place = event.position().toPoint()
        on_chevron = 0 <= place.x() - self.columnViewportPosition(RULE) < INDENT
        if on_chevron and (at := self.rowAt(place.y())) >= 0:
            self._toggle(self._by_key[self.shown_keys[at]])

    def scrollTo(self, index: Any, hint: Any = TableView.ScrollHint.EnsureVisible) -> None:
        # Lines grow as they come into view, which may push this one out again.
        for _ in range(6):
            self.updateGeometries()
            super().scrollTo(index, hint)
            if self._in_view(index):
                break

    def _in_view(self, index: Any) -> bool:
        return 0 <= self.visualRect(index).bottom() < self.viewport().height()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._hide_columns()
        self._later.start()

    def _toggle(self, line: RuleLine) -> None:
        if line.opens:
            self.toggled.emit(line)

    def _hide_columns(self) -> None:
        self.setColumnHidden(REMARKS, True)
        self.setColumnHidden(ROWS, self.width() < WIDE)
        self.setColumnHidden(PROTECTS, not self._ranked)

    def _fit_lines(self) -> None:
        """Only those in view: there may be thousands."""
        width, small = max(120, self.columnWidth(RULE)), self.fontMetrics().height()
        for line in range(max(0, self.rowAt(0)), self.source.rowCount()):
            self.setRowHeight(line, self._cells.height(line, width, small))
            if self.rowViewportPosition(line) > self.viewport().height():
                break
