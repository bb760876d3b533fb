import time
from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from domcon_app.common.errors import Cancelled, DomconError
from domcon_app.models.encoding import Encoding
from domcon_app.models.estimators.trees import read_trees
from domcon_app.models.kinds import MODEL_KINDS, make_model
from domcon_app.models.model import ModelSettings
from domcon_app.models.network import Network, reencoded
from domcon_app.models.storage import model_bytes, model_from_bytes
from domcon_app.models.training import fitting, mlp, trees
from tests.build import table
from tests.models.loans import loans, shuffled

pytestmark = pytest.mark.filterwarnings("error")
QUICK = ModelSettings(hidden=(8,), epochs=2)


@pytest.mark.parametrize("kind", MODEL_KINDS)
def test_every_kind_learns_and_comes_back_from_bytes(kind):
    data = loans(rows=400, gaps=True).split(0)
    model = make_model(ModelSettings(kind), data.train)
    assert (model.predict(data.test.rows) == data.test.labels).mean() > 0.8
    assert model.scores(data.rows[:0]).shape == (0, 2)
    again = model_from_bytes(model_bytes(model), data.train)
    assert again.name == model.name == MODEL_KINDS[kind]
    assert np.array_equal(again.scores(shuffled(data)), model.scores(shuffled(data)))
    assert (again.net is None) == (again.layers is None) == (kind in ("forest", "boosting"))
    if again.net is not None:
        inputs = torch.tensor(model.encoding.encode(data.rows))
        np.testing.assert_allclose(again.net(inputs), model.scores(data.rows), atol=1e-10)


@pytest.mark.parametrize("kind", MODEL_KINDS)
def test_a_tiny_table_with_a_constant_and_a_class_absent_from_training(kind):
    data = table({"x": [1, 2, 3, 8, 9, 5], "same": ["k"] * 6, "void": [None] * 6}, "aaaccb")
    model = make_model(ModelSettings(kind), data.take(np.arange(5)))
    assert model.predict(data.rows[[0, 4]]).tolist() == [0, 2]
    assert np.isfinite(model.scores(data.rows)).all()


@pytest.mark.parametrize("kind", ["forest", "boosting"])
def test_trees_that_learn_nothing_still_score(kind):
    data = table({"x": [1, 1, 1, 1]}, "abab")
    assert np.isfinite(make_model(ModelSettings(kind), data).scores(data.rows)).all()


@pytest.mark.parametrize("classes", [2, 3])
def test_linear_models_are_scikit_learns(classes):
    data = loans(classes=classes)
    inputs = Encoding.fit(data).encode(data.rows)
    logistic = make_model(ModelSettings("lr"), data).probabilities(data.rows)
    expected = LogisticRegression().fit(inputs, data.labels).predict_proba(inputs)
    np.testing.assert_allclose(logistic, expected, atol=1e-9)
    svm = make_model(ModelSettings("svm"), data).predict(data.rows)
    assert np.array_equal(svm, LinearSVC().fit(inputs, data.labels).predict(inputs))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "estimator",
    [RandomForestClassifier(100, max_depth=4), HistGradientBoostingClassifier(max_iter=9)],
)
def test_the_graph_of_trees_scores_as_scikit_learn_does(estimator, classes):
    data = loans(classes=classes)
    encoding, rows = Encoding.fit(data), shuffled(data)
    estimator.fit(encoding.encode(data.rows).astype("f4"), data.labels)
    graph = trees.graph_of(read_trees(estimator), estimator.classes_, classes, lambda *_: None)
    model = trees.Trees("trees", encoding, graph)
    expected = estimator.predict_proba(encoding.encode(rows).astype("f4"))
    np.testing.assert_allclose(model.probabilities(rows), expected, atol=3e-4)
    singly = np.concatenate([model.scores(rows[at : at + 1]) for at in range(30)])
    np.testing.assert_allclose(singly, model.scores(rows)[:30], rtol=1e-14)


def test_a_forest_tells_small_values_apart_beside_a_huge_one():
    data = table({"bytes": [0, 1] * 30 + [2_000_000_000]}, ["a", "b"] * 30 + ["b"])
    assert make_model(ModelSettings("forest"), data).predict(data.rows[:2]).tolist() == [0, 1]


def wide(rng):
    labels = np.arange(900) % 60
    return rng.normal(size=(900, 400)) + rng.normal(size=(60, 400))[labels], labels


def heavy_tailed(rng):
    numbers = rng.lognormal(0, 3, (2000, 4))
    return numbers, numbers[:, 0] > numbers[:, 1]


def with_outliers(rng):
    numbers = rng.normal(100, 10, (1000, 4))
    numbers[:5, 0] = 1e9
    return numbers, numbers[:, 0] > 100


def plain(rng):
    numbers = rng.normal(size=(1000, 2))
    return numbers, numbers[:, 0] > 0


