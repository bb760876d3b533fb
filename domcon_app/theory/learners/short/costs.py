"""What a rule costs: the length of its sentence, and the real rows that it may turn away."""

import math

from domcon_app.theory.learners.short.candidate import Candidate
from domcon_app.theory.learners.short.counts import Side, Sides, flags_of
from domcon_app.theory.learners.short.shapes import SideShapes
from domcon_app.theory.learners.tuning import TUNING
from domcon_app.theory.rule import Relation


class RuleCosts:
    def __init__(self, shapes: list[SideShapes]) -> None:
        self._shapes = shapes
        self._side_words: dict[Side, tuple[int, int]] = {}

    def length(self, candidate: Candidate) -> float:
        """1 for the shortest sentence there is, and more for a longer one."""
        form = candidate.form
        if isinstance(form, Relation):
            return 1 + 2 * TUNING.word_length * (len(form.features) > 2)
        words, cuts = self.words(form)
        length = 1 + TUNING.word_length * words + TUNING.cut_length * cuts
        return length * (TUNING.triple_length if len(form) > 2 else 1)

    def plain(self, candidate: Candidate) -> bool:
        """Its box has no arbitrary cut, and names at most one value beyond one for each side."""
        return self.words(candidate.sides) in ((0, 0), (1, 0))

    def cost(self, candidate: Candidate) -> float:
        """Risk times length. Plain rules get a discount, so that the budget drops those that were
        fitted to the rows first."""
        form = candidate.form
        plain = candidate.risk <= 2 * TUNING.firm_risk and (
            isinstance(form, Relation) or (len(form) == 2 and not self.words(form)[1])
        )
        return _risk(candidate) * self.length(candidate) / (TUNING.plain_discount if plain else 1)

    def priority(self, candidate: Candidate, gain: float) -> float:
        """`RuleChoice.priority`, given the rule's gain if it were the only one."""
        form, named = candidate.form, 2
        if not isinstance(form, Relation):
            named = sum(self._shapes[position].feature.categorical for position, _ in form)
        plainness = 1 / (TUNING.firm_risk + _risk(candidate)) / self.length(candidate) ** 3
        return TUNING.category_priority**named * plainness * math.sqrt(gain)

    def words(self, sides: Sides) -> tuple[int, int]:
        """The values named beyond one a side, and the arbitrary cuts."""
        words = cuts = 0
        for side in sides:
            if not (own := self._side_words.get(side)):
                own = self._side_words[side] = self._shapes[side[0]].words(flags_of(side))
            words, cuts = words + own[0], cuts + own[1]
        return words, cuts


def _risk(candidate: Candidate) -> float:
    """The risk at its borders, plus the risk that it is a coincidence."""
    return (
        TUNING.base_risk
        + TUNING.doubt * 0.5 ** (candidate.margin / TUNING.half_doubt)
        + candidate.risk
    )
