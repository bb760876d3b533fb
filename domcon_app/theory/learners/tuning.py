"""The numbers that steer the short-rule learner, in one place."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # Significance.
    false_rules: float = 0.05
    """The rules of each form that independent columns are expected to yield, at most."""
    near_ratio: int = 20
    """A near-rule is broken at least this many times less often than chance would have it."""
    own_evidence: float = 3.0
    """A rare value joins a side only if this many of its rows were expected in the box."""
    least_rows: int = 20
    """Fewer numbers than this say nothing about a sign, a scale or a threshold."""
    bound_evidence: int = 10
    """The rows that must be expected past a feature's bound, or in an empty stretch."""
    least_gap: float = 0.1
    """The share of a feature's range that an empty stretch must span."""
    threshold_evidence: int = 15
    """The rows that must be expected past a threshold that another feature shows."""
    most_thresholds: int = 8
    least_shuffled: float = 0.003
    """The share of rows that must break a relation once any one of its columns is shuffled."""
    mapping_share: float = 0.5
    """The share of rows in which one feature must fix another."""

    # Laws.
    law_evidence: int = 20
    law_share: float = 0.004
    """The rows that would break a law by chance, within each class and each part of the file: at
    least so many, and at least this share."""
    flag_evidence: int = 14
    """Enough between two flags or amounts, if that is half of the rarer one's rows."""
    small_rows: int = 450
    """In fewer rows, a law needs more evidence in proportion."""
    file_parts: int = 3
    exclusion_factor: int = 3
    """A law that only keeps two categories apart needs this many times the evidence."""
    mapping_margin: float = 10.0
    """The margin of significance at which a mapping is a law."""
    law_risk: float = 0.001
    """The share of new rows that a law's list of categories, or its tail, may reject."""
    absurd_rows: int = 100
    """Fewer numbers than this do not show how long a tail is."""

    # Formulas.
    most_exceptions: float = 0.05
    loosest_percent: float = 1.0
    """The widest tolerance that a formula may need beyond its columns' rounding."""
    formula_evidence: float = 7.0
    """The log of the odds against chance, for each column of a formula."""
    most_terms: int = 8
    category_draws: int = 5
    drawn_rows: int = 64
    """Guesses come from three draws among all rows and so many within categories, of this size."""
    lookups: int = 100_000
    """The pairs of factors that are looked up in one draw."""
    formula_rows: int = 4_000
    """Guesses are tried on so many rows. Only the chosen formulas see the rest."""
    formula_columns: int = 90
    """With more numbers, a column is searched against a quarter as many: those most like it."""

    # The size of the search for boxes.
    premises_a_feature: int = 100
    most_premises: int = 2_500
    """How many conditions on two features are tried for triples."""
    most_features: int = 100
    most_cells: int = 2_500
    """A table with more features, or categories and bins, is searched in groups."""
    most_rules: int = 1_000

    # Choosing. A gain is the corruptions newly caught, where 1 is all those of one feature. A risk
    # is the unseen rows expected to break a rule, among as many as it was learned from.
    least_gain: float = 0.00007
    most_asked: float = 0.002
    """What the shortest rule must gain for each feature of the table, and the most that asks."""
    risk_price: int = 12
    """The further gain asked for each share of the real rows at risk."""
    mapping_gain: float = 0.1
    """What each rule of a mapping is taken to gain, so that a mapping is kept or dropped whole."""
    strong: float = 1.0
    """A rule is strong when it gains this much for each row at risk."""
    firm_risk: float = 0.2
    """With more risk than this, a rule's border is the thin end of a tail."""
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

    # The budget.
    folds: int = 5
    enough_held_out: int = 4_000
    """Folds are run until this many rows were held out, which measures 1% to a sixth."""
    one_search_rows: int = 60_000
    one_search_held_out: int = 10_000
    """From here on, rules found without these held-out rows are as good as a second search's."""
    aim: float = 0.65
    class_aim: float = 0.85
    """The share of the budget to fill, in all and in a class. The rest is room for error."""
    class_rows: int = 200
    class_share: float = 0.02
    """A class is sizeable with so many of the held-out rows, and this share of them."""


TUNING = Tuning()
