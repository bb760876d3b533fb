"""A checked table: its two verdicts, the rules it breaks, and its rejected rows."""

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from domcon_app.common.wording import counted
from domcon_app.data.write import write_table
from domcon_app.gui.kit import dialogs
from domcon_app.gui.kit.controls import Segments, button
from domcon_app.gui.kit.layout import GAP, Card, Split, add, column
from domcon_app.gui.kit.notices import NoticeBanner, NoticeList
from domcon_app.gui.kit.table import TableView
from domcon_app.gui.kit.text import Label
from domcon_app.gui.pages.monitor.share import SharePlot
from domcon_app.gui.session import Session
from domcon_app.report.outputs import TABLE_KINDS
from domcon_app.views.monitor.monitoring import GRADES, Watched


class CheckedView(QWidget):
    absorbing = Signal(object)
    """The rows that the user wants the rules to accept, as a dataset."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.watched: Watched | None = None
        self._window: int | None = None

        self.laws, self.habits = NoticeBanner(), NoticeBanner()
        self.notices, self.plot, self.grade = NoticeList(), SharePlot(), Segments(GRADES)
        self.rules = TableView("Broken rules", "None is broken.")
        self.rows = TableView("Rejected rows", "There are none.")
        self.reasons = Label(wrap=True)
        self._all = button("Show all", self._show_all, look="flat")
        self._absorb = button(
            "Absorb",
            self._ask_to_absorb,
            icon="table-row-plus-after",
            tip="Take the selected rows, or all that are listed, to be genuine, and learn the"
            " rules again with them.",
        )
        self._save = button("Save…", self._ask_to_save, icon="tray-arrow-down", tip="Save the list")
        broken = Card("Broken rules", (self.rules, 1))
        add(
            broken.tools,
            self.grade,
            button("Review in Rules", lambda: session.ask("rules"), look="flat"),
        )
        self._listing = Card("Rejected rows", (self.rows, 1), self.reasons)
        add(self._listing.tools, self._all, self._absorb, self._save)
        top = Split("monitor", (Card("", self.plot), 1), (broken, 1))
        panes = Split("monitor rows", (top, 9), (self._listing, 11), vertical=True)
        self.setLayout(
            column(column(self.laws, self.habits, gap=4), self.notices, (panes, 1), gap=GAP)
        )

        self.setFocusProxy(self.rules)
        self.grade.chosen.connect(self._grade_chosen)
        self.plot.chosen.connect(self._window_chosen)
        self.rules.chosen.connect(lambda ids: session.select(rules=tuple(ids.tolist())))
        self.rules.opened.connect(lambda _: session.ask("rules"))
        self.rows.chosen.connect(self._explain)

    def fill(self, watched: Watched, stale: bool) -> None:
        """The page calls `reselect` next, which draws the plot and lists the rows."""
        if self.watched is None or watched.source != self.watched.source:
            self.rows.select([])
            self.grade.set_value(watched.telling)
        if self.watched is None or len(watched.data) != len(self.watched.data):
            self._window = None
        self.watched, laws, habits = watched, watched.drift.laws, watched.drift.habits
        self._save.setVisible(not stale)
        self.laws.say(laws.verdict, "bad" if laws.alarm else "good")
        self.habits.say(habits.verdict, "warning" if habits.alarm else "good")
        self.notices.say([one.text for one in watched.data.notices] if watched.source else [])
        self._list_rules()

    def _list_rules(self) -> None:
        if self.watched is not None:
            self.watched = self.watched.seen_by(self.grade.value)
            self.rules.fill(self.watched.rule_columns(), keys=list(self.watched.sentences))

    def _grade_chosen(self) -> None:
        self.rows.select([])
        self._list_rules()
        self.reselect()

    def reselect(self) -> None:
        if (watched := self.watched) is None:
            return
        rules = tuple(one for one in self.session.selection.rules if one in watched.sentences)
        shown = watched.rejected(rules, self._window)
        self.rules.select(rules)
        self.plot.draw(watched, self._window)
        self.rows.fill(watched.row_columns(rules), rows=shown)
        self._listing.heading.setText(watched.heading(len(shown), rules, self._window))
        self._all.setVisible(bool(rules) or self._window is not None)
        self._save.setEnabled(bool(len(shown)))
        self._explain()

    @property
    def _chosen(self) -> np.ndarray:
        selected = self.rows.selected_keys
        return np.sort(selected if selected.size else self.rows.shown_keys)

    def _explain(self) -> None:
        watched, count = self.watched, len(self._chosen)
        rules = tuple(self.rules.selected_keys.tolist())
        detail = watched.detail(self.rows.selected_keys, rules) if watched else ""
        self.reasons.setText(detail)
        self.reasons.setVisible(bool(detail))
        self._absorb.setText(f"Absorb {counted(count, 'row')}" if count else "Absorb")
        self._absorb.setEnabled(bool(count))

    def _window_chosen(self, window: int | None) -> None:
        self._window = window
        self.reselect()

    def _show_all(self) -> None:
        self.session.select(rules=())
        self._window_chosen(None)

    def _ask_to_absorb(self) -> None:
        if self.watched is not None:
            self.absorbing.emit(self.watched.data.take(self._chosen))

    def _ask_to_save(self) -> None:
        watched, rows = self.watched, self.rows.shown_keys
        path = dialogs.file_to_save(self, "Save the rejected rows", "rejected", TABLE_KINDS)
        if watched is not None and path is not None:
            self.session.export(
                path, lambda progress: write_table(watched.frame(rows), path, progress)
            )
