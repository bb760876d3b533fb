"""Inequalities that hide behind equations.

`total = sent + received` catches every change to one of its features, so `received <= sent` seems
to add nothing. A forger who also mends the total shows that it does.
"""

import numpy as np

from domcon_app.data.schema import Schema
from domcon_app.theory.rule import Relation

ROWS = 1024


def hidden_gain(
    relation: Relation, taken: list[Relation], schema: Schema, rows: np.ndarray
) -> float:
    """The share of forged rows with mended equations that break `relation` and none of `taken`."""
    real = np.array(rows[:ROWS], order="F")
    return sum(_forged_share(name, relation, taken, schema, real) for name in relation.features)


def _forged_share(
    name: str, relation: Relation, taken: list[Relation], schema: Schema, real: np.ndarray
) -> float:
    equations = [own for own in taken if own.op == "=" and name in own.features]
    if not equations:
        return 0.0
    forged, changed = real.copy(order="F"), {name}
    forged[:, schema.index(name)] = np.roll(real[:, schema.index(name)], 1)
    for equation in equations:
        # Only a result is worked out anew: a part worked out from it might leave its range.
        for term in equation.terms:
            alone = all(t.coefficient != term.coefficient for t in equation.terms if t is not term)
            if alone and len(term.features) == 1 and term.features[0] not in changed:
                shift = equation.residual(schema, forged) / term.coefficient
                forged[:, schema.index(term.features[0])] -= shift
                changed.add(term.features[0])
                break
    new = relation.broken(schema, forged)
    for own in taken:
        if new.any() and not changed.isdisjoint(own.features):
            new &= ~own.broken(schema, forged)
    return float(new.mean())
