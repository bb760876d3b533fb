"""Folding full-width clauses into a few short ones that reject the same cells.

A clause with some of its picks dropped is the conjunction of the full-width clauses that extend
it. So while it still holds on every row, it rejects nothing that the survivors accept.
"""

import math
from collections.abc import Iterator
from functools import reduce
from operator import or_

import numpy as np

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, quiet
from domcon_app.theory.learners.tuning import TUNING
from domcon_app.theory.learners.valiant.space import Survivors

Clause = dict[int, list[int]]
"""By axis, the cells that satisfy it."""

SCAN = 1 << 14


def fold(survivors: Survivors, occupied: np.ndarray, progress: Progress = quiet) -> list[Clause]:
    """Shorten a clause for each rejected cell that none covers yet, then drop covered clauses."""
    shape, waiting = occupied.shape, survivors.rejected.flatten()
    occupied_bits = _occupied_bits(occupied)
    covers = np.zeros(occupied.size, dtype=np.int32)
    clauses: list[Clause] = []
    for cell in _still_set(waiting):
        progress(0.7 * cell / occupied.size, "Folding the clauses")
        if len(clauses) == TUNING.most_folded:
            raise DomconError(
                f"Valiant's clauses on these features fold into more than {len(clauses):,} rules, "
                "which would only memorise the rows. Choose fewer features, or learn short rules."
            )
        picks = survivors.clause_against(map(int, np.unravel_index(cell, shape)))
        clauses.append(_shortened(picks, occupied_bits))
        box = _box(clauses[-1], shape)
        waiting[box] = False
        covers[box] += 1
    kept = []
    for done, clause in enumerate(sorted(clauses, key=lambda one: _volume(one, shape))):
        progress(0.7 + 0.3 * done / len(clauses), "Folding the clauses")
        box = _box(clause, shape)
        if (own := covers[box]).min() > 1:
            covers[box] = own - 1
        else:
            kept.append(clause)
    return kept


def _still_set(flags: np.ndarray) -> Iterator[int]:
    """The first flag that is set, again and again, while the caller clears them."""
    for start in range(0, len(flags), SCAN):
        part = flags[start : start + SCAN]
        while part[first := int(part.argmax())]:
            yield start + first


def _occupied_bits(occupied: np.ndarray) -> list[list[int]]:
    """By axis and cell: the occupied cells that have it, as the bits of an integer."""
    coordinates = np.unravel_index(np.flatnonzero(occupied), occupied.shape)
    return [
        [int.from_bytes(np.packbits(column == cell).tobytes()) for cell in range(cells)]
        for column, cells in zip(coordinates, occupied.shape, strict=True)
    ]


def _shortened(picks: list[list[int]], occupied_bits: list[list[int]]) -> Clause:
    """Few of the features, and few of their picks, that still satisfy every row."""
    literals = {
        axis: reduce(or_, [occupied_bits[axis][cell] for cell in cells])
        for axis, cells in enumerate(picks)
    }
    every = left = reduce(or_, literals.values())
    axes = []
    while left:
        axes.append(max(literals, key=lambda axis: (literals[axis] & left).bit_count()))
        left ^= literals.pop(axes[-1]) & left
    chosen = [(axis, cell) for axis in axes for cell in picks[axis]]
    # Going backwards, a pick is dropped if the earlier picks and the kept ones satisfy every row.
    earlier = [0]
    for axis, cell in chosen:
        earlier.append(earlier[-1] | occupied_bits[axis][cell])
    clause: Clause = {}
    later = 0
    for (axis, cell), before in zip(chosen[::-1], earlier[-2::-1], strict=True):
        if before | later != every:
            later |= occupied_bits[axis][cell]
            clause.setdefault(axis, []).append(cell)
    return clause


def _volume(clause: Clause, shape: tuple[int, ...]) -> int:
    return math.prod(cells - len(clause.get(axis, ())) for axis, cells in enumerate(shape))


def _box(clause: Clause, shape: tuple[int, ...]) -> np.ndarray:
    """The flat positions of the cells that the clause rejects."""
    positions, offset, stride = np.zeros(1, dtype=np.intp), 0, 1
    for axis in reversed(range(len(shape))):
        picked = clause.get(axis, ())
        steps = [cell * stride for cell in range(shape[axis]) if cell not in picked]
        if len(steps) == 1:
            offset += steps[0]
        else:
            positions = np.add.outer(steps, positions).ravel()
        stride *= shape[axis]
    return positions + offset
