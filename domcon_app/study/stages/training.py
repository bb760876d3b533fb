"""Training or opening the model, and its accuracy before any attack."""

from dataclasses import replace

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import part
from domcon_app.models.model import Model
from domcon_app.study import tables
from domcon_app.study.audit import Accuracy, measure_accuracy
from domcon_app.study.results import Results, Stage, Watcher
from domcon_app.study.stages.learning import LEARNED, TABLE, enforced, rules_key


def _training(work: Results) -> object:
    study = work.study
    own: object = study.model
    if study.model_fingerprint:
        # A file may move, and the settings for training say nothing of it.
        model = study.model
        own = study.model_fingerprint, model.threshold, model.positive, model.columns, model.codes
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
    tables.require_test_rows(work.study)
    if work.study.model_fingerprint:
        tables.require_apart(work.result(TABLE))
    return measure_accuracy(work.result(MODEL), work.result(TABLE))


MODEL: Stage[Model] = Stage("model", lambda work: (TABLE,), _training, _train, 3)


ACCURACY: Stage[Accuracy] = Stage(
    "accuracy", lambda work: (MODEL,), lambda work: work.key(MODEL), _accuracy, 0.2
)
