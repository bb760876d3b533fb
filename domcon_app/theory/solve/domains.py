"""What a feature may still be during a search, as sets of options and boxes held in integers.

With n cells, option c is "move into cell c", n + c is "keep the proposal, which lies in c", and
2n + c is "go back to the origin, which lies in c". So an option means the same boxes in every
row, and rows share the work of finding them.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from domcon_app.theory.grid import Axis
from domcon_app.theory.reach import Reach, changed
from domcon_app.theory.solve.stretches import anchor, barred, recorded, stretches

# A cost is one integer: CHANGE for each changed feature, far above UNIT for each scaled length.
CHANGE = 1 << 1100
UNIT = 2.0**50


def bit_sets(flags: np.ndarray) -> list[int]:
    """Each row of booleans as the bits of an integer."""
    octets = np.packbits(flags, axis=1, bitorder="little")
    return [int.from_bytes(row, "little") for row in map(bytes, octets)]


def members(bits: int) -> Iterator[int]:
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


@dataclass(slots=True)
class Domain:
    """A feature's remaining options, and the cheapest of them."""

    options: int
    low: float
    high: float
    choice: int
    value: float
    cost: int
    inside: int
    """The boxes that the choice does not get the row out of."""
    open: int
    """The boxes that some option gets it out of."""
    closed: int
    """The boxes that not every option gets it out of."""
    hull: tuple[float, float] | None = None


class Sides:
    """One feature's sides of all the boxes."""

    def __init__(self, axis: Axis) -> None:
        feature = recorded(axis)
        self.axis, self.cells = axis, len(axis)
        self.categorical, self.span = feature.categorical, feature.span
        self.scale = 10.0**feature.decimals
        self.inside = bit_sets(axis.inside) * 3
        (self.mentioned, self.whole) = bit_sets(np.array([axis.mentioned, axis.whole]))
        self.copies = 1 | 1 << self.cells | 1 << 2 * self.cells
        self.missing = self.copies << self.cells - 1
        own = np.flatnonzero(axis.mentioned)
        within = (cells * self.copies for cells in bit_sets(axis.inside[:, own].T))
        self.within = dict(zip(own.tolist(), within, strict=True))
        """By box: the options inside its side."""
        self._boxes: dict[int, tuple[int, int]] = {}
        self._outside: dict[int, int] = {}

    def boxes(self, options: int) -> tuple[int, int]:
        """`Domain.open` and `Domain.closed` of these options."""
        if options not in self._boxes:
            always, ever = -1, 0
            for option in members(options):
                always &= self.inside[option]
                ever |= self.inside[option]
            self._boxes[options] = self.mentioned & ~always, ever
        return self._boxes[options]

    def outside(self, boxes: int) -> int:
        """The options that are outside all these boxes."""
        if boxes not in self._outside:
            inside = 0
            for box in members(boxes):
                inside |= self.within[box]
            self._outside[boxes] = ~inside
        return self._outside[boxes]

    def up(self, number: float) -> float:
        """The least recordable number from `number` on."""
        if abs(number * self.scale) >= 2**53:
            return number
        steps = round(number * self.scale)
        return (steps + (steps / self.scale < number)) / self.scale

    def down(self, number: float) -> float:
        return 0.0 - self.up(-number)


class FeatureDomain:
    """One feature's options in many rows, worked out together."""

    def __init__(self, sides: Sides, proposals: np.ndarray, reach: Reach, position: int) -> None:
        axis = sides.axis
        self.sides = sides
        proposal, origin = proposals[:, position], reach.origin[:, position]
        self.first, self.last = stretches(axis, reach, position)
        moves = self.first <= self.last
        for point in (proposal, origin):
            moves &= (self.first != point[:, None]) | (self.last != point[:, None])
        self.moves = bit_sets(moves)
        self.proposal, self.origin = proposal.tolist(), origin.tolist()
        self.anchor = anchor(axis.feature, proposal).tolist()
        keep, back = axis.cells(proposal) + len(axis), axis.cells(origin) + 2 * len(axis)
        self.keep = keep.tolist()
        self.home = np.where(changed(origin, proposal), back, keep).tolist()
        self.barred = np.column_stack([barred(axis, proposal), barred(axis, origin)]).tolist()


