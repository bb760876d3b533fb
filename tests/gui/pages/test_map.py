"""The Examples page's recipes, map, groups and cost curve."""

import time

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from domcon_app.adversary.recipes import applied
from domcon_app.adversary.threat import Limit, Threat
from domcon_app.common.wording import percent
from domcon_app.data.source import ReadOptions, Source
from domcon_app.gui.pages.examples.page import ExamplesPage
from domcon_app.gui.pages.remedies.page import RemediesPage
from domcon_app.gui.pages.robustness.page import RobustnessPage
from domcon_app.models.model import ModelSettings
from domcon_app.study import stages
from domcon_app.study.opening import open_table
from domcon_app.study.settings import Study
from domcon_app.study.workspace import Workspace
from domcon_app.theory.language import parse
from domcon_app.views.examples.row_status import RowStatus
from tests.gui.driving import (
    LEFT,
    PLAIN,
    cells,
    click,
    click_plot,
    click_row,
    copy_of,
    pick,
    press,
    settle,
    type_into,
)

THREAT = Threat(
    (Limit("bytes", "up", 900), Limit("seconds", "up", 4)),
    others="fixed",
    source_class="1",
    target_class="0",
    class_names=(("1", "scan"),),
)


@pytest.fixture(scope="module")
def _scans(tmp_path_factory):
    """Scans are short and small. `family` and `id` are set aside, and `size` is derived."""
    random, count = np.random.default_rng(0), 600
    scan, packets = random.integers(2, size=count), random.integers(2, 9, count)
    frame = pd.DataFrame({"id": np.arange(count), "packets": packets})
    frame["bytes"] = np.round(random.lognormal(7.5 - 1.5 * scan, 0.5)).astype(int)
    frame["seconds"] = random.gamma(9 - 6 * scan).round(2)
    frame["size"] = np.floor(frame["bytes"] / packets + 0.5).astype(int)
    frame["family"] = np.where(scan, random.choice(["<b>port", "ping"], count), "none")
    frame["label"] = scan
    frame.to_csv(path := tmp_path_factory.mktemp("scans") / "scans.csv", index=False)
    source = Source(
        (str(path),), options=ReadOptions(roles=(("family", "ignored"), ("id", "ignored")))
    )
    study = Study(model=ModelSettings(kind="lr"), threat=THREAT, attacks=("aware",), sweep=False)
    work = open_table(Workspace(study), source)
    work = work.of(work.study.with_rule(parse("size = round(bytes / packets)", work.table.schema)))
    work.run(stages.AUDIT)
    return work


@pytest.fixture
def scans(_scans):
    return copy_of(_scans)


@pytest.fixture
def page(show, scans):
    return show(ExamplesPage, scans)


def listed(page):
    return np.isin(page.examples.keys, page.table.shown_keys)


def test_the_page_opens_on_the_figures_the_recipes_and_the_features_attacked(page, scans):
    audit, scene = scans.audit, page.map.plot.scene
    assert page.recipes.figures[0][1].endswith(percent(audit.detection.under_attack))
    assert page.recipes.figures[1][1] == percent(audit.detection.false_alarms)
    assert len(page.recipes.tiles) == len(audit.recipes) > 0
    assert {scene.x.feature.name, scene.y.feature.name} == {"bytes", "seconds"}
    assert [name for name, _ in page.map.plot.legend.entries] == ["class 0", "scan"]
    assert page.map.plot.around is not None
    pick(page.map.across, "Overview")
    assert page.map.plot.scene.x.feature is None and page.map.plot.around is None


def test_a_card_shows_the_records_that_its_recipe_makes(page, scans):
    audit, recipe = scans.audit, scans.audit.recipes[0]
    click(page.recipes.tiles[0])
    assert np.array_equal(listed(page), recipe.works)
    assert np.array_equal(page.examples.tried.succeeded, recipe.works)
    assert np.array_equal(page.examples.sent, applied(audit.arena, recipe.changes))
    assert len(page.map.plot.scene.heads) == recipe.works.sum()
    click(page.recipes.tiles[0])
    assert listed(page).all() and page.examples.recipe is None


