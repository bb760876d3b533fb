"""Formulas: what breaks one, how derived features follow, and what repair makes of them."""

import random
from dataclasses import replace

import numpy as np
import pytest

from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Feature, Schema
from domcon_app.formats.theory_file import theory_from_text, theory_text
from domcon_app.theory.diff import diff
from domcon_app.theory.evidence import evidence
from domcon_app.theory.language import parse, sentence, why
from domcon_app.theory.reach import Reach
from domcon_app.theory.solve.explain import explain
from domcon_app.theory.solve.nearest import repair
from domcon_app.theory.solve.query import can_exist, implies, lint
from domcon_app.theory.solve.result import Status
from domcon_app.theory.theory import Entry, Theory
from domcon_app.theory.verdicts import Ruling, apply_rulings
from tests.rules import random_case, random_formula

NAN = np.nan
FLOWS = Schema(
    (
        Feature("size", "integer", high=9000, typical=500),
        Feature("packets", "integer", high=50, typical=4),
        Feature("time", "real", high=60, decimals=2, typical=1),
        Feature("mean", "integer", high=1500),
        Feature("rate", "real", high=1e4, decimals=3),
        Feature("term", "categorical", ("36", "60")),
    )
)
MEAN, RATE = "mean = size / packets", "rate = mean / time"


def flows(*texts, **fields):
    return Theory(FLOWS, tuple(Entry(parse(text, FLOWS), **fields) for text in texts))


def rows(*cells):
    plain = {"size": 100, "packets": 4, "time": 2, "mean": 25, "rate": 12.5, "term": 0}
    return np.array([list((plain | own).values()) for own in cells], dtype=float)


@pytest.mark.parametrize(
    ("text", "passing", "breaking"),
    [
        (MEAN, [{"size": 101}, {"size": 102}, {"packets": 0}, {"size": NAN}], [{"size": 103}]),
        (
            "mean = round(size / packets)",
            [{"size": 102}, {"size": 102, "mean": 26}],
            [{"size": 102, "mean": 24}, {"size": 102, "mean": 27}, {"size": 101, "mean": 26}],
        ),
        ("mean = floor(size / packets)", [{"size": 103}], [{"size": 104}, {"size": 99}]),
        (RATE, [{"time": 0.01, "rate": 4000}, {"rate": 12.52}], [{"rate": 12.54}]),
        ("time = size / packets", [{"size": 5, "packets": 11, "time": 0.46}], [{"time": 25.01}]),
        (RATE + " within 1%", [{"rate": 12.62}], [{"rate": 12.63}, {"time": 0.01, "rate": 4000}]),
        (RATE + " within 0.5", [{"rate": 13}], [{"rate": 13.001}]),
        (
            MEAN + ", or 0 where undefined",
            [{"packets": 0, "mean": 0}, {"packets": NAN}, {"packets": 0, "mean": NAN}],
            [{"packets": 0}],
        ),
        (MEAN + ", or missing where undefined", [{"packets": 0, "mean": NAN}], [{"packets": 0}]),
        ("rate = log(size)", [{"size": 0}, {"size": -1}, {"size": 1, "rate": 0}], [{}]),
        ("if term = 60 then size >= 30 * packets", [{}, {"term": NAN}], [{"term": 1}]),
        ("size = term * packets", [{"size": 144}, {"size": 240, "term": 1}], [{"size": 240}]),
        ("time < rate / 5", [{"time": 2.49}], [{"time": 2.5}]),
    ],
)
def test_what_breaks_a_formula(text, passing, breaking):
    broken = parse(text, FLOWS).broken(FLOWS, rows(*passing, *breaking))
    assert broken.tolist() == [False] * len(passing) + [True] * len(breaking)


def test_the_verdict_does_not_hang_on_the_other_tables_precision():
    finer = Schema(tuple(replace(one, decimals=6) for one in FLOWS.features))
    assert not parse(RATE, FLOWS).broken(finer, rows({"rate": 12.52}))[0]
    assert parse(RATE, finer).broken(FLOWS, rows({"rate": 12.52}))[0]


def test_derived_features_follow_in_order_and_rounded():
    derived, origin = flows(RATE, MEAN).grid(FLOWS).derived, rows({"rate": 12.52}, {"rate": 12.52})
    records = rows({"size": 1003, "time": 3}, {"term": 1, "mean": 7})
    expected = rows(
        {"size": 1003, "time": 3, "mean": 251, "rate": 83.667}, {"term": 1, "rate": 12.52}
    )
    np.testing.assert_array_equal(derived.work_out(origin, records).records, expected)
    assert derived.kept(origin, expected).all() and not derived.kept(origin, records).any()
    assert derived.sources("rate") == ("packets", "size", "time")


