"""A relation during a search: what it forces, what it must cost, and how to branch on it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from domcon_app.data.schema import Schema
from domcon_app.theory.rule import Relation
from domcon_app.theory.solve.domains import CHANGE, UNIT, Domain, Options

Node = list[Domain]
Move = tuple[int, Domain | None]
"""A feature and its new domain; None if nothing is left."""

# Computed bounds are widened by this share of the numbers they came from.
FLOAT_ERROR = 4e-16


@dataclass(frozen=True)
class RelationRepair:
    """A residual that lies in low..high unless a cell is missing.

    The search asks about single numbers at every node, where `Expression.evaluate` is too slow.
    So this holds the residual multiplied out: its terms by feature position, less `constant`.
    """

    terms: tuple[tuple[float, tuple[int, ...]], ...]
    constant: float
    low: float
    high: float
    features: tuple[int, ...]
    linear: bool

    @classmethod
    def of(cls, relation: Relation, schema: Schema) -> "RelationRepair":
        weights, index = dict(relation.expression.polynomial or {}), schema.index
        constant, (low, high) = -weights.pop((), 0.0), relation.band(relation.limit)
        terms = tuple((weight, tuple(map(index, names))) for names, weight in weights.items())
        features = tuple(map(index, relation.features))
        return cls(terms, constant, low, high, features, relation.linear)

    def excess(self, node: Node) -> float:
        """How far the cheapest choices put the residual past its limits; 0 if they do not."""
        total = 0.0
        for product, factors in self.terms:
            for feature in factors:
                product *= node[feature].value
            total += product
        total -= self.constant
        if total > self.high:
            return total - self.high
        return total - self.low if total < self.low else 0.0

    def forced(self, node: Node, row: list[Options]) -> Iterator[Move]:
        """The domains that interval arithmetic narrows."""
        if self.gap(node, row) is not None:
            return
        hulls = {feature: row[feature].hull(node[feature]) for feature in self.features}
        spans = []
        for coefficient, factors in self.terms:
            span = coefficient, coefficient
            for feature in factors:
                span = _times(span, hulls[feature])
            spans.append(span)
        for number, (coefficient, factors) in enumerate(self.terms):
            low, high = self.constant + self.low, self.constant + self.high
            for other, (least, most) in enumerate(spans):
                if other != number:
                    low -= most + FLOAT_ERROR * (abs(most) + abs(low))
                    high -= least - FLOAT_ERROR * (abs(least) + abs(high))
            if spans[number][0] > high or spans[number][1] < low:
                yield factors[0], None
                return
            for at, feature in enumerate(factors):
                rest = coefficient, coefficient
                for other in factors[:at] + factors[at + 1 :]:
                    rest = _times(rest, hulls[other])
                if rest[0] > 0 or rest[1] < 0:
                    least, most = _times((low, high), (1 / rest[1], 1 / rest[0]))
                    least -= FLOAT_ERROR * abs(least)
                    most += FLOAT_ERROR * abs(most)
                    if least > hulls[feature][0] or most < hulls[feature][1]:
                        yield feature, _between(row[feature], node[feature], least, most)

    def least_cost(self, node: Node, row: list[Options]) -> int:
        """A lower bound on what mending it adds to the cost."""
        excess = self.excess(node)
        helpers = list(self._helpers(node, row, excess))
        change = CHANGE * all(node[feature].cost == 0 for feature, _ in helpers)
        if not self.linear or not helpers or self.gap(node, row) is not None:
            return 0
        length = math.inf
        for feature, shift in helpers:
            options = row[feature]
            # A move back towards the proposal, over a hole in the domain, can be free.
            away = (node[feature].value - options.column.anchor[options.row]) * shift >= 0
            length = min(length, abs(shift) / options.sides.span if away else 0.0)
        return change + int(min(length, 1e290) * UNIT)

    def branches(self, node: Node, row: list[Options]) -> list[Move]:
        """Split one feature's domain, the likeliest part first: into missing or not, then into
        kept or changed, and once that is settled for all, by how far it moves."""
        feature = self.gap(node, row)
        if feature is not None:
            return split(feature, node, row, ~row[feature].sides.missing)
        helpers = sorted(
            self._helpers(node, row, self.excess(node)),
            key=lambda helper: abs(helper[1]) / row[helper[0]].sides.span,
        )
        kept = [feature for feature, _ in helpers if node[feature].cost == 0]
        if len(kept) == len(helpers) > 0:
            return split(kept[0], node, row, ~row[kept[0]].keep)
        if kept:
            return split(kept[-1], node, row, row[kept[-1]].keep)
        if not helpers:
            return []
        feature, shift = helpers[0]
        options, domain = row[feature], node[feature]
        low, high = options.hull(domain)
        if math.isinf(shift):
            shift = (1.0 if domain.value < high else -1.0) / options.sides.scale
        # The parts: all the way, at least half of it, and less. Halving keeps the tree shallow.
        sign = math.copysign(1.0, shift)
        start, end = sign * domain.value, sign * (high if shift > 0 else low)
        past = math.nextafter(start, math.inf)
        whole = max(min(options.sides.up(start + abs(shift)), end), past)
        half = min(max(options.sides.up((start + whole) / 2), past), whole)
        parts = []
        for first, stop in ((whole, math.inf), (half, whole), (-math.inf, half)):
            last = math.nextafter(stop, -math.inf) if stop < math.inf else stop
            if first <= last:
                ends = (first, last) if shift > 0 else (-last, -first)
                parts.append((feature, _between(options, domain, *ends)))
        return parts

    def as_row(self) -> tuple[list[float], float, float]:
        """A linear relation for a programme: the weights of `features`, and their sum's ends."""
        weights = {feature: weight for weight, (feature,) in self.terms}
        ends = self.constant + self.low, self.constant + self.high
        return [weights[feature] for feature in self.features], *ends

    def gap(self, node: Node, row: list[Options]) -> int | None:
        """A feature that may yet be missing, which would excuse the row."""
        for feature in self.features:
            if node[feature].options & row[feature].sides.missing:
                return feature
        return None

    def _helpers(
        self, node: Node, row: list[Options], excess: float
    ) -> Iterator[tuple[int, float]]:
        """The features that can move the right way, and the shift that would do it alone."""
        for feature in self.features:
            slope = 0.0
            for coefficient, factors in self.terms:
                if feature in factors:
                    other = node[sum(factors) - feature].value if len(factors) > 1 else 1.0
                    slope += coefficient * other * factors.count(feature)
            shift = -excess / slope if slope else math.inf
            low, high = row[feature].hull(node[feature])
            value = node[feature].value
            if slope and (value < high if shift > 0 else low < value):
                yield feature, shift
            elif not self.linear and low < high:
                # In a product, what is useless now may help once the other factor has moved.
                yield feature, math.inf


def split(feature: int, node: Node, row: list[Options], first: int) -> list[Move]:
    """The feature's domain in two parts: the options of `first`, then the others."""
    return [(feature, row[feature].narrowed(node[feature], part)) for part in (first, ~first)]


def _between(options: Options, domain: Domain, low: float, high: float) -> Domain | None:
    return options.domain(domain.options, max(low, domain.low), min(high, domain.high))


def _times(left: tuple[float, float], right: tuple[float, float]) -> tuple[float, float]:
    for (factor, same), (low, high) in ((left, right), (right, left)):
        if factor == same != 0 and abs(factor) < math.inf:
            return (factor * low, factor * high) if factor > 0 else (factor * high, factor * low)
    corners = [a * b if a and b else 0.0 for a in left for b in right]
    return min(corners), max(corners)
