import pandas as pd
import pytest

from domcon_app.data.source import ReadOptions, Source
from domcon_app.formats.theory_file import save_theory
from domcon_app.study import stages
from domcon_app.study.opening import open_table
from domcon_app.study.project import open_project
from domcon_app.study.workspace import Workspace
from tests.gui.driving import click, command, dialog_of, keys, press, settle
from tests.gui.test_session import endless


def reject_a_rule(window):
    session = window.session
    session.edit("Reject", session.study.ruled(session.work.theory.entries[:1], "rejected"))


def verdict(window):
    return window.session.work.theory.entries[0].verdict


def opened(window, path):
    window.documents.open([path], preview=False)
    settle()
    return window


@pytest.fixture
def window(open_window, loans):
    """On a table of the user's own, with one verdict that is not saved."""
    work = open_table(Workspace(), Source((str(loans),)))
    work.run(stages.LEARNED)
    window = open_window(work)
    reject_a_rule(window)
    return window


@pytest.fixture
def project(window, answers, tmp_path):
    answers.append(tmp_path / "work.domcon")
    keys(window, "Ctrl+S")
    return tmp_path / "work.domcon"


def test_a_saved_project_comes_back_from_the_start_page(open_window, audited, answers, tmp_path):
    first = open_window(audited)
    answers.append(tmp_path / "work")
    command(first, "Save as")
    window = open_window()
    press(window.frame, "work.domcon")
    assert window.session.work.audit.summary() == audited.audit.summary()
    assert not window.frame.isWindowModified()
    assert window.frame.windowTitle().startswith("work")


def test_closing_asks_and_cancel_keeps_the_window(window, answers, tmp_path):
    assert window.frame.isWindowModified()
    answers.extend([None, "Save", None])
    assert not window.frame.close() and not window.frame.close()
    answers.extend(["Save", tmp_path / "work.domcon"])
    window.frame.close()
    settle()
    assert not window.frame.isVisible()
    assert open_project(tmp_path / "work.domcon").workspace.study == window.session.study


def test_a_failed_save_keeps_the_window_open(window, answers, loans):
    answers.extend(["Save", loans / "work.domcon"])
    window.frame.close()
    settle()
    assert window.frame.isVisible() and "Cannot write" in window.message.text


def test_saving_does_not_wait_for_a_job(window, answers, tmp_path, qtbot):
    window.session.start("Waiting", endless, print)
    answers.append(tmp_path / "work.domcon")
    window.documents.save()
    qtbot.waitUntil(lambda: not window.documents.unsaved, timeout=60_000)
    assert window.session.jobs.busy
    window.session.jobs.cancel()


@pytest.mark.parametrize("name", ["bad.domcon", "bad.json", "missing.csv"])
def test_a_file_that_does_not_open_costs_nothing(window, answers, tmp_path, name):
    if name.startswith("bad"):
        (tmp_path / name).write_text("nonsense", encoding="utf-8")
    answers.append("Don't save")
    opened(window, tmp_path / name)
    assert name in window.message.text and verdict(window) == "rejected"
    answers[:] = [None]
    assert not window.frame.close()


def test_work_done_while_another_table_opens_is_asked_about(window, project, answers):
    window.documents.open(["flows"], preview=False)
    window.session.change("Change", rows=3)
    answers.append(None)
    settle()
    assert not answers and window.session.study.rows == 3


def test_no_export_overwrites_an_input(window, answers, loans):
    before = loans.read_bytes()
    answers.append(loans)
    command(window, "Theory file")
    assert "input" in window.message.text and loans.read_bytes() == before


def test_a_moved_file_is_relinked(open_window, project, loans, answers, tmp_path):
    moved = loans.rename(tmp_path / "elsewhere.csv")
    window = opened(open_window(), project)
    assert "moved" in window.relinking.text
    answers.append(moved)
    press(window.relinking, "Find the file…")
    assert not window.relinking.isVisible() and verdict(window) == "rejected"
    assert window.session.study.source.files == (str(moved),)


def test_a_changed_file_is_noticed_and_its_rules_go_out_of_date(open_window, project, loans):
    loans.write_bytes(loans.read_bytes() + b"30,cook,1.5,good\n")
    window = opened(open_window(), project)
    assert "changed" in window.relinking.text and window.session.work.table is None
    press(window.relinking, "Use it as it is now")
    assert len(window.session.work.table) == 121
    assert window.session.stale(stages.LEARNED) and window.session.study.rulings


