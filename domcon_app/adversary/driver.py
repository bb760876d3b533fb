"""Runs an attack and has its proposals judged. Every figure about an attack comes from here."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, zip_longest
from operator import attrgetter

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.attacks import ATTACKS, listing, name_of
from domcon_app.adversary.attacks.base import Attack
from domcon_app.adversary.judge import Judge
from domcon_app.adversary.results import AttackResult, AttackSettings, CurvePoint, Outcome, Proof
from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, quiet
from domcon_app.theory.solve.result import Projection, Status

# The bytes that one attack's outcomes may take before only every second one is kept.
MEMORY_LIMIT = 160_000_000
# Rows are attacked and judged in batches of about this many cells, so that Cancel acts soon.
BATCH_CELLS = 400_000


def run_attack(
    attack: str | Attack,
    arena: Arena,
    settings: AttackSettings = AttackSettings(),
    progress: Progress = quiet,
    on_point: Callable[[CurvePoint], None] | None = None,
    decided: Proof | None = None,
) -> AttackResult:
    """Iteration 0 is the rows as they are. `on_point` hears of each iteration once it is judged.

    The rule-aware attack searches only the rows that `decided` leaves open.
    """
    if attack == "aware" and decided is not None:
        from domcon_app.adversary.attacks.aware import Aware  # torch is slow to load

        attack = Aware(decided)
    run = _Run(attack, arena, settings, progress)
    judges = [Judge(one, run.as_known(one).reach, settings, run.projecting) for one in run.batches]
    streams = [
        map(judge.judge, chain([judge.arena.rows], run.proposals(number)))
        for number, judge in enumerate(judges)
    ]
    curve, stride = [], 1
    kept: list[Outcome] = []
    raw, real, filtered = np.zeros((3, len(arena)), dtype=bool)
    for outcome in _merged_outcomes(streams):
        fooled = arena.fooled(outcome.prediction)
        raw |= arena.fooled(outcome.raw_prediction)
        real |= fooled
        filtered |= fooled & (outcome.projection.status == Status.VALID)
        kept = [*(one for one in kept if one.iteration % stride == 0), outcome]
        if sum(map(_bytes_of, kept)) > MEMORY_LIMIT:
            stride *= 2
            kept = [*(one for one in kept[:-1] if one.iteration % stride == 0), outcome]
        curve.append(_point(arena, outcome))
        if on_point is not None:
            on_point(curve[-1])
    broken, found = _joined(judges, "broken"), _joined(judges, "found")
    return AttackResult(run.name, tuple(curve), tuple(kept), broken, found, raw, real, filtered)


def decoded(
    attack: str | Attack,
    arena: Arena,
    settings: AttackSettings = AttackSettings(),
    progress: Progress = quiet,
) -> np.ndarray:
    """Each row's last record that fooled the model, valid or not; or else its very last."""
    run, results = _Run(attack, arena, settings, progress), []
    for number, batch in enumerate(map(run.as_known, run.batches)):
        *earlier, last = (proposals.copy(order="K") for proposals in run.proposals(number))
        records = batch.reach.snap(last)
        if earlier:
            _use_earlier_successes(batch, records, earlier, partial(run.attacking, number))
        results.append(records)
    return np.concatenate(results)


def _use_earlier_successes(
    arena: Arena, records: np.ndarray, earlier: list[np.ndarray], progress: Progress
) -> None:
    """Where `records` do not fool the model, put in the latest of the earlier ones that does."""
    failed = np.flatnonzero(~arena.fooled(arena.model.predict(records)))
    # As many iterations at a time as make one batch.
    at_once = len(arena) // max(len(failed), 1)
    for start in range(0, len(earlier) if failed.size else 0, at_once):
        progress(1.0, "")
        proposals = [one[failed] for one in earlier[start : start + at_once]]
        index = np.tile(failed, len(proposals))
        again = arena.take(index)
        tried = again.reach.snap(np.concatenate(proposals))
        fooled = again.fooled(arena.model.predict(tried))
        # Of the values that NumPy is given for one place, it keeps the last.
        records[index[fooled]] = tried[fooled]


