"""Undo and redo. A step is a whole study, so nothing needs an inverse."""

from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any

from domcon_app.study.settings import Study


@dataclass(frozen=True)
class UndoStep:
    name: str
    study: Study
    """What taking this step, back or forward, leads to."""


class History:
    def __init__(self) -> None:
        self.past: list[UndoStep] = []
        self.future: list[UndoStep] = []

    def record(self, name: str, before: Study) -> None:
        self.past.append(UndoStep(name, before))
        self.future.clear()

    def back(self, now: Study) -> Study:
        return _move(self.past, self.future, now)

    def forward(self, now: Study) -> Study:
        return _move(self.future, self.past, now)


def _move(source: list[UndoStep], target: list[UndoStep], now: Study) -> Study:
    if not source:
        return now
    step = source.pop()
    target.append(UndoStep(step.name, now))
    return step.study


def merged(start: Study, job: Study, user: Study) -> Study:
    """What a job made of `start`, with what the user did meanwhile. The user wins a tie."""
    before, theirs, ours = ({r.rule.id: r for r in one.rulings} for one in (start, job, user))
    rulings = (
        ours.get(rule) if ours.get(rule) != before.get(rule) else theirs.get(rule)
        for rule in theirs | ours
    )
    return replace(_merged(start, job, user), rulings=tuple(filter(None, rulings)))


def _merged(start: Any, job: Any, user: Any) -> Any:
    if user == start or job == start:
        return job if user == start else user
    if not all(is_dataclass(one) for one in (start, job, user)):
        return user
    parts = {
        one.name: _merged(*(getattr(whole, one.name) for whole in (start, job, user)))
        for one in fields(user)
    }
    return replace(user, **parts)
