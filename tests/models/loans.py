"""A small mixed table for the model tests, as a DataFrame and as a dataset."""

import numpy as np
import pandas as pd

from tests.build import table


def loan_frame(rows=300, classes=2, gaps=False, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 80, rows),
            "job": rng.choice(["clerk", "farmer", "pilot"], rows).astype(object),
            "net income ($)": rng.normal(3000, 900, rows).round(2),
            "own-home": rng.choice(["rent", "own"], rows).astype(object),
        }
    )
    merit = (frame["age"] - 49) / 18 + (frame["net income ($)"] - 3000) / 900
    merit += 1.5 * (frame["job"] == "pilot") - (frame["own-home"] == "rent")
    labels = pd.qcut(merit, classes, labels=["bad", "good", "top"][:classes]).to_numpy(str)
    if gaps:
        frame.loc[::9, "net income ($)"] = np.nan
        frame.loc[::11, "job"] = None
    return frame, labels


def dataset(frame, labels):
    return table({name: [None if pd.isna(c) else c for c in frame[name]] for name in frame}, labels)


def loans(**options):
    return dataset(*loan_frame(**options))


def shuffled(data, seed=1):
    """Rows that are not in the table."""
    return np.random.default_rng(seed).permuted(data.rows, axis=0)


def frame_of(data, rows):
    return pd.DataFrame(
        {
            one.name: pd.Series([one.text(c) or None for c in cells], dtype=object)
            if one.categorical
            else cells
            for one, cells in zip(data.schema.features, rows.T, strict=True)
        }
    )
