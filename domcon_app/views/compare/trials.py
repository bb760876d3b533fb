"""A comparison as its page shows it: the trial in view, and what each mark, bar and cell picks."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from domcon_app.adversary.compare import Budget, Comparison, Trial, best_trade_offs, budget_title
from domcon_app.adversary.imperceptibility import FIGURES, Figure
from domcon_app.common.wording import counted, percent
from domcon_app.study import stages
from domcon_app.study.workspace import Workspace
from domcon_app.views.columns import ViewColumn
from domcon_app.views.scales import Scale
from domcon_app.views.selection import Rows, Selection, keys_of_test_rows
from domcon_app.views.titles import attack_title, figure_text, model_title

# An axis turns logarithmic once its largest figure is this many times the least.
SPREAD = 12
# So that all the figures fit side by side in a small window.
SHORT_TITLES = {"l1": "Total (L1)", "linf": "Largest (L∞)", "mahalanobis": "From typical"}


def feature_names(work: Workspace) -> Sequence[str]:
    """Those of a comparison's rows. Once it is out of date, its table may be gone."""
    if work.table is not None:
        return work.table.schema.names
    return [f"feature {at + 1}" for at in range(work.result(stages.COMPARISON).rows.shape[1])]


def model_initials(name: str) -> str:
    """MLP, LR, RF: for the sides of a matrix."""
    letters = name if len(name) <= 3 else "".join(word[0] for word in model_title(name).split())
    return letters.upper()


def initials_key(models: Sequence[str]) -> list[str]:
    pairs = ((model_initials(name), model_title(name)) for name in models)
    return [f"{initials}: {title}" for initials, title in pairs if initials != title]


def valid_success(trial: Trial) -> float | None:
    """Of the rows classified right, the share turned wrong by a record that breaks no rule."""
    return trial.success and trial.success * (1 - (trial.figures["interdependency"] or 0))


@dataclass(frozen=True, eq=False)
class Pick:
    """A trial's successes: all, those that change a feature, or those that fool another model."""

    comparison: Comparison
    trial: Trial
    names: Sequence[str] = ()
    """Of the features."""
    feature: int | None = None
    sent_to: str | None = None

    def moved(self, **parts: Any) -> "Pick":
        """The whole of the trial with another `model`, `attack` or `budget`."""
        trial = self.trial
        here = Selection(model=trial.model, attack=trial.attack, budget=trial.budget)
        return pick_of(self.comparison, replace(here, **parts), self.names)

    def stepped(self, budgets: int, attacks: int) -> "Pick":
        return self.moved(
            budget=neighbour(self.comparison.budgets, self.trial.budget, budgets),
            attack=neighbour(list(self.attacks), self.trial.attack, attacks),
        )

    @property
    def models(self) -> dict[str, str]:
        """Those that some attack suits."""
        return {one.model: model_title(one.model) for one in self.comparison.trials}

    @property
    def attacks(self) -> dict[str, str]:
        return {one.attack: attack_title(one.attack) for one in self.side_by_side}

    @property
    def budgets(self) -> dict[Budget, str]:
        return {budget: budget_title(budget) for budget in self.comparison.budgets}

    @property
    def side_by_side(self) -> list[Trial]:
        """Each attack on this model at this budget."""
        here = self.trial.model, self.trial.budget
        return [one for one in self.comparison.trials if (one.model, one.budget) == here]

    @property
    def source_models(self) -> list[str]:
        """The models that the attack in view suits."""
        comparison = self.comparison
        return [one for one in comparison.models if comparison.sweep(one, self.trial.attack)]

    @property
    def feature_name(self) -> str | None:
        return None if self.feature is None else self.names[self.feature]

    @property
    def changes(self) -> list[tuple[str, float]]:
        """The features that the successes change, with their shares, the most often first."""
        shares = self.trial.changes
        order = np.argsort(-shares, kind="stable")
        return [(self.names[at], shares[at]) for at in order if shares[at] > 0]

    @property
    def positions(self) -> np.ndarray:
        if self.sent_to is None:
            return self.comparison.examples(self.trial, self.feature)
        return np.flatnonzero(self.trial.fooled & self.trial.fools[self.sent_to])

    def text(self) -> str:
        trial, count, correct = self.trial, len(self.positions), self.comparison.correct
        if self.sent_to is not None:
            among, other = trial.fooled & correct[self.sent_to], model_title(self.sent_to)
            what = f"also fool {other}"
        elif self.feature is not None:
            among, what = trial.fooled, f"change {self.feature_name}"
        else:
            among, what = correct[trial.model], "fooled"
        noun = "row" if self.sent_to is None and self.feature is None else "successful record"
        share = f" ({percent(count / among.sum())})" if among.any() else ""
        return (
            f"{attack_title(trial.attack)} on {model_title(trial.model)} · "
            f"{budget_title(trial.budget)}: {count:,} of {counted(among.sum(), noun)} {what}{share}"
        )

    def selection(self) -> Selection:
        trial, feature = self.trial, self.feature_name
        about = f"whose records fool {model_title(self.sent_to or trial.model)}"
        about += f" and change {feature}" * (feature is not None)
        keys = keys_of_test_rows(self.comparison.source_rows[self.positions])
        return Selection(
            rows=Rows.keyed(keys, about),
            feature=feature,
            attack=trial.attack,
            model=trial.model,
            budget=trial.budget,
            sent_to=self.sent_to,
        )


