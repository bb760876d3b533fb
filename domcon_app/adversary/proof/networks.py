"""Bounds on a linear or ReLU model over regions.

The bounds are the backward propagation of CROWN (Zhang et al., 2018). Its last step is exact: a
linear function's greatest value over a region, with the limits on the number of changes.
"""

from functools import reduce

import numpy as np

from domcon_app.adversary.attacks.steps import through_formulas
from domcon_app.adversary.proof.bounds import SOLVER_MARGIN, Bound, Bounder, Formulation
from domcon_app.adversary.proof.regions import Regions, RegionSpace
from domcon_app.adversary.proof.relus import NetworkFormulation, Range
from domcon_app.models.encoding import Encoding
from domcon_app.models.model import Layers, Model
from domcon_app.models.network import forward, rounding

# The least margin for a solver's tolerances.
LEAST_MARGIN = 1e-9
# An input beyond this size is taken to be endless.
LARGEST_INPUT = 1e12
BLOCK_CELLS = 1 << 19
# Estimated operations beside the matrix products. Bounding a unit takes so many for each feature,
# and so many more under a budget. `aim` takes so many for each input.
FEATURE_WORK, BUDGET_WORK, AIM_INPUT_WORK = 25, 30, 50


class InputRanges:
    """Regions in the scaled and one-hot units of a network's inputs."""

    def __init__(self, encoding: Encoding, regions: Regions) -> None:
        self.encoding, self.regions = encoding, regions
        space, numeric = regions.space, ~encoding.schema.categorical
        fill = np.where(regions.may_be_missing, encoding.fill, np.nan)
        low, high = (
            np.where(numeric, (end - encoding.offset) / encoding.scale, 0.0)
            for end in (np.fmin(regions.low, fill), np.fmax(regions.high, fill))
        )
        self.endless = ~(np.maximum(np.abs(low), np.abs(high)) <= LARGEST_INPUT)
        self.low, self.high = (np.clip(end, -LARGEST_INPUT, LARGEST_INPUT) for end in (low, high))
        self.columns = encoding.starts[:-1].clip(max=encoding.width - 1)
        self.start = regions.nearest()
        self.inputs = np.clip(encoding.encode(self.start), -LARGEST_INPUT, LARGEST_INPUT)
        self.varying = np.flatnonzero((regions.choices > 1).any(axis=0))
        listed = self.varying[~numeric[self.varying]].tolist()
        self.options = {at: regions.options[:, space.block(at)] for at in listed}

    def by_option(self, slopes: np.ndarray, at: int) -> np.ndarray:
        """[region, function, option]: what each of a feature's options adds. A gap adds nothing."""
        own = np.dstack([slopes[:, :, self.encoding.block(at)], np.zeros(slopes.shape[:2])])
        return np.where(self.options[at][:, None], own, -np.inf)

    def gains(self, slopes: np.ndarray) -> np.ndarray:
        """[region, function, feature], from slopes [region or 1, function, input]."""
        own, now = slopes[:, :, self.columns], self.inputs[:, None, self.columns]
        gains = np.maximum(own * (self.low[:, None] - now), own * (self.high[:, None] - now))
        gains[:, :, self.encoding.schema.categorical] = 0.0
        for at in self.options:
            block = self.encoding.block(at)
            held = (slopes[:, :, block] @ self.inputs[:, block, None])[:, :, 0]
            gains[:, :, at] = self.by_option(slopes, at).max(axis=2) - held
        return gains

    def best(self, slopes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[region, feature] twice: where one linear function is greatest, and what each gains."""
        regions, space, fill = self.regions, self.regions.space, self.encoding.fill
        gains, rising = self.gains(slopes), slopes[:, 0, self.columns] > 0
        gains = (gains * regions.affordable(gains))[:, 0]
        end = np.where(rising, regions.high, regions.low)
        blank = regions.may_be_missing & np.where(rising, end < fill, end > fill)
        best = np.where(blank | np.isinf(end), np.nan, end)
        for at in self.options:
            best[:, at] = space.value[space.starts[at] + self.by_option(slopes, at)[:, 0].argmax(1)]
        return np.where((gains > 0) & ~self.endless, best, self.start), gains

    def greatest(self, slopes: np.ndarray) -> np.ndarray:
        """[region, function]: the greatest value of each linear function of the inputs."""
        gains = self.gains(slopes)
        gain = (gains * self.regions.affordable(gains)).sum(axis=2)
        if self.regions.space.reach.max_cost is not None:
            gain = np.minimum(gain, self._knapsack(slopes, gains))
        return (slopes @ self.inputs[:, :, None])[:, :, 0] + gain

    def _knapsack(self, slopes: np.ndarray, gains: np.ndarray) -> np.ndarray:
        """The most that the budget buys if any share of a change can be had."""
        regions, space, encoding = self.regions, self.regions.space, self.encoding
        at, categorical = self.varying, encoding.schema.categorical
        columns = self.columns[at]
        now = self.inputs[:, columns]
        swaps = np.where(
            regions.may_be_missing, np.minimum(space.costs, space.blank_costs), space.costs
        )
        paid = np.where(categorical, regions.may_stay, ~regions.may_be_missing) & ~regions.follows
        down, up = (
            paid[:, at]
            * np.where(categorical[at], swaps[:, at], way * (encoding.scale * space.costs)[at])
            for way in (now - self.low[:, at], self.high[:, at] - now)
        )
        prices = np.where(slopes[:, :, columns] > 0, up[:, None], down[:, None]) + 1e-100
        order = np.argsort(-gains[:, :, at] / prices, axis=2)
        prices, gains = (np.take_along_axis(one, order, 2) for one in (prices, gains[:, :, at]))
        spare = (regions.budget - regions.least_costs.sum(axis=1))[:, None, None] * (1 + 1e-9)
        before = np.dstack([np.zeros(prices.shape[:2]), prices.cumsum(axis=2)])[:, :, :-1]
        return (gains * np.clip(spare - before, 0.0, prices) / prices).sum(axis=2)

    def sizes(self) -> np.ndarray:
        """[region, input]: an upper bound on its absolute value."""
        sizes = np.maximum(np.abs(self.low), np.abs(self.high))
        return self.encoding.spread(np.where(self.encoding.schema.categorical, 1.0, sizes))


class NetworkBounder(Bounder):
    most_numbers_to_split, aims_through_formulas = 6, True

    def __init__(self, model: Model, space: RegionSpace) -> None:
        assert model.layers is not None
        self.model, self.layers, self.space = model, model.layers, space
        widths = [len(biases) for _, biases in self.layers]
        work_per_unit = np.cumsum([0, *(weights.size for weights, _ in self.layers)])[:-1] // 8
        work_per_unit += 2 * model.encoding.width + FEATURE_WORK * len(space.schema)
        work_per_unit += BUDGET_WORK * len(space.schema) * (space.reach.max_cost is not None)
        self.work_per_bound = int(2 * work_per_unit @ [*widths[:-1], 1])
        parameters = sum(weights.size for weights, _ in self.layers)
        self.work_per_aim = parameters + AIM_INPUT_WORK * model.encoding.width
        sizes = reduce(np.matmul, (np.abs(weights) for weights, _ in reversed(self.layers)))
        starts = model.encoding.starts[:-1].clip(max=model.encoding.width - 1)
        self._influence = np.maximum.reduceat(sizes.sum(axis=0), starts)

    def leads(self, records: np.ndarray, rivals: np.ndarray, against: np.ndarray) -> np.ndarray:
        inputs, each = self.model.encoding.encode(records), np.arange(len(records))
        scores = forward(self.layers, inputs)
        margin = self._rounding_margin(np.abs(inputs), rivals, against)
        return scores[each, rivals] - scores[each, against] + margin

    def bound(self, regions: Regions, rivals: np.ndarray, against: np.ndarray) -> Bound:
        ranges, space = InputRanges(self.model.encoding, regions), self.space
        hidden = self.hidden(regions)
        lead, margin, slopes = self.lead(ranges, hidden, rivals, against)
        (best, gains), first = ranges.best(slopes), regions.options.copy()
        for at in ranges.options:
            adds, own = ranges.by_option(slopes, at)[:, 0], space.block(at)
            better = (-adds).argsort(axis=1).argsort(axis=1) < regions.choices[:, [at]] // 2
            first[:, own] = np.where(
                regions.may_stay[:, [at]], regions.original_options[:, own], better
            )
        unstable = np.zeros((len(regions), 1), dtype=bool)
        for low, high in hidden:
            unstable |= ((low < 0) & (high > 0)).any(axis=1, keepdims=True)
        categorical, widths = space.schema.categorical, ranges.high - ranges.low
        sizes = np.where(categorical, 1.0, widths)
        by_formulas = regions.follows * np.abs(slopes[:, 0, ranges.columns]) * widths
        looseness = np.where(
            ranges.endless, np.inf, unstable * self._influence * sizes + by_formulas
        )
        cuts = np.where(categorical, np.inf, np.full(best.shape, np.nan))
        return Bound(lead + margin, regions, best, gains, looseness, cuts, first, lead < -np.inf)

    def aim(
        self,
        regions: Regions,
        records: np.ndarray,
        rivals: np.ndarray,
        against: np.ndarray,
        needed: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """By the gradient at the records, which flows through the formulas."""
        encoding, reach = self.model.encoding, self.space.reach.take(regions.rows)
        values, active = encoding.encode(records), []
        for weights, biases in self.layers[:-1]:
            values = np.maximum(values @ weights.T + biases, 0.0)
            active.append(values > 0)
        slopes = self.layers[-1][0][rivals] - self.layers[-1][0][against]
        for (weights, _), on in reversed(list(zip(self.layers, active, strict=False))):
            slopes = (slopes * on) @ weights
        numbers = np.flatnonzero(~encoding.schema.categorical)
        places, scale = encoding.starts[numbers], encoding.scale[numbers]
        passed = through_formulas(reach, records, slopes[:, places], scale)
        slopes[:, places] = np.clip(passed, -1e100, 1e100)
        return InputRanges(encoding, regions).best(slopes[:, None])

    def formulation(self, regions: Regions, rival: int, against: int) -> Formulation | None:
        ranges = InputRanges(self.model.encoding, regions)
        if ranges.endless.any():
            return None
        hidden, rivals = self.hidden(regions), np.full(len(regions), rival)
        margins = [
            self.lead(ranges, hidden, rivals, np.full(len(regions), other))[1].max()
            for other in range(len(self.layers[-1][1]))
        ]
        hull = [(low.min(axis=0), high.max(axis=0)) for low, high in hidden]
        cuts = [np.zeros(0)] * len(self.space.schema)
        return NetworkFormulation(cuts, self.layers, self.model.encoding, hull, rival, margins)

    def hidden(self, regions: Regions) -> list[Range]:
        """By hidden layer, [region, unit] twice: the least and greatest value before the ReLU."""
        if len(self.layers) == 1:
            return []
        outputs, inputs = np.max([weights.shape for weights, _ in self.layers], axis=0)
        size = max(1, BLOCK_CELLS // (outputs * max(inputs, outputs)))
        blocks = (regions.take(slice(at, at + size)) for at in range(0, len(regions), size))
        found = [self._hidden(InputRanges(self.model.encoding, block)) for block in blocks]
        return [(low, high) for low, high in map(np.hstack, zip(*found, strict=True))]

    def _hidden(self, ranges: InputRanges) -> list[Range]:
        hidden: list[Range] = []
        for weights, biases in self.layers[:-1]:
            high = _greatest(self.layers, hidden, ranges, weights[None], biases)[0]
            low = -_greatest(self.layers, hidden, ranges, -weights[None], -biases)[0]
            hidden.append((np.minimum(low, high), high))
        return hidden

    def lead(
        self, ranges: InputRanges, hidden: list[Range], rivals: np.ndarray, against: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """[region] twice: the greatest lead and its rounding margin; and the bound's slopes."""
        weights, biases = self.layers[-1]
        last = (weights[rivals] - weights[against])[:, None]
        offsets = (biases[rivals] - biases[against])[:, None]
        lead, slopes = _greatest(self.layers, hidden, ranges, last, offsets)
        swing = lead + _greatest(self.layers, hidden, ranges, -last, -offsets)[0]
        margin = self._rounding_margin(ranges.sizes(), rivals, against)
        margin = margin + SOLVER_MARGIN * np.abs(swing[:, 0])
        sound = np.isfinite(lead[:, 0] + margin) & ~ranges.endless.any(axis=1)
        return np.where(sound, lead[:, 0], np.inf), np.where(sound, margin, 0.0), slopes

    def _rounding_margin(
        self, sizes: np.ndarray, rivals: np.ndarray, against: np.ndarray
    ) -> np.ndarray:
        model, each = self.model, np.arange(len(sizes))
        margin = rounding(self.layers, model.encoding, model.precision, sizes)
        return margin[each, rivals] + margin[each, against] + LEAST_MARGIN + 8 * model.precision


def _greatest(
    layers: Layers,
    hidden: list[Range],
    ranges: InputRanges,
    slopes: np.ndarray,
    offsets: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """[region, function]: an upper bound on linear functions of the last bounded layer's output,
    and its slopes in the inputs."""
    by_intervals = np.inf
    if hidden:
        low, high = (np.maximum(end, 0.0)[:, None] for end in hidden[-1])
        by_intervals = offsets + np.maximum(slopes * low, slopes * high).sum(axis=2)
    for (weights, biases), ends in reversed(list(zip(layers, hidden, strict=False))):
        low, high = (end[:, None] for end in ends)
        below, above = np.minimum(low, 0.0), np.maximum(high, 0.0)
        # A ReLU lies under its chord, and over whichever of its two sides is the longer.
        chord = above / np.maximum(above - below, 1e-300)
        rising, falling = np.maximum(slopes, 0.0) * chord, np.minimum(slopes, 0.0) * (chord > 0.5)
        slopes = rising + falling
        offsets = offsets - (rising * below).sum(axis=2) + slopes @ biases
        slopes = (slopes.reshape(-1, len(weights)) @ weights).reshape(*slopes.shape[:2], -1)
    return np.minimum(offsets + ranges.greatest(slopes), by_intervals), slopes
