"""What the guards must know in order to read cells as `check` does."""

from collections.abc import Iterable

from domcon_app.data.reading.percent import MIDWAY
from domcon_app.data.schema import Feature, Schema
from domcon_app.theory.rule import Rule

UNREADABLE = "unreadable"
"""Stands in a rule's place, for a cell that a guard cannot read as `check` would."""


def features_read(schema: Schema, rules: Iterable[Rule]) -> list[Feature]:
    """Those that the rules name, and all numbers, since text in any of them rejects the row."""
    named = {name for rule in rules for name in rule.features}
    return [one for one in schema.features if one.name in named or not one.categorical]


def largest_share(feature: Feature) -> float:
    """Among percentages, a larger number with no % sign may mean 12% by 12. `check` tells from
    the whole column, which a guard does not see."""
    top = max(abs(feature.low), abs(feature.high))
    return max(top, MIDWAY * abs(feature.typical))
