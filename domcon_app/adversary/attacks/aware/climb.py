"""Hill climbing on the margin, through valid records only.

At each step a guide proposes a value for every feature. A walker tries the most promising few, and
keeps the move if its margin does not fall. After a gain its next move changes more features, and
otherwise fewer.
"""

from dataclasses import dataclass

import numpy as np

from domcon_app.adversary.arrays import Batch, normalised
from domcon_app.adversary.attacks.aware.bests import BestRecords
from domcon_app.adversary.attacks.aware.guides import GradientGuide, ProbeGuide
from domcon_app.adversary.attacks.aware.mend import move_and_mend
from domcon_app.adversary.attacks.aware.space import SearchSpace, Walkers
from domcon_app.adversary.attacks.aware.tuning import TUNING
from domcon_app.theory.reach import changed


@dataclass(eq=False)
class Climbers(Batch):
    """What is kept about each walker that is still under way."""

    number: np.ndarray
    """Its position among the walkers that the climb began with."""
    rivals: np.ndarray
    scores: np.ndarray
    margins: np.ndarray
    sizes: np.ndarray
    """How many features its next move changes."""
    recent_gain: np.ndarray
    """The sum of its gains in margin, in which older ones count less."""
    failures: np.ndarray
    """[walker, feature]: how often moving it has gained nothing."""


def climb(bests: BestRecords, walkers: Walkers, rivals: np.ndarray, steps: int) -> np.ndarray:
    """Climb for at most so many steps. Returns [walker]: it made its rival win."""
    space, (count, width) = bests.space, walkers.records.shape
    scores = bests.scores(walkers.records)
    margins = bests.margin(walkers.rows, scores, rivals)
    bests.offer(walkers.rows, walkers.records, bests.margin(walkers.rows, scores))
    sizes, recent_gain = np.full(count, float(width)), np.zeros(count)
    failures = np.zeros((count, width))
    state = Climbers(np.arange(count), rivals, scores, margins, sizes, recent_gain, failures)
    won = np.zeros(count, dtype=bool)
    guide: GradientGuide | ProbeGuide | None = None
    # A gradient through a ratio or a product misjudges long moves, so some climbs probe instead.
    probing = bests.arena.model.net is None or (
        bool(space.reach.derived) and space.rng.random() < TUNING.probing_share
    )
    for step in range(steps + 1):
        won[state.number] = state.margins > 0
        # A walker stops once it gains too slowly to pass its row's best record, or to win.
        best = bests.margins[walkers.rows]
        leading = state.margins + TUNING.steps_to_lead * state.recent_gain >= best
        winning = state.margins + TUNING.steps_to_win * state.recent_gain > 0
        hopeful = (step < TUNING.first_steps) | (leading & winning)
        active = np.flatnonzero(~bests.broken[walkers.rows] & hopeful)
        if not active.size or step == steps:
            break
        walkers, state = walkers.take(active), state.take(active)
        space.budget.spend(1000 + walkers.records.size / 5)
        if not probing:
            guide = GradientGuide.at(bests, walkers, state.scores, state.rivals)
        elif isinstance(guide, ProbeGuide) and step % TUNING.probe_every:
            guide = guide.take(active)
        else:
            guide = ProbeGuide.at(bests, walkers, state.scores, state.rivals)
            state.failures *= TUNING.failures_kept
        proposals, chosen = _next_move(space, walkers, state, guide)
        trial = move_and_mend(space, walkers, proposals, chosen, guide.estimate)
        _keep_gains(bests, walkers, state, trial, chosen)
    return won


def _next_move(
    space: SearchSpace, walkers: Walkers, state: Climbers, guide: GradientGuide | ProbeGuide
) -> tuple[np.ndarray, np.ndarray]:
    """[walker, feature]: the values to try, and the features to try them on."""
    proposals, gains = guide.proposals(walkers, space.rng)
    movable = space.free(walkers) & (proposals != walkers.records)
    gains = normalised(np.where(movable, gains, 0.0))
    # Trees are flat in most places, so a one-feature move may try a feature with no expected gain.
    single = state.sizes < 2
    priority = (np.sqrt(np.maximum(gains, 0)) + TUNING.idle_priority * single[:, None]) * movable
    noise = TUNING.move_steadiness + space.rng.random(priority.shape)
    priority *= noise / (1 + state.failures) ** 2
    return proposals, space.choose(priority, state.sizes.astype(int))


def _keep_gains(
    bests: BestRecords, walkers: Walkers, state: Climbers, trial: Walkers, chosen: np.ndarray
) -> None:
    """Ask the model, keep the moves that lose nothing, and resize the next by the outcome."""
    differs = changed(trial.records, walkers.records)
    moved = np.flatnonzero(differs.any(axis=1))
    rows, records = walkers.rows[moved], trial.records[moved]
    scores = bests.scores(records)
    bests.offer(rows, records, bests.margin(rows, scores))
    margins = bests.margin(rows, scores, state.rivals[moved])
    gain = np.zeros(len(walkers))
    gain[moved] = margins - state.margins[moved]
    kept = gain[moved] >= 0
    walkers.put(moved[kept], trial.take(moved[kept]))
    state.scores[moved[kept]], state.margins[moved[kept]] = scores[kept], margins[kept]
    state.recent_gain = TUNING.fade * state.recent_gain + np.maximum(gain, 0)
    better, count = gain > 0, chosen.sum(axis=1)
    # A move that gained nothing is blamed on all its features; else on those that were taken back.
    state.failures += chosen * (~better[:, None] | ~differs) / np.maximum(count, 1)[:, None]
    larger = np.minimum(state.sizes, count + 0.5) * TUNING.growth
    state.sizes = np.maximum(np.where(better, larger, count / TUNING.shrinkage), 1)
