"""Why a row breaks a rule, in words."""

import math

from domcon_app.common.wording import listed
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import number_text
from domcon_app.theory.language.scanner import name_text, value_text
from domcon_app.theory.rule import Categories, Relation, Rule, is_fraction


def why(rule: Rule, data: Dataset, row: int) -> str:
    """The values with which the row at this position meets the rule."""
    cells = []
    for name in rule.features:
        feature, cell = data.schema[name], data.rows[row, data.schema.index(name)]
        text = feature.text(cell)
        text = "missing" if math.isnan(cell) else value_text(text) if feature.categorical else text
        cells.append((data.schema.index(name), f"{name_text(name)} is {text}"))
    values = listed([text for _, text in sorted(cells)], None)
    record = data.rows[row : row + 1]
    if not rule.broken(data.schema, record)[0]:
        return values
    if isinstance(rule, Relation):
        miss = float(f"{abs(rule.residual(data.schema, record)[0]):.10g}")
        return f"{values}: off by {number_text(miss)}"
    side = rule.literals[0]
    if len(cells) > 1 or math.isnan(cell):
        return values
    if isinstance(side, Categories):
        return f"{values}, which is not a known value" if side.negated else values
    return (
        f"{values}, which is not a whole number" if side.fractions and is_fraction(cell) else values
    )
