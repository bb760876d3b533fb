"""The rules, what the expert said of them, and which of them stop attacks."""

from collections import Counter
from collections.abc import Sequence

from domcon_app.study.report.blocks import (
    Block,
    Cell,
    Column,
    Heading,
    Section,
    Table,
    Text,
    words,
)
from domcon_app.study.report.wording import clipped, counted, percent
from domcon_app.study.stakes import Stakes
from domcon_app.theory.language import sentence
from domcon_app.theory.theory import Entry, Theory

MOST_REVIEWED, LEADING, MOST_IN_APPENDIX = 300, 12, 400
LONGEST_RULE, LONGEST_NOTE = 400, 1200
VERDICT_TONES = {"accepted": "good", "rejected": "bad", "open": "muted"}
_REST = "The theory file holds every rule and note in full."


def rule_text(entry: Entry, theory: Theory) -> str:
    return clipped(sentence(entry.rule, theory.schema), LONGEST_RULE)


def rule_sections(theory: Theory, stakes: Stakes) -> tuple[Section, Section]:
    """The rules that are worth reading first, and an appendix of the others."""
    reviewed = sorted(filter(_reviewed, theory.entries), key=_routine)
    others = [entry for entry in theory.entries if not _reviewed(entry)]
    leading, rest = others[:LEADING], others[LEADING:]
    blocks: list[Block] = [Text(_overview(theory))]
    if reviewed:
        blocks += Heading("Reviewed"), *_listing(reviewed, MOST_REVIEWED, theory, stakes)
    if leading:
        title = "Not yet reviewed" + (f": the first {LEADING} of {len(others):,}" if rest else "")
        blocks += Heading(title), *_listing(leading, LEADING, theory, stakes)
    if theory.entries:
        key = (
            "Applies to: the rows learned from that meet the rule’s “if”. By chance: how many would"
            " break it if its features were unrelated. Exceptions: how many do."
            " Attacks: the records that fooled the model and break it."
        )
        blocks.append(Text(key, small=True))
    appendix = _listing(rest, MOST_IN_APPENDIX, theory, stakes) if rest else []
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


def _listing(entries: Sequence[Entry], most: int, theory: Theory, stakes: Stakes) -> list[Block]:
    columns = (
        words("Rule", 5.2),
        words("Verdict", 1.2),
        Column("Applies to", 1.05),
        Column("By chance", 1.1),
        Column("Exceptions", 1.15),
        Column("Attacks", 0.85),
    )
    rows = [_row(entry, theory, len(stakes.attacks.of(entry.rule))) for entry in entries[:most]]
    blocks: list[Block] = [Table(columns, rows)]
    if len(entries) > most:
        blocks.append(Text(f"{len(entries) - most:,} more are not listed. {_REST}", small=True))
    return blocks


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
