"""Can a row with these values exist?"""

from functools import partial
from itertools import pairwise

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QComboBox, QWidget

from domcon_app.common.wording import MISSING
from domcon_app.gui.kit.controls import Choice, button
from domcon_app.gui.kit.dialogs import Dialog
from domcon_app.gui.kit.layout import add, column, row, scrolled
from domcon_app.gui.kit.notices import NoticeBanner
from domcon_app.gui.kit.table import TableView
from domcon_app.gui.kit.text import Label, remark
from domcon_app.theory.solve.query import Answer, Value, can_exist
from domcon_app.views.rules.context import RuleContext
from domcon_app.views.rules.trials import answer_view

ABOUT = "Give values for some features. The others may be anything that the enforced rules allow."


class GivenValue(QWidget):
    """One feature and its value."""

    changed = Signal()

    def __init__(self, context: RuleContext, name: str) -> None:
        super().__init__()
        self._schema = context.theory.schema
        self.feature = Choice({name: name for name in context.names}, name="Feature")
        self.feature.set_value(name)
        self.value = QComboBox(editable=True)
        self.value.setAccessibleName("Value")
        self.value.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.value.setSizeAdjustPolicy(self.feature.sizeAdjustPolicy())
        self.setLayout(row((self.feature, 1), Label("is", tone="muted"), (self.value, 1)))
        self._offer()
        self.feature.chosen.connect(self._offer)
        self.value.editTextChanged.connect(self.changed)

    def _offer(self) -> None:
        self.value.clear()
        self.value.addItems([*self._schema[self.feature.value].values, MISSING])
        self.value.setCurrentIndex(-1)
        if (field := self.value.lineEdit()) is not None:
            field.setPlaceholderText("anything")


class AskDialog(Dialog):
    forbidden = Signal(object)
    """The ids of the rules that the user wants to see in the list."""

    def __init__(self, parent: QWidget, context: RuleContext, names: tuple[str, ...]) -> None:
        super().__init__(parent, "Can a row with these values exist?", "")
        self._context, self._background, self._answer = context, self.background(), Answer(None)
        self.given: list[GivenValue] = []
        self._lines = column(gap=6)
        self.verdict, self.table = NoticeBanner(), TableView("Answer", "")
        self._more = button("Another feature", self._add_next, icon="plus", look="flat")
        self._review = button("Show these rules", self._show_rules)
        self.buttons.insertWidget(0, self._review)
        fields = scrolled(column(self._lines, row(self._more, None), None), sideways=False)
        add(self.body, remark(ABOUT), (fields, 3), self.verdict, (self.table, 5))
        self.resize(640, 560)
        self._background.failed.connect(self._refuse)
        for name in names:
            self._add(name)
        self.given[0].value.setFocus()
        self._ask()

    def _add(self, name: str) -> None:
        self.given.append(GivenValue(self._context, name))
        self.given[-1].changed.connect(self._ask)
        self._lines.addWidget(self.given[-1])
        fields = [field for one in self.given for field in (one.feature, one.value)]
        for before, after in pairwise([*fields, self._more, self.table]):
            self.setTabOrder(before, after)

    def _add_next(self) -> None:
        used, names = {one.feature.value for one in self.given}, self._context.names
        self._add(next((name for name in names if name not in used), names[0]))
        self.given[-1].feature.setFocus()

    def _ask(self) -> None:
        values: dict[str, Value] = {}
        for one in self.given:
            name, text = one.feature.value, one.value.currentText().strip()
            if text and name in values:
                self._refuse(f"{name} is given twice, and a row has one value for it.")
                return
            if text:
                values[name] = None if text == MISSING else text
        theory, table = self._context.theory, self._context.table
        self._background.run(
            lambda progress: can_exist(theory, values, table, progress=progress),
            partial(self._show, values),
        )

    def _refuse(self, reason: str) -> None:
        self._background.cancel()
        self.verdict.say(reason, "warning")
        self.table.fill([])
        self._review.hide()

    def _show(self, values: dict[str, Value], answer: Answer) -> None:
        self._answer = answer
        text, tone, columns = answer_view(self._context, answer, values)
        self.verdict.say(text, tone)
        self.table.fill(columns)
        self._review.setVisible(bool(answer.rules))

    def _show_rules(self) -> None:
        self.forbidden.emit(tuple(rule.id for rule in self._answer.rules))
        self.accept()
