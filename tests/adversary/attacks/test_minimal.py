"""The minimal-distance attacks against exact distances and the best change of one feature."""

from dataclasses import replace

import numpy as np
import pytest

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.attacks import ATTACKS
from domcon_app.adversary.attacks.penalised import LowProFool
from domcon_app.adversary.driver import decoded
from domcon_app.data.load import load
from domcon_app.data.source import Source
from domcon_app.models.kinds import make_model
from domcon_app.models.model import ModelSettings
from domcon_app.theory.reach import changed
from domcon_app.theory.theory import Theory
from tests.adversary.attacks.cases import UNLIMITED, arena_of, numeric_arena, right, won
from tests.adversary.attacks.small_cases import scaled

MINIMAL = [name for name, listing in ATTACKS.items() if listing.minimal]


def scaled_change(arena, records):
    change = np.nan_to_num(records - arena.rows) / arena.model.encoding.scale
    return np.where(arena.schema.categorical, change != 0, change)


def l2(arena, records):
    return np.linalg.norm(scaled_change(arena, records), axis=1)


@pytest.mark.parametrize("name", MINIMAL)
@pytest.mark.parametrize(("kind", "classes"), [("mlp", 4), ("lr", 2), ("svm", 4)])
def test_every_decoded_record_fools_and_wrong_rows_stay(name, kind, classes):
    arena = arena_of(kind, classes, UNLIMITED)
    records = decoded(name, arena)
    assert (arena.model.predict(records) != arena.labels).all()
    assert not changed(arena.rows, records)[~right(arena)].any()


@pytest.mark.parametrize("name", ["deepfool", "cw"])
@pytest.mark.parametrize(("kind", "classes"), [("lr", 2), ("svm", 2), ("lr", 3)])
def test_a_linear_model_is_fooled_at_its_nearest_boundary(name, kind, classes):
    arena = numeric_arena(kind, classes, UNLIMITED)
    ((weights, _),), scores = arena.model.layers, arena.model.scores(arena.rows)
    lengths, compared = l2(arena, decoded(name, arena)), 0
    for row in np.flatnonzero(right(arena)):
        own = arena.labels[row]
        normals = np.delete(weights - weights[own], own, axis=0)
        gaps = np.delete(scores[row, own] - scores[row], own)
        steps = normals * (gaps / np.square(normals).sum(axis=1))[:, None]
        step = min(steps, key=np.linalg.norm)
        if (np.abs(arena.rows[row] + step - 0.5) < 0.49).all():
            assert lengths[row] == pytest.approx(np.linalg.norm(step), rel=0.005, abs=2e-4)
            compared += 1
    assert compared >= 10


def test_each_attack_is_best_by_its_own_measure():
    arena = arena_of("mlp", 2, UNLIMITED)
    change = {name: scaled_change(arena, decoded(name, arena)) for name in MINIMAL}
    weights = LowProFool().weights(arena)

    def best(measure):
        return min(change, key=lambda name: measure(change[name]).mean())

    assert best(lambda d: np.linalg.norm(d, axis=1)) == "cw"
    assert best(lambda d: np.linalg.norm(d * weights, axis=1)) == "lowprofool"
    assert best(lambda d: np.linalg.norm(d, axis=1) + 0.1 * (d != 0).sum(axis=1)) == "cw_sparse"


def test_lowprofool_weighs_features_by_pearsons_correlation():
    arena = numeric_arena("lr", 2, UNLIMITED)
    pearson = np.abs(np.corrcoef(arena.train.rows.T, arena.train.labels)[-1, :-1])
    expected = np.maximum(pearson / pearson.max(), 0.05)
    np.testing.assert_allclose(LowProFool().weights(arena), expected)


def test_cw_does_not_depend_on_the_size_of_the_scores():
    arena = arena_of("mlp", 4, UNLIMITED)
    confident = replace(arena, model=scaled(arena.model, 1000))
    lengths = (l2(one, decoded("cw", one)) for one in (arena, confident))
    np.testing.assert_allclose(*lengths, atol=0.02)


def best_single_change(arena, row):
    """The least L2 of a change to one feature that fools the model, by trying 400 values each."""
    records = []
    for position, feature in enumerate(arena.schema.features):
        ends = (0, len(feature.values) - 1) if feature.categorical else (feature.low, feature.high)
        values = np.unique(np.linspace(*ends, 400).round(feature.decimals))
        records.append(np.tile(arena.rows[row], (len(values), 1)))
        records[-1][:, position] = values
    records = np.concatenate(records)
    same = arena.take(np.full(len(records), row))
    return l2(same, records)[same.succeeds(records)].min(initial=np.inf)


def test_on_adult_they_survive_decoding_and_cw_beats_any_single_change(real_data):
    data = load(Source(("adult",)))
    train, attacked = data.train, data.test.take(np.arange(120))
    model = make_model(ModelSettings(epochs=2, batch=128), train)
    arena = Arena.of(model, Theory(data.schema, ()), UNLIMITED, train, attacked)
    arena = arena.take(np.flatnonzero(right(arena)))
    assert won(arena, decoded("deepfool", arena)).mean() >= 0.9
    records = decoded("cw", arena)
    assert won(arena, records).mean() >= 0.9
    single = [best_single_change(arena, row) for row in range(len(arena))]
    assert np.median(l2(arena, records)[won(arena, records)]) <= np.median(single)
