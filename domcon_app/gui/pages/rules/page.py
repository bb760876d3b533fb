"""The Rules page."""

from functools import partial

from PySide6.QtWidgets import QStackedWidget

from domcon_app.common.wording import counted
from domcon_app.gui.kit.controls import Segments, action, button
from domcon_app.gui.kit.dialogs import Dialog
from domcon_app.gui.kit.layout import Card, Split, add, column, panel
from domcon_app.gui.kit.notices import NoticeBanner
from domcon_app.gui.kit.page import Page
from domcon_app.gui.kit.table import TableView
from domcon_app.gui.kit.text import Label
from domcon_app.gui.pages.rules.asking import AskDialog
from domcon_app.gui.pages.rules.concerned import RowsCard
from domcon_app.gui.pages.rules.context import ContextLoader
from domcon_app.gui.pages.rules.gauges import Gauges
from domcon_app.gui.pages.rules.judging import JudgeCard
from domcon_app.gui.pages.rules.learning import LearnDialog
from domcon_app.gui.pages.rules.listing import ListCard
from domcon_app.gui.pages.rules.overview import Overview
from domcon_app.gui.pages.rules.picture import PictureCard
from domcon_app.gui.pages.rules.writing import WriteDialog
from domcon_app.gui.session import Session
from domcon_app.study import stages
from domcon_app.study.workspace import Workspace
from domcon_app.theory.rule import Rule
from domcon_app.theory.theory import Entry, LearnSettings
from domcon_app.theory.verdicts import left_out
from domcon_app.views.rules.context import RuleContext, relearned
from domcon_app.views.rules.listing import theory_summary
from domcon_app.views.rules.reject_box import Framing
from domcon_app.views.rules.set_aside import left_out_columns
from domcon_app.views.rules.trials import written
from domcon_app.views.selection import Rows, Selection

LEFT_OUT = "They are kept in the project, and count again when their features are back."


class RulesPage(Page):
    title = "Rules"
    needs = stages.LEARNED

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.loader = ContextLoader(self)
        self.view = Segments({"box": "Reject box", "overview": "Overview"})
        self._learn = button("Learner…", self._ask_to_learn, look="flat", icon="tune-variant")
        add(
            self.tools,
            button("Write a rule…", self._write, icon="plus", look="primary", tip="Or press W"),
            button(
                "Can it exist?",
                self._ask,
                look="flat",
                icon="help-circle-outline",
                tip="Ask whether a row with some values could be valid",
            ),
            self._learn,
            button("Export…", lambda: session.ask("export"), look="flat", icon="export-variant"),
            self.view,
        )

        self.left_out = NoticeBanner("", "warning", button("Show them…", self._show_left_out))
        self.gauges = Gauges()
        self.listing = ListCard(session)
        self.judge = JudgeCard(session, self.listing)
        self.picture = PictureCard(session, self.background())
        self.concerned = RowsCard(session, self.background())
        self.overview = Overview()
        self._pictures = QStackedWidget()
        self._pictures.addWidget(
            Split("rules rows", (self.picture, 70), (self.concerned, 30), vertical=True)
        )
        self._pictures.addWidget(Card("", (self.overview, 1), self.overview.caption))
        left = panel(column(self.gauges, (self.listing, 1), self.judge))
        add(self.body, self.left_out, (Split("rules", (left, 56), (self._pictures, 44)), 1))
        action(self.listing.table, "Write a rule…", self._write, "W")
        self.setFocusProxy(self.listing.table)

        for signal in (self.loader.changed, self.listing.changed, self.view.chosen):
            signal.connect(self._show)
        self.overview.resized.connect(self._show)
        self.overview.features_chosen.connect(self.listing.narrow)
        self.judge.editing.connect(lambda entry: self._write(entry.rule, entry))
        self.picture.drawn.connect(self._write)
        session.replaced.connect(self._forget)

    @property
    def context(self) -> RuleContext:
        assert self.loader.context is not None
        return self.loader.context

    def refresh(self, work: Workspace) -> None:
        theory = self.loader.take(work).theory
        self.subtitle.setText(theory_summary(theory))
        self._learn.setEnabled(self.session.work.table is not None)
        count = len(left_out(theory, self.session.study.rulings))
        text = f"Your word on {counted(count, 'rule')} does not fit this table, and is set aside."
        self.left_out.say(text if count else "")

    def reselect(self, selection: Selection) -> None:
        self.loader.follow(selection)
        context, table = self.context, self.listing.table
        self.gauges.show_figures(context, self.loader.before)
        self.listing.show_rules(context, selection)
        entries = context.entries(table.selected_keys.tolist())
        self.judge.show_rules(context, entries)
        self._pictures.setCurrentIndex(int(self.view.value == "overview"))
        if self.view.value == "overview":
            self.overview.draw(context.theory, selection.feature)
            return
        if not (entries or self.picture.picking or context.moved):
            entries = context.entries(table.shown_keys[:1].tolist())
        rules = [entry.rule for entry in entries]
        self.picture.show_rules(context, rules)
        self.concerned.show_rules(context, rules, self.picture.picking)

    def _show(self) -> None:
        if self.loader.context is not None:
            self.reselect(self.session.selection)

    def _write(self, rule: Rule | None = None, instead_of: Entry | None = None) -> None:
        context, session = self.context, self.session
        text = context.wording.sentence(rule) if rule else ""
        dialog = WriteDialog(
            self, context, text, instead_of.note if instead_of else "", bool(instead_of)
        )

        def keep() -> None:
            assert dialog.rule is not None
            study = written(
                self.context, session.study, dialog.rule, dialog.note.text(), instead_of
            )
            session.edit("Edit a rule" if instead_of else "Write a rule", study)
            session.select(rules=(dialog.rule.id,), rows=Rows())

        dialog.accepted.connect(keep)
        dialog.open()

    def _ask(self) -> None:
        context, table = self.context, self.listing.table
        entries = context.entries([*table.selected_keys[:1], *table.shown_keys[:1]])
        framing = Framing.of(context, entries[0].rule if entries else None)
        dialog = AskDialog(self, context, tuple(dict.fromkeys((framing.y, framing.x))))
        dialog.forbidden.connect(lambda ids: self.session.select(rules=ids))
        dialog.open()

    def _ask_to_learn(self) -> None:
        dialog = LearnDialog(
            self, self.session.study.learning, self.context.theory.provenance.notices
        )
        dialog.accepted.connect(lambda: self._relearn(dialog.settings))
        dialog.open()

    def _relearn(self, settings: LearnSettings) -> None:
        def change(work: Workspace) -> Workspace:
            return work.changed(learning=settings, given_theory=None)

        def done() -> None:
            if (theory := self.session.work.theory) is not None and theory.provenance.notices:
                self.session.tell(" ".join(theory.provenance.notices), "accent")

        self.session.apply("Learn rules", partial(relearned, change), done)

    def _show_left_out(self) -> None:
        rulings = left_out(self.context.theory, self.session.study.rulings)
        table = TableView("Verdicts set aside")
        table.fill(left_out_columns(rulings))
        dialog = Dialog(self, "Verdicts set aside", "", Label(LEFT_OUT, tone="muted"), (table, 1))

        def forget() -> None:
            study = self.session.study.without(*(ruling.rule for ruling, _ in rulings))
            self.session.edit(f"Forget {counted(len(rulings), 'verdict')}", study)
            dialog.accept()

        dialog.buttons.insertWidget(0, button("Forget them", forget))
        dialog.resize(860, 360)
        dialog.open()

    def _forget(self) -> None:
        self.loader.context = None
        self.listing.widen()
        self.view.set_value("box")
