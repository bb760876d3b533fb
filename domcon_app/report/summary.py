"""The first page, for a reader who will read no other."""

from collections.abc import Iterator

from domcon_app.adversary.threat_text import MOST_LISTED, describe
from domcon_app.common.wording import clipped, counted, listed, percent, quoted
from domcon_app.report.advice import best_remedy
from domcon_app.report.blocks import Block, Bullets, Cell, Heading, Text, Tiles, Verdict, fact_table
from domcon_app.report.rules import reviewers_verdict
from domcon_app.study import stages
from domcon_app.study.audit import Audit
from domcon_app.study.workspace import Workspace
from domcon_app.theory.groups import rule_groups
from domcon_app.theory.theory import Theory
from domcon_app.views.robustness.result import feature_shares, settled, undecided
from domcon_app.views.titles import hardening_verdict, model_name

# A threat of more sentences than this runs on as a paragraph, to stay on the page.
MOST_POINTS = 5


def summary(work: Workspace, before: Audit | None) -> list[Block]:
    """`before` is the audit of the same model before it was hardened."""
    audit, theory = work.result(stages.AUDIT), work.enforced
    threat = describe(audit.threat, audit.attacked.schema, audit.arena.grid.derived.names)
    return [
        verdict(audit, before),
        Tiles(list(_tiles(audit, before))),
        fact_table(dict(_facts(work, audit)), 5.2),
        Heading("The threat assumed"),
        Bullets(threat) if len(threat) <= MOST_POINTS else Text(" ".join(threat)),
        Heading("The risk that remains"),
        Bullets(list(risks(audit, theory))),
    ]


def verdict(audit: Audit, before: Audit | None = None) -> Verdict:
    rows, right, robust = len(audit.attacked), int(audit.correct.sum()), int(audit.robust.sum())
    fooled, low, high = right - robust, *audit.bracket
    share = f"{right:,} of {counted(rows, 'test record')}"
    text, turned = f"The model gets {share} right.", "a wrong answer"
    if (goal := audit.threat.target_class) is not None:
        turned = f"“{clipped(audit.threat.title(goal))}”"
        text = f"The model keeps {share} from passing as {turned}."
    if fooled:
        text += (
            f" An attacker can turn {fooled:,} of those ({percent(fooled / right)}) into {turned},"
            " with changes that stay within the threat below and keep the record valid: it still"
            " obeys the rules that real records obey."
        )
    elif right:
        text += (
            f" No attack turned any of them into {turned} with a valid record: one that obeys the"
            " rules that real records obey."
        )
    if settled(audit):
        text += f" By proof, accuracy under attack on these records is exactly {percent(high)}."
    elif audit.proof is not None:
        text += f" Accuracy under attack is provably between {percent(low)} and {percent(high)}."
    if before is not None and before.arena.model.digest != audit.arena.model.digest:
        text += (
            f" Hardening took accuracy under attack from {percent(before.bracket[1])} to"
            f" {percent(high)}, and with no attack from {percent(before.ladder[0].share)} to"
            f" {percent(right / rows)}."
        )
    if before is not None:
        text += f" {hardening_verdict(before, audit)[0]}"
    headline, tone = _headline(audit, right, fooled)
    return Verdict(headline, text, tone)


def _facts(work: Workspace, audit: Audit) -> Iterator[tuple[str, str | Cell]]:
    study, model, theory = work.study, audit.arena.model, work.enforced
    if safeguards := list(_safeguards(work, audit)):
        caveat = (
            "Where that is not yet so, the model may be much easier to fool than is shown here."
        )
        yield "Holds only if", Cell(f"{'; '.join(safeguards)}.", caveat, tone="warning")
    hashed = "its file" if study.model.file else "its weights"
    if study.model_fingerprint and not study.model.file:
        hashed = "its answers on training rows"
    yield "Model", Cell(model_name(work), f"SHA-256 of {hashed}: {model.digest}")
    positive = "" if model.cutoff is None else model.cutoff.positive
    title = quoted([audit.threat.title(positive)])
    yield "Cut-off", model.decision.replace(quoted([positive]), title)
    groups = sum(group.enforced for group in rule_groups(theory))
    enforced = f"{counted(len(theory.enforced), 'rule')} enforced, in {counted(groups, 'group')}."
    enforced += " The habits are among them." * (theory.habits and not theory.accepted_only)
    void = theory.signature is not None and not theory.signature_holds
    yield "Theory", Cell(f"{theory.signature_text} {enforced}", tone="bad" if void else "text")
    if (found := audit.detection) is not None:
        text = (
            f"Of the records that are not “{clipped(audit.threat.title(found.harmless))}”,"
            f" {percent(found.before)} are caught, and {percent(found.under_attack)} under attack."
        )
        if found.false_alarms is not None:
            text += f" False alarms: {percent(found.false_alarms)}."
        yield "Detection", text
    if (at_risk := audit.exposure) is not None:
        sums = at_risk.total, at_risk.under_attack, at_risk.before
        decimals = 0 if abs(at_risk.total) >= 1000 or all(map(float.is_integer, sums)) else 2
        total, attacked, before = (f"{one:,.{decimals}f}" for one in sums)
        text = (
            f"Of {total} in {clipped(at_risk.column)} over the"
            f" {counted(len(audit.attacked), 'attacked record')}, {attacked} is misjudged under"
            f" attack, and {before} with no attack."
        )
        yield "Exposure", text
    for recipe in audit.recipes[:1]:
        yield "Main evasion", f"{clipped(recipe.text, 300)}: {recipe.reach_text}."
    if audit.best[0].any() and stages.advises(work):
        yield "Best remedy", best_remedy(work.get(stages.REMEDIES))


