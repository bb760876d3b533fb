import json
import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import onnx
import pandas as pd
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QPalette
from PySide6.QtWidgets import QApplication, QSpinBox

from domcon_app.common.errors import DomconError
from domcon_app.common.wording import percent
from domcon_app.data.frames import to_frame
from domcon_app.formats.theory_file import load_theory
from domcon_app.gui import app
from domcon_app.gui.jobs import Worker
from domcon_app.gui.pages import PAGES
from tests.gui.driving import (
    LEFT,
    PLAIN,
    SCREEN,
    command,
    dialog_of,
    find_button,
    keys,
    menu_action,
    pick,
    press,
    settle,
    small,
    type_into,
)
from tests.gui.test_session import endless


def test_from_the_start_page_to_an_audit(open_window):
    window = open_window()
    assert not window.rail.run.isEnabled()
    press(window.frame, "Network flows (synthetic)")
    assert window.current == "data"
    window.session.edit("Be quick", small(window.session.work).changed(attacks=("pgd",)).study)
    press(window.rail, "Run audit")
    assert window.current == "robustness"
    assert percent(window.session.work.audit.robust.mean()) in window.status.text.text()


@pytest.mark.parametrize("state", [None, "audited"])
def test_every_page_opens_by_key_and_fits_a_small_screen(open_window, request, state):
    window = open_window(state and request.getfixturevalue(state))
    for number, name in enumerate(PAGES, 1):
        keys(window, f"Ctrl+{number}")
        assert window.page(name).isVisible()
        assert window.frame.size().toTuple() == SCREEN
        assert not window.message.text


def test_arrow_keys_on_the_rail_go_to_a_page(open_window, flows):
    window = open_window(flows)
    window.rail.buttons["data"].setFocus()
    keys(window, "Down")
    assert window.current == "rules" and window.rail.buttons["rules"].hasFocus()


def test_undo_and_redo_name_their_step(open_window, flows):
    window = open_window(flows)
    window.session.change("Attack 5 & no more", rows=5)
    assert menu_action(window, "Undo").text() == "&Undo: Attack 5 && no more"
    keys(window, "Ctrl+Z")
    assert window.session.study == flows.study and not menu_action(window, "Undo").isEnabled()
    keys(window, "Ctrl+Y")
    assert window.session.study.rows == 5


def test_find_escape_and_the_jump_between_rail_and_page(open_window, flows):
    window = open_window(flows)
    window.session.select(feature="ttl")
    assert "ttl" in window.status.selected.text()
    keys(window, "Ctrl+F")
    assert window.page("data").search.hasFocus()
    keys(window, "Esc")
    assert window.session.selection.feature is None
    keys(window, "F6")
    assert window.rail.buttons["data"].hasFocus()
    keys(window, "F6")
    assert window.page("data").isAncestorOf(QApplication.focusWidget())


def test_the_status_bar_shows_a_job_and_cancels_it(open_window, flows, qtbot):
    window = open_window(flows)
    window.session.start("Waiting", endless, print)
    qtbot.waitUntil(lambda: window.status.text.text() == "Going on", timeout=60_000)
    assert window.status.bar.value() == window.status.bar.maximum() // 2
    press(window.status, "Cancel")
    assert not window.status.bar.isVisible() and window.rail.run.isEnabled()


def test_closing_in_mid_job_stops_it(open_window, flows):
    window = open_window(flows)
    window.session.start("Waiting", endless, print)
    assert window.frame.close()
    assert all(worker.wait(60_000) for worker in Worker.running)


def test_theme_and_size_are_remembered(open_window):
    window = open_window()
    command(window, "Dark")
    assert QApplication.palette().color(QPalette.ColorRole.Window).lightness() < 60
    window.frame.resize(760, 560)
    settle()
    size = window.frame.size()
    window.frame.close()
    again = type(window.frame)()
    assert again.size() == size and menu_action(open_window(), "Dark").isChecked()


def test_a_dropped_file_is_previewed(open_window, loans):
    window, mime = open_window(), QMimeData()
    mime.setUrls([QUrl.fromLocalFile(loans)])
    for kind in (QDragEnterEvent, QDropEvent):
        event = kind(QPointF(400, 300), Qt.DropAction.CopyAction, mime, LEFT, PLAIN)
        QApplication.sendEvent(window.frame, event)
    settle()
    press(dialog_of(window), "Open")
    assert len(window.session.work.table) == 120


def test_the_papers_settings_and_the_seed_are_steps_to_undo(open_window, flows):
    window = open_window(flows)
    command(window, "Use the paper's settings")
    command(window, "Random seed")
    type_into(dialog_of(window).findChild(QSpinBox), "7")
    study = window.session.study
    assert (study.learning.method, study.seed) == ("valiant", 7)
    assert (window.session.work.table.is_test != flows.table.is_test).any()
    command(window, "Undo")
    command(window, "Undo")
    assert window.session.study == flows.study


def test_an_example_can_be_read_another_way(open_window, flows):
    window = open_window(flows)
    command(window, "Change how the table is read")
    dialog = dialog_of(window)
    pick(dialog.label, "protocol")
    press(dialog, "Read again")
    assert window.session.work.table.schema.label == "protocol"
    command(window, "Undo")
    assert window.session.work.table is flows.table


