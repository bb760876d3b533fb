"""A checked table: its verdicts, the rules it breaks, and its rejected rows."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from domcon_app.common.progress import Progress
from domcon_app.common.wording import counted
from domcon_app.data.write import write_table
from domcon_app.gui.exporting import export_file
from domcon_app.gui.kit.controls import Segments, button
from domcon_app.gui.kit.layout import GAP, Card, Splitter, column
from domcon_app.gui.kit.notices import NoticeBanner, NoticeList
from domcon_app.gui.kit.table import TableView
from domcon_app.gui.kit.text import Label
from domcon_app.gui.pages.monitor.share import SharePlot
from domcon_app.gui.session import Session
from domcon_app.report.outputs import TABLE_KINDS
from domcon_app.views.monitor.checked import GRADES, CheckedTable


class CheckedView(QWidget):
    absorbing = Signal(object)
    """The rows that the user wants the rules to accept, as a dataset."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.found: CheckedTable | None = None
        self._stretch: int | None = None

        self.laws, self.formulas, self.habits = NoticeBanner(), NoticeBanner(), NoticeBanner()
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
        review = button("Review in Rules", lambda: session.ask("rules"), look="flat")
        broken = Card("Broken rules", (self.rules, 1), tools=[self.grade, review])
        tools = self._all, self._absorb, self._save
        self._listing = Card("Rejected rows", (self.rows, 1), self.reasons, tools=tools)
        top = Splitter("monitor", (Card("", self.plot), 1), (broken, 1))
        panes = Splitter("monitor rows", (top, 9), (self._listing, 11), vertical=True)
        verdicts = column(self.laws, self.formulas, self.habits, gap=4)
        self.setLayout(column(verdicts, self.notices, (panes, 1), gap=GAP))

        self.setFocusProxy(self.rules)
        self.grade.chosen.connect(self._grade_chosen)
        self.plot.chosen.connect(self._stretch_chosen)
        self.rules.chosen.connect(lambda ids: session.select(rules=tuple(ids.tolist())))
        self.rules.opened.connect(lambda _: session.ask("rules"))
        self.rows.chosen.connect(self._explain)

    def fill(self, found: CheckedTable, stale: bool) -> None:
        """The page calls `reselect` next, which draws the plot and lists the rows."""
        formulas = found.drift.formulas
        self.grade.buttons["formula"].setVisible(bool(formulas.verdict))
        gone = self.grade.value == "formula" and not formulas.verdict
        if self.found is None or found.source != self.found.source or gone:
            self.rows.select([])
            self.grade.set_value(found.first_grade)
        if self.found is None or len(found.data) != len(self.found.data):
            self._stretch = None
        self.found, laws, habits = found, found.drift.laws, found.drift.habits
        self._save.setVisible(not stale)
        self.laws.say(laws.verdict, "bad" if laws.alarm else "good")
        self.formulas.say(formulas.verdict, "bad" if formulas.alarm else "good")
        self.habits.say(habits.verdict, "warning" if habits.alarm else "good")
        self.notices.say([one.text for one in found.data.notices] if found.source else [])
        self._list_rules()

    def _list_rules(self) -> None:
        if self.found is not None:
            self.found = replace(self.found, grade=self.grade.value)
            self.rules.fill(self.found.rule_columns(), keys=list(self.found.sentences))

    def _grade_chosen(self) -> None:
        self.rows.select([])
        self._list_rules()
        self.reselect()

    def reselect(self) -> None:
        if (found := self.found) is None:
            return
        rules = tuple(one for one in self.session.selection.rules if one in found.sentences)
        shown = found.rejected(rules, self._stretch)
        self.rules.select(rules)
        self.plot.draw(found, self._stretch)
        self.rows.fill(found.row_columns(rules), rows=shown)
        self._listing.heading.setText(found.heading(len(shown), rules, self._stretch))
        self._all.setVisible(bool(rules) or self._stretch is not None)
        self._save.setEnabled(bool(len(shown)))
        self._explain()

    @property
    def _chosen(self) -> np.ndarray:
        selected = self.rows.selected_keys
        return np.sort(selected if selected.size else self.rows.shown_keys)

    def _explain(self) -> None:
        found, count = self.found, len(self._chosen)
        rules = tuple(self.rules.selected_keys.tolist())
        self.reasons.show_if_any(found.detail(self.rows.selected_keys, rules) if found else "")
        self._absorb.setText(f"Absorb {counted(count, 'row')}" if count else "Absorb")
        self._absorb.setEnabled(bool(count))

    def _stretch_chosen(self, stretch: int | None) -> None:
        self._stretch = stretch
        self.reselect()

    def _show_all(self) -> None:
        self.session.select(rules=())
        self._stretch_chosen(None)

    def _ask_to_absorb(self) -> None:
        if self.found is not None:
            self.absorbing.emit(self.found.data.take(self._chosen))

    def _ask_to_save(self) -> None:
        found, rows = self.found, self.rows.shown_keys
        assert found is not None

        def write(path: Path, progress: Progress) -> None:
            write_table(found.frame(rows), path, progress)

        export_file(self.session, self, "Save the rejected rows", "rejected", TABLE_KINDS, write)
