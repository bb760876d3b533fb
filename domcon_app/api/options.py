"""The options of an audit, which the command and the API share, and the study that they make."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from domcon_app.adversary.attacks import listing
from domcon_app.adversary.threat import Threat
from domcon_app.api.tables import Data, names_of, options_of, source_of
from domcon_app.api.theories import TheoryOrFile, theory_of
from domcon_app.common.errors import DomconError
from domcon_app.common.files import PROJECT_SUFFIX
from domcon_app.common.progress import Progress
from domcon_app.data.frames import from_frame, kept_names
from domcon_app.data.reading.label import require_named_label
from domcon_app.data.reading.names import find, match
from domcon_app.data.schema import Kind
from domcon_app.data.source import Source
from domcon_app.formats.threat_file import read_threat
from domcon_app.models.kinds import MODEL_KINDS
from domcon_app.study import opening, stages, tables
from domcon_app.study.presets import with_preset
from domcon_app.study.project import open_project
from domcon_app.study.workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class AuditOptions:
    """What is left out keeps its default, or what the project or the preset says."""

    label: str | None = None
    features: Sequence[str] = ()
    test: Data | None = None
    preset: str | None = None
    seed: int | None = None
    keep: Sequence[str] = ()
    protected: Sequence[str] = ()
    amounts: str | None = None

    theory: TheoryOrFile | None = None
    habits: bool | None = None
    accepted_only: bool | None = None

    model: object = None
    threshold: float | None = None
    positive: object = None
    columns: Sequence[str] = ()
    codes: Mapping[str, Sequence[object]] | None = None
    harden: bool = False

    threat: Threat | str | Path | None = None
    metadata: str | Path | None = None
    fixed: Sequence[str] = ()
    change: float | None = None
    max_features: int | None = None
    max_categories: int | None = None
    from_class: object = None
    to_class: object = None
    class_bounds: bool | None = None

    attacks: Sequence[str] = ()
    enforce: bool = False
    rows: int | None = None
    prove: bool = False
    proof_seconds: float | None = None
    remedies: bool = True
    fail_under: float | None = None

    def __post_init__(self) -> None:
        for name in names_of(self.attacks):
            listing(name)
        if self.rows is not None and self.rows < 1:
            raise DomconError("The number of rows to attack must be at least 1.", ["--rows"])
        if self.proof_seconds is not None and not self.proof_seconds > 0:
            raise DomconError("The proof's seconds must be above 0.", ["--proof-seconds"])
        if self.fail_under is not None and not 0 <= self.fail_under <= 1:
            text = "The least robust accuracy is a share from 0 to 1, such as 0.8 for 80%."
            raise DomconError(text, ["--fail-under"])

    @property
    def files(self) -> tuple[Path, ...]:
        """The input files that the study does not name."""
        given = (self.theory, self.threat, self.metadata)
        return tuple(Path(one) for one in given if isinstance(one, str | Path))


def workspace_for(
    data: Data, options: AuditOptions, progress: Progress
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
    data: Data, options: AuditOptions, progress: Progress, kinds: tuple[tuple[str, Kind], ...] = ()
) -> Workspace:
    """A workspace on a table, or on a saved project with its verdicts and settings."""
    reading, test = options_of(options.label, options.features), options.test
    source = None if isinstance(data, pd.DataFrame) else source_of(data, reading)
    work = Workspace()
    saved = source is not None and source.files[0].endswith(PROJECT_SUFFIX)
    if source is not None and saved:
        work = _replayed(source, test is not None, progress)
        source = work.study.source
    if options.seed is not None:
        work = work.changed(seed=options.seed)
    if options.preset is not None:
        study, source = with_preset(options.preset, work.study, source)
        work = work.of(study)
    if options.theory is not None:
        work = opening.with_theory(work, theory_of(options.theory))
    if isinstance(data, pd.DataFrame):
        if work.theory is not None:
            schema = work.theory.schema
            own = match([schema.label or ""], map(str, data.columns)).get(schema.label or "")
            reading = replace(reading, known=schema.features, label=reading.label or own)
        if test is not None and not isinstance(test, pd.DataFrame):
            raise DomconError("The data is a DataFrame, so the test rows must be one too.")
        itself = test is not None and test.equals(data)
        table = from_frame(data, replace(reading, kinds=kinds), test=None if itself else test)
        work = opening.with_table(work, table, unseen=itself)
    else:
        if isinstance(test, pd.DataFrame):
            raise DomconError("The data is a file, so the test rows must be one too.")
        assert source is not None
        if test is not None:
            source = replace(source, test_file=source_of(test).files[0])
        reading = replace(source.options, kinds=(*source.options.kinds, *kinds))
        work = opening.open_table(work, replace(source, options=reading), progress)
    if not saved:
        require_named_label(work.result(stages.TABLE))
    return work


def _replayed(source: Source, other_test_rows: bool, progress: Progress) -> Workspace:
    if source != Source(source.files[:1]):
        raise DomconError(
            "A project says how its table is read, so it takes no more files, and no label,"
            " features or other reading options. Change those in the window."
        )
    project = open_project(source.files[0])
    work = project.workspace
    if work.study.source is None:
        raise DomconError("This project has no table. Open it in the window and add one.")
    if not other_test_rows:
        project.restore(work, progress)
    elif work.theory is not None:
        # Other test rows mean another split, which must not bring rules that nobody has read.
        work = opening.with_theory(work, work.theory)
    return work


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
    model, said = (
        options.model,
        _given(
            threshold=options.threshold,
            positive=_text(options.positive),
            columns=names_of(options.columns) or None,
            codes=codes or None,
        ),
    )
    work = work.changed(model=replace(work.study.model, **said))
    if model is None:
        return work
    if isinstance(model, str) and model in MODEL_KINDS:
        return opening.with_model_kind(work, model)
    if isinstance(model, str | Path):
        if not Path(model).exists():
            kinds = ", ".join(MODEL_KINDS)
            raise DomconError(f'"{model}" is neither a model file nor a kind of model ({kinds}).')
        return opening.with_model_file(work, model, progress)
    from domcon_app.models.wrapped import wrap

    # An object has no content to hash; a token of its own keeps its results apart.
    settings = replace(work.study.model, file=None)
    work = work.changed(model=settings, model_fingerprint=uuid.uuid4().hex, hardened=False)
    tables.require_test_rows(work.study)
    work.put(stages.MODEL, wrap(model, work.result(stages.TABLE).train, settings))
    return work
