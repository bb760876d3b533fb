"""A quick repair of many rows at once, one feature at a time. Exact when one change is enough."""

import numpy as np

from domcon_app.common.progress import Progress
from domcon_app.theory.grid import Grid
from domcon_app.theory.reach import Reach, changed
from domcon_app.theory.rule import SLACK
from domcon_app.theory.solve.stretches import anchor, barred, distance, recorded, stretches

POLISHES = 2


class _Feature:
    """A feature that some rule names: its rules, and each row's stretches within reach."""

    def __init__(self, grid: Grid, reach: Reach, position: int, relations: list[int]) -> None:
        self.position, self.axis = position, grid.axes[position]
        self.feature = recorded(self.axis)
        self.boxes = np.flatnonzero(self.axis.mentioned)
        self.relations = [(number, grid.relations[number]) for number in relations]
        inside = self.axis.inside[:, self.boxes]
        self.weights = inside.astype(np.float32)
        self.outside = np.ascontiguousarray(~inside.T).view(np.uint8)
        """[box, cell]"""
        self.first, self.last = (
            np.ascontiguousarray(ends.T) for ends in stretches(self.axis, reach, position)
        )


class _Descent:
    """Records on their way from the proposals. Arrays have the row last, which is the long way."""

    def __init__(self, grid: Grid, proposals: np.ndarray, reach: Reach, waived: np.ndarray) -> None:
        self.grid, self.reach = grid, reach
        self.proposals, self.origin = proposals.T.copy(), reach.origin.T.copy()
        self.records = self.proposals.copy()
        relations: list[list[int]] = [[] for _ in grid.axes]
        for number, relation in enumerate(grid.relations):
            for name in relation.features:
                relations[grid.schema.index(name)].append(number)
        self.features = [
            _Feature(grid, reach, position, own)
            for position, own in enumerate(relations)
            if own or grid.axes[position].mentioned.any()
        ]
        self.cells = np.zeros(self.records.shape, dtype=np.intp)
        self.exits = waived[:, : len(grid.boxes)].T.astype(np.uint8, order="C")
        """[box, row]: how many features are outside the box, and one more if it is waived."""
        self.binding = ~waived[:, len(grid.boxes) :].T
        """[relation, row]"""
        self.whole = np.ones(self.records.shape, dtype=bool)
        """[feature, row]: the rules that want whole numbers are not all waived."""
        self.fractions = np.zeros(self.records.shape, dtype=bool)
        for own in self.features:
            column = self.records[own.position]
            self.cells[own.position] = own.axis.cells(column)
            self.exits[own.boxes] += own.outside[:, self.cells[own.position]]
            if own.axis.whole.any():
                self.whole[own.position] = ~waived[:, np.flatnonzero(own.axis.whole)].all(axis=1)
            self.fractions[own.position] = barred(own.axis, column) & self.whole[own.position]
        self.failing = np.zeros((len(grid.relations), len(proposals)), dtype=bool)
        for number, relation in enumerate(grid.relations):
            self.failing[number] = relation.broken(grid.schema, proposals) & self.binding[number]
        self.away = changed(self.origin, self.records)

    @property
    def faults(self) -> np.ndarray:
        """[row]: how many rules are broken."""
        return (self.exits == 0).sum(axis=0) + self.failing.sum(axis=0) + self.fractions.sum(axis=0)

    def faults_on(self, own: _Feature) -> np.ndarray:
        """[row]: how many of the broken rules name this feature."""
        faults = (self.exits[own.boxes] == 0).sum(axis=0, dtype=np.int32)
        for number, _ in own.relations:
            faults += self.failing[number]
        return faults + self.fractions[own.position]

    def best_move(self, own: _Feature, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[row] twice: the nearest value that leaves the feature fewest faults, and how many."""
        position, axis, feature = own.position, own.axis, own.feature
        proposal, origin = self.proposals[position, rows], self.origin[position, rows]
        # The boxes that only this feature can keep the row out of.
        waiting = self.exits[own.boxes].take(rows, axis=1) == own.outside.take(
            self.cells[position, rows], axis=1
        )
        by_cell = own.weights @ waiting.astype(np.float32)
        first, last = own.first.take(rows, axis=1), own.last.take(rows, axis=1)
        points = np.stack([proposal, origin, self.records[position, rows]])
        limits = [self._limits(number, own, rows) for number, _ in own.relations]
        target = np.round(anchor(feature, proposal), feature.decimals)
        if limits:
            lows, highs = np.array(limits).transpose(1, 0, 2)
            low, high = feature.round_up(lows.max(axis=0)), feature.round_down(highs.min(axis=0))
            target = np.where(np.isfinite(near := np.clip(target, low, high)), near, target)
        moves = np.where(first <= last, np.minimum(np.maximum(target, first), last), proposal)
        values = np.concatenate([points, moves])
        at_points = np.take_along_axis(by_cell, axis.cells(points), axis=0)
        at_points += barred(axis, points) & self.whole[position, rows]
        faults = np.concatenate([at_points, np.where(first <= last, by_cell[:-1], np.inf)])
        for low, high in limits:
            faults += (values < low) | (values > high)
        if (held := self._held(position, rows)).any():
            faults[changed(origin, values) & held] = np.inf
        fewest = faults.min(axis=0)
        cost = np.where(faults == fewest, distance(feature, proposal, values), np.inf)
        return values[cost.argmin(axis=0), np.arange(len(rows))] + 0.0, fewest

    def move(self, own: _Feature, rows: np.ndarray, values: np.ndarray) -> None:
        position = own.position
        new = changed(self.records[position, rows], values)
        if not new.any():
            return
        rows, values = rows[new], values[new]
        cells = own.axis.cells(values)
        step = own.outside[:, cells] - own.outside[:, self.cells[position, rows]]
        self.exits[np.ix_(own.boxes, rows)] += step
        self.records[position, rows], self.cells[position, rows] = values, cells
        self.fractions[position, rows] = barred(own.axis, values) & self.whole[position, rows]
        self.away[position, rows] = changed(self.origin[position, rows], values)
        for number, relation in own.relations:
            # All rows of a few features are quicker to read than a few rows of all features.
            self.failing[number] = relation.broken(self.grid.schema, self.records.T)
            self.failing[number] &= self.binding[number]

    def _held(self, position: int, rows: np.ndarray) -> np.ndarray:
        """[row]: a limit on the number of changes keeps the feature at its origin."""
        held = np.zeros(len(rows), dtype=bool)
        categorical = self.grid.schema.categorical
        if self.reach.max_features is not None:
            held |= self.away[:, rows].sum(axis=0) >= self.reach.max_features
        if self.reach.max_categories is not None and categorical[position]:
            held |= self.away[categorical][:, rows].sum(axis=0) >= self.reach.max_categories
        return held & ~self.away[position, rows]

    def _limits(
        self, number: int, own: _Feature, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """[row] twice: the range in which the feature keeps the relation, the others staying."""
        relation, name = self.grid.relations[number], own.feature.name

        def cell(other: str) -> np.ndarray:
            return self.records[self.grid.schema.index(other), rows]

        # A square is taken as the line from zero through the present value.
        slope = relation.expression.derivative(name).evaluate(
            lambda other: cell(other) / 2 if other == name else cell(other)
        )
        zeros = np.zeros(len(rows))
        rest = relation.expression.evaluate(lambda other: zeros if other == name else cell(other))
        rest = np.where(self.binding[number, rows], rest, np.nan)
        # On the very limit, a rounding would decide; columns of nine decimals do get there.
        floor, ceiling = relation.band(relation.limit - SLACK / 2)
        with np.errstate(divide="ignore", invalid="ignore"):
            ends = (floor - rest) / slope, (ceiling - rest) / slope
        low, high = np.minimum(*ends), np.maximum(*ends)
        return np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), np.inf, high)


def descend(
    grid: Grid, proposals: np.ndarray, reach: Reach, waived: np.ndarray, progress: Progress
) -> np.ndarray:
    """A record for each invalid proposal: valid if the origin is, and mostly if it is not."""
    state = _Descent(grid, proposals, reach, waived)
    progress(0.0, "Repairing")
    gains = _change_one(state)
    hard = state.faults > 0
    # Each sweep takes the moves that mend at least half as much as the best one seen before.
    for _ in range(len(grid.rules) + len(grid.axes)):
        if not gains.any():
            break
        progress(0.3, "Repairing")
        gains = _sweep(state, np.where(gains > 0, np.ceil(gains / 2), np.inf))
    _retreat(state)
    mended = hard & (state.faults == 0)
    for _ in range(POLISHES):
        progress(0.7, "Repairing")
        mended = _polish(state, mended)
    return state.records.T


def _change_one(state: _Descent) -> np.ndarray:
    """Mend the rows that one change can. Gives, for the others, the most faults that one mends."""
    faults = state.faults
    count = len(faults)
    gains, least = np.zeros(count), np.full(count, np.inf)
    chosen, values = np.full(count, -1), np.zeros(count)
    for own in state.features:
        before = state.faults_on(own)
        rows = np.flatnonzero((before > gains) | (before == faults))
        if rows.size:
            value, after = state.best_move(own, rows)
            gain = before[rows] - after
            gains[rows] = np.maximum(gains[rows], gain)
            length = distance(own.feature, state.proposals[own.position, rows], value)
            best = (gain == faults[rows]) & (length < least[rows])
            rows = rows[best]
            least[rows], chosen[rows], values[rows] = length[best], own.position, value[best]
    for own in state.features:
        state.move(own, np.flatnonzero(chosen == own.position), values[chosen == own.position])
    return np.where(chosen < 0, gains, 0)


def _sweep(state: _Descent, wanted: np.ndarray) -> np.ndarray:
    """Make each move that mends `wanted` faults. Gives the gain to aim at next; 0 when done."""
    faults = state.faults
    for own in state.features:
        before = state.faults_on(own)
        rows = np.flatnonzero(before >= wanted)
        if rows.size:
            value, after = state.best_move(own, rows)
            good = before[rows] - after >= wanted[rows]
            state.move(own, rows[good], value[good])
    left = state.faults
    return np.where(np.isfinite(wanted) & (left > 0) & ((left < faults) | (wanted > 1)), wanted, 0)


def _retreat(state: _Descent) -> None:
    """Where no move helps, take the features of the broken rules back to the origin."""
    moving = bool(state.faults.any())
    while moving:
        moving = False
        for own in state.features:
            rows = np.flatnonzero((state.faults_on(own) > 0) & state.away[own.position])
            state.move(own, rows, state.origin[own.position, rows])
            moving |= rows.size > 0


def _polish(state: _Descent, among: np.ndarray) -> np.ndarray:
    """Bring each changed feature as near the proposal as stays valid. Gives the rows that moved."""
    before = state.records.copy()
    for own in state.features:
        position = own.position
        rows = np.flatnonzero(among & changed(state.proposals[position], state.records[position]))
        if rows.size:
            value, after = state.best_move(own, rows)
            old = state.records[position, rows]
            state.move(own, rows, np.where(after == 0, value, old))
            # A range for a relation is worked out in floats, and is only a tangent for a square.
            wrong = state.faults_on(own)[rows] > 0
            state.move(own, rows[wrong], old[wrong])
    return np.count_nonzero(changed(before, state.records), axis=0) > 0
