"""Nearest repair against one Z3 optimisation a row, on real rows with some features corrupted."""

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np
import z3

from benchmarks.measure import Figure, seconds
from domcon_app.data.load import load
from domcon_app.data.schema import Edge
from domcon_app.data.source import Source
from domcon_app.theory.grid import Grid
from domcon_app.theory.learners import learn
from domcon_app.theory.reach import Reach
from domcon_app.theory.rule import Box, Categories, Literal, Rule
from domcon_app.theory.solve.nearest import repair

TABLES = ("nsl-kdd", "phishing", "adult")
ROWS = 100
# Corruptions a row: a slip, and about what an attack that moves everything leaves.
CORRUPTED = (3, 30)
Z3 = {"+": z3.Sum, "*": z3.Product, "neg": lambda parts: -parts[0]}


def exact(number: float) -> z3.ArithRef:
    return z3.RealVal(Fraction(repr(float(number))))


class Optimiser:
    """The rules, stated once. Z3 is only asked for the fewest changes, not the least distance."""

    def __init__(self, grid: Grid) -> None:
        self.schema = grid.schema
        self.cells = {
            one.name: z3.Real(one.name) if one.kind == "real" else z3.Int(one.name)
            for one in grid.schema.features
        }
        self.solver = z3.Optimize()
        self.solver.add(*map(self._holds, grid.rules))
        for one in grid.schema.features:
            if one.categorical:
                self.solver.add(self.cells[one.name] >= 0, self.cells[one.name] < len(one.values))

    def fewest_changes(self, row: np.ndarray) -> int:
        self.solver.push()
        for cell, value in zip(self.cells.values(), row, strict=True):
            changes = self.solver.add_soft(cell == exact(value))
        self.solver.check()
        count = changes.value().as_long()
        self.solver.pop()
        return count

    def _holds(self, rule: Rule) -> z3.BoolRef:
        if isinstance(rule, Box):
            return z3.Not(z3.And([self._inside(side) for side in rule.literals]))
        total = rule.expression.fold(self.cells.get, exact, lambda op, *parts: Z3[op](parts))
        return (z3.Abs(total) if rule.op == "=" else total) <= exact(rule.limit)

    def _inside(self, side: Literal) -> z3.BoolRef:
        cell, feature = self.cells[side.feature], self.schema[side.feature]
        if isinstance(side, Categories):
            codes = np.flatnonzero(side.matches(feature, np.arange(len(feature.values))))
            return z3.Or([cell == code for code in codes.tolist()])

        def past(edge: Edge) -> z3.BoolRef:
            if math.isinf(edge.value):
                return z3.BoolVal(edge.value < 0)
            return cell > exact(edge.value) if edge.after else cell >= exact(edge.value)

        return z3.Or([z3.And(past(low), z3.Not(past(high))) for low, high in side.intervals])


def corrupted(rows: np.ndarray, grid: Grid, features: int) -> np.ndarray:
    """Invalid rows without gaps, each with some features taken from other rows."""
    rng = np.random.default_rng(0)
    rows = rows[~np.isnan(rows).any(axis=1)]
    own = rows[rng.integers(len(rows), size=20 * ROWS)]
    for _ in range(features):
        at = rng.integers(rows.shape[1], size=len(own))
        own[np.arange(len(own)), at] = rows[rng.integers(len(rows), size=len(own)), at]
    return own[~grid.valid(own)][:ROWS]


def compare(name: str, grid: Grid, rows: np.ndarray) -> Iterator[Figure]:
    reach = Reach.anywhere(grid.schema, rows)
    ours = seconds(lambda: repair(grid, rows, reach), clock=time.process_time)
    optimiser, start = Optimiser(grid), time.process_time()
    fewest = [optimiser.fewest_changes(row) for row in rows]
    theirs = time.process_time() - start
    yield Figure(
        f"Nearest repair on {name}: times faster than Z3",
        theirs / ours,
        at_least=20,
        detail=f"{1000 * ours / len(rows):.2f} against {1000 * theirs / len(rows):.1f} ms a row, "
        f"{len(grid.rules)} rules",
    )
    unequal = repair(grid, rows, reach).freed.sum(axis=1) != fewest
    yield Figure(
        f"Nearest repair on {name}: rows with another number of changes than Z3's",
        int(unequal.sum()),
        at_most=0,
        detail=f"of {len(rows)}, {np.mean(fewest):.2f} changes a row",
    )


def run() -> Iterator[Figure]:
    for name in TABLES:
        data = load(Source((name,))).train
        # The habits make the problem hard, and the search is exact only without formulas.
        grid = replace(learn(data), habits=True).grid(data.schema).plain
        for features in CORRUPTED:
            rows = corrupted(data.rows, grid, features)
            yield from compare(f"{name}, {features} corruptions a row", grid, rows)
