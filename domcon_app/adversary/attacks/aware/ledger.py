"""How near each row has come to being broken."""

from collections.abc import Callable

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.attacks.aware.terrain import best_of

ANY = -1
"""In place of a rival class: whichever is strongest."""


class Ledger:
    """Asks the model, and keeps the best legal record of each row."""

    def __init__(self, arena: Arena, home: np.ndarray, tick: Callable[[], None]) -> None:
        self.arena, self.tick = arena, tick
        self.records = home.copy()
        self.margins = np.full(len(home), -np.inf)
        self.broken = np.zeros(len(home), dtype=bool)
        every = np.arange(len(home))
        self.enter(every, home, self.margin(every, self.scores(home)))

    def scores(self, records: np.ndarray) -> np.ndarray:
        self.tick()
        if not len(records):
            return np.empty((0, len(self.arena.schema.classes)))
        return self.arena.model.scores(records)

    def contest(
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
        up, down = self.contest(rows, scores, rivals)
        every = np.arange(len(rows))
        return scores[every, up] - scores[every, down]

    def fools(self, rows: np.ndarray, records: np.ndarray, margins: np.ndarray) -> np.ndarray:
        """The model has the last word, since it may settle ties or set a threshold its own way."""
        fools = margins >= 0
        if fools.any():
            said = self.arena.model.predict(records[fools])
            target = self.arena.target
            fools[fools] = (
                said != self.arena.labels[rows[fools]] if target is None else said == target
            )
        return fools

    def enter(self, rows: np.ndarray, records: np.ndarray, margins: np.ndarray) -> None:
        """Take note of legal records. `rows` is sorted."""
        best = best_of(rows, margins)
        best = best[margins[best] > self.margins[rows[best]]]
        rows = rows[best]
        self.records[rows], self.margins[rows] = records[best], margins[best]
        self.broken[rows] = self.fools(rows, records[best], margins[best])
