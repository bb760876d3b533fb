"""Holding an expression against many rows: its limits, its zero divisors, its tolerance, the
categories that it holds for, and whether all that could be chance."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from domcon_app.data.bins import roundest
from domcon_app.data.schema import TOP, Edge, Schema
from domcon_app.theory.expression import Expression, call, column, total
from domcon_app.theory.formula import Formula, present
from domcon_app.theory.learners.formulas.guess import digits
from domcon_app.theory.learners.formulas.table import (
    SINGLE_PRECISION,
    NumberTable,
    Split,
    uncommon,
)
from domcon_app.theory.learners.tuning import TUNING
from domcon_app.theory.rule import Numbers

# Tolerances beyond the columns' rounding, in percent. The first two are for single precision.
PERCENTS = (0.0, 0.0001, 0.001, 0.01, 0.1, 0.5, 1.0)
PRECISE = 0.001
# A change to an expression must set this many rows right, and this share of all rows unless it is
# right nearly wherever it makes a difference.
LEAST_MENDED, MENDED_SHARE = 3, 0.03
# The share of rows that must keep a formula, among those where the column holds an uncommon value.
UNCOMMON_CELL = 0.7
JUDGED_ROWS, COUNTED_CELLS = 4_000, 300


class Trial:
    """One formula on a table's rows."""

    def __init__(self, formula: Formula, table: NumberTable) -> None:
        self.formula, self.table = formula, table
        self.name = formula.left.name
        self.recorded = table[self.name]
        self.values = formula.right.on(table.schema, table.rows)
        self.applies = formula.applies(table.schema, table.rows)
        self.defined = self.applies & ~np.isnan(self.values)
        self.excess = np.where(self.defined, formula.excess.on(table.schema, table.rows), np.nan)
        self.off = self.excess > PERCENTS[1] / 100 * np.abs(self.values)
        """[row]: it misses by more than single precision explains."""

    def changed(self, **changes: object) -> "Trial":
        formula = replace(self.formula, **changes)  # type: ignore[arg-type]
        return Trial(formula.to_rounding(self.table.schema), self.table)

    @property
    def loose(self) -> bool:
        """It needs a tolerance for more than the odd row."""
        return self.formula.percent > PRECISE and self._beyond_precision > 0.01

    @cached_property
    def _beyond_precision(self) -> float:
        return float(self.changed(percent=PRECISE).off[self.defined].mean())

    @cached_property
    def kept(self) -> np.ndarray:
        return self.defined & ~(self.excess > 0)

    @cached_property
    def exceptions(self) -> int:
        return int(self.formula.broken(self.table.schema, self.table.rows).sum())


def mended(trial: Trial, names: list[str]) -> Trial:
    """With the limits and the rare terms that the drawn rows were too few to show."""
    for _ in range(TUNING.most_terms):
        if (wrong := int(trial.off.sum())) < LEAST_MENDED:
            break
        options = [trial.changed(right=right) for right in _mendings(trial, names)]
        options = [one for one in options if one.defined.sum() >= 0.5 * trial.defined.sum()]
        best = min(options, key=lambda one: _wrong(one, trial), default=trial)
        gain, touched = wrong - _wrong(best, trial), best.defined & (best.values != trial.values)
        sure = best.off[touched].sum() <= 2 * TUNING.most_exceptions * touched.sum()
        if gain < (LEAST_MENDED if sure else max(LEAST_MENDED, MENDED_SHARE * trial.defined.sum())):
            break
        trial = best
    return trial


def finished(trial: Trial, names: list[str]) -> Trial | None:
    """`settled`, and mended with any of `names` first if it would have exceptions."""
    plain = settled(trial)
    if plain and not plain.exceptions:
        return plain
    return plain if (better := mended(trial, names)) is trial else settled(better)


def _wrong(trial: Trial, before: Trial) -> int:
    """A row that a gap in a further column hides has not been set right."""
    return int((trial.off | (before.off & ~trial.defined)).sum())


def _mendings(trial: Trial, names: list[str]) -> Iterator[Expression]:
    right, at = trial.formula.right, np.flatnonzero(trial.off)[:300]
    y, values = trial.recorded[at], trial.values[at]
    slack = np.abs(y - values) - trial.excess[at] + SINGLE_PRECISION * np.abs(y)
    if (np.abs(y + values) <= slack).sum() >= LEAST_MENDED:
        yield call("abs", right)
    cells = trial.table.matrix(names, at)
    for op, side in (("max", y > values), ("min", y < values)):
        if side.sum() >= LEAST_MENDED:
            limits, counts = np.unique(y[side], return_counts=True)
            if counts.max() >= LEAST_MENDED:
                yield call(op, right, float(limits[counts.argmax()]))
            if (equal := (cells[:, side] == y[side]).sum(axis=1)).max() >= LEAST_MENDED:
                yield call(op, right, column(names[equal.argmax()]))
    radii = np.array([[trial.table.radii.get(name, 0.0)] for name in names])
    terms = right.operands if right.op == "+" else (right,)
    for sign in (1, -1):
        equal = (np.abs(y - values - sign * cells) <= slack + radii).sum(axis=1)
        if equal.max() >= LEAST_MENDED and names[equal.argmax()] not in right.features:
            other = column(names[equal.argmax()])
            yield _in_order([*terms, other if sign > 0 else -other], trial.table.schema)
    for term in (
        terms if len(terms) > 2 and trial.off.sum() > most_missed(trial.defined.sum()) else ()
    ):
        yield total(other for other in terms if other is not term)


