"""The Examples page."""

from functools import partial

import numpy as np

from domcon_app.common.wording import counted
from domcon_app.data.write import write_table
from domcon_app.gui.kit import dialogs
from domcon_app.gui.kit.controls import Choice, button
from domcon_app.gui.kit.layout import Card, Split, add, row
from domcon_app.gui.kit.notices import NoticeBanner
from domcon_app.gui.kit.page import Page
from domcon_app.gui.kit.table import TableView
from domcon_app.gui.pages.examples.inspector import Inspector
from domcon_app.gui.pages.examples.sources import NARROWEST, Sources
from domcon_app.gui.pages.examples.strip import StatusStrip
from domcon_app.gui.session import Session
from domcon_app.report.outputs import TABLE_KINDS
from domcon_app.views.documents import data_stem
from domcon_app.views.examples import listing as example_list
from domcon_app.views.examples.examples import Examples, examples_for, stage_for
from domcon_app.views.examples.row_status import RowStatus
from domcon_app.views.selection import Rows, Selection


class ExamplesPage(Page):
    title = "Examples"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.examples: Examples | None = None
        self._asked: tuple[object, ...] = (None,)
        self._lane, self._current = self.background(), False
        self._rules: tuple[str, ...] = ()
        self._seen = Selection()
        self._listed: np.ndarray | None = None

        self.sources = Sources(session)
        self.status, self.label = Choice(tip="What became of the row"), Choice(tip="Class")
        for name, choice in (("Status", self.status), ("Class", self.label)):
            choice.setAccessibleName(name)
            choice.setMinimumWidth(NARROWEST)
        self.export = button(
            "Export…",
            self._export,
            icon="tray-arrow-down",
            tip="Save the listed rows’ valid records that fool the model, as CSV or xlsx.",
        )
        self.strip, self.table = StatusStrip(), TableView("Examples", single=True)
        self.narrowed = NoticeBanner("", "accent", button("Show all", self._widen, look="flat"))
        self.inspector = Inspector(self.background())
        filters = row((self.status, 1), (self.label, 1))
        listing = Card("", self.sources, filters, self.strip, self.narrowed, (self.table, 1))
        add(self.tools, self.sources.stage, self.export)
        add(self.body, Split("examples", (listing, 1), (self.inspector, 1)))

        self.setFocusProxy(self.table)

        self.status.chosen.connect(self._list)
        self.label.chosen.connect(self._list)
        self.strip.chosen.connect(self._choose_status)
        self.table.chosen.connect(self._choose)
        self.table.clicked.connect(self._choose)
        self.table.opened.connect(self._open)
        self.inspector.located.connect(self._locate)
        self._lane.failed.connect(self._say)
        session.changed.connect(self._follow)
        session.selected.connect(self._follow)
        session.replaced.connect(self._forget)
        self._follow()

    def reselect(self, selection: Selection) -> None:
        if selection.rows and selection.rows != self._seen.rows:
            self._lift_filters()
        self._rules = example_list.rules_asked(self._seen, selection, self._rules)
        self._seen = selection
        work, result = self.work, self.work.result(self.needs)
        self.sources.show_stage(work, self.needs)
        trial = selection.model, selection.budget, selection.sent_to
        asked = (result, selection.attack, selection.iteration, trial, self._rules)
        if asked != self._asked:
            if result is not self._asked[0]:
                self._say("Gathering the examples…")
            self._asked, self._current = asked, False
            self.export.setEnabled(False)
            self._lane.run(partial(examples_for, work, selection, self._rules), self._show)
        self._list()

    def _follow(self) -> None:
        self.needs = stage_for(self.session.selection, self.session.latest)

    def _forget(self) -> None:
        self._lane.cancel()
        self._asked = (None,)
        self._lift_filters()
        self._say("")
        self.inspector.search.clear()

    def _lift_filters(self) -> None:
        self.status.set_value(None)
        self.label.set_value(None)

    def _say(self, text: str) -> None:
        """In place of any examples."""
        self.examples, self._current, self.table.empty_text = None, False, text
        self.table.fill([])
        self.strip.draw({}, None)
        self.narrowed.say("")
        self.subtitle.clear()
        self.export.setEnabled(False)
        self.inspector.inspect(None, None)

    def _show(self, examples: Examples) -> None:
        self.examples, self._current = examples, True
        self._listed = None
        self.table.empty_text = "No row matches. Try another attack, status or class."
        self.label.offer(example_list.class_options(examples))
        self._list()

    def _list(self) -> None:
        examples, selection = self.examples, self.session.selection
        if examples is None or not self._current:
            return
        narrowing = example_list.narrowing(examples, selection, self._rules)
        among = narrowing.mask & example_list.of_class(examples, self.label.value)
        counts = example_list.status_counts(examples, among)
        self.status.offer(example_list.status_options(counts, self.status.value))
        self.strip.draw(counts, self.status.value)
        self.narrowed.say(narrowing.text)
        self.subtitle.setText(examples.headline)
        positions = example_list.in_order(examples, among, self.status.value)
        # Filling anew would come between the two clicks of a double click.
        if self._listed is None or not np.array_equal(positions, self._listed):
            self._listed = positions
            self.table.fill(example_list.example_columns(examples), examples.keys, positions)

        keys = self.table.shown_keys
        shown = [selection.example] if selection.example in keys else keys[:1].tolist()
        self.table.select(shown)
        self.inspector.inspect(examples, examples.position(shown[0]) if shown else None)
        count = len(example_list.successes(examples, keys))
        self.export.setText(f"Export {counted(count, 'record')}…" if count else "Export…")
        self.export.setEnabled(count > 0 and not self.stale)

    def _choose_status(self, status: RowStatus | None) -> None:
        self.status.set_value(status)
        self._list()

    def _choose(self) -> None:
        examples, keys = self.examples, self.table.selected_keys.tolist()
        if examples is not None and keys and (at := examples.position(keys[0])) is not None:
            self.session.select(example=keys[0], rules=examples.broken_rules(at))
            self._seen = self.session.selection

    def _open(self) -> None:
        self._choose()
        self.inspector.cells.setFocus()

    def _locate(self) -> None:
        self._choose()
        self.session.ask("rules")

    def _widen(self) -> None:
        self._rules = ()
        self.session.select(rows=Rows(), rules=(), feature=None)
        self.invalidate()

    def _export(self) -> None:
        examples, name = self.examples, f"{data_stem(self.work)}_adversarial"
        assert examples is not None
        positions = example_list.successes(examples, self.table.shown_keys)
        if path := dialogs.file_to_save(self, "Export the successful records", name, TABLE_KINDS):
            table = partial(example_list.success_table, examples, positions)
            self.session.export(path, lambda progress: write_table(table(), path, progress))
