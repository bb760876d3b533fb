"""Changes that are tied together, such as `change(sbytes) >= 40 * change(spkts)`."""

import ast
import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from domcon_app.common.errors import DomconError
from domcon_app.common.wording import clipped
from domcon_app.data.schema import Schema
from domcon_app.theory.reach import Ties

EXAMPLE = "change(bytes) >= 40 * change(packets)"
LONGEST = 2000
_CHANGE = re.compile(r"""change\(\s*(?:"([^"]*)"|'([^']*)'|`([^`]*)`|([^()]*?))\s*\)""")
_SIGNS = {ast.LtE: (1.0,), ast.GtE: (-1.0,), ast.Eq: (1.0, -1.0)}

Sum = dict[str | None, float]
"""A weight for each feature's change, and the constant under None."""


class Inequality(NamedTuple):
    """The weighted changes add up to at most `limit`."""

    weights: dict[str, float]
    limit: float


def inequalities(tie: str) -> list[Inequality]:
    """One for `<=` or `>=`, and two for `=`."""
    names: dict[str, str] = {}

    def stand_in(match: re.Match[str]) -> str:
        names[key := f"_{len(names)}"] = next(filter(None, match.groups()), "")
        return key

    # Python's parser only builds the tree, which is read here and never run.
    text = re.sub(r"(?<![<>=!])=(?!=)", "==", _CHANGE.sub(stand_in, tie)).strip()
    try:
        match ast.parse(text, mode="eval").body if len(text) <= LONGEST else None:
            case ast.Compare(left, [op], [right]) if type(op) in _SIGNS:
                total = _sum(ast.BinOp(left, ast.Sub(), right), names)
            case _:
                raise ValueError
        constant = total.pop(None, 0.0)
        weights = {name: weight for name, weight in total.items() if name and weight}
        if not weights or not all(map(math.isfinite, [constant, *weights.values()])):
            raise ValueError
    except (SyntaxError, ValueError, ArithmeticError, RecursionError):
        raise DomconError(
            f'The tie "{clipped(tie)}" cannot be read. Compare sums of changes with <=, >= or =, '
            f"as in {EXAMPLE}."
        ) from None
    found = [
        Inequality({name: sign * weight for name, weight in weights.items()}, -sign * constant)
        for sign in _SIGNS[type(op)]
    ]
    if any(one.limit < 0 for one in found):
        raise DomconError(f'The tie "{clipped(tie)}" must hold when nothing is changed.')
    return found


def _sum(node: ast.expr, names: dict[str, str]) -> Sum:
    match node:
        case ast.Constant(int() | float() as number):
            return {None: float(number)}
        case ast.Name(key) if key in names:
            return {names[key]: 1.0}
        case ast.UnaryOp(ast.USub(), operand):
            return _times(_sum(operand, names), -1)
        case ast.BinOp(left, ast.Add() | ast.Sub() as op, right):
            total = Counter(_sum(left, names))
            total.update(_times(_sum(right, names), 1 if isinstance(op, ast.Add) else -1))
            return dict(total)
        case ast.BinOp(left, ast.Mult() | ast.Div() as op, right):
            one, other = _sum(left, names), _sum(right, names)
            if set(other) == {None}:
                return _times(one, other[None] if isinstance(op, ast.Mult) else 1 / other[None])
            if set(one) == {None} and isinstance(op, ast.Mult):
                return _times(other, one[None])
    raise ValueError


def _times(total: Sum, factor: float) -> Sum:
    return {name: weight * factor for name, weight in total.items()}


def tied_features(tie: str) -> tuple[str, ...]:
    return tuple(inequalities(tie)[0].weights)


def compile_ties(ties: Sequence[str], schema: Schema) -> Ties | None:
    found = [(tie, one) for tie in ties for one in inequalities(tie)]
    weights = np.zeros((len(found), len(schema)))
    for number, (tie, one) in enumerate(found):
        for name, weight in one.weights.items():
            if schema[name].categorical:
                raise DomconError(f'The tie "{tie}" needs numbers, and "{name}" holds categories.')
            weights[number, schema.index(name)] = weight
    return Ties(weights, np.array([one.limit for _, one in found])) if found else None
