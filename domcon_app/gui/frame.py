"""The window's frame. It needs Qt alone, so it is on screen while the rest is imported."""

from collections.abc import Callable

from PySide6.QtCore import QSettings, Qt, Signal
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QKeyEvent
from PySide6.QtWidgets import QMainWindow

from domcon_app.gui.theme import app_icon, theme

FIRST_SIZE = (1440, 880)


class Frame(QMainWindow):
    dropped = Signal(object)
    escaped = Signal()
    closed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.may_close: Callable[[], bool] = lambda: True
        if (mode := str(QSettings().value("theme", "system"))) != theme().mode:
            theme().apply(mode)
        self.setWindowTitle("domcon")
        self.setWindowIcon(app_icon())
        self.setAcceptDrops(True)
        self.resize(*FIRST_SIZE)
        self.resize(self.size().boundedTo(self.screen().availableSize()))
        if (geometry := QSettings().value("geometry")) is not None:
            self.restoreGeometry(geometry)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if _files(event):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.dropped.emit(_files(event))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.escaped.emit()

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.may_close():
            event.ignore()
            return
        QSettings().setValue("geometry", self.saveGeometry())
        self.closed.emit()


def _files(event: QDropEvent) -> list[str]:
    return [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]