class _Run:
    """An attack under way on batches of rows, with its progress worded for the user."""

    def __init__(
        self, attack: str | Attack, arena: Arena, settings: AttackSettings, progress: Progress
    ) -> None:
        self.name = attack if isinstance(attack, str) else name_of(attack)
        listed = listing(attack) if isinstance(attack, str) else ATTACKS.get(self.name)
        if listed and not listed.suits(arena.model):
            raise DomconError(
                f"{listed.title} needs gradients, and this model ({arena.model.name}) has none. "
                'Use the rule-aware attack, "aware", which works with any model.'
            )
        _check(arena, settings)
        self.title = listed.title if listed else self.name
        self.settings, self.progress = settings, progress
        # An attack that knows the rules shares its effort out among all the rows by itself.
        self.knows_rules = listed is not None and listed.knows_rules
        arena = arena.binding
        count = 1 if self.knows_rules else min(math.ceil(arena.rows.size / BATCH_CELLS), len(arena))
        cuts = np.array_split(np.arange(len(arena)), count)
        self.batches = [arena] if count == 1 else [arena.take(index) for index in cuts]
        self.done = [0.0] * count
        self.attacking(0, 0.0, "")
        self.attack = listing(attack).load() if isinstance(attack, str) else attack

    def as_known(self, arena: Arena) -> Arena:
        """Without the formulas, unless this attack knows the rules."""
        return arena if self.knows_rules else arena.blind

    def proposals(self, batch: int) -> Iterator[np.ndarray]:
        report = partial(self.attacking, batch)
        report(0.0, "")
        return self.attack.propose(self.as_known(self.batches[batch]), self.settings, report)

    def projecting(self, share: float, message: str) -> None:
        self._report(f"Projecting the examples of {self.title}")

    def attacking(self, batch: int, share: float, message: str) -> None:
        self.done[batch] = max(self.done[batch], share)
        self._report(f"Attacking with {self.title}")

    def _report(self, message: str) -> None:
        self.progress(sum(self.done) / len(self.done), message)


def _check(arena: Arena, settings: AttackSettings) -> None:
    if not len(arena):
        raise DomconError("There are no rows to attack. Choose a table or a class that has some.")
    if settings.steps is not None and settings.steps < 1:
        raise DomconError("An attack needs at least 1 step.")
    if settings.step_size is not None and not 0 < settings.step_size < math.inf:
        raise DomconError("An attack's step size must be a number above 0.")


def _merged_outcomes(streams: Sequence[Iterator[Outcome]]) -> Iterator[Outcome]:
    """Each iteration's outcome for all the rows. A batch that ends early keeps its last."""
    parts: Sequence[Outcome] = ()
    for iteration, latest in enumerate(zip_longest(*streams)):
        parts = [new or parts[number] for number, new in enumerate(latest)]
        join = partial(_joined, parts)
        records, status = join("records"), join("projection.status")
        projected = join("projection.records") if (status == Status.PROJECTED).any() else records
        yield Outcome(
            iteration,
            join("raw_prediction"),
            records,
            join("prediction"),
            Projection(projected, status, join("projection.freed")),
            join("projected_prediction"),
        )


def _joined(parts: Sequence[object], name: str) -> np.ndarray:
    return np.concatenate(list(map(attrgetter(name), parts)))


def _point(arena: Arena, outcome: Outcome) -> CurvePoint:
    right = ~outcome.projection.valid | ~arena.fooled(outcome.projected_prediction)
    return CurvePoint(
        outcome.iteration,
        invalid=float((outcome.projection.status != Status.VALID).mean()),
        accuracy=float((~arena.fooled(outcome.prediction)).mean()),
        constrained_accuracy=float(right.mean()),
    )


def _bytes_of(outcome: Outcome) -> int:
    projection = outcome.projection
    copies = 1 if projection.records is outcome.records else 2
    verdicts = 3 * outcome.prediction.nbytes + projection.status.nbytes
    return copies * outcome.records.nbytes + projection.freed.nbytes + verdicts
