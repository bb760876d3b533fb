"""What every page shares: its heading, its empty state, and the banner over old results."""

from functools import partial

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QStackedLayout, QWidget

from domcon_app.gui.jobs import Background
from domcon_app.gui.kit.controls import button, timer
from domcon_app.gui.kit.layout import GAP, column, panel, row
from domcon_app.gui.kit.notices import Advice, EmptyState, NoticeBanner
from domcon_app.gui.kit.text import Label, Line
from domcon_app.gui.session import Session
from domcon_app.gui.theme import theme
from domcon_app.study import stages
from domcon_app.study.results import Stage
from domcon_app.study.workspace import Workspace
from domcon_app.views.selection import Selection

NEXT_STEPS: dict[Stage, tuple[str, str, str]] = {
    stages.LEARNED: (
        "No rules yet",
        "Find the rules that every row of this table obeys.",
        "Learn rules",
    ),
    stages.AUDIT: (
        "No audit yet",
        "An audit learns the rules, trains a model, and attacks it with valid records.",
        "Run audit",
    ),
    stages.COMPARISON: (
        "No comparison yet",
        "Run several attacks on several models, to see which succeed and how much they change.",
        "Compare attacks",
    ),
}


class Page(QWidget):
    """A page fills `body` and `tools` once, and then draws in `refresh` and `reselect`.

    Those are called only while it is on show, and once for any burst of changes.
    """

    title = ""
    needs: Stage = stages.TABLE
    """The stage without which the page is empty."""
    shows: Stage | None = None
    """The stage whose result it shows, even once out of date; by default `needs`."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.subtitle = Line(tone="muted")
        self.tools, self.body = row(), column(gap=GAP)
        self._update = button("Update", self.bring_up_to_date, icon="refresh")
        self.banner = NoticeBanner("", "warning", self._update)
        self.empty = EmptyState()
        self._tools, self._content = panel(self.tools), panel(self.body)
        self._stack = QStackedLayout()
        # A stack shows its first widget at once: as a window of its own, if that has no parent.
        self.empty.setParent(self)
        self._stack.addWidget(self.empty)
        self._stack.addWidget(self._content)
        self.heading = row(Label(self.title, "title"), (self.subtitle, 1), self._tools, gap=GAP)
        self.heading.addStrut(32)
        layout = column(self.heading, self.banner, (self._stack, 1), gap=10)
        layout.setContentsMargins(16, 12, 16, 12)
        self.setLayout(layout)

        self._outdated = self._reselected = True
        self._timer = timer(self, 0, self._catch_up)
        session.changed.connect(self.invalidate)
        session.selected.connect(self._selection_changed)
        session.jobs.changed.connect(self._timer.start)
        theme().changed.connect(self.invalidate)

    def refresh(self, work: Workspace) -> None:
        """The study, its results or the theme have changed. `reselect` follows."""

    def reselect(self, selection: Selection) -> None:
        """Show the selection. It may name things that this page no longer has."""

    @property
    def work(self) -> Workspace:
        """What is on show. Edits start from `session.study`, which may be newer."""
        return self.session.latest(self.shows or self.needs) or self.session.work

    @property
    def stale(self) -> bool:
        return self.session.stale(self.shows or self.needs)

    def advice(self) -> Advice | None:
        """What to do next, if there is nothing to show."""
        session = self.session
        if session.latest(self.needs) is not None:
            return None
        if session.jobs.current is not None:
            text = "This page fills in as soon as its results are ready."
            return Advice(f"{session.jobs.current.title}…", text, icon="timer-sand")
        if session.work.table is None and session.study.source is not None:
            text, read = "This page needs the project's rows.", partial(session.ask, "read")
            return Advice("The table is not read", text, "Read it", read, "table")
        if session.work.table is None:
            text = "Open a table of your own, or pick an example on the start page."
            open_table = partial(session.ask, "open")
            return Advice("No table yet", text, "Open a table", open_table, "table")
        if self.needs != stages.LEARNED and session.work.table.labels is None:
            return self.label_advice()
        return Advice(*NEXT_STEPS[self.needs], self.bring_up_to_date, "play-circle-outline")

    def label_advice(self) -> Advice:
        text = "A model needs a column to predict. Rules can be learned without one."
        return Advice("No label", text, "Choose a label", lambda: self.session.ask("reread"), "tag")

    def bring_up_to_date(self) -> None:
        self.session.run(self.shows or self.needs)

    def background(self) -> Background:
        """For light work whose failures are told to the user. Make one per kind of work."""
        background = Background(self)
        background.failed.connect(self._failed)
        background.answering.connect(self.session.jobs.give_way)
        return background

    def enter(self) -> None:
        """Give the focus to the main part, or to the button of the empty state."""
        for main in (self.empty.button, self.focusProxy(), self.empty):
            if main is not None and main.isVisible():
                main.setFocus()
                return

    def invalidate(self) -> None:
        """Ask for a `refresh`."""
        self._outdated = True
        self._timer.start()

    def showEvent(self, event: QShowEvent) -> None:
        self._catch_up()

    def _selection_changed(self) -> None:
        self._reselected = True
        self._timer.start()

    def _failed(self, message: str) -> None:
        self.session.tell(message, "bad")

    def _catch_up(self) -> None:
        if not self.isVisible():
            return
        # Qt would pass the focus of the empty state, when that goes, to the side rail.
        waited = self.window().focusWidget() in (self.empty, self.empty.button)
        self._draw_page()
        if waited:
            self.enter()

    def _draw_page(self) -> None:
        advice, busy = self.advice(), self.session.jobs.busy
        self._stack.setCurrentWidget(self.empty if advice else self._content)
        self._tools.setVisible(advice is None)
        stale = "These results are out of date: the rules or settings have changed since."
        self.banner.say(stale if self.stale and advice is None else "")
        self._update.setEnabled(not busy)
        if advice is not None:
            self.subtitle.clear()
            self.empty.advise(advice)
            self._outdated = True
            return
        outdated, reselected = self._outdated, self._reselected
        self._outdated = self._reselected = False
        if outdated or reselected:
            self.session.jobs.give_way()
        if outdated:
            self.refresh(self.work)
        if outdated or reselected:
            self.reselect(self.session.selection)


def page_of(widget: QWidget | None) -> Page | None:
    while widget is not None and not isinstance(widget, Page):
        widget = widget.parentWidget()
    return widget
