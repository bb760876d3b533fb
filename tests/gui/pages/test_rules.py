from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog

from domcon_app.data.source import Source
from domcon_app.gui.kit.table import TableView
from domcon_app.gui.pages.rules.page import RulesPage
from domcon_app.gui.pages.rules.signing import SignDialog
from domcon_app.study import stages
from domcon_app.study.opening import open_table, with_theory
from domcon_app.study.workspace import Workspace
from domcon_app.theory.groups import group_ids
from domcon_app.theory.language import clause, parse
from domcon_app.theory.rule import Box
from domcon_app.views.selection import Rows, row_keys
from tests.gui.driving import (
    cells,
    click,
    click_plot,
    click_row,
    drag_plot,
    find_button,
    pick,
    press,
    settle,
    type_into,
)

Key, Held = Qt.Key, Qt.KeyboardModifier
ICMP = "if protocol = icmp then service = echo"


@pytest.fixture
def page(show, learned):
    """With every learned rule listed and enforced."""
    page = show(RulesPage, learned.changed(habits=True))
    press(page, "All")
    return page


def rule_of(page, text):
    return parse(text, page.context.theory.schema)


def entry_of(page, rule_id):
    return page.session.work.theory.by_id[rule_id]


def choose(page, text):
    return click_rule(page, rule_of(page, text))


def click_rule(page, rule):
    table = page.listing.table
    if rule.id not in table.shown_keys:
        click_row(table, group_ids(page.context.theory)[rule.id], 1)
        hit(Key.Key_Right)
    click_row(table, rule.id, 1)
    return rule


def listed(page):
    table = page.listing.table
    return set(table.ids_of(table.shown_keys.tolist()))


def first_of(page, key):
    """The first rule that a line stands for."""
    return entry_of(page, page.listing.table.ids_of([key])[0])


def hit(key, held=Held.NoModifier):
    QTest.keyClick(QApplication.focusWidget(), key, held)
    settle()


def dialog_of(page):
    (found,) = (one for one in page.findChildren(QDialog) if one.isVisible())
    return found


def cell_of(page, **labels):
    scene = page.picture.box.scene
    return tuple(axis.labels.index(labels[axis.feature.name]) for axis in (scene.x, scene.y))


def having(table, **values):
    schema = table.schema
    own = [table.rows[:, schema.index(n)] == schema[n].values.index(v) for n, v in values.items()]
    return np.all(own, axis=0)


def test_single_keys_judge_and_note_rules_and_undo_takes_it_back(page):
    ids = page.listing.table.shown_keys.tolist()
    click_row(page.listing.table, ids[0], 1)
    # With no pause for the page to catch up between them.
    QTest.keyClicks(page.listing.table, "ar")
    settle()
    assert cells(page.listing.table, "Verdict")[:3] == ["Accepted", "Rejected", "Open"]
    assert page.session.selection.rules == page.listing.table.ids_of(ids[2:3])
    hit(Key.Key_Up)
    hit(Key.Key_N)
    type_into(QApplication.focusWidget(), "rare <b>case</b>")
    hit(Key.Key_O)
    assert (first_of(page, ids[1]).verdict, first_of(page, ids[1]).note) == (
        "open",
        "rare <b>case</b>",
    )
    page.session.undo()
    page.session.undo()
    settle()
    assert cells(page.listing.table, "Verdict")[1] == "Rejected" and not page.judge.note.text()


def test_a_note_stays_with_its_rule_when_the_user_clicks_on(page):
    first, second = page.listing.table.shown_keys[:2]
    click_row(page.listing.table, first, 1)
    click(page.judge.note)
    QTest.keyClicks(page.judge.note, "by definition")
    press(page, "Accept")
    assert (first_of(page, first).verdict, first_of(page, first).note) == (
        "accepted",
        "by definition",
    )
    assert page.listing.table.selected_keys == [second] and not page.judge.note.text()


