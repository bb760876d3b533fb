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
from domcon_app.theory.learners.short.consequences import Consequences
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
    cover, no_advance = _GreedyCover(search, corruptions, known), part(progress, 0.3, 0.3)
    cover.relation_reasons = {one.form: relation_reason(one, data, strata) for one in relations}
    exact = [one for one in relations if not one.exceptions]
    mapping_boxes = cover.beyond_formulas(mappings(search))
    # Laws are taken before habits, so that no habit makes a law redundant. Within each, relations
    # come first, since one of them says what would take many boxes.
    cover.take([one for one in exact if cover.relation_reasons[one.form].law], no_advance)
    cover.take_mappings(
        [m for m in mapping_boxes if m.margin >= TUNING.mapping_margin], GradeReason.MAPPING
    )
    cover.take_laws(cover.beyond_formulas(plain_laws(search)), no_advance)
    cover.take(exact, no_advance)
    cover.take_mappings(mapping_boxes, GradeReason.WEAK)
    pairs = cover.beyond_formulas(search.pairs(part(progress, 0.3, 0.35)))
    cover.take(pairs, part(progress, 0.35, 0.45))
    cover.take_plain_pairs(pairs, part(progress, 0.45, 0.5))
    after_pairs = deepcopy(cover.uncaught)
    triples = search.triples(part(progress, 0.5, 0.75))
    cover.take(cover.beyond_formulas(triples), part(progress, 0.75, 0.9))
    if settings.near_rules:
        # Triples do not count against a near-rule's gain.
        cover.uncaught = after_pairs
        cover.take([one for one in relations if one.exceptions], part(progress, 0.9, 0.9))
        near = search.near_pairs(part(progress, 0.9, 0.95))
        cover.take(cover.beyond_formulas(near), part(progress, 0.95, 1))
    return without_shortcuts(cover.taken, schema)


