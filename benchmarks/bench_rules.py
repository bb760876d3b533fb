"""The short-rule learner on the catalogue: what it finds, what it rejects, and what it costs."""

import gzip
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import Figure, seconds
from domcon_app.data.catalogue import CATALOGUE
from domcon_app.data.dataset import Dataset
from domcon_app.data.load import input_files, load
from domcon_app.data.source import Source
from domcon_app.theory.language import parse
from domcon_app.theory.learners import learn
from domcon_app.theory.theory import Theory
from tests.theory.learners.implication import implied

# The least share of corruptions caught, and the most enforced rules.
TARGETS = {"nsl-kdd": (0.65, 600), "adult": (0.28, 100), "phishing": (0.30, 150)}
CORRUPTIONS = 50_000

EDUCATION = (
    *("Preschool", "1st-4th", "5th-6th", "7th-8th", "9th", "10th", "11th", "12th", "HS-grad"),
    *("Some-college", "Assoc-voc", "Assoc-acdm", "Bachelors", "Masters", "Prof-school"),
    "Doctorate",
)
# Rules that people have written for these tables. One that takes several sentences has "; ".
HUMAN_RULES = {
    "nsl-kdd": (
        "if flag = REJ then src_bytes = 0",
        "if land = 1 then dst_bytes = 0",
        "if protocol_type in {icmp, udp} then flag = SF",
        "if service = ssh then protocol_type = tcp",
    ),
    "phishing": (
        "NumNumericChars <= UrlLength",
        "HostnameLength <= UrlLength",
        "PathLength <= UrlLength",
        "PctExtHyperlinks + PctNullSelfRedirectHyperlinks <= 1",
    ),
    "adult": (
        "if relationship = Husband then sex = Male",
        "if relationship = Wife then sex = Female",
        "; ".join(
            f'if education = "{name}" then education-num = {number}; '
            f'if education-num = {number} then education = "{name}"'
            for number, name in enumerate(EDUCATION, 1)
        ),
        "if capital-gain > 0 then capital-loss = 0",
    ),
    "url": (
        "length_hostname <= length_url",
        # The left side is only ever 0 or 1, so this is `nb_external_redirection <= nb_redirection`.
        "if nb_external_redirection = 1 then nb_redirection >= 1",
        "if nb_space > 0 then ratio_digits_url > 0",
        "if ip = 1 then ratio_digits_url > 0",
        "if abnormal_subdomain = 1 then ratio_digits_host > 0",
    ),
}


def run() -> Iterator[Figure]:
    yield from _speed()
    found, refused = [], 0
    for name in CATALOGUE:
        whole = load(Source((name,))).train
        data = replace(whole, is_test=None).split(0)
        theory = learn(data.train)
        refused += len(theory.check(data.train).rejected)
        yield from _quality(name, data, theory)
        if name in HUMAN_RULES:
            found += human_rules_found(name, learn(whole))
    yield Figure("Training rows rejected, on all these tables", refused, at_most=0)
    yield Figure(
        "Human-written rules implied, or listed as near-rules",
        sum(found),
        at_least=15,
        detail=f"of {len(found)}",
    )
    data = load(Source(("phishing",)))
    theory = learn(replace(data, rows=np.random.default_rng(0).permuted(data.rows, axis=0)))
    joint = sum(len(entry.rule.features) > 1 for entry in theory.entries)
    yield Figure("Rules over several features on Phishing with its columns shuffled", joint, 1)


def human_rules_found(name: str, theory: Theory) -> list[bool]:
    def found(text: str) -> bool:
        rule = parse(text, theory.schema)
        known = [e.rule for e in theory.entries if e.enforced or e.rule.features == rule.features]
        return implied(known, rule, theory.schema)

    return [all(map(found, texts.split("; "))) for texts in HUMAN_RULES[name]]


def corrupted(held_out: Dataset, train: Dataset, redraw: bool = True) -> Dataset:
    """Held-out rows with one random feature given a different value, from a random training row.

    When the value drawn is the row's own, draw again; or else leave that row out, which gives
    features that are nearly constant little weight.
    """
    rng = np.random.default_rng(0)
    data = held_out.take(rng.integers(len(held_out), size=CORRUPTIONS))
    varying = np.flatnonzero([len(np.unique(column)) > 1 for column in train.rows.T])
    features, changed = rng.choice(varying, len(data)), np.zeros(len(data), dtype=bool)
    for position in varying:
        pool = np.sort(train.rows[:, position])
        rows = np.flatnonzero(features == position)
        start, stop = (pool.searchsorted(data.rows[rows, position], s) for s in ("left", "right"))
        ranks = rng.integers(len(pool) - redraw * (stop - start))
        ranks += redraw * (ranks >= start) * (stop - start)
        data.rows[rows, position] = pool[ranks]
        changed[rows] = (ranks < start) | (ranks >= stop)
    return data.take(changed)


def _quality(name: str, data: Dataset, theory: Theory) -> Iterator[Figure]:
    train, test = data.train, data.test
    rejected = len(theory.check(test).rejected)
    # Two standard errors, where a single row is more than a tenth of the budget.
    error = 2 * np.sqrt(0.01 / len(test)) if len(test) < 1000 else 0
    yield Figure(
        f"{name}: held-out rows rejected, %",
        100 * rejected / len(test),
        at_most=round(100 * (0.01 + error), 1),
        detail=f"{rejected} of {len(test):,}",
    )
    if name in TARGETS:
        least, most = TARGETS[name]
        caught = [
            100 - 100 * theory.check(corrupted(test, train, redraw)).valid.mean()
            for redraw in (True, False)
        ]
        yield Figure(
            f"{name}: one-feature corruptions caught, %",
            min(caught),
            at_least=round(100 * least),
            detail=f"{caught[0]:.1f} drawing until the value differs, {caught[1]:.1f} drawing once",
        )
        yield Figure(f"{name}: enforced rules", len(theory.enforced), at_most=most)


def _speed() -> Iterator[Figure]:
    source = Source(("nsl-kdd:train",))
    data, file = load(source), input_files(source)[0]
    with tempfile.TemporaryDirectory() as folder:
        # Unpacked, so that the baseline is the reading alone.
        plain, raw = Path(folder, "train.csv"), file.read_bytes()
        plain.write_bytes(gzip.decompress(raw) if file.suffix == ".gz" else raw)
        theory = learn(data)
        jobs = (
            ("learning", partial(learn, data), 30),
            ("checking", partial(theory.check, data), 1),
        )
        # pandas reads on every core, and domcon learns and checks on one.
        for name, clock in (("wall clock", time.perf_counter), ("CPU time", time.process_time)):
            reading = seconds(lambda: pd.read_csv(plain, header=None), 5, clock)
            for what, job, most in jobs:
                own = seconds(job, 3, clock)
                title = f"NSL-KDD: {what}, times `pandas.read_csv`, {name}"
                yield Figure(
                    title, own / reading, most, None, f"{own:.3f} s against {reading:.3f} s"
                )
    tenth = data.take(np.arange(0, len(data), 10))
    learning, less = (seconds(partial(learn, own), repeats=1) for own in (data, tenth))
    detail = f"{learning:.2f} s against {less:.2f} s"
    yield Figure("NSL-KDD: the cost of ten times the rows", learning / less, 12, None, detail)
