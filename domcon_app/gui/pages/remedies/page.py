"""The Remedies page."""

from collections.abc import Callable
from functools import partial

from domcon_app.adversary.remedies import Remedy
from domcon_app.common.wording import percent
from domcon_app.gui.kit.controls import button
from domcon_app.gui.kit.layout import (
    Card,
    Splitter,
    add,
    clear,
    column,
    panel,
    row,
    scrolled,
    stack,
)
from domcon_app.gui.kit.notices import Advice, EmptyState, Glyph, NoticeBanner, Notices, ShareBar
from domcon_app.gui.kit.page import Page
from domcon_app.gui.kit.text import Label, remark
from domcon_app.gui.pages.compare.runs import RunsView
from domcon_app.gui.session import Session
from domcon_app.study import stages
from domcon_app.study.opening import with_remedy
from domcon_app.study.workspace import Workspace
from domcon_app.views.remedies.wording import APPLY, applied_text, title_and_habits

ICONS = {
    "verify": "lock-check-outline",
    "habits": "format-list-checks",
    "threshold": "tune",
    "harden": "shield-plus-outline",
}
HOW = "Each remedy is measured by attacking again, with an attacker who knows of it."


class RemedyCard(Card):
    def __init__(
        self, rank: int, remedy: Remedy, today: float, apply: Callable[[], object]
    ) -> None:
        super().__init__()
        self.remedy = remedy
        self.apply = button(
            "Apply", apply, look="primary" if rank == 1 else "", tip="Undo takes it back"
        )
        self.apply.setFixedWidth(self.fontMetrics().horizontalAdvance("Apply") + 48)
        self.apply.setAccessibleName(f"Apply remedy {rank}")
        title, habits = title_and_habits(remedy)
        text = Label(f"{rank}. {title}", "strong", wrap=True, shrinks=True)
        lines = Notices(bullets=True)
        gain = Label(f"Robust accuracy {percent(today)} → {percent(remedy.robust_accuracy)}")
        bar = ShareBar(remedy.robust_accuracy, "good", start=today)
        words = column(text, row(gain, (bar, 1)), remark(remedy.price), lines, gap=3)
        glyph = Glyph(ICONS[remedy.kind], "accent", 24)
        add(self.body, row(column(glyph, None), (words, 1), column(self.apply, None), gap=10))
        lines.say(habits)


class RemediesPage(Page):
    title = "Remedies"
    needs = stages.AUDIT

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.cards: list[RemedyCard] = []
        self._shown: object = None
        self.applied = NoticeBanner("", "good", button("Undo", session.undo, icon="undo"))
        self.prompt, self.runs, self._cards = EmptyState(), RunsView(session), column()
        self._findings = stack(Card("", self.prompt), scrolled(column(self._cards, None)))
        left = panel(column(self.applied, (self._findings, 1)))
        add(self.body, Splitter("remedies", (left, 1), (self.runs, 1)))
        session.jobs.changed.connect(self.invalidate)

    def refresh(self, work: Workspace) -> None:
        session, remedies = self.session, work.get(stages.REMEDIES)
        today = float(work.result(stages.AUDIT).robust.mean())
        self.subtitle.setText(HOW)
        self.runs.refresh()
        self.applied.say(applied_text(session.history, None if self.stale else today))
        self._findings.setCurrentIndex(bool(remedies))
        self.prompt.advise(self._advice(work))
        if remedies is not self._shown:
            self._shown = remedies
            clear(self._cards)
            self.cards = [
                RemedyCard(rank, one, today, partial(self._apply, one))
                for rank, one in enumerate(remedies or (), 1)
            ]
            add(self._cards, *self.cards)
        for card in self.cards:
            card.apply.setEnabled(not self.stale and not session.jobs.busy)
        self.setFocusProxy(self.cards[0].apply if self.cards else self.prompt.button)

    def _advice(self, work: Workspace) -> Advice:
        if not work.result(stages.AUDIT).best[0].any():
            return Advice(
                "Nothing to fix", "No attack broke a row within this threat.", icon="check"
            )
        if work.get(stages.REMEDIES) is not None:
            text = "Nothing that was tried raises robust accuracy against this attacker."
            return Advice("No remedy was found", text, icon="wrench-outline")
        if (job := self.session.jobs.current) is not None:
            return Advice(f"{job.title}…", HOW, icon="timer-sand")
        text = (
            "domcon tries verifying features, deploying habits, moving the threshold and, for its"
            " own MLP, forest and boosting, hardening. It lists those that gain."
        )
        find = partial(self.session.run, stages.AUDIT, stages.REMEDIES)
        return Advice("What should I fix?", text, "Find remedies", find, "wrench-outline")

    def _apply(self, remedy: Remedy) -> None:
        session = self.session
        session.edit(APPLY + title_and_habits(remedy)[0], with_remedy(session.work, remedy))
        session.run(stages.AUDIT)
