"""Unsaved work is copied aside as it is done, and offered back after a crash.

Each window locks its own copy, so a copy without a living lock was left by a crash.
"""

import time
import uuid
from datetime import datetime
from pathlib import Path

from PySide6.QtCore import QLockFile, QSettings

from domcon_app.common.files import PROJECT_SUFFIX, file_errors
from domcon_app.common.progress import Progress
from domcon_app.gui.documents import Documents
from domcon_app.gui.jobs import Background
from domcon_app.gui.kit import dialogs
from domcon_app.gui.kit.controls import button, timer
from domcon_app.gui.kit.layout import add
from domcon_app.gui.kit.notices import NoticeBanner
from domcon_app.gui.session import Session
from domcon_app.study import stages
from domcon_app.views.documents import state_to_save

# The copy waits for a pause in the edits, but not for ever.
PAUSE_MILLISECONDS, LONGEST_WAIT_SECONDS = 2000, 10


class RecoveryFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.lock = QLockFile(str(path.with_suffix(".lock")))
        self.lock.setStaleLockTime(0)
        self.key = f"recovery/{path.stem}"

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)
        QSettings().remove(self.key)
        self.lock.unlock()


class Recovery(NoticeBanner):
    def __init__(self, session: Session, documents: Documents) -> None:
        super().__init__("", "accent")
        self._session, self._documents = session, documents
        self._folder = Path(QSettings().fileName()).parent / "recovery"
        self._own = self._new_copy()
        self._orphan: RecoveryFile | None = None
        self._copied: object = None
        self._waiting_since = 0.0
        self._background = Background(self)
        self._background.failed.connect(self._failed)
        self._timer = timer(self, PAUSE_MILLISECONDS, self.autosave)
        add(self.row, button("Restore", self._restore, look="primary"))
        add(self.row, button("Discard", self._discard))
        documents.changed.connect(self._changed)

    def offer(self) -> None:
        """Offer the newest copy that no window owns."""
        paths = self._folder.glob(f"[!.]*{PROJECT_SUFFIX}")
        copies = map(RecoveryFile, sorted(paths, key=lambda path: -path.stat().st_mtime))
        self._orphan = next((copy for copy in copies if copy.lock.tryLock(0)), None)
        if self._orphan is None:
            self.say("")
            return
        title = QSettings().value(self._orphan.key) or "a table"
        when = datetime.fromtimestamp(self._orphan.path.stat().st_mtime)
        self.say(
            f"domcon did not close properly, but your work on {title} was kept"
            f" ({when:%d %b, %H:%M})."
        )

    def autosave(self) -> None:
        work, own = self._session.work, self._own
        if self._background.busy:
            self._timer.start()
        elif not self._documents.unsaved:
            self._copied = None
            own.remove()
        elif self._copied != (state := (state_to_save(work), work.get(stages.LEARNED) is None)):
            self._copied = state
            QSettings().setValue(own.key, self._documents.title)
            QSettings().sync()

            def write(progress: Progress) -> None:
                from domcon_app.study.project import save_project

                with file_errors("make", self._folder):
                    self._folder.mkdir(parents=True, exist_ok=True)
                own.lock.tryLock(0)
                save_project(work, own.path, progress)

            self._background.run(write, lambda _: None)

    def finish(self) -> None:
        """The window closes in good order."""
        self._timer.stop()
        self._documents.changed.disconnect(self._changed)
        self._background.stop()
        self._own.remove()
        if self._orphan is not None:
            self._orphan.lock.unlock()

    def _new_copy(self) -> RecoveryFile:
        return RecoveryFile(self._folder / f"{uuid.uuid4().hex}{PROJECT_SUFFIX}")

    def _changed(self) -> None:
        if not self._timer.isActive():
            self._waiting_since = time.monotonic()
        if time.monotonic() - self._waiting_since < LONGEST_WAIT_SECONDS:
            self._timer.start()

    def _failed(self, message: str) -> None:
        self._session.tell(f"No copy of your unsaved work is being kept. {message}", "warning")

    def _restore(self) -> None:
        orphan = self._orphan
        assert orphan is not None

        def adopt() -> None:
            self._own.remove()
            self._own = orphan
            self.offer()

        self._documents.open_project(orphan.path, recovered=adopt)

    def _discard(self) -> None:
        question, detail = "Discard the unsaved work?", "It cannot be brought back."
        if self._orphan is not None and dialogs.choose(self, question, detail, "Discard"):
            self._orphan.remove()
            self.offer()
