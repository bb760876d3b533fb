"""The projection that an attack's settings ask for."""

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.results import AttackSettings
from domcon_app.common.progress import Progress
from domcon_app.theory.reach import changed
from domcon_app.theory.solve.dpll import project_dpll
from domcon_app.theory.solve.nearest import repair
from domcon_app.theory.solve.result import Projection, Status

# The search nodes that a repair may spend on a row. An attack repairs every row at every step.
EFFORT = 30


def project(
    arena: Arena, settings: AttackSettings, records: np.ndarray, progress: Progress
) -> Projection:
    """Make derived features follow, and then repair the rules that are still broken."""
    result = arena.reach.snap(records) if arena.reach.derived else records.copy()
    if settings.projector == "dpll":
        status, freed = np.zeros(len(records), np.int8), np.zeros(records.shape, dtype=bool)
        for at, some in arena.by_rules():
            own = project_dpll(
                some.theory, some.grid, result[at], some.reach, settings.phi, progress
            )
            result[at], status[at], freed[at] = own.records, own.status, own.freed
    else:
        own = repair(arena.grid, result, arena.reach, progress, EFFORT, arena.waived)
        result, status, freed = own.records, own.status, own.freed
    status[(status == Status.VALID) & changed(records, result).any(axis=1)] = Status.PROJECTED
    result = np.where((status > Status.PROJECTED)[:, None], records, result)
    return Projection(result, status, freed | changed(records, result))


def project_again(
    arena: Arena,
    settings: AttackSettings,
    records: np.ndarray,
    before: np.ndarray,
    mended: np.ndarray,
    progress: Progress,
) -> Projection:
    """Project invalid records. A step ago they were `before`, whose projection was `mended`.

    A record that still breaks every rule that it broke then needs about as many changes, so the
    same repair stands if it is still valid. DPLL chooses its features afresh, as published.
    """
    if settings.projector == "dpll":
        return project(arena, settings, records, progress)
    grid, result = arena.grid, np.where(changed(before, mended), mended, records)
    stands = arena.valid_within_reach(result)
    stands[stands] = (grid.broken(records[stands]) >= grid.broken(before[stands])).all(axis=1)
    status = np.full(len(records), Status.PROJECTED, dtype=np.int8)
    if (rest := np.flatnonzero(~stands)).size:
        afresh = project(arena.take(rest), settings, records[rest], progress)
        result[rest], status[rest] = afresh.records, afresh.status
    return Projection(result, status, changed(records, result))
