"""From many true candidates to the few worth reading.

Rules are taken greedily by strength: the corruptions that a rule newly catches, for the real rows
it puts at risk and the words it takes. One that repeats others gains nothing and is left out.
"""

import heapq
from typing import NamedTuple

import numpy as np

from domcon_app.common.progress import Progress, part
from domcon_app.data.bins import bin_count
from domcon_app.data.schema import Schema
from domcon_app.theory.learners.cells import literal_of
from domcon_app.theory.learners.short.boxes import BoxSearch
from domcon_app.theory.learners.short.candidate import Candidate
from domcon_app.theory.learners.short.corruptions import Caught, Corruptions, Uncaught
from domcon_app.theory.learners.short.counts import Counts, Side, flags_of
from domcon_app.theory.learners.short.relations import find_relations
from domcon_app.theory.rule import Box, Relation, Rule

# Even a rule with solid walls is sometimes wrong.
BASE_RISK = 0.2
# A near-rule with more risk than this is the thin end of a tail, and no rule with exceptions.
NEAR_RISK = 0.2
# The shortest rule must newly catch this much, where 1 is all corruptions of one feature.
LEAST_GAIN = 0.005
TRIPLE_LENGTH = 1.5
WORD_LENGTH = 0.05


class Choice(NamedTuple):
    rule: Rule
    near: bool
    strength: float
    appeal: float
    """Its strength had it been chosen first, with shortness counting for more."""


def choose(
    schema: Schema,
    rows: np.ndarray,
    features: int,
    with_near: bool,
    rng: np.random.Generator,
    progress: Progress,
) -> list[Choice]:
    """The rules over one group of features. `features` counts those of the whole table."""
    search = BoxSearch(Counts(schema, rows, part(progress, 0, 0.15)), features)
    relations = find_relations(schema, rows, features, part(progress, 0.15, 0.25))
    cover = _Cover(schema, search, Corruptions(schema, rows, rng))
    # The general before the particular: a relation says what would take a staircase of boxes.
    exact = [relation for relation in relations if not relation.exceptions]
    cover.take(exact, part(progress, 0.25, 0.25))
    cover.drop_implied()
    cover.take(search.pairs(part(progress, 0.25, 0.3)), part(progress, 0.3, 0.4))
    triples = search.triples(part(progress, 0.4, 0.7))
    after_pairs = cover.uncaught.copy()
    cover.take(triples, part(progress, 0.7, 0.9))
    if with_near:
        cover.uncaught = after_pairs
        near = [relation for relation in relations if relation.exceptions]
        cover.take(near, part(progress, 0.9, 0.9))
        cover.take(search.near_pairs(part(progress, 0.9, 0.95)), part(progress, 0.95, 1))
    return [choice for choice, _ in cover.taken]


class _Cover:
    """A lazy greedy cover of the corruptions. A gain only falls as rules are taken, so a candidate
    that still leads once its gain is brought up to date is the best."""

    def __init__(self, schema: Schema, search: BoxSearch, corruptions: Corruptions) -> None:
        self._schema, self._search, self._corruptions = schema, search, corruptions
        self._words: dict[Side, int] = {}
        self._all = Uncaught(len(schema))
        self.uncaught = self._all.copy()
        self.taken: list[tuple[Choice, Caught]] = []

    def take(self, candidates: list[Candidate], progress: Progress) -> None:
        heap = [(-np.inf, number, False) for number in range(len(candidates))]
        turns = 0
        while heap:
            if not (turns := turns + 1) % 200:
                progress(1 - len(heap) / len(candidates), "Choosing rules")
            _, number, finished = heapq.heappop(heap)
            candidate = candidates[number]
            if candidate.exceptions and candidate.risk > NEAR_RISK:
                continue
            caught = self._corruptions.caught_by(candidate.form)
            gain, length = self.uncaught.gain(caught), self._length(candidate)
            cost = (BASE_RISK + candidate.risk) * length
            if gain < LEAST_GAIN * length**2:
                continue
            if heap and gain / cost < -heap[0][0]:
                heapq.heappush(heap, (-gain / cost, number, finished))
            elif not finished and not isinstance(candidate.form, Relation):
                # Finishing is dear, so it waits until the candidate could win.
                candidates[number] = self._search.finished(candidate.form, candidate.exceptions)
                heapq.heappush(heap, (-np.inf, number, True))
            else:
                self.uncaught.remove(caught)
                appeal = self._all.gain(caught) / cost / length**2
                near = candidate.exceptions > 0
                self.taken.append((Choice(self._rule(candidate), near, gain / cost, appeal), caught))

    def drop_implied(self) -> None:
        """Drop the rules that catch nothing beyond the others, as `a <= c` beside `a <= b <= c`."""
        for one in list(self.taken):
            rest = self._all.copy()
            for other in self.taken:
                if other is not one:
                    rest.remove(other[1])
            if not rest.gain(one[1]):
                self.taken.remove(one)

    def _rule(self, candidate: Candidate) -> Rule:
        if isinstance(candidate.form, Relation):
            return candidate.form
        features = self._schema.features
        return Box(tuple(literal_of(features[s[0]], np.flatnonzero(flags_of(s))) for s in candidate.form))

    def _length(self, candidate: Candidate) -> float:
        """1 for the shortest sentence there is, and more for a longer one."""
        form = candidate.form
        if isinstance(form, Relation):
            return TRIPLE_LENGTH if form.op == "<=" and len(form.terms) > 2 else 1.0
        extra = sum(self._extra_words(side) for side in form)
        return (1 + WORD_LENGTH * extra) * (TRIPLE_LENGTH if len(form) > 2 else 1)

    def _extra_words(self, side: Side) -> int:
        if side not in self._words:
            feature, flags = self._schema.features[side[0]], flags_of(side)
            bins = bin_count(feature)
            inside = int(flags[:bins].sum())
            named = min(inside, bins - inside)
            if named > 1 and not feature.categorical:
                named = int(np.diff(flags[:bins]).sum())
            self._words[side] = max(0, named + int(flags[bins:].sum()) - 1)
        return self._words[side]
