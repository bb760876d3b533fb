"""Linear bounds on a ReLU network over each row's reach, many rows at once.

This is the backward propagation of CROWN (Zhang et al., 2018). The last step is exact: a linear
function's greatest value over the reach, with its limits on the number of changes. Rules are not
used, which can only loosen a bound.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from domcon_app.models.encoding import Encoding
from domcon_app.models.model import Layers, Model
from domcon_app.models.network import rounding
from domcon_app.theory.reach import Reach

# Room left for a solver's tolerances, as a share of how far a margin can move.
SOLVER_ROOM = 1e-6
LEAST_ROOM = 1e-9
BLOCK_CELLS = 1 << 19

Range = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Bounds:
    hidden: tuple[Range, ...]
    """By hidden layer, [row, unit] twice: the least and greatest value before the ReLU."""
    lead: np.ndarray
    """[row, class]: the most that the class's score can exceed that of the row's own."""
    room: np.ndarray
    """[row, class]: a lead is ruled out only when it is below minus this."""

    @classmethod
    def joined(cls, blocks: Sequence["Bounds"]) -> "Bounds":
        layers = zip(*(block.hidden for block in blocks), strict=True)
        hidden = tuple((low, high) for low, high in (np.hstack(ends) for ends in layers))
        leads, rooms = [block.lead for block in blocks], [block.room for block in blocks]
        return cls(hidden, np.concatenate(leads), np.concatenate(rooms))

    @property
    def possible(self) -> np.ndarray:
        """[row, class]: the class is not ruled out. A bound that overflowed rules out nothing."""
        return ~(self.lead < -self.room)

    def take(self, rows: np.ndarray) -> "Bounds":
        hidden = tuple((low[rows], high[rows]) for low, high in self.hidden)
        return Bounds(hidden, self.lead[rows], self.room[rows])

    def hull(self) -> "Bounds":
        """Bounds that hold for all the rows, without the axis of rows."""
        hidden = tuple((low.min(axis=0), high.max(axis=0)) for low, high in self.hidden)
        return Bounds(hidden, self.lead.max(axis=0), self.room.max(axis=0))


class Region:
    """Each row's reach in a network's inputs."""

    def __init__(self, encoding: Encoding, reach: Reach) -> None:
        self.encoding, self.reach = encoding, reach
        self.origin = encoding.encode(reach.origin)
        moves = reach.movable & ~reach.schema.categorical
        self.down, self.up = (
            encoding.encode(np.where(moves, end, reach.origin)) - self.origin
            for end in (reach.low, reach.high)
        )

    def greatest(self, slopes: np.ndarray) -> np.ndarray:
        """[row, function], from slopes [row or 1, function, input]."""
        reach, categorical = self.reach, self.reach.schema.categorical
        numeric = self.encoding.starts[:-1][~categorical]
        own = slopes[:, :, numeric]
        gains = np.maximum(own * self.down[:, None, numeric], own * self.up[:, None, numeric])
        swaps = [np.zeros((*gains.shape[:2], 1))]
        for position in np.flatnonzero(categorical & reach.movable.any(axis=0)).tolist():
            block = self.encoding.block(position)
            own, allowed = (
                slopes[:, :, block],
                reach.allowed[position] & reach.movable[:, [position]],
            )
            best = np.where(allowed[:, None], own, -np.inf).max(axis=2, keepdims=True)
            swaps.append(np.maximum(best - own @ self.origin[:, block, None], 0.0))
        gains = np.dstack([gains, _largest(np.dstack(swaps), reach.max_categories)])
        gain = _largest(gains, reach.max_features).sum(axis=2)
        return (slopes @ self.origin[:, :, None])[:, :, 0] + gain

    def sizes(self) -> np.ndarray:
        """[row, input]: no input is larger."""
        return np.abs(self.origin) + self.up - self.down


def _largest(gains: np.ndarray, count: int | None) -> np.ndarray:
    return gains if count is None else np.sort(gains, axis=2)[:, :, ::-1][:, :, :count]


def row_blocks(model: Model, rows: np.ndarray) -> list[np.ndarray]:
    """`rows` in blocks that are small enough to bound at once."""
    outputs, inputs = np.max([weights.shape for weights, _ in model.layers or ()], axis=0)
    size = max(1, BLOCK_CELLS // (outputs * max(inputs, outputs)))
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def bound(model: Model, reach: Reach, labels: np.ndarray) -> Bounds:
    assert model.layers is not None
    layers, region = model.layers, Region(model.encoding, reach)
    hidden: list[Range] = []
    for weights, biases in layers[:-1]:
        high = _greatest(layers, hidden, region, weights[None], biases)
        low = -_greatest(layers, hidden, region, -weights[None], -biases)
        hidden.append((np.minimum(low, high), high))
    weights, biases = layers[-1]
    slopes, offsets = weights - weights[labels, None], biases - biases[labels, None]
    lead = _greatest(layers, hidden, region, slopes, offsets)
    swing = lead + _greatest(layers, hidden, region, -slopes, -offsets)
    room = rounding(layers, model.encoding, model.precision, region.sizes())
    room += np.take_along_axis(room, labels[:, None], axis=1)
    return Bounds(
        tuple(hidden), lead, room + SOLVER_ROOM * swing + LEAST_ROOM + 8 * model.precision
    )


def _greatest(
    layers: Layers, hidden: list[Range], region: Region, slopes: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    """[row, function]: an upper bound on linear functions of the last bounded layer's output."""
    by_intervals = np.inf
    if hidden:
        low, high = (np.maximum(end, 0.0)[:, None] for end in hidden[-1])
        by_intervals = offsets + np.maximum(slopes * low, slopes * high).sum(axis=2)
    for (weights, biases), ends in reversed(list(zip(layers, hidden, strict=False))):
        low, high = (end[:, None] for end in ends)
        below, above = np.minimum(low, 0.0), np.maximum(high, 0.0)
        # A ReLU lies under its chord, and over whichever of its two sides is the longer.
        chord = above / np.maximum(above - below, 1e-300)
        rising, falling = np.maximum(slopes, 0.0) * chord, np.minimum(slopes, 0.0) * (chord > 0.5)
        slopes = rising + falling
        offsets = offsets - (rising * below).sum(axis=2) + slopes @ biases
        slopes = (slopes.reshape(-1, len(weights)) @ weights).reshape(*slopes.shape[:2], -1)
    return np.minimum(offsets + region.greatest(slopes), by_intervals)
