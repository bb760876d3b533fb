"""The stages of a study: what each needs, which settings it hangs on, and how it is made."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from domcon_app.adversary.results import CurvePoint
from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, part, quiet
from domcon_app.study import tables
from domcon_app.study.audit import Accuracy
from domcon_app.theory.evidence import with_held_out
from domcon_app.theory.learners import learn
from domcon_app.theory.theory import Theory

if TYPE_CHECKING:
    from domcon_app.models.model import Model
    from domcon_app.study.workspace import Workspace

# A model's accuracy is measured on at most this many test rows, evenly spread.
ACCURACY_ROWS = 200_000


@dataclass(frozen=True)
class Watcher:
    """Told of a job's course, on the job's own thread."""

    progress: Progress = quiet
    point: Callable[[str, CurvePoint], None] = lambda attack, point: None
    finished: Callable[[str], None] = lambda stage: None

    def part(self, start: float, end: float) -> "Watcher":
        return replace(self, progress=part(self.progress, start, end))


@dataclass(frozen=True)
class Stage:
    """A stage's name may carry an argument, as in `attack:pgd`."""

    needs: tuple[str, ...]
    inputs: Callable[["Workspace"], object]
    """All that the result hangs on; its key is the hash of this."""
    run: Callable[["Workspace", str, Watcher], Any]
    weight: float = 1.0
    """Its rough share of the time, for the progress bar."""


def _read(work: "Workspace", _: str, watcher: Watcher) -> object:
    return tables.read_again(work.study, watcher.progress).split(work.study.seed)


def _learning(work: "Workspace") -> object:
    study = work.study
    return study.theory_key if study.given_theory else (work.key("table"), study.theory_key)


def _learn(work: "Workspace", _: str, watcher: Watcher) -> Theory:
    study = work.study
    if study.given_theory is not None:
        from domcon_app.formats.theory_file import theory_from_text

        return theory_from_text(study.given_theory, "the given theory")
    table = work.result("table")
    chosen = bool(study.source and study.source.options.features)
    settings = replace(study.learning, seed=study.seed, fit_features=not chosen)
    theory = learn(tables.learning_rows(table, study), settings, part(watcher.progress, 0, 0.9))
    return with_held_out(theory, table.test)


def _training(work: "Workspace") -> object:
    study = work.study
    own = study.model_fingerprint or study.model
    hardening = (work.rules_key, study.threat) if study.hardened else None
    return work.key("table"), own, hardening


def _train(work: "Workspace", _: str, watcher: Watcher) -> "Model":
    from domcon_app.models.kinds import make_model

    study, train = work.study, work.result("table").train
    settings = replace(study.model, seed=study.seed)
    if not study.hardened:
        if settings.file and tables.file_fingerprint(settings.file) != study.model_fingerprint:
            raise DomconError(f"{settings.file} has changed since it was opened. Open it again.")
        return make_model(settings, train, watcher.progress)
    from domcon_app.adversary.harden import harden

    plain = work.changed(hardened=False)
    plain.run("learned", "model", watcher=watcher.part(0, 0.2))
    progress = part(watcher.progress, 0.2, 1)
    return harden(plain.result("model"), plain.enforced, study.threat, train, settings, progress)


def _accuracy(work: "Workspace", _: str, watcher: Watcher) -> Accuracy:
    table = work.result("table")
    test = np.flatnonzero(table.is_test)
    sample = table.take(test[:: len(test) // ACCURACY_ROWS + 1])
    if not len(sample):
        raise DomconError("There are too few rows to set any aside for testing a model.")
    right = work.result("model").predict(sample.rows) == sample.labels
    commonest = np.bincount(table.labels[~table.is_test]).argmax()
    return Accuracy(len(test), float(right.mean()), float((sample.labels == commonest).mean()))


def _contest(work: "Workspace") -> object:
    return work.key("model"), work.rules_key, work.study.threat, work.study.rows


def _attack(work: "Workspace", name: str, watcher: Watcher) -> object:
    from domcon_app.adversary.driver import run_attack

    arena, _ = work.contest(part(watcher.progress, 0, 0))
    return run_attack(
        name, arena, work.study.attack, watcher.progress, lambda point: watcher.point(name, point)
    )


def _after_attacks(work: "Workspace") -> object:
    return [work.key(stage) for stage in work.attack_stages]


def _prove(work: "Workspace", _: str, watcher: Watcher) -> object:
    from domcon_app.adversary.proof import prove

    audit = work.assemble(part(watcher.progress, 0, 0))
    return prove(audit.arena, audit.best, work.study.proof_seconds, watcher.progress)


def _sweep(work: "Workspace", _: str, watcher: Watcher) -> object:
    from domcon_app.adversary.sweep import budget_sweep

    audit = work.assemble(part(watcher.progress, 0, 0))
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


def _comparing(work: "Workspace") -> object:
    study = work.study
    # The other models follow these settings even when the audited one is a file.
    models = work.key("model"), replace(study.model, kind="", file=None)
    return models, work.rules_key, study.threat, study.compare, study.protected


def _compare(work: "Workspace", _: str, watcher: Watcher) -> object:
    from domcon_app.adversary.compare import compare

    study, audited, models = work.study, work.result("model"), {}
    for number, kind in enumerate(study.compare.models):
        settings = replace(study.model, kind=kind, file=None)
        other = work.changed(model=settings, model_fingerprint="", hardened=False)
        share = 0.15 / len(study.compare.models)
        other.run("model", watcher=watcher.part(number * share, (number + 1) * share))
        models[kind] = other.result("model")
    if all(model is not audited for model in models.values()):
        models["audited model"] = audited
    # The page and the report open on the first.
    models = dict(sorted(models.items(), key=lambda item: item[1] is not audited))
    train, attacked = work.rows_to_attack(study.compare.rows)
    return compare(
        models,
        study.compare.attacks,
        work.enforced,
        study.threat,
        train,
        attacked,
        progress=part(watcher.progress, 0.15, 1),
        seed=study.seed,
    )


def _lint(work: "Workspace", _: str, watcher: Watcher) -> object:
    from domcon_app.theory.solve.query import lint

    return lint(work.enforced, watcher.progress)


STAGES = {
    "table": Stage((), lambda work: (work.study.fingerprint, work.study.seed), _read),
    "learned": Stage(("table",), _learning, _learn, 3),
    "flags": Stage(("learned",), lambda work: work.rules_key, _lint),
    "model": Stage(("table",), _training, _train, 3),
    "accuracy": Stage(("model",), lambda work: work.key("model"), _accuracy, 0.2),
    "attack": Stage(
        ("learned", "accuracy"), lambda work: (_contest(work), work.study.attack), _attack, 3
    ),
    "sweep": Stage(("attacks",), _after_attacks, _sweep, 4),
    "proof": Stage(
        ("attacks",), lambda work: (_after_attacks(work), work.study.proof_seconds), _prove, 10
    ),
    "comparison": Stage(("learned", "model"), _comparing, _compare, 20),
}
