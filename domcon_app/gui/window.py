"""What fills the frame: the rail, the pages, the messages and the status bar."""

from functools import partial
from importlib import import_module

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtWidgets import QWidget

from domcon_app.gui import pages
from domcon_app.gui.auditing import attackable, run_audit
from domcon_app.gui.documents import Documents
from domcon_app.gui.exporting import export_rules
from domcon_app.gui.frame import Frame
from domcon_app.gui.kit.controls import button
from domcon_app.gui.kit.layout import column, panel, row, stack
from domcon_app.gui.kit.notices import NoticeBanner
from domcon_app.gui.kit.page import Page
from domcon_app.gui.menus import Menus
from domcon_app.gui.rail import START, Rail
from domcon_app.gui.recovery import Recovery
from domcon_app.gui.relinking import Relinking
from domcon_app.gui.session import Session
from domcon_app.gui.start import StartPage
from domcon_app.gui.status import StatusBar
from domcon_app.study import stages

NEXT_STEP = "Look over the columns, state the threat under Robustness, then press Run audit."
# Between two pages that are built ahead, the window answers the user.
PAUSE_MILLISECONDS = 50


class MainWindow(QObject):
    def __init__(self, frame: Frame) -> None:
        super().__init__(frame)
        self.frame = frame
        self.session = session = Session(parent=self)
        self.documents = Documents(session, frame)
        self.relinking = Relinking(session, self.documents)
        self.recovery = Recovery(session, self.documents)
        self.rail, self.status = Rail(session), StatusBar(session)
        dismiss = button("", self._dismiss, icon="close", look="flat", tip="Dismiss")
        self.message = NoticeBanner("", "bad", dismiss)
        self.current = START
        self._pages: dict[str, QWidget] = {START: StartPage(self.documents)}
        self._stack = stack(self._pages[START])
        self._menus = Menus(
            frame, self.rail, self._stack, self.documents, partial(self.go, enter=True)
        )

        # Messages come and go below the page, where they move nothing from under the mouse.
        above, below = column(self.recovery, self.relinking, gap=4), column(self.message)
        above.setContentsMargins(16, 4, 16, 0)
        below.setContentsMargins(16, 0, 16, 4)
        content = column(above, (self._stack, 1), below, gap=0)
        frame.setCentralWidget(panel(row(self.rail, (content, 1), gap=0)))
        frame.setStatusBar(self.status)
        frame.may_close = self.documents.may_close
        frame.closed.connect(self._closed)
        frame.escaped.connect(session.clear_selection)
        # Queued, so that the program a file came from is not held up by our questions.
        frame.dropped.connect(self.documents.open, Qt.ConnectionType.QueuedConnection)
        session.asked.connect(self._asked)
        session.told.connect(self._told)
        session.replaced.connect(self._replaced)
        session.jobs.added.connect(self._dismiss)
        self.recovery.offer()
        self.go(START)

    def page(self, name: str) -> QWidget:
        if name not in self._pages:
            module = import_module(f"{pages.__name__}.{name}.page")
            self._pages[name] = getattr(module, f"{name.title()}Page")(self.session)
            self._stack.addWidget(self._pages[name])
        return self._pages[name]

    def build_pages(self) -> None:
        """One at a time, while the start page is being read, so that none is waited for later."""
        if name := next((one for one in pages.PAGES if one not in self._pages), None):
            self.page(name).ensurePolished()
            QTimer.singleShot(PAUSE_MILLISECONDS, self, self.build_pages)

    def go(self, name: str, enter: bool = False) -> None:
        """The focus goes to the page's main part. From the rail, it does so only with `enter`."""
        on_rail = self.rail.isAncestorOf(self.frame.focusWidget() or self.frame)
        self._stack.setCurrentWidget(self.page(name))
        self.current = name
        self.rail.mark(name)
        if (enter or not on_rail) and isinstance(page := self.page(name), Page):
            page.enter()

    def _asked(self, name: str) -> None:
        if name == "audit":
            if self.current in (START, "data"):
                self.go("robustness" if attackable(self.session.work) else "rules")
            run_audit(self.session)
        elif name == "open":
            self.documents.ask_for_table()
        elif name == "read":
            self.session.run(stages.TABLE, then=self.documents.restore)
        elif name == "reread":
            self.documents.reread()
        elif name == "test_rows":
            self.documents.open([str(self.session.study.model.file)])
        elif name == "export":
            export_rules(self.session, self.frame)
        else:
            self.go(name)

    def _told(self, text: str, tone: str) -> None:
        brief = tone in ("good", "muted")
        self.message.say("" if brief else text, tone)
        self.status.say(text if brief else "")

    def _dismiss(self) -> None:
        self.message.say("")

    def _replaced(self) -> None:
        study = self.session.study
        fresh = study.source and self.session.latest(stages.LEARNED) is None
        self._told(NEXT_STEP if fresh else "", "muted")
        self.go("data" if study.source else "rules" if study.given_theory else START)

    def _closed(self) -> None:
        self.session.jobs.cancel()
        self.recovery.finish()
