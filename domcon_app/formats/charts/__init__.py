"""Charts as SVG, in the small part of it that browsers and Qt draw alike."""

from domcon_app.formats.charts.bars import Bars, Step, bar_chart, ladder_chart
from domcon_app.formats.charts.canvas import HALF, WIDTH, Chart, beside, framed, printable, stacked
from domcon_app.formats.charts.cells import Side, box_chart
from domcon_app.formats.charts.lines import Line, Mark, line_chart
from domcon_app.formats.charts.scales import Scale

__all__ = [
    "HALF",
    "WIDTH",
    "Bars",
    "Chart",
    "Line",
    "Mark",
    "Scale",
    "Side",
    "Step",
    "bar_chart",
    "beside",
    "box_chart",
    "framed",
    "ladder_chart",
    "line_chart",
    "printable",
    "stacked",
]
