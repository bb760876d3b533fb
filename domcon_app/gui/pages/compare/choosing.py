"""The dialog that says what to compare."""

from PySide6.QtWidgets import QGridLayout, QSpinBox, QWidget

from domcon_app.adversary.attacks import ATTACKS
from domcon_app.gui.kit.controls import checkbox
from domcon_app.gui.kit.dialogs import Dialog
from domcon_app.gui.kit.layout import column, form, row
from domcon_app.gui.kit.text import Label, remark
from domcon_app.models.kinds import MODEL_KINDS
from domcon_app.study.settings import CompareSettings

ABOUT = (
    "Each attack is run on each model at several budgets. The audited model always takes part."
    " Forests and boosting have no gradients, so only the rule-aware attack is run on them."
)


class CompareDialog(Dialog):
    def __init__(self, parent: QWidget, settings: CompareSettings) -> None:
        self.models = {name: checkbox(title) for name, title in MODEL_KINDS.items()}
        self.attacks = {name: checkbox(one.title) for name, one in ATTACKS.items()}
        self.rows = QSpinBox(minimum=1, maximum=1_000_000, singleStep=50, value=settings.rows)
        attacks = QGridLayout()
        attacks.setSpacing(8)
        for line, (name, box) in enumerate(self.attacks.items()):
            attacks.addWidget(box, line, 0)
            attacks.addWidget(Label(ATTACKS[name].description, tone="muted"), line, 1)
        models = column(
            Label("Models", "strong"), *self.models.values(), None, form(("Test rows", self.rows))
        )
        choices = row(models, column(Label("Attacks", "strong"), attacks), gap=32)
        super().__init__(parent, "Compare attacks", "Compare", remark(ABOUT), choices)
        for boxes, chosen in ((self.models, settings.models), (self.attacks, settings.attacks)):
            for name, box in boxes.items():
                box.setChecked(name in chosen)
                box.toggled.connect(self._check)
        self._order = settings.attacks

    @property
    def settings(self) -> CompareSettings:
        # In the order that they had, so that the same choice finds its result again.
        attacks = dict.fromkeys([*self._order, *self.attacks])
        return CompareSettings(
            tuple(name for name, box in self.models.items() if box.isChecked()),
            tuple(name for name in attacks if self.attacks[name].isChecked()),
            self.rows.value(),
        )

    def _check(self) -> None:
        self.ok.setEnabled(bool(self.settings.attacks))
