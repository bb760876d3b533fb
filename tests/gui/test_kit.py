import numpy as np
import pyqtgraph as pg
import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QImage
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit, QSpinBox

from domcon_app.gui.kit import dialogs
from domcon_app.gui.kit import table as table_module
from domcon_app.gui.kit.layout import Card, Splitter, add
from domcon_app.gui.kit.page import Page
from domcon_app.gui.kit.plot import Plot
from domcon_app.gui.kit.table import TableView
from domcon_app.gui.theme import colour, tint
from domcon_app.study import stages
from domcon_app.study.workspace import Workspace
from domcon_app.views.columns import ViewColumn
from tests.gui.driving import (
    cells,
    click,
    click_heading,
    click_plot,
    click_row,
    find_button,
    press,
    settle,
)


class Sample(Page):
    title, needs = "Sample", stages.LEARNED

    def __init__(self, session):
        super().__init__(session)
        self.table, self.plot, self.refreshes = TableView("Things"), Plot("<i>Sizes</i>"), 0
        add(
            self.body, Splitter("sample", (Card("Things", self.table), 1), (Card("", self.plot), 1))
        )
        self.table.chosen.connect(lambda keys: session.select(rules=tuple(keys.tolist())))

    def refresh(self, work):
        self.refreshes += 1
        names, sizes = ["b", "=1+1", "C", "<i>a</i>"], np.array([2, np.nan, -3, 10])
        self.table.fill([ViewColumn("Name", names), ViewColumn("Size", sizes)], keys=list("wxyz"))
        self.plot.clear()
        self.plot.add(pg.BarGraphItem(x=[0, 1], height=[2, 3], width=0.8, brush=colour(0)))
        self.plot.label("<b>bytes</b>", "Rows")
        self.plot.legend.set([("one & two", colour(0))])

    def reselect(self, selection):
        self.table.select(selection.rules)


@pytest.fixture
def page(show, learned):
    return show(Sample, learned)


@pytest.mark.parametrize("at_once", [100, 0])
def test_sorting_puts_gaps_last_and_keeps_the_selected_thing(page, monkeypatch, at_once):
    monkeypatch.setattr(table_module, "SORTED_AT_ONCE", at_once)
    click_row(page.table, "y")
    click_heading(page.table, "Size")
    assert cells(page.table, "Size") == ["-3", "2", "10", ""]
    click_heading(page.table, "Size")
    page.invalidate()
    settle()
    assert cells(page.table, "Size") == ["10", "2", "-3", ""]
    assert page.table.selected_keys.tolist() == ["y"]
    assert page.session.selection.rules == ("y",)
    click_heading(page.table, "Size")
    assert page.table.shown_keys.tolist() == list("wxyz")


def test_a_marked_cell_is_tinted(page):
    page.table.fill([ViewColumn("Name", ["a"], mark=lambda row: "bad")])
    assert page.table.viewport().grab().toImage().pixelColor(100, 10) == tint("bad", 0.2)


def test_showing_a_selection_emits_nothing(page, qtbot):
    with qtbot.assertNotEmitted(page.table.chosen):
        page.session.select(rules=("w", "z", "gone"))
        settle()
    assert page.table.selected_keys.tolist() == ["w", "z"]
    with qtbot.assertNotEmitted(page.session.selected):
        page.session.select(rules=("w", "z", "gone"))


