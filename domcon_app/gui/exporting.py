"""The Export menu. Only current results leave the window."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from domcon_app.common.files import refuse_overwrite
from domcon_app.common.progress import Progress
from domcon_app.gui.kit import dialogs
from domcon_app.gui.session import Session
from domcon_app.report.outputs import OUTPUTS, Output
from domcon_app.study import stages
from domcon_app.study.results import Stage
from domcon_app.study.workspace import Workspace
from domcon_app.views.documents import data_stem
from domcon_app.views.replacing import require_kind, require_output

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


def export_file(
    session: Session,
    parent: QWidget,
    title: str,
    name: str,
    kinds: Mapping[str, str],
    write: Callable[[Path, Progress], Iterable[str] | None],
    check: Callable[[Path], object] = lambda path: None,
) -> None:
    """Ask where, as `file_to_save` does, and write there in a job. `write` may return notices."""
    inputs = {path.resolve() for path in session.inputs}
    # An input is refused below, so the user is not asked whether to replace it.
    path = dialogs.file_to_save(
        parent, title, name, kinds, lambda path: path.resolve() in inputs or check(path)
    )
    if path is None:
        return

    def work(progress: Progress) -> list[str]:
        refuse_overwrite(path, inputs)
        return list(write(path, progress) or ())

    def done(notices: list[str]) -> None:
        session.tell(" ".join([f"Saved {path}.", *notices]), "accent" if notices else "good")

    session.start(f"Writing {path.name}", work, done)


def export_output(session: Session, parent: QWidget, output: Output) -> None:
    if _is_current(session, output.needs):
        work, name = session.work, _file_name(session.work, output.name)
        write, check = partial(output.write, work), partial(require_output, work, output.name)
        export_file(session, parent, "Export", name, output.kinds, write, check)


def export_rules(session: Session, parent: QWidget) -> None:
    from domcon_app.formats.exports import EXPORTS, export, is_export
    from domcon_app.gui.export_dialog import RulesDialog

    if not _is_current(session, stages.LEARNED):
        return
    dialog = RulesDialog(parent, data_stem(session.work).replace("-", "_"), session.work.enforced)

    def chosen() -> None:
        theory, name = dialog.theory, dialog.format.value
        dialect, table = dialog.dialect.value, dialog.table.text().strip()

        def write(path: Path, progress: Progress) -> Iterable[str]:
            return export(theory, name, path, dialect, table)

        def check(path: Path) -> None:
            kind = "an export of this kind with nothing added to it"
            require_kind(path, kind, partial(is_export, format=name, theory=theory))

        if _is_current(session, stages.LEARNED):
            kinds = {EXPORTS[name].suffix: EXPORTS[name].title}
            suggested = _file_name(session.work, "rules")
            export_file(session, parent, "Export", suggested, kinds, write, check)

    dialog.ask(chosen)


def _is_current(session: Session, stage: Stage) -> bool:
    if session.work.get(stage) is None:
        session.tell(LACKING[stage], "warning")
    return session.work.get(stage) is not None


def _file_name(work: Workspace, name: str) -> str:
    # With underscores, so that an exported Python guard can be imported.
    return f"{data_stem(work)}_{name}".replace("-", "_")
