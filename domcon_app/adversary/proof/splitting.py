"""Where to split a region that its bound has not settled."""

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.proof.bounds import Bound
from domcon_app.adversary.proof.narrowing import Narrower
from domcon_app.adversary.proof.regions import Regions
from domcon_app.theory.reach import changed

# An endless range is split as if it ended here.
FAR = 1e30


def split_regions(
    narrower: Narrower,
    arena: Arena,
    bound: Bound,
    records: np.ndarray,
    depth: np.ndarray,
    most_numbers_to_split: float,
) -> tuple[Regions, np.ndarray]:
    """The halves of each region, and [region] whether the split is of use. `records` are the
    bound's best, brought within the threat and with derived features worked out."""
    regions, each = bound.regions, np.arange(len(records))
    free = regions.choices > 1
    listed = regions.space.schema.categorical | regions.may_be_missing
    few = (free & ~listed & ~regions.follows).sum(axis=1) <= most_numbers_to_split
    looseness = np.where(
        free & (listed | few[:, None] | np.isinf(bound.looseness)), bound.looseness, 0.0
    )
    features = looseness.argmax(axis=1)
    cuts, loose = bound.cuts[each, features], looseness[each, features] > 0
    # A derived feature is narrowed through its sources, and at a tree's cut only now and then.
    indirect = regions.follows[each, features] & (np.isnan(cuts) | (depth % 3 > 0))
    at_fault = (np.arange(free.shape[1]) == features[:, None]) & loose[:, None]
    if (rest := np.flatnonzero(~loose & few)).size:
        at_fault[rest] = features_at_fault(arena.take(rest), bound.best[rest], records[rest])
    others, other_cuts, first, found = widest_split(narrower, regions, at_fault, bound.best)
    own = loose & ~(indirect & found & ~regions.follows[each, others])
    middle = _middles(regions, features)
    cuts = np.where(own, np.where(np.isnan(cuts), middle, cuts), other_cuts)
    first = np.where(own[:, None], bound.first_options, first)
    first[:, regions.space.gaps[~regions.space.schema.categorical]] = False
    halves = regions.halves(np.where(own, features, others), cuts, first)
    return halves, own | found


def features_at_fault(arena: Arena, wanted: np.ndarray, records: np.ndarray) -> np.ndarray:
    """[row, feature]: it could not be as `wanted`, or is in a rule that the record breaks."""
    return changed(wanted, records) | (arena.broken(records) @ arena.grid.members)


def widest_split(
    narrower: Narrower, regions: Regions, at_fault: np.ndarray, records: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """A split of the widest of the blamed features and their sources: the features, cuts and
    first options for `Regions.halves`, and [region] whether there is one."""
    space, each = regions.space, np.arange(len(regions))
    at_fault = at_fault | ((at_fault & regions.follows) @ narrower.formulas.sources)
    low, high = _log_scaled_ends(regions)
    # Options come first: they decide whether a formula applies at all.
    listed = space.schema.categorical | regions.may_be_missing
    widths = np.where(listed, 2 * np.log(FAR), high - low + 1e-300)
    widths = np.where(regions.follows, 1e-301, widths) * (at_fault & (regions.choices > 1))
    features = widths.argmax(axis=1)
    first = space.options_of(records) & regions.options
    first = np.where(space.any(first)[:, space.feature], first, space.options_of(regions.nearest()))
    return features, _middles(regions, features), first, widths[each, features] > 0


def _log_scaled_ends(regions: Regions) -> list[np.ndarray]:
    """The ends on a scale of magnitudes, which suits products, ratios and long tails."""
    steps_per_unit = regions.space.steps_per_unit
    ends = regions.low, regions.high
    return [np.arcsinh(np.clip(end, -FAR, FAR) * steps_per_unit) for end in ends]


def _middles(regions: Regions, features: np.ndarray) -> np.ndarray:
    """[region]: a cut in the middle of this feature's numbers, or beside zero, where ratios end.
    Infinite, which parts the numbers from the options, where there are any."""
    at = np.arange(len(regions)), features
    low, high = regions.low[at], regions.high[at]
    steps = np.sinh(np.add(*_log_scaled_ends(regions))[at] / 2)
    middle = steps / regions.space.steps_per_unit[features]
    if regions.space.derived.any():
        middle = np.where((low <= 0) & (high >= 0), 0.0, middle)
    middle = np.minimum(np.maximum(middle, np.nextafter(low, np.inf)), high)
    return np.where(regions.may_be_missing[at] | (low >= high), np.inf, middle)