def test_pointing_clicking_and_the_keys_pick_an_arrow(page, qtbot):
    plot, scene = page.map.plot, page.map.plot.scene
    arrow = int(scene.tails[:, 0].argmin())
    position = scene.positions[arrow]
    assert page.inspector.inspection.position != position
    QTest.mouseMove(plot.canvas.viewport(), plot.pixel(*scene.tails[arrow]))
    qtbot.waitUntil(lambda: page.inspector.inspection.position == position)
    assert page.session.selection.example is None
    click_plot(plot, *scene.tails[arrow])
    assert page.session.selection.example == scene.arrow_keys[arrow] == page.table.selected_keys[0]
    QTest.keyClick(plot.canvas, Qt.Key.Key_Right)
    settle()
    assert plot.current == np.argsort(scene.tails[:, 0], kind="stable")[1]


def test_the_lasso_selects_the_rows_inside_it(page):
    plot, scene = page.map.plot, page.map.plot.scene
    left, right, bottom, top = scene.window
    middle, viewport = np.median(scene.tails[:, 0]), plot.canvas.viewport()
    near, rise = left + (right - left) / 100, (top - bottom) / 100
    corners = [
        (near, bottom + rise),
        (near, top - rise),
        (middle, top - rise),
        (middle, bottom + rise),
    ]
    QTest.mouseMove(viewport, plot.pixel(*corners[0]))
    QTest.mousePress(viewport, LEFT, PLAIN, plot.pixel(*corners[0]))
    for corner in corners[1:]:
        time.sleep(0.012)
        QTest.mouseMove(viewport, plot.pixel(*corner))
    QTest.mouseRelease(viewport, LEFT, PLAIN, plot.pixel(*corners[-1]))
    settle()
    picked, pixel = (
        np.isin(scene.keys, page.session.selection.rows.keys),
        plot.box.viewPixelSize()[0],
    )
    assert picked[scene.points[:, 0] < middle - 2 * pixel].all()
    assert not picked[scene.points[:, 0] > middle + 2 * pixel].any()
    assert np.array_equal(listed(page), picked[len(scene.real) :])
    assert sum(map(int, cells(page.groups, "Rows"))) == listed(page).sum()
    assert np.array_equal(plot.lit, listed(page)[scene.positions]) and 0 < plot.lit.mean() < 1


def test_a_set_aside_column_colours_groups_and_filters_but_is_not_exported(
    page, scans, answers, tmp_path
):
    family, broken = scans.audit.attacked.ignored["family"].to_numpy(), scans.audit.best[0]
    pick(page.by, "By family")
    assert {name for name, _ in page.map.plot.legend.entries} == {"none", "ping", "<b>port"}
    press(page, "Groups")
    counts = dict(zip(cells(page.groups, "family"), cells(page.groups, "Broken"), strict=True))
    assert counts == {name: str(broken[family == name].sum()) for name in ("ping", "<b>port")}
    click_row(page.groups, page.groups.shown_keys[0])
    assert np.array_equal(listed(page), family == cells(page.groups, "family")[0])
    answers += [tmp_path / "out.csv"] * 2
    click(page.export)
    assert not {"family", "id"} & set(pd.read_csv(tmp_path / "out.csv"))
    page.session.change("Keep", keep=("family",))
    page.session.run(stages.AUDIT)
    settle()
    click(page.export)
    assert {"family", "id"} & set(pd.read_csv(tmp_path / "out.csv")) == {"family"}


def test_an_export_does_not_replace_another_table_unasked(page, answers, tmp_path):
    (other := tmp_path / "cars.csv").write_text("make,price\nfiat,3\n")
    answers += [other, "Keep it", other, "Replace it"]
    click(page.export)
    assert other.read_text() == "make,price\nfiat,3\n"
    click(page.export)
    assert "source_row" in other.read_text()


def test_the_cost_curve_selects_the_rows_that_a_cost_buys(page, scans):
    press(page, "Cost")
    audit, curve = scans.audit, page.cost.curve
    assert curve.shares(curve.steps)[[0, -1]] == pytest.approx(
        [1 - audit.correct.mean(), 1 - audit.robust.mean()]
    )
    cost = np.median(curve.steps)
    click_plot(page.cost, curve.scale.place(cost), 0.05)
    assert 0 < listed(page).sum() < audit.best[0].sum()
    assert curve.costs[listed(page)].max() < curve.costs[audit.best[0] & ~listed(page)].min()


