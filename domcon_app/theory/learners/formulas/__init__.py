"""Finding the columns that are worked out from others. The manual's methods explain how."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from domcon_app.common.progress import Progress, part, quiet
from domcon_app.data.dataset import Dataset
from domcon_app.theory.expression import column
from domcon_app.theory.formula import Formula
from domcon_app.theory.learners.formulas.choosing import choose_fits, depends, usual_digits
from domcon_app.theory.learners.formulas.fitting import completed, with_tolerance
from domcon_app.theory.learners.formulas.guess import Guess, solved_for
from domcon_app.theory.learners.formulas.guessing import Guesser
from domcon_app.theory.learners.formulas.judging import Fit, significant
from domcon_app.theory.learners.formulas.products import ProductSearch
from domcon_app.theory.learners.formulas.search import ColumnSearch, best_trial
from domcon_app.theory.learners.formulas.table import FormulaTrial, NumberTable
from domcon_app.theory.learners.tuning import TUNING


@np.errstate(all="ignore")
def find_formulas(data: Dataset, seed: int = 0, progress: Progress = quiet) -> list[Formula]:
    """Formulas with few or no exceptions, in their columns' order. Rows are in random order."""
    whole = NumberTable(data.schema, data.rows)
    table = NumberTable(data.schema, np.asfortranarray(data.rows[: TUNING.formula_rows]))
    copies = dict(_copies(table, whole))
    names = [name for name in table.names if name not in copies and _distinct(table[name]) > 1]
    fits = _fits(table, names, seed, part(progress, 0, 0.9)) if len(names) > 1 else []
    formulas = list(copies.values())
    for fit in fits:
        progress(0.95, "Checking formulas on all rows")
        fit = _with_raw_inputs(fit, fits, table)
        formulas += fit.formulas if len(whole) == len(table) else _on_all_rows(fit, whole)
    return sorted(formulas, key=lambda formula: data.schema.index(formula.left.name))


