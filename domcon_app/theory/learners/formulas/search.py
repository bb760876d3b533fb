"""The formulas that fit one column."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from domcon_app.theory.expression import Expression, column
from domcon_app.theory.formula import Formula
from domcon_app.theory.learners.formulas.constants import with_round_constants
from domcon_app.theory.learners.formulas.fitting import (
    Trial,
    closeness,
    constant_digits,
    finished,
    holding_values,
    mended,
    settled,
    significant,
)
from domcon_app.theory.learners.formulas.guess import AROUND_PRODUCTS, PLAIN, Guess
from domcon_app.theory.learners.formulas.products import CHECK_ROWS, ProductSearch
from domcon_app.theory.learners.formulas.sums import Draw, guess_sums, guess_sums_of_products
from domcon_app.theory.learners.formulas.table import NumberTable, Split, drawn, uncommon
from domcon_app.theory.learners.tuning import TUNING
from domcon_app.theory.rule import Literal

FITTED_ROWS = 1_000
MOST_FITS, MOST_TRIED = 5, 14
MOST_CASES = 12
# A column that equals the target in this share of its rows may be one side of a `min` or `max`.
OFTEN_EQUAL = 0.1


class Fit(NamedTuple):
    """One way to work a column out: a formula, or one for each of some values of a category."""

    formulas: tuple[Formula, ...]
    guesses: tuple[Guess, ...]
    closeness: int
    exceptions: int
    partial: bool
    """Its categories leave out a good part of the rows."""

    @property
    def name(self) -> str:
        return self.formulas[0].left.name

    @property
    def inputs(self) -> set[str]:
        return {name for formula in self.formulas for name in formula.inputs}

    @property
    def length(self) -> float:
        return max(length(formula.right) for formula in self.formulas) + 2 * (self.exceptions > 0)


def length(expression: Expression) -> float:
    """Its columns count most, then its operations and the digits of its constants."""
    return len(expression.features) + expression.size / 10 + constant_digits(expression) / 5


class ColumnSearch:
    def __init__(self, table: NumberTable, names: list[str], seed: int) -> None:
        """Formulas among `names`."""
        self._table, self._seed = table, seed
        self._names = names = sorted(names, key=table.schema.index)
        self._cells = table.matrix(names)
        self._radii = np.array([[table.radii.get(name, 0.0)] for name in names])
        self._products = ProductSearch(names, self._cells[:, :FITTED_ROWS], self._radii[:, 0] == 0)
        self._sets = list(table.uniform_sets())

    def fits(self, name: str, related: list[str]) -> list[Fit]:
        """`related` are the other names, those that go most with this one first."""
        self._name, self._related = name, related
        self._rng = np.random.default_rng(self._seed)
        everyone = np.arange(len(self._table))
        self._tried: set[tuple] = set()
        self._partial: list[tuple[Trial, Guess]] = []
        guesses = list(self._guesses([everyone] * TUNING.draws, thorough=2))
        fits = self._fitting(guesses) or self._fitting(
            list(self._guesses([everyone, *self._sets], thorough=0, pairs=True))
        )
        if not fits:
            return self._by_category()
        if (least := min(fit.exceptions for fit in fits)) < TUNING.least_rows / 2:
            return fits
        # The exceptions may all be the rows of a small category.
        self._partial = [(self._found[0].changed(percent=0.0, amount=0.0), fits[0].guesses[0])]
        return self._by_category(least / 4, len(everyone) / 2) or fits

    def _guesses(
        self, sets: list[np.ndarray], thorough: int, pairs: bool = False
    ) -> Iterator[tuple[Guess, np.ndarray]]:
        """Each with the rows that it was drawn from."""
        name, target = self._name, self._table[self._name]
        others = [self._names.index(other) for other in self._related]
        half = self._table.schema[name].step / 2
        draws, sources = [], []
        for number, among in enumerate(sets):
            telling = among[uncommon(target[among])]
            equal = self._cells[:, telling[:FITTED_ROWS]][others] == target[telling[:FITTED_ROWS]]
            twin = int(equal.sum(axis=1).argmax())
            if equal[twin].sum() > OFTEN_EQUAL * equal.shape[1]:
                yield Guess(PLAIN, (((column(self._related[twin]), 1.0),),), (1.0,)), among
                unequal = among[self._cells[others[twin], among] != target[among]]
                among = unequal if number % 2 and len(unequal) >= 2 * CHECK_ROWS else among
            if len(at := drawn(target, self._cells, among, self._rng)) >= CHECK_ROWS:
                draws.append(Draw(target[at], half, self._names, self._cells[:, at], self._radii))
                sources.append(among)
        if not draws:
            return
        for number, draw in enumerate(draws):
            low, high = np.quantile(draw.target, [0.05, 0.95])
            tries = [(PLAIN, TUNING.lookups if number < thorough else TUNING.lookups // 4)]
            if number < thorough and self._table.schema[name].decimals:
                fitting = [one for one in AROUND_PRODUCTS if one.low <= low and high <= one.high]
                tries += [(wrapper, TUNING.lookups // 2) for wrapper in fitting]
            for guess in self._products.guesses(name, draw, tries):
                yield guess, sources[number]
        draws = [
            draw._replace(names=self._related, inputs=draw.inputs[others], radii=draw.radii[others])
            for draw in draws
        ]
        for number, guess in guess_sums(draws, min(thorough, len(draws))):
            yield guess, sources[number]
        for number, guess in guess_sums_of_products(draws[:1]) if pairs else ():
            yield guess, sources[number]

    def _trials(self, guesses: list[tuple[Guess, np.ndarray]]) -> Iterator[tuple[Trial, Guess]]:
        """The shortest guesses first. One that only adds to a formula that fits is passed over."""
        self._found: list[Trial] = []
        tried = 0
        guesses.sort(key=lambda one: (len(one[0].features), len(one[0].terms)))
        for guess, among in guesses:
            key = guess.wrapper, frozenset(guess.terms), len(among)
            if key in self._tried or any(
                closeness(one) < 2 and not one.exceptions
                for one in self._found
                if guess.features >= set(one.formula.right.features)
            ):
                continue
            if (tried := tried + 1) > MOST_TRIED or len(self._found) >= MOST_FITS:
                return
            self._tried.add(key)
            if trial := best_trial(guess, self._name, self._table, among[:FITTED_ROWS]):
                yield trial, guess

    def _fitting(self, guesses: list[tuple[Guess, np.ndarray]]) -> list[Fit]:
        fits: dict[str, Fit] = {}
        for trial, guess in self._trials(guesses):
            whole = finished(trial, self._related)
            if not whole or not significant(whole):
                self._partial.append((trial, guess))
            elif whole.formula.id not in fits:
                self._found.append(whole)
                fit = Fit((whole.formula,), (guess,), closeness(whole), whole.exceptions, False)
                fits[whole.formula.id] = fit
        return list(fits.values())

    def _by_category(self, most_off: float = np.inf, least_rows: float = 0) -> list[Fit]:
        """Start from the largest set of rows that a formula holds in, then do that split's rest."""
        starts = []
        for trial, guess in self._partial:
            for split in self._table.splits if not trial.formula.right.name else ():
                if split.name not in trial.formula.operands:
                    held = np.isin(split.codes, holding_values(trial, split)) & trial.defined
                    rest = trial.off[trial.defined & ~held]
                    explains = trial.off[held].sum() <= most_off and rest.sum() > len(rest) / 3
                    if held.sum() > least_rows and explains:
                        starts.append((int(held.sum()), trial, guess, split))
        starts.sort(key=lambda start: -start[0])
        for _, trial, guess, split in starts[:3]:
            left = np.flatnonzero(split.counts())
            if first := self._case(trial, guess, split, left):
                return [self._all_cases(first, split, left)]
        return []

    def _all_cases(self, first: "_Case", split: Split, left: np.ndarray) -> Fit:
        cases, sizes = [first], split.counts()
        left = np.setdiff1d(left, first.codes)
        for code in sorted(left.tolist(), key=lambda code: -sizes[code])[:MOST_CASES]:
            among = np.flatnonzero(split.codes == code)
            if code not in left or len(among) < TUNING.least_rows:
                continue
            self._tried.clear()
            for trial, guess in self._trials_within(first, split.side(np.array([code])), among):
                if case := self._case(trial, guess, split, left):
                    cases.append(case)
                    left = np.setdiff1d(left, case.codes)
                    break
        trials = [case.trial for case in cases]
        formulas, guesses_ = tuple(t.formula for t in trials), tuple(c.guess for c in cases)
        exceptions = sum(trial.exceptions for trial in trials)
        partial = sizes[left].sum() > 0.1 * len(self._table)
        return Fit(formulas, guesses_, max(map(closeness, trials)), exceptions, bool(partial))

    def _trials_within(
        self, first: "_Case", side: Literal, among: np.ndarray
    ) -> Iterator[tuple[Trial, Guess]]:
        """The cases of a formula tend to differ in one term, so that is tried first."""
        yield mended(first.trial.changed(when=(side,)), self._related).changed(when=()), first.guess
        guesses = self._guesses([among] * TUNING.draws, thorough=1, pairs=True)
        yield from self._trials([*guesses, (first.guess, among)])

    def _case(self, trial: Trial, guess: Guess, split: Split, left: np.ndarray) -> "_Case | None":
        if split.name in trial.formula.operands:
            return None
        # A rare term may be missing, so a value where most rows hold is mended before it is judged.
        rows, off = split.counts(trial.defined), split.counts(trial.off)
        if not len(likely := np.intersect1d(np.flatnonzero(off < 0.25 * rows), left)):
            return None
        right = mended(trial.changed(when=(split.side(likely),)), self._related).formula.right
        trial = trial.changed(right=right)
        if not len(codes := np.intersect1d(holding_values(trial, split), left)):
            return None
        case = settled(trial.changed(when=(split.side(codes),)))
        return _Case(case, guess, codes) if case and significant(case) else None


class _Case(NamedTuple):
    trial: Trial
    guess: Guess
    codes: np.ndarray


def best_trial(guess: Guess, name: str, table: NumberTable, at: np.ndarray) -> Trial | None:
    """The guess with constants and a way of rounding that suit the rows `at`."""
    trials = [
        Trial(Formula.defining(name, expression, table.schema), table)
        for expression in dict.fromkeys(with_round_constants(guess, name, table, at))
    ]
    missed = [int(trial.off[at].sum()) for trial in trials]
    close = [t for t, own in zip(trials, missed, strict=True) if own <= 1.2 * min(missed)]
    return min(close, key=lambda trial: length(trial.formula.right), default=None)
