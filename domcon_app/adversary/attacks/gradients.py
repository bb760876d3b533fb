"""What attacks climb, and which way its gradient sends each feature."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.attacks.numeric import FixedCategoryNet
from domcon_app.adversary.attacks.steps import through_formulas
from domcon_app.models.model import block_slices

Objective = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]
"""From scores and one class a row, how far that class is from winning: [row]."""


def margin(scores: torch.Tensor, own: torch.Tensor) -> torch.Tensor:
    return _other_scores(scores, own).amax(dim=1) - _score_of(scores, own)


def cross_entropy(scores: torch.Tensor, own: torch.Tensor) -> torch.Tensor:
    """The log-odds against the class. Its gradient points exactly as cross-entropy's does, but
    where that vanishes, on a confident model, this one becomes the margin's."""
    if scores.shape[1] == 2:
        return _score_of(scores, 1 - own) - _score_of(scores, own)
    return _other_scores(scores, own).logsumexp(dim=1) - _score_of(scores, own)


def saliency(scores: torch.Tensor, own: torch.Tensor) -> torch.Tensor:
    """Minus the centred logit. The other classes' centred gradients sum to minus this class's,
    so the paper's two-sided map is J·|J|: it ranks and signs features as this gradient does."""
    return scores.mean(dim=1) - _score_of(scores, own)


def _score_of(scores: torch.Tensor, own: torch.Tensor) -> torch.Tensor:
    return scores.gather(1, own[:, None])[:, 0]


def _other_scores(scores: torch.Tensor, own: torch.Tensor) -> torch.Tensor:
    return scores.scatter(1, own[:, None], -torch.inf)


def gain(
    objective: Objective, scores: torch.Tensor, labels: torch.Tensor, target: int | None
) -> torch.Tensor:
    """[row]: what the attacker wants to raise. With `margin`, the model is fooled above 0."""
    if target is None:
        return objective(scores, labels)
    return -objective(scores, torch.full_like(labels, target))


def losses(arena: Arena, rows: np.ndarray) -> np.ndarray:
    """The `gain` in cross-entropy of `rows`, which stand in for the arena's."""
    scores = torch.tensor(arena.model.scores(rows))
    labels = torch.tensor(arena.labels, dtype=torch.int64)
    return gain(cross_entropy, scores, labels, arena.target).numpy()


def blocks(arena: Arena, count: int) -> list[slice]:
    return block_slices(count, arena.model.encoding.width)


@dataclass(frozen=True, eq=False)
class Slopes:
    """The gradient at `rows`, read feature by feature. Each array is [row, feature]."""

    arena: Arena
    rows: np.ndarray
    slope: np.ndarray
    """The gain for each scaled unit that a number rises, or for a category's move to `end`."""
    end: np.ndarray
    """The end of the reach that the gradient points to, or the best category within reach."""
    gain_so_far: np.ndarray
    """For a category: the gain of its present value over its original one."""

    @property
    def rate(self) -> np.ndarray:
        """The gain for each scaled unit towards `end`; 0 when the feature is there already."""
        return np.abs(self.slope) * (self.end != self.rows)

    @property
    def benefit(self) -> np.ndarray:
        """The gain of `end` over the row's original value, to first order."""
        way = np.nan_to_num(self.end - self.arena.rows) / self.arena.model.encoding.scale
        of_category = self.slope + self.gain_so_far
        return np.where(self.arena.schema.categorical, of_category, self.slope * way)


class SlopeFinder:
    """Finds the slopes of an objective, again and again, at rows that stand in for the arena's."""

    def __init__(self, arena: Arena, objective: Objective) -> None:
        self.arena, self.objective = arena, objective
        self.labels = torch.tensor(arena.labels, dtype=torch.int64)
        reach, categorical = arena.reach, arena.schema.categorical
        self.free, self.numbers = arena.free, np.flatnonzero(~categorical)
        movable = categorical & self.free.any(axis=0) & (reach.max_categories != 0)
        self.categories = np.flatnonzero(movable)
        # Where no category can move, the one-hot inputs need not be encoded at every step.
        fixed = categorical.any() and not movable.any() and arena.model.layers is not None
        self.fixed_net = FixedCategoryNet.of(arena.model, arena.rows) if fixed else None
        self.stuck, self.origin, self.low, self.high = (
            one[:, self.numbers] for one in (~self.free, reach.origin, reach.low, reach.high)
        )

    def at(self, rows: np.ndarray) -> Slopes:
        encoding, net, numbers = self.arena.model.encoding, self.arena.model.net, self.numbers
        assert net is not None  # the driver has refused other models
        found = Slopes(self.arena, rows, np.zeros_like(rows), np.copy(rows), np.zeros_like(rows))
        now = rows[:, numbers]
        slope = np.empty_like(now)
        for block in blocks(self.arena, len(rows)):
            if self.fixed_net is None:
                gradient = self._gradient(net, encoding.encode(rows[block]), block)
                slope[block] = gradient[:, encoding.starts[numbers]]
                self._read_categories(gradient, block, found)
            else:
                change = (now[block] - self.origin[block]) / encoding.scale[numbers]
                change[np.isnan(change)] = 0.0
                slope[block] = self._gradient(self.fixed_net.take(block).scores, change, block)
        if self.arena.reach.derived:
            scale = encoding.scale[numbers]
            slope = through_formulas(self.arena.reach, rows, np.nan_to_num(slope), scale)
        slope[self.stuck | np.isnan(slope)] = 0.0
        found.slope[:, numbers] = slope
        found.end[:, numbers] = np.where(slope == 0, now, np.where(slope > 0, self.high, self.low))
        return found

    def _read_categories(self, gradient: np.ndarray, block: slice, into: Slopes) -> None:
        reach, each = self.arena.reach, np.arange(len(gradient))
        for position in self.categories.tolist():
            own, cells = gradient[:, self.arena.model.encoding.block(position)], (block, position)
            best = np.where(reach.allowed[position][block], own, -np.inf).argmax(axis=1)
            # A missing category cannot move, so any code will do for it.
            now, first = (
                own[each, np.fmax(rows[cells], 0).astype(np.intp)]
                for rows in (into.rows, reach.origin)
            )
            moves = self.free[cells] & (own[each, best] > now)
            into.slope[cells] = np.where(moves, own[each, best] - now, 0.0)
            into.end[cells] = np.where(moves, best, into.rows[cells])
            into.gain_so_far[cells] = now - first

    def _gradient(
        self, net: Callable[[torch.Tensor], torch.Tensor], inputs: np.ndarray, block: slice
    ) -> np.ndarray:
        point = torch.from_numpy(inputs).requires_grad_()
        with torch.enable_grad():
            total = gain(self.objective, net(point), self.labels[block], self.arena.target).sum()
        return torch.autograd.grad(total, point)[0].numpy()


def slopes(arena: Arena, rows: np.ndarray, objective: Objective) -> Slopes:
    return SlopeFinder(arena, objective).at(rows)
