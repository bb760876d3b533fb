"""The commands of the Audit menu."""

from PySide6.QtWidgets import QSpinBox, QWidget

from domcon_app.common.progress import Progress
from domcon_app.common.wording import percent
from domcon_app.gui.kit.dialogs import Dialog
from domcon_app.gui.kit.layout import form
from domcon_app.gui.kit.text import Label
from domcon_app.gui.session import Session
from domcon_app.study import stages
from domcon_app.study.opening import open_table
from domcon_app.study.presets import paper_preset
from domcon_app.study.workspace import Workspace


class Auditing:
    def __init__(self, session: Session, parent: QWidget) -> None:
        self.session, self._parent = session, parent

    @property
    def attackable(self) -> bool:
        table = self.session.work.table
        return table is None or table.labels is not None

    def run(self) -> None:
        if self.attackable:
            self.session.run(stages.AUDIT, then=self._audited)
        else:
            text = "The rules are learned. To attack a model too, choose a label on the Data page."
            self.session.run(stages.LEARNED, then=lambda: self.session.tell(text, "accent"))

    def learn(self) -> None:
        """From the table, also where an opened theory has stood in for that. Verdicts stay."""
        self.session.change("Learn rules in place of the opened theory", given_theory=None)
        self.session.run(stages.LEARNED)
        self.session.ask("rules")

    def _audited(self) -> None:
        if (audit := self.session.work.audit) is None:
            self.session.tell("The audit has finished, but misses what you changed meanwhile.")
        else:
            robust = percent(audit.robust.mean())
            self.session.tell(f"The audit is up to date. Robust accuracy: {robust}.")

    def use_paper_settings(self) -> None:
        def step(work: Workspace, progress: Progress) -> Workspace:
            study, source = paper_preset(work.study, work.study.source)
            if source is None or source == work.study.source:
                return work.of(study)
            return open_table(work.of(study), source, progress)

        def done() -> None:
            source = self.session.study.source
            chosen = len(source.options.features) if source else 0
            only = f", on its {chosen} features: other columns are ignored" if chosen else ""
            told = f"The paper's learner, threat and attacks are set{only}."
            self.session.tell(f"{told} Run the audit to use them.", "accent" if only else "good")

        self.session.apply("Use the paper's settings", step, done)

    def ask_for_seed(self) -> None:
        seed = QSpinBox(maximum=2**31 - 1, value=self.session.study.seed)
        seed.selectAll()
        about = "It decides the test rows and every other random choice."
        parts = Label(about, tone="muted"), form(("Seed", seed))
        dialog = Dialog(self._parent, "Random seed", "Set", *parts)
        dialog.accepted.connect(lambda: self.session.change("Change the seed", seed=seed.value()))
        dialog.open()
