"""Cutting back boxes that were found on some of the rows, until they fit all the rest."""

import numpy as np

from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Feature
from domcon_app.theory.evidence import rows_inside, side_bits
from domcon_app.theory.learners.tuning import TUNING
from domcon_app.theory.rule import Box, Categories, Interval, Literal, Numbers, Rule


def trimmed(rules: list[Rule], sample: Dataset, rows: Dataset) -> dict[Rule, Rule]:
    """Each box, cut back along the sample's bins until none of `rows` is inside. One that would
    lose too much is left out."""
    weighed = sample.take(np.arange(0, len(sample), 1 + len(sample) // TUNING.trimming_rows))
    boxes = [box for box in rules if isinstance(box, Box)]
    bits = side_bits(list({side: 0 for box in boxes for side in box.literals}), rows)
    kept: dict[Rule, Rule] = {}
    for box in boxes:
        inside = rows_inside(box, bits)
        if smaller := _avoiding(box, rows.take(inside), weighed) if inside.size else box:
            kept[box] = smaller
    return kept


def _avoiding(box: Box, rows: Dataset, weighed: Dataset) -> Box | None:
    """`box`, with the one side cut back that loses least of what it held."""
    options = []
    for number, side in enumerate(box.literals):
        feature = weighed.schema[side.feature]
        column = weighed.rows[:, weighed.schema.index(side.feature)]
        smaller = _side_avoiding(side, feature, rows, column)
        held = smaller.values if isinstance(smaller, Categories) else smaller.intervals
        left, before = (1 + own.matches(feature, column).sum() for own in (smaller, side))
        share = left / before
        if (held or smaller.missing) and share >= 1 - TUNING.most_trimmed:
            options.append((share, number, smaller))
    if not options:
        return None
    _, number, smaller = max(options)
    return Box((*box.literals[:number], smaller, *box.literals[number + 1 :]))


def _side_avoiding(side: Literal, feature: Feature, rows: Dataset, column: np.ndarray) -> Literal:
    cells = rows.rows[:, rows.schema.index(side.feature)]
    missing = side.missing and not np.isnan(cells).any()
    if isinstance(side, Categories):
        taken = {rows.schema[side.feature].text(cell) for cell in np.unique(cells)}
        return Categories(side.feature, tuple(set(side.values) - taken), missing)

    def weight(interval: Interval) -> tuple[int, bool]:
        low, high = interval
        return int(Numbers(side.feature, (interval,)).covers(column).sum()), low < high

    intervals = []
    for low, high in side.intervals:
        hit = cells[(cells >= low.threshold) & (cells < high.threshold)]
        if hit.size:
            below = max((e for e in feature.edges if e.threshold <= hit.min()), default=low)
            above = min((e for e in feature.edges if e.threshold > hit.max()), default=high)
            low, high = max((low, below), (above, high), key=weight)
        intervals.append((low, high))
    return Numbers(side.feature, tuple(intervals), missing)
