"""The course of the search: which rows get how many tries, and when to stop."""

from collections.abc import Iterator, Sequence

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.attacks.aware.climb import climb, P
from domcon_app.adversary.attacks.aware.ledger import Ledger
from domcon_app.adversary.attacks.aware.meter import Meter
from domcon_app.adversary.attacks.aware.starts import Start, Starts, head_for
from domcon_app.adversary.attacks.aware.survey import survey
from domcon_app.adversary.attacks.aware.terrain import Terrain
from domcon_app.adversary.attacks.aware.thin import thin
from domcon_app.adversary.attacks.gradients import may_win
from domcon_app.common.progress import Progress
from domcon_app.theory.projection.nearest import repair

# In the meter's units: what the search may spend on each row, and at least on all of them.
WORK_A_ROW, LEAST_WORK = 12_000, 3_000_000
# A round has this many walkers, but no more than so many for each row that still stands.
WALKERS, WALKERS_A_ROW = 1500, 16
# The search ends once so many rounds together have broken no more than this share of the rows.
PATIENCE, NEGLIGIBLE = 3, 0.001
REPAIR_NODES = 1000


class Search:
    def __init__(self, arena: Arena, progress: Progress, effort: float = 1.0) -> None:
        """`effort` multiplies the work that may be done, and the patience."""
        self.arena, self.effort, self.rng = arena, effort, np.random.default_rng(arena.seed)
        wide = max(1.0, len(arena.schema) / 100)
        self.meter = Meter(effort * wide * max(WORK_A_ROW * len(arena), LEAST_WORK), progress)
        able = (arena.model.predict(arena.rows) == arena.labels) & may_win(arena)
        # A row that the theory rejects sets out from its nearest repair, if it has one.
        home, own = arena.rows.copy(), np.flatnonzero(able)
        repaired = repair(
            arena.grid,
            home[own],
            arena.reach.take(own),
            lambda *_: self.meter.count(0),
            round(effort * REPAIR_NODES),
        )
        home[own], able[own] = repaired.records, repaired.valid
        self.terrain = Terrain(arena.grid, arena.reach, home, self.meter)
        self.ledger = Ledger(arena, home, able, self.meter)
        self._able = able & self.terrain.movable.any(axis=1)
        self._thinned = np.zeros(len(arena), dtype=bool)

    def rounds(self, hints: Sequence[np.ndarray] = ()) -> Iterator[None]:
        """Pauses after each round. A hint holds a record for each row that is worth heading for,
        whether or not it is valid or within reach."""
        terrain, ledger, rng = self.terrain, self.ledger, self.rng
        for hint in hints:
            for rows in terrain.blocks(self._standing()):
                home = terrain.walkers(rows, terrain.home[rows])
                records = head_for(terrain, home, hint[rows], hint.shape[1], rng).records
                ledger.enter(rows, records, ledger.margin(rows, ledger.scores(records)))
        seen = survey(terrain, ledger, self._standing(), rng)
        yield
        starts = Starts(terrain, ledger, seen, rng)
        for rows in terrain.blocks(self._standing()):
            climb(terrain, ledger, seen, *starts.draw(rows, np.full(len(rows), Start.BEST)), rng)
        yield
        tries, wins = np.zeros((2, len(Start)))
        left = [len(self._standing())]
        while left[-1] and self.meter.spent < self.meter.allowance and not self._stalled(left):
            for rows in terrain.blocks(self._promising()):
                # The kinds of start that have paid on this table are drawn more often.
                odds = (wins + 2) / (tries + 100)
                kinds = rng.choice(len(Start), len(rows), p=odds / odds.sum())
                winners = climb(terrain, ledger, seen, *starts.draw(rows, kinds), rng)
                tries += np.bincount(kinds, minlength=len(Start))
                wins += np.bincount(kinds[winners], minlength=len(Start))
            left.append(len(self._standing()))
            P["log"] = (self.meter.spent, tries, wins)
            yield

    def records(self, sparing: np.ndarray | bool = True) -> np.ndarray:
        """Each row's best so far. Winners among `sparing` keep only the changes that they need."""
        wanted = self.ledger.broken & sparing & ~self._thinned
        for rows in self.terrain.blocks(np.flatnonzero(wanted)):
            thin(self.terrain, self.ledger, rows, self.rng)
        self._thinned |= wanted
        return self.ledger.records.copy()

    def _standing(self) -> np.ndarray:
        return np.flatnonzero(self._able & ~self.ledger.broken)

    def _promising(self) -> np.ndarray:
        """A row for each walker of a round. Those that have come nearest to falling get most."""
        rows = self._standing()
        rows = rows[np.argsort(-self.ledger.margins[rows], kind="stable")]
        odds = 1 / (np.arange(len(rows)) / len(rows) + P["c"]) ** P["pw"]
        count = min(P["W"] * min(self.effort, 1), WALKERS_A_ROW * len(rows))
        return np.sort(self.rng.choice(rows, int(count), p=odds / odds.sum()))

    def _stalled(self, left: list[int]) -> bool:
        patience = max(1, round(PATIENCE * self.effort))
        return len(left) > patience and left[-patience - 1] - left[-1] < NEGLIGIBLE * len(
            self.arena
        )