def test_a_near_rule_selects_its_exceptions_and_rejects_them_once_accepted(page):
    table, session = page.context.table, page.session
    near = next(entry.rule for entry in page.context.theory.entries if entry.origin == "near")
    click_rule(page, near)
    broken, before = near.broken(table.schema, table.rows), ~page.context.theory.check(table).valid
    assert broken.any() and (session.selection.rows.mask(table) == broken).all()
    assert cells(page.concerned.rows, "Row") == [str(row) for row in table.source_rows[broken]]
    assert f"keeps out {(broken & ~before).sum()} real row" in page.judge.explanation.text()
    press(page, "Accept")
    assert page.gauges.rejected.figure.text() == f"{(broken | before).sum()} of {len(table):,}"
    assert page.gauges.rejected.remark.text() == f"{(broken & ~before).sum()} more"


def test_a_cell_selects_its_rows_and_rules_and_the_axes_stay(page):
    rule, table, box = choose(page, ICMP), page.context.table, page.picture.box
    web = cell_of(page, protocol="tcp", service="http")
    assert box.scene.counts[web] == having(table, protocol="tcp", service="http").sum()
    click_plot(box, *web)
    selection = page.session.selection
    assert (selection.rows.mask(table) == having(table, protocol="tcp", service="http")).all()
    assert not selection.rules and set(cells(page.concerned.rows, "service")) == {"http"}
    click_plot(box, *cell_of(page, protocol="icmp", service="http"))
    assert rule.id in page.listing.table.selected_ids and not page.session.selection.rows
    assert box.scene.framing.lead == rule and ICMP in box.describe(*box.cell)


@pytest.mark.parametrize("by_keys", [False, True])
def test_a_box_marked_on_the_plot_becomes_a_rule(page, by_keys):
    choose(page, ICMP)
    box = page.picture.box
    (x, y), names = cell_of(page, protocol="tcp", service="http"), box.scene.y.labels
    if by_keys:
        click_plot(box, x, y)
        hit(Key.Key_Up, Held.ShiftModifier)
        hit(Key.Key_Return)
    else:
        drag_plot(box, (x, y), (x, y + 1))
    drawn = rule_of(page, f"never protocol = tcp and service in {{{names[y]}, {names[y + 1]}}}")
    dialog = dialog_of(page)
    assert f"rejects {box.scene.counts[x, y : y + 2].sum():,}." in dialog.verdict.text
    press(dialog, "Add the rule")
    assert entry_of(page, drawn.id).enforced and page.listing.table.selected_keys == [drawn.id]


def test_writing_completes_points_at_mistakes_and_flags_what_is_redundant(page, qtbot):
    press(page, "Write a rule…")
    dialog = dialog_of(page)
    assert dialog.focusWidget() is dialog.text
    QTest.keyClicks(dialog.text, "if protocl = icmp")
    assert "<u>protocl</u>" in dialog.place.text() and dialog.place.isVisible()
    assert "Did you mean protocol" in dialog.verdict.text and not dialog.ok.isEnabled()
    dialog.text.clear()
    QTest.keyClicks(dialog.text, "if prot\t= ic\tthen service != ssh")
    settle()
    assert dialog.text.text() == "if protocol = icmp then service != ssh"
    assert "rejects none" in dialog.verdict.text and "follows from" in dialog.known.text()
    press(dialog, "Add the rule")
    qtbot.waitUntil(lambda: "Redundant" in page.judge.explanation.text(), timeout=30_000)
    (written,) = page.session.selection.rules
    press(page, "Delete your own rule (Del)")
    assert written not in page.listing.table.shown_keys


def test_an_edit_replaces_a_learned_rule_which_stays_as_rejected(page):
    old = choose(page, ICMP)
    hit(Key.Key_E)
    dialog = dialog_of(page)
    assert dialog.text.text() == ICMP
    dialog.text.setText(looser := "if protocol = icmp then service in {echo, dns}")
    settle()
    press(dialog, "Replace")
    assert entry_of(page, old.id).verdict == "rejected"
    assert entry_of(page, rule_of(page, looser).id).origin == "written"


