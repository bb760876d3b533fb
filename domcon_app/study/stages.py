"""The stages of a study: what each needs, which settings it hangs on, and how it is made."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.attacks import ATTACKS
from domcon_app.adversary.results import AttackResult, Proof
from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, part, quiet
from domcon_app.data.dataset import Dataset
from domcon_app.data.frames import select
from domcon_app.models.model import Model
from domcon_app.study import tables
from domcon_app.study.audit import Accuracy, Audit
from domcon_app.study.results import Results, Stage, Watcher
from domcon_app.study.settings import DEFAULT_ATTACKS, digest
from domcon_app.theory.evidence import evidence, with_held_out
from domcon_app.theory.learners import learn
from domcon_app.theory.rule import Rule
from domcon_app.theory.theory import Evidence, Theory
from domcon_app.theory.verdicts import apply_rulings, misfit

if TYPE_CHECKING:
    from domcon_app.adversary.compare import Comparison
    from domcon_app.adversary.sweep import Sweep
    from domcon_app.theory.solve.query import Finding

# A model's accuracy is measured on at most this many test rows, evenly spread.
ACCURACY_ROWS = 200_000


def enforced(work: Results) -> Theory:
    """The learned or given rules, with the expert's verdicts."""
    return _ruled(work)[0]


def rules_key(work: Results) -> str:
    """Stands for what the theory enforces, so that a note leaves results current."""
    return "" if work.get(LEARNED) is None else _ruled(work)[1]


def _ruled(work: Results) -> tuple[Theory, str]:
    # A project's rules are shown before its table is read, and must not stay unmeasured.
    if (measured := work.get(TABLE) is not None) not in work.memo.theories:
        theory = apply_rulings(work.result(LEARNED), work.study.rulings, partial(_evidence, work))
        key = digest(work.key(LEARNED), sorted(rule.id for rule in theory.enforced))
        work.memo.theories[measured] = theory, key
    return work.memo.theories[measured]


def _evidence(work: Results, rule: Rule) -> Evidence:
    """Of a rule that the learner did not give, such as a written one."""
    table = work.get(TABLE)
    if table is None or misfit(rule, table.schema):
        return Evidence()
    key = work.key(TABLE) + rule.id
    if key not in work.cache.evidence:
        own = select(replace(table, ignored=None), rule.features)
        work.cache.evidence[key] = evidence(rule, own.train, own.test)
    return work.cache.evidence[key]


def rows_to_attack(work: Results, size: int | None) -> tuple[Dataset, Dataset]:
    """The training rows, and the sample of test rows."""
    study = work.study
    table = tables.with_protected(work.result(TABLE), study.protected)
    return table.train, table.take(tables.attack_sample(table, study.threat, size, study.seed))


def contest(work: Results, progress: Progress = quiet) -> tuple[Arena, Dataset]:
    """The arena, and the rows that are attacked in it."""
    study = work.study
    train, attacked = rows_to_attack(work, study.rows)
    model, theory = work.result(MODEL), enforced(work)
    arena = Arena.of(model, theory, study.threat, train, attacked, study.seed, progress)
    return arena, attacked


def assemble(work: Results, progress: Progress = quiet) -> Audit:
    """The audit of the attacks alone."""
    arena, attacked = contest(work, progress)
    results = {name: work.result(stage) for name, stage in attacks(work).items()}
    return Audit(arena, work.study.threat, attacked, work.result(ACCURACY), results)


def attacks(work: Results) -> dict[str, Stage[AttackResult]]:
    """The study's attacks by name: those it asks for, or the defaults that suit the model."""
    names, model = work.study.attacks, work.get(MODEL)
    if not names:
        names = tuple(n for n in DEFAULT_ATTACKS if model is None or ATTACKS[n].suits(model))
    return {name: attack(name) for name in names}


def attack(name: str) -> Stage[AttackResult]:
    return Stage(
        f"attack:{name}",
        lambda work: (LEARNED, ACCURACY),
        lambda work: (_contest(work), work.study.attack),
        partial(_attack, name),
        3,
    )


def _read(work: Results, watcher: Watcher) -> Dataset:
    return tables.read_again(work.study, watcher.progress).split(work.study.seed)


def _learning(work: Results) -> object:
    study = work.study
    return study.theory_key if study.given_theory else (work.key(TABLE), study.theory_key)


def _learn(work: Results, watcher: Watcher) -> Theory:
    study = work.study
    if study.given_theory is not None:
        from domcon_app.formats.theory_file import theory_from_text

        return theory_from_text(study.given_theory, "the given theory")
    table = work.result(TABLE)
    chosen = bool(study.source and study.source.options.features)
    settings = replace(study.learning, seed=study.seed, fit_features=not chosen)
    theory = learn(tables.learning_rows(table, study), settings, part(watcher.progress, 0, 0.9))
    return with_held_out(theory, table.test)


def _training(work: Results) -> object:
    study = work.study
    own = study.model_fingerprint or study.model
    hardening = (rules_key(work), study.threat) if study.hardened else None
    return work.key(TABLE), own, hardening


