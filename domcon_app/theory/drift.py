"""Whether a later table still obeys a theory (concept drift: Sheatsley et al., section 6)."""

import math
from dataclasses import dataclass

import numpy as np

from domcon_app.common.progress import Progress, quiet
from domcon_app.data.dataset import Dataset
from domcon_app.theory.rule import Rule
from domcon_app.theory.theory import Check, Entry, Theory

MOST_WINDOWS = 100
LEAST_WINDOW = 50
# The chance that a table with no drift is said to have some, for each kind of test below.
FALSE_ALARM = 0.005
BAND = 0.95


@dataclass(frozen=True)
class RuleDrift:
    rule: Rule
    count: int
    """The rows that break it."""
    expected: float
    """The rows that would, had nothing changed."""
    drifted: bool
    """The count is more than chance explains."""


@dataclass(frozen=True, eq=False)
class Drift:
    check: Check
    expected: float
    """The share of rows rejected when nothing has changed."""
    edges: np.ndarray
    """[window + 1]: window i is the rows from position `edges[i]` up to `edges[i + 1]`."""
    shares: np.ndarray
    """[window]: the share rejected."""
    low: np.ndarray
    high: np.ndarray
    """[window]: the band that 95% of windows stay in when nothing has changed."""
    rules: tuple[RuleDrift, ...]
    """Every broken rule: those that drifted first, then by count."""
    drifted: bool
    onset: int | None
    """The position of the row from which the share is clearly higher than before, if any."""
    verdict: str

    @property
    def share(self) -> float:
        return len(self.check.rejected) / max(1, len(self.check.valid))


def monitor(theory: Theory, data: Dataset, progress: Progress = quiet) -> Drift:
    check = theory.check(data, progress)
    rejected, rows = ~check.valid, len(data)
    learned = max(1, theory.provenance.rows)
    known = sum(entry.evidence.exceptions for entry in theory.entries if entry.enforced)
    measured = theory.provenance.expected_rejected
    unseen = theory.provenance.settings.budget if measured is None else measured
    expected = min(1.0, unseen + known / learned)
    # With no count of training rows, the expected share is taken as exact.
    usual = _Rate(expected, theory.provenance.rows or 10**9)

    windows = min(MOST_WINDOWS, max(rows // LEAST_WINDOW, min(rows, 1)))
    edges = np.linspace(0, rows, windows + 1).round().astype(np.intp)
    sizes = np.diff(edges)
    counts = np.diff(np.append(0, np.cumsum(rejected))[edges])
    low, high = (
        np.array([usual.most(size, chance) / size for size in sizes])
        for chance in ((1 + BAND) / 2, (1 - BAND) / 2)
    )
    bursts = [
        window
        for window in range(windows)
        if counts[window] > usual.most(sizes[window], FALSE_ALARM / windows)
    ]
    overall = bool(rejected.sum() > usual.most(rows, FALSE_ALARM))
    rules = _rule_drifts(theory, check, learned, unseen)
    moved = sum(rule.drifted for rule in rules)
    drifted = overall or bool(bursts) or moved > 0
    onset = _onset(rejected) if drifted else None

    found, about = _percent(rejected.sum() / max(1, rows)), "up to" if measured is None else "about"
    verdict = (
        f"{rejected.sum():,} of {rows:,} rows ({found}) break a rule, "
        f"where {about} {_percent(expected)} is expected."
    )
    if not drifted:
        verdict = f"No sign of drift: {verdict}"
    elif overall:
        verdict = f"This table has drifted: {verdict}"
    else:
        verdict = f"Part of this table has drifted, though overall only {verdict}"
    if onset is not None:
        verdict += f" The share rises at about row {data.source_rows[onset]:,}."
    elif bursts and not overall:
        worst = max(bursts, key=lambda window: counts[window])
        first, last = data.source_rows[[edges[worst], edges[worst + 1] - 1]]
        verdict += f" Rows {first:,} to {last:,} hold {counts[worst]:,} of them."
    if moved:
        subject = "One rule is" if moved == 1 else f"{moved:,} rules are"
        verdict += f" {subject} broken more often than chance explains."
    return Drift(check, expected, edges, counts / sizes, low, high, rules, drifted, onset, verdict)


class _Rate:
    """A share of rows that was measured on a limited number of them, and so is itself uncertain."""

    def __init__(self, share: float, rows: int) -> None:
        # Jeffreys' prior: seeing none in a few rows does not make the share zero.
        self.hits, self.misses = share * rows + 0.5, (1 - share) * rows + 0.5
        self._tails: dict[int, np.ndarray] = {}

    def most(self, rows: int, chance: float) -> int:
        """The least count in this many new rows that is exceeded with at most this chance."""
        if rows not in self._tails:
            # The beta-binomial distribution, each term from the one before.
            k = np.arange(rows)
            ratios = (rows - k) * (k + self.hits) / ((k + 1) * (rows - k - 1 + self.misses))
            logs = np.append(0.0, np.cumsum(np.log(ratios)))
            self._tails[rows] = np.cumsum(np.exp(logs - logs.max()))
        below = self._tails[rows]
        return int(np.searchsorted(below, (1 - chance) * below[-1]))


def _rule_drifts(
    theory: Theory, check: Check, learned: int, unseen: float
) -> tuple[RuleDrift, ...]:
    rows, counts = len(check.valid), check.counts
    limits: dict[float, int] = {}
    drifts = []
    for number in np.flatnonzero(counts):
        entry = theory.by_id[check.rules[number].id]
        share = _usual_share(entry, learned, unseen / len(check.rules))
        if share not in limits:
            limits[share] = _Rate(share, learned).most(rows, FALSE_ALARM / len(check.rules))
        count = int(counts[number])
        drifts.append(RuleDrift(entry.rule, count, share * rows, count > limits[share]))
    return tuple(sorted(drifts, key=lambda drift: (not drift.drifted, -drift.count)))


def _usual_share(entry: Entry, learned: int, unseen: float) -> float:
    """Its known exceptions, and its part of the real rows that any theory comes to reject."""
    return min(1.0, entry.evidence.exceptions / learned + unseen)


def _onset(rejected: np.ndarray) -> int | None:
    """The likeliest single step up in the rejected share, if there is clearly one."""
    rows, total = len(rejected), int(rejected.sum())
    starts = np.flatnonzero(rejected[1:]) + 1
    if not len(starts) or total == rows:
        return None
    before = np.arange(len(starts)) + int(rejected[0])
    gain = _fit(before, starts) + _fit(total - before, rows - starts) - _fit(total, rows)
    gain[before / starts >= (total - before) / (rows - starts)] = 0
    best = int(gain.argmax())
    return int(starts[best]) if gain[best] > math.log(rows / FALSE_ALARM) else None


def _fit(hits: np.ndarray | int, rows: np.ndarray | int) -> np.ndarray:
    """The log-likelihood of so many hits in so many rows, at their own share."""
    misses = rows - hits
    return hits * np.log(np.maximum(hits, 1) / rows) + misses * np.log(np.maximum(misses, 1) / rows)


def _percent(share: float) -> str:
    """Small shares keep two digits, since the verdict compares them."""
    return f"{share:.1%}" if share >= 0.01 or not share else f"{100 * share:.2g}%"
