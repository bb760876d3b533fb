"""Numbers that are no amounts but codes for "unknown", such as 99999999 or -9999."""

import re

import numpy as np

from domcon_app.data.schema import number_text

MOST_AT_AN_END = 4
# A code lies at least this many times the amounts' range beyond them.
FAR = 3
# A short code such as 98 may be a real amount's digits by chance, so it must recur.
SHORT_CODE_ROWS = 3
# Among so few values, a small one may be just another answer.
FEW_AMOUNTS = 12
# Any other number must fill this share of the rows, and have the sign that no amount has.
ODD_CODE_SHARE = 0.01

_CODE = re.compile(r"9*[6-9]|7{3,}|8{3,}|9{2,}\.9+|2147483647|2147483648|4294967295")
_SURE = re.compile(r"9{3,}(\.9+)?|\d{6,}")


def codes_in(column: np.ndarray) -> tuple[float, ...]:
    """The codes at either end of a column, the most used first."""
    low, high = np.fmin.reduce(column, initial=np.inf), np.fmax.reduce(column, initial=-np.inf)
    if not low < high:
        return ()
    # Most columns have no code, which shows without sorting them.
    if not (
        _reads_as_code(high) or (low < 0 and (_reads_as_code(low) or _alone(column, low, high)))
    ):
        return ()
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    # Codes at one end must not widen the range that those at the other are held against.
    ends = [(a, b) for a in range(MOST_AT_AN_END + 1) for b in range(MOST_AT_AN_END + 1)]
    for below, above in sorted(ends, key=sum, reverse=True):
        amounts = values[below : max(0, len(values) - above)]
        outer = [*range(below), *range(len(values) - above, len(values))]
        if len(amounts) > 2 and all(
            _is_code(float(values[at]), counts[at], amounts, len(column)) for at in outer
        ):
            return tuple(float(values[at]) for at in sorted(outer, key=lambda at: -counts[at]))
    return ()


def _alone(column: np.ndarray, low: float, high: float) -> bool:
    """Whether the least or the greatest value is the only one with its sign."""
    return not ((low < column) & (column < 0)).any() or not ((column > 0) & (column < high)).any()


def _reads_as_code(value: float) -> bool:
    return bool(_CODE.fullmatch(number_text(abs(value))))


def _is_code(value: float, count: int, amounts: np.ndarray, rows: int) -> bool:
    """`amounts` are the column's other values, in order."""
    low, high = float(amounts[0]), float(amounts[-1])
    if abs(value) < 90 and len(amounts) <= FEW_AMOUNTS:
        return False
    far = not low - FAR * (high - low) <= value <= high + FAR * (high - low)
    if not _reads_as_code(value):
        alone = value < 0 <= low or high <= 0 < value
        return far and alone and count >= max(SHORT_CODE_ROWS, ODD_CODE_SHARE * rows)
    if count < SHORT_CODE_ROWS and not _SURE.fullmatch(number_text(abs(value))):
        return False
    if value < 0:
        return far or value < 5 * min(low, 0)
    return (far and value > 90) or (value >= 999_999 and count >= SHORT_CODE_ROWS)
