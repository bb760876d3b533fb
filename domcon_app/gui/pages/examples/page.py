"""The Examples page: the recipes, the attacked rows in four views, and an inspector for one."""

from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QWidget

from domcon_app.common.progress import Progress
from domcon_app.common.wording import counted
from domcon_app.data.write import write_table
from domcon_app.gui.exporting import export_file
from domcon_app.gui.kit.controls import Choice, Segments, button
from domcon_app.gui.kit.layout import Card, Splitter, add, column, panel, row
from domcon_app.gui.kit.notices import NoticeBanner
from domcon_app.gui.kit.page import Page
from domcon_app.gui.kit.table import TableView
from domcon_app.gui.pages.examples.cards import RecipesPane
from domcon_app.gui.pages.examples.cost import CostPlot
from domcon_app.gui.pages.examples.inspector import Inspector
from domcon_app.gui.pages.examples.map_view import MapView
from domcon_app.gui.pages.examples.sources import NARROWEST, SourceChoices
from domcon_app.gui.pages.examples.strip import StatusStrip
from domcon_app.gui.session import Session
from domcon_app.gui.theme import theme
from domcon_app.report.outputs import TABLE_KINDS
from domcon_app.study import stages
from domcon_app.views.documents import data_stem
from domcon_app.views.examples import listing as example_list
from domcon_app.views.examples.attempts import CHEAPEST
from domcon_app.views.examples.costs import CostCurve
from domcon_app.views.examples.examples import Examples, examples_for, stage_for
from domcon_app.views.examples.groups import Grouping, group_columns, group_options
from domcon_app.views.examples.row_status import RowStatus
from domcon_app.views.replacing import require_output_table
from domcon_app.views.selection import Rows, Selection

VIEWS = {"map": "Map", "list": "List", "groups": "Groups", "cost": "Cost"}
# In a page of more pixels than this, the list stands under the map too.
TALL = 860
BY_TIP = "Colour, filter and group by the class, or by a column set aside"
EXPORT_TIP = "Save the listed rows’ valid records that fool the model, as CSV or xlsx."


