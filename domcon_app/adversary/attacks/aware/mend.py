"""Make a move legal by moving other features with it, or by taking part of it back.

This is a greedy local search. Each turn picks one broken rule of each walker, and lists the fixes:
the changes of one feature that meet it. The best fix that leaves no rule broken is remembered. The
best that breaks others is applied if it promises more gain, and the next turn goes on from there.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from domcon_app.adversary.arrays import best_of, runs
from domcon_app.adversary.attacks.aware.space import SearchSpace, Walkers
from domcon_app.adversary.attacks.aware.tuning import TUNING
from domcon_app.theory.grid import pack
from domcon_app.theory.reach import changed
from domcon_app.theory.rule import SLACK

Estimate = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""(walkers, features, values) -> what each value is thought to gain the attacker."""


class Violations(NamedTuple):
    """What is wrong with some of the walkers."""

    who: np.ndarray
    rule: np.ndarray
    """The broken rule to mend next."""
    total: np.ndarray
    residuals: np.ndarray
    excess: np.ndarray


class Fixes(NamedTuple):
    """One-feature changes, sorted by walker, and how many violations each would leave."""

    who: np.ndarray
    features: np.ndarray
    values: np.ndarray
    left: np.ndarray


def attempt(
    space: SearchSpace,
    walkers: Walkers,
    wishes: np.ndarray,
    chosen: np.ndarray,
    estimate: Estimate,
) -> Walkers:
    """Copies of legal walkers with their `chosen` features set to `wishes`, and legal again.
    One that finds no legal record stays where it was."""
    every = np.arange(len(walkers))
    trial = walkers.take(every)
    who, features = np.nonzero(chosen)
    values = wishes[who, features]
    gains = estimate(who, features, values) - estimate(who, features, trial.records[who, features])
    gain = np.bincount(who, np.nan_to_num(gains), len(walkers)).astype(float)
    space.move(trial, who, features, values)
    _keep_joint_limits(space, trial, every, estimate)
    violations = _violations(space, trial, every)
    if violations.who.size:
        trial = _follow_fixes(space, trial, violations, gain, estimate)
        _keep_joint_limits(space, trial, violations.who, estimate)
    # A fix is worked out from slopes and for one feature, so the result is checked exactly.
    if not (unsure := every if space.reach.coupled else violations.who).size:
        return trial
    failed = unsure[~space.legal(trial.take(unsure))]
    back = walkers.take(failed)
    if failed.size and (space.reach.coupled or space.relations.curved):
        _advance(space, back, trial.records[failed])
    trial.put(failed, back)
    return trial


def _keep_joint_limits(
    space: SearchSpace, trial: Walkers, who: np.ndarray, estimate: Estimate
) -> None:
    """Bring these walkers within the ties, the budget and the bounds on derived features."""
    if not space.constrained:
        return
    # One with too many changes is mended first.
    who = who[space.excess(trial.rows[who], trial.records[who]).max(axis=1) <= 0]
    rows, records, gains = trial.rows[who], trial.records[who], None
    if space.reach.max_cost is not None:
        home, gains = space.home[rows], np.where(np.isnan(records), np.inf, 0.0)
        at, features = np.nonzero(space.moved(rows, records) & ~np.isnan(records))
        now, before = (estimate(who[at], features, one[at, features]) for one in (records, home))
        gains[at, features] = now - before
    space.place(trial, who, space.reach_of(rows).settle(records, gains))


def _advance(space: SearchSpace, walkers: Walkers, goals: np.ndarray) -> None:
    """Move legal walkers along the line to their goals for as far as is legal, by bisection."""
    rows, start, every = walkers.rows, walkers.records.copy(), np.arange(len(walkers))
    numbers = space.free(walkers) & ~space.categorical & ~np.isnan(goals) & changed(start, goals)
    share = np.zeros((len(walkers), 1))
    for halving in range(1, TUNING.halvings + 1):
        between = start + (share + 0.5**halving) * (goals - start)
        between = space.nearest(rows[:, None], np.arange(goals.shape[1]), between)
        trial = walkers.take(every)
        space.place(trial, every, space.follow(rows, np.where(numbers, between, goals)))
        legal = np.flatnonzero(space.legal(trial))
        walkers.put(legal, trial.take(legal))
        share[legal] += 0.5**halving


