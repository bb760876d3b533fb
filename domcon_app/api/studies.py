"""The study that an audit's data and options ask for."""

import uuid
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from domcon_app.adversary.threat import Threat
from domcon_app.api.options import AuditOptions
from domcon_app.api.tables import Data, PandasTable, Table, names_of, source_of, table_of
from domcon_app.api.theories import theory_of
from domcon_app.common.errors import DomconError
from domcon_app.common.files import PROJECT_SUFFIX
from domcon_app.common.progress import Progress
from domcon_app.data.frames import kept_names
from domcon_app.data.reading.label import require_named_label
from domcon_app.data.reading.names import find, match
from domcon_app.data.schema import Kind
from domcon_app.data.source import Source
from domcon_app.formats.threat_file import read_threat
from domcon_app.models.kinds import MODEL_KINDS
from domcon_app.spark import is_spark_frame
from domcon_app.study import opening, stages, tables
from domcon_app.study.presets import with_preset
from domcon_app.study.project import open_project
from domcon_app.study.workspace import Workspace

Kinds = tuple[tuple[str, Kind], ...]


def workspace_for(
    data: Table, options: AuditOptions, progress: Progress
) -> tuple[Workspace, tuple[str, ...]]:
    """The study and its notices. Mistakes are refused here, before the minutes of work."""
    work = _with_model(_opened(data, options, progress), options, progress)
    if work.study.model_fingerprint and work.model and (kinds := opening.model_kinds(work)):
        work = _with_model(_opened(data, options, progress, kinds), options, progress)
    tables.require_test_rows(work.study)
    study, table = work.study, work.result(stages.TABLE)
    threat, notices = _threat(options, work)
    tables.attack_sample(table, threat, 1, study.seed)
    columns = [column.name for column in table.columns]
    asked = {
        "attacks": tuple(dict.fromkeys(names_of(options.attacks))),
        "attack": options.enforce and replace(study.attack, enforce=True),
        "protected": tuple(table.schema[name].name for name in names_of(options.protected)),
        "keep": tuple(kept_names(table, names_of(options.keep))),
        "amounts": options.amounts and find(options.amounts, columns, "of amounts"),
        "rows": options.rows,
        "prove": options.prove,
        "hardened": options.harden,
        "proof_seconds": options.proof_seconds,
    }
    work = work.changed(
        threat=threat,
        **{name: value for name, value in asked.items() if value},
        **_given(habits=options.habits, accepted_only=options.accepted_only),
    )
    return work, notices


def _given(**settings: object) -> dict:
    return {name: value for name, value in settings.items() if value is not None}


def _opened(
    table: Table, options: AuditOptions, progress: Progress, kinds: Kinds = ()
) -> Workspace:
    """A workspace on a table, or on a saved project with its verdicts and settings."""
    work, named = Workspace(), table.options.names_label
    saved = isinstance(table, Source) and table.files[0].endswith(PROJECT_SUFFIX)
    if isinstance(table, Source) and saved:
        work, table = _replayed(table, options.test is not None, progress)
    work = work.changed(**_given(seed=options.seed))
    if options.preset is not None:
        source = table if isinstance(table, Source) else None
        study, source = with_preset(options.preset, work.study, source)
        work, table = work.of(study), source or table
    if options.theory is not None:
        work = opening.with_theory(work, theory_of(options.theory))
    table = replace(table, options=table.options.with_kinds(kinds))
    read: Any = _with_files if isinstance(table, Source) else _with_frame
    work = read(work, table, options.test, progress)
    if not saved:
        require_named_label(work.result(stages.TABLE))
        if work.theory is not None and work.theory.provenance.label_guessed and not named:
            text = f'The theory\'s label, "{work.theory.schema.label}", was only a guess.'
            raise DomconError(f"{text} Set the label.", ["--label"])
    return work


def _with_files(
    work: Workspace, source: Source, test: Data | None, progress: Progress
) -> Workspace:
    if not isinstance(test, str | Path | Source | None):
        raise DomconError("The data is a file, so the test rows must be one too.")
    if test is not None:
        source = replace(source, test_file=source_of(test).files[0])
    return opening.open_table(work, source, progress)


