"""Random small theories and reaches, with every record within reach written out."""

import itertools

import numpy as np

from domcon_app.data.schema import BOTTOM, TOP, Edge, Feature, Schema
from domcon_app.theory.grid import Grid
from domcon_app.theory.reach import Reach, changed
from domcon_app.theory.rule import Box, Categories, Numbers, Relation, Term
from domcon_app.theory.theory import Entry, Theory

SCHEMA = Schema(
    (
        Feature("a", "integer", low=0, high=4),
        Feature("b", "integer", low=0, high=7),
        Feature("c", "real", low=0, high=0.5, decimals=1),
        Feature("d", "integer", low=0, high=3),
        Feature("p", "categorical", ("x", "y", "z")),
        Feature("q", "categorical", ("no", "yes")),
    )
)
VALUES = [np.arange(5.0), np.arange(5.0), np.arange(5) / 10, np.arange(4.0), [0, 1, 2], [0, 1]]


def random_literal(rng, position):
    feature, missing = SCHEMA.features[position], bool(rng.random() < 0.3)
    if feature.categorical:
        listed = rng.choice(feature.values, rng.integers(1, len(feature.values)), replace=False)
        return Categories(feature.name, tuple(listed.tolist()), missing)
    low, high = sorted(Edge(float(rng.choice(VALUES[position])), rng.random() < 0.5) for _ in "lh")
    shapes = [((BOTTOM, low),), ((high, TOP),), ((low, high),), ((BOTTOM, low), (high, TOP))]
    return Numbers(feature.name, shapes[rng.integers(4)], missing)


def random_relation(rng, products):
    a, b, c = rng.permutation(["a", "b", "d"]).tolist()
    shapes = [
        Relation((Term((a,)), Term((b,), -1)), "<="),
        Relation((Term((a,)), Term((b,)), Term((c,), -1)), "<="),
        Relation((Term((a,)), Term(("c",), 10)), "<=", 4),
        Relation((Term((a,)), Term((b,), -1), Term((c,), -1)), "="),
        Relation((Term(("c",)), Term((b,), -0.1)), "=", tolerance=0.1),
        Relation((Term((a,)), Term((b, c), -1)), "="),
        Relation((Term(("c",)), Term((a, b), -0.1)), "=", tolerance=0.1),
    ]
    return shapes[rng.integers(7 if products else 5)]


def random_rules(rng, products=True):
    rules = []
    for _ in range(rng.integers(2, 12)):
        positions = rng.choice(len(SCHEMA), rng.choice([1, 2, 2, 2, 2, 3, 3]), replace=False)
        rules.append(Box(tuple(random_literal(rng, position) for position in positions)))
    if rng.random() < 0.3:
        rules.append(Box((Numbers("a", (), fractions=True),)))
    rules += [random_relation(rng, products) for _ in range(rng.integers(4))]
    return list({rule.id: rule for rule in rules}.values())


def random_rows(rng, count):
    return np.column_stack([rng.choice(values, count) for values in VALUES]).astype(float)


def random_reach(rng, count):
    """Origins that may be missing or not recordable, with locks and limits."""
    origin = random_rows(rng, count)
    origin[rng.random(count) < 0.15, 0] += 0.5
    low = np.minimum(origin, random_rows(rng, count) * (rng.random(origin.shape) < 0.3))
    high = np.maximum(origin, np.maximum(random_rows(rng, count), random_rows(rng, count)))
    origin[rng.random(origin.shape) < 0.05] = np.nan
    allowed = {4: rng.random((count, 3)) < 0.8, 5: rng.random((count, 2)) < 0.8}
    limits = [None, None, 2, 3][rng.integers(4)], [None, 0, 1][rng.integers(3)]
    return Reach(SCHEMA, origin, rng.random(origin.shape) < 0.9, low, high, allowed, *limits)


def puzzle(seed, count=6, products=True):
    """A grid, proposals and their reach."""
    rng = np.random.default_rng(seed)
    grid, reach = Grid(random_rules(rng, products), SCHEMA), random_reach(rng, count)
    return grid, reach.snap(random_rows(rng, count)), reach


def valid_records(grid, reach, row):
    """Every valid record within one row's reach."""
    columns = [
        np.unique([*values, own]) for values, own in zip(VALUES, reach.origin[row], strict=True)
    ]
    records = np.array(list(itertools.product(*columns)))
    records = records[grid.valid(records)]
    return records[reach.take(np.full(len(records), row)).contains(records)]


def costs(proposal, records):
    """The features changed and the scaled distance. A filled number is measured from 0."""
    moved = changed(proposal, records)
    length = np.abs(records - np.nan_to_num(proposal)) / SCHEMA.spans
    length = np.where(SCHEMA.categorical | np.isnan(records), 1.0, length)
    return moved.sum(axis=-1), (length * moved).sum(axis=-1)


def theory_of(rules, schema=SCHEMA):
    return Theory(schema, tuple(map(Entry, rules)))
