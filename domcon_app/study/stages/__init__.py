"""The stages of a study: what each needs, which settings it depends on, and how it is made."""

from domcon_app.study.results import Stage
from domcon_app.study.stages.attacking import (
    COMPARISON,
    FIRST_PROOF,
    PROOF,
    SWEEP,
    assemble,
    attack,
    attacks,
    contest,
    rows_to_attack,
)
from domcon_app.study.stages.auditing import (
    AUDIT,
    CHEAPEST,
    RECIPES,
    REMEDIES,
    WITH_HABITS,
    advises,
)
from domcon_app.study.stages.learning import FLAGS, LEARNED, TABLE, enforced
from domcon_app.study.stages.training import ACCURACY, MODEL

FIXED: tuple[Stage, ...] = (
    TABLE,
    LEARNED,
    FLAGS,
    MODEL,
    ACCURACY,
    FIRST_PROOF,
    CHEAPEST,
    SWEEP,
    PROOF,
    RECIPES,
    WITH_HABITS,
    REMEDIES,
    AUDIT,
    COMPARISON,
)
"""Every stage but the attacks, which the study chooses."""


def named(name: str) -> Stage:
    """The stage that a project file calls so."""
    if name.startswith("attack:"):
        return attack(name.removeprefix("attack:"))
    return {stage.name: stage for stage in FIXED}[name]