def _follow_fixes(
    space: SearchSpace, trial: Walkers, violations: Violations, gain: np.ndarray, estimate: Estimate
) -> Walkers:
    best, best_gain = trial.take(np.arange(len(trial))), np.full(len(trial), -np.inf)
    count = np.ones(len(trial))
    count[violations.who] = violations.total
    # The gain that a walker will give up to meet one more rule. It is random, so that tries differ.
    draws = space.rng.lognormal(*TUNING.fix_price, len(trial))
    price = (np.abs(gain) + np.finfo(float).tiny) / count * draws
    touched = np.zeros(trial.records.shape, dtype=np.int16)
    turn, turns = 0, TUNING.mend_turns + np.minimum(count, 2 * trial.records.shape[1])
    while violations.who.size:
        turn += 1
        who, features, values, left = _fixes(space, trial, violations)
        looking = len(violations.who) * (2 + len(space.members) / 150 + len(space.relations) / 12)
        space.budget.spend(500 + looking + len(who) / 3)
        now = trial.records[who, features]
        after = gain[who] + estimate(who, features, values) - estimate(who, features, now)

        whole = np.flatnonzero((left == 0) & (after > best_gain[who]))
        whole = whole[best_of(who[whole], after[whole])]
        best.put(who[whole], trial.take(who[whole]))
        space.move(best, who[whole], features[whole], values[whole])
        best_gain[who[whole]] = after[whole]

        on = np.flatnonzero((left > 0) & (after > best_gain[who]) & (turn < turns[who]))
        # Changing the same feature again is discouraged, or two rules would undo each other's fix.
        cost = (
            left[on]
            + TUNING.repeat_cost * touched[who[on], features[on]]
            + space.rng.random(len(on))
        )
        on = on[best_of(who[on], after[on] - price[who[on]] * cost)]
        space.move(trial, who[on], features[on], values[on])
        gain[who[on]] = after[on]
        touched[who[on], features[on]] += 1
        violations = _violations(space, trial, who[on])
    return best


def _violations(space: SearchSpace, trial: Walkers, who: np.ndarray) -> Violations:
    records = trial.records[who]
    residuals = space.relations.residuals(trial.rows[who], records)
    excess = space.excess(trial.rows[who], records)
    broken = np.hstack([trial.missed[who] == 0, space.relations.broken(residuals), excess > 0])
    owner, rules = np.divmod(np.flatnonzero(broken), broken.shape[1])
    limit = rules >= broken.shape[1] - 2
    # A limit comes first: there is no use in mending around a change that must go anyway.
    picked = best_of(owner, space.rng.random(len(owner)) + limit)
    own = owner[picked]
    count = np.bincount(owner[~limit], minlength=len(who)) + np.maximum(excess, 0).sum(axis=1)
    return Violations(who[own], rules[picked], count[own], residuals[own], excess[own])


