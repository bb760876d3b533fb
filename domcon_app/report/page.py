"""The report as an HTML page."""

from pathlib import Path

import jinja2

from domcon_app.common.files import refuse_overwrite, resource, write_text
from domcon_app.common.progress import Progress, part, quiet
from domcon_app.formats import palette
from domcon_app.report.blocks import Report
from domcon_app.report.contents import compose
from domcon_app.study.workspace import Workspace


def write_report(work: Workspace, path: str | Path, progress: Progress = quiet) -> None:
    """Save the current audit as one HTML file that asks for nothing outside itself."""
    refuse_overwrite(path, work.inputs)
    write_text(path, html(compose(work, part(progress, 0, 0.9))))


def html(report: Report) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(resource("templates"), encoding="utf-8"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html").render(
        report=report,
        colours=palette.COLOURS,
        shade=palette.shade,
        kind=lambda block: type(block).__name__,
    )
