"""Climbing the margin through legal records, from many starts."""

import numpy as np

from domcon_app.adversary.attacks.aware.guides import Probes, Slopes, Towards, margins_with
from domcon_app.adversary.attacks.aware.ledger import ANY, Ledger
from domcon_app.adversary.attacks.aware.mend import attempt
from domcon_app.adversary.attacks.aware.terrain import Terrain, Walkers, best_of, top

P = dict(steps=24, probes=100, refresh=6, bulk=3, part=0.25, cat=0.4)


class Search:
    def __init__(self, terrain: Terrain, ledger: Ledger, rng: np.random.Generator) -> None:
        self.terrain, self.ledger, self.rng = terrain, ledger, rng
        self.arena = ledger.arena
        self.features = np.arange(len(self.arena.schema))
        self.sway = np.zeros(len(self.features))
        """[feature]: how much it has been seen to move the margin."""
        self.lure = np.zeros(terrain.open.shape, dtype=np.float32)
        """[row, cell]: what changing to this category alone gains."""

    def single_changes(self, rows: np.ndarray) -> None:
        """Try every category, the ends of every number's reach, and the cells between them."""
        terrain, ledger = self.terrain, self.ledger
        walkers = terrain.walkers(rows, terrain.home[rows])
        who, cells = np.nonzero(terrain.open[rows])
        features, own = terrain.feature_of[cells], rows[who]
        low = np.maximum(terrain.first[cells], terrain.low[own, features])
        high = np.minimum(terrain.last[cells], terrain.high[own, features])
        now, ends = terrain.home[own, features], np.stack([low, high], axis=1)
        wanted = np.stack([low < now, high > now], axis=1)
        pick, side = np.nonzero(wanted)
        who, cells, features, values = who[pick], cells[pick], features[pick], ends[pick, side]
        margins = margins_with(ledger, walkers, who, features, values, np.full(len(rows), ANY))
        gains = margins - ledger.margin(rows, ledger.scores(walkers.records))[who]
        self.lure[rows[who], cells] = gains
        self.sway += np.bincount(features, np.abs(gains), len(self.features))
        wins = np.flatnonzero(margins >= 0)
        size = np.abs(values - now[pick]) / self.arena.schema.spans[features]
        size[terrain.categorical[features]] = 1.0
        # The smallest winning change of each row that the rules let stand alone.
        while wins.size:
            place = best_of(who[wins], -size[wins])
            best, wins = wins[place], np.delete(wins, place)
            trial = walkers.take(who[best])
            terrain.move(trial, np.arange(len(best)), features[best], values[best])
            legal = terrain.legal(trial)
            ledger.enter(trial.rows[legal], trial.records[legal], margins[best[legal]])
            wins = wins[~ledger.broken[rows[who[wins]]]]

    def start(self, rows: np.ndarray, kinds: np.ndarray) -> tuple[Walkers, np.ndarray]:
        """kinds: 0 best, 1 category, 2 donor, 3 random corner, 4 kicked best"""
        terrain, rng, n = self.terrain, self.rng, len(rows)
        from_best = (kinds == 0) | (kinds == 4)
        records = np.where(from_best[:, None], self.ledger.records[rows], terrain.home[rows])
        walkers = terrain.walkers(rows, records)
        rivals = self._rivals(walkers)
        donors = self._donors(rows, rivals)
        corner = np.where(rng.random(records.shape) < 0.5, terrain.low[rows], terrain.high[rows])
        goals = np.where((kinds == 2)[:, None] | terrain.categorical, donors, corner)
        goals = terrain.nearest(rows[:, None], self.features, goals)
        priority = rng.random(records.shape) * terrain.movable[rows] * (goals != records)
        weights = rng.lognormal(0, 1, records.shape)
        sizes = np.choose(kinds, [0, 1, len(self.features), len(self.features), 3])
        lured = np.flatnonzero(kinds == 1)
        priority[lured] = 0
        own = np.flatnonzero(terrain.categorical[terrain.feature_of])
        if own.size and lured.size:
            lure = self.lure[rows[lured][:, None], own]
            can = terrain.open[rows[lured][:, None], own]
            can &= walkers.cells[lured][:, terrain.feature_of[own]] != own
            spread = np.abs(lure).max(axis=1, keepdims=True) + 1e-30
            drawn = np.where(can, lure / spread + 0.3 * rng.gumbel(size=lure.shape), -np.inf)
            cells = own[drawn.argmax(axis=1)]
            features = terrain.feature_of[cells]
            goals[lured, features] = terrain.first[cells]
            priority[lured, features] = can.any(axis=1)
        widths = np.where(terrain.categorical, 1.0, terrain.high[rows] - terrain.low[rows])
        widths = np.maximum(np.nan_to_num(widths), 1e-300)
        guide = Towards(goals, weights, widths)
        chosen = self._choose(priority, sizes)
        rivals[kinds == 0] = ANY
        return attempt(terrain, walkers, goals, chosen, guide.worth, rng), rivals

    def _rivals(self, walkers: Walkers) -> np.ndarray:
        scores = self.ledger.scores(walkers.records)
        if self.arena.target is not None:
            return np.full(len(walkers), self.arena.target)
        scores[np.arange(len(walkers)), self.arena.labels[walkers.rows]] = -np.inf
        rank = np.minimum(self.rng.geometric(0.5, len(walkers)), scores.shape[1] - 1) - 1
        return np.argsort(-scores, axis=1)[np.arange(len(walkers)), rank]

    def _donors(self, rows: np.ndarray, rivals: np.ndarray) -> np.ndarray:
        train = self.arena.train
        order = np.argsort(train.labels, kind="stable")
        counts = np.bincount(train.labels, minlength=len(self.arena.schema.classes))
        starts = np.cumsum(counts) - counts
        place = starts[rivals] + (self.rng.random(len(rows)) * counts[rivals]).astype(int)
        return train.rows[order[np.minimum(place, len(order) - 1)]]

    def _choose(self, priority: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """[walker, feature]: so many of the features of highest positive priority."""
        reach, categorical = self.terrain.reach, self.terrain.categorical
        if reach.max_categories is not None and reach.max_categories < categorical.sum():
            own = priority[:, categorical]
            priority[:, categorical] = own * top(own, np.full(len(own), reach.max_categories))
        if reach.max_features is not None:
            sizes = np.minimum(sizes, reach.max_features)
        return top(priority, sizes)

    def _probes(self, walkers: Walkers, rivals: np.ndarray, margins: np.ndarray) -> Probes:
        terrain, rows, rng = self.terrain, walkers.rows, self.rng
        aims, _ = self.ledger.contest(rows, self.ledger.scores(walkers.records), rivals)
        low, high = terrain.low[rows], terrain.high[rows]
        between = low + rng.random(low.shape) * (high - low)
        draws = [
            np.where(terrain.categorical, self._donors(rows, aims), low),
            np.where(terrain.categorical, low + rng.random(low.shape) * (high - low), high),
            self._donors(rows, aims),
            between,
        ]
        values = np.stack([terrain.nearest(rows[:, None], self.features, d) for d in draws], axis=2)
        sway = np.sqrt(self.sway + self.sway.mean() * 0.1 + 1e-300)
        probed = top(
            sway * rng.random(low.shape) * terrain.movable[rows],
            np.full(len(rows), P["probes"] // 3),
        )
        values = np.where(probed[:, :, None], values, walkers.records[:, :, None])
        return Probes.at(self.ledger, walkers, rivals, margins, values)

    def climb(self, walkers: Walkers, rivals: np.ndarray, steps: int) -> None:
        terrain, ledger, rng, model = self.terrain, self.ledger, self.rng, self.arena.model
        scores = ledger.scores(walkers.records)
        ledger.enter(walkers.rows, walkers.records, ledger.margin(walkers.rows, scores))
        margins = ledger.margin(walkers.rows, scores, rivals)
        fatigue = np.zeros(walkers.records.shape)
        sizes = np.full(len(walkers), float(len(self.features)))
        guide = None
        for step in range(steps):
            on = np.flatnonzero(~ledger.broken[walkers.rows])
            if not on.size:
                return
            if len(on) < len(walkers):
                walkers = walkers.take(on)
                rivals, scores, margins, fatigue, sizes = (
                    one[on] for one in (rivals, scores, margins, fatigue, sizes)
                )
                if isinstance(guide, Probes):
                    guide = guide.take(on)
            rows, n = walkers.rows, len(walkers)
            if model.net is not None:
                guide = Slopes.at(
                    terrain, model, walkers.records, *ledger.contest(rows, scores, rivals)
                )
            elif step % P["refresh"] == 0:
                guide = self._probes(walkers, rivals, margins)
                fatigue *= 0.5
            wishes, gains = guide.wishes(walkers, rng)
            can = terrain.movable[rows] & (wishes != walkers.records)
            can[:, terrain.categorical] &= terrain.open[
                rows[:, None],
                terrain.starts[:-1][terrain.categorical]
                + np.nan_to_num(wishes[:, terrain.categorical]).astype(int),
            ]
            gains = np.where(can, gains, 0.0)
            gains /= np.abs(gains).max(axis=1, keepdims=True) + 1e-300
            single = sizes < 2
            priority = (np.sqrt(np.maximum(gains, 0)) + 0.02 * single[:, None]) * can
            priority *= (0.3 + rng.random(priority.shape)) / (1 + fatigue) ** 2
            full = terrain.excess(rows, walkers.records)[:, 0] >= 0
            hold = full & ~single
            priority[np.ix_(hold, terrain.categorical)] = 0
            chosen = self._choose(priority, sizes.astype(int))
            who, features = np.nonzero(
                chosen & ~terrain.categorical & (fatigue > 0) & (rng.random(n) < P["part"])[:, None]
            )
            now = walkers.records[who, features]
            part = now + rng.random(len(who)) * (wishes[who, features] - now)
            wishes[who, features] = terrain.nearest(rows[who], features, part)
            trial = attempt(terrain, walkers, wishes, chosen, guide.worth, rng)
            differs = (
                terrain.moved(rows, trial.records)
                if False
                else (trial.records != walkers.records) & terrain.movable[rows]
            )
            fresh = np.flatnonzero(differs.any(axis=1))
            new_scores = ledger.scores(trial.records[fresh])
            ledger.enter(rows[fresh], trial.records[fresh], ledger.margin(rows[fresh], new_scores))
            new = ledger.margin(rows[fresh], new_scores, rivals[fresh])
            better = np.zeros(n, dtype=bool)
            better[fresh] = new > margins[fresh]
            kept = new >= margins[fresh]
            walkers.put(fresh[kept], trial.take(fresh[kept]))
            scores[fresh[kept]], margins[fresh[kept]] = new_scores[kept], new[kept]
            count = chosen.sum(axis=1)
            fatigue += chosen * (~better[:, None] | ~differs) / np.maximum(count, 1)[:, None]
            sizes = np.maximum(np.where(better, np.minimum(sizes * 2, count * 2 + 1), count / 3), 1)
