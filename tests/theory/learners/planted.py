"""Made-up loan applications with planted rules of every kind that the learner knows."""

import numpy as np

from tests.build import table

PLANTED = (
    "if age < 21 then married = no",
    "if job = retired then age >= 63",
    "if job = student then income <= 15000",
    "if amount > 37500 then collateral in {car, house}",
    "if home = rent then collateral != house",
    "if town = t07 then region = r1",
    "if cards = 0 then card_debt = 0",
    "if job = none and married = no then guarantor = yes",
    "late <= payments",
    "debt = card_debt + other_debt",
    "amount = instalment * months",
    "fixed_share + saved_share <= 1",
)
NEAR = "if guarantor = yes then channel != web"
NEAR_ROWS = 3

# The rules that the built-in table `flows` is made to obey.
FLOWS = (
    "if service in {ftp, http, mail, ssh} then protocol = tcp",
    "if service = ntp then protocol = udp",
    "if service = echo then protocol = icmp",
    "if protocol = icmp then service = echo",
    "if protocol in {icmp, udp} then flag = SF",
    "if flag in {REJ, S0} then logged_in = no",
    "if service in {dns, echo, ntp} then logged_in = no",
    "if service = ssh then encrypted = yes",
    "if flag = S0 then packets_in = 0",
    "if service = http and encrypted = no then logged_in = no",
    "if ttl > 64 then ttl >= 108",
    "retransmits <= packets_out",
    "packets = packets_in + packets_out",
    "bytes = packet_size * packets",
)


def loans(rows=5000, seed=0):
    rng = np.random.default_rng(seed)

    def pick(*values):
        return rng.choice(values, rows)

    age = rng.integers(18, 80, rows)
    job = rng.choice(["clerk", "none", "student", "trade"], rows, p=[0.45, 0.15, 0.1, 0.3])
    job = np.where((age >= 63) & (rng.random(rows) < 0.6), "retired", job)
    married = np.where(age < 21, "no", pick("no", "yes"))
    income = np.where(job == "student", rng.uniform(0, 15e3, rows), rng.uniform(0, 9e4, rows))
    months, instalment = pick(12, 24, 36, 48, 60), rng.integers(50, 1200, rows)
    home = pick("own", "rent")
    collateral = np.where(
        months * instalment > 37500, pick("car", "house"), pick("car", "house", "no")
    )
    cards = rng.poisson(1.5, rows)
    card_debt = ((cards > 0) * rng.lognormal(7, 1, rows)).round(2)
    other_debt = rng.lognormal(8, 1, rows).round(2)
    payments, town = rng.integers(0, 60, rows), rng.integers(0, 30, rows)
    shares = np.floor(rng.dirichlet([2, 1, 1], rows) * 100) / 100
    guarantor = np.where((job == "none") & (married == "no"), "yes", pick("no", "no", "yes"))
    channel = np.where(guarantor == "yes", pick("branch", "phone"), pick("branch", "phone", "web"))
    channel[np.flatnonzero(guarantor == "yes")[:NEAR_ROWS]] = "web"
    columns = {
        "age": age,
        "job": job,
        "married": married,
        "income": income.round(2),
        "months": months,
        "instalment": instalment,
        "amount": months * instalment,
        "home": home,
        "collateral": np.where((home == "rent") & (collateral == "house"), "car", collateral),
        "cards": cards,
        "card_debt": card_debt,
        "other_debt": other_debt,
        "debt": (card_debt + other_debt).round(2),
        "payments": payments,
        "late": rng.binomial(payments, rng.beta(1, 3, rows)),
        "town": [f"t{number:02}" for number in town],
        "region": [f"r{number // 6}" for number in town],
        "fixed_share": shares[:, 0],
        "saved_share": shares[:, 1],
        "guarantor": guarantor,
        "channel": channel,
    }
    return table(columns)
