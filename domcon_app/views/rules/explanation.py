"""Why to believe some rules, and what hangs on the verdict, in words."""

from collections.abc import Sequence

import numpy as np

from domcon_app.common.wording import counted, listed
from domcon_app.theory.groups import RuleGroup
from domcon_app.theory.rule import Rule
from domcon_app.theory.solve.query import Finding
from domcon_app.theory.theory import Entry
from domcon_app.views.rules.context import RuleContext, breaking_any

TAG_TEXTS = {
    "exclusive": "It is exclusive: it leaves one choice.",
    "inclusive": "It is inclusive: it leaves several choices.",
    "prohibitive": "It is prohibitive: it forbids a gap between values.",
}
NAMED_REASONS = 2


def grade_text(context: RuleContext, entries: Sequence[Entry]) -> str:
    """What the selected rules are taken for, and why."""
    first = entries[0]
    if len(entries) > 1 and _group_of(context, entries) is None:
        return f"{len(entries):,} rules selected"
    if first.origin == "written":
        return "Your own rule."
    title = "Near-rule" if first.origin == "near" and not first.near_formula else first.grade
    reasons = list(dict.fromkeys(entry.reason for entry in entries if entry.reason))
    reason = f"Of its first rule: {reasons[0]}" if reasons[1:] else "".join(reasons)
    return f"{title.capitalize()}. {reason}".strip()


def explanation(context: RuleContext, entries: Sequence[Entry], cnf: bool = False) -> str:
    group, first, alone = _group_of(context, entries), entries[0], len(entries) == 1
    halves = ([entry for entry in entries if entry.enforced == on] for on in (True, False))
    parts = (
        alone and (flag := context.flag(first)) and _flag_text(context, flag),
        group and _gain_text(context, group),
        alone and _evidence_text(first),
        *(_effect_text(context, half, len(entries)) for half in halves if half),
        alone and cnf and TAG_TEXTS.get(context.wording.tag(first.rule) or ""),
    )
    return " ".join(part for part in parts if isinstance(part, str) and part)


def _group_of(context: RuleContext, entries: Sequence[Entry]) -> RuleGroup | None:
    """The group that is just these rules."""
    ids = {entry.rule.id for entry in entries}
    own = (group for group in context.groups if group.entries[0].rule.id in ids)
    return next((group for group in own if ids == {rule.id for rule in group.rules}), None)


def _gain_text(context: RuleContext, group: RuleGroup) -> str:
    if context.audit is None or (gain := context.gains.get(group.id)) is None:
        return ""
    if not gain:
        return "No attack was found that it alone stops."
    rows = len(context.audit.attacked)
    return f"Without it, at least {gain:,} more of the {rows:,} attacked rows fall."


def _evidence_text(entry: Entry) -> str:
    evidence = entry.evidence
    if not evidence.measured:
        return "Its evidence is not measured, as there are no rows to count."
    text = f"It applies to {counted(evidence.support, 'training row')}, and is broken by "
    text += f"{evidence.exceptions:,}" if evidence.exceptions else "none"
    if evidence.held_out:
        link = "and" if evidence.exceptions else "but"
        text += f" of them {link} by {counted(evidence.held_out, 'test row')}"
    if len(entry.rule.features) > 1 and not entry.rule.defines:
        # Unrelated features would also meet the "if" more often, so this can pass the support.
        text += f"; by chance, about {round(evidence.expected):,} would break it"
    return text + "."


def _effect_text(context: RuleContext, entries: Sequence[Entry], selected: int) -> str:
    """Of those among the selected rules that are all enforced, or all off."""
    if context.breaches is None:
        return ""
    on, rules = entries[0].enforced, [entry.rule for entry in entries]
    ids = {rule.id for rule in rules}
    own = context.breaking(rules)
    others = context.breaking([rule for rule in context.theory.enforced if rule.id not in ids])
    rows = len(np.setdiff1d(own, others, assume_unique=True))
    which = "them" if entries[1:] else "it"
    if len(entries) < selected:
        which = f"the {len(entries):,} {'enforced' if on else 'switched off'}"
    if on and not own.size:
        return f"No real row breaks {which}." * (selected > 1)
    text = f"{'Rejecting' if on else 'Accepting'} {which} "
    text += f"{'lets in' if on else 'keeps out'} {counted(rows, 'real row')}"
    if len(own) > rows:
        text += f" (other rules reject {'the rest' if rows else 'the same ones'})"
    if not on and ids <= context.theory.binding:
        return text + ". Keep it if they are genuine, and it only binds the attacker."
    return f"{text}.{'' if on else stopped_text(context, rules)}"


def stopped_text(context: RuleContext, rules: Sequence[Rule]) -> str:
    """How many of the audit's valid attacks these rules would turn away, to follow a sentence."""
    if (attacks := context.attack_breaches) is None or not len(attacks.rows):
        return ""
    count = len(breaking_any(attacks, rules))
    return f" It stops {count:,} of the audit's {counted(len(attacks.rows), 'valid attack')}."


def _flag_text(context: RuleContext, flag: Finding) -> str:
    if flag.kind == "always true":
        return "Always true: no row could break it."
    reasons = [f"“{context.wording.sentence(rule)}”" for rule in flag.because]
    link = "follows from" if flag.kind == "redundant" else "clashes with"
    return f"{flag.kind.capitalize()}: it {link} {listed(reasons, NAMED_REASONS) or 'itself'}."
