"""The search over a table's rows, held to the budget by cross-validation."""

import math
from dataclasses import replace

import numpy as np

from domcon_app.common.progress import Progress, part
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Schema
from domcon_app.theory.grid import Grid
from domcon_app.theory.learners.domain import domain_entries
from domcon_app.theory.learners.short.choose import Choice, choose
from domcon_app.theory.learners.short.groups import feature_groups
from domcon_app.theory.theory import LearnSettings, check_rows

FOLDS = 5
# Folds are run until this many rows were held out, which measures a share of 1% to a tenth.
ENOUGH_HELD_OUT = 8_000
MOST_RULES = 1_000
# A rule this strong catches a whole feature's corruptions for each real row that it risks.
STRONG = 1.0
# No rule over several features can be significant in fewer rows.
LEAST_ROWS = 10


def search(
    data: Dataset, settings: LearnSettings, progress: Progress
) -> tuple[list[Choice], float | None]:
    """The rules over several features of binned rows, and the share of new rows they would reject."""
    if len(data) < LEAST_ROWS:
        return [], None
    rng = np.random.default_rng(settings.seed)
    data = replace(data, ignored=None).take(rng.permutation(len(data)))
    folds = min(FOLDS, math.ceil(ENOUGH_HELD_OUT * FOLDS / len(data)))
    blame = []
    for fold in range(folds):
        held = np.arange(len(data)) % FOLDS == fold
        step = part(progress, fold / (folds + 1), (fold + 1) / (folds + 1))
        blame.append(_blame(data.take(~held), data.take(held), settings.budget, rng, step))
    strongest = np.concatenate(blame)
    cut = _cut(strongest, settings.budget)
    chosen = _choices(data, settings.near_rules, rng, part(progress, folds / (folds + 1), 1))
    return [c for c in chosen if c.near or c.strength > cut], float((strongest > cut).mean())


def _choices(
    data: Dataset, near_rules: int, rng: np.random.Generator, progress: Progress
) -> list[Choice]:
    groups = feature_groups(data.schema, data.rows, part(progress, 0, 0.05))
    ends = np.cumsum([0] + [len(group) for group in groups])
    shares = 0.05 + 0.95 * ends / max(1, ends[-1])
    chosen: list[Choice] = []
    for number, group in enumerate(groups):
        schema = Schema(tuple(data.schema.features[position] for position in group))
        step = part(progress, shares[number], shares[number + 1])
        chosen += choose(schema, data.rows.T[group].T, len(data.schema), near_rules > 0, rng, step)
    chosen.sort(key=lambda choice: -choice.strength)
    near = [choice for choice in chosen if choice.near][:near_rules]
    return [choice for choice in chosen if not choice.near][:MOST_RULES] + near


def _blame(
    train: Dataset, held: Dataset, budget: float, rng: np.random.Generator, progress: Progress
) -> np.ndarray:
    """[held-out row]: the strength of the strongest rule it breaks, of those learned without it."""
    strengths = {choice.rule: choice.strength for choice in _choices(train, 0, rng, progress)}
    domain = domain_entries(train, part(progress, 1, 1), budget)
    strengths |= {entry.rule: math.inf for entry in domain if entry.enforced}
    check = check_rows(Grid(list(strengths), held.schema), held.rows)
    strongest = np.zeros(len(held))
    by_rule = np.array([strengths[rule] for rule in check.rules])
    np.maximum.at(strongest, check.row_index, by_rule[check.rule_index])
    return strongest


def _cut(strongest: np.ndarray, budget: float) -> float:
    """The strength that a rule must pass.

    Weak rules stay only while the rejected rows are a standard error under the budget. Strong ones
    go only if they alone are clearly over it: in a small table, one odd row is already past 1%.
    """
    allowed = budget * len(strongest)
    ordered = np.append(np.sort(strongest)[::-1], 0.0)
    avoidable = ordered[np.isfinite(ordered)]
    safe = ordered[int((math.sqrt(allowed + 0.25) - 0.5) ** 2)]
    tolerated = avoidable[min(math.ceil(allowed + math.sqrt(allowed)), len(avoidable) - 1)]
    return float(min(safe, max(STRONG, tolerated)))
