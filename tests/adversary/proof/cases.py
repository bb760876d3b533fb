"""Small random arenas with everything in them, and every record within reach written out."""

import itertools
import random
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.models.encoding import Encoding
from domcon_app.models.ensemble import Ensemble, Tree
from domcon_app.models.model import Model
from domcon_app.models.network import Network
from domcon_app.models.tree_inputs import Input
from domcon_app.theory.expression import column
from domcon_app.theory.grid import Grid
from domcon_app.theory.reach import Ties
from domcon_app.theory.rule import Formula
from tests.rules import random_expression
from tests.theory.puzzles import (
    SCHEMA,
    VALUES,
    random_literal,
    random_reach,
    random_rows,
    random_rules,
)

INPUTS = (
    *(Input(at, np.asarray) for at in range(len(SCHEMA))),
    Input(0, lambda x: -x),
    Input(1, lambda x: x == 2, (2, np.nextafter(2, 3))),
    Input(4, lambda codes: codes == 1),
)


@dataclass(eq=False)
class Copy(Model):
    """An ensemble that is its own original."""

    encoding: Encoding
    trees: Ensemble
    name = "trees"

    @property
    def ensemble(self):
        return self.trees

    def scores(self, rows):
        return self.trees.sums(rows)


def random_layers(rng, *sizes):
    return tuple((rng.normal(size=(b, a)), rng.normal(size=b) / 2) for a, b in pairwise(sizes))


def random_network(rng, encoding):
    hidden = [(), (6,), (5, 4), (4, 4, 4)][rng.integers(4)]
    *layers, (weights, biases) = random_layers(
        rng, encoding.width, *hidden, len(encoding.schema.classes)
    )
    model = Network("random", encoding, (*layers, (weights, biases)))
    biases = biases - model.scores(random_rows(rng, 50)).mean(axis=0)
    return replace(model, layers=(*layers, (weights, biases)))


def random_trees(rng, encoding):
    """Boosted trees, each for one class, or trees that vote and often tie."""
    classes, votes, trees = len(encoding.schema.classes), rng.random() < 0.3, []
    nodes = np.arange(15)
    for number in range(8):
        inner = (nodes < 7) & ((nodes < 3) | (rng.random(15) < 0.8))
        inputs = np.where(inner, rng.integers(len(INPUTS), size=15), -1)
        cells = [rng.choice(VALUES[INPUTS[one].feature]) for one in inputs]
        cuts = np.array(
            [float(INPUTS[one].encode(x)) for one, x in zip(inputs, cells, strict=True)]
        )
        sets = {node: rng.permutation(3)[:2] for node in nodes[inputs == 4]}
        values = np.outer(rng.normal(size=15), np.arange(classes) == number % classes)
        values = np.eye(classes)[rng.integers(classes, size=15)] if votes else values
        gaps = rng.random(15) < 0.5
        trees.append(Tree(inputs, cuts, 2 * nodes + 1, 2 * nodes + 2, values, gaps, sets))
    ensemble = Ensemble.of(encoding.schema, INPUTS, trees, np.zeros(classes), shares=votes)
    if not votes:
        ensemble = ensemble.shifted(-ensemble.sums(random_rows(rng, 50)).mean(axis=0))
    return Copy(encoding, ensemble)


def random_formulas(rng):
    """d from a and b, perhaps c from d, and perhaps an inequality."""
    chance = random.Random(int(rng.integers(1 << 30)))
    formulas = []
    for name, inputs in (("d", ["a", "b"]), ("c", ["a", "d"]))[: rng.integers(1, 3)]:
        a, b = map(column, inputs)
        right = chance.choice([a + b, a / b, a * b / 4, random_expression(chance, inputs, 2)])
        when = tuple(random_literal(rng, at) for at in chance.choice([[], [], [4], [1]]))
        instead = chance.choice([None, 0, -0.25, "missing"])
        formula = Formula(column(name), "=", right, when, otherwise=instead)
        loose = chance.choice([{"amount": 1.0}, {"percent": 30.0}, {}, {}])
        formulas.append(replace(formula, **loose) if loose else formula.to_rounding(SCHEMA))
    if rng.random() < 0.5:
        right, when = random_expression(chance, ["b", "c"], 2), (random_literal(rng, 5),)
        formulas.append(Formula(column("a") * 2, chance.choice(["<=", ">"]), right, when))
    return formulas


