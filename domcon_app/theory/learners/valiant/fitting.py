"""The limit on the space of clauses, and the most informative features that fit within it."""

import math

import numpy as np

from domcon_app.common.errors import DomconError
from domcon_app.data.bins import bin_cells
from domcon_app.data.dataset import Dataset
from domcon_app.theory.learners.tuning import TUNING
from domcon_app.theory.learners.valiant.space import clause_count, literal_count
from domcon_app.theory.theory import LearnSettings


def probe_of(data: Dataset) -> Dataset:
    """A few rows, so that sizing and ranking take no longer on a large table."""
    at = np.linspace(0, len(data) - 1, min(len(data), TUNING.probe_rows)).astype(np.intp)
    labels = None if data.labels is None else data.labels[at]
    rows = np.asfortranarray(data.rows[at])
    return Dataset(data.name, data.schema, rows, data.source_rows[at], labels)


def least_cells(probe: Dataset, settings: LearnSettings) -> list[int]:
    """[feature]: it will have at least this many cells, whatever the other rows are."""
    given, counts = dict(settings.edges), []
    for feature, column in zip(probe.schema.features, probe.rows.T, strict=True):
        values = np.unique(column)
        gaps = int(np.isnan(values[-1]))
        if feature.categorical or len(values) == 1:
            counts.append(len(values))
        elif feature.name in given:
            counts.append(len(set(given[feature.name])) + 1 + gaps)
        else:
            counts.append(min(len(values) - gaps, settings.bins, 2) + gaps)
    return counts


def require_room(probe: Dataset, cells: list[int], settings: LearnSettings) -> None:
    """Refuse a space past the limit, and say what would work."""
    space = clause_count(cells, settings.k)
    if space <= TUNING.most_clauses:
        return
    features = probe.schema.features
    most = [
        count if feature.categorical or count < 2 else max(count, settings.bins)
        for feature, count in zip(features, cells, strict=True)
    ]
    names = ", ".join(features[at].name for at in features_that_fit(probe, most, settings.k))
    size = f"{space:,}" if space < 10**15 else f"10^{int(math.log10(space))}"
    ways = ["Learn short rules instead, which take all features"]
    ways += ["lower k"] * (settings.k > 1) + ["use fewer bins"] * (settings.bins > 2)
    raise DomconError(
        f"Valiant's method would have to test at least {size} clauses on these {len(cells)} "
        f"features, and the limit is {TUNING.most_clauses:,}. "
        f"{', '.join(ways)}, or choose fewer features."
        + (f" The most informative ones that fit are: {names}." if names else "")
    )


def features_that_fit(probe: Dataset, cells: list[int], k: int) -> list[int]:
    """Positions of features, the most informative first, skipping any that no longer fits."""
    chosen, space = [], 1
    for position in np.argsort(-_information(probe), kind="stable").tolist():
        grown = space * literal_count(cells[position], k)
        if space < grown <= TUNING.fitted_clauses:
            chosen.append(position)
            space = grown
    return chosen


def _information(probe: Dataset) -> np.ndarray:
    """[feature]: what it tells of the label; without one, how it goes with the other features."""
    columns = []
    for feature, column in zip(probe.schema.features, probe.rows.T, strict=True):
        if feature.categorical:
            columns.append(bin_cells(feature, column))
        else:
            cuts = np.sort(column)[
                np.arange(1, TUNING.probe_quantiles) * len(column) // TUNING.probe_quantiles
            ]
            columns.append(np.searchsorted(cuts, column))
    if probe.labels is not None and np.ptp(probe.labels) > 0:
        return np.array([_mutual_information(column, probe.labels) for column in columns])
    modes = [column == np.bincount(column).argmax() for column in columns]
    is_mode = np.array(modes, np.float32)
    is_mode -= is_mode.mean(axis=1, keepdims=True)
    is_mode /= np.maximum(np.linalg.norm(is_mode, axis=1, keepdims=True), 1e-9)
    return np.round(np.square(is_mode @ is_mode.T).sum(axis=1), 4)


def _mutual_information(cells: np.ndarray, labels: np.ndarray) -> float:
    """Less what chance alone gives, which would favour features of many categories."""
    joint = np.zeros((cells.max() + 1, labels.max() + 1))
    np.add.at(joint, (cells, labels), 1 / len(cells))
    own, classes, seen = joint.sum(axis=1), joint.sum(axis=0), joint > 0
    information = (joint[seen] * np.log(joint[seen] / np.outer(own, classes)[seen])).sum()
    freedom = (np.count_nonzero(own) - 1) * (np.count_nonzero(classes) - 1)
    return float(information - freedom / (2 * len(cells)))
