"""From many true candidates to the few worth reading.

This is a greedy set cover. A corruption is a real row with one cell replaced. A rule's gain is the
corruptions that it catches and no rule taken before it does, and its strength is that gain over its
cost. The strongest rule is taken next, so one that repeats others gains nothing and is left out.
"""

import heapq
import math
from typing import NamedTuple

import numpy as np

from domcon_app.common.progress import Progress, part
from domcon_app.data.dataset import Dataset
from domcon_app.theory.learners.cells import literal_of
from domcon_app.theory.learners.short.boxes import BoxSearch
from domcon_app.theory.learners.short.candidate import Candidate
from domcon_app.theory.learners.short.chains import Chains
from domcon_app.theory.learners.short.corruptions import Corruptions, Uncaught
from domcon_app.theory.learners.short.costs import RuleCosts
from domcon_app.theory.learners.short.counts import Counts, flags_of
from domcon_app.theory.learners.short.mappings import mappings
from domcon_app.theory.learners.short.relations import find_relations
from domcon_app.theory.learners.short.shadows import Shadows
from domcon_app.theory.learners.tuning import TUNING
from domcon_app.theory.rule import Box, Relation, Rule
from domcon_app.theory.theory import LearnSettings

# The margin of significance for each exception, past which exceptions look like mistakes.
OVERWHELMING = 500
# The exact part of a near-rule is an awkward sentence, so it must catch this much.
LEAST_CORE_GAIN = 0.05


class RuleChoice(NamedTuple):
    rule: Rule
    near: bool
    strength: float
    appeal: float
    """How early a reader should meet it."""


def choose(
    data: Dataset, features: int, shadows: Shadows, settings: LearnSettings, progress: Progress
) -> list[RuleChoice]:
    """The rules over one group of features. `features` counts those of the whole table."""
    schema, rows = data.schema, data.rows
    search = BoxSearch(Counts(schema, rows, part(progress, 0, 0.1)), features)
    relations = find_relations(schema, rows, features, part(progress, 0.1, 0.25))
    cover = _GreedyCover(
        search, Corruptions(schema, rows, settings.seed, part(progress, 0.25, 0.3)), shadows
    )
    # Relations come first, since one of them says what would take many boxes.
    exact = [one for one in relations if not one.exceptions]
    cover.take(exact, part(progress, 0.3, 0.3))
    cover.take_mappings(mappings(search))
    pairs = search.pairs(part(progress, 0.3, 0.35))
    cover.take(pairs, part(progress, 0.35, 0.45))
    cover.take_plain(pairs, part(progress, 0.45, 0.5))
    after_pairs = cover.uncaught.copy()
    cover.take(search.triples(part(progress, 0.5, 0.75)), part(progress, 0.75, 0.9))
    near = search.near_pairs(part(progress, 0.9, 0.95))
    cover.take_cores(near)
    if settings.near_rules:
        cover.uncaught = after_pairs
        cover.take([one for one in relations if one.exceptions], part(progress, 0.95, 0.95))
        cover.take(near, part(progress, 0.95, 1))
    return cover.taken


