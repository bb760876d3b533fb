"""The formula search on tables whose formulas are known, and on tables that have none."""

from dataclasses import replace

import numpy as np
import pytest

from domcon_app.data.load import load
from domcon_app.data.source import ReadOptions, Source
from domcon_app.theory.language import parse, sentence
from domcon_app.theory.learners import batches, formulas, learn, learn_batches
from domcon_app.theory.learners.formulas import find_formulas
from domcon_app.theory.learners.tuning import Tuning
from tests.build import table
from tests.theory.learners.planted_formulas import FORMULAS, planted, raw

pytestmark = pytest.mark.filterwarnings("error")

RATIO = "y = 100 * sent / (sent + received)"


def found(data):
    return [sentence(formula, data.schema) for formula in find_formulas(data)]


def inputs(*names, rows=500):
    columns = raw(rows, np.random.default_rng(0))
    return {name: columns[name].round(2) for name in names}


@pytest.mark.parametrize("text", FORMULAS)
def test_each_family_is_found_in_its_simplest_form(text):
    data = planted(text)
    formulas = find_formulas(data)
    assert "; ".join(sentence(formula, data.schema) for formula in formulas) == text
    for formula in formulas:
        assert parse(sentence(formula, data.schema), data.schema).id == formula.id
        assert not formula.broken(data.schema, data.rows).any()


@pytest.mark.parametrize("text", [RATIO, "y = sent + received + lost", "y = max(sent, received)"])
@pytest.mark.parametrize("options", [{"exceptions": 0.045}, {"gaps": 0.1}, {"rows": 40}])
def test_exceptions_gaps_and_few_rows_do_not_hide_a_formula(text, options):
    assert found(planted(text, **options)) == [text]


def test_too_many_exceptions_or_shuffled_columns_give_none():
    assert found(planted(RATIO, exceptions=0.12)) == []
    data = planted("y = price * count")
    assert found(replace(data, rows=np.random.default_rng(0).permuted(data.rows, axis=0))) == []


def test_columns_that_only_go_closely_together_give_none():
    rng = np.random.default_rng(0)
    radius, count = rng.uniform(5, 30, 1000).round(2), rng.poisson(9, 1000)
    columns = {
        "radius": radius,
        "area": (np.pi * radius**2 * rng.normal(1, 0.004, 1000)).round(1),
        "count": count,
        "good": count - (rng.random(1000) < 0.03) * (count > 0),
    }
    assert found(table(columns)) == []


def test_each_is_solved_for_its_derived_column_wherever_that_stands():
    c = inputs("sent", "count", "price")
    area = c["sent"] * c["count"]
    derived = {"density": (c["price"] / area).round(7), "mean": (c["sent"] / c["count"]).round(2)}
    assert found(table({**derived, "area": area, **c, "again": c["sent"]})) == [
        "density = price / area",
        "mean = sent / count",
        "area = sent * count",
        "again = sent",
    ]


def test_a_constant_that_stands_for_a_column_is_spelt_out():
    c = inputs("price", "fee", rows=2000)
    c["tax"] = np.where(np.arange(2000) % 100 == 0, np.arange(2000) % 3, 0.5)
    assert found(table({**c, "total": sum(c.values()).round(2)})) == ["total = price + fee + tax"]


def test_a_percentage_that_was_read_as_a_category_is_still_a_factor():
    c, off = inputs("price"), np.random.default_rng(0).choice([0, 5, 10, 25], 500)
    columns = {**c, "off": off.astype(str), "net": (c["price"] * (1 - off / 100)).round(2)}
    assert found(table(columns)) == ["net = price * (100 - off) / 100"]


def test_a_weighted_mean_of_like_numbers_is_not_taken_for_a_product():
    rng = np.random.default_rng(0)
    low = rng.normal(78, 9, 800).round()
    high = (low + rng.normal(50, 9, 800)).round()
    columns = {"low": low, "high": high, "mean": ((high + 2 * low) / 3).round(1)}
    assert found(table(columns)) == ["mean = (2 * low + high) / 3"]


def test_a_span_is_told_from_a_total_by_where_its_columns_stand():
    a, b = inputs("sent", "received").values()
    assert found(table({"start": a, "end": a + b, "span": b})) == ["span = end - start"]
    assert found(table({"all": a + b, "a": a, "b": b})) == ["all = a + b"]


