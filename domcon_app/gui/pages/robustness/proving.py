"""What can be done with a finished audit: prove it, or harden the model."""

from functools import partial

from PySide6.QtWidgets import QSpinBox, QWidget

from domcon_app.gui.exporting import export_output, output_named
from domcon_app.gui.kit.controls import button
from domcon_app.gui.kit.dialogs import Dialog
from domcon_app.gui.kit.layout import column, form
from domcon_app.gui.kit.text import remark
from domcon_app.gui.session import Session
from domcon_app.study import stages
from domcon_app.study.results import Watcher
from domcon_app.study.workspace import Workspace
from domcon_app.views.robustness.result import hardenable, proven, settled, unhardened

LONGEST_PROOF = 86_400
ABOUT_PROOF = (
    "Each row that no attack broke is searched completely, and ends as broken, proven safe, or"
    " undecided once the time is up. You can cancel at any moment."
)


class ProveAndHarden(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._prove = button("Prove…", self._ask_to_prove, icon="check-decagram", tip="Proof")
        self._harden = button("Harden", self._start_hardening, icon="shield-plus", tip="Hardening")
        self._compare = button("Compare with before", self._audit_before, icon="compare")
        self._undo = button("Undo hardening", self._unharden, icon="undo")
        export = partial(export_output, session, self, output_named("retraining"))
        self._records = button(
            "Records to train on…", export, icon="shield-plus", tip="Records to train on"
        )
        steps = (self._prove, self._harden, self._records, self._compare, self._undo)
        self.setLayout(column(*steps, gap=6))

    def refresh(self, work: Workspace) -> None:
        session = self._session
        hardened, current = session.study.hardened, work is session.work
        ready = current and not session.jobs.busy
        own = session.study.model.file is not None
        self._harden.setVisible(not hardened and not own)
        self._records.setVisible(own)
        self._undo.setVisible(hardened)
        self._compare.setVisible(hardened and current and unhardened(work) is None)
        self._prove.setEnabled(ready and not settled(work.result(stages.AUDIT)))
        for step in (self._records, self._harden, self._compare):
            step.setEnabled(ready)

    def _ask_to_prove(self) -> None:
        session = self._session
        audit = session.work.result(stages.AUDIT)
        if reason := audit.arena.model.unprovable:
            session.tell(reason, "warning")
            return
        # The same time again would give the proof that is already on show.
        usual = session.study.proof_seconds * (2 if session.study.prove else 1)
        seconds = QSpinBox(minimum=1, maximum=LONGEST_PROOF, suffix=" seconds")
        seconds.setValue(round(min(usual, LONGEST_PROOF)))
        seconds.selectAll()
        fields = form(("At most", seconds))
        Dialog(self, "Prove", "Prove", remark(ABOUT_PROOF), fields, width=420).ask(
            lambda: session.apply("Prove robustness", partial(proven, float(seconds.value())))
        )

    def _start_hardening(self) -> None:
        session = self._session
        if not hardenable(session.work):
            text = "A linear model cannot be hardened. Choose another under Model and attacks."
            session.tell(text, "warning")
            return
        session.change("Harden the model", hardened=True)
        session.run(stages.AUDIT, title="Hardening, and attacking afresh")

    def _unharden(self) -> None:
        self._session.change("Go back to the model before hardening", hardened=False)

    def _audit_before(self) -> None:
        plain = self._session.work.changed(hardened=False)
        self._session.start(
            "Auditing the model as it was before hardening",
            lambda progress: plain.run(stages.AUDIT, watcher=Watcher(progress)),
            lambda _: None,
        )
