"""What a theory of a real table is held against: rules that people wrote, and forged rows."""

import numpy as np

from domcon_app.data.dataset import Dataset
from domcon_app.theory.language import parse
from domcon_app.theory.theory import Theory
from domcon_app.theory.verdicts import Ruling, apply_rulings
from tests.theory.learners.implication import implied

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


def human_rules_found(name: str, theory: Theory) -> list[bool]:
    def found(text: str) -> bool:
        rule = parse(text, theory.schema)
        known = [
            e.rule
            for e in theory.entries
            if e.enforced or (e.origin == "near" and e.rule.features == rule.features)
        ]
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


def with_near_laws(theory: Theory) -> Theory:
    """With the near-rules accepted whose exceptions look like mistakes."""
    near = (e.rule for e in theory.entries if e.origin == "near" and e.grade == "law")
    return apply_rulings(theory, [Ruling(rule, "accepted") for rule in near])
