"""Work, counted rather than timed, so that a search is the same on any machine."""

from dataclasses import dataclass

from domcon_app.common.progress import Progress


@dataclass(eq=False)
class WorkCounter:
    """The unit is about a microsecond of one core. Each count is also a chance to cancel."""

    allowance: float
    progress: Progress
    spent: float = 0.0

    @property
    def used_up(self) -> bool:
        return self.spent >= self.allowance

    def count(self, amount: float = 0.0) -> None:
        self.spent += amount
        self.progress(min(self.spent / self.allowance, 1.0), "")
