"""The search over a table's rows, held to the budget by cross-validation."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from domcon_app.common.progress import Progress, nth, part
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Schema
from domcon_app.theory.learners.formulas import find_formulas
from domcon_app.theory.learners.grades import strata_of
from domcon_app.theory.learners.short.budget import HeldOut
from domcon_app.theory.learners.short.candidate import RuleChoice
from domcon_app.theory.learners.short.choose import choose
from domcon_app.theory.learners.short.known_formulas import KnownFormulas
from domcon_app.theory.learners.short.thresholds import with_thresholds
from domcon_app.theory.learners.short.wide import feature_groups
from domcon_app.theory.learners.shuffle import shuffled
from domcon_app.theory.learners.tuning import TUNING
from domcon_app.theory.rule import Formula
from domcon_app.theory.theory import LearnSettings, Provenance


class Candidates(NamedTuple):
    schema: Schema
    """With the edges that the search added."""
    formulas: list[Formula]
    choices: list[RuleChoice]
    rejected: Provenance
    """Holds the shares of new rows that they and the one-feature rules would reject."""
    rows: int
    """How many rows they were found on. Others may break them."""


def search(data: Dataset, settings: LearnSettings, progress: Progress) -> Candidates:
    """The rules over several features of binned rows."""
    if len(data) < TUNING.least_search_rows:
        return Candidates(data.schema, [], [], Provenance(), len(data))
    order = shuffled(data.rows, settings.seed)
    data, strata = replace(data, ignored=None).take(order), strata_of(data)[order]
    formulas = find_formulas(data, settings.seed, part(progress, 0, 0.25))
    known = KnownFormulas(formulas, data)
    groups = feature_groups(data.schema, data.rows, known.copies, part(progress, 0.25, 0.27))
    data = _with_thresholds(data, groups, set(dict(settings.edges)), part(progress, 0.27, 0.33))
    task, searching = _Task(data, strata, groups, known), part(progress, 0.33, 1)
    seen = len(data)
    if len(data) >= TUNING.one_search_rows:
        seen -= TUNING.one_search_held_out
        chosen, held = task.tested(np.arange(len(data)) >= seen, settings, searching)
    else:
        folds = min(TUNING.folds, math.ceil(TUNING.enough_held_out * TUNING.folds / len(data)))
        fold_of = TUNING.folds - 1 - np.arange(len(data)) * TUNING.folds // len(data)
        *steps, last = (nth(searching, number, folds + 1) for number in range(folds + 1))
        quick = replace(settings, near_rules=0)
        parts = [task.tested(fold_of == fold, quick, step)[1] for fold, step in enumerate(steps)]
        held = HeldOut(*map(np.concatenate, zip(*parts, strict=True)))
        chosen = task.choices(data, strata, settings, last)
    cut = held.cut(settings.budget)
    kept = [choice for choice in chosen if choice.near or choice.strength > cut]
    return Candidates(data.schema, formulas, kept, _rejected(held, cut, data), seen)


@dataclass(frozen=True)
class _Task:
    data: Dataset
    strata: np.ndarray
    groups: list[list[int]]
    known: KnownFormulas

    def tested(
        self, held: np.ndarray, settings: LearnSettings, progress: Progress
    ) -> tuple[list[RuleChoice], HeldOut]:
        """The rules of the rows that are not held out, and how they fare on those that are."""
        train, test = self.data.take(~held), self.data.take(held)
        chosen = self.choices(train, self.strata[~held], settings, progress)
        return chosen, HeldOut.of(chosen, train, test, settings.budget, part(progress, 1, 1))

    def choices(
        self, data: Dataset, strata: np.ndarray, settings: LearnSettings, progress: Progress
    ) -> list[RuleChoice]:
        chosen: list[RuleChoice] = []
        steps = _steps(list(map(len, self.groups)), progress)
        for group, step in zip(self.groups, steps, strict=True):
            schema, rows = data.schema.narrowed(data.rows, (data.schema.names[at] for at in group))
            own = replace(data, schema=schema, rows=rows)
            chosen += choose(own, strata, len(data.schema), self.known, settings, step)
        chosen.sort(key=lambda choice: -choice.strength)
        near = [choice for choice in chosen if choice.near][: TUNING.most_rules]
        return [choice for choice in chosen if not choice.near][: TUNING.most_rules] + near


def _rejected(held: HeldOut, cut: float, data: Dataset) -> Provenance:
    rejected, by_class = held.strength > cut, []
    for number, name in enumerate(data.schema.classes if data.labels is not None else ()):
        own = rejected[held.classes == number]
        share = float((own if len(own) else rejected).mean())
        by_class.append((name, int(np.count_nonzero(data.labels == number)), share))
    return Provenance(
        expected_rejected=float(rejected.mean()),
        laws_rejected=float((held.law_strength > cut).mean()),
        class_rejected=tuple(by_class),
    )


def _with_thresholds(
    data: Dataset, groups: list[list[int]], fixed: set[str], progress: Progress
) -> Dataset:
    features = list(data.schema.features)
    for group, step in zip(groups, _steps(list(map(len, groups)), progress), strict=True):
        columns = data.rows[: TUNING.threshold_rows].T[group]
        cut = with_thresholds([features[p] for p in group], columns, fixed, step)
        for position, feature in zip(group, cut, strict=True):
            features[position] = feature
    return replace(data, schema=replace(data.schema, features=tuple(features)))


def _steps(sizes: list[int], progress: Progress) -> list[Progress]:
    ends = np.cumsum([0, *sizes]) / max(1, sum(sizes))
    return [part(progress, ends[number], ends[number + 1]) for number in range(len(sizes))]
