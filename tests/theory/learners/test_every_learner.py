"""What every learner must do. A new one is checked by being listed in LEARNERS."""

from dataclasses import replace

import numpy as np
import pytest

from domcon_app.common.errors import Cancelled, DomconError
from domcon_app.theory.evidence import evidence
from domcon_app.theory.language import parse, sentence
from domcon_app.theory.learners import LEARNERS, batches, learn, learn_batches
from domcon_app.theory.learners.tuning import Tuning
from domcon_app.theory.theory import LearnSettings
from tests.build import table

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=LEARNERS)
def settings(request):
    return LearnSettings(method=request.param)


def columns(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    protocol = rng.choice(["tcp", "udp"], rows)
    flag = np.where(protocol == "udp", "SF", rng.choice(["REJ", "SF"], rows))
    return {
        "protocol": protocol,
        "flag": flag,
        "bytes": np.where(flag == "REJ", 0, rng.integers(40, 1500, rows)),
        "rate": rng.random(rows).round(2),
    }


def with_gaps(own):
    rng = np.random.default_rng(1)
    return {name: [None if rng.random() < 0.1 else c for c in cells] for name, cells in own.items()}


AWKWARD = {
    "plain": columns(),
    "gaps": with_gaps(columns()),
    "one row": columns(1),
    "two rows": columns(2),
    "one column": {"rate": columns()["rate"]},
    "only constants": {"a": [1] * 50, "b": ["x"] * 50},
    "an empty column": columns() | {"nothing": [None] * 400},
    "one value or a gap": columns() | {"seen": [7, None] * 200},
    "copies of two rows": {"a": ["x", "y"] * 100, "b": [1, 2] * 100},
    "a thousand categories": {"id": [f"v{n % 1000}" for n in range(1500)], "b": [0, 1] * 750},
    "huge and tiny": {"a": [1e300, 0, 5, -7] * 25, "b": np.linspace(1e-200, 2e-200, 100)},
}


def ids(theory):
    return [entry.rule.id for entry in theory.entries]


@pytest.mark.parametrize("name", AWKWARD)
def test_accepts_its_rows_and_says_each_rule_once_in_words_that_parse(settings, name):
    data = table(AWKWARD[name])
    theory = replace(learn(data, settings), habits=True)
    assert theory.check(data).valid.all()
    assert len(set(ids(theory))) == len(theory.entries)
    assert (theory.provenance.rows, theory.provenance.fingerprint) == (len(data), data.fingerprint)
    for entry in theory.entries[:20]:
        assert parse(sentence(entry.rule, theory.schema), theory.schema).id == entry.rule.id


def test_rejects_what_the_rows_rule_out(settings):
    later = {
        "protocol": ["tcp", "udp", "sctp", "tcp", "tcp", "tcp"],
        "flag": ["SF", "REJ", "SF", "REJ", "SF", "SF"],
        "bytes": [900, 0, 900, 900, -5, 900.5],
        "rate": [0.5] * 6,
    }
    valid = learn(table(columns()), settings).check(table(later)).valid
    assert valid.tolist() == [True, False, False, False, False, False]


def test_evidence_equals_that_counted_for_each_rule_alone(settings):
    data = table(columns() | with_gaps({"bytes": columns()["bytes"]}))
    theory = learn(data, settings)
    joint = [entry for entry in theory.entries if len(entry.rule.features) > 1]
    assert joint
    for entry in joint:
        alone = evidence(entry.rule, data)
        assert replace(entry.evidence, expected=alone.expected) == alone
        assert entry.evidence.expected == pytest.approx(alone.expected, abs=0.011)


def test_neither_the_labels_nor_the_order_of_rows_matter(settings):
    first = learn(table(columns()), settings)
    labelled = table(columns(), labels=[0, 1] * 200)
    assert ids(learn(labelled.take(np.arange(400)[::-1]), settings)) == ids(first)


def test_a_constant_column_changes_no_other_rule(settings):
    theory = learn(table(columns() | {"sensor": ["a"] * 400}), settings)
    others = [entry.rule.id for entry in theory.entries if "sensor" not in entry.rule.features]
    assert others == ids(learn(table(columns()), settings))


def test_absorbing_and_retracting_rows_on_the_same_bins(settings):
    odd = {"protocol": ["udp"] * 20, "flag": ["REJ"] * 20, "bytes": [0] * 20, "rate": [0.5] * 20}
    both = table({name: [*cells, *odd[name]] for name, cells in columns().items()})
    first = learn(table(columns()), settings)
    pinned = replace(settings, edges=tuple((f.name, f.edges) for f in first.schema.features))
    absorbed = learn(both, pinned)
    assert not first.check(both).valid[400:].any()
    assert absorbed.check(both).valid.all()
    assert [f.edges for f in absorbed.schema.features] == [f.edges for f in first.schema.features]
    assert learn(both.take(np.arange(400)), pinned).entries == first.entries


def test_rows_in_batches_are_all_accepted_though_only_a_sample_is_searched(settings, monkeypatch):
    monkeypatch.setattr(batches, "TUNING", Tuning(sample_rows=300))
    parts = [columns(500, seed) for seed in range(4)]
    late = {
        "protocol": ["sctp", "tcp", "tcp", "tcp", "tcp", "tcp"],
        "flag": ["SF", "REJ", "SF", "SF", "SF", None],
        "bytes": [100, 700, 70.5, 20, 900, 900],
        "rate": [0.5, 0.5, 0.5, 0.5, 1.5, 0.5],
    }
    tables = [table(part) for part in (*parts, late)]
    theory = replace(learn_batches(lambda progress: tables, settings), habits=True)
    assert theory.provenance.rows == 2006
    assert all(theory.check(one).valid.all() for one in tables)
    forged = {"protocol": ["udp"], "flag": ["REJ"], "bytes": [0], "rate": [0.5]}
    assert not theory.check(table(forged)).valid.any()


def test_progress_stays_within_bounds_and_cancels(settings):
    shares = []
    learn(table(columns()), settings, lambda done, message: shares.append(done))
    assert min(shares) >= 0 and 0.8 < max(shares) <= 1 + 1e-9

    def cancel(done, message):
        if done > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        learn(table(columns()), settings, cancel)


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"budget": 5}, "from 0 to 1"), ({"seed": -1}, "negative"), ({"method": "x"}, "valiant")],
)
def test_bad_settings_are_refused(settings, change, cause):
    with pytest.raises(DomconError, match=cause):
        learn(table(columns()), replace(settings, **change))


def test_no_rows_are_refused(settings):
    with pytest.raises(DomconError, match="no rows"):
        learn(table(columns()).take(np.arange(0)), settings)
    with pytest.raises(DomconError, match="no rows"):
        learn_batches(lambda progress: [], settings)
