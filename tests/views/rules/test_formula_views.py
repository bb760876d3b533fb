import random
from itertools import combinations

import numpy as np

from domcon_app.data.schema import Feature, Schema
from domcon_app.views.rules.context import RuleContext, Wording
from domcon_app.views.rules.derivation import derivation
from domcon_app.views.rules.relation_scene import relation_scene
from domcon_app.views.selection import Selection
from tests.build import table
from tests.rules import theory_of

NAMES = [f"c{at}" for at in range(16)]
SCHEMA = Schema(tuple(Feature(name, "real", high=9.0, decimals=2) for name in NAMES))


def test_every_arrow_leads_right_and_nothing_shares_a_place():
    for seed in range(30):
        rng = random.Random(seed)
        inputs = {NAMES[at]: rng.sample(NAMES[:at], 2) for at in rng.sample(range(2, 16), 6)}
        texts = (f"{name} = {a} * {b}" for name, (a, b) in inputs.items())
        found = derivation(theory_of(*texts, schema=SCHEMA))
        places = {node.name: node.place for node in found.nodes}
        pairs = {(source, name) for name, own in inputs.items() for source in own}
        assert {(arrow.source, arrow.target) for arrow in found.arrows} == pairs
        taken = set(places.items())
        for arrow in found.arrows:
            start, end = places[arrow.source], places[arrow.target]
            assert (arrow.path[0], arrow.path[-1]) == (start, end)
            assert [layer for layer, _ in arrow.path] == [*range(start[0], end[0] + 1)]
            taken |= {(arrow.source, place) for place in arrow.path[1:-1]}
        for (_, one), (_, other) in combinations(taken, 2):
            assert one[0] != other[0] or abs(one[1] - other[1]) > 0.99
        assert all(0 <= row <= found.rows - 0.99 for _, (_, row) in taken)


def scene_of(text, data):
    theory = theory_of(text, schema=data.schema)
    context = RuleContext(theory, Wording(data.schema), data)
    return relation_scene(context, theory.enforced[0], Selection())


def test_a_formula_is_drawn_for_the_rows_that_meet_it_with_its_exceptions():
    columns = {"kind": list("aaab"), "total": [6, 8, 9, 1], "count": [3, 2, 3, 1]}
    data = table(columns | {"mean": [2.0, 4.0, 7.5, 5.5]})
    shown = scene_of("if kind = a then mean = total / count", data)
    assert shown.titles == ("by the formula", "as recorded") and not shown.forbidden
    assert np.allclose(shown.scale.value(shown.kept), [[2, 2], [4, 4]])
    assert np.allclose(shown.scale.value(shown.broken), [[3, 7.5]])
    assert scene_of("mean >= total / count", data).forbidden == -1
    assert scene_of("4 >= sqrt(total) / count", data).forbidden == 1
