"""A table over arrays, for any number of rows. Its rows are known by keys, never by position."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelection,
    QItemSelectionModel,
    QSignalBlocker,
    Qt,
    Signal,
)
from PySide6.QtGui import QKeyEvent, QKeySequence, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QApplication, QHeaderView, QStyledItemDelegate, QTableView

from domcon_app.gui.jobs import Background
from domcon_app.gui.kit.controls import action
from domcon_app.gui.kit.page import page_of
from domcon_app.gui.kit.text import paint_message, plain_tooltip, tooltip
from domcon_app.gui.theme import colour, icon, tint
from domcon_app.views.columns import ViewColumn, spreadsheet_text

Role, Align, Resize = Qt.ItemDataRole, Qt.AlignmentFlag, QHeaderView.ResizeMode
LEFT, RIGHT = Align.AlignLeft | Align.AlignVCenter, Align.AlignRight | Align.AlignVCenter

# More rows than this are sorted off the GUI thread.
SORTED_AT_ONCE = 100_000
# Qt walks every stretch of a selection for each cell that it paints.
MOST_STRETCHES = 2_000
MOST_COPIED_CELLS = 500_000
WIDEST = 280
# The room that the style takes from a cell's width, and that an icon takes.
PADDING, ICON_WIDTH = 16, 24


class ColumnsModel(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.columns: Sequence[ViewColumn] = ()
        self.order = np.arange(0)
        """For each line on screen, its position in the columns."""

    def reset(self, columns: Sequence[ViewColumn], order: np.ndarray) -> None:
        self.beginResetModel()
        self.columns, self.order = columns, order
        self.endResetModel()

    def rowCount(self, parent: Any = None) -> int:
        return len(self.order)

    def columnCount(self, parent: Any = None) -> int:
        return len(self.columns)

    def data(self, index: Any, role: int = Role.DisplayRole) -> Any:
        answer = _CELL_ROLES.get(role)
        return answer and answer(self.columns[index.column()], int(self.order[index.row()]))

    def headerData(self, section: int, orientation: Any, role: int = Role.DisplayRole) -> Any:
        answer = _HEADING_ROLES.get(role)
        if answer and orientation == Qt.Orientation.Horizontal and section < len(self.columns):
            return answer(self.columns[section])
        return None


def _cell_tip(column: ViewColumn, row: int) -> str:
    if column.cell_tip:
        return plain_tooltip(column.cell_tip(row))
    return plain_tooltip(text) if len(text := column.cell(row)) > 24 else ""


def _cell_icon(column: ViewColumn, row: int) -> object:
    name = column.icon and column.icon(row)
    return icon(name, (column.tone and column.tone(row)) or "muted") if name else None


_CELL_ROLES: dict[int, Any] = {
    Role.DisplayRole: ViewColumn.cell,
    Role.TextAlignmentRole: lambda column, row: RIGHT if column.numeric else LEFT,
    Role.ForegroundRole: lambda c, row: colour(tone) if c.tone and (tone := c.tone(row)) else None,
    Role.BackgroundRole: lambda c, row: tint(t, 0.2) if c.mark and (t := c.mark(row)) else None,
    Role.DecorationRole: _cell_icon,
    Role.ToolTipRole: _cell_tip,
}
_HEADING_ROLES: dict[int, Any] = {
    Role.DisplayRole: lambda column: column.title,
    Role.TextAlignmentRole: lambda column: RIGHT if column.numeric else LEFT,
    Role.ToolTipRole: lambda c: tooltip(c.tip) or plain_tooltip(c.title),
}


class WrappingDelegate(QStyledItemDelegate):
    def initStyleOption(self, option: Any, index: Any) -> None:
        super().initStyleOption(option, index)
        option.features |= option.ViewItemFeature.WrapText


class TableView(QTableView):
    chosen = Signal(object)
    """The keys of the rows that the user has selected, as an array."""
    opened = Signal(object)
    """The key of the row that got a double click or Enter."""

    def __init__(self, name: str, empty: str = "Nothing to show.", single: bool = False) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.empty_text = empty
        self.source = ColumnsModel(self)
        self._keys = self._rows = self._wanted = np.arange(0)
        self._sorted_by: tuple[str, bool] | None = None
        self._quiet = False
        self._sorter, self._wrapping = Background(self), WrappingDelegate(self)
        self.setModel(self.source)
        self.setAccessibleName(name)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(self.SelectionBehavior.SelectRows)
        modes = self.SelectionMode
        self.setSelectionMode(modes.SingleSelection if single else modes.ExtendedSelection)
        self.setHorizontalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        lines, header = self.verticalHeader(), self.horizontalHeader()
        lines.hide()
        lines.setSectionResizeMode(Resize.Fixed)
        lines.setDefaultSectionSize(self.fontMetrics().height() + 12)
        # With the table's own selection, a heading asks after every row whenever it is painted.
        header.setSelectionModel(QItemSelectionModel(self.source, self))
        header.sectionPressed.disconnect()
        header.sectionEntered.disconnect()
        header.setSortIndicatorShown(True)
        header.setSortIndicatorClearable(True)
        header.setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        header.sortIndicatorChanged.connect(self._sort_asked)
        header.sectionResized.connect(self._fit_lines)
        self.verticalScrollBar().valueChanged.connect(self._fit_lines)
        self.doubleClicked.connect(self._open)
        action(self, "Copy", self.copy, QKeySequence.StandardKey.Copy)
        action(self, "Sort by this column", self._sort_current, "Alt+S")

    def fill(self, columns: Sequence[ViewColumn], keys: Any = None, rows: Any = None) -> None:
        """Show columns. `keys` default to positions; `rows` are the positions to show, in order.

        Sorting, widths, scrolling and the selection stay as the user left them.
        """
        count = len(columns[0].values) if columns else 0
        self._keys = np.arange(count) if keys is None else np.asarray(keys)
        self._rows = np.arange(count) if rows is None else np.asarray(rows, dtype=np.intp)
        before, header = self.source, self.horizontalHeader()
        widths = {c.title: self.columnWidth(n) for n, c in enumerate(before.columns)}
        widths = widths if len(before.order) else {}
        self._show(columns, self._rows)
        # Each new width would have all the lines in view measured again.
        header.sectionResized.disconnect(self._fit_lines)
        for number, column in enumerate(columns):
            mode = Resize.Stretch if column.stretch else Resize.Interactive
            header.setSectionResizeMode(number, mode)
            self.setItemDelegateForColumn(number, self._wrapping if column.wrap else None)  # type: ignore[arg-type]
            self.setColumnWidth(number, widths.get(column.title) or self._width(column))
        header.setStretchLastSection(not any(column.stretch for column in columns))
        header.sectionResized.connect(self._fit_lines)
        self._sort()
        self._fit_lines()

    @property
    def shown_keys(self) -> np.ndarray:
        """From top to bottom."""
        return self._keys[self.source.order]

    @property
    def selected_keys(self) -> np.ndarray:
        return self._keys[self._selected()]

    def select(self, keys: Any) -> None:
        """Select the rows with these keys and bring the first into view. Emits nothing."""
        self._wanted = np.asarray(keys)
        lines = self._lines()
        if not np.array_equal(self.source.order[lines], self._selected()):
            self._highlight(lines)
            if lines.size:
                # Twice, since the lines that the first brings into view may grow.
                self.scrollTo(self.currentIndex())
                self.scrollTo(self.currentIndex())

    def copy(self) -> None:
        """The selected rows, or all of them if none is selected."""
        columns, rows = self.source.columns, self._selected()
        rows = rows if rows.size else self.source.order
        most = MOST_COPIED_CELLS // max(1, len(columns))
        QApplication.clipboard().setText(spreadsheet_text(columns, rows[:most].tolist()))
        if len(rows) > most and (page := page_of(self)):
            page.session.tell(f"Only the first {most:,} rows were copied.", "warning")

    def selectionChanged(self, selected: QItemSelection, deselected: QItemSelection) -> None:
        self.viewport().update()
        if not self._quiet:
            self._wanted = self.selected_keys
            self.chosen.emit(self._wanted)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._open()
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy()
        elif event.key() == Qt.Key.Key_Down and not self.selectionModel().hasSelection():
            self.selectRow(max(0, self.currentIndex().row()))
        else:
            super().keyPressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        # Entering here takes the GIL once, where each cell would wait for a busy worker in turn.
        super().paintEvent(event)
        if not len(self.source.order):
            paint_message(self.viewport(), self.empty_text)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit_lines()

    def _fit_lines(self) -> None:
        """Make room for wrapped text, in the lines in view only: there may be millions."""
        source, metrics = self.source, self.fontMetrics()
        rooms = [
            (column, self.columnWidth(number) - PADDING - ICON_WIDTH * bool(column.icon))
            for number, column in enumerate(source.columns)
            if column.wrap
        ]
        if not rooms:
            return
        least, first = self.verticalHeader().defaultSectionSize(), max(0, self.rowAt(0))
        shown = source.order[first : first + self.viewport().height() // least + 2]
        for line, row in enumerate(shown.tolist(), first):
            texts = (
                metrics.boundingRect(0, 0, room, 0, Qt.TextFlag.TextWordWrap, column.cell(row))
                for column, room in rooms
            )
            self.setRowHeight(line, max(least, *(text.height() + 12 for text in texts)))

    def _width(self, column: ViewColumn) -> int:
        if column.width:
            return column.width
        measure = self.fontMetrics().horizontalAdvance
        sample = self._rows[:: len(self._rows) // 20 + 1].tolist()
        cells = max((measure(column.cell(row)) for row in sample), default=0)
        return min(WIDEST, max(measure(column.title) + 8, cells + 22 * bool(column.icon)) + 24)

    def _show(self, columns: Sequence[ViewColumn], order: np.ndarray) -> None:
        bars = self.horizontalScrollBar(), self.verticalScrollBar()
        places, current = [bar.value() for bar in bars], self.currentIndex().column()
        self._quiet = True
        self.source.reset(columns, order)
        self._highlight(self._lines(), current)
        self.updateGeometries()
        for bar, place in zip(bars, places, strict=True):
            bar.setValue(place)
        self._fit_lines()

    def _lines(self) -> np.ndarray:
        if not self._wanted.size or not self._keys.size:
            return np.arange(0)
        return np.flatnonzero(np.isin(self.shown_keys, self._wanted))

    def _selected(self) -> np.ndarray:
        lines = np.zeros(len(self.source.order), dtype=bool)
        selection = self.selectionModel().selection()
        for stretch in map(selection.at, range(selection.count())):
            lines[stretch.top() : stretch.bottom() + 1] = True
        return self.source.order[lines]

    def _highlight(self, lines: np.ndarray, column: int = 0) -> None:
        selection, index, last = QItemSelection(), self.source.index, len(self.source.columns) - 1
        starts = lines[np.diff(lines, prepend=-2) > 1][:MOST_STRETCHES].tolist()
        ends = lines[np.diff(lines, append=np.inf) > 1][:MOST_STRETCHES].tolist()
        for start, end in zip(starts, ends, strict=True):
            selection.select(index(start, 0), index(end, last))
        flags, model = QItemSelectionModel.SelectionFlag, self.selectionModel()
        self._quiet = True
        model.select(selection, flags.ClearAndSelect)
        if starts:
            model.setCurrentIndex(index(starts[0], min(max(column, 0), last)), flags.NoUpdate)
        self._quiet = False

    def _sort_current(self) -> None:
        header, number = self.horizontalHeader(), max(0, self.currentIndex().column())
        up, down = Qt.SortOrder.AscendingOrder, Qt.SortOrder.DescendingOrder
        again = header.sortIndicatorSection() == number and header.sortIndicatorOrder() == up
        header.setSortIndicator(number, down if again else up)

    def _sort_asked(self, number: int, order: Qt.SortOrder) -> None:
        columns, descending = self.source.columns, order == Qt.SortOrder.DescendingOrder
        self._sorted_by = (
            (columns[number].title, descending) if 0 <= number < len(columns) else None
        )
        if self._sorted_by is None:
            self._show(columns, self._rows)
        self._sort()

    def _sort(self) -> None:
        self._sorter.cancel()
        columns, rows, header = self.source.columns, self._rows, self.horizontalHeader()
        title, descending = self._sorted_by or (None, False)
        number = next((n for n, column in enumerate(columns) if column.title == title), -1)
        with QSignalBlocker(header):
            header.setSortIndicator(number, header.sortIndicatorOrder())
        if number < 0:
            return
        if len(rows) <= SORTED_AT_ONCE:
            self._show(columns, columns[number].order(rows, descending))
        else:
            self._sorter.run(
                lambda _: columns[number].order(rows, descending),
                lambda order: self._show(columns, order),
            )

    def _open(self) -> None:
        if (line := self.currentIndex().row()) >= 0:
            self.opened.emit(self._keys[self.source.order[line]].item())
