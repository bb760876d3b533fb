"""Deciding whether any valid record exists, and which few rules show that none does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from domcon_app.common.progress import Progress, quiet
from domcon_app.theory.grid import Grid
from domcon_app.theory.reach import Reach
from domcon_app.theory.rule import Formula
from domcon_app.theory.solve.domains import Options, members
from domcon_app.theory.solve.relation_repair import RelationRepair
from domcon_app.theory.solve.search import RepairSearch, Rules, SearchResult

Item = TypeVar("Item")

NODES = 400


def minimal_subset(items: Sequence[Item], enough: Callable[[list[Item]], bool]) -> list[Item]:
    """Some of `items`, which are enough, such that none can be left out. Earlier ones are
    preferred. This is QuickXplain, which finds a few among many in few tries."""

    def needed(kept: list[Item], among: list[Item]) -> list[Item]:
        if not among or enough(kept):
            return []
        if len(among) == 1:
            return among
        first, second = among[: len(among) // 2], among[len(among) // 2 :]
        second = needed(kept + first, second)
        return needed(kept + second, first) + second

    return needed([], list(items))


def locked_formula(grid: Grid, record: np.ndarray, locked: np.ndarray) -> Formula | None:
    """A formula that the record breaks, all of whose features are flagged as `locked`."""
    for formula in grid.formulas:
        stuck = locked[list(map(grid.schema.index, formula.features))].all()
        if stuck and formula.broken(grid.schema, record[None])[0]:
            return formula
    return None


@dataclass(frozen=True, eq=False)
class Question:
    """Is there a record, among one row's options, that keeps a set of rules?"""

    rules: Rules
    row: list[Options]
    reach: Reach
    given: dict[int, int] = field(default_factory=dict)
    """By feature, the options it must keep to."""
    demands: dict[int, RelationRepair] = field(default_factory=dict)
    """By number, relations restated. They hold whichever rules are asked about."""
    progress: Progress = quiet

    def decide(self, active: int, nodes: int = NODES) -> SearchResult:
        self.progress(0.0, "Searching")
        demanded = sum(1 << number for number in self.demands)
        search = RepairSearch(self.rules, self.row, self.reach, active | demanded, self.demands)
        found = search.run(nodes, given=self.given, any_record=True, progress=self.progress)
        if not found.finished and self._infeasible(search):
            return SearchResult(None, True, active)
        return SearchResult(found.record, found.finished, found.used & active)

    def reasons(self, found: SearchResult) -> int:
        """Of the rules that a search used to find no record, a set with none to spare."""
        needed = minimal_subset(
            [1 << number for number in members(found.used)],
            lambda some: self.decide(sum(some)).impossible,
        )
        return sum(needed)

    def _infeasible(self, search: RepairSearch) -> bool:
        """The linear relations have no solution even in real numbers. Branching cannot show that
        for a cycle such as a <= b <= c < a, which it would follow upwards for ever."""
        node, numbers = search.narrowed(self.given), search.active & ~search.boxes
        if node is None or not numbers:
            return node is None
        from domcon_app.theory.solve.program import Program  # HiGHS is slow to load.

        program, variables = Program(), dict[int, int]()
        for relation in map(search.relations.__getitem__, members(numbers)):
            if relation.linear and relation.gap(node, self.row) is None:
                for feature in relation.features:
                    if feature not in variables:
                        hull = self.row[feature].hull(node[feature])
                        (variables[feature],) = program.add_variables(*hull)
                program.add_row([variables[at] for at in relation.features], *relation.as_row())
        return bool(variables) and program.solve(progress=self.progress).infeasible
