"""Constrained adaptive PGD, TabularBench's gradient attack: the published baseline."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.attacks.base import Attack
from domcon_app.adversary.attacks.gradients import blocks, cross_entropy, gain
from domcon_app.adversary.attacks.penalty import Penalty
from domcon_app.adversary.attacks.steps import most_useful, through_formulas
from domcon_app.adversary.results import AttackSettings
from domcon_app.common.progress import Progress
from domcon_app.theory.reach import changed

# Below these log-odds, cross-entropy is lost in rounding beside any penalty.
LEAST_LOG_ODDS = -30.0


@dataclass(frozen=True)
class Capgd(Attack):
    """Climbs cross-entropy minus the rules' penalty, from the row and from a random point."""

    steps: int = 10
    blend: float = 0.75
    """The share of each move that is new; the rest repeats the last move."""
    rising: float = 0.75
    """The step is halved unless the loss rose in more than this share of the latest steps."""

    def propose(
        self, arena: Arena, settings: AttackSettings, progress: Progress
    ) -> Iterator[np.ndarray]:
        steps, count = settings.steps or self.steps, len(arena)
        twice = arena.take(np.tile(np.arange(count), 2))
        records, won = arena.rows, np.zeros(count, dtype=bool)
        for point in self._climb(twice, steps, settings.step_size, progress):
            both = _records(twice, point)
            wins = twice.succeeds(both)
            rank = np.where(wins, np.inf, point.loss)
            better = np.arange(count) + count * (rank[count:] > rank[:count])
            records = np.where(won[:, None], records, both[better])
            won |= wins[better]
            yield records

    def _climb(
        self, arena: Arena, steps: int, step_size: float | None, progress: Progress
    ) -> Iterator["Point"]:
        """The first half of the rows start where they are, the second half anywhere in reach."""
        penalty = Penalty(arena.grid, arena.model.encoding, arena.reach.derived)
        origin, low, high = _bounds(arena)
        # One draw serves all rows, so that a row's start does not depend on its place among them.
        drawn = low + np.random.default_rng(arena.seed).random(low.shape[1]) * (high - low)
        half = len(arena) // 2
        point = best = _point(arena, penalty, np.vstack([origin[:half], drawn[half:]]), progress, 0)
        length = 2 * np.maximum(high - origin, origin - low)
        if step_size is not None:
            one_hot = arena.model.encoding.spread(arena.schema.categorical)
            length = np.where(one_hot, length, step_size)
        last, rises, checked = point.inputs, np.zeros(len(arena)), best.loss
        halved = np.ones(len(arena), dtype=bool)
        # The checks come ever more often, as in Croce and Hein's APGD.
        period, due = (max(int(0.22 * steps), 1),) * 2
        for step in range(steps):
            now, blend = point.inputs, self.blend if step else 1.0
            ahead = np.clip(now + length * np.sign(point.gradient), low, high)
            moved = np.clip(now + blend * (ahead - now) + (1 - blend) * (now - last), low, high)
            moved = np.clip(_inputs_with_equalities_met(arena, moved), low, high)
            last, before = now, point.loss
            point = _point(arena, penalty, moved, progress, step / steps)
            rises += point.loss > before
            best = point.where(point.loss > best.loss, best)
            yield point
            if step + 1 == due:
                halved = (rises <= self.rising * period) | (~halved & (best.loss <= checked))
                length = np.where(halved[:, None], length / 2, length)
                point, checked = best.where(halved, point), best.loss
                period = max(period - max(int(0.03 * steps), 1), int(0.06 * steps), 1)
                rises[:], due = 0, due + period


class Point(NamedTuple):
    inputs: np.ndarray
    loss: np.ndarray
    gradient: np.ndarray

    def where(self, rows: np.ndarray, other: "Point") -> "Point":
        """This point in `rows`, and the other elsewhere."""
        return Point(*(np.where(rows, a.T, b.T).T for a, b in zip(self, other, strict=True)))