def test_can_a_row_exist(page):
    choose(page, ICMP)
    press(page, "Can it exist?")
    dialog = dialog_of(page)
    values = {one.feature.value: one.value for one in dialog.given}
    pick(values["protocol"], "udp")
    assert dialog.verdict.text.startswith("Yes") and cells(dialog.table, "Value")[0] == "udp"
    pick(values["service"], "ssh")
    assert dialog.verdict.text.startswith("No")
    forbidding = cells(dialog.table, "Forbidden by")
    press(dialog, "Show these rules")
    assert set(page.listing.table.selected_ids) == {rule_of(page, one).id for one in forbidding}


def test_a_feature_or_a_cell_of_the_overview_narrows_the_list(page):
    def on(*names):
        own = (
            g for g in page.context.groups if any(set(names) <= set(r.features) for r in g.rules)
        )
        return {rule.id for group in own for rule in group.rules}

    page.session.select(feature="flag")
    settle()
    assert listed(page) == on("flag") != on()
    page.session.select(rules=(rule_of(page, ICMP).id,))
    settle()
    assert page.listing.table.selected_keys.tolist() == [rule_of(page, ICMP).id]
    press(page, "Overview")
    names = page.overview.links.names
    click_plot(page.overview, names.index("service"), names.index("protocol"))
    assert listed(page) == on("service", "protocol")
    press(page, "Show all")
    assert listed(page) == on() and page.session.selection.feature is None


def test_the_selected_example_and_iteration_appear_in_the_box(show, audited):
    page, audit = show(RulesPage, audited), audited.audit
    schema, outcome = audit.attacked.schema, audit.results["pgd"].at()
    boxes = (rule for rule in audited.theory.enforced if isinstance(rule, Box))
    rule = max(boxes, key=lambda rule: rule.broken(schema, outcome.records).sum())
    broken = np.flatnonzero(rule.broken(schema, outcome.records))
    key = int(row_keys(audit.attacked)[broken[0]])
    page.session.select(rules=(rule.id,), example=key, attack="pgd", iteration=outcome.iteration)
    settle()
    scene = page.picture.box.scene
    assert scene.attacks.total() == len(broken) and scene.forbidden([rule.id])[scene.example[1]]
    early = audit.results["pgd"].outcomes[0]
    page.session.select(iteration=early.iteration, example=None)
    settle()
    scene = page.picture.box.scene
    assert scene.attacks.total() == rule.broken(schema, early.records).sum() and not scene.example


def test_selected_rows_open_on_the_data_page(open_window, learned):
    window = open_window(learned)
    window.go("rules")
    settle()
    page = window.page("rules")
    press(page, "All")
    choose(page, ICMP)
    key = page.concerned.rows.shown_keys[0]
    click_row(page.concerned.rows, key)
    press(page, "Show in Data")
    assert window.current == "data" and window.session.selection.rows == Rows.keyed([key])


def test_verdicts_survive_another_learner(page):
    rule = choose(page, ICMP)
    hit(Key.Key_A)
    press(page, "Learner…")
    dialog = dialog_of(page)
    pick(dialog.method, "Valiant's clauses (the paper's method)")
    press(dialog, "Learn")
    assert page.context.theory.clauses is not None and entry_of(page, rule.id).verdict == "accepted"
    wide = next(e.rule for e in page.context.theory.entries if len(e.rule.features) > 2)
    click_rule(page, wide)
    framing = page.picture.box.scene.framing
    assert all(
        name in page.picture.caption.text() for name in set(wide.features) - {framing.x, framing.y}
    )


def test_a_verdict_counts_while_the_rules_are_out_of_date(page):
    page.session.change("Budget", learning=replace(page.session.study.learning, budget=0.5))
    settle()
    click_row(page.listing.table, page.listing.table.shown_keys[0], 1)
    hit(Key.Key_R)
    assert page.banner.isVisible() and cells(page.listing.table, "Verdict")[0] == "Rejected"


