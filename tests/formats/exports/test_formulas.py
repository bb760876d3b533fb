"""Formulas get the verdict of `check` in every export that has arithmetic."""

import random
from dataclasses import replace

import numpy as np
import pandas as pd

from domcon_app.data.frames import frame_like, to_frame
from domcon_app.data.schema import Feature, Schema
from domcon_app.formats.exports import export
from domcon_app.formats.exports.reading import UNREADABLE
from domcon_app.formats.exports.sql.spark import spark_expressions
from domcon_app.theory.expression import FUNCTIONS, call, column, constant
from domcon_app.theory.rule import Categories, Formula
from domcon_app.theory.theory import Entry, Theory
from tests.formats.exports.consumers import (
    every_guard,
    expected,
    exported,
    quick_guards,
    z3_verdicts,
)
from tests.rules import theory_of

SCHEMA = Schema(
    (
        Feature("a", "integer", low=-9.0, high=1000.0),
        Feature("b", "real", low=-9.0, high=9.0, decimals=2),
        Feature("y", "real", low=-9.0, high=9.0, decimals=1),
        Feature("term", "categorical", ("2", "36")),
        Feature("kind", "categorical", ("p", "q")),
    )
)
WRITTEN = (
    "y = round(b / a)",
    "y = a / b, or 0 where undefined",
    "if b > 0 then y = (a + term - 1) / b within 1%",
    "y = a * (b / 1200) / (1 - (1 + b / 1200) ^ -term)",
    "if kind = p then y >= 2 * min(a, b) - max(a, 1, b)",
    "y = floor(log10(a))",
    "y < sqrt(abs(b) + a) + ceil(b) ^ 2",
    "y = log(a) - exp(-b) within 0.5",
)


def random_expression(rng, depth, functions):
    if not depth or rng.random() < 0.15:
        leaves = [*map(column, ("a", "b", "term")), *map(constant, (2, -1, 0.5, 0))]
        return rng.choices(leaves, (5, 5, 2, 1, 1, 1, 0.2))[0]
    a, b = (random_expression(rng, depth - 1, functions) for _ in range(2))
    name = rng.choice(functions)
    called = call(name, a, b) if name in ("min", "max") else call(name, a)
    return rng.choice([a + b, a - b, a * b, a / b, a ** rng.choice([2, -1, 3]), called, called])


def random_formulas(seed, count, functions=FUNCTIONS):
    rng, formulas = random.Random(seed), []
    for _ in range(count):
        op, when = rng.choice(["=", "=", "<=", ">"]), (Categories("kind", ("p",)),)
        formula = Formula(
            column("y"),
            op,
            random_expression(rng, 3, functions),
            when * (rng.random() < 0.3),
            percent=rng.choice([0, 0, 1]),
            otherwise=rng.choice([None, 0.0, "missing"]) if op == "=" else None,
        )
        formulas.append(formula.to_rounding(SCHEMA) if op == "=" else formula)
    return formulas


def rows_near(formulas, count):
    """Each formula gets rows on it, just beside it and far from it, with zeros and gaps."""
    rng = np.random.default_rng(0)
    size = len(formulas) * count
    frame = pd.DataFrame(
        {
            "a": rng.choice([0, 0, 1, 2, 3, -4, 7, 10, 1000, np.nan], size),
            "b": rng.choice([0, 0.01, 0.5, -0.5, 1, 2.5, -3, 4.37, 7.99, np.nan], size),
            "y": 0.0,
            "term": rng.choice(np.array(["2", "2", "36", "3", None]), size),
            "kind": rng.choice(np.array(["p", "p", "q", None]), size),
        }
    )
    data = frame_like(frame, SCHEMA)
    values = np.array([one.right.on(data.schema, data.rows) for one in formulas])
    own = np.nan_to_num(values[np.arange(size) % len(formulas), np.arange(size)]).clip(-1e6, 1e6)
    off = rng.choice([0, 0, 0, 0.1, -0.1, 1, np.nan], size)
    return frame_like(frame.assign(y=(own + off).round(1)), SCHEMA)


def case(formulas, count=12):
    unique = {formula.id: formula for formula in formulas}
    theory = Theory(SCHEMA, tuple(map(Entry, unique.values())))
    return theory, rows_near(theory.enforced, count)