def test_copied_text_is_no_formula(page):
    click_row(page.table, "x")
    click_row(page.table, "y", modifier=Qt.KeyboardModifier.ControlModifier)
    QTest.keyClick(page.table, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    lines = QApplication.clipboard().text().replace('"', "").splitlines()
    assert lines == ["Name\tSize", "'=1+1\t", "C\t-3"]


def test_the_first_down_selects_the_first_row(page):
    page.table.setFocus(Qt.FocusReason.TabFocusReason)
    QTest.keyClick(page.table, Qt.Key.Key_Down)
    assert page.table.selected_keys.tolist() == page.table.shown_keys[:1].tolist()


def test_a_plot_reports_clicks_in_its_own_units(page):
    seen = []
    page.plot.click_at = lambda *place: seen.extend(place)
    click_plot(page.plot, 1, 2)
    assert seen == pytest.approx([1, 2], abs=0.02)


def test_a_plot_is_saved_with_its_text_as_typed(page, answers, tmp_path):
    for name in ("plot.png", "plot.svg"):
        answers.append(tmp_path / name)
        click(page.plot.save_button)
    image, bar = QImage(str(tmp_path / "plot.png")), page.plot.pixel(1, 1) + page.plot.canvas.pos()
    assert image.pixelColor(bar * 2) == colour(0)
    assert QSvgRenderer(str(tmp_path / "plot.svg")).isValid()
    drawing = (tmp_path / "plot.svg").read_text(encoding="utf-8")
    assert "&lt;b&gt;bytes&lt;/b&gt;" in drawing
    assert "one &amp; two" in drawing


def test_old_results_stay_under_a_banner_and_are_not_saved(page, answers, tmp_path):
    page.session.change("Change", retracted=(0,))
    settle()
    assert page.banner.isVisible() and page.table.isVisible()
    answers.append(tmp_path / "plot.png")
    click(page.plot.save_button)
    assert "out of date" in page.messages[-1]
    assert not (tmp_path / "plot.png").exists()
    page.session.undo()
    settle()
    assert not page.banner.isVisible()


def test_an_empty_page_says_what_to_do(show, flows):
    assert show(Sample, Workspace()).empty.button.text() == "Open a table"
    page = show(Sample, flows)
    press(page, "Learn rules")
    assert page.table.isVisible()


@pytest.mark.parametrize("answer", ["Save", "Don't save", "Cancel"])
def test_a_question_returns_the_button_pressed(page, answer):
    QTimer.singleShot(0, lambda: find_button(QApplication.activeModalWidget(), answer).click())
    given = dialogs.choose(page, "Save?", "Why.", "Save", "Don't save")
    assert given == (None if answer == "Cancel" else answer)


def test_enter_gives_the_first_answer(page):
    def enter():
        QTest.keyClick(QApplication.activeModalWidget().focusWidget(), Qt.Key.Key_Return)

    QTimer.singleShot(0, enter)
    assert dialogs.choose(page, "Save?", "Why.", "Save", "Not") == "Save"


@pytest.mark.parametrize("answer", ["Don't save", "Cancel"])
def test_enter_gives_the_answer_with_the_focus(page, answer):
    def enter():
        QTest.keyClick(find_button(QApplication.activeModalWidget(), answer), Qt.Key.Key_Return)

    QTimer.singleShot(0, enter)
    given = dialogs.choose(page, "Save?", "Why.", "Save", "Don't save")
    assert given == (None if answer == "Cancel" else answer)


def test_a_dialog_starts_at_its_first_field_and_ends_with_its_buttons(page):
    dialog, fields = dialogs.Dialog(page, "Title", "Go"), [QLineEdit(), QSpinBox()]
    add(dialog.body, *fields)
    dialog.open()
    settle()
    for wanted in (*fields, find_button(dialog, "Cancel"), dialog.ok):
        assert dialog.focusWidget() is wanted
        QTest.keyClick(wanted, Qt.Key.Key_Tab)
    dialog.close()


def test_a_hidden_page_catches_up_once(page):
    page.hide()
    before = page.refreshes
    for rows in (1, 2, 3):
        page.session.change("Change", rows=rows)
        settle()
    assert page.refreshes == before
    page.show()
    settle()
    assert page.refreshes == before + 1


def test_a_wrapping_column_makes_its_long_rows_taller_wherever_they_are(qtbot):
    table, texts = TableView("Rules"), ["short", "a sentence that goes on and on " * 6] * 5000
    qtbot.addWidget(table)
    table.resize(400, 300)
    table.show()
    table.fill([ViewColumn("Rule", texts, stretch=True, wrap=True)])
    table.select([9001])
    settle()
    plain = table.rowHeight(0)
    assert table.rowHeight(1) == table.rowHeight(9001) > 2 * plain == 2 * table.rowHeight(9000)
    assert table.viewport().rect().contains(table.visualRect(table.currentIndex()))
    table.resize(1600, 300)
    settle()
    assert table.rowHeight(9001) == plain
