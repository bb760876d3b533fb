"""The first look: one-feature changes, which break many rows and show what matters."""

from typing import NamedTuple

import numpy as np

from domcon_app.adversary.attacks.aware.guides import GradientGuide, margins_with
from domcon_app.adversary.attacks.aware.ledger import ANY, Ledger
from domcon_app.adversary.attacks.aware.terrain import Terrain, Walkers, best_of

# On a wide table a row gets as many changes as make this many inputs of the model, or the least.
INPUTS_A_ROW, LEAST_CHANGES = 40_000, 64


class Survey(NamedTuple):
    sway: np.ndarray
    """[feature]: how much it was seen to move the margin."""
    lure: np.ndarray
    """[row, cell]: what changing to this cell alone gains."""


def survey(terrain: Terrain, ledger: Ledger, rows: np.ndarray, rng: np.random.Generator) -> Survey:
    """Try every category, the ends of every number's reach, and the cells between them."""
    seen = Survey(np.zeros(len(terrain.categorical)), np.zeros(terrain.open.shape, np.float32))
    for block in terrain.blocks(rows):
        walkers = terrain.walkers(block, terrain.home[block])
        scores = ledger.scores(walkers.records)
        who, cells, values = _changes(terrain, ledger, walkers, scores, rng)
        features = terrain.feature_of[cells]
        margins = margins_with(ledger, walkers, who, features, values, np.full(len(block), ANY))
        gains = margins - ledger.margin(block, scores)[who]
        seen.lure[block[who], cells] = gains
        seen.sway[:] += np.bincount(features, np.abs(gains), len(seen.sway))
        size = np.abs(values - walkers.records[who, features]) / ledger.arena.schema.spans[features]
        size[terrain.categorical[features]] = 1.0
        # The smallest winning change of each row that the rules let stand alone.
        wins = np.flatnonzero(margins >= 0)
        while wins.size:
            place = best_of(who[wins], -size[wins])
            best, wins = wins[place], np.delete(wins, place)
            trial = walkers.take(who[best])
            terrain.move(trial, np.arange(len(best)), features[best], values[best])
            legal = terrain.legal(trial)
            ledger.enter(trial.rows[legal], trial.records[legal], margins[best[legal]])
            wins = wins[~ledger.broken[block[who[wins]]]]
    return seen


def _changes(
    terrain: Terrain, ledger: Ledger, walkers: Walkers, scores: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The walker, the cell and the value of each change: the cell's far end within reach."""
    model = ledger.arena.model
    who, cells = np.nonzero(terrain.open[walkers.rows])
    features, rows = terrain.feature_of[cells], walkers.rows[who]
    low = np.maximum(terrain.first[cells], terrain.low[rows, features])
    high = np.minimum(terrain.last[cells], terrain.high[rows, features])
    now = walkers.records[who, features]
    pick, rising = np.nonzero(np.stack([low < now, high > now], axis=1))
    who, cells, values = who[pick], cells[pick], np.where(rising, high[pick], low[pick])
    most = max(LEAST_CHANGES, INPUTS_A_ROW // model.encoding.width)
    if np.bincount(who).max(initial=0) <= most:
        return who, cells, values
    if model.net is None:
        promise = rng.random(len(who))
    else:
        contest = ledger.contest(walkers.rows, scores)
        worth = GradientGuide.at(terrain, ledger, walkers.records, *contest).worth
        promise = worth(who, features[pick], values) - worth(who, features[pick], now[pick])
    order = np.lexsort((-promise, who))
    kept = order[np.arange(len(who)) - np.searchsorted(who, who) < most]
    return who[kept], cells[kept], values[kept]