def _in_order(terms: list[Expression], schema: Schema) -> Expression:
    def place(term: Expression) -> tuple[bool, bool, list[int]]:
        return not term.features, term.op == "neg", list(map(schema.index, term.features))

    return total(sorted(terms, key=place))


def settled(trial: Trial) -> Trial | None:
    """With its tolerance and its value for a zero divisor, if few enough rows are then off."""
    trial = _without_zero_cases(trial)
    most, (amount, percent), missed = most_missed(trial.applies.sum()), *_tolerance(trial)
    if missed > most:
        return None
    otherwise = _otherwise(trial)
    if amount or percent or otherwise is not None:
        trial = trial.changed(amount=amount, percent=percent, otherwise=otherwise)
    return trial if trial.exceptions <= most else None


def most_missed(rows: Any) -> Any:
    """The exceptions allowed, with the error of their count in a sample of so many rows."""
    allowed = TUNING.most_exceptions * rows
    return allowed + 2 * np.sqrt(allowed) * (rows >= 100)


def _tolerance(trial: Trial) -> tuple[tuple[float, float], int]:
    """The least amount or percentage that the rows need, and how many are off even so."""
    formula, table = trial.formula, trial.table
    over = trial.excess > 0
    excess, sizes = trial.excess[over], np.abs(trial.values[over]) / 100
    options = [(0.0, percent) for percent in PERCENTS if percent <= PRECISE]
    if formula.right.linear and any(name in table.radii for name in formula.operands):
        # In a difference, single precision leaves an error of the size of the larger part.
        error = SINGLE_PRECISION * max(np.fmax.reduce(np.abs(table[n])) for n in formula.operands)
        options.append((roundest(error, 3 * error), 0.0))
    precise = len(options)
    options += [(0.0, percent) for percent in PERCENTS if percent > PRECISE]
    missed = np.array([(excess > amount + share * sizes).sum() for amount, share in options])
    # A few exceptions are no reason for a wide tolerance, unless it leaves none.
    if not _may_be_loose(formula) or (
        missed[-1] and missed[:precise].min() <= 0.01 * trial.defined.sum()
    ):
        missed = missed[:precise]
    best = int(np.argmax(missed <= 1.5 * missed.min()))
    return options[best], int(missed[best])


def _may_be_loose(formula: Formula) -> bool:
    """Only a product with round constants, on all rows, may be true to less than its digits. Any
    smooth columns are near some sum, or some multiple of one another."""
    right = formula.right
    product = right.op in ("*", "/", "^", "sqrt") and not right.linear
    return (
        product and not formula.when and constant_digits(right) <= (3 if right.features[1:] else 1)
    )


def constant_digits(expression: Expression) -> int:
    return expression.visit(
        lambda part, own: sum(own) + digits(part.value) * (not part.features and not own)
    )


def _otherwise(trial: Trial) -> float | str | None:
    """What the column holds where the formula has no value, if it is nearly always the same."""
    formula, table = trial.formula, trial.table
    undefined = np.isnan(trial.values) & formula.meets(table.schema, table.rows)
    cells = trial.recorded[undefined & present(formula.right.features, table.schema, table.rows)]
    values, counts = np.unique(cells, return_counts=True)
    if not len(cells) or counts.max() < 0.8 * len(cells):
        return None
    value = float(values[counts.argmax()])
    if len(cells) < LEAST_MENDED and value not in (0, -1) and not math.isnan(value):
        return None
    return "missing" if math.isnan(value) else value


def _without_zero_cases(trial: Trial) -> Trial:
    """Under `if a > 0`, where most rows with no such amount are off and hold one fixed value."""
    for name in trial.formula.right.features if trial.off.sum() >= LEAST_MENDED else ():
        none = trial.defined & (trial.table[name] <= 0)
        if none.sum() < LEAST_MENDED or trial.table.schema[name].categorical:
            continue
        if trial.off[none].mean() > 0.5 and np.ptp(trial.recorded[none & trial.off]) == 0:
            some = Numbers(name, ((Edge(0.0, True), TOP),))
            if all(side.feature != name for side in trial.formula.when):
                return trial.changed(when=(*trial.formula.when, some))
    return trial


