"""How near an audit's costs come to the exact ones, and what they add to its time."""

import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.bench_recipes import workspace
from benchmarks.measure import Figure
from domcon_app.adversary.cheapest import find_cheapest
from domcon_app.study import stages

CASES = ("credit-risk", "unsw-nb15", "page-blocks, default threat")
# The broken rows whose exact cost is sought, and the seconds' worth of work for that.
SAMPLE, EXACT_WORK = 60, 12.0


def run() -> Iterator[Figure]:
    for name in CASES:
        for kind in ("mlp", "boosting"):
            yield from figures(name, kind)


def figures(name: str, kind: str) -> Iterator[Figure]:
    start = time.process_time()
    work = workspace(name, kind)
    work.run(stages.LEARNED, stages.MODEL, stages.ACCURACY, stages.PROOF)
    audit = replace(stages.assemble(work), proof=work.result(stages.PROOF))
    arena, (broken, found), audited = audit.arena, audit.best, time.process_time()
    cheapest = find_cheapest(arena, broken, found)
    spent = time.process_time() - audited
    yield Figure(
        f"{name}, {kind}: time for costs against the audit's",
        spent / (audited - start),
        at_most=0.35,
        detail=f"{spent:.1f} s against {audited - start:.1f} s of CPU; "
        f"{cheapest.exact[broken].sum()} of {broken.sum()} costs exact",
    )
    rows = np.random.default_rng(0).permutation(np.flatnonzero(broken))[:SAMPLE]
    best = find_cheapest(arena.take(rows), broken[rows], cheapest.records[rows], work=EXACT_WORK)
    near = cheapest.cost[rows] <= 1.1 * best.cost
    yield Figure(
        f"{name}, {kind}: share of costs within 10% of the exact one",
        float((near & best.exact).mean()),
        at_least=0.9,
        detail=f"of {len(rows)} rows, of which {best.exact.sum()} have an exact cost and the rest "
        f"count as misses; {near.mean():.0%} are within 10% of the least known",
    )
