"""The rules and one row's reach as a mixed-integer programme that repairs and proofs extend.

Every valid record within reach is a solution. The converse can fail through products, numbers too
fine to count in steps, and the solver's tolerances, so check a decoded record before trusting it.
"""

import math
from dataclasses import dataclass

import numpy as np

from domcon_app.theory.grid import Grid
from domcon_app.theory.reach import Reach, changed
from domcon_app.theory.rule import Relation
from domcon_app.theory.solve.program import Program
from domcon_app.theory.solve.stretches import anchor, barred, recorded, stretches

MOST_STEPS = 100_000
# An endless reach is closed at this many times the largest number that bears on the feature.
WINDOW = 4.0


@dataclass(frozen=True, eq=False)
class Pieces:
    """What a feature can be: exactly one of these stretches of values is picked."""

    picks: np.ndarray
    """[piece]: its 0/1 variable."""
    cells: np.ndarray
    first: np.ndarray
    """[piece]: the least number, or the category's code; NaN for a missing cell."""
    last: np.ndarray

    def at(self, value: float) -> np.ndarray:
        """The variables of the pieces that hold `value` and nothing else."""
        point = np.array(value)
        return self.picks[~changed(self.first, point) & ~changed(self.last, point)]


@dataclass(frozen=True)
class Number:
    """offset + unit * variable, which lies in low..high. It means nothing in a missing cell."""

    variable: int
    offset: float
    unit: float
    low: float
    high: float


