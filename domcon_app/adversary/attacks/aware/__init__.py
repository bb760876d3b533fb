"""The rule-aware attack: a search that never leaves the records that the rules accept."""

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
            search.take_in(self.decided)
        for _ in search.rounds():
            yield search.records()