class ExamplesPage(Page):
    title = "Examples"

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.examples: Examples | None = None
        self._asked: tuple[object, ...] = (None,)
        """All that the examples depend on, the result first."""
        self._background, self._current = self.background(), False
        self._rules: tuple[str, ...] = ()
        """The rules whose blocked attacks are listed."""
        self._seen = Selection()
        self._listed: np.ndarray | None = None
        """The rows that `table` was filled for, as `_grouped` holds those of `groups`."""
        self._grouping, self._codes = Grouping(None, ()), np.arange(0)
        self._position: int | None = None
        self._view = "map"
        self._grouped = np.arange(0)
        self._picked = Rows()
        """The rows that were last selected on this page, which lift no filter."""

        self.view, self.sources = Segments(VIEWS), SourceChoices(session)
        self.status = Choice(tip="What became of the row", name="Status", narrowest=NARROWEST)
        self.by = Choice(tip=BY_TIP, name="Group by", narrowest=NARROWEST)
        self.group = Choice(tip="Show only these rows", name="Group", narrowest=NARROWEST)
        self.export = button("Export…", self._export, icon="tray-arrow-down", tip=EXPORT_TIP)
        self.strip, self.table = StatusStrip(), TableView("Examples", single=True)
        self.narrowed = NoticeBanner("", "accent", button("Show all", self._widen, look="flat"))
        self.narrowed.row.setContentsMargins(10, 3, 2, 3)
        self.recipes, self.map, self.cost = RecipesPane(), MapView(self), CostPlot()
        self.groups = TableView("Groups", single=True)
        self.inspector = Inspector(self.background(), self.background())
        self._views: dict[str, QWidget] = {
            "map": self.map,
            "list": panel(column(self.sources, self.strip, (self.table, 1))),
            "groups": self.groups,
            "cost": self.cost,
        }
        middle = Card("", row((self.status, 1), (self.by, 1), (self.group, 1)))
        add(middle.body, *((one, 3 if one is self.map else 2) for one in self._views.values()))
        # Below the map, where it moves nothing from under the mouse.
        add(middle.body, self.narrowed)
        add(self.tools, self.sources.stage, self.view, self.export)
        add(self.body, Splitter("evasions", (self.recipes, 18), (middle, 44), (self.inspector, 38)))

        self.view.chosen.connect(self._show_view)
        self.status.chosen.connect(self._list)
        self.by.chosen.connect(self._regroup)
        self.group.chosen.connect(self._list)
        self.strip.chosen.connect(self._choose_status)
        self.table.chosen.connect(self._choose)
        self.table.clicked.connect(self._choose)
        self.table.opened.connect(self._open)
        self.groups.chosen.connect(self._choose_group)
        self.map.plot.chosen.connect(self._select_example)
        self.map.plot.pointed.connect(self._preview)
        self.map.plot.lassoed.connect(self._select_rows)
        self.map.plot.opened.connect(self._open)
        self.cost.chosen.connect(self._select_cheapest)
        self.recipes.chosen.connect(self._choose_recipe)
        self.recipes.remedies_asked.connect(self._ask_for_remedies)
        self.inspector.located.connect(self._locate)
        self._background.failed.connect(self._say)
        theme().changed.connect(self.inspector.redraw)
        session.changed.connect(self._follow)
        session.selected.connect(self._follow)
        session.replaced.connect(self._forget)
        self._follow()
        self._show_view()

    def reselect(self, selection: Selection) -> None:
        if selection.rows and selection.rows not in (self._seen.rows, self._picked):
            self._lift_filters()
        self._rules = example_list.rules_asked(self._seen, selection, self._rules)
        self._seen = selection
        work, result = self.work, self.work.result(self.needs)
        self.sources.show_stage(work, self.needs)
        trial = selection.model, selection.budget, selection.sent_to
        asked = result, selection.attack, selection.iteration, selection.recipe, trial, self._rules
        if asked != self._asked:
            if result is not self._asked[0]:
                self._say("Gathering the examples…")
            self._asked, self._current = asked, False
            self.export.setEnabled(False)
            self._background.run(partial(examples_for, work, selection, self._rules), self._show)
        self._list()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._show_view()

    def _show_view(self) -> None:
        view = self.view.value
        shown = (view, "list") if view == "map" and self.height() > TALL else (view,)
        focused = any(one.isAncestorOf(self.focusWidget() or self) for one in self._views.values())
        for name, widget in self._views.items():
            widget.setVisible(name in shown)
        inner: dict[str, QWidget] = {"list": self.table, "cost": self.cost.canvas}
        self.setFocusProxy(inner.get(view, self._views[view]))
        if focused and view != self._view:
            self.setFocus()
        self._view = view
        self._draw_cost()

    def _draw_cost(self) -> None:
        if self.view.value == "cost":
            audit = self.work.audit if self.needs == stages.AUDIT else None
            self.cost.draw(CostCurve.of(audit) if audit else None)

    def _follow(self) -> None:
        self.needs = stage_for(self.session.selection, self.session.latest)

    def _forget(self) -> None:
        self._background.cancel()
        self._asked = (None,)
        self._lift_filters()
        self._say("")
        self.by.set_value(None)
        self.map.forget()
        self.inspector.search.clear()

    def _lift_filters(self) -> None:
        self.status.set_value(None)
        self.group.set_value(None)

    def _say(self, text: str) -> None:
        """In place of any examples."""
        self.examples, self._current, self.table.empty_text = None, False, text
        for table in (self.table, self.groups):
            table.fill([])
        self.strip.draw({}, None)
        self.narrowed.say("")
        self.subtitle.clear()
        self.export.setEnabled(False)
        self.map.show_examples(None)
        self.map.plot.say(text or " ")
        self.recipes.draw(None, False)
        self.inspector.inspect(None, None)

    def _show(self, examples: Examples) -> None:
        self.examples, self._current, self._listed = examples, True, None
        self.table.empty_text = "No row matches. Try another attack, status or class."
        self.by.offer(group_options(examples))
        self.map.show_examples(examples)
        self._regroup()

    def _regroup(self) -> None:
        if (examples := self.examples) is not None:
            before, self._grouping = self._grouping, Grouping.of(examples, self.by.value)
            self._codes = self._grouping.codes(examples.attacked)
            self.group.offer(self._grouping.options(self._codes))
            if before != self._grouping:
                self.group.set_value(None)
            self._grouped = np.arange(0)
            self._list()

    def _list(self) -> None:
        examples, selection, group = self.examples, self.session.selection, self.group.value
        if examples is None or not self._current:
            return
        narrowing = example_list.narrowing(examples, selection, self._rules)
        among = narrowing.mask & ((self._codes == group) | (group is None))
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
        if not np.array_equal(narrowing.mask, self._grouped):
            self._grouped = narrowing.mask
            self.groups.fill(*group_columns(examples, self._grouping, self._codes, narrowing.mask))
        self.groups.select([] if group is None else [group])
        self._position = examples.position(shown[0]) if shown else None
        self.inspector.inspect(examples, self._position)
        self.map.focus_on(self._grouping, group, positions, self._position)
        self.recipes.draw(examples, self.session.jobs.busy)
        self.recipes.follow(examples, self._grouping, self._codes, among)
        self.recipes.mark(self._position)
        self._draw_cost()
        count = len(example_list.successes(examples, keys))
        self.export.setText(f"Export {counted(count, 'record')}…" if count else "Export…")
        self.export.setEnabled(count > 0 and not self.stale)

    def _choose_status(self, status: RowStatus | None) -> None:
        self.status.set_value(status)
        self._list()

    def _choose_group(self, groups: np.ndarray) -> None:
        self.group.set_value(int(groups[0]) if len(groups) else None)
        self._list()

    def _choose(self) -> None:
        examples, keys = self.examples, self.table.selected_keys.tolist()
        if examples is not None and keys and (at := examples.position(keys[0])) is not None:
            self._select_example(at)

    def _select_example(self, at: int) -> None:
        if (examples := self.examples) is not None:
            self.session.select(example=int(examples.keys[at]), rules=examples.broken_rules(at))
            self._seen = self.session.selection

    def _preview(self, position: int | None) -> None:
        """The row under the pointer, and then the selected one again. Edits are not thrown away."""
        examples, shown = self.examples, self.inspector.inspection
        if examples is not None and self._current and not (shown and shown.edited):
            position = self._position if position is None else position
            self.inspector.inspect(examples, position)
            self.recipes.mark(position)

    def _select_rows(self, rows: Rows) -> None:
        self._picked, self._rules = rows, ()
        self.session.select(rows=rows, rules=(), example=None, feature=None)

    def _select_cheapest(self, rows: Rows) -> None:
        self.session.select(attack=CHEAPEST, iteration=None)
        self._select_rows(rows)

    def _choose_recipe(self, number: int | None) -> None:
        if self.examples is None or number is None:
            self._widen()
            return
        recipe, self._rules = self.examples.recipes[number], ()
        self._picked = Rows.of(self.examples.attacked, recipe.works, f"evaded by “{recipe.text}”")
        self.session.select_only(Selection(rows=self._picked, recipe=recipe.text))

    def _ask_for_remedies(self) -> None:
        if self.session.work.get(stages.REMEDIES) is None:
            self.session.run(stages.AUDIT, stages.REMEDIES)
        self.session.ask("remedies")

    def _open(self) -> None:
        self._choose()
        self.inspector.cells.setFocus()

    def _locate(self) -> None:
        self._choose()
        self.session.ask("rules")

    def _widen(self) -> None:
        self._rules = ()
        self.session.select(rows=Rows(), rules=(), feature=None, recipe=None)
        self.invalidate()

    def _export(self) -> None:
        examples, name = self.examples, f"{data_stem(self.work)}_adversarial"
        assert examples is not None
        positions = example_list.successes(examples, self.table.shown_keys)
        title, keep = "Export the successful records", self.session.study.keep

        def write(path: Path, progress: Progress) -> None:
            write_table(example_list.success_table(examples, positions, keep), path, progress)

        export_file(self.session, self, title, name, TABLE_KINDS, write, require_output_table)
