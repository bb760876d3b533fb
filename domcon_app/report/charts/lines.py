"""Curves, with their bands."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from domcon_app.formats.palette import colour
from domcon_app.report.charts.canvas import WIDTH, Chart, text_width
from domcon_app.report.charts.scales import ChartScale

# A curve of up to this many points shows each as a dot.
FEW_POINTS = 9


@dataclass(frozen=True)
class Series:
    name: str
    """Empty to stay out of the legend."""
    points: Sequence[tuple[float, float]]
    tone: str | int
    band: Sequence[tuple[float, float]] = ()
    """The low and high end at each point."""
    dashed: bool = False


@dataclass(frozen=True)
class Marker:
    """A named point."""

    name: str
    x: float
    y: float
    tone: str | int = "text"


def draw_axes(
    chart: Chart, top: float, across: ChartScale, up: ChartScale
) -> Callable[[float, float], tuple[float, float]]:
    """Draw the axes below `top`, and give the function from values to places."""
    widest = min(max((text_width(label) for _, label in up.labels), default=0), 130)
    left = widest + 8 + 18 * bool(up.title)
    right, bottom = chart.width - 12, chart.height - 38

    def at(x: float, y: float) -> tuple[float, float]:
        return left + across.share(x) * (right - left), bottom - up.share(y) * (bottom - top)

    for share, label in up.labels:
        y = bottom - share * (bottom - top)
        chart.line([(left, y), (right, y)], "line" if share else "faint")
        chart.text(left - 6, y, label, "end", tone="muted", room=widest)
    room = (right - left) / max(len(across.labels), 1)
    for share, label in across.labels:
        x = left + share * (right - left)
        chart.line([(x, bottom), (x, bottom + 4)], "faint")
        chart.text(x, bottom + 13, label, "middle", tone="muted", room=max(room, 40))
    chart.text((left + right) / 2, bottom + 29, across.title, "middle", tone="muted")
    chart.text(7, (top + bottom) / 2, up.title, "middle", tone="muted", turn=-90)
    return at


def line_chart(
    title: str,
    lines: Sequence[Series],
    across: ChartScale,
    up: ChartScale,
    marks: Sequence[Marker] = (),
    width: float = WIDTH,
    height: float = 215,
) -> Chart:
    chart = Chart(width, height)
    top = chart.head(title, [(one.name, one.tone, one.dashed) for one in lines if one.name]) + 10
    at = draw_axes(chart, top, across, up)
    for line in lines:
        if line.band:
            ends = list(zip(line.points, line.band, strict=True))
            lows, highs = ([at(x, band[end]) for (x, _), band in ends] for end in (0, 1))
            chart.area([*lows, *reversed(highs)], line.tone)
    for line in lines:
        places = [at(*point) for point in line.points]
        chart.line(places, line.tone, 1.4 if line.dashed else 2, line.dashed)
        for x, y in places if len(places) <= FEW_POINTS else ():
            chart.add("circle", cx=x, cy=y, r=2.6, fill=colour(line.tone))
    for mark in marks:
        x, y = at(mark.x, mark.y)
        chart.add("circle", cx=x, cy=y, r=4, fill=colour(mark.tone), stroke="#ffffff")
        side, anchor = (8, "start") if x + 8 + text_width(mark.name) < width else (-8, "end")
        chart.text(x + side, y, mark.name, anchor, tone=mark.tone)
    return chart
