"""How far an expression may be off because its inputs were rounded when they were recorded.

This is interval arithmetic with each interval as a centre and a radius. Both are expressions, so
that an export can print the very test that `check` makes.
"""

from collections.abc import Mapping
from typing import NamedTuple

from domcon_app.theory.expression import ROUNDINGS, ZERO, Expression, call, constant, total


class Spread(NamedTuple):
    centre: Expression
    radius: Expression


def spread(expression: Expression, radii: Mapping[str, float]) -> Spread:
    """Where the true value lies if each feature is within its radius of what was recorded. The
    radius has no value where the rounding may hide a zero divisor or a bad logarithm."""

    def combine(part: Expression, operands: list[Spread]) -> Spread:
        if not operands:
            return Spread(part, constant(radii.get(part.name, 0.0)))
        centres = [operand.centre for operand in operands]
        centre = total(centres) if part.op == "+" else Expression(part.op, tuple(centres))
        exact = all(operand.radius == ZERO for operand in operands)
        if part.op in ROUNDINGS and (part.op == "round" or not exact):
            return _rounded(part.op, operands[0])
        return Spread(centre, ZERO if exact else _radius(centre, operands))

    return expression.visit(combine)


def added(*radii: Expression) -> Expression:
    fixed = sum(radius.value for radius in radii if radius.op == "constant")
    varying = [radius for radius in radii if radius.op != "constant"]
    return total([*varying, constant(fixed)] if fixed or not varying else varying)


def _radius(centre: Expression, operands: list[Spread]) -> Expression:
    (a, ra), (b, rb) = operands[0], operands[-1]
    match centre.op:
        case "+":
            return added(*(operand.radius for operand in operands))
        case "*":
            return added(_times(_size(a), rb), _times(added(_size(b), rb), ra))
        case "/":
            least = _size(b) if rb == ZERO else call("max", _size(b) - rb, 0)
            return added(ra, _times(_size(centre), rb)) / least
        case "^":
            corners = [x**y for x in _ends(a, ra) for y in _ends(b, rb)]
            return call("max", *(_size(corner - centre) for corner in corners))
        case "min" | "max":
            return ra if rb == ZERO else rb if ra == ZERO else call("max", ra, rb)
        case "sqrt":
            below = centre - call("sqrt", call("max", a - ra, 0))
            return call("max", below, call("sqrt", a + ra) - centre)
        case "log" | "log10":
            return centre - call(centre.op, a - ra)
        case "exp":
            return call("exp", a + ra) - centre
    return ra


def _rounded(op: str, operand: Spread) -> Spread:
    """Programs round a tie up, down or to even, so both ways are allowed for."""
    ends = _ends(*operand)
    low = call("ceil", ends[0] - 0.5) if op == "round" else call(op, ends[0])
    high = call(op, ends[-1])
    return Spread((low + high) / 2, (high - low) / 2)


def _ends(centre: Expression, radius: Expression) -> list[Expression]:
    return [centre] if radius == ZERO else [centre - radius, centre + radius]


def _size(value: Expression) -> Expression:
    return constant(abs(value.value)) if value.op == "constant" else call("abs", value)


def _times(size: Expression, radius: Expression) -> Expression:
    if radius == ZERO:
        return ZERO
    fixed = size.op == radius.op == "constant"
    return constant(size.value * radius.value) if fixed else size * radius
