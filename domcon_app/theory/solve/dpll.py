"""The projection of Sheatsley et al.: free the features that satisfy fewest clauses, run DPLL."""

import numpy as np

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, part, quiet
from domcon_app.data.schema import Schema
from domcon_app.theory.grid import Axis, Grid, pack
from domcon_app.theory.reach import Reach, changed
from domcon_app.theory.rule import Literal
from domcon_app.theory.solve.domains import bit_sets, keeping
from domcon_app.theory.solve.result import Projection, Status
from domcon_app.theory.solve.satisfy import Variable, satisfy
from domcon_app.theory.solve.search import RepairSearch, Rules
from domcon_app.theory.solve.stretches import anchor, barred, blocks, recorded, stretches
from domcon_app.theory.theory import Clauses, Theory

SEARCH_NODES = 500


def clause_satisfaction(theory: Theory, schema: Schema, records: np.ndarray) -> np.ndarray:
    """[row, feature]: how many clauses the value satisfies. These are Valiant's before folding,
    or else the enforced rules, where a relation that holds counts for each of its features."""
    return _satisfied(theory, Grid(() if theory.clauses else theory.enforced, schema), records)


def project_dpll(
    theory: Theory,
    grid: Grid,
    records: np.ndarray,
    reach: Reach,
    phi: float,
    progress: Progress = quiet,
) -> Projection:
    """Project real records within reach, changing at most the share `phi` of their features."""
    if not 0 < phi <= 1:
        raise DomconError("The share of features that DPLL may change must be above 0, at most 1.")
    if grid.plain is not grid:
        # DPLL knows no formulas. They follow, and a record that still breaks one is given up.
        plain = project_dpll(theory, grid.plain, reach.follow(records), reach, phi, progress)
        followed = reach.follow(plain.records)
        valid = grid.valid(followed) & reach.contains(followed)
        moved = changed(records, followed).any(axis=1)
        status = np.where(valid, np.where(moved, Status.PROJECTED, Status.VALID), Status.GAVE_UP)
        return Projection(np.where(valid[:, None], followed, records), status, plain.freed)
    records = np.array(records, dtype=float)
    status = np.full(len(records), Status.VALID, dtype=np.int8)
    freed = np.zeros(records.shape, dtype=bool)
    for rows, report in blocks(grid, np.flatnonzero(~grid.valid(records)), progress):
        own = reach.take(rows)
        freed[rows] = _freed(theory, grid, records[rows], own, phi)
        records[rows], status[rows] = _project(grid, records[rows], own, freed[rows], report)
    return Projection(records, status, freed)


def _clauses_satisfied(clauses: Clauses, schema: Schema, records: np.ndarray) -> np.ndarray:
    by_feature: dict[str, dict[Literal, int]] = {}
    for side, count in clauses.satisfied:
        by_feature.setdefault(side.feature, {})[side] = count
    counts = np.zeros(records.shape, dtype=np.int64)
    for name, own in by_feature.items():
        axis, position = Axis.of(schema[name], dict(enumerate(own)), len(own)), schema.index(name)
        by_cell = axis.inside @ np.array([*own.values()])
        counts[:, position] = by_cell[axis.cells(records[:, position])]
    return counts


def _satisfied(theory: Theory, grid: Grid, records: np.ndarray) -> np.ndarray:
    if theory.clauses is not None:
        return _clauses_satisfied(theory.clauses, grid.schema, records)
    counts = np.zeros(records.shape, dtype=np.int64)
    for position, axis in enumerate(grid.axes):
        counts[:, position] = (~axis.inside).sum(axis=1)[axis.cells(records[:, position])]
    for relation in grid.relations:
        holds = ~relation.broken(grid.schema, records)
        counts[:, list(map(grid.schema.index, relation.features))] += holds[:, None]
    return counts


def _freed(theory: Theory, grid: Grid, records: np.ndarray, reach: Reach, phi: float) -> np.ndarray:
    """[row, feature]: the movable features whose values satisfy fewest clauses.

    Before that count come a value that breaks its feature's own rule, as one in no bin does in the
    paper, and then a feature in more broken clauses. Valiant's all name every feature.
    """
    schema = grid.schema
    names = grid.members.astype(np.float32)
    broken, single = grid.broken(records).astype(np.float32), names.sum(axis=1) == 1
    misplaced, blamed = broken[:, single] @ names[single] > 0, broken @ names
    counts = _satisfied(theory, grid, records)
    if theory.clauses is not None:
        in_clauses = {side.feature for side, _ in theory.clauses.satisfied}
        blamed = np.maximum(np.sign(blamed), [name in in_clauses for name in schema.names])
    named = np.broadcast_to(names.any(axis=0), records.shape)
    order = np.lexsort((counts, ~named, -blamed, ~misplaced, ~reach.movable), axis=1)
    varying = sum(not feature.constant or feature.has_missing for feature in schema.features)
    freed = np.zeros(records.shape, dtype=bool)
    # The margin keeps 0.29 of 100 features from being rounded down to 28.
    np.put_along_axis(freed, order[:, : max(1, int(phi * varying + 1e-9))], True, axis=1)
    return freed & reach.movable


