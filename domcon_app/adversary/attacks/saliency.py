"""Attacks that move one feature a step: the most salient one that can still move."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.attacks.base import Attack
from domcon_app.adversary.attacks.gradients import Objective, margin, saliency, slopes
from domcon_app.adversary.attacks.steps import enforced, may_change, step_lengths, towards
from domcon_app.adversary.results import AttackSettings
from domcon_app.common.progress import Progress, nth
from domcon_app.theory.reach import changed


@dataclass(frozen=True)
class Csp(Attack):
    """The constrained saliency projection (Sheatsley et al., 2021). The driver projects."""

    steps: int = 20

    def propose(
        self, arena: Arena, settings: AttackSettings, progress: Progress
    ) -> Iterator[np.ndarray]:
        steps, everyone = settings.steps or self.steps, np.arange(len(arena))
        lengths = step_lengths(arena, settings.step_size, share=1.0)
        # Steps that suit each feature's reach differ in length, so slope alone would mislead.
        by_slope = settings.step_size is not None
        stepper = _OneFeatureSteps(arena, saliency, lengths, by_slope)
        for step in range(steps):
            progress(step / steps, "")
            before = stepper.rows.copy()
            stepper.step(everyone)
            if settings.enforce:
                mended = enforced(arena, settings, before, stepper.rows, nth(progress, step, steps))
                # A move that the rules undid would only be tried again and again.
                stepper.lengths[changed(before, stepper.rows) & changed(stepper.rows, mended)] = 0.0
                stepper.rows = mended
            yield stepper.rows.copy()


@dataclass(frozen=True)
class Jsma(Attack):
    """The saliency map attack (Papernot et al., 2016): a row stops once its record fools."""

    steps: int = 100
    step_size: float = 0.1

    def propose(
        self, arena: Arena, settings: AttackSettings, progress: Progress
    ) -> Iterator[np.ndarray]:
        lengths = step_lengths(arena, self.step_size, share=1.0)
        lengths = np.maximum(lengths, [feature.step for feature in arena.schema.features])
        stepper = _OneFeatureSteps(arena, margin, lengths, by_slope=True)
        active = np.flatnonzero(arena.may_win & arena.standing)
        for step in range(self.steps):
            progress(step / self.steps, "")
            if active.size and (active := stepper.step(active)).size:
                moving = arena.take(active)
                records = moving.reach.snap(stepper.rows[active])
                active = active[~moving.fooled(arena.model.predict(records))]
        yield stepper.rows


class _OneFeatureSteps:
    """Where each row has got to, and how far each of its features goes in a step. The feature
    that moves is the one of greatest slope, or else the one whose step gains most."""

    def __init__(
        self, arena: Arena, objective: Objective, lengths: np.ndarray, by_slope: bool
    ) -> None:
        self.arena, self.objective, self.by_slope = arena, objective, by_slope
        self.rows, self.lengths = arena.rows.copy(), lengths
        self.heading = np.zeros(self.rows.shape, dtype=np.int8)
        self.step_share = np.ones(self.rows.shape)
        """The share of its length that a feature's step still has."""

    def step(self, index: np.ndarray) -> np.ndarray:
        """Move these rows; return those of them that could."""
        arena, rows, step_share = self.arena.take(index), self.rows[index], self.step_share[index]
        slope, categorical = slopes(arena, rows, self.objective), arena.schema.categorical
        heading = np.sign(slope.end - rows)
        # Turning back halves the step, or a row would swing across one ridge for ever.
        step_share = np.where(heading * self.heading[index] < 0, step_share / 2, step_share)
        moved = towards(rows, slope.end, step_share * self.lengths[index])
        size = np.where(categorical, 1.0, np.abs(moved - rows) / arena.model.encoding.scale)
        merit = slope.rate * (step_share if self.by_slope else size)
        merit = np.where(may_change(arena.reach, rows) & changed(rows, moved), merit, 0.0)
        able = np.flatnonzero(merit.max(axis=1) > 0)
        feature = merit[able].argmax(axis=1)
        local, cell = (able, feature), (index[able], feature)
        self.rows[cell], self.heading[cell] = moved[local], heading[local]
        self.step_share[cell] = step_share[local]
        # A category has no half step, so it moves once.
        self.lengths[cell] = np.where(categorical[feature], 0.0, self.lengths[cell])
        return index[able]
