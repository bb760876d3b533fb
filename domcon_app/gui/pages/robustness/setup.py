"""The model to attack, the attacks to run, and how they are run."""

from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QGridLayout

from domcon_app.adversary.attacks import ATTACKS
from domcon_app.common.wording import counted
from domcon_app.data.frames import set_aside_names
from domcon_app.gui.kit.controls import Choice, button, checkbox
from domcon_app.gui.kit.dialogs import TickDialog
from domcon_app.gui.kit.layout import GAP, Card, add, column, row, scrolled
from domcon_app.gui.kit.notices import NoticeBanner
from domcon_app.gui.kit.page import Page
from domcon_app.gui.kit.text import Label, remark
from domcon_app.gui.pages.robustness.model import ModelCard
from domcon_app.gui.pages.robustness.tab import Field, SettingsTab
from domcon_app.study import stages
from domcon_app.study.workspace import Workspace
from domcon_app.views.fields import field_text, share_text, typed_count
from domcon_app.views.robustness import attacking

PROJECTORS = {"nearest": "Nearest valid record", "dpll": "DPLL, as in the paper"}
FIELD_WIDTH = 190
HOW = "Change how attacks run"


class SetupTab(SettingsTab):
    def __init__(self, page: Page) -> None:
        super().__init__(page)
        session, counts = self.session, partial(typed_count, least=1)
        self.model = ModelCard(session)
        self.rows, self.steps = Field("All test rows"), Field("Each attack's own")
        self.projector, self.phi = Choice(PROJECTORS, "Projection"), Field("")
        self.enforce = checkbox("Keep to the rules at every step")
        self.sweep = checkbox("Try other budgets too")
        self.amounts = Choice()
        self.keep = button("Choose…", self._ask_to_keep)
        fields = QGridLayout()
        fields.setSpacing(GAP)
        fields.setColumnStretch(2, 1)
        lines = (
            ("Rows to attack", self.rows, "A sample with each class in proportion."),
            ("Steps", self.steps, "The iterations of PGD, CSP and CAPGD."),
            ("Repair by", self.projector, "How a record that breaks a rule is mended."),
            ("Repair limit", self.phi, "For DPLL: the share of features it may change (φ)."),
            ("", self.enforce, "For PGD and CSP, in place of a later repair."),
            ("", self.sweep, "To draw robust accuracy against the budget."),
            ("Amounts", self.amounts, "A column to sum over the lost rows: the exposure."),
            ("Columns to keep", self.keep, "Set-aside columns that go into exports."),
        )
        for line, (title, field, about) in enumerate(lines):
            if title:
                field.setAccessibleName(title)
                field.setFixedWidth(FIELD_WIDTH)
                fields.addWidget(Label(title), line, 0)
            fields.addWidget(field, line, int(bool(title)), 1, 1 if title else 2)
            fields.addWidget(remark(about), line, 2)
            fields.setRowMinimumHeight(line, 30)
        how = Card("How the audit runs", fields, None)

        self.attacks = {name: checkbox(one.title) for name, one in ATTACKS.items()}
        self.warning = NoticeBanner("", "warning")
        attacks = Card("Attacks to run", self.warning, tip="Attack")
        for name, box in self.attacks.items():
            described = remark(ATTACKS[name].description)
            described.setContentsMargins(23, 0, 0, 4)
            add(attacks.body, column(box, described, gap=1))
            box.clicked.connect(partial(self._tick, name))
        add(attacks.body, None)
        reset = partial(session.change, "Choose the attacks", attacks=())
        self._defaults = button("Use the defaults", reset, look="flat")
        add(attacks.tools, self._defaults)
        cards = row((column(self.model, (how, 1), gap=GAP), 3), (attacks, 2), gap=GAP)
        self.setLayout(column(self.problem, (scrolled(cards), 1)))
        self.setFocusProxy(self.model)

        self.rows.entered.connect(
            lambda text: self.edit(HOW, lambda study: replace(study, rows=counts(text)))
        )
        self.sweep.clicked.connect(lambda on: session.change(HOW, sweep=on))
        self.amounts.chosen.connect(lambda name: session.change("Choose the amounts", amounts=name))
        self.steps.entered.connect(self.setter(HOW, "attack", "steps", counts))
        self.projector.chosen.connect(self.setter(HOW, "attack", "projector"))
        self.phi.entered.connect(self.setter(HOW, "attack", "phi", attacking.typed_phi))
        self.enforce.clicked.connect(self.setter(HOW, "attack", "enforce"))

    def refresh(self, work: Workspace) -> None:
        study, chosen = work.study, stages.attacks(work)
        self.model.refresh(work)
        self.rows.set(field_text(study.rows))
        self.steps.set(field_text(study.attack.steps))
        self.projector.set_value(study.attack.projector)
        self.phi.set(share_text(study.attack.phi))
        self.phi.setEnabled(study.attack.projector == "dpll")
        self.enforce.setChecked(study.attack.enforce)
        self.sweep.setChecked(study.sweep)
        table = work.result(stages.TABLE)
        self.amounts.offer(attacking.amount_options(table), study.amounts)
        self.keep.setEnabled(bool(set_aside_names(table)))
        self.keep.setText(counted(len(study.keep), "column") + "…" if study.keep else "None…")
        self._defaults.setEnabled(bool(study.attacks))
        for name, box in self.attacks.items():
            box.setChecked(name in chosen)
            box.setEnabled(name in chosen or attacking.possible(work, name))
        self.warning.say(attacking.warning(work))

    def _ask_to_keep(self) -> None:
        session, title = self.session, "Columns to keep in exports"
        names = {name: name for name in set_aside_names(session.work.result(stages.TABLE))}
        TickDialog(
            self, title, names, session.study.keep, lambda keep: session.change(title, keep=keep)
        ).open()

    def _tick(self, name: str) -> None:
        wanted = self.attacks[name].isChecked()
        self.edit(
            "Choose the attacks", lambda _: attacking.with_attack(self.session.work, name, wanted)
        )
