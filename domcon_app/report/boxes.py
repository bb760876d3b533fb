"""A rule's reject box, drawn over the real rows and the attacks that it stops."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from domcon_app.common.wording import clipped
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import BOTTOM, TOP, Edge, Feature
from domcon_app.report.blocks import Picture
from domcon_app.report.charts import CellAxis, box_chart
from domcon_app.theory.language import literal_text
from domcon_app.theory.rule import Box, Categories, Literal, Numbers

# On each side of the box's edge, this many of the commonest categories are named.
NAMED = 3
QUANTILES = (0.25, 0.5, 0.75)


@dataclass(frozen=True, eq=False)
class _Axis:
    labels: list[str]
    inside: list[bool]
    cells: np.ndarray
    """[value]: its cell."""


def reject_box(box: Box, train: Dataset, records: np.ndarray) -> Picture:
    """A box of more than two features is cut where the others are inside it."""
    schema = train.schema
    shown, others = box.literals[:2], box.literals[2:]
    real, stopped = (
        np.flatnonzero(Box(others).broken(schema, rows)) for rows in (train.rows, records)
    )
    sides, cells = [], []
    for literal in shown:
        position = schema.index(literal.feature)
        column = np.append(train.rows[real, position], records[stopped, position])
        axis = _axis(literal, schema.features[position], column)
        used, own = np.unique(axis.cells, return_inverse=True)
        labels, inside = [axis.labels[at] for at in used], [axis.inside[at] for at in used]
        sides.append(CellAxis(literal.feature, labels, inside))
        cells.append(own)
    counts = np.zeros((2, *(len(side.labels) for side in sides)), dtype=int)
    np.add.at(counts, (np.repeat([0, 1], [len(real), len(stopped)]), *cells), 1)
    caption = "Counts of training rows, and (×) of the attacks that the rule turns away."
    if others:
        where = " and ".join(f"({literal_text(side, schema)})" for side in others)
        caption += f" Only rows where {clipped(where, 300)} are shown."
    return Picture(box_chart(sides[0], sides[1], counts[0], counts[1]), caption)


def _axis(side: Literal, feature: Feature, column: np.ndarray) -> _Axis:
    present = ~np.isnan(column)
    axis = (
        _categories(side, feature, column[present].astype(np.intp))
        if isinstance(side, Categories)
        else _numbers(side, feature, column[present])
    )
    cells = np.full(len(column), len(axis.labels))
    cells[present] = axis.cells
    return _Axis([*axis.labels, "(empty)"], [*axis.inside, side.missing], cells)


def _categories(side: Categories, feature: Feature, codes: np.ndarray) -> _Axis:
    count = len(feature.values)
    within, rows = side.matches(feature, np.arange(count)), np.bincount(codes, minlength=count)
    labels: list[str] = []
    inside, cell_of = [], np.zeros(count, dtype=np.intp)
    for flag in (False, True):
        own = [code for code in np.argsort(-rows, kind="stable") if within[code] == flag]
        groups = [[code] for code in own]
        if len(own) > NAMED + 1:
            groups[NAMED:] = [own[NAMED:]]
        for group in groups:
            cell_of[group] = len(labels)
            labels.append(feature.values[group[0]] if len(group) == 1 else f"{len(group):,} others")
            inside.append(flag)
    return _Axis(labels, inside, cell_of[codes])


def _numbers(side: Numbers, feature: Feature, values: np.ndarray) -> _Axis:
    quantiles = np.quantile(values, QUANTILES) if values.size else values
    cuts = {Edge(round(float(f"{one:.2g}"), feature.decimals), True) for one in quantiles}
    edges = sorted({BOTTOM, TOP, *cuts, *(edge for ends in side.intervals for edge in ends)})
    starts = np.array([edge.threshold for edge in edges[:-1]])
    labels = [_stretch(low, high, feature) for low, high in pairwise(edges)]
    cells = np.searchsorted(starts, values, side="right") - 1
    return _Axis(labels, side.covers(starts).tolist(), cells)


def _stretch(low: Edge, high: Edge, feature: Feature) -> str:
    if math.isinf(low.value):
        return f"{'≤' if high.after else '<'} {high.value:,.8g}"
    if math.isinf(high.value):
        return f"{'>' if low.after else '≥'} {low.value:,.8g}"
    if feature.kind == "integer":
        first, last = math.ceil(low.threshold), math.ceil(high.threshold) - 1
        return f"{first:,}" if first == last else f"{first:,}–{last:,}"
    if low.value == high.value:
        return f"{low.value:,.8g}"
    return f"{'>' * low.after}{low.value:,.8g}–{'<' * (not high.after)}{high.value:,.8g}"
