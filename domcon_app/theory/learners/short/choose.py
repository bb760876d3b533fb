"""From many true candidates to the few that an expert should read.

This is a greedy set cover. A corruption is a real row with one cell replaced. A rule's gain is the
corruptions that it catches and no rule taken before it does, and its strength is that gain over its
cost. The strongest rule is taken next, so one that repeats others gains nothing and is left out.
"""

import heapq
import math
from copy import deepcopy
from functools import cache

import numpy as np

from domcon_app.common.progress import Progress, part
from domcon_app.data.dataset import Dataset
from domcon_app.theory.learners.cells import literal_of
from domcon_app.theory.learners.grades import GradeReason, law_evidence
from domcon_app.theory.learners.short.boxes import BoxSearch
from domcon_app.theory.learners.short.candidate import Candidate, RuleChoice
from domcon_app.theory.learners.short.chains import Chains
from domcon_app.theory.learners.short.corruptions import Corruptions, Uncaught
from domcon_app.theory.learners.short.costs import RuleCosts
from domcon_app.theory.learners.short.counts import Counts, flags_of
from domcon_app.theory.learners.short.known_formulas import KnownFormulas
from domcon_app.theory.learners.short.laws import plain_laws, relation_reason, without_shortcuts
from domcon_app.theory.learners.short.mappings import mappings
from domcon_app.theory.learners.short.relations import find_relations
from domcon_app.theory.learners.tuning import TUNING
from domcon_app.theory.rule import Box, Relation, Rule
from domcon_app.theory.theory import LearnSettings

# Added to a law's strength, so that the budget drops every habit before it touches a law.
LAW_STRENGTH = 1e6


def choose(
    data: Dataset,
    strata: np.ndarray,
    features: int,
    known: KnownFormulas,
    settings: LearnSettings,
    progress: Progress,
) -> list[RuleChoice]:
    """The rules over one group of features. `features` counts those of the whole table."""
    schema, rows = data.schema, data.rows
    search = BoxSearch(Counts(schema, rows, strata, part(progress, 0, 0.1)), features)
    relations = find_relations(schema, rows, features, known.implied, part(progress, 0.1, 0.25))
    corruptions = Corruptions(schema, rows, settings.seed, part(progress, 0.25, 0.3))
    cover, meanwhile = _GreedyCover(search, corruptions, known), part(progress, 0.3, 0.3)
    cover.reasons = {one.form: relation_reason(one, data, strata) for one in relations}
    exact = [one for one in relations if not one.exceptions]
    mapped = cover.beyond_formulas(mappings(search))
    # Laws come first, so that no habit stands in for one. Among both, relations lead, since one of
    # them says what would take many boxes.
    cover.take([one for one in exact if cover.reasons[one.form].law], meanwhile)
    cover.take_mappings(
        [m for m in mapped if m.margin >= TUNING.mapping_margin], GradeReason.MAPPING
    )
    cover.take_laws(cover.beyond_formulas(plain_laws(search)), meanwhile)
    cover.take(exact, meanwhile)
    cover.take_mappings(mapped, GradeReason.WEAK)
    pairs = cover.beyond_formulas(search.pairs(part(progress, 0.3, 0.35)))
    cover.take(pairs, part(progress, 0.35, 0.45))
    cover.take_plain(pairs, part(progress, 0.45, 0.5))
    after_pairs = deepcopy(cover.uncaught)
    triples = search.triples(part(progress, 0.5, 0.75))
    cover.take(cover.beyond_formulas(triples), part(progress, 0.75, 0.9))
    if settings.near_rules:
        cover.uncaught = after_pairs
        cover.take([one for one in relations if one.exceptions], part(progress, 0.9, 0.9))
        near = search.near_pairs(part(progress, 0.9, 0.95))
        cover.take(cover.beyond_formulas(near), part(progress, 0.95, 1))
    return without_shortcuts(cover.taken, schema)


