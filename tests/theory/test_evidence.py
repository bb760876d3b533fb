import numpy as np
import pytest

from domcon_app.theory.evidence import Tally, evidence, nearest_rows, with_held_out
from domcon_app.theory.language import parse
from domcon_app.theory.theory import Entry, Evidence, Theory
from tests.build import table

DATA = table(
    {
        "flag": ["REJ", "REJ", "REJ", "SF", "SF", "S0", "SF", "SF"],
        "sent": [0, 0, 9, 50, 20, 0, None, 80],
        "total": [1, 7, 9, 40, 90, 3, 5, 82],
    }
)
BOX = parse("if flag = REJ then sent = 0", DATA.schema)
RELATION = parse("sent <= total", DATA.schema)


def test_a_box_counts_its_premise_chance_and_exceptions():
    assert evidence(BOX, DATA, DATA.take(np.arange(2))) == Evidence(3, 3 * 4 / 8, 1, (3,), 0)


def test_a_relation_counts_whole_rows_and_chance_under_shuffling():
    found = evidence(RELATION, DATA)
    assert (found.support, found.exception_rows, found.held_out) == (7, (4,), None)
    every_pairing = (DATA.rows[:, 1, None] > DATA.rows[:, 2]).mean()
    assert found.expected == pytest.approx(8 * every_pairing, rel=0.1)


def test_batches_add_up_to_the_whole():
    tally = Tally([BOX], DATA.schema)
    for rows in (np.arange(2), np.arange(2, 8)):
        tally.add(DATA.take(rows))
    assert tally.evidence() == [evidence(BOX, DATA)]


def test_held_out_violations_are_counted_for_near_rules_too():
    theory = Theory(DATA.schema, (Entry(RELATION, origin="near"), Entry(BOX)))
    counted = with_held_out(theory, DATA.take(np.arange(3, 8)))
    assert [entry.evidence.held_out for entry in counted.entries] == [1, 0]


def test_the_nearest_rows_keep_the_rule_by_the_least_margin():
    assert nearest_rows(RELATION, DATA, 3).tolist() == [2, 0, 7]
    assert nearest_rows(BOX, DATA, 2).tolist() == [0, 1]
