from dataclasses import replace

from domcon_app.study.settings import Study
from domcon_app.theory.rule import Box, Categories
from domcon_app.views.history import History, merged

A, B, C = (Box((Categories("x", (value,)),)) for value in "abc")


def test_a_new_step_ends_redo():
    history, first, second = History(), Study(rows=1), Study(rows=2)
    history.record("Step", first)
    assert history.back(second) == first and history.back(first) == first
    assert history.forward(first) == second
    history.back(second)
    history.record("Other", first)
    assert not history.future


def test_a_job_and_the_user_both_keep_their_changes():
    start = Study().with_rule(A)
    job = replace(start.with_rule(B), rows=1, seed=1, learning=replace(start.learning, k=2))
    user = replace(start.without(A).with_rule(C), rows=2, learning=replace(start.learning, bins=5))
    both = merged(start, job, user)
    assert (both.rows, both.seed, both.learning.k, both.learning.bins) == (2, 1, 2, 5)
    assert {ruling.rule for ruling in both.rulings} == {B, C}
