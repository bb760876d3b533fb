"""Rules that say one thing, gathered so that an expert reads and judges them once.

Groups are worked out from the rules alone. So any theory has them, and no verdict moves a rule.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import compress, pairwise

from domcon_app.data.schema import BOTTOM, TOP, Edge, Schema
from domcon_app.theory.language import sentence
from domcon_app.theory.language.scanner import name_text
from domcon_app.theory.language.wording import literal_text
from domcon_app.theory.literal import content_id
from domcon_app.theory.premise import split_box
from domcon_app.theory.rule import Box, Categories, Formula, Literal, Numbers, Relation, Rule
from domcon_app.theory.sides import listed, other_values, outside, seen
from domcon_app.theory.theory import Entry, Grade, Theory, Verdict

# A sentence names so many parts, and counts the rest.
NAMED = 6

Found = Iterator[tuple[str, list[Rule]]]
"""Sentences, each with the rules that it sums up."""


@dataclass(frozen=True)
class RuleGroup:
    id: str
    """A rule that stands alone gives its group its own id."""
    sentence: str
    entries: tuple[Entry, ...]
    """All of one grade and origin, in the theory's order."""

    @property
    def rules(self) -> tuple[Rule, ...]:
        return tuple(entry.rule for entry in self.entries)

    @property
    def features(self) -> tuple[str, ...]:
        return _features(self.rules)

    @property
    def grade(self) -> Grade:
        return self.entries[0].grade

    @property
    def enforced(self) -> bool:
        return any(entry.enforced for entry in self.entries)

    @property
    def verdict(self) -> Verdict:
        verdicts = {entry.verdict for entry in self.entries}
        return verdicts.pop() if len(verdicts) == 1 else "open"


def rule_groups(theory: Theory) -> tuple[RuleGroup, ...]:
    """Every entry is in exactly one group. Near-rules and written rules stand alone."""
    graded = tuple((e.rule, e.grade) for e in theory.entries if e.origin == "learned")
    shared = _shared(graded, theory.schema)
    members: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for entry in theory.entries:
        rule = entry.rule
        key = shared.get(rule.id) or (rule.id, rule.text or _sentence(rule, theory.schema))
        members[key].append(entry)
    return tuple(RuleGroup(*key, tuple(entries)) for key, entries in members.items())


def group_ids(theory: Theory) -> dict[str, str]:
    """The id of each rule's group, by the rule's id."""
    return {rule.id: group.id for group in rule_groups(theory) for rule in group.rules}


def _sentence(rule: Rule, schema: Schema) -> str:
    own = Schema(tuple(schema.features[at] for at in sorted(map(schema.index, rule.features))))
    return _cached_sentence(rule, own)


_cached_sentence = lru_cache(maxsize=4096)(sentence)


@lru_cache(maxsize=8)
def _shared(graded: tuple[tuple[Rule, Grade], ...], schema: Schema) -> dict[str, tuple[str, str]]:
    """The group's id and sentence, for each rule that does not stand alone."""
    shared: dict[str, tuple[str, str]] = {}
    finders = _values, _formulas, _zero_together, _same_features, _same_side, _chains, _orders
    for grade in ("law", "habit"):
        for find in finders:
            rules = [rule for rule, own in graded if own == grade and rule.id not in shared]
            for text, members in find(rules, schema):
                ids = sorted(rule.id for rule in members)
                shared |= dict.fromkeys(ids, (content_id(*ids), text))
    return shared


def _values(rules: list[Rule], schema: Schema) -> Found:
    """One-feature rules that ask the same of their features."""
    sides = {r: r.literals[0] for r in rules if isinstance(r, Box) and len(r.literals) == 1}
    for title, boxes in _gathered(sides, lambda box: _demand(sides[box], schema)):
        own = [sides[box] for box in boxes]
        if title in ("Limits", "Ends of scales", "Empty stretches"):
            yield f"{title}: {_some([sentence(box, schema) for box in boxes])}", boxes
            continue
        signed = [isinstance(side, Numbers) and bool(side.intervals) for side in own]
        names, remarks = _features(boxes), ""
        for words, flags in (("negative", signed), ("missing", [side.missing for side in own])):
            never = list(compress(names, flags))
            if 2 * len(never) > len(names):
                title += f", never {words}"
                if rest := [name for name in names if name not in never]:
                    title += f" (but for {_names(rest)})"
            elif never:
                remarks += f"; never {words}: {_names(never)}"
        yield f"{title}: {_names(names)}{remarks}", boxes


