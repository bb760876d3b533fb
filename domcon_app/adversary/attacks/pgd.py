"""Attacks that follow the sign of the gradient in every feature at once."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.attacks.base import Attack
from domcon_app.adversary.attacks.gradients import (
    SlopeFinder,
    Slopes,
    cross_entropy,
    losses,
    slopes,
)
from domcon_app.adversary.attacks.steps import enforced, most_useful, step_lengths, towards
from domcon_app.adversary.results import AttackSettings
from domcon_app.common.progress import Progress, nth
from domcon_app.theory.reach import changed


@dataclass(frozen=True)
class Pgd(Attack):
    """Projected gradient descent (Madry et al., 2018)."""

    steps: int = 10
    travel: float = 2.5
    """With no step size given, all the steps together are this many times a feature's reach."""

    def propose(
        self, arena: Arena, settings: AttackSettings, progress: Progress
    ) -> Iterator[np.ndarray]:
        steps = settings.steps or self.steps
        lengths = step_lengths(arena, settings.step_size, self.travel / steps)
        finder = SlopeFinder(arena, cross_entropy)
        rows = _start(arena, settings, finder.free)
        for step in range(steps):
            progress(step / steps, "")
            slope = finder.at(rows)
            moved = _within_limits(slope, towards(rows, slope.end, lengths))
            if finder.categories.size:
                moved = _unless_worse(arena, rows, moved)
            if settings.enforce:
                moved = enforced(arena, settings, rows, moved, nth(progress, step, steps))
            yield (rows := moved)


@dataclass(frozen=True)
class Fgsm(Attack):
    """The fast gradient sign method (Goodfellow et al., 2015): one step, all the way."""

    def propose(
        self, arena: Arena, settings: AttackSettings, progress: Progress
    ) -> Iterator[np.ndarray]:
        progress(0.0, "")
        slope = slopes(arena, arena.rows, cross_entropy)
        yield _within_limits(slope, slope.end)


def _start(arena: Arena, settings: AttackSettings, free: np.ndarray) -> np.ndarray:
    """The middle of each number's reach, which is the mean of the usual random start. A value at
    the end of its range, such as 0, is often a local optimum that the gradient never leaves.

    Where steps have a set size, or must keep the rules or a limit, the start is the row itself.
    """
    reach = arena.reach
    if settings.step_size is not None or settings.enforce or reach.max_features is not None:
        return arena.rows
    return np.where(free & ~arena.schema.categorical, reach.low / 2 + reach.high / 2, arena.rows)


def _within_limits(slope: Slopes, moved: np.ndarray) -> np.ndarray:
    """Where only so many features may change, those of least benefit go back."""
    reach = slope.arena.reach
    if reach.max_features is None and not reach.max_categories:
        return moved
    return np.where(most_useful(reach, slope.benefit), moved, reach.origin)


def _unless_worse(arena: Arena, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """A change of category is a long jump, which the gradient may misjudge. Where it loses
    ground only the numbers move, or the row would swing between two categories."""
    categorical = arena.schema.categorical
    jumped = np.flatnonzero(changed(before[:, categorical], after[:, categorical]).any(axis=1))
    if jumped.size:
        some = arena.take(jumped)
        stayed = np.where(categorical, before[jumped], after[jumped])
        # Under a limit on features, the old categories and the new numbers may be too many.
        crowded = changed(some.rows, stayed).sum(axis=1) > (arena.reach.max_features or np.inf)
        stayed[crowded] = before[jumped[crowded]]
        worse = losses(some, after[jumped]) < losses(some, stayed)
        after[jumped[worse]] = stayed[worse]
    return after
