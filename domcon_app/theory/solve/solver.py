"""Nearest repair of one row by HiGHS, for the rows that the search does not settle."""

import math

import numpy as np

from domcon_app.common.progress import Progress
from domcon_app.theory.grid import Grid
from domcon_app.theory.reach import Reach
from domcon_app.theory.solve.milp import MOST_STEPS, RecordProgram
from domcon_app.theory.solve.stretches import anchor, barred, distance, recorded, stretches

SOLVER_NODES = 20_000
# An endless reach is closed at this many times the largest number that bears on the feature.
WINDOW = 4.0


class RowProgram(RecordProgram):
    """The valid records within a reach of one row. Each value of the row and of the proposal is
    a piece of its own, so that keeping it can be told."""

    def __init__(self, grid: Grid, reach: Reach, proposal: np.ndarray) -> None:
        points = np.vstack([reach.origin, proposal])
        pieces = [
            _stretches(grid, reach, position, points[:, position], window)
            for position, window in enumerate(_windows(grid, points))
        ]
        features, binds = list(map(recorded, grid.axes)), np.ones(len(grid.rules), dtype=bool)
        rests = np.array([anchor(feature, np.array(math.nan)) for feature in features])
        super().__init__(grid, binds, pieces, [one.decimals for one in features], rests, MOST_STEPS)
        for position in np.flatnonzero(~grid.schema.categorical).tolist():
            self.number(position)
        self.add_limits(reach, reach.origin[0], np.ones(len(features), dtype=bool))


def _windows(grid: Grid, points: np.ndarray) -> np.ndarray:
    """[feature]: how far from zero an endless reach is followed."""
    index, own = grid.schema.index, np.nan_to_num(np.abs(points)).max(axis=0)
    for position, axis in enumerate(grid.axes):
        ends = [own[position], axis.feature.low, axis.feature.high, 1, *axis.thresholds]
        own[position] = np.abs(ends).max()
    windows = own.copy()
    for relation in grid.relations:
        terms = relation.expression.polynomial or {}
        total = sum(abs(w) * math.prod(own[index(n)] for n in names) for names, w in terms.items())
        for names, weight in terms.items():
            for position in map(index, names):
                windows[position] = max(windows[position], total / (abs(weight) or math.inf))
    return np.ceil(WINDOW * windows)


def _stretches(
    grid: Grid, reach: Reach, position: int, points: np.ndarray, window: float
) -> tuple[np.ndarray, np.ndarray]:
    axis = grid.axes[position]
    first, last = (ends[0] for ends in stretches(axis, reach, position))
    first, last = first[first <= last], last[first <= last]
    first = np.where(np.isinf(first), np.minimum(-window, last), first)
    last = np.where(np.isinf(last), np.maximum(window, first), last)
    for point in np.unique(points[~barred(axis, points)]):
        held = (first == point) & (last == point)
        if not held.any() or np.round(point, axis.feature.decimals) != point:
            first, last = np.append(first, point), np.append(last, point)
    return first, last


def solve_nearest(
    grid: Grid, proposal: np.ndarray, reach: Reach, progress: Progress
) -> tuple[np.ndarray | None, bool]:
    """The programme's nearest record, still to be checked, and whether the solver finished."""
    program = RowProgram(grid, reach, proposal)
    keeps = np.concatenate(
        [own.at(cell) for own, cell in zip(program.pieces, proposal, strict=True)]
    )
    fewest = program.solve(keeps, -1.0, nodes=SOLVER_NODES, progress=progress)
    if fewest.values is None:
        return None, fewest.finished
    program.add_row(keeps, low=np.round(fewest.values[keeps]).sum())
    related = {name for relation in grid.relations for name in relation.features}
    variables, costs, starts = [], [], {}
    for position, (feature, own) in enumerate(
        zip(grid.schema.features, program.pieces, strict=True)
    ):
        # A piece costs its nearest point, and a number that a relation moves further, the rest.
        start = anchor(feature, proposal[position])
        lengths = distance(feature, proposal[position], np.clip(start, own.first, own.last))
        if feature.name in related:
            number = program.numbers[position]
            (length,) = program.add_variables(0.0, np.inf)
            program.add_row([length, *own.picks], [1.0, *-lengths], low=0.0)
            for sign in (1.0, -1.0):
                slope, level = number.unit / feature.span, (number.offset - start) / feature.span
                program.add_row([length, number.variable], [1.0, -sign * slope], low=sign * level)
            variables.append(length)
            costs.append(1.0)
        else:
            variables += own.picks.tolist()
            costs += lengths.tolist()
            if not feature.categorical:
                number = program.numbers[position]
                starts[number.variable] = (start - number.offset) / number.unit
    nearest = program.solve(variables, costs, nodes=SOLVER_NODES, progress=progress)
    values = fewest.values if nearest.values is None else nearest.values
    values[list(starts)] = list(starts.values())
    return program.decode(values), fewest.finished and nearest.finished
