"""The course of the search: which rows get how many tries, and when to stop."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.attacks.aware.bests import BestRecords
from domcon_app.adversary.attacks.aware.climb import climb
from domcon_app.adversary.attacks.aware.space import SearchSpace
from domcon_app.adversary.attacks.aware.sparsify import sparsify
from domcon_app.adversary.attacks.aware.starts import Start, draw_starts, move_towards
from domcon_app.adversary.attacks.aware.survey import survey
from domcon_app.adversary.attacks.aware.tuning import TUNING
from domcon_app.adversary.budget import WorkBudget
from domcon_app.adversary.results import Proof, ProofStatus
from domcon_app.common.progress import Progress
from domcon_app.theory.solve.nearest import repair


class AwareSearch:
    def __init__(self, arena: Arena, progress: Progress, effort: float = 1.0) -> None:
        """`effort` multiplies the work that may be done."""
        row_factor = max(len(arena) / TUNING.rows, 1)
        feature_factor = max(len(arena.schema) / TUNING.features, 1)
        budget = WorkBudget(effort * TUNING.work * row_factor * math.sqrt(feature_factor), progress)
        self.effort = effort
        # In a longer table a row can copy the attack on a more similar row, so needs fewer tries.
        self._walkers_per_round = round(effort * TUNING.walkers * math.sqrt(row_factor))
        breakable = arena.standing & arena.may_win
        base = arena.rows.copy()
        # Under `paper_counting` a real row may be invalid. It then starts from its nearest repair.
        if (invalid := np.flatnonzero(breakable & ~arena.valid(base))).size:
            reach, nodes = arena.reach.take(invalid), round(effort * TUNING.repair_nodes)
            repaired = repair(arena.grid, base[invalid], reach, lambda *_: budget.spend(), nodes)
            base[invalid], breakable[invalid] = repaired.records, repaired.valid
        self.space = SearchSpace(arena, base, budget)
        self.bests = BestRecords(self.space, breakable)
        self._breakable = breakable & (self.space.movable | self.space.blankable).any(axis=1)
        self._sparsified = np.zeros(len(arena), dtype=bool)

    def use_proof(self, proof: Proof) -> None:
        """Leave the rows that an exact method has proven, and keep the records that it found."""
        bests = self.bests
        self._breakable &= proof.status != ProofStatus.PROVEN
        rows = np.flatnonzero(self._breakable & bests.arena.succeeds(proof.found))
        bests.records[rows], bests.broken[rows] = proof.found[rows], True
        bests.margins[rows] = bests.margin_of(rows, proof.found[rows])

    def rounds(self, hints: Sequence[np.ndarray] = ()) -> Iterator[None]:
        """Run the search, yielding after each round. Each hint holds a record for every row,
        valid or not, which that row first moves towards."""
        space, bests = self.space, self.bests
        for hint in hints:
            for rows in space.blocks(self._standing()):
                walkers = space.walkers(rows, space.base[rows])
                records = move_towards(space, walkers, hint[rows], hint.shape[1]).records
                bests.offer(rows, records, bests.margin_of(rows, records))
        survey(bests, self._standing())
        yield
        steps = max(TUNING.fewest_steps, round(self.effort * TUNING.steps))

        def try_from(rows: np.ndarray, kinds: np.ndarray) -> np.ndarray:
            return climb(bests, *draw_starts(bests, rows, kinds), steps)

        for rows in space.blocks(self._standing()):
            try_from(rows, np.full(len(rows), Start.BEST))
        yield
        tries, wins = np.zeros((2, len(Start)))
        left = [len(self._standing())]
        while left[-1] and not self._stalled(left) and space.budget.left > 0:
            for rows in space.blocks(self._rows_to_try()):
                # The kinds of start that have broken rows of this table are drawn more often.
                odds = (wins + TUNING.prior_wins) / (tries + TUNING.prior_tries)
                kinds = space.rng.choice(len(Start), len(rows), p=odds / odds.sum())
                winners = try_from(rows, kinds)
                tries += np.bincount(kinds, minlength=len(Start))
                wins += np.bincount(kinds[winners], minlength=len(Start))
                if space.budget.left <= 0:
                    break
            left.append(len(self._standing()))
            yield

    def records(self, sparse: np.ndarray | bool = True) -> np.ndarray:
        """Each row's best so far. Broken rows flagged in `sparse` keep only the changes needed."""
        wanted = self.bests.broken & sparse & ~self._sparsified
        for rows in self.space.blocks(np.flatnonzero(wanted)):
            sparsify(self.bests, rows)
        self._sparsified |= wanted
        return self.bests.records.copy()

    def _standing(self) -> np.ndarray:
        return np.flatnonzero(self._breakable & ~self.bests.broken)

    def _rows_to_try(self) -> np.ndarray:
        """The row that each walker of a round attacks. Rows with higher margins get more."""
        # Shuffled, since a model that gives only labels leaves all rows tied.
        rng = self.space.rng
        rows = rng.permutation(self._standing())
        rows = rows[np.argsort(-self.bests.margins[rows], kind="stable")]
        odds = 1 / (np.arange(len(rows)) / len(rows) + TUNING.evenness)
        return np.sort(rng.choice(rows, self._round_size(len(rows)), p=odds / odds.sum()))

    def _round_size(self, standing: int) -> int:
        return min(self._walkers_per_round, TUNING.most_walkers_a_row * standing)

    def _stalled(self, left: list[int]) -> bool:
        """Whether the last rounds broke too few rows. `left` is how many stood after each round."""
        enough = self.effort * TUNING.enough_walkers * left[-1]
        rounds = min(TUNING.patience, math.ceil(enough / self._round_size(left[-1])))
        negligible = TUNING.negligible * len(self._breakable)
        return len(left) > rounds and left[-rounds - 1] - left[-1] < negligible
