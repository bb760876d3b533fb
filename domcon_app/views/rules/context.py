"""All that the views of the rules draw from: a theory, and whatever else is at hand."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial

import numpy as np

from domcon_app.common.progress import Progress
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Schema
from domcon_app.study import stages
from domcon_app.study.audit import Audit
from domcon_app.study.results import Watcher
from domcon_app.study.rule_impact import BreakingRows, attacker_gains
from domcon_app.study.settings import Study
from domcon_app.study.workspace import Workspace
from domcon_app.theory.groups import RuleGroup, rule_groups
from domcon_app.theory.language import clause, sentence, tag
from domcon_app.theory.reach import changed
from domcon_app.theory.rule import Rule
from domcon_app.theory.solve.query import Finding
from domcon_app.theory.theory import Entry, Theory
from domcon_app.views.rules.review import Review

# The fields of a study that hold what the expert says of the rules.
VERDICT_FIELDS = ("rulings", "habits", "accepted_only", "signature")


class Wording:
    """Words each rule once, when it is first looked at."""

    def __init__(self, schema: Schema) -> None:
        self._sentence = cache(partial(sentence, schema=schema))
        self.clause = cache(partial(clause, schema=schema))
        self.tag = cache(partial(tag, schema=schema))

    def sentence(self, rule: Rule) -> str:
        # Two wordings of one rule are equal, so the cache cannot tell them apart.
        return rule.text or self._sentence(rule)

    def prepare(self, entries: Sequence[Entry], progress: Progress) -> None:
        """Word them all, so that searching and sorting need not wait."""
        for done, entry in enumerate(entries):
            progress(done / len(entries), "Wording the rules")
            self.sentence(entry.rule)
            self.tag(entry.rule)


@dataclass(frozen=True, eq=False)
class RuleContext:
    theory: Theory
    wording: Wording
    table: Dataset | None = None
    audit: Audit | None = None
    """The latest, which may date from before a verdict."""
    breaches: BreakingRows | None = None
    """Of the table's rows."""
    rejected_before: np.ndarray | None = None
    """`rejected`, before the last change to what is enforced."""
    attack_breaches: BreakingRows | None = None
    """Of the audit's best valid record for each row that it broke."""
    gains: Mapping[str, int] = field(default_factory=dict)
    """By group: the attacked rows that would fall without it."""
    findings: Sequence[Finding] = ()
    """The rules that are flagged as always true, redundant or contradictory."""
    example: tuple[np.ndarray, ...] = ()
    """The selected example's records, from the original on."""
    evasions: tuple[np.ndarray, np.ndarray] | None = None
    """The broken ones among the rows selected on another page, and the records that broke them."""

    @cached_property
    def groups(self) -> tuple[RuleGroup, ...]:
        return rule_groups(self.theory)

    @cached_property
    def review(self) -> Review:
        return Review.of(self.theory, self.groups)

    @cached_property
    def rejected(self) -> np.ndarray | None:
        """Positions of the real rows that the theory rejects, once they are counted."""
        return None if self.breaches is None else self.breaking(self.theory.enforced)

    @cached_property
    def _findings(self) -> dict[str, Finding]:
        return {finding.rule.id: finding for finding in self.findings}

    @property
    def example_rows(self) -> np.ndarray:
        return np.reshape(self.example, (len(self.example), len(self.schema)))

    @cached_property
    def moved(self) -> tuple[str, ...]:
        """The features that the selected attacks changed, the most often changed first."""
        own = self.example_rows[:1], self.example_rows[1:2]
        pairs = own if self.example else self.evasions or own
        counts = dict(zip(self.schema.names, changed(*pairs).sum(axis=0), strict=True))
        derived = {entry.rule.defines for entry in self.entries(self.theory.binding)}
        moved = (name for name in self.names if counts[name])
        return tuple(sorted(moved, key=lambda name: (name in derived, -counts[name])))

    @property
    def schema(self) -> Schema:
        """What rows and records are coded by."""
        return self.theory.schema if self.table is None else self.table.schema

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The features that can stand on an axis."""
        return _shared(self.theory.schema, self.schema)

    def with_theory(self, theory: Theory) -> "RuleContext":
        """After a verdict or a switch, which leaves the slow parts as they are."""
        same = theory.enforced == self.theory.enforced
        before = self.rejected_before if same else self.rejected
        return replace(self, theory=theory, rejected_before=before)

    def among_names(self, feature: str | None) -> tuple[str, ...]:
        """The feature by itself, if it is one of `names`."""
        return tuple(name for name in self.names if name == feature)

    def entries(self, ids: Iterable[str]) -> list[Entry]:
        return [self.theory.by_id[one] for one in ids if one in self.theory.by_id]

    def flag(self, entry: Entry) -> Finding | None:
        """Flags may date from before the last verdict, and hold while their rules are enforced."""
        found = self._findings.get(entry.rule.id)
        if found is None or not entry.enforced:
            return None
        others = self.entries(rule.id for rule in found.because)
        return found if sum(other.enforced for other in others) == len(found.because) else None

    def breaking(self, rules: Sequence[Rule]) -> np.ndarray:
        """Positions of the real rows that break any of the rules."""
        if self.table is None or not rules:
            return np.arange(0)
        if self.breaches is not None:
            return breaking_any(self.breaches, rules)
        broken = (rule.broken(self.schema, self.table.rows) for rule in rules)
        return np.flatnonzero(sum(broken, np.zeros(len(self.table), dtype=bool)))


def breaking_any(breaches: BreakingRows, rules: Sequence[Rule]) -> np.ndarray:
    return np.unique(np.concatenate([np.arange(0), *map(breaches.of, rules)]))


def slow_parts(context: RuleContext, progress: Progress) -> dict[str, object]:
    """The parts of a context that are slow to make, by name."""
    theory, table, parts = context.theory, context.table, dict[str, object]()
    if table is not None:
        parts["breaches"] = BreakingRows(table.schema, table.rows, theory, progress)
    if context.audit is not None:
        broken, records = context.audit.best
        parts["attack_breaches"] = BreakingRows(
            context.audit.attacked.schema, records[broken], theory
        )
    context.wording.prepare(theory.entries, progress)
    return parts


def gains_of(audit: Audit, progress: Progress) -> dict[str, int]:
    """For the groups that bound the audit's attacker."""
    theory = audit.arena.theory
    groups = (g for g in rule_groups(theory) if any(rule.id in theory.binding for rule in g.rules))
    return attacker_gains(audit, {group.id: group.rules for group in groups}, progress)


