"""The Monitor page."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QPushButton

from domcon_app.common.wording import counted
from domcon_app.data.dataset import Dataset
from domcon_app.data.load import input_files
from domcon_app.data.source import Source
from domcon_app.formats.theory_file import load_theory
from domcon_app.gui.kit import dialogs
from domcon_app.gui.kit.controls import Segments, button
from domcon_app.gui.kit.layout import add, stack
from domcon_app.gui.kit.notices import Advice, EmptyState
from domcon_app.gui.kit.page import Page
from domcon_app.gui.pages.monitor.changes import ChangesView
from domcon_app.gui.pages.monitor.checked import CheckedView
from domcon_app.gui.pages.monitor.retracting import RetractDialog
from domcon_app.gui.session import Session
from domcon_app.study import opening, stages
from domcon_app.study.tables import anchored
from domcon_app.study.workspace import Workspace
from domcon_app.theory.diff import diff
from domcon_app.theory.theory import Theory
from domcon_app.views.monitor.changes import learned_from_text
from domcon_app.views.monitor.checked import CheckedTable, check_table
from domcon_app.views.rules.context import relearned
from domcon_app.views.selection import Selection

NO_TABLE = (
    "Does a later table still obey the rules?",
    "Broken laws point to bad data or forgery, and broken habits to drift. It needs the same"
    " columns, but no label.",
)
NO_THEORY = (
    "What has changed in the rules?",
    "Compare them with a theory file that was saved earlier. After you absorb or retract rows,"
    " their effect shows here too.",
)


class MonitorPage(Page):
    title = "Monitor"
    needs = stages.LEARNED

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._found: CheckedTable | None = None
        self._source: Source | None = None
        """The study's file that was last asked for, whether or not it could be read."""
        self._earlier: tuple[str, Theory] | None = None
        self._checking, self._comparing = self.background(), self.background()
        self._checking.failed.connect(self._forget_table)

        self.view = Segments({"table": "Later table", "theory": "Changes"})
        self._tests = button(
            "Check the test rows", lambda: self._check(None), look="flat", tip="Test rows"
        )
        self._retract = button(
            "Retract old rows…",
            self._ask_to_retract,
            look="flat",
            tip="Learn the rules again without rows that are no longer typical.",
        )
        self._open_table = button("Check a table…", self._ask_for_table, icon="table-search")
        self._open_theory = button("Compare with…", self._ask_for_theory, icon="compare")
        add(self.tools, self._retract, self._tests, self._open_table, self._open_theory, self.view)

        self.checked, self.changes = CheckedView(session), ChangesView(session)
        self._no_table = EmptyState(Advice(*NO_TABLE, "Open a table", self._ask_for_table, "pulse"))
        self._no_theory = EmptyState(
            Advice(*NO_THEORY, "Open a theory", self._ask_for_theory, "compare")
        )
        self._views = stack(self._no_table, self.checked, self._no_theory, self.changes)
        add(self.body, self._views)

        self.view.chosen.connect(self.invalidate)
        self.checked.absorbing.connect(self._absorb)
        session.replaced.connect(self._forget)

    def refresh(self, work: Workspace) -> None:
        found, earlier, theory = self._found, self._earlier, work.enforced
        on_table = self.view.value == "table"
        self._retract.setVisible(work.table is not None)
        self._tests.setVisible(on_table and work.table is not None)
        self._open_table.setVisible(on_table)
        self._open_theory.setVisible(not on_table)
        about = (found.title if found and on_table else "", learned_from_text(work))
        self.subtitle.setText(" · ".join(filter(None, about)))
        if not on_table:
            self._views.setCurrentWidget(self.changes if earlier else self._no_theory)
            if earlier is not None:
                name, old = earlier
                self._comparing.run(lambda _: diff(old, theory), partial(self.changes.fill, name))
            return
        self._views.setCurrentWidget(self.checked if found else self._no_table)
        if (saved := self.session.study.monitored) != self._source:
            # The project was opened, or a step undone.
            self._source = saved
            if saved is None:
                self._forget_table()
            else:
                self._checking.run(partial(check_table, work, saved, found), self._show)
        elif found is not None:
            current = found.theory == theory and found.model is work.model
            self.checked.setEnabled(current)
            if current:
                self.checked.fill(found, self.stale)
            else:
                self._checking.run(partial(check_table, work, found.source, found), self._show)

    def reselect(self, selection: Selection) -> None:
        shown = self._views.currentWidget()
        assert shown is not None
        self.setFocusProxy(shown.focusProxy() or shown.findChild(QPushButton) or shown)
        self.checked.reselect()

    def _ask_for_table(self) -> None:
        if paths := dialogs.files_to_open(self, "Check a table", dialogs.TABLES):
            self._check(anchored(Source(tuple(map(str, paths)))))

    def _check(self, source: Source | None) -> None:
        def done(found: CheckedTable) -> None:
            self._source = source
            self.session.change("Check a table", monitored=source)
            self._show(found)
            if self.isVisible() and self.view.value == "table":
                self._views.setCurrentWidget(self.checked)
                self.checked.setFocus()

        self.session.start(
            "Checking the table", partial(check_table, self.work, source, None), done
        )

    def _show(self, found: CheckedTable) -> None:
        self._checking.cancel()
        self._found = found
        self.session.other_inputs.update(input_files(found.source) if found.source else ())
        self.invalidate()

    def _ask_for_theory(self) -> None:
        if path := dialogs.file_to_open(self, "Compare with a theory", "Theory files (*.json)"):
            self.session.start(
                "Reading the theory", lambda _: load_theory(path), partial(self._compare, path.name)
            )

    def _compare(self, name: str, theory: Theory) -> None:
        self._earlier = (name, theory)
        self.invalidate()

    def _absorb(self, rows: Dataset) -> None:
        self._relearn(
            f"Absorb {counted(len(rows), 'row')}", lambda work: opening.absorb(work, rows)
        )

    def _ask_to_retract(self) -> None:
        dialog = RetractDialog(self, self.work.result(stages.TABLE))

        def retract() -> None:
            rows = dialog.positions
            name = f"Retract {counted(len(rows), 'row')}"
            self._relearn(name, lambda work: opening.retract(work, rows))

        dialog.ask(retract)

    def _relearn(self, name: str, change: Callable[[Workspace], Workspace]) -> None:
        before = self.work.enforced

        def done() -> None:
            self._compare(f"before “{name}”", before)
            self.session.tell("The rules were learned again. Changes lists what differs.")

        self.session.apply(name, partial(relearned, change), done)

    def _forget_table(self) -> None:
        self._checking.cancel()
        self._found = self.checked.found = None
        self.invalidate()

    def _forget(self) -> None:
        self._comparing.cancel()
        self._earlier = self._source = None
        self.view.set_value("table")
        self._forget_table()
