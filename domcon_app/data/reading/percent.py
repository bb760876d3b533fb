"""Keeping a column on one scale, where some files write 12% and others 12 or 0.12."""

import numpy as np

from domcon_app.data.reading.cells import Cells, matches
from domcon_app.data.schema import Feature, decimals_of

# Half way, as a factor, between a fraction and the same in points.
MIDWAY = 10


def on_one_scale(cells: Cells, known: Feature | None) -> tuple[np.ndarray, bool, str]:
    """The numbers, whether they are percentages held as fractions, and how any were rescaled.

    The scale is that of `known`, or else that of most of the cells.
    """
    column, has_sign = cells.floats, matches(cells.texts, "[%％]$")
    if not has_sign.any() and not (known and known.percent):
        return column, False, ""
    finite = np.isfinite(column)
    signed = cells.by_row(has_sign, False) & finite
    bare = finite & ~signed
    percent = known.percent if known else bool(signed.any() and signed.sum() >= bare.sum())
    own, others = (signed, bare) if percent else (bare, signed)
    if known is None:
        known = Feature.of_numbers("", column[own])
    others = others & ~np.isin(column, known.unknown)
    sizes = np.abs(column[others & (column != 0)])
    top = max(abs(known.low), abs(known.high))
    usual = abs(known.typical) or top / MIDWAY
    if not sizes.size:
        return column, percent, ""
    if percent and sizes.max() > top and np.median(sizes) > MIDWAY * usual:
        return _shifted(column, others, -2), percent, "12 as 12%"
    if not percent and top > 1 and np.median(sizes) < usual / MIDWAY:
        return _shifted(column, others, 2), percent, "12% as 12"
    return column, percent, ""


def _shifted(column: np.ndarray, chosen: np.ndarray, places: int) -> np.ndarray:
    """Rounding makes 12.3 the very float that 12.3% is."""
    column = column.copy()
    decimals = max(0, decimals_of(column[chosen]) - places)
    column[chosen] = np.round(column[chosen] * 10.0**places, decimals)
    return column
