from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import mahalanobis
from scipy.stats import chi2

from domcon_app.adversary.imperceptibility import FIGURES, Yardstick, summarise
from domcon_app.theory.rule import Box, Categories, Relation, Term
from domcon_app.theory.theory import Entry, Theory
from tests.build import table


def figures_of(train, records, rules=()):
    theory = Theory(train.schema, tuple(map(Entry, rules)))
    return Yardstick(train, theory).measure(train.take(np.arange(len(records))), np.array(records))


def test_a_case_worked_by_hand():
    train = table(
        {"age": [20, 40, 20, 40], "debt": [0, 0, 10, 10], "sex": ["f", "m", "m", "f"]}, "aaab"
    )
    *numbers, sex = train.schema.features
    schema = replace(train.schema, features=(*numbers, replace(sex, protected=True)))
    rules = (
        Relation((Term(("debt",), 3), Term(("age",), -1)), "<=", tolerance=10),
        Box((Categories("sex", ("f",)),)),
    )
    records = [[26, 4, 0], [40, 0, 0], [20, 15, 1], [39, 10, 0]]
    figures = figures_of(replace(train, schema=schema), records, rules)
    assert list(figures) == [figure.name for figure in FIGURES]
    for name, expected in {
        "sparsity": [2, 1, 1, 1],
        "l1": [0.7, 1, 0.5, 0.05],
        "l2": [0.5, 1, 0.5, 0.05],
        "linf": [0.4, 1, 0.5, 0.05],
        "sensitivity": [0.6 + 0.8, 0, 1, 0.1],
        "immutability": [0, 1, 0, 0],
        # The last record is within the table's range, but not its own class's.
        "feasibility": [0, 0, 1, 1],
        # A rule about one feature does not count.
        "interdependency": [0, 0, 1, 0],
    }.items():
        assert figures[name] == pytest.approx(expected), name


def test_deviation_equals_scipys_mahalanobis():
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(80, 3)) @ rng.normal(size=(3, 3)) * [1, 1e3, 1e-2]
    train = table(dict(zip("abc", numbers.T, strict=True)), np.arange(80) % 2)
    records = numbers[:20] + numbers[20:40]
    figures, inverse = figures_of(train, records), np.linalg.inv(np.cov(numbers.T))
    changes = [mahalanobis(*pair, inverse) for pair in zip(records, numbers, strict=False)]
    distances = np.array([mahalanobis(one, numbers.mean(axis=0), inverse) for one in records])
    assert figures["deviation"] == pytest.approx(changes)
    assert figures["mahalanobis"] == pytest.approx(distances)
    assert (figures["outlier"] == (distances**2 > chi2.ppf(0.95, 3))).all()
    assert 0 < figures["outlier"].sum() < 20


def test_constant_and_dependent_columns_add_nothing():
    a, b = np.random.default_rng(1).integers(0, 50, (2, 40))
    labels, change = np.arange(40) % 2, np.array([3, -5, -2, 0])
    plain = table({"a": a, "b": b}, labels)
    singular = table({"a": a, "b": b, "sum": a + b, "same": np.full(40, 0.1)}, labels)
    expected = figures_of(plain, plain.rows + change[:2])
    figures = figures_of(singular, singular.rows + change)
    for name in ("deviation", "mahalanobis", "outlier"):
        assert figures[name] == pytest.approx(expected[name])


@pytest.mark.parametrize(
    "columns",
    [
        {"kind": ["x", "y", None]},
        {"same": [7, 7, 7]},
        {"gaps": [1, None, 3], "empty": [None, None, None], "twice": [2, 4, 6]},
    ],
)
def test_no_figure_is_ever_nan(columns):
    train = table(columns, "aab")
    for records in (train.rows, np.ones_like(train.rows), np.full_like(train.rows, np.nan)):
        assert all(np.isfinite(values).all() for values in figures_of(train, records).values())
    assert not figures_of(train, train.rows)["sparsity"].any()


def test_an_attack_is_summed_up_over_its_successes():
    figures = {"l2": np.array([1.0, 9.0, 2.0])}
    assert summarise(figures, np.array([True, False, True])) == {"l2": 1.5}
    assert summarise(figures, np.zeros(3, dtype=bool)) == {"l2": None}
