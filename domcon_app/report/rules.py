"""The rules by group, what the expert said of them, and what the habits would buy."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from domcon_app.common.wording import clipped, counted, listed, percent
from domcon_app.report.blocks import (
    Block,
    Cell,
    Heading,
    Picture,
    ReportColumn,
    ReportTable,
    Section,
    Text,
    text_column,
)
from domcon_app.report.charts import graph_chart
from domcon_app.study.audit import Audit
from domcon_app.study.rule_impact import RuleBreaches
from domcon_app.study.settings import is_deployed
from domcon_app.theory.groups import RuleGroup, rule_groups
from domcon_app.theory.language import sentence
from domcon_app.theory.theory import Entry, Theory
from domcon_app.views.rules.derivation import derivation

MOST_IN_APPENDIX, MOST_DIAGRAM_ROWS = 400, 36
LONGEST_RULE, LONGEST_NOTE = 400, 1200
VERDICT_TONES = {"accepted": "good", "rejected": "bad", "open": "muted"}
# By heading: how many groups stand under it, before the rest go to the appendix.
FORMULAS, REVIEWED, LAWS, HABITS, NEAR = PARTS = {
    "Formulas": 25,
    "Reviewed": 25,
    "Laws not yet reviewed": 15,
    "Habits": 6,
    "Near-rules": 6,
}


def rule_text(entry: Entry, theory: Theory) -> str:
    return clipped(sentence(entry.rule, theory.schema), LONGEST_RULE)


def reviewers_verdict(group: RuleGroup) -> str:
    """A habit that a remedy has accepted is still open to review."""
    deployed = any(map(is_deployed, group.entries))
    return "open" if deployed and group.verdict == "accepted" else group.verdict


def rule_sections(
    theory: Theory, breaches: RuleBreaches, audit: Audit
) -> tuple[list[Block], Section]:
    """The rules that are worth reading first, and an appendix of the others."""
    parts: dict[str, list[RuleGroup]] = {title: [] for title in PARTS}
    every = rule_groups(theory)
    for group in sorted(every, key=_reading_order):
        parts[_part(group)].append(group)
    before = {FORMULAS: _diagram(theory), HABITS: _habits(theory, audit)}
    blocks: list[Block] = [Text(_overview(theory, every))]
    rest = []
    for title, first in PARTS.items():
        groups = parts[title]
        cut = f": the first {first} of {len(groups):,}" if len(groups) > first else ""
        if groups:
            table = _table(groups[:first], theory, breaches)
            blocks += (Heading(title + cut), *before.get(title, ()), table)
        rest += groups[first:]
    if theory.entries:
        key = (
            "Applies to: the rows learned from that meet the rule’s “if”; in a group, the most for"
            " any rule. Exceptions: how many break it. Attacks: the records that fooled the model"
            " and break it."
        )
        blocks.append(Text(key, small=True))
    appendix: list[Block] = [_table(rest[:MOST_IN_APPENDIX], theory, breaches)] if rest else []
    if (more := len(rest) - MOST_IN_APPENDIX) > 0:
        appendix.append(Text(f"And {more:,} more, which the theory file holds.", small=True))
    return blocks, Section("Appendix: the other rules", appendix, appendix=True)


def _part(group: RuleGroup) -> str:
    first = group.entries[0]
    if first.rule.defines and (group.grade == "law" or group.enforced):
        return FORMULAS
    entries = (one for one in group.entries if not is_deployed(one))
    if any(one.verdict != "open" or one.note or one.origin == "written" for one in entries):
        return REVIEWED
    return NEAR if first.origin == "near" else LAWS if group.grade == "law" else HABITS


def _reading_order(group: RuleGroup) -> tuple[bool, bool, bool]:
    """Sorts what the expert took trouble over before what may have been accepted in bulk."""
    noted = any(entry.note for entry in group.entries)
    return not noted, group.entries[0].origin != "written", group.verdict != "rejected"


def _overview(theory: Theory, groups: Sequence[RuleGroup]) -> str:
    verdicts = Counter(reviewers_verdict(group) for group in groups if group.enforced)
    text = (
        "A record is valid when it breaks no enforced rule. A law says that a record cannot exist;"
        " a habit says only that none was seen. This audit enforces"
        f" {len(theory.enforced):,} of {counted(len(theory.entries), 'rule')}, which are read as"
        f" {counted(verdicts.total(), 'group')}: {verdicts['accepted']:,} accepted by a reviewer"
        f" and {verdicts['open']:,} not yet reviewed."
    )
    if rejected := sum(group.verdict == "rejected" for group in groups):
        text += f" A reviewer rejected {counted(rejected, 'group')}."
    if theory.accepted_only:
        kept = " Kept formulas bind the attacker too." * bool(theory.near_formulas)
        return f"{text} Only accepted rules are enforced.{kept}"
    if any(entry.origin == "near" and entry.verdict == "open" for entry in theory.entries):
        text += " Near-rules have exceptions, and reject no row until they are accepted."
    learned = theory.provenance
    expected = learned.expected_rejected if theory.habits else learned.laws_rejected
    if expected is not None:
        text += f" As learned, the rules should reject about {percent(expected)} of new real rows."
    return text


def _diagram(theory: Theory) -> Iterator[Block]:
    yield Text(
        "An attacker cannot set a column that a formula works out: it follows its inputs. A formula"
        " with exceptions binds the attacker in the rows that keep it."
    )
    graph = derivation(theory)
    if graph.nodes and graph.rows <= MOST_DIAGRAM_ROWS:
        boxes = {node.name: (node.place, bool(node.formulas)) for node in graph.nodes}
        chart = graph_chart(boxes, [arrow.path for arrow in graph.arrows], graph.layers, graph.rows)
        yield Picture(chart, "The blue columns are worked out from those that point at them.")


def _habits(theory: Theory, audit: Audit) -> Iterator[Block]:
    if (found := audit.with_habits) is None:
        return
    worst = sorted(found.rejected_by_class, key=lambda one: -one[1])
    shares = [f"{percent(share)} of “{clipped(audit.threat.title(name))}”" for name, share in worst]
    price = f"{percent(found.rejected)} of the real test rows: {listed(shares, 6)}."
    if theory.habits and not theory.accepted_only:
        yield Text(
            "The habits are enforced in this audit, so its figures hold only where they are"
            f" deployed. With them, the rules turn away {price}"
        )
    else:
        yield Text(
            "A habit stops an attacker only where it is deployed, so the habits are off. With them,"
            f" accuracy under attack would be {percent(found.robust_accuracy)} in place of"
            f" {percent(audit.bracket[1])}, and the rules would turn away {price}"
        )


def _table(groups: Sequence[RuleGroup], theory: Theory, breaches: RuleBreaches) -> ReportTable:
    counts = (ReportColumn(title, 1.3) for title in ("Applies to", "Exceptions"))
    texts = text_column("Rule", 5.6), text_column("Verdict", 1.2)
    rows = [_row(group, theory, breaches) for group in groups]
    return ReportTable((*texts, *counts, ReportColumn("Attacks")), rows)


def _row(group: RuleGroup, theory: Theory, breaches: RuleBreaches) -> tuple[str | Cell, ...]:
    entries, first = group.entries, group.entries[0]
    kind = {"learned": group.grade, "written": "own rule", "near": "near-rule"}[first.origin]
    verdict = group.verdict.capitalize()
    if group.verdict == "open" and not group.enforced:
        verdict = "Binds" if first.rule in theory.near_formulas else "Off"
    notes = dict.fromkeys(f"Note: {clipped(one.note, LONGEST_NOTE)}" for one in entries if one.note)
    size = [f"{len(entries):,} rules."] * (len(entries) > 1)
    evidence = [entry.evidence for entry in entries]
    held_out = sum(one.held_out or 0 for one in evidence)
    counts: tuple[str | Cell, ...] = (Cell("not measured", tone="muted"),) * 2
    if all(one.measured for one in evidence):
        exceptions = f"{sum(one.exceptions for one in evidence):,}"
        counts = (
            f"{max(one.support for one in evidence):,}",
            Cell(exceptions, f"{held_out:,} in test" * bool(held_out)),
        )
    attacks = np.unique(np.concatenate([breaches.attacks.of(rule) for rule in group.rules]))
    beneath = clipped(" ".join([*size, *notes]), 2 * LONGEST_NOTE)
    rule = Cell(clipped(group.sentence, LONGEST_RULE), beneath)
    return rule, Cell(verdict, kind, VERDICT_TONES[group.verdict]), *counts, f"{len(attacks):,}"
