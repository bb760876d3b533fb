"""Learners turn rows into a theory.

Each is one module with a `learn` and a `learn_sample`, and one line here.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib import import_module
from types import ModuleType

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, part, quiet
from domcon_app.data.dataset import Dataset
from domcon_app.theory.learners.batches import Batches, sampled
from domcon_app.theory.theory import LearnSettings, Theory

LEARNERS = {
    "rules": "Short rules",
    "valiant": "Valiant's clauses (the paper's method)",
}
"""Each learner's title, by the name of its module."""


def learn(
    data: Dataset, settings: LearnSettings = LearnSettings(), progress: Progress = quiet
) -> Theory:
    """A theory that accepts every row of `data`."""
    learner = _learner(settings)
    if not len(data) or not len(data.schema):
        lacking = "features" if len(data) else "rows"
        raise DomconError(f"{data.name} has no {lacking} to learn from.")
    with ThreadPoolExecutor(1) as pool:
        fingerprint = pool.submit(lambda: data.fingerprint)
        theory = learner.learn(data, settings, progress)
    return _with_provenance(theory, data, len(data), fingerprint.result(), settings)


def learn_batches(
    batches: Batches, settings: LearnSettings = LearnSettings(), progress: Progress = quiet
) -> Theory:
    """The same from rows that do not fit in memory, in at most three passes over them.

    Every batch has the same features; later ones may bring new categories and more decimals.
    """
    learner = _learner(settings)
    sample, rows, digest = sampled(batches, settings.seed, part(progress, 0, 0.3))
    theory = learner.learn_sample(sample, rows, batches, settings, part(progress, 0.3, 1))
    return _with_provenance(theory, sample, rows, digest, settings)


def _learner(settings: LearnSettings) -> ModuleType:
    """The module that `settings` ask for, if they are sound."""
    if settings.method not in LEARNERS:
        known = " or ".join(LEARNERS)
        raise DomconError(f'There is no learning method "{settings.method}". Choose {known}.')
    if not 0 <= settings.budget <= 1:
        raise DomconError(
            "The share of rows that rules may reject must be from 0 to 1, "
            f"not {settings.budget:g}. For 1%, give 0.01."
        )
    if min(settings.near_rules, settings.seed) < 0:
        raise DomconError("The number of near-rules and the seed cannot be negative.")
    return import_module(f"{__name__}.{settings.method}")


def _with_provenance(
    theory: Theory, data: Dataset, rows: int, fingerprint: str, settings: LearnSettings
) -> Theory:
    provenance = replace(
        theory.provenance,
        data=data.name,
        fingerprint=fingerprint,
        rows=rows,
        settings=settings,
        reading=data.options,
        label_guessed=data.label_candidates is not None,
        columns=tuple(column.name for column in data.columns),
    )
    return replace(theory, provenance=provenance)
