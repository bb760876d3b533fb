"""How many rows of a later table break a theory's laws or habits when nothing has changed.

Classes differ in that, so it depends on the table's `mix`: its rows by class, in the order of
`Provenance.class_rejected`, and last those of no known class.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from domcon_app.theory.drift_counts import DriftGrade, watched_entries
from domcon_app.theory.theory import Entry, Theory

# A class with fewer training rows, or a smaller share of them, is held to the overall figures.
SIZEABLE_ROWS, SIZEABLE_SHARE = 100, 0.01
# The limits for more rows are scaled up from those for so many, which errs towards no alarm.
MOST_EXACT_ROWS = 100_000
# A formula's exceptions come in runs, as one kind of record does. So their share is taken to be as
# uncertain as one that was measured on this many rows.
FORMULA_ROWS = 50


class _Rate(NamedTuple):
    """A share of rows that was measured on a limited number of them, and so is itself uncertain."""

    share: float
    rows: float


class Baseline:
    def __init__(self, theory: Theory, grade: DriftGrade) -> None:
        origin = theory.provenance
        self.grade = grade
        self.entries = watched_entries(theory, grade)
        # With no count of training rows, the expected share is taken as exact.
        self._learned = origin.rows or 10**9
        self._known = sum(entry.evidence.exceptions for entry in self.entries)
        # The exceptions of a formula were counted, so none is unseen.
        own = {"law": origin.laws_rejected, "formula": 0.0}.get(grade)
        measured = origin.expected_rejected if own is None else own
        self._measured = measured is not None
        self._unseen = origin.settings.budget if measured is None else measured
        sizes = np.array([rows for _, rows, _ in origin.class_rejected], dtype=float)
        # The classes of a long table are counted in its sample.
        sizes *= self._learned / max(1.0, sizes.sum())
        shares = np.array([share for _, _, share in origin.class_rejected])
        self._sizeable = np.flatnonzero(sizes >= max(SIZEABLE_ROWS, SIZEABLE_SHARE * self._learned))
        self._sizes = sizes[self._sizeable]
        # No class can hold more than all the rows that the rules reject.
        self._shares = np.minimum(
            shares[self._sizeable], self._unseen * self._learned / self._sizes
        )

    def is_measured(self, mix: np.ndarray) -> bool:
        """Whether `share` is an estimate, and not only an upper bound."""
        if self.grade == "formula":
            # One row may be an exception of several.
            return len(self.entries) == 1
        return self._measured and len(self._rates(mix, None)) == 1

    def share(self, mix: np.ndarray, entry: Entry | None = None) -> float:
        """Of the rows that break any of the rules, or that of `entry`."""
        return max(rate.share for rate in self._rates(mix, entry))

    def limits(self, mix: np.ndarray, chance: float, entry: Entry | None = None) -> tuple[int, int]:
        """The count that is exceeded with at most this chance: its least and greatest value over
        the classes that the rows may be of."""
        rows = int(mix.sum())
        counts = [_most(rate, rows, chance) for rate in self._rates(mix, entry)]
        return min(counts), max(counts)

    def _rates(self, mix: np.ndarray, entry: Entry | None) -> list[_Rate]:
        """One for rows whose classes are known; else one for each class that they may be of."""
        known = (self._known if entry is None else entry.evidence.exceptions) / self._learned
        # Each rule has its part of the real rows that any theory comes to reject.
        part = 1.0 if entry is None else 1 / len(self.entries)
        if mix[:-1].any():
            weights = mix[self._sizeable] / mix.sum()
            unseen = weights @ self._shares + (1 - weights.sum()) * self._unseen
            # The most that any share of the rows can grow through the mix alone.
            growth = (weights / self._sizes).max(initial=0) * self._learned
            growth = max(1.0, float(growth))
            rates = [_Rate(float(unseen) * part + known * growth, self._learned / growth)]
        else:
            each = zip(self._shares.tolist(), self._sizes.tolist(), strict=True)
            rates = [_Rate(self._unseen * part + known, self._learned)]
            rates += [_Rate(share * part + known, size) for share, size in each]
        most = FORMULA_ROWS if self.grade == "formula" else np.inf
        return [_Rate(min(1.0, rate.share), min(most, rate.rows)) for rate in rates]


@lru_cache(maxsize=4096)
def _most(rate: _Rate, rows: int, chance: float) -> int:
    """The least count in this many new rows that is exceeded with at most this chance."""
    if rows > MOST_EXACT_ROWS:
        return (_most(rate, MOST_EXACT_ROWS, chance) + 1) * rows // MOST_EXACT_ROWS
    # The share was measured on rules learned from other rows. The true share of the theory's own
    # rules strays from theirs about as far as the measure does, so the rows count half.
    seen = rate.rows / 2
    # Jeffreys' prior: seeing none in a few rows does not make the share zero.
    hits, misses = rate.share * seen + 0.5, (1 - rate.share) * seen + 0.5
    # The beta-binomial distribution, each term from the one before.
    k = np.arange(rows)
    ratios = (rows - k) * (k + hits) / ((k + 1) * (rows - k - 1 + misses))
    logs = np.append(0.0, np.cumsum(np.log(ratios)))
    below = np.cumsum(np.exp(logs - logs.max()))
    return int(np.searchsorted(below, (1 - chance) * below[-1]))
