"""The list of the project's runs. Two of them are held against each other, row by row."""

from PySide6.QtWidgets import QWidget

from domcon_app.gui.jobs import Background
from domcon_app.gui.kit.controls import button
from domcon_app.gui.kit.layout import GAP, Card, column, row, scrolled
from domcon_app.gui.kit.notices import NoticeBanner, Notices
from domcon_app.gui.kit.table import TableView
from domcon_app.gui.kit.text import Label
from domcon_app.gui.session import Session
from domcon_app.study.runs import Run, RunComparison, compare_runs
from domcon_app.views.compare import runs as run_list
from domcon_app.views.selection import Selection

ALONE = "Change the model, the threat or the rules, and run the audit again to compare the two."


class RunsView(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._background = session, Background(self)
        self._runs: tuple[Run, ...] | None = None
        self.found: RunComparison | None = None
        self.table = TableView("Runs", "Each finished audit is listed here.")
        self.summary, self.findings = NoticeBanner(), Notices(bullets=True)
        self.broken = button("Newly broken", lambda: self._show("broken"), icon="arrow-right")
        self.safe = button("Newly safe", lambda: self._show("safe"), icon="arrow-right")
        hint = Label("Select two with Ctrl to compare them", "small", "muted")
        listing = Card("Runs", (self.table, 1), tools=[hint])
        reading = scrolled(column(self.summary, self.findings, None))
        self._pair = Card("Two runs compared", (reading, 1), row(self.broken, self.safe, None))
        self.setLayout(column((listing, 1), (self._pair, 1), gap=GAP))
        self.setFocusProxy(self.table)
        self.table.chosen.connect(self._compare)
        self._background.failed.connect(lambda text: self.summary.say(text, "warning"))

    def refresh(self) -> None:
        if (runs := self._session.work.runs) != self._runs:
            self._runs, newest = runs, range(len(runs) - 1, -1, -1)
            self.table.fill(run_list.run_columns(runs), rows=newest)
            self.table.select(newest[:2])
            self._compare()

    def _compare(self) -> None:
        runs = self._runs or ()
        pair = run_list.pair_of(self.table.selected_keys.tolist(), len(runs))
        self._background.cancel()
        self._compared(None)
        self._pair.heading.setText(
            f"Run {pair[1] + 1} against run {pair[0] + 1}" if pair else "Two runs compared"
        )
        self.summary.say("" if pair else ALONE, "muted")
        if pair is not None:
            old, new = (runs[at] for at in pair)
            self._background.run(lambda _: compare_runs(old, new, strict=False), self._compared)

    def _compared(self, found: RunComparison | None) -> None:
        self.found = found
        self.findings.say(run_list.findings(found) if found else ())
        if found is not None:
            self.summary.say(found.summary, run_list.TONES[found.verdict])
        for show, state in ((self.broken, "broken"), (self.safe, "safe")):
            count = len(getattr(found, f"newly_{state}", ()))
            show.setText(f"Show {count:,} newly {state}")
            show.setVisible(count > 0)

    def _show(self, state: str) -> None:
        rows = run_list.changed_rows(getattr(self.found, f"newly_{state}"), f"newly {state}")
        self._session.select_only(Selection(rows=rows))
        self._session.ask("examples")