class RowProgram(Program):
    """The valid records within a reach of one row.

    A number with at most `most_steps` recordable values is counted in whole steps; a finer one is
    continuous. `proposal` adds a piece for each of its values, so that keeping it can be told.
    """

    def __init__(
        self,
        grid: Grid,
        reach: Reach,
        most_steps: int = MOST_STEPS,
        proposal: np.ndarray | None = None,
    ) -> None:
        super().__init__()
        self.grid, self.reach = grid, reach
        self.pieces: list[Pieces] = []
        self.numbers: dict[int, Number] = {}
        points = np.vstack([reach.origin, *([] if proposal is None else [proposal])])
        counted = proposal is not None or reach.max_features is not None
        for position, window in enumerate(self._windows(points)):
            self.pieces.append(self._add_pieces(position, points[:, position], window, counted))
            if not grid.schema.categorical[position]:
                self.numbers[position] = self._add_number(position, most_steps)
        self._add_boxes()
        for relation in grid.relations:
            low = -relation.limit if relation.op == "=" else -math.inf
            self.add_residual(relation, low, relation.limit)
        self._add_limit(reach.max_features, np.arange(len(grid.axes)))
        self._add_limit(reach.max_categories, np.flatnonzero(grid.schema.categorical))

    def decode(self, values: np.ndarray) -> np.ndarray:
        """[feature]: the record of a solution, each number rounded inside its picked piece."""
        record = np.empty(len(self.pieces))
        for position, pieces in enumerate(self.pieces):
            piece = np.argmax(values[pieces.picks])
            record[position] = first = pieces.first[piece]
            if first < pieces.last[piece]:
                number = self.numbers[position]
                value = number.offset + number.unit * values[number.variable]
                value = np.round(value, recorded(self.grid.axes[position]).decimals)
                record[position] = np.clip(value, first, pieces.last[piece]) + 0.0
        return record

    def add_residual(self, relation: Relation, low: float, high: float) -> None:
        """Keep a relation's residual within low..high, unless one of its cells is missing."""
        weights: dict[int, float] = {}
        constant, largest = -relation.constant, abs(relation.constant)
        for term in relation.terms:
            factors = [self.numbers[self.grid.schema.index(name)] for name in term.features]
            number = factors[0] if len(factors) == 1 else self._add_product(*factors)
            weights.setdefault(number.variable, 0.0)
            weights[number.variable] += term.coefficient * number.unit
            constant += term.coefficient * number.offset
            largest += abs(term.coefficient) * max(-number.low, number.high)
        sides = [self.pieces[self.grid.schema.index(name)] for name in relation.features]
        gaps = [gap for pieces in sides for gap in pieces.at(math.nan)]
        for sign, limit in ((1.0, high), (-1.0, -low)):
            if math.isfinite(limit):
                excuse = [-largest - abs(limit)] * len(gaps)
                row = [*(sign * weight for weight in weights.values()), *excuse]
                self.add_row([*weights, *gaps], row, high=limit - sign * constant)

    def _windows(self, points: np.ndarray) -> np.ndarray:
        """[feature]: how far from zero an endless reach is followed."""
        schema = self.grid.schema
        own = np.nan_to_num(np.abs(points)).max(axis=0)
        for position, axis in enumerate(self.grid.axes):
            ends = [own[position], axis.feature.low, axis.feature.high, 1, *axis.thresholds]
            own[position] = np.abs(ends).max()
        windows = own.copy()
        for relation in self.grid.relations:
            total = abs(relation.constant) + sum(
                abs(term.coefficient) * math.prod(own[schema.index(name)] for name in term.features)
                for term in relation.terms
            )
            for term in relation.terms:
                for position in map(schema.index, term.features):
                    needed = total / (abs(term.coefficient) or math.inf)
                    windows[position] = max(windows[position], needed)
        return np.ceil(WINDOW * windows)

    def _add_pieces(
        self, position: int, points: np.ndarray, window: float, counted: bool
    ) -> Pieces:
        axis = self.grid.axes[position]
        first, last = (ends[0] for ends in stretches(axis, self.reach, position))
        cells = np.flatnonzero(first <= last)
        first, last = first[cells], last[cells]
        first = np.where(np.isinf(first), np.minimum(-window, last), first)
        last = np.where(np.isinf(last), np.maximum(window, first), last)
        for point in np.unique(points[~barred(axis, points)]):
            held = (first <= point) & (point <= last) & ((first == last) | (not counted))
            if not held.any() or np.round(point, axis.feature.decimals) != point:
                cells = np.append(cells, axis.cells(np.array([point])))
                first, last = np.append(first, point), np.append(last, point)
        picks = self.add_binaries(len(cells))
        self.add_row(picks, 1.0, 1.0, 1.0)
        return Pieces(picks, cells, first, last)

    def _add_number(self, position: int, most_steps: int) -> Number:
        feature, pieces = recorded(self.grid.axes[position]), self.pieces[position]
        first, last = anchor(feature, pieces.first), anchor(feature, pieces.last)
        low, high = (float(first.min()), float(last.max())) if len(first) else (0.0, 0.0)
        offset = float(feature.round_down(np.array(low)))
        stepped = (high - offset) / feature.step <= most_steps
        unit = feature.step if stepped else high - offset
        first, last = (first - offset) / unit, (last - offset) / unit
        # What a piece lies off the steps by: nothing, but for an origin that is not recordable.
        off = np.where(np.abs(first - np.round(first)) > 1e-9, first - np.round(first), 0.0)
        whole = stepped and not off.any()
        if whole:
            first, last = np.round(first), np.round(last)
        (variable,) = self.add_variables(0.0, last.max(initial=0.0), integer=whole)
        self.add_row([variable, *pieces.picks], [1.0, *-first], low=0.0)
        self.add_row([variable, *pieces.picks], [1.0, *-last], high=0.0)
        if stepped and not whole:
            (steps,) = self.add_variables(0.0, np.ceil(last.max()), integer=True)
            self.add_row([variable, steps, *pieces.picks], [1.0, -1.0, *-off], 0.0, 0.0)
        return Number(int(variable), offset, unit, low, high)

    def _add_product(self, left: Number, right: Number) -> Number:
        """A number held between McCormick's planes, which are exact if a factor cannot move."""
        corners = [a * b for a in (left.low, left.high) for b in (right.low, right.high)]
        low, high = min(corners), max(corners)
        (variable,) = self.add_variables(0.0, 1.0)
        for a, b, sign in (
            (left.low, right.low, 1.0),
            (left.high, right.high, 1.0),
            (left.low, right.high, -1.0),
            (left.high, right.low, -1.0),
        ):
            # sign * (left - a) * (right - b) >= 0
            weights = {int(variable): high - low, left.variable: -b * left.unit}
            weights[right.variable] = weights.get(right.variable, 0.0) - a * right.unit
            constant = low - b * left.offset - a * right.offset + a * b
            self.add_row(list(weights), sign * np.array([*weights.values()]), low=-sign * constant)
        return Number(int(variable), low, high - low, low, high)

    def _add_boxes(self) -> None:
        """For each box within reach, some feature is outside its side."""
        axes = self.grid.axes
        inside = [axis.inside[own.cells] for axis, own in zip(axes, self.pieces, strict=True)]
        picks = np.concatenate([pieces.picks for pieces in self.pieces])
        within = np.all([own.any(axis=0) for own in inside], axis=0)
        for outside in ~np.concatenate(inside)[:, within].T:
            self.add_row(picks[outside], low=1.0)

    def _add_limit(self, limit: int | None, positions: np.ndarray) -> None:
        if limit is not None and limit < len(positions):
            stays = [self.pieces[one].at(self.reach.origin[0, one]) for one in positions]
            self.add_row(np.concatenate(stays), low=len(positions) - limit)
