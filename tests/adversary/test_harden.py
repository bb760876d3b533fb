from dataclasses import replace

import numpy as np
import pytest

from domcon_app.adversary import harden_rounds
from domcon_app.adversary.arena import Arena
from domcon_app.adversary.harden import harden, training_records
from domcon_app.adversary.proof import prove
from domcon_app.adversary.results import ProofStatus
from domcon_app.adversary.search import break_rows
from domcon_app.adversary.threat import Limit, Threat
from domcon_app.adversary.worst import worst_records
from domcon_app.common.errors import Cancelled, DomconError
from domcon_app.models.kinds import make_model
from domcon_app.models.model import ModelSettings
from domcon_app.theory.reach import changed
from tests.adversary.attacks.small_cases import Opaque, small_arena
from tests.build import table
from tests.rules import theory_of

SETTINGS = ModelSettings(hidden=(8,), epochs=10, learning_rate=0.02)
THREAT = Threat((Limit("claimed", change=100), Limit("checked", "fixed")), class_bounds=False)


@pytest.fixture(autouse=True)
def few_rounds(monkeypatch):
    monkeypatch.setattr(harden_rounds, "TURNS_A_ROUND", 6)
    monkeypatch.setattr(harden_rounds, "NETWORK_ROUNDS", 1)
    monkeypatch.setattr(harden_rounds, "TREE_ROUNDS", 2)


@pytest.fixture(scope="module")
def case():
    """What is claimed tells the class best but can be forged; what is checked cannot."""
    rng, labels = np.random.default_rng(0), np.arange(600) % 2
    columns = {"claimed": 60 * labels + rng.integers(40, size=600)}
    columns["checked"] = (3 * labels + rng.normal(size=600)).round(1)
    data = table(columns, labels).split(0)
    return make_model(SETTINGS, data.train), theory_of(schema=data.schema), data


def proven(model, theory, data):
    proof = prove(Arena.of(model, theory, THREAT, data.train, data.test.take(np.arange(40))))
    return proof.count(ProofStatus.PROVEN) / 40


def held(model, theory, data, threat=THREAT):
    arena = Arena.of(model, theory, threat, data.train, data.test)
    return np.mean(arena.standing & ~break_rows(arena, effort=0.2)[0])


def test_hardening_raises_the_proven_accuracy(case):
    model, theory, data = case
    hardened = harden(model, theory, THREAT, data.train, SETTINGS)
    assert proven(model, theory, data) < 0.2
    assert proven(hardened, theory, data) > 0.7
    assert (hardened.predict(data.test.rows) == data.test.labels).mean() > 0.85


@pytest.mark.parametrize("kind", ["forest", "boosting"])
def test_trees_are_hardened_and_keep_their_cutoff(case, kind, monkeypatch):
    monkeypatch.setattr("domcon_app.models.training.trees.TREES", 12)
    (_, theory, data), settings = case, ModelSettings(kind, threshold=0.4)
    model = make_model(settings, data.train)
    hardened = harden(model, theory, THREAT, data.train, settings)
    assert held(hardened, theory, data) > held(model, theory, data) + 0.4
    assert hardened.cutoff == model.cutoff and hardened.name.startswith("Hardened")


def test_records_that_only_the_search_can_find_are_learned_from(case):
    """The quick climb cannot keep an equation between features that must move together."""
    data = case[2]
    claimed, checked = data.rows.T
    data = table(
        {"claimed": claimed, "twice": 2 * claimed + 1, "checked": checked}, data.labels
    ).split(0)
    theory = theory_of("twice - 2 * claimed = 1", schema=data.schema)
    threat = THREAT.with_limits(Limit("twice", change=150))
    model = make_model(SETTINGS, data.train)
    hardened = harden(model, theory, threat, data.train, SETTINGS)
    assert held(hardened, theory, data, threat) > held(model, theory, data, threat) + 0.2


