"""Where walkers set out from. Rules part the valid records into islands that no small step
joins, so most of the attack's strength lies in landing on the right one."""

from enum import IntEnum

import numpy as np

from domcon_app.adversary.attacks.aware.guides import Towards
from domcon_app.adversary.attacks.aware.ledger import ANY, Ledger
from domcon_app.adversary.attacks.aware.mend import attempt
from domcon_app.adversary.attacks.aware.survey import Survey
from domcon_app.adversary.attacks.aware.terrain import Terrain, Walkers

# A walker takes after one of the nearest among this many records.
CANDIDATES = 384
KICKED_FEATURES = 3


class Start(IntEnum):
    BEST = 0
    """The best record so far."""
    KICK = 1
    """The same, with a few features thrown elsewhere."""
    CATEGORY = 2
    """The row with a tempting category."""
    CORNER = 3
    """A corner of the reach."""
    STRANGER = 4
    """As near as can be to any training row of the rival class."""
    NEIGHBOUR = 5
    """The same, to a training row of another class that is nearly within reach."""
    COPY = 6
    """The same, to a record that broke a similar row."""
    ECHO = 7
    """The row, changed as a similar row was changed to break it."""


def head_for(
    terrain: Terrain,
    walkers: Walkers,
    goals: np.ndarray,
    sizes: np.ndarray | int,
    rng: np.random.Generator,
) -> Walkers:
    """Move as many features as `sizes` to their goals, and mend what that breaks."""
    rows = walkers.rows
    goals = terrain.nearest(rows[:, None], np.arange(goals.shape[1]), goals)
    priority = rng.random(goals.shape) * terrain.movable[rows] * (goals != walkers.records)
    widths = np.where(terrain.categorical, 0.0, terrain.high[rows] - terrain.low[rows])
    guide = Towards(goals, rng.lognormal(0, 1, goals.shape), np.where(widths > 0, widths, 1.0))
    return attempt(terrain, walkers, goals, terrain.choose(priority, sizes), guide.worth, rng)


class Starts:
    def __init__(
        self, terrain: Terrain, ledger: Ledger, seen: Survey, rng: np.random.Generator
    ) -> None:
        self.terrain, self.ledger, self.seen, self.rng = terrain, ledger, seen, rng

    def draw(self, rows: np.ndarray, kinds: np.ndarray) -> tuple[Walkers, np.ndarray]:
        """Walkers, and the class that each is to make win."""
        terrain, ledger, rng = self.terrain, self.ledger, self.rng
        from_best = np.isin(kinds, (Start.BEST, Start.KICK))
        records = np.where(from_best[:, None], ledger.records[rows], terrain.home[rows])
        rivals = self._rivals(rows, records)
        goals = ledger.examples(rivals, rng)
        corners = np.where(rng.random(goals.shape) < 0.5, terrain.low[rows], terrain.high[rows])
        cornered = np.isin(kinds, (Start.KICK, Start.CORNER))[:, None] & ~terrain.categorical
        goals = np.where(cornered, corners, goals)
        own = np.flatnonzero(kinds == Start.CATEGORY)
        goals[own] = self._tempted(rows[own])
        self._take_after_neighbours(rows, kinds, goals, rivals)
        self._take_after_finds(rows, kinds, goals, rivals)
        sizes = np.where(kinds == Start.KICK, KICKED_FEATURES, goals.shape[1])
        sizes[kinds == Start.BEST], rivals[kinds == Start.BEST] = 0, ANY
        return head_for(terrain, terrain.walkers(rows, records), goals, sizes, rng), rivals

    def _rivals(self, rows: np.ndarray, records: np.ndarray) -> np.ndarray:
        """The strongest wrong class half of the time, the next a quarter, and so on."""
        arena, every = self.ledger.arena, np.arange(len(rows))
        if arena.target is not None:
            return np.full(len(rows), arena.target)
        own = np.arange(len(arena.schema.classes)) == arena.labels[rows, None]
        order = np.argsort(np.where(own, np.inf, -self.ledger.scores(records)), kind="stable")
        return order[every, np.minimum(self.rng.geometric(0.5, len(rows)), own.shape[1] - 1) - 1]

    def _tempted(self, rows: np.ndarray) -> np.ndarray:
        """The rows with one category changed, mostly to one that gained much in the survey."""
        terrain, goals = self.terrain, self.terrain.home[rows]
        cells = np.flatnonzero(terrain.categorical[terrain.feature_of])
        if cells.size:
            lure = self.seen.lure[np.ix_(rows, cells)]
            lure /= np.abs(lure).max(axis=1, keepdims=True) + np.finfo(lure.dtype).tiny
            can = terrain.open[np.ix_(rows, cells)]
            can &= goals[:, terrain.feature_of[cells]] != terrain.first[cells]
            appeal = np.where(can, lure + 0.3 * self.rng.gumbel(size=lure.shape), -np.inf)
            drawn = cells[appeal.argmax(axis=1)]
            goals[np.arange(len(rows)), terrain.feature_of[drawn]] = terrain.first[drawn]
        return goals

    def _take_after_neighbours(
        self, rows: np.ndarray, kinds: np.ndarray, goals: np.ndarray, rivals: np.ndarray
    ) -> None:
        for rival in np.unique(rivals[kinds == Start.NEIGHBOUR]):
            own = np.flatnonzero((kinds == Start.NEIGHBOUR) & (rivals == rival))
            examples = self.ledger.examples(np.full(CANDIDATES, rival), self.rng)
            goals[own] = examples[self._near(rows[own], examples)]

    def _take_after_finds(
        self, rows: np.ndarray, kinds: np.ndarray, goals: np.ndarray, rivals: np.ndarray
    ) -> None:
        """Where no row of the class has fallen yet, the goals stay as they are."""
        ledger, home, labels = self.ledger, self.terrain.home, self.ledger.arena.labels
        wanted = np.isin(kinds, (Start.COPY, Start.ECHO))
        for label in np.intersect1d(labels[rows[wanted]], labels[ledger.broken]):
            own = np.flatnonzero(wanted & (labels[rows] == label))
            fallen = np.flatnonzero(ledger.broken & (labels == label))
            # Rows that fell late are the most like those that still stand.
            fallen = fallen[np.argsort(-ledger.fell[fallen], kind="stable")[:CANDIDATES]]
            like = fallen[self._near(rows[own], ledger.records[fallen])]
            found, start = ledger.records[like], home[rows[own]]
            shift = found - home[like]
            echo = np.where(self.terrain.categorical & (shift != 0), found, start + shift)
            goals[own] = np.where((kinds[own] == Start.COPY)[:, None], found, echo)
            rivals[own] = ledger.contest(like, ledger.scores(found))[0]

    def _near(self, rows: np.ndarray, records: np.ndarray) -> np.ndarray:
        """For each row, one of the few `records` that lie least far outside its reach."""
        terrain = self.terrain
        low, high = (
            np.where(terrain.categorical, terrain.home[rows], end[rows])
            for end in (terrain.low, terrain.high)
        )
        terrain.meter.count(len(rows) * records.size / 150)
        distances = np.zeros((len(rows), len(records)))
        for column, least, most in zip(records.T, low.T[..., None], high.T[..., None], strict=True):
            gap = np.fmax(np.maximum(least - column, column - most), 0)
            distances += gap / (gap + np.fmax(most - least, np.finfo(float).tiny))
        rank = np.minimum(self.rng.geometric(0.25, len(rows)), len(records)) - 1
        return np.argsort(distances, kind="stable")[np.arange(len(rows)), rank]
