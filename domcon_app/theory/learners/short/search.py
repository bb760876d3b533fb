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
from domcon_app.theory.learners.short.choose import STRONG, RuleChoice, choose
from domcon_app.theory.learners.short.groups import feature_groups
from domcon_app.theory.learners.short.shuffle import shuffled
from domcon_app.theory.learners.short.walls import with_walls
from domcon_app.theory.theory import LearnSettings, check_rows

FOLDS = 5
# Folds are run until this many rows were held out, which measures a share of 1% to a seventh.
ENOUGH_HELD_OUT = 5_000
# The budget is a ceiling, and both this measure and a new file's share are uncertain.
AIM = 0.6
# In a small table, one odd row is already past 1%.
ODD_ROWS = 2
# From here on, rules found without the held-out rows are as good as those of a second search.
ONE_SEARCH_ROWS = 60_000
WALL_ROWS = 40_000
MOST_RULES = 1_000
# No rule over several features can be significant in fewer rows.
LEAST_ROWS = 10


class Candidates(NamedTuple):
    schema: Schema
    """With the edges that the search added."""
    choices: list[RuleChoice]
    rejected: float | None
    """The share of new rows that they and the one-feature rules would reject."""
    rows: int
    """How many rows they were found on. Others may break them."""


def search(data: Dataset, settings: LearnSettings, progress: Progress) -> Candidates:
    """The rules over several features of binned rows."""
    if len(data) < LEAST_ROWS:
        return Candidates(data.schema, [], None, len(data))
    data = replace(data, ignored=None).take(shuffled(data.rows, settings.seed))
    groups = feature_groups(data.schema, data.rows, part(progress, 0, 0.02))
    data = _walled(data, groups, set(dict(settings.edges)), part(progress, 0.02, 0.1))
    searching = part(progress, 0.1, 1)
    if len(data) >= ONE_SEARCH_ROWS:
        held = np.arange(len(data)) >= len(data) - 2 * ENOUGH_HELD_OUT
        train = data.take(~held)
        chosen = _choices(train, groups, settings, searching)
        strongest = _blame(chosen, train, data.take(held), settings.budget, part(progress, 1, 1))
    else:
        train = data
        folds = min(FOLDS, math.ceil(ENOUGH_HELD_OUT * FOLDS / len(data)))
        last = folds / (folds + 1)
        strongest = _cross_validated(data, folds, groups, settings, part(searching, 0, last))
        chosen = _choices(data, groups, settings, part(searching, last, 1))
    cut = _cut(strongest, settings.budget)
    kept = [choice for choice in chosen if choice.near or choice.strength > cut]
    return Candidates(data.schema, kept, float((strongest > cut).mean()), len(train))


def _cross_validated(
    data: Dataset, folds: int, groups: list[list[int]], settings: LearnSettings, progress: Progress
) -> np.ndarray:
    blame = []
    for fold in range(folds):
        held = np.arange(len(data)) * FOLDS // len(data) == FOLDS - 1 - fold
        train, step = data.take(~held), part(progress, fold / folds, (fold + 1) / folds)
        chosen = _choices(train, groups, replace(settings, near_rules=0), step)
        blame.append(_blame(chosen, train, data.take(held), settings.budget, part(step, 1, 1)))
    return np.concatenate(blame)


def _walled(data: Dataset, groups: list[list[int]], fixed: set[str], progress: Progress) -> Dataset:
    features = list(data.schema.features)
    for group, step in zip(groups, _steps(groups, progress), strict=True):
        walled = with_walls(
            [features[p] for p in group], data.rows[:WALL_ROWS].T[group], fixed, step
        )
        for position, feature in zip(group, walled, strict=True):
            features[position] = feature
    return replace(data, schema=replace(data.schema, features=tuple(features)))


def _steps(groups: list[list[int]], progress: Progress) -> list[Progress]:
    ends = np.cumsum([0, *map(len, groups)]) / max(1, sum(map(len, groups)))
    return [part(progress, ends[number], ends[number + 1]) for number in range(len(groups))]


def _choices(
    data: Dataset, groups: list[list[int]], settings: LearnSettings, progress: Progress
) -> list[RuleChoice]:
    chosen: list[RuleChoice] = []
    for group, step in zip(groups, _steps(groups, progress), strict=True):
        schema = Schema(tuple(data.schema.features[position] for position in group))
        rows, with_near = data.rows.T[group].T, settings.near_rules > 0
        chosen += choose(schema, rows, len(data.schema), with_near, settings.seed, step)
    chosen.sort(key=lambda choice: -choice.strength)
    near = [choice for choice in chosen if choice.near][:MOST_RULES]
    return [choice for choice in chosen if not choice.near][:MOST_RULES] + near


def _blame(
    chosen: list[RuleChoice], train: Dataset, held: Dataset, budget: float, progress: Progress
) -> np.ndarray:
    """[held-out row]: the strength of the strongest rule it breaks, of those learned without it."""
    strengths = {choice.rule: choice.strength for choice in chosen if not choice.near}
    domain = domain_entries(train, progress, budget)
    strengths |= {entry.rule: math.inf for entry in domain if entry.enforced}
    check = check_rows(Grid(list(strengths), held.schema), held.rows, progress)
    strongest = np.zeros(len(held))
    by_rule = np.array([strengths[rule] for rule in check.rules])
    np.maximum.at(strongest, check.row_index, by_rule[check.rule_index])
    return strongest


def _cut(strongest: np.ndarray, budget: float) -> float:
    """The strength that a rule must pass.

    Weak rules stay only while the rejected rows are well under the budget. Strong ones go only if
    they alone are over it.
    """
    allowed = budget * len(strongest)
    avoidable = np.append(np.sort(strongest[np.isfinite(strongest)])[::-1], 0.0)
    unavoidable = int(np.isinf(strongest).sum())
    safe = int(AIM * allowed) - unavoidable
    tolerated = min(max(ODD_ROWS, int(allowed) - unavoidable), len(avoidable) - 1)
    return float(min(avoidable[max(0, safe)], max(STRONG, avoidable[tolerated])))
