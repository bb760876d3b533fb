"""Make a move valid by moving other features with it, or by taking part of it back.

This is a greedy local search. Each turn picks one broken rule of each walker, and lists its fixes:
the changes of one feature that satisfy that rule. The best fix that leaves no rule broken is
remembered. The best fix that leaves some broken is applied, if it is estimated to gain more than
the remembered one, and the next turn starts from there.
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
    """The walkers that break a rule or a limit. Each array has a row for each of them."""

    who: np.ndarray
    rule: np.ndarray
    """The broken rule to mend next."""
    total: np.ndarray
    """How many rules it breaks, plus how many changes it has too many."""
    residuals: np.ndarray
    """[walker, relation]"""
    excess: np.ndarray
    """As `SearchSpace.excess` gives it."""


class Fixes(NamedTuple):
    """One-feature changes, sorted by walker, and how many violations each would leave."""

    who: np.ndarray
    features: np.ndarray
    values: np.ndarray
    remaining: np.ndarray


def move_and_mend(
    space: SearchSpace,
    walkers: Walkers,
    proposals: np.ndarray,
    chosen: np.ndarray,
    estimate: Estimate,
) -> Walkers:
    """Copies of valid walkers with their `chosen` features set to `proposals`, and valid again.
    One that finds no valid record stays where it was."""
    every = np.arange(len(walkers))
    trial = walkers.take(every)
    who, features = np.nonzero(chosen)
    values = proposals[who, features]
    gains = estimate(who, features, values) - estimate(who, features, trial.records[who, features])
    gain = np.bincount(who, np.nan_to_num(gains), len(walkers)).astype(float)
    space.move(trial, who, features, values)
    _keep_joint_limits(space, trial, every, estimate)
    violations = _violations(space, trial, every)
    if violations.who.size:
        trial = _follow_fixes(space, trial, violations, gain, estimate)
        _keep_joint_limits(space, trial, violations.who, estimate)
    # A fix is worked out from slopes and for one feature, so the result is checked exactly.
    if not (to_check := every if space.reach.coupled else violations.who).size:
        return trial
    failed = to_check[~space.valid_within_reach(trial.take(to_check))]
    before = walkers.take(failed)
    if failed.size and (space.reach.coupled or space.relations.nonlinear):
        _bisect_towards(space, before, trial.records[failed])
    trial.put(failed, before)
    return trial


def _keep_joint_limits(
    space: SearchSpace, trial: Walkers, who: np.ndarray, estimate: Estimate
) -> None:
    """Bring these walkers within the ties, the budget and the bounds on derived features."""
    if not space.has_joint_limits:
        return
    # A walker with too many changes is skipped until some are taken back.
    who = who[space.excess(trial.rows[who], trial.records[who]).max(axis=1) <= 0]
    rows, records, gains = trial.rows[who], trial.records[who], None
    if space.reach.max_cost is not None:
        base, gains = space.base[rows], np.where(np.isnan(records), np.inf, 0.0)
        at, features = np.nonzero(space.moved(rows, records) & ~np.isnan(records))
        now, before = (estimate(who[at], features, one[at, features]) for one in (records, base))
        gains[at, features] = now - before
    space.place(trial, who, space.reach_of(rows).settle(records, gains))


def _bisect_towards(space: SearchSpace, walkers: Walkers, goals: np.ndarray) -> None:
    """Move valid walkers along the line to their goals for as far as is valid, by bisection."""
    rows, start, every = walkers.rows, walkers.records.copy(), np.arange(len(walkers))
    numbers = space.free(walkers) & ~space.categorical & ~np.isnan(goals) & changed(start, goals)
    share = np.zeros((len(walkers), 1))
    for halving in range(1, TUNING.halvings + 1):
        between = start + (share + 0.5**halving) * (goals - start)
        between = space.nearest(rows[:, None], np.arange(goals.shape[1]), between)
        trial = walkers.take(every)
        space.place(trial, every, space.follow(rows, np.where(numbers, between, goals)))
        valid = np.flatnonzero(space.valid_within_reach(trial))
        walkers.put(valid, trial.take(valid))
        share[valid] += 0.5**halving


def _follow_fixes(
    space: SearchSpace, trial: Walkers, violations: Violations, gain: np.ndarray, estimate: Estimate
) -> Walkers:
    """The best valid record that a chain of fixes reaches; `trial`'s own where none does."""
    best, best_gain = trial.take(np.arange(len(trial))), np.full(len(trial), -np.inf)
    count = np.ones(len(trial))
    count[violations.who] = violations.total
    # The gain that a walker will give up to meet one more rule. It is random, so that tries differ.
    draws = space.rng.lognormal(*TUNING.fix_price, len(trial))
    price = (np.abs(gain) + np.finfo(float).tiny) / count * draws
    times_changed = np.zeros(trial.records.shape, dtype=np.int16)
    turn, turns = 0, TUNING.mend_turns + np.minimum(count, 2 * trial.records.shape[1])
    while violations.who.size:
        turn += 1
        who, features, values, remaining = _list_fixes(space, trial, violations)
        work_each = 2 + len(space.members) / 150 + len(space.relations) / 12
        space.budget.spend(500 + len(violations.who) * work_each + len(who) / 3)
        now = trial.records[who, features]
        after = gain[who] + estimate(who, features, values) - estimate(who, features, now)

        complete = np.flatnonzero((remaining == 0) & (after > best_gain[who]))
        complete = complete[best_of(who[complete], after[complete])]
        best.put(who[complete], trial.take(who[complete]))
        space.move(best, who[complete], features[complete], values[complete])
        best_gain[who[complete]] = after[complete]

        going_on = np.flatnonzero((remaining > 0) & (after > best_gain[who]) & (turn < turns[who]))
        # Changing the same feature again is discouraged, or two rules would undo each other's fix.
        cost = (
            remaining[going_on]
            + TUNING.repeat_cost * times_changed[who[going_on], features[going_on]]
            + space.rng.random(len(going_on))
        )
        going_on = going_on[best_of(who[going_on], after[going_on] - price[who[going_on]] * cost)]
        space.move(trial, who[going_on], features[going_on], values[going_on])
        gain[who[going_on]] = after[going_on]
        times_changed[who[going_on], features[going_on]] += 1
        violations = _violations(space, trial, who[going_on])
    return best


