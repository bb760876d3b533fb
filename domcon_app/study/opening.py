"""Bringing tables, theories and models into a workspace. Each step returns a new workspace."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, quiet
from domcon_app.data.dataset import Dataset
from domcon_app.data.load import load
from domcon_app.data.preview import preview
from domcon_app.data.reading.names import match
from domcon_app.data.source import Source
from domcon_app.study import stages, tables
from domcon_app.study.results import Watcher
from domcon_app.study.workspace import Workspace
from domcon_app.theory.theory import Theory
from domcon_app.theory.verdicts import rulings_of


def open_table(work: Workspace, source: Source, progress: Progress = quiet) -> Workspace:
    """Read a table into the study: a first one, the same one read another way, or a moved one."""
    source = source_for(work, source, progress)
    table = load(source, progress)
    return with_table(work.changed(source=tables.anchored(source)), table)


def source_for(work: Workspace, source: Source, progress: Progress = quiet) -> Source:
    """Under a given theory, set to be read with its kinds, and with its label if there is one."""
    if work.study.given_theory is None or work.theory is None:
        return source
    options = tables.read_for(source.options, work.theory.schema)
    if options.label is not None and source.options.label is None:
        names = [column.name for column in preview(source, progress).columns]
        if not match([options.label], names):
            options = replace(options, label=None)
    return replace(source, options=options)


def with_table(work: Workspace, table: Dataset) -> Workspace:
    """Verdicts stay. Settings that name what the table does not have are let go."""
    study, schema = work.study, table.schema
    if study.given_theory is not None and work.theory is not None:
        work.theory.grid(schema)
    fingerprint, threat = tables.identity(table), study.threat
    threat = replace(
        threat,
        limits=tuple(limit for limit in threat.limits if limit.feature in schema),
        source_class=threat.source_class if threat.source_class in schema.classes else None,
        target_class=threat.target_class if threat.target_class in schema.classes else None,
    )
    edges = tuple(
        (name, cuts)
        for name, cuts in study.learning.edges
        if name in schema and not schema[name].categorical
    )
    work = work.changed(
        fingerprint=fingerprint,
        threat=threat,
        learning=replace(study.learning, edges=edges),
        retracted=study.retracted if fingerprint == study.fingerprint else (),
    )
    work.put(stages.TABLE, table.split(study.seed))
    # No key covers the columns that are set aside, yet exported examples carry them.
    work.gather(again=True)
    return work


def with_theory(work: Workspace, theory: Theory) -> Workspace:
    """Use a saved theory in place of learning. Its verdicts outlast a later re-learning."""
    from domcon_app.formats.theory_file import theory_text

    if work.table is not None:
        theory.grid(work.table.schema)
    study = work.study.with_rulings(rulings_of(theory))
    work = work.of(replace(study, given_theory=theory_text(theory)))
    work.put(stages.LEARNED, theory)
    return work


def with_model_file(work: Workspace, path: str | Path, progress: Progress = quiet) -> Workspace:
    """Use the user's own ONNX model. It is opened and scored at once, so a misfit is refused."""
    file = str(Path(path).absolute())
    work = work.changed(
        model=replace(work.study.model, file=file),
        model_fingerprint=tables.file_fingerprint(file),
        hardened=False,
    )
    work.run(stages.ACCURACY, watcher=Watcher(progress))
    return work


def with_model_kind(work: Workspace, kind: str) -> Workspace:
    settings = replace(work.study.model, kind=kind, file=None)
    return work.changed(model=settings, model_fingerprint="", hardened=False)


def absorb(work: Workspace, rows: Dataset) -> Workspace:
    """Learn from these rows as well, on the same bins. Run `LEARNED` to get the new rules."""
    return _on_same_bins(work).changed(absorbed=(*work.study.absorbed, tables.absorbed_from(rows)))


def retract(work: Workspace, positions: np.ndarray) -> Workspace:
    """Stop learning from these rows of the table, on the same bins."""
    retracted = sorted({*work.study.retracted, *np.asarray(positions).tolist()})
    return _on_same_bins(work).changed(retracted=tuple(retracted))


def _on_same_bins(work: Workspace) -> Workspace:
    study, table = work.study, work.table
    if study.given_theory is None and (study.absorbed or study.retracted):
        return work  # the first such step has pinned the bins
    theory, settings = work.enforced, study.learning
    if study.given_theory is not None:
        origin = theory.provenance
        if table is None or origin.fingerprint not in (table.fingerprint, table.train.fingerprint):
            raise DomconError(
                "A theory file holds no rows, so its rules cannot be learned again from it alone."
                f" Open the table that it was learned from ({origin.data}), or its project."
            )
        settings = origin.settings
    edges = tuple((f.name, f.edges) for f in theory.schema.features if not f.categorical)
    return work.changed(learning=replace(settings, edges=edges), given_theory=None)
