"""The answer: the verdict, its figures, the ladder, and what they hold for."""

from typing import Any

from PySide6.QtCore import Qt

from domcon_app.common.wording import counted, percent
from domcon_app.gui.kit.bars import Bar, BarsPlot
from domcon_app.gui.kit.controls import Choice, button
from domcon_app.gui.kit.layout import GAP, Card, Split, add, column, row, scrolled
from domcon_app.gui.kit.notices import ICONS, Glyph, NoticeBanner, Notices, Stat
from domcon_app.gui.kit.page import Page
from domcon_app.gui.kit.text import Label
from domcon_app.gui.pages.robustness.proving import ProveAndHarden
from domcon_app.gui.pages.robustness.tab import Tab
from domcon_app.report.summary import risks, verdict
from domcon_app.study import stages
from domcon_app.study.audit import Audit
from domcon_app.study.workspace import Workspace
from domcon_app.views.robustness import result as robustness
from domcon_app.views.selection import Selection
from domcon_app.views.titles import hardening_verdict

RUNG_TONES = {"aware": "accent", "proven": "good"}


class ResultTab(Tab):
    _audit: Audit

    def __init__(self, page: Page) -> None:
        super().__init__(page)
        self._before: Audit | None = None
        self._glyph = Glyph("information-outline", size=36)
        self.headline, self.text = Label(look="title", wrap=True), Label(tone="muted", wrap=True)
        self._next_steps = ProveAndHarden(self.session)
        words = column(None, self.headline, self.text, None, gap=2)
        answer = Card("", row(self._glyph, (words, 1), self._next_steps, gap=GAP))

        self.hardening = NoticeBanner()
        self.robust = Stat("Robust accuracy", "Robust accuracy")
        self.before = Stat("Before hardening", "Robust accuracy of the model as first trained")
        self.proven = Stat("Proven safe", "Proof")
        self.detection = Stat("Detected under attack", "Detection rate")
        self.habits = Stat("With the habits", "Habit")
        self.exposure = Stat(
            "Exposure", "The sum of your column of amounts over the rows that are lost"
        )
        self.accuracy = Stat("Accuracy on test rows", "Majority baseline")
        self.rejected = Stat(
            "Real rows rejected", "The attacked rows that break a rule as they are"
        )
        others = [self.before, self.proven, self.detection, self.habits, self.exposure]
        others += [self.accuracy, self.rejected]
        figures = row((self.robust, 5), *((one, 4) for one in others), gap=GAP)

        self.ladder = BarsPlot("Accuracy against each attacker", "Ladder")
        self.classes = Choice(tip="The ladder for the rows of one class")
        self.classes.setAccessibleName("Class")
        self.explanation = Label(tone="muted", wrap=True)
        self.explanation.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        self.examples = button("Show the rows", self._show_rows, icon="arrow-right")
        self.ladder.shares()
        add(self.ladder.tools, self.classes)
        ladder = Card("", (self.ladder, 1), row((self.explanation, 1), self.examples))

        self.holds_for, self.risks, self.notices = (
            Notices(bullets=True),
            Notices(bullets=True),
            Notices(),
        )
        remaining = Label("The risk that remains", "heading")
        reading = scrolled(
            column(self.notices, self.holds_for, remaining, self.risks, None, gap=GAP)
        )
        reading.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        terms = Card("What these figures hold for", reading)
        edit = button(
            "Edit the threat", lambda: self.asked.emit("threat"), icon="pencil", look="flat"
        )
        add(terms.tools, edit)
        below = Split("robustness", (ladder, 62), (terms, 38))
        self.setLayout(column(answer, self.hardening, figures, (below, 1), gap=GAP))
        self.classes.chosen.connect(self._class_chosen)
        self.ladder.chosen.connect(self._rung_chosen)
        self.ladder.opened.connect(self.examples.click)

    def refresh(self, work: Workspace) -> None:
        self._audit = audit = work.result(stages.AUDIT)
        self._before = robustness.unhardened(work)
        said = verdict(audit)
        self._glyph.set(ICONS.get(said.tone, "information-outline"), said.tone)
        self.headline.setText(said.headline)
        self.text.setText(said.text)
        self.robust.set(*robustness.robust_headline(audit), said.tone)
        self.before.set(*robustness.hardening_headline(self._before))
        self.hardening.say(*hardening_verdict(self._before, audit) if self._before else ("", ""))
        self.before.setVisible(work.study.hardened)
        self.proven.set(*robustness.proof_headline(audit))
        self.accuracy.set(*robustness.accuracy_headline(audit))
        self.rejected.set(*robustness.rejected_headline(audit))
        self.rejected.setVisible(bool(audit.rejected.any()))
        for stat, found, headline in (
            (self.detection, audit.detection, robustness.detection_headline),
            (self.habits, audit.with_habits, robustness.habits_headline),
            (self.exposure, audit.exposure, robustness.exposure_headline),
        ):
            stat.setVisible(found is not None)
            if found is not None:
                stat.set(*headline(found))  # type: ignore[arg-type]
        self.holds_for.say(robustness.terms(audit))
        self.risks.say(risks(audit, work.theory or audit.arena.theory))
        self.notices.say(audit.notices)
        self._next_steps.refresh(work)
        classes = robustness.attacked_classes(audit)
        self.classes.offer(
            {None: "All classes"} | {name: audit.threat.title(name) for name in classes}
        )
        self._draw()

    def reselect(self, selection: Selection) -> None:
        for rung in self._audit.ladder:
            if selection.rows == self._linked(rung.name)["rows"]:
                self._mark(rung.name)

    def _draw(self) -> None:
        name, before = self.classes.value, self._before
        earlier = {one.name: one.share for one in robustness.rungs(before, name)} if before else {}
        bars = [
            Bar(
                rung.name,
                rung.title,
                rung.share,
                RUNG_TONES.get(rung.name, "faint"),
                f"{rung.explanation}\n95% interval: {robustness.between(*rung.interval)}",
                percent(rung.share),
                rung.interval,
                earlier.get(rung.name),
            )
            for rung in robustness.rungs(self._audit, name)
        ]
        self.ladder.draw(bars, 1)
        self.ladder.explain("Before hardening" if before else "")
        names = [bar.key for bar in bars]
        self._mark(next(one for one in (self.ladder.current, "aware", names[-1]) if one in names))

    def _mark(self, name: str) -> None:
        self.ladder.mark(name)
        rung, rows = next(one for one in self._audit.ladder if one.name == name), self._linked()
        state = {"clean": "wrong", "proven": "safe"}.get(name, "fooled")
        text = f"Show {counted(len(rows['rows']), f'{state} row')}"
        self.explanation.setText(rung.explanation)
        self.examples.setText(text)
        self.examples.setAccessibleName(text)
        self.examples.setEnabled(bool(rows["rows"]))

    def _linked(self, rung: str = "") -> dict[str, Any]:
        name = rung or self.ladder.current or "clean"
        return robustness.rung_selection(self._audit, name, self.classes.value)

    def _rung_chosen(self, name: str) -> None:
        self._mark(name)
        self.session.select(**self._linked())

    def _class_chosen(self) -> None:
        self._draw()
        self.session.select(**self._linked())

    def _show_rows(self) -> None:
        self.show_examples(self._linked())
