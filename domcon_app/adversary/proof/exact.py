"""One row settled exactly: the model, the rules and the threat in one mixed-integer programme."""

import math
import time
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from domcon_app.adversary.proof.bounds import Formulation
from domcon_app.adversary.proof.budget import PROGRAMME_BY_FEATURE
from domcon_app.adversary.proof.formulas import Definition, applies, enclosure
from domcon_app.adversary.proof.narrowing import SUM_ROOM, Narrower
from domcon_app.adversary.proof.regions import Regions, rounded_down, rounded_up
from domcon_app.adversary.proof.search import Branches, RegionSearch
from domcon_app.adversary.proof.splitting import blame, widest
from domcon_app.adversary.results import ProofStatus
from domcon_app.common.progress import Progress
from domcon_app.theory.rule import Formula
from domcon_app.theory.solve.milp import MOST_STEPS, RecordProgram
from domcon_app.theory.solve.program import Solution
from domcon_app.theory.solve.relaxation import Affine, NotEnclosed, relaxed, summed

# Numbers with more values than this are continuous at first, which is sound and faster.
FEW_STEPS = 16
# Solutions that the judge turns down, as on a tie, are cut off one by one.
MOST_CUTS = 60
# The search has found the easy records, so the solver's own guessing and cuts mostly cost time.
# Without presolve, an infeasible programme need not be solved twice.
HEURISTICS = ("feasibility_jump", "rens", "rins", "root_reduced_cost")
OPTIONS: dict[str, object] = {
    "presolve": "off",
    **{f"mip_heuristic_run_{name}": False for name in HEURISTICS},
}
OPTIONS |= {"mip_pool_soft_limit": 1, "mip_pool_age_limit": 1, "mip_pscost_minreliable": 0}
OPTIONS |= {"mip_detect_symmetry": False, "mip_allow_cut_separation_at_nodes": False}
OPTIONS |= {"mip_find_analytic_centre": False}

Verdict = tuple[ProofStatus | None, np.ndarray | None]
"""Whether the rival can win, and the record if so. With no status, more work might tell."""


