"""The map's geometry, against independent answers."""

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPolygonF
from sklearn.metrics import roc_auc_score

from domcon_app.data.frames import from_frame
from domcon_app.data.schema import Feature
from domcon_app.views.examples.map_axes import feature_axis, overview_axes
from domcon_app.views.examples.map_scene import audit_scene, inside, map_scene, surroundings


def test_the_lasso_agrees_with_qt_on_an_outline_that_crosses_itself():
    random = np.random.default_rng(0)
    outline, places = random.random((9, 2)), random.random((500, 2))
    polygon = QPolygonF([QPointF(*corner) for corner in outline])
    expected = [polygon.containsPoint(QPointF(*one), Qt.FillRule.OddEvenFill) for one in places]
    assert inside(outline, places).tolist() == expected and 50 < sum(expected) < 450


@pytest.mark.parametrize(
    ("column", "log"),
    [
        (np.round(np.random.default_rng(0).lognormal(5, 3, 500)), True),
        (np.arange(18.0, 90), False),
        (np.array([-3.5, 0, 2.25, np.nan]), False),
        (np.array([7.0, 7.0]), False),
    ],
)
def test_an_axis_holds_every_value_and_gives_it_back(column, log):
    axis = feature_axis(Feature.of_numbers("x", column), 0, column)
    places = axis.place(column[:, None])
    assert (axis.scale.unit is not None) == log
    assert ((axis.low < places) & (places < axis.high)).all()
    assert np.array_equal(axis.cells(places), column, equal_nan=True)
    assert axis.ticks and all(axis.low <= place <= axis.high for place, _ in axis.ticks)


def test_the_overview_parts_the_classes_whatever_else_varies_more():
    random = np.random.default_rng(0)
    labels, noise = random.integers(2, size=600), random.normal(size=600)
    frame = pd.DataFrame({f"n{at}": noise + random.normal(0, 0.2, 600) for at in range(6)})
    frame["signal"], frame["label"] = 4 * labels + random.normal(size=600), labels
    table = from_frame(frame.round(3))
    across, up = overview_axes(table)
    assert roc_auc_score(labels, across.place(table.rows)) > 0.98 and "signal" in across.title
    assert abs(np.corrcoef(up.place(table.rows), noise)[0, 1]) > 0.95


def test_an_arrow_runs_from_each_broken_row_to_its_record(audited):
    audit, (broken, records) = audited.audit, audited.audit.best
    scene = audit_scene(audit)
    assert np.array_equal(scene.positions, np.flatnonzero(broken)) and broken.any()
    for side, axis in enumerate((scene.x, scene.y)):
        way = axis.place(records[broken]) - axis.place(audit.attacked.rows[broken])
        assert np.allclose((scene.heads - scene.tails)[:, side], way)


def test_the_shading_is_the_judges_word_on_each_place(audited):
    audit, (broken, records) = audited.audit, audited.audit.best
    arena, row = audit.arena, int(np.flatnonzero(broken)[0])
    pair = "duration", "packets_in"
    scene = map_scene(arena, audit.attacked, records, broken, np.zeros(len(broken), int), pair)
    around = surroundings(scene, arena, row, records[row], scene.window)
    side, own = len(around.answers), arena.take(np.array([row]))
    for up, across in np.random.default_rng(0).integers(side, size=(40, 2)):
        record = records[[row]].copy()
        for axis, step in ((scene.x, across), (scene.y, up)):
            place = axis.low + (axis.high - axis.low) * (step + 0.5) / side
            record[0, axis.position] = axis.cells(np.array([place]))[0]
        record = own.reach.follow(record)
        assert around.answers[up, across] == arena.model.predict(record)[0]
        assert (
            (not own.valid(record)[0])
            <= around.forbidden[up, across]
            <= (not own.valid_within_reach(record)[0])
        )
    ((left, right, _, _),) = around.reach
    assert left <= scene.x.place(records[[row]])[0] <= right
