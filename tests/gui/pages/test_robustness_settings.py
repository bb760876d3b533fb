"""The threat editor, and the choice of model and attacks."""

from dataclasses import replace

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from domcon_app.adversary.results import AttackSettings
from domcon_app.adversary.threat import Limit, Threat
from domcon_app.common.wording import percent
from domcon_app.data.source import Source
from domcon_app.gui.pages.robustness.page import RobustnessPage
from domcon_app.models.kinds import MODEL_KINDS
from domcon_app.models.onnx_export import export_onnx
from domcon_app.study import stages
from domcon_app.study.opening import open_table, with_model_kind
from domcon_app.study.workspace import Workspace
from tests.gui.driving import (
    cells,
    click,
    click_row,
    find_button,
    keys,
    pick,
    press,
    settle,
    type_into,
)

JOB, DEBT, CTRL = "<i>job</i>", "debt & fees", Qt.KeyboardModifier.ControlModifier


@pytest.fixture
def work(loans):
    return open_table(Workspace(), Source((str(loans),)))


@pytest.fixture
def page(show, work):
    page = show(RobustnessPage, work)
    press(page, "Choose what the attacker may change")
    return page


def tick(box):
    click(box, QPoint(8, box.height() // 2))


def test_defaults_are_shown_in_real_units(page):
    assert cells(page.threat.limits.table, "Feature") == ["age", JOB, DEBT]
    assert cells(page.threat.limits.table, "Largest change")[:2] == ["5 (default)", "another value"]
    type_into(page.threat.share, "50")
    assert cells(page.threat.limits.table, "Largest change")[0] in ("28 (default)", "29 (default)")
    type_into(page.threat.share, " ")
    assert cells(page.threat.limits.table, "Largest change")[0] == "any"


def test_several_features_are_edited_in_one_step(page):
    limits, session = page.threat.limits, page.session
    click_row(limits.table, "age", 1)
    # A selected feature would go on to narrow the examples of the next audit.
    assert session.selection.feature is None
    press(page, "Up only")
    click_row(limits.table, JOB, 1, CTRL)
    click_row(limits.table, DEBT, 1, CTRL)
    assert not any(one.isChecked() for one in limits.direction.buttons.values())
    type_into(limits.fields["change"], "2.5")
    type_into(limits.fields["high"], "70")
    edited = (Limit("age", "up", 2.5, None, 70), Limit(DEBT, "free", 2.5, None, 70))
    assert session.study.threat.limits == edited
    assert cells(limits.table, "Bounds") == ["≤ 70", "", "≤ 70"]
    press(page, "Reset")
    assert session.study.threat == Threat()
    session.undo()
    assert session.study.threat.limits == edited


@pytest.mark.parametrize(
    ("part", "text", "cause"),
    [
        ("change", "1,000", '"1,000" is not a number'),
        ("change", "-1", "from 0 up"),
        ("change", "1e999", "is not a number"),
        ("low", "80", "above its highest"),
    ],
)
def test_a_bad_limit_is_explained_and_loses_nothing(page, part, text, cause):
    limits = page.threat.limits
    click_row(limits.table, "age", 1)
    type_into(limits.fields["change"], "3")
    type_into(limits.fields["high"], "70")
    study = page.session.study
    type_into(limits.fields[part], text)
    assert page.threat.problem.isVisible() and cause in page.threat.problem.text
    assert page.session.study == study
    assert [field.text() for field in limits.fields.values()] == ["3", "", "70"]


def test_typing_goes_to_the_feature_it_was_begun_for(page):
    limits = page.threat.limits
    click_row(limits.table, "age", 1)
    limits.fields["change"].setFocus()
    QTest.keyClicks(limits.fields["change"], "4")
    page.invalidate()
    settle()
    click_row(limits.table, DEBT, 1)
    assert page.session.study.threat.limits == (Limit("age", change=4),)
    assert limits.table.selected_keys.tolist() == [DEBT]


def test_the_goal_and_the_overall_limits(page):
    tab = page.threat
    pick(tab.source, "bad")
    pick(tab.target, "good")
    type_into(tab.most_features, "2")
    type_into(tab.most_categories, "0")
    tick(tab.class_bounds)
    wanted = Threat(max_features=2, max_categories=0, class_bounds=False)
    wanted = replace(wanted, source_class="bad", target_class="good")
    assert page.session.study.threat == wanted
    type_into(tab.most_features, "1.5")
    assert "whole number" in tab.problem.text
    tab.target.setFocus()
    QTest.keyClick(tab.target, Qt.Key.Key_Up)
    assert "two different classes" in tab.problem.text and tab.target.value == "good"
    assert page.session.study.threat == wanted


def test_protected_features_are_fixed_in_one_click(page):
    page.session.change("Protect", protected=("age", JOB))
    settle()
    press(page, "Fix the protected features")
    assert cells(page.threat.limits.table, "May move") == ["Fixed", "Fixed", "Free"]
    click_row(page.threat.limits.table, JOB)
    assert page.session.study.threat.limits == (Limit("age", "fixed"),)


def test_metadata_is_imported_and_a_bad_file_changes_nothing(page, answers, tmp_path):
    good, bad = tmp_path / "good.csv", tmp_path / "bad.csv"
    good.write_text("feature,type,mutable,min,max\nage,int,False,18,90\n", encoding="utf-8")
    bad.write_text("feature,mutable\nage,perhaps\n", encoding="utf-8")
    answers += [good, bad]
    press(page, "Import…")
    assert "does not list" in page.messages[-1] and good in page.session.inputs
    press(page, "Import…")
    assert "perhaps" in page.threat.problem.text
    assert page.session.study.threat.limits == (Limit("age", "fixed", None, 18, 90),)


def test_the_attacks_and_how_they_run(page):
    press(page, "Model and attacks")
    tab = page.setup
    for name in ("pgd", "aware", "csp"):
        tick(tab.attacks[name])
    assert page.session.study.attacks == ("csp",) and tab.attacks["csp"].isChecked()
    assert "needs an attack" in tab.problem.text and "flatter" in tab.warning.text
    pick(tab.projector, "DPLL, as in the paper")
    type_into(tab.phi, "50%")
    type_into(tab.steps, "7")
    type_into(tab.rows, "25")
    tick(tab.enforce)
    tick(tab.sweep)
    for field in (tab.phi, tab.steps, tab.rows):
        type_into(field, "0")
        assert tab.problem.isVisible()
    press(page, "Use the defaults")
    study = page.session.study
    assert study.attack == AttackSettings(7, None, "dpll", 0.5, True)
    assert (study.rows, study.sweep, study.attacks) == (25, False, ())


def test_a_forest_says_why_it_has_no_proof_and_no_hardening(page):
    press(page, "Model and attacks")
    pick(page.setup.model.kind, "Random forest")
    type_into(page.setup.rows, "5")
    tick(page.setup.sweep)
    press(page, "Train now")
    assert [name for name, box in page.setup.attacks.items() if box.isEnabled()] == ["aware"]
    press(page, "Result")
    press(page, "Run audit")
    press(page, "Prove…")
    assert "needs a linear model" in page.messages[-1]
    press(page, "Harden")
    assert "Only an MLP" in page.messages[-1] and not page.session.study.hardened


def test_an_exported_model_opens_with_the_same_accuracy_and_stays_on_offer(
    show, work, answers, tmp_path
):
    page = show(RobustnessPage, with_model_kind(work, "lr"))
    card, junk = page.plan.model, tmp_path / "junk.onnx"
    junk.write_text("no model", encoding="utf-8")
    answers += [tmp_path / "own.onnx", tmp_path / "own.onnx", junk]
    press(page, "Train now")
    figure = card.accuracy.figure.text()
    press(page, "Export as ONNX…")
    press(page, "Open your own (ONNX)…")
    press(page, "Open your own (ONNX)…")
    assert "junk.onnx" in page.messages[-1]
    assert (card.kind.currentText(), card.accuracy.figure.text()) == ("own.onnx", figure)
    own = page.session.study
    pick(card.kind, MODEL_KINDS["mlp"])
    assert page.session.study.model.file is None
    pick(card.kind, "own.onnx")
    assert page.session.study.model.file == own.model.file
    assert (card.kind.currentText(), card.accuracy.figure.text()) == ("own.onnx", figure)


def tab_to(window, widget):
    for _ in range(40):
        if widget.hasFocus():
            return
        QTest.keyClick(QApplication.focusWidget() or window.frame, Qt.Key.Key_Tab)
    pytest.fail(f"Tab never reaches {widget.accessibleName()}")


def test_an_onnx_model_is_audited_with_features_fixed_by_keyboard_alone(
    open_window, work, answers, tmp_path
):
    trained = with_model_kind(work, "lr")
    trained.run(stages.MODEL)
    export_onnx(trained.model, tmp_path / "credit.onnx")
    answers.append(tmp_path / "credit.onnx")
    window = open_window(work.changed(rows=10, sweep=False))
    keys(window, "Ctrl+3")
    page = window.page("robustness")
    for text in ("Open your own (ONNX)…", "Choose what the attacker may change"):
        tab_to(window, find_button(page, text))
        keys(window, "Space")
    QTest.keyClicks(QApplication.focusWidget(), "age, job")
    for sequence in ("Return", "Space", "Return"):
        keys(window, sequence)
    keys(window, "3")
    keys(window, "Return")
    keys(window, "Ctrl+Z")
    keys(window, "Ctrl+R")
    audit = window.session.work.audit
    assert audit.threat.limits == (Limit(JOB, "fixed"), Limit("age", "fixed"))
    assert page.result.robust.isVisible() and "credit.onnx" in page.subtitle.text()
    assert page.result.robust.figure.text() == percent(audit.robust.mean())
    tab_to(window, page.view.buttons["result"])
    keys(window, "Right")
    assert page.steps.isVisible()


def test_a_table_with_no_label_asks_for_one(show, work):
    work.put(stages.TABLE, replace(work.table, labels=None))
    assert show(RobustnessPage, work).empty.title.text() == "No label"
