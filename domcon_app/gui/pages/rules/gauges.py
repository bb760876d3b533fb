"""The strip above the list: the review's progress, what the rules cost and buy, two switches."""

from PySide6.QtWidgets import QProgressBar, QWidget

from domcon_app.gui.kit.controls import button, checkbox
from domcon_app.gui.kit.layout import Card, add, column, row
from domcon_app.gui.kit.text import Label, Line, tooltip
from domcon_app.gui.session import Session
from domcon_app.study import stages
from domcon_app.views.rules.context import RuleContext
from domcon_app.views.rules.scores import Score, rejected_score, review_score, robust_score

REVIEW_TIP = "The groups of rules that count towards the figures, and those with your verdict."
ROWS_TIP = "The table's rows, training and test, that break an enforced rule."
HABITS_TIP = (
    "Enforce the learned habits too. They stop an attacker only if someone deploys them, and they"
    " turn real rows away as soon as the data change."
)
ACCEPTED_TIP = "Enforce, count and export only the rules that you have accepted, kept or written."


class Gauge(Card):
    def __init__(self, title: str, tip: str, *extras: QWidget) -> None:
        super().__init__(gap=0)
        self.figure, self.remark = Label(look="heading"), Line()
        self.aside = Line(look="small", tone="muted")
        self.setToolTip(tooltip(tip))
        top = row(Label(title, "small", "muted"), None, self.aside)
        add(self.body, top, row(self.figure, (self.remark, 1), *extras))
        self.body.setContentsMargins(12, 6, 12, 6)

    def set(self, score: Score) -> None:
        self.figure.setText(score.figure)
        self.remark.say(score.remark, score.tone)
        self.aside.setText(score.aside)


class Gauges(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.bar = QProgressBar(textVisible=False)
        self.bar.setAccessibleName("Review")
        self._audit = button("Audit", lambda: session.run(stages.AUDIT), look="flat", icon="play")
        self._audit.setStyleSheet("padding: 0 6px")
        self.review = Gauge("Review", REVIEW_TIP, self.bar)
        self.review.remark.hide()
        self.rejected = Gauge("Real rows rejected", ROWS_TIP)
        self.robust = Gauge("Robust accuracy", "Robust accuracy", self._audit)
        self.habits = checkbox("Enforce habits", HABITS_TIP)
        self.accepted = checkbox("Accepted only", ACCEPTED_TIP)
        switches = column(self.habits, self.accepted, gap=2)
        self.setLayout(row((self.review, 8), (self.rejected, 8), (self.robust, 12), switches))
        self.habits.clicked.connect(lambda on: session.change("Switch the habits", habits=on))
        self.accepted.clicked.connect(
            lambda on: session.change("Switch to accepted rules", accepted_only=on)
        )

    def show_figures(self, context: RuleContext) -> None:
        theory, current = context.theory, self.session.work.audit is not None
        self.review.set(review_score(context))
        self.bar.setRange(0, max(1, context.review.total))
        self.bar.setValue(context.review.done)
        self.rejected.set(rejected_score(context))
        self.robust.set(robust_score(context, current))
        labelled = context.table is not None and context.table.labels is not None
        self.robust.setVisible(labelled)
        self._audit.setVisible(not current)
        self.habits.setChecked(theory.habits)
        self.habits.setEnabled(not theory.accepted_only)
        self.accepted.setChecked(theory.accepted_only)
