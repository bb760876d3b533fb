"""Choosing the old rows that rules should no longer be learned from."""

import numpy as np
from PySide6.QtWidgets import QSpinBox, QWidget

from domcon_app.common.wording import counted
from domcon_app.data.dataset import Dataset
from domcon_app.gui.kit.dialogs import Dialog
from domcon_app.gui.kit.layout import add, form
from domcon_app.gui.kit.text import Label, remark
from domcon_app.views.monitor.changes import training_rows_between

ABOUT = (
    "The rules are learned again without these rows, so what only they showed becomes forbidden."
    " The file is not changed, your verdicts stay, and you can undo this."
)


class RetractDialog(Dialog):
    def __init__(self, parent: QWidget, table: Dataset) -> None:
        super().__init__(parent, "Retract old rows", "Retract", width=440)
        self._table, last = table, int(table.source_rows.max())
        self.first = QSpinBox(minimum=1, maximum=last, value=1)
        self.last = QSpinBox(minimum=1, maximum=last, value=max(1, last // 10))
        self._count = Label()
        fields = form(("From row", self.first), ("To row", self.last))
        add(self.body, remark(ABOUT), fields, self._count)
        for field in (self.first, self.last):
            field.valueChanged.connect(self._recount)
        self._recount()

    @property
    def positions(self) -> np.ndarray:
        return training_rows_between(self._table, self.first.value(), self.last.value())

    def _recount(self) -> None:
        count = len(self.positions)
        self._count.setText(f"That is {counted(count, 'training row')} of {self._table.name}.")
        self.ok.setEnabled(count > 0)
