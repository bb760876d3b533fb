"""What the attacker wants, may change, and by how much, in real units."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, quiet
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Feature, number_text
from domcon_app.theory.reach import Reach

Direction = Literal["free", "fixed", "up", "down"]


def _require_amount(what: str, amount: float | None, whole: bool = False) -> None:
    if amount is not None and not (0 <= amount < math.inf and (not whole or amount % 1 == 0)):
        kind = "whole number" if whole else "number"
        raise DomconError(f"{what} must be a {kind} from 0 up, not {amount:g}.")


def category_numbers(feature: Feature) -> np.ndarray | None:
    """The number that each category spells, which bounds can hold; None if any is a word."""
    try:
        return np.array(feature.values, dtype=float)
    except ValueError:
        return None


def seen_by_class(
    feature: Feature, column: np.ndarray, labels: np.ndarray, classes: int
) -> np.ndarray:
    """[class, category] whether it was seen, or for a number [class, 2] the least and the most."""
    present = ~np.isnan(column)
    labels, values = labels[present], column[present]
    if feature.categorical:
        seen = np.zeros((classes, len(feature.values)), dtype=bool)
        seen[labels, values.astype(np.intp)] = True
        return seen
    least, most = np.full(classes, np.inf), np.full(classes, -np.inf)
    np.minimum.at(least, labels, values)
    np.maximum.at(most, labels, values)
    return np.column_stack([least, most])


@dataclass(frozen=True)
class Limit:
    """What may happen to one feature. Categories go up and down in their listed order."""

    feature: str
    direction: Direction = "free"
    change: float | None = None
    """The largest change of a number; None leaves it to `Threat.share`."""
    low: float | None = None
    """With `high`, bounds on a changed value: of a number, or of categories that are numbers."""
    high: float | None = None

    def __post_init__(self) -> None:
        name = f'"{self.feature}"'
        if self.direction not in get_args(Direction):
            raise DomconError(f'{name} can be free, fixed, up or down, not "{self.direction}".')
        _require_amount(f"The largest change of {name}", self.change)
        if any(end is not None and not math.isfinite(end) for end in (self.low, self.high)):
            raise DomconError(f"A bound of {name} is not a number. Leave it empty for no bound.")
        if self.low is not None and self.high is not None and self.low > self.high:
            raise DomconError(
                f"The lowest value of {name}, {number_text(self.low)}, is above its highest, "
                f"{number_text(self.high)}. Swap them, or leave one empty."
            )


@dataclass(frozen=True)
class Threat:
    limits: tuple[Limit, ...] = ()
    share: float | None = 0.1
    """The largest change of a number as a share of its range; None for no distance limit."""
    full_range: bool = False
    """That range runs from least to greatest, not from the 1st to the 99th percentile."""
    scale: float = 1.0
    """Multiplies every largest change, for sweeps over the budget."""
    max_features: int | None = None
    max_categories: int | None = 1
    class_bounds: bool = True
    """A row keeps to what was seen in its own class. Otherwise, to what was seen in the table."""
    source_class: str | None = None
    target_class: str | None = None

    def __post_init__(self) -> None:
        _require_amount("The share of its range that a number may move", self.share)
        _require_amount("The scale of the budget", self.scale)
        _require_amount("The most features changed", self.max_features, whole=True)
        _require_amount("The most categories changed", self.max_categories, whole=True)
        if self.source_class is not None and self.source_class == self.target_class:
            raise DomconError(
                f'Rows of class "{self.source_class}" are in the goal class already. '
                "Choose two different classes."
            )
        for name, count in Counter(limit.feature for limit in self.limits).items():
            if count > 1:
                raise DomconError(f'"{name}" has {count} limits. Give it one.')

    def limit(self, feature: str) -> Limit:
        return self._by_feature.get(feature) or Limit(feature)

    @cached_property
    def _by_feature(self) -> dict[str, Limit]:
        return {one.feature: one for one in self.limits}

    def with_limits(self, *limits: Limit) -> "Threat":
        merged = {one.feature: one for one in (*self.limits, *limits)}
        kept = (one for name, one in sorted(merged.items()) if one != Limit(name))
        return replace(self, limits=tuple(kept))

    def change(self, feature: Feature, column: np.ndarray) -> float:
        """The largest change of a numeric feature, given its training values."""
        given = self.limit(feature.name).change
        if given is not None:
            return given * self.scale
        if self.share is None:
            return np.inf
        seen = column[~np.isnan(column)]
        ends = [0, 100] if self.full_range else [1, 99]
        low, high = np.percentile(seen, ends) if seen.size else (0.0, 0.0)
        return max(self.share * float(high - low), feature.step) * self.scale

    def reach(self, train: Dataset, attacked: Dataset, progress: Progress = quiet) -> Reach:
        """The limits around each attacked row. Missing cells and constant columns stay put."""
        schema, origin = attacked.schema, attacked.rows
        for limit in self.limits:
            schema.index(limit.feature)
        if train.labels is None or attacked.labels is None:
            raise DomconError("An attack needs a label column.")
        # Without class bounds, all rows are as of one class.
        labels, group = train.labels * self.class_bounds, attacked.labels * self.class_bounds
        low, high, allowed = origin.copy(), origin.copy(), {}
        movable = np.zeros(origin.shape, dtype=bool)
        for position, feature in enumerate(schema.features):
            progress(position / len(schema), "Working out the attacker's reach")
            column, own = train.rows[:, position], origin[:, position]
            seen = seen_by_class(feature, column, labels, len(schema.classes))[group]
            if feature.categorical:
                allowed[position] = self._categories(feature, seen, own)
                movable[:, position] = allowed[position].sum(axis=1) > 1
            else:
                change = self.change(feature, column)
                low[:, position], high[:, position] = self._range(feature, change, seen, own)
                movable[:, position] = low[:, position] < high[:, position]
        return Reach(
            schema, origin, movable, low, high, allowed, self.max_features, self.max_categories
        )

    def _categories(self, feature: Feature, seen: np.ndarray, own: np.ndarray) -> np.ndarray:
        codes, current = np.arange(len(feature.values)), own[:, None]
        limit = self.limit(feature.name)
        way = ((codes > current) & (limit.direction in ("free", "up"))) | (
            (codes < current) & (limit.direction in ("free", "down"))
        )
        if limit.low is not None or limit.high is not None:
            if (numbers := category_numbers(feature)) is None:
                raise DomconError(
                    f'"{feature.name}" holds categories, which have no lowest or highest value. '
                    "Leave its bounds empty."
                )
            way &= np.clip(numbers, limit.low, limit.high) == numbers
        return (seen & way) | (codes == current)

    def _range(
        self, feature: Feature, change: float, seen: np.ndarray, own: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        limit = self.limit(feature.name)
        least, most = seen.T
        if limit.low is not None:
            least = np.maximum(least, limit.low)
        if limit.high is not None:
            most = np.minimum(most, limit.high)
        # 0.3 - 0.1 falls short of 0.2 in binary, which must not cost the attacker a step.
        change += feature.step * 1e-4
        low = np.minimum(feature.round_up(np.maximum(own - change, least)), own)
        high = np.maximum(feature.round_down(np.minimum(own + change, most)), own)
        return (
            low if limit.direction in ("free", "down") else own,
            high if limit.direction in ("free", "up") else own,
        )
