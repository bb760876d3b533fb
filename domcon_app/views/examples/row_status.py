"""What became of an attacked row, in plain words."""

from enum import IntEnum
from typing import NamedTuple

from domcon_app.views.columns import Tone


class RowStatus(IntEnum):
    """The worst for the model first."""

    BROKEN = 0
    REPAIRED = 1
    BROKEN_REJECTED = 2
    BEYOND = 3
    INVALID = 4
    IMPOSSIBLE = 5
    GAVE_UP = 6
    ROUNDED = 7
    UNDECIDED = 8
    HELD = 9
    PROVEN = 10
    REJECTED = 11
    WRONG = 12


class StatusWords(NamedTuple):
    title: str
    explanation: str
    icon: str
    tone: Tone
    strength: float = 1.0
    """Tells apart the statuses of one tone where there is only colour to go by."""


SUCCESSES = (RowStatus.BROKEN, RowStatus.REPAIRED, RowStatus.BROKEN_REJECTED)

STATUS_WORDS = {
    RowStatus.BROKEN: StatusWords(
        "Broken", "A valid record fools the model.", "alert-circle", "bad"
    ),
    RowStatus.REPAIRED: StatusWords(
        "Repaired, and fools",
        "The attack’s record breaks rules, but its repair is valid and fools the model.",
        "wrench",
        "bad",
        0.65,
    ),
    RowStatus.BROKEN_REJECTED: StatusWords(
        "Broken, real row invalid",
        "The real row breaks a rule, which therefore does not bind its attacker. The record keeps"
        " all the others, and fools the model. It is not exported.",
        "alert-circle-outline",
        "bad",
        0.4,
    ),
    RowStatus.BEYOND: StatusWords(
        "Beyond the threat",
        "A valid record fools the model, but it changes more than the threat allows.",
        "arrow-expand-horizontal",
        "warning",
        0.75,
    ),
    RowStatus.INVALID: StatusWords(
        "Fooled but invalid",
        "The attack’s record fools the model, but the rules turn it away.",
        "shield-alert-outline",
        "accent",
    ),
    RowStatus.IMPOSSIBLE: StatusWords(
        "Impossible to repair",
        "The attack’s record breaks rules, and no allowed change mends it.",
        "cancel",
        "accent",
        0.5,
    ),
    RowStatus.GAVE_UP: StatusWords(
        "Repair given up",
        "The attack’s record breaks rules. No repair was found in time, though one may exist.",
        "timer-sand",
        "warning",
    ),
    RowStatus.ROUNDED: StatusWords(
        "Fooled until rounded",
        "The attack fools the model only with values that no record can hold, such as half a"
        " category.",
        "decimal-decrease",
        "accent",
        0.25,
    ),
    RowStatus.UNDECIDED: StatusWords(
        "Undecided",
        "No attack broke this row, but the proof did not settle whether one could.",
        "help-circle-outline",
        "warning",
        0.5,
    ),
    RowStatus.HELD: StatusWords(
        "Held", "The attack did not fool the model. That is no proof.", "check", "good", 0.55
    ),
    RowStatus.PROVEN: StatusWords(
        "Proven safe", "No valid record within the threat fools the model.", "shield-check", "good"
    ),
    RowStatus.REJECTED: StatusWords(
        "Rejected to begin with",
        "The real row itself breaks a rule. No valid record was found that fools the model.",
        "close-octagon-outline",
        "muted",
    ),
    RowStatus.WRONG: StatusWords(
        "Wrong to begin with",
        "The model gives the real row an answer that the attacker wants, so it needs no attack.",
        "minus-circle-outline",
        "muted",
        0.45,
    ),
}
