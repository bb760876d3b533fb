"""Inequalities between numbers: a <= b, a + b <= c, and a + b <= constant.

Every combination is screened on a few rows. What is left is tested on all of them, and kept only
if shuffling any one of its columns would often break it.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from domcon_app.common.progress import Progress, part
from domcon_app.data.bins import roundest
from domcon_app.data.schema import Feature, Schema
from domcon_app.theory.learners.short.candidate import Candidate, most_exceptions
from domcon_app.theory.learners.tuning import TUNING
from domcon_app.theory.rule import Relation, Term

# Sums of larger numbers may overflow.
LARGEST = 1e150


def find_relations(
    schema: Schema,
    rows: np.ndarray,
    features: int,
    known: Callable[[Relation], bool],
    progress: Progress,
) -> list[Candidate]:
    """Relations with few exceptions or none. `rows` are in random order.

    `features` counts those of the whole table.
    `known` says whether a relation follows from the formulas, and so needs no test.
    """
    # A box says all there is to say about a column of two values.
    numeric = [
        feature.name
        for feature in schema.features
        if len(feature.edges) > 1 and max(-feature.low, feature.high) < LARGEST
    ]
    schema, rows = schema.narrowed(rows, numeric)
    candidates = list(_screened(schema, rows, part(progress, 0, 0.5)))
    found = []
    for number, relation in enumerate(candidates):
        progress(0.5 + number / len(candidates) / 2, "Testing relations")
        if not known(relation) and (tested := _tested(relation, schema, rows, features)):
            found.append(tested)
    return found


def _screened(schema: Schema, rows: np.ndarray, progress: Progress) -> Iterator[Relation]:
    names = schema.names
    if len(names) < 2:
        return
    few = np.ascontiguousarray(rows[: TUNING.screen_rows].T)
    noise = np.array([_noise(feature) for feature in schema.features])
    lows = np.array([feature.low for feature in schema.features])
    for c, name in enumerate(names):
        progress(c / len(names), "Searching for relations")
        others = np.delete(np.arange(len(names)), c)
        total = Term((name,), -1)
        below = (few[others] > few[c]).sum(axis=1) <= TUNING.screen_exceptions
        for a in others[below]:
            yield Relation((Term((names[a],)), total), "<=")
        # A part of a sum is no more than the whole, unless the other part can be negative.
        parts = others if (lows[others] < 0).any() else others[below]
        for a, b in _sums_below(few, parts, c, noise):
            yield Relation((Term((names[a],)), Term((names[b],)), total), "<=")
        for b in others[c:]:
            if constant := _ceiling(schema.features[c], schema.features[b], few[c] + few[b]):
                yield Relation((Term((name,)), Term((names[b],))), "<=", constant)


def _sums_below(few: np.ndarray, parts: np.ndarray, c: int, noise: np.ndarray) -> np.ndarray:
    """[pair, 2] with a + b <= c: the few that say most beyond a <= c and b <= c."""
    a, b = parts[np.array(np.triu_indices(len(parts), 1))]
    whole = few[c] + noise[c]
    for rows in (TUNING.first_screen_rows, 8 * TUNING.first_screen_rows, TUNING.screen_rows):
        over = few[a, :rows] + few[b, :rows] - (noise[a] + noise[b])[:, None] > whole[:rows]
        holds = over.sum(axis=1) <= 1 + TUNING.screen_exceptions * rows // TUNING.screen_rows
        a, b = a[holds], b[holds]
    shuffled = np.roll(whole, 1)
    beyond = ((few[a] + few[b] > shuffled) & (np.maximum(few[a], few[b]) <= shuffled)).mean(axis=1)
    best = np.argsort(-beyond, kind="stable")[: TUNING.sums_a_feature]
    return np.stack([a, b], axis=1)[best[beyond[best] >= TUNING.least_shuffled]]


def _noise(feature: Feature) -> float:
    """How far rounding may have moved a value."""
    if feature.kind == "integer":
        return 0.0
    return feature.step / 2 + TUNING.relation_precision * max(abs(feature.low), abs(feature.high))


def _ceiling(first: Feature, second: Feature, sums: np.ndarray) -> float | None:
    """The number that a sum stops at, if rows pile up there or it is round."""
    lesser, greater = sorted((first.high, second.high))
    if not 0 < greater <= 4 * lesser:
        return None
    top = np.sort(sums[~np.isnan(sums)])[-TUNING.tail_rows - 1 :]
    if len(top) <= TUNING.tail_rows:
        return None
    noise = _noise(first) + _noise(second)
    last = top[-TUNING.screen_exceptions]
    if top[0] >= last - 2 * noise:
        constant = roundest(last - noise, last + noise)
    else:
        constant = roundest(top[-2] - noise, top[-2] + (top[-2] - top[0]))
        if float(f"{constant:.0e}") != constant:
            return None
    return constant if greater <= constant <= min(4 * lesser, greater + lesser / 2) else None


def _tested(
    relation: Relation, schema: Schema, rows: np.ndarray, features: int
) -> Candidate | None:
    own, rows = schema.narrowed(rows, relation.features)
    residual = relation.residual(own, rows)
    options = [replace(relation, tolerance=tolerance) for tolerance in _tolerances(relation, own)]
    exceptions, _, relation = min(
        (np.count_nonzero(residual > option.limit), option.tolerance, option) for option in options
    )
    if exceptions > most_exceptions(len(rows)):
        return None
    # Rows that lie on the limit, and not merely at the columns' least values, show a real one.
    tight = np.abs(residual) <= relation.limit
    for feature, column in zip(own.features, rows.T, strict=True):
        tight &= column > feature.low
    real = bool(np.count_nonzero(tight) >= TUNING.tail_rows)
    shuffled = min(_shuffled_share(relation, own, rows, at, real) for at in range(len(own)))
    expected = shuffled * len(rows)
    tried = math.log(features ** len(own) / TUNING.false_rules)
    if shuffled < TUNING.least_shuffled or expected < tried + TUNING.near_ratio * exceptions:
        return None
    return Candidate(relation, int(exceptions), _risk(relation, residual), expected - tried)


def _tolerances(relation: Relation, schema: Schema) -> set[float]:
    """None, and round numbers that cover the rounding of the columns."""
    if len(schema) == 2 and not relation.constant:
        return {0.0}
    noises = list(map(_noise, schema.features))
    return {0.0} | {roundest(noise, 2 * noise) for noise in (min(noises), sum(noises))}


def _shuffled_share(
    relation: Relation, schema: Schema, rows: np.ndarray, position: int, tight: bool
) -> float:
    """The share of rows that break the relation once one column has moved to other rows."""
    rows = np.array(rows[: 8 * TUNING.screen_rows])
    rows[:, position] = np.roll(rows[:, position], 1)
    broken = relation.broken(schema, rows)
    if not relation.constant:
        # If it breaks only where the right side has its least value, a box says it better.
        name = relation.sides[1].name
        above = rows[broken, schema.index(name)] > schema[name].low
        if not above.any() or (above.mean() < TUNING.least_above and not tight):
            return 0.0
    return float(broken.mean())


def _risk(relation: Relation, residual: np.ndarray) -> float:
    """The rows past the limit that an exponential tail through the nearest ones would put there."""
    slack = relation.limit - residual[residual <= relation.limit]
    nearest = np.sort(
        np.partition(slack, min(TUNING.tail_rows, len(slack) - 1))[: TUNING.tail_rows + 1]
    )
    scale = float((nearest[-1] - nearest[:-1]).mean())
    piled = np.count_nonzero(nearest <= nearest[0] + relation.limit)
    return math.exp(-nearest[0] / scale) / piled if scale else 0.0
