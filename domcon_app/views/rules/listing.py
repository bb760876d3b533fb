"""The list of rules: its groups and their members, its filters and its columns."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from domcon_app.common.wording import counted, listed
from domcon_app.theory.groups import RuleGroup
from domcon_app.theory.theory import Entry, Theory
from domcon_app.views.columns import Tone, ViewColumn
from domcon_app.views.rules.context import RuleContext
from domcon_app.views.rules.review import is_read, needs_verdict, ranked, tab_of

Test = Callable[[RuleContext, Entry], object]
NOT_MEASURED = "not measured"


def _tagged(tag: str) -> Test:
    return lambda context, entry: context.wording.tag(entry.rule) == tag


TABS = {"laws": "Laws", "habits": "Habits", "near": "Near-rules", "all": "All"}
TAGS = {"exclusive": "one choice", "inclusive": "several choices", "prohibitive": "a gap"}
KINDS: dict[str, tuple[str, Test]] = {
    "any": ("Any", lambda _, e: True),
    "queue": ("To review", lambda _, e: not is_read(e)),
    "accepted": ("Accepted", lambda _, e: e.verdict == "accepted"),
    "rejected": ("Rejected", lambda _, e: e.verdict == "rejected"),
    "written": ("Written by you", lambda _, e: e.origin == "written"),
    "flagged": ("Flagged", RuleContext.flag),
    "noted": ("With a note", lambda _, e: e.note),
    "broken": ("Broken by real rows", lambda _, e: e.evidence.broken_by),
    "formulas": ("Formulas", lambda _, e: e.rule.kind == "formula"),
    "relations": ("Relations", lambda _, e: e.rule.kind == "relation"),
    "single": ("On one feature", lambda _, e: len(e.rule.features) == 1),
    **{tag: (f"{tag.title()}: {gist}", _tagged(tag)) for tag, gist in TAGS.items()},
}
VERDICT_LOOKS: dict[str, tuple[str, Tone, str]] = {
    "Open": ("circle-outline", "muted", "Open: it counts until you reject it."),
    "Off": ("pause-circle-outline", "muted", "Off until you accept it."),
    "Accepted": ("check-circle", "good", "Accepted: enforced."),
    "Kept": ("check-circle-outline", "good", "Kept: it binds the attacker, and rejects no row."),
    "Rejected": ("close-circle", "bad", "Rejected: not enforced."),
    "Mixed": ("circle-half-full", "warning", "Its rules have different verdicts."),
}


@dataclass(frozen=True)
class RuleLine:
    """A group, or one member of a group that is open."""

    group: RuleGroup
    member: Entry | None = None
    is_open: bool = False

    @property
    def key(self) -> str:
        return self.group.id if self.member is None else self.member.rule.id

    @property
    def entries(self) -> tuple[Entry, ...]:
        return self.group.entries if self.member is None else (self.member,)

    @property
    def opens(self) -> bool:
        return len(self.entries) > 1


@dataclass(frozen=True)
class RuleFilter:
    words: str = ""
    tab: str = "laws"
    kind: str = "any"
    features: tuple[str, ...] = ()
    """A rule must be on all of them."""
    moved: tuple[str, ...] = ()
    """A rule must be on one of them: the features that the selected attacks changed."""

    @property
    def when_empty(self) -> str:
        if self == RuleFilter(tab=self.tab):
            title = TABS[self.tab].lower().replace("all", "rules")
            return f"There are no {title}. You can write a rule of your own."
        done = self == RuleFilter(tab=self.tab, kind="queue")
        return "Every one has your verdict." if done else "No rule matches."

    @property
    def caption(self) -> str:
        """How another view has narrowed the list, if it has."""
        if self.features:
            return f"Rules on {listed(self.features)}"
        if self.moved:
            return f"Rules on what the selected attacks changed: {listed(self.moved)}"
        return ""

    def lines(
        self, context: RuleContext, opened: Collection[str] = (), also: Collection[str] = ()
    ) -> tuple[list[RuleLine], Counter[str]]:
        """The lines to show, and the number of matching groups under each tab.

        Rules with an id in `also` are always shown. If a search finds only some members of a group,
        the group opens to those.
        """
        lines, counts = [], Counter[str]()
        for group in ranked(context.groups, context.gains):
            members = self._matching(context, group)
            counts.update((tab_of(group), "all") if members else ())
            members = members if self.tab in ("all", tab_of(group)) else []
            pinned = [entry for entry in group.entries if entry.rule.id in also]
            if not (members or pinned):
                continue
            whole = len(group.entries)
            sought = bool(self.words or self.features) and 0 < len(members) < whole
            if whole > 1 and (group.id in opened or 0 < len(pinned) < whole):
                members = list(group.entries)
            elif not sought:
                members = []
            lines.append(RuleLine(group, is_open=bool(members)))
            lines += (RuleLine(group, entry) for entry in members)
        return lines, counts

    def _matching(self, context: RuleContext, group: RuleGroup) -> list[Entry]:
        if (self.kind, self.tab) == ("queue", "all") and not needs_verdict(group, context.theory):
            return []
        words, test = self.words.casefold().split(), KINDS[self.kind][1]

        def has_words(*texts: str) -> bool:
            return all(map(" ".join(texts).casefold().__contains__, words))

        members = [
            entry
            for entry in group.entries
            if set(self.features) <= set(entry.rule.features) and test(context, entry)
            if not self.moved or not set(self.moved).isdisjoint(entry.rule.features)
        ]
        if not words:
            return members
        said = context.wording.sentence
        found = [
            entry
            for entry in members
            if has_words(said(entry.rule), remarks(context, RuleLine(group, entry)), entry.rule.id)
        ]
        return found or (members if has_words(group.sentence, group.id) else [])


def keys_for(lines: Sequence[RuleLine], ids: Collection[str]) -> list[str]:
    """The lines that stand for these rules: a group's own, if all of its members are among them."""
    ids = set(ids)
    whole = {one.key for one in lines if one.member is None and ids.issuperset(rule_ids([one]))}
    parts = (one.key for one in lines if one.member and one.group.id not in whole)
    return [*whole, *ids.intersection(parts)]


