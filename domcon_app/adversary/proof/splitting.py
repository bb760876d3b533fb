"""Where to split a region that its bound has not settled."""

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.proof.bounds import Bound
from domcon_app.adversary.proof.narrowing import Narrower
from domcon_app.adversary.proof.regions import Regions
from domcon_app.theory.reach import changed

# An endless range is split as if it ended here.
FAR = 1e30


def halved(
    narrower: Narrower,
    arena: Arena,
    bound: Bound,
    records: np.ndarray,
    depth: np.ndarray,
    most_numbers: float,
) -> tuple[Regions, np.ndarray]:
    """The halves of each region, and [region] whether they are of use. `records` are what
    the threat and the formulas made of the bound's best."""
    regions, each = bound.regions, np.arange(len(records))
    free = regions.choices > 1
    listed = regions.space.schema.categorical | regions.gap
    few = (free & ~listed & ~regions.follows).sum(axis=1) <= most_numbers
    looseness = np.where(
        free & (listed | few[:, None] | np.isinf(bound.looseness)), bound.looseness, 0.0
    )
    features = looseness.argmax(axis=1)
    cuts, loose = bound.cuts[each, features], looseness[each, features] > 0
    # A derived feature is narrowed through its sources, and at a tree's cut only now and then.
    indirect = regions.follows[each, features] & (np.isnan(cuts) | (depth % 3 > 0))
    blamed = (np.arange(free.shape[1]) == features[:, None]) & loose[:, None]
    if (rest := np.flatnonzero(~loose & few)).size:
        blamed[rest] = blame(arena.take(rest), bound.best[rest], records[rest])
    others, other_cuts, first, found = widest(narrower, regions, blamed, bound.best)
    own = loose & ~(indirect & found & ~regions.follows[each, others])
    middle = _middles(regions, features)
    cuts = np.where(own, np.where(np.isnan(cuts), middle, cuts), other_cuts)
    first = np.where(own[:, None], bound.first, first)
    first[:, regions.space.gaps[~regions.space.schema.categorical]] = False
    halves = regions.halves(np.where(own, features, others), cuts, first)
    return halves, own | found


def blame(arena: Arena, wanted: np.ndarray, records: np.ndarray) -> np.ndarray:
    """[row, feature]: it could not be as `wanted`, or is in a rule that the record breaks."""
    return changed(wanted, records) | (arena.broken(records) @ arena.grid.members)


def widest(
    narrower: Narrower, regions: Regions, blamed: np.ndarray, records: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """A split of the widest of the blamed features and their sources: the features, cuts and
    first options for `Regions.halves`, and [region] whether there is one."""
    space, each = regions.space, np.arange(len(regions))
    blamed = blamed | ((blamed & regions.follows) @ narrower.following.sources)
    low, high = _stretched(regions)
    # Options come first: whether a formula applies at all hangs on them.
    widths = np.where(space.schema.categorical | regions.gap, 2 * np.log(FAR), high - low + 1e-300)
    widths = np.where(regions.follows, 1e-301, widths) * (blamed & (regions.choices > 1))
    features = widths.argmax(axis=1)
    first = space.options_of(records) & regions.options
    first = np.where(space.any(first)[:, space.feature], first, space.options_of(regions.nearest()))
    return features, _middles(regions, features), first, widths[each, features] > 0


def _stretched(regions: Regions) -> list[np.ndarray]:
    """The ends on a scale of magnitudes, which suits products, ratios and long tails."""
    tens = regions.space.tens
    return [np.arcsinh(np.clip(end, -FAR, FAR) * tens) for end in (regions.low, regions.high)]


def _middles(regions: Regions, features: np.ndarray) -> np.ndarray:
    """[region]: a cut in the middle of this feature's numbers, or beside zero, where ratios end.
    Infinite, which parts the numbers from the options, where there are any."""
    at = np.arange(len(regions)), features
    low, high = regions.low[at], regions.high[at]
    middle = np.sinh(np.add(*_stretched(regions))[at] / 2) / regions.space.tens[features]
    if regions.space.derived.any():
        middle = np.where((low <= 0) & (high >= 0), 0.0, middle)
    middle = np.minimum(np.maximum(middle, np.nextafter(low, np.inf)), high)
    return np.where(regions.gap[at] | (low >= high), np.inf, middle)
