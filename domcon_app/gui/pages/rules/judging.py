"""The card where verdicts and notes are given, by button or by a single key."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QResizeEvent

from domcon_app.common.wording import counted
from domcon_app.gui.kit.controls import action, button, text_field
from domcon_app.gui.kit.layout import Card, add, column, panel, row, scrolled
from domcon_app.gui.kit.text import Label, remark
from domcon_app.gui.pages.rules.listing import ListCard
from domcon_app.gui.session import Session
from domcon_app.study import stages
from domcon_app.theory.theory import Entry, Verdict
from domcon_app.views.rules.context import RuleContext, with_verdicts
from domcon_app.views.rules.explanation import explanation, grade_text

VERDICTS: dict[Verdict, tuple[str, str, str, str]] = {
    "accepted": ("Accept", "A", "check", "Enforce it, and go to the next rule"),
    "rejected": ("Reject", "R", "close", "Switch it off, and go to the next rule"),
    "open": ("Reopen", "O", "restore", "Take the verdict back"),
}
PROMPT = (
    "A law says that a record cannot exist, and is enforced until you reject it. A habit says only"
    " that none was seen, and is off."
)
KEYS = (
    "In the list, A accepts and R rejects, and both go on to the next line. → opens a group,"
    " O takes a verdict back, E edits and N adds a note. K keeps a formula with exceptions, and"
    " turns no real row away."
)
LEAST_LINES, MOST_LINES = 4, 9


class JudgeCard(Card):
    editing = Signal(object)
    """The entry to write anew."""

    def __init__(self, session: Session, listing: ListCard) -> None:
        super().__init__(gap=4)
        self.session, self._listing = session, listing
        self._entries: list[Entry] = []

        self.grade, self.explanation = Label(wrap=True), remark()
        words = column(self.grade, self.explanation, None, gap=2)
        self._words = scrolled(words, name="Explanation", sideways=False)
        self.note = text_field("Note", "Note (N)")
        verdicts = []
        for verdict, (title, key, icon, tip) in VERDICTS.items():
            give = partial(self._give, verdict)
            verdicts.append(button(title, give, icon=icon, tip=f"{tip} ({key})"))
            action(listing.table, title, give, key)
        self._keep = button("Keep", self._keep_formula, tip="Bind the attacker, reject no row (K)")
        action(listing.table, "Keep a formula with exceptions", self._keep_formula, "K")
        verdicts.insert(1, self._keep)
        self._edit = button("Edit", self._ask_to_edit, icon="pencil-outline", tip="Reword it (E)")
        self._delete = button(
            "", self._delete_written, icon="delete-outline", tip="Delete your own rule (Del)"
        )
        action(listing.table, "Edit…", self._ask_to_edit, "E")
        action(listing.table, "Add a note", self.note.setFocus, "N")
        action(listing.table, "Delete your own rule", self._delete_written, "Del")
        self._acts = panel(row(*verdicts, self._edit, self._delete, (self.note, 1), gap=6))
        self._review = button("Start the review", listing.review, icon="play")
        self._start = panel(row(self._review, None))
        add(self.body, self._words, self._acts, self._start)

        self.note.editingFinished.connect(self._keep_note)
        self.note.returnPressed.connect(listing.table.setFocus)
        listing.table.opened.connect(self._ask_to_edit)

    def show_rules(self, context: RuleContext, entries: list[Entry]) -> None:
        if [e.rule.id for e in entries] != [e.rule.id for e in self._entries]:
            self._keep_note()
        self._entries = entries
        self.grade.setText(grade_text(context, entries) if entries else PROMPT)
        cnf = self._listing.cnf.isChecked()
        self.explanation.setText(explanation(context, entries, cnf) if entries else KEYS)
        self._review.setEnabled(bool(context.review.left))
        if not self.note.isModified():
            notes = {entry.note for entry in entries}
            self.note.setText(notes.pop() if len(notes) == 1 else "")
            self.note.setCursorPosition(0)
        self._acts.setVisible(bool(entries))
        self._start.setVisible(not entries)
        self._edit.setEnabled(len(entries) == 1)
        self._delete.setVisible(any(entry.origin == "written" for entry in entries))
        self._keep.setEnabled(any(entry.near_formula for entry in entries))
        self._fit_words()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_words()

    def _fit_words(self) -> None:
        """Most explanations fit the least height, so that the list seldom moves."""
        width, line = self._words.width(), self.fontMetrics().lineSpacing()
        wanted = self.grade.heightForWidth(width) + self.explanation.heightForWidth(width)
        self._words.setFixedHeight(min(max(wanted, LEAST_LINES * line), MOST_LINES * line) + 8)

    def _selected(self) -> list[Entry]:
        """As they are now: keys may come faster than the page is drawn."""
        return self._current(set(self._listing.table.selected_ids))

    def _current(self, ids: set[str]) -> list[Entry]:
        latest = self.session.latest(stages.LEARNED)
        entries = (
            () if latest is None else with_verdicts(latest, self.session.study).enforced.entries
        )
        return [entry for entry in entries if entry.rule.id in ids]

    def _give(self, verdict: Verdict) -> None:
        if entries := self._selected():
            name = f"{VERDICTS[verdict][0]} {counted(len(entries), 'rule')}"
            self.session.edit(name, self.session.study.ruled(entries, verdict))
            if verdict != "open":
                self._listing.advance()

    def _keep_formula(self) -> None:
        if entries := [entry for entry in self._selected() if entry.near_formula]:
            name = f"Keep {counted(len(entries), 'formula')}"
            self.session.edit(name, self.session.study.with_kept(entries))
            self._listing.advance()

    def _keep_note(self) -> None:
        if self.note.isModified():
            self.note.setModified(False)
            entries = self._current({entry.rule.id for entry in self._entries})
            noted = self.session.study.ruled(entries, note=self.note.text().strip())
            self.session.edit(f"Note on {counted(len(entries), 'rule')}", noted)

    def _ask_to_edit(self) -> None:
        if len(entries := self._selected()) == 1:
            self.editing.emit(entries[0])

    def _delete_written(self) -> None:
        if rules := [entry.rule for entry in self._selected() if entry.origin == "written"]:
            name = f"Delete {counted(len(rules), 'rule')}"
            self.session.edit(name, self.session.study.without(*rules))
            self._listing.choose(())
