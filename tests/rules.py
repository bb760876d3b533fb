"""Random schemas, rules and rows with everything awkward in them."""

import math
import random
from dataclasses import replace

import numpy as np

from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import BOTTOM, TOP, Edge, Feature, Schema
from domcon_app.theory.evidence import evidence
from domcon_app.theory.expression import FUNCTIONS, call, column, constant
from domcon_app.theory.language import parse
from domcon_app.theory.rule import Box, Categories, Formula, Numbers, Relation, Term
from domcon_app.theory.theory import Entry, Theory

ODD = (
    *("a", "b", "a-b", "x.y", "if", "THEN", "not", "in-house", "is", "missing", "unseen", "whole"),
    *("two words", "a is missing", "it's", 'say "hi"', "back\\slash", "end\\", "line\nbreak"),
    *("cr\rhere", "<b>bold</b>", "=1+1", "größe", "名前", "😀", "a,b", "{x}", "50%", "|bar|"),
    *("semi;colon", "`tick`", "-- x", "*/", "'''", '"""', "?", "$1", ":name", "e5", "\u2028z"),
    *("0", "1", "-1", "2.5", "1e+20", "10"),
)
CUTS = (-2.5, -1.0, 0.0, 1e-7, 0.1, 0.3, 1.0, 2.0, 3.0, 7.5, 4e9, 1e22)


def random_schema(rng, words=ODD, size=6):
    features = []
    for position, name in enumerate(rng.sample(words, size)):
        if position % 2:
            values = tuple(sorted(rng.sample(words, rng.randint(1, 5))))
            features.append(Feature(name, "categorical", values))
        else:
            decimals = rng.choice([0, 2])
            kind = "real" if decimals else "integer"
            features.append(Feature(name, kind, (), rng.choice([0.0, -3.0]), 8.0, decimals))
    return Schema(tuple(features))


def random_side(rng, feature, alone):
    missing = rng.random() < 0.25
    special = alone and rng.random() < 0.5
    if feature.categorical:
        values = [value for value in feature.values if rng.random() < 0.5]
        values += ["gone"] * (rng.random() < 0.1)
        return Categories(feature.name, tuple(values), missing, special)
    edges = [Edge(cut, after) for cut in rng.sample(CUTS, 3) for after in (False, True)]
    edges = sorted(edge for edge in [BOTTOM, *edges, TOP] if rng.random() < 0.5)
    return Numbers(
        feature.name, tuple(zip(edges[::2], edges[1::2], strict=False)), missing, special
    )


def random_rule(rng, schema):
    numeric = [feature.name for feature in schema.features if not feature.categorical]
    if rng.random() < 0.2:
        factors = [(name,) for name in numeric] + [tuple(rng.choices(numeric, k=2))]
        terms = [
            Term(names, rng.choice([1, 1, -1, -1, 2, -0.1]))
            for names in rng.sample(factors, rng.randint(1, 3))
        ]
        op = rng.choice(["<=", "="])
        return Relation(tuple(terms), op, rng.choice([0, 0, 0.3, -1, 3]), rng.choice([0, 0, 0.01]))
    features = rng.sample(schema.features, rng.choice([1, 2, 2, 3]))
    return Box(tuple(random_side(rng, feature, len(features) == 1) for feature in features))


def random_expression(rng, names, depth=3):
    """Every operation, over at least one feature."""
    if depth == 0 or rng.random() < 0.15:
        return column(rng.choice(names))
    one, other = (random_expression(rng, names, depth - 1) for _ in range(2))
    if rng.random() < 0.4:
        other = constant(rng.choice([1, 2, 3, -1, -2, 0.5, 0.17]))
    a, b = rng.sample([one, other], 2)
    if rng.random() < 0.6:
        return rng.choice([a + b, a - b, a * b, a / b, a**b, -one])
    function = rng.choice(FUNCTIONS)
    return call(function, a, b) if function in ("min", "max") else call(function, one)


def random_formula(rng, schema):
    """One that defines a feature, or an inequality under a condition."""
    name, *others = rng.sample([f.name for f in schema.features if not f.categorical], 3)
    right = random_expression(rng, others)
    features = [feature for feature in schema.features if feature.name != name]
    when = tuple(random_side(rng, one, False) for one in rng.sample(features, rng.randint(1, 2)))
    if rng.random() < 0.3:
        return Formula(column(name) * 2, rng.choice(["<=", ">=", "<", ">"]), right, when)
    formula = Formula(
        *(column(name), "=", right, when * (rng.random() < 0.4)),
        amount=rng.choice([0, 0, 0.5]),
        percent=rng.choice([0, 0, 1]),
        otherwise=rng.choice([None, None, 0, -1, "missing"]),
    )
    return formula.to_rounding(schema) if rng.random() < 0.7 else formula


def random_rows(rng, schema, count):
    """Rows on, beside and between the cuts, with gaps and with categories that `schema` lacks."""
    numbers = [*CUTS, *CUTS, 0.2, 5.0, *(math.nextafter(cut, 1e30) for cut in CUTS if cut)]
    features, columns = [], []
    for feature in schema.features:
        cells = numbers
        if feature.categorical:
            feature = Feature(feature.name, "categorical", (*feature.values, "gone", "new"))
            cells = range(len(feature.values))
        features.append(feature)
        columns.append(
            [math.nan if rng.random() < 0.1 else rng.choice(cells) for _ in range(count)]
        )
    rows = np.array(columns, dtype=float).T
    return Dataset("random", Schema(tuple(features)), rows, np.arange(1, count + 1))


def random_case(seed, rules=12, rows=60, words=ODD):
    """A theory and a table to check against it."""
    rng = random.Random(seed)
    schema = random_schema(rng, words)
    unique = {rule.id: rule for rule in (random_rule(rng, schema) for _ in range(rules))}
    return Theory(schema, tuple(map(Entry, unique.values()))), random_rows(rng, schema, rows)


NETWORK = Schema(
    (
        Feature("protocol", "categorical", ("icmp", "tcp", "udp")),
        Feature("service", "categorical", ("dns", "ftp", "http", "ntp", "remote job", "ssh")),
        Feature("flag", "categorical", ("REJ", "RSTO", "S0", "SF")),
        Feature("land", "categorical", ("0", "1")),
        Feature("src_bytes", "integer", high=1e6),
        Feature("dst_bytes", "integer", high=1e6),
        Feature("total-bytes", "integer", high=2e6),
        Feature("rate", "real", high=1.0, decimals=2),
        Feature("mean size", "real", low=20.0, high=1500.0, decimals=1),
    ),
    "class",
)


def theory_of(*sentences, schema=NETWORK, **fields):
    return Theory(schema, tuple(Entry(parse(text, schema)) for text in sentences), **fields)


def measured(theory, data):
    """The theory with evidence from these rows for each rule that has none."""
    entries = (
        entry if entry.evidence.measured else replace(entry, evidence=evidence(entry.rule, data))
        for entry in theory.entries
    )
    return replace(theory, entries=tuple(entries))
