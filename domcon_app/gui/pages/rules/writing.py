"""Writing a rule as text, with completion, and a look at what it would do."""

import html
from functools import partial

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QListWidget, QWidget

from domcon_app.gui.kit.controls import text_field
from domcon_app.gui.kit.dialogs import Dialog
from domcon_app.gui.kit.layout import Card, add, column, panel, stack
from domcon_app.gui.kit.notices import NoticeBanner
from domcon_app.gui.kit.table import TableView
from domcon_app.gui.kit.text import Label, remark
from domcon_app.gui.theme import colour, tint
from domcon_app.theory.expression import FUNCTIONS
from domcon_app.theory.language import RuleSyntaxError, complete, parse
from domcon_app.theory.rule import Rule
from domcon_app.theory.theory import Entry
from domcon_app.views.rules.context import RuleContext
from domcon_app.views.rules.trials import RuleTrial, novelty, try_rule

FORMS = (
    "Write a rule, as in “if a = x then b = 0” or “a + b <= c”, or a formula, as in “mean ="
    " round(total / count)” or “if time > 0 then rate = count / time within 1%”. A formula may use"
    f" brackets, + - * / ^, {', '.join(FUNCTIONS)}."
)
HOW = "Tab completes a word. ↑ and ↓ choose among the suggestions."
CONTEXT = 60


class WriteDialog(Dialog):
    def __init__(
        self, parent: QWidget, context: RuleContext, text: str, instead_of: Entry | None
    ) -> None:
        editing, note = instead_of is not None, instead_of.note if instead_of else ""
        title, ok = ("Edit a rule", "Replace") if editing else ("Write a rule", "Add the rule")
        super().__init__(parent, title, ok)
        self.rule: Rule | None = None
        """Set once its violations are on show."""
        self._context, self._start = context, 0
        replaced = instead_of and instead_of.rule
        self._beside = [one for one in context.theory.own_formulas if one != replaced]
        self._trying, self._comparing = self.background(), self.background()

        self.text = text_field("Rule", "if … then …, or feature = formula", text)
        self.offers = QListWidget()
        self.offers.setAccessibleName("Suggestions")
        self.offers.setWrapping(True)
        self.offers.setSpacing(2)
        self.offers.setFlow(QListWidget.Flow.LeftToRight)
        self.offers.setResizeMode(QListWidget.ResizeMode.Adjust)
        self.offers.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.place, self.known = Label(wrap=True), remark()
        self.verdict, self.rows = NoticeBanner(), TableView("Rows that break it", "")
        self.note = text_field("Note", "Note", note)
        self.place.setTextFormat(Qt.TextFormat.RichText)
        suggestions = panel(column(self.offers, Label(HOW, "small", "muted"), gap=4))
        self._help = stack(suggestions, Card("", self.place))
        self._help.setFixedHeight(3 * self.fontMetrics().height() + 34)
        add(self.body, self.text, self._help, self.verdict, self.known, (self.rows, 1), self.note)
        self.body.setSpacing(8)
        self.resize(760, 540)

        self.text.installEventFilter(self)
        self.text.textChanged.connect(self._read)
        self.text.cursorPositionChanged.connect(self._suggest)
        self.offers.itemClicked.connect(self._complete)
        self._trying.failed.connect(partial(self.verdict.say, tone="bad"))
        self.text.setFocus()
        self._read()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QKeyEvent) or event.type() != QEvent.Type.KeyPress:
            return False
        key, current, count = event.key(), self.offers.currentRow(), self.offers.count()
        if key in (Qt.Key.Key_Down, Qt.Key.Key_Up) and count:
            wanted = current + 1 if key == Qt.Key.Key_Down else max(current, 0) - 1
            self.offers.setCurrentRow(wanted % count)
            return True
        if key == Qt.Key.Key_Tab and current >= 0:
            self._complete()
            return True
        return False

    def _suggest(self) -> None:
        text, cursor = self.text.text(), self.text.cursorPosition()
        self._start, offers = complete(text, cursor, self._context.theory.schema)
        self.offers.clear()
        self.offers.addItems(offers)
        # With nothing to complete, Tab must still lead out of the field.
        if offers and text[self._start : cursor] not in ("", offers[0]):
            self.offers.setCurrentRow(0)

    def _complete(self) -> None:
        word = self.offers.currentItem().text()
        start, length = self._start, self.text.cursorPosition() - self._start
        self.text.setSelection(start, length)
        self.text.insert(word + " ")

    def _read(self) -> None:
        text, context, self.rule = self.text.text(), self._context, None
        self._trying.cancel()
        self._comparing.cancel()
        self._suggest()
        self.ok.setEnabled(False)
        self._help.setCurrentIndex(0)
        self.known.hide()
        try:
            rule = parse(text, context.theory.schema, self._beside)
        except RuleSyntaxError as error:
            self._refuse(text, error)
            return
        self._trying.run(lambda _: try_rule(context, rule), self._show)
        self._comparing.run(partial(novelty, context, rule), self.known.show_if_any)

    def _refuse(self, text: str, error: RuleSyntaxError) -> None:
        self.rows.empty_text = "The rows that break your rule will be listed here."
        self.rows.fill([])
        # A sentence that is only unfinished is no mistake yet.
        unfinished = not text[error.start :].strip() or (
            error.end >= len(text) and self.offers.currentRow() >= 0
        )
        self.verdict.say(str(error) if text.strip() else FORMS, "accent" if unfinished else "bad")
        if not unfinished:
            before = html.escape(text[: error.start][-CONTEXT:])
            wrong = html.escape(text[error.start : error.end])
            after = html.escape(text[error.end :][:CONTEXT])
            style = f"color: {colour('bad').name()}; background: {tint('bad', 0.2).name()}"
            self.place.setText(f'{before}<b style="{style}"><u>{wrong}</u></b>{after}')
            self._help.setCurrentIndex(1)

    def _show(self, trial: RuleTrial) -> None:
        self.rule, rows = trial.rule, trial.rows
        self.verdict.say(trial.text, trial.tone)
        self.rows.empty_text = "No real row breaks it." if rows else ""
        self.rows.fill(rows.columns if rows else [])
        self.ok.setEnabled(True)
