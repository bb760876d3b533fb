"""Runs an attack and judges what it proposes. Every figure about an attack comes from here."""

import math
from collections.abc import Callable
from itertools import chain

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.attacks import ATTACKS, listing, name_of
from domcon_app.adversary.attacks.base import Attack
from domcon_app.adversary.projector import project
from domcon_app.adversary.results import AttackResult, AttackSettings, CurvePoint, Outcome
from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, quiet
from domcon_app.theory.projection.result import Projection, Status
from domcon_app.theory.reach import Reach, changed

# The bytes that one attack's outcomes may take before they are thinned.
MEMORY_LIMIT = 160_000_000


def run_attack(
    attack: str | Attack,
    arena: Arena,
    settings: AttackSettings = AttackSettings(),
    progress: Progress = quiet,
    on_point: Callable[[CurvePoint], None] | None = None,
) -> AttackResult:
    """Iteration 0 is the rows as they are. `on_point` hears of each iteration once it is judged."""
    run = _Run(attack, arena, settings, progress)
    finds, curve, stride = _Finds(arena), [], 1
    kept: list[Outcome] = []
    for proposals in chain([arena.rows], run.proposals):
        outcome = _judge(arena, settings, proposals, kept[-1] if kept else None, run.projecting)
        won = outcome.projection.valid & arena.fooled(outcome.projected_prediction)
        finds.offer(outcome.projection.records, won)
        kept = [*(one for one in kept if one.iteration % stride == 0), outcome]
        if sum(map(_size, kept)) > MEMORY_LIMIT:
            stride *= 2
            kept = [*(one for one in kept[:-1] if one.iteration % stride == 0), outcome]
        curve.append(_point(arena, outcome))
        if on_point is not None:
            on_point(curve[-1])
    return AttackResult(run.name, tuple(curve), tuple(kept), finds.broken, finds.records)


def decoded(
    attack: str | Attack,
    arena: Arena,
    settings: AttackSettings = AttackSettings(),
    progress: Progress = quiet,
) -> np.ndarray:
    """Each row's last record that fooled the model, valid or not; or else its very last."""
    records, won = arena.rows.copy(), np.zeros(len(arena), dtype=bool)
    for proposals in _Run(attack, arena, settings, progress).proposals:
        latest = arena.reach.snap(proposals)
        fooled = arena.fooled(arena.model.predict(latest))
        np.copyto(records, latest, where=(fooled | ~won)[:, None])
        won |= fooled
    return records


class _Run:
    """An attack under way, with its progress worded for the user."""

    def __init__(
        self, attack: str | Attack, arena: Arena, settings: AttackSettings, progress: Progress
    ) -> None:
        self.name = attack if isinstance(attack, str) else name_of(attack)
        self.title = ATTACKS[self.name].title if self.name in ATTACKS else self.name
        self.progress, self.done = progress, 0.0
        _check(self.name, arena, settings)
        self.attacking(0.0, "")
        attack = listing(attack).load() if isinstance(attack, str) else attack
        self.proposals = attack.propose(arena, settings, self.attacking)

    def attacking(self, share: float, message: str) -> None:
        self.done = max(self.done, share)
        self.progress(self.done, f"Attacking with {self.title}")

    def projecting(self, share: float, message: str) -> None:
        self.progress(self.done, f"Projecting the examples of {self.title}")


class _Finds:
    """For each row that the model gets right, the least changed valid record that fools it."""

    def __init__(self, arena: Arena) -> None:
        self.arena = arena
        self.right = arena.model.predict(arena.rows) == arena.labels
        self.records = arena.rows.copy()
        self.broken = np.zeros(len(arena), dtype=bool)
        self._effort = np.full(len(arena), np.inf)

    def offer(self, records: np.ndarray, likely: np.ndarray) -> None:
        """Of the `likely` successes, keep the real ones that are less changed than those held."""
        effort = _effort(self.arena.reach, records)
        better = np.flatnonzero(likely & self.right & (effort < self._effort))
        if better.size:
            better = better[self.arena.take(better).succeeds(records[better])]
            self.records[better], self._effort[better] = records[better], effort[better]
            self.broken[better] = True


