"""The parts of the short-rule learner. The words used here:

- A cell is one category or bin of a feature, or its missing value. A side is a set of its cells.
- A box has a side on each of two or three features: a pair or a triple. Its rule says that no row
  lies inside them all.
- A cut is natural if it sets apart an end value such as 0, and otherwise arbitrary.
- Surprise is minus the log of the chance that a box is so empty by accident.
- Risk is how many unseen rows are expected to break a rule. With little risk, a rule is firm.
"""
