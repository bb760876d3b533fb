"""The attack's first pass: it tries one-feature changes, which break many rows."""

import numpy as np

from domcon_app.adversary.arrays import best_of
from domcon_app.adversary.attacks.aware.bests import ANY, BestRecords
from domcon_app.adversary.attacks.aware.guides import GradientGuide, margins_with
from domcon_app.adversary.attacks.aware.space import SearchSpace, Walkers
from domcon_app.adversary.attacks.aware.tuning import TUNING


def survey(bests: BestRecords, rows: np.ndarray) -> None:
    """Try every category, the ends of every number's reach, and the cells between them."""
    space = bests.space
    for block in space.blocks(rows):
        walkers = space.walkers(block, space.base[block])
        scores = bests.scores(walkers.records)
        who, features, values = _with_blanks(space, block, *_changes(bests, walkers, scores))
        margins = margins_with(bests, walkers, who, features, values, np.full(len(block), ANY))
        size = np.abs(values - walkers.records[who, features]) / bests.arena.schema.spans[features]
        size[space.categorical[features] | np.isnan(values)] = 1.0
        # The smallest winning change of each row that is valid with no other change.
        wins = np.flatnonzero(margins >= 0)
        while wins.size:
            place = best_of(who[wins], -size[wins])
            best, wins = wins[place], np.delete(wins, place)
            trial = walkers.take(who[best])
            space.move(trial, np.arange(len(best)), features[best], values[best])
            valid = space.valid_within_reach(trial)
            bests.offer(trial.rows[valid], trial.records[valid], margins[best[valid]])
            wins = wins[~bests.broken[block[who[wins]]]]


def _with_blanks(
    space: SearchSpace, rows: np.ndarray, who: np.ndarray, features: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    more, blanks = np.nonzero(space.blankable[rows])
    order = np.argsort(who := np.append(who, more), kind="stable")
    values = np.append(values, np.full(len(more), np.nan))
    return who[order], np.append(features, blanks)[order], values[order]


def _changes(
    bests: BestRecords, walkers: Walkers, scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The walker, the feature and the value of each change: a cell's far end within reach."""
    space, model = bests.space, bests.arena.model
    who, cells = np.nonzero(space.reachable[walkers.rows])
    features, rows = space.feature_of[cells], walkers.rows[who]
    low = np.maximum(space.first[cells], space.low[rows, features])
    high = np.minimum(space.last[cells], space.high[rows, features])
    now = walkers.records[who, features]
    pick, rising = np.nonzero(np.stack([low < now, high > now], axis=1))
    who, features, values = who[pick], features[pick], np.where(rising, high[pick], low[pick])
    most = max(TUNING.least_survey_changes, TUNING.survey_inputs // model.encoding.width)
    if np.bincount(who).max(initial=0) <= most:
        return who, features, values
    if model.net is None:
        expected_gain = space.rng.random(len(who))
    else:
        estimate = GradientGuide.at(bests, walkers, scores, ANY).estimate
        expected_gain = estimate(who, features, values) - estimate(who, features, now[pick])
    order = np.lexsort((-expected_gain, who))
    kept = order[np.arange(len(who)) - np.searchsorted(who, who) < most]
    return who[kept], features[kept], values[kept]
