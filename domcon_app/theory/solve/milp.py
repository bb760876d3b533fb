"""One record and its rules as a mixed-integer programme, which repairs and proofs extend.

Every valid record is a solution. The converse can fail through products, numbers too fine to count
in steps, and the solver's tolerances, so check a decoded record before trusting it.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from domcon_app.theory.expression import Expression
from domcon_app.theory.grid import Grid
from domcon_app.theory.reach import Reach, changed
from domcon_app.theory.solve.program import Program
from domcon_app.theory.solve.relaxation import Affine, NotEnclosed, relaxed

MOST_STEPS = 100_000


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
    stepped: bool
    """The variable counts recordable steps."""


class RecordProgram(Program):
    """The records whose features each lie in one of their stretches, and that keep the rules.

    A number with at most `most_steps` recordable values is counted in whole steps; a finer one is
    continuous.
    """

    def __init__(
        self,
        grid: Grid,
        binds: np.ndarray,
        stretches: Sequence[tuple[np.ndarray, np.ndarray]],
        decimals: Sequence[int],
        rests: np.ndarray,
        most_steps: int,
    ) -> None:
        """`binds` flags the grid's boxes and relations that count. By feature, `rests` is what
        its number is while the cell is missing, and what it keeps near to if nothing moves it."""
        super().__init__()
        self.grid, self.decimals, self.rests, self.most_steps = grid, decimals, rests, most_steps
        self.pieces: list[Pieces] = []
        self.numbers: dict[int, Number] = {}
        for axis, (first, last) in zip(grid.axes, stretches, strict=True):
            picks = self.add_variables(np.full(len(first), len(first) == 1), 1.0, len(first) > 1)
            if len(first) != 1:
                self.add_row(picks, 1.0, 1.0, 1.0)
            self.pieces.append(Pieces(picks, axis.cells(first), first, last))
        self._add_boxes(binds[: len(grid.boxes)])
        for relation, counts in zip(grid.relations, binds[len(grid.boxes) :], strict=False):
            if counts:
                self.add_residual(relation.expression, *relation.band(relation.limit))

    def decode(self, values: np.ndarray) -> np.ndarray:
        """[feature]: the record of a solution, each number rounded inside its picked piece."""
        record = np.empty(len(self.pieces))
        for position, pieces in enumerate(self.pieces):
            piece = np.argmax(values[pieces.picks])
            record[position] = first = pieces.first[piece]
            if first < pieces.last[piece]:
                value = self.rests[position]
                if number := self.numbers.get(position):
                    value = number.offset + number.unit * values[number.variable]
                value = np.round(value, self.decimals[position])
                record[position] = np.clip(value, first, pieces.last[piece]) + 0.0
        return record

    def number(self, position: int) -> Number:
        """A numeric feature's variable. Raises `NotEnclosed` if the feature is endless."""
        if position not in self.numbers:
            self.numbers[position] = self._add_number(position)
        return self.numbers[position]

    def value(self, name: str) -> Affine:
        """A feature's number; for a category, the number that it spells."""
        position = self.grid.schema.index(name)
        pieces, feature = self.pieces[position], self.grid.schema.features[position]
        if feature.categorical:
            spelt = np.nan_to_num(feature.numbers)[pieces.cells]
            weights = dict(zip(pieces.picks.tolist(), spelt.tolist(), strict=True))
            return Affine(weights, 0.0, spelt.min(), spelt.max(), np.abs(spelt).max())
        number = self.number(position)
        if number.low == number.high:
            return Affine.fixed(number.low)
        size = max(-number.low, number.high)
        return Affine({number.variable: number.unit}, number.offset, number.low, number.high, size)

    def add_residual(self, residual: Expression, low: float, high: float) -> None:
        """Keep it within low..high, unless one of its cells is missing or it is endless."""
        sides = [self.pieces[self.grid.schema.index(name)] for name in residual.features]
        gaps = dict.fromkeys(np.concatenate([one.at(math.nan) for one in sides]).tolist(), 1.0)
        with suppress(NotEnclosed):
            value = relaxed(self, residual, self.value)
            for signed, limit in ((value, high), (value * -1.0, -low)):
                if signed.high > limit:
                    excuse = Affine(gaps, 0.0, 0.0, len(gaps), len(gaps)) * (signed.high - limit)
                    (signed - excuse).require(self, high=limit)

    def add_limits(self, reach: Reach, origin: np.ndarray, counted: np.ndarray) -> None:
        """The limits on how many of the `counted` features change."""
        categorical = counted & reach.schema.categorical
        for limit, among in ((reach.max_features, counted), (reach.max_categories, categorical)):
            if limit is not None and limit < among.sum():
                stays = [self.pieces[at].at(origin[at]) for at in np.flatnonzero(among)]
                self.add_row(np.concatenate(stays), low=among.sum() - limit)

    def _add_number(self, position: int) -> Number:
        pieces, tens = self.pieces[position], 10.0 ** self.decimals[position]
        ends = np.array([pieces.first, pieces.last])
        ends[np.isnan(ends)] = self.rests[position]
        low, high = (float(ends.min()), float(ends.max())) if ends.size else (0.0, 0.0)
        if not math.isfinite(high - low):
            raise NotEnclosed
        stepped = 0 < (high - low) * tens <= self.most_steps and max(-low, high) * tens < 2.0**50
        if not stepped:
            offset, unit = low, high - low or 1.0
            places, off = (ends - offset) / unit, np.zeros(ends.shape)
        else:
            steps, start = np.rint(ends * tens), math.floor(low * tens)
            # What a piece lies off the steps by: nothing, but for an origin that is not recordable.
            off = np.where(steps / tens == ends, 0.0, ends * tens - steps)
            offset, unit, places = start / tens, 1 / tens, steps - start + off
        whole = stepped and not off.any()
        (variable,) = self.add_variables(0.0, places.max(initial=0.0), integer=whole)
        if len(pieces.picks) > 1 or places.min(initial=1.0) != 0:
            self.add_row([variable, *pieces.picks], [1.0, *-places[0]], low=0.0)
            self.add_row([variable, *pieces.picks], [1.0, *-places[1]], high=0.0)
        if stepped and not whole:
            (count,) = self.add_variables(0.0, np.ceil(places.max()), integer=True)
            self.add_row([variable, count, *pieces.picks], [1.0, -1.0, *-off[0]], 0.0, 0.0)
        return Number(int(variable), offset, unit, low, high, stepped)

    def _add_boxes(self, binds: np.ndarray) -> None:
        """For each box within reach, some feature is outside its side."""
        axes = self.grid.axes
        inside = [axis.inside[own.cells] for axis, own in zip(axes, self.pieces, strict=True)]
        picks = np.concatenate([pieces.picks for pieces in self.pieces])
        within = binds & np.all([own.any(axis=0) for own in inside], axis=0)
        for outside in ~np.concatenate(inside)[:, within].T:
            self.add_row(picks[outside], low=1.0)
