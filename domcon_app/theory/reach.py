"""Where each row may be moved to. A threat makes one; attacks, repairs and proofs keep to it."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from domcon_app.data.schema import Schema
from domcon_app.theory.derived import Derived, Followed
from domcon_app.theory.literal import changed as changed

# Sums of decimal fractions are inexact in binary. A tie or a budget may be passed by this share
# of the amounts in it.
ROUNDING = 1e-12
# How often the way back to the row is halved, and how many Newton steps hold a derived value.
HALVINGS, NEWTON_STEPS = 7, 4

_BY_ROW = {"origin", "movable", "low", "high", "blankable", "max_cost", "floor", "ceiling"}


class Ties(NamedTuple):
    """`weights @ (record - origin) <= limits`, where a blank is no change."""

    weights: np.ndarray
    """[tie, feature]"""
    limits: np.ndarray

    def excess(self, origin: np.ndarray, records: np.ndarray) -> np.ndarray:
        """[row, tie]: positive where the tie is broken."""
        used = self.weights.any(axis=0)
        before, after, weights = origin[:, used], records[:, used], self.weights[:, used].T
        room = ROUNDING * (np.nan_to_num(np.abs(before) + np.abs(after)) @ np.abs(weights))
        return np.nan_to_num(after - before) @ weights - self.limits - room


@dataclass(frozen=True, eq=False)
class Reach:
    """A cell may always stay as it is in `origin`; a changed one must be recordable."""

    schema: Schema
    origin: np.ndarray
    movable: np.ndarray
    """[row, feature]"""
    low: np.ndarray
    """[row, feature], for numeric features: a recordable number, or the origin itself."""
    high: np.ndarray
    allowed: dict[int, np.ndarray]
    """By the position of a categorical feature, [row, category]."""
    max_features: int | None = None
    max_categories: int | None = None
    blankable: np.ndarray | None = None
    """[row, feature]: the cell may be emptied, which counts as a change."""
    costs: np.ndarray | float = 1.0
    """[feature]: of one unit of a number, or of a change of category."""
    blank_costs: np.ndarray | float = 1.0
    max_cost: np.ndarray | float | None = None
    """One for all the rows, or one for each."""
    ties: Ties | None = None
    derived: Derived | None = None
    """A cell that these formulas work out is no change, and keeps only `floor` and `ceiling`."""
    floor: np.ndarray | float = -np.inf
    """[row, feature]: with `ceiling`, the user's own lock or bounds."""
    ceiling: np.ndarray | float = np.inf

    @classmethod
    def anywhere(cls, schema: Schema, rows: np.ndarray) -> "Reach":
        """No limits; missing cells may be filled too."""
        allowed = {
            position: np.broadcast_to(True, (len(rows), len(feature.values)))
            for position, feature in enumerate(schema.features)
            if feature.categorical
        }
        low, high = (np.broadcast_to(end, rows.shape) for end in (-np.inf, np.inf))
        return cls(schema, rows, np.broadcast_to(True, rows.shape), low, high, allowed)

    def __len__(self) -> int:
        return len(self.origin)

    def take(self, index: np.ndarray) -> "Reach":
        own = {one.name: getattr(self, one.name) for one in fields(self) if one.name in _BY_ROW}
        some = replace(
            self,
            **{name: value[index] for name, value in own.items() if np.ndim(value)},
            allowed={position: allowed[index] for position, allowed in self.allowed.items()},
        )
        if self.derived:  # spares checking the rows against the formulas again
            vars(some)["_at_origin"] = [part[:, index] for part in self._at_origin]
        return some

    @property
    def coupled(self) -> bool:
        """What one feature may do hangs on the values of others."""
        return bool(self.derived) or self.ties is not None or self.max_cost is not None

    @cached_property
    def follows(self) -> np.ndarray:
        """[row, feature]: a formula works the cell out, in the row as it is."""
        return self.following(self.origin)

    @property
    def steerable(self) -> np.ndarray:
        """[row, feature]: an attacker who knows the formulas sets the cell directly."""
        return self.movable & ~self.follows

    def following(self, records: np.ndarray) -> np.ndarray:
        """[row, feature]: a formula works the cell out, in this record."""
        if not self.derived:
            return np.zeros(records.shape, dtype=bool)
        return self._worked_out(records).following

    def follow(self, records: np.ndarray) -> np.ndarray:
        """With the derived features worked out again."""
        if not self.derived:
            return records
        # A value that was worked out earlier must not stay behind where its formula stops applying.
        inside = self.movable & (self.low <= records) & (records <= self.high)
        stale = self.derived.mask & ~inside & ~self._blanked(records)
        return self._worked_out(np.where(stale, self.origin, records)).records

    def moved(self, records: np.ndarray) -> np.ndarray:
        """[row, feature]: what the attacker changed, without what followed."""
        return changed(self.origin, records) & ~self.following(records)

    def cost(self, records: np.ndarray) -> np.ndarray:
        """[row]"""
        return self._costs(records, self.moved(records)).sum(axis=1)

    def contains(self, records: np.ndarray) -> np.ndarray:
        """[row]: the record keeps every limit."""
        fine = (self.low <= records) & (records <= self.high)
        for position, feature in enumerate(self.schema.features):
            column = records[:, position]
            if feature.categorical:
                fine[:, position] = self._allows(position, column)
            else:
                fine[:, position] &= np.round(column, feature.decimals) == column
        fine = (fine & self.movable) | self._blanked(records)
        return (fine | ~self.moved(records)).all(axis=1) & self.keeps_joint_limits(records)

    def keeps_joint_limits(self, records: np.ndarray) -> np.ndarray:
        """[row]: the limits on the number of changes, the ties, the budget and the formulas."""
        kept, moved = np.ones(len(records), dtype=bool), changed(self.origin, records)
        if self.derived:
            worked, following, defined = self._worked_out(records)
            outside = (records < self.floor) | (records > self.ceiling)
            outside |= (self.floor == self.ceiling) & np.isnan(records)
            kept = defined & ~(changed(records, worked) | (following & outside)).any(axis=1)
            moved &= ~following
        if self.max_features is not None:
            kept &= moved.sum(axis=1) <= self.max_features
        if self.max_categories is not None:
            kept &= moved[:, self.schema.categorical].sum(axis=1) <= self.max_categories
        if self.ties is not None:
            kept &= (self.ties.excess(self.origin, records) <= 0).all(axis=1)
        if self.max_cost is not None:
            room = np.where(moved, np.nan_to_num(np.abs(records)) * self.costs + 1, 0).sum(axis=1)
            kept &= self._costs(records, moved).sum(axis=1) <= self.max_cost + ROUNDING * room
        return kept

    def snap(self, proposals: np.ndarray) -> np.ndarray:
        """Real records within reach: rounded, clipped, and untouched cells bit for bit.

        Past a limit on the number of changes, the smallest changes are taken back.
        """
        records = np.array(proposals, dtype=float)
        blanked = self._blanked(records)
        for position, feature in enumerate(self.schema.features):
            column, origin = records[:, position], self.origin[:, position]
            if feature.categorical:
                stays = ~self._allows(position, column)
            else:
                column = np.clip(column, self.low[:, position], self.high[:, position])
                stays = np.isnan(column) | (np.abs(column - origin) < feature.step / 2)
                column = np.round(column, feature.decimals) + 0.0
            records[:, position] = np.where(stays | ~self.movable[:, position], origin, column)
        records[blanked] = np.nan
        categorical = self.schema.categorical
        everything = np.ones_like(categorical)
        for limit, among in ((self.max_categories, categorical), (self.max_features, everything)):
            if limit is not None and limit < among.sum():
                size = np.abs(records - self.origin) / self.schema.spans
                size = np.where(
                    self.moved(records) & among, np.where(categorical | blanked, 1.0, size), 0.0
                )
                rank = np.argsort(np.argsort(-size, axis=1, kind="stable"), axis=1)
                records = np.where((rank >= limit) & among, self.origin, records)
        return self.settle(records)

    def settle(self, records: np.ndarray, gains: np.ndarray | None = None) -> np.ndarray:
        """Records whose single cells are within reach, brought within the joint limits too.

        `gains` is what each change gains, [row, feature]. A budget then goes to the changes that
        gain most for their cost; without it, all numbers shrink alike.
        """
        if not self.coupled:
            return records
        records = self.follow(records)
        if (rows := np.flatnonzero(~self.keeps_joint_limits(records))).size:
            some, records = self.take(rows), records.copy()
            own = some._tied(some._held(records[rows]), outwards=True)
            own = some._afforded(own, None if gains is None or self.ties else gains[rows])
            records[rows] = some._retreated(some.follow(some._tied(own, outwards=False)))
        return records

    @cached_property
    def _at_origin(self) -> list[np.ndarray]:
        assert self.derived is not None
        return self.derived.at_origin(self.origin)

    def _worked_out(self, records: np.ndarray) -> Followed:
        assert self.derived is not None
        return self.derived.work_out(self.origin, records, known=self._at_origin)

    def _held(self, records: np.ndarray) -> np.ndarray:
        """Move one input of each derived value that has left its bounds, by Newton's method."""
        each = np.arange(len(records))
        for _ in range(NEWTON_STEPS if self.derived else 0):
            assert self.derived is not None
            following = self.following(records)
            gaps = np.nan_to_num(np.clip(records, self.floor, self.ceiling) - records) * following
            if not gaps.any():
                break
            worst = np.abs(gaps / self.schema.spans).argmax(axis=1)
            unit = (np.arange(len(self.schema)) == worst[:, None]).astype(float)
            slopes = self.derived.pull_back(records, following, unit)
            free = self._has_room(records) & ~following & (np.abs(slopes) > 0)
            steps = np.where(free, gaps[each, worst, None] / np.where(free, slopes, 1), 0)
            wanted = np.clip(records + steps, self.low, self.high)
            # Of the inputs that can close the gap, one that need not go back towards the row.
            closed = np.nan_to_num((wanted - records) / np.where(steps != 0, steps, np.inf))
            outwards = steps * (records - self.origin) >= 0
            best = (np.round(closed, 3) * (2 + outwards)).argmax(axis=1)
            chosen = (np.arange(len(self.schema)) == best[:, None]) & (steps != 0)
            records = self.follow(np.where(chosen, self._rounded(wanted, steps), records))
        return records

    def _tied(self, records: np.ndarray, outwards: bool) -> np.ndarray:
        """Meet each broken tie by adding to changes, or else by taking changes back."""
        if self.ties is None:
            return records
        records = records.copy()
        for tie, position in np.tile(np.argwhere(self.ties.weights), (2, 1)):
            excess = self.ties.excess(self.origin, records)[:, tie]
            if not (excess > 0).any():
                continue
            now, origin = records[:, position], self.origin[:, position]
            feature = self.schema.features[position]
            step = -excess / self.ties.weights[tie, position]
            wanted = np.where(
                step > 0, feature.round_up(now + step), feature.round_down(now + step)
            )
            can = (excess > 0) & self._has_room(records)[:, position]
            if outwards:
                can &= step * (now - origin) >= 0
                wanted = np.clip(wanted, self.low[:, position], self.high[:, position])
            else:
                wanted = np.clip(wanted, np.minimum(now, origin), np.maximum(now, origin))
            records[:, position] = np.where(can, wanted, now)
        return records

    def _afforded(self, records: np.ndarray, gains: np.ndarray | None) -> np.ndarray:
        """Cut the changes down to the budget. A category or a blank is had whole or not at all."""
        if self.max_cost is None:
            return records
        budget = np.reshape(self.max_cost, (-1, 1))
        costs, whole = self._costs(records, self.moved(records)), self._jumps(records)
        possible = ~whole | (costs <= budget)
        costs = costs * possible
        merit = whole.astype(float) if gains is None else gains / np.maximum(costs, 1e-300)
        order = np.argsort(-np.nan_to_num(merit), axis=1, kind="stable")
        spent = np.empty_like(costs)
        np.put_along_axis(spent, order, np.take_along_axis(costs, order, 1).cumsum(axis=1), 1)
        shares = np.clip((budget - spent + costs) / np.maximum(costs, 1e-300), 0, 1)
        shares = np.where(whole, possible & (spent <= budget), shares)
        if gains is None:
            left = budget - (costs * shares * whole).sum(axis=1, keepdims=True)
            asked = (costs * ~whole).sum(axis=1, keepdims=True)
            shares = np.where(whole, shares, np.clip(left / np.maximum(asked, 1e-300), 0, 1))
        return self._part_way(records, np.where((costs == 0) & possible, 1.0, shares))

    def _retreated(self, records: np.ndarray) -> np.ndarray:
        """As far along the way from the row as keeps the joint limits, found by bisection."""
        rows = np.flatnonzero(~self.keeps_joint_limits(records))
        if rows.size:
            some, wanted = self.take(rows), records[rows]
            share, jumps = np.zeros((len(rows), 1)), self._jumps(wanted)
            records[rows] = some.origin
            for halving in range(HALVINGS + 1):
                more = share + (0.5**halving if halving else 0.0)
                tried = some.follow(some._part_way(wanted, np.where(jumps, 1.0, more)))
                kept = some.keeps_joint_limits(tried)
                records[rows[kept]], share[kept] = tried[kept], more[kept]
        return records

    def _part_way(self, records: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """[row, feature]: this share of each change, rounded towards the row."""
        way = records - self.origin
        near = self._rounded(self.origin + shares * way, -way)
        near = np.where((near - self.origin) * way > 0, near, self.origin)
        return np.where(shares >= 1, records, near)

    def _rounded(self, values: np.ndarray, way: np.ndarray) -> np.ndarray:
        """To recordable numbers: up where `way` is positive, and else down."""
        tens = 10.0 ** np.array([feature.decimals for feature in self.schema.features])
        near = np.rint(values * tens)
        near += np.where(way > 0, near / tens < values, -1.0 * (near / tens > values))
        return np.clip(near / tens + 0.0, self.low, self.high)

    def _has_room(self, records: np.ndarray) -> np.ndarray:
        """[row, feature]: a number that may be set without passing the limit on changes."""
        free = self.movable & ~self._jumps(records)
        if self.max_features is not None:
            moved = self.moved(records)
            free &= moved | (moved.sum(axis=1, keepdims=True) < self.max_features)
        return free

    def _jumps(self, records: np.ndarray) -> np.ndarray:
        return self.schema.categorical | np.isnan(records)

    def _costs(self, records: np.ndarray, moved: np.ndarray) -> np.ndarray:
        sizes = np.where(self.schema.categorical, 1.0, np.abs(records - self.origin))
        return np.where(moved, np.where(np.isnan(records), self.blank_costs, sizes * self.costs), 0)

    def _blanked(self, records: np.ndarray) -> np.ndarray:
        return np.isnan(records) & (False if self.blankable is None else self.blankable)

    def _allows(self, position: int, codes: np.ndarray) -> np.ndarray:
        allowed = self.allowed[position]
        known = (codes >= 0) & (codes < allowed.shape[1]) & (np.floor(codes) == codes)
        known[known] = allowed[np.flatnonzero(known), codes[known].astype(np.intp)]
        return known
