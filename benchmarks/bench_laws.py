"""Laws and habits: how many there are to read, and how many real rows they turn away."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.bench_formulas import known_tables
from benchmarks.measure import Figure
from domcon_app.data.catalogue import CATALOGUE
from domcon_app.data.dataset import Dataset
from domcon_app.data.load import load
from domcon_app.data.source import Source
from domcon_app.theory.groups import rule_groups
from domcon_app.theory.learners import learn
from domcon_app.theory.theory import Theory
from tests.theory.learners.yardsticks import (
    HUMAN_RULES,
    corrupted,
    human_rules_found,
    with_near_laws,
)

# The share of one-feature forgeries that release 1.0.0 caught, in percent.
CAUGHT = {"nsl-kdd": 68.6, "adult": 29.8, "phishing": 33.6}
SMALL_ROWS, SMALL_HELD_OUT = (200, 80), 2_000


def run() -> Iterator[Figure]:
    tables = {name: data for name, data, _ in known_tables()}
    tables |= {name: load(Source((name,))) for name in CATALOGUE}
    tables["cic"] = load(
        Source((str(Path(os.environ["DOMCON_DATA"], "cic", "CICIDS2017_sample.csv.gz")),))
    )
    nsl, unsw = tables["nsl-kdd"], tables["unsw-nb15"]
    theories = {name: learn(tables[name].train) for name in [*HUMAN_RULES, "unsw-nb15", "cic"]}
    for name, most in (("unsw-nb15", 60), ("nsl-kdd", 60), ("cic", 90)):
        groups = sum(group.enforced for group in rule_groups(theories[name]))
        detail = f"{len(theories[name].enforced)} laws, of {len(theories[name].entries)} rules"
        yield Figure(f"{name}: groups enforced by default", groups, most, detail=detail)
    yield _rejected("nsl-kdd: its test file", theories["nsl-kdd"], nsl.test, 3)
    first = np.arange(len(unsw)) < len(unsw) // 2
    yield _rejected("unsw-nb15: the second half", learn(unsw.take(first)), unsw.take(~first), 1)
    found = [one for name in HUMAN_RULES for one in human_rules_found(name, theories[name])]
    yield Figure(
        "Rules that people wrote, as laws or near-rules", sum(found), None, 16, f"of {len(found)}"
    )
    for name, least in CAUGHT.items():
        data = replace(tables[name].train, is_test=None).split(0)
        theory = replace(learn(data.train), habits=True)
        forged = [corrupted(data.test, data.train, redraw) for redraw in (True, False)]
        caught, accepted = (
            100 - 100 * max(own.check(rows).valid.mean() for rows in forged)
            for own in (theory, with_near_laws(theory))
        )
        rejected = 100 - 100 * theory.check(data.test).valid.mean()
        detail = (
            f"{accepted:.1f} with the near laws accepted; {rejected:.2f}% of real rows rejected"
        )
        yield Figure(f"{name}: forgeries caught with the habits, %", caught, None, least, detail)
    yield _worst_class(tables["cic"].split(0))
    for rows in SMALL_ROWS:
        yield _small(tables, rows)


def _rejected(title: str, theory: Theory, data: Dataset, most: float) -> Figure:
    laws, habits = (
        100 - 100 * t.check(data).valid.mean() for t in (theory, replace(theory, habits=True))
    )
    return Figure(f"{title} rejected, %", laws, most, detail=f"{habits:.1f}% with the habits")


def _worst_class(data: Dataset) -> Figure:
    test = data.test
    assert test.labels is not None
    rejected = ~replace(learn(data.train), habits=True).check(test).valid
    sizes = np.bincount(test.labels)
    shares = {
        data.schema.classes[c]: 100 * rejected[test.labels == c].mean()
        for c in np.flatnonzero(sizes >= 100)
    }
    detail = ", ".join(f"{name} {share:.1f}%" for name, share in shares.items())
    return Figure(
        "cic: held-out rows of the worst class rejected with the habits, %",
        max(shares.values()),
        detail=detail,
    )


def _small(tables: dict[str, Dataset], rows: int) -> Figure:
    shares = {}
    for name, data in tables.items():
        order = np.random.default_rng(rows).permutation(len(data.train))
        sample, rest = (
            data.train.take(np.sort(at)) for at in (order[:rows], order[rows:][:SMALL_HELD_OUT])
        )
        shares[name] = 100 - 100 * learn(sample).check(rest).valid.mean()
    worst = max(shares, key=shares.__getitem__)
    detail = f"{len(shares)} tables; most on {worst}, {shares[worst]:.1f}%"
    title = f"Held-out rows rejected, learned on {rows} rows, %"
    return Figure(
        title, float(np.mean(list(shares.values()))), 1 if rows == 200 else None, detail=detail
    )
