"""Constraint propagation: regions shrink to what the threat, the rules and the formulas leave.

Nothing that the judge would accept is ever lost. Much that it would refuse may stay.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.proof.cells import CutCells
from domcon_app.adversary.proof.formulas import FormulaNarrower, applies, enclosure
from domcon_app.adversary.proof.regions import SUM_MARGIN, Regions, RegionSpace
from domcon_app.theory.rule import Box

MOST_PASSES = 3


class Inequalities(NamedTuple):
    """`weights @ values <= limits`, term by term."""

    inequality: np.ndarray
    feature: np.ndarray
    weight: np.ndarray
    limits: np.ndarray

    @classmethod
    def of(cls, weights: np.ndarray, limits: np.ndarray) -> "Inequalities":
        inequality, feature = np.nonzero(weights)
        return cls(inequality, feature, weights[inequality, feature], limits)

    def total(self, terms: np.ndarray) -> np.ndarray:
        """[region, term]: the sum over the term's inequality."""
        starts = np.flatnonzero(np.diff(self.inequality, prepend=-1))
        sums = np.add.reduceat(terms, starts, axis=1, dtype=float)
        return sums.repeat(np.diff([*starts, len(self.feature)]), axis=1)

    def ends(
        self, low: np.ndarray, high: np.ndarray, sizes: np.ndarray, void: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """[region, feature] twice: what each value can be while the others are between `low` and
        `high`. An inequality with a term that is `void` says nothing."""
        with np.errstate(invalid="ignore", over="ignore"):
            low_terms, high_terms = low[:, self.feature], high[:, self.feature]
            least = self.weight * np.where(self.weight > 0, low_terms, high_terms)
            void = self.total(void | ~np.isfinite(least)) > 0
            least = np.where(void, 0.0, least)
            term_sizes = np.abs(least) + np.abs(self.weight) * sizes[:, self.feature]
            rounding_margin = SUM_MARGIN * self.total(term_sizes)
            limit = self.limits[self.inequality]
            spare = limit + SUM_MARGIN * np.abs(limit) + rounding_margin - self.total(least) + least
            # The value's own size counts towards the rounding too.
            end = np.where(void, np.inf, spare + SUM_MARGIN * np.abs(spare)) / self.weight
        lows, highs = np.full(low.shape[::-1], -np.inf), np.full(low.shape[::-1], np.inf)
        for term, at in enumerate(self.feature.tolist()):
            pick, ends = (np.fmin, highs) if self.weight[term] > 0 else (np.fmax, lows)
            pick(ends[at], end[:, term], out=ends[at])
        return lows.T, highs.T


class Narrower:
    def __init__(self, arena: Arena, space: RegionSpace) -> None:
        grid, schema, reach = arena.grid, arena.schema, arena.reach
        self.arena, self.space, self.formulas = arena, space, FormulaNarrower(space)
        self.cells = CutCells(space, [axis.thresholds for axis in grid.axes])
        sides = [sparse.csr_array((0, len(self.cells)), dtype=np.float32)]
        boxes = [np.zeros(0, dtype=np.intp)]
        for axis, start in zip(grid.axes, self.cells.starts.tolist(), strict=False):
            if axis.mentioned.any():
                side, cell = np.nonzero(~axis.inside[:, axis.mentioned].T)
                shape = axis.mentioned.sum(), len(self.cells)
                ones = np.ones(len(side), dtype=np.float32)
                sides.append(sparse.csr_array((ones, (side, start + cell)), shape=shape))
                boxes.append(np.flatnonzero(axis.mentioned))
        self._outside, self._box = sparse.vstack(sides, format="csr"), np.concatenate(boxes)
        """[side of a box, cell], and each side's box."""
        side_feature = np.arange(len(schema)).repeat([a.mentioned.sum() for a in grid.axes])
        self._boxes = _membership(self._box, len(grid.boxes))
        self._features = _membership(side_feature, len(schema))
        # A derived feature's formula needs no test, if it allows for the result's rounding.
        followed = {one.formula.id for one in self.formulas.definitions if one.formula.decimals}
        self.arithmetic = [
            (number, rule)
            for number, rule in enumerate(grid.rules)
            if not isinstance(rule, Box) and rule.id not in followed
        ]
        """The relations and formulas that records must keep, with their numbers in the grid."""
        nonlinear = {
            name
            for rule in (*(one.formula for one in self.formulas.definitions), *grid.rules)
            if not isinstance(rule, Box) and (rule.when or rule.expression.linear is None)
            for name in rule.features
        }
        self.nonlinear = np.isin(schema.names, list(nonlinear))
        """[feature]: it is in a rule that a programme only approximates."""
        weights, limits, self._linear_rules = [], [], []
        for number, relation in enumerate(grid.relations, len(grid.boxes)):
            if (linear := relation.expression.linear) is not None:
                for sign in (1.0, -1.0)[: 1 + (relation.op == "=")]:
                    weights.append([sign * linear[0].get(name, 0.0) for name in schema.names])
                    limits.append(relation.limit - sign * linear[1])
                    self._linear_rules.append(number)
        self._linear = Inequalities.of(np.reshape(weights, (-1, len(schema))), np.array(limits))
        self._ties = reach.ties and Inequalities.of(*reach.ties)
        formula_parts = sum(one.expression.size for one in self.formulas.definitions)
        work = self._outside.nnz + 20 * len(self._linear.feature) + 1000 * len(schema)
        self.work_per_region = work + 100 * len(space.value) + 200 * formula_parts
        """About how many operations it takes to narrow one region. The factors are estimates."""
        self.work_per_round = 20 + 8 * len(self.formulas.definitions) + len(self.arithmetic)
        """The overhead for any number of regions, in tens of NumPy calls."""

    def narrowed(self, regions: Regions) -> Regions:
        """The same number of regions, of which some may be empty."""
        steps = [self.formulas.narrowed, self._by_change_limits, self.within_budget, self._by_ties]
        steps += [self._by_linear_rules, self._by_boxes]
        for _ in range(MOST_PASSES):
            before = regions
            for step in steps:
                regions = step(regions)
            same = (regions.low == before.low) & (regions.high == before.high)
            same = same.all(axis=1) & (regions.options == before.options).all(axis=1)
            if (same | ~regions.possible).all():
                break
        else:
            regions = self.formulas.narrowed(regions)
        return self._by_nonlinear_rules(regions)

    def _by_change_limits(self, regions: Regions) -> Regions:
        """Once as many features must change as may, the others stay as they are."""
        reach, categorical = self.arena.reach, self.space.schema.categorical
        for limit, among in ((reach.max_categories, categorical), (reach.max_features, True)):
            if limit is not None:
                counted = among & ~regions.follows
                forced = (counted & ~regions.may_stay).sum(axis=1, keepdims=True)
                stays = counted & ((forced > limit) | ((forced == limit) & regions.may_stay))
                if (stays & ((regions.choices > 1) | ~regions.may_stay)).any():
                    regions = regions.pinned(stays, regions.origin)
        return regions

    def within_budget(self, regions: Regions) -> Regions:
        reach, space = self.arena.reach, self.space
        if reach.max_cost is None:
            return regions
        least, origin = regions.least_costs, np.nan_to_num(regions.origin)
        spare = regions.budget[:, None] - least.sum(axis=1, keepdims=True) + least
        spare = np.where(regions.follows, np.inf, spare)
        with np.errstate(divide="ignore", invalid="ignore"):
            way = np.nan_to_num(spare / reach.costs, nan=np.inf, posinf=np.inf, neginf=-np.inf)
        prices = np.where(regions.original_options, 0.0, space.prices)
        return regions.within(origin - way, origin + way, prices <= spare[:, space.feature])

    def _by_ties(self, regions: Regions) -> Regions:
        if not self._ties or not len(self._ties.feature):
            return regions
        origin, ties = np.nan_to_num(regions.origin), self._ties
        # A blank is no change, and neither is anything in a cell that the row left blank.
        blank = np.isnan(regions.origin)
        low, high = regions.low - origin, regions.high - origin
        low = np.where(regions.may_be_missing, np.minimum(low, 0), low)
        high = np.where(regions.may_be_missing, np.maximum(high, 0), high)
        void = np.broadcast_to(self.space.schema.categorical, blank.shape)[:, ties.feature]
        low, high = np.where(blank, 0.0, low), np.where(blank, 0.0, high)
        low, high = ties.ends(low, high, 2 * np.abs(origin), void)
        gap = (low <= 0) & (high >= 0)
        low, high = np.where(blank, -np.inf, origin + low), np.where(blank, np.inf, origin + high)
        return regions.within(low, high, gap[:, self.space.feature])

    def _by_linear_rules(self, regions: Regions) -> Regions:
        linear = self._linear
        if not len(linear.feature):
            return regions
        rules = np.array(self._linear_rules)[linear.inequality]
        waived = self.arena.waived[np.ix_(regions.rows, rules)]
        void = regions.may_be_missing[:, linear.feature] | waived
        sizes = np.nan_to_num(np.abs(regions.origin))
        return regions.within(*linear.ends(regions.low, regions.high, sizes, void))

    def _by_boxes(self, regions: Regions) -> Regions:
        """Unit propagation: where only one feature can still escape a box, it must."""
        if not len(self._box):
            return regions
        allowed = self.cells.allowed(regions)
        binds = ~self.arena.waived[regions.rows, : len(self.arena.grid.boxes)].T
        # Ignoring that a box may also reject fractions only keeps more records, which is sound.
        escapes = self._outside @ allowed.astype(np.float32) > 0
        ways = self._boxes @ escapes.astype(np.float32)
        forced = (escapes & (binds & (ways == 1))[self._box]).astype(np.float32)
        kept = self._outside.T @ forced == (self._features @ forced)[self.cells.feature]
        kept &= ~(binds & (ways == 0)).any(axis=0)
        if (allowed <= kept).all():
            return regions
        return self.cells.narrowed(regions, *np.nonzero(allowed & kept)[::-1])

    def _by_nonlinear_rules(self, regions: Regions) -> Regions:
        """Empty the regions in which every record breaks some product or formula."""
        broken = np.zeros(len(regions), dtype=bool)
        for number, rule in self.arithmetic:
            if number not in self._linear_rules:
                excess = enclosure(regions, rule.excess)
                always = applies(regions, rule.when, rule.operands)[1]
                always &= ~self.arena.waived[regions.rows, number] & ~excess.partial
                broken |= always & (excess.low > 0)
        if not broken.any():
            return regions
        low = np.where(broken[:, None], np.inf, regions.low)
        return regions.within(low, regions.high, ~broken[:, None])


def _membership(groups: np.ndarray, count: int) -> sparse.csr_array:
    """[group, member]"""
    ones, members = np.ones(len(groups), dtype=np.float32), np.arange(len(groups))
    return sparse.csr_array((ones, (groups, members)), shape=(count, len(groups)))
