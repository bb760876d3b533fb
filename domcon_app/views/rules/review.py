"""The review: which groups need the expert's word, in what order, and how far it has come."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from domcon_app.common.wording import counted
from domcon_app.theory.groups import RuleGroup, rule_groups
from domcon_app.theory.theory import Entry, Theory


def is_near_formula(entry: Entry) -> bool:
    """It has exceptions, and binds the attacker on the rows that keep it."""
    return entry.origin == "near" and entry.rule.defines is not None


def shelf(group: RuleGroup) -> str:
    """Where it is listed: among the "laws", the "habits" or the "near" rules."""
    first = group.entries[0]
    if first.origin == "near" and not is_near_formula(first):
        return "near"
    return "laws" if first.origin == "written" or group.grade == "law" else "habits"


def needs_verdict(group: RuleGroup, theory: Theory) -> bool:
    """Whether it counts towards the figures unless it is rejected, or has been accepted."""
    own = shelf(group)
    return own == "laws" or (own == "habits" and theory.habits) or group.enforced


def is_read(entry: Entry) -> bool:
    """A formula whose exceptions are real rows is rightly left open, so there a note will do."""
    return entry.verdict != "open" or (is_near_formula(entry) and bool(entry.note))


def is_reviewed(group: RuleGroup) -> bool:
    return all(map(is_read, group.entries))


def ranked(groups: Sequence[RuleGroup], gains: Mapping[str, int] | None) -> list[RuleGroup]:
    """First what an attacker would gain most without. Then laws before habits, each led by the
    formulas and the thinnest evidence; rules on one feature seldom need thought, and come last."""

    def urgency(group: RuleGroup) -> tuple[float, ...]:
        formula = any(rule.defines for rule in group.rules)
        several = any(len(rule.features) > 1 for rule in group.rules)
        gain, place = (gains or {}).get(group.id, 0), ("near", "habits", "laws").index(shelf(group))
        if shelf(group) != "laws" and group.id not in (gains or {}):
            # These are read for the good ones among them, and the learner has put those first.
            return gain, place
        return gain, place, formula, several, max(map(_thinness, group.entries))

    return sorted(groups, key=urgency, reverse=True)


def _thinness(entry: Entry) -> float:
    evidence = entry.evidence
    doubt = 1 + evidence.exceptions + (evidence.held_out or 0)
    tried = evidence.expected if len(entry.rule.features) > 1 else evidence.support
    return doubt / (1 + tried) ** 0.5


@dataclass(frozen=True)
class ReviewProgress:
    reviewed: int
    total: int

    @classmethod
    def of(cls, theory: Theory, groups: Sequence[RuleGroup] | None = None) -> "ReviewProgress":
        own = [group for group in groups or rule_groups(theory) if needs_verdict(group, theory)]
        return cls(sum(map(is_reviewed, own)), len(own))

    @property
    def left(self) -> int:
        return self.total - self.reviewed

    @property
    def text(self) -> str:
        return f"{self.reviewed:,} of {self.total:,} reviewed"


def enforced_text(theory: Theory, groups: Sequence[RuleGroup]) -> str:
    count = sum(group.enforced for group in groups)
    rules = counted(len(theory.enforced), "rule")
    return rules if count == len(theory.enforced) else f"{rules} in {counted(count, 'group')}"


def signed_text(theory: Theory, groups: Sequence[RuleGroup]) -> str:
    """All that the figures rest on, and so all that a signature covers."""
    near = len(theory.near_formulas)
    more = f", and {counted(near, 'formula')} with exceptions" * bool(near)
    return f"{enforced_text(theory, groups)} enforced{more}"


def unread_text(theory: Theory, groups: Sequence[RuleGroup]) -> str:
    """What a signature would cover that has no verdict; empty if there is nothing."""
    binding = {rule.id for rule in (*theory.enforced, *theory.near_formulas)}
    count = sum(
        any(not is_read(entry) and entry.rule.id in binding for entry in group.entries)
        for group in groups
    )
    verb = "has" if count == 1 else "have"
    text = f"{counted(count, 'group')} {verb} no verdict yet, and would be signed unread."
    return text if count else ""
