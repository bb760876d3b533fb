"""Columns that are one number in two units, such as `fahrenheit = 1.8 * celsius + 32`."""

from collections.abc import Iterator

import numpy as np

from domcon_app.data.bins import roundest
from domcon_app.data.schema import Schema, number_text
from domcon_app.theory.rule import SLACK, Relation, Term

LEAST_ROWS = 20
# The scatter about the line is at most this share of the column's own.
MOST_SCATTER = 0.02
# A round factor may lie this many standard errors from the fitted one.
ERRORS = 4


def lines(schema: Schema, columns: np.ndarray, last: int) -> Iterator[Relation]:
    """Lines between the column `last` and earlier ones, to be tested on all rows."""
    present = ~np.isnan(columns[:last]) & ~np.isnan(columns[last])
    counts = present.sum(axis=1, keepdims=True)
    x, y = (np.where(present, own, 0) for own in (columns[:last], columns[last]))
    x, y = (present * (own - own.sum(axis=1, keepdims=True) / counts.clip(1)) for own in (x, y))
    correlation = (x * y).sum(axis=1) / np.linalg.norm(x, axis=1) / np.linalg.norm(y, axis=1)
    for first in np.flatnonzero((1 - correlation**2 <= MOST_SCATTER**2) & (counts.T >= LEAST_ROWS)):
        # Either column may have been worked out from the other. The rounder factor tells which.
        factor, constant, source, result = min(
            (
                (*_fitted(columns[a, present[first]], columns[b, present[first]]), a, b)
                for a, b in ((first, last), (last, first))
            ),
            key=lambda line: len(number_text(line[0]) + number_text(line[1])),
        )
        if factor:
            terms = Term((schema.names[result],)), Term((schema.names[source],), -factor)
            yield Relation(terms, "=", constant)


def _fitted(x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """The roundest factor and constant that the least-squares line allows."""
    slope = ((x - x.mean()) * (y - y.mean())).mean() / x.var()
    error = ERRORS * (y - slope * x).std() / np.sqrt(len(x)) + SLACK * y.std()
    factor = roundest(slope - error / x.std(), slope + error / x.std())
    rest = (y - factor * x).mean()
    return factor, roundest(rest - error, rest + error)
