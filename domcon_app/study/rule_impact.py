"""What hangs on each verdict: the real rows and the attacks that each rule keeps out."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from domcon_app.adversary.search import break_rows
from domcon_app.common.progress import Progress, part, quiet, saying
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Schema
from domcon_app.study.audit import Audit, WithHabits
from domcon_app.theory.grid import Grid
from domcon_app.theory.rule import Rule
from domcon_app.theory.theory import Entry, Theory, check_rows

K = TypeVar("K", bound=Hashable)

# Without a group, at most so many rows are attacked again, each time with this share of the
# work of a whole attack. Only the groups that most often stand in the attacker's way are tried.
ROWS_AGAIN, EFFORT_AGAIN, GROUPS_AGAIN = 150, 0.05, 16


class BreakingRows:
    """Which of some rows break each rule. Worked out once, so that a verdict costs nothing."""

    def __init__(
        self, schema: Schema, rows: np.ndarray, theory: Theory, progress: Progress = quiet
    ) -> None:
        self.schema, self.rows = schema, rows
        grid = Grid([entry.rule for entry in theory.entries], schema)
        check = check_rows(grid, rows, progress)
        by_rule = check.row_index[np.argsort(check.rule_index, kind="stable")]
        pieces = np.split(by_rule, np.cumsum(check.counts))
        self._known = {rule.id: piece for rule, piece in zip(check.rules, pieces, strict=False)}

    def of(self, rule: Rule) -> np.ndarray:
        """The positions of the rows that break a rule."""
        if rule.id not in self._known:
            self._known[rule.id] = np.flatnonzero(rule.broken(self.schema, self.rows))
        return self._known[rule.id]

    def counts(self, theory: Theory) -> np.ndarray:
        """[row]: how many enforced rules it breaks."""
        broken = [np.empty(0, dtype=np.intp), *(self.of(rule) for rule in theory.enforced)]
        return np.bincount(np.concatenate(broken), minlength=len(self.rows))

    def alone(self, theory: Theory, counts: np.ndarray) -> dict[str, int]:
        """By rule id: the rows that only it keeps out, or would if it were enforced."""
        alone = dict.fromkeys(theory.by_id, 0)
        for entry in theory.entries:
            if (rows := self.of(entry.rule)).size:
                alone[entry.rule.id] = int(np.count_nonzero(counts[rows] == entry.enforced))
        return alone


@dataclass(frozen=True)
class Impact:
    rows: int
    rows_rejected: int
    attacks: int
    """The records that fooled the model in the last audit, valid or not."""
    attacks_blocked: int
    attacks_alone: dict[str, int]


class RuleBreaches:
    def __init__(
        self, theory: Theory, table: Dataset, audit: Audit | None, progress: Progress = quiet
    ) -> None:
        self.real = BreakingRows(table.schema, table.rows, theory, progress)
        fits = audit is not None and audit.attacked.schema.names == table.schema.names
        schema, records = (
            (audit.attacked.schema, _fooling_records(audit))
            if audit is not None and fits
            else (table.schema, table.rows[:0])
        )
        self.attacks = BreakingRows(schema, records, theory)

    def impact(self, theory: Theory) -> Impact:
        real, attacks = self.real.counts(theory), self.attacks.counts(theory)
        return Impact(
            len(real),
            int(np.count_nonzero(real)),
            len(attacks),
            int(np.count_nonzero(attacks)),
            self.attacks.alone(theory, attacks),
        )


def _fooling_records(audit: Audit) -> np.ndarray:
    last = [result.at() for result in audit.results.values()]
    found = [(audit.correct & audit.arena.fooled(one.prediction), one.records) for one in last]
    # For a model with no gradients these are the only attacks that ignore the rules.
    found += [audit.sweep.finds_without] if audit.sweep is not None else []
    # A rule gets no credit for turning away what it would turn away with no attack.
    return np.concatenate([records[fooled & ~audit.rejected] for fooled, records in found])


def stopping_rules(theory: Theory, breaches: RuleBreaches) -> list[tuple[Entry, int, int]]:
    """The rules that turn attacks away, the most needed first: how many, and how many alone."""
    alone = breaches.impact(theory).attacks_alone
    counts = (
        (entry, len(breaches.attacks.of(entry.rule)), alone[entry.rule.id])
        for entry in theory.entries
        if entry.enforced
    )
    return sorted((one for one in counts if one[1]), key=lambda one: (-one[2], -one[1]))


def with_habits(
    audit: Audit, theory: Theory, test: Dataset, progress: Progress = quiet
) -> WithHabits:
    """Attack again under `theory`, which enforces the habits. More rules break no more rows, so
    only the broken ones are tried, each from the record that broke it."""
    assert test.labels is not None  # there is an audit
    broken, records = audit.best
    still = broken.copy()
    if theory.enforced != audit.arena.theory.enforced:
        arena = audit.arena.take(broken).with_theory(theory)
        report = saying(progress, "Attacking with the habits enforced")
        still[broken] = break_rows(arena, report, hints=[records[broken]])[0]
    rejected = ~theory.grid(test.schema).valid(test.rows)
    by_class = tuple(
        (test.schema.classes[label], float(rejected[test.labels == label].mean()))
        for label in np.unique(test.labels)
    )
    return WithHabits(float((audit.correct & ~still).mean()), float(rejected.mean()), by_class)


def attacker_gains(
    audit: Audit, groups: Mapping[K, Sequence[Rule]], progress: Progress = quiet
) -> dict[K, int]:
    """For each group of rules: the rows that stand, and that a rule-aware attacker would break if
    only that group were dropped. A group that binds no attacker has 0.

    Each count is of real records, so it is a lower bound.
    """
    report = saying(progress, "Attacking again without each group of rules")
    arena, gains = audit.arena.take(audit.robust), dict.fromkeys(groups, 0)
    theory = arena.theory

    def without(rules: Sequence[Rule]) -> Theory:
        gone = {rule.id for rule in rules}
        return replace(theory, entries=tuple(e for e in theory.entries if e.rule.id not in gone))

    # A row that stands with no rules at all, and with the formulas alone, owes nothing to a rule.
    fallen, records = np.zeros(len(arena), dtype=bool), arena.rows.copy()
    formulas = arena.reach.derived.formulas if arena.reach.derived else ()
    for number, kept in enumerate(dict.fromkeys([formulas, ()])):
        freer = arena.with_theory(without([e.rule for e in theory.entries if e.rule not in kept]))
        within, rest = part(report, number / 10, (number + 1) / 10), ~fallen
        fallen[rest], records[rest] = break_rows(
            freer.take(rest), within, 3 * EFFORT_AGAIN, (), True
        )
    rows = np.flatnonzero(fallen)
    rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), ROWS_AGAIN)).astype(int)]
    arena, records = arena.take(rows), records[rows]
    binding = {rule.id for rule in (*theory.enforced, *theory.near_formulas)}
    blocked = {}
    for key, rules in groups.items():
        own = [rule for rule in rules if rule.id in binding]
        hits = [
            rule.broken(arena.schema, records) > rule.broken(arena.schema, arena.rows)
            for rule in own
        ]
        if count := int(np.any(hits, axis=0).sum()):
            blocked[key] = count
    for number, key in enumerate(sorted(blocked, key=lambda key: -blocked[key])):
        freer = arena.with_theory(without(groups[key]))
        broken = freer.succeeds(records)
        if number < GROUPS_AGAIN:
            within = part(report, *(0.2 + 0.8 * np.array([number, number + 1]) / GROUPS_AGAIN))
            broken |= break_rows(freer, within, EFFORT_AGAIN, [records])[0]
        gains[key] = int(broken.sum())
    return gains
