"""The review: which groups need the expert's word, in what order, and how far it has come."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from domcon_app.common.wording import counted
from domcon_app.study.settings import is_deployed
from domcon_app.theory.groups import RuleGroup
from domcon_app.theory.theory import Entry, Theory


def tab_of(group: RuleGroup) -> str:
    """Where it is listed: among the "laws", the "habits" or the "near" rules."""
    first = group.entries[0]
    if first.origin == "near" and not first.near_formula:
        return "near"
    return "laws" if first.origin == "written" or group.grade == "law" else "habits"


def needs_verdict(group: RuleGroup, theory: Theory) -> bool:
    """Whether it counts towards the figures unless it is rejected, or has been accepted."""
    tab = tab_of(group)
    return tab == "laws" or (tab == "habits" and theory.habits) or group.enforced


def is_read(entry: Entry) -> bool:
    """The expert has given their word on it, and no remedy has done so for them."""
    return entry.kept if entry.verdict == "open" else not is_deployed(entry)


def is_reviewed(group: RuleGroup) -> bool:
    return all(map(is_read, group.entries))


def ranked(groups: Sequence[RuleGroup], gains: Mapping[str, int]) -> list[RuleGroup]:
    """First what an attacker would gain most without. Then laws before habits, each led by the
    formulas and the weakest evidence; rules on one feature seldom need thought, and come last."""

    def urgency(group: RuleGroup) -> tuple[float, ...]:
        tab = tab_of(group)
        first = gains.get(group.id, 0), ("near", "habits", "laws").index(tab)
        if tab != "laws" and group.id not in gains:
            # These are read for the good ones among them, and the learner has put those first.
            return first
        formula = any(rule.defines for rule in group.rules)
        several = any(len(rule.features) > 1 for rule in group.rules)
        return *first, formula, several, max(map(_doubt, group.entries))

    return sorted(groups, key=urgency, reverse=True)


def _doubt(entry: Entry) -> float:
    """Grows with the rows that break the rule, and falls with those that put it to the test."""
    evidence = entry.evidence
    tried = evidence.expected if len(entry.rule.features) > 1 else evidence.support
    return (1 + evidence.broken_by) / (1 + tried) ** 0.5


@dataclass(frozen=True)
class Review:
    """How far it has come."""

    total: int
    left: tuple[RuleGroup, ...]

    @classmethod
    def of(cls, theory: Theory, groups: Sequence[RuleGroup]) -> "Review":
        needed = [group for group in groups if needs_verdict(group, theory)]
        return cls(len(needed), tuple(group for group in needed if not is_reviewed(group)))

    @property
    def done(self) -> int:
        return self.total - len(self.left)

    @property
    def tab(self) -> str:
        """The tab that lists all that is left."""
        return "laws" if all(tab_of(group) == "laws" for group in self.left) else "all"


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
    count = sum(
        any(not is_read(entry) and entry.rule.id in theory.binding for entry in group.entries)
        for group in groups
    )
    verb = "has" if count == 1 else "have"
    text = f"{counted(count, 'group')} {verb} no verdict yet, and would be signed unread."
    return text if count else ""
