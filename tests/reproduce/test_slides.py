from dataclasses import replace
from types import SimpleNamespace

import pytest

from domcon_app.reproduce import slides
from domcon_app.reproduce.slides_conclusions import (
    NUMBERS_ONLY,
    PROPERTIES,
    SlidesCase,
    conclusions,
)
from domcon_app.reproduce.slides_data import TABLES, prepare

MLP_TOLERANCE = {"Adult": 0.01, "COMPAS": 0.02}


@pytest.mark.parametrize("name", TABLES)
def test_accuracy_matches_the_slides(real_data, name):
    *linear, mlp = prepare(TABLES[name]).accuracy
    assert linear == pytest.approx(TABLES[name].accuracy[:2], abs=0.003)
    assert mlp == pytest.approx(TABLES[name].accuracy[2], abs=MLP_TOLERANCE.get(name, 0.06))


def test_the_study_runs_on_the_built_in_table(monkeypatch):
    monkeypatch.setattr(slides, "TABLES", {"Breast Cancer": TABLES["Breast Cancer"]})
    shares = []
    tables = slides.reproduce_slides(lambda done, _: shares.append(done), rows=12).tables
    accuracy, attacks, transfer, verdicts = tables
    assert all(len(row) == len(table.columns) for table in tables for row in table.rows)
    assert accuracy.rows[0][:3] == ("Breast Cancer", "0.9844", "0.9844")
    assert len(attacks.rows) == 3 * 8
    assert {row[2] for row in attacks.rows if row[1] in ("DeepFool", "C&W L2")} == {"100%"}
    assert all(cell.endswith("%") for cell in transfer.rows[0][1:])
    assert verdicts.rows[-1] == ("7. A sparsity term is important", "yes", "3 of 3")
    assert 0 <= min(shares) < 0.9 < max(shares) <= 1


def trial(attack, success, size):
    return SimpleNamespace(attack=attack, success=success, figures=dict.fromkeys(PROPERTIES, size))


def case(**own):
    points = {"fgsm": (0.9, 5), "pgd": (1, 4), NUMBERS_ONLY: (0.8, 3), "deepfool": (0.5, 1)}
    points |= {"cw": (1, 2), "cw_sparse": (1, 1.5)} | own
    sweep = (trial("pgd", 0.2, 1), trial("pgd", 0.8, 3))
    return SlidesCase(
        {name: trial(name, *point) for name, point in points.items()}, sweep, (0.8, 0.82)
    )


def holds(*cases):
    return [row[1] for row in conclusions(cases).rows]


def test_each_conclusion_can_hold_and_can_fail():
    agrees = case()
    differs = case(cw=(1, 6), deepfool=(1, 1), cw_sparse=(0.0, None))
    differs = replace(differs, sweep=differs.sweep[::-1], accuracies=(0.7, 0.9))
    assert holds(agrees) == ["yes"] * 7
    assert holds(differs) == ["no"] * 7
    assert holds(agrees, differs) == ["partly"] * 7


def test_a_lead_within_rounding_is_shared():
    assert case(deepfool=(1, 2.001)).leaders(["l2"]) == ["deepfool", "cw"]
