"""An audit's figures, against what the rows and the model's own answers show."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.cheapest import find_cheapest
from domcon_app.adversary.driver import run_attack
from domcon_app.adversary.figures import area_under_curve
from domcon_app.adversary.recipes import find_recipes
from domcon_app.adversary.sweep import budget_sweep
from domcon_app.adversary.threat import Limit, Threat
from domcon_app.common.errors import DomconError
from domcon_app.data.dataset import Column
from domcon_app.data.schema import BOTTOM, Edge
from domcon_app.study.audit import Audit, measure_accuracy
from domcon_app.study.rule_impact import attacker_gains, with_habits
from domcon_app.theory.expression import column
from domcon_app.theory.formula import Formula
from domcon_app.theory.rule import Box, Numbers, Relation, Term
from domcon_app.theory.theory import Entry
from tests.adversary.attacks.cases import traffic, trained
from tests.adversary.attacks.small_cases import fewest_changes, small_case

ABSURD = (
    Box((Numbers("a", ((BOTTOM, Edge(200, False)),)),)),
    Relation((Term(("a",)), Term(("total",))), "<=", -1),
    Formula(column("rate"), "=", column("a") + 1000),
)


def audit_of(model, theory, threat, train, attacked, attacks=("aware",), **more):
    arena = Arena.of(model, theory, threat, train, attacked)
    accuracy = measure_accuracy(model, replace(train, is_test=np.arange(len(train)) > 9))
    results = {name: run_attack(name, arena) for name in attacks}
    return Audit(arena, threat, attacked, accuracy, results, **more)


def flows(classes=2, threat=Threat(), **more):
    train, attacked, theory = traffic(classes)
    aside = pd.DataFrame({"id": [f"f{n}" for n in range(24)], "euros": np.arange(24) * 10.0})
    columns = tuple(Column(name, "real", "ignored") for name in aside)
    attacked = replace(attacked, ignored=aside, columns=columns)
    attacked = attacked.take(threat.attacks(train.schema, attacked.labels))
    return audit_of(trained("lr", classes), theory, threat, train, attacked, **more)


def with_rules(theory, *rules):
    return replace(theory, entries=(*theory.entries, *map(Entry, rules)))


@pytest.mark.parametrize("seed", range(3))
def test_a_rule_that_every_row_breaks_changes_no_robustness_figure(seed):
    model, theory, threat, train, attacked = small_case(seed, rows=16)
    audits = [
        audit_of(
            *(model, one, threat, train, attacked, ("pgd", "capgd", "aware")),
            sweep=budget_sweep(model, one, threat, train, attacked, (0.5, 2)),
        )
        for one in (theory, with_rules(theory, ABSURD[seed]))
    ]
    plain, absurd = (audit.summary() for audit in audits)
    for figure in ("clean_accuracy", "robust_accuracy", "ladder", "budget"):
        assert absurd[figure] == plain[figure]
    assert absurd["clean_rejected"] == 1 and plain["robust_accuracy"] < plain["clean_accuracy"]
    assert not audits[1].passes.any() and audits[1].adversarial().empty
    assert audits[1].rows()["status"].equals(audits[0].rows()["status"])


def test_the_other_rules_still_bind_a_row_that_breaks_one():
    model, theory, threat, train, attacked = small_case(0, rows=60)
    audit = audit_of(model, theory, threat, train, attacked)
    grid, (broken, records) = audit.arena.grid, audit.best
    assert (broken & ~audit.passes).any() and audit.passes.any()
    assert (grid.broken(records) <= grid.broken(attacked.rows)).all()
    assert audit.adversarial()["source_row"].tolist() == attacked.source_rows[audit.passes].tolist()


def test_as_the_paper_counts_such_a_rule_stops_every_attack():
    model, theory, threat, *rows = small_case(0, rows=16)
    threat = replace(threat, paper_counting=True)
    assert audit_of(model, with_rules(theory, ABSURD[0]), threat, *rows).robust.all()


def test_with_a_goal_a_row_is_lost_only_when_the_goal_is_reached():
    audit = flows(4, Threat(share=0.5, target_class="0"), attacks=("pgd", "aware"))
    answers, labels, status = audit.prediction, audit.arena.labels, audit.rows()["status"]
    mistaken = (answers != labels) & (answers != 0)
    assert mistaken.any() and audit.best[0][mistaken].any()
    assert ((status == "wrong") == (answers == 0)).all()
    assert audit.results["pgd"].curve[0].accuracy == audit.ladder[0].share == (answers != 0).mean()
    train = traffic(4)[0].take(slice(10, None))
    alarms = audit.arena.model.predict(train.rows[train.labels == 0]) != 0
    found = audit.detection
    assert (found.before, found.under_attack) == ((answers != 0).mean(), (status == "held").mean())
    assert found.false_alarms == pytest.approx(alarms.mean())


def test_the_notice_names_the_classes_that_were_attacked():
    model, theory, threat, train, attacked = small_case(0)
    name, own = attacked.schema.classes[1], attacked.take(attacked.labels == 1)
    audit = audit_of(model, theory, replace(threat, source_class=name), train, own, ())
    said = [notice for notice in audit.notices if "test rows" in notice]
    assert said == [
        f'{len(own)} of the {audit.accuracy.rows} test rows were attacked, all from "{name}".'
    ]


def test_the_notice_calls_a_class_what_the_user_does():
    model, theory, threat, train, attacked = small_case(0)
    name, own = attacked.schema.classes[1], attacked.take(attacked.labels == 1)
    threat = replace(threat, source_class=name, class_names=((name, "fraud"),))
    assert 'all from "fraud".' in " ".join(audit_of(model, theory, threat, train, own, ()).notices)


def test_a_blank_that_the_rules_forbid_is_pointed_out():
    model, theory, _, *rows = small_case(0)
    threat = Threat((Limit("a", may_blank=True), Limit("b", may_blank=True)))
    theory = with_rules(replace(theory, entries=()), Box((Numbers("a", (), missing=True),)))
    notices = audit_of(model, theory, threat, *rows).notices
    assert 'The threat lets "a" be left blank, but the rules do not.' in notices


def test_columns_that_are_set_aside_leave_only_if_they_are_kept():
    audit = flows()
    assert not {"id", "euros"} & {*audit.adversarial(), *audit.rows()}
    kept = replace(audit, keep=("id",))
    for frame in kept.adversarial(), kept.rows():
        assert "euros" not in frame and len(frame)
        assert frame["id"].tolist() == [f"f{row - 1}" for row in frame["source_row"]]


def test_each_broken_row_has_its_least_cost_and_its_first_recipe():
    plain = flows(threat=Threat(share=0.3))
    recipes = find_recipes(plain.arena, *plain.best)
    audit = replace(plain, recipes=recipes, cheapest=find_cheapest(plain.arena, *plain.best))
    rows, broken = audit.rows().set_index("source_row"), audit.best[0]
    assert (rows["cost"].notna() == broken).all()
    assert (rows["cost"] <= plain.rows()["cost"].to_numpy())[broken].all()
    first = audit.summary()["recipes"][0]
    assert rows.index[rows["recipe"] == first["text"]].tolist() == first["rows"] != []
    assert audit.summary()["cost"][-1]["evaded"] == pytest.approx(1 - audit.robust.mean())


def test_the_exposure_adds_up_the_amounts_of_the_lost_rows():
    audit = flows(amounts="euros")
    rows = replace(audit, keep=("euros",)).rows()
    sums = rows.groupby("status")["euros"].sum()
    assert audit.summary()["exposure"] == {
        "column": "euros",
        "total": 2760,
        "before": sums.get("wrong", 0),
        "under_attack": sums.get("wrong", 0) + sums["broken"],
    }
    assert replace(audit, amounts="sent").exposure.total == audit.attacked.rows[:, 0].sum()
    for name, message in (("id", "not all its cells are numbers"), ("eur", 'no column "eur"')):
        with pytest.raises(DomconError, match=message):
            replace(audit, amounts=name).summary()


@pytest.mark.parametrize("classes", [2, 4])
def test_the_auc_is_scikit_learns(classes):
    model, train = trained("lr", classes), traffic(classes)[0]
    rows, labels = np.repeat(train.rows, 2, axis=0)[1:], np.repeat(train.labels, 2)[:-1]
    shares = model.probabilities(rows)
    expected = roc_auc_score(labels, shares[:, 1] if classes == 2 else shares, multi_class="ovr")
    assert area_under_curve(model, rows, labels) == pytest.approx(expected, abs=1e-5)


def test_the_figure_with_habits_is_that_of_brute_force_under_them():
    model, theory, threat, train, attacked = small_case(0)
    audit = audit_of(model, replace(theory, entries=()), threat, train, attacked)
    found = with_habits(audit, theory, train)
    stands = np.isinf(fewest_changes(audit.arena.with_theory(theory)))
    assert found.robust_accuracy == stands.mean() > audit.robust.mean()
    rejected = ~theory.check(train).valid
    assert found.rejected == rejected.mean()
    assert dict(found.rejected_by_class)["1"] == rejected[train.labels == 1].mean()


def test_what_an_attacker_gains_without_a_rule_is_what_brute_force_finds():
    model, theory, threat, train, attacked = small_case(0)
    audit = audit_of(model, theory, threat, train, attacked)
    gains = attacker_gains(audit, {entry.rule.id: [entry.rule] for entry in theory.entries})
    standing = audit.arena.take(audit.robust)
    for entry in theory.entries[:4]:
        rest = replace(theory, entries=tuple(one for one in theory.entries if one is not entry))
        assert gains[entry.rule.id] == np.isfinite(fewest_changes(standing.with_theory(rest))).sum()
    assert any(gains.values())
