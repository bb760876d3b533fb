"""How much a proof may do: an amount of work that is counted, or a time on the clock."""

import math
import time
from dataclasses import dataclass, field

# Work is counted in seconds' worth on an ordinary core, from these prices.
OPERATION = 1e-9
ROUND_BY_FEATURE = 1e-4
PROGRAMME_BY_FEATURE = 2e-4


@dataclass(eq=False)
class Budget:
    seconds: float
    timed: bool = False
    """The seconds are on the clock. Otherwise the result is the same on a slow or busy machine."""
    work: float = 0.0
    start: float = field(default_factory=time.monotonic)

    @property
    def used(self) -> float:
        return time.monotonic() - self.start if self.timed else self.work

    @property
    def left(self) -> float:
        return self.seconds - self.used

    @property
    def deadline(self) -> float:
        return self.start + self.seconds if self.timed else math.inf
