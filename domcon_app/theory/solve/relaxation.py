"""Arithmetic in a linear programme: exact where it is piecewise linear, and else enclosed."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np
from numpy.typing import ArrayLike

from domcon_app.theory.expression import Expression, call, column, constant
from domcon_app.theory.intervals import bounds
from domcon_app.theory.solve.program import Program

# Room for rounding, as a share of the amounts in a row: in a sum, and in an enclosure.
SUM_ROOM, CURVE_ROOM = 1e-14, 1e-8
# Where a curve's tangents touch it, as shares of its range.
TANGENTS = (0.0, 0.02, 0.2, 0.5, 1.0)
# A rounded value with more steps than this is continuous, which is sound.
MOST_WHOLE = 1000


class NotEnclosed(Exception):
    """Some part of an expression may be endless, or have no value."""


@dataclass(frozen=True, eq=False)
class Affine:
    """`weights @ variables + constant`, which lies between `low` and `high`."""

    weights: dict[int, float]
    constant: float
    low: float
    high: float
    size: float
    """The amounts that were added up to make it, for the rounding."""

    @classmethod
    def of(
        cls, program: Program, variables: ArrayLike, weights: ArrayLike, constant: float = 0.0
    ) -> "Affine":
        numbers = np.asarray(variables, dtype=np.intp)
        factors = np.full(len(numbers), weights, dtype=float)
        ends = factors * np.array([program.low, program.high])[:, numbers]
        low, high = constant + ends.min(axis=0).sum(), constant + ends.max(axis=0).sum()
        pairs = zip(numbers.tolist(), factors.tolist(), strict=True)
        return cls(dict(pairs), constant, low, high, abs(constant) + high - low)

    @classmethod
    def fixed(cls, value: float) -> "Affine":
        return cls({}, value, value, value, abs(value))

    def __add__(self, other: "Affine | float") -> "Affine":
        other = other if isinstance(other, Affine) else Affine.fixed(other)
        weights = dict(self.weights)
        for variable, weight in other.weights.items():
            weights[variable] = weights.get(variable, 0.0) + weight
        ends = self.low + other.low, self.high + other.high
        return Affine(weights, self.constant + other.constant, *ends, self.size + other.size)

    def __sub__(self, other: "Affine | float") -> "Affine":
        return self + other * -1.0

    def __mul__(self, factor: float) -> "Affine":
        weights = {variable: weight * factor for variable, weight in self.weights.items()}
        low, high = sorted((self.low * factor, self.high * factor))
        return Affine(weights, self.constant * factor, low, high, self.size * abs(factor))

    def require(
        self, program: Program, low: float = -math.inf, high: float = math.inf, room: float = 0.0
    ) -> None:
        """Keep it between these ends, with `room` as a further share of its size."""
        slack = (SUM_ROOM + room) * self.size
        ends = low - slack - self.constant, high + slack - self.constant
        program.add_row(list(self.weights), list(self.weights.values()), *ends)


def summed(terms: Iterable[Affine]) -> Affine:
    return reduce(add, terms, Affine.fixed(0.0))


def relaxed(program: Program, expression: Expression, cell: Callable[[str], Affine]) -> Affine:
    """Something that can take the expression's value in every solution. Raises `NotEnclosed`."""
    return expression.fold(cell, Affine.fixed, lambda op, *parts: _apply(program, op, *parts))


def _apply(program: Program, op: str, *operands: Affine) -> Affine:
    a, b = operands[0], operands[-1]
    if op == "+":
        return summed(operands)
    if op == "neg":
        return a * -1.0
    if op in ("abs", "max"):
        return _greater(program, a, a * -1.0 if op == "abs" else b)
    if op == "min":
        return _greater(program, a * -1.0, b * -1.0) * -1.0
    moving = {name: one for name, one in zip("ab", operands, strict=False) if one.low < one.high}
    x, y = (column(n) if n in moving else constant(o.low) for n, o in (("a", a), ("b", b)))
    step = {"*": x * y, "/": x / y, "^": x**y}.get(op) or call(op, x)
    found = bounds(step, lambda name: (moving[name].low, moving[name].high))
    low, high = float(found.low), float(found.high)
    if found.partial or not math.isfinite(high - low):
        raise NotEnclosed
    if not moving:
        return Affine.fixed(float(step.evaluate(float)))
    if op == "*" and len(moving) == 1:
        return a * b.low if "a" in moving else b * a.low
    if op == "/" and "b" not in moving:
        return a * (1 / b.low)
    result = _between(program, low, high, op in ("floor", "ceil") and high - low <= MOST_WHOLE)
    if op in ("floor", "ceil"):
        (result - a).require(program, *((-1.0, 0.0) if op == "floor" else (0.0, 1.0)))
    elif op == "*":
        _mccormick(program, result, a, b)
    elif op == "/":
        _mccormick(program, a, result, b)
    elif len(moving) == 1 and not (op == "^" and a.low < 0 < a.high and b.low % 2):
        _curve(program, result, step, *moving.values())
    return result


def _between(program: Program, low: float, high: float, whole: bool = False) -> Affine:
    (variable,) = program.add_variables(0.0, high - low if whole else 1.0, integer=whole).tolist()
    return Affine({variable: 1.0 if whole else high - low}, low, low, high, abs(low) + abs(high))


def _greater(program: Program, a: Affine, b: Affine) -> Affine:
    if a.low >= b.high or b.low >= a.high:
        return a if a.low >= b.high else b
    result = _between(program, max(a.low, b.low), max(a.high, b.high))
    first = _between(program, 0.0, 1.0, whole=True)
    for one, loses in ((a, first * -1.0 + 1.0), (b, first)):
        (result - one).require(program, low=0.0)
        (result - one - loses * (result.high - one.low)).require(program, high=0.0)
    return result


def _mccormick(program: Program, product: Affine, left: Affine, right: Affine) -> None:
    """McCormick's four planes, each from `sign * (left - x) * (right - y) >= 0`."""
    for x, y, sign in (
        (left.low, right.low, 1.0),
        (left.high, right.high, 1.0),
        (left.low, right.high, -1.0),
        (left.high, right.low, -1.0),
    ):
        plane = (product - left * y - right * x + x * y) * sign
        plane.require(program, low=0.0, room=CURVE_ROOM)


def _curve(program: Program, result: Affine, function: Expression, operand: Affine) -> None:
    """A function that bends one way lies between its chord and its tangents."""
    points = operand.low + (operand.high - operand.low) * np.array(TANGENTS)
    values = function.evaluate(lambda _: points)
    slopes = function.derivative(function.features[0]).evaluate(lambda _: points) + 0 * points
    chord = (values[-1] - values[0]) / (points[-1] - points[0])
    convex = values[TANGENTS.index(0.5)] <= (values[0] + values[-1]) / 2
    lines = [(0, chord, not convex), *((at, slope, convex) for at, slope in enumerate(slopes))]
    for at, slope, under in lines:
        if math.isfinite(slope + values[at]):
            above = result - (operand - points[at]) * slope - values[at]
            (above * (1.0 if under else -1.0)).require(program, low=0.0, room=CURVE_ROOM)