def test_two_means_of_the_same_marks_are_each_made_from_the_marks():
    rng = np.random.default_rng(0)
    a, b, c, d = (rng.normal(65, 10, 400) + rng.normal(0, 6, (4, 400))).round()
    means = {"final": 0.5 * a + 0.2 * b + 0.3 * c, "mean": (a + b + c + d) / 4}
    columns = {"a": a, "b": b, "c": c, "d": d} | {name: own.round(1) for name, own in means.items()}
    assert found(table(columns)) == [
        "final = 0.5 * a + 0.2 * b + 0.3 * c",
        "mean = (a + b + c + d) / 4",
    ]


def test_a_whole_divisor_is_preferred_to_a_factor_that_also_fits():
    pieces = np.random.default_rng(0).integers(1, 200, 500)
    columns = {"pieces": pieces, "cartons": np.ceil(pieces / 12)}
    assert found(table(columns)) == ["cartons = ceil(pieces / 12)"]


def test_a_wide_table_is_searched_among_related_columns(monkeypatch):
    monkeypatch.setattr(formulas, "TUNING", Tuning(formula_columns=16))
    noise = {f"n{n}": own for n, own in enumerate(np.random.default_rng(1).random((20, 500)))}
    c = inputs("sent", "count")
    assert found(table({**noise, **c, "y": (c["sent"] / c["count"]).round(2)})) == [
        "y = sent / count"
    ]


def test_one_with_exceptions_is_listed_with_them_and_rejects_no_row():
    data = planted(RATIO, exceptions=0.03)
    theory = learn(data)
    (formula,) = theory.near_formulas
    entry = theory.by_id[formula.id]
    assert (sentence(formula, theory.schema), entry.grade, entry.enforced) == (RATIO, "law", False)
    assert 25 <= entry.evidence.exceptions <= 30
    assert theory.check(data).valid.all()


def test_no_threshold_or_inequality_repeats_a_formula():
    c = inputs("sent", "count", rows=2000)
    theory = learn(table({**c, "total": c["sent"] * c["count"]}))
    said = [sentence(e.rule, theory.schema) for e in theory.entries if e.rule.features[1:]]
    assert said == ["total = sent * count"]


def test_gaps_that_a_result_shares_with_its_input_are_a_law_beside_the_formula():
    c = inputs("price", "count", rows=1000)
    c["price"][::10] = np.nan
    theory = learn(table({**c, "total": (c["price"] * c["count"]).round(2)}))
    later = {"price": [None, 2.5, None], "count": [4, 4, 4], "total": [None, None, 10.5]}
    assert theory.check(table(later)).valid.tolist() == [True, False, False]


def test_rows_in_batches_give_the_formula_with_its_evidence_from_all(monkeypatch):
    monkeypatch.setattr(batches, "TUNING", Tuning(sample_rows=400))
    parts = [planted(RATIO, 500, seed, exceptions=0.02 * (seed == 2)) for seed in range(3)]
    entry = learn_batches(lambda progress: parts).entries[0]
    assert (sentence(entry.rule, parts[0].schema), entry.evidence.support) == (RATIO, 1500)
    assert entry.evidence.exceptions == entry.rule.broken(parts[2].schema, parts[2].rows).sum() > 5


def test_a_real_table(real_data):
    file = str(real_data / "laws" / "taxi-trips.csv.gz")
    data = load(Source((file,), None, ReadOptions(label="color")))
    formulas = find_formulas(data.take(np.random.default_rng(0).permutation(len(data))))
    assert [(one.defines, len(one.right.features)) for one in formulas] == [
        ("total_amount", 7),
        ("total_amount", 6),
    ]


def test_no_input_is_put_in_only_to_cancel():
    rng = np.random.default_rng(0)
    big, small, count = (
        rng.integers(*ends, 1000) for ends in ((10**4, 10**5), (1, 20), (200, 260))
    )
    alike = {
        name: big + rng.integers(0, spread, 1000)
        for name, spread in zip("abc", (9, 20, 30), strict=True)
    }
    data = table({**alike, "d": small, "e": count, "y": ((alike["a"] + small) / count).round(5)})
    formulas = find_formulas(data)
    assert formulas
    for formula in formulas:
        for name in formula.right.features:
            rows = data.rows.copy()
            rows[:, data.schema.index(name)] = np.roll(rows[:, data.schema.index(name)], 1)
            assert formula.broken(data.schema, rows).any(), sentence(formula, data.schema)
