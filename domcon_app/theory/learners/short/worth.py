"""What a candidate costs, in words and in real rows put at risk, and how much it appeals."""

import math

from domcon_app.theory.learners.short.candidate import Candidate
from domcon_app.theory.learners.short.counts import Side, Sides, flags_of
from domcon_app.theory.learners.short.shapes import Shapes
from domcon_app.theory.rule import Relation

# The rows that a rule risks apart from its borders: always, and if it is barely significant.
BASE_RISK, DOUBT = 0.02, 0.5
# Each such margin of significance halves the doubt.
HALF_DOUBT = 5.0
# A rule with more risk than this at its borders is the thin end of a tail.
SOLID = 0.2
# A relation, or a pair with no arbitrary cut, costs this many times less if its borders are firm.
# So the budget goes after rules that were fitted to the rows before it touches these.
LAWLIKE = 4
# How much longer a sentence counts: for a third feature, a further value, and an arbitrary cut.
TRIPLE_LENGTH, WORD_LENGTH, CUT_LENGTH = 1.5, 0.05, 0.1
# Names tell a reader more than numbers do: each categorical side multiplies the appeal by this.
NAMED = 1.5


class Worth:
    def __init__(self, shapes: list[Shapes]) -> None:
        self._shapes = shapes
        self._side_words: dict[Side, tuple[int, int]] = {}

    def length(self, candidate: Candidate) -> float:
        """1 for the shortest sentence there is, and more for a longer one."""
        form = candidate.form
        if isinstance(form, Relation):
            return 1 + 2 * WORD_LENGTH * (form.op == "<=" and len(form.terms) > 2)
        words, cuts = self._words(form)
        length = 1 + WORD_LENGTH * words + CUT_LENGTH * cuts
        return length * (TRIPLE_LENGTH if len(form) > 2 else 1)

    def plain(self, candidate: Candidate) -> bool:
        """A pair with no arbitrary cut, and at most one value more than the shortest has."""
        return self._words(candidate.sides) in ((0, 0), (1, 0))

    def cost(self, candidate: Candidate) -> float:
        form = candidate.form
        lawlike = candidate.risk <= 2 * SOLID and (
            isinstance(form, Relation) or (len(form) == 2 and not self._words(form)[1])
        )
        return _risk(candidate) * self.length(candidate) / (LAWLIKE if lawlike else 1)

    def appeal(self, candidate: Candidate, gain: float) -> float:
        """How early a reader should meet it, given all that it catches."""
        form, named = candidate.form, 2
        if not isinstance(form, Relation):
            named = sum(self._shapes[position].feature.categorical for position, _ in form)
        plainness = 1 / (SOLID + _risk(candidate)) / self.length(candidate) ** 3
        return NAMED**named * plainness * math.sqrt(gain)

    def _words(self, sides: Sides) -> tuple[int, int]:
        """The sums of `Shapes.words`."""
        words = cuts = 0
        for side in sides:
            if not (own := self._side_words.get(side)):
                own = self._side_words[side] = self._shapes[side[0]].words(flags_of(side))
            words, cuts = words + own[0], cuts + own[1]
        return words, cuts


def _risk(candidate: Candidate) -> float:
    return BASE_RISK + DOUBT * 0.5 ** (candidate.margin / HALF_DOUBT) + candidate.risk
