"""What attacks climb, and which way its gradient sends each feature."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.models.model import BLOCK_CELLS

Objective = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]
"""From scores and one class a row, how far that class is from winning: [row]."""


def margin(scores: torch.Tensor, own: torch.Tensor) -> torch.Tensor:
    return _others(scores, own).amax(dim=1) - _of(scores, own)


def cross_entropy(scores: torch.Tensor, own: torch.Tensor) -> torch.Tensor:
    """The log-odds against the class. Its gradient points exactly as cross-entropy's does, but
    where that vanishes, on a confident model, this one becomes the margin's."""
    return _others(scores, own).logsumexp(dim=1) - _of(scores, own)


def saliency(scores: torch.Tensor, own: torch.Tensor) -> torch.Tensor:
    """Minus the centred logit. The other classes' centred gradients sum to minus this class's,
    so the paper's two-sided map is J·|J|: it ranks and signs features as this gradient does."""
    return scores.mean(dim=1) - _of(scores, own)


def _of(scores: torch.Tensor, own: torch.Tensor) -> torch.Tensor:
    return scores.gather(1, own[:, None])[:, 0]


def _others(scores: torch.Tensor, own: torch.Tensor) -> torch.Tensor:
    return scores.scatter(1, own[:, None], -torch.inf)


def gain(
    objective: Objective, scores: torch.Tensor, labels: torch.Tensor, target: int | None
) -> torch.Tensor:
    """[row]: what the attacker wants to raise. With `margin`, the model is fooled above 0."""
    if target is None:
        return objective(scores, labels)
    return -objective(scores, torch.full_like(labels, target))


def gains(arena: Arena, rows: np.ndarray, objective: Objective) -> np.ndarray:
    """The `gain` of `rows`, which stand in for the arena's."""
    scores = torch.tensor(arena.model.scores(rows))
    labels = torch.tensor(arena.labels, dtype=torch.int64)
    return gain(objective, scores, labels, arena.target).numpy()


def blocks(arena: Arena, count: int) -> list[slice]:
    """Stretches of `count` rows that are small enough to encode at once."""
    size = max(256, BLOCK_CELLS // max(arena.model.encoding.width, 64))
    return [slice(start, start + size) for start in range(0, count, size)]


@dataclass(frozen=True, eq=False)
class Slopes:
    """Each is [row, feature]."""

    end: np.ndarray
    """The end of the reach that the gradient points to, or the best category within reach."""
    rate: np.ndarray
    """The gain for each scaled unit towards `end`; 0 when the feature is there already."""
    worth: np.ndarray
    """The gain of `end` over the row's original value, to first order."""


def slopes(arena: Arena, rows: np.ndarray, objective: Objective) -> Slopes:
    """The gradient at `rows`, which stand in for the arena's, read feature by feature."""
    encoding, reach, net = arena.model.encoding, arena.reach, arena.model.net
    assert net is not None  # the driver has refused other models
    labels = torch.tensor(arena.labels, dtype=torch.int64)
    slope, end, worth = np.empty((3, *rows.shape))
    categories = np.flatnonzero(arena.schema.categorical)
    for block in blocks(arena, len(rows)):
        inputs = torch.from_numpy(encoding.encode(rows[block])).requires_grad_()
        with torch.enable_grad():
            total = gain(objective, net(inputs), labels[block], arena.target).sum()
        gradient = torch.autograd.grad(total, inputs)[0].numpy()
        # A category with no values has no input, and may be the last feature.
        slope[block] = gradient.take(encoding.starts[:-1], axis=1, mode="clip")
        end[block] = np.where(slope[block] > 0, reach.high[block], reach.low[block])
        worth[block] = slope[block] * (end[block] - reach.origin[block]) / encoding.scale
        for position in categories[reach.movable[block][:, categories].any(axis=0)]:
            own, each = gradient[:, encoding.block(position)], np.arange(len(gradient))
            best = np.where(reach.allowed[position][block], own, -np.inf).argmax(axis=1)
            # A missing category cannot move, so any code will do for it.
            now, first = (np.fmax(r[block, position], 0).astype(int) for r in (rows, reach.origin))
            top = own[each, best]
            end[block, position] = best
            slope[block, position] = top - own[each, now]
            worth[block, position] = top - own[each, first]
    rate = np.abs(slope)
    free = reach.movable & may_win(arena)[:, None]
    moves = free & (rate > 0) & (end != rows)
    return Slopes(np.where(moves, end, rows), np.where(moves, rate, 0), np.where(free, worth, 0))


def may_win(arena: Arena) -> np.ndarray:
    """[row]: the row is not of the very class that the attacker wants."""
    return arena.labels != arena.target
