"""The whole job in one call."""

import json
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from domcon_app.adversary.attacks import listing
from domcon_app.adversary.threat import Threat
from domcon_app.api.tables import Data, names_of, options_of, source_of
from domcon_app.api.theories import TheoryOrFile, theory_of
from domcon_app.common.errors import DomconError
from domcon_app.common.files import PROJECT_SUFFIX, refuse_overwrite, write_text
from domcon_app.common.progress import Progress, part, quiet
from domcon_app.data.frames import from_frame
from domcon_app.data.source import ReadOptions, Source
from domcon_app.data.write import write_table
from domcon_app.formats.theory_file import save_theory
from domcon_app.models.kinds import MODEL_KINDS
from domcon_app.study import opening, stages, tables
from domcon_app.study.earlier_verdicts import rulings_in
from domcon_app.study.presets import with_preset
from domcon_app.study.project import open_project
from domcon_app.study.results import Watcher
from domcon_app.study.workspace import Workspace
from domcon_app.theory.theory import Theory
from domcon_app.theory.verdicts import Ruling

OUTPUTS = ("report.html", "theory.json", "adversarial.csv", "results.json", "model.onnx")


@dataclass(frozen=True)
class AuditResult:
    workspace: Workspace
    inputs: tuple[Path, ...] = ()
    """Files besides the data and the model that `save` must leave alone."""

    @property
    def theory(self) -> Theory:
        return self.workspace.enforced

    @property
    def results(self) -> dict[str, Any]:
        """The content of `results.json`."""
        return self.workspace.result(stages.AUDIT).summary()

    @property
    def adversarial(self) -> pd.DataFrame:
        """The valid records that fool the model, with `source_row` and `attack`."""
        return self.workspace.result(stages.AUDIT).adversarial()

    def outputs(self, folder: str | Path) -> dict[str, Path]:
        """The files that `save` writes, by name. An input among them is refused."""
        work, folder = self.workspace, Path(folder)
        if folder.exists() and not folder.is_dir():
            raise DomconError(f"{folder} is a file. Name a folder for the results.")
        paths = {name: folder / name for name in OUTPUTS}
        ruled = set(map(_said, work.study.rulings))
        own = work.study.model.file
        if work.study.model_fingerprint and (not own or _same(paths["model.onnx"], Path(own))):
            del paths["model.onnx"]  # a Python object has no file, and this one is in its place
        if any(_same(paths["theory.json"], one) for one in self.inputs):
            del paths["theory.json"]  # the given theory is in its place already
        elif not ruled.issuperset(map(_said, rulings_in(paths["theory.json"]))):
            raise DomconError(
                f"{paths['theory.json']} holds verdicts or notes that this audit would"
                " overwrite. Give it as the audit's theory, or choose another folder."
            )
        for path in paths.values():
            refuse_overwrite(path, (*work.inputs, *self.inputs))
        return paths

    def save(self, folder: str | Path, progress: Progress = quiet) -> None:
        """Write the report, the theory, the examples, the results and the model."""
        from domcon_app.models.onnx_export import export_onnx
        from domcon_app.report.page import write_report

        work, results = self.workspace, json.dumps(self.results, indent=2, allow_nan=False)
        writers: dict[str, Callable[[Path], object]] = {
            "report.html": lambda path: write_report(work, path, progress),
            "theory.json": lambda path: save_theory(self.theory, path),
            "adversarial.csv": lambda path: write_table(self.adversarial, path),
            "results.json": lambda path: write_text(path, results + "\n"),
            "model.onnx": lambda path: export_onnx(work.result(stages.MODEL), path),
        }
        for name, path in self.outputs(folder).items():
            writers[name](path)


def _said(ruling: Ruling) -> tuple[str, ...]:
    return ruling.rule.id, ruling.verdict, ruling.note


def _same(one: Path, other: Path) -> bool:
    return one.resolve() == other.resolve()


