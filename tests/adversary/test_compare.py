from dataclasses import replace

import numpy as np
import pytest

from domcon_app.adversary.compare import best_trade_offs, budget_title, compare
from domcon_app.adversary.threat import Limit, Threat
from domcon_app.common.errors import DomconError
from tests.adversary.attacks.cases import traffic, trained
from tests.adversary.attacks.small_cases import Opaque

THREAT = Threat(
    (Limit("delay", "fixed"), Limit("sent", change=2)), max_categories=0, class_bounds=True
)


def models():
    return {"mlp": trained("mlp", 4), "lr": trained("lr", 4), "opaque": Opaque(trained("svm", 4))}


def compared(models, budgets=(0.0, 1.0, 4.0, None)):
    train, attacked, theory = traffic(4)
    return compare(models, ("pgd", "deepfool"), theory, THREAT, train, attacked, budgets)


@pytest.fixture(scope="module")
def comparison():
    return compared(models())


def test_success_and_figures_come_from_the_examples(comparison):
    assert len(comparison.trials) == 2 * 2 * 4
    for trial in comparison.trials:
        model, examples = models()[trial.model], comparison.examples(trial)
        right = model.predict(comparison.rows) == comparison.labels
        wrong = model.predict(trial.records) != comparison.labels
        assert examples.tolist() == np.flatnonzero(right & wrong).tolist()
        assert (trial.success, trial.success_of_all) == (len(examples) / right.sum(), wrong.mean())
        moved = np.nan_to_num(trial.records - comparison.rows)[examples] != 0
        assert trial.by_row["sparsity"][examples].tolist() == moved.sum(axis=1).tolist()
        for feature, column in enumerate(moved.T):
            assert comparison.examples(trial, feature).tolist() == examples[column].tolist()
        if len(examples):
            assert trial.figures["sparsity"] == pytest.approx(moved.sum(axis=1).mean())
            assert trial.changes == pytest.approx(moved.mean(axis=0))


def test_success_grows_with_the_budget(comparison):
    none, some, more, unlimited = comparison.sweep("lr", "pgd")
    assert 0 == none.success < some.success < more.success <= unlimited.success
    assert set(none.figures.values()) == {None}
    assert [budget_title(one.budget) for one in (more, unlimited)] == ["4 × the threat", "No limit"]


def test_no_limit_lifts_distance_counts_and_class_bounds_but_not_locks(comparison):
    bounded, free = (comparison.trial("mlp", "pgd", budget) for budget in (4.0, None))
    sent = [np.abs(one.records - comparison.rows)[:, 0].max() for one in (bounded, free)]
    assert sent[0] == 8 < sent[1]
    assert bounded.figures["feasibility"] == 0 < free.figures["feasibility"]
    assert bounded.changes[1] == 0 < free.changes[1]
    assert free.changes[4] == 0


def test_transfer_counts_records_that_fool_both_models(comparison):
    matrix, trial = comparison.transfer("deepfool", None), comparison.trial("mlp", "deepfool", None)
    other, labels = models()["opaque"], comparison.labels
    tried = trial.fooled & (other.predict(comparison.rows) == labels)
    expected = (other.predict(trial.records) != labels)[tried].mean()
    assert 0 < matrix["mlp", "opaque"].share == expected < matrix["mlp", "mlp"].share == 1
    assert comparison.skipped == (("opaque", "pgd"), ("opaque", "deepfool"))
    assert ("opaque", "mlp") not in matrix


def test_the_best_trade_offs_are_those_that_nothing_beats(comparison):
    points = [(3, 0.9), (1, 0.5), (2, 0.5), (3, 0.8), (None, 0.0), (4, 1.0)]
    trials = [replace(comparison.trials[0], success=s, figures={"l2": v}) for v, s in points]
    assert best_trade_offs(trials, "l2") == (trials[1], trials[0], trials[5])


def test_nothing_to_compare_is_said():
    with pytest.raises(DomconError, match="nothing to compare"):
        compared({"opaque": models()["opaque"]})
