"""A rule's reject box, drawn over the real rows and the attacks that it stops."""

import numpy as np

from domcon_app.common.wording import clipped
from domcon_app.data.dataset import Dataset
from domcon_app.report.blocks import Picture
from domcon_app.report.charts import CellAxis, box_chart
from domcon_app.theory.language import literal_text
from domcon_app.theory.rule import Box
from domcon_app.views.rules.box_axes import box_axis

MOST_CELLS = 7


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
        own, marked = train.rows[real, position], records[stopped, position]
        axis = box_axis(schema.features[position], own, literal, (), marked, MOST_CELLS, False)
        sides.append(CellAxis(literal.feature, axis.labels, (axis.share(literal) == 1).tolist()))
        cells.append(axis.cells(np.append(own, marked)))
    drawn = np.min(cells, axis=0) >= 0
    counts = np.zeros((2, *(len(side.labels) for side in sides)), dtype=int)
    np.add.at(counts, (np.repeat([0, 1], [len(real), len(stopped)]), *cells), drawn)
    caption = "Counts of training rows, and (×) of the attacks that the rule turns away."
    if others:
        where = " and ".join(f"({literal_text(side, schema)})" for side in others)
        caption += f" Only rows where {clipped(where, 300)} are shown."
    return Picture(box_chart(sides[0], sides[1], counts[0], counts[1]), caption)
