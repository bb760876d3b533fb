"""Opening and saving, and asking before unsaved work is lost."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QSettings, Signal
from PySide6.QtWidgets import QWidget

from domcon_app.common.errors import DomconError
from domcon_app.common.files import PROJECT_SUFFIX, refuse_overwrite
from domcon_app.common.progress import Progress
from domcon_app.data.catalogue import listed
from domcon_app.data.source import Source
from domcon_app.gui.jobs import Background, Work
from domcon_app.gui.kit import dialogs
from domcon_app.gui.kit.controls import finish_typing
from domcon_app.gui.own_model import OwnModel
from domcon_app.gui.session import Session
from domcon_app.study import opening
from domcon_app.study.workspace import Workspace
from domcon_app.views.documents import data_stem, kind_of, source_title, state_to_save
from domcon_app.views.replacing import require_verdicts_kept

# The file formats and the import preview load on first use: the window starts sooner.
if TYPE_CHECKING:
    from domcon_app.study.project import Project

PROJECTS, THEORIES = f"Projects (*{PROJECT_SUFFIX})", "Theories (*.json)"
SAVED_FILES = f"Projects and theories (*{PROJECT_SUFFIX} *.json)"
MOST_RECENT = 10


def _as_project(path: Path) -> Path:
    return path if kind_of(path) == "project" else path.with_name(path.name + PROJECT_SUFFIX)


class Documents(QObject):
    changed = Signal()
    """The project's name, whether it is saved, or the recent files."""

    def __init__(self, session: Session, frame: QWidget) -> None:
        super().__init__(frame)
        self.session, self.frame = session, frame
        self.path: Path | None = None
        self.waiting: Project | None = None
        """An opened project whose results wait for its table."""
        self._saved = state_to_save(session.work)
        self._saving = Background(self)
        self._saving.failed.connect(lambda message: session.tell(message, "bad"))
        self._after_saving: Callable[[], object] | None = None
        session.changed.connect(self.changed)
        self.changed.connect(self._show_title)

    @property
    def unsaved(self) -> bool:
        return state_to_save(self.session.work) != self._saved

    @property
    def title(self) -> str:
        study, table = self.session.study, self.session.work.table
        if self.path is not None:
            return self.path.stem
        if study.source is not None:
            return source_title(study.source)
        return table.name if table is not None else "Rules" if study.given_theory else ""

    def recent(self) -> list[Path]:
        names = QSettings().value("recent", [], list)
        return [path for path in map(Path, names) if path.is_file()]  # type: ignore[call-overload]

    def ask_for_table(self) -> None:
        if paths := dialogs.files_to_open(self.frame, "Open a table", dialogs.TABLES):
            self.open(paths)

    def ask_for_saved(self, kinds: str = SAVED_FILES) -> None:
        if path := dialogs.file_to_open(self.frame, "Open", kinds):
            self.open([path])

    def ask_for_test_file(self) -> None:
        source = self.session.study.source
        if source and (path := dialogs.file_to_open(self.frame, "Test rows", dialogs.TABLES)):
            self.read("Use a test file", replace(source, test_file=str(path)))

    def ask_for_model(self) -> None:
        OwnModel(self.session, self.frame).ask_for_file(lambda: self.session.ask("robustness"))

    def open(self, names: Sequence[str | Path], preview: bool = True) -> None:
        """A project, a theory, a model, an example, or files that make one table."""
        kinds, first = {kind_of(name) for name in names}, Path(names[0])
        if kinds == {"table"}:
            source = Source(tuple(map(str, names)))
            if preview:
                self._preview(source, self._open_table, "Open", joins=self._only_a_theory)
            else:
                self._open_table(source)
        elif len(names) > 1:
            self.session.tell("Only tables can be opened several at a time.", "bad")
        elif kinds == {"project"}:
            self.open_project(first.absolute())
        elif kinds == {"theory"}:
            self._open_theory(first.absolute())
        else:
            OwnModel(self.session, self.frame).open(first, lambda: self.session.ask("robustness"))

    def reread(self) -> None:
        if (source := self.session.study.source) is not None:
            name = "Change how the table is read"
            self._preview(source, lambda new: self.read(name, new), "Read again", joins=True)

    def _preview(
        self, source: Source, read: Callable[[Source], object], ok: str, joins: bool
    ) -> None:
        """A table that joins this project is shown as the project will read it."""
        from domcon_app.gui.importing import ImportDialog

        work = self.session.work if joins else Workspace()
        ImportDialog(self.frame, source, read, ok, work).open()

    @property
    def _only_a_theory(self) -> bool:
        return self.session.study.source is None and self.session.study.given_theory is not None

    def read(self, name: str, source: Source, then: Callable[[], object] | None = None) -> None:
        """Read a table into this project. Its verdicts stay."""

        def step(work: Workspace, progress: Progress) -> Workspace:
            return opening.open_table(work, source, progress)

        self.session.apply(name, step, then or self.restore)

    def open_project(self, path: Path, recovered: Callable[[], object] | None = None) -> None:
        def read(_: Progress) -> "Project":
            from domcon_app.study.project import open_project

            return open_project(path)

        def opened(project: "Project") -> None:
            self.begin(project.workspace, None if recovered else path)
            self.waiting = project
            if recovered:
                self._saved = ()
                self.changed.emit()
                recovered()
            self.restore()

        self._replace("Opening the project", read, opened)

    def restore(self) -> None:
        """Bring back the results of the opened project."""
        project, work = self.waiting, self.session.work
        if project is None:
            return

        def restored(_: None) -> None:
            self.waiting = None
            if self._saved[:1] == (work.study,):
                self._saved = state_to_save(work)

        self.session.start("Opening the project", partial(project.restore, work), restored)

    def close_project(self) -> None:
        self._leave(lambda: self.begin(Workspace()))

    def save(self, then: Callable[[], object] | None = None) -> None:
        # Results that still wait for their table would be missing from the new file.
        if self.path is None or self.waiting is not None:
            self.save_as(then)
        else:
            self._write(self.path, then)

    def save_as(self, then: Callable[[], object] | None = None) -> None:
        stem = self.path.stem if self.path else data_stem(self.session.work)
        name = stem + ("-without-results" if self.waiting and self.path else "") + PROJECT_SUFFIX
        kinds = {PROJECT_SUFFIX: "domcon project"}

        def check(path: Path) -> None:
            if kind_of(path) != "project" and _as_project(path).exists():
                raise DomconError(
                    f"The project would be saved as {_as_project(path)}, which is there already."
                )
            if path != self.path:
                require_verdicts_kept(self.session.work, _as_project(path))

        if path := dialogs.file_to_save(self.frame, "Save the project", name, kinds, check):
            self._write(_as_project(path), then)

    def may_close(self) -> bool:
        """False while the work is being saved, after which the window closes by itself."""
        return self._may_leave(self.frame.close)

    def _may_leave(self, after_saving: Callable[[], object], given_up: object = None) -> bool:
        """`given_up` is a state of the work that the user has already chosen not to save."""
        finish_typing()
        if self._saving.busy:
            self._after_saving = after_saving
            return False
        if state_to_save(self.session.work) in (self._saved, given_up):
            return True
        question = f"Save your work on {self.title}?"
        detail = "A project file keeps your settings, verdicts, notes and results."
        answer = dialogs.choose(self.frame, question, detail, "Save", "Don't save")
        if answer == "Save":
            self.save(after_saving)
        return answer == "Don't save"

    def _leave(self, then: Callable[[], object], given_up: object = None) -> None:
        if self._may_leave(lambda: self._leave(then), given_up):
            then()

    def _replace(self, title: str, work: Work, opened: Callable[..., object]) -> None:
        """Open something in this project's place, which stays if that fails."""

        def start() -> None:
            session, state = self.session, state_to_save(self.session.work)
            session.jobs.cancel()
            # The second question comes only if the user went on working while it was opened.
            session.start(title, work, lambda value: self._leave(lambda: opened(value), state))

        self._leave(start)

    def begin(self, work: Workspace, path: Path | None = None) -> None:
        self.path, self.waiting = path, None
        self._saved = state_to_save(work)
        self.session.begin(work)
        if path is not None:
            self._add_recent(path)

    def _open_table(self, source: Source) -> None:
        if self._only_a_theory:
            self.read("Open a table", source, lambda: self.session.ask("rules"))
            return

        def opened(work: Workspace) -> None:
            self.begin(work)
            if len(source.files) == 1 and not listed(source.files):
                self._add_recent(Path(source.files[0]).absolute())

        read = partial(opening.open_table, Workspace(), source)
        self._replace(f"Opening {source_title(source)}", read, opened)

    def _open_theory(self, path: Path) -> None:
        session = self.session

        def add(work: Workspace, _: Progress) -> Workspace:
            from domcon_app.formats.theory_file import load_theory

            return opening.with_theory(work, load_theory(path))

        def added() -> None:
            session.other_inputs.add(path)
            self._add_recent(path)
            session.ask("rules")

        def opened(work: Workspace) -> None:
            self.begin(work)
            added()

        if session.study.source is None:
            self._replace("Opening the theory", partial(add, Workspace()), opened)
        else:
            session.apply("Open a theory", add, added)

    def _write(self, path: Path, then: Callable[[], object] | None) -> None:
        """Beside the main job, so that saving neither waits for an audit nor stops with it."""
        session, work = self.session, self.session.work
        state = state_to_save(work)
        try:
            refuse_overwrite(path, session.inputs)
        except DomconError as error:
            session.report(error)
            return

        def write(progress: Progress) -> None:
            from domcon_app.study.project import save_project

            save_project(work, path, progress)

        def saved(_: None) -> None:
            if session.work.cache is work.cache:
                self.path, self._saved = path, state
            self._add_recent(path)
            session.tell(f"Saved {path}.")
            if self._after_saving is not None:
                self._after_saving()

        self._after_saving = then
        session.tell("Saving the project…", "muted")
        self._saving.run(write, saved)

    def _add_recent(self, path: Path) -> None:
        recent = dict.fromkeys([path, *self.recent()])
        QSettings().setValue("recent", [str(one) for one in recent][:MOST_RECENT])
        self.changed.emit()

    def _show_title(self) -> None:
        self.frame.setWindowTitle(f"{self.title}[*] – domcon" if self.title else "domcon[*]")
        self.frame.setWindowModified(self.unsaved)