def _train(work: Results, watcher: Watcher) -> Model:
    from domcon_app.models.kinds import make_model

    study, train = work.study, work.result(TABLE).train
    settings = replace(study.model, seed=study.seed)
    if not study.hardened:
        if settings.file and tables.file_fingerprint(settings.file) != study.model_fingerprint:
            raise DomconError(f"{settings.file} has changed since it was opened. Open it again.")
        return make_model(settings, train, watcher.progress)
    from domcon_app.adversary.harden import harden

    plain = work.changed(hardened=False)
    plain.run(LEARNED, MODEL, watcher=watcher.part(0, 0.2))
    progress = part(watcher.progress, 0.2, 1)
    return harden(plain.result(MODEL), enforced(plain), study.threat, train, settings, progress)


def _accuracy(work: Results, watcher: Watcher) -> Accuracy:
    table = work.result(TABLE)
    assert table.is_test is not None and table.labels is not None  # a model was trained
    test = np.flatnonzero(table.is_test)
    sample = table.take(test[:: len(test) // ACCURACY_ROWS + 1])
    if not len(sample):
        raise DomconError("There are too few rows to set any aside for testing a model.")
    right = work.result(MODEL).predict(sample.rows) == sample.labels
    commonest = np.bincount(table.labels[~table.is_test]).argmax()
    return Accuracy(len(test), float(np.mean(right)), float(np.mean(sample.labels == commonest)))


def _contest(work: Results) -> object:
    return work.key(MODEL), rules_key(work), work.study.threat, work.study.rows


def _attack(name: str, work: Results, watcher: Watcher) -> AttackResult:
    from domcon_app.adversary.driver import run_attack

    arena, _ = contest(work, part(watcher.progress, 0, 0))
    return run_attack(
        name, arena, work.study.attack, watcher.progress, lambda point: watcher.point(name, point)
    )


def _after_attacks(work: Results) -> object:
    return [work.key(stage) for stage in attacks(work).values()]


def _prove(work: Results, watcher: Watcher) -> Proof:
    from domcon_app.adversary.proof import prove

    audit = assemble(work, part(watcher.progress, 0, 0))
    return prove(audit.arena, audit.best, work.study.proof_seconds, watcher.progress)


def _sweep(work: Results, watcher: Watcher) -> "Sweep":
    from domcon_app.adversary.sweep import budget_sweep

    audit = assemble(work, part(watcher.progress, 0, 0))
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


def _lint(work: Results, watcher: Watcher) -> "tuple[Finding, ...]":
    from domcon_app.theory.solve.query import lint

    return lint(enforced(work), watcher.progress)


def _audit_parts(work: Results) -> list[Stage]:
    study, chosen = work.study, attacks(work)
    asked = {SWEEP: study.sweep and "aware" in chosen, PROOF: study.prove}
    return [*chosen.values(), *(stage for stage, wanted in asked.items() if wanted)]


def _auditing(work: Results) -> object:
    # It takes in a later sweep or proof.
    extras = [work.key(stage) for stage in (SWEEP, PROOF) if work.get(stage) is not None]
    return _after_attacks(work), extras, work.study.protected


def _audit(work: Results, watcher: Watcher) -> Audit:
    audit = replace(assemble(work, watcher.progress), sweep=work.get(SWEEP), proof=work.get(PROOF))
    audit.summary()  # works out its figures now, so that reading them is quick
    return audit


TABLE: Stage[Dataset] = Stage(
    "table", lambda work: (), lambda work: (work.study.fingerprint, work.study.seed), _read, kept=2
)
LEARNED: Stage[Theory] = Stage(
    "learned", lambda work: (TABLE,) * (work.study.given_theory is None), _learning, _learn, 3
)
FLAGS: "Stage[tuple[Finding, ...]]" = Stage("flags", lambda work: (LEARNED,), rules_key, _lint)
MODEL: Stage[Model] = Stage("model", lambda work: (TABLE,), _training, _train, 3)
ACCURACY: Stage[Accuracy] = Stage(
    "accuracy", lambda work: (MODEL,), lambda work: work.key(MODEL), _accuracy, 0.2
)
SWEEP: "Stage[Sweep]" = Stage(
    "sweep", lambda work: attacks(work).values(), _after_attacks, _sweep, 4
)
PROOF: Stage[Proof] = Stage(
    "proof",
    lambda work: attacks(work).values(),
    lambda work: (_after_attacks(work), work.study.proof_seconds),
    _prove,
    10,
)
AUDIT: Stage[Audit] = Stage("audit", _audit_parts, _auditing, _audit, 1e-9)
COMPARISON: "Stage[Comparison]" = Stage(
    "comparison", lambda work: (LEARNED, MODEL), _comparing, _compare, 20
)

FIXED = (TABLE, LEARNED, FLAGS, MODEL, ACCURACY, SWEEP, PROOF, AUDIT, COMPARISON)
"""Every stage but the attacks, which the study chooses."""


def named(name: str) -> Stage:
    """The stage that a project file calls so."""
    if name.startswith("attack:"):
        return attack(name.removeprefix("attack:"))
    return {stage.name: stage for stage in FIXED}[name]
