"""What the minimal-distance attacks share: they search on until a real record is misclassified.

A change that is spread over one-hot inputs, or is less than a column records, vanishes
when the row is decoded. So an attack's own search moves numbers only; its direction is stretched
or shrunk until the rounded record just fools the model; and where that fails, or costs more than
a change of category, categories are changed whole and the search starts again from there.
"""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.arrays import top
from domcon_app.adversary.attacks.base import Attack
from domcon_app.adversary.attacks.gradients import blocks, gain, margin, slopes
from domcon_app.adversary.attacks.numeric import FixedCategoryNet
from domcon_app.adversary.attacks.steps import may_change
from domcon_app.adversary.results import AttackSettings
from domcon_app.common.progress import Progress, part
from domcon_app.theory.reach import changed

# A direction is tried at these lengths until it fools, and the last gap is then halved.
STRETCHES = (1.0, 1.05, 1.25, 2.0, 4.0, 16.0, 256.0, 1e6)
HALVINGS = 10
# A record must pass the boundary by this share of its scores, or of 1 if they are smaller, so
# that it fools the model in single precision too.
CLEARANCE = 1e-4


@dataclass(frozen=True, eq=False)
class ChangeSpace:
    """The numbers of a block of rows. A change to them is in the attack's units of distance."""

    arena: Arena
    unit: Tensor
    """One unit of distance in each number, in scaled units."""
    least_step: Tensor
    """The least change that each number's column can record."""
    net: FixedCategoryNet
    """This and the fields below have an entry for each row."""
    labels: Tensor
    low: Tensor
    high: Tensor

    @classmethod
    def of(
        cls, arena: Arena, start: np.ndarray, free: np.ndarray, weights: np.ndarray
    ) -> "ChangeSpace":
        encoding, numeric = arena.model.encoding, ~arena.schema.categorical
        per_real = weights / encoding.scale
        least = per_real * [feature.step for feature in arena.schema.features]
        low, high = (
            torch.tensor(np.where(free, (end - start) * per_real, 0.0)[:, numeric])
            for end in (arena.reach.low, arena.reach.high)
        )
        unit, least_step = (torch.tensor(one[numeric]) for one in (1 / weights, least))
        labels = torch.tensor(arena.labels, dtype=torch.int64)
        net = FixedCategoryNet.of(arena.model, start)
        return cls(arena, unit, least_step, net, labels, low, high)

    def take(self, index: Tensor) -> "ChangeSpace":
        labels, low, high = self.labels[index], self.low[index], self.high[index]
        return replace(self, net=self.net.take(index), labels=labels, low=low, high=high)

    def scores(self, change: Tensor) -> Tensor:
        return self.net.scores(change * self.unit)

    def margin(self, change: Tensor) -> Tensor:
        """[row]: above 0 where the model is fooled."""
        return gain(margin, self.scores(change), self.labels, self.arena.target)

    def margin_and_gradient(self, change: Tensor) -> tuple[Tensor, Tensor]:
        with torch.enable_grad():
            value = self.margin(change := change.detach().requires_grad_())
            return value.detach(), torch.autograd.grad(value.sum(), change)[0]

    def clip(self, change: Tensor) -> Tensor:
        return change.clamp(self.low, self.high)

    def unblocked(self, change: Tensor, gradient: Tensor) -> Tensor:
        """The gradient, without the parts that push against the end of the reach."""
        return gradient * (torch.where(gradient > 0, self.high, self.low) != change)

    def rounded(self, change: Tensor) -> Tensor:
        return self.clip((change / self.least_step).round() * self.least_step)

    def settle(self, direction: Tensor) -> Tensor:
        """The shortest multiple of `direction` that fools once it is rounded; else itself."""
        needed = CLEARANCE * self.scores(torch.zeros_like(direction)).abs().amin(dim=1).clamp(1.0)
        short = torch.zeros(len(direction), dtype=torch.float64)
        long, open_rows = short + 1, torch.arange(len(direction))
        for stretch in STRETCHES:
            rest = self.take(open_rows)
            fools = rest.margin(rest.rounded(stretch * direction[open_rows])) > needed[open_rows]
            long[open_rows[fools]] = stretch
            if not len(open_rows := open_rows[~fools]):
                break
            short[open_rows] = stretch
        won = torch.nonzero(short < long)[:, 0]
        winners = self.take(won)
        for _ in range(HALVINGS if len(won) else 0):
            middle = (short[won] + long[won]) / 2
            fools = winners.margin(winners.rounded(middle[:, None] * direction[won])) > needed[won]
            long[won[fools]], short[won[~fools]] = middle[fools], middle[~fools]
        return self.rounded(long[:, None] * direction)