def rule_ids(lines: Iterable[RuleLine]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(entry.rule.id for line in lines for entry in line.entries))


def verdict_text(theory: Theory, line: RuleLine) -> str:
    def of(entry: Entry) -> str:
        if entry.verdict != "open":
            return entry.verdict.title()
        if entry.rule.id not in theory.binding:
            return "Off"
        return "Kept" if is_read(entry) else "Open"

    own = set(map(of, line.entries))
    return own.pop() if len(own) == 1 else "Mixed"


def remarks(context: RuleContext, line: RuleLine, cnf: bool = False, under: str = "") -> str:
    """The small print of a line, `under` a tab. The paper's types go with the clauses."""
    first, entries = line.entries[0], line.entries
    flags = {flag.kind if (flag := context.flag(entry)) else None for entry in entries}
    notes = {entry.note for entry in entries}
    kind = {"near": "near-rule", "habits": "habit"}.get(tab_of(line.group))
    parts = (
        line.opens and counted(len(entries), "rule"),
        line.member is None and under != tab_of(line.group) and kind,
        first.origin == "written" and "written by you",
        first.near_formula and not is_read(first) and "rejects no row until accepted",
        len(flags) == 1 and flags.pop(),
        cnf and not line.opens and context.wording.tag(first.rule),
        len(notes) == 1 and first.note and f"“{first.note}”",
    )
    return " · ".join(str(part) for part in parts if part)


class _GroupValues(Sequence[Any]):
    """What lines sort by: their group's value, so that members stay under it. Made on demand,
    since only a screenful of thousands is ever looked at."""

    def __init__(self, lines: Sequence[RuleLine], value: Callable[[RuleLine], Any]) -> None:
        self._lines, self._value = lines, value

    def __len__(self) -> int:
        return len(self._lines)

    def __getitem__(self, row: Any) -> Any:
        return self._value(RuleLine(self._lines[row].group))


def rule_columns(
    context: RuleContext, lines: Sequence[RuleLine], cnf: bool, under: str
) -> list[ViewColumn]:
    word = context.wording.clause if cnf else context.wording.sentence
    verdict = partial(verdict_text, context.theory)

    def sentence(line: RuleLine) -> str:
        return line.group.sentence if line.opens else word(line.entries[0].rule)

    def column(title: str, value: Callable[[RuleLine], Any], text: Any, **more: Any) -> ViewColumn:
        return ViewColumn(title, _GroupValues(lines, value), text, **more)

    def figures(title: str, count: Callable[[RuleLine], float], tip: str, tone: Tone) -> ViewColumn:
        def text(row: int) -> str:
            own = count(lines[row])
            return f"{own:,.0f}" if own == own else NOT_MEASURED * (title != "Protects")

        def shade(row: int) -> Tone:
            return tone if count(lines[row]) > 0 else "muted"

        return column(title, count, text, tip=tip, tone=shade)

    def support(line: RuleLine) -> float:
        return np.max([e.evidence.support if e.evidence.measured else np.nan for e in line.entries])

    def broken(line: RuleLine) -> float:
        if context.breaches is not None:
            return len(context.breaking([entry.rule for entry in line.entries]))
        evidence = [entry.evidence for entry in line.entries]
        return np.max([one.broken_by if one.measured else np.nan for one in evidence])

    return [
        column(
            "Verdict",
            verdict,
            lambda row: verdict(lines[row]),
            tip="Verdict",
            icon=lambda row: VERDICT_LOOKS[verdict(lines[row])][0],
            tone=lambda row: VERDICT_LOOKS[verdict(lines[row])][1],
            cell_tip=lambda row: VERDICT_LOOKS[verdict(lines[row])][2],
        ),
        column(
            "Rule",
            lambda line: line.group.sentence,
            lambda row: sentence(lines[row]),
            tip="Rule",
            stretch=True,
            cell_tip=lambda _: "",
        ),
        figures("Rows", support, "The training rows that it applies to.", "text"),
        figures("Broken by", broken, "The real rows that break it, training and test.", "warning"),
        figures(
            "Protects",
            lambda line: context.gains.get(line.key, np.nan),
            "The attacked rows that an attacker who knows the rules would break without it.",
            "accent",
        ),
        column("Remarks", lambda _: "", lambda row: remarks(context, lines[row], cnf, under)),
    ]
