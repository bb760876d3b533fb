import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from domcon_app.common.errors import DomconError
from domcon_app.data.schema import Edge
from domcon_app.views.data.distribution import MOST_LANES, Lanes, distribution
from domcon_app.views.data.edges import edge_between, edges_text, parse_edges
from tests.build import table

numbers = st.one_of(
    st.lists(st.integers(-(10**18), 10**18) | st.none(), min_size=2, max_size=40),
    st.lists(st.integers(-500, 9000).map(lambda n: n / 100), min_size=2, max_size=40),
    st.lists(st.floats(-1e6, 1e6), min_size=2, max_size=40),
)


@given(numbers, st.booleans())
def test_every_value_is_in_one_bar_of_its_class(values, log):
    data = table({"x": values}, np.arange(len(values)) % 2)
    found = distribution(Lanes(data), "x", log)
    assert found.counts.sum() == sum(value is not None for value in values)
    assert found.missing == values.count(None)
    for lane in (0, 1):
        if own := [float(value) for value in values[lane::2] if value is not None]:
            assert found.bounds[lane].tolist() == [min(own), max(own)]
        for bar in np.flatnonzero(found.counts[lane]):
            assert len(found.rows(data, lane, bar)) == found.counts[lane, bar]


def test_class_bounds_leave_out_the_test_rows():
    data = table({"x": range(100)}, [0] * 100).split(seed=1, share=0.9)
    kept = data.train.rows
    assert distribution(Lanes(data), "x").bounds.tolist() == [[kept.min(), kept.max()]]


def test_small_classes_share_a_lane():
    found = distribution(Lanes(table({"x": range(60)}, np.arange(60) % 20)), "x")
    assert len(found.lanes) == MOST_LANES and found.counts.sum() == 60


@given(st.sets(st.builds(Edge, st.floats(allow_nan=False, allow_infinity=False), st.booleans())))
def test_edges_read_back_from_their_text(edges):
    assert parse_edges(edges_text(tuple(edges))) == tuple(sorted(edges))


@pytest.mark.parametrize("text", ["1,5", "ten", "nan", "<", "1 inf"])
def test_what_is_no_edge_is_refused(text):
    with pytest.raises(DomconError, match="not a number"):
        parse_edges(text)


def test_a_dragged_edge_leaves_values_on_both_sides():
    feature = table({"x": [1, 5, 9]}).schema["x"]
    assert [edge_between(feature, x, x + 0.1).value for x in (-20, 5.5, 20)] == [1, 5, 8]
