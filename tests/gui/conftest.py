import gc
import sys

import pytest
from PySide6.QtCore import QEvent, QSettings
from PySide6.QtWidgets import QApplication

from domcon_app.data.source import Source
from domcon_app.gui.frame import Frame
from domcon_app.gui.jobs import Worker, stop_workers
from domcon_app.gui.kit import dialogs
from domcon_app.gui.session import Session
from domcon_app.gui.theme import theme
from domcon_app.gui.window import MainWindow
from domcon_app.study import stages
from domcon_app.study.opening import open_table
from domcon_app.study.workspace import Workspace
from tests.gui.driving import SCREEN, audited_flows, copy_of, settle


@pytest.fixture(autouse=True)
def tidy(qtbot, tmp_path, caplog):
    """Keeps a test from the user's own settings, and fails it if it leaves a thread running or
    hides a fault. pytest-qt fails it for an exception in a slot."""
    QApplication.setOrganizationName("domcon")
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path / "user"))
    QSettings().setValue("theme", "light")
    if theme().mode != "light":
        theme().apply("light")
    hook = sys.excepthook
    gc.disable()
    yield
    leaked = [worker for worker in Worker.running if not (worker.cancelled or worker.wait(20_000))]
    stop_workers()
    QApplication.processEvents()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect(0)
    gc.enable()
    sys.excepthook = hook
    assert not leaked, "a job was left running"
    assert not [record for record in caplog.get_records("call") if record.name == "domcon"]


@pytest.fixture(scope="session")
def _flows():
    return open_table(Workspace(), Source(("flows",)))


@pytest.fixture
def flows(_flows):
    """A workspace with the flows table read, and nothing else."""
    return copy_of(_flows)


@pytest.fixture
def learned(_learned):
    return copy_of(_learned)


@pytest.fixture(scope="session")
def _learned(_flows):
    work = copy_of(_flows)
    work.run(stages.LEARNED)
    return work


@pytest.fixture
def audited(_audited):
    """A workspace with a small audit of flows."""
    return copy_of(_audited)


@pytest.fixture(scope="session")
def _audited(_learned):
    return audited_flows(copy_of(_learned))


@pytest.fixture
def show(qtbot):
    """Shows one page by itself, at the size that it has in a small window."""

    def show(page_class, work):
        page = page_class(Session(work))
        page.messages = []
        page.session.told.connect(lambda text, tone: page.messages.append(text))
        qtbot.addWidget(page)
        page.resize(SCREEN[0] - 170, SCREEN[1] - 60)
        page.show()
        page.activateWindow()
        settle()
        shown.append(page)  # pytest-qt holds only a weak reference.
        return page

    shown = []
    return show


@pytest.fixture
def open_window(qtbot):
    """Opens the whole window, on a workspace if given one. `window.page(name)` is a page."""
    windows = []

    def open_window(work=None):
        window = MainWindow(Frame())
        windows.append(window)
        window.frame.resize(*SCREEN)
        window.frame.show()
        window.frame.activateWindow()
        if work is not None:
            window.documents.begin(work)
        settle()
        return window

    yield open_window
    for window in windows:
        window.frame.may_close = lambda: True
        if window.frame.isVisible():
            window.frame.close()
        window.frame.deleteLater()


@pytest.fixture
def loans(tmp_path):
    """A small CSV file whose column names look like markup."""
    lines = ["age,<i>job</i>,debt & fees,risk"]
    for number in range(120):
        age = 18 + number * 7 % 60
        job = "retired" if age > 65 else ("clerk", "cook")[number % 2]
        lines.append(f"{age},{job},{number * 37 % 50}.5,{'bad' if number % 3 else 'good'}")
    path = tmp_path / "data" / "loans.csv"
    path.parent.mkdir()
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


@pytest.fixture
def answers(monkeypatch):
    """What the user will say to the next file dialogs and questions: a path, a list of paths,
    a button's text, or None for Cancel."""
    waiting = []

    def files(dialog):
        answer = waiting.pop(0)
        return answer if isinstance(answer, list) else [answer] if answer else []

    def choose(parent, question, detail, *offered):
        assert waiting[0] in (*offered, None)
        return waiting.pop(0)

    monkeypatch.setattr(dialogs, "_chosen", files)
    monkeypatch.setattr(dialogs, "choose", choose)
    return waiting
