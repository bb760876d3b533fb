"""Categories and classes as a model and a table may each spell them."""

import numpy as np

from domcon_app.data.schema import number_text

# What a missing category may have been called when the model was trained.
GAP_SPELLINGS = ("", "?", "nan", "none", "na", "n/a", "null", "missing", "missing_value", "unknown")

_TRUTH = {"false": 0.0, "true": 1.0, "no": 0.0, "yes": 1.0}


def as_number(value: object) -> float:
    """NaN for what is neither a number nor a truth value."""
    text = str(value)
    try:
        return float(_TRUTH.get(text.strip().casefold(), text))
    except ValueError:
        return np.nan


def plain(value: object) -> str:
    """A category or class without what may differ between two readings of one file."""
    number = as_number(value)
    return str(value).strip().casefold() if np.isnan(number) else number_text(number)
