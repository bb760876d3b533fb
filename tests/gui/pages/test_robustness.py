"""The findings of the Robustness page, and their links."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialog, QSpinBox

from domcon_app.adversary.results import CurvePoint
from domcon_app.common.wording import percent
from domcon_app.gui.kit.bars import Bar, BarsPlot
from domcon_app.gui.pages.robustness.page import RobustnessPage
from domcon_app.report.summary import verdict
from domcon_app.study import stages
from domcon_app.theory.language import parse
from domcon_app.theory.reach import changed
from domcon_app.views.selection import Rows
from domcon_app.views.titles import hardening_verdict
from tests.gui.driving import (
    PLAIN,
    cells,
    click,
    click_plot,
    click_row,
    find_button,
    pick,
    press,
    settle,
    small,
)


@pytest.fixture
def page(show, audited):
    page = show(RobustnessPage, audited)
    page.visited = []
    page.session.asked.connect(page.visited.append)
    return page


def selected(page):
    return page.session.selection.rows.mask(page.work.audit.attacked)


def click_bar(plot, key):
    click_plot(plot, 0.01, [bar.key for bar in plot.bars].index(key))


def quick(work):
    return small(work).changed(rows=20, attacks=("pgd",), sweep=False)


def test_the_first_screen_gives_the_answer(page):
    audit, result = page.work.audit, page.result
    assert result.isVisible()
    assert result.headline.text() == verdict(audit).headline
    assert result.stats["robust"].figure.text() == percent(audit.robust.mean())
    assert result.stats["accuracy"].figure.text() == percent(audit.accuracy.model)
    assert percent(audit.accuracy.majority) in result.stats["accuracy"].remark.text()
    assert not audit.rejected.any() and not result.stats["rejected"].isVisible()
    assert result.notices.texts == audit.notices
    assert [(bar.value, bar.interval) for bar in result.ladder.bars] == [
        (rung.share, rung.interval) for rung in audit.ladder
    ]


def test_real_rows_that_the_rules_reject_are_counted(show, audited):
    limit = np.median(audited.audit.attacked.rows[:, audited.table.schema.index("ttl")])
    rule = parse(f"ttl <= {limit:.0f}", audited.table.schema)
    work = audited.of(audited.study.with_rule(rule)).changed(attacks=("fgsm",), sweep=False)
    work.run(stages.AUDIT)
    stat = show(RobustnessPage, work).result.stats["rejected"]
    assert stat.isVisible() and int(stat.figure.text()) == work.audit.rejected.sum() > 0


def test_each_rung_selects_the_rows_that_fell_from_it(page):
    audit, result = page.work.audit, page.result
    for rung in audit.ladder[1:]:
        click_bar(result.ladder, rung.name)
        fallen = rung.holds if rung.name == "proven" else audit.correct & ~rung.holds
        assert np.array_equal(selected(page), fallen)
    assert page.visited == []
    click_bar(result.ladder, "aware")
    click(result.examples)
    assert page.visited == ["examples"] and selected(page).sum() == audit.best[0].sum() > 0


def test_the_ladder_by_keyboard_and_for_one_class(page):
    audit, result = page.work.audit, page.result
    label = np.bincount(audit.arena.labels[audit.best[0]]).argmax()
    own = audit.arena.labels == label
    pick(result.classes, audit.attacked.schema.classes[label])
    assert result.ladder.bars[-2].value == audit.robust[own].mean()
    result.ladder.canvas.setFocus()
    QTest.keyClick(result.ladder.canvas, Qt.Key.Key_Up)
    assert result.ladder.current == "projected"
    QTest.keyClick(result.ladder.canvas, Qt.Key.Key_Down)
    QTest.keyClick(result.ladder.canvas, Qt.Key.Key_Return)
    assert np.array_equal(selected(page), own & audit.best[0]) and page.visited == ["examples"]


def test_a_point_on_a_curve_sets_the_attack_and_iteration_of_the_bars(page):
    press(page, "Step by step")
    audit, steps = page.work.audit, page.steps
    point = audit.results["csp"].curve[-2]
    click_plot(steps.plots[0], point.iteration, point.constrained_accuracy)
    selection = page.session.selection
    assert (selection.attack, selection.iteration) == ("csp", point.iteration)
    QTest.keyClick(steps.plots[0].canvas, Qt.Key.Key_Left)
    settle()
    assert page.session.selection.iteration == steps.iteration.value() == point.iteration - 1
    means, errors = audit.clause_bars("csp", point.iteration - 1)
    for bar in steps.bars.bars:
        at = audit.attacked.schema.index(bar.key)
        assert bar.value == means[at] and bar.interval[1] == means[at] + errors[at]
    page.session.select(rows=Rows.of(audit.attacked, [0]))
    press(page, "Show these records")
    assert page.visited == ["examples"] and not page.session.selection.rows


def test_a_clause_bar_selects_its_features_rules(page):
    press(page, "Step by step")
    name = page.steps.bars.bars[1].key
    click_bar(page.steps.bars, name)
    rules = {rule.id for rule in page.work.enforced.enforced if name in rule.features}
    assert page.session.selection.feature == name and set(page.session.selection.rules) == rules
    press(page, "Show its rules")
    assert page.visited == ["rules"]


def test_bars_that_do_not_fit_are_scrolled_to(qtbot):
    plot = BarsPlot("Many")
    qtbot.addWidget(plot)
    plot.resize(500, 400)
    plot.show()
    plot.draw([Bar(f"f{n}", f"<b>f{n}</b>", 0.5, 0, "") for n in range(750)], 1)
    settle()
    place, turn, plain = QPointF(plot.pixel(0.2, 3)), QPoint(0, -120), Qt.ScrollPhase.NoScrollPhase
    wheel = QWheelEvent(place, place, QPoint(), turn, Qt.MouseButton.NoButton, PLAIN, plain, False)
    QApplication.sendEvent(plot.canvas.viewport(), wheel)
    assert plot.scroller.isVisible() and plot.scroller.value() > 0
    plot.mark("f700")
    with qtbot.waitSignal(plot.chosen) as chosen:
        click_plot(plot, -0.05, 699)
    assert chosen.args == ["f699"]


def test_weak_points_lead_to_their_rows_and_rules(page):
    press(page, "Weak points")
    audit, weak = page.work.audit, page.weak
    schema, (broken, records) = audit.attacked.schema, audit.best
    assert percent(audit.sweep.accuracy_without[1]) in weak.budget.describe(1, 0.5)

    name = schema.names[audit.feature_use.argmax()]
    click_bar(weak.features, name)
    press(page, "Show rows")
    moved = changed(audit.attacked.rows, records)[:, schema.index(name)]
    assert np.array_equal(selected(page), broken & moved)

    label = audit.arena.labels[broken][0]
    click_row(weak.classes, schema.classes[label])
    press(page, "Show fooled rows")
    assert np.array_equal(selected(page), broken & (audit.arena.labels == label))
    assert sum(map(int, cells(weak.classes, "Rows"))) == len(audit.attacked)

    click_row(weak.rules, rule := weak.rules.shown_keys[0])
    press(page, "Show the rule")
    assert page.session.selection.rules == (rule,)
    assert page.visited == ["examples", "examples", "rules"]


def test_old_results_keep_their_own_threat_under_the_banner(page):
    figure, terms = page.result.stats["robust"].figure.text(), page.result.holds_for.texts
    press(page, "Edit the threat")
    click_row(page.threat.limits.table, name := page.work.table.schema.names[0])
    assert f"{name} cannot be changed." in page.threat.words.texts
    assert not page.banner.isVisible() and "Run audit" in page.subtitle.text()
    press(page, "Result")
    assert page.banner.isVisible() and not find_button(page, "Prove…").isEnabled()
    assert (page.result.stats["robust"].figure.text(), page.result.holds_for.texts) == (
        figure,
        terms,
    )
    page.session.undo()
    settle()
    assert not page.banner.isVisible()


def test_before_an_audit_the_page_runs_one(show, learned):
    page = show(RobustnessPage, quick(learned))
    assert page.plan.isVisible() and page.plan.model.accuracy.figure.text() == "–"
    press(page, "Train now")
    assert page.plan.model.accuracy.figure.text() == percent(page.work.get(stages.ACCURACY).model)
    press(page, "Run audit")
    assert page.result.stats["robust"].isVisible() and not page.banner.isVisible()


def test_curves_grow_in_the_place_of_old_results(page, qtbot):
    session = page.session
    session.change("Attack fewer rows", rows=30)
    session.start("Something", lambda progress: None, lambda _: None)
    settle()
    for count in (1, 2):
        session.curves["pgd"] = [CurvePoint(step, 0.1, 0.5, 0.75) for step in range(count + 1)]
        session.curves_grew.emit()
        last = f"PGD, iteration {count}\nAccuracy: 75.0% (95% interval: 57.3% to 87.0%)"
        qtbot.waitUntil(
            lambda last=last: (
                page.plan.plots[0].isVisible() and last in page.plan.plots[0].describe(9, 0.75)
            )
        )
    assert not page.banner.isVisible()
    session.change("Attack more rows", rows=40)
    settle()
    assert page.banner.isVisible()


def test_a_proof_turns_the_figure_into_a_bracket(show, learned):
    work = quick(learned)
    work.run(stages.AUDIT)
    page = show(RobustnessPage, work)
    press(page, "Prove…")
    (dialog,) = page.findChildren(QDialog)
    QTest.keyClicks(dialog.findChild(QSpinBox), "3")
    click(dialog.ok)
    audit, result = page.work.audit, page.result
    assert page.session.study.proof_seconds == 3 and not page.stale
    assert all(percent(end) in result.stats["robust"].figure.text() for end in audit.bracket)
    click_bar(result.ladder, "proven")
    assert selected(page).mean() == audit.bracket[0]


def test_hardening_shows_before_and_after_and_can_be_taken_back(show, learned):
    work = quick(learned)
    work.run(stages.AUDIT)
    page = show(RobustnessPage, work)
    press(page, "Harden")
    result = page.result
    assert page.work.audit is not work.audit and not page.stale
    assert result.stats["before"].figure.text() == percent(work.audit.bracket[1])
    assert result.hardening.text == hardening_verdict(work.audit, page.work.audit)[0]
    assert [bar.mark for bar in result.ladder.bars] == [rung.share for rung in work.audit.ladder]

    page.session.change("Attack fewer rows", rows=10)
    settle()
    press(page, "Update")
    assert result.stats["before"].figure.text() == "–"
    press(page, "Compare with before")
    figure = result.stats["before"].figure.text()
    press(page, "Undo hardening")
    assert result.stats["robust"].figure.text() == figure and not page.stale
    assert not result.stats["before"].isVisible()


def test_the_focus_ring_follows_the_chosen_tab(open_window, audited):
    window = open_window(audited)
    window.go("robustness")
    page = window.page("robustness")
    find_button(page, "Result").setFocus()
    press(page, "Weak points")
    assert find_button(page, "Weak points").hasFocus()
