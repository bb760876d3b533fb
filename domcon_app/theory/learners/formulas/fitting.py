"""Fitting an expression to many rows: a missing `min`, `max` or term, zero divisors, tolerance."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from domcon_app.data.bins import roundest
from domcon_app.data.schema import TOP, Edge, Schema
from domcon_app.theory.expression import Expression, call, column, constant, total
from domcon_app.theory.formula import Formula, present
from domcon_app.theory.learners.formulas.guess import constant_digits, digits
from domcon_app.theory.learners.formulas.table import FormulaTrial
from domcon_app.theory.learners.tuning import TUNING
from domcon_app.theory.rule import Numbers


def corrected(trial: FormulaTrial, names: list[str]) -> FormulaTrial:
    """With any `min`, `max`, `abs` or rare term that the drawn rows were too few to show."""
    for _ in range(TUNING.most_terms):
        if (wrong := int(trial.off.sum())) < TUNING.least_corrected:
            break
        if not names or not (options := list(_corrections(trial, names))):
            break
        best = trial.changed(right=min(options, key=partial(_estimated_misses, trial)))
        gain, touched = wrong - _misses(best, trial), ~np.isclose(best.values, trial.values)
        sure = best.off[touched].sum() <= 2 * TUNING.most_exceptions * touched.sum()
        # A constant may stand for several columns, and its rows are right only once all are added.
        if best.formula.right.op == "+" and not trial.formula.right.split("+")[-1].features:
            sure |= not (best.off & ~trial.off).any()
        share = 0 if sure else TUNING.corrected_share
        if gain < max(TUNING.least_corrected, share * trial.defined.sum()):
            break
        trial = best
    return trial


def completed(trial: FormulaTrial, names: list[str]) -> FormulaTrial | None:
    """`with_tolerance`, and corrected with any of `names` first if it would have exceptions."""
    plain = with_tolerance(trial)
    if plain and not plain.exceptions:
        return plain
    return plain if (better := corrected(trial, names)) is trial else with_tolerance(better)


def _estimated_misses(trial: FormulaTrial, right: Expression) -> int:
    """The rows that another expression would miss, by this one's tolerance."""
    allowed = np.abs(trial.recorded - trial.values) - trial.excess
    off = np.abs(trial.recorded - right.evaluate(trial.table.__getitem__))
    unknown = np.isnan(off) & trial.off
    return int(
        (unknown | (off > 2 * allowed + TUNING.formula_precision * np.abs(trial.recorded))).sum()
    )


def _misses(trial: FormulaTrial, before: FormulaTrial) -> int:
    """The rows that it misses. One missed before still counts if a new input is missing there."""
    return int((trial.off | (before.off & ~trial.defined)).sum())


def _corrections(trial: FormulaTrial, names: list[str]) -> Iterator[Expression]:
    right, at = trial.formula.right, np.flatnonzero(trial.off)[: TUNING.correction_rows]
    y, values = trial.recorded[at], trial.values[at]
    terms, schema = right.split("+"), trial.table.schema
    place, least = partial(_term_order, schema=schema), TUNING.least_corrected
    slack = np.abs(y - values) - trial.excess[at] + TUNING.formula_precision * np.abs(y)
    if (np.abs(y + values) <= slack).sum() >= least:
        reverse = len(terms) == 2 and terms[1].op == "neg" and place(-terms[1]) < place(terms[0])
        yield call("abs", -terms[1] - terms[0] if reverse else right)
    cells = trial.table.matrix(names, at)
    for op, side in (("max", y > values), ("min", y < values)):
        if side.sum() >= least:
            limits, counts = np.unique(y[side], return_counts=True)
            if counts.max() >= least:
                yield call(op, right, float(limits[counts.argmax()]))
            if (equal := (cells[:, side] == y[side]).sum(axis=1)).max() >= least:
                yield call(
                    op, *sorted([*right.split(op), column(names[equal.argmax()])], key=place)
                )
    radii = np.array([[trial.table.radii.get(name, 0.0)] for name in names])
    for sign in (1, -1):
        equal = (np.abs(y - values - sign * cells) <= slack + radii).sum(axis=1)
        if equal.max() >= least and names[equal.argmax()] not in right.features:
            other = column(names[equal.argmax()])
            yield total(sorted([*terms, other if sign > 0 else -other], key=place))
    if len(terms) > 1 and not terms[-1].features:
        yield from _with_constant_spelt_out(terms, trial, names, y - values)


