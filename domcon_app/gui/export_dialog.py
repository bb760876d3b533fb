"""Choosing the format in which the rules go to another tool."""

from dataclasses import replace

from PySide6.QtWidgets import QLineEdit, QWidget

from domcon_app.formats.exports import DIALECTS, EXPORTS
from domcon_app.gui.kit import dialogs
from domcon_app.gui.kit.controls import Choice, checkbox
from domcon_app.gui.kit.layout import add, form
from domcon_app.gui.kit.text import Label
from domcon_app.theory.groups import rule_groups
from domcon_app.theory.theory import Theory
from domcon_app.views.rules.review import enforced_text


class RulesDialog(dialogs.Dialog):
    def __init__(self, parent: QWidget, table: str, theory: Theory) -> None:
        self._theory = theory
        self.accepted_only = checkbox("Accepted and written rules only")
        self.accepted_only.setChecked(theory.accepted_only)
        self.holds = Label(wrap=True)
        self.format = Choice({name: listing.title for name, listing in EXPORTS.items()})
        self.dialect = Choice(DIALECTS)
        self.table = QLineEdit(table)
        self._form = form(
            ("Format", self.format), ("Database", self.dialect), ("Table", self.table)
        )
        about = Label("Take the rules to another tool, to check rows there.", tone="muted")
        super().__init__(parent, "Export the rules", "Export…", about, self._form, width=460)
        add(self.body, self.accepted_only, self.holds)
        self.format.set_value("sql")
        self.format.chosen.connect(self._update)
        self.table.textChanged.connect(self._update)
        self.accepted_only.clicked.connect(self._update)
        self._update()

    @property
    def theory(self) -> Theory:
        """What is to be exported."""
        return replace(self._theory, accepted_only=self.accepted_only.isChecked())

    def _update(self) -> None:
        theory = self.theory
        enforced = enforced_text(theory, rule_groups(theory))
        self.holds.setText(f"It enforces {enforced}. {theory.signature_text}")
        sql = self.format.value == "sql"
        for field in (self.dialect, self.table):
            self._form.setRowVisible(field, sql)
        self.ok.setEnabled(not sql or bool(self.table.text().strip()))
