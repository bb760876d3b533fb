import math
import random
import re
from pathlib import Path

import numpy as np
import pytest
import torch

import domcon_app
from domcon_app.theory.expression import ZERO, call, column
from domcon_app.theory.intervals import bounds
from domcon_app.theory.rounding import spread
from domcon_app.theory.rule import Relation, Term
from tests.rules import random_case, random_expression

a, b = column("a"), column("b")
PYTHON = {
    "+": lambda *terms: sum(terms[1:], terms[0]),
    "neg": lambda x: -x,
    "*": lambda x, y: x * y,
    "/": lambda x, y: x / y,
    "^": math.pow,
    "abs": abs,
    "min": min,
    "max": max,
    **{name: getattr(math, name) for name in ("sqrt", "log", "log10", "exp", "floor", "ceil")},
}


def cases(count):
    """Expressions, each with columns that hold zeros, negatives and whole numbers."""
    for seed in range(count):
        rng = np.random.default_rng(seed)
        columns = {name: np.round(rng.normal(1, 3, 40), seed % 3) for name in "abc"}
        yield random_expression(random.Random(seed), list(columns)), columns


def in_python(expression, row):
    try:
        return expression.fold(row.get, float, lambda op, *operands: PYTHON[op](*operands))
    except (ArithmeticError, ValueError):
        return math.nan


def test_there_is_a_value_just_where_python_has_one_and_torch_agrees():
    for expression, columns in cases(150):
        rows = [{name: float(cells[at]) for name, cells in columns.items()} for at in range(40)]
        expected = [in_python(expression, row) for row in rows]
        np.testing.assert_allclose(expression.evaluate(columns.get), expected, rtol=1e-9)
        tensor = expression.evaluate(lambda name, c=columns: torch.from_numpy(c[name]), torch)
        np.testing.assert_allclose(tensor.numpy(), expected, rtol=1e-9)


@pytest.mark.parametrize("expression", [a**0, 1**a, 0 * a, call("min", a, 1), call("max", 1, a)])
def test_a_gap_leaves_no_value(expression):
    assert np.isnan(expression.evaluate(lambda _: np.array([np.nan]))).all()


def test_derivatives_are_those_of_torch():
    compared = 0
    for expression, _ in cases(200):
        point = dict(zip("abc", np.random.default_rng(0).uniform(0.5, 3, (3, 8)), strict=True))
        tensors = {name: torch.tensor(x, requires_grad=True) for name, x in point.items()}
        value = expression.smooth.evaluate(tensors.get, torch)
        value.sum().backward()
        for name in expression.features:
            ours = np.broadcast_to(expression.derivative(name).evaluate(point.get), 8)
            theirs = tensors[name].grad.numpy()
            known = np.isfinite(value.detach().numpy() + theirs + ours)
            np.testing.assert_allclose(ours[known], theirs[known], rtol=1e-7, atol=1e-9)
            compared += known.sum()
    assert compared > 2000


def test_solving_for_a_feature_gives_the_wanted_value():
    solved = 0
    for expression, _ in cases(300):
        point = dict(zip("abc", np.random.default_rng(1).uniform(1.2, 2, (3, 4)), strict=True))
        point["y"] = expression.smooth.evaluate(point.get)
        name = expression.features[0]
        if (solution := expression.smooth.solved(name, column("y"))) is not None:
            again = expression.smooth.evaluate({**point, name: solution.evaluate(point.get)}.get)
            known = np.isfinite(again + point["y"]) & (point["y"] > 0)
            np.testing.assert_allclose(again[known], point["y"][known], rtol=1e-6)
            solved += known.any()
    assert solved > 80
    assert call("max", a, b).solved("a", ZERO) is None
    assert (a * b + a - 6).solved("a", ZERO).evaluate({"b": 2.0}.get) == 2


def test_a_linear_form_is_found_through_brackets_and_nowhere_else():
    assert (2 * (a - b / 4) + 3 - a).linear == ({"a": 1, "b": -0.5}, 3)
    assert [one.linear for one in (a * b, 1 / a, call("round", a), a**2)] == [None] * 4


def test_an_expression_tells_what_it_is_made_of():
    c = column("c")
    expression = 2 * a / call("max", b, 2) - call("log", 3 / (c + 1)) + a
    assert expression.operations == {"+", "neg", "*", "/", "max", "log"}
    assert expression.constants == (2, 2, 3, 1)
    assert expression.divisors == {"b", "c"}
    assert (a + (b + c * 2)).split("+") == [a, b, c * 2]
    assert expression.split("*") == [expression]
    assert not (a.operations or a.constants or a.divisors)