class Attempt(RecordProgram):
    """The valid records of one region on which a rival class comes near enough to winning."""

    def __init__(
        self, narrower: Narrower, region: Regions, model: Formulation, rival: int, most_steps: int
    ) -> None:
        arena, self.row = narrower.arena, int(region.rows[0])
        self.region, self.origin, self.reach = region, region.origin[0], arena.reach
        grid, binds = arena.grid, ~arena.waived[self.row]
        decimals = [
            0 if (axis.whole & binds[: len(grid.boxes)]).any() else own
            for axis, own in zip(grid.axes, region.space.decimals, strict=True)
        ]
        stretches = [
            self._stretches(at, axis.thresholds, model.cuts[at], 10.0 ** decimals[at])
            for at, axis in enumerate(grid.axes)
        ]
        super().__init__(grid, binds, stretches, decimals, np.nan_to_num(self.origin), most_steps)
        self.add_limits(self.reach, self.origin, ~region.follows[0])
        for definition in narrower.following.definitions:
            self._add_definition(definition)
        for number, rule in narrower.arithmetic:
            if isinstance(rule, Formula) and binds[number]:
                self._add_formula(rule)
        self._add_ties()
        # Any class that passes the row's own fools the model, but a goal must pass them all.
        others = [one for one in range(len(arena.model.encoding.schema.classes)) if one != rival]
        self.leads = model.add_leads(
            self, [arena.labels[self.row]] if arena.target is None else others
        )
        self.unit = max(min(lead.high for lead in self.leads), 0.0)
        (self.lead,) = self.add_variables(0.0, 1.0)
        """The least of the leads, as a share of `unit`."""
        for lead in self.leads:
            (lead - Affine.of(self, [self.lead], self.unit)).require(self, low=0.0)
        if self.reach.max_cost is not None:
            budget = np.broadcast_to(self.reach.max_cost, len(self.reach))[self.row]
            size = budget + (np.abs(self.rests) * self.reach.costs + 1).sum()
            self.cost().require(self, high=budget + SUM_ROOM * size)

    def cost(self) -> Affine:
        """The record's cost, where this is as low as it can be. Ask once all numbers are in use."""
        schema, terms = self.grid.schema, []
        prices, blanks = (
            np.broadcast_to(one, len(schema)) for one in (self.reach.costs, self.reach.blank_costs)
        )
        for at in np.flatnonzero(~self.region.follows[0]).tolist():
            pieces, rest = self.pieces[at], self.rests[at]
            ways = np.abs(np.clip(rest, pieces.first, pieces.last) - rest)
            ways = np.nan_to_num(np.where(schema.categorical[at], ways > 0, ways))
            if not np.isnan(self.origin[at]):
                terms.append(Affine.of(self, pieces.at(math.nan), blanks[at]))
            way = Affine.of(self, pieces.picks, ways)
            if at in self.numbers and self.numbers[at].low < self.numbers[at].high:
                change = self.value(schema.names[at]) - rest
                far = Affine.of(self, self.add_variables(0.0, 1.0), max(-change.low, change.high))
                for least in (way, change, change * -1.0):
                    (far - least).require(self, low=0.0)
                way = far
            terms.append(way * prices[at])
        return summed(terms)

    def cut_off(self, values: np.ndarray) -> bool:
        """Forbid a solution's record and no other; False where numbers are too fine for that."""
        differences = []
        for position, pieces in enumerate(self.pieces):
            picked = np.argmax(values[pieces.picks])
            differences += np.delete(pieces.picks, picked).tolist()
            if pieces.first[picked] < pieces.last[picked]:
                number = self.numbers.get(position)
                if number is None or not number.stepped:
                    return False
                at, far = np.round(values[number.variable]), self.high[number.variable] + 1
                more, less = self.add_binaries(2)
                self.add_row([number.variable, more], [1.0, -(at + 1)], low=0.0)
                self.add_row([number.variable, less], [1.0, far - at], high=far - 1)
                differences += [more, less]
        self.add_row(differences, low=1.0)
        return True

    def _stretches(
        self, at: int, thresholds: np.ndarray, cuts: np.ndarray, tens: float
    ) -> tuple[np.ndarray, np.ndarray]:
        region, own = self.region, self.origin[at]
        options = slice(*region.space.starts[at : at + 2])
        points = region.space.value[options][region.options[0, options]]
        low, high = region.low[0, at], region.high[0, at]
        if low >= high:
            return (np.append(points, [low][: int(low == high)]),) * 2
        cuts = np.union1d(thresholds, cuts)
        cuts = cuts[(low < cuts) & (cuts <= high)]
        first = rounded_up(np.append(low, cuts), tens)
        last = rounded_down(np.append(np.nextafter(cuts, -np.inf), high), tens)
        first, last = first[first <= last], last[first <= last]
        apart = self.reach.max_features is not None or rounded_up(own, tens) != own
        if low <= own <= high and apart and not ((first == own) & (last == own)).any():
            points = np.append(points, own)
        return np.append(first, points), np.append(last, points)

    def _add_definition(self, definition: Definition) -> None:
        """A derived feature is its formula, but for rounding, if that holds all over the region."""
        region, row, at = self.region, self.row, definition.position
        if not definition.applies(region)[1][0] or region.gap[0, at]:
            return
        scale, shift = definition.scale[row], definition.shift[row]
        ends = [sign * 10.0**-definition.decimals / 2 for sign in (-1, 1)]
        if region.home[0, definition.inputs].all() and definition.met[row]:
            ends.append(self.origin[at] - scale * definition.before[row] - shift)
        with suppress(NotEnclosed):
            worked = relaxed(self, definition.expression, self.value) * scale + shift
            off = self.value(self.grid.schema.names[at]) - worked
            off.require(self, np.nanmin(ends), np.nanmax(ends))

    def _add_formula(self, formula: Formula) -> None:
        tolerance = enclosure(self.region, formula.tolerance)
        if (
            applies(self.region, formula.when, formula.operands)[1][0]
            and not tolerance.partial.any()
        ):
            limit = float(tolerance.high.max())
            self.add_residual(formula.expression, -limit if formula.op == "=" else -math.inf, limit)

    def _add_ties(self) -> None:
        schema = self.grid.schema
        for weights, limit in zip(*self.reach.ties, strict=True) if self.reach.ties else ():
            used = np.flatnonzero((weights != 0) & ~np.isnan(self.origin))
            with suppress(NotEnclosed):
                if not schema.categorical[used].any():
                    terms = (
                        (self.value(schema.names[at]) - self.rests[at]) * weights[at] for at in used
                    )
                    summed(terms).require(self, high=limit, room=SUM_ROOM)


