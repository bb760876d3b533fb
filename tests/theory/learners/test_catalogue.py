"""The short-rule learner against rules that people wrote. The large tables are benchmarked."""

from dataclasses import replace

import pytest

from domcon_app.data.load import load
from domcon_app.data.source import Source
from domcon_app.theory.learners import learn
from tests.theory.learners.yardsticks import corrupted, human_rules_found


@pytest.mark.parametrize(("name", "caught", "most"), [("adult", 0.27, 100), ("phishing", 0.3, 150)])
def test_few_rules_catch_forged_rows_and_pass_real_ones(real_data, name, caught, most):
    data = load(Source((name,))).split(0)
    theory = replace(learn(data.train), habits=True)
    assert len(theory.enforced) <= most
    assert theory.check(data.train).valid.all()
    assert theory.check(data.test).valid.mean() >= 0.99
    assert 1 - theory.check(corrupted(data.test, data.train)).valid.mean() >= caught
    assert all(human_rules_found(name, replace(theory, habits=False)))