class Options:
    """One feature's options in one row."""

    __slots__ = ("_kept", "_known", "_stretches", "column", "every", "home", "keep", "row", "sides")

    def __init__(self, column: FeatureDomain, row: int) -> None:
        self.column, self.row, self.sides = column, row, column.sides
        self.keep, self.home = 1 << column.keep[row], 1 << column.home[row]
        self.every = column.moves[row] | self.keep | self.home
        self._known: dict[tuple[int, float, float], Domain | None] = {}
        self._kept: Domain | None = None
        self._stretches: tuple[list[float], list[float]] | None = None

    @property
    def fractions(self) -> int:
        """The options that a whole-number rule forbids."""
        proposal, origin = self.column.barred[self.row]
        return self.keep * proposal | self.home * origin

    def kept(self) -> Domain:
        """The domain of the proposal alone."""
        if self._kept is None:
            value = self.column.proposal[self.row]
            inside = self.sides.inside[self.column.keep[self.row]]
            bounds, choice = (-math.inf, math.inf), (self.keep, value, 0)
            boxes = inside, self.sides.mentioned & ~inside, inside
            self._kept = Domain(self.keep, *bounds, *choice, *boxes, hull=(value, value))
        return self._kept

    def narrowed(self, domain: Domain, options: int) -> Domain | None:
        return self.domain(domain.options & options, domain.low, domain.high)

    def domain(self, options: int, low: float = -math.inf, high: float = math.inf) -> Domain | None:
        """These options, as far as they lie in low..high. None if nothing is left."""
        if not options:
            return None
        key = options, low, high
        if key not in self._known:
            self._known[key] = self._domain(options, low, high)
        return self._known[key]

    def _domain(self, options: int, low: float, high: float) -> Domain | None:
        column, row, sides = self.column, self.row, self.sides
        keep, home = column.keep[row], column.home[row]
        if sides.categorical or (options & self.keep and low == -math.inf and high == math.inf):
            if options & self.keep:
                choice, value, cost = keep, column.proposal[row], 0
            else:
                choice = home if options & self.home else next(members(options))
                value = column.origin[row] if choice == home else float(choice)
                cost = CHANGE + int(UNIT)
            boxes = sides.boxes(options)
            return Domain(
                options, low, high, 1 << choice, value, cost, sides.inside[choice], *boxes
            )
        start, best = column.anchor[row], None
        for option, first, last in self._extents(options, low, high):
            if first > last:
                options ^= 1 << option
                continue
            value = first if not start > first else last if start >= last else self._round(start)
            length = abs(value - start) / sides.span if value == value else 1.0
            rank = option != keep, length, option != home, option, value
            if best is None or rank < best:
                best = rank
        if best is None:
            return None
        moved, length, _, choice, value = best
        cost = CHANGE + int(min(length, 1e290) * UNIT) if moved else 0
        boxes = sides.boxes(options)
        return Domain(options, low, high, 1 << choice, value, cost, sides.inside[choice], *boxes)

    def hull(self, domain: Domain) -> tuple[float, float]:
        """The least and the greatest number of a domain that cannot be missing."""
        if domain.hull is None:
            _, firsts, lasts = zip(
                *self._extents(domain.options, domain.low, domain.high), strict=True
            )
            domain.hull = min(firsts), max(lasts)
        return domain.hull

    def _round(self, start: float) -> float:
        return round(start * self.sides.scale) / self.sides.scale

    def _extents(self, options: int, low: float, high: float) -> Iterator[tuple[int, float, float]]:
        """Each option's first and last number in low..high; NaN for a missing cell."""
        column, row, sides = self.column, self.row, self.sides
        if self._stretches is None:
            self._stretches = column.first[row].tolist(), column.last[row].tolist()
        firsts, lasts = self._stretches
        least, most = sides.up(low), sides.down(high)
        for option in members(options):
            if option < sides.cells:
                yield option, max(firsts[option], least), min(lasts[option], most)
            else:
                point = (column.proposal if option < 2 * sides.cells else column.origin)[row]
                yield option, point, -math.inf if point < low or point > high else point


def keeping(row: list[Options], flagged: np.ndarray) -> dict[int, int]:
    """By position, the options that hold the flagged features at the proposal."""
    return {at: row[at].keep for at in np.flatnonzero(flagged).tolist()}
