"""The projection that an attack's settings ask for. Only that one's solver is imported."""

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.results import AttackSettings
from domcon_app.common.progress import Progress
from domcon_app.theory.projection.result import Projection


def project(
    arena: Arena, settings: AttackSettings, records: np.ndarray, progress: Progress
) -> Projection:
    if settings.projector == "dpll":
        from domcon_app.theory.projection.dpll import project_dpll

        return project_dpll(arena.theory, arena.grid, records, arena.reach, settings.phi, progress)
    from domcon_app.theory.projection.nearest import repair

    return repair(arena.grid, records, arena.reach, progress)
