"""The numbers that steer the rule-aware attack. Estimates of work are where it is done."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AwareTuning:
    # A table of up to `rows` and `features` gets `work` microseconds of an ordinary core, and
    # `walkers` in a round. A larger one gets more.
    rows: int = 1000
    features: int = 100
    work: int = 12_000_000
    walkers: int = 1500
    most_walkers_a_row: int = 24
    # Walkers go in blocks with about this many (walker, rule or cell) pairs.
    block_cells: int = 3_000_000
    least_block: int = 64
    # Seconds of work for a proof that runs first, times the effort or `least_proof_effort` if more.
    proof_work: float = 2.0
    least_proof_effort: float = 0.25
    # The search ends when it has broken less than a `negligible` share of the rows in `patience`
    # rounds, or in as many rounds as give each standing row `enough_walkers`.
    negligible: float = 0.001
    patience: int = 3
    enough_walkers: int = 48
    # A row's odds of a walker are 1 / (the share of rows with a higher margin + `evenness`).
    evenness: float = 0.1

    # The survey tries `survey_inputs` / (the model's inputs) changes of a row.
    survey_inputs: int = 40_000
    least_survey_changes: int = 64

    # Each kind of start begins as if it had broken `prior_wins` rows in `prior_tries`.
    prior_wins: int = 2
    prior_tries: int = 100
    # The chance that a start aims at the strongest wrong class; failing that, at the next.
    strongest_rival: float = 0.5
    # A start that copies a record draws `candidates`, and picks the nearest with the chance
    # `nearest_candidate`; failing that, the next.
    candidates: int = 384
    nearest_candidate: float = 0.25
    perturbed_features: int = 3
    # The share of random numbers that are drawn evenly, and not on a log scale.
    even_share: float = 0.5
    # The chance that a start leaves a cell blank, where it may.
    blank_chance: float = 0.4
    # Mending a start weighs each value's nearness to its goal at random, with this log spread.
    goal_spread: float = 1.0

    steps: int = 24
    fewest_steps: int = 12
    # Where features are derived, the share of climbs that probe although there are gradients.
    probing_share: float = 0.5
    # `probed_features` are measured every `probe_every` steps, and each feature's count of failed
    # moves is then multiplied by `failures_kept`.
    probed_features: int = 24
    probe_every: int = 6
    failures_kept: float = 0.5
    # Probed values, and features, rank by gain * (steadiness + a random number from 0 to 1).
    probe_steadiness: float = 0.5
    move_steadiness: float = 0.3
    # In moves of one feature, the priority of one with no expected gain.
    idle_priority: float = 0.02
    # The features in a move are multiplied by `growth` after a gain, else divided by `shrinkage`.
    growth: int = 2
    shrinkage: int = 3
    # A walker's recent gain is multiplied by `fade` at each step. After its `first_steps` it goes
    # on only if that gain a step would pass its row's best record within `steps_to_lead`, and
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
    # The steps of bisection for a move that cannot be mended.
    halvings: int = 5
    sparsify_passes: int = 4
    # The search nodes for repairing a real row that is invalid.
    repair_nodes: int = 1000


TUNING = AwareTuning()
