"""Interval arithmetic: what an expression can be while its features range between two ends."""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from domcon_app.theory.expression import MAY_OVERFLOW, Expression

# Powers and logarithms are not rounded correctly, so their ends are widened by this share.
LIBRARY_ERROR = 1e-14


class Bounds(NamedTuple):
    low: np.ndarray
    high: np.ndarray
    partial: np.ndarray
    """Somewhere between the ends the expression may have no value."""
    void: np.ndarray = np.asarray(False)
    """It has no value anywhere between them."""


def bounds(expression: Expression, ends: Callable[[str], tuple[Any, Any]]) -> Bounds:
    """Encloses every value that `evaluate` gives. An end may be infinite; NaN ends mean a gap."""

    def cell(name: str) -> Bounds:
        low, high = (np.asarray(end, dtype=float) for end in ends(name))
        gap = np.isnan(low) | np.isnan(high)
        return _whole_where(gap, low, high)._replace(void=gap)

    def apply(op: str, *operands: Bounds) -> Bounds:
        low, high, partial = _apply(op, *operands)
        low, high = np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), np.inf, high)
        if op in ("^", "log", "log10", "exp"):
            low = low * (1 - LIBRARY_ERROR * np.sign(low))
            high = high * (1 + LIBRARY_ERROR * np.sign(high))
        if op in MAY_OVERFLOW:
            partial = partial | np.isinf(low) | np.isinf(high)
        partial = reduce(np.logical_or, (one.partial for one in operands), partial)
        void = reduce(np.logical_or, (one.void for one in operands), _void(op, operands[-1]))
        return Bounds(low, high, partial, void)

    with np.errstate(all="ignore"):
        return expression.fold(cell, lambda v: Bounds(*map(np.asarray, (v, v, False))), apply)


def _whole_where(unknown: np.ndarray, low: np.ndarray, high: np.ndarray) -> Bounds:
    return Bounds(np.where(unknown, -np.inf, low), np.where(unknown, np.inf, high), unknown)


def _void(op: str, last: Bounds) -> np.ndarray:
    if op == "/":
        return (last.low == 0) & (last.high == 0)
    if op in ("log", "log10"):
        return last.high <= 0
    return (last.high < 0) & (op == "sqrt")


def _apply(op: str, *operands: Bounds) -> tuple[Any, Any, Any]:
    a, b = operands[0], operands[-1]
    match op:
        case "+":
            return sum(one.low for one in operands), sum(one.high for one in operands), False
        case "neg":
            return -a.high, -a.low, False
        case "*":
            return *_corners(np.multiply, a[:2], b[:2], 0.0), False
        case "/":
            # A divisor that ends at zero comes to it from one side, which the zero's sign tells.
            sides = b.low + 0.0, np.where(b.high == 0, -0.0, b.high)
            low, high = _corners(np.divide, a[:2], sides, 0.0)
            across = (b.low < 0) & (b.high > 0)
            return *_whole_where(across, low, high)[:2], (b.low <= 0) & (b.high >= 0)
        case "^":
            return _power(a, b)
        case "min" | "max":
            pick = np.minimum if op == "min" else np.maximum
            return pick(a.low, b.low), pick(a.high, b.high), False
        case "abs":
            return *_sizes(a), False
        case "sqrt" | "log" | "log10":
            function = getattr(np, op)
            return function(np.maximum(a.low, 0)), function(np.maximum(a.high, 0)), a.low < 0
    return getattr(np, op)(a.low), getattr(np, op)(a.high), False


def _corners(function: Any, a: Any, b: Any, indeterminate: float) -> tuple[Any, Any]:
    """For a function that is monotonic in each operand, whatever the other is."""
    corners = [function(x, y) for x in a for y in b]
    corners = [np.where(np.isnan(corner), indeterminate, corner) for corner in corners]
    return reduce(np.minimum, corners), reduce(np.maximum, corners)


def _sizes(a: Bounds) -> tuple[np.ndarray, np.ndarray]:
    return np.maximum(np.maximum(a.low, -a.high), 0.0) + 0.0, np.maximum(-a.low, a.high) + 0.0


def _power(base: Bounds, exponent: Bounds) -> tuple[Any, Any, Any]:
    """The size of a power depends only on the size of its base. A negative base has whole powers
    only, of which the odd ones are negative."""
    low, high = _corners(np.power, _sizes(base), exponent[:2], 1.0)
    whole = (exponent.low == exponent.high) & (np.floor(exponent.low) == exponent.low)
    signed = (base.low < 0) & ~(whole & (exponent.low % 2 == 0))
    negative = signed & whole & (base.high < 0)
    return np.where(signed, -high, low), np.where(negative, -low, high), (base.low < 0) & ~whole
