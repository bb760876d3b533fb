"""Work off the GUI thread. A job is a plain function of a progress callback; it returns a value."""

import gc
import logging
import sys
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from PySide6.QtCore import QObject, QThread, QTimer, Signal

from domcon_app.common.errors import Cancelled, DomconError
from domcon_app.common.progress import Progress

Work = Callable[[Progress], Any]

REPORT_SECONDS = 0.05
DRAWING_SECONDS = 0.08
# Some platforms give a thread a stack too small for importing torch.
STACK_BYTES = 16 * 2**20


def plain_message(error: BaseException) -> str:
    if isinstance(error, DomconError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory for this. Try fewer rows or fewer features."
    logging.getLogger("domcon").error("Unexpected fault", exc_info=error)
    return f"domcon met a fault of its own ({type(error).__name__}: {error}). Your work is kept."


class Worker(QThread):
    progressed = Signal(float, str)

    # Dropping the last reference to a running thread aborts the process.
    running: ClassVar[set["Worker"]] = set()

    def __init__(self, work: Work, ended: Callable[[], None]) -> None:
        super().__init__()
        self._work, self._reported = work, 0.0
        self.cancelled, self.resume_at = False, 0.0
        self.value: Any = None
        self.error: BaseException | None = None
        self.setStackSize(STACK_BYTES)
        self.finished.connect(ended)
        self.finished.connect(self._leave)
        Worker.running.add(self)

    def run(self) -> None:
        try:
            self.value = self._work(self._progress)
        except BaseException as error:  # A panic in a Rust library is no Exception.
            self.error = error

    def _progress(self, done: float, message: str) -> None:
        while not self.cancelled and (pause := self.resume_at - time.monotonic()) > 0:
            time.sleep(pause)
        if self.cancelled:
            raise Cancelled
        if time.monotonic() - self._reported > REPORT_SECONDS:
            self._reported = time.monotonic()
            self.progressed.emit(done, message)

    def _leave(self) -> None:
        self.wait()
        Worker.running.discard(self)


def stop_workers() -> None:
    """Cancel every job, and wait until they have all stopped."""
    for worker in Worker.running:
        worker.cancelled = True
    for worker in Worker.running:
        worker.wait()


@dataclass(frozen=True)
class Job:
    title: str
    prepare: Callable[[], Work]
    """Called on the GUI thread when the job's turn comes, to capture its inputs."""
    done: Callable[[Any], object]
    failed: Callable[[BaseException], object]
    """Also told of `Cancelled`."""


class Jobs(QObject):
    """The jobs that the status bar shows. They run one at a time, in the order asked."""

    added = Signal()
    changed = Signal()
    progressed = Signal(float, str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.current: Job | None = None
        self._worker: Worker | None = None
        self._waiting: deque[Job] = deque()

    @property
    def busy(self) -> bool:
        return self.current is not None

    @property
    def stopping(self) -> bool:
        return self._worker is not None and self._worker.cancelled

    def give_way(self) -> None:
        """Pause the job while a page is drawn, which takes twice as long on a shared GIL."""
        if (worker := self._worker) is not None:
            worker.resume_at = time.monotonic() + DRAWING_SECONDS

    def add(self, job: Job) -> None:
        self._waiting.append(job)
        self.added.emit()
        self._next()

    def cancel(self) -> None:
        self._waiting.clear()
        if self._worker is not None:
            self._worker.cancelled = True
            self.changed.emit()

    def _next(self) -> None:
        if self.current is None and self._waiting:
            self.current = self._waiting.popleft()
            self._worker = Worker(self.current.prepare(), self._ended)
            self._worker.progressed.connect(self.progressed)
            self._worker.start()
        self.changed.emit()

    def _ended(self) -> None:
        job, worker = self.current, self._worker
        assert job is not None and worker is not None
        self.current = self._worker = None
        try:
            if (error := Cancelled() if worker.cancelled else worker.error) is not None:
                job.failed(error)
            else:
                job.done(worker.value)
        finally:
            self._next()


class Background(QObject):
    """Light work for one view, beside the main job. Only the latest request is answered."""

    answering = Signal()
    failed = Signal(str)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._worker: Worker | None = None
        self._waiting: Work | None = None
        self._done: Callable[[Any], object] | None = None

    @property
    def busy(self) -> bool:
        return self._worker is not None

    def run(self, work: Work, done: Callable[[Any], object]) -> None:
        """`work` must touch no widget. `done` gets its value on the GUI thread."""
        self.cancel()
        self._waiting, self._done = work, done
        self._next()

    def cancel(self) -> None:
        self._waiting = None
        if self._worker is not None:
            self._worker.cancelled = True

    def stop(self) -> None:
        self.cancel()
        if self._worker is not None:
            self._worker.wait()

    def _next(self) -> None:
        if self._worker is None and self._waiting is not None:
            self._worker, self._waiting = Worker(self._waiting, self._ended), None
            self._worker.start()

    def _ended(self) -> None:
        worker, done, self._worker = self._worker, self._done, None
        assert worker is not None and done is not None
        self._next()
        if worker.cancelled:
            return
        if worker.error is None:
            self.answering.emit()
            done(worker.value)
        else:
            self.failed.emit(plain_message(worker.error))


class Collector(QTimer):
    """Collects garbage on the GUI thread only: on a worker, freeing a QObject can crash."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._modules = 0
        gc.disable()
        self.timeout.connect(self._collect)
        self.start(500)

    def _collect(self) -> None:
        if len(sys.modules) != self._modules:
            # What imports leave lasts for ever, and walking torch's share of it would stall us.
            self._modules = len(sys.modules)
            gc.freeze()
        else:
            _, young, old = gc.get_count()
            gc.collect(2 if old > 10 else 1 if young > 10 else 0)
