"""The Rules page."""

from dataclasses import replace
from functools import partial

from domcon_app.common.wording import counted
from domcon_app.gui.kit.controls import Segments, action, button
from domcon_app.gui.kit.dialogs import Dialog
from domcon_app.gui.kit.layout import Card, Splitter, add, column, panel, row, scrolled
from domcon_app.gui.kit.notices import NoticeBanner
from domcon_app.gui.kit.page import Page
from domcon_app.gui.kit.table import TableView
from domcon_app.gui.kit.text import Label
from domcon_app.gui.pages.rules.asking import AskDialog
from domcon_app.gui.pages.rules.concerned import RowsCard
from domcon_app.gui.pages.rules.context import ContextLoader
from domcon_app.gui.pages.rules.diagram import DerivationPlot
from domcon_app.gui.pages.rules.gauges import Gauges
from domcon_app.gui.pages.rules.judging import JudgeCard
from domcon_app.gui.pages.rules.learning import LearnDialog
from domcon_app.gui.pages.rules.listing import ListCard
from domcon_app.gui.pages.rules.overview import Overview
from domcon_app.gui.pages.rules.picture import PictureCard
from domcon_app.gui.pages.rules.signing import SignDialog
from domcon_app.gui.pages.rules.writing import WriteDialog
from domcon_app.gui.session import Session
from domcon_app.study import stages
from domcon_app.study.workspace import Workspace
from domcon_app.theory.rule import Rule
from domcon_app.theory.theory import Entry, LearnSettings
from domcon_app.theory.verdicts import left_out
from domcon_app.views.rules.context import RuleContext, relearned
from domcon_app.views.rules.reject_box import Framing
from domcon_app.views.rules.review import signed_text
from domcon_app.views.rules.rows import rejected_by
from domcon_app.views.rules.set_aside import left_out_columns
from domcon_app.views.rules.trials import written
from domcon_app.views.selection import Rows, Selection

VIEWS = {"picture": "Picture", "formulas": "Formulas", "overview": "Overview"}
# A taller diagram has the side to itself, without the selected formula's plot.
DIAGRAM_SHARE = 0.35
ASK = "Ask whether a row with some values could be valid"
STALE = "These rules are out of date. Update them, then sign."
LEFT_OUT = "They are kept in the project, and count again when their features are back."


