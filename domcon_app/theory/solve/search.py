"""Branch and bound for one row's cheapest valid record.

A node gives each feature a domain and takes its cheapest option. If those choices break no rule,
they are the best record under the node. Otherwise a domain is split over a broken rule.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from domcon_app.common.progress import Progress, quiet
from domcon_app.theory.grid import Grid
from domcon_app.theory.reach import Reach
from domcon_app.theory.rule import Rule
from domcon_app.theory.solve.domains import CHANGE, FeatureDomain, Options, Sides, bit_sets, members
from domcon_app.theory.solve.relation_repair import Move, Node, RelationRepair, split

UNBOUNDED = CHANGE << 32
# Costs this close are equal but for rounding.
TIE = 1 << 10
# Relations can narrow one another a step at a time for ever; branching takes over after this.
MOST_ROUNDS = 30
REPORT_NODES = 256


class Rules:
    """A grid's rules as the search reads them. A set of rules is the bits of their numbers."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.sides = [Sides(axis) for axis in grid.axes]
        self.features = [tuple(map(grid.schema.index, rule.features)) for rule in grid.rules]
        self.categorical = np.flatnonzero(grid.schema.categorical).tolist()
        self.every = (1 << len(grid.rules)) - 1
        self.boxes = (1 << len(grid.boxes)) - 1
        self.single = sum(1 << box for box in members(self.boxes) if len(self.features[box]) == 1)
        self.relations = {
            number: RelationRepair.of(relation, grid.schema)
            for number, relation in enumerate(grid.relations, len(grid.boxes))
        }
        self.relations_on = [0] * len(grid.axes)
        for number in self.relations:
            for feature in self.features[number]:
                self.relations_on[feature] |= 1 << number

    def without(self, waived: np.ndarray) -> int:
        """All the rules but those that are flagged."""
        return self.every & ~bit_sets(waived[None])[0] if waived.any() else self.every

    def listed(self, rules: int) -> tuple[Rule, ...]:
        return tuple(self.grid.rules[number] for number in members(rules))

    def rows(self, proposals: np.ndarray, reach: Reach) -> Iterator[list[Options]]:
        columns = [FeatureDomain(own, proposals, reach, at) for at, own in enumerate(self.sides)]
        for row in range(len(proposals)):
            yield [Options(column, row) for column in columns]


@dataclass(frozen=True, eq=False)
class SearchResult:
    record: np.ndarray | None
    """The best record that costs less than the search was given."""
    finished: bool
    """Nothing better exists."""
    used: int
    """If nothing exists at all, these rules are enough to show it."""

    @property
    def impossible(self) -> bool:
        return self.finished and self.record is None


