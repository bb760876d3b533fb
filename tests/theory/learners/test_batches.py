import numpy as np

from domcon_app.theory.learners import batches
from tests.build import table


def test_a_sample_holds_a_category_and_a_gap_that_come_late(monkeypatch):
    monkeypatch.setattr(batches, "SAMPLE_ROWS", 10)
    early = ["tcp", "udp"] * batches.EARLY_ROWS
    data = table({"rare": [*early, "icmp", "tcp"], "gappy": [*early, "tcp", None]})
    sample, rows = batches.sample_of(batches.in_batches(data)(lambda *_: None), seed=0)
    assert rows == len(data) and len(sample) <= 14
    assert np.array_equal(sample.rows[-2:], data.rows[-2:], equal_nan=True)
