"""The formulas that fit one column."""

from collections.abc import Iterator

import numpy as np

from domcon_app.theory.learners.formulas.constants import with_round_constants
from domcon_app.theory.learners.formulas.fitting import (
    completed,
    corrected,
    holding_values,
    with_tolerance,
)
from domcon_app.theory.learners.formulas.guess import Guess
from domcon_app.theory.learners.formulas.guessing import Guesser
from domcon_app.theory.learners.formulas.judging import Fit, length, significant
from domcon_app.theory.learners.formulas.table import FormulaTrial, NumberTable, Partition, uncommon
from domcon_app.theory.learners.tuning import TUNING

Tried = tuple[FormulaTrial, Guess]


class ColumnSearch:
    def __init__(self, table: NumberTable, name: str, guesser: Guesser) -> None:
        self._table, self._name, self._guesser = table, name, guesser
        self._tried: set[tuple] = set()
        self._for_all_rows: list[Tried] = []
        self._for_some_rows: list[Tried] = []

    def fits(self) -> list[Fit]:
        table, everyone = self._table, np.arange(len(self._table))
        # A column of few values can show little, and gets one draw.
        varied = len(np.unique(table[self._name])) >= TUNING.least_rows / 2
        self._try_guesses(self._guesser.guesses([everyone] * (2 if varied else 1), thorough=2))
        if not self._for_all_rows and varied:
            self._try_guesses(self._guesser.guesses([everyone, *table.uniform_sets], pairs=True))
        if not self._for_all_rows:
            return self._by_category(self._for_some_rows) if varied else []
        fits = [Fit.of([one]) for one in self._for_all_rows]
        if (least := min(fit.exceptions for fit in fits)) < TUNING.least_rows / 2:
            return fits
        # The exceptions may all be the rows of a small category.
        return self._by_category(self._for_all_rows[:1], least / 4, len(table) / 2) or fits

    def _try_guesses(self, guesses: list[tuple[Guess, np.ndarray]]) -> None:
        """Try the guesses, and note which hold for all rows and which may hold for some."""
        for trial, guess in self._trials(guesses):
            whole = completed(trial, self._guesser.others)
            if not whole or not significant(whole):
                self._for_some_rows.append((trial, guess))
            elif all(whole.formula != known.formula for known, _ in self._for_all_rows):
                self._for_all_rows.append((whole, guess))

    def _trials(self, guesses: list[tuple[Guess, np.ndarray]]) -> Iterator[Tried]:
        """The shortest guesses first. One that is longer than a close fit is passed over."""
        tried = 0
        for guess, among in sorted(guesses, key=lambda g: (len(g[0].features), len(g[0].terms))):
            key = guess.wrapper, frozenset(guess.terms), len(among)
            needless = any(self._makes_needless(known, guess) for known, _ in self._for_all_rows)
            if key in self._tried or needless:
                continue
            tried += 1
            if tried > TUNING.guesses_tried or len(self._for_all_rows) >= TUNING.most_fits:
                return
            self._tried.add(key)
            # A common value, such as 0 for all but one category, is seldom the formula's own.
            informative = among[uncommon(self._table[self._name][among])]
            at = informative[: TUNING.fitted_rows]
            if trial := best_trial(guess, self._name, self._table, at):
                yield trial, guess

    @staticmethod
    def _makes_needless(known: FormulaTrial, guess: Guess) -> bool:
        inputs = set(known.formula.right.features)
        longer = len(guess.features) > len(inputs) + 1
        return longer or (inputs <= guess.features and not known.loose)

    def _by_category(
        self, partial: list[Tried], most_off: float = np.inf, least_rows: float = 0
    ) -> list[Fit]:
        """Start from the largest set of rows that a formula holds in, then do the other values."""
        starts = []
        for trial, guess in partial:
            for partition in self._table.partitions if not trial.formula.right.name else ():
                rows, off = partition.counts(trial.defined), partition.counts(trial.off)
                # A sum may lack a rare term, which `_case` then finds.
                lenient = least_rows == 0 and trial.formula.right.op == "+"
                held = holding_values(rows, off / 4 if lenient else off)
                explains = off[held].sum() <= most_off and 3 * off[~held].sum() > rows[~held].sum()
                if (
                    rows[held].sum() > least_rows
                    and explains
                    and partition.name not in guess.features
                ):
                    starts.append((rows[held].sum(), trial, guess, partition))
        starts.sort(key=lambda start: -start[0])
        for _, trial, guess, partition in starts[: TUNING.case_starts]:
            uncovered = partition.counts() > 0
            if first := self._case(trial, partition, uncovered):
                return [self._all_cases((first, guess), partition, uncovered)]
        return []

    def _all_cases(self, first: Tried, partition: Partition, uncovered: np.ndarray) -> Fit:
        cases, sizes, self._for_all_rows = [first], partition.counts(), []
        for code in np.argsort(-sizes, kind="stable")[: TUNING.most_cases]:
            if uncovered[code] and sizes[code] >= TUNING.least_rows:
                self._tried.clear()
                among = np.flatnonzero(partition.codes == code)
                for trial, guess in self._trials(self._guesser.guesses([among] * 2, 1, pairs=True)):
                    if case := self._case(trial, partition, uncovered):
                        cases.append((case, guess))
                        break
        partial = sizes[uncovered].sum() > TUNING.partial_share * len(self._table)
        return Fit.of(cases, partial)

    def _case(
        self, trial: FormulaTrial, partition: Partition, uncovered: np.ndarray
    ) -> FormulaTrial | None:
        """The formula for those `uncovered` values that it holds for. It clears their flags."""
        if partition.name in trial.formula.operands:
            return None
        # A rare term may be missing, so values where most rows hold are corrected, and then judged.
        likely = uncovered & (4 * partition.counts(trial.off) < partition.counts(trial.defined))
        if not likely.any():
            return None
        within = trial.changed(when=partition.condition(likely))
        trial = trial.changed(right=corrected(within, self._guesser.others).formula.right, when=())
        holding = holding_values(partition.counts(trial.defined), partition.counts(trial.off))
        held = uncovered & holding
        case = with_tolerance(trial.changed(when=partition.condition(held))) if held.any() else None
        if not case or not significant(case):
            return None
        uncovered &= ~held
        return case


def best_trial(guess: Guess, name: str, table: NumberTable, at: np.ndarray) -> FormulaTrial | None:
    """The guess with constants and a way of rounding that suit the rows `at`."""
    expressions = dict.fromkeys(with_round_constants(guess, name, table, at))
    trials = [FormulaTrial.of(name, expression, table) for expression in expressions]
    missed = [int(trial.off[at].sum()) for trial in trials]
    most = TUNING.shorter_leeway * min(missed, default=0)
    close = [trial for trial, own in zip(trials, missed, strict=True) if own <= most]
    return min(close, key=lambda trial: length(trial.formula.right), default=None)