def _safeguards(work: Workspace, audit: Audit) -> Iterator[str]:
    """What the audit takes to be in place. Applying a remedy adds one of these."""
    locked = [clipped(one.feature) for one in audit.threat.limits if one.direction == "fixed"]
    if locked:
        yield f"{listed(locked, MOST_LISTED)} cannot be forged"
    if habits := sum(one.enforced and one.grade == "habit" for one in work.enforced.entries):
        yield f"records are checked against {counted(habits, 'habit')}"
    if (cutoff := audit.arena.model.cutoff) is not None and not cutoff.own:
        yield f"the cut-off is set to {cutoff.threshold:.6g}"
    if work.study.hardened:
        yield "the hardened model is the one in use"


def _headline(audit: Audit, right: int, fooled: int) -> tuple[str, str]:
    if not right:
        return "The model is wrong even with no attack.", "bad"
    if 2 * fooled >= right:
        return "The model is easy to fool with valid records.", "bad"
    if fooled:
        return "The model can be fooled with valid records.", "warning"
    reach = audit.arena.reach
    if not (reach.movable.any() or reach.blankable is not None) or reach.max_features == 0:
        return "Nothing was tested: the threat lets the attacker change nothing.", "warning"
    if audit.accuracy.model <= audit.accuracy.majority:
        return "The model was not fooled, but it does no better than a fixed answer.", "warning"
    if settled(audit):
        return "Within this threat, no valid attack on these records exists.", "good"
    if "aware" not in audit.results:
        return "The model was not fooled, but the strongest attack was not run.", "warning"
    return "No attack fooled the model, though that is no proof.", "accent"


def _tiles(audit: Audit, before: Audit | None) -> Iterator[tuple[str, str]]:
    low, high = audit.bracket
    yield percent(audit.ladder[0].share), "right with no attack"
    yield percent(high), "right under attack" + ("" if settled(audit) else ", at most")
    if before is not None:
        yield percent(before.bracket[1]), "the same, before hardening"
    if audit.proof is not None:
        yield percent(low), "proven safe"
    if audit.accuracy.auc is not None:
        yield f"{audit.accuracy.auc:.3f}", "AUC, with no attack"


def risks(audit: Audit, theory: Theory) -> Iterator[str]:
    accuracy = audit.accuracy
    if accuracy.model <= accuracy.majority:
        yield (
            "The model is no better than always answering the commonest class, which is right"
            f" {percent(accuracy.majority)} of the time."
        )
    if audit.passes.any():
        leading = [clipped(name) for name, _ in feature_shares(audit)[:3]]
        yield (
            f"{'The' if audit.passes.sum() == audit.best[0].sum() else 'Some'} records that fooled"
            " the model pass every rule, so checking the rules will not stop them."
            + (f" They most often change {listed(leading)}." if leading else "")
        )
    yield from _certainty(audit)
    groups = [group for group in rule_groups(theory) if group.enforced]
    text = (
        "The figures hold only for this threat, on records like these, and only if records that"
        " break a rule really are impossible or turned away."
    )
    if unread := sum(reviewers_verdict(group) == "open" for group in groups):
        text += (
            " A wrong rule makes the model look safer than it is, and the review of"
            f" {unread:,} of the {counted(len(groups), 'group')} of rules is still open."
        )
    yield text
    if audit.rejected.any():
        text = (
            f"The rules also reject {percent(audit.rejected.mean())} of the real test records"
            " attacked, so a guard that enforces them would turn some honest ones away."
        )
        if invalid := int((audit.best[0] & ~audit.passes).sum()):
            text += (
                f" For {invalid:,} of them, the attack counted breaks a rule that the real record"
                " breaks too."
            )
        yield text


def _certainty(audit: Audit) -> Iterator[str]:
    if "aware" not in audit.results and audit.proof is None:
        yield "The rule-aware attack was not run, so these figures flatter the model."
    if audit.proof is None:
        yield (
            "An attack can show that a model is weak, never that it is safe: a better attack may"
            " fool more records. The true accuracy under attack is the figure above, or lower."
        )
    elif left := undecided(audit):
        yield f"The proof left {counted(left, 'record')} undecided, which may yet be broken."
