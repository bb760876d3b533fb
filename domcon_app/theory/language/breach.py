"""Why a row breaks a rule, in words."""

import math

import numpy as np

from domcon_app.common.wording import listed
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Schema, number_text
from domcon_app.theory.language.scanner import name_text, value_text
from domcon_app.theory.language.wording import otherwise_text
from domcon_app.theory.rule import Box, Categories, Formula, Relation, Rule, is_fraction

MOST_PLACES = 12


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
    if not isinstance(rule, Box):
        return f"{values}: {_miss(rule, data.schema, record)}"
    side = rule.literals[0]
    if len(cells) > 1 or math.isnan(cell):
        return values
    if isinstance(side, Categories):
        return f"{values}, which is not a known value" if side.negated else values
    return (
        f"{values}, which is not a whole number" if side.fractions and is_fraction(cell) else values
    )


def _miss(rule: Relation | Formula, schema: Schema, record: np.ndarray) -> str:
    if isinstance(rule, Formula) and rule.op == "=" and rule.left.name:
        if math.isnan(value := float(rule.right.on(schema, record)[0])):
            return f"the formula has no value, so it should be {otherwise_text(rule)}"
        # Two places beyond the column's own, and more while it would read like the cell.
        places, cell = schema[rule.left.name].decimals + 2, float(rule.left.on(schema, record)[0])
        while places < MOST_PLACES and round(value, places) == round(cell, places):
            places += 1
        return f"the formula gives {_short(round(value, places))}"
    return f"off by {_short(abs(rule.residual(schema, record)[0]))}"


def _short(number: float) -> str:
    return number_text(float(f"{number:.10g}"))
