"""One row's reach in parts, one for each change of category, each narrowed by the rules.

Bounds over the whole reach must allow for every category at once, which leaves most ReLUs open.
Over a part they are far tighter, and settle most rows at a hundredth of a solver's cost.
"""

from dataclasses import dataclass, replace

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.proof.bounds import Bounds, bound, row_blocks
from domcon_app.common.progress import Progress
from domcon_app.theory.grid import Grid
from domcon_app.theory.reach import Reach
from domcon_app.theory.solve.stretches import stretches

NARROWINGS = 4


@dataclass(frozen=True, eq=False)
class Parts:
    """Every valid record is in the part of each category that it changes, or else in the first."""

    arena: Arena
    swaps: np.ndarray
    """[part]: the feature and its new category; -1 for the part in which no category changes."""
    bounds: Bounds

    @classmethod
    def of(cls, arena: Arena, progress: Progress) -> "Parts":
        swaps, kept, bounds = _swaps(arena.reach), [], []
        for block in row_blocks(arena.model, np.arange(len(swaps))):
            progress(0.0, "")
            reach, possible = _narrowed(arena.grid, _swapped(arena.reach, swaps[block]))
            own = bound(arena.model, reach, arena.labels.repeat(len(block)))
            kept.append(swaps[block][possible])
            bounds.append(own.take(possible))
        return cls(arena, np.concatenate(kept), Bounds.joined(bounds))

    def left_for(self, rival: int) -> tuple[Arena, Bounds] | None:
        """The reach and the bounds of the parts in which `rival` might win, if there are any."""
        open_ = self.bounds.possible[:, rival]
        if not open_.any():
            return None
        reach = self.arena.reach
        allowed = {position: np.zeros_like(own) for position, own in reach.allowed.items()}
        for position, code in self.swaps[open_ & (self.swaps[:, 0] >= 0)]:
            allowed[position][0, code] = True
        arena = replace(self.arena, reach=replace(reach, allowed=allowed))
        return arena, self.bounds.take(open_).hull()


def _swaps(reach: Reach) -> np.ndarray:
    swaps = [(-1, -1)]
    if reach.max_categories != 0:
        for position, allowed in reach.allowed.items():
            codes = np.flatnonzero(allowed[0] & reach.movable[0, position]).tolist()
            swaps += [(position, code) for code in codes if code != reach.origin[0, position]]
    return np.array(swaps)


def _swapped(reach: Reach, swaps: np.ndarray) -> Reach:
    """A row for each swap, which is made already and no longer counts against the limit."""
    parts = reach.take(np.zeros(len(swaps), dtype=np.intp))
    positions, codes = swaps.T
    made = np.flatnonzero(positions >= 0)
    parts.origin[made, positions[made]] = codes[made]
    parts.movable[made, positions[made]] = False
    left = reach.max_categories and reach.max_categories - 1
    parts.movable[np.ix_((positions < 0) | (left == 0), reach.schema.categorical)] = False
    return replace(parts, max_categories=left)


def _narrowed(grid: Grid, reach: Reach) -> tuple[Reach, np.ndarray]:
    """Unit propagation: where only one feature can still escape a box, it must. Gives a reach
    that holds all valid records of this one, and [row] whether there may be any."""
    axes = {at: axis for at, axis in enumerate(grid.axes) if axis.mentioned.any()}
    ends, cells = {}, {}
    for at, axis in axes.items():
        first, last = (
            np.column_stack([end, np.full(len(reach), none)])
            for end, none in zip(stretches(axis, reach, at), (np.inf, -np.inf), strict=True)
        )
        own = np.arange(len(reach)), axis.cells(reach.origin[:, at])
        origin = np.nan_to_num(reach.origin[:, at])
        first[own], last[own] = np.minimum(first[own], origin), np.maximum(last[own], origin)
        ends[at], cells[at] = (first, last), first <= last
    possible = np.ones(len(reach), dtype=bool)
    sides = {at: axis.inside[:, axis.mentioned].astype(np.float32) for at, axis in axes.items()}
    for _ in range(NARROWINGS):
        escapes = {at: cells[at] @ (1 - sides[at]) > 0 for at in axes}
        ways = np.zeros((len(reach), len(grid.boxes)), dtype=np.int32)
        for at, axis in axes.items():
            ways[:, axis.mentioned] += escapes[at]
        possible &= ways.all(axis=1)
        for at, axis in axes.items():
            cells[at] &= (escapes[at] & (ways[:, axis.mentioned] == 1)) @ sides[at].T == 0
    origin, low, high = reach.origin.copy(), reach.low.copy(), reach.high.copy()
    for at, (first, last) in ends.items():
        possible &= cells[at].any(axis=1)
        if not grid.schema.categorical[at]:
            moves = possible & reach.movable[:, at]
            low[moves, at] = np.where(cells[at], first, np.inf).min(axis=1)[moves]
            high[moves, at] = np.where(cells[at], last, -np.inf).max(axis=1)[moves]
            origin[moves, at] = np.clip(origin[:, at], low[:, at], high[:, at])[moves]
    return replace(reach, origin=origin, low=low, high=high), possible
