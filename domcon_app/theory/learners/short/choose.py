"""From many true candidates to the few worth reading.

Rules are taken greedily by strength: the corruptions that a rule newly catches, for the real rows
it puts at risk and the words it takes. One that repeats others gains nothing and is left out.
"""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from domcon_app.common.progress import Progress, part
from domcon_app.data.bins import bin_count
from domcon_app.data.schema import Schema
from domcon_app.theory.learners.cells import literal_of
from domcon_app.theory.learners.short.boxes import BoxSearch, Candidate
from domcon_app.theory.learners.short.corruptions import Caught, Corruptions, Uncaught
from domcon_app.theory.learners.short.counts import Counts, Side, flags_of
from domcon_app.theory.learners.short.relations import Found, find_relations
from domcon_app.theory.rule import Box, Rule

# Even a rule with solid walls is sometimes wrong.
BASE_RISK = 0.2
# A rule must newly catch this much, where 1 is all corruptions of one feature.
LEAST_GAIN = 0.02
TRIPLE_COST = 1.5
WORD_COST = 0.05


class Choice(NamedTuple):
    rule: Rule
    strength: float
    near: bool
    risk: float
    appeal: float
    """Its strength had it been chosen first, with plainness counting for more."""


def choose(
    schema: Schema,
    rows: np.ndarray,
    features: int,
    near_rules: int,
    rng: np.random.Generator,
    progress: Progress,
) -> list[Choice]:
    """The rules over one group of features. `features` counts those of the whole table."""
    search = BoxSearch(Counts(schema, rows, part(progress, 0, 0.2)), features)
    relations = find_relations(schema, rows, features, part(progress, 0.2, 0.3))
    boxes = search.pairs(part(progress, 0.3, 0.35)) + search.triples(part(progress, 0.35, 0.6))
    chooser = _Chooser(schema, search, Corruptions(schema, rows, rng))
    # Relations go first: one of them says what would take a staircase of boxes.
    chosen = chooser.relations([found for found in relations if not found.exceptions])
    chosen += chooser.boxes(boxes, part(progress, 0.6, 0.9))
    if near_rules:
        chooser.uncaught = Uncaught(len(schema))
        chosen += chooser.relations([found for found in relations if found.exceptions])
        near = search.near_pairs(part(progress, 0.9, 0.95))
        chosen += chooser.boxes(near, part(progress, 0.95, 1))
    return chosen


class _Chooser:
    def __init__(self, schema: Schema, search: BoxSearch, corruptions: Corruptions) -> None:
        self.schema, self.search, self.corruptions = schema, search, corruptions
        self.uncaught, self._all = Uncaught(len(schema)), Uncaught(len(schema))
        self._words: dict[Side, int] = {}

    def relations(self, found: list[Found]) -> list[Choice]:
        caught = [self.corruptions.by_relation(one.relation) for one in found]
        costs = [BASE_RISK + one.risk for one in found]
        heap = [(-self.uncaught.gain(caught[n]) / costs[n], n) for n in range(len(found))]
        heapq.heapify(heap)
        taken = {}
        before = Uncaught(len(self.schema))
        while heap:
            number = heapq.heappop(heap)[1]
            if (gain := before.gain(caught[number])) < LEAST_GAIN:
                continue
            if heap and gain / costs[number] < -heap[0][0]:
                heapq.heappush(heap, (-gain / costs[number], number))
            else:
                taken[number] = gain / costs[number]
                before.remove(caught[number])
        for number in list(taken):
            others = Uncaught(len(self.schema))
            for other in taken.keys() - {number}:
                others.remove(caught[other])
            if not others.gain(caught[number]):
                del taken[number]
        for number in taken:
            self.uncaught.remove(caught[number])
        return [
            Choice(
                found[n].relation,
                strength,
                found[n].exceptions > 0,
                found[n].risk,
                self._all.gain(caught[n]) / costs[n],
            )
            for n, strength in taken.items()
        ]

    def boxes(self, candidates: list[Candidate], progress: Progress) -> Iterator[Choice]:
        heap = []
        for number, candidate in enumerate(candidates):
            if not number % 1000:
                progress(0, "Choosing rules")
            gain = self.uncaught.gain(self.corruptions.by_box(candidate.sides))
            if gain >= LEAST_GAIN:
                heap.append((-gain / self._cost(candidate), number, False))
        heapq.heapify(heap)
        total = len(heap)
        while heap:
            _, number, whole = heapq.heappop(heap)
            candidate = candidates[number]
            caught = self.corruptions.by_box(candidate.sides)
            gain = self.uncaught.gain(caught)
            if gain < LEAST_GAIN * self._length(candidate):
                continue
            strength = gain / self._cost(candidate)
            if heap and strength < -heap[0][0]:
                heapq.heappush(heap, (-strength, number, whole))
            elif not whole:
                # Widening is dear, so it waits until the candidate could win.
                progress(1 - len(heap) / total, "Choosing rules")
                candidates[number] = self.search.widened(candidate)
                heapq.heappush(heap, (-np.inf, number, True))
            else:
                self.uncaught.remove(caught)
                sides = (
                    literal_of(self.schema.features[s[0]], np.flatnonzero(flags_of(s)))
                    for s in candidate.sides
                )
                appeal = (
                    self._all.gain(caught) / self._cost(candidate) / self._length(candidate) ** 2
                )
                yield Choice(
                    Box(tuple(sides)), strength, candidate.exceptions > 0, candidate.risk, appeal
                )

    def _cost(self, candidate: Candidate) -> float:
        return (BASE_RISK + candidate.risk) * self._length(candidate)

    def _length(self, candidate: Candidate) -> float:
        """1 for the shortest sentence there is, and more for a longer one."""
        extra = sum(self._extra_words(side) for side in candidate.sides)
        return (1 + WORD_COST * extra) * (TRIPLE_COST if len(candidate.sides) > 2 else 1)

    def _extra_words(self, side: Side) -> int:
        if side not in self._words:
            feature, flags = self.schema.features[side[0]], flags_of(side)
            bins = bin_count(feature)
            inside = int(flags[:bins].sum())
            if feature.categorical:
                named = min(inside, bins - inside)
            else:
                named = 1 if min(inside, bins - inside) == 1 else int(np.diff(flags[:bins]).sum())
            self._words[side] = max(0, named + int(flags[bins:].sum()) - 1)
        return self._words[side]