class _GreedyCover:
    def __init__(self, search: BoxSearch, corruptions: Corruptions, known: KnownFormulas) -> None:
        self._search, self._corruptions = search, corruptions
        self._costs = RuleCosts(search.shapes)
        self._least_gain = min(TUNING.least_gain_cap, TUNING.least_gain * len(search.shapes))
        self._consequences = Consequences(search.counts)
        self._all_corruptions = Uncaught(len(search.shapes))
        self._names, self._known = search.counts.schema.names, known
        self.uncaught = Uncaught(len(search.shapes))
        # A formula catches every change to the feature that it works out.
        derived = [p for p, name in enumerate(self._names) if name in known.exactly_derived]
        self.uncaught.remove([(position, -1) for position in derived])
        self.taken: list[RuleChoice] = []
        self.relation_reasons: dict[object, GradeReason] = {}
        """Why each candidate relation is a law or a habit."""
        for formula in known.formulas:
            if set(formula.features) <= set(self._names) and not formula.when:
                self._consequences.add_arithmetic(formula.features)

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
            _, number, widened = heapq.heappop(heap)
            candidate = candidates[number]
            if not (strength := self._strength(candidate)):
                continue
            if heap and strength < -heap[0][0]:
                heapq.heappush(heap, (-strength, number, widened))
            elif not widened and not isinstance(candidate.form, Relation):
                # Widening a box is slow, so only one that leads is widened. It is then rated again.
                candidates[number] = self._widened(candidate)
                heapq.heappush(heap, (-math.inf, number, True))
            elif self._acceptable(candidate):
                self._add(candidate, strength)

    def take_mappings(self, candidates: list[Candidate], reason: GradeReason) -> None:
        """Take every mapping that does not follow from the rules taken, however little it gains."""
        for candidate in sorted(candidates, key=lambda one: -one.margin):
            if self._consequences.still_allowed(candidate.sides, math.inf):
                self._add(candidate, TUNING.mapping_gain / self._costs.cost(candidate), reason)

    def take_laws(self, laws: list[Candidate], progress: Progress) -> None:
        """Take every law that the rules taken do not imply, those on derived features last."""
        derived = {p for p, name in enumerate(self._names) if name in self._known.derived}
        for law in sorted(laws, key=lambda law: any(side[0] in derived for side in law.sides)):
            progress(0, "Choosing rules")
            least = min(law.margin / 2, law_evidence(self._search.counts.rows))
            if self._consequences.still_allowed(law.sides, least, TUNING.law_chain_steps) >= least:
                self._add(law, self._gain(law) / self._costs.cost(law), GradeReason.PLAIN)

    def take_plain_pairs(self, pairs: list[Candidate], progress: Progress) -> None:
        """Take plain, firm pairs that do not follow from the rules taken, even with no gain.

        A gain counts only changes to one cell, but a forger can change two. No more pairs are
        taken than there are features.
        """
        slots, least = len(self._search.shapes), self._search.required_surprise(2)
        plain = [one for one in pairs if one.risk <= TUNING.firm_risk and self._costs.plain(one)]
        for number, candidate in enumerate(sorted(plain, key=lambda one: -one.margin)):
            progress(number / len(plain), "Choosing rules")
            if not slots:
                continue
            if (allowed := self._consequences.still_allowed(candidate.sides, least)) >= least:
                wider = self._widened(candidate)
                if wider.risk <= TUNING.firm_risk:
                    candidate = wider if self._costs.plain(wider) else candidate
                    gain = allowed / self._search.counts.rows
                    self._add(candidate, gain / self._costs.cost(candidate))
                    slots -= 1

    def beyond_formulas(self, boxes: list[Candidate]) -> list[Candidate]:
        """Without the boxes that only approximate a formula. A box about missing values is kept,
        since a formula says nothing of those."""
        shapes = self._search.shapes

        @cache
        def share_a_source(*positions: int) -> bool:
            return self._known.share_a_source([self._names[position] for position in positions])

        return [
            box
            for box in boxes
            if not share_a_source(*[position for position, _ in box.sides])
            or not all(any(flags[: shapes[position].bins]) for position, flags in box.sides)
        ]

    def _add(
        self, candidate: Candidate, strength: float, reason: GradeReason | None = None
    ) -> None:
        form, features = candidate.form, self._search.counts.schema.features
        caught = self._corruptions.caught_by(form)
        self.uncaught.remove(caught)
        if not candidate.exceptions:
            self._consequences.add(form)
        rule: Rule = (
            form
            if isinstance(form, Relation)
            else Box(tuple(literal_of(features[s[0]], np.flatnonzero(flags_of(s))) for s in form))
        )
        priority = self._costs.priority(candidate, self._all_corruptions.gain(caught))
        reason = reason or self._reason(candidate)
        strength += LAW_STRENGTH * reason.law
        self.taken.append(RuleChoice(rule, candidate.exceptions > 0, reason, strength, priority))

    def _reason(self, candidate: Candidate) -> GradeReason:
        """The grade of a rule that `take` or `take_plain_pairs` chose. Exact boxes that are laws
        come from `take_laws` and `take_mappings` instead."""
        form = candidate.form
        if candidate.exceptions:
            reason = self.relation_reasons.get(form)
            plain = reason.law if reason else self._costs.plain(candidate)
            sure = plain and candidate.margin >= TUNING.exception_margin * candidate.exceptions
            return GradeReason.NEAR if sure else GradeReason.EXCEPTIONS
        if isinstance(form, Relation):
            return self.relation_reasons[form]
        values, cuts = self._costs.words(form)
        if cuts or len(form) > 2:
            return GradeReason.FITTED if cuts else GradeReason.TRIPLE
        return GradeReason.LIST if values > 1 else GradeReason.WEAK

    def _strength(self, candidate: Candidate) -> float:
        """Its gain over its cost; 0 if the gain is now too small for its length and its risk."""
        gain = self._gain(candidate)
        if gain < self._least_gain:
            return 0.0
        share_at_risk = max(0, candidate.risk - TUNING.firm_risk) / self._search.counts.rows
        least = self._least_gain + TUNING.risk_price * share_at_risk
        if gain < least * self._costs.length(candidate) ** 2:
            return 0.0
        return gain / self._costs.cost(candidate)

    def _gain(self, candidate: Candidate) -> float:
        return self.uncaught.gain(self._corruptions.caught_by(candidate.form))

    def _acceptable(self, candidate: Candidate) -> bool:
        """A near-rule must be firm. A pair with cuts must be significant beyond the rules taken."""
        form = candidate.form
        if candidate.exceptions:
            return candidate.risk <= TUNING.firm_risk
        if isinstance(form, Relation) or len(form) > 2 or self._costs.plain(candidate):
            return True
        least = self._search.required_surprise(2)
        return not self._consequences.significant_only_by_overlap(form, least)

    def _widened(self, candidate: Candidate) -> Candidate:
        sides, risk = self._search.widened(candidate.sides, candidate.exceptions)
        return candidate._replace(form=sides, risk=risk)
