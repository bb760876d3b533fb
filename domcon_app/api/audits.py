"""The whole job in one call."""

from collections.abc import Mapping
from dataclasses import dataclass
from inspect import Signature, signature
from pathlib import Path
from typing import Any

import pandas as pd

from domcon_app.adversary.threat import Threat
from domcon_app.api.folder import AuditFolder, Writer
from domcon_app.api.options import AuditOptions
from domcon_app.api.studies import workspace_for
from domcon_app.api.tables import Data, options_of, table_of
from domcon_app.common.progress import Progress, part, quiet
from domcon_app.formats.threat_file import read_threat
from domcon_app.study import stages
from domcon_app.study.results import Watcher
from domcon_app.study.runs import RunComparison, compare_runs, read_run, results_of, run_of
from domcon_app.study.workspace import Workspace
from domcon_app.theory.theory import Theory


@dataclass(frozen=True)
class AuditResult:
    workspace: Workspace
    options: AuditOptions = AuditOptions()

    @property
    def theory(self) -> Theory:
        return self.workspace.enforced

    @property
    def results(self) -> dict[str, Any]:
        """The content of `results.json`."""
        return results_of(self.workspace)

    @property
    def adversarial(self) -> pd.DataFrame:
        """The valid records that fool the model, with `source_row` and `attack`."""
        return self.workspace.result(stages.AUDIT).adversarial()

    @property
    def rows(self) -> pd.DataFrame:
        """What became of each attacked row."""
        return self.workspace.result(stages.AUDIT).rows()

    @property
    def passed(self) -> bool:
        """Robust accuracy is not under `fail_under`."""
        robust = self.workspace.result(stages.AUDIT).robust.mean()
        return bool(robust >= (self.options.fail_under or 0))

    def retraining(self) -> pd.DataFrame:
        """Valid adversarial records made from training rows, with their true class, to train on."""
        from domcon_app.report.outputs import retraining

        return retraining(self.workspace)

    def folder(self, path: str | Path, force: bool = False) -> AuditFolder:
        """Where `save` would write. One in which something would be lost is refused."""
        work = self.workspace
        folder = AuditFolder(Path(path), (*work.inputs, *self.options.files), force)
        folder.require_free(work.study)
        return folder

    def save(
        self,
        folder: str | Path,
        progress: Progress = quiet,
        *,
        force: bool = False,
        more: Mapping[str, Writer] | None = None,
    ) -> None:
        """Write the report, the theory, the examples, the outcomes, the results and the model."""
        from domcon_app.models.onnx_export import exportable
        from domcon_app.report.outputs import OUTPUTS, Output

        work = self.workspace
        wanted = {
            "retraining": self.options.retraining,
            "model": exportable(work.result(stages.MODEL)),
        }

        def writer(output: Output) -> Writer:
            return lambda path: output.write(
                work, path, progress if output.name == "report" else quiet
            )

        writers = {
            output.name + next(iter(output.kinds)): writer(output)
            for output in OUTPUTS
            if wanted.get(output.name, True)
        }
        self.folder(folder, force).write({**writers, **(more or {})})


def audit(data: Data = "flows", *, progress: Progress = quiet, **options: Any) -> AuditResult:
    """Learn rules, train or take a model, attack it with valid records, and measure what holds.

    Each option of the command is a keyword. `model` may also be a `torch.nn.Module`, a booster, or
    any object with `predict_proba`. Your own model needs `test`, rows that it has not seen.
    """
    asked = AuditOptions(**options)
    table = table_of(data, options_of(asked.label, asked.features))
    work, _ = workspace_for(table, asked, part(progress, 0, 0.05))
    carry_out(work, asked, part(progress, 0.05, 1))
    return AuditResult(work, asked)


# So that `help` and an editor's hints list the keywords.
_OWN, _OPTIONS = (list(signature(one).parameters.values()) for one in (audit, AuditOptions))
audit.__signature__ = Signature([*_OWN[:-1], *_OPTIONS])  # type: ignore[attr-defined]


def carry_out(work: Workspace, options: AuditOptions, progress: Progress) -> None:
    """Run the audit, and that of the model before hardening for the report to set beside it."""
    watcher = Watcher(progress)
    work.run(stages.MODEL, watcher=watcher.part(0, 0.15))
    if work.study.prove:
        from domcon_app.adversary.proof import require_provable

        require_provable(work.result(stages.MODEL))
    middle = 0.55 if work.study.hardened else 0.15
    if work.study.hardened:
        work.changed(hardened=False).run(stages.AUDIT, watcher=watcher.part(0.15, middle))
        # Each stage of the second audit adds a result, and they would push the first one out.
        work.cache.hold("before hardening", work.keys())
    remedies = [stages.REMEDIES] * (options.remedies and stages.advises(work))
    work.run(stages.AUDIT, *remedies, watcher=watcher.part(middle, 1))


def compare(old: AuditResult | str | Path, new: AuditResult | str | Path) -> RunComparison:
    """Hold two audits of the same rows, threat and theory against each other."""
    before, after = (
        run_of(one.workspace) if isinstance(one, AuditResult) else read_run(one)
        for one in (old, new)
    )
    return compare_runs(before, after)


def load_threat(path: str | Path) -> Threat:
    """Read a threat file."""
    return read_threat(path)
