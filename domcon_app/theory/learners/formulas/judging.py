"""Whether a formula that fits is more than chance, and whether its column is the derived one."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from domcon_app.theory.expression import ROUNDINGS, Expression
from domcon_app.theory.formula import Formula
from domcon_app.theory.learners.formulas.fitting import exceptions_allowed
from domcon_app.theory.learners.formulas.guess import Guess, constant_digits, digits
from domcon_app.theory.learners.formulas.table import FormulaTrial, uncommon
from domcon_app.theory.learners.tuning import TUNING


@dataclass(frozen=True)
class Fit:
    """One way to work a column out: a formula, or one for each of some values of a category."""

    formulas: tuple[Formula, ...]
    guesses: tuple[Guess, ...]
    inexactness: float
    exceptions: int
    partial: bool
    """Its cases leave out more than `partial_share` of the rows."""

    @classmethod
    def of(cls, cases: list[tuple[FormulaTrial, Guess]], partial: bool = False) -> "Fit":
        trials, guesses = zip(*cases, strict=True)
        formulas, exceptions = tuple(t.formula for t in trials), sum(t.exceptions for t in trials)
        return cls(formulas, guesses, max(map(inexactness, trials)), exceptions, bool(partial))

    @property
    def name(self) -> str:
        return self.formulas[0].left.name

    @cached_property
    def inputs(self) -> set[str]:
        return {name for formula in self.formulas for name in formula.inputs}

    @property
    def length(self) -> float:
        longest = max(length(formula.right) for formula in self.formulas)
        return longest + TUNING.exceptions_cost * (self.exceptions > 0)


def length(expression: Expression) -> float:
    """Its columns count most, then its operations and the digits of its constants."""
    operations = expression.size / TUNING.parts_an_input
    numbers = constant_digits(expression) / TUNING.digits_an_input
    return len(expression.features) + operations + numbers


def significant(trial: FormulaTrial) -> bool:
    """The formula explains more than a few common values, beats chance, and needs each input."""
    formula = trial.formula
    doubtful = trial.exceptions or formula.when or formula.right.operations & {"min", "max"}
    if doubtful and _only_approximate(trial):
        return False
    if (
        formula.otherwise is None
        and trial.defined.sum() < TUNING.explained_share * trial.applies.sum()
    ):
        return False
    values = np.round(trial.values, trial.table.schema[trial.name].decimals)
    rare = uncommon(np.where(trial.defined, values, np.nan))
    if (rare & ~trial.kept).sum() > TUNING.uncommon_leeway * exceptions_allowed(rare.sum()) + 1:
        return False
    return _explains_cells(trial) and _beyond_chance(trial, trial.table.rows[rare & trial.kept])


def _explains_cells(trial: FormulaTrial) -> bool:
    """It gives most of the column's uncommon values, also where no input is that value itself.
    Where a number equals its own maximum or mean, almost any formula of those holds."""
    right, rare = trial.formula.right, uncommon(np.where(trial.defined, trial.recorded, np.nan))
    differs = trial.table.matrix(list(right.features)) != trial.recorded
    tests = differs if right.op in ("min", "max") else [differs.all(axis=0)]
    return (rare & trial.kept).sum() > len(right.features) + TUNING.spare_rows and all(
        trial.kept[rows].sum() >= TUNING.explained_share * rows.sum()
        for rows in (rare, *(rare & own for own in tests))
    )


def _beyond_chance(trial: FormulaTrial, rows: np.ndarray) -> bool:
    """Shuffling any of its columns breaks it often. `rows` keep it with an uncommon value."""
    formula, schema = trial.formula, trial.table.schema
    positions = [schema.index(name) for name in formula.operands]
    # Irrational weights give each distinct row its own number, which is quicker to count.
    repeats = np.unique(rows[:, positions] @ np.exp(np.sin(positions)), return_counts=True)[1]
    fewest = len(positions) + TUNING.spare_rows
    if len(repeats) < (TUNING.least_rows if formula.when or trial.loose else fewest):
        return False

    def broken_by_shuffling(name: str) -> int:
        column = rows[:, schema.index(name)].copy()
        rows[:, schema.index(name)] = np.roll(column, 1)
        broken = int(formula.broken(schema, rows).sum())
        rows[:, schema.index(name)] = column
        return broken

    chance = 1 - broken_by_shuffling(trial.name) / (len(rows) + 1)
    fitted_digits = constant_digits(formula.right)
    flexible = trial.loose or formula.when or fitted_digits > TUNING.free_digits
    # Rows that repeat one another are little further evidence.
    evidence = (1 + np.log(repeats)).sum() * -math.log(chance)
    least = len(rows) / TUNING.loose_rows_a_break if trial.loose else TUNING.least_corrected
    return (
        chance <= (TUNING.most_chance_if_free if flexible else TUNING.most_chance)
        and evidence
        >= TUNING.formula_evidence * (len(positions) + fitted_digits / TUNING.digits_a_column)
        and all(broken_by_shuffling(name) >= least for name in formula.right.features)
    )


def _only_approximate(trial: FormulaTrial) -> bool:
    """Its exceptions suggest that the formula is wrong, and not that the table has mistakes."""
    right, over = trial.formula.right, trial.excess > 0
    off, excess = (trial.recorded - trial.values)[over], trial.excess[over]
    if right.name and trial.exceptions:
        # Two counts of nearly the same thing often agree, though neither is made from the other.
        return True
    if len(off) < TUNING.least_corrected:
        return False
    # A bound that most rows reach is missed on one side only, and a curve fitted to the rows is
    # missed narrowly.
    both_sides = TUNING.other_side < (off > 0).mean() < 1 - TUNING.other_side
    few = TUNING.few_exceptions * trial.defined.sum()
    has_min_max = right.operations & {"min", "max"}
    rounds = right.operations.intersection(ROUNDINGS)
    complicated = rounds or (len(right.features) > 2 and "+" in right.operations)
    if has_min_max and complicated:
        # Each limit that is added sets some rows right, until a wrong formula is nearly true.
        return True
    if (has_min_max or (trial.formula.when and not right.linear)) and not both_sides:
        return len(off) > few or bool(has_min_max and trial.formula.when)
    narrow = (excess <= TUNING.narrow_miss * (np.abs(off) - excess)).sum()
    return constant_digits(right) > 1 and narrow > max(len(off) / 2, few)


def inexactness(trial: FormulaTrial) -> float:
    """A level from 0 to 3. The lower, the surer that this column was worked out from the others.

    At 0 the formula gives its last digit, and is exact or as far off as rounding would leave it.
    At 1 it gives the last digit with room to spare, as when a count is worked back from a mean.
    At 2 it needs the inputs' rounding, and at 3 a tolerance.
    """
    y, table = trial.recorded[trial.kept], trial.table
    off = np.abs(y - trial.values[trial.kept])
    first_cells = y[: TUNING.exactness_cells].tolist()
    long = np.array([digits(cell) > TUNING.long_digits for cell in first_cells])
    precise = (off <= TUNING.formula_precision * np.abs(y))[: TUNING.exactness_cells]
    if trial.loose:
        # Chance does not give long numbers exactly, even in a small share of the rows.
        exact = long.sum() >= TUNING.least_rows and precise[long].mean() >= TUNING.exact_share
        return 0 if exact else 3
    decimals = table.schema[trial.name].decimals
    some = y[uncommon(y)]
    shares = ((np.round(some, d) == some).mean() for d in range(decimals))
    decimals = next((d for d, own in enumerate(shares) if own > TUNING.decimals_share), decimals)
    half = 10.0**-decimals / 2
    allowed = TUNING.last_digit_leeway * half + TUNING.formula_precision * np.abs(y)
    if (off > allowed).mean() > TUNING.stray_share:
        return 2
    off = np.abs(y - trial.formula.right.smooth.on(table.schema, table.rows)[trial.kept])
    inexact = off > 1e-6 * half + 1e-13 * np.abs(y)  # beyond the noise of double precision
    if inexact.mean() <= TUNING.stray_share:
        return 0
    if np.median(off[inexact]) >= TUNING.rounding_spread * half:
        return 0
    # A column that is cut to so many significant digits has no one last decimal, and tells less.
    cut = (long & precise)[inexact[: TUNING.exactness_cells]]
    mostly_cut = cut.sum() > len(cut) / 2
    return TUNING.cut_inexactness if decimals and mostly_cut else 1