@pytest.mark.parametrize(
    ("make", "rows"), [(wide, 600), (heavy_tailed, 1400), (with_outliers, 700), (plain, 30)]
)
def test_the_default_mlp_learns_an_awkward_table(make, rows):
    numbers, labels = make(np.random.default_rng(0))
    columns = {f"x{at}": column.tolist() for at, column in enumerate(numbers.round(3).T)}
    data = table(columns, labels.astype(int))
    model = make_model(ModelSettings(), data.take(np.arange(rows)))
    assert (model.predict(data.rows[rows:]) == data.labels[rows:]).mean() > 0.85


def test_layers_give_the_same_scores_in_another_encoding():
    data = loans(gaps=True)
    model = make_model(QUICK, data)
    other = mlp.training_encoding(ModelSettings(), data, model.encoding, lambda *_: None)
    assert not np.allclose(other.encode(data.rows), model.encoding.encode(data.rows))
    again = Network("again", other, reencoded(model.layers, model.encoding, other))
    np.testing.assert_allclose(again.scores(data.rows), model.scores(data.rows), atol=1e-12)


def test_the_mlp_takes_the_steps_of_torchs_adam():
    data = loans(rows=40)
    encoding = Encoding.fit(data)
    net = torch.nn.Sequential(torch.nn.Linear(7, 5), torch.nn.ReLU(), torch.nn.Linear(5, 2))
    start = tuple(
        (one.weight.detach().numpy().copy(), one.bias.detach().numpy().copy()) for one in net[::2]
    )
    settings = ModelSettings(epochs=25, batch=40, learning_rate=0.01)
    layers = mlp.fit(settings, encoding, data.rows, data.labels, 0.0, lambda *_: None, start)
    from torch.optim.adam import adam

    parameters = list(net.parameters())
    state = [[torch.zeros_like(one) for one in parameters] for _ in range(2)]
    steps = [torch.tensor(0.0) for _ in parameters]
    inputs = torch.tensor(encoding.encode(data.rows), dtype=torch.float32)
    for _ in range(25):
        loss = torch.nn.functional.cross_entropy(net(inputs), torch.tensor(data.labels))
        gradients = list(torch.autograd.grad(loss, parameters))
        with torch.no_grad():
            usual = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0}
            adam(
                parameters,
                gradients,
                *state,
                [],
                steps,
                lr=0.01,
                amsgrad=False,
                maximize=False,
                **usual,
            )
    np.testing.assert_allclose(layers[0][0], net[0].weight.detach(), atol=1e-4)


def test_the_seed_alone_decides_the_mlp(monkeypatch):
    data, state = loans(), torch.get_rng_state()
    first = make_model(QUICK, data).scores(data.rows)
    assert torch.equal(state, torch.get_rng_state())
    monkeypatch.setattr(mlp, "CACHED_CELLS", 0)
    assert np.array_equal(first, make_model(QUICK, data).scores(data.rows))
    assert not np.allclose(first, make_model(replace(QUICK, seed=1), data).scores(data.rows))


def test_a_large_table_is_sampled_and_keeps_its_rare_class():
    data = table({"x": range(9001)}, ["a"] * 6000 + ["b"] * 3000 + ["rare"])
    taken, notices = fitting.sample(data, 3000, seed=0)
    assert np.bincount(taken.labels).tolist() == [2000, 1000, 1]
    assert "3,001 of 9,001" in notices[0]


def test_training_can_be_cancelled_midway():
    class Slow:
        finished = False

        def fit(self, *_, sample_weight):
            time.sleep(0.4)
            self.finished = True

    def cancel(done, message):
        if done > 0.01:
            raise Cancelled

    data, slow = loans(), Slow()
    with pytest.raises(Cancelled):
        make_model(ModelSettings(), data, cancel)
    with pytest.raises(Cancelled):
        fitting.fit(slow, data.rows, data, cancel, "")
    assert not slow.finished


@pytest.mark.parametrize(
    ("settings", "labels", "message"),
    [
        (QUICK, None, "needs a label"),
        (QUICK, "aaa", 'class "a"'),
        (ModelSettings("knn"), "aab", "mlp, lr"),
        (ModelSettings(hidden=(0,)), "aab", "at least 1"),
        (ModelSettings(learning_rate=0), "aab", "learning rate"),
        (ModelSettings(file="nowhere.onnx"), "aab", "no model file"),
    ],
)
def test_refusals(settings, labels, message):
    with pytest.raises(DomconError, match=message):
        make_model(settings, table({"x": [1, 2, 3]}, labels))


def test_saved_bytes_are_refused_when_damaged_or_for_another_table():
    raw = model_bytes(make_model(QUICK, loans()))
    for damaged in (raw[:-40], b"", b"\x80\x04N.", raw[:200] + b"????" + raw[204:]):
        with pytest.raises(DomconError, match="damaged"):
            model_from_bytes(damaged, loans())
    with pytest.raises(DomconError, match="other features"):
        model_from_bytes(raw, loans(classes=3))
