"""The three types of constraint in appendix B of Sheatsley et al."""

import math

from domcon_app.data.schema import Schema
from domcon_app.theory.premise import split_box
from domcon_app.theory.rule import Box, Categories, Numbers, Rule
from domcon_app.theory.sides import outside, seen


def tag(rule: Rule, schema: Schema) -> str | None:
    """Prohibitive: a gap in one feature's numbers. Exclusive: one feature leaves another a single
    value or bin. Inclusive: it leaves several. The terms do not apply to any other rule."""
    if not isinstance(rule, Box) or len(rule.literals) > 2:
        return None
    premise, then = split_box(rule, schema)
    feature = schema[then.feature]
    if not premise:
        intervals = then.intervals if isinstance(then, Numbers) else ()
        gap = any(math.isfinite(low.value - high.value) for low, high in intervals)
        return "prohibitive" if gap else None
    if isinstance(then, Categories):
        left = len(set(feature.values) - set(then.values))
    else:
        stretches = seen(outside(then.intervals), feature)
        left = len(stretches) + sum(
            any(first < edge.threshold <= last for edge in feature.edges)
            if feature.edges
            else first < last
            for first, last in stretches
        )
    return "inclusive" if left > 1 else "exclusive" if left else None
