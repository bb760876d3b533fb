"""The steps to try: round numbers near what the attacks did and what they may do."""

import math
from collections.abc import Iterator

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.recipes.recipe import Step
from domcon_app.data.schema import Feature

MOST_STEPS = 3
MOST_FEATURES = 10
MOST_CATEGORIES = 6
# Sizes are drawn at these quantiles of the changes that were made, and of the room for change.
CHANGE_QUANTILES, REACH_QUANTILES = (0.1, 0.3, 0.5, 0.7, 0.85, 0.97), (0.05, 0.3, 0.7)
# Rounding the result can carry a row past a limit that is a share of its own value.
SAFE_SHARE = 0.98
# A smaller change is worded as an amount, not as a percentage.
LEAST_SHARE = 0.005

Changes = tuple[Step, ...]


def step_pool(arena: Arena, records: np.ndarray) -> list[Step]:
    """Steps on the features that these rows' adversarial records change most often."""
    moved = arena.reach.moved(records)
    use = moved.sum(axis=0) + arena.reach.steerable.any(axis=0) / 2
    steps: list[Step] = []
    for position in np.argsort(-use, kind="stable")[: min(MOST_FEATURES, np.count_nonzero(use))]:
        feature, after = arena.schema.features[position], records[:, position]
        if arena.reach.blankable is not None and arena.reach.blankable[:, position].any():
            steps.append(Step(feature.name, "set", None))
        if feature.categorical:
            codes = after[moved[:, position] & ~np.isnan(after)].astype(int)
            allowed = arena.reach.allowed[position].any(axis=0)
            counts = np.bincount(codes, minlength=len(feature.values)) + allowed / 2
            best = np.argsort(-counts, kind="stable")[: min(MOST_CATEGORIES, allowed.sum())]
            steps += [Step(feature.name, "set", feature.values[code]) for code in best]
        else:
            steps += _sized_steps(arena, position, after)
    return list(dict.fromkeys(steps))


def recipes_from_records(arena: Arena, records: np.ndarray) -> Iterator[Changes]:
    """Each record's largest changes, as amounts, as factors, and as values to set."""
    schema, moved = arena.schema, arena.reach.moved(records)
    sizes = np.where(schema.categorical, 1.0, np.abs(records - arena.rows) / schema.spans)
    sizes = np.where(moved, np.nan_to_num(sizes, nan=1.0), 0.0)
    for row, record, size in zip(arena.rows, records, sizes, strict=True):
        largest = np.argsort(-size, kind="stable")[: min(MOST_STEPS, np.count_nonzero(size))]
        ways = [_as_steps(schema.features[at], row[at], record[at]) for at in largest]
        for way in zip(*ways, strict=True):
            yield tuple(step for step in way if step)


def resized(step: Step, factor: float, arena: Arena) -> Step | None:
    """With its change this many times as large. None if it has no size, or none is left."""
    if not isinstance(step.value, float):
        return None
    position, start = arena.schema.index(step.feature), float(step.kind == "times")
    if step.kind == "set":
        start = float(np.median(np.nan_to_num(arena.rows[:, position])))
    size = start + factor * (step.value - start)
    return _rounded_step(arena.schema.features[position], step.kind, size, start)


def _as_steps(feature: Feature, before: float, after: float) -> list[Step | None]:
    if math.isnan(after) or feature.categorical:
        return [Step(feature.name, "set", feature.text(after) or None)] * 3
    add = _rounded_step(feature, "add", after - before)
    times = _rounded_step(feature, "times", after / before) if before > 0 else None
    return [add, times or add, _rounded_step(feature, "set", after, before)]


def _sized_steps(arena: Arena, position: int, after: np.ndarray) -> Iterator[Step]:
    feature, before = arena.schema.features[position], arena.rows[:, position]
    for way, end in ((1, arena.reach.high[:, position]), (-1, arena.reach.low[:, position])):
        for targets, quantiles in ((after, CHANGE_QUANTILES), (end, REACH_QUANTILES)):
            rows = (way * (targets - before) > 0) & np.isfinite(targets)
            start, target = before[rows], targets[rows]
            factors = target[start > 0] / start[start > 0]
            if targets is end:
                factors = np.append(factors, 1 + SAFE_SHARE * (factors - 1))
            for kind, sizes in (("add", target - start), ("times", factors), ("set", target)):
                for size in way * np.quantile(way * sizes, quantiles) if sizes.size else ():
                    if step := _rounded_step(feature, kind, size, size - way * math.inf):
                        yield step


def _rounded_step(feature: Feature, kind: str, size: float, start: float = 0.0) -> Step | None:
    """The step with two significant digits, rounded towards no change. None if that leaves none."""
    if kind == "times":
        factor = _two_digits(size, 1.0) if size >= 2 else round(1 + _two_digits(size - 1, 0.0), 6)
        sizeable = factor > 0 and abs(factor - 1) >= LEAST_SHARE
        return Step(feature.name, "times", factor) if sizeable else None
    if kind == "add":
        amount = round(_two_digits(size, 0.0), feature.decimals)
        return Step(feature.name, "add", amount) if amount else None
    return Step(feature.name, "set", round(_two_digits(size, start), feature.decimals) + 0.0)


def _two_digits(number: float, towards: float) -> float:
    if not number:
        return 0.0
    unit = 10.0 ** (math.floor(math.log10(abs(number))) - 1)
    units = round(number / unit, 6)
    return float(f"{(math.floor(units) if towards < number else math.ceil(units)) * unit:.3g}")
