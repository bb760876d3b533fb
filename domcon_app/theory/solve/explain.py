"""Why a row was repaired as it was, or why it could not be."""

from dataclasses import dataclass, replace

import numpy as np

from domcon_app.common.progress import Progress, quiet
from domcon_app.theory.grid import Grid
from domcon_app.theory.reach import Reach, changed
from domcon_app.theory.rule import Rule
from domcon_app.theory.solve.conflict import Question, locked_formula, minimal_subset
from domcon_app.theory.solve.domains import keeping
from domcon_app.theory.solve.search import Rules

NODES = 20_000


@dataclass(frozen=True)
class RepairChange:
    feature: str
    before: float
    after: float
    """Both as the schema codes them; `Feature.text` words them."""
    rules: tuple[Rule, ...]
    """Those that would be broken if this change alone were taken back. There is none for a
    return to the original row that only makes room under a limit on the changes."""


@dataclass(frozen=True)
class Explanation:
    """Empty for a row that was valid, and for one with a repair that was not found."""

    changes: tuple[RepairChange, ...] = ()
    conflict: tuple[Rule, ...] = ()
    """Rules that cannot all hold. None of them can be left out."""
    locks: tuple[str, ...] = ()
    """The features that cannot move, or not far enough, to end the conflict."""
    limited: bool = False
    """The limit on how many features or categories may change is part of the conflict."""


def explain(
    grid: Grid,
    proposal: np.ndarray,
    record: np.ndarray,
    reach: Reach,
    freed: np.ndarray | None = None,
    progress: Progress = quiet,
) -> Explanation:
    """One row: `record` is what a projection made of `proposal`, and `reach` has that row alone.
    After DPLL, pass what it `freed`, since the other features were locks too."""
    if grid.valid(record[None])[0]:
        return Explanation(changes=_changes(grid, proposal, record))
    stuck = ~reach.movable[0] & ~changed(reach.origin[0], proposal)
    if formula := locked_formula(grid, proposal, stuck):
        return Explanation((), (formula,), formula.features)
    rules, anywhere = Rules(grid.plain), Reach.anywhere(grid.schema, reach.origin)
    (row,), (unlocked,) = (rules.rows(proposal[None], own) for own in (reach, anywhere))
    fixed = {} if freed is None else keeping(row, ~freed)
    question = Question(rules, row, reach, fixed, progress=progress)
    found = question.decide(rules.every, NODES)
    if not found.impossible:
        return Explanation()
    conflict = question.reasons(found)
    limited = not replace(question, reach=anywhere).decide(conflict).impossible

    def impossible(locks: list[int]) -> bool:
        options = [row[at] if at in locks else own for at, own in enumerate(unlocked)]
        given = {at: kept for at, kept in fixed.items() if at in locks}
        asked = Question(rules, options, reach if limited else anywhere, given, progress=progress)
        return asked.decide(conflict).impossible

    locks = tuple(grid.schema.names[at] for at in minimal_subset(range(len(row)), impossible))
    return Explanation((), rules.listed(conflict), locks, limited)


def _changes(grid: Grid, proposal: np.ndarray, record: np.ndarray) -> tuple[RepairChange, ...]:
    moved = np.flatnonzero(changed(proposal, record))
    undone = np.tile(record, (len(moved), 1))
    undone[np.arange(len(moved)), moved] = proposal[moved]
    return tuple(
        RepairChange(
            grid.schema.names[at],
            float(proposal[at]),
            float(record[at]),
            tuple(grid.rules[number] for number in np.flatnonzero(broken)),
        )
        for at, broken in zip(moved, grid.broken(undone), strict=True)
        if broken.any() or not grid.derived.mask[at]
    )
