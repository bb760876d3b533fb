from dataclasses import replace

import pandas as pd
import pytest

from domcon_app.data.flows import generate_flows
from domcon_app.data.frames import frame_like
from domcon_app.data.source import Source
from domcon_app.formats.theory_file import save_theory
from domcon_app.gui.pages.monitor.page import MonitorPage
from domcon_app.gui.pages.monitor.retracting import RetractDialog
from domcon_app.study.opening import with_theory
from domcon_app.study.workspace import Workspace
from domcon_app.theory.language import parse, why
from domcon_app.theory.theory import Entry, Evidence
from tests.gui.driving import cells, click, click_plot, click_row, press, settle


@pytest.fixture
def later(flows, tmp_path):
    """Rows that the rules were learned from, but for ssh over udp in the last hundred."""
    rows = generate_flows().iloc[flows.table.train.source_rows[:1000] - 1].reset_index(drop=True)
    rows.loc[900::2, ["service", "protocol"]] = "ssh", "udp"
    rows["source_ip"] = [f"10.0.{row // 250}.{row % 250}" for row in range(len(rows))]
    rows.drop(columns="label").to_csv(tmp_path / "later.csv", index=False)
    return tmp_path / "later.csv"


@pytest.fixture
def page(show, learned, later, answers):
    page = show(MonitorPage, learned)
    answers.append(later)
    press(page, "Open a table")
    return page


def test_a_later_table_shows_its_broken_laws_with_rows_and_reasons(page):
    view = page.checked
    assert "Bad data or forgery" in view.laws.text and not view.found.drift.drifted
    assert cells(view.rows, "source_ip")[0] == "10.0.3.150" and page.focusWidget() is view.rules
    assert cells(view.rows, "Row") == [str(row) for row in range(901, 1000, 2)]
    assert [text for _, text in view.found.ticks] == ["200", "400", "600", "800", "1,000"]
    click_row(view.rows, 900)
    assert "service is ssh" in view.reasons.text()


def test_broken_habits_are_drift_and_are_listed_apart(show, learned, later, answers):
    entries = tuple(replace(entry, grade="habit") for entry in learned.theory.entries)
    page = show(MonitorPage, with_theory(Workspace(), replace(learned.theory, entries=entries)))
    answers.append(later)
    press(page, "Open a table")
    view = page.checked
    assert "has drifted" in view.habits.text and view.laws.text == "The theory has no laws."
    assert view.grade.value == "habit" and len(view.rows.shown_keys) == 50
    press(page, "Laws")
    assert not len(view.rows.shown_keys)


def test_a_formula_with_exceptions_has_a_verdict_and_a_list_of_its_own(page, learned):
    view, theory = page.checked, learned.theory
    assert not view.formulas.isVisible() and not view.grade.buttons["formula"].isVisible()
    rule = parse("packets_out = 2 * packets_in", theory.schema)
    near = Entry(rule, Evidence(1000, exceptions=10), "near")
    work = with_theory(page.session.work, replace(theory, entries=(near,)))
    page.session.apply("Open a theory", lambda *_: work)
    settle()
    press(page, "Formulas")
    data = view.found.data
    assert "Bad data or forgery" in view.formulas.text and view.found.first_grade == "formula"
    assert len(view.rows.shown_keys) == rule.broken(data.schema, data.rows).sum() > 500


def test_the_studys_file_is_checked_again_with_the_models_verdicts(show, audited, later):
    view = show(MonitorPage, audited.changed(monitored=Source((str(later),)))).checked
    settle()
    rows = frame_like(pd.read_csv(later)[900::2], audited.table.schema).rows
    classes = audited.table.schema.classes
    assert cells(view.rows, "Model says") == [classes[one] for one in audited.model.predict(rows)]


def test_checking_a_table_is_a_step_of_the_study(page, later):
    assert page.session.study.monitored.files == (str(later),)
    page.session.undo()
    settle()
    assert page.checked.found is None


def test_a_rule_and_a_stretch_of_the_file_each_narrow_the_rows(page):
    view = page.checked
    click_plot(view.plot, 975, 0.1)
    assert cells(view.rows, "Row") == [str(row) for row in range(951, 1000, 2)]
    press(page, "Show all")
    rarest = view.rules.shown_keys[-1]
    click_row(view.rules, rarest)
    assert page.session.selection.rules == (rarest,)
    assert len(view.rows.shown_keys) == int(cells(view.rules, "Rows")[-1]) < 50
    found = view.found
    assert found.sentences[rarest] in view.reasons.text() and view.reasons.isVisible()
    reason = why(found.theory.by_id[rarest].rule, found.data, view.rows.shown_keys[0])
    assert cells(view.rows, "Values that break them")[0].startswith(reason)


def test_a_verdict_checks_the_table_again(page):
    session, broken = page.session, page.checked.rules.shown_keys
    entries = [session.work.theory.by_id[one] for one in broken]
    session.edit("Reject", session.study.ruled(entries, "rejected"))
    settle()
    assert not len(page.checked.rows.shown_keys)


def test_absorbed_rows_are_accepted_until_that_is_undone(page):
    press(page, "Absorb 50 rows")
    assert not len(page.checked.rows.shown_keys)
    press(page, "Changes")
    assert "Removed" in cells(page.changes.table, "Change")
    press(page, "Later table")
    page.session.undo()
    settle()
    assert len(page.checked.rows.shown_keys) == 50


def test_retracted_rows_are_no_longer_learned_from(page):
    before = page.session.work.theory.provenance.rows
    press(page, "Retract old rows…")
    dialog = page.findChild(RetractDialog)
    count = len(dialog.positions)
    click(dialog.ok)
    assert page.session.work.theory.provenance.rows == before - count < before


def test_rejected_rows_are_saved_with_reasons_but_not_over_their_table(page, later, answers):
    answers += [later, later.with_name("rejected.csv")]
    press(page, "Save…")
    assert "input files" in page.messages[-1]
    press(page, "Save…")
    saved = pd.read_csv(later.with_name("rejected.csv"))
    assert len(saved) == 50
    assert saved["reasons"].str.contains("protocol").all()


def test_a_table_with_other_columns_is_refused_and_the_last_one_stays(page, loans, answers):
    answers.append(loans)
    press(page, "Check a table…")
    assert "protocol" in page.messages[-1]
    assert len(page.checked.rows.shown_keys) == 50


def test_a_theory_alone_checks_and_compares_but_cannot_absorb(show, learned, later, answers):
    first = learned.theory.entries[:1]
    save_theory(learned.of(learned.study.ruled(first, "rejected")).theory, later.parent / "t.json")
    page = show(MonitorPage, with_theory(Workspace(), learned.theory))
    answers += [later, later.parent / "t.json"]
    press(page, "Open a table")
    press(page, "Absorb 50 rows")
    assert "holds no rows" in page.messages[-1]
    press(page, "Changes")
    press(page, "Open a theory")
    assert cells(page.changes.table, "Change") == ["Verdict"]
