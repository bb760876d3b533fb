"""Arithmetic on features: evaluating it, differentiating it, solving it and printing it.

An expression has no value, which is NaN, where a cell is missing, a divisor is zero, a logarithm,
root or power is not a real number, or one of those overflows.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add
from typing import Any, TypeVar

import numpy as np

from domcon_app.data.schema import Schema

Value = TypeVar("Value")

FUNCTIONS = ("min", "max", "abs", "sqrt", "log", "log10", "exp", "round", "floor", "ceil")
ROUNDINGS = ("round", "floor", "ceil")
MAY_OVERFLOW = ("/", "^", "log", "log10", "exp")
# The most levels that a rule's expression may have. Tolerances and exports nest deeper still.
MOST_DEPTH = 30


@dataclass(frozen=True)
class Expression:
    """A column, a constant, or an operation. `a - b` is held as `a + -b`, which rounds alike."""

    op: str
    operands: tuple["Expression", ...] = ()
    name: str = ""
    value: float = 0.0

    def __add__(self, other: "Expression | float") -> "Expression":
        return total([self, _of(other)])

    def __sub__(self, other: "Expression | float") -> "Expression":
        return self + -_of(other)

    def __neg__(self) -> "Expression":
        if self.op == "constant":
            return constant(-self.value)
        return self.operands[0] if self.op == "neg" else Expression("neg", (self,))

    def __mul__(self, other: "Expression | float") -> "Expression":
        return Expression("*", (self, _of(other)))

    def __truediv__(self, other: "Expression | float") -> "Expression":
        return Expression("/", (self, _of(other)))

    def __pow__(self, other: "Expression | float") -> "Expression":
        return Expression("^", (self, _of(other)))

    def __radd__(self, other: float) -> "Expression":
        return constant(other) + self

    def __rsub__(self, other: float) -> "Expression":
        return constant(other) - self

    def __rmul__(self, other: float) -> "Expression":
        return constant(other) * self

    def __rtruediv__(self, other: float) -> "Expression":
        return constant(other) / self

    def __rpow__(self, other: float) -> "Expression":
        return constant(other) ** self

    @cached_property
    def features(self) -> tuple[str, ...]:
        own = {name for operand in self.operands for name in operand.features}
        return (self.name,) if self.op == "column" else tuple(sorted(own))

    @cached_property
    def size(self) -> int:
        """How many names, numbers and operations it takes to write out."""
        return 1 + sum(operand.size for operand in self.operands)

    @cached_property
    def depth(self) -> int:
        return 1 + max((operand.depth for operand in self.operands), default=0)

    @cached_property
    def operations(self) -> frozenset[str]:
        """The operations and functions that occur in it."""
        inner = (operand.operations for operand in self.operands)
        return frozenset([self.op] if self.operands else []).union(*inner)

    @cached_property
    def constants(self) -> tuple[float, ...]:
        """The numbers in it, as often as they are written."""
        inner = tuple(number for operand in self.operands for number in operand.constants)
        return (self.value,) if self.op == "constant" else inner

    @cached_property
    def divisors(self) -> frozenset[str]:
        """The features that occur in a divisor."""
        inner = (operand.divisors for operand in self.operands)
        return frozenset(self.operands[1].features if self.op == "/" else ()).union(*inner)

    @property
    def argument(self) -> "Expression":
        """What a function of one operand, such as `log`, is applied to."""
        (only,) = self.operands
        return only

    def split(self, op: str) -> list["Expression"]:
        """What this operation joins at the top, such as a sum's terms; else the whole."""
        if self.op != op:
            return [self]
        return [part for operand in self.operands for part in operand.split(op)]

    def visit(self, combine: Callable[["Expression", list[Value]], Value]) -> Value:
        """Work up from the leaves: `combine` gets each part once, with its operands' results."""
        return _visit(self, combine, {})

    def fold(
        self,
        cell: Callable[[str], Value],
        number: Callable[[float], Value],
        apply: Callable[..., Value],
    ) -> Value:
        """The expression in other terms, such as an export's syntax.

        `apply(op, *operands)` gets "+" (left to right), "neg", "*", "/", "^" and the functions.
        Languages round ties differently, so `round` comes as `floor(x + 0.5)`.
        """

        def combine(part: Expression, operands: list[Value]) -> Value:
            if not operands:
                return cell(part.name) if part.op == "column" else number(part.value)
            if part.op == "round":
                return apply("floor", apply("+", *operands, number(0.5)))
            return apply(part.op, *operands)

        return self.visit(combine)

    def evaluate(self, cell: Callable[[str], Any], xp: Any = np) -> Any:
        """The value for columns of doubles. `xp` is their module: NumPy or torch."""
        values: list[Any] = []
        with np.errstate(all="ignore"):
            for op, operands in self._steps:
                if op == "column":
                    values.append(cell(operands))
                elif op == "constant":
                    values.append(operands if xp is np else xp.tensor(operands, dtype=xp.float64))
                else:
                    values.append(_calculate(xp, op, [values[at] for at in operands]))
        return values[-1]

    @cached_property
    def _steps(self) -> list[tuple[str, Any]]:
        """The distinct parts in working order. An operation names its operands by position."""
        steps: dict[tuple[str, Any], int] = {}
        self.fold(
            lambda name: steps.setdefault(("column", name), len(steps)),
            lambda value: steps.setdefault(("constant", np.float64(value)), len(steps)),
            lambda op, *operands: steps.setdefault((op, operands), len(steps)),
        )
        return list(steps)

    def on(self, schema: Schema, rows: np.ndarray) -> np.ndarray:
        """[row]: the value in each row."""
        values = self.evaluate(lambda name: numbers(schema, rows, name))
        return values if self.features else np.full(len(rows), values)

    def substituted(self, parts: Mapping[str, "Expression"]) -> "Expression":
        """With these expressions in place of these features."""
        return self.visit(
            lambda part, new: _rebuilt(part, new) if new else parts.get(part.name, part)
        )

    @cached_property
    def smooth(self) -> "Expression":
        """Without its rounding, which has no useful slope."""
        return self.visit(_unrounded)

    def derivative(self, name: str) -> "Expression":
        """The slope of `smooth` along one feature. It is for evaluating: it may hold `sign`."""
        if name not in self._slopes:
            self._slopes[name] = self.smooth.visit(lambda part, slopes: _slope(part, slopes, name))
        return self._slopes[name]

    @cached_property
    def _slopes(self) -> dict[str, "Expression"]:
        return {}

    @cached_property
    def polynomial(self) -> dict[tuple[str, ...], float] | None:
        """Multiplied out, if that leaves at most two features in a product: each product's
        coefficient, and the constant under ()."""
        return self.visit(_multiplied_out)

    @cached_property
    def linear(self) -> tuple[dict[str, float], float] | None:
        """Each feature's weight and the constant, if that is all there is to it."""
        terms = self.polynomial
        if terms is None or any(len(names) > 1 for names in terms):
            return None
        return {names[0]: weight for names, weight in terms.items() if names}, terms.get((), 0.0)

    def solved(self, name: str, equals: "Expression") -> "Expression | None":
        """What the feature must be for this to equal `equals`, rounding apart. None if no one
        expression says so. Of a power's roots it takes the positive one."""
        if name not in self.features:
            return None
        if self.op == "column":
            return equals
        holders = [at for at, operand in enumerate(self.operands) if name in operand.features]
        if len(holders) == 1:
            inner = _undone(self, holders[0], equals)
            return None if inner is None else self.operands[holders[0]].solved(name, inner)
        slope = self.derivative(name)
        if name in slope.features or slope == ZERO:
            return None
        return _quotient(_sum([equals, -self.smooth.substituted({name: ZERO})]), slope)


