import random

import numpy as np
import pytest

from domcon_app.theory.expression import call, column
from domcon_app.theory.solve.program import Program
from domcon_app.theory.solve.relaxation import Affine, NotEnclosed, relaxed
from tests.rules import random_expression

X, Y = column("x"), column("y")


def extremes(expression, ranges, point):
    """The least and the greatest that the programme allows the expression to be at a point."""
    program = Program()
    cells = {name: Affine.of(program, program.add_variables(*ranges[name]), 1.0) for name in point}
    result = relaxed(program, expression, cells.__getitem__)
    for name, value in point.items():
        cells[name].require(program, value, value)
    variables, weights = list(result.weights), np.array([*result.weights.values()])
    ends = (sign * program.solve(variables, sign * weights).bound for sign in (1, -1))
    return [end + result.constant for end in ends]


def test_the_true_value_is_always_a_solution():
    rng, tried = random.Random(0), 0
    for _ in range(200):
        expression = random_expression(rng, ["x", "y"])
        ranges = {name: sorted(rng.sample([-3, -0.5, 0, 0.25, 1, 2, 7], 2)) for name in "xy"}
        point = {name: rng.choice([*ends, rng.uniform(*ends)]) for name, ends in ranges.items()}
        try:
            low, high = extremes(expression, ranges, point)
        except NotEnclosed:
            continue
        value, tried = expression.evaluate(lambda name, p=point: np.float64(p[name])), tried + 1
        assert low - 1e-5 * (1 + abs(value)) <= value <= high + 1e-5 * (1 + abs(value))
    assert tried > 80


def test_what_is_piecewise_linear_is_exact():
    expression = call("max", X, 2 * Y) - call("abs", X - Y) / 2 + call("floor", call("min", X, Y))
    ends = extremes(expression, {"x": (-4, 4), "y": (-4, 4)}, {"x": 1.5, "y": -2.5})
    assert ends == pytest.approx([-3.5, -3.5], abs=1e-6)


def test_a_divisor_that_may_be_zero_is_not_enclosed():
    with pytest.raises(NotEnclosed):
        extremes(X / Y, {"x": (1, 2), "y": (0, 1)}, {"x": 1, "y": 1})
