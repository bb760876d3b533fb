"""The card with the list of rules, its search and its filters."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox

from domcon_app.gui.kit.controls import Choice, SearchBox, action, button
from domcon_app.gui.kit.layout import GAP, Card, add, panel, row
from domcon_app.gui.kit.text import Line, tooltip
from domcon_app.gui.pages.rules.rule_table import RuleTable
from domcon_app.gui.session import Session
from domcon_app.views.rules.context import RuleContext
from domcon_app.views.rules.listing import GROUPS, Filter, rule_columns
from domcon_app.views.rules.rows import rejected_by
from domcon_app.views.selection import Selection


class ListCard(Card):
    changed = Signal()
    """Other rules are listed, or in other words."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self._context: RuleContext | None = None
        self._seen = Selection()
        self._pair: tuple[str, ...] = ()
        self._pinned: frozenset[str] = frozenset()
        """Selected elsewhere, and so listed whatever the filters say."""
        self._filled: object = None

        self.search = SearchBox("Search rules and notes")
        self.group = Choice({name: title for name, (title, _) in GROUPS.items()})
        self.group.setAccessibleName("Which rules")
        self.group.setMinimumContentsLength(14)
        self.group.view().setMinimumWidth(self.group.view().sizeHintForColumn(0) + 2 * GAP)
        self.cnf = QCheckBox("Logic (CNF)")
        self.cnf.setToolTip(tooltip("Clause"))
        self.narrowed = Line(tone="accent")
        self._narrowing = panel(
            row((self.narrowed, 1), button("Show all", self.widen, look="flat"))
        )
        self.table = RuleTable()
        add(
            self.body, row((self.search, 1), self.group, self.cnf), self._narrowing, (self.table, 1)
        )
        self.body.setSpacing(4)

        self.search.textChanged.connect(self._filtered)
        self.group.chosen.connect(self._regrouped)
        self.cnf.clicked.connect(self.changed)
        self.table.chosen.connect(lambda ids: self.choose(tuple(ids.tolist())))
        self.search.returnPressed.connect(self._enter_list)
        action(self.search, "Go to the list", self._enter_list, "Down")

    def show_rules(self, context: RuleContext, selection: Selection) -> None:
        if selection.feature != self._seen.feature:
            self._pair, self._pinned = (), frozenset()
        if selection.rules != self._seen.rules:
            self._pinned = frozenset(selection.rules)
        self._context, self._seen = context, selection
        features = self._pair or tuple({selection.feature or ""} & set(context.names))
        wanted = Filter(self.search.text(), self.group.value, features)
        if (state := (context, wanted, self._pinned, self.cnf.isChecked())) != self._filled:
            self._filled, rows = state, wanted.positions(context, self._pinned)
            columns, ids = rule_columns(context, self.cnf.isChecked()), list(context.theory.by_id)
            self.table.empty_text = wanted.when_empty
            self.table.show_rules(columns, ids, rows, blocks=context.audit is not None)
            self.narrowed.setText(wanted.caption(len(rows), len(ids)))
            self._narrowing.setVisible(bool(self.narrowed.text()))
        self.table.select(selection.rules)
        self.table.viewport().setUpdatesEnabled(True)

    def choose(self, ids: tuple[str, ...]) -> None:
        """Select rules of the list, and with them the rows that they reject."""
        if self._context is not None:
            self._seen = Selection(rules=ids, feature=self._seen.feature)
            self.session.select(rules=ids, rows=rejected_by(self._context, ids))

    def advance(self) -> None:
        """Go on to the next rule of the list, if there is one."""
        line = self.table.currentIndex().row() + 1
        if following := tuple(self.table.shown_keys[line : line + 1].tolist()):
            self._pinned = frozenset()
            # The verdict is about to refill the list, so it is painted only then.
            self.table.viewport().setUpdatesEnabled(False)
            self.table.select(following)
            self.choose(following)

    def narrow(self, features: tuple[str, ...]) -> None:
        self._pair = features
        self._filtered()

    def widen(self) -> None:
        self.search.clear()
        self.group.set_value("all")
        self.session.select(feature=None)
        self.narrow(())

    def review(self) -> None:
        """Go to the head of the review queue."""
        self.group.set_value("queue")
        self._regrouped("queue")
        self.table.setFocus()

    def _regrouped(self, group: str) -> None:
        self._filtered()
        if group == "queue":
            self.choose(tuple(self.table.shown_keys[:1].tolist()))

    def _filtered(self) -> None:
        self._pinned = frozenset()
        self.table.scrollToTop()
        self.changed.emit()

    def _enter_list(self) -> None:
        self.table.setFocus()
        if not self.table.selected_keys.size:
            self.choose(tuple(self.table.shown_keys[:1].tolist()))
