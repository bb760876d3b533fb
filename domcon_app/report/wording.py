"""Numbers and users' text as the report shows them."""

from pathlib import Path

from domcon_app.common.wording import clipped, counted, percent
from domcon_app.report.blocks import Cell
from domcon_app.study import stages
from domcon_app.study.workspace import Workspace


def shaded(share: float | None) -> Cell:
    return Cell("–") if share is None else Cell(percent(share), share=share)


def data_name(work: Workspace) -> str:
    source = work.study.source
    if source is None:
        return clipped(work.result(stages.TABLE).name)
    first, more = clipped(Path(source.files[0]).name), len(source.files) - 1
    return f"{first} and {counted(more, 'more file')}" if more else first
