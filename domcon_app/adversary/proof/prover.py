"""Bounds settle what they can; the rows that are left share the time, on a few threads."""

import os
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.proof.bounds import bound, row_blocks
from domcon_app.adversary.proof.exact import settle
from domcon_app.adversary.proof.parts import Parts
from domcon_app.adversary.results import Proof, ProofStatus
from domcon_app.adversary.worst import worst_records
from domcon_app.common.errors import Cancelled, DomconError
from domcon_app.common.progress import Progress, quiet
from domcon_app.models.model import Model

MOST_THREADS, GUESSED_ROWS = 8, 1000
# With less, a row's turn would be over before the solver had begun.
SHORTEST_TURN = 0.5
GRACE_SECONDS = 0.5


@dataclass(eq=False)
class ProofCase:
    """A row that is still open, and the classes that might yet win on it, likeliest first."""

    row: int
    rivals: list[int]
    gap: float
    """How far the bounds fall short of a proof."""
    doubted: bool = False
    """Some class could be neither ruled out nor made to win, however long it took."""


def require_provable(model: Model) -> None:
    if model.unprovable:
        raise DomconError(model.unprovable)


def prove(
    arena: Arena,
    known: tuple[np.ndarray, np.ndarray] | None = None,
    seconds: float = 60,
    progress: Progress = quiet,
) -> Proof:
    """`known` is an attack's (broken, found): rows whose record replays are broken already."""
    require_provable(arena.model)
    if not seconds > 0:
        raise DomconError(f"A proof's time must be a number of seconds above 0, not {seconds:g}.")
    assert not (arena.reach.movable & np.isnan(arena.rows)).any()  # no threat fills a gap
    start = time.monotonic()
    status, found = np.full(len(arena), ProofStatus.UNDECIDED, np.int8), np.array(arena.rows)
    # A row may always be sent as it is, even one that the theory rejects.
    status[arena.model.predict(arena.rows) != arena.labels] = ProofStatus.BROKEN
    if known is not None:
        replayed = known[0] & arena.succeeds(known[1])
        status[replayed], found[replayed] = ProofStatus.BROKEN, known[1][replayed]
    search = ProofSearch(arena, status, found, start, start + seconds, progress)
    search.guess()
    search.solve(search.screen())
    # Copies, since a solver that was left to end may still write.
    return Proof(status.copy(), found.copy(), time.monotonic() - start)


@dataclass(eq=False)
class ProofSearch:
    """Fills in `status` and `found`."""

    arena: Arena
    status: np.ndarray
    found: np.ndarray
    start: float
    deadline: float
    progress: Progress

    def report(self) -> None:
        decided = int((self.status != ProofStatus.UNDECIDED).sum())
        spent = (time.monotonic() - self.start) / max(self.deadline - self.start, 1e-9)
        done = min(1.0, max(spent, (decided / max(len(self.status), 1)) ** 4))
        self.progress(done, f"Proving: {decided:,} of {len(self.status):,} rows decided")

    def guess(self) -> None:
        """Break the rows that a few steps of the gradient can, which a solver is slow to."""
        rows = np.flatnonzero(self.status == ProofStatus.UNDECIDED)
        for start in range(0, len(rows), GUESSED_ROWS):
            block = rows[start : start + GUESSED_ROWS]
            arena = self.arena.take(block)
            records = worst_records(arena, lambda *_: self.report())
            won = arena.succeeds(records)
            self.status[block[won]], self.found[block[won]] = ProofStatus.BROKEN, records[won]
            if time.monotonic() >= self.deadline:
                break

    def screen(self) -> list[ProofCase]:
        """Prove rows by bounds alone, and give the rest, those nearest to a proof first."""
        arena, cases = self.arena, []
        rows = np.flatnonzero(self.status == ProofStatus.UNDECIDED)
        for block in row_blocks(arena.model, rows):
            self.report()
            labels = arena.labels[block]
            bounds = bound(arena.model, arena.reach.take(block), labels)
            classes = np.arange(bounds.lead.shape[1])
            wanted = (classes != labels[:, None]) & (
                arena.target is None or classes == arena.target
            )
            possible = wanted & bounds.possible
            self.status[block[~possible.any(axis=1)]] = ProofStatus.PROVEN
            for at in np.flatnonzero(possible.any(axis=1)):
                rivals = [int(one) for one in np.argsort(-bounds.lead[at]) if possible[at, one]]
                cases.append(ProofCase(block[at], rivals, bounds.lead[at, rivals].sum()))
            if time.monotonic() >= self.deadline:
                break
        return sorted(cases, key=lambda case: case.gap)

    def solve(self, cases: list[ProofCase]) -> None:
        """Rounds in which each open row gets an equal turn, longer than its last."""
        threads, stop = min(MOST_THREADS, os.cpu_count() or 1), threading.Event()
        pool, turn = ThreadPoolExecutor(threads, "proof"), 0.0
        turns: list[Future[None]] = []

        def heed(done: float, message: str) -> None:
            if stop.is_set():
                raise Cancelled

        try:
            while cases and (left := self.deadline - time.monotonic()) > 0:
                turn = max(SHORTEST_TURN, 3 * turn, left * threads / len(cases))
                turns = [pool.submit(self._take_turn, case, turn, heed) for case in cases]
                for one in turns:
                    while wait([one], timeout=0.1).not_done:
                        self.report()
                        if time.monotonic() >= self.deadline:
                            return
                    one.result()
                    self.report()
                cases = [case for case in cases if case.rivals]
        finally:
            stop.set()
            running = [one for one in turns if not one.cancel()]
            # On a large network a solver can be deaf for seconds. It is then left to end alone.
            pool.shutdown(wait=not wait(running, timeout=GRACE_SECONDS).not_done)

    def _take_turn(self, case: ProofCase, seconds: float, heed: Progress) -> None:
        deadline = min(self.deadline, time.monotonic() + seconds)
        if time.monotonic() >= deadline:
            return
        parts = Parts.of(self.arena.take(np.array([case.row])), heed)
        while case.rivals:
            left = parts.left_for(case.rivals[0])
            status, record = (
                settle(*left, case.rivals[0], deadline, heed)
                if left
                else (ProofStatus.PROVEN, None)
            )
            if status is None:
                return
            if status == ProofStatus.BROKEN:
                self.found[case.row], self.status[case.row], case.rivals = record, status, []
                return
            case.doubted |= status == ProofStatus.UNDECIDED
            case.rivals.pop(0)
        if not case.doubted:
            self.status[case.row] = ProofStatus.PROVEN