def test_a_formula_binds_only_rows_that_keep_it_and_a_gap_stays_a_gap():
    near = flows(MEAN, origin="near").grid(FLOWS)
    origin, records = rows({}, {"mean": 99}, {"mean": NAN}), rows(*[{"size": 200, "mean": 1}] * 3)
    np.testing.assert_array_equal(
        near.derived.work_out(origin, records).records[:, 3], [50, 1, NAN]
    )
    assert near.valid(records).all()


def test_a_divisor_may_become_zero_only_where_the_formula_says_what_then():
    origin, records = rows({}), rows({"packets": 0})
    assert not flows(MEAN).grid(FLOWS).derived.kept(origin, records)[0]
    told = flows(MEAN + ", or -1 where undefined").grid(FLOWS).derived
    assert told.work_out(origin, records).records[0, 3] == -1


@pytest.mark.parametrize(("within", "expected"), [("10%", 26), ("1", 25.5)])
def test_a_real_row_keeps_its_own_offset_from_a_loose_formula(within, expected):
    derived = flows(f"{RATE} within {within}").grid(FLOWS).derived
    assert derived.work_out(rows({"rate": 13}), rows({"time": 1})).records[0, 4] == expected


def test_a_column_that_spans_many_digits_keeps_those_of_its_small_values():
    wide = Schema(tuple(replace(one, high=3e6) for one in FLOWS.features))
    followed = flows(RATE).grid(wide).derived.work_out(rows({}), rows({"time": 750})).records
    assert followed[0, 4] == 0.033333


def test_gradients_flow_through_the_formulas():
    derived, row = flows(RATE, MEAN).grid(FLOWS).derived, rows({})
    gradient = derived.pull_back(row, derived.work_out(row, row).following, np.eye(6)[[4]])
    np.testing.assert_allclose(gradient, [[1 / 8, -100 / 32, -25 / 4, 0, 0, 0]])


def test_a_formula_that_is_turned_round_rejects_the_same_rows_and_takes_the_old_ones_place():
    theory = flows(MEAN)
    turned = theory.enforced[0].turned("size")
    after = apply_rulings(theory, [Ruling(turned, "accepted", written=True)])
    assert [sentence(rule, FLOWS) for rule in after.enforced] == [MEAN + ", solved for size"]
    assert turned.broken(FLOWS, rows({"size": 101}, {"size": 103})).tolist() == [False, True]
    assert after.grid(FLOWS).derived.work_out(rows({}), rows({"mean": 30})).records[0, 0] == 120


def test_the_experts_formula_switches_off_a_learned_one_for_the_same_feature():
    own = parse(MEAN + " within 5%", FLOWS)
    after = apply_rulings(flows(MEAN), [Ruling(own, "accepted", written=True)])
    assert after.enforced == after.grid(FLOWS).derived.formulas == (own,)
    assert len(diff(flows(MEAN), flows(MEAN + " within 5%")).adjusted) == 1


def test_evidence_is_counted_where_there_are_rows():
    data = Dataset("t", FLOWS, rows({}, {"mean": 9}, {"size": NAN}), np.array([1, 2, 3]))
    theory = flows(MEAN, origin="written")
    assert not theory.entries[0].evidence.measured
    found = evidence(theory.enforced[0], data)
    assert (found.measured, found.support, found.exception_rows) == (True, 2, (2,))
    assert why(theory.enforced[0], data, 1).endswith("the formula gives 25")


@pytest.mark.parametrize(
    ("text", "cells", "value"),
    [
        (MEAN, {"size": 634, "packets": 3}, "211.33"),
        (RATE, {"time": 3}, "8.33333"),
        (MEAN + " within 0", {"size": 75001, "packets": 3000}, "25.0003"),
    ],
)
def test_a_reason_rounds_the_formulas_value_but_not_to_the_cell(text, cells, value):
    data = Dataset("t", FLOWS, rows(cells), np.array([1]))
    assert why(parse(text, FLOWS), data, 0).endswith(f"the formula gives {value}")