def test_bounds_enclose_every_value_and_tell_where_there_may_be_none():
    for expression, columns in cases(400):
        # Four rows make a box, and every mix of their cells lies in it.
        boxes = {name: cells.reshape(10, 4) for name, cells in columns.items()}
        found = bounds(expression, lambda name, b=boxes: (b[name].min(1), b[name].max(1)))
        mixes = dict(zip("abc", np.indices((4, 4, 4)).reshape(3, -1), strict=True))
        values = expression.evaluate(lambda name, b=boxes, m=mixes: b[name][:, m[name]]).T
        assert not ((values < found.low) | (values > found.high)).any(), expression
        assert not (np.isnan(values) & ~found.partial).any(), expression
        assert not (~np.isnan(values) & found.void).any(), expression


def test_bounds_are_tight_for_a_ratio_whose_divisor_may_be_zero():
    assert bounds(a / b, {"a": (2, 6), "b": (0, 4)}.get) == (0.5, np.inf, True, False)
    assert bounds(a / b, {"a": (2, 6), "b": (1, 4)}.get) == (0.5, 6, False, False)
    assert bounds(1 + a / b, {"a": (2, 6), "b": (0, 0)}.get).void


def test_the_spread_holds_whatever_was_rounded_away():
    held = 0
    for expression, columns in cases(300):
        true = {
            name: cells + 0.004 * np.sin(np.arange(40) * ord(name))
            for name, cells in columns.items()
        }
        centre, radius = (
            e.evaluate(columns.get) for e in spread(expression, dict.fromkeys("abc", 0.005))
        )
        off = np.abs(expression.evaluate(true.get) - centre)
        crossing = "^" in repr(
            expression
        )  # A base that may be zero has its extreme between the ends.
        assert crossing or not (off > radius * (1 + 1e-9) + 1e-9).any(), expression
        held += (off <= radius).sum()
    assert held > 6000


def test_a_relation_adds_its_terms_from_left_to_right_bit_for_bit():
    for seed in range(30):
        theory, data = random_case(seed)
        for rule in (rule for rule in theory.enforced if isinstance(rule, Relation)):
            expected = np.zeros(len(data))
            for term in rule.terms:
                cells = (data.rows[:, data.schema.index(name)] for name in term.features)
                expected += math.prod(cells, start=term.coefficient)
            residual = rule.residual(data.schema, data.rows)
            np.testing.assert_array_equal(residual, expected - rule.constant)


def test_a_long_sum_is_not_deep():
    assert Relation(tuple(Term((f"x{n}",)) for n in range(2000)), "=", 1).expression.depth == 2


def files_with(pattern):
    package = Path(domcon_app.__file__).parent
    return {
        path.relative_to(package).with_suffix("").as_posix()
        for path in package.rglob("*.py")
        if re.search(pattern, path.read_text(encoding="utf-8"))
    }


def test_only_the_owners_of_arithmetic_look_inside_it():
    found = files_with(r"\.visit\(|\.operands\[|\.coefficient\b|\bExpression\(")
    owners = {f"theory/{name}" for name in ("expression", "rounding", "formula", "rule")}
    assert found == owners | {"theory/language/wording", "formats/rule_form"}


def test_only_these_read_an_expression_multiplied_out():
    owners = {f"theory/{name}" for name in ("polynomials", "rule")}
    # The parser makes a relation of it, and the solver sizes its search by the coefficients.
    assert files_with(r"\.polynomial\b") == owners | {
        "theory/expression",
        "theory/language/parser",
        "theory/solve/solver",
    }
    take_weights = {
        "theory/language/ties",
        "theory/learners/formulas/choosing",
        "theory/learners/formulas/guess",
        "adversary/proof/narrowing",
    }
    only_ask_whether = {
        *(f"theory/learners/formulas/{name}" for name in ("__init__", "fitting", "judging")),
        *(f"theory/solve/{name}" for name in ("conflict", "nearest", "relation_repair")),
        "adversary/attacks/aware/relations",
    }
    assert files_with(r"\.linear\b(?!\()") == owners | take_weights | only_ask_whether


def test_a_function_gives_its_argument():
    assert call("log", call("log", a + b)).argument == call("log", a + b)
