"""The map: real rows as points, an arrow for each attack, and the shading around one row."""

from dataclasses import dataclass

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.recipes import first_recipes
from domcon_app.data.dataset import Dataset
from domcon_app.study.audit import Audit
from domcon_app.views.examples.map_axes import MapAxis, feature_axis, overview_axes
from domcon_app.views.selection import Rows, row_keys

MOST_POINTS = 20_000
# The decision is asked for on a grid of at most this many records, and this many cells in all.
MOST_PROBES, MOST_PROBED_CELLS = 9_000, 1_000_000

Pair = tuple[str, str] | None
"""The features across and up; None for the overview."""
Window = tuple[float, float, float, float]
"""Left, right, bottom and top."""


@dataclass(frozen=True, eq=False)
class MapScene:
    x: MapAxis
    y: MapAxis
    real: Dataset
    """The training rows that are drawn. The attacked rows come after them in `points`."""
    points: np.ndarray
    """[point, 2]"""
    labels: np.ndarray
    keys: np.ndarray
    """[point]: its row's key."""
    positions: np.ndarray
    """[arrow]: its row's position among the attacked ones."""
    tails: np.ndarray
    """[arrow, 2]"""
    heads: np.ndarray
    recipes: np.ndarray
    """[arrow]: the position of the first recipe that works on its row, or -1."""

    @property
    def window(self) -> Window:
        return self.x.low, self.x.high, self.y.low, self.y.high

    @property
    def arrow_keys(self) -> np.ndarray:
        return self.keys[len(self.real) + self.positions]

    def nearest_arrow(
        self, place: tuple[float, float], pixel: tuple[float, float], among: np.ndarray, most: float
    ) -> int | None:
        """Of the arrows `among`, the nearest within `most` pixels of the size `pixel`."""
        start, along = (self.tails - place) / pixel, (self.heads - self.tails) / pixel
        share = -(start * along).sum(axis=1) / np.maximum((along**2).sum(axis=1), 1e-12)
        distance = np.hypot(*(start + share.clip(0, 1)[:, None] * along).T)
        # Of arrows that lie on one another, the one whose head is nearest.
        distance = np.where(among, distance + 1e-3 * np.hypot(*(start + along).T), np.inf)
        return int(distance.argmin()) if distance.size and distance.min() <= most else None

    def beside(self, arrow: int | None, right: int, up: int, among: np.ndarray) -> int | None:
        """The next arrow in a direction, by where they start. Steps reach every one of them."""
        along = self.tails[:, 0 if right else 1]
        order = [int(one) for one in np.argsort(along, kind="stable") if among[one]]
        if arrow not in order:
            return next(iter(order), None)
        return order[min(max(order.index(arrow) + right + up, 0), len(order) - 1)]

    def lassoed(self, outline: np.ndarray) -> Rows:
        """The rows inside an outline, and those whose arrows end there."""
        ending = self.arrow_keys[inside(outline, self.heads)]
        keys = np.union1d(self.keys[inside(outline, self.points)], ending)
        return Rows.keyed(keys, "in the lasso")


def inside(outline: np.ndarray, places: np.ndarray) -> np.ndarray:
    """[place]: a line from it to the left crosses the closed outline an odd number of times."""
    (x, y), odd = np.ascontiguousarray(places.T), np.zeros(len(places), dtype=bool)
    for (x0, y0), (x1, y1) in zip(outline, np.roll(outline, 1, axis=0), strict=True):
        if y0 != y1:
            level = np.flatnonzero((y0 > y) != (y1 > y))
            odd[level] ^= x[level] > x0 + (y[level] - y0) * (x1 - x0) / (y1 - y0)
    return odd


def audit_scene(audit: Audit) -> MapScene:
    """On the two features that the attacks change most."""
    broken, records = audit.best
    pair = most_changed_pair(audit.arena, records, broken)
    recipes = first_recipes(audit.recipes, len(broken))
    return map_scene(audit.arena, audit.attacked, records, broken, recipes, pair)


def most_changed_pair(arena: Arena, records: np.ndarray, drawn: np.ndarray) -> Pair:
    """Numbers before categories, on which arrows say less. None if nothing was changed."""
    schema, counts = arena.schema, arena.reach.moved(records)[drawn].sum(axis=0)
    if not counts.any() or len(schema) < 2:
        return None
    merit = counts * np.where(schema.categorical, 0.3, 1.0)
    merit += 0.1 * arena.reach.steerable.any(axis=0)
    across, up = sorted(np.argsort(-merit, kind="stable")[:2])
    return schema.names[across], schema.names[up]