@pytest.mark.parametrize(
    ("texts", "broken", "repaired"),
    [
        ([MEAN], {"mean": 99}, {}),
        ([MEAN, RATE], {"mean": 99}, {}),
        ([MEAN, RATE, "packets >= 1"], {"packets": -3}, {}),
        ([MEAN, "mean is not missing"], {"mean": NAN}, {}),
        ([MEAN, "time <= 5"], {"mean": 99, "time": 9}, {"time": 5}),
        ([MEAN, "mean <= 20", "packets <= 4"], {}, {"size": 80, "mean": 20}),
        (["if term = 36 then size >= 30 * packets"], {}, {"size": 120}),
    ],
)
def test_repair_mends_a_row_under_formulas(texts, broken, repaired):
    row = rows(broken)
    found = repair(flows(*texts).grid(FLOWS), row, Reach.anywhere(FLOWS, row))
    np.testing.assert_array_equal(found.records, rows(repaired))
    assert found.status[0] == Status.PROJECTED


@pytest.mark.parametrize("effort", [0, 50, None])
def test_an_attackers_proposals_all_come_back_valid_with_their_formulas_kept(effort):
    rules = MEAN, RATE, "mean <= 60", "if rate > 20 then term = 60", "size >= 20 * packets"
    grid, rng = flows(*rules).grid(FLOWS), np.random.default_rng(0)
    origin = rows(*[{}] * 40)
    low = np.broadcast_to([0, 1, 0.01, 0, 0, 0], origin.shape)
    movable = np.broadcast_to(~grid.derived.mask, origin.shape)
    reach = replace(Reach.anywhere(FLOWS, origin), movable=movable, low=low, derived=grid.derived)
    proposals = reach.snap(origin * rng.uniform(0.2, 4, origin.shape))
    found = repair(grid, proposals, reach, effort=effort)
    assert (~grid.valid(proposals)).sum() > 20 and found.valid.all()
    assert grid.valid(found.records).all() and reach.contains(found.records).all()
    assert (found.records[:, 0] != 100).mean() > 0.7


@pytest.mark.parametrize("effort", [0, None])
@pytest.mark.parametrize("rule", ["size >= 200", "size <= packets", "size = packets ^ 2"])
def test_a_waived_rule_does_not_bind_but_the_others_do(rule, effort):
    grid, origin = flows(rule, "time <= 5", "rate <= 3 * size").grid(FLOWS), rows({}, {})
    waived = grid.broken(origin)
    proposals = rows({"time": 9}, {"size": 150})
    found = repair(grid, proposals, Reach.anywhere(FLOWS, origin), effort=effort, waived=waived)
    np.testing.assert_array_equal(found.records, rows({"time": 5}, {"size": 150}))


def test_questions_respect_formulas():
    theory = flows(MEAN, "packets >= 1", "packets >= 0")
    assert can_exist(theory, {"size": 90, "packets": 3}).example["mean"] == 30
    example = can_exist(theory, {"mean": 30, "packets": 3}).example
    assert abs(example["size"] / 3 - 30) <= 0.5
    assert can_exist(theory, {"size": 90, "packets": 3, "mean": 5}).rules == theory.enforced[:1]
    assert implies(theory, parse(MEAN + ", solved for size", FLOWS)).holds
    assert implies(theory, parse(RATE, FLOWS)).holds is False
    assert [finding.rule for finding in lint(theory)] == [theory.enforced[2]]


@pytest.mark.parametrize("seed", range(8))
def test_any_formulas_are_saved_followed_and_repaired_soundly(seed):
    theory, data = random_case(seed, rules=3, rows=20)
    rng = random.Random(seed)
    formulas = {one.id: Entry(one) for one in (random_formula(rng, theory.schema) for _ in "abc")}
    theory = replace(theory, entries=(*theory.entries, *formulas.values()))
    assert theory_from_text(theory_text(theory)) == theory
    grid, origin = theory.grid(data.schema), data.rows
    anywhere = Reach.anywhere(data.schema, origin)
    found = repair(grid, origin, anywhere, effort=20)
    assert (grid.valid(found.records) == found.valid).all()
    np.testing.assert_array_equal(found.records[~found.valid], origin[~found.valid])
    explain(grid, origin[0], found.records[0], anywhere.take([0]))
    assert grid.derived.kept(origin, origin).all()
    reach, waived = replace(anywhere, derived=grid.derived), grid.broken(origin)
    found = repair(grid, reach.snap(origin[::-1]), reach, effort=0, waived=waived)
    assert found.valid.all()
    assert (grid.valid(found.records, waived) & reach.contains(found.records)).all()
