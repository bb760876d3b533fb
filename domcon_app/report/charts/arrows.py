"""Drawings with arrows: the map of the attacks, and the diagram of the formulas."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from domcon_app.formats.palette import colour
from domcon_app.report.charts.canvas import WIDTH, Chart, text_width
from domcon_app.report.charts.lines import draw_axes
from domcon_app.report.charts.scales import ChartScale

Point = tuple[float, float]
ROW, BOX = 26, 20


@dataclass(frozen=True, eq=False)
class Dots:
    name: str
    places: np.ndarray
    """[dot, 2]"""
    tone: str | int


@dataclass(frozen=True, eq=False)
class Arrows:
    name: str
    tails: np.ndarray
    heads: np.ndarray
    tone: str | int


def map_chart(
    dots: Sequence[Dots], arrows: Sequence[Arrows], across: ChartScale, up: ChartScale
) -> Chart:
    chart = Chart(WIDTH, 400)
    x = 0.0
    for own in dots:
        chart.add("circle", cx=x + 7, cy=8, r=3.5, fill=colour(own.tone, 0.55))
        room = min(text_width(own.name), WIDTH / len(dots) - 32)
        chart.text(x + 20, 8, own.name, tone="muted", room=room + 1)
        x += room + 32
    below = Chart(WIDTH, 382)
    top = below.head("", [(own.name, own.tone, False) for own in arrows]) + 10
    at = draw_axes(below, top, across, up)
    for own in dots:
        # Strokes of no length with round ends: far smaller than a circle each.
        path = "".join("M{:.0f} {:.0f}h.1".format(*at(*place)) for place in own.places)
        ink = {"stroke": colour(own.tone), "stroke_opacity": "0.5", "stroke_linecap": "round"}
        below.add("path", d=path, fill="none", stroke_width=3.5, **ink)
    for some in reversed(arrows):
        for tail, head in zip(some.tails, some.heads, strict=True):
            _arrow(below, [at(*tail), at(*head)], some.tone)
    chart.place(below, 0, 18)
    chart.height = 18 + below.height
    return chart


def graph_chart(
    boxes: Mapping[str, tuple[Point, bool]],
    paths: Sequence[Sequence[Point]],
    layers: int,
    rows: float,
) -> Chart:
    """Places are a layer and a row. `boxes` has each name's place, and whether it stands out."""
    chart, pitch = Chart(WIDTH, ROW * rows + 4), min(WIDTH / (layers - 0.35), 260)
    wide = min(0.65 * pitch, max(map(text_width, boxes)) + 16)

    def at(place: Point, side: float) -> Point:
        return place[0] * pitch + side * wide, 2 + (place[1] + 0.5) * ROW

    for first, *between, last in paths:
        passing = [at(place, side) for place in between for side in (0, 1)]
        _arrow(chart, [at(first, 1), *passing, at(last, 0)], "muted")
    for name, (place, marked) in boxes.items():
        x, y = at(place, 0)
        fill = colour("accent", 0.18) if marked else colour("line", 0.7)
        chart.box(x, y - BOX / 2, wide, BOX, fill)
        chart.text(x + wide / 2, y, name, "middle", room=wide - 8)
    return chart


def _arrow(chart: Chart, points: Sequence[Point], tone: str | int) -> None:
    (x0, y0), (x, y) = points[-2:]
    angle = math.atan2(y - y0, x - x0)
    barbs = [
        (x - 5 * math.cos(angle + turn), y - 5 * math.sin(angle + turn)) for turn in (0.45, -0.45)
    ]
    chart.line([*points, barbs[0], (x, y), barbs[1]], tone, 0.9)
