"""The rule-aware attack: a search that never leaves the records that the rules accept.

`survey` tries one-feature changes. Then, round after round (`search`), tries set out from varied
records (`starts`) and go uphill (`climb`), with each move made valid again (`mend`). Last, winning
records lose the changes that they do not need (`sparsify`). The words used here:

- A walker is one try: a record that is moved step by step. Many move at once, as rows of an array,
  and `who` is always an array of their positions in it.
- A margin is how far a wrong class, the rival, leads the true one. Above 0 the model is fooled.
- A row stands until a valid record fools the model. From then on it is broken.
- A valid record also lies within reach: the threat lets the attacker make it from its row.
- The numbers passed to `budget.spend` estimate microseconds of work.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.attacks.aware.search import AwareSearch
from domcon_app.adversary.attacks.base import Attack
from domcon_app.adversary.results import AttackSettings, Proof
from domcon_app.common.progress import Progress


@dataclass(frozen=True)
class Aware(Attack):
    decided: Proof | None = None
    """What an exact method has found out about the same rows."""

    def propose(
        self, arena: Arena, settings: AttackSettings, progress: Progress
    ) -> Iterator[np.ndarray]:
        search = AwareSearch(arena, progress)
        if self.decided is not None:
            search.use_proof(self.decided)
        for _ in search.rounds():
            yield search.records()
