from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import betabinom

from domcon_app.theory.drift import monitor
from domcon_app.theory.language import parse, why
from domcon_app.theory.theory import UNMEASURED, Entry, Evidence, Provenance
from tests.build import table
from tests.rules import theory_of

SCHEMA = table({f"x{at}": [0, 9] for at in range(10)}).schema
LAWS = theory_of(
    *(f"{name} >= 0" for name in SCHEMA.names),
    schema=SCHEMA,
    provenance=Provenance(rows=5000, expected_rejected=0.01),
)
THEORY = replace(
    LAWS, entries=tuple(replace(e, origin="learned", grade="habit") for e in LAWS.entries)
)


def later(seed, rows=5000):
    """Rows that break each rule at the share that the theory expects."""
    broken = np.random.default_rng(seed).random((10, rows)) < 0.001
    return table(dict(zip(SCHEMA.names, -1.0 * broken, strict=True)))


def test_a_table_like_the_first_raises_next_to_no_alarm():
    drifts = [monitor(THEORY, later(seed)).habits for seed in range(40)]
    assert sum(drift.alarm for drift in drifts) <= 1
    assert np.mean([drift.shares > drift.high for drift in drifts]) <= 0.025
    assert drifts[0].verdict.startswith("No sign of drift") and drifts[0].onset is None


def test_the_band_is_the_beta_binomial_interval():
    drift = monitor(THEORY, later(0, 100_000))
    low, high = betabinom.ppf([0.025, 0.975], 1000, 25.5, 2475.5) / 1000
    assert set(drift.habits.low) == {low} and set(drift.habits.high) == {high}
    mean = np.average(drift.habits.shares, weights=np.diff(drift.edges))
    assert mean == pytest.approx(drift.habits.share)


def test_drift_is_placed_and_its_rule_named():
    data = later(1)
    data.rows[3000::5, 4] = -1
    drift = monitor(THEORY, data).habits
    assert drift.alarm and abs(drift.onset - 3000) < 30
    (rule,) = (rule for rule in drift.rules if rule.excessive)
    assert rule is drift.rules[0] and rule.rule.features == ("x4",)
    assert rule.count == (data.rows[:, 4] < 0).sum() and rule.expected == pytest.approx(5)
    assert "has drifted" in drift.verdict and f"row {drift.onset:,}" in drift.verdict


def test_a_burst_is_found_though_the_overall_share_is_usual():
    data = later(2)
    data.rows[2500:2510, :][np.eye(10, dtype=bool)] = -1
    drift = monitor(THEORY, data)
    assert drift.drifted and "Rows 2,501 to 2,550" in drift.habits.verdict


def test_the_known_exceptions_of_an_accepted_rule_are_no_drift():
    known = replace(THEORY.entries[0], evidence=Evidence(exceptions=500), verdict="accepted")
    data = later(3)
    data.rows[::10, 0] = -1
    assert not monitor(replace(THEORY, entries=(known, *THEORY.entries[1:])), data).drifted
    assert monitor(THEORY, data).drifted


SUM = Entry(parse("x0 = x8 + x9", SCHEMA), Evidence(5000, exceptions=150), "near")


def with_exceptions(rows, entry=SUM):
    """The laws and a formula, on a table where these rows break the formula alone."""
    data = later(5)
    data.rows[:, [0, 8, 9]] = 0
    data.rows[rows, 0] = 1
    return replace(LAWS, entries=(*LAWS.entries, entry), accepted_only=True), data


@pytest.mark.parametrize("note", ["", "Kept"])
def test_a_formula_that_is_broken_far_beyond_its_exceptions_is_bad_data(note):
    drift = monitor(*with_exceptions(slice(3500, None), replace(SUM, note=note)))
    assert drift.alarm and drift.formulas.verdict.startswith("Bad data or forgery: 1,500 of")
    (rule,) = drift.formulas.rules
    assert rule.excessive and rule.expected == pytest.approx(150) and drift.formulas.onset == 3501


@pytest.mark.parametrize("rows", [slice(None, None, 33), slice(4000, None, 6)])
def test_a_formulas_usual_exceptions_are_no_bad_data_even_in_a_run(rows):
    drift = monitor(*with_exceptions(rows))
    assert drift.formulas.count > 150 and not drift.alarm


def test_a_formulas_exceptions_hide_no_broken_law():
    theory, data = with_exceptions(slice(None, None, 33))
    data.rows[2500:2510, 1:6][np.tile(np.eye(5, dtype=bool), (2, 1))] = -1
    drift = monitor(theory, data)
    assert drift.laws.alarm and "Rows 2,501 to 2,550" in drift.laws.verdict
    assert drift.laws.count == monitor(LAWS, data).laws.count and not drift.formulas.alarm


@pytest.mark.parametrize("change", [{"verdict": "rejected"}, {"evidence": UNMEASURED}])
def test_a_formula_that_is_rejected_or_was_never_counted_is_not_watched(change):
    drift = monitor(*with_exceptions(slice(None), replace(SUM, **change)))
    assert not drift.alarm and not drift.formulas.verdict


def test_forged_rows_break_laws_and_are_no_drift():
    theory = replace(THEORY, entries=(LAWS.entries[0], *THEORY.entries[1:]))
    data = later(4)
    data.rows[::10, :3] = -1
    drift = monitor(theory, data)
    assert drift.laws.verdict.startswith("Bad data or forgery") and not drift.drifted
    assert drift.laws.count == (data.rows[:, 0] < 0).sum() == len(data) - drift.habits.rows
    assert [rule.rule.features for rule in drift.laws.rules] == [("x0",)]


def test_another_mix_of_classes_is_no_drift_but_a_change_within_a_class_is():
    by_class = ("attack", 95_000, 0.0), ("benign", 5_000, 0.04)
    origin = Provenance(rows=100_000, expected_rejected=0.002, class_rejected=by_class)
    theory = replace(THEORY, provenance=origin)
    data = later(0)
    data.rows[:] = -1.0 * (np.random.default_rng(0).random(data.rows.shape) < 0.004)

    def all_of(name):
        schema = replace(data.schema, label="label", classes=(name,))
        return replace(data, schema=schema, labels=np.zeros(len(data), int))

    benign, unlabelled = monitor(theory, all_of("benign")), monitor(theory, data)
    assert not benign.drifted and "about 4.0%" in benign.habits.verdict
    assert not unlabelled.drifted and "up to 4.0%" in unlabelled.habits.verdict
    assert monitor(theory, all_of("attack")).drifted
    assert monitor(replace(theory, provenance=replace(origin, class_rejected=())), data).drifted


@pytest.mark.parametrize("rows", [0, 1, 7])
def test_tiny_tables(rows):
    drift = monitor(THEORY, later(0, 7).take(np.arange(rows)))
    assert drift.edges[-1] == rows and not drift.drifted and drift.habits.share == 0


@pytest.mark.parametrize(
    ("text", "row", "expected"),
    [
        ("if flag = REJ then sent = 0", 0, "flag is REJ and sent is 120"),
        ("flag in {REJ}", 1, 'flag is "a b", which is not a known value'),
        ("sent is a whole number", 1, "sent is 0.5, which is not a whole number"),
        ("total is not missing", 1, "total is missing"),
        ("sent <= total", 0, "sent is 120 and total is 119.9: off by 0.1"),
    ],
)
def test_why_gives_the_rows_own_values(text, row, expected):
    data = table({"flag": ["REJ", "a b"], "sent": [120, 0.5], "total": [119.9, None]})
    assert why(parse(text, data.schema), data, row) == expected
