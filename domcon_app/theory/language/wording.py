"""From a rule to its sentence, or to its clause."""

import math
from dataclasses import replace

from domcon_app.data.schema import Feature, Schema, number_text
from domcon_app.theory.expression import Expression
from domcon_app.theory.language.scanner import name_text, value_text
from domcon_app.theory.premise import split_box
from domcon_app.theory.rule import (
    Box,
    Categories,
    Formula,
    Interval,
    Literal,
    Numbers,
    Relation,
    Rule,
    Term,
    sides_of,
)
from domcon_app.theory.sides import listed, nothing, other_values, outside

Words = dict[str, str]

PLAIN: Words = {word: word for word in ("and", "or", "in", "not in", "<=", ">=", "!=", "*")}
LOGIC: Words = dict(zip(PLAIN, "∧∨∈∉≤≥≠×", strict=True))

# Up to this many values read better as a list than as "anything but".
SHORT_LIST = 2

# How tightly each kind of expression holds together.
SUM, PRODUCT, NEGATIVE, POWER, ATOM = range(5)


def sentence(rule: Rule, schema: Schema) -> str:
    """The rule as the expert typed it, or else in the plainest words."""
    if rule.text:
        return rule.text
    if isinstance(rule, Relation):
        return _relation(rule, schema, PLAIN)
    if isinstance(rule, Formula):
        return _under(rule.when, _formula(rule, PLAIN), schema)
    premise, then = split_box(rule, schema)
    required = _required(then, schema[then.feature], PLAIN, alone=not premise)
    conclusion = _joined([_joined(part, "or", len(required) > 1) for part in required], "and")
    return _under(premise, conclusion, schema)


def _under(premise: tuple[Literal, ...], conclusion: str, schema: Schema) -> str:
    if not premise:
        return conclusion
    conditions = (
        _joined(_inside(side, schema[side.feature]), "or", len(premise) > 1) for side in premise
    )
    return f"if {' and '.join(conditions)} then {conclusion}"


def clause(rule: Rule, schema: Schema) -> str:
    """The rule in conjunctive normal form: a row must satisfy one of the literals."""
    if isinstance(rule, Relation):
        return _relation(rule, schema, LOGIC)
    alone = isinstance(rule, Box) and len(rule.literals) == 1
    literals = []
    for side in sorted(sides_of(rule), key=lambda side: schema.index(side.feature)):
        required = _required(side, schema[side.feature], LOGIC, alone)
        parts = [_joined(part, "∨", len(required) > 1) for part in required]
        literals.append(_joined(parts, "∧", not alone))
    if isinstance(rule, Formula):
        literals.append(_formula(rule, LOGIC))
    return " ∨ ".join(literals)


def expression_text(expression: Expression) -> str:
    """With no more brackets than it takes to read back as the same expression."""
    return expression.visit(_written)[0]


def otherwise_text(formula: Formula) -> str:
    value = formula.otherwise
    return number_text(value) if isinstance(value, float) else "missing"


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


def _written(part: Expression, operands: list[tuple[str, int]]) -> tuple[str, int]:
    def held(at: int, least: int) -> str:
        text, strength = operands[at]
        return text if strength >= least else f"({text})"

    match part.op:
        case "column":
            return name_text(part.name), ATOM
        case "constant":
            return number_text(part.value), NEGATIVE if part.value < 0 else ATOM
        case "neg":
            return f"-{held(0, POWER)}", NEGATIVE
        case "*" | "/":
            return f"{held(0, PRODUCT)} {part.op} {held(1, NEGATIVE)}", PRODUCT
        case "^":
            return f"{held(0, ATOM)} ^ {held(1, NEGATIVE)}", POWER
        case "+":
            text = held(0, PRODUCT)
            for at, term in enumerate(part.operands[1:], 1):
                if term.op == "neg" or (term.op == "constant" and term.value < 0):
                    taken, strength = (-term).visit(_written)
                    text += f" - {taken}" if strength >= PRODUCT else f" - ({taken})"
                else:
                    text += f" + {held(at, PRODUCT)}"
            return text, SUM
    texts = [text for text, _ in operands]
    if part.op in ("min", "max") and part.operands[0].op == part.op:
        texts[0] = texts[0].removeprefix(f"{part.op}(").removesuffix(")")
    return f"{part.op}({', '.join(texts)})", ATOM


def _formula(formula: Formula, words: Words) -> str:
    sign = words.get(formula.op, formula.op)
    text = f"{expression_text(formula.left)} {sign} {expression_text(formula.right)}"
    allowed = [number_text(formula.amount)] * bool(formula.amount)
    allowed += [f"{number_text(formula.percent)}%"] * bool(formula.percent)
    allowed += ["rounding"] * bool(formula.decimals)
    if allowed != (["rounding"] if formula.op == "=" else []):
        text += f" within {' + '.join(allowed) or 0}"
    if formula.otherwise is not None:
        text += f", or {otherwise_text(formula)} where undefined"
    return f"{text}, solved for {name_text(formula.solved_for)}" if formula.solved_for else text


def _relation(relation: Relation, schema: Schema, words: Words) -> str:
    left = [term for term in relation.terms if term.coefficient > 0]
    right = [term for term in relation.terms if term.coefficient < 0]
    sign, constant = words.get(relation.op, "="), relation.constant
    if not left or (relation.op == "=" and right and _bulk(right) < _bulk(left)):
        left, right, constant = right, left, -constant
        sign = "=" if relation.op == "=" else words[">="]
    # A lone feature against a number would read back as a box, so it shows its factor of 1.
    lone = _size(left) == 1 and not right
    first, second = (" + ".join(_term(t, words, lone) for t in side) for side in (left, right))
    # A feature alone on one side of an equation would read back as a formula that works it out.
    if relation.op == "=" and right and (1, False) in (_bulk(left), not constant and _bulk(right)):
        first, right = " - ".join([first, *(_term(term, words, False) for term in right)]), []
    if not right:
        second = number_text(constant)
    elif constant:
        second += f" {'+' if constant > 0 else '-'} {number_text(abs(constant))}"
    real = relation.op == "=" and any(schema[name].kind == "real" for name in relation.features)
    within = f" within {number_text(relation.tolerance)}" if relation.tolerance or real else ""
    return f"{first} {sign} {second}{within}"


def _bulk(terms: list[Term]) -> tuple[int, bool]:
    return _size(terms), any(abs(term.coefficient) != 1 for term in terms)


def _size(terms: list[Term]) -> int:
    return sum(len(term.features) for term in terms)


def _term(term: Term, words: Words, factor: bool) -> str:
    size = abs(term.coefficient)
    factors = [number_text(size)] if factor or size != 1 else []
    return f" {words['*']} ".join([*factors, *map(name_text, term.features)])
