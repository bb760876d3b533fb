"""Winning records made cheaper by taking changes back and by random tries, for any model."""

from dataclasses import replace

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.arrays import chunks, least_of, normalised
from domcon_app.adversary.budget import WorkBudget
from domcon_app.theory.reach import Reach, changed

# The shares of its cost that a record is cut down to. A row goes on to the next, finer, set when
# a round leaves it at the set's second share or above.
SHARES = np.array(
    [[1e-3, 0.01, 0.06, 0.2, 0.5], [0.3, 0.45, 0.6, 0.75, 0.87], [0.82, 0.88, 0.92, 0.95, 0.98]]
)
BLOCK_ROWS, BLOCK_TRIES = 500, 5000
# A copy of a record is made for each of its changes. So many cells of copies are held at once.
BLOCK_CELLS = 10_000_000
RANDOM_ROUNDS, MOST_TRIES = 6, 60
# The work of judging one cell, in seconds, and the records that take as long as a call's overhead.
CELL_WORK, CALL_RECORDS = 2e-7, 1000


def trimmed(arena: Arena, records: np.ndarray, rounds: int, budget: WorkBudget) -> np.ndarray:
    records, levels = records.copy(), np.zeros(len(arena), dtype=np.intp)
    for _ in range(rounds):
        for block in chunks(np.flatnonzero(levels < len(SHARES)), BLOCK_ROWS):
            some, shares = arena.take(block), SHARES[levels[block]]
            before = some.reach.cost(records[block])
            cells, tried = some.reach.moved(records[block]).sum() * len(arena.schema), 0
            pieces = min(len(block), cells // BLOCK_CELLS + 1)
            for own in np.array_split(np.arange(len(block)), pieces):
                rows = block[own]
                records[rows], count = _trim(some.take(own), records[rows], shares[own])
                tried += count
            levels[block] += some.reach.cost(records[block]) >= shares[:, 1] * before
            budget.spend((tried + CALL_RECORDS) * _record_work(arena))
    return records


def randomly_cheapened(
    arena: Arena, records: np.ndarray, work: float, budget: WorkBudget
) -> np.ndarray:
    """Random tries at spending less on other numbers. They find the cheap ways that lead through
    formulas, where a tiny change of a source can move a ratio a long way."""
    rng, records, price = np.random.default_rng(0), records.copy(), _record_work(arena) / 2
    tries = int(min(work / price / RANDOM_ROUNDS / max(len(arena), 1), MOST_TRIES))
    for _ in range(RANDOM_ROUNDS * bool(tries)):
        costs, steerable = arena.reach.cost(records), arena.reach.steerable
        for rows in chunks(np.arange(len(arena)).repeat(tries), BLOCK_TRIES):
            reach = arena.reach.take(rows)
            tried = reach.snap(_random_try(reach, steerable[rows], records[rows], costs[rows], rng))
            won = np.flatnonzero(arena.take(rows).fooled(arena.model.predict(tried)))
            some = arena.take(rows[won])
            valid = some.valid_within_reach(tried[won])
            paid = np.where(valid, some.reach.cost(tried[won]), np.inf)
            order = np.argsort(-paid, kind="stable")
            order = order[paid[order] < costs[rows[won[order]]]]
            records[rows[won[order]]], costs[rows[won[order]]] = tried[won[order]], paid[order]
            budget.spend((len(rows) + CALL_RECORDS) * price)
    return records


def _random_try(
    reach: Reach,
    steerable: np.ndarray,
    records: np.ndarray,
    costs: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Some of each record's changes, rescaled, and one or two more, for a share of its cost."""
    count, jumps = len(records), reach.schema.categorical | np.isnan(records)
    prices = np.where(np.equal(reach.costs, 0), np.inf, reach.costs)
    kept = rng.random(records.shape) < rng.choice([0.0, 0.6, 1.0], (count, 1))
    kept |= np.isinf(prices)
    start = np.where(kept & (steerable | jumps), records, reach.origin)
    held = jumps | np.isinf(prices)
    spends = np.where(held, 0.0, np.nan_to_num(start - reach.origin) * reach.costs)
    jump_prices = np.where(np.isnan(start), reach.blank_costs, reach.costs)
    spare = costs - np.where(jumps & changed(start, reach.origin), jump_prices, 0).sum(axis=1)
    spends *= np.exp(0.5 * rng.standard_normal(records.shape))
    for chance in (0.8, 0.4):
        at = np.arange(count), ((steerable & ~jumps) * rng.random(records.shape)).argmax(axis=1)
        down, up = reach.low[at] < reach.origin[at], reach.high[at] > reach.origin[at]
        sign = np.where(down & (~up | (rng.random(count) < 0.5)), -1.0, 1.0)
        spends[at] += sign * spare * rng.random(count) ** 3 * (rng.random(count) < chance)
    total = np.abs(spends).sum(axis=1) + 1e-300
    spends *= np.minimum(1.0, spare * rng.uniform(0.4, 1.0, count) / total)[:, None]
    return np.where(held, start, reach.origin + spends / prices)


def _record_work(arena: Arena) -> float:
    formulas = len(arena.reach.derived.formulas) if arena.reach.derived else 0
    return (len(arena.schema) + 8 * formulas) * CELL_WORK


def _trim(arena: Arena, records: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, int]:
    """The cheapest winner of these: a change undone, and the record cut down to each share of its
    cost, the changes that gain least for their cost going first. Also how many were tried."""
    reach, each, before = arena.reach, np.arange(len(arena)), arena.reach.cost(records)
    row, feature = np.nonzero(reach.moved(records))
    without, own = records[row], arena.take(row)
    without[np.arange(len(row)), feature] = arena.rows[row, feature]
    without = own.reach.follow(without)
    margins, gains = own.margins(without), np.zeros(records.shape)
    gains[row, feature] = arena.margins(records)[row] - margins
    again, most = each.repeat(shares.shape[1]), (before[:, None] * shares).ravel()
    cut = replace(reach.take(again), max_cost=most).settle(records[again], normalised(gains)[again])
    # A number that has gone further than it needs may be the most useful change all the same.
    numbers = np.flatnonzero(~arena.schema.categorical[feature] & ~np.isnan(records[row, feature]))
    costs = (np.abs(records - arena.rows) * reach.costs)[row, feature]
    numbers = numbers[costs[numbers] >= 0.1 * before[row[numbers]]]
    shorter = records[row[numbers]].repeat(2, axis=0)
    at, places = row[numbers].repeat(2), feature[numbers].repeat(2)
    origin, way = arena.rows[at, places], (records - arena.rows)[at, places]
    shorter[np.arange(len(at)), places] = origin + way * shares[row[numbers]][:, [1, 3]].ravel()
    index = np.concatenate([again, row[margins >= 0], at])
    tried = np.concatenate([cut, without[margins >= 0], reach.take(at).snap(shorter)])
    some = arena.take(index)
    paid = np.where(some.succeeds(tried), some.reach.cost(tried), np.inf)
    best = least_of(np.append(each, index), np.append(before, paid))
    return np.concatenate([records, tried])[best], len(index) + len(row) // 2
