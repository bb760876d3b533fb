"""The list of rules: what is in it, its columns, and each rule's evidence in words."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from domcon_app.common.wording import counted
from domcon_app.data.schema import Feature, Schema
from domcon_app.study.stakes import Impact, review_queue
from domcon_app.study.views.columns import Column, Tone, count_column
from domcon_app.study.views.desk import Desk
from domcon_app.theory.language import sentence
from domcon_app.theory.rule import Box, Categories, Relation
from domcon_app.theory.theory import Entry, Theory
from domcon_app.theory.verdicts import Ruling

Test = Callable[[Desk, Entry], object]


def _tagged(tag: str) -> Test:
    return lambda desk, entry: desk.wording.tag(entry.rule) == tag


GROUPS: dict[str, tuple[str, Test]] = {
    "all": ("All rules", lambda _, e: True),
    "queue": ("Review queue", lambda _, e: e.verdict == "open"),
    "accepted": ("Accepted", lambda _, e: e.verdict == "accepted"),
    "rejected": ("Rejected", lambda _, e: e.verdict == "rejected"),
    "near": ("Near-rules", lambda _, e: e.origin == "near"),
    "written": ("Written by you", lambda _, e: e.origin == "written"),
    "flagged": ("Flagged", Desk.flag),
    "noted": ("With a note", lambda _, e: e.note),
    "broken": ("Broken by real rows", lambda _, e: e.evidence.exceptions or e.evidence.held_out),
    "relations": ("Relations", lambda _, e: isinstance(e.rule, Relation)),
    "single": ("On one feature", lambda _, e: len(e.rule.features) == 1),
    **{tag: (tag.title(), _tagged(tag)) for tag in ("exclusive", "inclusive", "prohibitive")},
}
STANDINGS: dict[str, tuple[str, Tone]] = {
    "Open": ("circle-outline", "muted"),
    "Off": ("pause-circle-outline", "warning"),
    "Accepted": ("check-circle", "good"),
    "Rejected": ("close-circle", "bad"),
}
STANDING_TIPS = {
    "Open": "Open: enforced until you reject it.",
    "Off": "A near-rule: off until you accept it.",
    "Accepted": "Accepted: enforced.",
    "Rejected": "Rejected: not enforced.",
}
FLAG_TEXTS = {
    "always true": "Always true: no row could break it.",
    "redundant": "Redundant: it follows from",
    "contradictory": "Contradictory: it clashes with",
}
NAMED_REASONS = 2


@dataclass(frozen=True)
class Filter:
    words: str = ""
    group: str = "all"
    features: tuple[str, ...] = ()
    """A rule must be on all of them."""

    @property
    def when_empty(self) -> str:
        if self == Filter(group="queue"):
            return "Every rule has your verdict."
        return "There are no rules. You can write one." if self == Filter() else "No rule matches."

    def positions(self, desk: Desk, also: Collection[str] = ()) -> list[int]:
        """The entries to show, in order. Those with an id in `also` always are."""
        entries, test = desk.theory.entries, GROUPS[self.group][1]
        words, features = self.words.casefold().split(), set(self.features)

        def passes(entry: Entry) -> bool:
            if not (features.issubset(entry.rule.features) and test(desk, entry)):
                return False
            if not words:
                return True
            parts = (desk.wording.sentence(entry.rule), remarks(desk, entry), entry.rule.id)
            return all(map(" ".join(parts).casefold().__contains__, words))

        shown = [at for at, entry in enumerate(entries) if entry.rule.id in also or passes(entry)]
        if self.group == "queue":
            queue = review_queue(desk.theory, desk.impact)
            ranks = {entry.rule.id: rank for rank, entry in enumerate(queue)}
            shown.sort(key=lambda at: ranks.get(entries[at].rule.id, -1))
        return shown


class _Texts(Sequence[str]):
    """Made on demand, since only a screenful of thousands is ever looked at."""

    def __init__(self, entries: Sequence[Entry], text: Callable[[Entry], str]) -> None:
        self._entries, self._text = entries, text

    def __len__(self) -> int:
        return len(self._entries)

    def __getitem__(self, row: Any) -> Any:
        return self._text(self._entries[row])


def standing(entry: Entry) -> str:
    return "Off" if entry.verdict == "open" and not entry.enforced else entry.verdict.title()


def remarks(desk: Desk, entry: Entry) -> str:
    """The small print under a sentence."""
    flag = desk.flag(entry)
    near = "near-rule, off until accepted" if standing(entry) == "Off" else "near-rule"
    parts = (
        entry.verdict != "open" and entry.verdict,
        {"near": near, "written": "written by you"}.get(entry.origin),
        flag and flag.kind,
        "relation" if isinstance(entry.rule, Relation) else desk.wording.tag(entry.rule),
        entry.note and f"“{entry.note}”",
    )
    return " · ".join(str(part) for part in parts if part)


def rule_columns(desk: Desk, cnf: bool) -> list[Column]:
    entries, wording, impact = desk.theory.entries, desk.wording, desk.impact
    word = wording.clause if cnf else wording.sentence
    evidence = [entry.evidence for entry in entries]
    blocks = impact.attacks_alone if impact and desk.audit else {}

    def figures(title: str, values: list[Any], tip: str, tone: Tone | None = None) -> Column:
        numbers = np.array(values, dtype=float)
        return count_column(
            title, numbers, tip=tip, tone=lambda row: tone if numbers[row] else "muted"
        )

    return [
        Column(
            "Verdict",
            _Texts(entries, standing),
            tip="Verdict",
            icon=lambda row: STANDINGS[standing(entries[row])][0],
            tone=lambda row: STANDINGS[standing(entries[row])][1],
            cell_tip=lambda row: STANDING_TIPS[standing(entries[row])],
        ),
        Column("Rule", _Texts(entries, lambda entry: word(entry.rule)), tip="Rule", stretch=True),
        figures("Rows", [one.support for one in evidence], "The training rows that it applies to."),
        figures(
            "By chance",
            [one.expected for one in evidence],
            "The rows that would break it if its features had nothing to do with each other.",
        ),
        figures(
            "Exceptions",
            [one.exceptions for one in evidence],
            "The training rows that break it.",
            "warning",
        ),
        figures(
            "Held out",
            [one.held_out for one in evidence],
            "The test rows that break it. The learner never saw them.",
            "warning",
        ),
        figures(
            "Blocks",
            [blocks.get(entry.rule.id) for entry in entries],
            "The attacks of the latest audit that it alone blocks, or would if it were enforced.",
            "accent",
        ),
        Column("Remarks", _Texts(entries, lambda entry: remarks(desk, entry))),
    ]


def theory_summary(theory: Theory) -> str:
    counts = Counter(map(standing, theory.entries))
    parts = (
        f"{len(theory.enforced):,} of {len(theory.entries):,} enforced",
        f"{counts['Accepted'] + counts['Rejected']:,} reviewed",
    )
    return " · ".join(parts)


def account(desk: Desk, entries: Sequence[Entry]) -> str:
    """Why to believe the selected rules, and what hangs on the verdict."""
    parts = [_evidence_text(entries[0])] if len(entries) == 1 else []
    if desk.stakes is not None and desk.impact is not None:
        on = any(entry.enforced for entry in entries)
        flipped = {e.rule.id: replace(e, verdict="rejected" if on else "accepted") for e in entries}
        others = tuple(flipped.get(entry.rule.id, entry) for entry in desk.theory.entries)
        rows, attacks = desk.stakes.kept_out(replace(desk.theory, entries=others))
        change = (rows - desk.impact.rows_rejected, attacks - desk.impact.attacks_blocked)
        act = f"{'Rejecting' if on else 'Accepting'} {'it' if len(entries) == 1 else 'them'}"
        parts.append(f"{act} {'lets in' if on else 'keeps out'} {_both(*change, desk)}.")
    if len(entries) == 1 and (flag := desk.flag(entries[0])):
        named = [f"“{desk.wording.sentence(rule)}”" for rule in flag.because[:NAMED_REASONS]]
        more = len(flag.because) - len(named)
        reasons = " and ".join(named + [f"{more:,} more"] * bool(more)) or "itself"
        ending = "" if flag.kind == "always true" else f" {reasons}."
        parts.append(FLAG_TEXTS[flag.kind] + ending)
    return " ".join(parts)


def _evidence_text(entry: Entry) -> str:
    evidence = entry.evidence
    text = f"Applies to {counted(evidence.support, 'training row')} and is broken by "
    text += f"{evidence.exceptions:,}" if evidence.exceptions else "none"
    if len(entry.rule.features) > 1:
        text += f" (about {evidence.expected:,.0f} if its features were unrelated)"
    if evidence.held_out:
        text += f". It is broken by {counted(evidence.held_out, 'test row')}"
    return text + "."


def _both(rows: int, attacks: int, desk: Desk) -> str:
    text = counted(abs(rows), "real row")
    return text if desk.audit is None else f"{text} and {counted(abs(attacks), 'attack')}"


@dataclass(frozen=True)
class Score:
    """One side of the stakes, with what the last change of verdicts did to it."""

    figure: str
    remark: str
    tone: Tone | None = None


def scores(desk: Desk, before: Impact | None) -> tuple[Score, Score]:
    """The real rows that are rejected, and the attacks that are blocked."""
    if (now := desk.impact) is None:
        waiting = Score("–", "needs the table" if desk.table is None else "counting…")
        return waiting, waiting
    before = before or now
    rows = _score(now.rows_rejected, now.rows, before.rows_rejected, ("good", "warning"))
    if desk.audit is None:
        return rows, Score("–", "run an audit to see")
    return rows, _score(
        now.attacks_blocked, now.attacks, before.attacks_blocked, ("warning", "good")
    )


def _score(count: int, total: int, before: int, tones: tuple[Tone, Tone]) -> Score:
    figure = f"{count:,} of {total:,}"
    if count == before:
        return Score(figure, f"{round(100 * count / total, 2):g}%" if total else "")
    more = count > before
    return Score(
        figure, f"{abs(count - before):,} {'more kept out' if more else 'let in'}", tones[more]
    )


def left_out_columns(rulings: Sequence[tuple[Ruling, str]]) -> list[Column]:
    """Verdicts on rules that no longer fit the table."""
    return [
        Column("Rule", [_orphan_sentence(ruling) for ruling, _ in rulings], stretch=True),
        Column("Verdict", [ruling.verdict for ruling, _ in rulings]),
        Column("Note", [ruling.note for ruling, _ in rulings]),
        Column("Why it does not fit", [reason for _, reason in rulings]),
    ]


def _orphan_sentence(ruling: Ruling) -> str:
    """With its features gone, only the rule itself tells what they were like."""
    rule = ruling.rule
    features = {name: Feature(name, "real") for name in rule.features}
    for side in rule.literals if isinstance(rule, Box) else ():
        if isinstance(side, Categories):
            features[side.feature] = Feature(side.feature, "categorical", (*side.values, "other"))
    return sentence(rule, Schema(tuple(features.values())))
