from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from domcon_app.adversary.compare import best_trade_offs
from domcon_app.common.wording import percent
from domcon_app.data.source import Source
from domcon_app.gui.pages.compare.choosing import CompareDialog
from domcon_app.gui.pages.compare.page import ComparePage
from domcon_app.study import stages
from domcon_app.study.opening import open_table, with_model_kind
from domcon_app.study.settings import CompareSettings
from domcon_app.study.workspace import Workspace
from domcon_app.theory.reach import changed
from domcon_app.views.examples.row_status import RowStatus
from domcon_app.views.selection import Rows
from tests.gui.driving import (
    LEFT,
    SCREEN,
    cells,
    click,
    click_plot,
    click_row,
    copy_of,
    pick,
    press,
    settle,
    small,
)

SETTINGS = CompareSettings(("mlp", "lr"), ("fgsm", "deepfool"), 30)


@pytest.fixture(scope="module")
def _compared(_learned):
    work = small(copy_of(_learned)).changed(compare=SETTINGS)
    work.run(stages.COMPARISON)
    return work


@pytest.fixture
def compared(_compared):
    """With no audit, and like a reopened project, with the audited model alone."""
    return copy_of(_compared)


@pytest.fixture
def window(open_window, compared):
    window = open_window(compared)
    window.go("compare")
    settle()
    return window


def listed(window):
    """The positions of the rows that the Examples page has been asked to show."""
    assert window.current == "examples"
    page = window.page("examples")
    return sorted(page.examples.position(key) for key in page.table.shown_keys)


def test_the_dialog_chooses_what_is_run(show, learned):
    page = show(ComparePage, small(learned).changed(compare=CompareSettings((), ("pgd",), 10)))
    click(page.empty.button)
    dialog = page.findChild(CompareDialog)

    def tick(box):
        click(box, box.rect().adjusted(0, 0, 16 - box.width(), 0).center())

    tick(dialog.attacks["pgd"])
    assert not dialog.ok.isEnabled()
    tick(dialog.attacks["fgsm"])
    tick(dialog.models["svm"])
    click(dialog.ok)
    assert page.session.study.compare == CompareSettings(("svm",), ("fgsm",), 10)
    assert page.pick.comparison.models == ("audited model", "svm")
    assert cells(page.table, "Attack") == ["FGSM"]
    assert "AM: Audited model" in dict(page.transfer.legend.entries)


def test_the_table_holds_each_attack_at_the_chosen_model_and_budget(show, compared):
    page, comparison = show(ComparePage, compared), compared.get(stages.COMPARISON)
    pick(page.model, "Logistic regression")
    pick(page.budget, "0.5 × the threat")
    trials = [comparison.trial("lr", attack, 0.5) for attack in SETTINGS.attacks]
    assert cells(page.table, "Success") == [f"{one.success:.1%}" for one in trials]
    assert cells(page.table, "Distance\n(L2)") == [f"{one.figures['l2']:.2f}" for one in trials]
    grid, right = compared.enforced.grid(compared.table.schema), comparison.correct["lr"]
    valid = [(one.fooled & grid.valid(one.records))[right].mean() for one in trials]
    assert cells(page.table, "Valid\nsuccess") == [percent(share) for share in valid]
    click_row(page.table, "deepfool")
    assert page.pick.trial is trials[1] and "DeepFool" in page.changes.heading.text()


def test_switching_views_keeps_a_small_window_small(window):
    for view in ("Runs and models", "Attacks"):
        press(window.frame, view)
        assert window.frame.size().toTuple() == SCREEN
        assert window.page("compare").isAncestorOf(window.frame.focusWidget())


def test_the_best_trade_offs_follow_the_figure(show, compared):
    page = show(ComparePage, compared)
    pick(page.trade_off.figure, "Features changed")
    trials = [one for one in compared.get(stages.COMPARISON).trials if one.model == "mlp"]
    marks = page.trade_off.marks
    assert [mark.value for mark in marks] == [one.figures["sparsity"] for one in trials]
    assert {m.trial for m in marks if m.best} == set(best_trade_offs(trials, "sparsity"))


def test_a_mark_links_to_its_examples(window, compared):
    plot = window.page("compare").trade_off
    trial = compared.get(stages.COMPARISON).trial("mlp", "deepfool", 0.5)
    click_plot(plot, plot.scale.place(trial.figures["l2"]), trial.success)
    press(window.frame, f"Show {trial.fooled.sum()} examples")
    assert listed(window) == np.flatnonzero(trial.fooled).tolist()
    examples = window.page("examples").examples
    assert np.array_equal(examples.tried.records, trial.records)
    assert np.allclose(examples.figures["l2"], trial.by_row["l2"])


def test_a_bar_links_to_the_records_that_change_its_feature(window, compared):
    plot, comparison = window.page("compare").changes, compared.get(stages.COMPARISON)
    line, trial = 2, comparison.trial("mlp", "fgsm", 1.0)
    feature = compared.table.schema.index(plot.bars[line].key)
    click_plot(plot, 0.05, line)
    assert window.session.selection.feature == compared.table.schema.names[feature]
    QTest.mouseDClick(plot.canvas.viewport(), LEFT, pos=plot.pixel(0.05, line))
    settle()
    moved = changed(comparison.rows, trial.records)[:, feature]
    assert listed(window) == np.flatnonzero(trial.fooled & moved).tolist()


