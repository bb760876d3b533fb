"""The verdicts on an attack's proposals: as they are, as real records, and once projected."""

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.projector import project_again
from domcon_app.adversary.results import AttackSettings, Outcome
from domcon_app.common.progress import Progress
from domcon_app.theory.reach import Reach, changed
from domcon_app.theory.solve.result import Projection, Status


class Judge:
    """Follows the rows of one arena through an attack's iterations."""

    def __init__(
        self, arena: Arena, sent: Reach, settings: AttackSettings, progress: Progress
    ) -> None:
        """`sent` is the reach as the attack knows it, which may lack the formulas."""
        self.arena, self.sent, self.settings, self.progress = arena, sent, settings, progress
        self.found = arena.rows.copy()
        """For each row, the least changed valid record that has fooled the model so far."""
        self.broken = np.zeros(len(arena), dtype=bool)
        self._effort = np.full(len(arena), np.inf)
        prediction = arena.model.predict(arena.rows).astype(np.int16)
        self._standing = ~arena.fooled(prediction)
        status = np.full(len(arena), Status.VALID, dtype=np.int8)
        unseen = Projection(arena.rows, status, np.zeros(arena.rows.shape, dtype=bool))
        self._last = Outcome(-1, prediction, arena.rows, prediction, unseen, prediction)

    def judge(self, proposals: np.ndarray) -> Outcome:
        """A row whose record is the same as last time keeps its verdicts."""
        arena, last = self.arena, self._last
        records = self.sent.snap(proposals)
        fresh = _differ(last.records, records) | (last.iteration < 0)
        prediction = self._predicted(records, fresh, last.prediction)
        # Even a raw proposal keeps the ties and the budget.
        proposals = proposals if self.sent.derived else self.sent.settle(proposals)
        raw = self._predicted(proposals, _differ(records, proposals), prediction)
        projection = self._projected(records, fresh)
        known = np.where(fresh, prediction, last.projected_prediction)
        after = self._predicted(
            projection.records, fresh & (projection.status == Status.PROJECTED), known
        )
        self._keep(
            projection.records, fresh & projection.valid & self._standing & arena.fooled(after)
        )
        self._last = Outcome(last.iteration + 1, raw, records, prediction, projection, after)
        return self._last

    def _predicted(self, rows: np.ndarray, which: np.ndarray, known: np.ndarray) -> np.ndarray:
        predictions = known.copy()
        if which.any():
            predictions[which] = self.arena.model.predict(rows[which])
        return predictions

    def _projected(self, records: np.ndarray, fresh: np.ndarray) -> Projection:
        last = self._last.projection
        new = Projection(
            records=np.where(fresh[:, None], records, last.records),
            status=np.where(fresh, Status.VALID, last.status).astype(np.int8),
            freed=last.freed & ~fresh[:, None],
        )
        arena, rows = self.arena, np.flatnonzero(fresh)
        valid = arena.grid.valid(records[rows], arena.waived[rows])
        if arena.reach.derived:
            valid &= arena.reach.take(rows).keeps_joint_limits(records[rows])
        invalid = rows[~valid]
        if invalid.size:
            steps = (records[invalid], self._last.records[invalid], last.records[invalid])
            result = project_again(arena.take(invalid), self.settings, *steps, self.progress)
            new.records[invalid], new.status[invalid] = result.records, result.status
            new.freed[invalid] = result.freed
        return new

    def _keep(self, records: np.ndarray, likely: np.ndarray) -> None:
        """Of the `likely` successes, keep the real ones that are less changed than those held."""
        index = np.flatnonzero(likely)
        effort = _effort(self.arena.reach.take(index), records[index])
        better = effort < self._effort[index]
        if better.any():
            better[better] = self.arena.take(index[better]).succeeds(records[index[better]])
            won = index[better]
            self.found[won], self._effort[won] = records[won], effort[better]
            self.broken[won] = True


def _differ(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    return np.asarray(changed(before, after).any(axis=1))


def _effort(reach: Reach, records: np.ndarray) -> np.ndarray:
    """[row]: orders records by the number of features changed, and then by scaled distance."""
    moved = reach.moved(records)
    size = np.nan_to_num(np.abs(records - reach.origin) / reach.schema.spans, nan=1.0)
    distance = np.where(moved, np.where(reach.schema.categorical, 1.0, size), 0.0).sum(axis=1)
    return moved.sum(axis=1) + distance / (1 + distance)