def _with_frame(work: Workspace, table: Any, test: Any, progress: Progress) -> Workspace:
    reading = table.options
    if work.theory is not None:
        schema = work.theory.schema
        label = match([schema.label or ""], map(str, table.frame.columns)).get(schema.label or "")
        reading = replace(reading, known=schema.features, label=reading.label or label)
    in_pandas = isinstance(table, PandasTable)
    if not (
        test is None or (isinstance(test, pd.DataFrame) if in_pandas else is_spark_frame(test))
    ):
        raise DomconError("The data is a DataFrame, so the test rows must be one of its kind.")
    itself = table.frame.equals(test) if in_pandas else test is table.frame
    tests = None if itself or test is None else table_of(test, reading)
    rows = replace(table, options=reading).sample(work.study.seed, progress, tests)
    return opening.with_table(work, rows, unseen=itself)


def _replayed(
    source: Source, other_test_rows: bool, progress: Progress
) -> tuple[Workspace, Source]:
    if source != Source(source.files[:1]):
        raise DomconError(
            "A project says how its table is read, so it takes no more files, and no label,"
            " features or other reading options. Change those in the window."
        )
    project = open_project(source.files[0])
    work = project.workspace
    if (own := work.study.source) is None:
        raise DomconError("This project has no table. Open it in the window and add one.")
    if not other_test_rows:
        project.restore(work, progress)
    elif work.theory is not None:
        # Other test rows mean another split, which must not bring rules that nobody has read.
        work = opening.with_theory(work, work.theory)
    return work, own


def _threat(options: AuditOptions, work: Workspace) -> tuple[Threat, tuple[str, ...]]:
    threat, schema = options.threat or work.study.threat, work.result(stages.TABLE).schema
    if not isinstance(threat, Threat):
        threat = read_threat(threat, schema)
    sources = options.from_class
    if isinstance(sources, list | tuple):
        sources = tuple(map(str, sources)) if len(sources) != 1 else str(sources[0])
    elif sources is not None:
        sources = str(sources)
    threat = replace(
        threat,
        **_given(
            share=options.change,
            max_features=options.max_features,
            max_categories=options.max_categories,
            source_class=sources,
            target_class=_text(options.to_class),
            class_bounds=options.class_bounds,
        ),
    )
    notices: tuple[str, ...] = ()
    if options.metadata is not None:
        from domcon_app.adversary.metadata import read_metadata

        threat, notices = read_metadata(Path(options.metadata), schema, threat)
    fixed = (threat.limit(schema[name].name) for name in names_of(options.fixed))
    locks = (replace(limit, direction="fixed", may_blank=False) for limit in fixed)
    return threat.with_limits(*locks), notices


def _text(value: object) -> str | None:
    return None if value is None else str(value)


def _with_model(work: Workspace, options: AuditOptions, progress: Progress) -> Workspace:
    codes = options.codes and tuple(
        (name, tuple(map(str, own))) for name, own in options.codes.items()
    )
    said = _given(
        threshold=options.threshold,
        positive=_text(options.positive),
        columns=names_of(options.columns) or None,
        codes=codes or None,
    )
    work = work.changed(model=replace(work.study.model, **said))
    if (model := options.model) is None:
        return work
    if isinstance(model, str) and model in MODEL_KINDS:
        return opening.with_model_kind(work, model)
    if isinstance(model, str | Path):
        if not Path(model).exists():
            kinds = ", ".join(MODEL_KINDS)
            raise DomconError(f'"{model}" is neither a model file nor a kind of model ({kinds}).')
        return opening.with_model_file(work, model, progress)
    from domcon_app.models.user_objects import wrap

    # An object has no content to hash; a token of its own keeps its results apart.
    settings = replace(work.study.model, file=None)
    work = work.changed(model=settings, model_fingerprint=uuid.uuid4().hex, hardened=False)
    tables.require_test_rows(work.study)
    work.put(stages.MODEL, wrap(model, work.result(stages.TABLE).train, settings))
    return work
