"""The whole audit, from the command line: the paper's preset, and every table of the catalogue."""

from collections.abc import Iterator

from benchmarks.child import audited
from benchmarks.measure import Figure
from domcon_app.data.catalogue import CATALOGUE


def run() -> Iterator[Figure]:
    paper = audited("nsl-kdd", "--preset", "paper")
    yield Figure("Paper preset on NSL-KDD, seconds", paper.seconds, 60, detail=paper.detail)
    yield Figure("Paper preset on NSL-KDD, peak GB", paper.gigabytes, 2)
    for name in CATALOGUE:
        default = audited(name)
        yield Figure(
            f"Default audit of {name}, seconds", default.seconds, 120, detail=default.detail
        )
