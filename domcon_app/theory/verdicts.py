"""What the expert said, laid over whatever the learner found."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace

from domcon_app.data.schema import Schema
from domcon_app.theory.derived import clash
from domcon_app.theory.rule import (
    Box,
    Categories,
    Formula,
    Literal,
    Relation,
    Rule,
    as_relation,
    sides_of,
)
from domcon_app.theory.sides import intersection, other_values, recordable, seen
from domcon_app.theory.theory import UNMEASURED, Entry, Evidence, Theory, Verdict


@dataclass(frozen=True)
class Ruling:
    """It holds the rule itself, so that it outlives the theory it was made in."""

    rule: Rule
    verdict: Verdict = "open"
    note: str = ""
    written: bool = False


def apply_rulings(
    theory: Theory,
    rulings: Iterable[Ruling],
    measure: Callable[[Rule], Evidence] = lambda rule: UNMEASURED,
) -> Theory:
    """The theory with the rulings in force. Of two on one rule, the later counts.

    A ruled rule that the theory lacks takes the place of any that rejects the same recordable
    rows, and keeps its id. Otherwise it joins the end, with the evidence that `measure` gives.
    """
    schema = theory.schema
    said = {ruling.rule.id: ruling for ruling in rulings}
    absent = {
        rule_id: ruling
        for rule_id, ruling in said.items()
        if rule_id not in theory.by_id and not misfit(ruling.rule, schema)
    }
    # Only rules on the same features can have the same effect, which is slow to work out.
    shared = {ruling.rule.features for ruling in absent.values()}
    shared &= {entry.rule.features for entry in theory.entries if entry.rule.id not in said}
    by_effect = {effect(r.rule, schema): r for r in absent.values() if r.rule.features in shared}
    entries: dict[str, Entry] = {}
    for entry in theory.entries:
        own = said.get(entry.rule.id)
        if own is None and entry.rule.features in shared:
            own = by_effect.get(effect(entry.rule, schema))
        ruled = entry if own is None else _ruled(entry, own)
        entries.setdefault(ruled.rule.id, ruled)
    for rule_id, ruling in absent.items():
        if rule_id not in entries and (ruling.written or ruling.note or ruling.verdict != "open"):
            # A rule that only a note keeps here has lost its evidence: it waits, like a near-rule.
            entry = Entry(ruling.rule, measure(ruling.rule))
            if ruling.verdict == "open":
                entry = replace(entry, origin="near")
            entries[rule_id] = _ruled(entry, ruling)
    return _without_overruled(replace(theory, entries=tuple(entries.values())))


def _without_overruled(theory: Theory) -> Theory:
    """An open learned rule waits, like a near-rule, if it only carves out the exceptions of a
    rejected box by a side on one more feature, or clashes with a formula of the expert's."""
    denied = [
        (entry.rule, set(entry.rule.features))
        for entry in theory.entries
        if entry.verdict == "rejected" and entry.evidence.exceptions and isinstance(entry.rule, Box)
    ]
    if not denied and not theory.own_formulas:
        return theory

    def overruled(rule: Rule) -> bool:
        if isinstance(rule, Formula):
            return bool(theory.own_formulas and clash(rule, theory.own_formulas))
        features = set(rule.features)
        wider = [box for box, names in denied if names < features]
        return isinstance(rule, Box) and any(_part_of(rule, box, theory.schema) for box in wider)

    entries = (
        replace(entry, origin="near")
        if entry.origin == "learned" and entry.verdict == "open" and overruled(entry.rule)
        else entry
        for entry in theory.entries
    )
    return replace(theory, entries=tuple(entries))


def rulings_of(theory: Theory) -> tuple[Ruling, ...]:
    """All that the expert said in this theory, to carry to another."""
    return tuple(
        Ruling(entry.rule, entry.verdict, entry.note, entry.origin == "written")
        for entry in theory.entries
        if entry.verdict != "open" or entry.note or entry.origin == "written"
    )


def left_out(theory: Theory, rulings: Iterable[Ruling]) -> tuple[tuple[Ruling, str], ...]:
    """The rulings that `apply_rulings` cannot put into this theory, each with the reason."""
    return tuple(
        (ruling, reason) for ruling in rulings if (reason := misfit(ruling.rule, theory.schema))
    )


def misfit(rule: Rule, schema: Schema) -> str | None:
    """Why the rule cannot be said of these features, if it cannot."""
    listing = {side.feature: isinstance(side, Categories) for side in sides_of(rule)}
    for name in rule.features:
        if name not in schema:
            return f'"{name}" is not one of the theory\'s features'
        feature, as_categories = schema[name], listing.get(name, False)
        if feature.categorical and isinstance(rule, Formula) and name in rule.operands:
            as_categories = feature.has_arithmetic and listing.get(name, True)
        if feature.categorical and not as_categories:
            return f'"{name}" holds categories, but the rule treats it as numbers'
        if as_categories and not feature.categorical:
            return f'"{name}" holds numbers, but the rule treats it as categories'
    return None


def effect(rule: Rule, schema: Schema) -> Hashable:
    """Equal for rules that differ only where no value can be recorded, as `n > 3` and `n >= 4`."""
    if isinstance(rule, Relation):
        return _relation_effect(rule, schema)
    sides = tuple(_side_effect(side, schema) for side in sides_of(rule))
    if isinstance(rule, Box):
        return sides
    whole = all(schema[name].kind == "integer" for name in rule.operands)
    loose = rule.percent or (rule.decimals and rule.amount)
    relation = as_relation(rule) if whole and rule.op == "=" and not (sides or loose) else None
    if relation and relation.step(schema):
        return _relation_effect(relation, schema)
    return replace(rule, when=(), decimals=(), solved_for=""), bool(rule.decimals), sides


def _ruled(entry: Entry, ruling: Ruling) -> Entry:
    origin = "written" if ruling.written else entry.origin
    rule = ruling.rule if ruling.written or ruling.rule.id != entry.rule.id else entry.rule
    ruled = replace(entry, rule=rule, origin=origin, verdict=ruling.verdict, note=ruling.note)
    return replace(ruled, grade="law", reason="") if ruling.written else ruled


def _part_of(box: Box, wider: Box, schema: Schema) -> bool:
    sides = dict(zip(box.features, box.literals, strict=True))
    return all(_within(sides[side.feature], side, schema) for side in wider.literals)


def _within(side: Literal, wider: Literal, schema: Schema) -> bool:
    """As far as the feature's range goes: past it, a learned side is worded as reads best."""
    rest = intersection(side, other_values(wider))
    left = (
        rest.values if isinstance(rest, Categories) else seen(rest.intervals, schema[rest.feature])
    )
    return not left and side.missing <= wider.missing


def _side_effect(side: Literal, schema: Schema) -> Hashable:
    feature = schema[side.feature]
    if isinstance(side, Categories):
        known = frozenset(side.values).intersection(feature.values)
        return side.feature, known, side.missing, side.negated
    ends: list[float] = []
    for first, last in recordable(side.intervals, feature):
        if ends and first - ends[-1] < 1.5 * feature.step:
            ends[-1] = last
        else:
            ends += first, last
    return side.feature, tuple(ends), side.missing, side.fractions


def _relation_effect(relation: Relation, schema: Schema) -> Hashable:
    if (step := relation.step(schema)) is None:
        return relation.id
    most = (relation.constant + relation.limit) // step
    least = (relation.limit - relation.constant) // step if relation.op == "=" else None
    return relation.total, most, least