def _violations(space: SearchSpace, trial: Walkers, who: np.ndarray) -> Violations:
    records = trial.records[who]
    residuals = space.relations.residuals(trial.rows[who], records)
    excess = space.excess(trial.rows[who], records)
    in_boxes = trial.sides_outside[who] == 0
    broken = np.hstack([in_boxes, space.relations.broken(residuals), excess > 0])
    owner, rules = np.divmod(np.flatnonzero(broken), broken.shape[1])
    limit = rules >= broken.shape[1] - 2
    # Too many changes are mended first, since taking one back may also mend the rules.
    picked = best_of(owner, space.rng.random(len(owner)) + limit)
    own = owner[picked]
    count = np.bincount(owner[~limit], minlength=len(who)) + np.maximum(excess, 0).sum(axis=1)
    return Violations(who[own], rules[picked], count[own], residuals[own], excess[own])


def _list_fixes(space: SearchSpace, trial: Walkers, violations: Violations) -> Fixes:
    """Every change of one feature that satisfies the rule which a walker is to mend next."""
    # First, each pair of a walker and a feature of the rule that it breaks.
    free = space.members[violations.rule] & space.movable[trial.rows[violations.who]]
    free &= ~np.isnan(trial.records[violations.who])
    # A limit on the number of changes is met only by taking a change back.
    is_limit = violations.rule >= len(space.members) - 2
    over_limit = violations.who[is_limit]
    free[is_limit] &= trial.records[over_limit] != space.undo_values[trial.rows[over_limit]]
    violation, features = np.divmod(np.flatnonzero(free), free.shape[1])
    who, rule = violations.who[violation], violations.rule[violation]
    rows, now = trial.rows[who], trial.records[who, features]
    undo_values, origin = space.undo_values[rows, features], space.reach.origin[rows, features]
    limit = is_limit[violation]
    residuals = violations.residuals[violation]
    interval = _interval(space, trial, who, features, residuals, rule - space.boxes)
    ends = space.low[rows, features], space.high[rows, features]
    least, most = np.clip(interval.rule_low, *ends), np.clip(interval.rule_high, *ends)

    # Then the values to try for each pair: the original one, and the nearest in each cell.
    first = space.locate(features, least)
    spread = np.where(limit, 0, space.locate(features, most) - first + 1)
    pair, cells = runs(first - 1, spread + 1)
    undone = cells < first[pair]
    cells[undone] = space.locate(features, undo_values)
    keep = undone | space.reachable[rows[pair], cells]
    of_boxes = np.flatnonzero(rule[pair] < space.boxes)
    keep[of_boxes] &= space.outside[cells[of_boxes], rule[pair[of_boxes]]].view(bool)
    pair, cells, undone = pair[keep], cells[keep], undone[keep]
    low = np.maximum(space.first[cells], least[pair])
    high = np.minimum(space.last[cells], most[pair])
    both = np.maximum(low, interval.low[pair]), np.minimum(high, interval.high[pair])
    fits = both[0] <= both[1]
    values = np.clip(now[pair], np.where(fits, both[0], low), np.where(fits, both[1], high))
    values = np.where(undone, undo_values[pair], values)
    # For a relation, the original value counts only if it brings the residual nearer to its limit.
    gets_nearer = (values - now[pair]) * (np.clip(now, least, most) - now)[pair] > 0
    keep = (values != now[pair]) & (undone | (low <= high))
    keep &= gets_nearer | limit[pair] | (rule[pair] < space.boxes)
    pair, cells, values = pair[keep], cells[keep], values[keep]

    # Last, count what each fix leaves broken. A box can reject the new value only if the record is
    # inside all its other sides.
    inside_other_sides = pack(trial.sides_outside[who] == space.outside[trial.cells[who, features]])
    in_boxes = inside_other_sides[pair] & space.inside[cells]
    remaining = np.bitwise_count(in_boxes).sum(axis=1, dtype=int)
    outside = (values < interval.low[pair]) | (values > interval.high[pair])
    remaining += interval.others[pair] + outside
    extra_changes = (values != origin[pair]).astype(int) - (now != origin)[pair]
    excess = violations.excess[violation[pair]]
    remaining += np.maximum(excess[:, 0] + extra_changes * space.categorical[features[pair]], 0)
    remaining += np.maximum(excess[:, 1] + extra_changes, 0)
    return Fixes(who[pair], features[pair], values, remaining)


