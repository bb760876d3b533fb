"""Putting widgets together. In a row or a column, None is space that stretches."""

from collections.abc import Iterable
from typing import TypeVar

from PySide6.QtCore import QSettings, Qt
from PySide6.QtWidgets import (
    QBoxLayout,
    QFormLayout,
    QFrame,
    QHBoxLayout,
    QLayout,
    QScrollArea,
    QSplitter,
    QStackedWidget,
    QVBoxLayout,
    QWidget,
)

from domcon_app.gui.kit.text import Label, Line

GAP = 12

Part = QWidget | QLayout | None
Item = Part | tuple[Part, int]
"""With a number, it takes that share of the spare room."""
Box = TypeVar("Box", bound=QBoxLayout)


def add(box: Box, *items: Item) -> Box:
    for item in items:
        part, stretch = item if isinstance(item, tuple) else (item, 0)
        if part is None:
            box.addStretch(stretch or 1)
        elif isinstance(part, QLayout):
            box.addLayout(part, stretch)
        else:
            box.addWidget(part, stretch)
    return box


def row(*items: Item, gap: int = 8, margin: int = 0) -> QHBoxLayout:
    return add(_spaced(QHBoxLayout(), gap, margin), *items)


def column(*items: Item, gap: int = 8, margin: int = 0) -> QVBoxLayout:
    return add(_spaced(QVBoxLayout(), gap, margin), *items)


def _spaced(box: Box, gap: int, margin: int) -> Box:
    box.setSpacing(gap)
    box.setContentsMargins(margin, margin, margin, margin)
    return box


def form(*fields: tuple[str, QWidget]) -> QFormLayout:
    """Labelled fields. A label shares its field's tooltip."""
    layout = QFormLayout()
    layout.setSpacing(8)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for title, field in fields:
        label = Label(title, tone="muted")
        label.setToolTip(field.toolTip())
        label.setMinimumHeight(min(field.sizeHint().height(), 30))
        field.setAccessibleName(title)
        layout.addRow(label, field)
    return layout


def panel(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def stack(*widgets: QWidget) -> QStackedWidget:
    """Shows one at a time, starting with the first."""
    made = QStackedWidget()
    for widget in widgets:
        made.addWidget(widget)
    return made


def titled(title: str, field: QWidget, gap: int = 2) -> QVBoxLayout:
    """A field under a small label."""
    field.setAccessibleName(title)
    return column(Label(title, "small", "muted"), field, gap=gap)


def clear(layout: QLayout) -> None:
    while (item := layout.takeAt(0)) is not None:
        if (widget := item.widget()) is not None:
            widget.hide()
            widget.deleteLater()
        elif (inner := item.layout()) is not None:
            clear(inner)


def scrolled(
    layout: QLayout, area: QScrollArea | None = None, *, name: str = "", sideways: bool = True
) -> QScrollArea:
    """Scrolls when the window is too small for it. With a `name`, Tab stops at it, so that text
    can be scrolled by the keys."""
    area = area or QScrollArea()
    area.setWidgetResizable(True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setAccessibleName(name)
    area.setFocusPolicy(Qt.FocusPolicy.TabFocus if name else Qt.FocusPolicy.NoFocus)
    if not sideways:
        area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    content = panel(layout)
    area.setWidget(content)
    content.setAutoFillBackground(False)
    area.viewport().setAutoFillBackground(False)
    return area


class Splitter(QSplitter):
    """Panes with their shares of the room. Where the user drags them is remembered by `name`."""

    def __init__(self, name: str, *panes: tuple[QWidget, int], vertical: bool = False) -> None:
        super().__init__(Qt.Orientation.Vertical if vertical else Qt.Orientation.Horizontal)
        self._key = f"splits/{name}"
        for pane, _ in panes:
            self.addWidget(pane)
        self.setSizes([1000 * share for _, share in panes])
        if (state := QSettings().value(self._key)) is not None:
            self.restoreState(state)
        self.setChildrenCollapsible(False)
        self.setHandleWidth(GAP)
        self.splitterMoved.connect(self._remember)

    def _remember(self) -> None:
        QSettings().setValue(self._key, self.saveState())


class Card(QFrame):
    """A sheet on the page. `tools` is the right of its heading, and `body` the rest."""

    def __init__(
        self,
        title: str = "",
        *items: Item,
        tip: str = "",
        tools: Iterable[QWidget] = (),
        gap: int = 8,
    ) -> None:
        super().__init__()
        self.heading = Line(title, "heading", tip=tip)
        self.tools = row()
        self.body = column(gap=gap, margin=GAP)
        if title:
            self.heading.setMinimumHeight(26)
            add(self.body, row((self.heading, 1), self.tools))
        self.setLayout(add(self.body, *items))
        add(self.tools, *tools)