class RepairSearch:
    """One row's search. `active` picks the rules that count; `restated` replaces relations."""

    def __init__(
        self,
        rules: Rules,
        row: list[Options],
        reach: Reach,
        active: int | None = None,
        restated: dict[int, RelationRepair] | None = None,
    ) -> None:
        self.rules, self.row = rules, row
        self.active = rules.every if active is None else active
        self.boxes = self.active & rules.boxes
        self.relations = rules.relations | restated if restated else rules.relations
        limits = (reach.max_features, range(len(row))), (reach.max_categories, rules.categorical)
        self.limits = [(n, among) for n, among in limits if n is not None and n < len(among)]
        self.used = 0

    def run(
        self,
        nodes: int,
        cost: int = UNBOUNDED,
        given: dict[int, int] | None = None,
        any_record: bool = False,
        progress: Progress = quiet,
    ) -> SearchResult:
        """Look for a record below `cost`, each feature of `given` keeping to those options."""
        root = self._root(given or {})
        stack = [] if root is None else [(root, self.active & ~self.boxes)]
        record = None
        for count in range(1, nodes + 1):
            if not stack:
                break
            if count % REPORT_NODES == 0:
                progress(0.0, "Searching")
            node, relations = stack.pop()
            spent = sum([domain.cost for domain in node])
            if spent + TIE >= cost or (state := self._propagate(node, relations)) is None:
                continue
            broken, pairs, relations = state
            slack = cost - TIE - sum([domain.cost for domain in node])
            if slack <= 0:
                continue
            if cost < UNBOUNDED and (broken or relations):
                bound, taken = self._bound(node, broken, pairs, relations)
                if bound >= slack:
                    continue
                if bound + CHANGE >= slack and self._freeze(node, taken, broken | relations):
                    stack.append((node, relations))
                    continue
            branches = self._branches(node, broken, relations)
            if branches is None:
                record, cost = [domain.value for domain in node], cost - TIE - slack
                if any_record:
                    stack.clear()
            for feature, domain in reversed(branches or ()):
                if domain is not None:
                    child = node.copy()
                    child[feature] = domain
                    stack.append((child, relations | self.rules.relations_on[feature]))
        return SearchResult(
            None if record is None else np.array(record) + 0.0, not stack, self.used
        )

    def narrowed(self, given: dict[int, int]) -> Node | None:
        """What is left of each feature before any branching; None if that is nothing."""
        node = self._root(given)
        return node if node and self._propagate(node, self.active & ~self.boxes) else None

    def _root(self, given: dict[int, int]) -> Node | None:
        """Each feature's options under the rules that speak of it alone."""
        node, single = [], self.boxes & self.rules.single
        for feature, options in enumerate(self.row):
            sides = options.sides
            left = options.every & given.get(feature, -1) & sides.outside(single & sides.mentioned)
            domain = options.domain(left & ~options.fractions if single & sides.whole else left)
            if domain is None:
                self.used = single & sides.mentioned
                return None
            node.append(domain)
        self.used = single
        return node

    def _propagate(self, node: Node, relations: int) -> tuple[int, int, int] | None:
        """Narrow the node in place. Gives the broken boxes, those of them with just two ways out,
        and the broken relations among `relations` and those touched; None at a dead end."""
        row, relations_on = self.row, self.rules.relations_on
        rounds = 0
        while True:
            broken = alive = self.boxes
            one = two = three = 0
            for domain in node:
                broken &= domain.inside
                alive &= domain.closed
                if ways := domain.open:
                    three |= two & ways
                    two |= one & ways
                    one |= ways
            if dead := alive & ~one:
                self.used |= dead & -dead
                return None
            moves: list[Move] = []
            if units := alive & ~two:
                self.used |= units
                moves = [
                    (feature, row[feature].narrowed(domain, row[feature].sides.outside(own)))
                    for feature, domain in enumerate(node)
                    if (own := units & domain.open)
                ]
            moves = moves or self._limited(node)
            for feature, narrowed in moves:
                if narrowed is None:
                    return None
                node[feature] = narrowed
                relations |= relations_on[feature]
            if moves:
                continue
            settled, relations, rounds = True, relations & self.active, rounds + 1
            for number in members(relations):
                relation = self.relations[number]
                if not relation.excess(node):
                    relations &= ~(1 << number)
                    continue
                self.used |= 1 << number
                for feature, narrowed in relation.forced(node, row) if rounds < MOST_ROUNDS else ():
                    if narrowed is None:
                        return None
                    old, node[feature] = node[feature], narrowed
                    if narrowed.options != old.options or narrowed.value != old.value:
                        settled = False
                        relations |= relations_on[feature]
            if settled:
                return broken, broken & ~three, relations

    def _limited(self, node: Node) -> list[Move]:
        """Once as many features must leave the origin as may, the others stay there."""
        row = self.row
        for limit, among in self.limits:
            gone = [feature for feature in among if not node[feature].options & row[feature].home]
            if len(gone) > limit:
                return [(gone[0], None)]
            if len(gone) == limit:
                moves: list[Move] = [
                    (feature, row[feature].narrowed(node[feature], home))
                    for feature in among
                    if (home := row[feature].home) & node[feature].options
                    not in (0, node[feature].options)
                ]
                if moves:
                    return moves
        return []

    def _bound(self, node: Node, broken: int, pairs: int, relations: int) -> tuple[int, set[int]]:
        """A lower bound on the cost to come, from broken rules that share no feature, and the
        features of those rules. Of features that all clash in pairs, all but one must move."""
        ways = {at: own for at, domain in enumerate(node) if (own := broken & domain.open)}
        order = sorted(ways, key=lambda feature: ways[feature].bit_count())
        cheap = 0
        for feature, own in ways.items():
            if node[feature].cost:
                cheap |= own
        bound, taken, blocked = 0, set[int](), 0
        # Boxes that need one more changed feature come first: they raise the bound most.
        for boxes in (pairs & ~cheap, broken & ~cheap, broken):
            for feature in order:
                if own := ways[feature] & boxes & ~blocked:
                    if own & pairs:
                        costs = self._clique(node, feature, order, ways, boxes & pairs & ~blocked)
                        bound += sum(costs.values()) - max(costs.values())
                    else:
                        box = own.bit_length() - 1
                        exits = [
                            at for at in self.rules.features[box] if ways.get(at, 0) >> box & 1
                        ]
                        costs = {at: self._escape(node, at, box) for at in exits}
                        bound += min(costs.values())
                    for member in costs:
                        blocked |= ways[member]
                    taken.update(costs)
        for number in members(relations):
            relation = self.relations[number]
            free = [at for at in relation.features if node[at].options != self.row[at].keep]
            if taken.isdisjoint(free) and (least := relation.least_cost(node, self.row)):
                bound += least
                taken.update(free)
        return bound, taken

    def _clique(
        self, node: Node, first: int, order: Sequence[int], ways: dict[int, int], pairs: int
    ) -> dict[int, int]:
        """Features that clash with `first` and one another, each with its cheapest way out."""
        costs, own = {first: UNBOUNDED}, ways[first] & pairs
        for feature in order:
            if own & ways[feature] and feature != first:
                shared = [pairs & ways[feature] & ways[member] for member in costs]
                if all(shared):
                    least = UNBOUNDED
                    for member, boxes in zip(list(costs), shared, strict=True):
                        box = boxes.bit_length() - 1
                        costs[member] = min(costs[member], self._escape(node, member, box))
                        least = min(least, self._escape(node, feature, box))
                    costs[feature] = least
        return costs

    def _escape(self, node: Node, feature: int, box: int) -> int:
        """What it adds to the cost to get out of a box by this feature."""
        options, domain = self.row[feature], node[feature]
        outside = options.narrowed(domain, ~options.sides.within[box])
        return UNBOUNDED if outside is None else outside.cost - domain.cost

    def _freeze(self, node: Node, taken: set[int], broken: int) -> bool:
        """With no change to spare, keep every kept feature that the bound did not count on.
        Tells whether that bears on a broken rule or a limit."""
        bears = False
        for feature, domain in enumerate(node):
            if not domain.cost and domain.options != domain.choice and feature not in taken:
                named = domain.open | self.rules.relations_on[feature]
                bears = bears or bool(broken & named or self.limits)
                node[feature] = self.row[feature].kept()
        return bears

    def _branches(self, node: Node, broken: int, relations: int) -> list[Move] | None:
        """The parts of one domain, the likeliest first; None if nothing is broken."""
        row = self.row
        if broken:
            degrees = [(broken & domain.open).bit_count() for domain in node]
            feature = degrees.index(max(degrees))
            box = (broken & node[feature].open).bit_length() - 1
            self.used |= 1 << box
            return split(feature, node, row, ~row[feature].sides.within[box])
        for limit, among in self.limits:
            away = [feature for feature in among if node[feature].choice != row[feature].home]
            if len(away) > limit:
                feature = next(at for at in away if node[at].options & row[at].home)
                return split(feature, node, row, row[feature].home)
        if relations:
            return self.relations[relations.bit_length() - 1].branches(node, row)
        return None
