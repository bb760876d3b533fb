"""Which columns are worked out from which, laid out for drawing. Inputs stand to the left.

Each family of formulas is a layered graph (Sugiyama's method), one family under another.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

from domcon_app.theory.derived import Derived
from domcon_app.theory.rule import Formula
from domcon_app.theory.theory import Theory

SWEEPS = 4
FAMILY_GAP = 0.4

Place = tuple[int, float]
"""A layer from the left and a row from the top, both from 0. Rows of one layer are 1 apart."""
Slot = tuple[str, int]
"""A feature in a layer: its own box, or a point that its arrows pass on their way."""


@dataclass(frozen=True)
class DerivationNode:
    name: str
    place: Place
    formulas: tuple[Formula, ...]
    """Those that work it out; none for a raw feature."""


@dataclass(frozen=True)
class DerivationArrow:
    source: str
    target: str
    path: tuple[Place, ...]
    """One place in each layer from the source's to the target's. None between has a box."""


@dataclass(frozen=True)
class Derivation:
    nodes: tuple[DerivationNode, ...]
    arrows: tuple[DerivationArrow, ...]
    layers: int
    rows: float

    def formulas_on(self, name: str) -> list[Formula]:
        """Those that work the feature out, or else those that it goes into."""
        own = [f for node in self.nodes if node.name == name for f in node.formulas]
        return own or [f for node in self.nodes for f in node.formulas if name in f.inputs]

    def beside(self, name: str, right: int, up: int) -> DerivationNode:
        """Where an arrow key leads from a feature; from none, to the first."""
        own = next((node for node in self.nodes if node.name == name), None)
        if own is None:
            return self.nodes[0]
        ahead = {}
        for node in self.nodes:
            across, down = node.place[0] - own.place[0], node.place[1] - own.place[1]
            if across * right > 0 or (not across and down * up < 0):
                ahead[abs(across) + abs(down), node.place] = node
        return ahead[min(ahead)] if ahead else own


def derivation(theory: Theory) -> Derivation:
    """Of the formulas that bind the attacker."""
    enforced = (rule for rule in theory.enforced if isinstance(rule, Formula))
    formulas = Derived([*theory.own_formulas, *enforced, *theory.near_formulas], theory.schema)
    nodes, arrows, top = [], [], 0.0
    for family in sorted(_families(formulas.formulas), key=len, reverse=True):
        layers = _layers(family)
        pairs = dict.fromkeys((name, str(one.defines)) for one in family for name in one.inputs)
        routes = {
            (source, target): [
                *((source, layer) for layer in range(layers[source], layers[target])),
                (target, layers[target]),
            ]
            for source, target in pairs
        }
        rows = _rows(list(routes.values()))
        places = {slot: (slot[1], top + row) for slot, row in rows.items()}
        for name, layer in layers.items():
            own = tuple(one for one in family if one.defines == name)
            nodes.append(DerivationNode(name, places[name, layer], own))
        for pair, route in routes.items():
            arrows.append(DerivationArrow(*pair, tuple(places[slot] for slot in route)))
        top += max(rows.values()) + 1 + FAMILY_GAP
    width = max((node.place[0] + 1 for node in nodes), default=0)
    return Derivation(tuple(nodes), tuple(arrows), width, max(0.0, top - FAMILY_GAP))


def _families(formulas: Sequence[Formula]) -> Iterator[list[Formula]]:
    """Formulas that are linked by their features, in the order given."""
    left = [one for one in formulas if one.inputs]
    while left:
        names, count = set(left[0].features), 0
        while count < (count := len(names)):
            names.update(*(one.features for one in left if names.intersection(one.features)))
        yield [one for one in left if names.issuperset(one.features)]
        left = [one for one in left if names.isdisjoint(one.features)]


def _layers(family: Sequence[Formula]) -> dict[str, int]:
    """A formula comes after those of its inputs. A raw feature stands just before its first use."""
    layers: dict[str, int] = {}
    for one in family:
        after = 1 + max(layers.get(name, 0) for name in one.inputs)
        layers[str(one.defines)] = max(after, layers.get(str(one.defines), 0))
    raw = dict.fromkeys(name for one in family for name in one.inputs if name not in layers)
    for name in raw:
        layers[name] = min(layers[str(one.defines)] for one in family if name in one.inputs) - 1
    return layers


def _rows(routes: Sequence[Sequence[Slot]]) -> dict[Slot, float]:
    """Each layer is centred, and sorted by the mean row of each slot's neighbours."""
    near: dict[Slot, list[Slot]] = {}
    for one, other in dict.fromkeys(pair for route in routes for pair in pairwise(route)):
        near.setdefault(one, []).append(other)
        near.setdefault(other, []).append(one)
    layers = [[slot for slot in near if slot[1] == at] for at in sorted({s[1] for s in near})]
    height = max(map(len, layers))

    def centred(layer: list[Slot]) -> dict[Slot, float]:
        return {slot: at + (height - len(layer)) / 2 for at, slot in enumerate(layer)}

    rows = {slot: row for layer in layers for slot, row in centred(layer).items()}
    for layer in [*layers, *reversed(layers)] * SWEEPS:
        layer.sort(key=lambda slot: fmean(rows[other] for other in near[slot]))
        rows |= centred(layer)
    return rows
