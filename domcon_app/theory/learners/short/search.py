"""The search over a table's rows, held to the budget by cross-validation."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from domcon_app.common.progress import Progress, part
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Schema
from domcon_app.theory.grid import Grid
from domcon_app.theory.learners.domain import domain_entries
from domcon_app.theory.learners.formulas import find_formulas
from domcon_app.theory.learners.short.choose import RuleChoice, choose
from domcon_app.theory.learners.short.shadows import Shadows
from domcon_app.theory.learners.short.shuffle import shuffled
from domcon_app.theory.learners.short.thresholds import with_thresholds
from domcon_app.theory.learners.short.wide import feature_groups
from domcon_app.theory.learners.tuning import TUNING
from domcon_app.theory.rule import Formula
from domcon_app.theory.theory import LearnSettings, check_rows

# So many rejected rows never cost a strong rule: in a small table, one is already past 1%.
ODD_ROWS = 2
THRESHOLD_ROWS = 40_000
# No rule over several features can be significant in fewer rows.
LEAST_ROWS = 10


class Candidates(NamedTuple):
    schema: Schema
    """With the edges that the search added."""
    formulas: list[Formula]
    choices: list[RuleChoice]
    rejected: float | None
    """The share of new rows that they and the one-feature rules would reject."""
    rows: int
    """How many rows they were found on. Others may break them."""


def search(data: Dataset, settings: LearnSettings, progress: Progress) -> Candidates:
    """The rules over several features of binned rows."""
    if len(data) < LEAST_ROWS:
        return Candidates(data.schema, [], [], None, len(data))
    data = replace(data, ignored=None).take(shuffled(data.rows, settings.seed))
    formulas = find_formulas(data, settings.seed, part(progress, 0, 0.25))
    shadows = Shadows(formulas, data)
    groups = feature_groups(data.schema, data.rows, shadows.copies, part(progress, 0.25, 0.27))
    data = _with_thresholds(data, groups, set(dict(settings.edges)), part(progress, 0.27, 0.33))
    searching = part(progress, 0.33, 1)
    if len(data) >= TUNING.one_search_rows:
        held = np.arange(len(data)) >= len(data) - 2 * TUNING.enough_held_out
        train = data.take(~held)
        chosen = _choices(train, groups, shadows, settings, searching)
        strongest = _strongest_broken(
            chosen, train, data.take(held), settings.budget, part(progress, 1, 1)
        )
    else:
        train = data
        folds = min(TUNING.folds, math.ceil(TUNING.enough_held_out * TUNING.folds / len(data)))
        last = folds / (folds + 1)
        strongest = _cross_validated(
            data, folds, groups, shadows, settings, part(searching, 0, last)
        )
        chosen = _choices(data, groups, shadows, settings, part(searching, last, 1))
    cut = _cut(strongest, settings.budget)
    kept = [choice for choice in chosen if choice.near or choice.strength > cut]
    return Candidates(data.schema, formulas, kept, float((strongest > cut).mean()), len(train))


def _cross_validated(
    data: Dataset,
    folds: int,
    groups: list[list[int]],
    shadows: Shadows,
    settings: LearnSettings,
    progress: Progress,
) -> np.ndarray:
    strongest = []
    for fold in range(folds):
        held = np.arange(len(data)) * TUNING.folds // len(data) == TUNING.folds - 1 - fold
        train, step = data.take(~held), part(progress, fold / folds, (fold + 1) / folds)
        chosen = _choices(train, groups, shadows, replace(settings, near_rules=0), step)
        strongest.append(
            _strongest_broken(chosen, train, data.take(held), settings.budget, part(step, 1, 1))
        )
    return np.concatenate(strongest)


def _with_thresholds(
    data: Dataset, groups: list[list[int]], fixed: set[str], progress: Progress
) -> Dataset:
    features = list(data.schema.features)
    for group, step in zip(groups, _steps(groups, progress), strict=True):
        cut_features = with_thresholds(
            [features[p] for p in group], data.rows[:THRESHOLD_ROWS].T[group], fixed, step
        )
        for position, feature in zip(group, cut_features, strict=True):
            features[position] = feature
    return replace(data, schema=replace(data.schema, features=tuple(features)))


def _steps(groups: list[list[int]], progress: Progress) -> list[Progress]:
    ends = np.cumsum([0, *map(len, groups)]) / max(1, sum(map(len, groups)))
    return [part(progress, ends[number], ends[number + 1]) for number in range(len(groups))]


def _choices(
    data: Dataset,
    groups: list[list[int]],
    shadows: Shadows,
    settings: LearnSettings,
    progress: Progress,
) -> list[RuleChoice]:
    chosen: list[RuleChoice] = []
    for group, step in zip(groups, _steps(groups, progress), strict=True):
        schema = Schema(tuple(data.schema.features[position] for position in group))
        own = replace(data, schema=schema, rows=data.rows.T[group].T)
        chosen += choose(own, len(data.schema), shadows, settings, step)
    chosen.sort(key=lambda choice: -choice.strength)
    near = [choice for choice in chosen if choice.near][: TUNING.most_rules]
    return [choice for choice in chosen if not choice.near][: TUNING.most_rules] + near


def _strongest_broken(
    chosen: list[RuleChoice], train: Dataset, held: Dataset, budget: float, progress: Progress
) -> np.ndarray:
    """[held-out row]: the strength of the strongest rule that it breaks, or 0.

    One-feature rules are never dropped for the budget, so they count as infinitely strong.
    """
    strengths = {choice.rule: choice.strength for choice in chosen if not choice.near}
    domain = domain_entries(train, progress, budget)
    strengths |= {entry.rule: math.inf for entry in domain if entry.enforced}
    check = check_rows(Grid(list(strengths), held.schema), held.rows, progress)
    strongest = np.zeros(len(held))
    by_rule = np.array([strengths[rule] for rule in check.rules])
    np.maximum.at(strongest, check.row_index, by_rule[check.rule_index])
    return strongest


def _cut(strongest: np.ndarray, budget: float) -> float:
    """The strength that a rule must pass to be kept, given what each held-out row broke.

    Dropping the rules up to some strength lets through the rows that broke nothing stronger. Weak
    rules are dropped until the rejected rows are well under the budget. Strong ones are dropped
    only if they alone reject more than the budget.
    """
    allowed = budget * len(strongest)
    avoidable = np.append(np.sort(strongest[np.isfinite(strongest)])[::-1], 0.0)
    unavoidable = int(np.isinf(strongest).sum())
    safe = int(TUNING.aim * allowed) - unavoidable
    tolerated = min(max(ODD_ROWS, int(allowed) - unavoidable), len(avoidable) - 1)
    return float(min(avoidable[max(0, safe)], max(TUNING.strong, avoidable[tolerated])))
