"""Where the model is weak: by budget, class and feature, and the rules that shield it."""

from functools import partial

import numpy as np

from domcon_app.common.wording import percent
from domcon_app.gui.kit.bars import Bar, BarsPlot
from domcon_app.gui.kit.controls import button
from domcon_app.gui.kit.layout import GAP, Card, add, column, row
from domcon_app.gui.kit.page import Page
from domcon_app.gui.kit.table import TableView
from domcon_app.gui.pages.robustness.curves import BudgetPlot
from domcon_app.gui.pages.robustness.tab import Tab
from domcon_app.study import stages
from domcon_app.study.audit import Audit
from domcon_app.study.workspace import Workspace
from domcon_app.views.columns import ViewColumn
from domcon_app.views.robustness import result as robustness
from domcon_app.views.selection import Selection


class WeakTab(Tab):
    _audit: Audit

    def __init__(self, page: Page) -> None:
        super().__init__(page)
        self._background = page.background()
        self._listed: Audit | None = None
        self.budget = BudgetPlot()
        self.features = BarsPlot(
            "Features that attacks lean on",
            "The share of the fooled rows whose least changed record changes the feature. These"
            " are the features to verify, or to make harder to alter.",
        )
        self.classes = TableView("Classes", single=True)
        self.rules = TableView("Rules that stop attacks")
        ask, link = self.session.ask, {"icon": "arrow-right", "look": "flat"}
        self._by_feature = button("Show rows", self._show_feature, **link)
        self._by_class = button("Show fooled rows", partial(ask, "examples"), **link)
        self._by_rule = button("Show the rule", partial(ask, "rules"), **link)
        self.features.shares()
        self.features.label("Share of the fooled rows")
        add(self.features.tools, self._by_feature)
        classes = Card("Class by class", self.classes, tools=[self._by_class])
        rules = Card(
            "Rules that stop most attacks",
            self.rules,
            tip="Review first a rule that stops many alone: if it is wrong, they get through.",
            tools=[self._by_rule],
        )
        top = row((Card("", self.budget), 1), (Card("", self.features), 1), gap=GAP)
        self.setLayout(column((top, 11), (row((classes, 1), (rules, 1), gap=GAP), 9), gap=GAP))

        self.features.chosen.connect(self._feature_chosen)
        self.features.opened.connect(self._by_feature.click)
        self.classes.chosen.connect(self._class_chosen)
        self.classes.opened.connect(self._by_class.click)
        self.rules.chosen.connect(lambda ids: self.session.select(rules=tuple(ids.tolist())))
        self.rules.opened.connect(lambda: ask("rules"))

    def refresh(self, work: Workspace) -> None:
        self._audit = audit = work.result(stages.AUDIT)
        self.budget.draw(
            audit.sweep,
            "This comes last in an audit."
            if self.session.jobs.busy
            else "Run the audit with the rule-aware attack and “Try other budgets” to see this.",
        )
        bars = [
            Bar(name, name, share, "accent", f"{name}: {percent(share)}", percent(share))
            for name, share in robustness.feature_shares(audit)
        ]
        self.features.draw(bars, 1, "No attack fooled the model with a valid record.")
        self.classes.fill(robustness.class_columns(audit), robustness.attacked_classes(audit))
        if audit is not self._listed:
            self._listed, self.rules.empty_text = audit, "Counting…"
            self.rules.fill([])
            self._background.run(partial(robustness.rule_columns, audit), self._list)

    def reselect(self, selection: Selection) -> None:
        self.features.mark(selection.feature)
        self.rules.select(selection.rules)
        classes = [
            name
            for name in robustness.attacked_classes(self._audit)
            if robustness.class_selection(self._audit, name).rows == selection.rows
        ]
        self.classes.select(classes)
        self._by_feature.setEnabled(any(bar.key == selection.feature for bar in self.features.bars))
        self._by_class.setEnabled(bool(classes and selection.rows))
        self._by_rule.setEnabled(bool(selection.rules))

    def _list(self, found: tuple[list[ViewColumn], list[str]]) -> None:
        self.rules.empty_text = "No record that fooled the model broke a rule."
        self.rules.fill(*found)

    def _feature_chosen(self, name: str) -> None:
        self.session.select_only(robustness.use_selection(self._audit, name))

    def _class_chosen(self, names: np.ndarray) -> None:
        if names.size:
            self.session.select_only(robustness.class_selection(self._audit, str(names[0])))

    def _show_feature(self) -> None:
        if self.features.current is not None:
            self.show_examples(robustness.use_selection(self._audit, self.features.current))