class _GreedyCover:
    def __init__(self, search: BoxSearch, corruptions: Corruptions, shadows: Shadows) -> None:
        self._search, self._corruptions = search, corruptions
        self._costs = RuleCosts(search.shapes)
        self._chains = Chains(search.counts)
        self._all = Uncaught(len(search.shapes))
        self._names, self._shadows = search.counts.schema.names, shadows
        self.uncaught = self._all.copy()
        # A formula catches every change to the feature that it works out.
        self.uncaught.remove([(p, -1) for p, n in enumerate(self._names) if n in shadows.derived])
        self.taken: list[RuleChoice] = []

    def take(self, candidates: list[Candidate], progress: Progress) -> None:
        """A lazy greedy cover of the corruptions. A gain only falls as rules are taken, so a
        candidate that still leads once its gain is brought up to date is the best."""
        candidates = [
            one for one in candidates if not one.exceptions or one.risk <= TUNING.firm_risk
        ]
        candidates = self._beyond_formulas(candidates)
        heap = []
        for number, candidate in enumerate(candidates):
            if not number % 200:
                progress(number / len(candidates) / 2, "Choosing rules")
            if strength := self._strength(candidate):
                heap.append((-strength, number, False))
        heapq.heapify(heap)
        turns, most = 0, len(heap)
        while heap:
            if not (turns := turns + 1) % 100:
                progress(1 - len(heap) / most / 2, "Choosing rules")
            _, number, finished = heapq.heappop(heap)
            candidate = candidates[number]
            if not (strength := self._strength(candidate)):
                continue
            if heap and strength < -heap[0][0]:
                heapq.heappush(heap, (-strength, number, finished))
            elif not finished and not isinstance(candidate.form, Relation):
                # Widening a box is slow, so only one that leads is widened. It is then rated again.
                candidates[number] = self._finished(candidate)
                heapq.heappush(heap, (-math.inf, number, True))
            elif self._stands(candidate):
                self._add(candidate, strength)

    def take_mappings(self, candidates: list[Candidate]) -> None:
        """Take, however little they catch, all that do not follow from the others."""
        for candidate in sorted(self._beyond_formulas(candidates), key=lambda one: -one.margin):
            if self._chains.still_allowed(candidate.sides, math.inf):
                self._add(candidate, TUNING.mapping_gain / self._costs.cost(candidate))

    def take_plain(self, pairs: list[Candidate], progress: Progress) -> None:
        """Take plain, firm pairs that do not follow from the rules taken, even with no gain.

        Gains count changes to one cell, and a forger can change two. At most one a feature.
        """
        room, least = len(self._search.shapes), self._search.needed(2)
        plain = [
            one
            for one in self._beyond_formulas(pairs)
            if one.risk <= TUNING.firm_risk and self._costs.plain(one)
        ]
        for number, candidate in enumerate(sorted(plain, key=lambda one: -one.margin)):
            progress(number / len(plain), "Choosing rules")
            if room and (allowed := self._chains.still_allowed(candidate.sides, least)) >= least:
                wider = self._finished(candidate)
                if wider.risk <= TUNING.firm_risk:
                    candidate = wider if self._costs.plain(wider) else candidate
                    self._add(
                        candidate, allowed / self._search.counts.rows / self._costs.cost(candidate)
                    )
                    room -= 1

    def take_cores(self, near: list[Candidate]) -> None:
        """Take the exact part of each overwhelming near-rule: one mistyped row should not leave a
        plain law wholly unguarded."""
        near = [one for one in near if one.margin >= OVERWHELMING * one.exceptions]
        for candidate in sorted(near, key=lambda one: -one.margin / one.exceptions):
            if candidate.risk <= TUNING.firm_risk and self._gain(candidate) >= LEAST_CORE_GAIN:
                core = self._search.core(candidate)
                if core and (gain := self._gain(core)) >= LEAST_CORE_GAIN:
                    self._add(core, gain / self._costs.cost(core), awkward=True)

    def _beyond_formulas(self, candidates: list[Candidate]) -> list[Candidate]:
        if not self._shadows.derived:
            return candidates
        return [
            one
            for one in candidates
            if not (
                self._shadows.implied(one.form)
                if isinstance(one.form, Relation)
                else self._shadows.tied(tuple(self._names[side[0]] for side in one.form))
            )
        ]

    def _add(self, candidate: Candidate, strength: float, awkward: bool = False) -> None:
        form, features = candidate.form, self._search.counts.schema.features
        caught = self._corruptions.caught_by(form)
        self.uncaught.remove(caught)
        if not candidate.exceptions:
            self._chains.add(form)
        rule: Rule = (
            form
            if isinstance(form, Relation)
            else Box(tuple(literal_of(features[s[0]], np.flatnonzero(flags_of(s))) for s in form))
        )
        appeal = 0.0 if awkward else self._costs.appeal(candidate, self._all.gain(caught))
        self.taken.append(RuleChoice(rule, candidate.exceptions > 0, strength, appeal))

    def _strength(self, candidate: Candidate) -> float:
        """0 if it now catches too little to be worth its words and its risk."""
        gain = self._gain(candidate)
        least = (
            TUNING.least_gain
            + TUNING.risk_price
            * max(0, candidate.risk - TUNING.firm_risk)
            / self._search.counts.rows
        )
        if gain < least or gain < least * self._costs.length(candidate) ** 2:
            return 0.0
        return gain / self._costs.cost(candidate)

    def _gain(self, candidate: Candidate) -> float:
        return self.uncaught.gain(self._corruptions.caught_by(candidate.form))

    def _stands(self, candidate: Candidate) -> bool:
        """A near-rule needs firm borders, and a pair with cuts needs evidence of its own."""
        form = candidate.form
        if candidate.exceptions:
            return candidate.risk <= TUNING.firm_risk
        if isinstance(form, Relation) or len(form) > 2 or self._costs.plain(candidate):
            return True
        return not self._chains.owes_to_others(form, self._search.needed(2))

    def _finished(self, candidate: Candidate) -> Candidate:
        sides, risk = self._search.finished(candidate.sides, candidate.exceptions)
        return candidate._replace(form=sides, risk=risk)