def _fits(table: NumberTable, names: list[str], seed: int, progress: Progress) -> list[Fit]:
    correlations = _rank_correlations(table.matrix(names, slice(TUNING.related_rows)))
    products = ProductSearch(table, names) if len(names) <= TUNING.formula_columns else None

    def searched(name: str, left_out: set[str]) -> list[Fit]:
        own = correlations[names.index(name)]
        others = [names[at] for at in np.argsort(-own, kind="stable")[:-1]]
        others = [other for other in others if other not in left_out]
        if not products:
            others = others[: TUNING.formula_columns // 4] * bool(own.max() >= TUNING.least_link)
        if not others:
            return []
        among = products or ProductSearch(table, [name, *others])
        return ColumnSearch(table, name, Guesser(table, name, others, among, seed)).fits()

    targets = [n for n in names if not table.schema[n].categorical and _distinct(table[n]) > 2]
    fits: list[Fit] = []
    for number, name in enumerate(targets):
        progress(0.9 * number / len(targets), "Searching for formulas")
        fits += searched(name, set())
    for name, suspects in _derived_looking_inputs(fits, table).items():
        progress(0.9, "Searching for formulas")
        fits += searched(name, suspects)
    fits += _rearranged(fits, targets, table)
    # A total that is also given in thousands is most simply that, times 1000. So a column that
    # seems raw is searched again without those that were found to come from it.
    choice = {fit.name: fit for fit in choose_fits(fits, table)}
    for name in dict.fromkeys(fit.name for fit in fits if not fit.partial):
        if name not in choice:
            progress(0.95, "Searching for formulas")
            fits += searched(name, {other for other in choice if depends([other], name, choice)})
    return choose_fits(fits, table)


def _derived_looking_inputs(fits: list[Fit], table: NumberTable) -> dict[str, set[str]]:
    """For each column, the inputs of its long sums that have as many digits, so may be derived.

    Two means of the same columns are so alike that the search uses one as an input of the other.
    """
    cell_digits = {name: usual_digits(table[name]) for name in {fit.name for fit in fits}}
    suspects: dict[str, set[str]] = {}
    for fit in (fit for fit in fits if len(fit.inputs) > 2 and fit.formulas[0].right.linear):
        longest = max(cell_digits.get(name, 0) for name in (fit.name, *fit.inputs))
        alike = {
            name for name in (fit.name, *fit.inputs) if cell_digits.get(name, 0) > longest - 0.5
        }
        if fit.name in alike and 1 < len(alike) < len(fit.inputs):
            suspects.setdefault(fit.name, set()).update(alike - {fit.name})
    return suspects


def _rearranged(fits: list[Fit], targets: list[str], table: NumberTable) -> list[Fit]:
    """Sums and products solved for their other columns, whose own search found shorter ones."""
    known, rearranged = {(fit.name, frozenset(fit.inputs)) for fit in fits}, []
    for fit in (fit for fit in fits if not fit.formulas[0].when and fit.inexactness < 2):
        for name in sorted(fit.inputs.intersection(targets)):
            key = name, frozenset(fit.inputs - {name} | {fit.name})
            if key not in known and (guess := solved_for(name, fit.formulas[0], fit.guesses[0])):
                known.add(key)
                first = best_trial(guess, name, table, np.arange(len(table))[: TUNING.related_rows])
                if first and (trial := with_tolerance(first)) and significant(trial):
                    rearranged.append(Fit.of([(trial, guess)]))
    return rearranged


def _distinct(cells: np.ndarray) -> int:
    return len(np.unique(cells[~np.isnan(cells)]))


def _copies(table: NumberTable, whole: NumberTable) -> Iterator[tuple[str, Formula]]:
    """Columns that repeat an earlier one. They take no part in the search."""
    first: dict[bytes, str] = {}
    for name in table.names:
        if not table.schema[name].categorical:
            source = first.setdefault((table[name] + 0.0).tobytes(), name)
            if source != name and np.array_equal(whole[source], whole[name], equal_nan=True):
                trial = FormulaTrial.of(name, column(source), table)
                if significant(trial):
                    yield name, trial.formula


def _rank_correlations(cells: np.ndarray) -> np.ndarray:
    """[name, name]: how strongly two columns' ranks, or those of their sizes, go together, in
    standard errors. A column's link to itself is -1."""
    correlations = np.zeros((len(cells), len(cells)))
    for values in (cells, np.abs(cells)):
        ranks = np.array([np.sort(own).searchsorted(own) for own in values], dtype=float)
        known = ~np.isnan(values)
        ranks -= (ranks * known).sum(axis=1, keepdims=True) / known.sum(axis=1, keepdims=True)
        ranks = np.nan_to_num(ranks * known / np.linalg.norm(ranks * known, axis=1, keepdims=True))
        correlations = np.maximum(correlations, np.abs(ranks @ ranks.T) * np.sqrt(cells.shape[1]))
    np.fill_diagonal(correlations, -1)
    return correlations


def _with_raw_inputs(fit: Fit, fits: list[Fit], table: NumberTable) -> Fit:
    """A formula that needs a tolerance may owe it to an input that was itself rounded."""
    formula, *cases = fit.formulas
    parts = {
        other.name: other.formulas[0].right.smooth
        for other in fits
        if other.name in fit.inputs and other.inputs & fit.inputs and not other.formulas[0].when
    }
    if cases or formula.when or formula.percent <= TUNING.precise_percent or not parts:
        return fit
    right = formula.right.substituted(parts)
    trial = with_tolerance(FormulaTrial.of(fit.name, right, table))
    # An input may cancel, as `y` does when `c / y` is put for `e` in `e * y`.
    better = trial and trial.exceptions <= fit.exceptions and significant(trial)
    return replace(fit, formulas=(trial.formula,)) if trial and better else fit


def _on_all_rows(fit: Fit, whole: NumberTable) -> Iterator[Formula]:
    """More rows may show a further digit of a constant, a rare case or a wider tolerance."""
    for formula, guess in zip(fit.formulas, fit.guesses, strict=True):
        bare = replace(formula, percent=0.0, amount=0.0, otherwise=None)
        refitted = _refitted(FormulaTrial(bare, whole), guess)
        # Corrections use only its own inputs, since a new one could make the formulas circular.
        if trial := completed(refitted, list(formula.right.features)):
            yield trial.formula


def _refitted(trial: FormulaTrial, guess: Guess) -> FormulaTrial:
    if not 0 < trial.off.sum() < TUNING.refit_share * trial.defined.sum():
        return trial
    again = best_trial(guess, trial.name, trial.table, np.flatnonzero(trial.defined))
    if again is None or again.formula.operands != trial.formula.operands:
        return trial
    again = again.changed(when=trial.formula.when)
    return again if again.off.sum() < trial.off.sum() / 2 else trial
