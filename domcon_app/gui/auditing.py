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


def attackable(work: Workspace) -> bool:
    return work.table is None or work.table.labels is not None


def run_audit(session: Session) -> None:
    def audited() -> None:
        if (audit := session.work.audit) is None:
            session.tell("The audit has finished, but misses what you changed meanwhile.")
        else:
            robust = percent(audit.robust.mean())
            session.tell(f"The audit is up to date. Robust accuracy: {robust}.")

    if attackable(session.work):
        session.run(stages.AUDIT, then=audited)
    else:
        text = "The rules are learned. To attack a model too, choose a label on the Data page."
        session.run(stages.LEARNED, then=lambda: session.tell(text, "accent"))


def learn(session: Session) -> None:
    """From the table, also where an opened theory has stood in for that. Verdicts stay."""
    session.change("Learn rules in place of the opened theory", given_theory=None)
    session.run(stages.LEARNED)
    session.ask("rules")


def use_paper_settings(session: Session) -> None:
    def step(work: Workspace, progress: Progress) -> Workspace:
        study, source = paper_preset(work.study, work.study.source)
        if source is None or source == work.study.source:
            return work.of(study)
        return open_table(work.of(study), source, progress)

    def done() -> None:
        source = session.study.source
        chosen = len(source.options.features) if source else 0
        only = f", on its {chosen} features: other columns are ignored" if chosen else ""
        told = f"The paper's learner, threat and attacks are set{only}."
        session.tell(f"{told} Run the audit to use them.", "accent" if only else "good")

    session.apply("Use the paper's settings", step, done)


def ask_for_seed(session: Session, parent: QWidget) -> None:
    seed = QSpinBox(maximum=2**31 - 1, value=session.study.seed)
    seed.selectAll()
    about = Label("It decides the test rows and every other random choice.", tone="muted")
    dialog = Dialog(parent, "Random seed", "Set", about, form(("Seed", seed)))
    dialog.ask(lambda: session.change("Change the seed", seed=seed.value()))
