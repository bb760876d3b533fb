"""One axis of the reject box: a feature cut into few enough cells to read."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, pairwise

import numpy as np

from domcon_app.common.wording import MISSING
from domcon_app.data.bins import cells_between
from domcon_app.data.schema import BOTTOM, TOP, Edge, Feature
from domcon_app.theory.rule import Categories, Interval, Literal, Numbers, is_fraction
from domcon_app.theory.sides import recordable

SAMPLE = 20_000
EVEN_CUTS = 5
NAMED_MEMBERS = 12


@dataclass(frozen=True, eq=False)
class BoxAxis:
    """A feature's finest pieces are its categories, or the stretches between all cuts; then come
    a missing value, and last an unseen category or a fraction. A cell holds some pieces."""

    feature: Feature
    stretches: tuple[Interval, ...]
    cell_of: np.ndarray
    """[piece]: its cell, or -1 if it is not shown."""
    labels: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.labels)

    def cells(self, column: np.ndarray) -> np.ndarray:
        if self.feature.categorical:
            return self.cell_of.take(np.fmin(column, len(self.feature.values)).astype(np.intp))
        cuts = [low.threshold for low, _ in self.stretches[1:]]
        cells = self.cell_of.take(cells_between(cuts, column))
        if self.cell_of[-1] >= 0:
            cells[is_fraction(column)] = self.cell_of[-1]
        return cells

    def share(self, side: Literal | None) -> np.ndarray:
        """[cell]: the share of its pieces that are inside the side. No side holds them all."""
        if side is None:
            return np.ones(len(self))
        shown = self.cell_of >= 0
        inside = _inside(side, self.feature, self.stretches)[shown]
        return np.bincount(self.cell_of[shown], inside) / np.bincount(self.cell_of[shown])

    def describe(self, cell: int) -> str:
        """A cell's label, or the names of the categories that share it."""
        names = list(compress(self.feature.values, self.cell_of == cell))
        text = ", ".join(names[:NAMED_MEMBERS]) + ", …" * (len(names) > NAMED_MEMBERS)
        return f"{self.feature.name}: {text if names[1:] else self.labels[cell]}"

    def side(self, first: int, last: int) -> Literal | None:
        """The side that covers these cells; None if that is all of them."""
        if last - first + 1 == len(self):
            return None
        pieces = np.flatnonzero((first <= self.cell_of) & (self.cell_of <= last))
        count, name = len(self.cell_of) - 2, self.feature.name
        own, missing = pieces[pieces < count], bool(count in pieces)
        if self.feature.categorical:
            return Categories(name, tuple(self.feature.values[code] for code in own), missing)
        if not own.size:
            return Numbers(name, (), missing)
        # The end cells are open, like the learner's bins.
        shown = np.flatnonzero(self.cell_of[:count] >= 0)
        low = BOTTOM if own[0] == shown[0] else self.stretches[own[0]][0]
        high = TOP if own[-1] == shown[-1] else self.stretches[own[-1]][1]
        return Numbers(name, ((low, high),), missing)


