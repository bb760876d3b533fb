"""The short-rule learner against rules that people wrote. The large tables are benchmarked."""

from dataclasses import replace

import pytest

from domcon_app.data.load import load
from domcon_app.data.source import Source
from domcon_app.theory.learners import learn
from tests.theory.learners.yardsticks import corrupted, human_rules_found, with_near_laws


@pytest.mark.parametrize(("name", "caught", "most"), [("adult", 0.28, 100), ("phishing", 0.3, 150)])
def test_few_rules_catch_forged_rows_and_pass_real_ones(real_data, name, caught, most):
    data = load(Source((name,))).split(0)
    theory = replace(learn(data.train), habits=True)
    assert len(theory.enforced) <= most
    assert theory.check(data.train).valid.all()
    assert theory.check(data.test).valid.mean() >= 0.99
    forged = corrupted(data.test, data.train)
    assert 1 - with_near_laws(theory).check(forged).valid.mean() >= caught
    assert all(human_rules_found(name, replace(theory, habits=False)))
