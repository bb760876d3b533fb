"""Binning one column by OPTICS, against scikit-learn's."""

from collections.abc import Iterator

import numpy as np
from sklearn.cluster import OPTICS

from benchmarks.measure import Figure, seconds
from domcon_app.data.bins import LEAST_SHARE, peak_edges
from domcon_app.data.schema import Feature

VALUES = 10_000


def run() -> Iterator[Figure]:
    rng = np.random.default_rng(0)
    column = rng.normal(rng.choice([0, 10, 30], VALUES), 2)
    feature = Feature.of_numbers("x", column)
    ours = seconds(lambda: peak_edges(feature, column, 8), repeats=10)
    optics = OPTICS(min_samples=round(LEAST_SHARE / 2 * VALUES))
    theirs = seconds(lambda: optics.fit(column[:, None]), repeats=1)
    yield Figure(
        f"Binning {VALUES:,} values: times faster than `sklearn.cluster.OPTICS`",
        theirs / ours,
        at_least=500,
        detail=f"{1000 * ours:.1f} ms against {theirs:.1f} s",
    )
