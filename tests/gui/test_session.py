import threading
import time

import pytest

from domcon_app.common.errors import DomconError
from domcon_app.gui.jobs import Background
from domcon_app.gui.session import Session
from domcon_app.study import stages
from tests.gui.driving import settle, small


@pytest.fixture
def session(learned):
    session = Session(learned)
    session.messages = []
    session.told.connect(lambda text, tone: session.messages.append(text))
    return session


def endless(progress):
    while True:
        progress(0.5, "Going on")
        time.sleep(0.001)


def test_jobs_run_in_turn_off_the_gui_thread_and_answer_on_it(session):
    seen, here = [], threading.get_ident()
    for number in range(3):
        session.start(
            "Job",
            lambda _, number=number: (number, threading.get_ident() != here),
            lambda value: seen.append((*value, threading.get_ident() == here)),
        )
    settle()
    assert seen == [(0, True, True), (1, True, True), (2, True, True)]


def test_progress_is_throttled(session):
    reports, start = [], time.monotonic()
    session.jobs.progressed.connect(lambda *report: reports.append(report))
    session.start("Job", lambda progress: [progress(0, "") for _ in range(20_000)], len)
    settle()
    assert 1 <= len(reports) <= 1 + 20 * (time.monotonic() - start)


def test_cancel_stops_the_job_and_those_waiting(session):
    done = []
    session.start("Job", endless, done.append)
    session.start("Next", lambda _: 1, done.append)
    session.jobs.cancel()
    settle()
    assert not done and not session.jobs.busy
    assert session.messages[-1].startswith("Stopped")


@pytest.mark.parametrize(
    ("error", "told"), [(DomconError("No good."), "No good."), (KeyError("x"), "KeyError")]
)
def test_a_failed_job_says_why_and_keeps_earlier_results(session, caplog, error, told):
    def fail(progress):
        raise error

    session.start("Job", fail, print)
    settle()
    assert told in session.messages[-1]
    assert session.work.theory is not None and not session.jobs.busy
    assert bool(caplog.records) != isinstance(error, DomconError)
    caplog.clear()


def test_a_verdict_given_during_a_job_is_kept(session):
    gate, entry = threading.Event(), session.work.theory.entries[0]
    session.apply("Slow", lambda work, _: gate.wait(10) and work.changed(rows=7))
    session.edit("Reject", session.study.ruled([entry], "rejected"))
    gate.set()
    settle()
    assert session.study.rows == 7
    assert session.work.theory.entries[0].verdict == "rejected"
    session.undo()
    assert session.study.rows != 7 and session.study.rulings


def test_a_rule_that_is_not_learned_again_leaves_the_selection(learned):
    session, kept = Session(learned), learned.theory.entries[0].rule.id
    session.select(rules=("gone", kept))
    session.run(stages.LEARNED)
    settle()
    assert session.selection.rules == (kept,)


def test_an_audit_overtaken_by_an_edit_is_out_of_date_until_undo(learned):
    session, points = Session(small(learned).changed(attacks=("pgd",))), []
    session.curves_grew.connect(lambda: points.append(len(session.curves.get("pgd", ()))))
    session.run(stages.AUDIT)
    session.change("Fewer rows", rows=30)
    settle()
    assert session.stale(stages.AUDIT) and session.work.audit is None
    session.undo()
    assert not session.stale(stages.AUDIT)
    assert points == [*range(1, len(session.work.audit.results["pgd"].curve) + 1), 0]


def test_undo_reads_again_a_table_that_is_no_longer_kept(session):
    for seed in (1, 2):
        session.change("Seed", seed=seed)
        settle()
    session.undo()
    session.undo()
    settle()
    assert session.study.seed == 0 and session.work.table is not None


def test_only_the_latest_background_request_is_answered(session):
    background, answers = Background(session), []
    background.run(endless, answers.append)
    background.run(lambda _: "second", answers.append)
    background.run(lambda _: "third", answers.append)
    settle()
    assert answers == ["third"]
