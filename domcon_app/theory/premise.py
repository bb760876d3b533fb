"""How a reject box reads as "if ... then ..."."""

import math
from dataclasses import replace
from functools import lru_cache

from domcon_app.data.bins import FEW_VALUES
from domcon_app.data.schema import Edge, Feature, Schema
from domcon_app.theory.rule import Box, Categories, Interval, Literal, Numbers
from domcon_app.theory.sides import listed, outside, point, recordable, seen

# People say "if it happened then ...", and put a threshold in the "then". So these count as widths:
# a flag that is raised, any amount but 0, the amount 0, and any other range.
RAISED, SOME, NONE, THRESHOLD = 0.45, 0.46, 0.48, 0.5
RAISED_FLAGS = {"1", "true", "yes"}
CACHED_SIDES = 4096


def split_box(box: Box, schema: Schema) -> tuple[tuple[Literal, ...], Literal]:
    """The sides that make the "if", and the side that the "then" forbids.

    The widest side is forbidden, so that both halves name as few values as they can: "if service
    = ssh then protocol = tcp", and not "if protocol != tcp then service != ssh". Before that comes
    a side with a hole in it, since "then 1 < x < 5" is plainer than "if x <= 1 or x >= 5".
    """
    sides = sorted(box.literals, key=lambda side: schema.index(side.feature))
    then = sides[0]
    if len(sides) > 1:
        then = max(reversed(sides), key=lambda s: _width(s, schema[s.feature], len(sides) > 2))
    return tuple(side for side in sides if side is not then), then


def tidy(box: Box, schema: Schema) -> Box:
    """The box as a person would write it: `bytes = 0` for `bytes <= 0`, `n = 3` for `2 < n <= 3`.

    It holds the same recordable rows within the features' ranges. One-feature rules, whose
    business is what lies beyond those, stay as they are.
    """
    if len(box.literals) == 1:
        return box
    then = split_box(box, schema)[1]
    return Box(
        tuple(
            _tidy_side(side, schema[side.feature], side is then)
            if isinstance(side, Numbers)
            else side
            for side in box.literals
        )
    )


@lru_cache(maxsize=CACHED_SIDES)
def _width(side: Literal, feature: Feature, of_many: bool) -> tuple[int, float]:
    """How many more pieces the side has than the rest, and how wide it reads."""
    if isinstance(side, Categories):
        known = set(listed(side, feature).values).intersection(feature.values)
        if len(feature.values) != 2 or len(known) != 1:
            return 0, len(known) / max(1, len(feature.values))
        raised = known.pop().lower() in RAISED_FLAGS
        # Several conditions that settle a yes or no read best with that as their "then".
        return 0, (2 + raised) if of_many else RAISED if raised else 0.5
    pieces, rest = seen(side.intervals, feature), seen(outside(side.intervals), feature)
    inner, outer = (sum(b - a + feature.step for a, b in part) for part in (pieces, rest))
    holes, share = len(pieces) - len(rest) if rest else 0, inner / (inner + outer or 1.0)
    if pieces == [(0, 0)]:
        return holes, NONE
    if rest == [(0, 0)]:
        return holes, SOME if len(side.intervals) == 1 else 1.0
    if len(pieces) > 1 or any(first < last for first, last in pieces):
        return holes, THRESHOLD + share / 10
    return holes, share


@lru_cache(maxsize=CACHED_SIDES)
def _tidy_side(side: Numbers, feature: Feature, forbidden: bool) -> Numbers:
    # Tidy the intervals that the sentence names: a "then" and a `!=` name those outside the side.
    named = outside(side.intervals) if forbidden else side.intervals
    if named and math.isinf(named[0][0].value) and math.isinf(named[-1][1].value):
        named, forbidden = outside(named), not forbidden
    named = tuple(_tidy_interval(interval, feature) for interval in named)
    named = Numbers(side.feature, named).intervals
    return replace(side, intervals=outside(named) if forbidden else named)


def _tidy_interval(interval: Interval, feature: Feature) -> Interval:
    low, high = interval
    if math.isinf(low.value) or math.isinf(high.value):
        # Only 0, 1 and the ends of a short scale are natural; others are the furthest seen so far.
        scale = feature.kind == "integer" and feature.low == 1 < feature.high <= FEW_VALUES
        for end in (1.0, feature.high) if scale else (0.0, 1.0):
            natural = scale or feature.low == 0 < feature.high
            if natural and seen((interval,), feature) == [(end, end)]:
                return point(end)
        if feature.kind == "integer":
            return _whole(low), _whole(high)
        return interval
    for first, last in recordable((interval,), feature):
        if feature.kind == "integer":
            return Edge(first, False), Edge(last, True)
    return interval


def _whole(edge: Edge) -> Edge:
    if math.isinf(edge.value) or float(edge.value).is_integer():
        return edge
    return Edge(math.floor(edge.value), True)
