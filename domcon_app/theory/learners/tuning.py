"""The numbers that steer the learners, in one place.

A description covers the fields between it and the one before, in their order.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # Significance.
    false_rules: float = 0.05
    """The rules of each form that independent columns are expected to yield, at most."""
    near_ratio: int = 20
    """A near-rule is broken at least this many times less often than chance would have it."""
    near_exceptions: tuple[int, int] = (10, 50)
    rows_an_exception: tuple[int, int] = (200, 10_000)
    """A near-rule may have an exception for every `rows_an_exception[0]` rows, kept between the
    two `near_exceptions`; or one for every `rows_an_exception[1]` rows, if that is more."""
    own_evidence: float = 3.0
    """A rare value joins a side only if this many of its rows were expected in the box."""
    least_rows: int = 20
    """Fewer numbers than this say nothing about a sign, a scale or a threshold."""
    bound_evidence: int = 10
    """The rows that must be expected past a feature's bound, or in an empty stretch."""
    least_gap: float = 0.1
    """The share of a feature's range that an empty stretch must span."""
    share_scales: tuple[float, ...] = (1.0, 100.0)
    """The tops of the scales that shares are given on."""
    least_search_rows: int = 10
    """No rule over several features can be significant in fewer rows."""
    mapping_share: float = 0.5
    """The share of rows in which one feature must fix another."""
    mapping_values: int = 250
    """A mapping to more values is a look-up table. Its commonest entries come as other boxes."""

    # Thresholds that the rows of another feature's cell show.
    threshold_evidence: int = 15
    """The rows that must be expected past a threshold."""
    threshold_density: float = 0.5
    """The cell's rows are at least this dense there, against their mean density."""
    threshold_leeway: int = 3
    """A threshold may lie this many of the cell's usual spacings past the cell's last row."""
    threshold_rows: int = 40_000
    thresholds_tried: int = 24
    most_thresholds: int = 8
    narrow_bin: float = 0.01
    """A cut gives way to a threshold when less than this share of the rows lies between them."""

    # Relations.
    first_screen_rows: int = 16
    screen_rows: int = 1024
    screen_exceptions: int = 3
    """Relations are screened on a few rows, then on more. `screen_exceptions` may break one."""
    sums_a_feature: int = 8
    least_shuffled: float = 0.003
    least_above: float = 0.4
    """The share of rows that must break one once any of its columns is shuffled, and the share of
    those whose right side must be above its least value."""
    tail_rows: int = 10
    """The rows nearest to a limit, which show whether it is firm or the end of a tail."""
    relation_precision: float = 2e-7
    """Numbers that passed through single precision are taken to be this exact."""

    # Laws.
    law_evidence: int = 20
    law_share: float = 0.004
    """The rows that would break a law by chance, within each class and each part of the file: at
    least so many, and at least this share."""
    flag_evidence: int = 14
    """Enough for a law on two yes-or-no facts, if that is half of the rarer fact's rows."""
    small_rows: int = 450
    """In fewer rows, a law needs more evidence in proportion."""
    file_parts: int = 3
    most_classes: int = 20
    """The classes beyond so many, which are the smallest, count as one."""
    law_constants: tuple[int, ...] = (0, 1, 100)
    """A relation with another constant was fitted to the rows."""
    graded_rows: int = 20_000
    """A relation's columns are shuffled in so many rows."""
    limit_rows: int = 15
    limit_density: float = 0.4
    """A relation's limit is firm if so many rows there are this dense, against those further in."""
    exception_margin: int = 100
    """The margin of significance for each exception, past which exceptions look like mistakes."""
    exclusion_factor: int = 3
    """A law that only keeps two categories apart needs this many times the evidence."""
    mapping_margin: float = 10.0
    """The margin of significance at which a mapping is a law."""
    law_risk: float = 0.001
    """The share of new rows that a law's list of categories, or its tail, may reject."""
    scale_tops: tuple[int, ...] = (1, 100, 255, 511, 1023, 65_535)
    short_scales: tuple[int, ...] = (3, 4, 5, 7, 10)
    scale_end_share: float = 0.05
    """Whole numbers are a short scale, such as 1 to 5, if this share of the rows lie on its end."""
    absurd_factor: int = 3
    """An absurd value lies at least this many times as far from the median as the furthest row."""
    long_tail: int = 3
    far_row: int = 25
    """A tail is long if one row in 100 lies `long_tail` usual sizes out, or any row `far_row`."""
    absurd_rows: int = 100
    """Fewer numbers than this do not show how long a tail is."""

    # The size of the search for boxes.
    premises_a_feature: int = 100
    most_premises: int = 2_500
    """How many conditions on two features are tried for triples."""
    most_rules: int = 1_000

    # Long and wide tables.
    sample_rows: int = 150_000
    sample_cells: int = 40_000_000
    """Of a longer table, a sample is searched."""
    most_trimmed: float = 0.5
    trimming_rows: int = 20_000
    """A box may give up this share of a side, counted in so many rows, to fit the other rows."""
    most_features: int = 100
    most_cells: int = 2_500
    """A table with more features, or categories and bins, is searched in groups."""
    dependence_rows: int = 10_000
    indicators: int = 4
    """Dependence is measured in so many rows, between so many indicator columns a feature."""
    links_a_feature: int = 10
    least_link: float = 5.0
    """In standard errors of a correlation: chance passes it once in millions of tries."""

    # Choosing. A gain is the corruptions newly caught, where 1 is all those of one feature. A risk
    # is the unseen rows expected to break a rule, among as many as it was learned from.
    corrupted_rows: int = 8192
    least_gain: float = 0.00007
    least_gain_cap: float = 0.002
    """The shortest rule must gain `least_gain` for each feature, but `least_gain_cap` at most."""
    risk_price: int = 12
    """The further gain asked for each share of the real rows at risk."""
    mapping_gain: float = 0.1
    """What each rule of a mapping is taken to gain, so that a mapping is kept or dropped whole."""
    strong: float = 1.0
    """A rule is strong when it gains this much for each row at risk."""
    firm_risk: float = 0.2
    """With more risk than this, a rule's border is the sparse end of a tail."""
    base_risk: float = 0.02
    doubt: float = 0.5
    """The risk of any rule, and the further risk of one that is barely significant."""
    half_doubt: float = 5.0
    """Each such margin of significance halves the doubt."""
    plain_discount: int = 4
    """A rule with firm borders and no arbitrary cut costs this many times less."""
    triple_length: float = 1.5
    word_length: float = 0.05
    cut_length: float = 0.1
    """How much longer a sentence counts for a third feature, a further value, an arbitrary cut."""
    chain_steps: int = 2
    law_chain_steps: int = 6
    """How far rules are chained to see that one says nothing new. Laws are read, so further."""
    implied_share: float = 0.001
    """A rule follows from the formulas if at most this share of rows made by them break it."""

    # Ranking. A family is the rules on the same features.
    category_priority: float = 1.5
    """Names tell a reader more than numbers: each categorical side multiplies priority by this."""
    repeat_factor: float = 0.6
    varied_families: int = 100
    """Among the first so many, each earlier family on a shared feature lowers a family's score."""
    leading_rules: int = 3
    leading_share: float = 0.3
    """At its place a family shows so many rules, if they have this share of its best score."""

    # The budget.
    folds: int = 5
    enough_held_out: int = 4_000
    """Folds run until this many rows were held out. A share of 1% is then known to a sixth."""
    one_search_rows: int = 60_000
    one_search_held_out: int = 10_000
    """A table this long is searched once, without so many held-out rows, instead of by folds."""
    budget_fill: float = 0.65
    class_budget_fill: float = 0.85
    """The share of the budget to fill, in all and in a class. The rest is room for error."""
    class_rows: int = 200
    class_share: float = 0.02
    """A class is sizeable with so many of the held-out rows, and this share of them."""
    tolerated_rows: int = 2
    """So many rejected rows never cost a strong rule: in a small table, one is already past 1%."""

    # Formulas: the rows and columns that are searched.
    formula_rows: int = 4_000
    """Guesses are tried on so many rows. Only the chosen formulas see the rest."""
    formula_columns: int = 90
    related_rows: int = 1_000
    """With more numeric columns, each is searched against the `formula_columns / 4` that are most
    correlated with it in `related_rows` rows."""
    most_missing: float = 0.4
    """A column that is missing in more of the rows that have the result is no input."""
    common_share: float = 0.15
    """A value that more of the rows hold says little about a formula."""
    most_categories: int = 30
    most_codes: int = 5
    most_cases: int = 12
    """A formula may differ by a category, or by a whole number, of at most so many values."""
    partial_share: float = 0.1
    """Cases that leave out more of the rows give way to formulas for all rows."""

    # Formulas: guessing.
    category_draws: int = 5
    drawn_rows: int = 64
    """Guesses come from three draws among all rows, and `category_draws` within categories."""
    pool_rows: int = 1_000
    near_share: float = 0.75
    """Draws are made among so many rows, and a guess must come near in this share of them."""
    near_half_steps: float = 2.2
    near_spread: float = 0.01
    near_size: float = 0.003
    """Near is within half steps of the column, plus a share of its spread, plus one of the cell."""
    often_equal: float = 0.1
    wrong_side_share: float = 0.05
    """A column that equals the result so often, and is so seldom on one side of it, may be one
    operand of a `min` or `max`."""
    most_terms: int = 8
    sum_share: float = 0.85
    sum_leeway: float = 1.5
    """A sum fits when this share of the drawn rows lies within so many times their rounding."""
    reweightings: int = 3
    most_products: int = 300
    """The products of two columns that are tried as terms of a sum."""

    # Formulas: guessing products. Simpler factors are tried first, and each column in one costs 1.
    comparable: int = 300
    comparable_in_triples: int = 30
    """Two columns, or three, are added or compared only if their sizes are within this factor."""
    compared_rows: int = 500
    most_triple_sums: int = 1_200
    largest_count: int = 1_000
    largest_summed_count: int = 100
    """Below these usual sizes, whole numbers are also tried as `a + 1` or `a - 1`, and as
    `a + b - 1`."""
    constant_cost: float = 0.5
    pair_cost: float = 2.1
    """What a constant adds to a factor's cost, and the cost of `a * b` or `a / b` as one factor."""
    factor_powers: tuple[tuple[tuple[float, ...], float, float], ...] = (
        ((1, -1), 0, 9),
        ((2, -2), 0.6, 2),
        ((0.5, -0.5, 3, -3), 1, 1),
    )
    """Powers, what they add to the cost, and the highest cost of what is raised to them."""
    coarse_steps: int = 200
    """A value of fewer half steps than this is coarsely rounded, so larger ones are looked up."""
    spread_a_tolerance: int = 30
    """A match's tolerance is at most the spread of the result's logarithm over this."""
    lookups: int = 100_000
    """The pairs of factors that are looked up in one draw."""
    cell_width: int = 16
    """In units of the result's rounding, so that few vectors fall across a border of the grid."""
    check_rows: int = 9
    most_matches: int = 2_000
    most_matches_a_cell: int = 100
    most_screened: int = 60
    most_guesses: int = 5
    """A look-up's matches are checked on a few rows, then screened on the draw, and some kept."""
    closer_factor: int = 3
    cost_leeway: int = 2
    """A further match must fit this many times more closely than each one kept, or else lack a
    column of that one and cost at most this much more."""

    # Formulas: fitting.
    guesses_tried: int = 7
    most_fits: int = 4
    fitted_rows: int = 600
    case_starts: int = 3
    """How many formulas are tried as the first case of one that differs by category."""
    shorter_leeway: float = 1.2
    """The shortest way to round a guess wins if it misses at most this many times as many rows."""
    standard_errors: float = 4.0
    """How far a round number may lie from the fitted one."""
    outlying: float = 2.5
    """A row this many times its rounding away from the fit is an exception, and left out of it."""
    few_missed: float = 0.1
    """With more rows off than this, their number says nothing about a constant."""
    refit_share: float = 0.005
    """Where fewer of all the rows are off, they may show a further digit of a constant."""
    steady_share: float = 0.9
    """A sum's constant may stand for a column that holds one value in this share of the rows."""
    otherwise_share: float = 0.8
    """Where a formula has no value, a content that is this usual becomes part of it."""
    correction_rows: int = 300
    least_corrected: int = 3
    corrected_share: float = 0.03
    """A further limit or term must set so many rows right, and this share of all rows unless it is
    right nearly wherever it makes a difference."""
    formula_precision: float = 3e-7
    """Numbers that passed through single precision are taken to be this exact."""
    single_percent: float = 0.0001
    precise_percent: float = 0.001
    loose_percents: tuple[float, ...] = (0.01, 0.1, 0.5, 1.0)
    """Tolerances beyond the rounding: for single precision, the most that is precise, and wider."""
    precise_misses: float = 0.01
    wide_spread: float = 0.4
    """A wider one needs this share of the rows off, and this standard deviation of logarithms."""

    # Formulas: ruling out chance.
    most_exceptions: float = 0.05
    explained_share: float = 0.7
    """Of the rows where the column holds an uncommon value, those that must keep the formula."""
    uncommon_leeway: float = 1.3
    """Rows where the formula gives an uncommon value may have this many times the exceptions."""
    spare_rows: int = 3
    """The rows that must keep a formula, beyond one for each of its columns."""
    loose_rows_a_break: int = 3
    """If it needs a wide tolerance, shuffling any input must break one in so many of its rows."""
    most_chance: float = 0.6
    most_chance_if_free: float = 0.15
    """The share of shuffled rows that may keep a formula, and one that was freer to fit."""
    free_digits: int = 4
    """With more digits in its constants, a formula was that free."""
    few_exceptions: float = 0.002
    other_side: float = 0.03
    narrow_miss: int = 3
    """More exceptions refute a formula if hardly any lie on its other side, or if most miss by
    only so many tolerances."""
    formula_evidence: float = 7.0
    digits_a_column: int = 2
    """The log of the odds against chance that each column of a formula asks for. So many digits of
    its constants count as one more column."""

    # Formulas: which column is derived. Each input of a formula costs 1.
    parts_an_input: int = 10
    digits_an_input: int = 5
    """So many names, numbers and operations, or digits of constants, cost as much as an input."""
    exceptions_cost: int = 2
    """For having any exceptions."""
    inexact_cost: float = 3.0
    """For each level of `judging.inexactness`, which the next fields steer."""
    exactness_cells: int = 300
    long_digits: int = 5
    exact_share: float = 0.1
    """Among the first so many cells, one with more digits is long. A formula that gives this share
    of the long ones exactly counts as exact, whatever its tolerance."""
    decimals_share: float = 0.9
    """A column's last decimal is the first that is enough for more than this share of its cells."""
    last_digit_leeway: float = 1.11
    stray_share: float = 0.01
    """The last digit is given if errors are within so many half steps, but for this share."""
    rounding_spread: float = 0.3
    """Errors whose median is this share of a half step, or more, look like rounding."""
    cut_inexactness: float = 0.3
    """The level of a column that is cut to significant digits, and not to decimals."""
    digit_cost: float = -0.6
    later_cost: float = -0.5
    signed_cost: float = -1.0
    """Bonuses: a result tends to have many digits, to follow its inputs, and alone be negative."""
    inverse_cost: float = 0.3
    span_cost: float = -2.5
    span_ratio: int = 5
    """A formula that subtracts or divides is likely a rearranged one, unless it is `end - start`.
    A start is known by its place, or by being `span_ratio` times the difference."""
    partial_cost: float = 6.0
    digit_cells: int = 200
    unrounded_digits: int = 7
    """Digits are counted in so many cells, and a cell with more than so many is not rounded."""
    choice_rounds: int = 6

    # Valiant's learner.
    most_clauses: int = 10_000_000
    fitted_clauses: int = 100_000
    """Features that domcon picks stay within this: more clauses fold into too many rules."""
    most_folded: int = 50_000
    probe_rows: int = 2000
    probe_quantiles: int = 4
    """Features are ranked on so many evenly spaced rows, and a number on so many quantiles."""


TUNING = Tuning()
