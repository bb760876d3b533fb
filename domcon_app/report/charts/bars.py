"""Bars that lie on their side, so that long names stay readable."""

from collections.abc import Sequence
from dataclasses import dataclass

from domcon_app.common.wording import percent
from domcon_app.formats.palette import colour
from domcon_app.report.charts.canvas import WIDTH, Chart, text_width
from domcon_app.report.charts.scales import ChartScale
from domcon_app.study.ladder import Rung

RUNG_TONES = {"aware": "accent", "proven": "good"}


@dataclass(frozen=True)
class Bars:
    """One bar for each of a chart's labels."""

    name: str
    values: Sequence[float]
    tone: str | int
    errors: Sequence[float] = ()
    """Half of each value's interval."""


def bar_chart(
    title: str, labels: Sequence[str], series: Sequence[Bars], scale: ChartScale
) -> Chart:
    thick = max(4, 12 / len(series))
    pitch = thick * len(series) + 7
    chart = Chart(WIDTH, pitch * len(labels) + 24 + 16 * bool(scale.title))
    top = chart.head(title, [(one.name, one.tone, False) for one in series if one.name]) + 4
    left = min(max(map(text_width, labels)) + 10, 0.4 * WIDTH)
    span, bottom = WIDTH - 20 - left, top + pitch * len(labels)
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


def ladder_chart(rungs: Sequence[Rung]) -> Chart:
    pitch, left, span = 38, 450, WIDTH - 514
    chart = Chart(WIDTH, pitch * len(rungs))
    for row, rung in enumerate(rungs):
        y, own = (row + 0.5) * pitch, RUNG_TONES.get(rung.name)
        tone = own or "text"
        chart.text(0, y - 8, rung.title, size=13, bold=True, tone=tone)
        chart.text(0, y + 8, rung.explanation, tone="muted")
        chart.box(left, y - 9, span, 18, colour("wash"))
        chart.box(left, y - 9, rung.share * span, 18, colour(own or "faint", 0.8))
        _whisker(chart, left + rung.interval[0] * span, left + rung.interval[1] * span, y, 4)
        chart.text(WIDTH - 1, y, percent(rung.share), "end", size=14, bold=bool(own), tone=tone)
    return chart


def _whisker(chart: Chart, low: float, high: float, y: float, cap: float) -> None:
    ends = [(low, y - cap), (low, y + cap), (low, y), (high, y), (high, y - cap), (high, y + cap)]
    chart.line(ends, "text", 0.9)