def pick_of(comparison: Comparison, selection: Selection, names: Sequence[str] = ()) -> Pick:
    """The trial that is nearest to what is selected."""
    trial = max(
        comparison.trials,
        key=lambda one: (
            one.model == selection.model,
            one.attack == selection.attack,
            one.budget == selection.budget,
        ),
    )
    if trial.model != selection.model:
        return Pick(comparison, trial, names)
    if selection.sent_to in comparison.models:
        return Pick(comparison, trial, names, sent_to=selection.sent_to)
    feature = names.index(selection.feature) if selection.feature in names else None
    return Pick(comparison, trial, names, feature)


def neighbour(among: Sequence[Any], here: Any, steps: int) -> Any:
    """It stops at the ends of the list."""
    return among[min(max(among.index(here) + steps, 0), len(among) - 1)]


@dataclass(frozen=True, eq=False)
class Mark:
    trial: Trial
    value: float
    success: float
    best: bool
    """No other attack or budget is as good in both and better in one."""


def marks(pick: Pick, figure: Figure) -> list[Mark]:
    """The trials on the model in view. One that fooled it never has no figure, and so no mark."""
    trials = [one for one in pick.comparison.trials if one.model == pick.trial.model]
    best = best_trade_offs(trials, figure.name)
    return [
        Mark(trial, value, trial.success, trial in best)
        for trial in trials
        if (value := trial.figures[figure.name]) is not None and trial.success is not None
    ]


def scale_for(shown: Sequence[Mark], figure: Figure) -> Scale:
    values = [mark.value for mark in shown if mark.value > 0]
    if figure.flag or not values or max(values) < SPREAD * min(values):
        return Scale()
    return Scale(max(min(values), max(values) / 1000))


def trial_columns(trials: Sequence[Trial]) -> list[ViewColumn]:
    """The best of each column is tinted: the most success, and the least of each figure."""

    def column(figure: Figure, values: Sequence[float | None], best: Any) -> ViewColumn:
        numbers = np.array(values, dtype=float)
        known = numbers[~np.isnan(numbers)]
        top = best(known) if np.unique(known).size > 1 else None
        return ViewColumn(
            textwrap.fill(SHORT_TITLES.get(figure.name, figure.title), 9, break_long_words=False),
            numbers,
            lambda row: figure_text(figure, values[row]),
            f"{figure.title}. {figure.explanation}",
            mark=lambda row: "good" if numbers[row] == top else None,
            stretch=True,
        )

    success = Figure("", "Success", "Of the rows classified right, the share turned wrong.", True)
    valid = Figure("", "Valid success", "The same, counting only records that break no rule.", True)
    return [
        ViewColumn(
            "Attack", [attack_title(trial.attack) for trial in trials], tip="Attack", width=100
        ),
        column(success, [trial.success for trial in trials], np.max),
        column(valid, [valid_success(trial) for trial in trials], np.max),
        *(column(one, [trial.figures[one.name] for trial in trials], np.min) for one in FIGURES),
    ]


def summary(comparison: Comparison) -> str:
    text = (
        f"{counted(len(comparison.attacks), 'attack')} on"
        f" {counted(len(comparison.models), 'model')} · {counted(len(comparison.rows), 'row')}"
    )
    if lacking := dict.fromkeys(model_title(model) for model, _ in comparison.skipped):
        text += f" · attacks that need gradients skip {', '.join(lacking)}"
    return text
