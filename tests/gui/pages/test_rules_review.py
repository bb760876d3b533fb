"""Laws, habits and groups on the Rules page; the review, the signature and the formulas."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog

from domcon_app.gui.export_dialog import RulesDialog
from domcon_app.gui.pages.rules.page import RulesPage
from domcon_app.study import stages
from domcon_app.study.opening import with_remedy, with_theory
from domcon_app.study.workspace import Workspace
from domcon_app.theory.language import parse
from domcon_app.theory.theory import Entry, Theory
from domcon_app.views.rules.context import gains_of
from domcon_app.views.selection import Rows, row_keys
from tests.gui.driving import (
    cells,
    click,
    click_heading,
    click_plot,
    click_row,
    find_button,
    pick,
    press,
    settle,
)
from tests.rules import measured

Key = Qt.Key
TOTAL, BYTES = "packets = packets_in + packets_out", "bytes = packet_size * packets"
WHOLE = [f"{name} is a whole number" for name in ("packets", "packets_in", "retransmits")]
ICMP, HABIT = "if protocol = icmp then service = echo", "if flag = SF then packets_out <= 30"
REASON = "It has an arbitrary threshold."


@pytest.fixture
def theory(flows):
    schema = flows.table.schema
    laws = [Entry(parse(text, schema), reason="Exact.") for text in (*WHOLE, ICMP, TOTAL, BYTES)]
    habit = Entry(parse(HABIT, schema), grade="habit", reason=REASON)
    return Theory(schema, (*laws, habit))


@pytest.fixture
def page(show, flows, theory):
    return show(RulesPage, with_theory(flows, measured(theory, flows.table)))


def hit(*keys):
    for key in keys:
        QTest.keyClick(QApplication.focusWidget(), key)
        settle()


def dialog_of(page):
    (found,) = (one for one in page.findChildren(QDialog) if one.isVisible())
    return found


def click_line(page, text):
    table = page.listing.table
    (at,) = (at for at, own in enumerate(cells(table, "Rule")) if own.startswith(text))
    click_row(table, table.shown_keys[at], 1)


def verdicts(page):
    return [entry.verdict for entry in page.session.work.theory.entries]


def test_habits_are_listed_apart_with_their_reason_and_one_switch_enforces_them(page):
    assert HABIT not in cells(page.listing.table, "Rule")
    assert page.gauges.review.figure.text() == "0 of 4 reviewed"
    press(page, "Habits 1")
    click_line(page, HABIT)
    assert page.judge.grade.text() == f"Habit. {REASON}"
    assert cells(page.listing.table, "Verdict") == ["Off"]
    table = page.context.table
    count = parse(HABIT, table.schema).broken(table.schema, table.rows).sum()
    click(page.gauges.habits)
    assert count and page.gauges.rejected.remark.text() == f"{count:,} more"
    assert page.gauges.review.figure.text() == "0 of 5 reviewed"
    page.session.undo()
    settle()
    assert not page.gauges.habits.isChecked()


@pytest.mark.parametrize("note", ["", "Ask the network desk"])
def test_a_habit_that_a_remedy_deploys_is_enforced_but_still_to_be_reviewed(page, note):
    habit = parse(HABIT, page.context.schema)
    noted = page.session.study.ruled([page.context.theory.by_id[habit.id]], note=note)
    page.session.edit("Note", noted)
    remedy = SimpleNamespace(kind="habits", rules=(habit.id,))
    page.session.edit("Deploy", with_remedy(page.session.work, remedy))
    settle()
    assert habit in page.context.theory.enforced
    assert page.gauges.review.figure.text() == "0 of 5 reviewed"
    press(page, "Start the review")
    click_line(page, HABIT)
    hit(Key.Key_A)
    assert page.gauges.review.figure.text() == "1 of 5 reviewed"
    assert page.context.theory.by_id[habit.id].note == note


def test_a_group_takes_one_verdict_and_opens_to_its_members(page):
    table = page.listing.table
    click_line(page, "Whole numbers")
    hit(Key.Key_A)
    assert verdicts(page)[:4] == ["accepted"] * 3 + ["open"]
    click_line(page, "Whole numbers")
    hit(Key.Key_Right, Key.Key_Down, Key.Key_R)
    assert cells(table, "Rule")[-3:] == WHOLE
    assert cells(table, "Verdict")[-4:] == ["Mixed", "Rejected", "Accepted", "Accepted"]
    click_heading(table, "Rule")
    at = cells(table, "Rule").index(WHOLE[0])
    assert cells(table, "Rule")[at - 1].startswith("Whole numbers")
    table.setFocus()
    hit(Key.Key_Left)
    assert WHOLE[0] not in cells(table, "Rule") and len(page.session.selection.rules) == 3


def test_a_search_opens_a_group_to_the_members_that_match(page):
    QTest.keyClicks(page.listing.search, "RETRANSMITS")
    assert cells(page.listing.table, "Rule")[1:] == WHOLE[2:]
    page.listing.search.setText("packets_out")
    assert cells(page.listing.table, "Rule") == [TOTAL] and find_button(page, "Habits 1")
    page.listing.search.clear()
    pick(page.listing.kind, "Formulas")
    assert set(cells(page.listing.table, "Rule")) == {TOTAL, BYTES}


def test_the_review_ends_in_a_signature_that_a_change_voids(page):
    press(page, "Start the review")
    hit(Key.Key_A, Key.Key_R)
    assert page.gauges.review.figure.text() == "2 of 4 reviewed"
    press(page, "Sign…")
    dialog = dialog_of(page)
    assert dialog.unread.text.startswith("2 groups have no verdict") and not dialog.ok.isEnabled()
    QTest.keyClicks(dialog.name, "<b>Risk</b> desk")
    press(dialog, "Sign")
    assert page.signature.text.startswith("Signed by <b>Risk</b> desk on ")
    page.activateWindow()
    page.listing.review()
    settle()
    hit(Key.Key_A)
    assert page.session.work.theory.signature_holds
    hit(Key.Key_R)
    assert page.gauges.review.figure.text() == "4 of 4 reviewed"
    assert "void" in page.signature.text and page.signature.isVisible()
    page.session.undo()
    settle()
    assert page.signature.text.startswith("Signed")


def test_signing_says_how_many_real_rows_the_rules_reject(page):
    click(page.gauges.habits)
    table = page.context.table
    count = (~page.context.theory.check(table).valid).sum()
    press(page, "Sign…")
    assert count and dialog_of(page).rejected_rows.text().startswith(
        f"{count:,} of {len(table):,} real"
    )


def test_accepted_rules_alone_give_a_figure_and_an_export(page):
    page.session.change("Small", rows=20, model=replace(page.session.study.model, kind="lr"))
    click_line(page, ICMP)
    hit(Key.Key_A)
    dialog = RulesDialog(page, "flows", page.session.work.theory)
    dialog.accepted_only.click()
    assert dialog.theory.enforced == (parse(ICMP, page.context.schema),)
    click(page.gauges.accepted)
    press(page, "Audit")
    audit = page.session.work.audit
    assert audit.arena.theory.enforced == dialog.theory.enforced
    assert page.gauges.robust.figure.text().startswith(f"{100 * audit.robust.mean():.0f}")
    assert page.gauges.robust.remark.text() == "under accepted rules only"


def test_the_list_leads_with_what_the_attacker_would_gain_most_without(show, audited):
    page = show(RulesPage, audited)
    gains = gains_of(audited.audit, lambda *_: None)
    shown = [gains[key] for key in page.listing.table.shown_keys]
    assert shown[0] > 0 and shown == sorted(shown, reverse=True)
    assert cells(page.listing.table, "Protects")[0] == str(shown[0])
    press(page, "Start the review")
    assert f"at least {shown[0]} more of the 60" in page.judge.explanation.text()
    hit(Key.Key_R)
    assert page.session.stale(stages.AUDIT) and page.gauges.robust.remark.text() == "out of date"


def test_the_diagram_and_the_list_select_each_other_and_a_formula_is_plotted(page):
    press(page, "Formulas")
    places = {node.name: node.place for node in page.diagram.shown.nodes}
    assert places["packets_in"][0] < places["packets"][0] < places["bytes"][0]
    click_plot(page.diagram, *places["bytes"])
    assert page.listing.table.selected_ids == (parse(BYTES, page.context.schema).id,)
    assert page.picture.relation.isVisible()
    before = page.diagram.selected_place
    click_line(page, TOTAL)
    assert None is not page.diagram.selected_place != before


def test_a_formula_is_written_and_a_circle_is_refused(page):
    click_line(page, TOTAL)
    hit(Key.Key_A)
    press(page, "Write a rule…")
    dialog = dialog_of(page)
    dialog.text.setText("packets_in = round(packets / 2)")
    assert "circle" in dialog.verdict.text and not dialog.ok.isEnabled()
    dialog.text.setText(text := "if packets>0 then error_rate = retransmits/packets within 1%")
    settle()
    press(dialog, "Add the rule")
    assert text in cells(page.listing.table, "Rule") and page.judge.grade.text() == "Your own rule."


def test_a_formula_with_exceptions_can_be_kept_without_rejecting_them(show, flows):
    rule = parse("packets = packets_in + packets_out + retransmits", flows.table.schema)
    theory = Theory(flows.table.schema, (Entry(rule, origin="near"),))
    page = show(RulesPage, with_theory(flows, measured(theory, flows.table)))
    press(page, "Start the review")
    assert cells(page.listing.table, "Broken by") != ["0"]
    rows = page.concerned.rows
    sums = sum(np.array(cells(rows, name), dtype=int) for name in rule.inputs)
    assert cells(rows, "By the formula") == [*map(str, sums)] != cells(rows, "packets")
    press(page, "Keep")
    assert page.gauges.review.figure.text() == "1 of 1 reviewed"
    assert page.gauges.rejected.figure.text().startswith("0 of")
    page.gauges.accepted.click()
    settle()
    assert page.context.theory.accepted_only and page.context.theory.near_formulas == (rule,)
    reopened = page.session.study.ruled(page.context.theory.entries, "open")
    assert not page.session.work.of(reopened).enforced.near_formulas


def test_evidence_that_was_never_counted_says_so(show, theory):
    page = show(RulesPage, with_theory(Workspace(), theory))
    click_line(page, ICMP)
    assert set(cells(page.listing.table, "Broken by")) == {"not measured"}
    assert "not measured" in page.judge.explanation.text()


def test_a_long_sentence_gets_all_the_lines_that_it_needs(page):
    text = "bytes >= " + " + ".join(f"0.000{n} * sqrt(packets_in)" for n in range(1, 40))
    rule, table = parse(text, page.context.schema), page.listing.table
    page.session.edit("Write", page.session.study.with_rule(rule))
    page.session.select(rules=(rule.id,))
    settle()
    metrics = table.fontMetrics()
    lines = metrics.horizontalAdvance(text) / table.columnWidth(1)
    assert table.rowHeight(table.currentIndex().row()) > lines * metrics.lineSpacing() > 100


def test_the_page_follows_rows_and_an_example_picked_among_the_attacks(show, audited):
    page, audit = show(RulesPage, audited), audited.audit
    broken, records = audit.best
    at = np.flatnonzero(broken)[:3]
    names = np.array(audit.attacked.schema.names)
    page.session.select(rows=Rows.of(audit.attacked, at))
    settle()
    moved = set(names[(records[at] != audit.attacked.rows[at]).any(axis=0)])
    assert set(page.context.moved) == moved and "attacks changed" in page.listing.narrowed.text()
    assert page.picture.box.scene.context.evasions and page.picture.box.scene.attacks.total() == 3
    table = page.listing.table
    for key in table.shown_keys.tolist():
        entries = page.context.entries(table.ids_of([key]))
        assert any(moved & set(entry.rule.features) for entry in entries)
    click_row(table, table.shown_keys[0], 1)
    assert len(page.session.selection.rows) == 3
    page.session.select(rules=(), example=int(row_keys(audit.attacked)[at[0]]))
    settle()
    assert set(page.context.moved) == set(names[records[at[0]] != audit.attacked.rows[at[0]]])
    press(page, "Show all")
    assert not page.listing.narrowed.isVisible()
