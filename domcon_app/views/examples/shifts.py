"""Each changed feature of an example, among the values of its true class and of the other."""

from dataclasses import dataclass

import numpy as np

from domcon_app.common.progress import Progress
from domcon_app.theory.reach import changed
from domcon_app.views.examples.inspection import Inspection, change_text
from domcon_app.views.examples.map_axes import feature_axis

BARS, MOST_SHIFTS, MOST_ROWS = 48, 16, 20_000


@dataclass(frozen=True, eq=False)
class Shift:
    text: str
    followed: bool
    shares: np.ndarray
    """[2, bar]: of the rows of the true class, and of the other."""
    before: float
    """From 0 at the left to 1 at the right, like `after` and the places of `ticks`."""
    after: float
    ticks: list[tuple[float, str]]


@dataclass(frozen=True)
class Shifts:
    classes: tuple[int, int] = (0, 0)
    """The true class, and the one that the model answers or the attacker wants."""
    legend: tuple[str, str] = ("", "")
    shown: tuple[Shift, ...] = ()
    more: int = 0


def shifts_of(inspection: Inspection, progress: Progress) -> Shifts:
    """Of the last version: the attacker's changes first, and then what followed."""
    arena, first, last = inspection.examples.arena, inspection.versions[0], inspection.versions[-1]
    label, *others = last.leading(inspection.label)
    classes = label, (others or [label])[0] if arena.target is None else arena.target
    every = len(arena.train) // MOST_ROWS + 1
    labels = np.asarray(arena.train.labels)[::every]
    moved = np.flatnonzero(changed(first.record, last.record))
    shown = []
    for at in moved[np.argsort(last.followed[moved], kind="stable")][:MOST_SHIFTS]:
        progress(0.0, "")
        feature, column = inspection.schema.features[at], arena.train.rows[::every, at]
        ends = np.array([first.record[at], last.record[at]])
        axis = feature_axis(feature, 0, np.append(column, ends))
        length = axis.high - axis.low
        places, (before, after) = (
            (axis.place(one[:, None]) - axis.low) / length for one in (column, ends)
        )
        bars = min(BARS, round(length)) if feature.categorical else BARS
        counts = np.array([np.histogram(places[labels == one], bars, (0, 1))[0] for one in classes])
        text = change_text(feature, *ends)
        ticks = [((place - axis.low) / length, name) for place, name in axis.ticks]
        shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
        shown.append(Shift(text, bool(last.followed[at]), shares, before, after, ticks))
    own, other = (inspection.examples.class_titles[one] for one in classes)
    legend = f"Above: real rows of {own}", f"Below: of {other}"
    return Shifts(classes, legend, tuple(shown), len(moved) - len(shown))
