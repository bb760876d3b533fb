"""Choosing recipes: greedy set cover, with each recipe found by local search."""

from collections.abc import Iterable, Iterator

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.recipes.recipe import Recipe, applied
from domcon_app.adversary.recipes.steps import (
    MOST_STEPS,
    Changes,
    recipes_from_records,
    resized,
    step_pool,
)
from domcon_app.common.progress import Progress, part, quiet

MOST_RECIPES = 5
# One broken row in three is kept out of the choice, once there are this many.
UNSEEN_EVERY, FEWEST_TO_SPLIT = 3, 9
# A further recipe must add this share of the rows that are chosen on, and more than one row.
LEAST_GAIN = 0.02
# Successive halving: how many candidates go on after being tried on how many rows.
ROUNDS = ((10, 40), (40, 10), (300, 3))
COPIED_ROWS = 24
IMPROVEMENTS = 4
RESIZES = (0.5, 0.75, 0.9, 1.15, 1.4, 2.0)
# The best recipe is cut down by this factor for as long as it keeps this share of its rows.
SHRINK, MOST_SHRINKS, KEPT_SHARE = 0.6, 30, 0.97
# A recipe scores 1 for each row that it works on, and up to the bonus for a row that only comes
# nearer to the decision. It loses a little for each of its steps, and for its cost.
NEARER_BONUS, STEP_PENALTY, COST_PENALTY = 0.15, 0.01, 0.01


def find_recipes(
    arena: Arena, broken: np.ndarray, records: np.ndarray, progress: Progress = quiet
) -> tuple[Recipe, ...]:
    """A short list that covers most of the broken rows, best first. `records` broke them."""
    rows = np.random.default_rng(arena.seed).permutation(np.flatnonzero(broken))
    kept_out = len(rows) // UNSEEN_EVERY if len(rows) >= FEWEST_TO_SPLIT else 0
    unseen, left = rows[:kept_out], rows[kept_out:]
    least, covered = max(2.0, LEAST_GAIN * len(left)), np.zeros(len(arena), dtype=bool)
    recipes: list[Recipe] = []
    while len(recipes) < MOST_RECIPES and len(left) >= (least if recipes else 1):
        some, done = left[: ROUNDS[-1][0]], len(recipes) / MOST_RECIPES
        search = _RecipeSearch(arena.take(some), records[some], part(progress, done, done))
        changes = search.best()
        works = arena.standing & arena.succeeds(applied(arena, changes))
        if works[left].sum() < (least if recipes else 1):
            break
        covered |= works
        among = int((arena.standing & np.isin(arena.labels, arena.labels[works])).sum())
        counts = len(unseen), int(works[unseen].sum()), int(covered[unseen].sum())
        recipes.append(Recipe(changes, works, among, *counts))
        left = left[~works[left]]
    return tuple(recipes)


class _RecipeSearch:
    """The one recipe that works on most of some broken rows, which are in random order."""

    def __init__(self, arena: Arena, records: np.ndarray, progress: Progress) -> None:
        self.arena, self.records, self.progress = arena, records, progress
        self.pool = step_pool(arena, records)
        self.gaps = np.maximum(-arena.margins(arena.rows), 1e-12)
        """[row]: how far the scores are from what the attacker wants."""
        self.scores: dict[Changes, float] = {}
        """Of the candidates that were tried on all the rows."""
        self.tried: set[Changes] = set()

    def best(self) -> Changes:
        few = np.arange(min(COPIED_ROWS, len(self.arena)))
        self._try_out((step,) for step in self.pool)
        self._try_out(recipes_from_records(self.arena.take(few), self.records[few]))
        expanded: set[Changes] = set()
        for _ in range(IMPROVEMENTS):
            # The runner-up on other features gets its turn when the best cannot be improved.
            ranked = sorted(self.scores, key=lambda one: -self.scores[one])
            spent = {_features(changes) for changes in expanded}
            fresh = [one for one in ranked[:1] if one not in expanded]
            for changes in (fresh or [one for one in ranked if _features(one) not in spent])[:1]:
                expanded.add(changes)
                self._try_out(self._neighbours(changes))
        return self._shrunk(max(self.scores, key=self.scores.__getitem__, default=()))

    def _shrunk(self, changes: Changes) -> Changes:
        """The smallest sizes that do about as well: all the steps together, then one at a time."""
        arena, every = self.arena, range(len(changes))
        needed = KEPT_SHARE * arena.succeeds(applied(arena, changes)).sum()
        for which in (every, *([at] for at in every)) if needed else ():
            for _ in range(MOST_SHRINKS):
                smaller = tuple(
                    (resized(step, SHRINK, arena) or step) if at in which else step
                    for at, step in enumerate(changes)
                )
                if smaller == changes or arena.succeeds(applied(arena, smaller)).sum() < needed:
                    break
                changes = smaller
        return changes

    def _neighbours(self, changes: Changes) -> Iterator[Changes]:
        """With one step dropped, resized, replaced or added."""
        for step in changes:
            others = tuple(one for one in changes if one is not step)
            yield others
            sizes = (resized(step, factor, self.arena) for factor in RESIZES)
            yield from ((*others, one) for one in sizes if one)
        for step in self.pool:
            others = tuple(one for one in changes if one.feature != step.feature)
            yield (*others[: MOST_STEPS - 1], step)

    def _try_out(self, candidates: Iterable[Changes]) -> None:
        """Try many on a few rows, and the best of them on more."""
        kept = [one for one in dict.fromkeys(candidates) if one and one not in self.tried]
        self.tried.update(kept)
        for rows, going_on in ROUNDS if kept else ():
            self.progress(0.0, "Finding recipes")
            scores = self._scored(kept, min(rows, len(self.arena)))
            order = np.argsort(-scores, kind="stable")[:going_on]
            kept, scores = [kept[at] for at in order], scores[order]
        if kept:
            self.scores.update(zip(kept, scores.tolist(), strict=True))

    def _scored(self, candidates: list[Changes], count: int) -> np.ndarray:
        """[candidate]: its mean score on the first `count` rows."""
        schema, rows = self.arena.schema, self.arena.rows[:count]
        records = np.tile(rows, (len(candidates), 1, 1))
        cells = {step: step.on(schema, rows) for step in set().union(*candidates)}
        for own, changes in zip(records, candidates, strict=True):
            for step in changes:
                own[:, schema.index(step.feature)] = cells[step]
        index = np.tile(np.arange(count), len(candidates))
        arena, scores = self.arena.take(index), np.zeros(len(index))
        records = arena.reach.follow(records.reshape(len(index), -1))
        # Asking the model takes longest, so it sees only records that could count.
        valid = arena.reach.contains(records)
        valid[valid] = arena.grid.valid(records[valid], self.arena.waived[index[valid]])
        if valid.any():
            arena, records = arena.take(valid), records[valid]
            left = -arena.margins(records) / self.gaps[index[valid]]
            cost = np.tanh(arena.reach.cost(records))
            nearer = NEARER_BONUS * np.clip(1 - left, 0, 1)
            scores[valid] = np.where(left < 0, 1 - COST_PENALTY * cost, nearer)
        steps = np.array([len(changes) for changes in candidates])
        return scores.reshape(len(candidates), count).mean(axis=1) * (1 - STEP_PENALTY * steps)


def _features(changes: Changes) -> frozenset[str]:
    return frozenset(step.feature for step in changes)
