import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from domcon_app.data import bins
from domcon_app.data.schema import Edge, Feature
from tests.build import table

NUMBERS = st.floats(-1e12, 1e12, allow_subnormal=False)


def feature_of(column, edges_of=bins.rule_edges):
    return bins.binned(table({"x": column}), edges_of).schema["x"]


def cells(feature, *values):
    return bins.bin_cells(feature, np.array(values, dtype=float)).tolist()


def test_peaks_part_clusters_at_round_numbers():
    rng = np.random.default_rng(0)
    column = np.concatenate([rng.normal(middle, 1, 300) for middle in (3, 17, 44)]).round(3)
    feature = Feature.of_numbers("x", column)
    assert [edge.value for edge in bins.peak_edges(feature, column, 5)] == [10, 30]
    assert [edge.value for edge in bins.peak_edges(feature, column, 2)] == [30]


def test_a_column_without_peaks_is_cut_once_near_its_median():
    column = np.arange(1000.0)
    (edge,) = bins.peak_edges(Feature.of_numbers("x", column), column, 4)
    assert 490 <= edge.value <= 510


def test_a_point_mass_has_its_own_bin_however_little_is_beside_it():
    feature = feature_of([0.0] * 5000 + list(np.linspace(0.01, 0.99, 30)) + [1.0] * 80)
    zero, least, most, one = cells(feature, 0, 0.01, 0.99, 1)
    assert zero < least <= most < one
    assert bins.single_valued(feature)[[zero, least, one]].tolist() == [True, False, True]


def test_each_value_of_a_small_integer_column_has_its_own_bin():
    feature = feature_of(list(range(12)) * 3)
    assert cells(feature, *range(12)) == list(range(12))
    assert bins.single_valued(feature).all()


def test_end_bins_are_open_and_a_gap_is_a_cell_of_its_own():
    feature = feature_of([1, 2, 3, None])
    assert cells(feature, -1e300, 1e300, np.nan) == [0, 2, 3]
    assert (bins.bin_count(feature), bins.cell_count(feature)) == (3, 4)


def test_given_edges_are_kept_and_unseen_categories_are_dropped():
    data = table({"x": [1, 2, 3, 4], "kind": ["a", "b", "c", None]}).take(np.array([0, 2, 3]))
    narrowed = bins.binned(data, bins.rule_edges, [("x", (Edge(2.5, True),))])
    assert narrowed.schema["x"].edges == (Edge(2.5, True),)
    assert [narrowed.schema["kind"].text(cell) for cell in narrowed.rows[:, 1]] == ["a", "c", ""]
    assert narrowed.schema["kind"].values == ("a", "c")


@given(st.lists(NUMBERS | st.sampled_from([0.0, 1.0]), min_size=1, max_size=200))
def test_no_bin_is_empty(values):
    feature = feature_of(values)
    assert set(cells(feature, *values)) == set(range(bins.bin_count(feature)))


def test_long_and_short_columns_are_binned_alike():
    column = np.random.default_rng(0).choice([0, 1, 1.5, 2, 7, np.nan], 3000)
    whole = bins.cells_between([1, 2], column)
    assert whole.tolist() == [bins.cells_between([1, 2], one)[0] for one in column[:, None]]


@pytest.mark.parametrize(
    ("low", "high", "number"),
    [(-3, 4, 0), (93, 140, 100), (0.231, 0.274, 0.25), (1234, 1234, 1234), (-17.2, -8.1, -10)],
)
def test_roundest(low, high, number):
    assert bins.roundest(low, high) == number


@given(NUMBERS, NUMBERS)
def test_an_edge_between_two_numbers_parts_them(one, other):
    below, above = sorted((one, other))
    if below < above:
        assert below < bins.edge_between(below, above).threshold <= above
