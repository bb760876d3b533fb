"""What the tabs of the page share."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QEvent, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence
from PySide6.QtWidgets import QLineEdit, QWidget

from domcon_app.adversary.threat import Threat
from domcon_app.common.errors import DomconError
from domcon_app.gui.kit.notices import NoticeBanner
from domcon_app.gui.kit.page import Page
from domcon_app.gui.kit.text import tooltip
from domcon_app.study.settings import Study
from domcon_app.study.workspace import Workspace
from domcon_app.views.selection import Selection

UNDO_KEYS = (QKeySequence.StandardKey.Undo, QKeySequence.StandardKey.Redo)


class Tab(QWidget):
    """A tab of findings gets the workspace of the newest audit; any other, the current one."""

    asked = Signal(str)
    """For another tab, by name."""

    def __init__(self, page: Page) -> None:
        super().__init__()
        self.session = page.session

    def refresh(self, work: Workspace) -> None:
        raise NotImplementedError

    def reselect(self, selection: Selection) -> None:
        """Follows each `refresh`, and each change of the selection."""

    def show_examples(self, selection: Selection) -> None:
        self.session.select_only(selection)
        self.session.ask("examples")


class SettingsTab(Tab):
    def __init__(self, page: Page) -> None:
        super().__init__(page)
        self.problem = NoticeBanner("", "bad")

    def edit(self, name: str, make: Callable[[Study], Study]) -> None:
        """One step that can be undone. A bad value changes nothing, and is explained in place."""
        try:
            self.session.edit(name, make(self.session.study))
            self.problem.say("")
        except DomconError as error:
            self.problem.say(f"{error} Nothing was changed.")
        self.refresh(self.session.work)

    def edit_threat(self, name: str, make: Callable[[Threat], Threat]) -> None:
        self.edit(name, lambda study: replace(study, threat=make(study.threat)))

    def setter(
        self, name: str, group: str, field: str, read: Callable[[Any], object] = lambda value: value
    ) -> Callable[[Any], None]:
        """A slot that sets a field in one of the study's groups of settings."""

        def make(study: Study, value: object) -> Study:
            changed = replace(getattr(study, group), **{field: read(value)})
            return replace(study, **{group: changed})

        return lambda value: self.edit(name, lambda study: make(study, value))


class Field(QLineEdit):
    """A typed setting. Empty has a meaning, which `empty` spells out."""

    entered = Signal(str)

    def __init__(self, empty: str, tip: str = "") -> None:
        super().__init__(placeholderText=empty)
        self.setToolTip(tooltip(tip))
        self.editingFinished.connect(self._finished)

    def set(self, text: str) -> None:
        """Unless the user is typing."""
        if not self.isModified() and text != self.text():
            self.setText(text)

    def event(self, event: QEvent) -> bool:
        # Once the text is handed over, Undo is for the setting and not for the letters.
        keyed = isinstance(event, QKeyEvent) and any(map(event.matches, UNDO_KEYS))
        if keyed and event.type() == QEvent.Type.ShortcutOverride and not self.isModified():
            return False
        return super().event(event)

    def _finished(self) -> None:
        if self.isModified():
            self.setModified(False)
            self.entered.emit(self.text())
