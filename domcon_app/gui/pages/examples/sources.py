"""Whose examples are shown: an attack of the audit, or a trial of the comparison."""

from typing import Any

from PySide6.QtWidgets import QWidget

from domcon_app.gui.kit.controls import Choice, Segments
from domcon_app.gui.kit.layout import row
from domcon_app.gui.session import Session
from domcon_app.study import stages
from domcon_app.study.audit import Audit
from domcon_app.study.results import Stage
from domcon_app.study.workspace import Workspace
from domcon_app.views.compare.trials import Pick, pick_of
from domcon_app.views.examples.attempts import BLIND, CHEAPEST
from domcon_app.views.examples.examples import attack_options, audit_attack, iteration_options
from domcon_app.views.selection import Rows

NARROWEST = 100


class SourceChoices(QWidget):
    """The page finds a place for `stage`, which switches between the two."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._pick: Pick | None = None
        self.stage = Segments({stages.AUDIT: "Audit", stages.COMPARISON: "Comparison"})
        self.model = Choice(tip="The model attacked", name="Model", narrowest=NARROWEST)
        self.attack, self.iteration, self.budget = (
            Choice(tip=name, narrowest=NARROWEST) for name in ("Attack", "Iteration", "Budget")
        )
        self.setLayout(
            row((self.model, 1), (self.attack, 1), (self.iteration, 1), (self.budget, 1))
        )
        self.stage.chosen.connect(self._change_stage)
        self.model.chosen.connect(lambda model: self._move(model=model))
        self.budget.chosen.connect(lambda budget: self._move(budget=budget))
        self.attack.chosen.connect(self._change_attack)
        self.iteration.chosen.connect(
            lambda number: session.select(attack=self.attack.value, iteration=number)
        )

    def show_stage(self, work: Workspace, stage: Stage) -> None:
        session, compared = self._session, stage == stages.COMPARISON
        self.stage.setVisible(all(map(session.latest, self.stage.buttons)))
        self.stage.set_value(stage)
        self.model.setVisible(compared)
        self.budget.setVisible(compared)
        self.iteration.setVisible(not compared)
        self._pick = pick = pick_of(work.result(stage), session.selection) if compared else None
        if pick is None:
            self._show_audit(work.result(stage))
        else:
            self.model.offer(pick.models, pick.trial.model)
            self.attack.offer(pick.attacks, pick.trial.attack)
            self.budget.offer(pick.budgets, pick.trial.budget)

    def _show_audit(self, audit: Audit) -> None:
        selection = self._session.selection
        attack, iteration = audit_attack(audit, selection), selection.iteration
        if attack is not None and iteration is not None:
            iteration = audit.results[attack].at(iteration).iteration
        self.attack.offer(attack_options(audit), attack)
        self.iteration.offer(iteration_options(audit, attack), iteration)
        self.iteration.setEnabled(attack in audit.results)

    def _change_stage(self, stage: Stage) -> None:
        session = self._session
        compared = session.latest(stages.COMPARISON) if stage == stages.COMPARISON else None
        model = compared and pick_of(compared.result(stage), session.selection).trial.model
        session.select(model=model, attack=None, iteration=None, sent_to=None, rows=Rows())

    def _change_attack(self, attack: str | None) -> None:
        if self._pick is not None:
            self._move(attack=attack)
        else:
            kept = None if attack in (None, BLIND, CHEAPEST) else self._session.selection.iteration
            self._session.select(attack=attack, iteration=kept)

    def _move(self, **parts: Any) -> None:
        assert self._pick is not None
        trial = self._pick.moved(**parts).trial
        # The rows that were selected were the successes of another trial.
        self._session.select(
            model=trial.model, attack=trial.attack, budget=trial.budget, sent_to=None, rows=Rows()
        )
