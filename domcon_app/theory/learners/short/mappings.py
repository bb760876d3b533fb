"""Features that fix another: a town its county, an age its age group, most services a protocol.

Said value by value, this reads better than as the overlapping boxes of a greedy choice, and it
also holds for values too rare to make a rule by themselves.
"""

from collections.abc import Iterator

import numpy as np

from domcon_app.data.bins import single_valued
from domcon_app.theory.learners.short.boxes import BoxSearch
from domcon_app.theory.learners.short.candidate import Candidate
from domcon_app.theory.learners.tuning import TUNING


def mappings(search: BoxSearch) -> list[Candidate]:
    """A box for each value of a target: the source's cells that fix it, and its other values."""
    counts = search.counts
    found: list[Candidate] = []
    starts = [span.start for span in counts.spans]
    present = np.concatenate([own.present for own in search.shapes])
    reached = np.add.reduceat((counts.pairs > 0) & present, starts, axis=1, dtype=np.int32)
    fixing = np.add.reduceat((reached == 1) * counts.totals[:, None], starts)
    for source, target in np.argwhere(fixing >= TUNING.mapping_share * counts.rows).tolist():
        feature = search.shapes[target].feature
        # Two values make a mapping only of a number, which is then cut at one exact threshold.
        least = 3 if search.shapes[source].feature.categorical else 2
        if (
            least <= search.shapes[target].bins <= TUNING.mapping_values
            and single_valued(feature).all()
        ):
            found += _mapping(search, source, target)
    return found


def _mapping(search: BoxSearch, source: int, target: int) -> Iterator[Candidate]:
    counts, fixer, fixed = search.counts, search.shapes[source], search.shapes[target]
    table = counts.pairs[counts.spans[source], counts.spans[target]][: fixer.bins, : fixed.bins]
    sizes, values = table.sum(axis=1), table.argmax(axis=1)
    fixing = np.count_nonzero(table, axis=1) == 1
    # A cell's first row shows its value. Each further one that agrees is evidence.
    surprise = (sizes - 1) * np.log(counts.rows / np.maximum(fixed.totals[values], 1))
    whole = bool(fixing[sizes > 0].all())
    if not whole:
        fixing &= surprise >= TUNING.own_evidence + np.log(fixer.bins)
    required = search.required_surprise(2)
    margins = np.bincount(values[fixing], surprise[fixing], fixed.bins) - required
    if whole:
        margins[:] = surprise[fixing].sum() - required
    groups = [value for value in np.unique(values[fixing]) if margins[value] > 0]
    if len(groups) < 2 or sizes[fixing].sum() < TUNING.mapping_share * counts.rows:
        return
    for value in groups:
        premise, others = np.zeros_like(fixer.totals, bool), np.zeros_like(fixed.totals, bool)
        premise[: fixer.bins] = fixing & (values == value)
        others[: fixed.bins] = np.arange(fixed.bins) != value
        if fixer.feature.categorical or (whole and fixer.words(premise)[0] < 2):
            sides = (source, premise.tobytes()), (target, others.tobytes())
            yield Candidate(sides, 0, 0.0, float(margins[value]))
