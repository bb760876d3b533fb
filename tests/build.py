"""Small tables written out in tests, with no reader in between."""

import numpy as np

from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Feature, Schema


def table(columns, labels=None):
    """A dataset from {name: values}. Text makes a category; None is a missing cell."""
    features, coded = [], []
    for name, cells in columns.items():
        cells = list(cells)
        values = sorted({str(cell) for cell in cells if isinstance(cell, str)})
        if values:
            cells = [None if cell is None else values.index(cell) for cell in cells]
        column = np.array(cells, dtype=float)
        features.append(
            Feature(name, "categorical", tuple(values)).seen_in(column)
            if values
            else Feature.of_numbers(name, column)
        )
        coded.append(column)
    rows = np.array(coded).T
    numbers = np.arange(1, len(rows) + 1)
    if labels is None:
        return Dataset("test", Schema(tuple(features)), rows, numbers)
    classes, codes = np.unique([str(label) for label in labels], return_inverse=True)
    schema = Schema(tuple(features), "label", tuple(classes.tolist()))
    return Dataset("test", schema, rows, numbers, codes)
