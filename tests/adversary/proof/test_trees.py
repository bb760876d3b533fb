import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.proof import prove, proves_first
from domcon_app.adversary.results import ProofStatus
from domcon_app.adversary.threat import Limit, Threat
from domcon_app.models.model import ModelSettings
from domcon_app.models.user_objects import wrap
from tests.build import table
from tests.rules import theory_of

BROKEN, PROVEN, UNDECIDED = ProofStatus


def wavy(count, features):
    rows = np.random.default_rng(0).integers(30, size=(count, features))
    labels = np.sin(rows / 5).sum(axis=1) + rows[:, 0] * rows[:, 1] / 400 > 0.7
    return table({f"x{n}": own for n, own in enumerate(rows.T)}, np.where(labels, "b", "a"))


def arena_of(model, data, threat, count):
    theory = theory_of(schema=data.schema)
    return Arena.of(model, theory, threat, data, data.take(np.arange(count)))


def test_every_row_is_decided_as_veritas_decides_it():
    xgboost, veritas = map(pytest.importorskip, ("xgboost", "veritas"))
    data = wavy(1500, 6)
    booster = xgboost.XGBClassifier(n_estimators=40, max_depth=4, n_jobs=1)
    booster.fit(data.rows, data.labels)
    arena = arena_of(wrap(booster, data), data, Threat(share=0.08), 80)
    rising, truth = veritas.get_addtree(booster, silent=True), []
    for low, high, label in zip(arena.reach.low, arena.reach.high + 0.5, arena.labels, strict=True):
        config = veritas.Config(veritas.HeuristicType.MAX_OUTPUT)
        config.ignore_state_when_worse_than = 0.0
        trees = rising.negate_leaf_values() if label else rising
        search = config.get_search(trees, list(map(veritas.Interval, low, high)))
        while search.num_open() and not search.num_solutions():
            search.steps(100)
        truth.append(BROKEN if search.num_solutions() else PROVEN)
    assert proves_first(arena.model) and 10 < truth.count(PROVEN) < 70
    assert prove(arena).status.tolist() == truth


@pytest.mark.parametrize("threshold", [None, 0.25, 0.8])
def test_a_forest_is_proven_by_its_own_decision_rule(threshold):
    data = wavy(400, 2)
    forest = RandomForestClassifier(8, random_state=0).fit(data.rows, data.labels)
    model = wrap(forest, data, ModelSettings(threshold=threshold, positive="b"))
    arena = arena_of(model, data, Threat((Limit("x0", change=3), Limit("x1", change=2))), 60)
    steps = np.mgrid[-3:4, -2:3].reshape(2, -1).T
    records = np.clip(arena.rows[:, None] + steps, 0, 29).reshape(-1, 2)
    # Eight trees tie often, on the cut-off too.
    votes = forest.predict_proba(records)[:, 1].reshape(60, -1)
    answers = votes > 0.5 if threshold is None else votes >= threshold
    truth = (answers != arena.labels[:, None]).any(axis=1)
    assert 5 < truth.sum() < 55
    assert prove(arena).status.tolist() == np.where(truth, BROKEN, PROVEN).tolist()