def written():
    return [theory_of(text, schema=SCHEMA).enforced[0] for text in WRITTEN]


@every_guard
def test_a_guard_names_the_same_formulas_on_every_row(guard):
    theory, data = case(written() + random_formulas(0, 4 if guard.engine == "spark" else 30))
    found, wanted = guard(theory, to_frame(data)), expected(theory, data)
    assert all(0 < sum(rule.id in ids for ids in wanted) < len(data) for rule in written())
    read = [at for at, ids in enumerate(found) if UNREADABLE not in ids]
    assert [found[at] for at in read] == [wanted[at] for at in read]
    # Only an exponential of 1,000 is out of a database's reach here.
    assert all(data.rows[at, 0] == 1000 for at in set(range(len(data))) - set(read))


@quick_guards
def test_extreme_numbers_stop_no_query_and_pass_no_broken_row(guard):
    theory = Theory(SCHEMA, tuple(map(Entry, written())))
    sizes = [0, 1e-300, 1e-160, -1e-20, 3, -800, 1e20, 1e160, -1e307]
    cells = [(a, b, y, "36", "p") for a in sizes for b in sizes for y in (0, 1e300)]
    frame = pd.DataFrame(cells, columns=SCHEMA.names)
    pairs = zip(guard(theory, frame), expected(theory, frame_like(frame, SCHEMA)), strict=True)
    assert all(found == wanted or UNREADABLE in found for found, wanted in pairs)


@quick_guards
def test_a_deep_formula_and_a_long_sum_stay_within_every_engines_limits(guard):
    deep = column("b")
    for _ in range(12):
        deep = call("max", deep * column("b"), -1)
    long = sum((column("a") * n for n in range(1, 1100)), column("b"))
    formulas = [Formula.defining("y", deep, SCHEMA), Formula(column("y"), "<=", long)]
    theory, data = case(formulas)
    assert guard(theory, to_frame(data)) == expected(theory, data)


def test_z3_gives_each_formula_the_same_verdicts(tmp_path):
    algebraic = [name for name in FUNCTIONS if name not in ("log", "log10", "exp")]
    verdicts = []
    for formula in [*written()[:5], written()[6], *random_formulas(1, 10, algebraic)]:
        theory, data = case([formula], 14)
        valid = theory.check(data).valid.tolist()
        assert z3_verdicts(theory, data, tmp_path) == valid, formula
        verdicts += valid
    assert 0.2 < np.mean(verdicts) < 0.9


def test_a_format_names_the_formulas_that_it_leaves_out(tmp_path):
    theory = theory_of("y = log(a)", "b = a / 2", schema=SCHEMA)
    for format, left_out in (("smt2", ["y = log(a)"]), ("dimacs", ["y = log(a)", "b = a / 2"])):
        notices = export(theory, format, tmp_path / "out")
        assert [one.split("left out: ")[1] for one in notices if "left out" in one] == left_out


def test_every_export_shows_the_signature_and_when_it_is_void(tmp_path):
    signed = theory_of("y <= a", "b <= 3", schema=SCHEMA).signed("Risk\ndesk", "2027-01-31")
    changed = replace(signed, entries=signed.entries[:1])
    for format in ("text", "csv", "dimacs", "smt2", "sql", "python", "pandera"):
        text = exported(signed, format, tmp_path)
        assert f"Signed by Risk desk on 2027-01-31 ({signed.digest})" in text
        assert "The signature is void" in exported(changed, format, tmp_path)


def test_spark_expressions_give_each_rows_verdict_and_rules(spark):
    from pyspark.sql.functions import expr

    theory, data = case(written()[:3])
    cells = to_frame(data).astype(object).where(lambda frame: frame.notna(), None)
    rows = [[cell and str(cell) if cell != 0 else "0" for cell in row] for row in cells.to_numpy()]
    frame = spark.createDataFrame(
        [*rows, ["abc", None, None, None, None]], ", ".join(f"{n} string" for n in SCHEMA.names)
    )
    sql = spark_expressions(theory, frame.columns)
    for step in sql.steps:
        frame = frame.withColumns({name: expr(part) for name, part in step.items()})
    found = [(valid, set(ids)) for valid, ids in frame.selectExpr(sql.valid, sql.rules).collect()]
    assert found == [*((not ids, ids) for ids in expected(theory, data)), (False, set())]
