"""Whether a later table still obeys a theory (concept drift: Sheatsley et al., section 6).

Broken laws mean bad data or forgery, and broken habits mean drift, so each is judged apart.
So are the formulas with exceptions, which mean bad data only beyond their usual share.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from domcon_app.common.progress import Progress, quiet
from domcon_app.common.wording import counted
from domcon_app.data.dataset import Dataset
from domcon_app.theory.drift_baseline import Baseline
from domcon_app.theory.drift_counts import (
    STRIPS_A_WINDOW,
    DriftCounts,
    DriftGrade,
    GradeCounts,
    check_by_grade,
)
from domcon_app.theory.rule import Rule
from domcon_app.theory.theory import Theory

# The chance that a table in which nothing changed raises an alarm, for each kind of test below.
FALSE_ALARM = 0.005
BAND = 0.95


@dataclass(frozen=True)
class RuleDrift:
    rule: Rule
    count: int
    """The rows that break it."""
    expected: float
    """The rows that would, had nothing changed."""
    excessive: bool
    """The count is more than chance explains."""


@dataclass(frozen=True, eq=False)
class Breaches:
    """Of the laws, the formulas with exceptions, or the habits in the rows that keep the laws."""

    rows: int
    count: int
    expected: float
    """The share of rows that break one when nothing has changed."""
    shares: np.ndarray
    """[window]: the share that do."""
    low: np.ndarray
    high: np.ndarray
    """[window]: the band that 95% of windows stay in when nothing has changed."""
    rules: tuple[RuleDrift, ...]
    """Every broken rule: the excessive ones first, then by count."""
    alarm: bool
    onset: int | None
    """The number of the row from which the share is clearly higher than before, if any."""
    verdict: str
    """Empty for the formulas of a theory that has none with exceptions."""

    @property
    def share(self) -> float:
        return self.count / max(1, self.rows)


@dataclass(frozen=True, eq=False)
class Drift:
    laws: Breaches
    formulas: Breaches
    habits: Breaches
    unreadable: int
    """Rows and lines."""
    edges: np.ndarray
    """[window + 1]: window i is the rows from position `edges[i]` up to `edges[i + 1]`."""

    @property
    def drifted(self) -> bool:
        return self.habits.alarm

    @property
    def alarm(self) -> bool:
        return self.laws.alarm or self.formulas.alarm or self.habits.alarm

    def of(self, grade: DriftGrade) -> Breaches:
        return {"law": self.laws, "formula": self.formulas, "habit": self.habits}[grade]


def monitor(theory: Theory, data: Dataset, progress: Progress = quiet) -> Drift:
    checks = check_by_grade(theory, data, progress)
    return drift_of(theory, DriftCounts.of(theory, data, checks, np.arange(len(data)), len(data)))


def drift_of(theory: Theory, counts: DriftCounts) -> Drift:
    edges = np.append(0, np.cumsum(_windows(counts.laws.rows).sum(axis=1)))
    laws = _breaches(Baseline(theory, "law"), counts.laws, counts)
    formulas = _breaches(Baseline(theory, "formula"), counts.formulas, counts)
    if formulas.count and not (laws.count or laws.alarm):
        laws = replace(laws, verdict="Apart from formulas with exceptions, no row breaks a law.")
    habits = _breaches(Baseline(theory, "habit"), counts.habits, counts)
    return Drift(laws, formulas, habits, counts.unreadable + counts.broken_lines, edges)


def _windows(strips: np.ndarray) -> np.ndarray:
    return strips.reshape(-1, STRIPS_A_WINDOW, *strips.shape[1:]).sum(axis=1)


def _breaches(usual: Baseline, own: GradeCounts, counts: DriftCounts) -> Breaches:
    mixes, broken = _windows(own.rows), _windows(own.broken)
    mix, sizes = mixes.sum(axis=0), np.maximum(mixes.sum(axis=1), 1)
    rows, count = int(mix.sum()), int(broken.sum())
    chances = ((1 + BAND) / 2, (1 - BAND) / 2, FALSE_ALARM / len(mixes))
    limits = [np.array([usual.limits(one, chance) for one in mixes]) for chance in chances]
    bursts = np.flatnonzero(broken > limits[2][:, 1])
    overall = count > usual.limits(mix, FALSE_ALARM)[1]
    rules = _rule_drifts(usual, own, mix)
    excessive = sum(rule.excessive for rule in rules)
    unreadable = counts.unreadable + counts.broken_lines if usual.grade == "law" else 0
    alarm = bool(overall or bursts.size or excessive or unreadable)
    strip = _onset(own.broken, own.rows.sum(axis=1)) if alarm else None
    onset = None if strip is None else int(counts.first[strip])

    if usual.grade == "formula":
        sentences = [_formula_headline(usual, mix, count, alarm)]
    else:
        sentences = [_headline(usual, mix, count, alarm, overall)]
    if unreadable:
        sentences.append(_unreadable(counts))
    if onset is not None:
        sentences.append(f"The share rises at about row {onset:,}.")
    elif bursts.size and not overall:
        worst = max(bursts, key=lambda window: broken[window])
        strips = slice(worst * STRIPS_A_WINDOW, (worst + 1) * STRIPS_A_WINDOW)
        first, last = counts.first[strips].min(), counts.last[strips].max()
        sentences.append(f"Rows {first:,} to {last:,} hold {broken[worst]:,} of them.")
    if excessive:
        subject = f"{counted(excessive, usual.grade)} {'is' if excessive == 1 else 'are'}"
        sentences.append(f"{subject} broken more often than chance explains.")
    low, high = limits[0][:, 0] / sizes, limits[1][:, 1] / sizes
    expected, verdict = usual.share(mix), " ".join(sentences)
    return Breaches(rows, count, expected, broken / sizes, low, high, rules, alarm, onset, verdict)


def _headline(usual: Baseline, mix: np.ndarray, count: int, alarm: bool, overall: bool) -> str:
    rows, is_law = int(mix.sum()), usual.grade == "law"
    if not usual.entries and not alarm:
        return "The theory has no laws." if is_law else "The theory has no habits to show drift."
    if is_law and not count and not alarm:
        return "No row breaks a law."
    if is_law:
        opening = "Bad data or forgery" if alarm else "No more than real rows do"
    elif alarm:
        opening = "This table has drifted" if overall else "Part of this table has drifted"
    else:
        opening = "No sign of drift"
    among = counted(rows, "row" if is_law else "lawful row")
    found, about = _percent(count / max(1, rows)), "about" if usual.is_measured(mix) else "up to"
    return (
        f"{opening}: {count:,} of {among} ({found}) break a {usual.grade}, "
        f"where {about} {_percent(usual.share(mix))} is expected."
    )


def _formula_headline(usual: Baseline, mix: np.ndarray, count: int, alarm: bool) -> str:
    if not usual.entries:
        return ""
    rows, about = int(mix.sum()), "about" if usual.is_measured(mix) else "up to"
    found = (
        f"{count:,} of {counted(rows, 'row')} ({_percent(count / max(1, rows))}) break a formula "
        f"with exceptions, where {about} {_percent(usual.share(mix))} is expected."
    )
    if alarm:
        return f"Bad data or forgery: {found}"
    most = usual.limits(mix, FALSE_ALARM)[1] / max(1, rows)
    return f"{found} Genuine exceptions come in runs, so as much as {most:.0%} is allowed."


def _unreadable(counts: DriftCounts) -> str:
    rows = [f"{counts.unreadable:,} of them"] * bool(counts.unreadable)
    lines = [counted(counts.broken_lines, "more line")] * bool(counts.broken_lines)
    return f"{' and '.join([*rows, *lines])} cannot be read."


def _rule_drifts(usual: Baseline, own: GradeCounts, mix: np.ndarray) -> tuple[RuleDrift, ...]:
    drifts, chance = [], FALSE_ALARM / max(1, len(usual.entries))
    for entry in usual.entries:
        if count := own.by_rule[entry.rule.id]:
            expected = usual.share(mix, entry) * int(mix.sum())
            excessive = count > usual.limits(mix, chance, entry)[1]
            drifts.append(RuleDrift(entry.rule, count, expected, excessive))
    return tuple(sorted(drifts, key=lambda drift: (not drift.excessive, -drift.count)))


def _onset(broken: np.ndarray, sizes: np.ndarray) -> int | None:
    """The strip with the likeliest single step up in the share, if there is clearly one."""
    rows, total = int(sizes.sum()), int(broken.sum())
    passed, hits = np.cumsum(sizes) - sizes, np.cumsum(broken) - broken
    strips = np.flatnonzero((broken > 0) & (passed > 0))
    if not len(strips) or total == rows:
        return None
    starts, before = passed[strips], hits[strips]
    gain = _fit(before, starts) + _fit(total - before, rows - starts) - _fit(total, rows)
    gain[before / starts >= (total - before) / (rows - starts)] = 0
    best = int(gain.argmax())
    return int(strips[best]) if gain[best] > math.log(rows / FALSE_ALARM) else None


def _fit(hits: np.ndarray | int, rows: np.ndarray | int) -> np.ndarray:
    """The log-likelihood of so many hits in so many rows, at their own share."""
    misses = rows - hits
    return hits * np.log(np.maximum(hits, 1) / rows) + misses * np.log(np.maximum(misses, 1) / rows)


def _percent(share: float) -> str:
    """Small shares keep two digits, since the verdict compares them."""
    return f"{share:.1%}" if share >= 0.01 or not share else f"{100 * share:.2g}%"
