"""Guessing sums, by forward selection with least squares that give little weight to exceptions.

The same search on logarithms finds products with any powers, and on squares a vector's length.
"""

from collections.abc import Callable, Iterator
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from domcon_app.theory.expression import call, column
from domcon_app.theory.learners.formulas.guess import (
    EXPONENTIAL,
    PLAIN,
    ROOT,
    Guess,
    Product,
    Wrapper,
)
from domcon_app.theory.learners.tuning import TUNING


class Draw(NamedTuple):
    """A few rows, with how far rounding may have moved each number."""

    target: np.ndarray
    half_step: float
    names: list[str]
    inputs: np.ndarray
    """[name, row]"""
    radii: np.ndarray
    """[name, 1]"""


class _Scale(NamedTuple):
    wrapper: Wrapper
    values: Callable[[np.ndarray], np.ndarray]
    term: Callable[[str], Product]


_AS_RECORDED = _Scale(PLAIN, lambda x: x, lambda name: ((column(name), 1.0),))
_LOGARITHMS = _Scale(PLAIN, np.log, lambda name: ((call("log", column(name)), 1.0),))
_OTHER_SCALES = (
    _LOGARITHMS,
    _LOGARITHMS._replace(wrapper=EXPONENTIAL),
    _AS_RECORDED._replace(wrapper=EXPONENTIAL),
    _Scale(ROOT, np.square, lambda name: ((column(name), 2.0),)),
)


def guess_sums(draws: list[Draw], thorough: int) -> Iterator[tuple[int, Guess]]:
    """Guesses, each with its draw's number. The first `thorough` draws also try other scales."""
    tried = [(number, _AS_RECORDED) for number in range(len(draws))]
    tried += [(number, scale) for number in range(thorough) for scale in _OTHER_SCALES]
    problems = []
    for number, scale in tried:
        draw = draws[number]
        values = scale.values(draw.inputs)
        noise = np.abs(scale.values(draw.inputs + draw.radii) - values)
        problems.append((*_unwrapped(draw, scale.wrapper), values, noise))
    for at, chosen, weights in _select(problems):
        number, scale = tried[at]
        terms = [scale.term(draws[number].names[one]) for one in chosen]
        yield number, Guess(scale.wrapper, ((), *terms), weights)


def guess_sums_of_products(draw: Draw) -> Iterator[Guess]:
    """Sums such as `price * count + postage`. Pairs are tried in the order of the draw's names."""
    names = draw.names
    pairs = [(a, a, 0) for a in range(len(names))]
    for a, b in combinations_with_replacement(range(len(names)), 2):
        pairs += [(a, b, 1), (a, b, -1), (b, a, -1)][: 1 if a == b else 3]
    pairs = pairs[: len(names) + TUNING.most_products]
    first, second, power = np.array(pairs).T
    values = draw.inputs[first] * draw.inputs[second] ** power[:, None]
    shares = np.nan_to_num(draw.radii / np.abs(draw.inputs), posinf=0)
    noise = np.abs(values) * (shares[first] + shares[second] * np.abs(power)[:, None])
    for _, chosen, weights in _select([(*_unwrapped(draw, PLAIN), values, noise)]):
        terms = [
            ((column(names[a]), 1.0 + p),)
            if a == b
            else ((column(names[a]), 1.0), (column(names[b]), float(p)))
            for a, b, p in map(pairs.__getitem__, chosen)
        ]
        yield Guess(PLAIN, ((), *terms), weights)


def _unwrapped(draw: Draw, wrapper: Wrapper) -> tuple[np.ndarray, np.ndarray]:
    slack = draw.half_step + TUNING.formula_precision * np.abs(draw.target)
    inner = wrapper.inner(draw.target)
    return inner, np.abs(wrapper.inner(draw.target + slack) - inner)


