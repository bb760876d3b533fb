"""What to do when a project's data file has moved or changed."""

from pathlib import Path

from domcon_app.gui.documents import Documents
from domcon_app.gui.kit import dialogs
from domcon_app.gui.kit.controls import button
from domcon_app.gui.kit.layout import add
from domcon_app.gui.kit.notices import NoticeBanner
from domcon_app.gui.session import Session
from domcon_app.views.documents import missing_files, relinked


class Relinking(NoticeBanner):
    def __init__(self, session: Session, documents: Documents) -> None:
        super().__init__("", "warning")
        self._session, self._documents = session, documents
        self._accept = button(
            "Use it as it is now", self._reread, tip="Verdicts stay. Results must be made again."
        )
        add(self.row, button("Find the file…", self._find), self._accept)
        session.data_changed.connect(self._lost)
        session.changed.connect(self._check)
        session.replaced.connect(lambda: self.say(""))

    def _lost(self, message: str) -> None:
        source = self._session.study.source
        missing = missing_files(source) if source else []
        self._accept.setVisible(not missing)
        cause = f"{missing[0]} has been moved or deleted." if missing else message
        self.say(f"{cause} Your rules and verdicts are safe.")

    def _check(self) -> None:
        if self.text and self._session.work.table is not None:
            self.say("")

    def _find(self) -> None:
        if (source := self._session.study.source) is not None:
            lost = (missing_files(source) or source.files)[0]
            if found := dialogs.file_to_open(self, f"Find {Path(lost).name}", dialogs.TABLES):
                self._documents.read("Relink the data", relinked(source, lost, found))

    def _reread(self) -> None:
        if (source := self._session.study.source) is not None:
            self._documents.read("Use the changed data", source)
