"""Taking a step in real units: its length, the limits, the formulas and the rules."""

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.arrays import top
from domcon_app.adversary.projector import project
from domcon_app.adversary.results import AttackSettings
from domcon_app.common.progress import Progress
from domcon_app.theory.reach import Reach, changed


def step_lengths(arena: Arena, step_size: float | None, share: float) -> np.ndarray:
    """[row, feature]: `step_size` in scaled units, or else a share of the cell's own reach and
    at least the least that its column records. A category goes all the way."""
    reach = arena.reach
    if step_size is not None:
        lengths = np.broadcast_to(step_size * arena.model.encoding.scale, reach.origin.shape)
    else:
        radius = np.maximum(reach.high - reach.origin, reach.origin - reach.low)
        lengths = np.fmax(share * radius, [feature.step for feature in arena.schema.features])
    return np.where(arena.schema.categorical, np.inf, lengths)


def towards(rows: np.ndarray, end: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    return np.minimum(np.maximum(end, rows - lengths), rows + lengths)


def most_useful(reach: Reach, benefit: np.ndarray) -> np.ndarray:
    """[row, feature]: the features of most benefit, as many as the limits let change."""
    chosen, categorical = np.ones(benefit.shape, dtype=bool), reach.schema.categorical
    if reach.max_categories is not None and reach.max_categories < categorical.sum():
        chosen[:, categorical] = top(benefit[:, categorical], reach.max_categories)
    if reach.max_features is not None:
        chosen &= top(np.where(chosen, benefit, -np.inf), reach.max_features)
    return chosen


def through_formulas(
    reach: Reach, records: np.ndarray, slopes: np.ndarray, scale: np.ndarray | float = 1.0
) -> np.ndarray:
    """[row, number]: slopes for each `scale` of a number, with those of derived features passed
    on to their inputs."""
    if not reach.derived:
        return slopes
    numeric, real = ~reach.schema.categorical, np.zeros(records.shape)
    real[:, numeric] = slopes / scale
    return reach.derived.pull_back(records, reach.following(records), real)[:, numeric] * scale


def may_change(reach: Reach, rows: np.ndarray) -> np.ndarray:
    """[row, feature]: the feature is changed already, or the limits have room for one more."""
    moved, categorical = changed(reach.origin, rows), reach.schema.categorical
    room = np.ones(rows.shape, dtype=bool)
    if reach.max_categories is not None:
        room[:, categorical] = (moved[:, categorical].sum(axis=1) < reach.max_categories)[:, None]
    if reach.max_features is not None:
        room &= (moved.sum(axis=1) < reach.max_features)[:, None]
    return moved | room


def enforced(
    arena: Arena,
    settings: AttackSettings,
    before: np.ndarray,
    after: np.ndarray,
    progress: Progress,
) -> np.ndarray:
    """A step that breaks a rule is projected, or taken back if it cannot be."""
    records = arena.reach.snap(after)
    invalid = np.flatnonzero(~arena.valid(records))
    if not invalid.size:
        return after
    result = project(arena.take(invalid), settings, records[invalid], progress)
    # Cells that the projection left alone keep their fractions, so that small steps add up.
    mended = np.where(changed(records[invalid], result.records), result.records, after[invalid])
    after = after.copy()
    after[invalid] = np.where(result.valid[:, None], mended, before[invalid])
    return after
