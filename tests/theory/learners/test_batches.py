from functools import reduce

import numpy as np
import pytest

from domcon_app.common.progress import quiet
from domcon_app.data.bins import binned, rule_edges
from domcon_app.data.flows import generate_flows
from domcon_app.data.frames import from_frame
from domcon_app.theory.language import parse
from domcon_app.theory.learners import batches
from domcon_app.theory.learners.short.trimming import trimmed
from domcon_app.theory.learners.tuning import Tuning
from tests.build import table


def test_a_sample_holds_a_category_and_a_gap_that_come_late(monkeypatch):
    monkeypatch.setattr(batches, "TUNING", Tuning(sample_rows=10))
    early = ["tcp", "udp"] * batches.EARLY_ROWS
    data = table({"rare": [*early, "icmp", "tcp"], "gappy": [*early, "tcp", None]})
    sample, rows = batches.sample_of(batches.in_batches(data)(lambda *_: None), seed=0)
    assert rows == len(data) and len(sample) <= 14
    assert np.array_equal(sample.rows[-2:], data.rows[-2:], equal_nan=True)


class InParts(batches.Partitioned):
    """Counts each part alone, and merges the counts in a shuffled order."""

    def __init__(self, data, parts):
        self.rows = len(data)
        self.parts = [data.take(part) for part in np.array_split(np.arange(len(data)), parts)]

    def merged(self, count, merge, progress):
        order = np.random.default_rng(0).permutation(len(self.parts))
        return reduce(merge, [count([]), *(count([self.parts[at]]) for at in order)])


@pytest.mark.parametrize("parts", [2, 7])
def test_counts_of_parts_merge_into_those_of_the_whole(parts, monkeypatch):
    monkeypatch.setattr(batches, "TUNING", Tuning(sample_rows=300))
    data = from_frame(generate_flows(2000))
    texts = (
        "if flag = SF then packets_in < 30",
        "packets_in <= packets_out",
        "if protocol = udp then duration < 1",
    )
    rules = [parse(text, data.schema) for text in texts]
    whole, split = batches.in_batches(data), InParts(data, parts)
    sample, again = (batches.sampled(rows, 1, quiet)[0] for rows in (whole, split))
    assert sample.fingerprint == again.fingerprint and 300 <= len(sample) < 400
    assert np.array_equal(sample.labels, data.labels[sample.source_rows - 1])
    evidence = batches.evidence_of(rules, sample, split, quiet)
    assert evidence == batches.evidence_of(rules, sample, whole, quiet)
    assert [one.exceptions for one in evidence.values()] == [
        r.broken(data.schema, data.rows).sum() for r in rules
    ]
    (few,) = batches.outermost_inside(rules, split, quiet)
    sample = binned(sample, rule_edges)
    assert len(few) < 20 and trimmed(rules, sample, few) == trimmed(rules, sample, data)
