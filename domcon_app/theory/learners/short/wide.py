"""Splitting a wide table into groups of features that depend on each other."""

import numpy as np

from domcon_app.common.progress import Progress
from domcon_app.data.bins import bin_cells, cell_count
from domcon_app.data.schema import Feature, Schema
from domcon_app.theory.learners.tuning import TUNING


def feature_groups(
    schema: Schema, rows: np.ndarray, left_out: set[str], progress: Progress
) -> list[list[int]]:
    """Positions of the features to search together: all of them, unless they are too many.

    Then the most dependent pairs are joined first, for as long as their group has room.
    """
    cells = {
        p: cell_count(f)
        for p, f in enumerate(schema.features)
        if cell_count(f) > 1 and f.name not in left_out
    }

    def fits(group: list[int]) -> bool:
        return (
            len(group) <= TUNING.most_features and sum(cells[p] for p in group) <= TUNING.most_cells
        )

    positions = list(cells)
    if fits(positions):
        return [positions] if len(positions) > 1 else []
    strength = _dependence(
        [schema.features[p] for p in positions],
        rows[: TUNING.dependence_rows].T[positions],
        progress,
    )
    partners = np.argsort(-strength, axis=1, kind="stable")[:, : TUNING.links_a_feature]
    links = sorted((-strength[a, b], a, b) for a, own in enumerate(partners) for b in own)
    group_of = {position: [position] for position in positions}
    for weight, a, b in links:
        first, second = group_of[positions[a]], group_of[positions[b]]
        if -weight >= TUNING.least_link and first is not second and fits(first + second):
            first += second
            group_of |= dict.fromkeys(second, first)
    return [sorted(group) for p, group in group_of.items() if group[0] == p and len(group) > 1]


def _dependence(features: list[Feature], columns: np.ndarray, progress: Progress) -> np.ndarray:
    """[feature, feature]: the largest correlation between their indicator columns, in
    standard errors. Those mark the commonest categories, or a number's bin and its two ends."""
    each = TUNING.indicators
    indicators = np.zeros((len(features), each, columns.shape[1]), dtype=np.float32)
    for number, (feature, column) in enumerate(zip(features, columns, strict=True)):
        progress(0, "Finding features that depend on each other")
        cells = bin_cells(feature, column)
        counts = np.bincount(cells)
        if feature.categorical:
            own = [cells == cell for cell in np.argsort(-counts, kind="stable")[:each]]
        else:
            own = [cells, cells == 0, cells == len(counts) - 1]
        for at, values in enumerate(own):
            indicators[number, at] = (values - values.mean()) / (values.std() or 1)
    flat = indicators.reshape(-1, columns.shape[1])
    strength = np.zeros((len(features), len(features)))
    for start in range(0, len(features), 32):
        progress(start / len(features), "Finding features that depend on each other")
        block = np.abs(flat[start * each : (start + 32) * each] @ flat.T)
        strength[start : start + 32] = block.reshape(-1, each, len(features), each).max(axis=(1, 3))
    np.fill_diagonal(strength, 0)
    return strength / np.sqrt(columns.shape[1])