def _select(problems: list[tuple]) -> Iterator[tuple[int, list[int], tuple[float, ...]]]:
    """For each problem that a few terms fit: its number, the terms, and the constant and weights.

    A problem is a target and its noise, [row], and terms and their noise, [term, row]. All are
    solved side by side, since each is too small to keep NumPy busy.
    """
    rows = min(len(problem[0]) for problem in problems)
    y, slack, x, noise = (np.array([p[part][..., :rows] for p in problems]) for part in range(4))
    left = np.flatnonzero(np.isfinite(y).all(axis=1) & (y.std(axis=1) > slack.mean(axis=1)))
    y, slack, x, noise = y[left], slack[left], x[left], np.nan_to_num(noise[left], posinf=0)
    known = np.isfinite(x)
    centres = np.where(known, x, 0).sum(axis=2, keepdims=True) / known.sum(axis=2, keepdims=True)
    x = np.where(known & (known.mean(axis=2, keepdims=True) >= TUNING.sum_share), x - centres, 0)
    basis, radii = np.ones((len(left), 1, rows)), np.zeros((len(left), 1, rows))
    weights, chosen = np.median(y, axis=1, keepdims=True), np.empty((len(left), 0), dtype=int)
    residual, longest = y - weights, min(TUNING.most_terms + 3, rows // 3, x.shape[1])
    while len(left) and chosen.shape[1] < longest:
        row_weights = _row_weights(residual, slack)
        best = _best_term(x, basis, residual, row_weights, chosen)
        each = np.arange(len(left))
        chosen = np.column_stack([chosen, best])
        basis = np.concatenate([basis, x[each, best][:, None]], axis=1)
        radii = np.concatenate([radii, noise[each, best][:, None]], axis=1)
        weights = np.column_stack([weights, np.zeros(len(left))])
        for _ in range(TUNING.reweightings):
            weighted = basis * row_weights[:, None]
            weights = weights + _solved(weighted, basis, weighted @ residual[..., None])[..., 0]
            residual = y - (weights[:, None] @ basis)[:, 0]
            row_weights = _row_weights(residual, slack)
        allowed = TUNING.sum_leeway * (slack + (np.abs(weights)[:, None] @ radii)[:, 0])
        fits = (np.abs(residual) <= allowed).mean(axis=1) >= TUNING.sum_share
        # Where the rounding is as wide as the column's spread, many sums fit and say nothing.
        informative = 3 * allowed.mean(axis=1) < y.std(axis=1)
        informative |= (np.abs(residual) <= 1e-3 * allowed).mean(axis=1) >= TUNING.sum_share
        for at in np.flatnonzero(fits & informative):
            shift = weights[at, 1:] @ np.nan_to_num(centres[at, chosen[at], 0])
            yield int(left[at]), chosen[at].tolist(), (weights[at, 0] - shift, *weights[at, 1:])
        if fits.any():
            state = left, y, slack, x, noise, centres, basis, radii, weights, chosen, residual
            left, y, slack, x, noise, centres, basis, radii, weights, chosen, residual = (
                part[~fits] for part in state
            )


def _row_weights(residual: np.ndarray, slack: np.ndarray) -> np.ndarray:
    """Cauchy weights: a row counts less the further it lies beyond most others."""
    squares = residual**2
    usual = np.sort(squares, axis=1)[:, 2 * squares.shape[1] // 3, None]
    row_weights = 1 / (usual + squares + slack**2)
    return row_weights / row_weights.max(axis=1, keepdims=True)


def _best_term(
    x: np.ndarray,
    basis: np.ndarray,
    residual: np.ndarray,
    row_weights: np.ndarray,
    chosen: np.ndarray,
) -> np.ndarray:
    """[problem]: the term whose part outside the basis explains most of the residual."""
    weighted = basis * row_weights[:, None]
    shared = weighted @ x.transpose(0, 2, 1)
    along = _solved(weighted, basis, shared)
    sizes = (x * x @ row_weights[..., None])[..., 0]
    own = sizes - (shared * along).sum(axis=1)
    explained = (x @ (row_weights * residual)[..., None])[..., 0]
    explained -= (along * (weighted @ residual[..., None])).sum(axis=1)
    score = np.where(own > 1e-13 * sizes, explained**2 / own, 0)
    np.put_along_axis(score, chosen, -1, axis=1)
    return score.argmax(axis=1)


def _solved(weighted: np.ndarray, basis: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The normal equations, kept from being singular."""
    gram = weighted @ basis.transpose(0, 2, 1)
    diagonal = np.einsum("pii->pi", gram)
    diagonal[:] = diagonal * (1 + 1e-14) + 1e-300
    return np.linalg.solve(gram, right)
