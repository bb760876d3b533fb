"""A feature's bin edges, as the user sees, types and drags them."""

import math
import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from domcon_app.common.errors import DomconError
from domcon_app.data.bins import peak_edges, roundest, rule_edges
from domcon_app.data.schema import Edge, Feature, number_text
from domcon_app.study import stages
from domcon_app.study.settings import Study
from domcon_app.study.workspace import Workspace

Edges = tuple[Edge, ...]


def edges_in_use(work: Workspace, feature: Feature, sample: np.ndarray) -> Edges:
    """The user's own, else those of the current rules, else those that a learner would choose."""
    settings, theory = work.study.learning, work.get(stages.LEARNED)
    if (own := own_edges(work.study, feature.name)) is not None:
        return own
    if theory is not None and feature.name in theory.schema:
        return theory.schema[feature.name].edges
    if settings.method == "valiant":
        return peak_edges(feature, sample, settings.bins)
    return rule_edges(feature, sample)


def own_edges(study: Study, name: str) -> Edges | None:
    return None if study.given_theory else dict(study.learning.edges).get(name)


def with_edges(study: Study, name: str, edges: Iterable[Edge] | None) -> Study:
    """None leaves the feature's bins to the learner again."""
    given = {other: cuts for other, cuts in study.learning.edges if other != name}
    if edges is not None:
        given[name] = tuple(sorted(set(edges)))
    return replace(study, learning=replace(study.learning, edges=tuple(sorted(given.items()))))


def edges_text(edges: Edges) -> str:
    return ", ".join(("" if edge.after else "<") + number_text(edge.value) for edge in edges)


def parse_edges(text: str) -> Edges:
    """A bin ends with each number listed, or just before one that has < in front."""
    edges = set()
    for word in re.split(r",?[\s;]+|,$", re.sub(r"<\s+", "<", text.strip())):
        try:
            value = float(word.removeprefix("<") or word or 0)
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise DomconError(f'"{word}" is not a number. List the edges like this: 0, 2.5, 1000')
        if word:
            edges.add(Edge(value + 0.0, not word.startswith("<")))
    return tuple(sorted(edges))


def edge_place(feature: Feature, edge: Edge) -> float:
    """Half way between the recordable numbers on either side of the cut."""
    return float(feature.round_up(np.array(edge.threshold))) - feature.step / 2


def edge_between(feature: Feature, low: float, high: float) -> Edge:
    """The cut at the roundest number of a stretch, with values left on both sides."""
    value = round(roundest(low - feature.step / 2, high - feature.step / 2), feature.decimals)
    last = float(feature.round_down(np.array(feature.high - feature.step / 2)))
    return Edge(float(max(feature.low, min(value, last))) + 0.0, True)
