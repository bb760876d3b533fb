"""Hill climbing on the margin through legal records. Moves change fewer features as they fail."""

from dataclasses import dataclass

import numpy as np

from domcon_app.adversary.arrays import Batch, normalised
from domcon_app.adversary.attacks.aware.bests import BestRecords
from domcon_app.adversary.attacks.aware.guides import GradientGuide, Probes
from domcon_app.adversary.attacks.aware.mend import attempt
from domcon_app.adversary.attacks.aware.space import SearchSpace, Walkers
from domcon_app.adversary.attacks.aware.tuning import TUNING
from domcon_app.theory.reach import changed


@dataclass(eq=False)
class Climbers(Batch):
    """What is kept about each walker that is still under way."""

    number: np.ndarray
    rivals: np.ndarray
    scores: np.ndarray
    margins: np.ndarray
    sizes: np.ndarray
    """How many features its next move changes."""
    pace: np.ndarray
    failures: np.ndarray
    """[walker, feature]: how often moving it has gained nothing."""


def climb(bests: BestRecords, walkers: Walkers, rivals: np.ndarray, steps: int) -> np.ndarray:
    """[walker]: it broke its row."""
    space, (count, width) = bests.space, walkers.records.shape
    scores = bests.scores(walkers.records)
    margins = bests.margin(walkers.rows, scores, rivals)
    bests.enter(walkers.rows, walkers.records, bests.margin(walkers.rows, scores))
    sizes, pace, failures = np.full(count, float(width)), np.zeros(count), np.zeros((count, width))
    state = Climbers(np.arange(count), rivals, scores, margins, sizes, pace, failures)
    won = np.zeros(count, dtype=bool)
    guide: GradientGuide | Probes | None = None
    # Through a ratio or a product a slope says little about a long move, so some climbs measure.
    probing = bests.arena.model.net is None or (
        bool(space.reach.derived) and space.rng.random() < TUNING.probing_share
    )
    for step in range(steps + 1):
        won[state.number] = state.margins > 0
        leading = state.margins + TUNING.steps_to_lead * state.pace >= bests.margins[walkers.rows]
        hopeful = (step < TUNING.first_steps) | (
            leading & (state.margins + TUNING.steps_to_win * state.pace > 0)
        )
        on = np.flatnonzero(~bests.broken[walkers.rows] & hopeful)
        if not on.size or step == steps:
            break
        walkers, state = walkers.take(on), state.take(on)
        space.budget.spend(1000 + walkers.records.size / 5)
        if not probing:
            guide = GradientGuide.at(bests, walkers, state.scores, state.rivals)
        elif isinstance(guide, Probes) and step % TUNING.probe_every:
            guide = guide.take(on)
        else:
            guide = Probes.at(bests, walkers, state.scores, state.rivals)
            state.failures *= TUNING.failures_kept
        wishes, chosen = _move(space, walkers, state, guide)
        trial = attempt(space, walkers, wishes, chosen, guide.estimate)
        _keep_gains(bests, walkers, state, trial, chosen)
    return won


def _move(
    space: SearchSpace, walkers: Walkers, state: Climbers, guide: GradientGuide | Probes
) -> tuple[np.ndarray, np.ndarray]:
    """[walker, feature]: the values to try, and the features to try them on."""
    wishes, gains = guide.wishes(walkers, space.rng)
    can = space.free(walkers) & (wishes != walkers.records)
    gains = normalised(np.where(can, gains, 0.0))
    # Trees are flat in most places, so in single moves a feature that promises nothing gets a turn.
    single = state.sizes < 2
    priority = (np.sqrt(np.maximum(gains, 0)) + TUNING.idle_priority * single[:, None]) * can
    priority *= (TUNING.move_steadiness + space.rng.random(priority.shape)) / (
        1 + state.failures
    ) ** 2
    return wishes, space.choose(priority, state.sizes.astype(int))


def _keep_gains(
    bests: BestRecords, walkers: Walkers, state: Climbers, trial: Walkers, chosen: np.ndarray
) -> None:
    """Ask the model, keep the moves that lose nothing, and resize the next by the outcome."""
    differs = changed(trial.records, walkers.records)
    fresh = np.flatnonzero(differs.any(axis=1))
    rows, records = walkers.rows[fresh], trial.records[fresh]
    scores = bests.scores(records)
    bests.enter(rows, records, bests.margin(rows, scores))
    margins = bests.margin(rows, scores, state.rivals[fresh])
    gain = np.zeros(len(walkers))
    gain[fresh] = margins - state.margins[fresh]
    kept = gain[fresh] >= 0
    walkers.put(fresh[kept], trial.take(fresh[kept]))
    state.scores[fresh[kept]], state.margins[fresh[kept]] = scores[kept], margins[kept]
    state.pace = TUNING.fade * state.pace + np.maximum(gain, 0)
    better, count = gain > 0, chosen.sum(axis=1)
    state.failures += chosen * (~better[:, None] | ~differs) / np.maximum(count, 1)[:, None]
    larger = np.minimum(state.sizes, count + 0.5) * TUNING.growth
    state.sizes = np.maximum(np.where(better, larger, count / TUNING.shrinkage), 1)
