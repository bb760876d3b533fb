"""Nearest repair of one row by HiGHS, for the rows that the search does not settle."""

import numpy as np

from domcon_app.common.progress import Progress
from domcon_app.theory.grid import Grid
from domcon_app.theory.reach import Reach
from domcon_app.theory.solve.milp import RowProgram
from domcon_app.theory.solve.stretches import anchor, distance

SOLVER_NODES = 20_000


def solve_nearest(
    grid: Grid, proposal: np.ndarray, reach: Reach, progress: Progress
) -> tuple[np.ndarray | None, bool]:
    """The programme's nearest record, still to be checked, and whether the solver finished."""
    program = RowProgram(grid, reach, proposal=proposal)
    keeps = np.concatenate(
        [own.at(cell) for own, cell in zip(program.pieces, proposal, strict=True)]
    )
    fewest = program.solve(keeps, -1.0, nodes=SOLVER_NODES, progress=progress)
    if fewest.values is None:
        return None, fewest.finished
    program.add_row(keeps, low=np.round(fewest.values[keeps]).sum())
    related = {name for relation in grid.relations for name in relation.features}
    variables, costs, starts = [], [], {}
    for position, (feature, own) in enumerate(
        zip(grid.schema.features, program.pieces, strict=True)
    ):
        # A piece costs its nearest point, and a number that a relation moves further, the rest.
        start = anchor(feature, proposal[position])
        lengths = distance(feature, proposal[position], np.clip(start, own.first, own.last))
        if feature.name in related:
            number = program.numbers[position]
            (length,) = program.add_variables(0.0, np.inf)
            program.add_row([length, *own.picks], [1.0, *-lengths], low=0.0)
            for sign in (1.0, -1.0):
                slope, level = number.unit / feature.span, (number.offset - start) / feature.span
                program.add_row([length, number.variable], [1.0, -sign * slope], low=sign * level)
            variables.append(length)
            costs.append(1.0)
        else:
            variables += own.picks.tolist()
            costs += lengths.tolist()
            if not feature.categorical:
                number = program.numbers[position]
                starts[number.variable] = (start - number.offset) / number.unit
    nearest = program.solve(variables, costs, nodes=SOLVER_NODES, progress=progress)
    values = fewest.values if nearest.values is None else nearest.values
    values[list(starts)] = list(starts.values())
    return program.decode(values), fewest.finished and nearest.finished
