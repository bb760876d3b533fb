"""The Compare page."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent

from domcon_app.adversary.compare import Trial
from domcon_app.common.wording import counted
from domcon_app.gui.kit.bars import Bar, BarsPlot
from domcon_app.gui.kit.controls import Choice, Segments, button
from domcon_app.gui.kit.layout import GAP, Card, Splitter, add, column, panel, row, stack
from domcon_app.gui.kit.notices import Advice
from domcon_app.gui.kit.page import Page
from domcon_app.gui.kit.table import TableView
from domcon_app.gui.kit.text import Label
from domcon_app.gui.pages.compare.choosing import CompareDialog
from domcon_app.gui.pages.compare.runs import RunsView
from domcon_app.gui.pages.compare.trade_off import TradeOffPlot
from domcon_app.gui.pages.compare.transfer import TransferPlot
from domcon_app.gui.session import Session
from domcon_app.study import stages
from domcon_app.study.workspace import Workspace
from domcon_app.views.compare.trials import Pick, feature_names, pick_of, summary, trial_columns
from domcon_app.views.robustness.attacking import attack_tone
from domcon_app.views.selection import Selection
from domcon_app.views.titles import attack_title

# In a page of more pixels than this, the two small plots stand one above the other.
TALL = 880


class ComparePage(Page):
    title = "Compare"
    needs = stages.COMPARISON

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._listed: list[Trial] = []
        self.model, self.budget = (
            Choice(tip="The model attacked", name="Model"),
            Choice(tip="Budget"),
        )
        choose = button("Choose…", self._ask, icon="tune", tip="Choose models, attacks and rows")
        self._choices = panel(row(self.model, self.budget, choose))
        add(self.tools, self._choices)

        self.trade_off, self.transfer = TradeOffPlot(), TransferPlot()
        self.changes = BarsPlot("Features changed", "The share of its successes that change each")
        self.changes.ticks("bottom", [(0, "0%"), (0.5, "50%"), (1, "100%")])
        self._plots = self.trade_off, self.transfer
        self.table = TableView("Figures by attack", single=True)
        self.picked = Label(look="strong", wrap=True)
        self.examples = button("Show examples", self._open, icon="file-compare", look="primary")
        trade_off, transfer, changes = (Card("", (one, 1)) for one in (*self._plots, self.changes))
        self._details = Splitter("compare-details", (changes, 4), (transfer, 3))
        plots = Splitter("compare", (trade_off, 1), (self._details, 1))
        key = Label("Green is the best of a column", "small", "muted")
        self.setFocusProxy(self.table)
        figures = Card("", row((self.picked, 1), key, self.examples, gap=GAP), self.table)
        self.runs = RunsView(session)
        self._views = stack(panel(column((plots, 1), figures, gap=GAP)), self.runs)
        self.view = Segments({"attacks": "Attacks", "runs": "Runs and models"})
        self.heading.addWidget(self.view)
        add(self.body, self._views)
        self.view.chosen.connect(self.invalidate)

        self.model.chosen.connect(lambda model: self._select(self.pick.moved(model=model)))
        self.budget.chosen.connect(lambda budget: self._select(self.pick.moved(budget=budget)))
        self.trade_off.figure.chosen.connect(self.invalidate)
        self.table.chosen.connect(self._choose_attack)
        self.table.opened.connect(self._open)
        self.changes.chosen.connect(self._choose_feature)
        self.changes.opened.connect(self._open)
        for plot in self._plots:
            plot.picked.connect(self._select)
            plot.opened.connect(self._open)

    @property
    def pick(self) -> Pick:
        work = self.work
        return pick_of(work.result(stages.COMPARISON), self.session.selection, feature_names(work))

    @property
    def stale(self) -> bool:
        return self.view.value == "attacks" and super().stale

    def advice(self) -> Advice | None:
        if self.view.value == "runs":
            return None
        advice = super().advice()
        if advice is not None and advice.clicked == self.bring_up_to_date:
            return replace(advice, button=f"{advice.button}…", clicked=self._ask)
        return advice

    def refresh(self, work: Workspace) -> None:
        of_runs = self.view.value == "runs"
        self._views.setCurrentIndex(of_runs)
        self._choices.setVisible(not of_runs)
        self.setFocusProxy(self.runs if of_runs else self.table)
        if of_runs:
            self.subtitle.clear()
            self.runs.refresh()

    def reselect(self, selection: Selection) -> None:
        if self.view.value == "runs":
            return
        pick = self.pick
        self.subtitle.setText(summary(pick.comparison))
        self.model.offer(pick.models, pick.trial.model)
        self.budget.offer(pick.budgets, pick.trial.budget)
        for plot in self._plots:
            plot.show_pick(pick)
        self._draw_changes(pick)
        # Filling anew would come between the two clicks of a double click.
        if pick.side_by_side != self._listed:
            self._listed = pick.side_by_side
            self.table.fill(trial_columns(self._listed), keys=list(pick.attacks))
            self._fit_table()
        self.table.select([pick.trial.attack])
        self.picked.setText(pick.text())
        count = len(pick.positions)
        self.examples.setText(f"Show {counted(count, 'example')}" if count else "Show the rows")

    def resizeEvent(self, event: QResizeEvent) -> None:
        tall = self.height() > TALL
        self._details.setOrientation(Qt.Orientation.Vertical if tall else Qt.Orientation.Horizontal)
        self._fit_table()

    def _fit_table(self) -> None:
        """To all its rows, unless that takes more than a third of the page."""
        table = self.table
        whole = table.horizontalHeader().sizeHint().height() + table.verticalHeader().length()
        table.setFixedHeight(min(whole + 2, round(0.34 * self.height())))

    def _draw_changes(self, pick: Pick) -> None:
        trial, tone = pick.trial, attack_tone(pick.trial.attack)
        bars = [Bar(name, name, share, tone, name) for name, share in pick.changes]
        self.changes.heading.setText(f"What {attack_title(trial.attack)} changes")
        self.changes.draw(bars, 1.1, "This attack fooled the model on no row.")
        self.changes.mark(pick.feature_name)

    def _choose_feature(self, name: str) -> None:
        pick = self.pick
        self._select(replace(pick, feature=pick.names.index(name), sent_to=None))

    def _choose_attack(self, keys: np.ndarray) -> None:
        if len(keys):
            self._select(self.pick.moved(attack=str(keys[0])))

    def _select(self, pick: Pick) -> None:
        self.session.select_only(pick.selection())

    def _open(self) -> None:
        self._select(self.pick)
        self.session.ask("examples")

    def _ask(self) -> None:
        dialog = CompareDialog(self, self.session.study.compare)

        def compare() -> None:
            self.session.change("Choose what to compare", compare=dialog.settings)
            self.bring_up_to_date()

        dialog.ask(compare)
