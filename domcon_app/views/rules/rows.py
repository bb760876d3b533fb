"""The real rows that concern a rule."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from domcon_app.common.progress import Progress
from domcon_app.data.dataset import Dataset
from domcon_app.theory.evidence import nearest_rows
from domcon_app.theory.rule import Formula, Rule
from domcon_app.views.columns import ViewColumn, data_columns
from domcon_app.views.rules.context import RuleContext
from domcon_app.views.rules.reject_box import BLOCK
from domcon_app.views.selection import Rows, row_keys

# The Data page has all rows and columns; here a glance is enough.
MOST_ROWS, MOST_COLUMNS = 5_000, 24
MOST_FIRST = 8
NEAREST = 20


@dataclass(frozen=True, eq=False)
class RowListing:
    count: int
    columns: list[ViewColumn]
    """Empty if there are no rows, so that the table says why it is empty."""
    keys: np.ndarray


def listing(table: Dataset, positions: np.ndarray, rules: Sequence[Rule]) -> RowListing:
    """The rules' features lead, and stand out. A formula's value stands beside the recorded one."""
    data = table.take(positions[:MOST_ROWS])
    names = (name for rule in rules for name in (rule.defines, *rule.features) if name)
    first = list(dict.fromkeys(names))[:MOST_FIRST]
    number, *rest = data_columns(data, first)
    label = [rest.pop(0)] if data.labels is not None else []
    own = [replace(column, tone=lambda _: "accent") for column in rest[: len(first)]]
    if len(rules) == 1 and isinstance(rule := rules[0], Formula) and rule.definition:
        values = rule.definition.on(data.schema, data.rows)
        decimals = data.schema[first[0]].decimals + 1
        own.insert(1, ViewColumn("By the formula", values.round(decimals)))
    if data.is_test is not None:
        parts = np.where(data.is_test, "test", "training").tolist()
        label.insert(0, ViewColumn("Part", parts, tip="Test rows", tone=lambda _: "muted"))
    columns = [number, *own, *label, *rest[len(first) : MOST_COLUMNS]]
    return RowListing(len(positions), columns if len(data) else [], row_keys(data))


def concerned(
    context: RuleContext, rules: Sequence[Rule], picked: Rows, progress: Progress
) -> dict[str, RowListing]:
    """The rows that break the rules, the nearest that keep the first, and the selected ones."""
    table, none = context.table, np.arange(0)
    assert table is not None
    positions = {
        "breaking": context.breaking(rules),
        "nearest": _nearest(table, rules[0], progress) if rules else none,
        "selected": np.flatnonzero(picked.mask(table)) if picked else none,
    }
    return {name: listing(table, rows, rules) for name, rows in positions.items()}


def _nearest(table: Dataset, rule: Rule, progress: Progress) -> np.ndarray:
    """Each set of the rule's values comes once, since a table may repeat it a thousand times."""

    def among(positions: np.ndarray, rows: np.ndarray) -> np.ndarray:
        schema, values = table.schema.narrowed(rows, rule.features)
        first = np.flatnonzero(~pd.DataFrame(values, copy=False).duplicated().to_numpy())
        distinct = replace(table, schema=schema, rows=values[first])
        return positions[first[nearest_rows(rule, distinct, NEAREST)]]

    best = []
    for start in range(0, len(table), BLOCK):
        progress(start / len(table), "Finding the nearest rows")
        block = table.rows[start : start + BLOCK]
        best.append(among(start + np.arange(len(block)), block))
    positions = np.concatenate(best)
    return among(positions, table.rows[positions])


def rejected_by(context: RuleContext, ids: Sequence[str]) -> Rows:
    """What selecting these rules selects of the rows."""
    rows = context.breaking([entry.rule for entry in context.entries(ids)])
    if context.table is None or not rows.size:
        return Rows()
    return Rows.of(context.table, rows, f"breaking the selected {'rules' if ids[1:] else 'rule'}")
