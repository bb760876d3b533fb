"""Nearest repair: the valid record with the fewest features changed, then the least distance."""

from functools import partial

import numpy as np

from domcon_app.common.progress import Progress, part, quiet
from domcon_app.theory.grid import Grid
from domcon_app.theory.reach import Reach, changed
from domcon_app.theory.solve.descent import descend
from domcon_app.theory.solve.domains import CHANGE, UNIT, keeping
from domcon_app.theory.solve.formula_repair import FormulaRepair
from domcon_app.theory.solve.result import Projection, Status, statuses
from domcon_app.theory.solve.search import UNBOUNDED, RepairSearch, Rules, SearchResult
from domcon_app.theory.solve.stretches import blocks, distance

# At full effort, a row that needs more nodes than this goes to the solver.
SEARCH_NODES = 3000
# A node takes time for every feature, so a table wider than this gets fewer.
USUAL_WIDTH = 50


def repair(
    grid: Grid,
    proposals: np.ndarray,
    reach: Reach,
    progress: Progress = quiet,
    effort: int | None = None,
    waived: np.ndarray | None = None,
) -> Projection:
    """Repair proposals that are real records within reach.

    `effort` is the most search nodes a row, after which the best valid record so far stands.
    With 0 there is only the quick pass over all rows; with None the answer is exact, unless
    formulas bear on the row. `waived` is [row, rule]: the rule does not bind that row.
    """
    records = np.array(proposals, dtype=float)
    status = np.full(len(records), Status.VALID, dtype=np.int8)
    if waived is None:
        waived = np.broadcast_to(False, (len(records), len(grid.rules)))
    fine = grid.valid(records, waived)
    if grid.plain is not grid and reach.derived:
        fine &= reach.contains(records)
    for rows, report in blocks(grid, np.flatnonzero(~fine), progress):
        block = grid, records[rows], reach.take(rows), waived[rows]
        if grid.plain is grid:
            records[rows], status[rows] = _repair_block(*block, effort, report)
        else:
            search = partial(repair, grid.plain, progress=_steady(report, 0.5), effort=effort)
            records[rows], status[rows] = FormulaRepair(*block, search).run(thorough=effort != 0)
    return Projection(records, status, changed(proposals, records))


def _repair_block(
    grid: Grid,
    proposals: np.ndarray,
    reach: Reach,
    waived: np.ndarray,
    effort: int | None,
    progress: Progress,
) -> tuple[np.ndarray, np.ndarray]:
    share = 1.0 if effort == 0 else 0.1
    records = descend(grid, proposals, reach, waived, part(progress, 0.0, share))
    valid = grid.valid(records, waived) & reach.contains(records)
    impossible = np.zeros(len(records), dtype=bool)
    nodes = _nodes(grid, changed(proposals, records).sum(axis=1), valid, effort)
    if (rows := np.flatnonzero(nodes >= 0)).size:
        rules, costs = Rules(grid), _costs(grid, proposals[rows], records[rows])
        for at, options in enumerate(rules.rows(proposals[rows], reach.take(rows))):
            row, report = rows[at], _steady(progress, share + (1 - share) * at / len(rows))
            report(0.0, "")
            cost = costs[at] if valid[row] else UNBOUNDED
            search = RepairSearch(rules, options, reach, rules.without(waived[row]))
            found = search.run(nodes[row], cost, progress=report)
            if found.record is not None:
                records[row], valid[row] = found.record, True
            if effort is None and not found.finished:
                best = records[row] if valid[row] else None
                found = _solve(
                    search, waived[row], proposals[row], reach.take(rows[[at]]), best, report
                )
                if found.record is not None:
                    records[row], valid[row] = found.record, True
            impossible[row] = found.finished and not valid[row]
        valid &= grid.valid(records, waived) & reach.contains(records)
    return np.where(valid[:, None], records, proposals), statuses(valid, impossible)


def _nodes(grid: Grid, changes: np.ndarray, valid: np.ndarray, effort: int | None) -> np.ndarray:
    """[row]: the nodes that its search may take after the quick pass; -1 for no search."""
    most = SEARCH_NODES if effort is None else effort
    scaled = most * USUAL_WIDTH // max(USUAL_WIDTH, len(grid.axes))
    # One change is the least there can be, and the quick pass has tried them all.
    settled = valid & (changes == 1) & _tries_all(grid)
    if effort is None:
        return np.where(settled, -1, scaled)
    # A search takes about two nodes a change to reach its first record.
    settled |= valid & (2 * changes > scaled)
    return np.where(settled | (effort == 0), -1, np.where(valid, scaled, most))


def _steady(progress: Progress, done: float) -> Progress:
    return lambda _done, _message: progress(done, "Repairing")


def _tries_all(grid: Grid) -> bool:
    """The quick pass takes a relation to be a straight line in each feature; a square is not."""
    return not any(
        name in relation.expression.derivative(name).features
        for relation in grid.relations
        for name in relation.features
        if not relation.linear
    )


def _costs(grid: Grid, proposals: np.ndarray, records: np.ndarray) -> list[int]:
    counts = changed(proposals, records).sum(axis=1).tolist()
    lengths = np.zeros(len(records))
    for position, feature in enumerate(grid.schema.features):
        lengths += distance(feature, proposals[:, position], records[:, position])
    pairs = zip(counts, np.minimum(lengths, 1e290).tolist(), strict=True)
    return [count * CHANGE + int(length * UNIT) for count, length in pairs]


def _solve(
    search: RepairSearch,
    waived: np.ndarray,
    proposal: np.ndarray,
    reach: Reach,
    best: np.ndarray | None,
    progress: Progress,
) -> SearchResult:
    """A record that beats `best`, from the solver. Its own may be off by a rounding or a relaxed
    product, so the search then goes over the features that it changed."""
    from domcon_app.theory.solve.solver import solve_nearest  # HiGHS is slow to load.

    rules, options, grid = search.rules, search.row, search.rules.grid.without(waived)
    record, finished = solve_nearest(grid, proposal, reach, progress)
    if record is None:
        return SearchResult(None, finished, rules.every)
    known = [] if best is None else [best]
    if grid.valid(record[None])[0] and reach.contains(record[None])[0]:
        known.append(record)
    costs = _costs(grid, np.tile(proposal, (len(known), 1)), np.reshape(known, (-1, len(proposal))))
    kept = keeping(options, ~changed(proposal, record))
    cost = min(costs, default=UNBOUNDED)
    found = search.run(SEARCH_NODES // 4, cost, kept, progress=progress)
    if found.record is None and known:
        return SearchResult(known[costs.index(cost)], False, rules.every)
    return SearchResult(found.record, False, rules.every)
