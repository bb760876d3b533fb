"""The short-rule learner against rules that people wrote. The large tables are benchmarked."""

from dataclasses import replace

import pytest

from domcon_app.data.load import load
from domcon_app.data.source import Source
from domcon_app.theory.learners import learn
from tests.theory.learners.yardsticks import corrupted, human_rules_found, with_near_laws


# The least shares of forged rows that are caught. On adult the default, which enforces only laws,
# catches 22.6%. The habits bring 26.9%, which misses the aim of 28%. That is reached, with 30.5%,
# only once an expert accepts the near-rules that are graded as laws.
@pytest.mark.parametrize(
    ("name", "by_laws", "with_habits", "with_near", "most"),
    [("adult", 0.22, 0.265, 0.28, 100), ("phishing", 0.24, 0.3, 0.3, 150)],
)
def test_few_rules_catch_forged_rows_and_pass_real_ones(
    real_data, name, by_laws, with_habits, with_near, most
):
    data = load(Source((name,))).split(0)
    laws = learn(data.train)
    theory = replace(laws, habits=True)
    assert len(theory.enforced) <= most
    assert theory.check(data.train).valid.all()
    assert theory.check(data.test).valid.mean() >= 0.99
    forged = corrupted(data.test, data.train)
    assert 1 - laws.check(forged).valid.mean() >= by_laws
    assert 1 - theory.check(forged).valid.mean() >= with_habits
    assert 1 - with_near_laws(theory).check(forged).valid.mean() >= with_near
    assert all(human_rules_found(name, laws))
