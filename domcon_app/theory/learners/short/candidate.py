"""A rule that might be chosen, and what counts as significant or nearly true."""

from typing import NamedTuple

from domcon_app.theory.learners.grades import GradeReason
from domcon_app.theory.learners.short.counts import Sides
from domcon_app.theory.learners.tuning import TUNING
from domcon_app.theory.rule import Relation, Rule


class Candidate(NamedTuple):
    form: Sides | Relation
    """For a box: its "if", then the side that its "then" forbids."""
    exceptions: int
    risk: float
    """The unseen rows expected to cross its borders, among as many as it was learned from."""
    margin: float
    """By how much it passes the test of significance, as the log of a ratio of chances."""

    @property
    def sides(self) -> Sides:
        assert not isinstance(self.form, Relation)
        return self.form


class RuleChoice(NamedTuple):
    rule: Rule
    near: bool
    reason: GradeReason
    strength: float
    """Its gain over its cost when it was chosen. The budget drops the weakest rules first."""
    priority: float
    """Rules with more of it are listed earlier."""


def most_exceptions(rows: int) -> int:
    """The exceptions that a near-rule may have: few enough for an expert to read."""
    (least, most), (short, long) = TUNING.near_exceptions, TUNING.rows_an_exception
    return max(least, min(most, rows // short), rows // long)
