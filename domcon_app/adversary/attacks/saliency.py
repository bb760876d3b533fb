"""Attacks that move one feature a step: the most salient one that can still move."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.attacks.base import Attack
from domcon_app.adversary.attacks.gradients import Objective, margin, may_win, saliency, slopes
from domcon_app.adversary.attacks.steps import enforced, may_change, step_lengths, towards
from domcon_app.adversary.results import AttackSettings
from domcon_app.common.progress import Progress, part
from domcon_app.theory.reach import changed


@dataclass(frozen=True)
class Csp(Attack):
    """The constrained saliency projection (Sheatsley et al., 2021). The driver projects."""

    steps: int = 20

    def propose(
        self, arena: Arena, settings: AttackSettings, progress: Progress
    ) -> Iterator[np.ndarray]:
        steps, everyone = settings.steps or self.steps, np.arange(len(arena))
        walk = _Walk(arena, settings.step_size, saliency)
        for step in range(steps):
            progress(step / steps, "")
            before = walk.rows.copy()
            walk.step(everyone)
            if settings.enforce:
                within = part(progress, step / steps, (step + 1) / steps)
                mended = enforced(arena, settings, before, walk.rows, within)
                # A move that the rules undid would only be tried again and again.
                walk.lengths[changed(before, walk.rows) & changed(walk.rows, mended)] = 0.0
                walk.rows = mended
            yield walk.rows.copy()


@dataclass(frozen=True)
class Jsma(Attack):
    """The saliency map attack (Papernot et al., 2016): a row stops once its record fools."""

    steps: int = 100
    step_size: float = 0.1

    def propose(
        self, arena: Arena, settings: AttackSettings, progress: Progress
    ) -> Iterator[np.ndarray]:
        walk = _Walk(arena, self.step_size, margin)
        walk.lengths = np.maximum(walk.lengths, [one.step for one in arena.schema.features])
        active = np.flatnonzero(may_win(arena) & ~arena.fooled(arena.model.predict(arena.rows)))
        for step in range(self.steps):
            progress(step / self.steps, "")
            if active.size and (active := walk.step(active)).size:
                moving = arena.take(active)
                records = moving.reach.snap(walk.rows[active])
                active = active[~moving.fooled(arena.model.predict(records))]
        yield walk.rows


class _Walk:
    """Where each row has got to, and how far each of its features goes in a step."""

    def __init__(self, arena: Arena, step_size: float | None, objective: Objective) -> None:
        self.arena, self.objective, self.even = arena, objective, step_size is not None
        self.rows = arena.rows.copy()
        self.lengths = step_lengths(arena, step_size, share=1.0)
        self.heading = np.zeros(self.rows.shape, dtype=np.int8)

    def step(self, index: np.ndarray) -> np.ndarray:
        """Move these rows; return those of them that could."""
        arena, rows, lengths = self.arena.take(index), self.rows[index], self.lengths[index]
        slope, categorical = slopes(arena, rows, self.objective), arena.schema.categorical
        heading = np.sign(slope.end - rows)
        # Turning back halves the step, or a row would swing across one ridge for ever.
        lengths = np.where(heading * self.heading[index] < 0, lengths / 2, lengths)
        moved = towards(rows, slope.end, lengths)
        size = np.where(categorical, 1.0, np.abs(moved - rows) / arena.model.encoding.scale)
        # Steps that suit each feature's reach differ in length, so slope alone would mislead.
        merit = slope.rate if self.even else slope.rate * size
        merit = np.where(may_change(arena.reach, rows) & changed(rows, moved), merit, 0.0)
        able = np.flatnonzero(merit.max(axis=1) > 0)
        feature = merit[able].argmax(axis=1)
        local, cell = (able, feature), (index[able], feature)
        self.rows[cell], self.heading[cell] = moved[local], heading[local]
        # A category has no half step, so it moves once.
        self.lengths[cell] = np.where(categorical[feature], 0.0, lengths[local])
        return index[able]
