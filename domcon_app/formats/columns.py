"""Columns of our own beside the user's."""

import pandas as pd


def with_columns(frame: pd.DataFrame, **columns: object) -> pd.DataFrame:
    """Where the user's table has the name already, ours gets `domcon_` in front."""
    for name, values in columns.items():
        while name in frame.columns:
            name = f"domcon_{name}"
        frame = frame.assign(**{name: values})
    return frame
