from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest

from domcon_app.data.schema import Edge
from domcon_app.gui.pages.data.page import DataPage
from domcon_app.study import stages
from domcon_app.study.opening import open_table, with_table
from domcon_app.study.workspace import Workspace
from domcon_app.views.selection import Rows
from tests.build import table
from tests.gui.driving import (
    LEFT,
    cells,
    click,
    click_plot,
    click_row,
    drag_plot,
    press,
    settle,
    type_into,
)


@pytest.fixture
def page(show, learned):
    page = show(DataPage, learned)
    click_row(page.features, "ttl")
    return page


def own_edges(page):
    return dict(page.session.study.learning.edges).get("ttl")


def test_the_selected_feature_is_shared_both_ways(page):
    assert page.session.selection.feature == "ttl"
    page.session.select(feature="service")
    settle()
    assert page.features.selected_keys.tolist() == ["service"]
    assert page.card.histogram.heading.text() == "service"
    assert not page.card.reachability.isVisible()


def test_a_feature_that_is_ignored_later_gives_way_to_one_in_use(page):
    source = page.session.study.source
    fewer = replace(source, options=replace(source.options, features=("flag", "bytes")))
    page.session.apply("Read again", lambda work, _: open_table(work, fewer))
    settle()
    assert page.card.histogram.heading.text() == "bytes"


def test_typed_edges_reach_the_learner(page):
    type_into(page.card.edges, "60, <100")
    assert own_edges(page) == (Edge(60, True), Edge(100, False))
    press(page, "Learn rules again")
    assert page.session.work.theory.schema["ttl"].edges == own_edges(page)
    press(page, "Automatic")
    assert own_edges(page) is None and not page.session.stale(stages.LEARNED)


def test_a_button_takes_what_was_typed_but_not_entered(page):
    page.card.edges.setFocus()
    page.card.edges.selectAll()
    QTest.keyClicks(page.card.edges, "77")
    press(page, "Rows")
    assert own_edges(page) == (Edge(77, True),)


def test_a_mistyped_edge_changes_nothing(page):
    type_into(page.card.edges, "60, 1,500")
    assert '"1,500"' in page.card.problem.text and own_edges(page) is None


def test_an_edge_is_dragged_to_a_round_number(page):
    type_into(page.card.edges, "70")
    drag_plot(page.card.histogram, (70.5, 2), (90.4, 2))
    assert own_edges(page) == (Edge(90, True),)
    page.session.undo()
    settle()
    assert page.card.edges.text() == "70"


def test_a_double_click_adds_an_edge_and_removes_it(page):
    type_into(page.card.edges, "70")
    plot = page.card.histogram
    for wanted in ("70, 100", "70"):
        QTest.mouseDClick(plot.canvas.viewport(), LEFT, pos=plot.pixel(100.5, 2))
        QTest.mouseRelease(plot.canvas.viewport(), LEFT, pos=plot.pixel(100.5, 2))
        settle()
        assert page.card.edges.text() == wanted


def test_a_bar_selects_its_rows(page):
    click_row(page.features, "protocol")
    data = page.work.table
    lane, code = data.schema.classes.index("normal"), data.schema["protocol"].values.index("udp")
    click_plot(page.card.histogram, code, len(data.schema.classes) - lane - 0.5)
    wanted = ~data.is_test & (data.labels == lane) & (data.rows[:, 0] == code)
    assert wanted.any() and np.array_equal(page.session.selection.rows.mask(data), wanted)
    press(page, "Rows")
    assert cells(page.rows, "protocol") == ["udp"] * wanted.sum()


def test_a_row_is_selected_without_hiding_the_others(page):
    press(page, "Rows")
    click_row(page.rows, page.rows.shown_keys[3])
    assert page.session.selection.rows == Rows.of(page.work.table, [3])
    assert len(page.rows.shown_keys) == len(page.work.table)


def test_a_feature_is_protected(page):
    click(page.card.protected, QPoint(8, page.card.protected.height() // 2))
    assert page.session.study.protected == ("ttl",)
    page.session.undo()
    settle()
    assert not page.card.protected.isChecked()


def test_awkward_columns_are_drawn(show):
    columns = {
        "constant": [5] * 200,
        "gaps": [None] * 199 + [1],
        "huge": [1e18 * (number % 7 - 3) for number in range(200)],
        "tiny": [1e-9 * number for number in range(200)],
        "negative": [-(1.1**number) for number in range(200)],
        "many": [f"<b>{number % 90}" for number in range(200)],
    }
    page = show(DataPage, with_table(Workspace(), table(columns, np.arange(200) % 20)))
    for name in columns:
        click_row(page.features, name)
        assert page.card.histogram.heading.text() == name
        page.grab()
    assert not page.messages


def test_the_histogram_calls_classes_by_their_given_names(page):
    click_row(page.features, "protocol")
    threat = replace(page.session.study.threat, class_names=(("normal", "harmless"),))
    page.session.change("Name the classes", threat=threat)
    settle()
    lanes = page.card.histogram.shown.lanes
    assert "harmless" in lanes and "normal" not in lanes
    click_row(page.features, page.work.table.schema.label)
    assert page.card.histogram.shown.feature.values == lanes
