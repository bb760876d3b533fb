"""How the rules differ from those of another theory."""

import numpy as np

from domcon_app.gui.kit.layout import Card, add
from domcon_app.gui.kit.table import TableView
from domcon_app.gui.kit.text import remark
from domcon_app.gui.session import Session
from domcon_app.theory.diff import Change, TheoryDiff
from domcon_app.views.monitor.changes import change_columns


class ChangesView(Card):
    def __init__(self, session: Session) -> None:
        super().__init__("Changes")
        self.session = session
        self._changes: tuple[Change, ...] = ()
        self.summary = remark()
        self.table = TableView("Changes", "Nothing differs.")
        add(self.body, self.summary, (self.table, 1))
        self.setFocusProxy(self.table)
        self.table.chosen.connect(self._chosen)
        self.table.opened.connect(lambda _: session.ask("rules"))

    def fill(self, earlier: str, found: TheoryDiff) -> None:
        self._changes = found.changes
        self.heading.setText(f"From {earlier} to the rules as they are now")
        self.summary.setText(found.summary)
        self.table.fill(change_columns(found))

    def _chosen(self, rows: np.ndarray) -> None:
        changes = (self._changes[row] for row in rows.tolist())
        rules = (one.rule_id for one in changes if one.rule_id and one.kind != "removed")
        self.session.select(rules=tuple(rules))
