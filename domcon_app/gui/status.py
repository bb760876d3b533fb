"""The status bar: the running job with its progress and Cancel, and what is selected."""

from PySide6.QtWidgets import QProgressBar, QStatusBar

from domcon_app.gui.kit.controls import button
from domcon_app.gui.kit.layout import panel, row
from domcon_app.gui.kit.text import Label, Line
from domcon_app.gui.session import Session
from domcon_app.views.selection import Selection

STEPS = 1000


class StatusBar(QStatusBar):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session, self._said, self._about = session, "", session.study
        self.title, self.text = Label(look="strong"), Line(tone="muted")
        self.bar = QProgressBar(maximum=STEPS, textVisible=False)
        self.bar.setFixedWidth(220)
        self.cancel = button("Cancel", session.jobs.cancel, tip="Stop this job (Ctrl+.)")
        self.selected = Line(tone="muted")
        self.selected.setMaximumWidth(480)
        self.unselect = button(
            "Clear", session.clear_selection, look="flat", tip="Select nothing (Esc)"
        )
        layout = row(
            self.title, self.bar, self.cancel, (self.text, 1), self.selected, self.unselect, gap=10
        )
        layout.setContentsMargins(10, 0, 4, 0)
        layout.addStrut(24)
        self.addPermanentWidget(panel(layout), 1)
        self.setSizeGripEnabled(False)
        session.jobs.changed.connect(self._job_changed)
        session.jobs.progressed.connect(self._progressed)
        session.selected.connect(self._selection_changed)
        session.changed.connect(self._study_changed)
        self._job_changed()
        self._selection_changed(session.selection)

    def say(self, text: str) -> None:
        self._said, self._about = text, self.session.study
        self.text.setText(text)

    def _study_changed(self) -> None:
        """What was said, such as an audit's figure, need not hold after an edit."""
        if self._said and self._about is not self.session.study:
            self.say("")

    def _job_changed(self) -> None:
        jobs = self.session.jobs
        for part in (self.title, self.bar, self.cancel):
            part.setVisible(jobs.busy)
        self.cancel.setEnabled(not jobs.stopping)
        title = "Stopping" if jobs.stopping else jobs.current.title if jobs.current else ""
        if title != self.title.text():
            self.title.setText(title)
            self.bar.setValue(0)
            self.say("" if jobs.busy else self._said)

    def _progressed(self, done: float, message: str) -> None:
        self.bar.setValue(int(STEPS * done))
        self.text.setText("" if message == self.title.text() else message)

    def _selection_changed(self, selection: Selection) -> None:
        text = selection.summary()
        self.selected.setText(text and f"Selected: {text}")
        self.unselect.setVisible(bool(text))