def box_axis(
    feature: Feature,
    column: np.ndarray,
    lead: Literal | None,
    others: Sequence[Literal],
    marked: np.ndarray,
    most: int,
    beyond: bool,
) -> BoxAxis:
    """No cell straddles the edge of `lead`. The `marked` values are sure to have a cell, and with
    `beyond` so is all that `lead` forbids outside what the feature has held."""
    sample = column[:: len(column) // SAMPLE + 1]
    sample = sample[~np.isnan(sample)]
    stretches = () if feature.categorical else _stretches(feature, sample, [lead, *others])
    count = len(stretches) or len(feature.values)
    inside = np.zeros(count + 2, bool) if lead is None else _inside(lead, feature, stretches)
    missing = feature.has_missing or (inside[-2] and (beyond or not inside[:-2].any()))
    most -= int(missing) + int(inside[-1])
    if feature.categorical:
        groups = _category_groups(count, inside, sample, marked, most)
        labels = [
            feature.values[group[0]] if len(group) == 1 else f"{len(group):,} others"
            for group in groups
        ]
    else:
        groups = _number_groups(feature, stretches, inside, marked, most, beyond)
        labels = [_label(stretches[g[0]][0], stretches[g[-1]][1], feature) for g in groups]
    if missing or not groups:
        groups, labels = [*groups, [count]], [*labels, MISSING]
    if inside[-1]:
        label = "(any other)" if feature.categorical else "(not whole)"
        groups, labels = [*groups, [count + 1]], [*labels, label]
    cell_of = np.full(count + 2, -1, dtype=np.int16)
    for cell, group in enumerate(groups):
        cell_of[group] = cell
    return BoxAxis(feature, stretches, cell_of, tuple(labels))


def _inside(side: Literal, feature: Feature, stretches: Sequence[Interval]) -> np.ndarray:
    if isinstance(side, Categories):
        known = side.matches(feature, np.arange(len(feature.values)))
        return np.append(known, [side.missing, side.negated])
    starts = np.array([low.threshold for low, _ in stretches])
    return np.append(side.covers(starts), [side.missing, side.fractions])


def _stretches(
    feature: Feature, sample: np.ndarray, sides: Sequence[Literal | None]
) -> tuple[Interval, ...]:
    edges = set(feature.edges)
    if not edges and not feature.constant:
        values = sample if sample.size else np.array([feature.low, feature.high])
        cuts = np.quantile(values, np.arange(1, EVEN_CUTS + 1) / (EVEN_CUTS + 1))
        edges = {Edge(round(float(f"{cut:.2g}"), feature.decimals), True) for cut in cuts}
    for side in sides:
        if isinstance(side, Numbers):
            edges.update(edge for interval in side.intervals for edge in interval)
    finite = sorted(edge for edge in edges if math.isfinite(edge.value))
    return tuple(pairwise([BOTTOM, *finite, TOP]))


def _category_groups(
    count: int, inside: np.ndarray, sample: np.ndarray, marked: np.ndarray, most: int
) -> list[list[int]]:
    """Those inside the box come first. On each side of its edge, the rarest share a cell."""
    weights = np.bincount(sample.astype(np.intp), minlength=count)
    parts = [np.flatnonzero(inside[:count] == flag) for flag in (True, False)]
    weights[marked[~np.isnan(marked)].astype(np.intp)] += SAMPLE // 20
    groups: list[list[int]] = []
    for own, other in (parts, parts[::-1]):
        room = max(most // 2, most - len(other))
        if len(own) <= room:
            groups += [[code] for code in own.tolist()]
        else:
            ranked = own[np.argsort(-weights[own], kind="stable")].tolist()
            groups += [*([code] for code in sorted(ranked[: room - 1])), sorted(ranked[room - 1 :])]
    return groups


def _number_groups(
    feature: Feature,
    stretches: Sequence[Interval],
    inside: np.ndarray,
    marked: np.ndarray,
    most: int,
    beyond: bool,
) -> list[list[int]]:
    ends = {
        at: held[0] for at, one in enumerate(stretches) if (held := recordable((one,), feature))
    }
    low, high = np.nanmin([feature.low, *marked]), np.nanmax([feature.high, *marked])
    seen = [at for at, (first, last) in ends.items() if first <= high and last >= low]
    if beyond or not inside[seen].any():
        seen = sorted({*seen, *(at for at in ends if inside[at])})
    if not seen:
        return []
    breaks = set((np.flatnonzero(np.diff(inside[seen])) + 1).tolist())
    spare = [at for at in range(1, len(seen)) if at not in breaks]
    room = min(len(spare), max(0, most - 1 - len(breaks)))
    breaks.update(spare[(2 * one + 1) * len(spare) // (2 * room)] for one in range(room))
    return [seen[start:end] for start, end in pairwise([0, *sorted(breaks), len(seen)])]


def _label(low: Edge, high: Edge, feature: Feature) -> str:
    ((first, last),) = recordable(((low, high),), feature)
    if first == last or (first <= feature.low == last) or (first == feature.high <= last):
        return _number(last if last == feature.low else first)
    if math.isinf(low.value) and math.isinf(high.value):
        return "any"
    if math.isinf(low.value):
        return f"{'≤' if high.after else '<'} {_number(high.value)}"
    if math.isinf(high.value):
        return f"{'>' if low.after else '≥'} {_number(low.value)}"
    if feature.decimals > 2:
        first, last = low.value, high.value
    return f"{_number(first)}{' to ' if first < 0 else '–'}{_number(last)}"


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 and not value % 1 else f"{value + 0.0:.12g}"
