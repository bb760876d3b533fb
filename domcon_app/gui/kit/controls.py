"""Buttons and choices. Their signals speak for the user only: setting a value emits nothing."""

from collections.abc import Callable, Mapping
from typing import Any

from PySide6.QtCore import QObject, QSignalBlocker, QSize, Qt, QTimer, Signal
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import (
    QAbstractSpinBox,
    QApplication,
    QButtonGroup,
    QCheckBox,
    QComboBox,
    QFrame,
    QLineEdit,
    QPlainTextEdit,
    QPushButton,
    QStyledItemDelegate,
    QWidget,
)

from domcon_app.gui.kit.layout import row
from domcon_app.gui.kit.text import literal, tooltip
from domcon_app.gui.theme import icon as themed_icon

_UNCHANGED = object()


def finish_typing() -> None:
    """Let the field with the focus hand over what was typed, as it does when it is left."""
    field = QApplication.focusWidget()
    if isinstance(field, QLineEdit | QAbstractSpinBox | QPlainTextEdit):
        field.clearFocus()
        if field.isVisible():
            field.setFocus()


class Button(QPushButton):
    """Enter presses it as Space does. Qt would ignore the key, or give it to a dialog's OK."""

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter) or self.isChecked():
            super().keyPressEvent(event)
        elif not event.isAutoRepeat():
            self.click()


def button(
    text: str,
    clicked: Callable[[], object] | None = None,
    *,
    icon: str = "",
    look: str = "",
    tip: str = "",
) -> QPushButton:
    """`look` is primary or flat. A button with only an icon needs a `tip`."""
    made = Button(literal(text))
    made.setProperty("look", look)
    made.setProperty("bare", not text)
    made.setToolTip(tooltip(tip))
    made.setAccessibleName(text or tip)
    made.setAutoDefault(False)
    # The focus ring is for the keyboard; a click leaves the focus where the user was working.
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.pressed.connect(finish_typing)
    if icon:
        made.setIcon(themed_icon(icon, "on_accent" if look == "primary" else "muted"))
        made.setIconSize(QSize(18, 18))
    if clicked is not None:
        made.clicked.connect(lambda: clicked())
    return made


def checkbox(
    text: str, tip: str = "", clicked: Callable[[bool], object] | None = None
) -> QCheckBox:
    made = QCheckBox(literal(text))
    made.setToolTip(tooltip(tip))
    if clicked is not None:
        made.clicked.connect(lambda: clicked(made.isChecked()))
    return made


def text_field(name: str, hint: str, text: str = "", tip: str = "") -> QLineEdit:
    """`name` is what a screen reader says, and `hint` stands in the field while it is empty."""
    made = QLineEdit(text, placeholderText=hint)
    made.setAccessibleName(name)
    made.setToolTip(tooltip(tip))
    return made


def timer(parent: QObject, milliseconds: int, slot: Callable[[], object]) -> QTimer:
    """Calls `slot` once, this long after it was last started."""
    made = QTimer(parent, singleShot=True, interval=milliseconds)
    made.timeout.connect(slot)
    return made


def action(
    owner: QWidget,
    text: str,
    triggered: Callable[[], object],
    keys: str | QKeySequence.StandardKey = "",
) -> QAction:
    """A command whose keys work while the focus is inside `owner`. Tables and plots list theirs
    in their context menu."""
    made = QAction(text, owner)
    made.setShortcut(QKeySequence(keys))
    made.setShortcutContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
    made.triggered.connect(lambda: triggered())
    owner.addAction(made)
    return made


class SearchBox(QLineEdit):
    """The window's Find command goes to the first one on show."""

    def __init__(self, hint: str) -> None:
        super().__init__(placeholderText=hint, clearButtonEnabled=True)
        self.setAccessibleName(hint)
        self.addAction(themed_icon("magnify"), QLineEdit.ActionPosition.LeadingPosition)


class Choice(QComboBox):
    """A drop-down list of {value: text}. A screen reader says its `name`, or else its `tip`."""

    chosen = Signal(object)

    def __init__(
        self,
        options: Mapping[Any, str] | None = None,
        tip: str = "",
        name: str = "",
        narrowest: int = 0,
    ) -> None:
        super().__init__(maxVisibleItems=20)
        self.setToolTip(tooltip(tip))
        self.setAccessibleName(name or tip)
        self.setMinimumWidth(narrowest)
        self._options: dict[Any, str] = {}
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        # The usual delegate ignores the style sheet.
        self.setItemDelegate(QStyledItemDelegate(self))
        self.offer(options or {})
        self.activated.connect(self._activated)

    def offer(self, options: Mapping[Any, str], value: Any = _UNCHANGED) -> None:
        """Unless `value` is on offer, the present value stays if it still is."""
        if list(options.items()) != list(self._options.items()):
            present, self._options = self.value, dict(options)
            self.clear()
            self.addItems(list(options.values()))
            self.setMinimumContentsLength(min(18, max(map(len, options.values()), default=4)))
            self.set_value(present)
        self.set_value(value)

    @property
    def value(self) -> Any:
        return list(self._options)[self.currentIndex()] if self._options else None

    def set_value(self, value: Any) -> None:
        if value in self._options:
            self.setCurrentIndex(list(self._options).index(value))

    def _activated(self) -> None:
        self.chosen.emit(self.value)


class Segments(QFrame):
    """A few choices side by side, as {value: text}. Also serves as tabs."""

    chosen = Signal(object)

    def __init__(self, options: Mapping[Any, str], tip: str = "") -> None:
        super().__init__()
        self.buttons = {value: button(text, look="segment") for value, text in options.items()}
        self._group = QButtonGroup(self)
        for one in self.buttons.values():
            one.setCheckable(True)
            self._group.addButton(one)
        self.setToolTip(tooltip(tip))
        self.setLayout(row(*self.buttons.values(), gap=2, margin=2))
        self.set_value(next(iter(options)))
        # Arrow keys check a button without clicking it.
        self._group.buttonToggled.connect(self._toggled)

    @property
    def value(self) -> Any:
        return next(value for value, one in self.buttons.items() if one.isChecked())

    def set_value(self, value: Any) -> None:
        """With a value that is not on offer, none is checked."""
        with QSignalBlocker(self._group):
            self._group.setExclusive(False)
            for own, one in self.buttons.items():
                one.setChecked(own == value)
            self._group.setExclusive(True)
        self._move_focus()

    def _toggled(self, _: QWidget, checked: bool) -> None:
        if checked:
            self._move_focus()
            self.chosen.emit(self.value)

    def _move_focus(self) -> None:
        """A focus ring left on another segment would look like a second choice."""
        checked = self._group.checkedButton()
        if checked is not None and any(one.hasFocus() for one in self.buttons.values()):
            checked.setFocus()