class RulesPage(Page):
    title = "Rules"
    needs = stages.LEARNED

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.loader = ContextLoader(self)
        self._learn = button("Learner…", self._ask_to_learn, look="flat", icon="tune-variant")
        add(
            self.tools,
            button("Write a rule…", self._write, icon="plus", look="flat", tip="Or press W"),
            button("Can it exist?", self._ask, look="flat", icon="help-circle-outline", tip=ASK),
            self._learn,
            button("Export…", lambda: session.ask("export"), look="flat", icon="export-variant"),
            button("Sign…", self._sign, look="primary", icon="draw-pen"),
        )

        self.left_out = NoticeBanner("", "warning", button("Show them…", self._show_left_out))
        self.signature = NoticeBanner("", "good")
        self.gauges = Gauges(session)
        self.listing = ListCard(session)
        self.judge = JudgeCard(session, self.listing)
        self.view = Segments(VIEWS)
        self.picture = PictureCard(session, self.background())
        self.concerned = RowsCard(session, self.background())
        self.diagram, self.overview = DerivationPlot(), Overview()
        self._scrolled = scrolled(column(self.diagram))
        self._diagram = Card("", (self._scrolled, 1))
        self._overview = Card("", (self.overview, 1), self.overview.caption)
        panes = (self._diagram, 95), (self._overview, 70), (self.picture, 70), (self.concerned, 30)
        pictures = Splitter("rules pictures", *panes, vertical=True)
        # Shown together, the panes would make the window too tall for a small screen.
        self._diagram.hide()
        self._overview.hide()
        left = panel(column((self.listing, 1), self.judge))
        right = panel(column(row(self.view, None), (pictures, 1), gap=6))
        halves = Splitter("rules", (left, 58), (right, 42))
        add(self.body, self.left_out, self.signature, self.gauges, (halves, 1))
        self.body.setSpacing(8)
        action(self.listing.table, "Write a rule…", self._write, "W")
        self.setFocusProxy(self.listing.table)

        changes = self.loader.changed, self.listing.changed, self.view.chosen, self.overview.resized
        for signal in changes:
            signal.connect(self._show)
        self.overview.features_chosen.connect(self.listing.narrow)
        self.diagram.chosen.connect(
            lambda ids: session.select(rules=ids, rows=self.listing.rows_with(ids))
        )
        self.judge.editing.connect(lambda entry: self._write(entry.rule, entry))
        self.picture.drawn.connect(self._write)
        session.replaced.connect(self._forget)

    @property
    def context(self) -> RuleContext:
        assert self.loader.context is not None
        return self.loader.context

    def refresh(self, work: Workspace) -> None:
        context = self.loader.take(work)
        theory = context.theory
        self.subtitle.setText(signed_text(theory, context.groups))
        self._learn.setEnabled(self.session.work.table is not None)
        count = len(left_out(theory, self.session.study.rulings))
        text = f"Your word on {counted(count, 'rule')} does not fit this table, and is set aside."
        self.left_out.say(text if count else "")
        tone = "good" if theory.signature_holds else "bad"
        self.signature.say(theory.signature_text if theory.signature else "", tone)

    def reselect(self, selection: Selection) -> None:
        own = self.picture.picking or selection.rows == rejected_by(self.context, selection.rules)
        self.loader.follow(replace(selection, rows=Rows()) if own else selection)
        context, table, view = self.context, self.listing.table, self.view.value
        self.gauges.show_figures(context)
        self.listing.show_rules(context, selection)
        entries = context.entries(table.selected_ids)
        self.judge.show_rules(context, entries)
        if view == "picture" and not (entries or self.picture.picking or context.moved):
            entries = context.entries(table.first_ids)
        self._show_pictures(selection, [entry.rule for entry in entries])

    def _show_pictures(self, selection: Selection, rules: list[Rule]) -> None:
        context, view = self.context, self.view.value
        pictured = view == "picture"
        if view == "formulas":
            self.diagram.draw(context.theory, selection.rules, selection.feature, context.moved)
            roomy = self.diagram.canvas.minimumHeight() < DIAGRAM_SHARE * self.height()
            pictured = roomy and any(rule.defines for rule in rules[:1])
        panes = {
            self._diagram: view == "formulas",
            self._overview: view == "overview",
            self.picture: pictured,
            self.concerned: view == "picture" and context.table is not None,
        }
        # Hiding comes first, so that the window never has to hold them all.
        for pane in sorted(panes, key=panes.__getitem__):
            pane.setVisible(panes[pane])
        if view == "overview":
            self.overview.draw(context.theory, selection.feature)
        elif view == "formulas" and (place := self.diagram.selected_place) is not None:
            self._scrolled.ensureVisible(place.x(), place.y(), ymargin=self.height() // 5)
        elif view == "picture":
            self.concerned.show_rules(context, rules, self.picture.picking)
        if pictured:
            self.picture.show_rules(context, rules)

    def _show(self) -> None:
        if self.loader.context is not None:
            self.reselect(self.session.selection)

    def _write(self, rule: Rule | None = None, instead_of: Entry | None = None) -> None:
        context, session = self.context, self.session
        text = context.wording.sentence(rule) if rule else ""
        dialog = WriteDialog(self, context, text, instead_of)

        def keep() -> None:
            new = dialog.rule
            assert new is not None
            study = written(self.context, session.study, new, dialog.note.text(), instead_of)
            session.edit("Edit a rule" if instead_of else "Write a rule", study)
            session.select(rules=(new.id,), rows=Rows())

        dialog.ask(keep)

    def _ask(self) -> None:
        context, table = self.context, self.listing.table
        entries = context.entries(table.selected_ids or table.first_ids)
        framing = Framing.of(context, entries[0].rule if entries else None)
        dialog = AskDialog(self, context, tuple(dict.fromkeys((framing.y, framing.x))))
        dialog.forbidden.connect(lambda ids: self.session.select(rules=ids))
        dialog.open()

    def _sign(self) -> None:
        if self.stale:
            return self.session.tell(STALE, "warning")
        dialog = SignDialog(self, self.context)

        def sign() -> None:
            self.session.change("Sign", signature=dialog.signature)
            # The review is over, and its last rule would go on narrowing the other pages.
            self.session.clear_selection()

        dialog.ask(sign)

    def _ask_to_learn(self) -> None:
        notices = self.context.theory.provenance.notices
        dialog = LearnDialog(self, self.session.study.learning, notices)
        dialog.ask(lambda: self._relearn(dialog.settings))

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
        self.listing.reset()
        self.view.set_value("picture")
