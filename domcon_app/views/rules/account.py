"""Why to believe some rules, and what hangs on the verdict, in words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from domcon_app.common.wording import counted, listed, percent
from domcon_app.study.rule_impact import Impact
from domcon_app.theory.solve.query import Finding
from domcon_app.theory.theory import Entry
from domcon_app.views.columns import Tone
from domcon_app.views.rules.context import RuleContext

TAG_TEXTS = {
    "exclusive": "It is exclusive: it leaves one choice.",
    "inclusive": "It is inclusive: it leaves several choices.",
    "prohibitive": "It is prohibitive: it forbids a gap between values.",
}
NAMED_REASONS = 2


def account(context: RuleContext, entries: Sequence[Entry]) -> str:
    if len(entries) > 1:
        groups = ([entry for entry in entries if entry.enforced == on] for on in (True, False))
        return " ".join(_effect_text(context, group, len(entries)) for group in groups if group)
    (entry,) = entries
    parts = (
        (flag := context.flag(entry)) and _flag_text(context, flag),
        _evidence_text(entry),
        _effect_text(context, entries, 1),
        TAG_TEXTS.get(context.wording.tag(entry.rule) or ""),
    )
    return " ".join(part for part in parts if part)


def _evidence_text(entry: Entry) -> str:
    evidence = entry.evidence
    text = f"Applies to {counted(evidence.support, 'training row')}. It is broken by "
    text += f"{evidence.exceptions:,} of them" if evidence.exceptions else "none"
    if evidence.held_out:
        link = "and" if evidence.exceptions else "of them, but"
        text += f" {link} by {counted(evidence.held_out, 'test row')}"
    if len(entry.rule.features) > 1:
        # Unrelated features would also meet the "if" more often, so this can pass the support.
        chance = counted(round(evidence.expected), "row")
        text += f". With its columns shuffled, about {chance} would break it"
    return text + "."


def _effect_text(context: RuleContext, entries: Sequence[Entry], selected: int) -> str:
    """Of those among the selected rules that are all enforced, or all off."""
    if context.breaches is None or context.impact is None:
        return ""
    on = entries[0].enforced
    flipped = {e.rule.id: replace(e, verdict="rejected" if on else "accepted") for e in entries}
    others = tuple(flipped.get(entry.rule.id, entry) for entry in context.theory.entries)
    after, now = context.breaches.kept_out(replace(context.theory, entries=others)), context.impact
    rows, attacks = abs(after[0] - now.rows_rejected), abs(after[1] - now.attacks_blocked)
    which = "them" if entries[1:] else "it"
    if len(entries) < selected:
        which = f"the {len(entries):,} {'enforced' if on else 'switched off'}"
    text = f"{'Rejecting' if on else 'Accepting'} {which} "
    text += f"{'lets in' if on else 'keeps out'} {counted(rows, 'real row')}"
    if len(context.breaking([entry.rule for entry in entries])) > rows:
        text += f" (other rules reject {'the rest' if rows else 'the same ones'})"
    return text + ("." if context.audit is None else f" and {counted(attacks, 'attack')}.")


def _flag_text(context: RuleContext, flag: Finding) -> str:
    if flag.kind == "always true":
        return "Always true: no row could break it."
    reasons = listed(
        [f"“{context.wording.sentence(rule)}”" for rule in flag.because], NAMED_REASONS
    )
    link = "follows from" if flag.kind == "redundant" else "clashes with"
    return f"{flag.kind.capitalize()}: it {link} {reasons or 'itself'}."


@dataclass(frozen=True)
class Score:
    """One of the figures above the list, with what the last change of verdicts did to it."""

    figure: str
    remark: str
    tone: Tone = "muted"
    aside: str = ""
    """What keeps the figure from being misread."""
    aside_tone: Tone = "muted"


def scores(context: RuleContext, before: Impact | None) -> tuple[Score, Score]:
    """The real rows that are rejected, and the attacks that are blocked."""
    if (now := context.impact) is None:
        waiting = Score("–", "counting…")
        return waiting, waiting
    before = before or now
    rows = _score(now.rows_rejected, now.rows, before.rows_rejected, ("good", "warning"))
    is_test = None if context.table is None else context.table.is_test
    if now.rows_rejected and is_test is not None:
        unseen = int(is_test[context.breaking(context.theory.enforced)].sum())
        share = "all" if unseen == now.rows_rejected else f"{unseen:,}"
        rows = replace(rows, aside=f"{share} among the test rows" if unseen else "")
    if context.audit is None:
        return rows, Score("–", "run an audit to see")
    attacks = _score(now.attacks_blocked, now.attacks, before.attacks_blocked, ("warning", "good"))
    if fooled := context.still_fooled:
        aside = f"but the model is fooled on {counted(fooled, 'row')}"
        return rows, replace(attacks, aside=aside, aside_tone="bad")
    return rows, replace(attacks, aside="new attacks may still get through")


def _score(count: int, total: int, before: int, tones: tuple[Tone, Tone]) -> Score:
    figure, more = f"{count:,} of {total:,}", count > before
    if count == before:
        return Score(figure, percent(count / total) if total else "")
    change = f"{abs(count - before):,} {'more kept out' if more else 'let in'}"
    return Score(figure, change, tones[more])
