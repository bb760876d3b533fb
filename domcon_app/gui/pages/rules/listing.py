"""The card with the list of rules, its search and its filters."""

from PySide6.QtCore import Signal

from domcon_app.gui.kit.controls import Choice, SearchBox, Segments, action, button, checkbox
from domcon_app.gui.kit.layout import GAP, Card, add, panel, row
from domcon_app.gui.kit.text import Label
from domcon_app.gui.pages.rules.rule_table import RuleTable
from domcon_app.gui.session import Session
from domcon_app.views.rules.context import RuleContext
from domcon_app.views.rules.listing import KINDS, TABS, RuleFilter, RuleLine, rule_columns, rule_ids
from domcon_app.views.rules.rows import rejected_by
from domcon_app.views.selection import Rows, Selection


class ListCard(Card):
    changed = Signal()
    """Other rules are listed, or in other words."""

    def __init__(self, session: Session) -> None:
        super().__init__(gap=4)
        self.session = session
        self._context: RuleContext | None = None
        self._seen = Selection()
        self._pair: tuple[str, ...] = ()
        self._pinned: frozenset[str] = frozenset()
        """Selected elsewhere, and so listed whatever the filters say."""
        self._opened: frozenset[str] = frozenset()
        self._ignored: tuple[str, ...] = ()
        """The features of selected attacks, once the user has asked to see all rules."""
        self._filled: object = None

        self.tabs = Segments(TABS)
        self.search = SearchBox("Search")
        self.kind = Choice({name: title for name, (title, _) in KINDS.items()}, name="Which rules")
        self.kind.setMinimumContentsLength(6)
        self.kind.view().setMinimumWidth(self.kind.view().sizeHintForColumn(0) + 2 * GAP)
        self.cnf = checkbox("CNF", "Clause")
        self.narrowed = Label(tone="accent", wrap=True)
        self._narrowing = panel(
            row((self.narrowed, 1), button("Show all", self.widen, look="flat"))
        )
        self.table = RuleTable()
        filters = row(self.tabs, (self.search, 1), self.kind, self.cnf, gap=6)
        add(self.body, filters, self._narrowing, (self.table, 1))

        self.search.textChanged.connect(self._filtered)
        self.tabs.chosen.connect(self._filtered)
        self.kind.chosen.connect(self._kind_chosen)
        self.cnf.clicked.connect(self.changed)
        self.table.chosen.connect(lambda: self.choose(self.table.selected_ids))
        self.table.toggled.connect(self._toggle)
        self.search.returnPressed.connect(self._enter_list)
        action(self.search, "Go to the list", self._enter_list, "Down")

    def show_rules(self, context: RuleContext, selection: Selection) -> None:
        if selection.feature != self._seen.feature:
            self._pair, self._pinned = (), frozenset()
        if selection.rules != self._seen.rules:
            self._pinned = frozenset(selection.rules)
        self._context, self._seen = context, selection
        features = self._pair or context.among_names(selection.feature)
        moved = () if features or context.moved == self._ignored else context.moved
        wanted = RuleFilter(self.search.text(), self.tabs.value, self.kind.value, features, moved)
        cnf = self.cnf.isChecked()
        if (state := (context, wanted, self._pinned, self._opened, cnf)) != self._filled:
            self._filled, (lines, counts) = state, wanted.lines(context, self._opened, self._pinned)
            self.table.empty_text = wanted.when_empty
            columns = rule_columns(context, lines, cnf, wanted.tab)
            self.table.show_rules(columns, lines, bool(context.gains))
            for name, title in TABS.items():
                self.tabs.buttons[name].setText(title + f" {counts[name]:,}" * (name != "all"))
            self.narrowed.setText(wanted.caption)
            self._narrowing.setVisible(bool(wanted.caption))
        self.table.select_rules(selection.rules)
        self.table.viewport().setUpdatesEnabled(True)

    def choose(self, ids: tuple[str, ...]) -> None:
        """Select rules of the list."""
        self._seen = Selection(rules=ids, feature=self._seen.feature)
        self.session.select(rules=ids, rows=self.rows_with(ids))

    def rows_with(self, ids: tuple[str, ...]) -> Rows:
        """The rows that these rules reject, unless attacks on other rows are being followed."""
        if (context := self._context) is None or context.evasions:
            return self.session.selection.rows
        return rejected_by(context, ids)

    def advance(self) -> None:
        """Go on from the one selected line to the next. The queue starts again from its top."""
        table = self.table
        if len(table.selected_keys) != 1:
            return
        first = next((k for k in table.shown_keys[:1] if k not in table.selected_keys), None)
        if key := table.following_key() or (self.kind.value == "queue" and first):
            self._pinned = frozenset()
            # The verdict is about to refill the list, so it is painted only then.
            table.viewport().setUpdatesEnabled(False)
            table.select([key])
            self.choose(table.ids_of([key]))

    def narrow(self, features: tuple[str, ...]) -> None:
        self._pair = features
        self._filtered()

    def widen(self) -> None:
        self._ignored = self._context.moved if self._context else ()
        self.search.clear()
        self.kind.set_value("any")
        self.session.select(feature=None)
        self.narrow(())

    def reset(self) -> None:
        self._context, self._opened = None, frozenset()
        self.tabs.set_value("laws")
        self.widen()

    def review(self) -> None:
        """List all that needs a verdict, and go to the first."""
        assert self._context is not None
        self.tabs.set_value(self._context.review.tab)
        self.widen()
        self.kind.set_value("queue")
        self._kind_chosen("queue")
        self.table.setFocus()

    def _kind_chosen(self, kind: str) -> None:
        self._filtered()
        if kind == "queue":
            self.choose(self.table.first_ids)

    def _toggle(self, line: RuleLine) -> None:
        own = rule_ids([line])
        self._opened = self._opened - {line.key} if line.is_open else self._opened | {line.key}
        # Closing a group moves the selection from its members to the group itself.
        if line.is_open and not set(own).isdisjoint(self._seen.rules):
            if self._pinned.intersection(own):
                self._pinned = self._pinned.union(own)
            self.choose(own)
        self.changed.emit()

    def _filtered(self) -> None:
        self._pinned = frozenset()
        self.table.scrollToTop()
        self.changed.emit()

    def _enter_list(self) -> None:
        self.table.setFocus()
        if not self.table.selected_keys.size:
            self.choose(self.table.first_ids)
