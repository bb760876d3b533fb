"""A relation during a search: what it forces, what it must cost, and how to branch on it."""

import math
from collections.abc import Iterator

from domcon_app.data.schema import Schema
from domcon_app.theory.polynomials import PolynomialConstraint
from domcon_app.theory.rule import Relation
from domcon_app.theory.solve.domains import CHANGE, UNIT, Domain, Options

Node = list[Domain]
Move = tuple[int, Domain | None]
"""A feature and its new domain; None if nothing is left."""


class RelationRepair(PolynomialConstraint):
    """It holds if a cell is missing. A feature's value is the cheapest choice of its domain."""

    @classmethod
    def of(cls, relation: Relation, schema: Schema) -> "RelationRepair":
        return cls.between(relation.expression, *relation.band(relation.limit), schema)

    def forced(self, node: Node, row: list[Options]) -> Iterator[Move]:
        """The domains that interval arithmetic narrows."""
        if self.gap(node, row) is not None:
            return
        hulls = {feature: row[feature].hull(node[feature]) for feature in self.features}
        for feature, ends in self.tighter(hulls):
            yield feature, ends and _between(row[feature], node[feature], *ends)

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
            slope = self.slope(node, feature)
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
