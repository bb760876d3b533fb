"""Branch and bound over regions, for many rows at once and for any model that can be bounded."""

from dataclasses import dataclass, replace

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.arrays import Batch, least_of, normalised
from domcon_app.adversary.budget import WorkBudget
from domcon_app.adversary.proof.bounds import Bound, Bounder
from domcon_app.adversary.proof.climbing import Climber
from domcon_app.adversary.proof.narrowing import Narrower
from domcon_app.adversary.proof.networks import NetworkBounder
from domcon_app.adversary.proof.regions import Regions, RegionSpace
from domcon_app.adversary.proof.splitting import split_regions
from domcon_app.adversary.proof.trees import TreeBounder

# Seconds of an ordinary core: for one operation, and a round's overhead for each feature.
OPERATION_WORK, ROUND_WORK_PER_FEATURE = 1e-9, 1e-4
# A round bounds as many regions as take this many operations, so that Cancel acts soon.
ROUND_OPERATIONS, MOST_REGIONS = 2e8, 4000


@dataclass(frozen=True, eq=False)
class Branches(Batch):
    """Regions in which a rival class might still win."""

    regions: Regions
    rivals: np.ndarray
    against: np.ndarray
    """A class that the rival would have to beat."""
    lead: np.ndarray
    """The last bound on its lead."""
    depth: np.ndarray
    stuck: np.ndarray
    """No split is likely to help, so the region waits for the solver."""

    def __len__(self) -> int:
        return len(self.rivals)

    @property
    def rows(self) -> np.ndarray:
        return self.regions.rows


