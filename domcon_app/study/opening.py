"""Bringing tables, theories and models into a workspace. Each step returns a new workspace."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress, quiet
from domcon_app.data.dataset import Dataset
from domcon_app.data.load import source_like
from domcon_app.data.schema import Kind
from domcon_app.data.source import Source
from domcon_app.study import stages, tables
from domcon_app.study.results import Watcher
from domcon_app.study.settings import Study
from domcon_app.study.workspace import Workspace
from domcon_app.theory.theory import Theory
from domcon_app.theory.verdicts import rulings_of

if TYPE_CHECKING:
    from domcon_app.adversary.remedies import Remedy


def open_table(work: Workspace, source: Source, progress: Progress = quiet) -> Workspace:
    """Read a table into the study: a first one, the same one read another way, or a moved one."""
    source = source_for(work, source)
    table, unseen = tables.read(source, progress), source.test_file is not None
    return with_table(work.changed(source=tables.anchored(source)), table, unseen)


def source_for(work: Workspace, source: Source) -> Source:
    """Under a given theory, set to be read with its kinds, and with its label if there is one."""
    if work.study.given_theory is None or work.theory is None:
        return source
    return source_like(source, work.theory.schema, work.theory.provenance.columns)


def with_table(work: Workspace, table: Dataset, unseen: bool = False) -> Workspace:
    """Verdicts stay. Settings that name what the table does not have are let go.

    `unseen` is the user's word that their own model has seen none of it.
    """
    study, schema = work.study, table.schema
    if study.given_theory is not None and work.theory is not None:
        work.theory.grid(schema)
    fingerprint, columns = tables.identity(table), {column.name for column in table.columns}
    same = fingerprint == study.fingerprint
    edges = tuple(
        (name, cuts)
        for name, cuts in study.learning.edges
        if name in schema and not schema[name].categorical
    )
    work = work.changed(
        fingerprint=fingerprint,
        held_out=unseen or table.is_test is not None or (same and study.held_out),
        keep=tuple(name for name in study.keep if name in columns),
        amounts=study.amounts if study.amounts in columns else None,
        threat=study.threat.fitted(schema),
        learning=replace(study.learning, edges=edges),
        retracted=study.retracted if same else (),
    )
    work.put(stages.TABLE, tables.split(table, study.seed))
    # No key covers the columns that are set aside, yet exported examples carry them.
    work.gather(again=True)
    return work


def with_theory(work: Workspace, theory: Theory) -> Workspace:
    """Use a saved theory in place of learning. Its verdicts outlast a later re-learning."""
    from domcon_app.formats.theory_file import theory_text

    if work.table is not None:
        theory.grid(work.table.schema)
    study = work.study.with_rulings(rulings_of(theory))
    work = work.of(
        replace(
            study,
            given_theory=theory_text(theory),
            habits=None,
            accepted_only=theory.accepted_only,
            signature=theory.signature,
        )
    )
    work.put(stages.LEARNED, theory)
    return work


def with_model_file(work: Workspace, path: str | Path, progress: Progress = quiet) -> Workspace:
    """Use the user's own model. It is opened and scored at once, so a misfit is refused."""
    file = str(Path(path).absolute())
    work = work.changed(
        model=replace(work.study.model, file=file),
        model_fingerprint=tables.file_fingerprint(file),
        hardened=False,
    )
    tables.require_test_rows(work.study)
    work.run(stages.ACCURACY, watcher=Watcher(progress))
    source, kinds = work.study.source, model_kinds(work)
    if source is None or not kinds:
        return work
    work = open_table(work, replace(source, options=source.options.with_kinds(kinds)), progress)
    work.run(stages.ACCURACY, watcher=Watcher(progress))
    return work


def model_kinds(work: Workspace) -> tuple[tuple[str, Kind], ...]:
    """Columns of numbers that the user's model takes as categories, to be read as such.

    Else an attack would send plan 15 where there are only plans 10 and 20. Kinds that the user has
    chosen, or that rules already depend on, stay.
    """
    study, chosen = work.study, dict(work.result(stages.TABLE).options.kinds)
    if study.given_theory is not None or study.rulings:
        return ()
    names = work.result(stages.MODEL).category_numbers
    return tuple((name, "categorical") for name in names if name not in chosen)


def with_model_kind(work: Workspace, kind: str) -> Workspace:
    settings = replace(work.study.model, kind=kind, file=None)
    return work.changed(model=settings, model_fingerprint="", hardened=False)


def with_remedy(work: Workspace, remedy: "Remedy") -> Study:
    from domcon_app.adversary.remedies import verified

    study = work.study
    match remedy.kind:
        case "verify":
            return replace(study, threat=verified(study.threat, remedy.features))
        case "habits":
            return study.with_deployed(work.enforced.by_id[rule] for rule in remedy.rules)
        case "threshold":
            model = replace(study.model, threshold=remedy.threshold, positive=remedy.positive)
            return replace(study, model=model)
        case "harden":
            return replace(study, hardened=True)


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
    return work.changed(
        learning=replace(settings, edges=edges), given_theory=None, habits=theory.habits
    )