def test_every_record_trained_on_keeps_the_formulas(case, monkeypatch):
    (claimed, checked), labels = case[2].rows.T, case[2].labels
    data = table({"claimed": claimed, "checked": checked, "square": claimed**2}, labels)
    theory, training = theory_of("square = claimed ^ 2", schema=data.schema), []
    model = make_model(SETTINGS, data)

    def fit(settings, encoding, rows, *rest, fit=harden_rounds.mlp.fit):
        training.append(rows)
        return fit(settings, encoding, rows, *rest)

    monkeypatch.setattr(harden_rounds.mlp, "fit", fit)
    harden(model, theory, THREAT, data, SETTINGS)
    rows = np.concatenate(training)
    assert np.array_equal(rows[:, 2], rows[:, 0] ** 2)
    assert len(np.unique(rows, axis=0)) > len(data)


def test_the_original_is_kept_if_no_round_is_better_on_rows_that_none_was_trained_on(
    case, monkeypatch
):
    model, theory, data = case
    taught, tested = [], []

    def one_class(training, progress):
        taught.extend(training.data.source_rows)
        weights, _ = model.layers[-1]
        yield replace(
            model, name="constant", layers=(model.layers[0], (0 * weights, np.arange(2.0)))
        )

    def arena_of(*given, of=Arena.of):
        tested[:] = given[4].source_rows
        return of(*given)

    monkeypatch.setattr(harden_rounds, "network", one_class)
    monkeypatch.setattr(Arena, "of", arena_of)
    kept = harden(model, theory, replace(THREAT, source_class="1"), data.train, SETTINGS)
    assert kept.digest == model.digest and "left as it was" in kept.notices[-1]
    assert sorted(taught + tested) == sorted(data.train.source_rows) and not model.notices


def test_records_to_train_on_come_from_training_rows_with_their_true_class(case):
    model, _, data = case
    theory = theory_of("claimed <= 90", schema=data.schema)
    frame = training_records(model, theory, replace(THREAT, source_class="0"), data.train)
    assert len(frame) > 100 and {*frame["source_row"]} <= {*data.train.source_rows}
    records = frame[["claimed", "checked"]].to_numpy(float)
    assert (frame["label"].astype(int) == 0).all() and (model.predict(records) == 1).all()
    assert (frame["claimed"] <= 90).all()
    assert np.array_equal(records[:, 1], data.rows[frame["source_row"] - 1, 1])


def test_only_the_attackers_class_is_attacked(case):
    model, theory, data = case
    high_claim = np.array([[99.0, 1.0]])
    one_way, both_ways = (
        harden(model, theory, threat, data.train, SETTINGS).probabilities(high_claim)[0, 1]
        for threat in (replace(THREAT, source_class="1"), THREAT)
    )
    # Where nobody forges a high claim, one still speaks for class 1 against a doubtful check.
    assert one_way > 0.5 > both_ways


def test_the_seed_decides_the_result(case):
    model, theory, data = case
    first, again, other = (
        harden(model, theory, THREAT, data, replace(SETTINGS, seed=seed)).scores(data.rows)
        for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again) and not np.array_equal(first, other)


@pytest.mark.parametrize("seed", range(10))
def test_the_records_trained_on_are_valid_and_within_reach(seed):
    arena = small_arena(seed, 200)
    records = worst_records(arena)
    moved = changed(arena.rows, records).any(axis=1)
    assert moved.any()
    assert arena.reach.contains(records).all() and arena.valid(records)[moved].all()


def test_hardening_can_be_cancelled(case):
    model, theory, data = case

    def cancel(done, message):
        if done > 0.3:
            raise Cancelled

    with pytest.raises(Cancelled):
        harden(model, theory, THREAT, data, SETTINGS, cancel)


def test_other_models_are_refused(case):
    model, theory, data = case
    with pytest.raises(DomconError, match="not opaque"):
        harden(Opaque(model), theory, THREAT, data, SETTINGS)
    linear = ModelSettings("lr")
    with pytest.raises(DomconError, match="not Logistic regression"):
        harden(make_model(linear, data), theory, THREAT, data, linear)