class _GreedyCover:
    def __init__(self, search: BoxSearch, corruptions: Corruptions, known: KnownFormulas) -> None:
        self._search, self._corruptions = search, corruptions
        self._costs = RuleCosts(search.shapes)
        self._least_gain = min(TUNING.most_asked, TUNING.least_gain * len(search.shapes))
        self._chains = Chains(search.counts)
        self._all = Uncaught(len(search.shapes))
        self._names, self._known = search.counts.schema.names, known
        self.uncaught = Uncaught(len(search.shapes))
        # A formula catches every change to the feature that it works out.
        derived = [p for p, name in enumerate(self._names) if name in known.exactly_derived]
        self.uncaught.remove([(position, -1) for position in derived])
        self.taken: list[RuleChoice] = []
        self.reasons: dict[object, GradeReason] = {}
        """Of the relations."""
        for formula in known.formulas:
            if set(formula.features) <= set(self._names) and not formula.when:
                self._chains.tie(formula.features)

    def take(self, candidates: list[Candidate], progress: Progress) -> None:
        """A lazy greedy cover of the corruptions. A gain only falls as rules are taken, so a
        candidate that still leads once its gain is brought up to date is the best."""
        candidates = [
            one for one in candidates if not one.exceptions or one.risk <= TUNING.firm_risk
        ]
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

    def take_mappings(self, candidates: list[Candidate], reason: GradeReason) -> None:
        """Take, however little they catch, all that do not follow from the others."""
        for candidate in sorted(candidates, key=lambda one: -one.margin):
            if self._chains.still_allowed(candidate.sides, math.inf):
                self._add(candidate, TUNING.mapping_gain / self._costs.cost(candidate), reason)

    def take_laws(self, laws: list[Candidate], progress: Progress) -> None:
        """Take all that do not follow from the others. Those on raw features go first."""
        derived = {p for p, name in enumerate(self._names) if name in self._known.derived}
        for law in sorted(laws, key=lambda law: any(side[0] in derived for side in law.sides)):
            progress(0, "Choosing rules")
            least = min(law.margin / 2, law_evidence(self._search.counts.rows))
            if self._chains.still_allowed(law.sides, least, TUNING.law_chain_steps) >= least:
                self._add(law, self._gain(law) / self._costs.cost(law), GradeReason.PLAIN)

    def take_plain(self, pairs: list[Candidate], progress: Progress) -> None:
        """Take plain, firm pairs that do not follow from the rules taken, even with no gain.

        Gains count changes to one cell, and a forger can change two. At most one a feature.
        """
        room, least = len(self._search.shapes), self._search.needed(2)
        plain = [one for one in pairs if one.risk <= TUNING.firm_risk and self._costs.plain(one)]
        for number, candidate in enumerate(sorted(plain, key=lambda one: -one.margin)):
            progress(number / len(plain), "Choosing rules")
            if room and (allowed := self._chains.still_allowed(candidate.sides, least)) >= least:
                wider = self._finished(candidate)
                if wider.risk <= TUNING.firm_risk:
                    candidate = wider if self._costs.plain(wider) else candidate
                    gain = allowed / self._search.counts.rows
                    self._add(candidate, gain / self._costs.cost(candidate))
                    room -= 1

    def beyond_formulas(self, boxes: list[Candidate]) -> list[Candidate]:
        """Without those that only trace a formula. A formula passes any gap, so a box about gaps
        does not."""
        shapes = self._search.shapes

        @cache
        def tied(*positions: int) -> bool:
            return self._known.tied([self._names[position] for position in positions])

        return [
            box
            for box in boxes
            if not tied(*[position for position, _ in box.sides])
            or not all(any(flags[: shapes[position].bins]) for position, flags in box.sides)
        ]

    def _add(
        self, candidate: Candidate, strength: float, reason: GradeReason | None = None
    ) -> None:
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
        appeal = self._costs.appeal(candidate, self._all.gain(caught))
        reason = reason or self._reason(candidate)
        strength += LAW_STRENGTH * reason.law
        self.taken.append(RuleChoice(rule, candidate.exceptions > 0, reason, strength, appeal))

    def _reason(self, candidate: Candidate) -> GradeReason:
        """For a rule of the greedy cover. A box that is a law was taken before it."""
        form = candidate.form
        if candidate.exceptions:
            plain = self.reasons[form].law if form in self.reasons else self._costs.plain(candidate)
            sure = plain and candidate.margin >= TUNING.exception_margin * candidate.exceptions
            return GradeReason.NEAR if sure else GradeReason.EXCEPTIONS
        if isinstance(form, Relation):
            return self.reasons[form]
        values, cuts = self._costs.words(form)
        if cuts or len(form) > 2:
            return GradeReason.FITTED if cuts else GradeReason.TRIPLE
        return GradeReason.LIST if values > 1 else GradeReason.WEAK

    def _strength(self, candidate: Candidate) -> float:
        """0 if it now catches too little for its length and its risk."""
        gain = self._gain(candidate)
        if gain < self._least_gain:
            return 0.0
        at_risk = max(0, candidate.risk - TUNING.firm_risk) / self._search.counts.rows
        least = self._least_gain + TUNING.risk_price * at_risk
        if gain < least * self._costs.length(candidate) ** 2:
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
