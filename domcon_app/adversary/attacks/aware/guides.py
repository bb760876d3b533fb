"""Estimates of what each value of each feature adds to a walker's margin.

A guide only chooses which moves to try. The model's own scores decide whether one is kept.
"""

from dataclasses import dataclass

import numpy as np
import torch

from domcon_app.adversary.arrays import Batch, top
from domcon_app.adversary.attacks.aware.bests import BestRecords
from domcon_app.adversary.attacks.aware.space import SearchSpace, Walkers
from domcon_app.adversary.attacks.aware.tuning import TUNING
from domcon_app.adversary.attacks.steps import through_formulas

# Cells in the records that are put to the model at once.
BATCH_CELLS = 1 << 18


@dataclass(frozen=True, eq=False)
class GradientGuide:
    """The gradient of the margin, by input of the model, in real units."""

    space: SearchSpace
    starts: np.ndarray
    """[feature]: the first of the model's inputs that encode it."""
    slopes: np.ndarray

    @classmethod
    def at(
        cls, bests: BestRecords, walkers: Walkers, scores: np.ndarray, rivals: np.ndarray | int
    ) -> "GradientGuide":
        net, encoding = bests.arena.model.net, bests.arena.model.encoding
        assert net is not None
        space, records = bests.space, walkers.records
        up, down = bests.rival_classes(walkers.rows, scores, rivals)
        space.budget.spend(len(records) * (1 + encoding.width / 25))
        classes = np.arange(len(bests.arena.schema.classes))
        signs = (classes == up[:, None]).astype(float) - (classes == down[:, None])
        with torch.enable_grad():
            inputs = torch.from_numpy(encoding.encode(records)).requires_grad_()
            (slopes,) = torch.autograd.grad(net(inputs), inputs, torch.from_numpy(signs))
        scale = encoding.spread(encoding.scale)
        real = np.nan_to_num(bests.scaled(slopes.numpy())) / scale
        if space.reach.derived:
            numbers = encoding.starts[:-1][~space.categorical]
            reach = space.reach_of(walkers.rows)
            real[:, numbers] = through_formulas(reach, records, real[:, numbers])
        return cls(space, encoding.starts, real)

    def estimate(self, who: np.ndarray, features: np.ndarray, values: np.ndarray) -> np.ndarray:
        category = self.space.categorical[features]
        inputs = self.starts[features] + np.where(category, values, 0).astype(np.intp)
        return self.slopes[who, inputs] * np.where(category, 1.0, values)

    def proposals(
        self, walkers: Walkers, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """[walker, feature]: a value to try, and its gain."""
        space, rows, records = self.space, walkers.rows, walkers.records
        slopes = self.slopes[:, np.minimum(self.starts[:-1], self.slopes.shape[1] - 1)]
        # Where the model is flat, either way is tried.
        rise = np.where(slopes == 0, rng.random((len(rows), 1)) < 0.5, slopes > 0)
        proposals = np.where(rise, space.high[rows], space.low[rows])
        gains = slopes * (proposals - records)
        # A category is drawn among those within reach, the more likely the more it gains.
        cells = np.flatnonzero(space.categorical[space.feature_of] & (space.first < np.inf))
        features, codes = space.feature_of[cells], space.first[cells]
        proposals[:, space.categorical] = records[:, space.categorical]
        if cells.size:
            who, now = np.arange(len(rows))[:, None], np.nan_to_num(records[:, features])
            estimates = self.estimate(who, features, codes) - self.estimate(who, features, now)
            can = space.reachable[np.ix_(rows, cells)] & (codes != now)
            draws = np.where(can, estimates * rng.random(estimates.shape), -np.inf)
            tops = np.maximum.reduceat(draws, np.flatnonzero(codes == 0), axis=1)
            who, drawn = np.nonzero(can & (draws == tops[:, np.cumsum(codes == 0) - 1]))
            proposals[who, features[drawn]] = codes[drawn]
            gains[who, features[drawn]] = estimates[who, drawn]
        return proposals, gains


@dataclass(frozen=True, eq=False)
class ProbeGuide(Batch):
    """The margin as measured at a few values of each feature, joined by straight lines."""

    values: np.ndarray
    """[walker, feature, probe], rising."""
    gains: np.ndarray

    @classmethod
    def at(
        cls, bests: BestRecords, walkers: Walkers, scores: np.ndarray, rivals: np.ndarray
    ) -> "ProbeGuide":
        """Measures a sample of the features, each at the ends of its reach, at a value seen in the
        rival class, and at a random one."""
        space, rows = bests.space, walkers.rows
        aims = bests.rival_classes(rows, scores, rivals)[0]
        low, high = space.low[rows], space.high[rows]
        anywhere = [space.random_values(rows) for _ in range(2)]
        draws = [
            np.where(space.categorical, bests.examples(aims), low),
            np.where(space.categorical, anywhere[0], high),
            bests.examples(aims),
            anywhere[1],
        ]
        every = np.arange(low.shape[1])
        values = np.stack([space.nearest(rows[:, None], every, one) for one in draws], axis=2)
        free = space.free(walkers)
        probed = top(free * space.rng.random(low.shape), TUNING.probed_features) & free
        space.budget.spend(values.size / 8)
        now = walkers.records[:, :, None]
        values = np.sort(np.dstack([now, np.where(probed[:, :, None], values, now)]), axis=2)
        fresh = np.diff(values, axis=2, prepend=-np.inf) > 0
        who, features, slots = np.nonzero(fresh & (values != now))
        gains = np.zeros(values.shape)
        tried = values[who, features, slots]
        found = margins_with(bests, walkers, who, features, tried, rivals)
        gains[who, features, slots] = found - bests.margin(rows, scores, rivals)[who]
        for slot in range(1, values.shape[2]):
            np.copyto(gains[:, :, slot], gains[:, :, slot - 1], where=~fresh[:, :, slot])
        return cls(values, gains)

    def estimate(self, who: np.ndarray, features: np.ndarray, values: np.ndarray) -> np.ndarray:
        probes = self.values[who, features]
        above = (probes[..., :-1] < values[..., None]).sum(axis=-1)
        left, right = (who, features, np.maximum(above - 1, 0)), (who, features, above)
        gap = self.values[right] - self.values[left]
        share = np.minimum((values - self.values[left]) / np.where(gap > 0, gap, np.inf), 1)
        return self.gains[left] + share * (self.gains[right] - self.gains[left])

    def proposals(
        self, walkers: Walkers, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        who, features = np.ogrid[: len(walkers), : walkers.records.shape[1]]
        gains = self.gains - self.estimate(who, features, walkers.records)[:, :, None]
        draws = rng.random(gains.shape)
        # Equal gains are common on trees: the tiny term draws among them.
        rank = gains * (TUNING.probe_steadiness + draws) + draws * np.finfo(float).tiny
        drawn = np.where(self.values != walkers.records[:, :, None], rank, -np.inf).argmax(axis=2)
        return self.values[who, features, drawn], gains[who, features, drawn]


@dataclass(frozen=True, eq=False)
class GoalGuide:
    """Rates a value by its nearness to a goal record, without asking the model."""

    goals: np.ndarray
    weights: np.ndarray
    widths: np.ndarray
    """The distance at which a value counts for nothing."""

    def estimate(self, who: np.ndarray, features: np.ndarray, values: np.ndarray) -> np.ndarray:
        away = np.abs(values - self.goals[who, features]) / self.widths[who, features]
        return self.weights[who, features] * np.fmax(1 - away, 0)


def margins_with(
    bests: BestRecords,
    walkers: Walkers,
    who: np.ndarray,
    features: np.ndarray,
    values: np.ndarray,
    rivals: np.ndarray,
) -> np.ndarray:
    """The margin after each one-feature change, valid or not."""
    space, margins = bests.space, np.empty(len(who))
    size = max(1, BATCH_CELLS // walkers.records.shape[1])
    for start in range(0, len(who), size):
        block = slice(start, start + size)
        own = who[block]
        records = walkers.records[own]
        records[np.arange(len(own)), features[block]] = values[block]
        feeding = np.flatnonzero(space.in_formulas[features[block]])
        records[feeding] = space.follow(walkers.rows[own[feeding]], records[feeding])
        margins[block] = bests.margin_of(walkers.rows[own], records, rivals[own])
    return margins