def _effort(reach: Reach, records: np.ndarray) -> np.ndarray:
    """[row]: orders records by the number of features changed, and then by scaled distance."""
    moved = changed(reach.origin, records)
    size = np.abs(records - reach.origin) / reach.schema.spans
    distance = np.where(moved, np.where(reach.schema.categorical, 1.0, size), 0.0).sum(axis=1)
    return moved.sum(axis=1) + distance / (1 + distance)


def _check(name: str, arena: Arena, settings: AttackSettings) -> None:
    if name in ATTACKS and not ATTACKS[name].suits(arena.model):
        raise DomconError(
            f"{ATTACKS[name].title} needs gradients, and this model ({arena.model.name}) has "
            'none. Use the rule-aware attack, "aware", which works with any model.'
        )
    if not len(arena):
        raise DomconError("There are no rows to attack. Choose a table or a class that has some.")
    if settings.steps is not None and settings.steps < 1:
        raise DomconError("An attack needs at least 1 step.")
    if settings.step_size is not None and not 0 < settings.step_size < math.inf:
        raise DomconError("An attack's step size must be a number above 0.")


def _judge(
    arena: Arena,
    settings: AttackSettings,
    proposals: np.ndarray,
    last: Outcome | None,
    progress: Progress,
) -> Outcome:
    """Rows whose record is the same as `last` time keep their verdicts."""
    records = arena.reach.snap(proposals)
    if last is None:
        fresh = np.arange(len(arena))
        prediction, after = np.zeros((2, len(arena)), dtype=np.int16)
        status = np.zeros(len(arena), dtype=np.int8)
        projected, freed = records.copy(), np.zeros(records.shape, dtype=bool)
    else:
        fresh = np.flatnonzero(changed(last.records, records).any(axis=1))
        prediction, after = last.prediction.copy(), last.projected_prediction.copy()
        status, freed = last.projection.status.copy(), last.projection.freed.copy()
        projected = last.projection.records.copy()

    def predict(into: np.ndarray, rows: np.ndarray, index: np.ndarray) -> None:
        if index.size:
            into[index] = arena.model.predict(rows[index])

    predict(prediction, records, fresh)
    raw = prediction.copy()
    predict(raw, proposals, np.flatnonzero(changed(records, proposals).any(axis=1)))
    projected[fresh], after[fresh] = records[fresh], prediction[fresh]
    status[fresh], freed[fresh] = Status.VALID, False
    invalid = fresh[~arena.grid.valid(records[fresh])]
    if invalid.size:
        result = project(arena.take(invalid), settings, records[invalid], progress)
        projected[invalid], status[invalid] = result.records, result.status
        freed[invalid] = result.freed
        predict(after, projected, invalid[result.valid])
    projection = Projection(
        projected if (status == Status.PROJECTED).any() else records, status, freed
    )
    iteration = 0 if last is None else last.iteration + 1
    return Outcome(iteration, raw, records, prediction, projection, after)


def _point(arena: Arena, outcome: Outcome) -> CurvePoint:
    right = ~outcome.projection.valid | (outcome.projected_prediction == arena.labels)
    return CurvePoint(
        outcome.iteration,
        invalid=float((outcome.projection.status != Status.VALID).mean()),
        accuracy=float((outcome.prediction == arena.labels).mean()),
        constrained_accuracy=float(right.mean()),
    )


def _size(outcome: Outcome) -> int:
    projection = outcome.projection
    copies = 1 if projection.records is outcome.records else 2
    verdicts = 3 * outcome.prediction.nbytes + projection.status.nbytes
    return copies * outcome.records.nbytes + projection.freed.nbytes + verdicts
