"""How many rows the proof decides in its time, and how near the rule-aware attack comes to it."""

import time
from collections.abc import Iterator

from benchmarks.bench_recipes import workspace
from benchmarks.measure import Figure
from domcon_app.adversary.arena import Arena
from domcon_app.adversary.driver import run_attack
from domcon_app.adversary.proof import prove
from domcon_app.adversary.results import ProofStatus
from domcon_app.adversary.threat import Limit, Threat
from domcon_app.data.source import Source
from domcon_app.study import stages
from domcon_app.study.opening import open_table
from domcon_app.study.presets import paper_preset
from domcon_app.study.settings import Study
from domcon_app.study.workspace import Workspace

# Counted work, so that a busy machine gives the same rows.
ROWS, WORK = 1000, 40.0


def run() -> Iterator[Figure]:
    yield from with_formulas()
    study, source = paper_preset(Study(), Source(("phishing",)))
    assert source is not None
    work = _prepared(study, source)
    yield from _figures("Phishing, paper model", stages.contest(work)[0], least=0.99)
    features = work.result(stages.TABLE).schema.features
    locks = (Limit(feature.name, "fixed") for feature in features if feature.categorical)
    work = work.changed(threat=study.threat.with_limits(*locks))
    yield from _figures(
        "Phishing, paper model, categories fixed", stages.contest(work)[0], least=0.99
    )
    for name in ("phishing", "nsl-kdd", "adult", "url"):
        yield from _figures(
            f"{name}, all features", stages.contest(_prepared(Study(), Source((name,))))[0]
        )


def with_formulas() -> Iterator[Figure]:
    """With no attack first, and the work that every audit does."""
    rising = tuple(Limit(name, "up") for name in ("dur", "spkts", "sbytes"))
    work = workspace("unsw-nb15", "lr").changed(threat=Threat(rising, others="fixed"))
    work.run(stages.LEARNED, stages.MODEL)
    arena, start = stages.contest(work)[0], time.process_time()
    broken, proven, undecided = map(prove(arena).count, ProofStatus)
    yield Figure(
        "unsw-nb15, lr, three features rise: share of rows decided",
        1 - undecided / len(arena),
        at_least=0.9,
        detail=f"{broken} broken, {proven} proven, {undecided} undecided in "
        f"{time.process_time() - start:.1f} s; {len(arena.grid.derived.names)} features follow",
    )


def _prepared(study: Study, source: Source) -> Workspace:
    work = open_table(Workspace().of(study).changed(rows=ROWS), source)
    work.run(stages.LEARNED, stages.MODEL)
    return work


def _figures(name: str, arena: Arena, least: float | None = None) -> Iterator[Figure]:
    """A proof with a target to meet gets no help from the attack, which can then check it."""
    attack = run_attack("aware", arena)
    known, start = (attack.broken, attack.found) if least is None else None, time.process_time()
    first = prove(arena, known)
    proof = prove(arena, earlier=first, work=WORK)
    broken, proven, undecided = map(proof.count, ProofStatus)
    yield Figure(
        f"{name}: share of rows decided",
        1 - undecided / len(arena),
        at_least=least,
        detail=f"{broken} broken, {proven} proven, {undecided} undecided in "
        f"{time.process_time() - start:.1f} s; {first.count(ProofStatus.UNDECIDED)} by default",
    )
    right = arena.standing
    missed = right & (proof.status == ProofStatus.BROKEN) & ~attack.broken
    yield Figure(
        f"{name}: points by which aware falls short of the proof",
        100 * float(missed.mean()),
        at_most=1,
        detail=f"{missed.sum()} of {len(arena)} rows, {undecided} undecided",
    )
    if least is not None:
        clashes = attack.broken & (proof.status == ProofStatus.PROVEN)
        yield Figure(f"{name}: proven rows that aware breaks", int(clashes.sum()), at_most=0)
