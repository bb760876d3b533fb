"""Looking for a record that breaks one rule of a set and keeps others."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from domcon_app.common.progress import Progress
from domcon_app.data.schema import Schema
from domcon_app.theory.grid import Grid
from domcon_app.theory.premise import split_box
from domcon_app.theory.reach import Reach
from domcon_app.theory.rule import Box, Categories, Relation, Rule, sides_of
from domcon_app.theory.solve.conflict import NODES, Question
from domcon_app.theory.solve.search import Rules, SearchResult
from domcon_app.theory.solve.stretches import anchor

UNSEEN_CATEGORY = "(a category never seen)"


def with_categories(schema: Schema, extra: Iterable[tuple[str, str]]) -> Schema:
    """The schema with these (feature, category) pairs, where it lacks them."""
    values = {feature.name: dict.fromkeys(feature.values) for feature in schema.features}
    for name, value in extra:
        if schema[name].categorical:
            values[name][value] = None
    features = (replace(one, values=tuple(values[one.name])) for one in schema.features)
    return replace(schema, features=tuple(features))


def named_categories(rules: Iterable[Rule]) -> Iterator[tuple[str, str]]:
    for rule in rules:
        for side in sides_of(rule):
            if isinstance(side, Categories):
                yield from ((side.feature, value) for value in side.values)


def plain_record(schema: Schema) -> np.ndarray:
    """Somewhere to start: each first category, and the seen number closest to zero."""
    record = np.array([one.round_up(anchor(one, np.array(np.nan))) for one in schema.features])
    record[[one.categorical and not one.values for one in schema.features]] = np.nan
    return record


def any_record(rules: Rules, start: np.ndarray, progress: Progress) -> Question:
    """The question over all recordable records, missing cells included, nearest `start` first."""
    reach = Reach.anywhere(rules.grid.schema, np.full((1, len(start)), np.nan))
    (row,) = rules.rows(start[None], reach)
    return Question(rules, row, reach, progress=progress)


class Implications:
    """Questions about the boxes and relations among some rules. A set of them is the bits of their
    numbers in `grid.rules`."""

    def __init__(self, rules: Sequence[Rule], schema: Schema, progress: Progress) -> None:
        self.schema = schema
        unseen = [(name, UNSEEN_CATEGORY) for name in schema.names]
        known = with_categories(schema, [*named_categories(rules), *unseen])
        self.grid = Grid(rules, known).plain
        self.rules = Rules(self.grid)
        self.anything = any_record(self.rules, plain_record(schema), progress)

    def start_from(self, record: np.ndarray) -> None:
        """Searches are shorter from a valid record."""
        self.anything = any_record(self.rules, record, self.anything.progress)

    def _inside(self, box: int, features: Iterable[int]) -> Question:
        """The question for records inside the box's sides on these features."""
        return replace(
            self.anything, given={at: self.rules.sides[at].within[box] for at in features}
        )

    def breach(self, number: int, others: int, nodes: int = NODES) -> SearchResult:
        """A record that breaks the rule and keeps `others`. If there is none, `used` holds few
        rules that imply it."""
        because = 0
        for question in self._breaches(number):
            found = question.decide(others, nodes)
            if not found.impossible:
                return found
            because |= question.reasons(found)
        for at in self.rules.features[number]:
            whole = self.rules.sides[at].whole
            if whole >> number & 1:
                if not (twins := whole & others):
                    return self._fraction(at, others)
                because |= twins & -twins
        return SearchResult(None, True, because)

    def rules_out_premise(self, number: int, active: int) -> int:
        """The other rules with which a box forbids the "if" of its own sentence; 0 if it does not.
        So "if A then B" does with "if A then not B"."""
        rule, schema = self.grid.rules[number], self.schema
        if isinstance(rule, Box) and len(rule.literals) > 1:
            premise = tuple(schema.index(side.feature) for side in split_box(rule, schema)[0])
            question = self._inside(number, premise)
            if (found := question.decide(active)).impossible:
                return question.reasons(found) & ~(1 << number)
        return 0

    def _breaches(self, number: int) -> Iterator[Question]:
        rule, features = self.grid.rules[number], self.rules.features[number]
        if isinstance(rule, Box):
            yield self._inside(number, features)
            return
        assert isinstance(rule, Relation)
        given = {at: ~self.rules.sides[at].missing for at in features}
        for sign in (1, -1) if rule.op == "=" else (1,):
            least = _least_breach(rule, sign, self.grid.schema)
            low, high = (least, math.inf) if sign > 0 else (-math.inf, -least)
            relation = replace(self.rules.relations[number], low=low, high=high)
            yield replace(self.anything, given=given, demands={number: relation})

    def _fraction(self, position: int, others: int) -> SearchResult:
        """The search moves in whole steps here, so only a valid record's neighbours are tried."""
        present = {position: ~self.rules.sides[position].missing}
        record = replace(self.anything, given=present).decide(others).record
        if record is not None:
            near = np.tile(record, (2, 1))
            near[:, position] += 0.5, -0.5
            for candidate in near[Grid(self.rules.listed(others), self.grid.schema).valid(near)]:
                return SearchResult(candidate, True, 0)
        return SearchResult(None, False, 0)


def _least_breach(relation: Relation, sign: int, schema: Schema) -> float:
    """A residual, times `sign`, that every recordable breach reaches. With whole coefficients the
    sum moves in steps, and half the way to the next is a margin that a solver can tell."""
    least = math.nextafter(relation.limit, math.inf)
    if (step := relation.step(schema)) is not None:
        least += -(sign * relation.constant + least) % step / 2
    return least
