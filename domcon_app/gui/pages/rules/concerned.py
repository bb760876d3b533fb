"""The card with the real rows that concern the rule on show."""

from domcon_app.gui.jobs import Background
from domcon_app.gui.kit.controls import Segments, button
from domcon_app.gui.kit.layout import Card, add, row
from domcon_app.gui.kit.table import TableView
from domcon_app.gui.session import Session
from domcon_app.theory.rule import Rule
from domcon_app.views.rules.context import RuleContext
from domcon_app.views.rules.rows import RowListing, concerned
from domcon_app.views.selection import Rows

TABS = {
    "breaking": ("Breaking it", "No real row breaks what is selected."),
    "nearest": ("Nearest", "Select a rule to see the rows that come closest to breaking it."),
    "selected": ("Selected", "No real row is selected. Click a cell of the box."),
}


class RowsCard(Card):
    def __init__(self, session: Session, background: Background) -> None:
        super().__init__(gap=2)
        self.session, self.background = session, background
        self._listings: dict[str, RowListing] = {}
        self._about: object = None
        self.tabs = Segments({name: title for name, (title, _) in TABS.items()})
        self.rows = TableView("Rows concerned", "")
        self._open = button(
            "", self._open_in_data, icon="table-arrow-right", look="flat", tip="Show in Data"
        )
        add(self.body, row(self.tabs, None, self._open), (self.rows, 1))
        self.tabs.chosen.connect(self._fill)
        self.rows.opened.connect(self._open_in_data)

    def show_rules(self, context: RuleContext, rules: list[Rule], picking: bool) -> None:
        """`picking` says that the selected rows are those of a cell."""
        picked = self.session.selection.rows
        if context.table is not None and (about := (context.table, rules, picked)) != self._about:
            self._about = about
            self.background.run(
                lambda progress: concerned(context, rules, picked, progress),
                lambda found: self._show(found, picking),
            )

    def _show(self, listings: dict[str, RowListing], picking: bool) -> None:
        self._listings = listings
        for name, found in listings.items():
            count = "" if name == "nearest" else f" ({found.count:,})"
            self.tabs.buttons[name].setText(TABS[name][0] + count)
        filled = next((name for name, found in listings.items() if found.count), "breaking")
        self.tabs.set_value("selected" if picking else filled)
        self._fill()

    def _fill(self) -> None:
        if (found := self._listings.get(self.tabs.value)) is not None:
            self.rows.empty_text = TABS[self.tabs.value][1]
            self.rows.fill(found.columns, found.keys)
            self._open.setEnabled(bool(found.count))

    def _open_in_data(self) -> None:
        keys = self.rows.selected_keys
        if not keys.size and self.tabs.value != "selected":
            keys = self.rows.shown_keys
        if keys.size:
            self.session.select(rows=Rows.keyed(keys))
        self.session.ask("data")
