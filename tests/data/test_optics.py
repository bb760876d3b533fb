import numpy as np
import pytest
from sklearn.cluster import OPTICS

from domcon_app.data.optics import core_distances, reachability

RNG = np.random.default_rng(0)
COLUMNS = {
    "clusters": np.concatenate([RNG.normal(0, 1, 60), RNG.normal(12, 3, 40)]),
    "ties": RNG.poisson(3, 100).astype(float),
    "long tail": np.round(RNG.lognormal(3, 2, 100)),
    "mostly zero": np.where(RNG.random(100) < 0.8, 0, RNG.random(100)),
}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("min_samples", [2, 5, 30, 100])
@pytest.mark.parametrize("name", COLUMNS)
def test_equals_scikit_learn(name, min_samples):
    ordered = np.sort(COLUMNS[name])
    theirs = OPTICS(min_samples=min_samples).fit(ordered[:, None])
    assert theirs.ordering_.tolist() == list(range(len(ordered)))
    assert core_distances(ordered, min_samples) == pytest.approx(theirs.core_distances_)
    assert reachability(COLUMNS[name], min_samples) == pytest.approx(theirs.reachability_)


def test_too_few_values_reach_nothing():
    assert reachability(np.array([1.0, 2.0]), 5).tolist() == [np.inf, np.inf]
    assert reachability(np.array([]), 5).size == 0
