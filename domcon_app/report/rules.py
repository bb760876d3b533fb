"""The rules, what the expert said of them, and which of them stop attacks."""

from collections import Counter
from collections.abc import Sequence

from domcon_app.common.wording import clipped, counted, percent
from domcon_app.report.blocks import (
    Block,
    Cell,
    Heading,
    ReportColumn,
    ReportTable,
    Section,
    Text,
    words,
)
from domcon_app.study.rule_impact import RuleBreaches
from domcon_app.theory.language import sentence
from domcon_app.theory.theory import Entry, Theory

FIRST_REVIEWED, FIRST_OTHERS, MOST_IN_APPENDIX = 25, 12, 400
LONGEST_RULE, LONGEST_NOTE = 400, 1200
VERDICT_TONES = {"accepted": "good", "rejected": "bad", "open": "muted"}


def rule_text(entry: Entry, theory: Theory) -> str:
    return clipped(sentence(entry.rule, theory.schema), LONGEST_RULE)


def rule_sections(theory: Theory, breaches: RuleBreaches) -> tuple[Section, Section]:
    """The rules that are worth reading first, and an appendix of the others."""
    reviewed = sorted(filter(_reviewed, theory.entries), key=_routine)
    others = [entry for entry in theory.entries if not _reviewed(entry)]
    blocks: list[Block] = [Text(_overview(theory))]
    rest = []
    groups = (("Reviewed", reviewed, FIRST_REVIEWED), ("Not yet reviewed", others, FIRST_OTHERS))
    for title, entries, first in groups:
        cut = f": the first {first} of {len(entries):,}" if len(entries) > first else ""
        blocks += (
            (Heading(title + cut), _table(entries[:first], theory, breaches)) if entries else ()
        )
        rest += entries[first:]
    if theory.entries:
        key = (
            "Applies to: the rows learned from that meet the rule’s “if”. By chance: how many would"
            " break it if its features were unrelated. Exceptions: how many do."
            " Attacks: the records that fooled the model and break it."
        )
        blocks.append(Text(key, small=True))
    appendix: list[Block] = [_table(rest[:MOST_IN_APPENDIX], theory, breaches)] if rest else []
    if (more := len(rest) - MOST_IN_APPENDIX) > 0:
        appendix.append(Text(f"And {more:,} more, which the theory file holds.", small=True))
    return Section("Rules", blocks), Section("Appendix: the other rules", appendix, appendix=True)


def _reviewed(entry: Entry) -> bool:
    return entry.verdict != "open" or bool(entry.note) or entry.origin == "written"


def _routine(entry: Entry) -> tuple[bool, bool, bool]:
    """Sorts what the expert took trouble over before what may have been accepted in bulk."""
    return not entry.note, entry.origin != "written", entry.verdict != "rejected"


def _overview(theory: Theory) -> str:
    verdicts = Counter(entry.verdict for entry in theory.entries)
    waiting = sum(entry.verdict == "open" and not entry.enforced for entry in theory.entries)
    text = (
        "A rule is something that real records obey, and a record is valid when it breaks no"
        f" enforced rule. This audit enforces {len(theory.enforced):,} of"
        f" {counted(len(theory.entries), 'rule')}: {verdicts['accepted']:,} accepted by a reviewer"
        f" and {verdicts['open'] - waiting:,} not yet reviewed."
    )
    if verdicts["rejected"]:
        text += f" A reviewer rejected {verdicts['rejected']:,}."
    if waiting:
        text += f" Near-rules ({waiting:,}) have exceptions, and are off until they are accepted."
    if (expected := theory.provenance.expected_rejected) is not None:
        text += f" As learned, the rules should reject about {percent(expected)} of new real rows."
    return text


def _table(entries: Sequence[Entry], theory: Theory, breaches: RuleBreaches) -> ReportTable:
    columns = (
        words("Rule", 5.2),
        words("Verdict", 1.2),
        ReportColumn("Applies to", 1.05),
        ReportColumn("By chance", 1.1),
        ReportColumn("Exceptions", 1.15),
        ReportColumn("Attacks", 0.85),
    )
    return ReportTable(
        columns, [_row(one, theory, len(breaches.attacks.of(one.rule))) for one in entries]
    )


def _row(entry: Entry, theory: Theory, attacks: int) -> tuple[str | Cell, ...]:
    evidence = entry.evidence
    origin = {"learned": "", "written": "own rule", "near": "near-rule"}[entry.origin]
    verdict = "off" if entry.verdict == "open" and not entry.enforced else entry.verdict
    held_out = f"{evidence.held_out:,} in test" if evidence.held_out else ""
    note = f"Note: {clipped(entry.note, LONGEST_NOTE)}" if entry.note else ""
    return (
        Cell(rule_text(entry, theory), note),
        Cell(verdict.capitalize(), origin, VERDICT_TONES[entry.verdict]),
        f"{evidence.support:,}",
        f"{evidence.expected:,.0f}" if evidence.expected else "–",
        Cell(f"{evidence.exceptions:,}", held_out),
        f"{attacks:,}",
    )