@dataclass(eq=False)
class Solver:
    """Works on one row's branches for one rival. It changes nothing in the search."""

    search: RegionSearch
    allowance: float
    """The work that it may do."""
    deadline: float
    progress: Progress
    work: float = 0.0

    def settle(self, branches: Branches) -> Verdict:
        stack, status = [branches], ProofStatus.PROVEN
        while stack:
            branches = stack.pop()
            verdict, record, blamed = self._decide(branches)
            if verdict in (ProofStatus.BROKEN, None):
                return verdict, record
            if verdict == ProofStatus.UNDECIDED:
                halves = None if blamed is None else self.halves(branches, blamed, record)
                stack += halves or []
                status = ProofStatus.UNDECIDED if halves is None else status
        return status, None

    def attempt(self, branches: Branches, most_steps: int) -> tuple[Attempt, Formulation] | None:
        search, rival, against = self.search, int(branches.rivals[0]), int(branches.against[0])
        self.work += PROGRAMME_BY_FEATURE * len(search.space.schema)
        self.work += len(branches) * search.region_work / 2
        if (model := search.bounder.formulation(branches.regions, rival, against)) is None:
            return None
        return Attempt(search.narrower, branches.regions.hull(), model, rival, most_steps), model

    def solve(self, attempt: Attempt, objective: Affine, **options: object) -> Solution:
        """Minimise, with as much work as is left."""
        work, seconds = self.allowance - self.work, self.deadline - time.monotonic()
        if work < 3 * attempt.root_work or seconds <= 0:
            return Solution(None, -math.inf, finished=False)
        variables, costs = list(objective.weights), list(objective.weights.values())
        options = {**OPTIONS, **options}
        found = attempt.solve(variables, costs, seconds, None, self.progress, work, **options)
        self.work += found.work + self.search.round_work / 2
        return replace(found, bound=found.bound + objective.constant)

    def halves(
        self, branches: Branches, blamed: np.ndarray, record: np.ndarray | None
    ) -> list[Branches] | None:
        """What is left of the branches on each side of one cut; None if none can be made."""
        search, hull, count = self.search, branches.regions.hull(), len(branches)
        records = hull.nearest() if record is None else record[None]
        *split, found = widest(search.narrower, hull, blamed, records)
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
        """The verdict on the branches' hull, the last record tried, and where the programme is
        too loose to tell, [1, feature] what is to blame."""
        arena, regions = self.search.arena.take(branches.rows[:1]), branches.regions
        if self.work >= self.allowance or time.monotonic() >= self.deadline:
            return None, None, None
        if (made := self.attempt(branches, FEW_STEPS)) is None:
            return (
                ProofStatus.UNDECIDED,
                None,
                (regions.high - regions.low).max(axis=0)[None] > 1e12,
            )
        for tries in range(MOST_CUTS):
            attempt, model = made
            hasty = {} if tries else {"mip_max_improving_sols": 1}
            outcome = self.solve(attempt, Affine.of(attempt, [attempt.lead], -1.0), **hasty)
            if outcome.values is None:
                return ProofStatus.PROVEN if outcome.infeasible else None, None, None
            wanted = attempt.decode(outcome.values)[None]
            followed = arena.reach.follow(wanted)
            for record in (followed, arena.reach.settle(followed)):
                if arena.succeeds(record)[0]:
                    return ProofStatus.BROKEN, record[0], None
            blamed = blame(arena, wanted, followed)
            if not arena.fooled(arena.model.predict(wanted))[0] and model.cut_off(
                attempt, wanted[0]
            ):
                continue
            if not tries and not (blamed & self.search.narrower.curved).any():
                made = self.attempt(branches, MOST_STEPS) or made
            elif blamed.any() or not attempt.cut_off(outcome.values):
                return ProofStatus.UNDECIDED, wanted[0], blamed | ~blamed.any()
        return ProofStatus.UNDECIDED, None, None
