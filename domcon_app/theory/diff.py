"""What changed from one theory to another."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass

from domcon_app.data.schema import Schema
from domcon_app.theory.language import name_text, sentence, value_text
from domcon_app.theory.rule import Categories, Formula, Relation, Rule
from domcon_app.theory.theory import Entry, Theory
from domcon_app.theory.verdicts import effect, misfit

Pair = tuple[Entry, Entry]


@dataclass(frozen=True)
class Change:
    """One line of a comparison, in words."""

    kind: str
    """Feature, added, removed, adjusted, reworded or verdict."""
    text: str
    before: str = ""
    rule_id: str | None = None


@dataclass(frozen=True)
class TheoryDiff:
    added: tuple[Entry, ...]
    removed: tuple[Entry, ...]
    adjusted: tuple[Pair, ...]
    """Old and new rules of the same shape whose cut points or listed values moved."""
    unchanged: int
    changes: tuple[Change, ...]
    """The features that differ, the rules above, those that are reworded but reject the same
    recordable rows, and those with another verdict or note or that are switched on or off."""

    @property
    def summary(self) -> str:
        if not self.changes:
            return "The two theories have the same features, rules and verdicts."
        counts = Counter(change.kind for change in self.changes)
        features = " The features differ." if counts.pop("feature", 0) else ""
        words = {"verdict": "with another verdict or note"}
        parts = [f"{count:,} {words.get(kind, kind)}" for kind, count in counts.items()]
        return f"Rules: {', '.join([*parts, f'{self.unchanged:,} unchanged'])}.{features}"


def diff(old: Theory, new: Theory) -> TheoryDiff:
    removed = {e.rule.id: e for e in old.entries if e.rule.id not in new.by_id}
    added = {e.rule.id: e for e in new.entries if e.rule.id not in old.by_id}
    reworded = _pair_off(removed, added, new.schema, effect)
    adjusted = _pair_off(removed, added, new.schema, _shape)
    kept = [(old.by_id[e.rule.id], e) for e in new.entries if e.rule.id in old.by_id]
    changes = [Change("feature", text) for text in _feature_changes(old.schema, new.schema)]
    for kind, entries, theory in (("added", added, new), ("removed", removed, old)):
        changes += [
            Change(kind, sentence(entry.rule, theory.schema), rule_id=rule_id)
            for rule_id, entry in entries.items()
        ]
    for kind, pairs in (("adjusted", adjusted), ("reworded", reworded)):
        changes += [
            Change(kind, sentence(b.rule, new.schema), sentence(a.rule, old.schema), b.rule.id)
            for a, b in pairs
        ]
    changes += [
        Change("verdict", f"{sentence(b.rule, new.schema)}: {_status(b)}", _status(a), b.rule.id)
        for a, b in (*kept, *reworded, *adjusted)
        if _status(a) != _status(b)
    ]
    unchanged = sum(_status(before) == _status(after) for before, after in kept)
    return TheoryDiff(
        tuple(added.values()), tuple(removed.values()), adjusted, unchanged, tuple(changes)
    )


def _pair_off(
    removed: dict[str, Entry],
    added: dict[str, Entry],
    schema: Schema,
    key: Callable[[Rule, Schema], Hashable],
) -> tuple[Pair, ...]:
    """Take out of both the rules that are the only ones with their key on either side."""
    groups: dict[Hashable, tuple[list[Entry], list[Entry]]] = {}
    for side, entries in enumerate((removed, added)):
        for entry in entries.values():
            if not misfit(entry.rule, schema):
                groups.setdefault(key(entry.rule, schema), ([], []))[side].append(entry)
    return tuple(
        (removed.pop(olds[0].rule.id), added.pop(news[0].rule.id))
        for olds, news in groups.values()
        if len(olds) == len(news) == 1
    )


def _shape(rule: Rule, schema: Schema) -> Hashable:
    """A rule without its numbers, and without the list of a feature's known values."""
    if isinstance(rule, Formula):
        return rule.defines or (rule.features, rule.op), rule.when
    if isinstance(rule, Relation):
        return rule.total, rule.op
    return tuple(
        (side.feature, None if side.negated else side.values)
        if isinstance(side, Categories)
        else (side.feature, tuple(math.isinf(edge.value) for i in side.intervals for edge in i))
        for side in rule.literals
    )


def _status(entry: Entry) -> str:
    verdict = entry.verdict
    words = verdict if verdict != "open" else "open" if entry.enforced else "open, switched off"
    return f"{words} (“{entry.note}”)" if entry.note else words


def _feature_changes(old: Schema, new: Schema) -> Iterator[str]:
    for name in dict.fromkeys((*old.names, *new.names)):
        shown = name_text(name)
        if name not in old or name not in new:
            yield f"{shown} is only in the {'new' if name in new else 'old'} theory"
        elif old[name].kind != new[name].kind:
            yield f"{shown} was {old[name].kind} and is now {new[name].kind}"
        else:
            for verb, here, there in (("gained", new, old), ("lost", old, new)):
                known = set(there[name].values)
                if values := [value_text(v) for v in here[name].values if v not in known]:
                    yield f"{shown} {verb} {', '.join(values)}"