def _demand(side: Literal, schema: Schema) -> str | None:
    if isinstance(side, Categories):
        return "Known categories only" if side.negated else None
    if len(allowed := outside(side.intervals)) != 1:
        return "Empty stretches"
    (low, high), feature = allowed[0], schema[side.feature]
    if low in (BOTTOM, Edge(0.0, False)) and high == TOP:
        return "Whole numbers" if side.fractions else "Numbers"
    if side.fractions or side.missing:
        return None
    ends_scale = feature.low == low.value or high.value in (feature.high, 1)
    return "Ends of scales" if ends_scale else "Limits"


def _formulas(rules: list[Rule], schema: Schema) -> Found:
    """Copies of columns, and the formulas that share a feature out among categories."""
    formulas = [rule for rule in rules if isinstance(rule, Formula) and rule.defines]
    copies = [one for one in formulas if one.right.name and not one.when]
    if len({one.right for one in copies}) > 1:
        yield f"Copies: {_some([sentence(one, schema) for one in copies])}", list(copies)
    elif len(copies) > 1:
        names, source = _names(one.left.name for one in copies), name_text(copies[0].right.name)
        yield f"{names} are copies of {source}", list(copies)
    for _, cases in _gathered(formulas, lambda f: f.defines if f.when else None):
        yield _some([sentence(case, schema) for case in cases], "; "), cases


def _zero_together(rules: list[Rule], schema: Schema) -> Found:
    """Rules "if a = 0 then b = 0" that lead from each of some features to all the others."""
    steps = {rule: step for rule in rules if (step := _zero_step(rule, schema))}
    reached: dict[str, set[str]] = defaultdict(set)
    for first, second in steps.values():
        reached[first].add(second)
    for middle in list(reached):
        for own in reached.values():
            if middle in own:
                own |= reached[middle]

    def zero_with(rule: Rule) -> frozenset[str] | None:
        first, second = steps[rule]
        together = frozenset(name for name in reached[first] if first in reached.get(name, ()))
        return together if second in together else None

    for names, members in _gathered(steps, zero_with):
        yield f"{_names(sorted(names, key=schema.index))} are zero together", members


def _zero_step(rule: Rule, schema: Schema) -> tuple[str, str] | None:
    if not isinstance(rule, Box) or len(rule.literals) != 2:
        return None
    for zero, other in (rule.literals, rule.literals[::-1]):
        if _only_zero(zero, schema) and _only_zero(other_values(other), schema):
            return None if zero.missing or other.missing else (zero.feature, other.feature)
    return None


def _only_zero(side: Literal, schema: Schema) -> bool:
    if isinstance(side, Numbers):
        return seen(side.intervals, schema[side.feature]) == [(0, 0)]
    return listed(side, schema[side.feature]).values == ("0",)


def _same_features(rules: list[Rule], schema: Schema) -> Found:
    """A mapping, or any other table of the values that go together."""
    boxes = [rule for rule in rules if isinstance(rule, Box) and len(rule.literals) > 1]
    for names, members in _gathered(boxes, lambda box: box.features):
        if len(members) == 2:
            yield "; ".join(sentence(box, schema) for box in members), members
            continue
        thens = {box: split_box(box, schema)[1] for box in members}
        then = Counter(side.feature for side in thens.values()).most_common(1)[0][0]
        typical = [box for box in members if thens[box].feature == then]
        fixing = [box for box in typical if _leaves_one(thens[box], schema)]
        example = min((sentence(box, schema) for box in fixing or typical), key=len)
        sources = [name for name in names if name != then]
        verb = ("fixes", "fix") if 2 * len(fixing) > len(members) else ("limits", "limit")
        text = f"{_names(sources)} {verb[len(sources) > 1]} {name_text(then)}"
        yield f"{text}, as in: {example}", members


def _leaves_one(side: Literal, schema: Schema) -> bool:
    rest, feature = other_values(side), schema[side.feature]
    if isinstance(rest, Categories):
        return len(listed(rest, feature).values) == 1
    return len({end for ends in seen(rest.intervals, feature) for end in ends}) == 1


