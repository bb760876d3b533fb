"""The numbers that steer the rule-aware attack."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AwareTuning:
    # The work, and the walkers of a round, for a table of this size. A larger one gets more.
    rows: int = 1000
    features: int = 100
    work: int = 12_000_000
    walkers: int = 1500
    most_walkers_a_row: int = 24
    # The search ends when it has broken less than a `negligible` share of the rows in `patience`
    # rounds, or in as many rounds as give each standing row `enough_walkers`.
    negligible: float = 0.001
    patience: int = 3
    enough_walkers: int = 48
    # The survey tries as many changes of a row as make this many inputs of the model.
    survey_inputs: int = 40_000
    least_survey_changes: int = 64
    # A start that takes after another record picks among this many.
    candidates: int = 384
    perturbed_features: int = 3
    steps: int = 24
    fewest_steps: int = 12
    # Without gradients, so many features are measured at a time, and again after so many steps.
    probed_features: int = 24
    probe_every: int = 6
    # Broken rules are mended one at a time, so a move changes at most this many features.
    widest_move: int = 96
    # A walker's pace is the sum of its gains, each fading by `fade` a step. After its `first_steps`
    # it goes on only if that pace would pass its row's best record within `steps_to_lead`, and
    # fool the model within `steps_to_win`.
    fade: float = 0.6
    first_steps: int = 3
    steps_to_lead: int = 3
    steps_to_win: int = 500
    # Mending gets this many turns, and one more for each rule that the move broke.
    mend_turns: int = 8
    halvings: int = 5
    sparsify_passes: int = 4
    repair_nodes: int = 1000


TUNING = AwareTuning()
