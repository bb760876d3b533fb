"""Every kind of model, through every attack that suits it, and replayed as its owner calls it."""

import numpy as np
import pytest

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.attacks import ATTACKS
from domcon_app.adversary.driver import run_attack
from domcon_app.adversary.results import AttackSettings
from domcon_app.adversary.threat import Threat
from domcon_app.models.cutoff import uncut
from domcon_app.models.storage import model_bytes, model_from_bytes
from tests.models.shipped import SHIPPED, as_read
from tests.rules import theory_of

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.mark.parametrize("name", SHIPPED)
def test_every_record_fools_the_model_as_its_owner_calls_it(name, tmp_path, monkeypatch):
    monkeypatch.setattr("domcon_app.models.storage.check_file", lambda *_: None)
    make, provable = SHIPPED[name]
    model, data, answer = make(tmp_path)
    classes = np.array(data.schema.classes)
    rows = np.random.default_rng(0).permuted(data.rows, axis=0)
    if provable == "ensemble":
        rows = np.concatenate([rows, model.ensemble.probes(rows, 300).round(6)])
    assert np.array_equal(classes[model.predict(rows)], answer(as_read(data, rows)))
    scores = model.scores(rows)
    assert (scores[np.arange(len(rows)), model.predict(rows)] >= scores.max(axis=1) - 1e-5).all()
    assert bool(model.unprovable) == (provable is None)
    assert (model.layers is not None) == (provable == "layers")
    if provable == "ensemble":
        sums = model.ensemble.sums(rows)
        assert (sums[np.arange(len(rows)), model.predict(rows)] >= sums.max(axis=1) - 1e-4).all()
    if getattr(uncut(model), "raw", True):
        again = model_from_bytes(model_bytes(model), data)
        assert np.array_equal(again.predict(rows), model.predict(rows))
        assert (again.digest, again.cutoff) == (model.digest, model.cutoff)

    attacked = data.take(np.arange(12))
    arena = Arena.of(model, theory_of(schema=data.schema), Threat(share=0.5), data, attacked)
    for attack in (one for one in ATTACKS if ATTACKS[one].suits(model)):
        result = run_attack(attack, arena, AttackSettings(steps=None if attack == "aware" else 3))
        assert result.broken.any() or attack != "aware"
        if result.broken.any():
            answers = answer(as_read(data, result.found[result.broken]))
            assert (answers != classes[attacked.labels[result.broken]]).all()
