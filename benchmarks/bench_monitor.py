"""How often Monitor raises an alarm on rows of the very table that a theory was learned from."""

from collections.abc import Iterator

import numpy as np

from benchmarks.measure import Figure
from domcon_app.data.load import load
from domcon_app.data.source import Source
from domcon_app.theory.drift import FALSE_ALARM, monitor
from domcon_app.theory.learners import learn

TABLES = ("adult", "phishing", "compas", "german", "diabetes", "flows", "nsl-kdd:train")
SPLITS, LATER_ROWS = 8, 3000
# Three tests for the laws, and three for the habits.
ALLOWED = 6 * FALSE_ALARM


def run() -> Iterator[Figure]:
    tables = [load(Source((name,))) for name in TABLES]
    for rows in (200, 500):
        alarms = []
        for table in tables:
            for seed in range(SPLITS):
                order = np.random.default_rng(seed).permutation(len(table))
                theory = learn(table.take(order[:rows]))
                drift = monitor(theory, table.take(order[rows : rows + LATER_ROWS]))
                alarms.append(drift.laws.alarm or drift.habits.alarm)
        yield Figure(
            f"False alarms, learned on {rows} rows",
            float(np.mean(alarms)),
            at_most=ALLOWED,
            detail=f"{sum(alarms)} of {len(alarms)}",
        )