def test_the_glossary_is_searched(open_window):
    window = open_window()
    command(window, "Glossary")
    dialog = dialog_of(window)
    dialog.search.setText("optics")
    assert dialog.text.toPlainText().startswith("Reachability")


def test_results_are_exported(open_window, audited, answers, tmp_path):
    window = open_window(audited)
    wanted = {
        "theory.json": "Theory file",
        "results.json": "Results as JSON",
        "found.csv": "Successful attacks",
        "found.xlsx": "Successful attacks",
        "model.onnx": "Model as ONNX",
        "report.html": "Report as HTML",
        "report.pdf": "Report as PDF",
    }
    for name, text in wanted.items():
        answers.append(tmp_path / name)
        command(window, text)
        assert window.status.text.text() == f"Saved {tmp_path / name}."
    assert load_theory(tmp_path / "theory.json").enforced == audited.theory.enforced
    results = json.loads((tmp_path / "results.json").read_bytes())
    assert results["robust_accuracy"] == audited.audit.robust.mean()
    found = len(audited.audit.adversarial())
    assert len(pd.read_csv(tmp_path / "found.csv")) == found
    assert len(pd.read_excel(tmp_path / "found.xlsx", engine="openpyxl")) == found
    onnx.checker.check_model(tmp_path / "model.onnx")
    assert b"<html" in (tmp_path / "report.html").read_bytes()
    assert (tmp_path / "report.pdf").read_bytes().startswith(b"%PDF")


def test_a_sql_guard_is_exported_for_the_named_table(open_window, learned, answers, tmp_path):
    window = open_window(learned)
    keys(window, "Ctrl+E")
    dialog = dialog_of(window)
    pick(dialog.dialect, "SQLite")
    dialog.table.setText("my flows")
    answers.append(tmp_path / "guard.sql")
    press(dialog, "Export…")
    with closing(sqlite3.connect(":memory:")) as database:
        to_frame(learned.table).to_sql("my flows", database, index=False)
        rows = database.execute((tmp_path / "guard.sql").read_text(encoding="utf-8")).fetchall()
    assert len(rows) == len(learned.theory.check(learned.table).rejected)


def test_out_of_date_results_cannot_be_exported(open_window, audited):
    window = open_window(audited)
    window.session.change("Change", rows=10)
    for text in ("Report as HTML", "Report as PDF", "Successful attacks", "Results as JSON"):
        assert not menu_action(window, text).isEnabled()
    assert menu_action(window, "Theory file").isEnabled()
    window.session.change("Change", retracted=(0,))
    window.session.ask("export")
    assert "out of date" in window.message.text


def test_missing_system_libraries_are_named_with_their_packages(monkeypatch):
    monkeypatch.setenv("QT_QPA_PLATFORM", "xcb")
    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.setattr(app, "_loads", lambda name: "cursor" not in name and "EGL" not in name)
    with pytest.raises(DomconError, match=r"apt install libegl1 libxcb-cursor0$"):
        app.check_system()
    monkeypatch.delenv("DISPLAY")
    with pytest.raises(DomconError, match="no screen"):
        app.check_system()


LAUNCH = """
import sys
from PySide6.QtCore import QTimer
from domcon_app.gui import app
from domcon_app.study import stages

def start(path, start=app.start):
    def close_in_mid_job():
        window.session.run(stages.LEARNED)
        window.frame.close()

    application, window = start(path)
    window.session.replaced.connect(lambda: print(len(window.session.work.table), flush=True))
    window.session.replaced.connect(lambda: QTimer.singleShot(0, close_in_mid_job))
    return application, window

app.start = start
status = app.launch("flows")
print(status, sorted({"torch", "sklearn", "scipy"} & set(sys.modules)))
"""


def test_the_program_opens_an_example_lightly_and_closes_in_mid_job(tmp_path):
    homes = dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "APPDATA"), str(tmp_path))
    done = subprocess.run(
        [sys.executable, "-c", LAUNCH], env=os.environ | homes, capture_output=True, timeout=120
    )
    assert done.stdout.decode().splitlines() == ["6000", "0 []"], done.stderr
    assert done.returncode == 0


def test_enter_opens_an_example_and_the_focus_waits_for_its_rules(open_window):
    window = open_window()
    find_button(window.frame, "Network flows (synthetic)").setFocus()
    for sequence in ("Return", "Ctrl+2", "Return"):
        keys(window, sequence)
    assert window.page("rules").listing.table.hasFocus()


def test_the_keys_of_a_page_lead_from_the_rail_into_it(open_window, flows):
    window = open_window(flows)
    window.rail.buttons["data"].setFocus()
    keys(window, "Ctrl+6")
    assert window.page("compare").empty.button.hasFocus()
    page = window.page("robustness")
    page.go("threat")
    for sequence in ("F6", "Ctrl+3"):
        keys(window, sequence)
    assert page.view.buttons["threat"].hasFocus()


def test_every_page_fits_a_small_screen(open_window, audited):
    window = open_window(audited)
    for name in PAGES:
        window.go(name)
        settle()
    assert window.frame.size().toTuple() == SCREEN