def holding_values(trial: Trial, split: Split) -> np.ndarray:
    """The values of the split in whose rows the formula holds."""
    rows, off = split.counts(trial.defined), split.counts(trial.off)
    return np.flatnonzero((rows >= TUNING.least_rows / 2) & (off <= most_missed(rows)))


def significant(trial: Trial) -> bool:
    """It is more than chance, more than a few common values, and needs each of its inputs."""
    formula, schema = trial.formula, trial.table.schema
    if formula.right.name and trial.exceptions:
        # Two counts of nearly the same thing often agree, though neither is made from the other.
        return False
    at = np.flatnonzero(trial.defined)[:JUDGED_ROWS]
    kept = trial.kept[at]
    values = np.round(trial.values[at], schema[trial.name].decimals)
    rare, rare_cells = uncommon(values), uncommon(trial.recorded[at])
    if min((rare & kept).sum(), (rare_cells & kept).sum()) < len(formula.operands) + 3:
        return False
    if (rare & ~kept).sum() > 1.3 * most_missed(rare.sum()) + 1 or kept[
        rare_cells
    ].mean() < UNCOMMON_CELL:
        return False
    # Where a value equals its own maximum or mean, almost any formula of those holds.
    differs = trial.table.matrix(list(formula.right.features), at) != trial.recorded[at]
    for rows in differs if formula.right.op in ("min", "max") else [differs.all(axis=0)]:
        if (rows & rare_cells).any() and kept[rows & rare_cells].mean() < UNCOMMON_CELL:
            return False
    if formula.otherwise is None and trial.defined.sum() < UNCOMMON_CELL * trial.applies.sum():
        return False
    positions = [schema.index(name) for name in formula.operands]

    def broken_by_shuffling(name: str) -> np.ndarray:
        rows = telling.copy()
        rows[:, schema.index(name)] = np.roll(rows[:, schema.index(name)], 1)
        return formula.broken(schema, rows)

    telling = trial.table.rows[at[kept & rare]]
    chance = 1 - broken_by_shuffling(trial.name).sum() / (len(telling) + 1)
    # Rows that repeat one another are little further evidence.
    _, repeats = np.unique(
        telling[:, positions] @ np.sqrt(np.arange(2, len(positions) + 2) + 0.1), return_counts=True
    )
    evidence = (1 + np.log(repeats)).sum() * -math.log(chance)
    fitted = constant_digits(formula.right)
    loose = trial.loose
    if len(repeats) < (TUNING.least_rows if formula.when or loose else len(positions) + 3):
        return False
    if chance > (0.15 if loose or fitted > 4 or formula.when else 0.6):
        return False
    if evidence < TUNING.formula_evidence * (len(positions) + fitted / 2):
        return False
    least = len(telling) / 3 if loose else LEAST_MENDED
    return all(broken_by_shuffling(name).sum() >= least for name in formula.right.features)


def closeness(trial: Trial) -> int:
    """How surely the column is the one that was worked out, from 0 to 3.

    At 0 the formula gives its last digit, and is exact or as far off as rounding would leave it.
    At 1 it gives the last digit with room to spare, or leaves some rows open, as when a count is
    worked back from a mean.
    At 2 it needs the inputs' rounding, and at 3 a tolerance.
    """
    y, table = trial.recorded[trial.kept], trial.table
    off = np.abs(y - trial.values[trial.kept])
    long = np.array([digits(cell) > 5 for cell in y[:COUNTED_CELLS].tolist()])
    precise = (off <= SINGLE_PRECISION * np.abs(y))[:COUNTED_CELLS]
    if trial.loose:
        # No chance gives a long number exactly in one row of ten.
        return 0 if long.sum() >= TUNING.least_rows and precise[long].mean() >= 0.1 else 3
    decimals = table.schema[trial.name].decimals
    some = y[uncommon(y)]
    decimals = next(
        (d for d in range(decimals) if (np.round(some, d) == some).mean() > 0.9), decimals
    )
    half = 10.0**-decimals / 2
    if (off > 1.11 * half + SINGLE_PRECISION * np.abs(y)).mean() > 0.01:
        return 2
    if trial.formula.otherwise is None and (trial.applies & ~trial.defined).sum() >= LEAST_MENDED:
        return 1
    off = np.abs(y - trial.formula.right.smooth.on(table.schema, table.rows)[trial.kept])
    inexact = off > 1e-6 * half + 1e-13 * np.abs(y)
    if inexact.mean() <= 0.01 or np.median(off[inexact]) >= 0.3 * half:
        return 0
    # A column that is cut to so many significant digits has no one last decimal.
    cut = (long & precise)[inexact[:COUNTED_CELLS]]
    return 0 if decimals and cut.sum() > 0.5 * len(cut) else 1
