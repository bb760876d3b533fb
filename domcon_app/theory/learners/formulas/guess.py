"""A formula whose shape is known and whose constants are not yet round."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from operator import mul, truediv
from typing import NamedTuple

import numpy as np

from domcon_app.theory.expression import Expression, call, column, constant, total
from domcon_app.theory.formula import Formula

Product = tuple[tuple[Expression, float], ...]
"""Factors with their powers. With none, it is the number 1."""


class Wrapper(NamedTuple):
    """A function around the whole formula."""

    inner: Callable[[np.ndarray], np.ndarray]
    """From the recorded value to what stands inside the function."""
    around: Callable[[Expression], Expression]
    low: float = -math.inf
    high: float = math.inf
    """It is tried on columns whose usual values lie between these."""


PLAIN = Wrapper(lambda y: y, lambda f: f)
ROOT = Wrapper(np.square, lambda f: call("sqrt", f), 0)
EXPONENTIAL = Wrapper(np.log, lambda f: call("exp", f), 0)
AROUND_PRODUCTS = (
    Wrapper(lambda y: 1 - y, lambda f: 1 - f, -3, 1),
    Wrapper(lambda y: 1 + y, lambda f: f - 1, -1, 5),
    Wrapper(lambda y: 100 - y, lambda f: 100 - f, -100, 100),
    Wrapper(lambda y: 100 + y, lambda f: f - 100, -100, 300),
    Wrapper(lambda y: 10**y, lambda f: call("log10", f), -15, 15),
    Wrapper(np.exp, lambda f: call("log", f), -35, 35),
    Wrapper(np.exp2, lambda f: call("log", f) / call("log", 2), -50, 50),
    Wrapper(lambda y: 1 - y**2, lambda f: call("sqrt", 1 - f), 0, 1),
    ROOT,
)


class Guess(NamedTuple):
    """`wrapper` around the sum of each term times its weight."""

    wrapper: Wrapper
    terms: tuple[Product, ...]
    weights: tuple[float, ...]

    @property
    def features(self) -> frozenset[str]:
        return frozenset(n for term in self.terms for part, _ in term for n in part.features)

    def values(self, cell: Callable[[str], np.ndarray]) -> np.ndarray:
        """Those of `expression`, without the work of writing it out."""
        inner = sum(
            math.prod((part.evaluate(cell) ** power for part, power in term), start=weight)
            for term, weight in zip(self.terms, self.weights, strict=True)
        )
        return self.wrapper.around(column("")).evaluate(lambda _: inner)

    @property
    def expression(self) -> Expression:
        return self.wrapper.around(_sum(list(zip(self.terms, self.weights, strict=True))))


def solved_for(name: str, formula: Formula, guess: Guess) -> Guess | None:
    """A guess for an input: one that a sum only adds or takes away, or the numerator of a
    ratio. `guess` is the formula's own."""
    if linear := (formula.left - formula.right).linear:
        weights, shift = linear
        others = {
            other: -weight / weights[name] for other, weight in weights.items() if other != name
        }
        terms = (((column(other), 1.0),) for other in others)
        turned = Guess(PLAIN, ((), *terms), (-shift / weights[name], *others.values()))
        return turned if abs(weights[name]) == 1 else None
    if guess.wrapper is not PLAIN or len(guess.terms) > 1:
        return None
    own = [(part, power) for part, power in guess.terms[0] if name in part.features]
    if own != [(column(name), 1)] or all(power > 0 for _, power in guess.terms[0]):
        return None
    rest = ((part, -power) for part, power in guess.terms[0] if part.name != name)
    return Guess(PLAIN, (((formula.left, 1.0), *rest),), (1 / guess.weights[0],))


def digits(number: float) -> int:
    """The significant digits that it takes to write."""
    return len(f"{abs(number):.11e}".split("e")[0].replace(".", "").rstrip("0"))


def term_expression(term: Product, weight: float = 1.0, alone: bool = True) -> Expression:
    """As a person would write it: `8 * a / b`, `a / 3`, `sqrt(a) * b ^ 2`.

    A weight that is not `alone` in its sum is written as a factor, like the others, if it can be.
    """
    above = [_power(part, power) for part, power in term if power > 0]
    below = [_power(part, -power) for part, power in term if power < 0]
    size, divisor = abs(weight), float(f"{1 / abs(weight):.12g}")
    shorter = digits(divisor) < digits(size) and (divisor > 1 or digits(size) > 10)
    usual = divisor in (2, 4, 10) or (divisor >= 100 and digits(divisor) <= digits(size))
    if above and ((usual and alone) or shorter):
        below.append(constant(divisor))
    elif digits(size) > 10 and (ratio := _ratio(size)):
        above, below = [constant(ratio.numerator), *above], [*below, constant(ratio.denominator)]
    elif size != 1 or not above:
        above.insert(0, constant(float(f"{size:.12g}")))
    product = reduce(truediv, below, reduce(mul, above))
    return -product if weight < 0 else product


def _power(part: Expression, power: float) -> Expression:
    return (
        part
        if power == 1
        else call("sqrt", part)
        if power == 0.5
        else part ** term_expression((), power)
    )


def _ratio(number: float) -> Fraction | None:
    """As a fraction with a small denominator."""
    for below in range(1, 13):
        if math.isclose(round(number * below), number * below, rel_tol=1e-12):
            return Fraction(round(number * below), below)
    return None


def _sum(weighted: list[tuple[Product, float]]) -> Expression:
    """What adds comes first, and a shared factor stands outside: `(a + 2 * b) / 3`."""
    varying = [(term, weight) for term, weight in weighted if term]
    sizes = {abs(weight) for _, weight in varying}
    ratios = [_ratio(size) for size in sizes]
    shared = 1.0
    if len(sizes) == 1:
        shared = min(sizes)
    elif all(ratios) and any(digits(size) > 10 for size in sizes):
        shared = 1 / math.lcm(*(ratio.denominator for ratio in ratios if ratio))
    if len(varying) > 1 and shared != 1:
        inner = _sum([(term, round(weight / shared, 9)) for term, weight in varying])
        weighted = [(((inner, 1.0),), shared), *(one for one in weighted if not one[0])]
    weighted = sorted(weighted, key=lambda one: not one[0])
    first = next((one for one in weighted if one[1] > 0), weighted[0])
    alone = sum(abs(weight) != 1 for term, weight in weighted if term) < 2
    ordered = [first, *(one for one in weighted if one is not first)]
    return total(term_expression(*one, alone) for one in ordered)


def constant_digits(expression: Expression) -> int:
    return sum(map(digits, expression.constants))
