"""What the attacker wants, may change, and by how much, in real units."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from domcon_app.adversary.ties import compile_ties, inequalities, tied_features
from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, quiet
from domcon_app.common.wording import quoted
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Feature, Schema, number_in, number_text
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
    """The largest change of a number. With no `own_share` or `unlimited` either, the threat's
    `share` decides."""
    low: float | None = None
    """With `high`, bounds on a changed value: of a number, or of categories that are numbers."""
    high: float | None = None
    own_share: float | None = None
    """The largest change as a share of the row's own value."""
    unlimited: bool = False
    to: tuple[str, ...] | None = None
    """The categories that it may be changed to; None for all."""
    may_blank: bool = False
    """It may be left empty, whatever its direction."""
    cost: float | None = None
    """For each unit of a number, or for a change of category. By default a number's usual range
    costs 1, as does a category."""
    blank_cost: float | None = None
    """By default a category's cost, and 1 for a number."""

    def __post_init__(self) -> None:
        name = f'"{self.feature}"'
        if self.direction not in get_args(Direction):
            raise DomconError(f'{name} can be free, fixed, up or down, not "{self.direction}".')
        _require_amount(f"The largest change of {name}", self.change)
        _require_amount(f"The share of its own value that {name} may move", self.own_share)
        _require_amount(f"The cost of {name}", self.cost)
        _require_amount(f"The cost of leaving {name} blank", self.blank_cost)
        if (self.change is not None) + (self.own_share is not None) + self.unlimited > 1:
            raise DomconError(f"{name} has an amount, a share or no limit. Give it only one.")
        if any(end is not None and not math.isfinite(end) for end in (self.low, self.high)):
            raise DomconError(f"A bound of {name} is not a number. Leave it empty for no bound.")
        if self.low is not None and self.high is not None and self.low > self.high:
            raise DomconError(
                f"The lowest value of {name}, {number_text(self.low)}, is above its highest, "
                f"{number_text(self.high)}. Swap them, or leave one empty."
            )
        if self.to is not None:
            object.__setattr__(self, "to", (self.to,) if isinstance(self.to, str) else (*self.to,))

    @property
    def bounded(self) -> bool:
        return self.low is not None or self.high is not None

    @property
    def change_text(self) -> str:
        """Such as "20", "50%" or "any"; empty where the threat's `share` decides."""
        if self.own_share is not None:
            return f"{100 * self.own_share:.12g}%"
        return "any" if self.unlimited else "" if self.change is None else number_text(self.change)

    def with_change(self, change: str | float | None) -> "Limit":
        """With a largest change that is worded as in `change_text`."""
        plain = replace(self, change=None, own_share=None, unlimited=False)
        if not isinstance(change, str):
            return replace(plain, change=change)
        if (text := change.strip().lower()) in ("", "any"):
            return replace(plain, unlimited=bool(text))
        if math.isnan(number := number_in(text.removesuffix("%").strip())):
            raise DomconError(
                f'The largest change of "{self.feature}" must be an amount, a share such as 50%, '
                f'or "any", not {quoted([change])}.'
            )
        if text.endswith("%"):
            return replace(plain, own_share=float(f"{number / 100:.14g}"))
        return replace(plain, change=number)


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
    class_bounds: bool = False
    """A row keeps to what was seen in its own class. Otherwise, to what was seen in the table."""
    source_class: str | tuple[str, ...] | None = None
    target_class: str | None = None
    others: Literal["free", "fixed"] = "free"
    """The features that have no limit of their own. Derived ones follow either way."""
    max_cost: float | None = None
    ties: tuple[str, ...] = ()
    """Linear rules between changes, as written: `change(bytes) >= 40 * change(packets)`."""
    class_names: tuple[tuple[str, str], ...] = ()
    """Pairs of a class as the table spells it, and the name to call it by."""
    paper_counting: bool = False
    """As in Sheatsley et al.: every rule binds every row, and no feature follows a formula."""

    def __post_init__(self) -> None:
        _require_amount("The share of its range that a number may move", self.share)
        _require_amount("The scale of the budget", self.scale)
        _require_amount("The most features changed", self.max_features, whole=True)
        _require_amount("The most categories changed", self.max_categories, whole=True)
        _require_amount("The most that an attack may cost", self.max_cost)
        if self.others not in ("free", "fixed"):
            raise DomconError(f'The other features can be free or fixed, not "{self.others}".')
        # One spelling for each threat, so that equal threats are equal values.
        sources = tuple(dict.fromkeys(self.sources))
        object.__setattr__(
            self, "source_class", sources[0] if len(sources) == 1 else sources or None
        )
        object.__setattr__(self, "ties", tuple(self.ties))
        object.__setattr__(self, "class_names", tuple(dict(self.class_names).items()))
        titles = [self.title(name) for name in sources]
        if self.target_class is not None and self.title(self.target_class) in titles:
            raise DomconError(
                f'Rows of class "{self.target_class}" are in the goal class already. '
                "Choose two different classes."
            )
        for name, count in Counter(limit.feature for limit in self.limits).items():
            if count > 1:
                raise DomconError(f'"{name}" has {count} limits. Give it one.')
        for name, count in Counter(name for _, name in self.class_names).items():
            if count > 1:
                raise DomconError(f'{count} classes are called "{name}". Give each its own name.')
        for tie in self.ties:
            inequalities(tie)

    @property
    def sources(self) -> tuple[str, ...]:
        """The classes that are attacked; empty for all."""
        own = self.source_class
        return () if own is None else (own,) if isinstance(own, str) else tuple(own)

    def title(self, name: str) -> str:
        """What a class is called."""
        return dict(self.class_names).get(name, name)

    def class_index(self, schema: Schema, name: str) -> int:
        """A class goes by the name that it was given, or as the table spells it."""
        for names in ([*map(self.title, schema.classes)], schema.classes):
            if name in names:
                return names.index(name)
        known = ", ".join(schema.classes)
        raise DomconError(f'There is no class "{name}". The classes are: {known}.')

    def goal(self, schema: Schema) -> int | None:
        return None if self.target_class is None else self.class_index(schema, self.target_class)

    def attacks(self, schema: Schema, labels: np.ndarray) -> np.ndarray:
        """[row]: rows of this class are attacked."""
        sources = [self.class_index(schema, name) for name in self.sources]
        return (np.isin(labels, sources) | (not sources)) & (labels != self.goal(schema))

    def limit(self, feature: str) -> Limit:
        return self._by_feature.get(feature) or Limit(feature, self.others)

    @cached_property
    def _by_feature(self) -> dict[str, Limit]:
        return {one.feature: one for one in self.limits}

    def with_limits(self, *limits: Limit) -> "Threat":
        merged = {one.feature: one for one in (*self.limits, *limits)}
        every = self.others == "fixed"
        kept = (one for name, one in sorted(merged.items()) if every or one != Limit(name))
        return replace(self, limits=tuple(kept))

    def without(self, *features: str) -> "Threat":
        """With no limit of their own for these features."""
        return replace(self, limits=tuple(o for o in self.limits if o.feature not in features))

    def fitted(self, schema: Schema) -> "Threat":
        """Without the settings that name what this table does not have."""
        classes = {*schema.classes, *map(self.title, schema.classes)}
        return replace(
            self,
            limits=tuple(limit for limit in self.limits if limit.feature in schema),
            source_class=tuple(name for name in self.sources if name in classes),
            target_class=self.target_class if self.target_class in classes else None,
            ties=tuple(tie for tie in self.ties if set(tied_features(tie)) <= set(schema.names)),
            class_names=tuple(pair for pair in self.class_names if pair[0] in schema.classes),
        )

    def change(self, feature: Feature, column: np.ndarray) -> float:
        """The largest change of a numeric feature, given its training values. For a share of the
        row's own value, that of a typical row."""
        given = self._own_change(feature, np.array(feature.typical))
        if given is not None:
            return float(given)
        if self.share is None:
            return np.inf
        return max(self.share * _width(column, self.full_range), feature.step) * self.scale

    def _own_change(self, feature: Feature, own: np.ndarray) -> np.ndarray | float | None:
        limit = self.limit(feature.name)
        if limit.own_share is not None:
            return limit.own_share * np.abs(own) * self.scale
        if limit.change is not None:
            return limit.change * self.scale
        return np.inf if limit.unlimited else None

    def check(self, schema: Schema) -> None:
        """Refuse a threat that names what the table lacks, or treats a feature as another kind."""
        for name in (*self.sources, self.target_class, *dict(self.class_names)):
            if name is not None:
                self.class_index(schema, name)
        compile_ties(self.ties, schema)
        for limit in self.limits:
            feature, name = schema[limit.feature], f'"{limit.feature}"'
            if not feature.categorical and limit.to is not None:
                raise DomconError(f"{name} holds numbers, so it has no categories to move to.")
            if unknown := [value for value in limit.to or () if value not in feature.values]:
                raise DomconError(
                    f"{name} has no category {quoted(unknown)}. It has {quoted(feature.values)}."
                )
            if feature.categorical and limit.bounded and category_numbers(feature) is None:
                raise DomconError(
                    f"{name} holds categories, which have no lowest or highest value. "
                    "Leave its bounds empty."
                )

    def reach(self, train: Dataset, attacked: Dataset, progress: Progress = quiet) -> Reach:
        """The limits around each attacked row. Missing cells and constant columns stay put."""
        schema, origin = attacked.schema, attacked.rows
        if train.labels is None or attacked.labels is None:
            raise DomconError("An attack needs a label column.")
        self.check(schema)
        # Without class bounds, all rows are as of one class.
        labels, group = train.labels * self.class_bounds, attacked.labels * self.class_bounds
        low, high, allowed = origin.copy(), origin.copy(), {}
        floor, ceiling = np.full_like(origin, -np.inf), np.full_like(origin, np.inf)
        movable, costs = np.zeros(origin.shape, dtype=bool), np.ones(len(schema))
        limits = [self.limit(name) for name in schema.names]
        for position, (feature, limit) in enumerate(zip(schema.features, limits, strict=True)):
            progress(position / len(schema), "Working out the attacker's reach")
            column, own = train.rows[:, position], origin[:, position]
            seen = seen_by_class(feature, column, labels, len(schema.classes))[group]
            if feature.categorical:
                allowed[position] = _categories(feature, limit, seen, own)
                movable[:, position] = allowed[position].sum(axis=1) > 1
            else:
                given = self._own_change(feature, own)
                change = self.change(feature, column) if given is None else given
                low[:, position], high[:, position] = _range(feature, limit, own, change, *seen.T)
                movable[:, position] = low[:, position] < high[:, position]
                costs[position] = 1 / (_width(column) or feature.span)
                if feature.name in self._by_feature:
                    ends = _range(feature, limit, own, np.inf if given is None else given)
                    floor[:, position], ceiling[:, position] = ends
            if limit.cost is not None:
                costs[position] = limit.cost
        blankable = np.array([limit.may_blank for limit in limits]) & ~np.isnan(origin)
        given_costs = np.array([limit.blank_cost for limit in limits], dtype=float)
        usual_costs = np.where(schema.categorical, costs, 1.0)
        return Reach(
            *(schema, origin, movable, low, high, allowed, self.max_features, self.max_categories),
            blankable=blankable if blankable.any() else None,
            costs=costs,
            blank_costs=np.where(np.isnan(given_costs), usual_costs, given_costs),
            max_cost=self.max_cost,
            ties=compile_ties(self.ties, schema),
            floor=floor if self.limits else -np.inf,
            ceiling=ceiling if self.limits else np.inf,
        )


