"""The answer: the verdict, its figures, the ladder, and what they hold for."""

from domcon_app.common.wording import counted, percent
from domcon_app.gui.kit.bars import Bar, BarsPlot
from domcon_app.gui.kit.controls import Choice, button
from domcon_app.gui.kit.layout import GAP, Card, Splitter, add, column, row, scrolled
from domcon_app.gui.kit.notices import Glyph, NoticeBanner, Notices, Stat
from domcon_app.gui.kit.page import Page
from domcon_app.gui.kit.text import Label, remark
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
# By its name in `headline_figures`: a figure's title and tooltip.
STATS = {
    "robust": ("Robust accuracy", "Robust accuracy"),
    "before": ("Before hardening", "Robust accuracy of the model as first trained"),
    "proven": ("Proven safe", "Proof"),
    "detection": ("Detected under attack", "Detection rate"),
    "habits": ("With the habits", "Habit"),
    "exposure": ("Exposure", "The sum of your column of amounts over the rows that are lost"),
    "accuracy": ("Accuracy on test rows", "Majority baseline"),
    "rejected": ("Real rows rejected", "The attacked rows that break a rule as they are"),
}


class ResultTab(Tab):
    _audit: Audit

    def __init__(self, page: Page) -> None:
        super().__init__(page)
        self._before: Audit | None = None
        self._glyph = Glyph(size=36)
        self.headline, self.text = Label(look="title", wrap=True), remark()
        self._next_steps = ProveAndHarden(self.session)
        words = column(None, self.headline, self.text, None, gap=2)
        answer = Card("", row(self._glyph, (words, 1), self._next_steps, gap=GAP))

        self.hardening = NoticeBanner()
        self.stats = {name: Stat(title, tip) for name, (title, tip) in STATS.items()}
        shares = ((stat, 5 if name == "robust" else 4) for name, stat in self.stats.items())
        figures = row(*shares, gap=GAP)

        self.ladder = BarsPlot("Accuracy against each attacker", "Ladder")
        self.classes = Choice(tip="The ladder for the rows of one class", name="Class")
        self.explanation = remark()
        self.explanation.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        self.examples = button("Show the rows", self._show_rows, icon="arrow-right")
        self.ladder.shares()
        add(self.ladder.tools, self.classes)
        ladder = Card("", (self.ladder, 1), row((self.explanation, 1), self.examples))

        self.holds_for, self.risks = Notices(bullets=True), Notices(bullets=True)
        self.notices, remaining = Notices(), Label("The risk that remains", "heading")
        reading = column(self.notices, self.holds_for, remaining, self.risks, None, gap=GAP)
        edit = button(
            "Edit the threat", lambda: self.asked.emit("threat"), icon="pencil", look="flat"
        )
        title = "What these figures hold for"
        terms = Card(title, scrolled(reading, name=title), tools=[edit])
        below = Splitter("robustness", (ladder, 62), (terms, 38))
        self.setLayout(column(answer, self.hardening, figures, (below, 1), gap=GAP))
        self.classes.chosen.connect(self._class_chosen)
        self.ladder.chosen.connect(self._rung_chosen)
        self.ladder.opened.connect(self.examples.click)

    def refresh(self, work: Workspace) -> None:
        self._audit = audit = work.result(stages.AUDIT)
        self._before = robustness.unhardened(work)
        said = verdict(audit)
        self._glyph.show_tone(said.tone)
        self.headline.setText(said.headline)
        self.text.setText(said.text)
        self.hardening.say(*hardening_verdict(self._before, audit) if self._before else ("", ""))
        figures = robustness.headline_figures(audit, work.study.hardened, self._before)
        for name, stat in self.stats.items():
            stat.setVisible(name in figures)
            if name in figures:
                stat.set(*figures[name], said.tone if name == "robust" else "")
        self.holds_for.say(robustness.terms(audit))
        self.risks.say(risks(audit, work.theory or audit.arena.theory))
        self.notices.say(audit.notices)
        self._next_steps.refresh(work)
        classes = {name: audit.threat.title(name) for name in robustness.attacked_classes(audit)}
        self.classes.offer({None: "All classes"} | classes)
        self._draw()

    def reselect(self, selection: Selection) -> None:
        for rung in self._audit.ladder:
            if selection.rows == self._selection(rung.name).rows:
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
        rung = next(one for one in self._audit.ladder if one.name == name)
        rows = self._selection().rows
        state = {"clean": "wrong", "proven": "safe"}.get(name, "fooled")
        text = f"Show {counted(len(rows), f'{state} row')}"
        self.explanation.setText(rung.explanation)
        self.examples.setText(text)
        self.examples.setAccessibleName(text)
        self.examples.setEnabled(bool(rows))

    def _selection(self, rung: str = "") -> Selection:
        name = rung or self.ladder.current or "clean"
        return robustness.rung_selection(self._audit, name, self.classes.value)

    def _rung_chosen(self, name: str) -> None:
        self._mark(name)
        self.session.select_only(self._selection())

    def _class_chosen(self) -> None:
        self._draw()
        self.session.select_only(self._selection())

    def _show_rows(self) -> None:
        self.show_examples(self._selection())
