"""The card with the list of rules, its search and its filters."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox

from domcon_app.gui.kit.controls import Choice, SearchBox, Segments, action, button
from domcon_app.gui.kit.layout import GAP, Card, add, panel, row
from domcon_app.gui.kit.text import Label, tooltip
from domcon_app.gui.pages.rules.rule_table import RuleTable
from domcon_app.gui.session import Session
from domcon_app.views.rules.context import RuleContext
from domcon_app.views.rules.listing import KINDS, SHELVES, Filter, RuleLine, rule_columns, rule_ids
from domcon_app.views.rules.review import is_reviewed, needs_verdict, shelf
from domcon_app.views.rules.rows import rejected_by
from domcon_app.views.selection import Rows, Selection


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
        self._opened: frozenset[str] = frozenset()
        self._ignored: tuple[str, ...] = ()
        """The features of selected attacks, once the user has asked to see all rules."""
        self._filled: object = None

        self.shelf = Segments(SHELVES)
        self.search = SearchBox("Search")
        self.kind = Choice({name: title for name, (title, _) in KINDS.items()})
        self.kind.setAccessibleName("Which rules")
        self.kind.setMinimumContentsLength(6)
        self.kind.view().setMinimumWidth(self.kind.view().sizeHintForColumn(0) + 2 * GAP)
        self.cnf = QCheckBox("CNF")
        self.cnf.setToolTip(tooltip("Clause"))
        self.narrowed = Label(tone="accent", wrap=True)
        self._narrowing = panel(
            row((self.narrowed, 1), button("Show all", self.widen, look="flat"))
        )
        self.table = RuleTable()
        filters = row(self.shelf, (self.search, 1), self.kind, self.cnf, gap=6)
        add(self.body, filters, self._narrowing, (self.table, 1))
        self.body.setSpacing(4)

        self.search.textChanged.connect(self._filtered)
        self.shelf.chosen.connect(self._filtered)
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
        features = self._pair or tuple({selection.feature or ""} & set(context.names))
        moved = () if features or context.moved == self._ignored else context.moved
        wanted = Filter(self.search.text(), self.shelf.value, self.kind.value, features, moved)
        cnf = self.cnf.isChecked()
        if (state := (context, wanted, self._pinned, self._opened, cnf)) != self._filled:
            self._filled, (lines, counts) = state, wanted.lines(context, self._opened, self._pinned)
            self.table.empty_text = wanted.when_empty
            columns = rule_columns(context, lines, cnf, wanted.shelf)
            self.table.show_rules(columns, lines, bool(context.gains))
            for name, title in SHELVES.items():
                self.shelf.buttons[name].setText(title + f" {counts[name]:,}" * (name != "all"))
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
        """Go on to the next line of the list. The queue has none to spare, so it starts again."""
        table = self.table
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
        self.shelf.set_value("laws")
        self.widen()

    def review(self) -> None:
        """List all that needs a verdict, and go to the first."""
        assert self._context is not None
        groups, theory = self._context.groups, self._context.theory
        shelves = {shelf(g) for g in groups if needs_verdict(g, theory) and not is_reviewed(g)}
        self.shelf.set_value("laws" if shelves <= {"laws"} else "all")
        self.widen()
        self.kind.set_value("queue")
        self._kind_chosen("queue")
        self.table.setFocus()

    def _kind_chosen(self, kind: str) -> None:
        self._filtered()
        if kind == "queue":
            self._choose_first()

    def _toggle(self, line: RuleLine) -> None:
        own = frozenset(rule_ids([line]))
        self._opened = self._opened - {line.key} if line.is_open else self._opened | {line.key}
        if line.is_open and not own.isdisjoint(self._seen.rules):
            self._pinned = self._pinned | own if self._pinned & own else self._pinned
            self.choose(rule_ids([line]))
        self.changed.emit()

    def _filtered(self) -> None:
        self._pinned = frozenset()
        self.table.scrollToTop()
        self.changed.emit()

    def _choose_first(self) -> None:
        self.choose(self.table.ids_of(self.table.shown_keys[:1].tolist()))

    def _enter_list(self) -> None:
        self.table.setFocus()
        if not self.table.selected_keys.size:
            self._choose_first()
