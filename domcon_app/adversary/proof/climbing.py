"""A climb towards counterexamples, for rows where a bound's best record breaks some rule.

It is a large neighbourhood search. Each step pins some features of a row's best record so far,
perhaps after moving one, and lets the bound choose all the others.
"""

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.arrays import normalised
from domcon_app.adversary.proof.bounds import Bounder
from domcon_app.adversary.proof.narrowing import Narrower
from domcon_app.adversary.proof.regions import rounded_down, rounded_up
from domcon_app.theory.reach import changed

# How often a record's broken rules are mended by undoing changes.
MENDINGS = 4
# Each try draws one of these: the share of its features that it pins, and of a winner's changes
# that it keeps.
PINNED_SHARES, KEPT_SHARES = (0.0, 0.5, 0.8), (0.0, 0.5, 0.9)


class Climber:
    """Holds each row's valid record on which a rival class leads by most."""

    def __init__(self, narrower: Narrower, bounder: Bounder) -> None:
        self.narrower, self.bounder, self.arena = narrower, bounder, narrower.arena
        self.records, self.wanted = np.array(self.arena.rows), np.array(self.arena.rows)
        """`wanted` and `gains` are `Bound.best` and `Bound.gains` over the row's whole reach."""
        self.gains = np.zeros(self.records.shape)
        self.steps = np.zeros(len(self.arena), dtype=np.intp)
        self._rng, self._sources = np.random.default_rng(0), narrower.formulas.sources
        members = self.arena.grid.members
        self._members = members | (members @ self._sources)

    def step(self, rows: np.ndarray, rivals: np.ndarray, against: np.ndarray) -> np.ndarray:
        """One try for each of these rows, which may repeat. Gives the rows whose record improved
        and may now fool the model."""
        rng, space, before = self._rng, self.narrower.space, self.records[rows]
        leads = np.minimum(self.bounder.leads(before, rivals, against), 0.0)
        later = self.steps[rows, None] > 0
        np.add.at(self.steps, rows, 1)
        start, moved = self._perturbed(rows)
        # The chance of moving a feature first. It is halved where `aim` sees through formulas.
        chance = 0.8 - 0.4 * self.bounder.aims_through_formulas
        moved &= later & (rng.random((len(rows), 1)) < chance)
        # A record that wins already is to be made cheaper, so some of its changes are dropped.
        kept = rng.random(before.shape) < rng.choice(KEPT_SHARES, (len(rows), 1))
        before = np.where(kept | (leads < 0)[:, None], before, self.arena.rows[rows])
        start = np.where(moved, start, before)
        pinned = rng.random(before.shape) < rng.choice(PINNED_SHARES, (len(rows), 1)) * later
        # Features that share a rule with the moved one may have to make way for it.
        pinned = (pinned & ~(moved & ~self._sources.any(axis=0)).any(axis=1, keepdims=True)) | moved
        free = self.bounder.aims_through_formulas * (rng.random((len(rows), 1)) < 0.5)
        pinned |= self._sources.any(axis=0) & ~free
        regions = space.whole_reach(rows)
        regions = regions.pinned(pinned & ~self.arena.reach.follows[rows], start)
        regions = self.narrower.narrowed(regions)
        if not (some := np.flatnonzero(regions.possible)).size:
            return some
        arena, regions = self.arena.take(rows[some]), regions.take(some)
        best, gains = self.bounder.aim(
            regions, self.records[rows[some]], rivals[some], against[some], leads[some]
        )
        best, fallback = map(regions.recordable, (best, regions.nearest(start[some])))
        records = self._mended(arena, best, fallback, normalised(gains))
        after = self.bounder.leads(records, rivals[some], against[some])
        better = np.flatnonzero(after > leads[some])
        better = better[arena.take(better).valid_within_reach(records[better])]
        better = better[np.argsort(after[better], kind="stable")]
        self.records[rows[some[better]]] = records[better]
        return np.unique(rows[some[better[after[better] >= 0]]])

    def _perturbed(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The records with one feature moved to where the bound wants it, and which one that is.
        For a derived feature one of its sources moves instead, by Newton's method."""
        rng, reach = self._rng, self.arena.reach.take(rows)
        per_unit = self.narrower.space.steps_per_unit
        records, wanted, each = self.records[rows], self.wanted[rows], np.arange(len(rows))
        odds = (self.gains[rows] + 1e-9) * changed(records, wanted)
        features = (odds / rng.exponential(size=odds.shape)).argmax(axis=1)
        moved = np.arange(odds.shape[1]) == features[:, None]
        if reach.derived:
            following = reach.following(records)
            slopes = reach.derived.pull_back(records, following, moved.astype(float))
            with np.errstate(all="ignore"):
                ways = (wanted - records)[each, features, None] / slopes
                aims = np.clip(records + ways, reach.low, reach.high)
            aims = np.where(ways > 0, rounded_up(aims, per_unit), rounded_down(aims, per_unit))
            whole = self.narrower.within_budget(self.narrower.space.whole_reach(rows))
            down, up = (
                np.nan_to_num(end - reach.origin, posinf=0, neginf=0)
                for end in (whole.low, whole.high)
            )
            spans = np.where((rng.random(aims.shape) < 0.5) & (down < 0) | (up <= 0), down, up)
            anywhere = rounded_up(reach.origin + spans * rng.random(aims.shape) ** 3, per_unit)
            inside = (whole.low <= aims) & (aims <= whole.high)
            sure = np.isfinite(ways) & (aims != records) & inside
            aims = np.where(sure & (rng.random(aims.shape) < 0.7), aims, anywhere)
            able = self._sources[features] & reach.movable & ~following & ~reach.schema.categorical
            source = (able * rng.random(able.shape)).argmax(axis=1)
            indirect = (following[each, features] & able.any(axis=1))[:, None]
            moved = np.where(indirect, np.arange(odds.shape[1]) == source[:, None], moved)
            wanted = np.where(indirect, aims, wanted)
        return wanted, moved

    def _mended(
        self, arena: Arena, records: np.ndarray, fallback: np.ndarray, gains: np.ndarray
    ) -> np.ndarray:
        """In each broken rule, the feature whose change gains least is set to `fallback`."""
        records, rest = arena.reach.settle(records, gains), np.arange(len(records))
        raw = ~arena.reach.follows
        for _ in range(MENDINGS):
            broken = self.arena.grid.broken(records[rest]) & ~arena.waived[rest]
            row, rule = np.nonzero(broken)
            if not row.size:
                break
            row, rest = rest[row], rest[broken.any(axis=1)]
            undone = self._members[rule] & raw[row] & changed(records, fallback)[row]
            features = np.where(undone, gains[row], np.inf).argmin(axis=1)
            records[row, features] = fallback[row, features]
            records[rest] = arena.reach.take(rest).follow(records[rest])
        return records