def _shared(one: Schema, other: Schema) -> tuple[str, ...]:
    """The features that both have, as categories in both or as numbers in both."""
    names = (name for name in one.names if name in other)
    return tuple(name for name in names if one[name].categorical == other[name].categorical)


def with_verdicts(work: Workspace, study: Study) -> Workspace:
    """`work` with the study's verdicts, which count even while its rules are out of date."""
    said = {name: getattr(study, name) for name in VERDICT_FIELDS}
    same = all(getattr(work.study, name) is value for name, value in said.items())
    return work if same else work.changed(**said)


def relearned(
    change: Callable[[Workspace], Workspace], work: Workspace, progress: Progress
) -> Workspace:
    """`work` after a change, with its rules learned."""
    work = change(work)
    work.run(stages.LEARNED, watcher=Watcher(progress))
    return work


def rows_for(work: Workspace, audited: Workspace | None) -> tuple[Dataset | None, Audit | None]:
    """The table, if every rule can be said of it, and the audit, if it was of that table."""
    table = work.table
    if table is None:
        return None, None
    theory = work.enforced
    odd = set(theory.schema.names) - set(_shared(theory.schema, table.schema))
    if odd and any(odd.intersection(entry.rule.features) for entry in theory.entries):
        return None, None
    same = audited is not None and audited.key(stages.TABLE) == work.key(stages.TABLE)
    return table, audited.audit if audited is not None and same else None
