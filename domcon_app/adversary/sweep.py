"""Robust accuracy against the attacker's budget, with the theory and without it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.search import break_rows
from domcon_app.adversary.threat import Threat
from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, nth, part, quiet, saying
from domcon_app.data.dataset import Dataset
from domcon_app.models.model import Model
from domcon_app.theory.reach import Reach, changed
from domcon_app.theory.theory import Theory

SCALES = (0.0, 0.25, 0.5, 1.0, 2.0, 4.0)
# Each point builds on the last, so it needs only a share of the work of a whole attack.
EFFORT = 0.15
MESSAGE = "Attacking with smaller and larger budgets"


@dataclass(frozen=True, eq=False)
class Sweep:
    """A row that is broken at one point is broken at all later ones, and without the theory."""

    scales: np.ndarray
    """[point], rising: what the threat's largest changes were multiplied by."""
    correct: np.ndarray
    """[row]: not lost before any attack. Only such rows count as broken."""
    broken: np.ndarray
    """[point, row]"""
    broken_without: np.ndarray
    """[point, row]: by an attacker who need not keep the rules."""
    found: np.ndarray
    """The record that broke each row at a scale of at most 1; the row itself where none did."""
    found_without: np.ndarray
    """Likewise, by the attacker who is blind to the rules. These keep the threat only."""

    @property
    def finds(self) -> tuple[np.ndarray, np.ndarray]:
        """Which rows were broken validly within the threat itself, and their records."""
        return np.logical_or.reduce(self.broken[self.scales <= 1]), self.found

    @property
    def finds_without(self) -> tuple[np.ndarray, np.ndarray]:
        return np.logical_or.reduce(self.broken_without[self.scales <= 1]), self.found_without

    @property
    def accuracy(self) -> np.ndarray:
        """[point]: the share of the rows that are classified right and not broken."""
        return (self.correct & ~self.broken).mean(axis=1)

    @property
    def accuracy_without(self) -> np.ndarray:
        return (self.correct & ~self.broken_without).mean(axis=1)


def budget_sweep(
    model: Model,
    theory: Theory,
    threat: Threat,
    train: Dataset,
    attacked: Dataset,
    scales: Sequence[float] = SCALES,
    progress: Progress = quiet,
    known: tuple[np.ndarray, np.ndarray] | None = None,
    seed: int = 0,
) -> Sweep:
    """`known` is which rows the attacks have broken, and their records: at scale 1 the sweep has
    those and perhaps a few more."""
    ordered = np.unique(np.asarray(scales, dtype=float))
    if not ordered.size or not len(attacked):
        raise DomconError("A sweep over the budget needs at least one budget and one row.")
    threats = [replace(threat, scale=threat.scale * scale) for scale in ordered]
    arena = Arena.of(model, theory, threat, train, attacked, seed, part(progress, 0, 0))
    without_rules = arena.with_theory(replace(theory, entries=()))
    rows, correct = attacked.rows, arena.standing
    known_broken, known_records = (np.zeros_like(correct), rows) if known is None else known
    keeping_rules, ignoring_rules = _Attacker(arena, correct), _Attacker(without_rules, correct)
    broken, without = np.zeros((2, len(ordered), len(rows)), dtype=bool)
    found = rows, rows
    for point, (scale, own) in enumerate(zip(ordered, threats, strict=True)):
        step = nth(progress, point, len(ordered))
        step(0.0, MESSAGE)
        reach, within = own.reach(train, attacked, part(step, 0, 0)), bool(scale <= 1)
        # With no distance limit, or no number that may move, every budget is the same.
        if not point or changed(_ends(reach), _ends(keeping_rules.arena.reach)).any():
            keeping_rules.arena = arena.with_reach(reach)
            ignoring_rules.arena = without_rules.with_reach(reach)
            ignoring_rules.attack(correct, [], within, part(step, 0, 0.4))
            keeping_rules.offer(known_records)
            # What stood with no rules in the way, or with a larger budget, is not tried again.
            # But a feature that follows a formula can go further than its own budget allows.
            tried = ignoring_rules.broken | keeping_rules.broken | bool(arena.reach.derived)
            tried &= correct & (known_broken | (known is None or scale >= 1))
            hints = [known_records, ignoring_rules.records]
            keeping_rules.attack(tried, hints, within & ~known_broken, part(step, 0.4, 1))
            # An attacker who need not keep the rules may still send what keeps them.
            more = keeping_rules.broken & ~ignoring_rules.broken
            ignoring_rules.records[more] = keeping_rules.records[more]
            ignoring_rules.broken[more] = True
        broken[point], without[point] = keeping_rules.broken, ignoring_rules.broken
        if within:
            found = keeping_rules.finds(), ignoring_rules.finds()
    return Sweep(ordered, correct, broken, without, *found)


def _ends(reach: Reach) -> np.ndarray:
    return np.stack([reach.low, reach.high])


class _Attacker:
    """The rows that one attacker has broken so far, as the judge confirms them."""

    def __init__(self, arena: Arena, correct: np.ndarray) -> None:
        self.arena, self.correct = arena, correct
        self.broken = np.zeros(len(arena), dtype=bool)
        self.records = arena.rows.copy()
        """The record that broke each row, or else the best try."""

    def finds(self) -> np.ndarray:
        return np.where(self.broken[:, None], self.records, self.arena.rows)

    def offer(self, records: np.ndarray) -> None:
        won = self.correct & ~self.broken & self.arena.succeeds(records)
        self.records[won], self.broken[won] = records[won], True

    def attack(
        self,
        among: np.ndarray,
        hints: list[np.ndarray],
        sparse: np.ndarray | bool,
        progress: Progress,
    ) -> None:
        """Rows that are broken already take part, as examples for the others."""
        standing = among & ~self.broken
        if standing.any():
            _, records = break_rows(
                self.arena.take(among),
                saying(progress, MESSAGE),
                EFFORT,
                [hint[among] for hint in (self.records, *hints)],
                (standing & sparse)[among],
            )
            self.records[standing] = records[standing[among]]
            self.offer(self.records)
