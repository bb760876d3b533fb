"""The rule-aware attack: a search that never leaves the records that the rules accept."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.attacks.aware.ledger import Ledger
from domcon_app.adversary.attacks.aware.search import P, Search
from domcon_app.adversary.attacks.aware.terrain import Terrain
from domcon_app.adversary.attacks.aware.thin import thin
from domcon_app.adversary.attacks.base import Attack
from domcon_app.adversary.attacks.gradients import may_win
from domcon_app.adversary.results import AttackSettings
from domcon_app.common.progress import Progress

P["plan"] = [
    (1, [0], 24),
    (1, [1, 2, 3], 24),
    (0.3, [0, 1, 1, 2, 3, 4], 24),
    (0.1, [0, 1, 1, 2, 3, 4] * 3, 24),
    (0.05, [0, 1, 2, 3, 4, 4] * 5, 24),
]


@dataclass(frozen=True)
class Aware(Attack):
    take_back: bool = True

    def propose(
        self, arena: Arena, settings: AttackSettings, progress: Progress
    ) -> Iterator[np.ndarray]:
        rng = np.random.default_rng(arena.seed)
        able = (arena.model.predict(arena.rows) == arena.labels) & may_win(arena)
        home = arena.rows.copy()
        rejected = np.flatnonzero(able & ~arena.grid.valid(home))
        if rejected.size:
            from domcon_app.theory.projection.nearest import repair

            repaired = repair(arena.grid, home[rejected], arena.reach.take(rejected))
            home[rejected], able[rejected] = repaired.records, repaired.valid
        terrain = Terrain(arena.grid, arena.reach, home)
        ledger = Ledger(arena, home, lambda: progress(0.0, ""))
        search = Search(terrain, ledger, rng)
        search.single_changes(np.flatnonzero(able & ~ledger.broken))
        yield ledger.records.copy()
        for share, kinds, steps in P["plan"]:
            standing = np.flatnonzero(able & ~ledger.broken)
            rows = np.sort(
                standing[
                    np.argsort(-ledger.margins[standing], kind="stable")[: int(share * len(arena))]
                ]
            )
            if rows.size:
                search.climb(
                    *search.start(np.repeat(rows, len(kinds)), np.tile(kinds, len(rows))), steps
                )
            if self.take_back:
                thin(terrain, ledger, rows[ledger.broken[rows]], rng)
            yield ledger.records.copy()
