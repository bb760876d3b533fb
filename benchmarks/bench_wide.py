"""The default audit of a table of 750 columns and 50,000 rows."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.child import audited
from benchmarks.measure import Figure

GROUP = 10


def wide_table(rows: int, columns: int) -> pd.DataFrame:
    """Groups of counts, rates, flags and categories. Within each, rules and relations hold, and a
    hidden factor moves them together. The label follows from twenty of those factors."""
    rng, table, score = np.random.default_rng(0), {}, np.zeros(rows)
    for group in range(columns // GROUP):
        factor = rng.normal(size=rows)
        service = np.digitize(factor + rng.normal(size=rows), [-1.5, -0.5, 0.5, 1.5])
        sent, received = (rng.poisson(np.exp(2 + weight * factor)) for weight in (0.5, -0.3))
        failed = rng.random(rows) < 0.15
        own = {
            "service": np.array(["dns", "ntp", "http", "mail", "ssh"])[service],
            "protocol": np.where(service < 2, "udp", "tcp"),
            "failed": failed.astype(int),
            "sent": sent,
            "received": received,
            "total": sent + received,
            "resent": rng.binomial(sent, 0.4),
            "bytes": np.where(failed, 0, rng.lognormal(6 + factor).astype(int)),
            "rate": rng.beta(2, 5, rows).round(2),
            "level": (factor + rng.normal(0, 0.5, rows)).round(3),
        }
        table |= {f"{name}_{group}": column for name, column in own.items()}
        score += factor * (group < 20)
    label = np.where(score + rng.normal(0, 0.5, rows) > 0, "attack", "normal")
    return pd.DataFrame(table | {"label": label})


def run(rows: int = 50_000, columns: int = 750) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "wide.csv"
        wide_table(rows, columns).to_csv(path, index=False)
        wide = audited(str(path))
    name = f"Default audit of {columns} columns and {rows:,} rows, seconds"
    yield Figure(name, wide.seconds, 600, detail=wide.detail)
