"""From a rule to its sentence, or to its clause."""

import math
from dataclasses import replace

from domcon_app.data.schema import Feature, Schema, number_text
from domcon_app.theory.language.scanner import name_text, value_text
from domcon_app.theory.premise import split_box
from domcon_app.theory.rule import Categories, Interval, Literal, Numbers, Relation, Rule, Term
from domcon_app.theory.sides import listed, nothing, other_values, outside

Words = dict[str, str]

PLAIN: Words = {word: word for word in ("and", "or", "in", "not in", "<=", ">=", "!=", "*")}
LOGIC: Words = dict(zip(PLAIN, "∧∨∈∉≤≥≠×", strict=True))

# Up to this many values read better as a list than as "anything but".
SHORT_LIST = 2


def sentence(rule: Rule, schema: Schema) -> str:
    if isinstance(rule, Relation):
        return _relation(rule, PLAIN)
    premise, then = split_box(rule, schema)
    required = _required(then, schema[then.feature], PLAIN, alone=not premise)
    conclusion = _joined([_joined(part, "or", len(required) > 1) for part in required], "and")
    if not premise:
        return conclusion
    conditions = (
        _joined(_inside(side, schema[side.feature]), "or", len(premise) > 1) for side in premise
    )
    return f"if {' and '.join(conditions)} then {conclusion}"


def clause(rule: Rule, schema: Schema) -> str:
    """The rule in conjunctive normal form: a row must satisfy one of the literals."""
    if isinstance(rule, Relation):
        return _relation(rule, LOGIC)
    alone = len(rule.literals) == 1
    literals = []
    for side in sorted(rule.literals, key=lambda side: schema.index(side.feature)):
        required = _required(side, schema[side.feature], LOGIC, alone)
        parts = [_joined(part, "∨", len(required) > 1) for part in required]
        literals.append(_joined(parts, "∧", not alone))
    return " ∨ ".join(literals)


def literal_text(literal: Literal, schema: Schema) -> str:
    """The rows that are inside one side of a box."""
    return _joined(_inside(literal, schema[literal.feature]), "or")


def _joined(parts: list[str], link: str, bracket: bool = False) -> str:
    text = f" {link} ".join(parts)
    return f"({text})" if bracket and len(parts) > 1 else text


def _inside(side: Literal, feature: Feature) -> list[str]:
    """Alternatives, of which one is true for a row inside the side."""
    name = name_text(feature.name)
    extras = [f"{name} is missing"] * side.missing
    if isinstance(side, Numbers) and side.fractions:
        extras.insert(0, f"{name} is not a whole number")
        side = replace(side, fractions=False)
    values = replace(side, missing=False)
    if isinstance(values, Categories) and not values.negated:
        values = _shorter(values, feature)
    if values == nothing(feature) and extras:
        return extras
    if other_values(values) == nothing(feature):
        return [f"{name} is not missing", *extras]
    return _values(values, feature, PLAIN) + extras


def _required(side: Literal, feature: Feature, words: Words, alone: bool) -> list[list[str]]:
    """What must all hold to stay outside the side, each as its alternatives."""
    name = name_text(feature.name)
    allowed = other_values(side)
    if isinstance(allowed, Categories) and not alone:
        allowed = _shorter(allowed, feature)
    whole = [[f"{name} is a whole number"]] * (isinstance(side, Numbers) and side.fractions)
    present = [[f"{name} is not missing"]] * side.missing
    if other_values(allowed) == nothing(feature) and (whole or present):
        return whole + present
    if allowed == nothing(feature) and not present:
        return [*whole, [f"{name} is missing"]]
    return [*whole, _values(allowed, feature, words), *present]


def _shorter(side: Categories, feature: Feature) -> Categories:
    """The better way to say the same known categories: these, or all but the others."""
    if not set(side.values) <= set(feature.values):
        return side
    these = listed(side, feature)
    others = set(feature.values) - set(these.values)
    if len(these.values) <= (max(len(others), SHORT_LIST) if others else 0):
        return these
    return Categories(side.feature, tuple(others), negated=True)


def _values(side: Literal, feature: Feature, words: Words) -> list[str]:
    name = name_text(feature.name)
    if isinstance(side, Categories):
        chosen = set(side.values)
        items = [value_text(value) for value in feature.values if value in chosen]
        items += [f"unseen {value_text(value)}" for value in sorted(chosen - set(feature.values))]
        return [_membership(name, items, side.negated, words, words is PLAIN)]
    for intervals, negated in ((side.intervals, False), (outside(side.intervals), True)):
        if all(low.value == high.value for low, high in intervals):
            items = [number_text(low.value) for low, _ in intervals]
            return [_membership(name, items, negated, words, True)]
    return [_interval(name, interval, words) for interval in side.intervals]


def _membership(name: str, items: list[str], negated: bool, words: Words, equals: bool) -> str:
    if equals and len(items) == 1:
        return f"{name} {words['!='] if negated else '='} {items[0]}"
    return f"{name} {words['not in' if negated else 'in']} {{{', '.join(items)}}}"


def _interval(name: str, interval: Interval, words: Words) -> str:
    low, high = interval
    if low.value == high.value:
        return f"{name} = {number_text(low.value)}"
    if math.isinf(high.value):
        return f"{name} {'>' if low.after else words['>=']} {number_text(low.value)}"
    below = f"{name} {words['<='] if high.after else '<'} {number_text(high.value)}"
    if math.isinf(low.value):
        return below
    return f"{number_text(low.value)} {'<' if low.after else words['<=']} {below}"


def _relation(relation: Relation, words: Words) -> str:
    left = [term for term in relation.terms if term.coefficient > 0]
    right = [term for term in relation.terms if term.coefficient < 0]
    sign, constant = words.get(relation.op, "="), relation.constant
    if not left or (relation.op == "=" and right and _bulk(right) < _bulk(left)):
        left, right, constant = right, left, -constant
        sign = "=" if relation.op == "=" else words[">="]
    # A lone feature against a number would read back as a box, so it shows its factor of 1.
    lone = _size(left) == 1 and not right
    first, second = (" + ".join(_term(t, words, lone) for t in side) for side in (left, right))
    if not right:
        second = number_text(constant)
    elif constant:
        second += f" {'+' if constant > 0 else '-'} {number_text(abs(constant))}"
    within = f" within {number_text(relation.tolerance)}" if relation.tolerance else ""
    return f"{first} {sign} {second}{within}"


def _bulk(terms: list[Term]) -> tuple[int, bool]:
    return _size(terms), any(abs(term.coefficient) != 1 for term in terms)


def _size(terms: list[Term]) -> int:
    return sum(len(term.features) for term in terms)


def _term(term: Term, words: Words, factor: bool) -> str:
    size = abs(term.coefficient)
    factors = [number_text(size)] if factor or size != 1 else []
    return f" {words['*']} ".join([*factors, *map(name_text, term.features)])