def _fixes(space: SearchSpace, trial: Walkers, violations: Violations) -> Fixes:
    # First, each pair of a walker and a feature of the rule that it breaks.
    free = space.members[violations.rule] & space.movable[trial.rows[violations.who]]
    free &= ~np.isnan(trial.records[violations.who])
    # A limit on the number of changes is met only by taking a change back.
    over = violations.rule >= len(space.members) - 2
    crowded = violations.who[over]
    free[over] &= trial.records[crowded] != space.rest[trial.rows[crowded]]
    violation, features = np.divmod(np.flatnonzero(free), free.shape[1])
    who, rule = violations.who[violation], violations.rule[violation]
    rows, now = trial.rows[who], trial.records[who, features]
    home, origin = space.rest[rows, features], space.reach.origin[rows, features]
    limit = over[violation]
    residuals = violations.residuals[violation]
    interval = _interval(space, trial, who, features, residuals, rule - space.boxes)
    ends = space.low[rows, features], space.high[rows, features]
    least, most = np.clip(interval.rule_low, *ends), np.clip(interval.rule_high, *ends)

    # Then the values to try for each pair: the original one, and the nearest in each cell.
    first = space.locate(features, least)
    spread = np.where(limit, 0, space.locate(features, most) - first + 1)
    pair, cells = runs(first - 1, spread + 1)
    back = cells < first[pair]
    cells[back] = space.locate(features, home)
    keep = back | space.open[rows[pair], cells]
    boxed = np.flatnonzero(rule[pair] < space.boxes)
    keep[boxed] &= space.outside[cells[boxed], rule[pair[boxed]]].view(bool)
    pair, cells, back = pair[keep], cells[keep], back[keep]
    low = np.maximum(space.first[cells], least[pair])
    high = np.minimum(space.last[cells], most[pair])
    both = np.maximum(low, interval.low[pair]), np.minimum(high, interval.high[pair])
    fits = both[0] <= both[1]
    values = np.clip(now[pair], np.where(fits, both[0], low), np.where(fits, both[1], high))
    values = np.where(back, home[pair], values)
    # For a relation, the original value counts only if it brings the residual nearer to its limit.
    eases = (values - now[pair]) * (np.clip(now, least, most) - now)[pair] > 0
    keep = (values != now[pair]) & (back | (low <= high))
    keep &= eases | limit[pair] | (rule[pair] < space.boxes)
    pair, cells, values = pair[keep], cells[keep], values[keep]

    # Last, count what each fix leaves broken. Only a box whose other sides hold the record can be.
    near = pack(trial.missed[who] == space.outside[trial.cells[who, features]])
    left = np.bitwise_count(near[pair] & space.inside[cells]).sum(axis=1, dtype=int)
    left += interval.others[pair] + ((values < interval.low[pair]) | (values > interval.high[pair]))
    more = (values != origin[pair]).astype(int) - (now != origin)[pair]
    excess = violations.excess[violation[pair]]
    left += np.maximum(excess[:, 0] + more * space.categorical[features[pair]], 0)
    left += np.maximum(excess[:, 1] + more, 0)
    return Fixes(who[pair], features[pair], values, left)


class Interval(NamedTuple):
    """The values that the relations leave to one feature while the others stay."""

    low: np.ndarray
    high: np.ndarray
    rule_low: np.ndarray
    """By the rule that is being mended alone. If no recordable value meets it, the nearest."""
    rule_high: np.ndarray
    others: np.ndarray
    """The broken relations that do not depend on the feature."""


def _interval(
    space: SearchSpace,
    trial: Walkers,
    who: np.ndarray,
    features: np.ndarray,
    residuals: np.ndarray,
    in_hand: np.ndarray,
) -> Interval:
    relations = space.relations
    slopes = relations.slopes(trial.records, who, features)
    bound = (slopes != 0) & ~np.isnan(residuals)
    others = (relations.broken(residuals) & ~bound).sum(axis=1)
    pair, number = np.nonzero(bound)
    slope, residual = slopes[pair, number], residuals[pair, number]
    # Half the slack is kept back for the rounding of this arithmetic.
    bottom, top = relations.low[number] + SLACK / 2, relations.high[number] - SLACK / 2
    own, now = features[pair], trial.records[who[pair], features[pair]]
    ends = now + (bottom - residual) / slope, now + (top - residual) / slope
    lows = space.round_up(own, np.minimum(*ends))
    highs = space.round_down(own, np.maximum(*ends))
    low, rule_low = np.full((2, len(who)), -np.inf)
    high, rule_high = np.full((2, len(who)), np.inf)
    np.maximum.at(low, pair, lows)
    np.minimum.at(high, pair, highs)
    held = np.flatnonzero(number == in_hand[pair])
    exact = space.round(own[held], now[held] - residual[held] / slope[held])
    empty = lows[held] > highs[held]
    rule_low[pair[held]] = np.where(empty, exact, lows[held])
    rule_high[pair[held]] = np.where(empty, exact, highs[held])
    return Interval(low, high, rule_low, rule_high, others)
