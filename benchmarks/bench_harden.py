"""How much of the accuracy that an attack takes does hardening win back, and at what price?"""

import os
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.measure import Figure
from domcon_app.adversary.proof import prove
from domcon_app.adversary.results import ProofStatus
from domcon_app.adversary.search import break_rows
from domcon_app.adversary.threat import Limit, Threat
from domcon_app.data.load import load
from domcon_app.data.source import ReadOptions, Source
from domcon_app.models.model import ModelSettings
from domcon_app.study import stages
from domcon_app.study.opening import with_table
from domcon_app.study.settings import Study
from domcon_app.study.workspace import Workspace

TABLE_ROWS, ROWS = 8000, 400
OTHER_KINDS = {"unsw-nb15": ("mlp",), "credit-risk": ("forest",)}
FLOWS = Threat(
    tuple(Limit(name, "up") for name in ("dur", "spkts", "sbytes")),
    source_class="1",
    others="fixed",
)
APPLICANTS = Threat(
    (
        Limit("person_income", own_share=0.2),
        Limit("loan_amnt", own_share=0.2),
        Limit("loan_intent"),
    ),
    source_class="1",
    others="fixed",
)


def cases() -> dict[str, tuple[Source, Threat]]:
    laws = Path(os.environ.get("DOMCON_DATA", ""), "laws")
    flows = ReadOptions(label="label", roles=(("attack_cat", "ignored"),))
    loans = ReadOptions(label="loan_status")
    return {
        "unsw-nb15": (Source((str(laws / "unsw-nb15.csv.gz"),), options=flows), FLOWS),
        "credit-risk": (Source((str(laws / "credit-risk.csv.gz"),), options=loans), APPLICANTS),
        "url": (Source(("url",)), Threat()),
        "phishing": (Source(("phishing",)), Threat()),
    }


def run() -> Iterator[Figure]:
    for name, (source, threat) in cases().items():
        table = load(source)
        sample = table.take(np.random.default_rng(0).permutation(len(table))[:TABLE_ROWS])
        work = with_table(Workspace(Study(threat=threat, rows=ROWS)), sample)
        for kind in ("boosting", *OTHER_KINDS.get(name, ())):
            yield from figures(f"{name}, {kind}", work.changed(model=ModelSettings(kind)))


def figures(name: str, work: Workspace) -> Iterator[Figure]:
    clean, standing, before = _measured(work)
    start = time.process_time()
    work.changed(hardened=True).run(stages.MODEL)
    seconds = time.process_time() - start
    hardened_clean, _, after = _measured(work.changed(hardened=True))
    boosting = work.study.model.kind == "boosting"
    yield Figure(
        f"{name}: share of the lost accuracy won back",
        (after - before) / max(standing - before, 1e-9),
        at_least=0.5 if boosting else None,
        detail=f"{standing:.1%} with no attack; {before:.1%} to {after:.1%} in {seconds:.0f} s",
    )
    yield Figure(
        f"{name}: points of clean accuracy lost",
        100 * (clean - hardened_clean),
        at_most=2 if boosting else None,
        detail=f"{clean:.1%} to {hardened_clean:.1%}",
    )


def _measured(work: Workspace) -> tuple[float, float, float]:
    """Accuracy on all test rows, and on the attacked ones without and with the attack."""
    work.run(stages.LEARNED, stages.ACCURACY)
    arena = stages.contest(work)[0]
    proof = prove(arena, break_rows(arena, effort=0.3))
    robust = (proof.status != ProofStatus.BROKEN).mean()
    return work.result(stages.ACCURACY).model, float(arena.standing.mean()), float(robust)
