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


class Exporting:
    def __init__(self, session: Session, parent: QWidget) -> None:
        self.session, self._parent = session, parent

    def save(self, output: Output) -> None:
        check = partial(require_output, self.session.work, output.name)
        self._save(output.needs, output.name, output.kinds, output.write, check)

    def ask_for_rules(self) -> None:
        from domcon_app.formats.exports import EXPORTS, export, is_export
        from domcon_app.gui.export_dialog import RulesDialog

        if not self._current(stages.LEARNED):
            return
        dialog = RulesDialog(
            self._parent, data_stem(self.session.work).replace("-", "_"), self.session.work.enforced
        )

        def chosen() -> None:
            theory = dialog.theory
            name, dialect, table = dialog.format.value, dialog.dialect.value, dialog.table.text()
            self._save(
                stages.LEARNED,
                "rules",
                {EXPORTS[name].suffix: EXPORTS[name].title},
                lambda work, path, _: export(theory, name, path, dialect, table.strip()),
                partial(
                    require_kind,
                    kind="an export of this kind with nothing added to it",
                    recognises=partial(is_export, format=name, theory=theory),
                ),
            )

        dialog.accepted.connect(chosen)
        dialog.open()

    def _current(self, stage: Stage) -> bool:
        if self.session.work.get(stage) is None:
            self.session.tell(LACKING[stage], "warning")
        return self.session.work.get(stage) is not None

    def _save(
        self,
        needs: Stage,
        name: str,
        kinds: Mapping[str, str],
        write: Writer,
        check: Callable[[Path], object],
    ) -> None:
        if not self._current(needs):
            return
        work = self.session.work
        # With underscores, so that an exported Python guard can be imported.
        suggested = f"{data_stem(work)}_{name}".replace("-", "_")
        if path := dialogs.file_to_save(
            self._parent, "Export", suggested, kinds, self.session.unless_input(check)
        ):
            self.session.export(path, lambda progress: write(work, path, progress))
