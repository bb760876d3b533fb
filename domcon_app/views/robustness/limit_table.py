"""The threat editor's table of what may happen to each feature."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from domcon_app.adversary.threat import Direction, Limit, Threat
from domcon_app.common.progress import Progress, quiet
from domcon_app.common.wording import listed
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Schema, number_text
from domcon_app.theory.language import sentence
from domcon_app.theory.rule import Formula
from domcon_app.views.columns import Tone, ViewColumn
from domcon_app.views.data.features import range_text
from domcon_app.views.fields import field_text
from domcon_app.views.robustness.threats import Limits
from domcon_app.views.scales import short_number

DIRECTIONS: dict[Direction, str] = {
    "free": "Free",
    "fixed": "Locked",
    "up": "Up only",
    "down": "Down only",
}
ICONS = {"free": "swap-vertical", "fixed": "lock", "up": "arrow-up", "down": "arrow-down"}


def usual_changes(table: Dataset, threat: Threat, progress: Progress = quiet) -> dict[str, float]:
    """The largest change of each number, where it has no limit of its own."""
    usual, changes = replace(threat, limits=()), {}
    train = slice(None) if table.is_test is None else np.flatnonzero(~table.is_test)
    for position, feature in enumerate(table.schema.features):
        progress(position / len(table.schema), "")
        if not feature.categorical:
            change = usual.change(feature, table.rows[train, position]) + 1e-4 * feature.step
            changes[feature.name] = float(feature.round_down(np.array(change)))
    return changes


def limit_columns(
    schema: Schema,
    threat: Threat,
    protected: Sequence[str],
    usual: Mapping[str, float],
    formulas: Mapping[str, Sequence[Formula]],
) -> list[ViewColumn]:
    """`usual` may lack features whose default change is still being worked out."""
    features, names, rows = schema.features, schema.names, range(len(schema))
    ranges = list(map(range_text, features))
    limits = list(map(Limits(threat, formulas).of, names))
    fixed = [limit.direction == "fixed" for limit in limits]
    follows = [one.feature in formulas and one.direction == "free" for one in limits]
    given = [bool(one.change_text) or one.to is not None for one in limits]

    def change_text(row: int) -> str:
        limit = limits[row]
        if fixed[row] or features[row].constant:
            return "–"
        if features[row].categorical:
            allowed = listed(limit.to or (), 4, "or") or "none"
            return "another value" if limit.to is None else f"to {allowed}"
        if limit.change is not None:
            return number_text(limit.change * threat.scale)
        if given[row]:
            return limit.change_text + " of its value" * (not limit.unlimited)
        if names[row] in formulas:
            return f"from {listed(sorted({n for f in formulas[names[row]] for n in f.inputs}))}"
        if (change := usual.get(names[row])) is None:
            return "…"
        return "any" if math.isinf(change) else f"{short_number(change)} (default)"

    def direction_tone(row: int) -> Tone:
        if follows[row]:
            return "good"
        return "muted" if limits[row].direction == threat.others else "accent"

    def formula_text(row: int) -> str:
        return "\n".join(sentence(one, schema) for one in formulas.get(names[row], ()))

    return [
        ViewColumn(
            "Lock",
            [float(one) for one in fixed],
            lambda _: "",
            tip="Tick a feature that the attacker cannot change, or select it and press Space",
            icon=lambda row: "checkbox-marked" if fixed[row] else "checkbox-blank-outline",
            tone=lambda row: "accent" if fixed[row] else "muted",
            left=True,
            width=52,
        ),
        ViewColumn(
            "Feature",
            names,
            icon=lambda row: "shield-account-outline" if names[row] in protected else None,
            stretch=True,
            wrap=True,
        ),
        ViewColumn("Range", ranges, tone=lambda _: "muted", width=140, wrap=True),
        ViewColumn(
            "May move",
            ["Follows" if follows[row] else DIRECTIONS[limits[row].direction] for row in rows],
            icon=lambda row: "function-variant" if follows[row] else ICONS[limits[row].direction],
            tone=direction_tone,
            cell_tip=formula_text,
            width=112,
        ),
        ViewColumn(
            "Largest change",
            list(map(change_text, rows)),
            tip="In the feature's own units",
            tone=lambda row: "accent" if given[row] and not fixed[row] else "muted",
            cell_tip=formula_text,
            width=196,
            wrap=True,
        ),
        ViewColumn("Also", list(map(_also, limits)), tone=lambda _: "accent", width=110, wrap=True),
    ]


def _also(limit: Limit) -> str:
    cost = f"costs {field_text(limit.cost)}" * (limit.cost is not None)
    return ", ".join(filter(None, [_bounds(limit), "may be blank" * limit.may_blank, cost]))


def _bounds(limit: Limit) -> str:
    low, high = field_text(limit.low), field_text(limit.high)
    if low and high:
        return f"{low} to {high}"
    return f"≥ {low}" if low else f"≤ {high}" if high else ""