class Interval(NamedTuple):
    """The values of one feature that satisfy the relations, while the other features stay."""

    low: np.ndarray
    """With `high`, the range that satisfies all the relations."""
    high: np.ndarray
    rule_low: np.ndarray
    """With `rule_high`, the range that satisfies just the relation being mended. If it holds no
    value that the column can record, both are the nearest such value."""
    rule_high: np.ndarray
    others: np.ndarray
    """How many broken relations do not depend on the feature."""


def _interval(
    space: SearchSpace,
    trial: Walkers,
    who: np.ndarray,
    features: np.ndarray,
    residuals: np.ndarray,
    mending: np.ndarray,
) -> Interval:
    """For pairs of a walker and a feature. `mending` numbers the relation that each is mending."""
    relations = space.relations
    slopes = relations.slopes(trial.records, who, features)
    depends = (slopes != 0) & ~np.isnan(residuals)
    others = (relations.broken(residuals) & ~depends).sum(axis=1)
    pair, number = np.nonzero(depends)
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
    mended = np.flatnonzero(number == mending[pair])
    exact = space.round(own[mended], now[mended] - residual[mended] / slope[mended])
    empty = lows[mended] > highs[mended]
    rule_low[pair[mended]] = np.where(empty, exact, lows[mended])
    rule_high[pair[mended]] = np.where(empty, exact, highs[mended])
    return Interval(low, high, rule_low, rule_high, others)