def random_arena(seed, count=5):
    """Networks and trees of two to four classes, under any mix of goals, blanks, ties, budgets
    and formulas. Some rows break rules, and some are not recordable."""
    rng = np.random.default_rng(seed)
    schema = replace(SCHEMA, classes=tuple("klmn"[: rng.choice([2, 2, 3, 4])]))
    formulas = random_formulas(rng) if seed % 4 >= 2 else []
    grid, reach = Grid([*random_rules(rng), *formulas], schema), random_reach(rng, count)
    if grid.derived:
        mends = rng.random((count, len(grid.derived.formulas))) < 0.9
        origin = grid.derived.work_out(reach.origin, reach.origin, mends).records
        origin[:, 3] += (rng.random(count) < 0.3) * (formulas[0].amount > 0)
        locked = rng.random(origin.shape) < 0.1
        low, high = np.fmin(reach.low, origin), np.fmax(reach.high, origin)
        floor = np.where(locked, origin, -np.inf)
        low, high = np.where(grid.derived.mask, origin, low), np.minimum(high, np.fmax(origin, 4))
        reach = replace(reach, origin=origin, low=low, high=high, floor=floor)
    present = ~np.isnan(reach.origin)
    reach = replace(
        reach,
        schema=schema,
        movable=reach.movable & present,
        costs=rng.choice([0.0, 0.5, 1.0, 1.0, 3.0], len(schema)),
        blank_costs=rng.choice([0.5, 2.0], len(schema)),
        blankable=present & (rng.random(present.shape) < 0.3) if rng.random() < 0.4 else None,
        max_cost=rng.choice([1.0, 2.5], count) if rng.random() < 0.3 else None,
    )
    if rng.random() < 0.3:
        weights = np.append(rng.choice([-2.0, -1.0, 0.0, 1.0], 4), [0, 0])
        reach = replace(reach, ties=Ties(weights[None], rng.choice([0.0, 1.0], 1)))
    encoding = Encoding(schema, np.full(len(schema), -0.1), SCHEMA.spans, np.full(len(schema), 0.3))
    model = (random_trees if seed % 2 else random_network)(rng, encoding)
    target, paper = 1 if rng.random() < 0.4 else None, bool(rng.random() < 0.15)
    labels = model.predict(reach.origin)
    return Arena(model, None, grid, None, labels, reach, target, 0, paper).with_reach(reach)


def legal_records(arena, row):
    """Every record that the judge allows for one row."""
    reach, columns = arena.reach, []
    for at, own in enumerate(arena.rows[row]):
        values, steps_per_unit = VALUES[at], 10 ** SCHEMA.features[at].decimals
        if not SCHEMA.categorical[at]:
            low, high = np.nan_to_num([reach.low[row, at], reach.high[row, at]]) * steps_per_unit
            values = np.arange(np.floor(low), np.ceil(high) + 1) / steps_per_unit
        blank = reach.blankable is not None and reach.blankable[row, at]
        columns.append(np.unique([*values, own, *[np.nan] * int(blank)]))
    records = np.array(list(itertools.product(*columns)))
    same = arena.take(np.full(len(records), row))
    if reach.derived:
        records = reach.derived.work_out(same.rows, records).records
    return records[same.valid_within_reach(records)]


def cheapest_costs(arena):
    """[row]: the least cost of a record that breaks it, by brute force; infinite if none does."""
    costs = []
    for row in range(len(arena)):
        records = legal_records(arena, row)
        same = arena.take(np.full(len(records), row))
        fooled = same.fooled(arena.model.predict(records)) if len(records) else False
        costs.append(same.reach.cost(records).min(where=fooled, initial=np.inf))
    return np.array(costs)