def _loss(scores: torch.Tensor, own: torch.Tensor) -> torch.Tensor:
    odds = cross_entropy(scores, own)
    return torch.where(odds < LEAST_LOG_ODDS, odds, torch.nn.functional.softplus(odds))


def _point(
    arena: Arena, penalty: Penalty, inputs: np.ndarray, progress: Progress, done: float
) -> Point:
    net, labels = arena.model.net, torch.tensor(arena.labels, dtype=torch.int64)
    assert net is not None  # the driver has refused other models
    encoding, reach, rows = arena.model.encoding, arena.reach, _decoded(arena, inputs)
    if reach.derived:
        rows = reach.follow(rows)
        inputs = np.where(encoding.spread(reach.following(rows)), encoding.encode(rows), inputs)
    point = Point(inputs, np.empty(len(inputs)), np.empty(inputs.shape))
    for block in blocks(arena, len(inputs)):
        progress(done, "")
        with torch.enable_grad():
            own = torch.from_numpy(inputs[block]).requires_grad_()
            loss = gain(_loss, net(own), labels[block], arena.target)
            loss = loss - penalty(own, rows[block], arena.waived[block])
            point.gradient[block] = torch.autograd.grad(loss.sum(), own)[0].nan_to_num().numpy()
        point.loss[block] = loss.detach().numpy()
    numbers = np.flatnonzero(~arena.schema.categorical)
    places, scale = encoding.starts[numbers], encoding.scale[numbers]
    point.gradient[:, places] = through_formulas(reach, rows, point.gradient[:, places], scale)
    return point


def _bounds(arena: Arena) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows and their reach, encoded. Each category within reach is a weight from 0 to 1."""
    encoding, reach = arena.model.encoding, arena.reach
    origin, low, high = (encoding.encode(rows) for rows in (reach.origin, reach.low, reach.high))
    for position, allowed in reach.allowed.items():
        low[:, encoding.block(position)], high[:, encoding.block(position)] = 0, allowed
    free = encoding.spread(arena.free)
    return origin, np.where(free, low, origin), np.where(free, high, origin)


def _decoded(arena: Arena, inputs: np.ndarray) -> np.ndarray:
    return np.where(arena.free, arena.model.encoding.decode(inputs), arena.rows)


def _records(arena: Arena, point: Point) -> np.ndarray:
    """Rounded, cut down to the changes of most benefit, and with the equalities met again."""
    encoding, rows = arena.model.encoding, _decoded(arena, point.inputs)
    gains = point.gradient * (encoding.encode(rows) - encoding.encode(arena.rows))
    totals = np.pad(gains.cumsum(axis=1), ((0, 0), (1, 0)))
    benefit = np.where(changed(arena.rows, rows), np.diff(totals[:, encoding.starts]), -np.inf)
    rows = arena.reach.snap(np.where(most_useful(arena.reach, benefit), rows, arena.rows))
    equalised = arena.reach.snap(_with_equalities_met(arena, rows))
    return np.where(arena.may_win[:, None], equalised, rows)


def _inputs_with_equalities_met(arena: Arena, inputs: np.ndarray) -> np.ndarray:
    rows = _decoded(arena, inputs)
    shift = np.nan_to_num(_with_equalities_met(arena, rows) - rows) / arena.model.encoding.scale
    return inputs + arena.model.encoding.spread(shift)


def _with_equalities_met(arena: Arena, rows: np.ndarray) -> np.ndarray:
    """Work out again the feature that each broken equality defines."""
    schema, rows = arena.schema, rows.copy()
    for number, relation in enumerate(arena.grid.relations, len(arena.grid.boxes)):
        name = relation.subject if relation.op == "=" else None
        if name and (solved := relation.solved(name)) is not None:
            broken = relation.broken(schema, rows) & ~arena.waived[:, number]
            rows[broken, schema.index(name)] = solved.on(schema, rows[broken])
    return rows