def test_verdicts_that_do_not_fit_another_table_are_shown(show, learned, loans):
    entry = learned.theory.by_id[parse(ICMP, learned.theory.schema).id]
    work = open_table(learned.of(learned.study.ruled([entry], "accepted")), Source((str(loans),)))
    work.run(stages.LEARNED)
    page = show(RulesPage, work)
    press(page, "Show them…")
    (shown,) = cells(dialog_of(page).findChild(TableView), "Rule")
    assert "icmp" in shown and "service" in shown
    press(dialog_of(page), "Forget them")
    assert not page.session.study.rulings and not page.left_out.isVisible()


def test_every_rule_is_drawn_and_judged_with_no_table(show, learned):
    page, asked = show(RulesPage, with_theory(Workspace(), learned.theory)), []
    assert not find_button(page, "Learner…").isEnabled() and not page.concerned.isVisible()
    press(page, "All")
    assert page.gauges.rejected.remark.text() == "not measured"
    for entry in learned.theory.entries:
        click_rule(page, entry.rule)
        if not isinstance(entry.rule, Box):
            assert page.picture.relation.isVisible()
        else:
            assert page.picture.box.scene.forbidden([entry.rule.id]).any()
    press(page, "Reject")
    page.session.asked.connect(asked.append)
    press(page, "Export…")
    assert entry_of(page, entry.rule.id).verdict == "rejected" and asked == ["export"]
    assert not page.messages


def test_the_box_is_saved_as_a_picture(page, answers, tmp_path):
    choose(page, ICMP)
    click(page.picture.nested)
    click(page.picture.dots)
    answers.append(tmp_path / "box.svg")
    click(page.picture.box.save_button)
    drawing = (tmp_path / "box.svg").read_text(encoding="utf-8")
    assert all(word in drawing for word in ("icmp", "echo", "k = 3"))


def test_the_papers_types_are_explained_and_stay_out_of_the_plain_list(page):
    choose(page, ICMP)
    assert "exclusive" not in cells(page.listing.table, "Remarks")
    click(page.listing.cnf)
    assert "exclusive" in cells(page.listing.table, "Remarks")
    assert "exclusive: it leaves one choice" in page.judge.explanation.text()
    assert clause(rule_of(page, ICMP), page.context.theory.schema) in cells(
        page.listing.table, "Rule"
    )


def test_the_last_rule_scrolls_wholly_into_view_though_lines_grow(page):
    table = page.listing.table
    table.setFixedWidth(480)
    settle()
    page.session.select(rules=table.ids_of(table.shown_keys[-1:].tolist()))
    settle()
    area = table.visualRect(table.currentIndex())
    assert 0 <= area.top() < area.bottom() <= table.viewport().height()


def test_the_selected_rule_stays_in_view_when_a_line_above_it_gains_small_print(page):
    table, session = page.listing.table, page.session
    table.setFixedWidth(480)
    settle()
    session.select(rules=table.ids_of(table.shown_keys[-1:].tolist()))
    settle()
    plain = table.shown_keys[[not text for text in cells(table, "Remarks")]]
    session.edit("Note", session.study.ruled([first_of(page, plain[-1])], note="checked"))
    settle()
    assert table.visualRect(table.currentIndex()).bottom() <= table.viewport().height()


def test_the_nearest_rows_all_differ(page):
    choose(page, ICMP)
    rows, table = page.concerned.rows, page.context.table
    pairs = list(zip(cells(rows, "protocol"), cells(rows, "service"), strict=True))
    columns = [table.schema.index(name) for name in ("protocol", "service")]
    assert len(set(pairs)) == len(pairs) == len(np.unique(table.rows[:, columns], axis=0))


def test_signing_drops_the_selection_that_the_review_left(page):
    press(page, "Start the review")
    assert page.session.selection.rules
    press(page, "Sign…")
    dialog = page.findChild(SignDialog)
    dialog.name.setText("Risk desk")
    press(dialog, "Sign")
    assert page.session.study.signature and not page.session.selection.rules
