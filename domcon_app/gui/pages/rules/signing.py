"""Signing what is enforced."""

import datetime

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QLineEdit, QWidget

from domcon_app.gui.kit.dialogs import Dialog
from domcon_app.gui.kit.layout import add, form
from domcon_app.gui.kit.notices import NoticeBanner
from domcon_app.gui.kit.text import Label
from domcon_app.theory.theory import Signature
from domcon_app.views.rules.context import RuleContext
from domcon_app.views.rules.review import signed_text, unread_text
from domcon_app.views.rules.scores import rejected_text

ABOUT = (
    "You sign the rules as they stand: {}. The report and the exports show your name, the date"
    " and the hash. Any change to what is enforced voids the signature."
)


class SignDialog(Dialog):
    def __init__(self, parent: QWidget, context: RuleContext) -> None:
        super().__init__(parent, "Sign the rules", "Sign", width=500)
        self._theory, self._date = context.theory, datetime.date.today().isoformat()
        self.name = QLineEdit(str(QSettings().value("signer", "")))
        self.unread = NoticeBanner("", "warning")
        about = Label(ABOUT.format(signed_text(context.theory, context.groups)), wrap=True)
        fields = ("Date", Label(self._date)), ("Hash", Label(context.theory.digest))
        self.rejected_rows = Label("counting…")
        signed = form(("Name", self.name), *fields, ("They reject", self.rejected_rows))
        add(self.body, about, self.unread, signed, None)
        self.background().run(lambda _: rejected_text(context), self.rejected_rows.setText)
        self.unread.say(unread_text(context.theory, context.groups))
        self.name.textChanged.connect(self._named)
        self.accepted.connect(lambda: QSettings().setValue("signer", self.name.text()))
        self.name.setFocus()
        self._named()

    @property
    def signature(self) -> Signature | None:
        return self._theory.signed(self.name.text(), self._date).signature

    def _named(self) -> None:
        self.ok.setEnabled(bool(self.name.text().strip()))
