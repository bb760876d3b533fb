"""The threat editor, and the choice of model and attacks."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QLineEdit

from domcon_app.adversary.results import AttackSettings
from domcon_app.adversary.threat import Limit, Threat
from domcon_app.common.wording import percent
from domcon_app.data.source import Source
from domcon_app.gui.kit.dialogs import TickDialog
from domcon_app.gui.own_model import TEST_FILE, UNSEEN, ModelDialog
from domcon_app.gui.pages.robustness.page import RobustnessPage
from domcon_app.models.kinds import MODEL_KINDS
from domcon_app.models.onnx_export import export_onnx
from domcon_app.study import stages
from domcon_app.study.opening import open_table, with_model_kind
from domcon_app.study.workspace import Workspace
from domcon_app.views.documents import kind_of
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
    type_into(page.threat.goal.share, "50")
    assert cells(page.threat.limits.table, "Largest change")[0] in ("28 (default)", "29 (default)")
    type_into(page.threat.goal.share, " ")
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
    type_into(limits.fields["change_text"], "2.5")
    type_into(limits.fields["high"], "70")
    edited = (Limit("age", "up", 2.5, None, 70), Limit(DEBT, "free", 2.5, None, 70))
    assert session.study.threat.limits == edited
    assert cells(limits.table, "Also") == ["≤ 70", "", "≤ 70"]
    press(page, "Reset")
    assert session.study.threat == Threat()
    session.undo()
    assert session.study.threat.limits == edited


@pytest.mark.parametrize(
    ("part", "text", "cause"),
    [
        ("change_text", "1,000", 'an amount, a share such as 50%, or "any"'),
        ("change_text", "-1", "from 0 up"),
        ("high", "1e999", "is not a number"),
        ("low", "80", "above its highest"),
    ],
)
def test_a_bad_limit_is_explained_and_loses_nothing(page, part, text, cause):
    limits = page.threat.limits
    click_row(limits.table, "age", 1)
    type_into(limits.fields["change_text"], "3")
    type_into(limits.fields["high"], "70")
    study = page.session.study
    type_into(limits.fields[part], text)
    assert page.threat.problem.isVisible() and cause in page.threat.problem.text
    assert page.session.study == study
    assert [field.text() for field in limits.fields.values()] == ["3", "", "70", "", ""]


def test_typing_goes_to_the_feature_it_was_begun_for(page):
    limits = page.threat.limits
    click_row(limits.table, "age", 1)
    limits.fields["change_text"].setFocus()
    QTest.keyClicks(limits.fields["change_text"], "4")
    page.invalidate()
    settle()
    click_row(limits.table, DEBT, 1)
    assert page.session.study.threat.limits == (Limit("age", change=4),)
    assert limits.table.selected_keys.tolist() == [DEBT]


def test_the_goal_and_the_overall_limits(page):
    tab, problem = page.threat.goal, page.threat.problem
    pick(tab.source, "bad")
    pick(tab.target, "good")
    type_into(tab.most_features, "2")
    type_into(tab.most_categories, "0")
    tick(tab.class_bounds)
    wanted = Threat(max_features=2, max_categories=0, class_bounds=True)
    wanted = replace(wanted, source_class="bad", target_class="good")
    assert page.session.study.threat == wanted
    type_into(tab.most_features, "1.5")
    assert "whole number" in problem.text
    tab.target.setFocus()
    QTest.keyClick(tab.target, Qt.Key.Key_Up)
    assert "two different classes" in problem.text and tab.target.value == "good"
    assert page.session.study.threat == wanted


def test_a_whole_threat_is_stated_saved_and_opened_again(page, answers, tmp_path):
    limits, goal, session = page.threat.limits, page.threat.goal, page.session
    type_into(limits.search, "job, debt")
    press(page, "Lock all the others")
    click_row(limits.table, DEBT, 1)
    type_into(limits.fields["change_text"], "50%")
    type_into(limits.fields["cost"], "0.25")
    click_row(limits.table, JOB, 1)
    tick(limits.blank)
    press(page, "Allowed moves…")
    dialog = page.findChild(TickDialog)
    dialog.tick(["cook"])
    click(dialog.ok)
    type_into(goal.max_cost, "7")
    type_into(goal.ties[0], "change(height) >= change(age)")
    assert "height" in page.threat.problem.text and "height" in goal.ties[0].text()
    type_into(goal.ties[0], "change(age) >= 0")
    press(page, "Name classes…")
    (dialog,) = (one for one in page.findChildren(QDialog) if one.isVisible())
    QTest.keyClicks(dialog.findChildren(QLineEdit)[0], "default")
    click(dialog.ok)
    pick(goal.source, "default")
    wanted = Threat(
        (Limit(JOB, to=("cook",), may_blank=True), Limit(DEBT, own_share=0.5, cost=0.25)),
        others="fixed",
        max_cost=7,
        ties=("change(age) >= 0",),
        source_class="bad",
        class_names=(("bad", "default"),),
    )
    assert session.study.threat == wanted
    answers += [tmp_path / "threat.toml"] * 2
    press(page, "Save…")
    session.change("Forget it", threat=Threat())
    press(page, "Open…")
    assert session.study.threat == wanted


def test_a_model_of_ones_own_needs_its_test_rows(show, work, loans, answers, tmp_path):
    trained = with_model_kind(work, "lr")
    trained.run(stages.MODEL)
    export_onnx(trained.model, own := tmp_path / "own.onnx")
    (test := tmp_path / "test.csv").write_text("".join(loans.read_text().splitlines(True)[:31]))
    page = show(RobustnessPage, work)
    answers += [own, None, own, TEST_FILE, test]
    press(page, "Open your own…")
    assert page.session.study == work.study
    press(page, "Open your own…")
    assert page.session.work.get(stages.ACCURACY).rows == 30
    press(page, "Threshold…")
    dialog = page.findChild(ModelDialog)
    pick(dialog.positive, "good")
    type_into(dialog.threshold, "0.01")
    now = page.session.work
    assert (now.model.predict(now.table.rows) == now.table.schema.classes.index("good")).all()
    assert page.plan.model.decision.text() == now.model.decision


def test_a_booster_without_names_is_asked_about(show, answers, tmp_path):
    xgboost, random = pytest.importorskip("xgboost"), np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(200, 3)).round(2), columns=["a", "b, c", "d"])
    frame["label"] = (frame["d"] > 0).astype(int)
    frame.to_csv(tmp_path / "table.csv", index=False)
    fitted = xgboost.XGBClassifier(n_estimators=3, n_jobs=1)
    fitted.fit(frame[["d", "a", "b, c"]].to_numpy(), frame["label"])
    fitted.save_model(file := tmp_path / "model.json")
    assert kind_of(file) == "model"
    page = show(RobustnessPage, open_table(Workspace(), Source((str(tmp_path / "table.csv"),))))
    answers += [file, UNSEEN]
    press(page, "Open your own…")
    assert page.session.study.model.file is None
    type_into(page.findChild(ModelDialog).columns, 'd, a, "b, c"')
    work = page.session.work
    assert work.study.model.columns == ("d", "a", "b, c") and work.get(stages.ACCURACY).model > 0.95


def test_protected_features_are_fixed_in_one_click(page):
    page.session.change("Protect", protected=("age", JOB))
    settle()
    press(page, "Lock the protected features")
    assert cells(page.threat.limits.table, "May move") == ["Locked", "Locked", "Free"]
    click_row(page.threat.limits.table, JOB)
    assert page.session.study.threat.limits == (Limit("age", "fixed"),)


def test_metadata_is_imported_and_a_bad_file_changes_nothing(page, answers, tmp_path):
    good, bad = tmp_path / "good.csv", tmp_path / "bad.csv"
    good.write_text("feature,type,mutable,min,max\nage,int,False,18,90\n", encoding="utf-8")
    bad.write_text("feature,mutable\nage,perhaps\n", encoding="utf-8")
    answers += [good, bad]
    press(page, "Open…")
    assert "does not list" in page.messages[-1] and good in page.session.inputs
    press(page, "Open…")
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


def test_a_forest_takes_only_the_rule_aware_attack(page):
    press(page, "Model and attacks")
    pick(page.setup.model.kind, "Random forest")
    press(page, "Train now")
    assert [name for name, box in page.setup.attacks.items() if box.isEnabled()] == ["aware"]


def test_an_exported_model_opens_with_the_same_accuracy_and_stays_on_offer(
    show, work, answers, tmp_path
):
    page = show(RobustnessPage, with_model_kind(work, "lr"))
    card, junk = page.plan.model, tmp_path / "junk.onnx"
    junk.write_text("no model", encoding="utf-8")
    answers += [tmp_path / "own.onnx", tmp_path / "own.onnx", UNSEEN, junk]
    press(page, "Train now")
    figure = card.accuracy.figure.text()
    press(page, "Export as ONNX…")
    press(page, "Open your own…")
    press(page, "Open your own…")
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
    answers += [tmp_path / "credit.onnx", UNSEEN]
    window = open_window(work.changed(rows=10, sweep=False))
    keys(window, "Ctrl+3")
    page = window.page("robustness")
    for text in ("Open your own…", "Choose what the attacker may change"):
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
    assert page.result.stats["robust"].isVisible() and "credit.onnx" in page.subtitle.text()
    assert page.result.stats["robust"].figure.text() == percent(audit.robust.mean())
    tab_to(window, page.view.buttons["result"])
    keys(window, "Right")
    assert page.steps.isVisible()


def test_a_table_with_no_label_asks_for_one(show, work):
    work.put(stages.TABLE, replace(work.table, labels=None))
    assert show(RobustnessPage, work).empty.title.text() == "No label"
