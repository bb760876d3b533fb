"""The rule-aware attack in one call, for code that attacks again under other conditions."""

from collections.abc import Sequence

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.common.progress import Progress, part, quiet


def break_rows(
    arena: Arena,
    progress: Progress = quiet,
    effort: float = 1.0,
    hints: Sequence[np.ndarray] = (),
    sparing: np.ndarray | bool = False,
    exact_first: bool = True,
) -> tuple[np.ndarray, np.ndarray]:
    """Which standing rows were broken, and each row's winning record or else its best try.

    `effort` multiplies the work that may be done. A hint holds a record for each row to start
    from, valid or not. Broken rows flagged in `sparing` keep only the changes they need.
    With `exact_first`, where an exact method is the quicker, only the rows it leaves are searched.
    """
    # Imported here, so that saved results can be shown without torch.
    from domcon_app.adversary.attacks.aware.search import AwareSearch
    from domcon_app.adversary.attacks.aware.tuning import TUNING
    from domcon_app.adversary.proof import prove, proves_first

    if not len(arena):
        return np.zeros(0, dtype=bool), arena.rows.copy()
    search = AwareSearch(arena.binding, progress, effort)
    # Budgets that differ by row come from the search for the cheapest record, which has its own
    # exact step.
    by_row = isinstance(arena.reach.max_cost, np.ndarray)
    if exact_first and proves_first(arena.model) and not by_row:
        known = (arena.standing, hints[0]) if hints else None
        work = TUNING.proof_work * max(effort, TUNING.least_proof_effort)
        search.use_proof(prove(arena, known, progress=part(progress, 0, 0), work=work))
    for _ in search.rounds(hints):
        pass
    records = search.records(sparing)
    return arena.standing & arena.succeeds(records), records
