"""The Export menu. Only current results leave the window."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from domcon_app.common.progress import Progress
from domcon_app.gui.kit import dialogs
from domcon_app.gui.session import Session
from domcon_app.report.outputs import OUTPUTS, Output
from domcon_app.study import stages
from domcon_app.study.results import Stage
from domcon_app.study.workspace import Workspace
from domcon_app.views.documents import data_stem
from domcon_app.views.replacing import require_kind, require_output

Writer = Callable[[Workspace, Path, Progress], Iterable[str] | None]

LACKING = {
    stages.LEARNED: "The rules are out of date, or not learned yet. Learn them, then export.",
    stages.MODEL: "The model is out of date, or not trained yet. Run the audit, then export.",
    stages.AUDIT: "The results are out of date, or not made yet. Run the audit, then export.",
}


def _pdf(work: Workspace, path: Path, progress: Progress) -> None:
    from domcon_app.gui.pdf import write_pdf

    write_pdf(work, path, progress)


ALL_OUTPUTS = (Output("Report as PDF", stages.AUDIT, "report", {".pdf": "PDF"}, _pdf), *OUTPUTS)


def output_named(name: str) -> Output:
    return next(one for one in OUTPUTS if one.name == name)


def export_output(session: Session, parent: QWidget, output: Output) -> None:
    if _is_current(session, output.needs):
        check = partial(require_output, session.work, output.name)
        _save(session, parent, output.name, output.kinds, output.write, check)


def export_rules(session: Session, parent: QWidget) -> None:
    from domcon_app.formats.exports import EXPORTS, export, is_export
    from domcon_app.gui.export_dialog import RulesDialog

    if not _is_current(session, stages.LEARNED):
        return
    dialog = RulesDialog(parent, data_stem(session.work).replace("-", "_"), session.work.enforced)

    def chosen() -> None:
        theory, name = dialog.theory, dialog.format.value
        dialect, table = dialog.dialect.value, dialog.table.text().strip()

        def write(work: Workspace, path: Path, progress: Progress) -> Iterable[str]:
            return export(theory, name, path, dialect, table)

        def check(path: Path) -> None:
            kind = "an export of this kind with nothing added to it"
            require_kind(path, kind, partial(is_export, format=name, theory=theory))

        if _is_current(session, stages.LEARNED):
            kinds = {EXPORTS[name].suffix: EXPORTS[name].title}
            _save(session, parent, "rules", kinds, write, check)

    dialog.ask(chosen)


def _is_current(session: Session, stage: Stage) -> bool:
    if session.work.get(stage) is None:
        session.tell(LACKING[stage], "warning")
    return session.work.get(stage) is not None


def _save(
    session: Session,
    parent: QWidget,
    name: str,
    kinds: Mapping[str, str],
    write: Writer,
    check: Callable[[Path], object],
) -> None:
    work = session.work
    # With underscores, so that an exported Python guard can be imported.
    suggested = f"{data_stem(work)}_{name}".replace("-", "_")
    check = session.unless_input(check)
    if path := dialogs.file_to_save(parent, "Export", suggested, kinds, check):
        session.export(path, partial(write, work, path))
