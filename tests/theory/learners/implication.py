"""Whether rules imply another, decided by Z3 and by none of the product's own solvers."""

import math
from fractions import Fraction

import z3

from domcon_app.theory.rule import Box, Categories, Formula, Relation


def implied(rules, rule, schema):
    if isinstance(rule, Formula):
        return any(_same_formula(one, rule) for one in rules)
    rules = [one for one in rules if not isinstance(one, Formula) or one.right.linear]
    solver = z3.Solver()
    for feature in schema.features:
        if feature.categorical:
            # One code past the known categories stands for all unseen ones.
            solver.add(_cell(feature) >= 0, _cell(feature) <= len(feature.values))
    linear = [one for one in rules if not isinstance(one, Relation) or one.linear or one == rule]
    solver.add(*(z3.Not(_broken(one, schema)) for one in linear), _broken(rule, schema))
    return solver.check() == z3.unsat


def _same_formula(one, other):
    same = isinstance(one, Formula) and (one.defines, one.when) == (other.defines, other.when)
    return same and one.right.polynomial == other.right.polynomial


def _cell(feature):
    return z3.Real(feature.name) if feature.kind == "real" else z3.Int(feature.name)


def _missing(name):
    return z3.Bool(f"{name} is missing")


def _number(value):
    return z3.RealVal(Fraction(repr(float(value))))


def _broken(rule, schema):
    if isinstance(rule, Box):
        return z3.And([_inside(side, schema[side.feature]) for side in rule.literals])
    if isinstance(rule, Formula):
        weights, constant = (rule.left - rule.right).linear
        total = sum((_number(w) * _cell(schema[n]) for n, w in weights.items()), _number(constant))
        present = (z3.Not(_missing(name)) for name in rule.operands)
        return z3.And(total != 0, *present, *(_inside(s, schema[s.feature]) for s in rule.when))
    total = -_number(rule.constant)
    for term in rule.terms:
        total += math.prod(
            (_cell(schema[n]) for n in term.features), start=_number(term.coefficient)
        )
    off = z3.Abs(total) if rule.op == "=" else total
    return z3.And(off > _number(rule.limit), *(z3.Not(_missing(n)) for n in rule.features))


def _inside(side, feature):
    cell = _cell(feature)
    if isinstance(side, Categories):
        listed = z3.Or([cell == feature.values.index(value) for value in side.values])
        inside = z3.Not(listed) if side.negated else listed
    else:
        inside = z3.Or(
            [z3.And(_above(cell, a), z3.Not(_above(cell, b))) for a, b in side.intervals]
        )
    return z3.If(_missing(feature.name), bool(side.missing), inside)


def _above(cell, edge):
    if math.isinf(edge.value):
        return z3.BoolVal(edge.value < 0)
    return cell > _number(edge.value) if edge.after else cell >= _number(edge.value)
