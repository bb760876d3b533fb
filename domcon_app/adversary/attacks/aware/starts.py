"""Where walkers set out from. Rules part the valid records into regions that no small step
joins, so most of the attack's strength lies in starting in the right one."""

from enum import IntEnum

import numpy as np

from domcon_app.adversary.attacks.aware.bests import ANY, BestRecords
from domcon_app.adversary.attacks.aware.guides import GoalGuide
from domcon_app.adversary.attacks.aware.mend import move_and_mend
from domcon_app.adversary.attacks.aware.space import SearchSpace, Walkers
from domcon_app.adversary.attacks.aware.tuning import TUNING
from domcon_app.theory.reach import changed


class Start(IntEnum):
    BEST = 0
    """The best record so far."""
    PERTURBED = 1
    """The best record, with a few features moved to an end of their reach."""
    RANDOM = 2
    """A random point of the reach."""
    EXAMPLE = 3
    """As near as can be to any training row of the rival class."""
    NEIGHBOUR = 4
    """As near as can be to a training row of the rival class that is nearly within reach."""
    SAME_CHANGE = 5
    """The row, changed as a similar row was changed to break it."""


def move_towards(
    space: SearchSpace, walkers: Walkers, goals: np.ndarray, sizes: np.ndarray | int
) -> Walkers:
    """Move as many features as `sizes` to their goals, and mend what that breaks."""
    rows, rng = walkers.rows, space.rng
    blank = np.isnan(goals) & space.blankable[rows]
    goals = np.where(blank, np.nan, space.nearest(rows[:, None], np.arange(goals.shape[1]), goals))
    movable = (space.movable[rows] | space.blankable[rows]) & changed(goals, walkers.records)
    priority = rng.random(goals.shape) * movable
    widths = np.where(space.categorical, 0.0, space.high[rows] - space.low[rows])
    guide = GoalGuide(
        goals, rng.lognormal(0, TUNING.goal_spread, goals.shape), np.where(widths > 0, widths, 1.0)
    )
    return move_and_mend(space, walkers, goals, space.choose(priority, sizes), guide.estimate)


def draw_starts(
    bests: BestRecords, rows: np.ndarray, kinds: np.ndarray
) -> tuple[Walkers, np.ndarray]:
    """A walker for each of these rows and kinds of `Start`, and its rival class."""
    space, rng = bests.space, bests.space.rng
    from_best = np.isin(kinds, (Start.BEST, Start.PERTURBED))
    records = np.where(from_best[:, None], bests.records[rows], space.base[rows])
    rivals = _rivals(bests, rows, records)
    goals = bests.examples(rivals)
    corners = np.where(rng.random(goals.shape) < 0.5, space.low[rows], space.high[rows])
    cornered = (kinds == Start.PERTURBED)[:, None] & ~space.categorical
    goals = np.where(cornered, corners, goals)
    own = np.flatnonzero(kinds == Start.RANDOM)
    goals[own] = space.random_values(rows[own])
    _aim_at_neighbours(bests, rows, kinds, goals, rivals)
    if space.blankable.any():
        blank = rng.random(goals.shape) < TUNING.blank_chance
        goals[blank & space.blankable[rows]] = np.nan
    _copy_winning_changes(bests, rows, kinds, goals, rivals)
    sizes = np.where(kinds == Start.PERTURBED, TUNING.perturbed_features, goals.shape[1])
    sizes[kinds == Start.BEST], rivals[kinds == Start.BEST] = 0, ANY
    return move_towards(space, space.walkers(rows, records), goals, sizes), rivals


def _rivals(bests: BestRecords, rows: np.ndarray, records: np.ndarray) -> np.ndarray:
    """A wrong class for each record, the stronger the more often."""
    arena, every = bests.arena, np.arange(len(rows))
    if arena.target is not None:
        return np.full(len(rows), arena.target)
    own = np.arange(len(arena.schema.classes)) == arena.labels[rows, None]
    order = np.argsort(np.where(own, np.inf, -bests.scores(records)), kind="stable")
    rank = bests.space.rng.geometric(TUNING.strongest_rival, len(rows))
    return order[every, np.minimum(rank, own.shape[1] - 1) - 1]


def _aim_at_neighbours(
    bests: BestRecords, rows: np.ndarray, kinds: np.ndarray, goals: np.ndarray, rivals: np.ndarray
) -> None:
    for rival in np.unique(rivals[kinds == Start.NEIGHBOUR]):
        own = np.flatnonzero((kinds == Start.NEIGHBOUR) & (rivals == rival))
        examples = bests.examples(np.full(TUNING.candidates, rival))
        goals[own] = examples[_pick_nearby(bests.space, rows[own], examples)]


def _copy_winning_changes(
    bests: BestRecords, rows: np.ndarray, kinds: np.ndarray, goals: np.ndarray, rivals: np.ndarray
) -> None:
    """Set the goals of `Start.SAME_CHANGE`, where some row of the same class is broken."""
    space, labels = bests.space, bests.arena.labels
    wanted = kinds == Start.SAME_CHANGE
    for label in np.intersect1d(labels[rows[wanted]], labels[bests.broken]):
        own = np.flatnonzero(wanted & (labels[rows] == label))
        broken = np.flatnonzero(bests.broken & (labels == label))
        broken = space.rng.permutation(broken)[: TUNING.candidates]
        similar = broken[_pick_nearby(space, rows[own], bests.records[broken])]
        found, start = bests.records[similar], space.base[rows[own]]
        shift = found - space.base[similar]
        goals[own] = np.where(space.categorical & (shift != 0), found, start + shift)
        rivals[own] = bests.rival_classes(similar, bests.scores(found))[0]


def _pick_nearby(space: SearchSpace, rows: np.ndarray, records: np.ndarray) -> np.ndarray:
    """For each row, one of the few `records` that lie least far outside its reach."""
    low, high = (
        np.where(space.categorical, space.base[rows], end[rows]) for end in (space.low, space.high)
    )
    space.budget.spend(len(rows) * records.size / 150)
    distances = np.zeros((len(rows), len(records)))
    for column, least, most in zip(records.T, low.T[..., None], high.T[..., None], strict=True):
        gap = np.fmax(np.maximum(least - column, column - most), 0)
        distances += gap / (gap + np.fmax(most - least, np.finfo(float).tiny))
    rank = np.minimum(space.rng.geometric(TUNING.nearest_candidate, len(rows)), len(records)) - 1
    return np.argsort(distances, kind="stable")[np.arange(len(rows)), rank]
