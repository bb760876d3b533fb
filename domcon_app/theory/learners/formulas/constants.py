"""From a guess to expressions with round constants, and without the terms that it does not need."""

import math
from collections.abc import Iterator

import numpy as np

from domcon_app.theory.expression import Expression, call
from domcon_app.theory.formula import ROUNDED_TWICE
from domcon_app.theory.learners.formulas.guess import (
    EXPONENTIAL,
    PLAIN,
    Guess,
    Product,
    digits,
    term_expression,
)
from domcon_app.theory.learners.formulas.table import NumberTable
from domcon_app.theory.learners.tuning import TUNING


def with_round_constants(
    guess: Guess, name: str, table: NumberTable, at: np.ndarray
) -> Iterator[Expression]:
    """The guess fitted to the rows `at`, for each way in which the column may have been rounded."""
    feature = table.schema[name]
    if guess.wrapper is EXPONENTIAL and all(p.op == "log" for t in guess.terms for p, _ in t):
        if not (product := _as_product(guess, name, table, at)):
            return
        guess = product
    guess = _in_order(guess, table)
    guesses = [guess]
    if guess.wrapper is PLAIN and all(p.op == "log" for t in guess.terms for p, _ in t):
        guesses.append(_to_base_ten(guess))
    for one in guesses:
        fit = _WeightFit(one, name, table, at)
        if rounded := fit.rounded():
            yield rounded.expression
        if not fit.coarse:
            continue
        for way, shift in (("floor", 0.5), ("ceil", -0.5)):
            if rounded := fit.rounded(shift * feature.step):
                scale, inner = 10.0**feature.decimals, rounded.expression
                yield call(way, scale * inner) / scale if scale > 1 else call(way, inner)


def _as_product(guess: Guess, name: str, table: NumberTable, at: np.ndarray) -> Guess | None:
    """A sum of logarithms for the column's own logarithm: its weights are powers."""
    if not (rounded := _WeightFit(guess, name, table, at).rounded(free_constant=True)):
        return None
    weighted = list(zip(rounded.terms, rounded.weights, strict=True))
    factors = tuple((term[0][0].argument, power) for term, power in weighted if term)
    scale = sum(weight for term, weight in weighted if not term)
    return Guess(PLAIN, (factors,), (math.exp(scale),)) if abs(scale) < 200 else None


def _in_order(guess: Guess, table: NumberTable) -> Guess:
    def place(weighted: tuple[Product, float]) -> list[int]:
        return [table.schema.index(name) for part, _ in weighted[0] for name in part.features]

    weighted = sorted(zip(guess.terms, guess.weights, strict=True), key=place)
    return Guess(guess.wrapper, *zip(*weighted, strict=True))


def _to_base_ten(guess: Guess) -> Guess:
    terms = tuple(tuple((call("log10", p.argument), n) for p, n in t) for t in guess.terms)
    weights = zip(terms, guess.weights, strict=True)
    return Guess(PLAIN, terms, tuple(w * math.log(10) if t else w for t, w in weights))


