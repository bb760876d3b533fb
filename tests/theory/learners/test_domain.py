import numpy as np
import pytest

from domcon_app.theory.learners.domain import domain_entries
from tests.build import table

RNG = np.random.default_rng(0)
CLUSTERS = np.append(RNG.normal(10, 1, 200), RNG.normal(50, 1, 200))


@pytest.mark.parametrize(
    ("column", "accepted", "rejected"),
    [
        (RNG.normal(50, 5, 500), [0, 1e6], [-0.1, None]),
        (RNG.normal(0, 5, 500), [-1e6, 1e6], [None]),
        (RNG.random(500), [0, 1], [-0.01, 1.01]),
        (RNG.integers(1, 6, 500), [1, 5], [0, 6, 2.5]),
        (RNG.poisson(80, 500), [0, 150], [-1, 80.5]),
        (np.minimum(100, RNG.normal(90, 10, 500)), [100], [100.5]),
        (CLUSTERS, [CLUSTERS[:200].max() + 1, 60], [30]),
        ([1.5, 2.5, None], [-9, 99, None], []),
        (["a", "b", None], ["a", None], ["c"]),
    ],
)
def test_only_bounds_with_strong_evidence_become_rules(column, accepted, rejected):
    rules = [entry.rule for entry in domain_entries(table({"x": column}))]
    later = table({"x": accepted + rejected})
    broken = sum((rule.broken(later.schema, later.rows) for rule in rules), np.zeros(len(later)))
    assert broken.tolist() == [0] * len(accepted) + [1] * len(rejected)
