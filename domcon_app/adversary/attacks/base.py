"""What an attack is: a small frozen settings object that proposes, and never judges."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.results import AttackSettings
from domcon_app.common.progress import Progress


class Attack(ABC):
    @abstractmethod
    def propose(
        self, arena: Arena, settings: AttackSettings, progress: Progress
    ) -> Iterator[np.ndarray]:
        """For each iteration, all the arena's rows as the attack would send them.

        They are in real units with whole categories, but need not be rounded or valid. The
        caller only reads them, and is done with them when it asks for the next.
        """
