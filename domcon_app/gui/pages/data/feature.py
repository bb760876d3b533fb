"""Everything about the selected column."""

from domcon_app.common.errors import DomconError
from domcon_app.common.progress import Progress
from domcon_app.gui.jobs import Background
from domcon_app.gui.kit.controls import Segments, button, checkbox, text_field
from domcon_app.gui.kit.layout import Card, add, panel, row
from domcon_app.gui.kit.notices import NoticeBanner
from domcon_app.gui.kit.text import Label
from domcon_app.gui.pages.data.histogram import Histogram
from domcon_app.gui.pages.data.reachability import Reachability
from domcon_app.gui.session import Session
from domcon_app.gui.theme import theme
from domcon_app.study import stages
from domcon_app.views.data import features
from domcon_app.views.data.distribution import Distribution, Lanes, distribution
from domcon_app.views.data.edges import (
    Edges,
    edges_in_use,
    edges_text,
    own_edges,
    parse_edges,
    with_edges,
)

EDGES_TIP = (
    "Each bin ends at one of these numbers, or just before one with < in front. Type them and"
    " press Enter, drag the lines on the plot, or double-click the plot to add or remove one."
    " Until rules are learned, the automatic edges are only a first guess."
)


class FeatureCard(Card):
    def __init__(self, session: Session, drawing: Background, picking: Background) -> None:
        super().__init__()
        self.session, self._drawing, self._picking = session, drawing, picking
        self._lanes: Lanes | None = None
        self._name, self._current = "", False
        self._log: bool | None = None

        self.histogram, self.reachability = Histogram(), Reachability()
        self.protected = checkbox("Protected", "Protected", self._protect)
        self.scale = Segments({False: "Linear", True: "Log"}, "A log scale spreads out a long tail")
        add(self.histogram.tools, self.protected, self.scale)
        self.edges = text_field("Bin edges", "None: all values share one bin", tip=EDGES_TIP)
        self.reset = button("Automatic", lambda: self._set(None), tip="Let the learner choose")
        self._bins = panel(
            row(Label("Bin edges", tone="muted", tip="Bin"), (self.edges, 1), self.reset)
        )
        self.note, self.problem = NoticeBanner(), NoticeBanner("", "bad")
        learn = button("Learn rules again", lambda: session.run(stages.LEARNED))
        self.relearn = NoticeBanner("", "warning", learn)
        add(self.body, self.note, (self.histogram, 5), self._bins, self.problem, self.relearn)
        add(self.body, (self.reachability, 2))

        session.changed.connect(self._outdate)
        theme().changed.connect(self._outdate)
        self.scale.chosen.connect(self._rescale)
        self.edges.editingFinished.connect(self._typed)
        self.histogram.edges_changed.connect(self._set)
        self.histogram.bar_clicked.connect(self._pick)

    def _outdate(self) -> None:
        self._current = False

    def show_column(self, name: str) -> None:
        if name != self._name:
            self._name, self._log = name, None
            self.edges.setModified(False)
        elif self._current:
            return
        self._current = True
        work, log = self.session.work, self._log
        table = work.result(stages.TABLE)
        if self._lanes is None or self._lanes.table is not table:
            self._lanes = Lanes(table)
            self.histogram.say("", "Counting…")
            self.reachability.clear(" ")
        lanes = self._lanes
        self.note.say(" ".join(features.notices_on(table, name)))
        self.problem.say("")
        self.protected.setVisible(name in table.schema)
        self.protected.setChecked(name in features.protected_names(table, work.study))
        if name not in table.schema and name != table.schema.label:
            self._drawing.cancel()
            self._show_bins(False)
            self.histogram.say(name, "This column is ignored: no rule and no model uses it.")
            return

        def spread(progress: Progress) -> tuple[Distribution, Edges]:
            found = distribution(lanes, name, log, work.study.threat.title)
            return found, edges_in_use(work, found.feature, found.sample) if found.curve else ()

        self._drawing.run(spread, self._draw)

    def _draw(self, result: tuple[Distribution, Edges]) -> None:
        found, edges = result
        study = self.session.study
        own = own_edges(study, found.feature.name) is not None
        self._show_bins(found.curve is not None)
        self.histogram.draw(found, edges, editable=study.given_theory is None)
        self.reachability.draw(found, edges)
        self.scale.set_value(found.scale.unit is not None)
        if not (self.edges.isModified() and self.edges.hasFocus()):
            self.edges.setText(edges_text(edges))
            self.edges.setCursorPosition(0)
        self.edges.setEnabled(study.given_theory is None)
        self.reset.setEnabled(own)
        if own and self.session.stale(stages.LEARNED):
            self.relearn.say("The rules were learned before your latest changes.")

    def _show_bins(self, shown: bool) -> None:
        self.relearn.say("")
        for part in (self.scale, self._bins, self.reachability):
            part.setVisible(shown)

    def _set(self, edges: Edges | None) -> None:
        # What is drawn may be a moment behind the selected column, and it is what the user means.
        if (shown := self.histogram.shown) is not None:
            name, session = shown.feature.name, self.session
            session.edit(f"Change the bins of {name}", with_edges(session.study, name, edges))

    def _typed(self) -> None:
        if self.edges.isModified():
            try:
                edges = parse_edges(self.edges.text())
            except DomconError as error:
                self.problem.say(str(error))
                return
            self.edges.setModified(False)
            self.problem.say("")
            self._set(edges)

    def _protect(self, on: bool) -> None:
        session, name = self.session, self._name
        study = features.with_protection(session.work.result(stages.TABLE), session.study, name, on)
        session.edit(f"{'Protect' if on else 'Stop protecting'} {name}", study)

    def _rescale(self, log: bool) -> None:
        self._log, self._current = log, False
        self.show_column(self._name)

    def _pick(self, lane: int, bar: int) -> None:
        shown, table = self.histogram.shown, self.session.work.result(stages.TABLE)
        assert shown is not None
        self._picking.run(
            lambda _: shown.rows(table, lane, bar), lambda rows: self.session.select(rows=rows)
        )
