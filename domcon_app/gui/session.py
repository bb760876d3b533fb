"""The window's one state: a workspace, its history, the selection and the running job."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from domcon_app.adversary.results import CurvePoint
from domcon_app.common.errors import Cancelled
from domcon_app.common.progress import Progress
from domcon_app.gui.jobs import Job, Jobs, Work, plain_message
from domcon_app.study import stages
from domcon_app.study.results import Stage, Watcher
from domcon_app.study.settings import Study
from domcon_app.study.tables import DataChanged, NeedsTestRows
from domcon_app.study.workspace import Workspace
from domcon_app.views.columns import Tone
from domcon_app.views.history import History, merged
from domcon_app.views.selection import Selection

TITLES = {
    stages.TABLE: "Reading the table",
    stages.LEARNED: "Learning rules",
    stages.MODEL: "Training the model",
    stages.ACCURACY: "Training the model",
    stages.AUDIT: "Running the audit",
    stages.REMEDIES: "Trying remedies",
    stages.PROOF: "Proving",
    stages.COMPARISON: "Comparing attacks",
}


class Session(QObject):
    changed = Signal()
    """The study or the results at hand."""
    replaced = Signal()
    """Another project has taken this one's place."""
    selected = Signal(object)
    curves_grew = Signal()
    told = Signal(str, str)
    """A message for the user, and its tone."""
    data_changed = Signal(str)
    """The study's file has moved, or no longer holds its table."""
    asked = Signal(str)
    """For a page or a command of the window, by name."""

    _point = Signal(object)
    _stage = Signal(object)

    def __init__(self, work: Workspace | None = None, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.work = work or Workspace()
        self.history = History()
        self.selection = Selection()
        self.jobs = Jobs(self)
        self.curves: dict[str, list[CurvePoint]] = {}
        """By attack, the points so far of the running job."""
        self.other_inputs: set[Path] = set()
        """Files that were opened besides the workspace's own, which no export may overwrite."""
        self._latest: dict[Stage, Workspace | None] = {}
        self._point.connect(self._add_point)
        self._stage.connect(self._results_changed)
        self.work.remember()

    @property
    def study(self) -> Study:
        return self.work.study

    @property
    def inputs(self) -> tuple[Path, ...]:
        return (*self.work.inputs, *self.other_inputs)

    @property
    def can_run(self) -> bool:
        return self.study.source is not None and not self.jobs.busy

    def latest(self, stage: Stage) -> Workspace | None:
        """The workspace with a stage's newest result: `work` itself unless that is out of date."""
        if stage not in self._latest:
            self._latest[stage] = self.work.latest(stage)
        return self._latest[stage]

    def stale(self, stage: Stage) -> bool:
        latest = self.latest(stage)
        return latest is not None and latest is not self.work

    def edit(self, name: str, study: Study) -> None:
        """Take one step that can be undone. `name` follows "Undo" in the menu."""
        if study != self.study:
            self.history.record(name, self.study)
            self._become(study)

    def change(self, name: str, **settings: Any) -> None:
        self.edit(name, replace(self.study, **settings))

    def undo(self) -> None:
        self._become(self.history.back(self.study))
        self._gather_again()

    def redo(self) -> None:
        self._become(self.history.forward(self.study))
        self._gather_again()

    def begin(self, work: Workspace) -> None:
        """Leave this project for another."""
        self.jobs.cancel()
        self.work, self.history, self.other_inputs = work, History(), set()
        self._latest.clear()
        self.replaced.emit()
        self.select_only(Selection())
        self._results_changed(work)

    def select(self, **parts: Any) -> None:
        """Change these parts of the selection, and keep the others."""
        self.select_only(self.selection.with_parts(**parts))

    def select_only(self, selection: Selection) -> None:
        if selection != self.selection:
            self.selection = selection
            self.selected.emit(selection)

    def clear_selection(self) -> None:
        self.select_only(Selection())

    def ask(self, name: str) -> None:
        self.asked.emit(name)

    def tell(self, text: str, tone: Tone = "good") -> None:
        self.told.emit(text, tone)

    def run(
        self, *wanted: Stage, title: str = "", then: Callable[[], object] | None = None
    ) -> None:
        """Make what is missing of these stages, for the study as it is when their turn comes."""

        def prepare() -> Work:
            work = self.work

            def point(attack: str, point: CurvePoint) -> None:
                if point.iteration == 0:
                    self.jobs.give_way()
                self._point.emit((attack, point))

            def finished(stage: Stage) -> None:
                self.jobs.give_way()
                self._stage.emit(work)

            def make(progress: Progress) -> Workspace:
                work.run(*wanted, watcher=Watcher(progress, point, finished))
                return work

            return make

        def done(work: Workspace) -> None:
            self._results_changed(work)
            if then is not None:
                then()

        self._add(title or TITLES.get(wanted[-1], "Working"), prepare, done)

    def apply(
        self,
        name: str,
        step: Callable[[Workspace, Progress], Workspace],
        then: Callable[[], object] | None = None,
        failed: Callable[[BaseException], object] | None = None,
    ) -> None:
        """An edit that takes time, such as opening a model. Edits made meanwhile are kept.

        `failed` takes the place of `report`.
        """

        def prepare() -> Work:
            work = self.work
            return lambda progress: (work.study, step(work, progress).study)

        def done(studies: tuple[Study, Study]) -> None:
            self.edit(name, merged(*studies, self.study))
            if then is not None:
                then()

        self._add(name, prepare, done, failed)

    def start(self, title: str, work: Work, done: Callable[[Any], object]) -> None:
        """Any other job for the status bar. `done` gets its value, unless it failed."""
        self._add(title, lambda: work, done)

    def report(self, error: BaseException) -> None:
        if isinstance(error, Cancelled):
            self.tell("Stopped. Whatever was finished is kept.", "muted")
        elif isinstance(error, DataChanged):
            self.data_changed.emit(str(error))
        elif isinstance(error, NeedsTestRows) and self.study.model.file is not None:
            self.tell(str(error), "warning")
            self.ask("test_rows")
        else:
            self.tell(plain_message(error), "bad")

    def _add(
        self,
        title: str,
        prepare: Callable[[], Work],
        done: Callable[[Any], object],
        failed: Callable[[BaseException], object] | None = None,
    ) -> None:
        def ending(then: Callable[[Any], object]) -> Callable[[Any], None]:
            def end(outcome: Any) -> None:
                if self.curves:
                    self.curves = {}
                    self.curves_grew.emit()
                then(outcome)
                self._forget_lost_rules()
                self._results_changed(self.work)

            return end

        self.jobs.add(Job(title, prepare, ending(done), ending(failed or self.report)))

    def _become(self, study: Study) -> None:
        if study is self.study:
            return
        before, self.work = self.work, self.work.of(study)
        self._latest.clear()
        if study.fingerprint != before.study.fingerprint:
            self.select_only(Selection(rules=self.selection.rules))
        self._results_changed(self.work)
        other_table = self.work.key(stages.TABLE) != before.key(stages.TABLE)
        if other_table and study.source is not None and self.work.table is None:
            # Only the newest tables are kept, so undo may have to read one again.
            self.run(stages.TABLE)

    def _gather_again(self) -> None:
        """Later audits may have pushed this one out of the cache, and left its parts."""
        work = self.work
        parts = (stages.MODEL, *stages.attacks(work).values())
        if work.audit is None and all(work.get(part) is not None for part in parts):
            self.start("Bringing back the results", work.gather, lambda _: None)

    def _forget_lost_rules(self) -> None:
        """A selected rule may not have been learned again."""
        if self.selection.rules and (theory := self.work.theory) is not None:
            ids = {entry.rule.id for entry in theory.entries}
            self.select(rules=tuple(one for one in self.selection.rules if one in ids))

    def _add_point(self, news: tuple[str, CurvePoint]) -> None:
        self.curves.setdefault(news[0], []).append(news[1])
        self.curves_grew.emit()

    def _results_changed(self, work: Workspace) -> None:
        if work is not self.work:
            work.remember()
        self.work.remember()
        self._latest.clear()
        self.changed.emit()
