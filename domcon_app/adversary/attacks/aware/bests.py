"""The best record found for each row, and the margins that records are compared by."""

import numpy as np

from domcon_app.adversary.arrays import best_of
from domcon_app.adversary.attacks.aware.space import SearchSpace

ANY = -1
"""In place of a rival class: whichever is strongest."""


class BestRecords:
    """Asks the model, and keeps the best valid record of each row."""

    def __init__(self, space: SearchSpace, breakable: np.ndarray) -> None:
        """Only the `breakable` rows are searched. Their `space.base` records must be valid."""
        arena, base = space.arena, space.base
        self.space, self.arena = space, arena
        self.records = base.copy()
        self.margins = np.full(len(base), -np.inf)
        self.broken = np.zeros(len(base), dtype=bool)
        model, labels = arena.model, arena.train.labels
        assert labels is not None  # there is no arena without them
        # Models with no gradients are mostly trees, and slower.
        self._work_per_record = model.encoding.width / 100 + (8.0 if model.net is None else 0.3)
        self._by_class = np.argsort(labels, kind="stable")
        self._counts = np.bincount(labels, minlength=len(arena.schema.classes))
        rows = np.flatnonzero(breakable)
        scores = self.scores(base[rows])
        self._score_scale = float(np.ptp(scores, axis=1).max(initial=0)) or 1.0
        self.offer(rows, base[rows], self.margin(rows, scores))

    def scores(self, records: np.ndarray) -> np.ndarray:
        self.space.budget.spend(self._work_per_record * len(records))
        if not len(records):
            return np.empty((0, len(self.arena.schema.classes)))
        return self.arena.model.scores(records)

    def examples(self, classes: np.ndarray) -> np.ndarray:
        """A training row of each of these classes; of some other for a class that has none."""
        first, draws = np.cumsum(self._counts) - self._counts, self.space.rng.random(len(classes))
        places = first[classes] + (draws * self._counts[classes]).astype(int)
        return np.ascontiguousarray(self.arena.train.rows[self._by_class.take(places, mode="clip")])

    def rival_classes(
        self, rows: np.ndarray, scores: np.ndarray, rivals: np.ndarray | int = ANY
    ) -> tuple[np.ndarray, np.ndarray]:
        """The class whose score should rise, and the one that it must pass."""
        labels, target = self.arena.labels[rows], self.arena.target
        own = labels if target is None else np.full(len(rows), target)
        strongest = np.where(np.arange(scores.shape[1]) == own[:, None], -np.inf, scores).argmax(1)
        if target is None:
            return np.where(rivals == ANY, strongest, rivals), labels
        return own, strongest

    def margin(
        self, rows: np.ndarray, scores: np.ndarray, rivals: np.ndarray | int = ANY
    ) -> np.ndarray:
        """Positive once the attacker has won."""
        up, down = self.rival_classes(rows, scores, rivals)
        every = np.arange(len(rows))
        return self.scaled(scores[every, up] - scores[every, down])

    def margin_of(
        self, rows: np.ndarray, records: np.ndarray, rivals: np.ndarray | int = ANY
    ) -> np.ndarray:
        return self.margin(rows, self.scores(records), rivals)

    def scaled(self, amounts: np.ndarray) -> np.ndarray:
        """Scaled and rounded, so that the size and last bits of scores do not steer the search."""
        return (amounts / self._score_scale).astype(np.float32).astype(float)

    def fools(self, rows: np.ndarray, records: np.ndarray, margins: np.ndarray) -> np.ndarray:
        """Confirmed by the model's prediction, since it may break ties or have a threshold."""
        fools = margins >= 0
        if fools.any():
            target = self.arena.target
            predicted = self.arena.model.predict(records[fools])
            labels = self.arena.labels[rows[fools]]
            fools[fools] = predicted != labels if target is None else predicted == target
        return fools

    def offer(self, rows: np.ndarray, records: np.ndarray, margins: np.ndarray) -> None:
        """Keep those of these valid records that beat their row's best. `rows` is sorted."""
        best = best_of(rows, margins)
        best = best[margins[best] > self.margins[rows[best]]]
        rows = rows[best]
        self.records[rows], self.margins[rows] = records[best], margins[best]
        self.broken[rows] = self.fools(rows, records[best], margins[best])
