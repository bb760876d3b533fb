"""Learners turn rows into a theory. Each is one module with a `learn`, and one line here."""

from dataclasses import replace
from importlib import import_module

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, quiet
from domcon_app.data.dataset import Dataset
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
    if settings.method not in LEARNERS:
        known = " or ".join(LEARNERS)
        raise DomconError(f'There is no learning method "{settings.method}". Choose {known}.')
    if not len(data) or not len(data.schema):
        lacking = "features" if len(data) else "rows"
        raise DomconError(f"{data.name} has no {lacking} to learn from.")
    theory = import_module(f"{__name__}.{settings.method}").learn(data, settings, progress)
    provenance = replace(
        theory.provenance,
        data=data.name,
        fingerprint=data.fingerprint,
        rows=len(data),
        settings=settings,
        reading=data.options,
        columns=tuple(column.name for column in data.columns),
    )
    return replace(theory, provenance=provenance)
