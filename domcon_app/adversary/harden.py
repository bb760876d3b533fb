"""Hardening: train again with valid adversarial records, and keep the round that holds best."""

from copy import copy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from domcon_app.adversary import harden_rounds
from domcon_app.adversary.arena import Arena
from domcon_app.adversary.search import break_rows
from domcon_app.adversary.threat import Threat
from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, part, quiet, saying
from domcon_app.common.wording import counted, percent
from domcon_app.data.dataset import Dataset
from domcon_app.data.frames import to_export
from domcon_app.models.cutoff import uncut, with_cutoff
from domcon_app.models.kinds import HARDENABLE, MODEL_KINDS, make_model
from domcon_app.models.model import Model, ModelSettings, labels_of
from domcon_app.theory.theory import Theory

if TYPE_CHECKING:
    import pandas as pd

VALIDATION_SHARE, VALIDATION_ROWS, VALIDATION_EFFORT = 0.2, 800, 0.06
MOST_ROWS, EXPORTED_ROWS = 20_000, 5000
# Clean accuracy that is lost beyond `FREE_LOSS` counts `CLEAN_WEIGHT` times against a round.
FREE_LOSS, CLEAN_WEIGHT = 0.015, 5.0


@dataclass(frozen=True, eq=False)
class _Trial:
    """A model on the validation rows."""

    model: Model
    clean: float
    """Its accuracy on them all."""
    robust: np.ndarray
    """[row that the threat attacks]: no attack broke it."""

    def gain(self, start: "_Trial", audited: "_Trial") -> float:
        """In robust accuracy, less the price of lost clean accuracy. 0 if it may be chance."""
        for other in (start, audited):
            won, lost = (self.robust & ~other.robust).sum(), (other.robust & ~self.robust).sum()
            if won - lost <= np.sqrt(won + lost):
                return 0.0
        price = CLEAN_WEIGHT * max(start.clean - self.clean - FREE_LOSS, 0.0)
        return float(self.robust.mean() - start.robust.mean() - price)


def harden(
    model: Model,
    theory: Theory,
    threat: Threat,
    train: Dataset,
    settings: ModelSettings,
    progress: Progress = quiet,
) -> Model:
    """The hardened model, or `model` with a notice if no round is better."""
    if settings.kind not in HARDENABLE or uncut(model).name != MODEL_KINDS[settings.kind]:
        raise DomconError(
            f"Only an MLP, a random forest or gradient boosting that was trained here can be "
            f"hardened, not {model.name}. For your own model, export records to train it on."
        )
    report = saying(progress, "Hardening the model")
    report(0.0, "")
    share = min(VALIDATION_SHARE, VALIDATION_ROWS / len(train))
    parts = replace(train, is_test=None).split(settings.seed, share)
    learning, validation = parts.train, parts.test
    if not len(validation):
        raise DomconError("There are too few training rows to set any aside for hardening.")
    # The audited model has seen the validation rows, so the rounds start from one that has not.
    start = make_model(settings, learning, part(report, 0, 0.05))
    shuffled = np.random.default_rng(settings.seed).permutation(len(learning))
    sampled, held_out = (
        Arena.of(start, theory, threat, train, rows, settings.seed, part(report, 0.05, 0.05))
        for rows in (learning.take(shuffled[:MOST_ROWS]), validation)
    )
    tested, attacked = (threat.attacks(train.schema, one.labels) for one in (held_out, sampled))
    if not (tested.any() and attacked.any()):
        raise DomconError("There are too few training rows of the attacked classes to harden on.")
    first, audited = (
        _trial(held_out, one, tested, part(report, 0.05, 0.05)) for one in (start, model)
    )
    rounds = harden_rounds.network if settings.kind == "mlp" else harden_rounds.trees
    best, done = first, 0.1

    def round_progress(share: float, message: str) -> None:
        nonlocal done
        report(done := 0.1 + 0.9 * share, message)

    def with_threshold(own: Model) -> Model:
        return with_cutoff(own, learning, settings.threshold, settings.positive)

    def too_costly(own: Model) -> bool:
        return bool(
            first.clean - np.mean(with_threshold(own).predict(held_out.rows) == held_out.labels)
            > FREE_LOSS
        )

    training = harden_rounds.Training(
        sampled, attacked, learning, settings, with_threshold, too_costly
    )
    for candidate in rounds(training, round_progress):
        trial = _trial(held_out, with_threshold(candidate), tested, part(report, done, done))
        best = max(best, trial, key=lambda one: one.gain(first, audited))
    return _with_notice(model if best is first else best.model, first, best)


def _trial(held_out: Arena, model: Model, attacked: np.ndarray, progress: Progress) -> _Trial:
    some = replace(held_out, model=model).take(np.flatnonzero(attacked))
    robust = some.standing & ~harden_rounds.attack(some, VALIDATION_EFFORT, progress)[0]
    return _Trial(model, float(np.mean(model.predict(held_out.rows) == held_out.labels)), robust)


def _with_notice(model: Model, first: _Trial, best: _Trial) -> Model:
    model, rows = copy(model), counted(len(first.robust), "validation row")
    if best is first:
        text = f"No round of hardening did better on {rows}, so the model is left as it was."
    else:
        text = (
            f"On {rows}, which it was not trained on, the round of hardening that was kept took "
            f"accuracy under attack from {percent(first.robust.mean())} to "
            f"{percent(best.robust.mean())}."
        )
    model.notices = (*model.notices, text)
    return model


def training_records(
    model: Model,
    theory: Theory,
    threat: Threat,
    train: Dataset,
    seed: int = 0,
    progress: Progress = quiet,
) -> "pd.DataFrame":
    """Valid records that fool the model, each with the true class of the training row that it
    was made from, and that row's number as `source_row`."""
    open_to = np.flatnonzero(threat.attacks(train.schema, labels_of(train)))
    rows = train.take(np.sort(np.random.default_rng(seed).permutation(open_to)[:EXPORTED_ROWS]))
    arena = Arena.of(model, theory, threat, train, rows, seed, part(progress, 0, 0))
    broken, records = break_rows(arena, progress)
    broken &= arena.grid.valid(records)
    kept = rows.take(broken)
    frame = to_export(kept, records[broken], ())
    frame.insert(0, "source_row", kept.source_rows, allow_duplicates=True)
    return frame