def column(name: str) -> Expression:
    return Expression("column", name=name)


def constant(value: float) -> Expression:
    return Expression("constant", value=float(value) + 0.0)


def call(function: str, *operands: Expression | float) -> Expression:
    """One of FUNCTIONS. `min` and `max` take two operands or more, and the others one."""
    if function in ("min", "max"):
        return reduce(lambda a, b: Expression(function, (a, b)), map(_of, operands))
    return Expression(function, tuple(map(_of, operands)))


def total(terms: Iterable[Expression]) -> Expression:
    """The sum from left to right, held flat so that a long one is not deep."""
    first, *rest = terms
    if not rest:
        return first
    return Expression("+", (*(first.operands if first.op == "+" else (first,)), *rest))


def numbers(schema: Schema, rows: np.ndarray, name: str) -> np.ndarray:
    """[row]: a feature's cells. A category counts as the number that it spells."""
    position = schema.index(name)
    feature, cells = schema.features[position], rows[:, position]
    if not feature.categorical:
        return cells
    return feature.numbers[np.nan_to_num(cells, nan=-1).astype(np.intp)]


ZERO, ONE = constant(0), constant(1)


def _of(value: Expression | float) -> Expression:
    return value if isinstance(value, Expression) else constant(value)


def _visit(part: Expression, combine: Callable[..., Value], done: dict[int, Value]) -> Value:
    if id(part) not in done:
        done[id(part)] = combine(part, [_visit(one, combine, done) for one in part.operands])
    return done[id(part)]


