from dataclasses import replace

import numpy as np
import pytest

from domcon_app.adversary.threat import Limit, Threat
from domcon_app.common.errors import DomconError
from tests.build import table

# Class a holds the sizes 0..49 and class b 50..100.
TRAIN = table(
    {
        "size": range(101),
        "rate": [round(n / 100, 2) for n in range(101)],
        "flag": [n % 2 for n in range(101)],
        "colour": ["blue", "green"] * 25 + ["green", "red", "yellow"] * 17,
        "same": [7] * 101,
    },
    ["a"] * 50 + ["b"] * 51,
)


def reach_of(threat, row):
    return threat.reach(TRAIN, TRAIN.take([row]))


def ends(threat, row, name):
    reach, position = reach_of(threat, row), TRAIN.schema.index(name)
    return reach.low[0, position], reach.high[0, position]


@pytest.mark.parametrize(
    ("threat", "row", "name", "expected"),
    [
        (Threat(), 30, "size", (21, 39)),
        (Threat(full_range=True), 30, "size", (20, 40)),
        (Threat(full_range=True), 30, "rate", (0.2, 0.4)),
        (Threat(), 30, "flag", (0, 1)),
        (Threat(class_bounds=True), 45, "size", (36, 49)),
        (Threat(), 45, "size", (36, 54)),
        (Threat(share=None), 30, "size", (0, 100)),
        (Threat(scale=2), 30, "size", (11, 49)),
        (Threat(scale=0), 30, "size", (30, 30)),
        (Threat((Limit("size", change=3),), scale=2), 30, "size", (24, 36)),
        (Threat((Limit("size", "up"),)), 30, "size", (30, 39)),
        (Threat((Limit("size", "down"),)), 30, "size", (21, 30)),
        (Threat((Limit("size", "fixed"),)), 30, "size", (30, 30)),
        (Threat((Limit("size", low=25.5, high=33.5),)), 30, "size", (26, 33)),
        (Threat((Limit("size", high=10),)), 30, "size", (21, 30)),
        (Threat((Limit("size").with_change("50%"),)), 30, "size", (15, 45)),
        (Threat((Limit("size", own_share=0.5),)), 0, "size", (0, 0)),
        (Threat((Limit("size", "up").with_change("any"),)), 30, "size", (30, 100)),
        (Threat((Limit("rate"),), others="fixed"), 30, "size", (30, 30)),
        (Threat((Limit("size"),), others="fixed"), 30, "size", (21, 39)),
    ],
)
def test_a_number_moves_within_its_limits(threat, row, name, expected):
    assert ends(threat, row, name) == expected


@pytest.mark.parametrize(
    ("threat", "expected"),
    [
        (Threat(class_bounds=True), ["green", "red", "yellow"]),
        (Threat(), ["blue", "green", "red", "yellow"]),
        (Threat((Limit("colour", "up"),)), ["red", "yellow"]),
        (Threat((Limit("colour", "down"),)), ["blue", "green", "red"]),
        (Threat((Limit("colour", "fixed"),)), ["red"]),
        (Threat((Limit("colour", to=("blue",)),)), ["blue", "red"]),
    ],
)
def test_a_category_moves_within_its_limits(threat, expected):
    allowed = reach_of(threat, 51).allowed[3][0]
    assert np.array(TRAIN.schema["colour"].values)[allowed].tolist() == expected


def test_missing_cells_and_constant_columns_stay_put():
    attacked = replace(TRAIN.take([30]), rows=np.array([[np.nan, 0.3, 0, np.nan, 7]]))
    assert Threat().reach(TRAIN, attacked).movable.tolist() == [[False, True, True, False, False]]


def test_a_row_outside_its_class_may_move_towards_it_but_no_further_out():
    attacked = replace(TRAIN.take([70]), labels=np.array([0]))
    reach = Threat(class_bounds=True).reach(TRAIN, attacked)
    assert (reach.low[0, 0], reach.high[0, 0]) == (61, 70)


