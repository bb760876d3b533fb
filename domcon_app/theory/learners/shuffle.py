"""A random order of rows that depends on what they hold, and not on where they stand.

So a table gives the same rules however it is sorted, and a few rows more or less leave the folds
and samples nearly as they were.
"""

import numpy as np

GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
"""The increment of SplitMix64, and the multiplier of Fibonacci hashing."""


def shuffled(rows: np.ndarray, seed: int) -> np.ndarray:
    """The rows' positions, in the new order."""
    keys = np.full(len(rows), seed % 2**64, dtype=np.uint64)
    for column in rows.T:
        keys = mixed(keys ^ np.where(np.isnan(column), np.inf, column + 0.0).view(np.uint64))
    order = np.argsort(keys)
    keys = keys[order]
    # Equal rows are told apart by their turn, or they would all land in one fold.
    turns = (np.arange(len(keys)) - np.searchsorted(keys, keys)).astype(np.uint64)
    return order[np.argsort(mixed(keys + turns))]


def mixed(keys: np.ndarray) -> np.ndarray:
    """SplitMix64's step: every bit of a key moves every bit of the result."""
    keys = keys + GOLDEN_RATIO
    keys = (keys ^ keys >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    keys = (keys ^ keys >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return keys ^ keys >> np.uint64(31)
