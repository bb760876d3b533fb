"""Where a number goes on an axis. A logarithmic one also has room for zero and below."""

import math
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

TICKS = 7
# No more labels than this fit side by side on an axis.
MOST_LABELS = 12
# A long tail reaches this many times the median.
LONG_TAIL = 25


def short_number(value: float) -> str:
    for size, mark in ((1e15, ""), (1e12, "T"), (1e9, "G"), (1e6, "M")):
        if abs(value) >= size:
            return f"{value / size:.3g}{mark}" if mark else f"{value:.3g}"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value + 0.0:.4g}"


def round_step(span: float) -> float:
    """1, 2 or 5 times a power of ten: the least that covers the span in `TICKS` steps."""
    power = 10.0 ** math.floor(math.log10(span / TICKS))
    return next(power * one for one in (1, 2, 5, 10) if span <= TICKS * power * one)


@dataclass(frozen=True)
class Scale:
    unit: float | None = None
    """The size above which it is logarithmic; None for a linear scale."""

    def place(self, value: Any) -> Any:
        if self.unit is None:
            return value
        return np.sign(value) * np.log10(1 + np.abs(value) / self.unit)

    def value(self, place: Any) -> Any:
        if self.unit is None:
            return place
        return np.sign(place) * (10 ** np.abs(place) - 1) * self.unit

    def round_ticks(self, low: float, high: float) -> list[tuple[float, str]]:
        """Round values between two places, on either kind of scale and at any zoom."""
        least, most = float(self.value(low)), float(self.value(high))
        if not 0 < most - least < math.inf:
            return []
        if len(ticks := self.ticks(least, most, TICKS + 1) or []) > 2:
            # Below its unit the scale is nearly linear, and labels would run into one another.
            gaps = np.diff([place for place, _ in ticks], prepend=-math.inf)
            return list(compress(ticks, gaps > (high - low) / MOST_LABELS))
        step = round_step(most - least)
        values = np.arange(math.ceil(least / step), math.floor(most / step) + 1) * step
        return [(float(self.place(value)), short_number(value)) for value in values]

    def ticks(self, low: float, high: float, most: int = TICKS) -> list[tuple[float, str]] | None:
        """Round values from `low` to `high`; None leaves them to the plot."""
        if self.unit is None:
            return None
        top = max(abs(low), abs(high), self.unit)
        powers = range(math.floor(math.log10(2 * self.unit)), math.floor(math.log10(top)) + 1)
        sizes = [10.0**power * step for power in powers for step in (1, 2, 5)]
        if len(sizes) > most:
            sizes = sizes[:: 3 * math.ceil(len(powers) / most)]
        values = [*(-size for size in reversed(sizes)), 0.0, *sizes]
        crowded = self.place(top) / (3 * most)
        places = [(float(self.place(v)), short_number(v)) for v in values if low <= v <= high]
        return [(place, text) for place, text in places if not 0 < abs(place) < crowded]


def suited_scale(values: np.ndarray, log: bool | None = None) -> Scale:
    """With `log` None, logarithmic where a linear scale would crowd most values into a corner."""
    sizes = np.abs(values[values != 0])
    if not sizes.size:
        return Scale()
    if log is None:
        log = bool(sizes.max() >= LONG_TAIL * np.median(sizes))
    return Scale(float(np.percentile(sizes, 5))) if log else Scale()
