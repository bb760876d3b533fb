"""The numbers of a table as the formula search sees them, and a formula tried on them."""

from dataclasses import replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from domcon_app.data.schema import Schema
from domcon_app.theory.expression import Expression, numbers
from domcon_app.theory.formula import Formula
from domcon_app.theory.learners.tuning import TUNING
from domcon_app.theory.rounding import spread
from domcon_app.theory.rule import Categories, Literal, Numbers
from domcon_app.theory.sides import point

# Squares and products of larger numbers overflow.
LARGEST = 1e100


class Partition(NamedTuple):
    """A feature that parts the rows into a few sets."""

    name: str
    values: tuple
    codes: np.ndarray
    """[row]: a position in `values`, or one past them for a gap."""

    def counts(self, flags: np.ndarray | slice = slice(None)) -> np.ndarray:
        """[value]: its rows among these."""
        return np.bincount(self.codes[flags], minlength=len(self.values))[: len(self.values)]

    def condition(self, flags: np.ndarray) -> tuple[Literal]:
        """The "if" that holds for the flagged values."""
        values = tuple(compress(self.values, flags))
        if isinstance(values[0], str):
            return (Categories(self.name, values),)
        return (Numbers(self.name, tuple(map(point, values))),)


class NumberTable:
    def __init__(self, schema: Schema, rows: np.ndarray) -> None:
        """`rows` are in random order."""
        self.schema, self.rows = schema, rows
        self._numbers: dict[str, np.ndarray] = {}
        self.radii = {f.name: f.step / 2 for f in schema.features if f.decimals}
        """How far rounding may have moved each input. Whole numbers are counts, and exact."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._numbers:
            self._numbers[name] = numbers(self.schema, self.rows, name)
        return self._numbers[name]

    @cached_property
    def names(self) -> list[str]:
        """What a formula may use: numbers, and categories that spell numbers."""
        return [
            feature.name
            for feature in self.schema.features
            if not feature.constant and max(-feature.low, feature.high) < LARGEST
            if len(feature.values) <= TUNING.most_categories
            if feature.has_arithmetic
        ]

    def matrix(self, names: list[str], at: np.ndarray | slice = slice(None)) -> np.ndarray:
        """[name, row]"""
        return np.array([self[name][at] for name in names])

    def values_and_errors(self, expression: Expression, at: np.ndarray) -> np.ndarray:
        """[2, row]: its value in these rows, and how far the inputs' rounding may move it."""
        cells = {name: self[name][at] for name in expression.features}
        parts = expression, spread(expression, self.radii).radius
        return np.array([np.broadcast_to(p.evaluate(cells.__getitem__), len(at)) for p in parts])

    @cached_property
    def partitions(self) -> list[Partition]:
        found = []
        for feature, cells in zip(self.schema.features, self.rows.T, strict=True):
            if feature.categorical and len(feature.values) > 1:
                codes = np.nan_to_num(cells, nan=len(feature.values)).astype(np.intp)
                common = np.sort(np.bincount(codes))[-TUNING.most_categories :].sum()
                if common >= 0.9 * len(self):
                    found.append(Partition(feature.name, feature.values, codes))
            elif feature.kind == "integer" and 0 < feature.high - feature.low < TUNING.most_codes:
                values = np.arange(feature.low, feature.high + 1)
                codes = values.searchsorted(cells)
                found.append(Partition(feature.name, tuple(values.tolist()), codes))
        return found

    @cached_property
    def uniform_sets(self) -> list[np.ndarray]:
        """Sets of rows in which as many partitions as possible are constant. They try to cover
        each partition's common values, so one search serves several categories at once."""
        least = max(TUNING.least_rows, min(TUNING.drawn_rows, len(self) // 22))
        waiting = [
            (number, code, size)
            for number, partition in enumerate(self.partitions)
            for code, size in enumerate(partition.counts().tolist())
            if least <= size < (1 - TUNING.most_exceptions) * len(self)
        ]
        waiting.sort(
            key=lambda one: (not self.schema[self.partitions[one[0]].name].values, -one[2])
        )
        sets: list[np.ndarray] = []
        while waiting and len(sets) < TUNING.category_draws:
            at, served = np.arange(len(self)), []
            for one in waiting:
                inside = at[self.partitions[one[0]].codes[at] == one[1]]
                if len(inside) >= least:
                    at = inside
                    served.append(one)
            waiting = [one for one in waiting if one not in served]
            sets.append(at)
        return sets


def uncommon(values: np.ndarray) -> np.ndarray:
    """[row]: it holds a number, and not one that a large share of the rows hold. Where nearly all
    values are common, only the commonest is left out."""
    present = ~np.isnan(values)
    distinct, counts = np.unique(values[present], return_counts=True)
    if not len(distinct):
        return present
    common = counts > max(TUNING.common_share * present.sum(), 3)
    if (~common).sum() < 3:
        common = np.arange(len(counts)) == counts.argmax()
    return present & ~np.isin(values, distinct[common])


class FormulaTrial:
    """One formula on a table's rows."""

    def __init__(self, formula: Formula, table: NumberTable) -> None:
        self.formula, self.table = formula, table
        self.name = formula.left.name
        self.recorded = table[self.name]
        self.values = formula.right.evaluate(table.__getitem__)
        self.applies = formula.applies(table.schema, table.rows)
        self.defined = self.applies & ~np.isnan(self.values)
        self.excess = np.where(self.defined, formula.excess.evaluate(table.__getitem__), np.nan)
        self.off = self.excess > TUNING.single_percent / 100 * np.abs(self.values)
        """[row]: it misses by more than single precision explains."""

    @classmethod
    def of(cls, name: str, right: Expression, table: NumberTable) -> "FormulaTrial":
        return cls(Formula.defining(name, right, table.schema), table)

    def changed(self, **changes: object) -> "FormulaTrial":
        formula = replace(self.formula, **changes)  # type: ignore[arg-type]
        return FormulaTrial(formula.to_rounding(self.table.schema), self.table)

    @cached_property
    def loose(self) -> bool:
        """It needs a tolerance for more than the odd row."""
        if self.formula.percent <= TUNING.precise_percent:
            return False
        off = self.changed(percent=TUNING.precise_percent).off
        return bool(off[self.defined].mean() > TUNING.precise_misses)

    @cached_property
    def kept(self) -> np.ndarray:
        """[row]: the formula has a value, and holds."""
        return self.defined & ~(self.excess > 0)

    @cached_property
    def exceptions(self) -> int:
        return int(self.formula.broken(self.table.schema, self.table.rows).sum())
