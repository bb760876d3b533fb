"""From values to places along an axis."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from domcon_app.views.scales import round_step


@dataclass(frozen=True)
class ChartScale:
    title: str
    ticks: tuple[float, ...]
    """Rising; the first and the last are the ends of the axis."""
    form: str = "{:,g}"
    log: bool = False
    named: tuple[tuple[float, str], ...] = ()
    """Places with their labels, to show in place of the ticks."""

    @classmethod
    def shares(cls, title: str = "") -> "ChartScale":
        return cls(title, (0, 0.25, 0.5, 0.75, 1), "{:.0%}")

    @classmethod
    def up_to(
        cls, title: str, most: float, whole: bool = False, form: str = "{:,.9g}"
    ) -> "ChartScale":
        """From 0, in round steps."""
        most = most or 1.0
        step = max(round_step(most), 1) if whole else round_step(most)
        return cls(title, tuple(step * n for n in range(math.ceil(most / step - 1e-9) + 1)), form)

    @classmethod
    def decades(cls, title: str, values: Iterable[float]) -> "ChartScale":
        powers = [math.log10(value) for value in values]
        span = range(math.floor(min(powers)), math.floor(max(powers)) + 2)
        return cls(title, tuple(10.0**power for power in span), "{:,.9g}", log=True)

    def share(self, value: float) -> float:
        """How far along the axis a value lies, from 0 to 1."""
        ends = (self.ticks[0], value, self.ticks[-1])
        low, own, high = map(math.log, ends) if self.log else ends
        return min(1.0, max(0.0, (own - low) / ((high - low) or 1.0)))

    @property
    def labels(self) -> list[tuple[float, str]]:
        named = self.named or ((tick, self.form.format(tick)) for tick in self.ticks)
        return [(self.share(place), text) for place, text in named]
