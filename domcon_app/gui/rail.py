"""The side rail: Run audit, and the pages."""

from functools import partial

from PySide6.QtWidgets import QButtonGroup, QFrame

from domcon_app.gui.kit.controls import button
from domcon_app.gui.kit.layout import column
from domcon_app.gui.pages import PAGES, PageSpec
from domcon_app.gui.session import Session
from domcon_app.gui.theme import icon

START = "start"
PLACES = {START: PageSpec("Start", "home-outline", "Open a table or an example"), **PAGES}


class Rail(QFrame):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.run = button(
            "Run audit", lambda: session.ask("audit"), icon="play", look="primary", tip="Audit"
        )
        self.buttons = {
            name: button(
                f"  {place.title}",
                partial(session.ask, name),
                icon=place.icon,
                look="rail",
                tip=f"{place.tip} (Ctrl+{number})",
            )
            for number, (name, place) in enumerate(PLACES.items())
        }
        group = QButtonGroup(self)
        for name, one in self.buttons.items():
            one.setAccessibleName(PLACES[name].title)
            one.setCheckable(True)
            group.addButton(one)
            one.toggled.connect(partial(self._toggled, name))
        layout = column(self.run, *self.buttons.values(), None, gap=3, margin=12)
        layout.insertSpacing(1, 12)
        self.setLayout(layout)
        self.setFixedWidth(max(156, self.sizeHint().width() + 12))
        session.changed.connect(self._enable)
        session.jobs.changed.connect(self._enable)
        self._enable()

    def mark(self, current: str) -> None:
        self.buttons[current].setChecked(True)
        for name, one in self.buttons.items():
            one.setIcon(icon(PLACES[name].icon, "accent" if name == current else "muted"))

    def _toggled(self, name: str, checked: bool) -> None:
        # Arrow keys check a button without clicking it.
        if checked and self.buttons[name].hasFocus():
            self.session.ask(name)

    def _enable(self) -> None:
        self.run.setEnabled(self.session.can_run)
