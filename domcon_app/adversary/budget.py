"""How much a search may do: an amount of work that is counted, or a time on the clock."""

import math
import time
from dataclasses import dataclass, field

from domcon_app.common.progress import Progress


@dataclass(eq=False)
class WorkBudget:
    """Work is counted at prices that estimate its time on an ordinary core, so that a result is
    the same on a slow or busy machine."""

    allowance: float
    progress: Progress
    timed: bool = False
    """The allowance is in seconds on the clock instead."""
    work: float = 0.0
    start: float = field(default_factory=time.monotonic)

    @property
    def used(self) -> float:
        return time.monotonic() - self.start if self.timed else self.work

    @property
    def left(self) -> float:
        return self.allowance - self.used

    @property
    def deadline(self) -> float:
        return self.start + self.allowance if self.timed else math.inf

    def spend(self, work: float = 0.0) -> None:
        """It reports progress too, and so is a chance to cancel."""
        self.work += work
        self.progress(min(self.used / (self.allowance or 1), 1.0), "")