class _Free:
    """One feature in the rows that free it: the value that stands for each of its cells."""

    def __init__(
        self, axis: Axis, position: int, rows: np.ndarray, column: np.ndarray, reach: Reach
    ) -> None:
        self.rows, self.fails = rows, bit_sets(axis.inside)
        feature, every = recorded(axis), np.arange(len(rows))
        first, last = stretches(axis, reach, position, rows)
        start = np.round(anchor(feature, column), feature.decimals)[:, None]
        gap = (0, 0), (0, 1)
        self.values = np.pad(np.minimum(np.maximum(start, first), last), gap) + 0.0
        self.allowed = np.pad(first <= last, gap)
        for point, always in ((reach.origin[rows, position], False), (column, True)):
            cells = axis.cells(point)
            taken = ~barred(axis, point) & (always | ~self.allowed[every, cells])
            at = every[taken], cells[taken]
            self.values[at], self.allowed[at] = point[taken], True

    def variable(self, row: int, cell: int) -> Variable:
        """The cells nearest the row's own come first."""
        cells = np.flatnonzero(self.allowed[self.rows.searchsorted(row)]).tolist()
        return Variable(tuple(sorted(cells, key=lambda other: abs(other - cell))), self.fails)


def _project(
    grid: Grid, proposals: np.ndarray, reach: Reach, freed: np.ndarray, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    records, status = _satisfy_boxes(grid, proposals, reach, freed, part(progress, 0, 0.5))
    # No clause speaks of relations or of a limit on the changes; the general search does.
    unsure = (status == Status.PROJECTED) & ~(grid.valid(records) & reach.contains(records))
    rows = np.flatnonzero(unsure)
    if rows.size:
        rules = Rules(grid)
        for at, options in enumerate(rules.rows(proposals[rows], reach.take(rows))):
            progress(0.5 + 0.5 * at / len(rows), "Projecting")
            row = rows[at]
            search = RepairSearch(rules, options, reach)
            found = search.run(SEARCH_NODES, given=keeping(options, ~freed[row]), any_record=True)
            if found.record is None:
                status[row] = Status.IMPOSSIBLE if found.finished else Status.GAVE_UP
            else:
                records[row] = found.record
    return np.where((status == Status.PROJECTED)[:, None], records, proposals), status


def _satisfy_boxes(
    grid: Grid, proposals: np.ndarray, reach: Reach, freed: np.ndarray, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """Rows that pose the same problem, in cells, share one search."""
    count = len(proposals)
    left = np.tile(pack(np.ones(len(grid.boxes), dtype=bool)), (count, 1))
    cells = np.full(proposals.shape, -1, dtype=np.int32)
    free, keys = {}, [cells.view(np.uint8), left.view(np.uint8)]
    for position, axis in enumerate(grid.axes):
        column, rows = proposals[:, position], np.flatnonzero(freed[:, position])
        own = axis.cells(column)
        cells[rows, position] = own[rows]
        own[rows] = len(axis)
        left &= pack(np.vstack([axis.inside, np.ones(len(grid.boxes), dtype=bool)]))[own]
        if rows.size:
            free[position] = _Free(axis, position, rows, column[rows], reach)
            keys.append(np.zeros((count, -(-len(axis) // 8)), dtype=np.uint8))
            keys[-1][rows] = np.packbits(free[position].allowed, axis=1)
    problems: dict[bytes, int] = {}
    packed = np.hstack(keys)
    texts = packed.view(f"V{packed.shape[1]}").ravel().tolist()
    twin = np.array([problems.setdefault(text, row) for row, text in enumerate(texts)])
    status = np.full(count, Status.PROJECTED, dtype=np.int8)
    for row in problems.values():
        progress(row / count, "Projecting")
        positions = np.flatnonzero(freed[row]).tolist()
        variables = [free[one].variable(row, int(cells[row, one])) for one in positions]
        found = satisfy(int.from_bytes(left[row].tobytes(), "little"), variables)
        if found.cells is None:
            status[row] = Status.IMPOSSIBLE if found.finished else Status.GAVE_UP
        else:
            cells[row, positions] = found.cells
    records, status = proposals.copy(), status[twin]
    for position, one in free.items():
        solved = np.flatnonzero(status[one.rows] == Status.PROJECTED)
        rows = one.rows[solved]
        records[rows, position] = one.values[solved, cells[twin[rows], position]]
    return records, status
