from dataclasses import replace

import numpy as np
import pytest

from domcon_app.adversary import harden as hardening
from domcon_app.adversary.arena import Arena
from domcon_app.adversary.harden import harden
from domcon_app.adversary.proof import prove
from domcon_app.adversary.results import ProofStatus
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
    monkeypatch.setattr(hardening, "ROUNDS", 6)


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


def test_hardening_raises_the_proven_accuracy(case):
    model, theory, data = case
    hardened = harden(model, theory, THREAT, data.train, SETTINGS)
    assert proven(model, theory, data) < 0.2
    assert proven(hardened, theory, data) > 0.7
    assert (hardened.predict(data.test.rows) == data.test.labels).mean() > 0.85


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
    assert arena.reach.contains(records).all() and arena.grid.valid(records[moved]).all()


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
