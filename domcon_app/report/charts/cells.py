"""A reject box: two features as a grid of cells, with the forbidden ones marked."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from domcon_app.formats.palette import colour, shade
from domcon_app.report.charts.canvas import WIDTH, Chart, text_width

CELL_HEIGHT = 22


@dataclass(frozen=True)
class CellAxis:
    title: str
    labels: Sequence[str]
    inside: Sequence[bool]
    """By cell: it is within the box's side."""


def box_chart(across: CellAxis, up: CellAxis, real: np.ndarray, stopped: np.ndarray) -> Chart:
    """`real` and `stopped` count real rows and attack records, as [cell across, cell up]."""
    chart = Chart(WIDTH, CELL_HEIGHT * len(up.labels) + 60)
    keys = [("Real rows", "accent", False), ("Forbidden by the rule", "bad", False)]
    top = chart.head("", keys) + 22
    left = min(max(map(text_width, (*up.labels, up.title))) * 1.1 + 10, 190)
    wide = min((WIDTH - left) / len(across.labels), 170)
    bottom, most = top + CELL_HEIGHT * len(up.labels), math.log1p(real.max()) or 1.0
    chart.text(left - 8, top - 10, up.title, "end", bold=True, room=(left - 9) / 1.1)
    middle = left + wide * len(across.labels) / 2
    chart.text(middle, bottom + 29, across.title, "middle", bold=True, room=400)
    for row, label in enumerate(up.labels):
        chart.text(left - 8, bottom - (row + 0.5) * CELL_HEIGHT, label, "end", room=left - 9)
    for column, label in enumerate(across.labels):
        x = left + (column + 0.5) * wide
        chart.text(x, bottom + 11, label, "middle", room=wide - 4)
        for row in range(len(up.labels)):
            y, rows = bottom - (row + 0.5) * CELL_HEIGHT, real[column, row]
            words, tone = [f"{rows:,}"] if rows else [], "text"
            fill = shade(math.log1p(rows) / most) if rows else colour("wash")
            if across.inside[column] and up.inside[row]:
                fill, tone = colour("bad", 0.2), "bad"
                words += [f"× {stopped[column, row]:,}"] if stopped[column, row] else []
            chart.box(x - wide / 2 + 1, y - CELL_HEIGHT / 2 + 1, wide - 2, CELL_HEIGHT - 2, fill)
            if words:
                chart.text(x, y, ", ".join(words), "middle", tone=tone, bold=tone == "bad")
    return chart
