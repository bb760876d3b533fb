from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from domcon_app.report.charts import (
    Bars,
    CellAxis,
    ChartScale,
    Series,
    bar_chart,
    beside,
    box_chart,
    line_chart,
)
from domcon_app.report.charts.canvas import shortened, text_width


def drawn(chart, tag):
    return ElementTree.fromstring(chart.svg().encode()).findall(f".//{{*}}{tag}")


def points(element):
    return np.array([pair.split(",") for pair in element.get("points").split()], dtype=float)


@given(st.text(st.characters(), min_size=1))
def test_any_name_gives_sound_xml_with_the_same_shapes(name):
    def tags(text):
        chart = bar_chart(text, [text], [Bars(text, [0.5], 0)], ChartScale.shares())
        return [element.tag for element in drawn(chart, "*")]

    assert tags(name) == tags("plain")


def test_markup_is_shown_as_typed():
    chart = bar_chart("", ["</text><i>&amp;"], [Bars("", [1], 0)], ChartScale.shares())
    assert "</text><i>&amp;" in [text.text for text in drawn(chart, "text")]


def test_long_names_keep_the_ends_that_tell_them_apart():
    first, second = (shortened("packets_" * 30 + end, 150) for end in ("in", "out"))
    assert first.endswith("_in") and second.endswith("_out")
    assert text_width(first) <= 150


def test_bars_are_as_long_as_their_values():
    chart = bar_chart("", ["a", "b", "c"], [Bars("", [10, 40, 0], 0)], ChartScale.up_to("", 40))
    short, long, none = (float(bar.get("width")) for bar in drawn(chart, "rect")[1:])
    assert (long, none) == (pytest.approx(4 * short, abs=0.1), 0)


def test_a_curve_runs_through_its_values_inside_its_band():
    line = Series("", [(0, 1.0), (5, 0.5), (10, 0.0)], 0, [(0.9, 1), (0.4, 0.6), (0, 0.1)])
    chart = line_chart("", [line], ChartScale.up_to("", 10), ChartScale.shares())
    top_left, middle, bottom_right = points(drawn(chart, "polyline")[-1])
    assert middle == pytest.approx((top_left + bottom_right) / 2, abs=0.1)
    assert (top_left < bottom_right).all()
    band = points(drawn(chart, "polygon")[0])
    assert band[4, 1] < middle[1] < band[1, 1]


@given(st.floats(1e-6, 1e12), st.booleans())
def test_a_scale_holds_its_greatest_value_in_a_few_steps(most, whole):
    ticks = ChartScale.up_to("", most, whole).ticks
    assert 2 <= len(ticks) <= 8
    assert ticks[-2] < most <= ticks[-1] * (1 + 1e-9)


def test_a_scale_of_decades_is_logarithmic():
    assert ChartScale.decades("", [0.2, 700]).share(10) == pytest.approx(0.5)


def test_a_reject_box_counts_attacks_only_in_forbidden_cells():
    sides = CellAxis("x", ["a", "b"], [False, True]), CellAxis("y", ["c", "d"], [True, False])
    chart = box_chart(*sides, np.array([[1200, 7], [0, 9]]), np.array([[3, 0], [5, 0]]))
    texts = {text.text for text in drawn(chart, "text")}
    assert {"1,200", "7", "9", "× 5"} <= texts and "× 3" not in texts


def test_panels_side_by_side_take_room_for_both():
    one, two = (
        bar_chart("", ["a"] * n, [Bars("", [1] * n, 0)], ChartScale.shares()) for n in (1, 4)
    )
    both = beside(one, two)
    assert both.width > one.width + two.width and both.height == two.height
