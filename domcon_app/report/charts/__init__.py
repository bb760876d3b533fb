"""Charts as SVG, in the small part of it that browsers and Qt draw alike."""

from domcon_app.report.charts.bars import Bars, bar_chart, ladder_chart
from domcon_app.report.charts.canvas import HALF, WIDTH, Chart, beside, framed, printable, stacked
from domcon_app.report.charts.cells import CellAxis, box_chart
from domcon_app.report.charts.lines import Marker, Series, line_chart
from domcon_app.report.charts.pictures import Arrows, Dots, graph_chart, map_chart
from domcon_app.report.charts.scales import ChartScale

__all__ = [
    "HALF",
    "WIDTH",
    "Arrows",
    "Bars",
    "CellAxis",
    "Chart",
    "ChartScale",
    "Dots",
    "Marker",
    "Series",
    "bar_chart",
    "beside",
    "box_chart",
    "framed",
    "graph_chart",
    "ladder_chart",
    "line_chart",
    "map_chart",
    "printable",
    "stacked",
]
