"""The formulas that fit one column."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from domcon_app.theory.formula import Formula
from domcon_app.theory.learners.formulas.constants import with_round_constants
from domcon_app.theory.learners.formulas.fitting import finished, holding_values, mended, settled
from domcon_app.theory.learners.formulas.guess import Guess
from domcon_app.theory.learners.formulas.guessing import Guesser
from domcon_app.theory.learners.formulas.judging import Fit, length, significant
from domcon_app.theory.learners.formulas.table import NumberTable, Split, Trial, uncommon
from domcon_app.theory.learners.tuning import TUNING

FITTED_ROWS = 600
MOST_FITS, MOST_TRIED, MOST_CASES = 4, 7, 12
# Cases that leave out more than this share of the rows give way to formulas for all rows.
LEFT_OUT = 0.1

Tried = tuple[Trial, Guess]


class ColumnSearch:
    def __init__(self, table: NumberTable, name: str, guesser: Guesser) -> None:
        self._table, self._name, self._guesser = table, name, guesser
        self._tried: set[tuple] = set()
        self._whole: list[Tried] = []
        self._partial: list[Tried] = []

    @cached_property
    def fits(self) -> list[Fit]:
        table, everyone = self._table, np.arange(len(self._table))
        # A column of few values can show little, and gets one draw.
        varied = len(np.unique(table[self._name])) >= TUNING.least_rows / 2
        self._sort(self._guesser.guesses([everyone] * (2 if varied else 1), thorough=2))
        if not self._whole and varied:
            self._sort(self._guesser.guesses([everyone, *table.uniform_sets], pairs=True))
        if not self._whole:
            return self._by_category(self._partial) if varied else []
        fits = [Fit.of([one]) for one in self._whole]
        if (least := min(fit.exceptions for fit in fits)) < TUNING.least_rows / 2:
            return fits
        # The exceptions may all be the rows of a small category.
        trial, guess = self._whole[0]
        return self._by_category([(trial, guess)], least / 4, len(table) / 2) or fits

    def _sort(self, guesses: list[tuple[Guess, np.ndarray]]) -> None:
        """Into those that hold for all rows, and those that may hold for some."""
        for trial, guess in self._trials(guesses):
            whole = finished(trial, self._guesser.others)
            if not whole or not significant(whole):
                self._partial.append((trial, guess))
            elif all(whole.formula != known.formula for known, _ in self._whole):
                self._whole.append((whole, guess))

    def _trials(self, guesses: list[tuple[Guess, np.ndarray]]) -> Iterator[Tried]:
        """The shortest guesses first. One that is longer than a close fit is passed over."""
        tried = 0
        for guess, among in sorted(guesses, key=lambda g: (len(g[0].features), len(g[0].terms))):
            key = guess.wrapper, frozenset(guess.terms), len(among)
            if key in self._tried or any(self._beats(known, guess) for known, _ in self._whole):
                continue
            if (tried := tried + 1) > MOST_TRIED or len(self._whole) >= MOST_FITS:
                return
            self._tried.add(key)
            # A common value, such as 0 for all but one category, is seldom the formula's own.
            telling = among[uncommon(self._table[self._name][among])]
            if trial := best_trial(guess, self._name, self._table, telling[:FITTED_ROWS]):
                yield trial, guess

    @staticmethod
    def _beats(known: Trial, guess: Guess) -> bool:
        inputs = set(known.formula.right.features)
        longer = len(guess.features) > len(inputs) + 1
        return longer or (inputs <= guess.features and not known.loose)

    def _by_category(
        self, partial: list[Tried], most_off: float = np.inf, least_rows: float = 0
    ) -> list[Fit]:
        """Start from the largest set of rows that a formula holds in, then do that split's rest."""
        starts = []
        for trial, guess in partial:
            for split in self._table.splits if not trial.formula.right.name else ():
                rows, off = split.counts(trial.defined), split.counts(trial.off)
                # A sum may lack a rare term, which `_case` then finds.
                lenient = least_rows == 0 and trial.formula.right.op == "+"
                held = holding_values(rows, off / 4 if lenient else off)
                explains = off[held].sum() <= most_off and 3 * off[~held].sum() > rows[~held].sum()
                if rows[held].sum() > least_rows and explains and split.name not in guess.features:
                    starts.append((rows[held].sum(), trial, guess, split))
        for _, trial, guess, split in sorted(starts, key=lambda start: -start[0])[:3]:
            left = split.counts() > 0
            if first := self._case(trial, split, left):
                return [self._all_cases((first, guess), split, left)]
        return []

    def _all_cases(self, first: Tried, split: Split, left: np.ndarray) -> Fit:
        cases, sizes, self._whole = [first], split.counts(), []
        for code in np.argsort(-sizes, kind="stable")[:MOST_CASES]:
            if left[code] and sizes[code] >= TUNING.least_rows:
                self._tried.clear()
                among = np.flatnonzero(split.codes == code)
                for trial, guess in self._trials(self._guesser.guesses([among] * 2, 1, pairs=True)):
                    if case := self._case(trial, split, left):
                        cases.append((case, guess))
                        break
        return Fit.of(cases, partial=sizes[left].sum() > LEFT_OUT * len(self._table))

    def _case(self, trial: Trial, split: Split, left: np.ndarray) -> Trial | None:
        """The formula for those of the values `left` that it holds for, which are struck off."""
        if split.name in trial.formula.operands:
            return None
        # A rare term may be missing, so values where most rows hold are mended, and then judged.
        likely = left & (4 * split.counts(trial.off) < split.counts(trial.defined))
        if not likely.any():
            return None
        within = trial.changed(when=(split.side(np.flatnonzero(likely)),))
        trial = trial.changed(right=mended(within, self._guesser.others).formula.right, when=())
        held = left & holding_values(split.counts(trial.defined), split.counts(trial.off))
        case = (
            settled(trial.changed(when=(split.side(np.flatnonzero(held)),))) if held.any() else None
        )
        if not case or not significant(case):
            return None
        left &= ~held
        return case


def best_trial(guess: Guess, name: str, table: NumberTable, at: np.ndarray) -> Trial | None:
    """The guess with constants and a way of rounding that suit the rows `at`."""
    trials = []
    for expression in dict.fromkeys(with_round_constants(guess, name, table, at)):
        trials.append(Trial(Formula.defining(name, expression, table.schema), table))
    missed = [int(trial.off[at].sum()) for trial in trials]
    close = [t for t, own in zip(trials, missed, strict=True) if own <= 1.2 * min(missed)]
    return min(close, key=lambda trial: length(trial.formula.right), default=None)
