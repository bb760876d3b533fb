"""The rule-aware attack in one call, for code that attacks again under other conditions."""

from collections.abc import Sequence

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.common.progress import Progress, quiet


def break_rows(
    arena: Arena,
    progress: Progress = quiet,
    effort: float = 1.0,
    hints: Sequence[np.ndarray] = (),
    sparing: np.ndarray | bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """Which standing rows were broken, and each row's winning record or else its best try.

    `effort` multiplies the work that may be done. A hint holds a record for each row to start
    from, valid or not. The winners among `sparing` keep only the changes that they need.
    """
    # Imported here, so that saved results can be shown without torch.
    from domcon_app.adversary.attacks.aware.search import AwareSearch

    if not len(arena):
        return np.zeros(0, dtype=bool), arena.rows.copy()
    search = AwareSearch(arena.binding, progress, effort)
    for _ in search.rounds(hints):
        pass
    records = search.records(sparing)
    return arena.standing & arena.succeeds(records), records
