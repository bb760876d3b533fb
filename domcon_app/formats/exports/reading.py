"""What the guards must know in order to read cells as `check` does."""

from domcon_app.data.reading.percent import MIDWAY
from domcon_app.data.schema import Feature
from domcon_app.theory.theory import Theory

UNREADABLE = "unreadable"
"""Stands in a rule's place, for a cell that a guard cannot read as `check` would."""


def features_read(theory: Theory) -> list[Feature]:
    """Those that the rules name, and all numbers, since text in any of them rejects the row."""
    named = {name for rule in theory.enforced for name in rule.features}
    return [one for one in theory.schema.features if one.name in named or not one.categorical]


def largest_share(feature: Feature) -> float:
    """Among percentages, a larger number with no % sign may mean 12% by 12. `check` tells from
    the whole column, which a guard does not see."""
    top = max(abs(feature.low), abs(feature.high))
    return max(top, MIDWAY * abs(feature.typical))
