import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from domcon_app.data.schema import Feature, Schema
from domcon_app.models.ensemble import Ensemble, Tree
from domcon_app.models.tree_inputs import Input

SCHEMA = Schema(
    (
        Feature("x", "real", decimals=3, has_missing=True),
        Feature("kind", "categorical", ("a", "b", "c", "d"), has_missing=True),
        Feature("plan", "integer"),
    ),
    classes=("no", "yes"),
)
INPUTS = (
    Input(0, lambda x: ((3 - x) / 7).astype(np.float32)),
    Input(0, lambda x: np.where(x == 0, np.nan, x), (0.0, 5e-324)),
    Input(1, lambda codes: 3 - codes),
    Input(1, lambda codes: codes == 2),
    Input(2, lambda x: np.floor(np.clip(x, 0, 4)), (1, 2, 3, 4)),
)


def random_rows(rng, count=300):
    rows = np.column_stack([rng.normal(size=count).round(1), *rng.integers(4, size=(2, count))])
    rows[:, :2][rng.random((count, 2)) < 0.1] = np.nan
    return rows


def encoded(rows):
    return np.column_stack([one.encode(rows[:, one.feature]) for one in INPUTS]).astype(float)


def random_tree(rng, values):
    nodes = np.arange(15)
    inputs = np.where(nodes < 7, rng.integers(len(INPUTS), size=15), -1)
    thresholds = np.nan_to_num(values[rng.integers(len(values), size=15), inputs])
    sets = {node: rng.permutation(4)[:2] for node in range(7) if inputs[node] in (2, 4)}
    leaves, gaps = rng.normal(size=(15, 2)), rng.random(15) < 0.5
    return Tree(inputs, thresholds, 2 * nodes + 1, 2 * nodes + 2, leaves, gaps, sets)


def walk(tree, values, strict):
    node = 0
    while tree.input[node] >= 0:
        value, threshold = values[tree.input[node]], tree.threshold[node]
        if np.isnan(value):
            left = tree.gap_left[node]
        elif node in tree.categories:
            left = value in tree.categories[node]
        else:
            left = value < threshold if strict else value <= threshold
        node = tree.left[node] if left else tree.right[node]
    return tree.values[node]


@pytest.mark.parametrize("seed", range(6))
def test_the_sums_equal_a_walk_down_each_tree(seed):
    rng, strict = np.random.default_rng(seed), bool(seed % 2)
    rows = random_rows(rng)
    trees = [random_tree(rng, encoded(rows)) for _ in range(8)]
    ensemble = Ensemble.of(SCHEMA, INPUTS, trees, np.array([0.0, 1.0]), strict=strict)
    rows = np.vstack([rows, ensemble.probes(rows)])
    walked = [sum(walk(tree, own, strict) for tree in trees) for own in encoded(rows)]
    np.testing.assert_allclose(ensemble.sums(rows) - [0, 1], walked, atol=1e-12)


def test_a_forest_is_copied_to_the_last_bit_of_its_thresholds():
    rng = np.random.default_rng(0)
    rows = random_rows(rng)
    forest = RandomForestClassifier(5, random_state=0).fit(encoded(rows), rng.integers(2, size=300))
    trees = [
        Tree(
            one.feature,
            one.threshold,
            one.children_left,
            one.children_right,
            one.value[:, 0],
            one.missing_go_to_left,
        )
        for one in (tree.tree_ for tree in forest.estimators_)
    ]
    single = [
        one._replace(encode=lambda x, one=one: one.encode(x).astype(np.float32)) for one in INPUTS
    ]
    ensemble = Ensemble.of(SCHEMA, single, trees, np.zeros(2), shares=True)
    probes = ensemble.probes(rows)
    shares = np.exp(ensemble.scores(probes))
    np.testing.assert_allclose(shares, forest.predict_proba(encoded(probes)), atol=1e-12)


def test_a_scorecard_adds_up_its_bins():
    inputs = [Input(0, lambda x: (x >= 0) & (x < 1), (0, 1)), Input(0, np.isnan), *INPUTS[3:]]
    rng = np.random.default_rng(0)
    rows, weights = random_rows(rng), rng.normal(size=(2, 4))
    values = np.column_stack([one.encode(rows[:, one.feature]) for one in inputs])
    ensemble = Ensemble.scorecard(SCHEMA, inputs, weights, np.ones(2))
    np.testing.assert_allclose(ensemble.sums(rows), values @ weights.T + 1, atol=1e-12)


def test_a_crossing_is_the_least_double_past_the_level():
    levels = np.array([-2.5, 0.0, 0.1, 1e9])
    cuts = Input(0, np.float32).crossings(levels)
    assert (np.float32(cuts) >= levels).all()
    assert (np.float32(np.nextafter(cuts, -np.inf)) < levels).all()


def test_no_trees_give_the_base():
    ensemble = Ensemble.of(SCHEMA, INPUTS, [], np.array([1.0, 2.0]))
    assert ensemble.sums(np.zeros((2, 3))).tolist() == [[1, 2], [1, 2]]
