"""Choosing the format in which the rules go to another tool."""

from PySide6.QtWidgets import QLineEdit, QWidget

from domcon_app.formats.exports import DIALECTS, EXPORTS
from domcon_app.gui.kit import dialogs
from domcon_app.gui.kit.controls import Choice
from domcon_app.gui.kit.layout import form
from domcon_app.gui.kit.text import Label


class RulesDialog(dialogs.Dialog):
    def __init__(self, parent: QWidget, table: str) -> None:
        self.format = Choice({name: listing.title for name, listing in EXPORTS.items()})
        self.dialect = Choice(DIALECTS)
        self.table = QLineEdit(table)
        self._form = form(
            ("Format", self.format), ("Database", self.dialect), ("Table", self.table)
        )
        about = Label("Take the rules to another tool, to check rows there.", tone="muted")
        super().__init__(parent, "Export the rules", "Export…", about, self._form)
        self.setMinimumWidth(460)
        self.format.set_value("sql")
        self.format.chosen.connect(self._update)
        self.table.textChanged.connect(self._update)

    def _update(self) -> None:
        sql = self.format.value == "sql"
        for field in (self.dialect, self.table):
            self._form.setRowVisible(field, sql)
        self.ok.setEnabled(not sql or bool(self.table.text().strip()))