def test_a_cell_links_to_the_records_that_carry_over(window, compared):
    page = window.page("compare")
    click_plot(page.transfer, 1, 0)
    click(page.examples)
    transfer = compared.get(stages.COMPARISON).transfer("fgsm", 1.0)["mlp", "lr"]
    assert listed(window) == np.flatnonzero(transfer.fooled).tolist()
    examples = window.page("examples").examples
    assert "sent to Logistic regression" in examples.headline
    assert np.array_equal(
        examples.answers[transfer.fooled], page.pick.trial.predictions["lr"][transfer.fooled]
    )


def test_the_plots_answer_to_the_keyboard(window, compared):
    page, keys = window.page("compare"), Qt.Key

    def type_keys(plot, *pressed):
        plot.canvas.setFocus()
        for key in pressed:
            QTest.keyClick(plot.canvas, key)
            settle()

    type_keys(page.trade_off, keys.Key_Right, keys.Key_Down)
    assert page.pick.trial is compared.get(stages.COMPARISON).trial("mlp", "deepfool", 2.0)
    type_keys(page.changes, keys.Key_Down)
    assert page.pick.feature == page.pick.trial.changes.argmax()
    type_keys(page.transfer, keys.Key_Down, keys.Key_Left, keys.Key_Return)
    assert (page.pick.trial.model, page.pick.sent_to) == ("lr", "mlp")
    assert listed(window) == page.pick.positions.tolist()


def test_only_records_within_the_threat_count_as_broken(window):
    window.go("examples")
    settle()
    page = window.page("examples")
    assert not page.sources.stage.isVisible()
    pick(page.sources.attack, "DeepFool")
    pick(page.sources.budget, "No limit")
    arena, tried = page.examples.arena, page.examples.tried
    assert tried.fools.any()
    assert np.array_equal(tried.succeeded, tried.fools & arena.succeeds(tried.records))
    valid = tried.fools & arena.grid.valid(tried.records)
    assert np.array_equal(
        tried.status == RowStatus.BEYOND, valid & ~arena.reach.contains(tried.records)
    )


def test_examples_switches_between_the_audit_and_the_comparison(open_window, compared):
    work = compared.changed(attacks=("fgsm",))
    work.run(stages.AUDIT)
    window = open_window(work)
    window.go("examples")
    settle()
    assert len(listed(window)) == work.study.rows
    press(window.page("examples"), "Comparison")
    assert len(listed(window)) == SETTINGS.rows
    press(window.page("examples"), "Audit")
    assert len(listed(window)) == work.study.rows and window.session.selection.model is None

    press(window.page("examples"), "Comparison")
    press(window.page("examples"), "List")
    click_row(window.page("examples").table, window.page("examples").table.shown_keys[1])
    assert len(listed(window)) == SETTINGS.rows
    # As the Rules and Data pages do.
    window.session.select(rows=Rows.of(work.audit.attacked, [0, 1]))
    settle()
    assert listed(window) == [0, 1] and window.page("examples").examples.arena is work.audit.arena


def test_many_features_many_classes_gaps_and_markup(open_window, tmp_path):
    random = np.random.default_rng(0)
    numbers = random.normal(size=(400, 60)).round(2)
    numbers[random.random(numbers.shape) < 0.1] = np.nan
    frame = pd.DataFrame(numbers).add_prefix("<i>a rather long name of a feature</i> ")
    frame["label"] = [f"<b>class {number % 40}" for number in range(400)]
    frame.iloc[:, :20] += 3 * random.normal(size=(40, 20)).round(1)[np.arange(400) % 40]
    frame.round(2).to_csv(tmp_path / "wide.csv", index=False)
    work = small(open_table(Workspace(), Source((str(tmp_path / "wide.csv"),))))
    model = replace(work.study.model, kind="lr")
    work = work.changed(model=model, compare=CompareSettings(("lr",), ("fgsm",), 20))
    work.run(stages.COMPARISON)
    window = open_window(work)
    window.go("compare")
    settle()
    page = window.page("compare")
    assert "two or more models" in page.transfer.message
    click(page.examples)
    inspector = window.page("examples").inspector
    assert "(missing)" in cells(inspector.cells, "Adversarial")
    assert len(cells(inspector.scores, "Class")) == 40
    assert max(one.minimumSizeHint().width() for one in (page, window.page("examples"))) < 1100


def test_two_models_are_held_against_each_other(show, audited):
    page = show(ComparePage, audited)
    session = page.session
    session.edit("Another model", with_model_kind(audited, "lr").changed(sweep=False).study)
    session.run(stages.AUDIT)
    press(page, "Runs and models")
    old, new = audited.audit, session.work.audit
    assert cells(page.runs.table, "Model") == [new.arena.model.name, old.arena.model.name]
    broken = old.attacked.source_rows[old.robust & ~new.robust]
    assert page.runs.found.newly_broken == tuple(broken)
    assert percent(new.robust.mean()) in page.runs.summary.text
