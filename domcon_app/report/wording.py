"""Numbers and users' text as the report shows them."""

from pathlib import Path

from domcon_app.common.wording import clipped, counted, percent
from domcon_app.report.blocks import Cell
from domcon_app.study import stages
from domcon_app.study.workspace import Workspace
from domcon_app.views.titles import model_name


def shaded(share: float | None) -> Cell:
    return Cell("–") if share is None else Cell(percent(share), share=share)


def subject(work: Workspace) -> str:
    """The model and its table; or what it predicts, for a table that has no name."""
    model, source = model_name(work), work.study.source
    if source is None:
        return f"{model} for “{clipped(work.result(stages.TABLE).schema.label or '', 40)}”"
    first, more = clipped(Path(source.files[0]).name), len(source.files) - 1
    return f"{model} on {first}" + f" and {counted(more, 'more file')}" * bool(more)
