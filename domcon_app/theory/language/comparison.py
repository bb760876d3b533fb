"""Which rule a comparison with arithmetic makes: a relation where one will do, else a formula."""

import math
from dataclasses import replace

from domcon_app.data.schema import Schema
from domcon_app.theory.rule import Formula, Relation, as_relation

NEGATED = {"<=": ">", "<": ">=", ">=": "<", ">": "<="}


def plainest(formula: Formula, schema: Schema) -> Formula | Relation:
    """Repairs and proofs take a relation exactly, so a comparison becomes one if that rejects the
    same rows and works out no feature."""
    features = [schema[name] for name in formula.operands]
    whole = all(feature.kind == "integer" for feature in features)
    if formula.defines or (formula.left.name and formula.decimals):
        return formula
    if formula.when or formula.percent or formula.otherwise is not None:
        return formula
    if any(feature.categorical for feature in features):
        return formula
    if formula.decimals and not (whole and formula.op == "=" and not formula.amount):
        return formula
    if (relation := as_relation(formula)) is None:
        return formula
    if formula.op not in ("<", ">"):
        return relation
    if whole and relation.step(schema):
        return replace(relation, constant=math.ceil(relation.constant) - 1)
    return formula
