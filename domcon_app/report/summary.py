"""The first page, for a reader who will read no other."""

from collections.abc import Iterator

from domcon_app.adversary.results import ProofStatus
from domcon_app.adversary.threat_text import describe
from domcon_app.common.wording import clipped, counted, listed, percent
from domcon_app.report.blocks import Block, Bullets, Heading, Picture, Text, Tiles, Verdict
from domcon_app.report.charts import Bar, ladder_chart
from domcon_app.study.audit import Audit
from domcon_app.study.ladder import interval
from domcon_app.theory.theory import Theory

RUNG_TONES = {"aware": "accent", "proven": "good"}
# A threat of more sentences than this runs on as a paragraph, to stay on the page.
MOST_POINTS = 7


def summary(audit: Audit, theory: Theory, before: Audit | None) -> list[Block]:
    """`before` is the audit of the same model before it was hardened."""
    threat = describe(audit.threat, audit.attacked.schema)
    steps = [
        Bar(
            rung.title,
            rung.explanation,
            rung.share,
            rung.interval,
            percent(rung.share),
            RUNG_TONES.get(rung.name, "faint"),
        )
        for rung in audit.ladder
    ]
    caption = (
        f"The share of the {counted(len(audit.attacked), 'attacked record')} that the model still"
        " gets right. The thin lines are 95% intervals."
    )
    return [
        verdict(audit, before),
        Tiles(list(_tiles(audit, before))),
        Heading("Accuracy against each attacker"),
        Picture(ladder_chart(steps), caption),
        Heading("The threat assumed"),
        Bullets(threat) if len(threat) <= MOST_POINTS else Text(" ".join(threat)),
        Heading("The risk that remains"),
        Bullets(list(risks(audit, theory))),
    ]


def verdict(audit: Audit, before: Audit | None = None) -> Verdict:
    rows, right, robust = len(audit.attacked), int(audit.correct.sum()), int(audit.robust.sum())
    fooled, low, high = right - robust, *audit.bracket
    text = f"The model gets {right:,} of {counted(rows, 'test record')} right."
    if fooled:
        text += (
            f" An attacker can turn {fooled:,} of those ({percent(fooled / right)}) into a wrong"
            " answer, with changes that stay within the threat below and keep the record valid: it"
            " still obeys the rules that real records obey."
        )
    elif right:
        text += (
            " No attack turned any of them into a wrong answer with a valid record: one that"
            " obeys the rules that real records obey."
        )
    if audit.proof is not None and low == high:
        text += f" By proof, accuracy under attack on these records is exactly {percent(high)}."
    elif audit.proof is not None:
        text += f" Accuracy under attack is provably between {percent(low)} and {percent(high)}."
    if before is not None:
        text += (
            f" Hardening took accuracy under attack from {percent(before.bracket[1])} to"
            f" {percent(high)}, and with no attack from {percent(before.ladder[0].share)} to"
            f" {percent(right / rows)}."
        )
        if interval(high, rows)[0] <= interval(before.bracket[1], rows)[1]:
            text += " On this many records, that is no clear gain."
    headline, tone = _headline(audit, right, fooled)
    return Verdict(headline, text, tone)


def _headline(audit: Audit, right: int, fooled: int) -> tuple[str, str]:
    if not right:
        return "The model is wrong even with no attack.", "bad"
    if 2 * fooled >= right:
        return "The model is easy to fool with valid records.", "bad"
    if fooled:
        return "The model can be fooled with valid records.", "warning"
    if not audit.arena.reach.movable.any() or audit.threat.max_features == 0:
        return "Nothing was tested: the threat lets the attacker change nothing.", "warning"
    if audit.accuracy.model <= audit.accuracy.majority:
        return "The model was not fooled, but it does no better than a fixed answer.", "warning"
    if audit.proof is not None and audit.bracket[0] == audit.bracket[1]:
        return "Within this threat, no valid attack on these records exists.", "good"
    if "aware" not in audit.results:
        return "The model was not fooled, but the strongest attack was not run.", "warning"
    return "No attack fooled the model, though that is no proof.", "accent"


def _tiles(audit: Audit, before: Audit | None) -> Iterator[tuple[str, str]]:
    low, high = audit.bracket
    yield percent(audit.ladder[0].share), "right with no attack"
    exact = audit.proof is not None and low == high
    yield percent(high), "right under attack" + ("" if exact else ", at most")
    if before is not None:
        yield percent(before.bracket[1]), "the same, before hardening"
    if audit.proof is not None:
        yield percent(low), "proven safe"
    if before is None or audit.proof is None:
        yield f"{len(audit.arena.theory.enforced):,}", "rules enforced"


def risks(audit: Audit, theory: Theory) -> Iterator[str]:
    accuracy = audit.accuracy
    if accuracy.model <= accuracy.majority:
        yield (
            "The model is no better than always answering the commonest class, which is right"
            f" {percent(accuracy.majority)} of the time."
        )
    if audit.best[0].any():
        use, names = audit.feature_use, audit.attacked.schema.names
        leading = [clipped(names[one]) for one in (-use).argsort(kind="stable")[:3] if use[one]]
        yield (
            "The records that fooled the model pass every rule, so checking the rules will not stop"
            " them." + (f" They most often change {listed(leading)}." if leading else "")
        )
    yield from _certainty(audit)
    unread = sum(entry.enforced and entry.verdict == "open" for entry in theory.entries)
    yield (
        "The figures hold only for this threat, on records like these, and only if records that"
        " break a rule really are impossible or turned away."
        + (
            " A wrong rule makes the model look safer than it is, and the review of"
            f" {unread:,} of the {counted(len(theory.enforced), 'rule')} is still open."
            if unread
            else ""
        )
    )
    if audit.rejected.any():
        yield (
            f"The rules also reject {percent(audit.rejected.mean())} of the real test records"
            " attacked, so a guard that enforces them would turn some honest ones away."
        )


def _certainty(audit: Audit) -> Iterator[str]:
    if "aware" not in audit.results and audit.proof is None:
        yield "The rule-aware attack was not run, so these figures flatter the model."
    if audit.proof is None:
        yield (
            "An attack can show that a model is weak, never that it is safe: a better attack may"
            " fool more records. The true accuracy under attack is the figure above, or lower."
        )
    elif undecided := int((audit.robust & (audit.proof.status != ProofStatus.PROVEN)).sum()):
        yield f"The proof left {counted(undecided, 'record')} undecided, which may yet be broken."
