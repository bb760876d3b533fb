"""Robust accuracy against the attacker's budget, with the theory and without it."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.models.model import Model
from domcon_app.adversary.results import AttackSettings
from domcon_app.adversary.threat import Threat
from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, part, quiet
from domcon_app.data.dataset import Dataset
from domcon_app.theory.theory import Theory

SCALES = (0.0, 0.25, 0.5, 1.0, 2.0, 4.0)


@dataclass(frozen=True, eq=False)
class Sweep:
    """A row that is broken at one point is broken at all later ones, and without the theory."""

    scales: np.ndarray
    """[point], rising: what the threat's largest changes were multiplied by."""
    correct: np.ndarray
    """[row]: classified right before any attack. Only such rows count as broken."""
    broken: np.ndarray
    """[point, row]"""
    broken_without: np.ndarray
    """[point, row]: by an attacker who need not keep the rules."""
    found: np.ndarray
    """The record that broke each row at a scale of at most 1; the row itself where none did."""
    found_without: np.ndarray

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
    on_point: Callable[[Sweep], None] | None = None,
    known: tuple[np.ndarray, np.ndarray] | None = None,
    seed: int = 0,
) -> Sweep:
    """`known` is the headline's broken rows and their records. The curve passes through it at
    scale 1, and below that only those rows are attacked. `on_point` gets the sweep so far."""
    ordered = np.unique(np.asarray(scales, dtype=float))
    if not ordered.size or not len(attacked):
        raise DomconError("A sweep over the budget needs at least one budget and one row.")
    threats = [replace(threat, scale=threat.scale * scale) for scale in ordered]
    rows = attacked.rows
    correct = model.predict(rows) == attacked.labels
    kept, free = _Finds(rows, correct), _Finds(rows, correct)
    broken, without = np.zeros((2, len(ordered), len(rows)), dtype=bool)
    found, last = (rows, rows), None
    for point, (scale, own) in enumerate(zip(ordered, threats, strict=True)):
        progress(point / len(ordered), _MESSAGE)
        arena = Arena.of(model, theory, own, train, attacked, seed)
        lawless = replace(theory, entries=())
        unruled = replace(arena, theory=lawless, grid=lawless.grid(arena.schema))
        if known is not None:
            kept.offer(arena, known[1])
        free.offer(unruled, kept.records)
        reach = np.stack([arena.reach.low, arena.reach.high])
        if last is None or not np.array_equal(reach, last, equal_nan=True):
            step = part(progress, point / len(ordered), (point + 1) / len(ordered))
            free.attack(unruled, correct, part(step, 0, 0.5))
            # What cannot be broken with no rules in the way is not tried with them.
            hopeful = free.broken
            if known is not None and scale <= 1:
                hopeful = hopeful & known[0]
            kept.offer(arena, free.records, hopeful)
            kept.attack(arena, hopeful, part(step, 0.5, 1))
        broken[point], without[point], last = kept.broken, free.broken, reach
        if scale <= 1:
            found = kept.records.copy(), free.records.copy()
        done = slice(point + 1)
        sweep = Sweep(ordered[done], correct, broken[done], without[done], *found)
        if on_point is not None:
            on_point(sweep)
    return sweep


_MESSAGE = "Attacking with smaller and larger budgets"


class _Finds:
    """The rows that one attacker has broken so far, as the judge confirms them."""

    def __init__(self, rows: np.ndarray, correct: np.ndarray) -> None:
        self.records, self.correct = rows.copy(), correct
        self.broken = np.zeros(len(rows), dtype=bool)

    def offer(self, arena: Arena, records: np.ndarray, among: np.ndarray | bool = True) -> None:
        won = among & self.correct & ~self.broken & arena.succeeds(records)
        self.records[won], self.broken[won] = records[won], True

    def attack(self, arena: Arena, among: np.ndarray, progress: Progress) -> None:
        # Imported here, so that a saved sweep can be shown without torch.
        from domcon_app.adversary.attacks.aware import Aware

        standing = np.flatnonzero(among & ~self.broken)
        if standing.size:
            proposals = Aware(take_back=False).propose(
                arena.take(standing), AttackSettings(), lambda done, _: progress(done, _MESSAGE)
            )
            records = self.records.copy()
            records[standing] = deque(proposals, maxlen=1).pop()
            self.offer(arena, records)