class MinimalAttack(Attack):
    @abstractmethod
    def search(self, space: ChangeSpace, progress: Progress) -> Tensor:
        """[row, number]: a small change that fools the model, or the best try. Not rounded."""

    def weights(self, arena: Arena) -> np.ndarray:
        """[feature]: the distance of its whole range, or of a change of category."""
        return np.ones(len(arena.schema))

    def cost(self, change: Tensor) -> Tensor:
        """[row]: what the attack keeps small."""
        return change.square().sum(dim=1)

    def propose(
        self, arena: Arena, settings: AttackSettings, progress: Progress
    ) -> Iterator[np.ndarray]:
        """The first iteration moves numbers only; each later one changes more categories."""
        weights, least = self.weights(arena), np.full(len(arena), np.inf)
        start, tried, best = (arena.rows.copy() for _ in range(3))
        pending = np.flatnonzero(arena.may_win & arena.standing)
        turn = 0
        while True:
            within = part(progress, 1 - 0.5**turn, 1 - 0.5 ** (turn + 1))
            for block in blocks(arena, len(pending)):
                index = pending[block]
                share = (block.start / len(pending), min(block.stop / len(pending), 1.0))
                some = arena.take(index)
                records = self._search_numbers(some, start[index], weights, part(within, *share))
                tried[index] = records
                fooled = some.fooled(arena.model.predict(records))
                cost = np.where(fooled, self._cost(some, records, weights), np.inf)
                better = cost <= least[index]
                best[index[better]], least[index[better]] = records[better], cost[better]
            yield best.copy()
            # Wide tables of categories would take a turn each, so later turns change several.
            rest, before = arena.take(pending), start[pending]
            count = 2 ** max(turn - 2, 0)
            start[pending] = after = _more_categories(rest, before, tried[pending], weights, count)
            cheaper = self._cost(rest, after, weights) < least[pending]
            if not (pending := pending[changed(before, after).any(axis=1) & cheaper]).size:
                return
            turn += 1

    def _search_numbers(
        self, arena: Arena, start: np.ndarray, weights: np.ndarray, progress: Progress
    ) -> np.ndarray:
        progress(0.0, "")
        reach, numeric = arena.reach, ~arena.schema.categorical
        free = reach.movable & numeric
        if reach.max_features is not None:
            benefit = np.where(free, slopes(arena, start, margin).benefit, -np.inf)
            free &= top(benefit, reach.max_features - changed(reach.origin, start).sum(axis=1))
        if not free.any():
            return start
        space, rows = ChangeSpace.of(arena, start, free, weights), start.copy()
        with torch.no_grad():
            change = space.settle(self.search(space, progress)).numpy()
        rows[:, numeric] += change * (arena.model.encoding.scale / weights)[numeric]
        return reach.snap(rows)

    def _cost(self, arena: Arena, records: np.ndarray, weights: np.ndarray) -> np.ndarray:
        change = np.nan_to_num(records - arena.rows) / arena.model.encoding.scale
        change = np.where(arena.schema.categorical, change != 0, change)
        return self.cost(torch.from_numpy(change * weights)).numpy()


def _more_categories(
    arena: Arena, start: np.ndarray, tried: np.ndarray, weights: np.ndarray, count: int
) -> np.ndarray:
    """`start` with up to `count` more categories changed, as judged at the records last `tried`.

    Of those that would close the gap, the one that gains most for its cost is taken. If none
    would, cost is weighed only where the threat leaves room for any number of changes.
    """
    reach, start, tried = arena.reach, start.copy(), tried.copy()
    limited = reach.max_categories is not None or reach.max_features is not None
    for _ in range(count):
        free = may_change(reach, start) & arena.schema.categorical & (start == arena.rows)
        if not free.any():
            break
        slope = slopes(arena, tried, margin)
        rate = np.where(free, slope.rate, 0.0)
        enough = rate * (rate > -arena.margins(tried)[:, None])
        merit = np.where(
            enough.any(axis=1, keepdims=True), enough / weights, rate if limited else rate / weights
        )
        improving = np.flatnonzero(merit.any(axis=1))
        cell = (improving, merit[improving].argmax(axis=1))
        start[cell] = tried[cell] = slope.end[cell]
    return start
