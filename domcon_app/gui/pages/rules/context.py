"""Keeps the context of the rules up to date. Its slow parts are worked out in the background."""

from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal

from domcon_app.gui.kit.controls import timer
from domcon_app.gui.kit.page import Page
from domcon_app.study import stages
from domcon_app.study.results import Watcher
from domcon_app.study.workspace import Workspace
from domcon_app.views.examples.examples import stage_for
from domcon_app.views.rules.context import (
    RuleContext,
    Wording,
    gains_of,
    rows_for,
    slow_parts,
    with_verdicts,
)
from domcon_app.views.rules.moves import selected_records
from domcon_app.views.selection import Selection

# The search for flags is plain Python, so it waits for a pause between verdicts.
PAUSE_MS = 500


class ContextLoader(QObject):
    changed = Signal()

    def __init__(self, page: Page) -> None:
        super().__init__(page)
        self.context: RuleContext | None = None
        self._page, self._work = page, Workspace()
        self._counting, self._flagging = page.background(), page.background()
        self._following, self._ranking = page.background(), page.background()
        self._followed: object = None
        self._pause = timer(self, PAUSE_MS, self._find_flags)

    def take(self, work: Workspace) -> RuleContext:
        session, old = self._page.session, self.context
        work = self._work = with_verdicts(work, session.study)
        theory, (table, audit) = work.enforced, rows_for(work, session.latest(stages.AUDIT))
        if old is not None and old.theory.schema is not theory.schema:
            old = None
        if old is None or old.table is not table or old.audit is not audit:
            wording = old.wording if old else Wording(theory.schema)
            context = RuleContext(theory, wording, table, audit)
            self._followed = None
            self._counting.run(partial(slow_parts, context), lambda parts: self._add(**parts))
            self._ranking.cancel()
            if audit is not None:
                self._ranking.run(partial(gains_of, audit), lambda gains: self._add(gains=gains))
        else:
            context = old.with_theory(theory)
        self._flagging.cancel()
        if (found := work.get(stages.FLAGS)) is None:
            self._pause.start()
        else:
            context = replace(context, findings=found)
        self.context = context
        return context

    def follow(self, selection: Selection) -> None:
        """Find the records of the selected example and rows, as the Examples page shows them."""
        session, about = self._page.session, replace(selection, rules=(), feature=None)
        if self.context is None or about == self._followed:
            return
        self._followed = about
        self._following.cancel()
        if self.context.example or self.context.evasions:
            self.context = replace(self.context, example=(), evasions=None)
        if (selection.example is None and not selection.rows) or self.context.table is None:
            return
        work = session.latest(stage_for(selection, session.latest))
        if work is not None and work.key(stages.TABLE) == self._work.key(stages.TABLE):
            self._following.run(
                partial(selected_records, work, selection), lambda parts: self._add(**parts)
            )

    def _find_flags(self) -> None:
        work = self._work
        can_run = work.table is not None or work.study.given_theory is not None
        if can_run and self._page.isVisible():
            self._flagging.run(
                lambda progress: work.run(stages.FLAGS, watcher=Watcher(progress)),
                lambda _: self._add(findings=work.get(stages.FLAGS) or ()),
            )
        elif can_run:
            self._page.invalidate()

    def _add(self, **parts: Any) -> None:
        if self.context is not None:
            self.context = replace(self.context, **parts)
            self.changed.emit()
