"""The threat editor's table, and what its fields and buttons do to a threat."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from domcon_app.adversary.threat import Direction, Limit, Threat, category_numbers
from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, quiet
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Feature, Schema, number_in, number_text
from domcon_app.views.columns import Tone, ViewColumn
from domcon_app.views.data.features import range_text
from domcon_app.views.scales import short_number

DIRECTIONS: dict[Direction, str] = {
    "free": "Free",
    "fixed": "Fixed",
    "up": "Up only",
    "down": "Down only",
}
ICONS = {"free": "swap-vertical", "fixed": "lock", "up": "arrow-up", "down": "arrow-down"}


def typed_number(text: str) -> float | None:
    """None for an empty field."""
    if not (text := text.strip()):
        return None
    if not math.isfinite(number := number_in(text)):
        raise DomconError(f'"{text}" is not a number. Write it like 2.5 or 1000, with no commas.')
    return number


def typed_count(text: str, least: int = 0) -> int | None:
    if (number := typed_number(text)) is None:
        return None
    if number % 1 or number < least:
        raise DomconError(f'"{text.strip()}" is not a whole number from {least} up.')
    return int(number)


def typed_share(text: str) -> float | None:
    """Of a percentage."""
    if (number := typed_number(text.strip().removesuffix("%"))) is None:
        return None
    if number < 0:
        raise DomconError(f'"{text.strip()}" is not a percentage from 0 up.')
    return round(number / 100, 12)


def field_text(number: float | None) -> str:
    return "" if number is None else number_text(number)


def share_text(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.10g}%"


def matching(schema: Schema, search: str) -> list[int]:
    """The features whose names hold any of the words between commas."""
    names, words = enumerate(name.casefold() for name in schema.names), _words(search)
    return [position for position, name in names if any(word in name for word in words)]


def meant(names: Sequence[str], search: str) -> list[str]:
    """Of the matches, those to select: "age" means age if there is one, and not mortgage too."""
    folded, words = [name.casefold() for name in names], _words(search)
    parts = [word for word in words if word not in folded]
    return [
        name
        for name, low in zip(names, folded, strict=True)
        if low in words or any(part in low for part in parts)
    ]


def _words(search: str) -> list[str]:
    return [word.strip().casefold() for word in search.split(",") if word.strip()] or [""]


def takes(feature: Feature, part: str) -> bool:
    """Whether this part of a `Limit` means anything for the feature."""
    if part == "direction" or not feature.categorical:
        return True
    return part != "change" and category_numbers(feature) is not None


def with_part(threat: Threat, features: Iterable[Feature], part: str, value: Any) -> Threat:
    """Set one part of the limits of all the features that take it."""
    limits = (threat.limit(feature.name) for feature in features if takes(feature, part))
    return threat.with_limits(*(replace(limit, **{part: value}) for limit in limits))


def values_of(threat: Threat, features: Iterable[Feature], part: str) -> set[Any]:
    return {getattr(threat.limit(one.name), part) for one in features if takes(one, part)}


def toggled(threat: Threat, features: Sequence[Feature]) -> Threat:
    """Fix these features, or free them if all are fixed."""
    fixed = values_of(threat, features, "direction") == {"fixed"}
    return with_part(threat, features, "direction", "free" if fixed else "fixed")


def usual_changes(table: Dataset, threat: Threat, progress: Progress = quiet) -> dict[str, float]:
    """The largest change of each number, where it has no limit of its own."""
    usual, changes = replace(threat, limits=()), {}
    train = slice(None) if table.is_test is None else np.flatnonzero(~table.is_test)
    for position, feature in enumerate(table.schema.features):
        progress(position / len(table.schema), "")
        if not feature.categorical:
            change = usual.change(feature, table.rows[train, position])
            changes[feature.name] = float(
                feature.round_down(np.array(change + 1e-4 * feature.step))
            )
    return changes


def limit_columns(
    schema: Schema, threat: Threat, protected: Sequence[str], usual: Mapping[str, float]
) -> list[ViewColumn]:
    """`usual` may lack features whose default change is still being worked out."""
    features = schema.features
    limits = [threat.limit(name) for name in schema.names]
    fixed = [limit.direction == "fixed" for limit in limits]
    changes = [
        usual.get(limit.feature, math.nan) if limit.change is None else limit.change * threat.scale
        for limit in limits
    ]

    def change_text(row: int) -> str:
        if fixed[row] or features[row].constant:
            return "–"
        if features[row].categorical:
            return "another value"
        if limits[row].change is not None:
            return number_text(changes[row])
        if math.isnan(changes[row]):
            return "…"
        return "any" if math.isinf(changes[row]) else f"{short_number(changes[row])} (default)"

    def direction_tone(row: int) -> Tone:
        return "muted" if limits[row].direction == "free" else "accent"

    return [
        ViewColumn(
            "Fix",
            [float(one) for one in fixed],
            lambda _: "",
            tip="Tick a feature that the attacker cannot change, or select it and press Space",
            icon=lambda row: "checkbox-marked" if fixed[row] else "checkbox-blank-outline",
            tone=lambda row: "accent" if fixed[row] else "muted",
            left=True,
            width=44,
        ),
        ViewColumn(
            "Feature",
            schema.names,
            icon=lambda row: "shield-account-outline" if features[row].name in protected else None,
            stretch=True,
        ),
        ViewColumn(
            "Range", [range_text(one) for one in features], tone=lambda _: "muted", width=130
        ),
        ViewColumn(
            "May move",
            [DIRECTIONS[limit.direction] for limit in limits],
            icon=lambda row: ICONS[limits[row].direction],
            tone=direction_tone,
            width=112,
        ),
        ViewColumn(
            "Largest change",
            changes,
            change_text,
            tip="In the feature's own units",
            tone=lambda row: "muted" if fixed[row] or limits[row].change is None else "accent",
            width=136,
        ),
        ViewColumn(
            "Bounds", [_bounds(limit) for limit in limits], tone=lambda _: "accent", width=104
        ),
    ]


def _bounds(limit: Limit) -> str:
    low, high = field_text(limit.low), field_text(limit.high)
    if low and high:
        return f"{low} to {high}"
    return f"≥ {low}" if low else f"≤ {high}" if high else ""
