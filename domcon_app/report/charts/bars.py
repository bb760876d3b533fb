"""Bars that lie on their side, so that long names stay readable."""

from collections.abc import Sequence
from dataclasses import dataclass

from domcon_app.formats.palette import colour
from domcon_app.report.charts.canvas import WIDTH, Chart, text_width
from domcon_app.report.charts.scales import ChartScale


@dataclass(frozen=True)
class Bars:
    """One bar for each of a chart's labels."""

    name: str
    values: Sequence[float]
    tone: str | int
    errors: Sequence[float] = ()
    """Half of each value's interval."""


@dataclass(frozen=True)
class Bar:
    """A rung of the ladder."""

    title: str
    explanation: str
    share: float
    interval: tuple[float, float]
    figure: str
    tone: str


def bar_chart(
    title: str,
    labels: Sequence[str],
    series: Sequence[Bars],
    scale: ChartScale,
    width: float = WIDTH,
) -> Chart:
    thick = max(4, 12 / len(series))
    pitch = thick * len(series) + 7
    chart = Chart(width, pitch * len(labels) + 24 + 16 * bool(scale.title))
    top = chart.head(title, [(one.name, one.tone, False) for one in series if one.name]) + 4
    left = min(max(map(text_width, labels)) + 10, 0.4 * width)
    span, bottom = width - 20 - left, top + pitch * len(labels)
    for share, label in scale.labels:
        x = left + share * span
        chart.line([(x, top), (x, bottom)], "line" if share else "faint")
        chart.text(x, bottom + 11, label, "middle", tone="muted")
    chart.text(left + span / 2, bottom + 27, scale.title, "middle", tone="muted")
    for row, label in enumerate(labels):
        chart.text(left - 8, top + (row + 0.5) * pitch, label, "end", room=left - 9)
        for number, bars in enumerate(series):
            y, value = top + row * pitch + 3.5 + number * thick, bars.values[row]
            chart.box(left, y, scale.share(value) * span, thick, colour(bars.tone))
            if bars.errors:
                ends = (value - bars.errors[row], value + bars.errors[row])
                low, high = (left + scale.share(end) * span for end in ends)
                _whisker(chart, low, high, y + thick / 2, min(3, thick / 3))
    return chart


def ladder_chart(steps: Sequence[Bar]) -> Chart:
    pitch, left, span = 38, 450, WIDTH - 514
    chart = Chart(WIDTH, pitch * len(steps))
    for row, step in enumerate(steps):
        y, plain = (row + 0.5) * pitch, step.tone == "faint"
        chart.text(0, y - 8, step.title, size=13, bold=True, tone="text" if plain else step.tone)
        chart.text(0, y + 8, step.explanation, tone="muted")
        chart.box(left, y - 9, span, 18, colour("wash"))
        chart.box(left, y - 9, step.share * span, 18, colour(step.tone, 0.8))
        _whisker(chart, left + step.interval[0] * span, left + step.interval[1] * span, y, 4)
        tone = "text" if plain else step.tone
        chart.text(WIDTH - 1, y, step.figure, "end", size=14, bold=not plain, tone=tone)
    return chart


def _whisker(chart: Chart, low: float, high: float, y: float, cap: float) -> None:
    ends = [(low, y - cap), (low, y + cap), (low, y), (high, y), (high, y - cap), (high, y + cap)]
    chart.line(ends, "text", 0.9)
