"""The two figures that each verdict moves."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from domcon_app.gui.kit.layout import Card, add, row
from domcon_app.gui.kit.text import Label, Line, tooltip
from domcon_app.study.rule_impact import Impact
from domcon_app.views.rules.account import Score, scores
from domcon_app.views.rules.context import RuleContext

ROWS_TIP = "The table's rows, training and test, that break an enforced rule."
ATTACKS_TIP = (
    "Of the records that fooled the model in the latest audit, those that break a rule. It does"
    " not show that the model is safe: an attacker who knows the rules sends valid records."
    " The Robustness page has that figure."
)


class Gauge(Card):
    def __init__(self, title: str, tip: str) -> None:
        super().__init__()
        self.figure, self.remark, self.aside = Label(look="heading"), Line(), Line(look="small")
        self.setToolTip(tooltip(tip))
        top = row(Label(title, "small", "muted"), (self.aside, 1))
        add(self.body, top, row(self.figure, (self.remark, 1)))
        self.aside.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.body.setSpacing(0)
        self.body.setContentsMargins(12, 6, 12, 6)

    def set(self, score: Score) -> None:
        self.figure.setText(score.figure)
        self.remark.setText(score.remark)
        self.remark.set_tone(score.tone)
        self.aside.setText(score.aside)
        self.aside.set_tone(score.aside_tone)


class Gauges(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.rejected = Gauge("Real rows rejected", ROWS_TIP)
        self.blocked = Gauge("Attacks blocked", ATTACKS_TIP)
        self.setLayout(row((self.rejected, 1), (self.blocked, 1)))

    def show_figures(self, context: RuleContext, before: Impact | None) -> None:
        rows, attacks = scores(context, before)
        self.rejected.set(rows)
        self.blocked.set(attacks)
        self.setVisible(context.table is not None)
