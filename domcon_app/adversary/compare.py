"""Attacks side by side, across models and budgets: success, imperceptibility and transfer.

Records are judged as the attacks leave them. None is repaired, or turned away by a rule.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.attacks import listing
from domcon_app.adversary.driver import decoded
from domcon_app.adversary.imperceptibility import FIGURES, Yardstick, summarise
from domcon_app.adversary.threat import Threat
from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, nth, part, quiet
from domcon_app.data.dataset import Dataset
from domcon_app.models.model import Model
from domcon_app.theory.reach import changed
from domcon_app.theory.theory import Theory

Budget = float | None
"""Multiplies the threat's largest changes. None is the setting of He (2023): no limit on distance
or on the number of changes, and no class bounds. What is fixed or one-way stays so."""

BUDGETS: tuple[Budget, ...] = (0.25, 0.5, 1.0, 2.0, 4.0, None)


def budget_title(budget: Budget) -> str:
    return "No limit" if budget is None else f"{budget:g} × the threat"


@dataclass(frozen=True, eq=False)
class Trial:
    """One attack on one model at one budget."""

    model: str
    attack: str
    budget: Budget
    records: np.ndarray
    """[row, feature]: what the attack made of each row, whether or not it fools the model."""
    measures: np.ndarray
    """[row, figure], in the order of `FIGURES`."""
    predictions: dict[str, np.ndarray]
    """By model, [row]: what it takes each record for."""
    fools: dict[str, np.ndarray]
    """By model, [row]: it was right about the row, and the record fools it."""
    success: float | None
    """The share of the rows classified right that turn wrong; None when there are none."""
    success_of_all: float
    """The share of all rows that end wrong, as He (2023) counts it."""
    figures: dict[str, float | None]
    """The mean of each imperceptibility figure over the successes."""
    changes: np.ndarray
    """[feature]: the share of the successes that change it."""

    @property
    def fooled(self) -> np.ndarray:
        return self.fools[self.model]

    @property
    def by_row(self) -> dict[str, np.ndarray]:
        """Each imperceptibility figure of each record."""
        return {figure.name: self.measures[:, at] for at, figure in enumerate(FIGURES)}


@dataclass(frozen=True, eq=False)
class Transfer:
    """Of the records that fool one model, those that fool another."""

    tried: np.ndarray
    """[row]: the record fools its own model, and the other model was right about the row."""
    fooled: np.ndarray

    @property
    def share(self) -> float | None:
        return _share(self.fooled, self.tried)


@dataclass(frozen=True, eq=False)
class Comparison:
    models: tuple[str, ...]
    attacks: tuple[str, ...]
    budgets: tuple[Budget, ...]
    rows: np.ndarray
    """The attacked rows as they were. Every [row] in a comparison is a position among these."""
    labels: np.ndarray
    source_rows: np.ndarray
    correct: dict[str, np.ndarray]
    """By model, [row]: it is right before any attack."""
    trials: tuple[Trial, ...]
    skipped: tuple[tuple[str, str], ...]
    """Each model and attack where the attack needs gradients that the model lacks."""

    def trial(self, model: str, attack: str, budget: Budget) -> Trial | None:
        key = (model, attack, budget)
        return next((t for t in self.trials if (t.model, t.attack, t.budget) == key), None)

    def sweep(self, model: str, attack: str) -> tuple[Trial, ...]:
        """One attack on one model, budget by budget; empty if it was skipped."""
        return tuple(one for one in self.trials if (one.model, one.attack) == (model, attack))

    def examples(self, trial: Trial, feature: int | None = None) -> np.ndarray:
        """The positions of a trial's successes, or of those that change this feature."""
        if feature is None:
            return np.flatnonzero(trial.fooled)
        moved = changed(self.rows[:, feature], trial.records[:, feature])
        return np.flatnonzero(trial.fooled & moved)

    def transfer(self, attack: str, budget: Budget) -> dict[tuple[str, str], Transfer]:
        """By the model that the records were made for, and the model that they are sent to."""
        return {
            (trial.model, other): Transfer(
                trial.fooled & self.correct[other], trial.fooled & trial.fools[other]
            )
            for trial in self.trials
            if (trial.attack, trial.budget) == (attack, budget)
            for other in self.models
        }


def best_trade_offs(trials: Sequence[Trial], figure: str) -> tuple[Trial, ...]:
    """The Pareto front, least figure first: no other trial is as good in both and better in one."""
    points = [
        (value, trial.success, trial)
        for trial in trials
        if (value := trial.figures[figure]) is not None and trial.success is not None
    ]
    return tuple(
        trial
        for value, success, trial in sorted(points, key=lambda point: point[0])
        if not any(v <= value and s >= success and (v, s) != (value, success) for v, s, _ in points)
    )


def compare(
    models: Mapping[str, Model],
    attacks: Sequence[str],
    theory: Theory,
    threat: Threat,
    train: Dataset,
    attacked: Dataset,
    budgets: Sequence[Budget] = BUDGETS,
    progress: Progress = quiet,
    seed: int = 0,
) -> Comparison:
    pairs = list(product(models, attacks))
    skipped = tuple((name, one) for name, one in pairs if not listing(one).suits(models[name]))
    if not (pairs := [pair for pair in pairs if pair not in skipped]) or not budgets:
        raise DomconError(
            "There is nothing to compare. Choose a budget, a model and an attack that suits it: "
            'all but "aware" need a model with gradients.'
        )
    progress(0.0, "Comparing attacks")
    if (labels := attacked.labels) is None:
        raise DomconError("Comparing attacks needs a label column.")
    yardstick = Yardstick(train, theory)
    plain = Arena.of(models[pairs[0][0]], theory, threat, train, attacked, seed)
    correct = {name: replace(plain, model=one).standing for name, one in models.items()}
    trials: list[Trial] = []
    total = len(pairs) * len(budgets)
    for budget in budgets:
        starting = part(progress, len(trials) / total, len(trials) / total)
        arena = plain.with_reach(_at(threat, budget).reach(train, attacked, starting))
        for name, attack in pairs:
            within = partial(_naming, nth(progress, len(trials), total), models[name])
            records = decoded(attack, replace(arena, model=models[name]), progress=within)
            predictions = {other: one.predict(records) for other, one in models.items()}
            fools = {other: correct[other] & arena.fooled(predictions[other]) for other in models}
            won, by_row = fools[name], yardstick.measure(attacked, records)
            trial = Trial(
                name,
                attack,
                budget,
                records,
                np.column_stack([by_row[figure.name] for figure in FIGURES]),
                predictions,
                fools,
                success=_share(won, correct[name]),
                success_of_all=float(arena.fooled(predictions[name]).mean()),
                figures=summarise(by_row, won),
                changes=changed(attacked.rows, records)[won].sum(axis=0) / max(won.sum(), 1),
            )
            trials.append(trial)
    axes = tuple(models), tuple(attacks), tuple(budgets)
    originals = attacked.rows, labels, attacked.source_rows
    return Comparison(*axes, *originals, correct, tuple(trials), skipped)


def _naming(progress: Progress, model: Model, done: float, message: str) -> None:
    progress(done, f"{message}: {model.name}")


def _at(threat: Threat, budget: Budget) -> Threat:
    if budget is not None:
        return replace(threat, scale=threat.scale * budget)
    free = replace(
        threat,
        share=None,
        max_features=None,
        max_categories=None,
        class_bounds=False,
        max_cost=None,
    )
    return free.with_limits(*(limit.with_change(None) for limit in threat.limits))


def _share(some: np.ndarray, among: np.ndarray) -> float | None:
    return float(some[among].mean()) if among.any() else None
