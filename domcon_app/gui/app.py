"""Starting the window."""

import os
import signal
import sys
from ctypes import CDLL
from typing import TYPE_CHECKING

from domcon_app.common.errors import DomconError

if TYPE_CHECKING:
    from PySide6.QtWidgets import QApplication

    from domcon_app.gui.window import MainWindow

# What Qt needs of a Linux system, with the package that has it on Debian and Ubuntu.
LIBRARIES = {
    "libglib-2.0.so.0": "libglib2.0-0",
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libxkbcommon.so.0": "libxkbcommon0",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
}
X11_LIBRARIES = {
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}


def launch(path: str | None = None) -> int:
    """Open the window, on a file or an example if given, and return once it is closed."""
    if sys.platform == "linux":
        check_system()
    # Ctrl+C ends the program as a crash would: unsaved work is offered back next time.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    app, window = start(path)
    sys.excepthook = lambda kind, error, trace: window.session.report(error)
    return app.exec()


def start(path: str | None) -> tuple["QApplication", "MainWindow"]:
    from PySide6.QtCore import QSettings, QTimer
    from PySide6.QtWidgets import QApplication

    from domcon_app.gui.frame import Frame
    from domcon_app.gui.jobs import Collector, stop_workers

    app = QApplication(["domcon"])
    app.setOrganizationName("domcon")
    app.setApplicationName("domcon")
    app.setDesktopFileName("domcon")
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    Collector(app)
    app.aboutToQuit.connect(stop_workers)
    # A busy worker hands the GIL back this soon, where the default of 5 ms makes painting drag.
    sys.setswitchinterval(0.0005)
    frame = Frame()
    frame.show()
    app.processEvents()

    from domcon_app.gui.window import PAUSE_MILLISECONDS, MainWindow

    window = MainWindow(frame)
    QTimer.singleShot(PAUSE_MILLISECONDS, window, window.build_pages)
    if path is not None:
        window.documents.open([path], preview=False)
    return app, window


def check_system() -> None:
    """Qt aborts the process when it cannot start, so the causes are looked for first."""
    platform = os.environ.get("QT_QPA_PLATFORM", "")
    wayland = bool(os.environ.get("WAYLAND_DISPLAY"))
    x11 = platform == "xcb" or not (platform or wayland)
    if x11 and not os.environ.get("DISPLAY"):
        raise DomconError(
            "There is no screen to open the window on (DISPLAY is not set). "
            "The commands work without one: see domcon --help."
        )
    needed = LIBRARIES | (X11_LIBRARIES if x11 else {})
    if missing := [name for name in needed if not _loads(name)]:
        raise DomconError(
            f"The window needs system libraries that are missing: {', '.join(missing)}.\n"
            f"On Debian or Ubuntu: sudo apt install {' '.join(needed[name] for name in missing)}"
        )


def _loads(library: str) -> bool:
    try:
        CDLL(library)
    except OSError:
        return False
    return True
