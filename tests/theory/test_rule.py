import math

import numpy as np

from domcon_app.data.schema import BOTTOM, TOP, Edge
from domcon_app.theory.rule import Box, Categories, Numbers, Relation, Term
from tests.build import table
from tests.rules import random_case


def inside(side, feature, cell):
    """A side's definition, a cell at a time."""
    if math.isnan(cell):
        return side.missing
    if isinstance(side, Categories):
        return (feature.values[int(cell)] in side.values) != side.negated
    return (side.fractions and not cell.is_integer()) or any(
        (cell > low.value if low.after else cell >= low.value)
        and (cell <= high.value if high.after else cell < high.value)
        for low, high in side.intervals
    )


def test_a_box_is_broken_inside_all_its_sides():
    for seed in range(30):
        theory, data = random_case(seed)
        schema = data.schema
        for box in (rule for rule in theory.enforced if isinstance(rule, Box)):
            expected = [
                all(
                    inside(s, schema[s.feature], row[schema.index(s.feature)]) for s in box.literals
                )
                for row in data.rows.tolist()
            ]
            assert box.broken(schema, data.rows).tolist() == expected


def test_the_id_depends_on_content_alone():
    low, high = (BOTTOM, Edge(1, True)), (Edge(1, True), Edge(5, False))
    one = Box((Numbers("n", (high, low)), Categories("k", ("b", "a", "a"))))
    whole = Numbers("n", ((BOTTOM, Edge(np.float64(5), np.False_)),))
    assert one.id == Box((Categories("k", ("a", "b")), whole)).id
    assert one.id != Box((Categories("k", ("a", "b"), missing=True), whole)).id
    zeros = {Box((Numbers("n", ((Edge(zero, False), TOP),)),)).id for zero in (0, 0.0, -0.0)}
    assert len(zeros) == 1


def test_an_equation_is_the_same_rule_either_way_round():
    one = Relation((Term(("a",)), Term(("c", "b"), -1)), "=", 2)
    assert one.id == Relation((Term(("b", "c")), Term(("a",), -1)), "=", -2).id


def test_a_relation_forgives_binary_rounding_and_gaps():
    data = table({"a": [0.1, 0.1, None], "b": [0.2, 0.21, 9], "c": [0.3, 0.3, 0]})
    terms = (Term(("a",)), Term(("b",)), Term(("c",), -1))
    for op in ("<=", "="):
        assert Relation(terms, op).broken(data.schema, data.rows).tolist() == [False, True, False]
    assert not Relation(terms, "=", tolerance=0.01).broken(data.schema, data.rows).any()