def _rebuilt(part: Expression, operands: list[Expression]) -> Expression:
    if part.op == "+":
        return total(operands)
    if part.op == "neg":
        return -operands[0]
    return Expression(part.op, tuple(operands)) if operands else part


def _unrounded(part: Expression, operands: list[Expression]) -> Expression:
    return operands[0] if part.op in ROUNDINGS else _rebuilt(part, operands)


def _calculate(xp: Any, op: str, operands: list[Any]) -> Any:
    a, b = operands[0], operands[-1]
    if op == "+":
        return reduce(add, operands)
    if op == "neg":
        return -a
    if op == "*":
        return a * b
    if op in ("min", "max"):
        return xp.minimum(a, b) if op == "min" else xp.maximum(a, b)
    if op == "^":
        # In floating point, NaN ^ 0 and 1 ^ NaN are both 1.
        result = xp.where(xp.isnan(a + b), math.nan, a**b)
    else:
        result = a / b if op == "/" else getattr(xp, op)(a)
    return xp.where(xp.isinf(result), math.nan, result) if op in MAY_OVERFLOW else result


def _sum(terms: list[Expression]) -> Expression:
    return total([term for term in terms if term != ZERO] or [ZERO])


def _product(a: Expression, b: Expression) -> Expression:
    return ZERO if ZERO in (a, b) else b if a == ONE else a if b == ONE else a * b


def _quotient(a: Expression, b: Expression) -> Expression:
    return a if a == ZERO or b == ONE else -a if b == -ONE else a / b


def _slope(part: Expression, slopes: list[Expression], name: str) -> Expression:
    if name not in part.features:
        return ZERO
    if not slopes:
        return ONE
    a, b, da, db = part.operands[0], part.operands[-1], slopes[0], slopes[-1]
    match part.op:
        case "+":
            return _sum(slopes)
        case "neg":
            return -da
        case "*":
            return _sum([_product(da, b), _product(a, db)])
        case "/":
            return _quotient(_sum([da, -_product(part, db)]), b)
        case "^":
            by_base, by_exponent = b * a ** (b - 1), part * call("log", a)
            return _sum([_product(by_base, da), _product(by_exponent, db)])
        case "min" | "max":
            first_wins = call("sign", a - b if part.op == "max" else b - a)
            return (da + db + first_wins * (da - db)) / 2
        case "abs":
            return _product(call("sign", a), da)
        case "sqrt":
            return da / (2 * part)
        case "exp":
            return _product(part, da)
    return da / (a if part.op == "log" else math.log(10) * a)


Terms = dict[tuple[str, ...], float]


def _multiplied_out(part: Expression, operands: list[Terms | None]) -> Terms | None:
    if not part.features:
        value = float(part.evaluate(float))
        return {(): value} if math.isfinite(value) else None
    if not operands:
        return {(part.name,): 1.0}
    known = [terms for terms in operands if terms is not None]
    if len(known) < len(operands):
        return None
    a, b = known[0], known[-1]
    if part.op == "+":
        pairs = [pair for terms in known for pair in terms.items()]
    elif part.op == "neg":
        pairs = [(names, -weight) for names, weight in a.items()]
    elif part.op == "*":
        pairs = [(tuple(sorted(m + n)), a[m] * b[n]) for m in a for n in b]
    elif part.op == "/" and list(b) == [()] and b[()]:
        pairs = [(names, weight / b[()]) for names, weight in a.items()]
    else:
        return None
    result: Terms = {}
    for names, weight in pairs:
        result[names] = result.get(names, 0.0) + weight
    return result if all(len(names) <= 2 for names in result) else None


def _undone(part: Expression, at: int, result: Expression) -> Expression | None:
    """What one operand must be for the part to give `result`."""
    others = [operand for number, operand in enumerate(part.operands) if number != at]
    match part.op:
        case "+":
            if part.operands[at].op == "neg":
                return -_sum([*others, -result])
            return _sum([result, *(-other for other in others)])
        case "neg":
            return -result
        case "*":
            return _quotient(result, others[0])
        case "/":
            return _quotient(others[0], result) if at else _product(result, others[0])
        case "^" if at:
            return call("log", result) / call("log", others[0])
        case "^":
            return call("sqrt", result) if others[0] == constant(2) else result ** (1 / others[0])
        case "sqrt":
            return result**2
        case "log":
            return call("exp", result)
        case "log10":
            return 10**result
        case "exp":
            return call("log", result)
    return result if part.op in ROUNDINGS else None
