"""Arenas small enough to try every record within reach, with everything awkward in them."""

from dataclasses import replace
from itertools import product

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.threat import Limit, Threat
from domcon_app.data.schema import Edge
from domcon_app.models.encoding import Encoding
from domcon_app.models.model import Model
from domcon_app.models.network import Network
from domcon_app.theory.rule import Box, Categories, Numbers, Relation, Term
from domcon_app.theory.theory import Entry, Theory
from tests.build import table

THREATS = (
    Threat(share=0.3, class_bounds=False),
    Threat(share=0.3, max_categories=None),
    Threat(share=0.4, max_features=2, class_bounds=False),
    Threat((Limit("a", "up"), Limit("b", "fixed"), Limit("shape", "down")), share=0.4),
    Threat(share=0.3, max_categories=0, class_bounds=False, target_class="1"),
)
RELATIONS = (
    Relation((Term(("a",)), Term(("b",)), Term(("total",), -1)), "="),
    Relation((Term(("a", "rate")), Term(("total",), -1)), "=", tolerance=0.5),
    Relation((Term(("a",)), Term(("total",), -1)), "<="),
)


class Opaque(Model):
    """Another model's scores, with no gradients."""

    def __init__(self, model):
        self.name, self.encoding, self._model = "opaque", model.encoding, model

    def scores(self, rows):
        return self._model.scores(rows)


def scaled(model, factor):
    weights, biases = model.layers[-1]
    return replace(model, layers=(*model.layers[:-1], (weights * factor, biases * factor)))


def small_case(seed, rows=30):
    """Model, theory, threat, training rows and attacked rows. The model gets every row right."""
    rng, count = np.random.default_rng(seed), 200
    a, b, rate = rng.integers(0, 6, count), rng.integers(0, 5, count), rng.integers(0, 6, count) / 5
    total = (a + b, np.round(a * rate), a + rng.integers(0, 3, count))[seed % 3]
    colour = rng.choice(["blue", "green", "red"], count)
    columns = {
        "a": a,
        "b": np.where(rng.random(count) < 0.05, np.nan, b),
        "total": total,
        "rate": rate,
        "colour": colour.tolist(),
        "shape": [
            None if n == 4 else "wxyz"[n] for n in rng.choice(5, count, p=[0.24] * 4 + [0.04])
        ],
    }
    data = table(columns, np.arange(count) % (2 + seed % 2))
    encoding, classes = Encoding.fit(data), len(data.schema.classes)
    hidden = (rng.normal(size=(8, encoding.width)), rng.normal(size=8))
    model = Network(
        "random", encoding, (hidden, (rng.normal(size=(classes, 8)), np.zeros(classes)))
    )
    # The first class wins about three rows in four, so that many are hard to break.
    scores = model.scores(data.rows)
    biases = -np.median(scores, axis=0)
    biases[0] += np.quantile((scores + biases)[:, 1:].max(axis=1) - (scores + biases)[:, 0], 0.85)
    model = replace(model, layers=(hidden, (model.layers[1][0], biases)))
    data = replace(data, labels=model.predict(data.rows))
    rules = [RELATIONS[seed % 3], *(_box(rng, data.schema) for _ in range(8))]
    theory = Theory(data.schema, tuple(map(Entry, rules)))
    return model, theory, THREATS[seed % len(THREATS)], data, data.take(np.arange(rows))


def _box(rng, schema):
    sides = []
    for position in rng.choice(len(schema), rng.integers(2, 4), replace=False):
        feature, missing = schema.features[position], rng.random() < 0.2
        if feature.categorical:
            sides.append(Categories(feature.name, tuple(rng.choice(feature.values, 2)), missing))
        else:
            low = round(rng.uniform(feature.low, feature.high), 1)
            ends = Edge(low, False), Edge(round(low + 0.35 * feature.span, 1), True)
            sides.append(Numbers(feature.name, (ends,), missing))
    return Box(tuple(sides))


def small_arena(seed, rows=30):
    return Arena.of(*small_case(seed, rows))


def fewest_changes(arena):
    """[row]: the fewest features changed in any record that succeeds; infinite if none does."""
    reach, fewest = arena.reach, np.full(len(arena), np.inf)
    for row in np.flatnonzero(arena.standing):
        choices = []
        for position, feature in enumerate(arena.schema.features):
            if not reach.steerable[row, position]:
                choices.append([arena.rows[row, position]])
            elif feature.categorical:
                choices.append(np.flatnonzero(reach.allowed[position][row]))
            else:
                low, high = reach.low[row, position], reach.high[row, position]
                values = np.arange(low, high + feature.step / 2, feature.step)
                choices.append(np.round(values, feature.decimals))
            if reach.blankable is not None and reach.blankable[row, position]:
                choices[-1] = [*choices[-1], np.nan]
        records = np.array(list(product(*choices)), dtype=float)
        again = arena.take(np.full(len(records), row))
        records = again.reach.follow(records)
        counts = again.reach.moved(records)[again.succeeds(records)].sum(axis=1)
        fewest[row] = counts.astype(float).min(initial=np.inf)
    return fewest