def map_scene(
    arena: Arena,
    attacked: Dataset,
    records: np.ndarray,
    drawn: np.ndarray,
    recipes: np.ndarray,
    pair: Pair,
    log: bool | None = None,
) -> MapScene:
    """The attacked rows that are `drawn` get an arrow to their `records`."""
    train, schema, positions = arena.train, attacked.schema, np.flatnonzero(drawn)
    random = np.random.default_rng(0)
    real = train.take(random.permutation(len(train))[: max(0, MOST_POINTS - len(attacked))])
    parts = real.rows, attacked.rows, records[positions]

    def axis(at: int) -> MapAxis:
        column = np.concatenate([rows[:, at] for rows in parts])
        return feature_axis(schema.features[at], at, column, log)

    if pair is None:
        x, y = overview_axes(real if len(real) else train)
    else:
        x, y = (axis(schema.index(name)) for name in pair)
    own, tails, heads = (np.column_stack([x.place(rows), y.place(rows)]) for rows in parts)
    scatter = (random.random((len(real) + len(attacked), 2)) - 0.5) * (x.spread, y.spread)
    points, ends = np.concatenate([own, tails]) + scatter, len(real) + positions
    return MapScene(
        x,
        y,
        real,
        points,
        np.concatenate([np.asarray(real.labels), arena.labels]),
        np.concatenate([row_keys(real), row_keys(attacked)]),
        positions,
        points[ends],
        heads + scatter[ends],
        recipes[positions],
    )


@dataclass(frozen=True, eq=False)
class Surroundings:
    """What becomes of one record as the map's two features vary. Grids are [up, across]."""

    window: Window
    answers: np.ndarray
    """The model's class."""
    forbidden: np.ndarray
    """It breaks a rule; or it lies in `reach`, and breaks a tie, the budget or a derived bound."""
    reach: list[Window]


def surroundings(
    scene: MapScene, arena: Arena, position: int, record: np.ndarray, window: Window
) -> Surroundings | None:
    """The record's other cells stay, and derived ones follow. None on the overview."""
    x, y = scene.x, scene.y
    if x.feature is None or y.feature is None or x.position == y.position:
        return None
    side = int(np.sqrt(min(MOST_PROBES, MOST_PROBED_CELLS // len(record))))
    steps = (np.arange(side) + 0.5) / side
    left, right, bottom, top = window
    across, up = np.meshgrid(left + (right - left) * steps, bottom + (top - bottom) * steps)
    own, axes = arena.take(np.full(side * side, position)), [x.position, y.position]
    cells = np.column_stack([x.cells(across.ravel()), y.cells(up.ravel())])
    probes = np.tile(record, (side * side, 1))
    probes[:, axes] = cells
    probes = np.array(own.reach.follow(probes))
    probes[:, axes] = cells
    forbidden = ~own.valid(probes)
    reach = [(*a, *b) for a in _reach(x, arena, position) for b in _reach(y, arena, position)]
    if own.reach.coupled:
        within = np.zeros(across.shape, dtype=bool)
        for x0, x1, y0, y1 in reach:
            within |= (x0 <= across) & (across <= x1) & (y0 <= up) & (up <= y1)
        forbidden |= within.ravel() & ~own.reach.contains(probes)
    # A model need not take a gap where its training rows had none.
    gappy = np.array([feature.has_missing for feature in arena.schema.features])
    answers = arena.model.predict(np.where(np.isfinite(probes) | gappy, probes, record))
    return Surroundings(window, answers.reshape(side, side), forbidden.reshape(side, side), reach)


def _reach(axis: MapAxis, arena: Arena, row: int) -> list[tuple[float, float]]:
    """The stretches of an axis on which the threat lets a row's feature lie."""
    reach, at = arena.reach, axis.position
    if reach.follows[row, at]:
        return [(axis.low, axis.high)]
    if not reach.movable[row, at]:
        own = float(axis.place(reach.origin[[row]])[0])
        return [(own - axis.spread / 2, own + axis.spread / 2)]
    if at in reach.allowed:
        ends = np.flatnonzero(np.diff(reach.allowed[at][row], prepend=False, append=False)) - 0.5
        return list(zip(ends[::2].tolist(), ends[1::2].tolist(), strict=True))
    low, high = axis.scale.place(np.array([reach.low[row, at], reach.high[row, at]]))
    return [(max(low - axis.spread / 2, axis.low), min(high + axis.spread / 2, axis.high))]