def test_a_class_with_no_training_rows_cannot_move():
    assert (
        not Threat(class_bounds=True)
        .reach(TRAIN.take(np.arange(50)), TRAIN.take([70]))
        .movable.any()
    )


def test_a_larger_budget_reaches_all_that_a_smaller_one_does():
    small, large = (Threat(scale=scale).reach(TRAIN, TRAIN) for scale in (0.5, 2))
    assert (large.low <= small.low).all() and (small.high <= large.high).all()
    assert (large.high > small.high).any()


def test_limits_are_replaced_by_name_and_default_ones_dropped():
    threat = Threat().with_limits(Limit("size", "up"), Limit("rate", "fixed"))
    assert threat.with_limits(Limit("size")).limits == (Limit("rate", "fixed"),)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Limit("size", change=-1), 'change of "size" must be a number from 0 up, not -1'),
        (lambda: Limit("size", change=float("nan")), "must be a number"),
        (lambda: Limit("size", low=5, high=2), '"size", 5, is above its highest, 2'),
        (lambda: Limit("size", low=float("nan")), "Leave it empty"),
        (lambda: Limit("size", "sideways"), "free, fixed, up or down"),
        (lambda: Threat(share=-0.1), "share of its range"),
        (lambda: Threat(scale=float("inf")), "scale of the budget"),
        (lambda: Threat(max_features=-1), "most features"),
        (lambda: Threat(max_categories=1.5), "whole number"),
        (lambda: Threat(source_class="a", target_class="a"), "two different classes"),
        (lambda: Threat((Limit("size", "up"), Limit("size", "down"))), "has 2 limits"),
        (lambda: reach_of(Threat((Limit("sise", "up"),)), 0), 'no feature "sise"'),
        (lambda: reach_of(Threat((Limit("colour", low=1),)), 0), "no lowest or highest"),
        (lambda: Threat().reach(TRAIN, replace(TRAIN, labels=None)), "label column"),
    ],
)
def test_a_threat_that_makes_no_sense_is_refused(make, message):
    with pytest.raises(DomconError, match=message):
        make()


def test_bounds_hold_for_categories_that_are_numbers():
    train = table({"rooms": ["1", "2", "3", "4"]}, "aaaa")
    reach = Threat((Limit("rooms", low=2, high=3),)).reach(train, train.take([3]))
    assert reach.allowed[0].tolist() == [[False, True, True, True]]


def test_by_default_a_number_costs_its_share_of_the_usual_range_and_a_category_one():
    record = np.array([[79, 0.3, 0, 0, 7]])
    assert reach_of(Threat(), 31).cost(record) == pytest.approx(48 / 98 + 0.01 / 0.98 + 1 + 1)
    limits = Limit("size", cost=2), Limit("rate", may_blank=True, blank_cost=5)
    record[0, 1] = np.nan
    assert reach_of(Threat(limits), 31).cost(record) == pytest.approx(96 + 5 + 1 + 1)


def test_classes_go_by_their_names_and_several_can_be_attacked():
    schema, labels = table({"x": range(4)}, "0123").schema, np.arange(4)
    names = (("0", "normal"), ("1", "dos"))
    threat = Threat(source_class=["dos", "3"], target_class="normal", class_names=names)
    assert threat.attacks(schema, labels).tolist() == [False, True, False, True]
    assert threat.goal(schema) == 0
    assert Threat(target_class="2").attacks(schema, labels).tolist() == [True, True, False, True]


def test_a_threat_is_fitted_to_another_table():
    limits, tie = (Limit("size", "up"), Limit("gone", "up")), "change(gone) <= change(size)"
    threat = Threat(limits, source_class=("a", "z"), target_class="y", ties=(tie,))
    assert threat.fitted(TRAIN.schema) == Threat(limits[:1], source_class="a")


def test_progress_is_heard_for_each_feature():
    shares = []
    Threat().reach(TRAIN, TRAIN, lambda done, _: shares.append(done))
    assert len(set(shares)) == len(TRAIN.schema)