class _WeightFit:
    def __init__(self, guess: Guess, name: str, table: NumberTable, at: np.ndarray) -> None:
        self._guess = guess
        terms = [table.values_and_errors(term_expression(term), at) for term in guess.terms]
        x, radii = np.array(terms).swapaxes(0, 1)
        y = table[name][at]
        half = table.schema[name].step * (ROUNDED_TWICE if name in table.radii else 0.5)
        slack = half + TUNING.formula_precision * np.abs(y)
        inner = guess.wrapper.inner
        noise = np.abs(inner(y + slack) - inner(y - slack)) / 2
        input_noise = np.abs(guess.weights) @ radii
        known = (
            np.isfinite(noise + input_noise + inner(y) + x.sum(axis=0))
            & (noise > 0)
            & x.any(axis=0)
        )
        y, x, noise, input_noise = y[known], x[:, known], noise[known], input_noise[known]
        # If the column was worked out from the inputs as recorded, their rounding adds no error.
        if input_noise.any():
            strict = _least_squares(x / noise, inner(y) / noise, np.array(guess.weights))
            if (
                not strict
                or (np.abs(inner(y) - strict[0] @ x) > 2 * noise).mean() > TUNING.few_missed
            ):
                noise = noise + input_noise
        self._y, self._noise, self._x = y, noise, x / noise
        self.coarse = False
        """The rows lie about as far from the fit as the column's own rounding would put them."""

    def rounded(self, shift: float = 0.0, free_constant: bool = False) -> Guess | None:
        """One weight after another is fixed, at 0 if it can be, and the rest are fitted again."""
        x, y = self._x, self._guess.wrapper.inner(self._y + shift) / self._noise
        if not (fitted := _least_squares(x, y, np.array(self._guess.weights))):
            return None
        weights, covariance, variance = fitted
        # A wide band around 1/3, the variance that rounding alone leaves in these units.
        self.coarse = self.coarse or 0.02 < variance < 3
        terms, free = self._guess.terms, list(range(len(weights)))
        for only_zero in (True, False):
            errors = np.sqrt(np.abs(covariance.diagonal()))
            t_values = np.nan_to_num(np.abs(weights) / errors)
            order = t_values if only_zero else np.where([not t for t in terms], np.inf, -t_values)
            for one in sorted(free, key=order.__getitem__):
                if free_constant and not terms[one]:
                    continue
                error = math.sqrt(variance * abs(covariance[one, one]))
                along = np.nan_to_num(covariance[one] / covariance[one, one], posinf=0, neginf=0)
                options = [0.0, weights[one]]
                if not only_zero:
                    options = _round_numbers(weights[one], error, len(free) == 1)
                moves = np.array(options) - weights[one]
                off = np.abs(y - weights @ x - moves[:, None] * (along @ x))
                missed = (off > 1 + 1e-6).sum(axis=1)
                likely = np.abs(moves) <= TUNING.standard_errors * error
                # Rounding errors are bounded, so the rows missed tell more than the squares.
                best = missed <= 1.05 * missed.min()
                if missed.min() <= TUNING.few_missed * len(y):
                    likely = best if len(free) == 1 else likely | best
                elif not only_zero:
                    likely |= (missed <= missed.min() + 1) & (missed < missed[-1] - 5)
                choice = int(likely.argmax())
                if not only_zero or choice == 0:
                    weights = weights + moves[choice] * along
                    covariance = covariance - np.outer(along, covariance[one])
                    covariance[one] = covariance[:, one] = 0
                    weights[one] = options[choice]
                    free.remove(one)
        kept = [(term, float(w)) for term, w in zip(terms, weights, strict=True) if w]
        if not any(term for term, _ in kept) or not np.isfinite(weights).all():
            return None
        return Guess(self._guess.wrapper, *zip(*kept, strict=True))


def _least_squares(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float] | None:
    """Weights, their covariance for a variance of 1, and the variance. Exceptions are left out."""
    for _ in range(3):
        off = np.abs(y - weights @ x)
        if len(y) < len(x) + 3:
            return None
        near = off <= TUNING.outlying * max(
            1, np.partition(off, 2 * len(y) // 5)[2 * len(y) // 5] * 2
        )
        own = x[:, near]
        sizes = np.sqrt((own * own).sum(axis=1))
        if not np.isfinite(sizes).all():
            return None
        scales = np.where(sizes > 0, 1 / sizes, 0)
        inverse = np.linalg.pinv(own.T * scales) * scales[:, None]
        weights = (weights + inverse @ (y[near] - weights @ own)) * (sizes > 0)
    variance = ((y[near] - weights @ own) ** 2).sum() / max(1, near.sum() - len(x))
    return weights, inverse @ inverse.T, float(variance) + 1e-10


def _round_numbers(number: float, error: float, last: bool) -> list[float]:
    """Numbers near this one, the simplest first: 1, 0.17, 1 / 128, 2 / 3. The last is itself.

    For the last weight of a fit they come closer together, so that one misses no row.
    """
    if not number or not math.isfinite(number):
        return [0.0]
    # A cost is the digits to write. Its fractions only order the forms that have as many.
    costs = {math.copysign(1, number): 0.0}
    for size in range(1, 11):
        costs.setdefault(float(f"{number:.{size - 1}e}"), size)
        if size < (7 if abs(number) < 1 else 3):
            divisor = float(f"{1 / number:.{size - 1}e}")
            costs.setdefault(1 / divisor, size - 0.1 if divisor.is_integer() else size + 0.5)
    if 0.05 < abs(number) < 10:
        for below in (3, 6, 7, 9, 12):
            costs.setdefault(round(number * below) / below, 2.6)
    if last and 0 < error < math.inf:
        for near in number + error * np.linspace(-3, 3, 13):
            for places in (0, 1):
                value = round(float(near), places - math.floor(math.log10(error)))
                costs.setdefault(value, digits(value) + 0.7)
    return [*sorted(costs, key=costs.__getitem__), number]
