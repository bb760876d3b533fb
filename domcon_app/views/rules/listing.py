"""The list of rules: what is in it, and its columns."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from domcon_app.common.wording import counted, listed
from domcon_app.study.rule_impact import review_queue
from domcon_app.theory.rule import Relation
from domcon_app.theory.theory import Entry, Theory
from domcon_app.views.columns import Tone, ViewColumn, count_column
from domcon_app.views.rules.context import RuleContext

Test = Callable[[RuleContext, Entry], object]


def _tagged(tag: str) -> Test:
    return lambda context, entry: context.wording.tag(entry.rule) == tag


TAGS = {"exclusive": "one choice", "inclusive": "several choices", "prohibitive": "a gap"}
GROUPS: dict[str, tuple[str, Test]] = {
    "all": ("All rules", lambda _, e: True),
    "queue": ("Review queue", lambda _, e: e.verdict == "open"),
    "accepted": ("Accepted", lambda _, e: e.verdict == "accepted"),
    "rejected": ("Rejected", lambda _, e: e.verdict == "rejected"),
    "near": ("Near-rules", lambda _, e: e.origin == "near"),
    "written": ("Written by you", lambda _, e: e.origin == "written"),
    "flagged": ("Flagged", RuleContext.flag),
    "noted": ("With a note", lambda _, e: e.note),
    "broken": ("Broken by real rows", lambda _, e: e.evidence.exceptions or e.evidence.held_out),
    "relations": ("Relations", lambda _, e: isinstance(e.rule, Relation)),
    "single": ("On one feature", lambda _, e: len(e.rule.features) == 1),
    **{tag: (f"{tag.title()}: {gist}", _tagged(tag)) for tag, gist in TAGS.items()},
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

    def caption(self, shown: int, total: int) -> str:
        """How the list is narrowed, if it is."""
        if self == Filter(group="queue"):
            return f"{counted(shown, 'rule')} to review, the most pressing first"
        on = f" on {listed(self.features)}" if self.features else ""
        return "" if self == Filter() else f"{shown:,} of {counted(total, 'rule')}{on}"

    def positions(self, context: RuleContext, also: Collection[str] = ()) -> list[int]:
        """The entries to show, in order. Those with an id in `also` always are."""
        entries, test = context.theory.entries, GROUPS[self.group][1]
        words, features = self.words.casefold().split(), set(self.features)

        def passes(entry: Entry) -> bool:
            if not (features.issubset(entry.rule.features) and test(context, entry)):
                return False
            if not words:
                return True
            parts = (context.wording.sentence(entry.rule), remarks(context, entry), entry.rule.id)
            return all(map(" ".join(parts).casefold().__contains__, words))

        shown = [at for at, entry in enumerate(entries) if entry.rule.id in also or passes(entry)]
        if self.group == "queue":
            queue = review_queue(context.theory, context.impact)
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


def remarks(context: RuleContext, entry: Entry, cnf: bool = False) -> str:
    """The small print under a sentence. The paper's types are for those who read the clauses."""
    flag = context.flag(entry)
    near = "near-rule, off until accepted" if standing(entry) == "Off" else "near-rule"
    parts = (
        entry.verdict != "open" and entry.verdict,
        {"near": near, "written": "written by you"}.get(entry.origin),
        flag and flag.kind,
        cnf and context.wording.tag(entry.rule),
        entry.note and f"“{entry.note}”",
    )
    return " · ".join(str(part) for part in parts if part)


def rule_columns(context: RuleContext, cnf: bool) -> list[ViewColumn]:
    entries, wording, impact = context.theory.entries, context.wording, context.impact
    word = wording.clause if cnf else wording.sentence
    evidence = [entry.evidence for entry in entries]
    blocks = impact.attacks_alone if impact and context.audit else {}

    def figures(title: str, values: list[Any], tip: str, tone: Tone | None = None) -> ViewColumn:
        numbers = np.array(values, dtype=float)
        return count_column(
            title, numbers, tip=tip, tone=lambda row: tone if numbers[row] else "muted"
        )

    return [
        ViewColumn(
            "Verdict",
            _Texts(entries, standing),
            tip="Verdict",
            icon=lambda row: STANDINGS[standing(entries[row])][0],
            tone=lambda row: STANDINGS[standing(entries[row])][1],
            cell_tip=lambda row: STANDING_TIPS[standing(entries[row])],
        ),
        ViewColumn(
            "Rule", _Texts(entries, lambda entry: word(entry.rule)), tip="Rule", stretch=True
        ),
        figures("Rows", [one.support for one in evidence], "The training rows that it applies to."),
        figures(
            "By chance",
            [one.expected for one in evidence],
            "Of all training rows, those that would break it if its features were unrelated.",
        ),
        figures(
            "Exceptions",
            [one.exceptions for one in evidence],
            "The training rows that break it.",
            "warning",
        ),
        figures(
            "In test",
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
        ViewColumn("Remarks", _Texts(entries, lambda entry: remarks(context, entry, cnf))),
    ]


def theory_summary(theory: Theory) -> str:
    counts = Counter(map(standing, theory.entries))
    parts = (
        f"{len(theory.enforced):,} of {len(theory.entries):,} enforced",
        f"{counts['Accepted'] + counts['Rejected']:,} reviewed",
    )
    return " · ".join(parts)