def _same_side(rules: list[Rule], schema: Schema) -> Found:
    """All that follows from one condition."""
    pairs = [rule for rule in rules if isinstance(rule, Box) and len(rule.literals) == 2]
    for (side, _), boxes in _most_shared(
        pairs, lambda box: [(_spelt(own, schema), own.feature) for own in box.literals]
    ):
        rest = [own for box in boxes for own in box.literals if _spelt(own, schema) != side]
        zero = [own.feature for own in rest if _only_zero(other_values(own), schema)]
        zero = zero if len(zero) > 1 and not any(own.missing for own in rest) else []
        parts = [_required(own, schema) for own in rest if own.feature not in zero]
        parts[:0] = [f"{_names(zero)} are 0"] if zero else []
        yield f"if {side} then {_some(parts)}", boxes


def _spelt(side: Literal, schema: Schema) -> str:
    """The same words for sides that hold the same real values."""
    if isinstance(side, Numbers) and not side.missing and schema[side.feature].low == 0:
        for sign, zero in (("=", side), (">", other_values(side))):
            if _only_zero(zero, schema):
                return f"{name_text(side.feature)} {sign} 0"
    return literal_text(side, schema)


def _required(side: Literal, schema: Schema) -> str:
    rest = other_values(side)
    if isinstance(rest, Categories):
        empty, rest = not (rest.values or rest.negated), listed(rest, schema[rest.feature])
    else:
        empty = not rest.intervals
    text = _spelt(replace(rest, missing=empty), schema)
    return f"({text})" if " or " in text else text


def _chains(rules: list[Rule], schema: Schema) -> Found:
    """Rules `a <= b` that lead on from one another, as a minimum, a mean and a maximum do."""
    steps = {pair: rule for rule in rules if (pair := ordered_pair(rule))}
    while steps:
        lessers, greaters = Counter(a for a, _ in steps), Counter(b for _, b in steps)
        # A feature that is above several others heads a group of its own.
        starts = ([a, b] for a, b in steps if a not in greaters and b in lessers)
        if not (path := next((pair for pair in starts if greaters[pair[1]] == 1), None)):
            return
        while greaters[path[-1]] == 1 and (
            on := [b for a, b in steps if a == path[-1] and b not in path]
        ):
            path.append(on[0])
        yield " <= ".join(map(name_text, path)), [steps.pop(pair) for pair in pairwise(path)]


def _orders(rules: list[Rule], schema: Schema) -> Found:
    """Rules `a <= b` with the same greater feature, or the same lesser one."""
    ends = {rule: pair for rule in rules if (pair := ordered_pair(rule))}
    for (name, end), members in _most_shared(
        ends, lambda rule: [(ends[rule][e], e) for e in (1, 0)]
    ):
        others = _names(ends[rule][1 - end] for rule in members)
        if end:
            yield f"{others} are each at most {name_text(name)}", members
        else:
            yield f"{name_text(name)} is at most each of {others}", members


def ordered_pair(rule: Rule) -> tuple[str, str] | None:
    """The two features of a rule that says only `a <= b`."""
    if not isinstance(rule, Relation) or rule.op != "<=" or rule.constant or rule.tolerance:
        return None
    lesser, greater = rule.sides
    return (lesser.name, greater.name) if lesser.name and greater.name else None


def _gathered(rules: Iterable, key: Callable[..., Hashable]) -> Iterator[tuple]:
    """Each key that several rules share, with those rules."""
    members = defaultdict(list)
    for rule in rules:
        members[key(rule)].append(rule)
    return ((own, some) for own, some in members.items() if own is not None and len(some) > 1)


def _most_shared(rules: Iterable, keys: Callable[..., list]) -> Iterator[tuple]:
    """Like `_gathered` for rules with several keys: the key that most share goes first."""
    members: dict[Hashable, list[Rule]] = defaultdict(list)
    for rule in rules:
        for key in keys(rule):
            members[key].append(rule)
    while members := {key: some for key, some in members.items() if len(some) > 1}:
        best = max(members, key=lambda key: len(members[key]))
        yield best, members[best]
        taken = {rule.id for rule in members[best]}
        members = {key: [r for r in some if r.id not in taken] for key, some in members.items()}


def _features(rules: Iterable[Rule]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for rule in rules for name in rule.features))


def _names(names: Iterable[str]) -> str:
    return _some(list(map(name_text, names)))


def _some(parts: list[str], comma: str = ", ") -> str:
    if len(parts) > NAMED + 1:
        parts = [*parts[:NAMED], f"{len(parts) - NAMED} more"]
    return " and ".join(filter(None, (comma.join(parts[:-1]), parts[-1])))