def test_unsaved_work_is_offered_back_after_a_crash_only(window, open_window, qtbot, answers):
    copy = window.recovery._own
    qtbot.waitUntil(copy.path.exists, timeout=60_000)
    settle()
    assert not open_window().recovery.isVisible()
    copy.lock.unlock()  # As the death of its process would.
    later = open_window()
    assert "loans.csv" in later.recovery.text
    press(later.recovery, "Restore")
    assert verdict(later) == "rejected" and later.documents.unsaved
    assert later.session.work.table is not None
    answers.append("Don't save")
    assert later.frame.close()
    assert not open_window().recovery.isVisible()


def test_the_crash_copy_keeps_the_results(open_window, audited):
    window = open_window(audited)
    window.session.change("Protect", protected=("ttl",))
    window.session.run(stages.AUDIT)
    settle()
    window.recovery.autosave()
    settle()
    window.recovery._own.lock.unlock()
    later = open_window()
    press(later.recovery, "Restore")
    assert (later.session.work.audit.robust == audited.audit.robust).all()


def test_saving_over_another_project_asks_before_its_verdicts_are_lost(
    window, open_window, flows, answers, tmp_path
):
    answers.append(path := tmp_path / "judged.domcon")
    keys(window, "Ctrl+S")
    before = path.read_bytes()
    answers += [path, "Keep it"]
    command(open_window(flows), "Save as")
    assert not answers and path.read_bytes() == before


def test_a_theory_opens_alone_and_a_table_joins_it(window, open_window, loans, answers, tmp_path):
    save_theory(window.session.work.theory, tmp_path / "rules.json")
    window = opened(open_window(), tmp_path / "rules.json")
    assert window.current == "rules" and window.session.work.table is None
    answers.append(loans)
    keys(window, "Ctrl+O")
    press(dialog_of(window), "Open")
    assert len(window.session.work.table) == 120 and verdict(window) == "rejected"


@pytest.fixture
def under_a_theory(open_window, loans, tmp_path):
    """Only a theory is open, and its label is not the one that would be guessed."""
    work = open_table(Workspace(), Source((str(loans),), options=ReadOptions(label="<i>job</i>")))
    work.run(stages.LEARNED)
    save_theory(work.theory, tmp_path / "rules.json")
    return opened(open_window(), tmp_path / "rules.json")


def test_a_table_takes_the_label_of_the_open_theory(under_a_theory, loans, answers):
    window = under_a_theory
    answers.append(loans)
    keys(window, "Ctrl+O")
    assert dialog_of(window).label.value == "<i>job</i>"
    press(dialog_of(window), "Open")
    assert window.session.work.table.schema.label == "<i>job</i>"


def test_a_table_without_the_label_of_the_open_theory(under_a_theory, loans):
    pd.read_csv(loans).drop(columns="<i>job</i>").to_csv(loans, index=False)
    table = opened(under_a_theory, loans).session.work.table
    assert table.labels is None and table.schema.names == ("age", "debt & fees", "risk")


def test_a_cancelled_table_leaves_the_open_theory_as_it_was(under_a_theory, loans):
    window, study = under_a_theory, under_a_theory.session.study
    window.documents.open([loans])
    press(dialog_of(window), "Cancel")
    window.documents.open([loans], preview=False)
    click(window.status.cancel)
    assert window.session.study == study and window.session.work.theory is not None
    assert not window.message.text and not window.session.history.past


def test_closing_waits_for_a_save_under_way(window, project, answers, tmp_path):
    answers.append(tmp_path / "copy.domcon")
    window.documents.save_as()
    assert not window.frame.close()
    settle()
    assert not window.frame.isVisible()
    assert open_project(tmp_path / "copy.domcon").workspace.study == window.session.study


def test_the_status_bar_says_nothing_that_no_longer_holds(open_window, flows, audited):
    assert "press Run audit" in open_window(flows).status.text.text()
    window = open_window(audited)
    assert not window.status.text.text()
    press(window.rail, "Run audit")
    assert "Robust accuracy" in window.status.text.text()
    reject_a_rule(window)
    assert not window.status.text.text()


def test_a_separate_test_file(window, loans, answers, tmp_path):
    test = tmp_path / "test.csv"
    test.write_bytes(b"".join(loans.read_bytes().splitlines(keepends=True)[:31]))
    answers.append(test)
    command(window, "Use a separate test file")
    table = window.session.work.table
    assert (len(table.train), len(table.test)) == (120, 30)