def test_the_inspector_tells_what_followed_and_a_tried_value_is_followed_too(page, scans):
    inspector, schema = page.inspector, scans.table.schema
    click_row(inspector.cells, schema.index("bytes"))
    type_into(inspector.editor.number, "1234")
    edit = inspector.inspection.versions[-1]
    assert edit.record[schema.index("size")] == np.floor(1234 / edit.record[0] + 0.5)
    assert not edit.broken
    reasons = {reason.heading: reason.lines for reason in inspector.reasons}
    assert [line.split(":")[0] for line in reasons["What followed, by the formulas"]] == ["size"]
    followed = {one.text.split(":")[0]: one.followed for one in inspector.shifts.shifts.shown}
    assert followed["size"] and not followed["bytes"]
    click_row(inspector.cells, schema.index("size"))
    assert inspector.editor.hint.text() == "size follows from bytes and packets"
    type_into(inspector.editor.number, "1")
    assert inspector.inspection.versions[-1].broken and not inspector.inspection.versions[-1].within


def test_a_row_that_breaks_a_rule_itself_is_broken_but_not_exported(show, scans):
    work = scans.of(scans.study.with_rule(parse("packets >= 5", scans.table.schema)))
    work.run(stages.AUDIT)
    page, audit = show(ExamplesPage, work), work.audit
    apart = page.examples.tried.status == RowStatus.BROKEN_REJECTED
    assert apart.any() and np.array_equal(apart, audit.best[0] & (audit.attacked.rows[:, 0] < 5))
    assert page.export.text() == f"Export {(audit.best[0] & ~apart).sum()} records…"


def test_a_derived_feature_follows_until_its_formula_is_turned_round(show, scans):
    page = show(RobustnessPage, scans)
    press(page, "Threat")
    limits = page.threat.limits
    assert cells(limits.table, "May move") == ["Locked", "Up only", "Up only", "Follows"]
    click_row(limits.table, "size", 1)
    assert "bytes / packets" in limits.formula.text
    limits.turn.chosen.emit("bytes")
    settle()
    assert set(limits.formulas) == {"bytes"} and cells(limits.table, "May move")[3] == "Locked"
    page.session.undo()
    settle()
    assert set(limits.formulas) == {"size"}


def test_a_remedy_is_applied_compared_with_the_run_before_and_undone(show, scans):
    page, before = show(RemediesPage, scans), scans.audit.robust
    press(page, "Find remedies")
    card = next(one for one in page.cards if one.remedy.kind == "verify")
    remedy = card.remedy
    click(card.apply)
    after = page.session.work.audit.robust
    assert all(page.session.study.threat.limit(one).direction == "fixed" for one in remedy.features)
    assert after.mean() == pytest.approx(remedy.robust_accuracy, abs=0.02)
    assert remedy.features[0] in cells(page.runs.table, "What differed from the run before")[0]
    assert len(page.runs.found.newly_safe) == (after & ~before).sum() > 0
    click(page.runs.safe)
    assert np.array_equal(page.session.selection.rows.mask(scans.audit.attacked), after & ~before)
    press(page, "Undo")
    assert page.session.study == scans.study and page.cards[0].apply.isEnabled()


def test_undo_brings_back_an_audit_that_later_ones_have_pushed_out(show, scans):
    page, figure = show(RemediesPage, scans), scans.audit.robust.mean()
    session = page.session
    session.change("Attack fewer rows", rows=20)
    session.run(stages.AUDIT)
    settle()
    for number in range(stages.AUDIT.kept):
        scans.cache.put(stages.AUDIT.name, f"later {number}", object(), stages.AUDIT.kept)
    session.undo()
    settle()
    assert not page.stale and session.work.audit.robust.mean() == figure


def test_log_rescales_numbers_that_have_no_long_tail(page):
    def logarithmic():
        scene = page.map.plot.scene
        return [axis.scale.unit is not None for axis in (scene.x, scene.y)]

    pick(page.map.across, "packets")
    assert logarithmic() == [False, False] and not page.map.log.isChecked()
    press(page, "Log")
    assert logarithmic() == [True, True] and page.map.log.isChecked()
    press(page, "Log")
    assert logarithmic() == [False, False]