class RegionSearch:
    """Every record that would break one of the arena's rows lies in some open branch."""

    def __init__(self, arena: Arena) -> None:
        self.arena, self.space = arena, RegionSpace(arena.reach)
        self.narrower, model = Narrower(arena, self.space), arena.model
        self.bounder: Bounder = (
            NetworkBounder(model, self.space)
            if model.ensemble is None
            else TreeBounder(model.ensemble, self.space)
        )
        self.climber = Climber(self.narrower, self.bounder)
        self.broken, self.found = np.zeros(len(arena), dtype=bool), np.array(arena.rows)
        self.bounded = np.zeros(len(arena), dtype=np.intp)
        """[row]: how many of its regions have been bounded."""
        rows, rivals = np.nonzero(arena.wanted)
        against, depth = model.predict(arena.rows)[rows], np.zeros(len(rows), dtype=np.intp)
        against = np.where(against == rivals, arena.labels[rows], against)
        self.open = Branches(
            self.space.whole_reach(rows), rivals, against, depth + np.inf, depth, depth > 0
        )

    @property
    def region_work(self) -> float:
        return OPERATION_WORK * (self.bounder.work_per_bound + self.narrower.work_per_region)

    @property
    def round_work(self) -> float:
        return ROUND_WORK_PER_FEATURE * (len(self.space.schema) + self.narrower.work_per_round)

    @property
    def undecided(self) -> np.ndarray:
        """[row]: it has an open branch."""
        return np.bincount(self.open.rows, minlength=len(self.arena)) > 0

    def offer(self, rows: np.ndarray, records: np.ndarray) -> np.ndarray:
        """Keep the records that the judge accepts, and say which it did."""
        won = self.arena.take(rows).succeeds(records) if len(rows) else np.zeros(0, dtype=bool)
        if won.any():
            self.keep(rows[won], records[won])
        return won

    def keep(self, rows: np.ndarray, records: np.ndarray) -> None:
        self.broken[rows], self.found[rows] = True, records

    def close(self, closed: np.ndarray | bool = False) -> None:
        """Drop these branches, and those of broken rows."""
        self.open = self.open.take(~(self.broken[self.open.rows] | closed))

    def branch(self, turn: int, budget: WorkBudget) -> None:
        """Bound and split regions, until each open row has had `turn` of them bounded."""
        while budget.left > 0:
            self.close()
            rows, bounded = self.open.rows, self.bounded[self.open.rows]
            order = np.lexsort((*self.priorities(), rows, bounded))
            order = order[~self.open.stuck[order] & (bounded[order] < turn)]
            if not order.size:
                break
            each, starts = np.arange(len(order)), np.diff(rows[order], prepend=-1) != 0
            place = each - np.maximum.accumulate(each * starts)
            # A row that has taken many regions is likely to be safe, so it takes more at once.
            order = order[place < 2 * (1 + bounded[order] // 16)][: self._round_size]
            np.add.at(self.bounded, rows[order], 1)
            budget.spend(self.round_work + len(order) * self.region_work)
            budget.work += OPERATION_WORK * (8 * self.open.regions.low.size + 300 * len(rows))
            rest = self.open.take(np.delete(np.arange(len(rows)), order))
            self.open = Branches.joined([rest, *self._split(self.open.take(order))])
        self.close()

    def climb(self, turn: int, budget: WorkBudget) -> None:
        """Climb, until each open row has had `turn` tries."""
        while budget.left > 0:
            leading = least_of(self.open.rows, -self.open.lead)
            steps = self.climber.steps[self.open.rows[leading]]
            tries = np.minimum(turn - steps, 1 + steps // 4).clip(min=0)
            fewest_first = np.argsort(steps, kind="stable")
            picks = leading[fewest_first].repeat(tries[fewest_first])[: self._round_size]
            if not picks.size:
                break
            work = self.bounder.work_per_aim + self.narrower.work_per_region
            budget.spend(2 * self.round_work + 1.5 * len(picks) * OPERATION_WORK * work)
            rows = self.climb_step(self.open.take(picks))
            self.offer(rows, self.climber.records[rows])
            self.close()

    def priorities(self) -> tuple[np.ndarray, ...]:
        """Keys by which a row's open branches take their turns, the most important last."""
        return -self.open.lead, -self.open.depth

    def climb_step(self, branches: Branches) -> np.ndarray:
        return self.climber.step(branches.rows, branches.rivals, branches.against)

    @property
    def _round_size(self) -> int:
        return int(np.clip(ROUND_OPERATIONS * OPERATION_WORK / self.region_work, 2, MOST_REGIONS))

    def bound(self, branches: Branches) -> tuple[Branches, Bound | None]:
        """The branches that are left once narrowed and bounded, and their bounds."""
        regions = self.narrower.narrowed(branches.regions)
        left = replace(branches, regions=regions).take(regions.possible)
        if not len(left):
            return left, None
        bound = self.bounder.bound(left.regions, left.rivals, left.against)
        kept = ~(bound.lead < 0) & bound.regions.possible
        left = replace(left, regions=bound.regions, lead=bound.lead).take(kept)
        return left, bound.take(kept) if len(left) else None

    def _judge_single_records(self, regions: Regions) -> np.ndarray:
        """[region]: it holds one record at the most, which has now been judged."""
        single = ((regions.choices == 1) | regions.follows).all(axis=1)
        if single.any():
            some = regions.take(single)
            records = some.nearest()
            if derived := self.arena.reach.derived:
                records, following, _ = derived.work_out(some.origin, records)
                single[single] = (following >= some.follows).all(axis=1)
            self.offer(some.rows, records)
        return single

    def _split(self, branches: Branches) -> list[Branches]:
        """Bound the branches, try each one's best record, and halve those that stay open."""
        branches, bound = self.bound(branches)
        if bound is None:
            return []
        arena, rivals, against = self.arena.take(branches.rows), branches.rivals, branches.against
        roots = np.flatnonzero(branches.depth == 0)
        roots = roots[np.argsort(bound.lead[roots], kind="stable")]
        self.climber.wanted[branches.rows[roots]] = bound.best[roots]
        self.climber.gains[branches.rows[roots]] = bound.gains[roots]
        records = arena.reach.settle(bound.regions.recordable(bound.best), normalised(bound.gains))
        leading = self.bounder.leads(records, rivals, against) >= 0
        won = leading.copy()
        won[leading] = self.offer(branches.rows[leading], records[leading])
        left = ~self.broken[branches.rows]
        if (asked := np.flatnonzero(left & (leading | bound.constant))).size:
            at_best = np.where(bound.constant[asked, None], bound.best[asked], records[asked])
            answers = arena.model.predict(at_best)
            lost = ~arena.take(asked).fooled(answers)
            left[asked[lost & bound.constant[asked]]] = False
            # A goal must beat every class, so the bound turns to the one that wins here.
            against = against.copy()
            against[asked[lost]] = answers[lost]
        # Changing `against` can cycle, so at every fourth depth it is no reason to try again.
        again = won | ((against != branches.against) & (branches.depth % 4 < 3))
        halves, split = split_regions(
            self.narrower, arena, bound, records, branches.depth, self.bounder.most_numbers_to_split
        )
        left[left] = ~self._judge_single_records(bound.regions.take(left))
        parents = replace(branches, against=against, depth=branches.depth + 1, stuck=~again)
        twice = np.flatnonzero(np.tile(left & split, 2))
        children = replace(parents.take(twice % len(left)), regions=halves.take(twice))
        children.stuck[:] = False
        return [children, parents.take(left & ~split)]
