"""Attacks that minimise a distance plus c times the margin that is still to be closed."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.arrays import top
from domcon_app.adversary.attacks.deepfool import DeepFool
from domcon_app.adversary.attacks.minimal import ChangeSpace, MinimalAttack
from domcon_app.common.progress import Progress, part

FIRST_RATE, LAST_RATE = 0.25, 0.01
# A feature that says nothing about the class still costs this share of the most telling one.
LEAST_IMPORTANCE = 0.05
# Importance is measured on an even sample of about this many training rows.
MOST_ROWS = 100_000


@dataclass(frozen=True)
class Cw(MinimalAttack):
    """Carlini and Wagner's L2 attack (2017), with a search for each row's own c.

    Steps are clipped to the reach: the original's tanh cannot leave a bound, and real columns
    often sit on one. DeepFool gives the start and the scale, so no setting depends on the size
    of the scores or of the distance.
    """

    searches: int = 4
    """How many values of c are tried."""
    steps: int = 25

    def search(self, space: ChangeSpace, progress: Progress) -> Tensor:
        best = DeepFool().search(space, part(progress, 0.0, 0.1))
        value, gradient = space.margin_and_gradient(best)
        size = best.square().sum(dim=1)
        least = torch.where(value > 0, size, torch.inf)
        # At the optimum the margin's pull balances the distance's; this is about twice that.
        c = (4 * size / (gradient * best).sum(dim=1).abs()).nan_to_num(nan=0.0, posinf=0.0)
        weak, strong = torch.zeros_like(c), torch.full_like(c, torch.inf)
        for search in range(self.searches):
            change, fooled = best, torch.zeros_like(c, dtype=torch.bool)
            for step in range(self.steps):
                progress(0.1 + 0.9 * (search + step / self.steps) / self.searches, "")
                value, gradient = space.margin_and_gradient(change)
                size = torch.where(value > 0, change.square().sum(dim=1), torch.inf)
                best, least = torch.where((size < least)[:, None], change, best), size.fmin(least)
                if step > self.steps // 2:
                    fooled |= value > 0
                rate = FIRST_RATE * (LAST_RATE / FIRST_RATE) ** (step / self.steps)
                pull = (c * (value <= 0))[:, None] * gradient
                change = space.clip(change + rate * (pull - 2 * change))
            weak, strong = torch.where(fooled, weak, c), torch.where(fooled, c, strong)
            c = torch.where(strong.isinf(), 4 * c, (weak + strong) / 2)
        return best


@dataclass(frozen=True)
class CwSparse(Cw):
    """C&W with the sparsity term that He (2023) calls for: it minimises L2 + sparsity × L0.

    A count has no gradient, so as in Carlini and Wagner's L0 attack the least changed features
    are locked, a third at a time, and the L2 attack is run again on the rest.
    """

    searches: int = 1
    steps: int = 12
    sparsity: float = 0.1
    """One more changed feature costs as much as this distance."""

    def cost(self, change: Tensor) -> Tensor:
        return change.norm(dim=1) + self.sparsity * (change != 0).sum(dim=1)

    def search(self, space: ChangeSpace, progress: Progress) -> Tensor:
        change = super().search(space, part(progress, 0.0, 0.3))
        best, active = change.clone(), torch.arange(len(change))
        least, done = torch.full_like(change[:, 0], torch.inf), 0.3
        while True:
            record = space.settle(change)
            fools = space.margin(record) > 0
            cost = torch.where(fools, self.cost(record), torch.inf)
            better = cost < least[active]
            best[active[better]], least[active[better]] = record[better], cost[better]
            # Fewer features only lengthen the change, so a row that is too far already is done.
            count = 2 * (record != 0).sum(dim=1) // 3
            going = fools & (count > 0) & (record.norm(dim=1) + self.sparsity < least[active])
            if not len(active := active[going]):
                return best
            free = torch.from_numpy(top(record[going].abs().numpy(), count[going].numpy()))
            space = space.take(going)
            space = replace(space, low=space.low * free, high=space.high * free)
            change = super().search(space, part(progress, done, done := (1 + 3 * done) / 4))


@dataclass(frozen=True)
class LowProFool(Cw):
    """LowProFool (Ballet et al., 2019): the distance weighs each feature by its correlation with
    the class, since an expert looks hardest at the telling ones."""

    def weights(self, arena: Arena) -> np.ndarray:
        assert arena.train.labels is not None
        sample = slice(None, None, 1 + len(arena.train) // MOST_ROWS)
        rows, labels = arena.train.rows[sample], arena.train.labels[sample]
        importance = np.zeros(len(arena.schema))
        for position, feature in enumerate(arena.schema.features):
            present = ~np.isnan(rows[:, position])
            values, classes = rows[present, position], labels[present]
            if values.size and np.ptp(values):
                measure = _cramers_v if feature.categorical else _correlation_ratio
                importance[position] = measure(values, classes)
        return np.maximum(importance / (importance.max() or 1.0), LEAST_IMPORTANCE)


def _correlation_ratio(values: np.ndarray, classes: np.ndarray) -> float:
    """With two classes, this and Cramér's V of a flag are the size of Pearson's correlation."""
    centred = values - values.mean()
    between = np.bincount(classes, centred) ** 2 / np.maximum(np.bincount(classes), 1)
    return float(np.sqrt(between.sum() / np.square(centred).sum()))


def _cramers_v(codes: np.ndarray, classes: np.ndarray) -> float:
    counts = np.zeros((int(codes.max()) + 1, classes.max() + 1))
    np.add.at(counts, (codes.astype(np.intp), classes), 1)
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    phi_squared = (counts**2 / np.outer(counts.sum(axis=1), counts.sum(axis=0))).sum() - 1
    return float(np.sqrt(max(phi_squared, 0.0) / max(min(counts.shape) - 1, 1)))
