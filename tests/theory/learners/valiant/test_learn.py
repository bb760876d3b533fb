import itertools
from dataclasses import replace

import numpy as np
import pytest

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import quiet
from domcon_app.data.bins import cell_count
from domcon_app.data.schema import Edge
from domcon_app.theory.evidence import evidence
from domcon_app.theory.learners import learn, valiant
from domcon_app.theory.learners.batches import sample_of
from domcon_app.theory.learners.tuning import TUNING
from domcon_app.theory.learners.valiant.space import clause_count
from domcon_app.theory.theory import LearnSettings
from tests.build import table
from tests.theory.learners.valiant import paper

VALIANT = LearnSettings("valiant")


def flows(count, seed=0):
    rng = np.random.default_rng(seed)
    service = rng.choice(["dns", "http", "ssh"], count)
    protocol = np.where((service == "dns") & (rng.random(count) < 0.8), "udp", "tcp")
    size = np.where(protocol == "udp", 0, 900) + rng.integers(100, size=count)
    rate = np.where(service == "ssh", np.nan, rng.random(count).round(2))
    return {"service": service.tolist(), "protocol": protocol.tolist(), "size": size, "rate": rate}


def wide(features=40):
    """Only the last feature tells the label, and only the last two go together."""
    rng = np.random.default_rng(0)
    columns = {f"f{number}": rng.integers(2, size=60) for number in range(features - 1)}
    columns["telling"] = columns[f"f{features - 2}"] * 5 + (np.arange(60) == 0)
    return table(columns, labels=columns["telling"] > 2)


@pytest.mark.parametrize("seed", range(30))
def test_the_theory_accepts_what_the_paper_s_algorithms_do(seed):
    rng = np.random.default_rng(seed)
    cells = ["a", "b", None, "c", "d"]
    columns = {
        f"x{number}": ["a", "b", *(cells[at] for at in rng.integers(rng.integers(2, 6), size=6))]
        for number in range(rng.integers(2, 5))
    }
    data, k = table(columns), 1 + seed % 3
    domains = [np.unique(column).tolist() for column in np.nan_to_num(data.rows.T, nan=-1)]
    space = paper.candidates(domains, k)
    expected = paper.survivors(np.nan_to_num(data.rows, nan=-1).tolist(), space)
    theory = learn(data, replace(VALIANT, k=k))
    every = np.array(list(itertools.product(*domains)))
    valid = theory.grid(data.schema).valid(np.where(every < 0, np.nan, every))
    assert valid.tolist() == paper.accepted(domains, expected)
    assert theory.clauses.count == len(expected)
    sizes = map(cell_count, theory.schema.features)
    assert theory.clauses.space == len(space) == clause_count(sizes, k)


@pytest.mark.parametrize(("k", "clauses", "rejected"), [(1, 1, 9), (2, 12, 11), (3, 12, 12)])
def test_appendix_a_from_rows_to_rules(k, clauses, rejected):
    data = table({"x1": "ABCD", "x2": [4, 4, 4, 1]})
    edges = (("x2", tuple(Edge(value, True) for value in (1, 2, 3))),)
    theory = learn(data, replace(VALIANT, k=k, edges=edges))
    every = np.array(list(itertools.product(range(4), range(1, 5))), dtype=float)
    assert (~theory.grid(data.schema).valid(every)).sum() == rejected
    assert theory.clauses.count == clauses


@pytest.mark.parametrize("constant", ["same", 7, None])
def test_a_constant_column_changes_nothing_else(constant):
    before = learn(table(flows(300)), VALIANT)
    after = learn(table({"constant": [constant] * 300, **flows(300)}), VALIANT)
    assert after.clauses == before.clauses
    assert tuple(e for e in after.entries if e.rule.features != ("constant",)) == before.entries


def test_a_table_of_constants_has_no_clauses():
    data = table({"a": [1] * 5, "b": "xxxxx"})
    theory = learn(data, VALIANT)
    assert theory.clauses.count == 0
    assert theory.check(data).valid.all()


def test_evidence_from_cells_equals_evidence_from_rows():
    data = table(flows(500))
    theory = learn(data, replace(VALIANT, k=2, bins=3))
    entries = [entry for entry in theory.entries if len(entry.rule.features) > 1]
    assert len(entries) >= 4
    for entry in entries:
        assert entry.evidence == evidence(entry.rule, replace(data, schema=theory.schema))


def test_a_space_past_the_limit_is_refused_before_any_bins(monkeypatch):
    monkeypatch.delattr(valiant, "binned")
    with pytest.raises(DomconError, match=r"1,099,511,627,776 .*10,000,000.*short rules.*telling"):
        learn(wide(), VALIANT)


def test_a_space_that_only_its_bins_make_too_large_is_refused():
    clusters = np.repeat(np.arange(8) * 100, 25) + np.tile(np.arange(25), 8)
    with pytest.raises(DomconError, match="use fewer bins"):
        learn(table({f"f{n}": clusters for n in range(9)}), replace(VALIANT, bins=8))


@pytest.mark.parametrize("labelled", [True, False])
def test_fitting_takes_the_informative_features_and_says_which(labelled):
    data = wide() if labelled else replace(wide(), labels=None)
    theory = learn(data, replace(VALIANT, fit_features=True))
    chosen = {side.feature for side, _ in theory.clauses.satisfied}
    assert {"f38", "telling"} <= chosen
    assert TUNING.fitted_clauses / 2 < theory.clauses.space <= TUNING.fitted_clauses
    assert ", ".join(n for n in data.schema.names if n in chosen) in theory.provenance.notices[0]
    assert theory.check(data).valid.all()


@pytest.mark.parametrize("bad", [{"k": 0}, {"bins": 1}])
def test_senseless_settings_are_refused(bad):
    with pytest.raises(DomconError, match="at least"):
        learn(table(flows(20)), replace(VALIANT, **bad))


def test_rows_outside_the_sample_count_whatever_their_batch_s_codes():
    first = table(flows(600))
    odd = {"service": ["ssh"], "protocol": ["udp"], "size": [500], "rate": [0.5]}
    late = table(odd)
    assert not learn(first, VALIANT).grid(late.schema).valid(late.rows).any()
    sample, _ = sample_of([first], seed=0)
    theory = valiant.learn_sample(sample, 601, lambda _: [first, late], VALIANT, quiet)
    assert theory.check(first).valid.all() and theory.check(late).valid.all()
    both = table({name: [*own, *odd[name]] for name, own in flows(600).items()})
    edges = tuple((feature.name, feature.edges) for feature in theory.schema.features)
    assert theory.clauses == learn(both, replace(VALIANT, edges=edges)).clauses