def _width(column: np.ndarray, full: bool = False) -> float:
    """From the 1st to the 99th percentile, or from the least to the greatest."""
    seen = column[~np.isnan(column)]
    return float(np.ptp(np.percentile(seen, [0, 100] if full else [1, 99]))) if seen.size else 0.0


def _categories(feature: Feature, limit: Limit, seen: np.ndarray, own: np.ndarray) -> np.ndarray:
    codes, current = np.arange(len(feature.values)), own[:, None]
    way = ((codes > current) & (limit.direction in ("free", "up"))) | (
        (codes < current) & (limit.direction in ("free", "down"))
    )
    if limit.bounded and (numbers := category_numbers(feature)) is not None:
        way &= np.clip(numbers, limit.low, limit.high) == numbers
    if limit.to is not None:
        way &= np.isin(feature.values, limit.to)
    return (seen & way) | (codes == current)


def _range(
    feature: Feature,
    limit: Limit,
    own: np.ndarray,
    change: np.ndarray | float,
    least: np.ndarray | float = -np.inf,
    most: np.ndarray | float = np.inf,
) -> tuple[np.ndarray, np.ndarray]:
    if limit.low is not None:
        least = np.maximum(least, limit.low)
    if limit.high is not None:
        most = np.minimum(most, limit.high)
    # 0.3 - 0.1 falls short of 0.2 in binary, which must not cost the attacker a step.
    change = change + feature.step * 1e-4
    low = np.minimum(feature.round_up(np.maximum(own - change, least)), own)
    high = np.maximum(feature.round_down(np.minimum(own + change, most)), own)
    return (
        low if limit.direction in ("free", "down") else own,
        high if limit.direction in ("free", "up") else own,
    )
