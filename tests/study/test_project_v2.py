"""A project file of version 2 must open in every later release. Never save it again."""

from pathlib import Path

import pytest

from domcon_app.adversary.threat import Limit
from domcon_app.study import stages
from domcon_app.study.project import open_project

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(scope="module")
def work():
    project = open_project(FIXTURES / "project-v2.domcon")
    project.restore(project.workspace)
    return project.workspace


def test_its_settings_signature_and_runs_come_back(work):
    study, threat = work.study, work.study.threat
    assert threat.limit("income") == Limit("income", "up", own_share=0.5, cost=0.01)
    assert (threat.max_cost, threat.ties) == (20, ("change(asked) <= 10 * change(income)",))
    assert (study.model.threshold, study.model.positive, study.amounts) == (
        0.4,
        "defaulted",
        "asked",
    )
    assert (
        study.monitored.files == study.source.files == (str(FIXTURES.resolve() / "project-v1.csv"),)
    )
    assert work.theory.signature_holds
    assert "secured <= 2 * asked + abs(income)" in {rule.text for rule in work.theory.enforced}
    assert [sum(run.lost) for run in work.runs] == [19]


def test_its_results_have_the_recorded_figures(work):
    audit = work.audit
    assert audit.rows()["status"].value_counts().to_dict() == {
        "broken": 17,
        "proven": 5,
        "wrong": 2,
    }
    assert audit.rows()["cost"].max() == pytest.approx(11.26, abs=0.01)
    assert [recipe.text for recipe in audit.recipes] == [
        "Set home to own and raise income by 49%",
        "Set home to rent",
    ]
    assert audit.with_habits.robust_accuracy == 0.375
    assert [one.robust_accuracy for one in work.result(stages.REMEDIES)] == [
        0.625,
        0.5,
        0.375,
        0.25,
    ]
    broken, records = audit.best
    assert audit.arena.succeeds(records)[broken].sum() == 17