def _with_constant_spelt_out(
    terms: list[Expression], trial: FormulaTrial, names: list[str], off: np.ndarray
) -> Iterator[Expression]:
    """A sum's constant may stand for a column that nearly always holds one value, such as a tax."""
    table, (*varying, fixed) = trial.table, terms
    kept = table.matrix(names, np.flatnonzero(trial.defined & ~trial.off)[: TUNING.correction_rows])
    if not kept.size:
        return
    usual = np.sort(kept, axis=1)[:, kept.shape[1] // 2, None]
    moved = table.matrix(names, np.flatnonzero(trial.off)[: TUNING.correction_rows]) - usual
    steady = ((kept == usual).mean(axis=1) > TUNING.steady_share) & (usual[:, 0] != 0)
    best = np.argmax(steady * (moved * off > 0).sum(axis=1))
    if steady[best] and names[best] not in trial.formula.operands:
        rest = round(fixed.value - float(usual[best, 0]), 9)
        parts = [*varying, column(names[best]), *[constant(rest)] * bool(rest)]
        yield total(sorted(parts, key=partial(_term_order, schema=table.schema)))


def _term_order(term: Expression, schema: Schema) -> tuple[bool, bool, list[int]]:
    """What adds comes first, in the order of the columns, and a constant last."""
    return not term.features, term.op == "neg", list(map(schema.index, term.features))


def with_tolerance(trial: FormulaTrial) -> FormulaTrial | None:
    """With its tolerance and its value for a zero divisor, if few enough rows are then off."""
    trial = _without_zero_cases(trial)
    most, (amount, percent), missed = exceptions_allowed(trial.applies.sum()), *_tolerance(trial)
    if missed > most:
        return None
    otherwise = _otherwise(trial)
    if amount or percent or otherwise is not None:
        trial = trial.changed(amount=amount, percent=percent, otherwise=otherwise)
    return trial if trial.exceptions <= most else None


def exceptions_allowed(rows: Any) -> Any:
    """The exceptions allowed, with the error of their count in a sample of so many rows."""
    allowed = TUNING.most_exceptions * rows
    return allowed + 2 * np.sqrt(allowed) * (rows >= 100)


def _tolerance(trial: FormulaTrial) -> tuple[tuple[float, float], int]:
    """The least amount or percentage that the rows need, and how many are off even so."""
    formula, table = trial.formula, trial.table
    over = trial.excess > 0
    excess, sizes = trial.excess[over], np.abs(trial.values[over]) / 100
    options = [(0.0, percent) for percent in (0.0, TUNING.single_percent, TUNING.precise_percent)]
    if formula.right.linear and any(name in table.radii for name in formula.operands):
        # In a difference, single precision leaves an error of the size of the larger part.
        error = TUNING.formula_precision * max(
            np.fmax.reduce(np.abs(table[n])) for n in formula.operands
        )
        options.append((roundest(error, 3 * error), 0.0))
    precise = len(options)
    options += [(0.0, percent) for percent in TUNING.loose_percents]
    missed = np.array([(excess > amount + share * sizes).sum() for amount, share in options])
    # A few exceptions are no reason for a wide tolerance, unless it leaves none.
    few = missed[-1] and missed[:precise].min() <= TUNING.precise_misses * trial.defined.sum()
    if few or not _may_be_loose(formula) or not _spreads_widely(trial):
        missed = missed[:precise]
    best = int(np.argmax(missed <= 1.5 * missed.min()))
    return options[best], int(missed[best])


def _may_be_loose(formula: Formula) -> bool:
    """Only a product with constants of one digit, on all rows, may have a wide tolerance.
    Any smooth columns are near some sum, or some multiple of one another."""
    right = formula.right
    product = right.op in ("*", "/", "^", "sqrt") and not right.linear and not formula.when
    short = all(digits(number) <= 1 for number in right.constants)
    return product and short and (len(right.features) > 1 or constant_digits(right) <= 1)


def _spreads_widely(trial: FormulaTrial) -> bool:
    """Over a narrow range, a product is close to a sum and to many other things."""
    sizes = np.abs(trial.recorded[trial.defined & (trial.recorded != 0)])
    return len(sizes) > 0 and np.log(sizes).std() >= TUNING.wide_spread


def _otherwise(trial: FormulaTrial) -> float | str | None:
    """What the column holds where the formula has no value, if it is nearly always the same."""
    formula, table = trial.formula, trial.table
    undefined = np.isnan(trial.values) & formula.meets(table.schema, table.rows)
    cells = trial.recorded[undefined & present(formula.right.features, table.schema, table.rows)]
    values, counts = np.unique(cells, return_counts=True)
    if not len(cells) or counts.max() < TUNING.otherwise_share * len(cells):
        return None
    value = float(values[counts.argmax()])
    if len(cells) < TUNING.least_corrected and value not in (0, -1) and not math.isnan(value):
        return None
    return "missing" if math.isnan(value) else value


def _without_zero_cases(trial: FormulaTrial) -> FormulaTrial:
    """Under `if a > 0`, where most rows with no such amount are off and hold one fixed value."""
    for name in trial.formula.right.features if trial.off.sum() >= TUNING.least_corrected else ():
        none = trial.defined & (trial.table[name] <= 0)
        if none.sum() < TUNING.least_corrected or trial.table.schema[name].categorical:
            continue
        if trial.off[none].mean() > 0.5 and np.ptp(trial.recorded[none & trial.off]) == 0:
            some = Numbers(name, ((Edge(0.0, True), TOP),))
            if all(side.feature != name for side in trial.formula.when):
                return trial.changed(when=(*trial.formula.when, some))
    return trial


def holding_values(rows: np.ndarray, off: np.ndarray) -> np.ndarray:
    """[value]: the formula holds for it, given its rows and those of them that are off."""
    return (rows >= TUNING.least_rows / 2) & (off <= exceptions_allowed(rows))
