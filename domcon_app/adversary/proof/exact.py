"""One row settled exactly by the solver, whose every solution is replayed through the judge."""

import math
import time
from dataclasses import dataclass, replace

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.proof.bounds import Formulation
from domcon_app.adversary.proof.program import RegionProgram
from domcon_app.adversary.proof.search import Branches, RegionSearch
from domcon_app.adversary.proof.splitting import features_at_fault, widest_split
from domcon_app.adversary.results import ProofStatus
from domcon_app.common.progress import Progress
from domcon_app.theory.solve.milp import MOST_STEPS
from domcon_app.theory.solve.program import Solution
from domcon_app.theory.solve.relaxation import Affine

# The work of writing a programme, in seconds of an ordinary core.
PROGRAM_WORK_PER_FEATURE = 2e-4
# Numbers with more values than this are continuous at first, which is sound and faster.
FEW_STEPS = 16
# Solutions that the judge turns down, as on a tie, are excluded one by one, up to this many.
MOST_EXCLUDED = 60
# The search has found the easy records, so the solver's own guessing and cuts mostly cost time.
# Without presolve, an infeasible programme need not be solved twice.
HEURISTICS = ("feasibility_jump", "rens", "rins", "root_reduced_cost")
OPTIONS: dict[str, object] = {
    "presolve": "off",
    **{f"mip_heuristic_run_{name}": False for name in HEURISTICS},
    "mip_pool_soft_limit": 1,
    "mip_pool_age_limit": 1,
    "mip_pscost_minreliable": 0,
    "mip_detect_symmetry": False,
    "mip_allow_cut_separation_at_nodes": False,
    "mip_find_analytic_centre": False,
}

Verdict = tuple[ProofStatus | None, np.ndarray | None]
"""Whether the rival can win, and the record if so. With no status, more work might tell."""


@dataclass(eq=False)
class Solver:
    """Works on one row's branches for one rival. It changes nothing in the search."""

    search: RegionSearch
    allowance: float
    """The work that it may do."""
    deadline: float
    progress: Progress
    work: float = 0.0

    @property
    def program_work(self) -> float:
        """The work of writing a programme."""
        return PROGRAM_WORK_PER_FEATURE * len(self.search.space.schema) + self.search.round_work / 2

    @property
    def exhausted(self) -> bool:
        spent = self.work + 2 * self.program_work >= self.allowance
        return spent or time.monotonic() >= self.deadline

    def settle(self, branches: Branches) -> Verdict:
        stack, status = [branches], ProofStatus.PROVEN
        while stack:
            branches = stack.pop()
            verdict, record, at_fault = self._decide(branches)
            if verdict in (ProofStatus.BROKEN, None):
                return verdict, record
            if verdict == ProofStatus.UNDECIDED:
                halves = None if at_fault is None else self.halves(branches, at_fault, record)
                stack += halves or []
                status = ProofStatus.UNDECIDED if halves is None else status
        return status, None

    def program(
        self, branches: Branches, most_steps: int
    ) -> tuple[RegionProgram, Formulation] | None:
        search, rival, against = self.search, int(branches.rivals[0]), int(branches.against[0])
        self.work += self.program_work
        self.work += len(branches) * search.region_work / 2
        if (model := search.bounder.formulation(branches.regions, rival, against)) is None:
            return None
        return RegionProgram(
            search.narrower, branches.regions.hull(), model, rival, most_steps
        ), model

    def solve(self, program: RegionProgram, objective: Affine, **options: object) -> Solution:
        """Minimise, with as much work as is left."""
        work, seconds = self.allowance - self.work, self.deadline - time.monotonic()
        if work < 3 * program.root_work or seconds <= 0:
            return Solution(None, -math.inf, finished=False)
        variables, costs = list(objective.weights), list(objective.weights.values())
        options = {**OPTIONS, **options}
        found = program.solve(variables, costs, seconds, None, self.progress, work, **options)
        self.work += found.work + self.search.round_work / 2
        return replace(found, bound=found.bound + objective.constant)

    def halves(
        self, branches: Branches, at_fault: np.ndarray, record: np.ndarray | None
    ) -> list[Branches] | None:
        """What is left of the branches on each side of one cut; None if none can be made."""
        search, hull, count = self.search, branches.regions.hull(), len(branches)
        records = hull.nearest() if record is None else record[None]
        *split, found = widest_split(search.narrower, hull, at_fault, records)
        if not found[0]:
            return None
        self.work += 2 * (search.round_work + count * search.region_work)
        both = branches.regions.halves(*(one.repeat(count, axis=0) for one in split))
        sides = (replace(branches, regions=both.take(slice(at, at + count))) for at in (0, count))
        return sorted(
            filter(len, (search.bound(side)[0] for side in sides)), key=lambda one: one.lead.max()
        )

    def _decide(
        self, branches: Branches
    ) -> tuple[ProofStatus | None, np.ndarray | None, np.ndarray | None]:
        """The verdict on the branches' hull, and the last record tried. If the programme is too
        loose to tell, also [1, feature]: the features that are worth splitting."""
        arena, regions = self.search.arena.take(branches.rows[:1]), branches.regions
        if self.exhausted:
            return None, None, None
        if (built := self.program(branches, FEW_STEPS)) is None:
            endless = (regions.high - regions.low).max(axis=0)[None] > 1e12
            return ProofStatus.UNDECIDED, None, endless
        for tries in range(MOST_EXCLUDED):
            program, model = built
            stop_at_first = {} if tries else {"mip_max_improving_sols": 1}
            outcome = self.solve(program, Affine.of(program, [program.lead], -1.0), **stop_at_first)
            if outcome.values is None:
                return ProofStatus.PROVEN if outcome.infeasible else None, None, None
            solution = program.decode(outcome.values)[None]
            if (record := replayed(arena, solution)) is not None:
                return ProofStatus.BROKEN, record, None
            at_fault = features_at_fault(arena, solution, arena.reach.follow(solution))
            fooled = arena.fooled(arena.model.predict(solution))[0]
            if not fooled and model.cut_off(program, solution[0]):
                continue
            if not tries and not (at_fault & self.search.narrower.nonlinear).any():
                built = self.program(branches, MOST_STEPS) or built
            elif at_fault.any() or not program.cut_off(outcome.values):
                return ProofStatus.UNDECIDED, solution[0], at_fault | ~at_fault.any()
        return ProofStatus.UNDECIDED, None, None


def replayed(arena: Arena, solution: np.ndarray) -> np.ndarray | None:
    """A record that breaks the arena's one row, if the programme's is one or is near to one."""
    followed = arena.reach.follow(solution)
    tried = (followed, arena.reach.settle(followed))
    return next((record[0] for record in tried if arena.succeeds(record)[0]), None)
