"""Charts as SVG, in the small part of it that browsers and Qt draw alike."""

from domcon_app.report.charts.arrows import Arrows, Dots, graph_chart, map_chart
from domcon_app.report.charts.bars import Bars, bar_chart, ladder_chart
from domcon_app.report.charts.canvas import HALF, WIDTH, Chart, beside, framed, printable, stacked
from domcon_app.report.charts.cells import CellAxis, box_chart
from domcon_app.report.charts.lines import Marker, Series, line_chart
from domcon_app.report.charts.scales import ChartScale
