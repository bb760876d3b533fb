"""How many held-out rows the rules reject, and which rules must go to keep that in the budget."""

import math
from typing import NamedTuple

import numpy as np

from domcon_app.common.progress import Progress
from domcon_app.data.dataset import Dataset
from domcon_app.theory.grid import Grid
from domcon_app.theory.learners.limits import graded_domain
from domcon_app.theory.learners.short.candidate import RuleChoice
from domcon_app.theory.learners.tuning import TUNING
from domcon_app.theory.theory import check_rows


class HeldOut(NamedTuple):
    """For each held-out row: the strength of the strongest rule and of the strongest law that it
    breaks, or 0, and its class."""

    strength: np.ndarray
    law_strength: np.ndarray
    classes: np.ndarray

    @classmethod
    def of(
        cls,
        chosen: list[RuleChoice],
        train: Dataset,
        held: Dataset,
        budget: float,
        progress: Progress,
    ) -> "HeldOut":
        """One-feature rules are never dropped for the budget, so they are infinitely strong."""
        rules = {one.rule: (one.strength, one.reason.law) for one in chosen if not one.near}
        for entry in graded_domain(train, progress, budget):
            if entry.origin == "learned":
                rules[entry.rule] = math.inf, entry.grade == "law"
        check = check_rows(Grid(list(rules), held.schema), held.rows, progress)
        strengths, laws = np.array([rules[rule] for rule in check.rules]).reshape(-1, 2).T
        strongest = np.zeros((2, len(held)))
        for own, by_rule in zip(strongest, (strengths, np.where(laws, strengths, 0)), strict=True):
            np.maximum.at(own, check.row_index, by_rule[check.rule_index])
        classes = np.zeros(len(held), int) if held.labels is None else held.labels
        return cls(strongest[0], strongest[1], classes)

    def cut(self, budget: float) -> float:
        """The strength that a rule must pass, for all rows and each sizeable class to be within
        the budget."""
        sizes = np.bincount(self.classes)
        least = max(TUNING.class_rows, TUNING.class_share * len(self.classes))
        classes = [self.strength[self.classes == one] for one in np.flatnonzero(sizes >= least)]
        cuts = [_least_strength(own, budget, TUNING.class_budget_fill) for own in classes]
        return max([_least_strength(self.strength, budget, TUNING.budget_fill), *cuts])


def _least_strength(strongest: np.ndarray, budget: float, budget_fill: float) -> float:
    """Dropping the rules up to some strength lets through the rows that broke nothing stronger.

    Weak rules are dropped until the rejected rows are well under the budget. Strong ones are
    dropped only if they alone reject more than the budget.
    """
    allowed = budget * len(strongest)
    avoidable = np.append(np.sort(strongest[np.isfinite(strongest)])[::-1], 0.0)
    unavoidable = int(np.isinf(strongest).sum())
    safe = int(budget_fill * allowed) - unavoidable
    tolerated = min(max(TUNING.tolerated_rows, int(allowed) - unavoidable), len(avoidable) - 1)
    return float(min(avoidable[max(0, safe)], max(TUNING.strong, avoidable[tolerated])))
