"""The numbers that steer the rule-aware attack. The prices of its work stand beside that work."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AwareTuning:
    # The work in microseconds of an ordinary core, and the walkers of a round, for a table of this
    # size. A larger one gets more.
    rows: int = 1000
    features: int = 100
    work: int = 12_000_000
    walkers: int = 1500
    most_walkers_a_row: int = 24
    # Walkers go in blocks with about this many (walker, rule or cell) pairs.
    block_cells: int = 3_000_000
    least_block: int = 64
    # The seconds of work for a proof that goes first. It shrinks with the effort, down to a share.
    proof_work: float = 2.0
    least_proof_effort: float = 0.25
    # The search ends when it has broken less than a `negligible` share of the rows in `patience`
    # rounds, or in as many rounds as give each standing row `enough_walkers`.
    negligible: float = 0.001
    patience: int = 3
    enough_walkers: int = 48
    # A row's odds of a walker are 1 / (the share of rows with a higher margin + `evenness`).
    evenness: float = 0.1

    # The survey tries as many changes of a row as make this many inputs of the model.
    survey_inputs: int = 40_000
    least_survey_changes: int = 64

    # Each kind of start begins as if it had broken so many rows in so many tries.
    prior_wins: int = 2
    prior_tries: int = 100
    # The chance that a start aims at the strongest wrong class; failing that, at the next.
    strongest_rival: float = 0.5
    # A start that takes after another record picks among `candidates` in the same way.
    candidates: int = 384
    nearest_candidate: float = 0.25
    perturbed_features: int = 3
    # The share of random numbers that are drawn evenly, and not on a log scale.
    even_share: float = 0.5
    # The chance that a start leaves a cell blank, where it may.
    blank_chance: float = 0.4
    # The log-normal spread of how much a start cares for each of its values while it is mended.
    goal_spread: float = 1.0

    steps: int = 24
    fewest_steps: int = 12
    # Under formulas, the share of the climbs that measure although there are gradients.
    probing_share: float = 0.5
    # So many features are measured at a time, and again after so many steps. That forgives a share
    # of each feature's failures.
    probed_features: int = 24
    probe_every: int = 6
    failures_kept: float = 0.5
    # A measured value, and a feature, ranks by its gain times this plus a draw from 0 to 1.
    probe_steadiness: float = 0.5
    move_steadiness: float = 0.3
    # In moves of one feature, the rank of one that promises nothing.
    idle_priority: float = 0.02
    # A move is so many times wider after a gain, and narrower after none.
    growth: int = 2
    shrinkage: int = 3
    # A walker's pace is the sum of its gains, each fading by `fade` a step. After its `first_steps`
    # it goes on only if that pace would pass its row's best record within `steps_to_lead`, and
    # fool the model within `steps_to_win`.
    fade: float = 0.6
    first_steps: int = 3
    steps_to_lead: int = 3
    steps_to_win: int = 500

    # Mending gets this many turns, and one more for each rule that the move broke.
    mend_turns: int = 8
    # The log-normal mean and spread of the share of its gain that a move gives up for its rules.
    fix_price: tuple[float, float] = (-1.0, 1.0)
    # Changing a feature again counts as leaving this many rules broken.
    repeat_cost: float = 4.0
    halvings: int = 5
    sparsify_passes: int = 4
    repair_nodes: int = 1000


TUNING = AwareTuning()
