"""Using the window as a user does."""

import time
from dataclasses import replace

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QDialog, QMenu

from domcon_app.gui.jobs import Worker
from domcon_app.gui.theme import theme
from domcon_app.study import stages
from domcon_app.study.workspace import Workspace

SCREEN = (1366, 768)
LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


def copy_of(work):
    """The same results in a cache of their own, so that tests cannot affect one another."""
    copy = Workspace(work.study)
    # Twice, since a key may hang on which other results are at hand.
    for stage in 2 * (*stages.FIXED, *stages.attacks(work).values()):
        if (value := work.get(stage)) is not None:
            copy.put(stage, value)
    return copy


def small(work):
    """With settings that make an audit quick."""
    return work.changed(rows=60, model=replace(work.study.model, hidden=(16,), epochs=5))


def audited_flows(work):
    work = small(work)
    work.run(stages.AUDIT)
    return work


def settle(seconds=120):
    """Let every job end and every page catch up."""
    deadline, calm = time.monotonic() + seconds, 0
    while calm < 3:
        assert time.monotonic() < deadline, "a job never ended"
        calm = 0 if Worker.running else calm + 1
        time.sleep(0.005 if Worker.running else 0)
        QApplication.processEvents()


def click(widget, position=None, modifier=PLAIN):
    assert widget.isVisible() and widget.isEnabled()
    QTest.mouseClick(widget, LEFT, modifier, position or widget.rect().center())
    settle()


def find_button(parent, text):
    """The one button on show with this text or accessible name."""
    (found,) = (
        one
        for one in parent.findChildren(QAbstractButton)
        if one.isVisible() and text in (one.text(), one.accessibleName())
    )
    return found


def press(parent, text):
    click(find_button(parent, text))


def click_row(table, key, column=0, modifier=PLAIN):
    index = table.model().index(int(np.flatnonzero(table.shown_keys == key)[0]), column)
    table.scrollTo(index)
    click(table.viewport(), table.visualRect(index).center(), modifier)


def click_heading(table, title):
    header, number = table.horizontalHeader(), titles(table).index(title)
    position = header.rect().center()
    position.setX(header.sectionViewportPosition(number) + header.sectionSize(number) // 2)
    click(header.viewport(), position)


def titles(table):
    return [column.title for column in table.source.columns]


def cells(table, title):
    """A column's texts as shown, from top to bottom."""
    model, number = table.model(), titles(table).index(title)
    return [model.index(line, number).data() for line in range(model.rowCount())]


def pick(choice, text):
    """Choose from a drop-down list."""
    choice.showPopup()
    view = choice.view()
    view.setCurrentIndex(choice.model().index(choice.findText(text), 0))
    QTest.keyClick(view, Qt.Key.Key_Return)
    assert choice.currentText() == text
    settle()


def click_plot(plot, x, y):
    QTest.mouseMove(plot.canvas.viewport(), plot.pixel(x, y))
    click(plot.canvas.viewport(), plot.pixel(x, y))


def drag_plot(plot, start, end):
    viewport, first, last = plot.canvas.viewport(), plot.pixel(*start), plot.pixel(*end)
    # pyqtgraph drops mouse moves that come within 10 ms of the one before.
    time.sleep(0.012)
    QTest.mouseMove(viewport, first)
    QTest.mousePress(viewport, LEFT, PLAIN, first)
    for place in ((first + last) / 2, last):
        time.sleep(0.012)
        QTest.mouseMove(viewport, place)
    QTest.mouseRelease(viewport, LEFT, PLAIN, last)
    settle()


def menu_action(window, text):
    """The menu bar's one command that starts with this text."""
    actions = (one for menu in window.frame.menuBar().findChildren(QMenu) for one in menu.actions())
    (found,) = (one for one in actions if one.text().replace("&", "").startswith(text))
    return found


def command(window, text):
    assert menu_action(window, text).isEnabled()
    menu_action(window, text).trigger()
    settle()


def keys(window, sequence):
    window.frame.activateWindow()
    QApplication.processEvents()
    QTest.keySequence(QApplication.focusWidget() or window.frame, QKeySequence(sequence))
    settle()


def dialog_of(window):
    (found,) = (one for one in window.frame.findChildren(QDialog) if one.isVisible())
    return found


def type_into(field, text):
    """In the place of what it holds, and then Enter."""
    field.setFocus()
    field.selectAll()
    QTest.keyClicks(field, text)
    QTest.keyClick(field, Qt.Key.Key_Return)
    settle()


def screenshot(widget, path, mode="light"):
    if theme().mode != mode:
        theme().apply(mode)
    settle()
    assert widget.grab().save(str(path))
