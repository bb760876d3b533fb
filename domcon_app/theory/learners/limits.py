"""One-feature rules as laws and habits: what kind of value it is, and where a value is absurd."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from domcon_app.common.progress import Progress, quiet
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import BOTTOM, TOP, Edge, Feature
from domcon_app.theory.learners.domain import domain_entries
from domcon_app.theory.learners.grades import GradeReason
from domcon_app.theory.learners.tuning import TUNING
from domcon_app.theory.rule import Box, Categories, Numbers, sides_of
from domcon_app.theory.sides import outside
from domcon_app.theory.theory import Entry


def graded_domain(data: Dataset, progress: Progress = quiet, budget: float = 1.0) -> list[Entry]:
    """`domain_entries`, each split into its laws and its habits."""
    entries = []
    for entry in domain_entries(data, progress, budget):
        (side,) = sides_of(entry.rule)
        column = data.rows[:, data.schema.index(side.feature)]
        cells = column[~np.isnan(column)]
        if entry.evidence.expected:
            entries.append(GradeReason.EMPTY.entry(entry.rule, entry.evidence))
        elif len(cells) < TUNING.least_rows:
            entries.append(
                GradeReason.FEW_ROWS.entry(entry.rule, entry.evidence, not entry.enforced)
            )
        elif isinstance(side, Categories):
            reason = _categories_reason(cells)
            entries.append(reason.entry(entry.rule, entry.evidence, not entry.enforced))
        else:
            parts = _graded_parts(side, data.schema[side.feature], cells)
            entries += [reason.entry(Box((own,)), entry.evidence) for own, reason in parts]
    return entries


def _categories_reason(cells: np.ndarray) -> GradeReason:
    """Categories seen once tell how many rows will bring a new one (Good-Turing). In a small table
    few are, so every rare one counts a little, and a lone category counts as one."""
    counts = np.bincount(cells.astype(np.intp))
    counts = counts[counts > 0]
    new = ((2 / (1 + counts)).sum() if len(counts) > 1 else 1) / len(cells)
    return GradeReason.CATEGORIES if new <= TUNING.law_risk else GradeReason.RARE_CATEGORIES


def _graded_parts(
    side: Numbers, feature: Feature, cells: np.ndarray
) -> Iterator[tuple[Numbers, GradeReason]]:
    ((first, last),) = outside(side.intervals)
    sign = 0.0 if first.value >= 0 else -math.inf
    if (kind := replace(side, intervals=_beyond(sign, math.inf))) != Numbers(side.feature, ()):
        yield kind, GradeReason.KIND
    low = first.value if _ends_scale(first.value, (1, -1), feature, cells) else sign
    high = last.value if _ends_scale(last.value, TUNING.scale_tops, feature, cells) else math.inf
    if (scale := _beyond(low if low > sign else -math.inf, high)) != ():
        yield Numbers(side.feature, scale), GradeReason.SCALE
    most = _absurd_above(cells)
    least = -_absurd_above(-cells) if low == -math.inf and most < math.inf else -math.inf
    if absurd := _beyond(least, most if high == math.inf else math.inf):
        yield Numbers(side.feature, absurd), GradeReason.ABSURD
    seen = _beyond(
        first.value if first.value > low else -math.inf,
        last.value if last.value < high else math.inf,
    )
    if seen:
        yield Numbers(side.feature, seen), GradeReason.EXTREME


def _beyond(low: float, high: float) -> tuple[tuple[Edge, Edge], ...]:
    below, above = (BOTTOM, Edge(low, False)), (Edge(high, True), TOP)
    return (below,) * math.isfinite(low) + (above,) * math.isfinite(high)


def _ends_scale(bound: float, usual: tuple[int, ...], feature: Feature, cells: np.ndarray) -> bool:
    if feature.constant or not math.isfinite(bound):
        return False
    short = (
        feature.kind == "integer" and feature.low in (0, 1) and feature.high in TUNING.short_scales
    )
    return bound in usual or (short and (cells == bound).mean() >= TUNING.scale_end_share)


def _absurd_above(cells: np.ndarray) -> float:
    """A round number far above every cell. Infinite for a long tail, or a mostly empty column."""
    if (cells == 0).mean() > 0.5 or len(cells) < TUNING.absurd_rows:
        return math.inf
    # Sorting takes less time than it saves the selection.
    quantiles = np.quantile(np.sort(cells), [0.25, 0.5, 0.75, 0.99, 1])
    lower, median, upper, far, high = quantiles.tolist()
    usual = max(abs(median), upper - lower)
    long_tail = far - median > TUNING.long_tail * usual or high - median > TUNING.far_row * usual
    if long_tail or lower == upper:
        return math.inf
    least = max(median + TUNING.absurd_factor * (high - median), 2 * high, high + usual)
    if least <= 0 or not math.isfinite(least * 10):
        return math.inf
    unit = 10.0 ** math.floor(math.log10(least))
    return float(f"{next(step * unit for step in (1, 2, 5, 10) if step * unit >= least):.0e}")
