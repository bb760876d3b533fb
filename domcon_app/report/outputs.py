"""What can be exported from a workspace, besides the theory in other tools' formats."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from domcon_app.common.files import write_text
from domcon_app.common.progress import Progress, part, quiet
from domcon_app.data.write import write_table
from domcon_app.study import stages
from domcon_app.study.results import Stage
from domcon_app.study.runs import results_of
from domcon_app.study.workspace import Workspace

if TYPE_CHECKING:
    import pandas as pd

TABLE_KINDS = {".csv": "CSV table", ".xlsx": "Excel workbook"}


@dataclass(frozen=True)
class Output:
    title: str
    needs: Stage
    """The stage that must be current."""
    name: str
    kinds: Mapping[str, str]
    write: Callable[[Workspace, Path, Progress], None]


def _theory(work: Workspace, path: Path, progress: Progress) -> None:
    from domcon_app.formats.theory_file import save_theory

    save_theory(work.enforced, path)


def _report(work: Workspace, path: Path, progress: Progress) -> None:
    from domcon_app.report.page import write_report

    write_report(work, path, progress)


def _examples(work: Workspace, path: Path, progress: Progress) -> None:
    write_table(work.result(stages.AUDIT).adversarial(), path, progress)


def _results(work: Workspace, path: Path, progress: Progress) -> None:
    write_text(path, json.dumps(results_of(work), indent=2, allow_nan=False) + "\n")


def _rows(work: Workspace, path: Path, progress: Progress) -> None:
    write_table(work.result(stages.AUDIT).rows(), path, progress)


def retraining(work: Workspace, progress: Progress = quiet) -> "pd.DataFrame":
    """Valid adversarial records from the training rows, for the model's owner to train on."""
    from domcon_app.adversary.harden import training_records

    arena, study = work.result(stages.AUDIT).arena, work.study
    return training_records(
        arena.model, arena.theory, study.threat, arena.train, study.seed, progress
    )


def _retraining(work: Workspace, path: Path, progress: Progress) -> None:
    write_table(retraining(work, part(progress, 0, 0.95)), path, part(progress, 0.95, 1))


def _model(work: Workspace, path: Path, progress: Progress) -> None:
    from domcon_app.models.onnx_export import export_onnx

    export_onnx(work.result(stages.MODEL), path)


OUTPUTS = (
    Output("Report as HTML", stages.AUDIT, "report", {".html": "Web page"}, _report),
    Output("Theory file", stages.LEARNED, "theory", {".json": "Theory file"}, _theory),
    Output("Successful attacks as a table", stages.AUDIT, "adversarial", TABLE_KINDS, _examples),
    Output("Outcome of each row", stages.AUDIT, "rows", TABLE_KINDS, _rows),
    Output("Records to train on", stages.AUDIT, "retraining", TABLE_KINDS, _retraining),
    Output("Results as JSON", stages.AUDIT, "results", {".json": "JSON"}, _results),
    Output("Model as ONNX", stages.MODEL, "model", {".onnx": "ONNX model"}, _model),
)