def audit(
    data: Data = "flows",
    *,
    label: str | None = None,
    features: Sequence[str] = (),
    preset: str | None = None,
    theory: TheoryOrFile | None = None,
    model: object = None,
    threat: Threat | None = None,
    attacks: Sequence[str] = (),
    fixed: Sequence[str] = (),
    rows: int | None = None,
    prove: bool = False,
    harden: bool = False,
    seed: int | None = None,
    progress: Progress = quiet,
) -> AuditResult:
    """Learn rules, train or take a model, attack it with valid records, and measure what holds.

    `model` is a kind, an ONNX file, a `torch.nn.Module`, or any object with `predict_proba`.
    """
    opened = part(progress, 0, 0.05)
    work = start(data, options_of(label, features), preset, theory, seed, opened)
    work = with_model(work, model, opened)
    work = work.changed(threat=threat or work.study.threat)
    work = with_attacks(work, names_of(attacks), names_of(fixed), rows, prove, harden)
    carry_out(work, part(progress, 0.05, 1))
    return AuditResult(work, (Path(theory),) if isinstance(theory, str | Path) else ())


def start(
    data: Data,
    options: ReadOptions,
    preset: str | None,
    theory: TheoryOrFile | None,
    seed: int | None,
    progress: Progress,
) -> Workspace:
    """A workspace on a table, or on a saved project with its verdicts and settings."""
    source = None if isinstance(data, pd.DataFrame) else source_of(data, options)
    work = Workspace()
    if source is not None and source.files[0].endswith(PROJECT_SUFFIX):
        if source != Source(source.files[:1]):
            raise DomconError(
                "A project says how its table is read, so it takes no more files, and no label,"
                " features or other reading options. Change those in the window."
            )
        project = open_project(source.files[0])
        work = project.workspace
        project.restore(work, progress)
        source = work.study.source
    if seed is not None:
        work = work.changed(seed=seed)
    if preset is not None:
        study, source = with_preset(preset, work.study, source)
        work = work.of(study)
    if theory is not None:
        work = opening.with_theory(work, theory_of(theory))
    if isinstance(data, pd.DataFrame):
        if work.theory is not None:
            options = tables.read_for(options, work.theory.schema)
        return opening.with_table(work, from_frame(data, options))
    if source is None:
        raise DomconError("This project has no table. Open it in the window and add one.")
    return opening.open_table(work, source, progress)


def with_model(work: Workspace, model: object, progress: Progress) -> Workspace:
    if model is None:
        return work
    if isinstance(model, str) and model in MODEL_KINDS:
        return opening.with_model_kind(work, model)
    if isinstance(model, str | Path):
        if not Path(model).exists():
            kinds = ", ".join(MODEL_KINDS)
            raise DomconError(f'"{model}" is neither an ONNX file nor a kind of model ({kinds}).')
        return opening.with_model_file(work, model, progress)
    from domcon_app.models.wrapped import wrap

    # An object has no content to hash; a token of its own keeps its results apart.
    work = work.changed(model_fingerprint=uuid.uuid4().hex, hardened=False)
    work.put(stages.MODEL, wrap(model, work.result(stages.TABLE).train))
    return work


def with_attacks(
    work: Workspace,
    attacks: tuple[str, ...],
    fixed: tuple[str, ...],
    rows: int | None,
    prove: bool,
    harden: bool,
) -> Workspace:
    """Mistakes are refused here, before the minutes of work."""
    study, schema = work.study, work.result(stages.TABLE).schema
    for name in attacks:
        listing(name)
    if rows is not None and rows < 1:
        raise DomconError("The number of rows to attack must be at least 1.")
    tables.attack_sample(work.result(stages.TABLE), study.threat, 1, study.seed)
    locks = [replace(study.threat.limit(schema[name].name), direction="fixed") for name in fixed]
    return work.changed(
        attacks=tuple(dict.fromkeys(attacks)) or study.attacks,
        threat=study.threat.with_limits(*locks),
        rows=rows or study.rows,
        prove=prove or study.prove,
        hardened=harden or study.hardened,
    )


def carry_out(work: Workspace, progress: Progress) -> None:
    """Run the audit, and that of the model before hardening for the report to set beside it."""
    watcher = Watcher(progress)
    work.run(stages.MODEL, watcher=watcher.part(0, 0.15))
    if work.study.prove:
        from domcon_app.adversary.proof import require_provable

        require_provable(work.result(stages.MODEL))
    middle = 0.55 if work.study.hardened else 0.15
    if work.study.hardened:
        work.changed(hardened=False).run(stages.AUDIT, watcher=watcher.part(0.15, middle))
    work.run(stages.AUDIT, watcher=watcher.part(middle, 1))
