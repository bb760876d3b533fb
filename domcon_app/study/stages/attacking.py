"""The attacks, the sweep, the proof and the comparison of attacks."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.attacks import ATTACKS
from domcon_app.adversary.results import AttackResult, Proof
from domcon_app.common.progress import part
from domcon_app.data.dataset import Dataset
from domcon_app.study import tables
from domcon_app.study.audit import Audit
from domcon_app.study.results import Results, Stage, Watcher
from domcon_app.study.settings import DEFAULT_ATTACKS
from domcon_app.study.stages.learning import LEARNED, TABLE, enforced, rules_key
from domcon_app.study.stages.training import ACCURACY, MODEL

if TYPE_CHECKING:
    from domcon_app.adversary.compare import Comparison
    from domcon_app.adversary.sweep import Sweep


def rows_to_attack(work: Results, size: int | None) -> tuple[Dataset, Dataset]:
    """The training rows, and the sample of test rows."""
    study = work.study
    table = tables.with_protected(work.result(TABLE), study.protected)
    return table.train, table.take(tables.attack_sample(table, study.threat, size, study.seed))


def contest(work: Results, watcher: Watcher = Watcher()) -> tuple[Arena, Dataset]:
    """The arena, and the rows that are attacked in it."""
    study = work.study
    train, attacked = rows_to_attack(work, study.rows)
    model, theory, progress = work.result(MODEL), enforced(work), part(watcher.progress, 0, 0)
    return Arena.of(model, theory, study.threat, train, attacked, study.seed, progress), attacked


def assemble(work: Results, watcher: Watcher = Watcher()) -> Audit:
    """The audit of the attacks alone."""
    arena, attacked = contest(work, watcher)
    results = {name: work.result(stage) for name, stage in attacks(work).items()}
    study, accuracy = work.study, work.result(ACCURACY)
    return Audit(arena, study.threat, attacked, accuracy, results, study.keep, study.amounts)


def attacks(work: Results) -> dict[str, Stage[AttackResult]]:
    """The study's attacks by name: those it asks for, or the defaults that suit the model."""
    names, model = work.study.attacks, work.get(MODEL)
    if not names:
        names = tuple(n for n in DEFAULT_ATTACKS if model is None or ATTACKS[n].suits(model))
    return {name: attack(name) for name in names}


def attack(name: str) -> Stage[AttackResult]:
    return Stage(
        f"attack:{name}",
        lambda work: (
            LEARNED,
            ACCURACY,
            *[FIRST_PROOF] * (name == "aware" and _proves_first(work)),
        ),
        lambda work: (_arena_inputs(work), work.study.attack),
        partial(_attack, name),
        3,
    )


def _arena_inputs(work: Results) -> object:
    return work.key(MODEL), rules_key(work), work.study.threat, work.study.rows


def _attack(name: str, work: Results, watcher: Watcher) -> AttackResult:
    from domcon_app.adversary.driver import run_attack

    tables.require_test_rows(work.study)
    arena, _ = contest(work, watcher)
    return run_attack(
        name,
        arena,
        work.study.attack,
        watcher.progress,
        lambda point: watcher.point(name, point),
        decided=work.get(FIRST_PROOF) if name == "aware" else None,
    )


def _proves_first(work: Results) -> bool:
    """The exact method is quicker than the search, which then tries only the rows it leaves."""
    from domcon_app.adversary.proof import proves_first

    model = work.get(MODEL)
    return model is not None and proves_first(model) and not work.study.threat.paper_counting


def _prove_first(work: Results, watcher: Watcher) -> Proof:
    from domcon_app.adversary.proof import prove

    return prove(contest(work, watcher)[0], progress=watcher.progress)


def _proof_seconds(work: Results) -> float | None:
    """None for the default proof, whose work is counted and so the same under any load."""
    return work.study.proof_seconds if work.study.prove else None


def after_attacks(work: Results) -> object:
    return [work.key(stage) for stage in attacks(work).values()]


def _prove(work: Results, watcher: Watcher) -> Proof:
    from domcon_app.adversary.proof import prove

    audit = assemble(work, watcher)
    return prove(
        audit.arena, audit.best, _proof_seconds(work), watcher.progress, work.get(FIRST_PROOF)
    )


def _sweep(work: Results, watcher: Watcher) -> "Sweep":
    from domcon_app.adversary.sweep import budget_sweep

    audit = assemble(work, watcher)
    arena = audit.arena
    return budget_sweep(
        arena.model,
        arena.theory,
        audit.threat,
        arena.train,
        audit.attacked,
        progress=watcher.progress,
        known=audit.best,
        seed=arena.seed,
    )


def _comparing(work: Results) -> object:
    study = work.study
    # The other models follow these settings even when the audited one is a file.
    models = work.key(MODEL), replace(study.model, kind="", file=None)
    return models, rules_key(work), study.threat, study.compare, study.protected


def _compare(work: Results, watcher: Watcher) -> "Comparison":
    from domcon_app.adversary.compare import compare

    study, audited, models = work.study, work.result(MODEL), {}
    for number, kind in enumerate(study.compare.models):
        settings = replace(study.model, kind=kind, file=None)
        other = work.changed(model=settings, model_fingerprint="", hardened=False)
        share = 0.15 / len(study.compare.models)
        other.run(MODEL, watcher=watcher.part(number * share, (number + 1) * share))
        models[kind] = other.result(MODEL)
    if all(model is not audited for model in models.values()):
        models["audited model"] = audited
    # The page and the report open on the first.
    models = dict(sorted(models.items(), key=lambda item: item[1] is not audited))
    train, attacked = rows_to_attack(work, study.compare.rows)
    return compare(
        models,
        study.compare.attacks,
        enforced(work),
        study.threat,
        train,
        attacked,
        progress=part(watcher.progress, 0.15, 1),
        seed=study.seed,
    )


FIRST_PROOF: Stage[Proof] = Stage(
    "first_proof", lambda work: (LEARNED, ACCURACY), _arena_inputs, _prove_first, 3
)
SWEEP: "Stage[Sweep]" = Stage(
    "sweep", lambda work: attacks(work).values(), after_attacks, _sweep, 4
)


PROOF: Stage[Proof] = Stage(
    "proof",
    lambda work: attacks(work).values(),
    lambda work: (after_attacks(work), _proof_seconds(work)),
    _prove,
    4,
)


COMPARISON: "Stage[Comparison]" = Stage(
    "comparison", lambda work: (LEARNED, MODEL), _comparing, _compare, 20
)
