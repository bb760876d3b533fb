"""A project file of version 1 must open in every later release. Never save it again."""

from pathlib import Path

import pytest

from domcon_app.adversary.threat import Limit, Threat
from domcon_app.study import stages
from domcon_app.study.project import open_project
from domcon_app.theory.language import sentence

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(scope="module")
def work():
    project = open_project(FIXTURES / "project-v1.domcon")
    project.restore(project.workspace)
    return project.workspace


def test_its_table_settings_and_verdicts_come_back(work):
    study, theory = work.study, work.theory
    assert work.inputs == ((FIXTURES / "project-v1.csv").resolve(),)
    assert (len(work.table), len(study.absorbed[0].cells), len(study.retracted)) == (300, 10, 3)
    limits = Limit("age", "fixed"), Limit("income", "up", 200)
    assert (study.threat, study.protected) == (
        Threat(limits, max_features=3, class_bounds=True),
        ("age",),
    )
    assert len(theory.entries) == 12
    assert {
        one.note: (sentence(one.rule, theory.schema), one.verdict, one.origin)
        for one in theory.entries
        if one.note
    } == {
        "Holds by definition.": ("if job = student then home = rent", "accepted", "learned"),
        "Rare, but possible.": ("secured <= asked", "rejected", "learned"),
        "Study loans end at 30.": ("if job = student then age <= 30", "accepted", "written"),
    }


def test_its_audit_has_the_recorded_figures(work):
    summary = work.audit.summary()
    assert list(summary["ladder"].values()) == [0.95, 0.35, 0.35, 0.4, 0.4, 0.4, 0.4]
    assert summary["proof"] == {"broken": 12, "proven": 8, "undecided": 0}
    assert work.audit.sweep.accuracy.tolist() == [0.5, 0.45, 0.4, 0.4, 0.15, 0.1]
    broken = {name: attack["broken"] for name, attack in summary["attacks"].items()}
    assert broken == {"pgd": 11, "csp": 11, "aware": 11}


def test_its_model_scores_as_recorded_and_is_fooled_by_its_examples(work):
    test = work.table.test
    assert (work.model.predict(test.rows) == test.labels).mean() == work.audit.accuracy.model == 0.9
    broken, records = work.audit.best
    assert work.audit.arena.succeeds(records)[broken].sum() == 11


def test_its_comparison_has_the_recorded_figures(work):
    comparison = work.result(stages.COMPARISON)
    fooled = {
        model: [trial.fooled.sum() for trial in comparison.sweep(model, "fgsm")]
        for model in comparison.models
    }
    assert fooled == {"mlp": [3, 3, 4, 7, 9, 9], "lr": [2, 4, 5, 8, 9, 9]}
