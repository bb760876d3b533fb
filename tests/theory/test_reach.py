from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from domcon_app.theory.reach import Reach, changed
from tests.build import table

SCHEMA = table({"count": [0, 100, 5], "rate": [0, 1, 0.25], "kind": "abc", "way": "xyx"}).schema
ROW = [50, 0.123456, 0, 0]


def reach_of(row=ROW, **limits):
    origin = np.array([row], dtype=float)
    allowed = {2: np.array([[True, True, False]]), 3: np.array([[True, True]])}
    low, high = np.array([[40, 0.1, 0, 0]]), np.array([[60, 0.5, 0, 0]])
    return Reach(SCHEMA, origin, ~np.isnan(origin), low, high, allowed, **limits)


def test_a_cell_that_stays_missing_is_not_changed():
    before, after = np.array([[np.nan, np.nan, 1, 1], [np.nan, 1, np.nan, 1]])
    assert changed(before, after).tolist() == [False, True, True, False]


@pytest.mark.parametrize(
    ("record", "limits", "inside"),
    [
        (ROW, {"max_features": 0}, True),
        ([60, 0.1, 1, 1], {}, True),
        ([61, 0.1, 0, 0], {}, False),
        ([50.5, 0.1, 0, 0], {}, False),
        ([50, 0.123, 0, 0], {}, False),
        ([np.nan, 0.1, 0, 0], {}, False),
        *(([50, 0.1, code, 0], {}, False) for code in (2, 3, -1, 0.5, np.nan)),
        ([60, 0.1, 1, 0], {"max_categories": 1, "max_features": 3}, True),
        ([60, 0.1, 1, 1], {"max_categories": 1}, False),
        ([60, 0.1, 1, 0], {"max_features": 2}, False),
    ],
)
def test_contains(record, limits, inside):
    assert reach_of(**limits).contains(np.array([record], dtype=float)).tolist() == [inside]


@pytest.mark.parametrize(
    ("proposal", "limits", "record"),
    [
        ([54.6, 0.9, 1, 0], {}, [55, 0.5, 1, 0]),
        ([50.4, 0.1234561, 2, np.nan], {}, ROW),
        ([52, 0.4, 0, 0], {"max_features": 1}, [50, 0.4, 0, 0]),
        ([52, 0.4, 1, 1], {"max_categories": 0}, [52, 0.4, 0, 0]),
    ],
)
def test_snap(proposal, limits, record):
    assert reach_of(**limits).snap(np.array([proposal])).tolist() == [record]


LIMIT = st.none() | st.integers(0, 3)
CELL = st.floats() | st.floats(-1, 2) | st.sampled_from([0.0, 1.0, 55.0])


@given(st.tuples(CELL, CELL, CELL, CELL), LIMIT, LIMIT, st.integers(0, 4), st.integers(0, 4))
def test_whatever_is_proposed_snaps_into_reach_and_stays(proposal, features, kinds, gap, lock):
    row = [np.nan if position == gap else cell for position, cell in enumerate(ROW)]
    reach = reach_of(row, max_features=features, max_categories=kinds)
    reach = replace(reach, movable=reach.movable & (np.arange(4) != lock))
    record = reach.snap(np.array([proposal]))
    assert reach.contains(record).all()
    assert not changed(reach.origin, record)[~reach.movable].any()
    np.testing.assert_array_equal(reach.snap(record), record)


def test_anywhere_lets_a_gap_be_filled_and_take_keeps_rows_together():
    rows = np.array([[np.nan, 0.5, np.nan, 0], [1, 0.5, 1, 1]])
    reach = Reach.anywhere(SCHEMA, rows).take(np.array([0]))
    assert len(reach) == 1
    assert reach.contains(np.array([[-1e6, 7.25, 2, 1]])).all()
    assert not reach.contains(np.array([[1.5, 7.25, 2, 1]])).any()
