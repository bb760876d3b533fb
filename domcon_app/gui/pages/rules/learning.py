"""The learner's settings."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtWidgets import QDoubleSpinBox, QSpinBox, QWidget

from domcon_app.gui.kit.controls import Choice
from domcon_app.gui.kit.dialogs import Dialog
from domcon_app.gui.kit.layout import add, form
from domcon_app.gui.kit.notices import NoticeList
from domcon_app.gui.kit.text import remark, tooltip
from domcon_app.theory.learners import LEARNERS
from domcon_app.theory.theory import LearnSettings

ABOUT = {
    "rules": "Rules on two or three features, near-rules and relations, from all columns.",
    "valiant": "Every clause that the rows obey, on as many features as fit.",
}
KEPT = "Your verdicts, notes and own rules are kept."
TIPS = (
    "The share of new, genuine rows that the rules may turn away. More gives more rules.",
    "Near-rule",
    "The most values of one feature that a clause may name. More is stricter, and far slower.",
    "The most bins that a number is cut into, unless you have set its edges on the Data page.",
)


class LearnDialog(Dialog):
    def __init__(self, parent: QWidget, settings: LearnSettings, notices: Sequence[str]) -> None:
        """`notices` are what the learner said last time."""
        super().__init__(parent, "Learn the rules again", "Learn", width=520)
        self._before = settings
        self.method = Choice(LEARNERS)
        self.method.set_value(settings.method)
        self.budget = QDoubleSpinBox(suffix=" %", decimals=3, maximum=100, singleStep=0.25)
        self.budget.setValue(100 * settings.budget)
        self.near = QSpinBox(maximum=100_000, value=settings.near_rules)
        self.k = QSpinBox(minimum=1, value=settings.k)
        self.bins = QSpinBox(minimum=2, value=settings.bins)
        for field, tip in zip((self.budget, self.near, self.k, self.bins), TIPS, strict=True):
            field.setToolTip(tooltip(tip))
        self._form = form(
            ("Method", self.method),
            ("Real rows it may reject", self.budget),
            ("Near-rules to list", self.near),
            ("Values in a literal (k)", self.k),
            ("Bins for a number", self.bins),
        )
        self._about, said = remark(), NoticeList()
        add(self.body, self._form, self._about, said, None)
        said.say(notices)
        self.method.chosen.connect(self._fit)
        self._fit()

    @property
    def settings(self) -> LearnSettings:
        return replace(
            self._before,
            method=self.method.value,
            budget=round(self.budget.value() / 100, 5),
            near_rules=self.near.value(),
            k=self.k.value(),
            bins=self.bins.value(),
        )

    def _fit(self) -> None:
        valiant = self.method.value == "valiant"
        self._about.setText(f"{ABOUT.get(self.method.value, '')} {KEPT}")
        for field, shown in ((self.near, not valiant), (self.k, valiant), (self.bins, valiant)):
            self._form.setRowVisible(field, shown)
