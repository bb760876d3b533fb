import numpy as np
import pytest

from domcon_app.common.errors import DomconError
from domcon_app.theory.grid import Grid
from domcon_app.theory.language import parse
from tests.build import table
from tests.rules import NETWORK, random_case


@pytest.mark.parametrize(("rules", "rows", "seeds"), [(4, 60, 60), (200, 25_000, 1), (0, 3, 1)])
def test_the_grid_agrees_with_each_rule(rules, rows, seeds):
    for seed in range(seeds):
        theory, data = random_case(seed, rules, rows)
        grid, check = theory.grid(data.schema), theory.check(data)
        expected = np.zeros((rows, len(grid.rules)), dtype=bool)
        for number, rule in enumerate(grid.rules):
            expected[:, number] = rule.broken(data.schema, data.rows)
        assert (grid.broken(data.rows) == expected).all()
        assert (check.valid == ~expected.any(axis=1)).all()
        assert (check.counts == expected.sum(axis=0)).all()
        assert check.rules_of(2) == tuple(grid.rules[at] for at in np.flatnonzero(expected[2]))


def test_a_cell_knows_its_recordable_values():
    rule = parse("src_bytes <= 3 or src_bytes >= 4", NETWORK)
    first, last = Grid([rule], NETWORK).axes[NETWORK.index("src_bytes")].extent()
    assert (first.tolist(), last.tolist()) == ([-np.inf, 4, 4], [3, 3, np.inf])


@pytest.mark.parametrize("text", ["rate >= 0", "rate <= src_bytes", "flag = SF"])
def test_a_column_of_another_kind_is_named(text):
    other = table({"rate": ["low"], "src_bytes": [1], "flag": [2]}).schema
    with pytest.raises(DomconError, match=f'"{text[:4]}" holds'):
        Grid([parse(text, NETWORK)], other)
