"""In the results' place until there are some: what will be tested, and then the growing curves."""

from domcon_app.adversary.threat_text import describe
from domcon_app.gui.kit.controls import button, timer
from domcon_app.gui.kit.layout import GAP, Card, add, column, panel, row, scrolled, stack
from domcon_app.gui.kit.notices import Advice, EmptyState, Notices
from domcon_app.gui.kit.page import Page
from domcon_app.gui.pages.robustness.curves import curve_plots
from domcon_app.gui.pages.robustness.model import ModelCard
from domcon_app.gui.pages.robustness.tab import Tab
from domcon_app.study import stages
from domcon_app.study.tables import attack_sample
from domcon_app.study.workspace import Workspace
from domcon_app.views.robustness.threats import formulas_of

REDRAW_MS = 150


class PlanTab(Tab):
    def __init__(self, page: Page) -> None:
        super().__init__(page)
        self.model, self.threat = ModelCard(self.session), Notices(bullets=True)
        self.plots, self._prompt = curve_plots(), EmptyState()
        edit = button(
            "Choose what the attacker may change", lambda: self.asked.emit("threat"), icon="pencil"
        )
        words = scrolled(column(self.threat, None))
        threat = Card("Threat", (words, 1), tip="Threat", tools=[edit])
        add(self.model.body, None)
        threat.setMinimumHeight(210)
        self._ready = Advice(
            "How robust is this model?",
            "Check the model and the threat above. The audit then attacks the model with records"
            " that obey the rules of this table.",
            "Run audit",
            page.bring_up_to_date,
            "shield-search",
        )
        curves = row(*((Card("", one), 1) for one in self.plots), gap=GAP)
        self._below = stack(Card("", self._prompt), panel(curves))
        top = row((self.model, 1), (threat, 1), gap=GAP)
        self.setLayout(column(top, (self._below, 1), gap=GAP))
        self.running = self.session.work
        """The workspace that the running job began with, which its curves belong to."""
        self._job, self._rows = self.session.jobs.current, 0
        self._timer = timer(self, REDRAW_MS, self._draw)
        self.session.curves_grew.connect(self._grew)
        self.session.jobs.changed.connect(self._job_changed)

    def refresh(self, work: Workspace) -> None:
        self.model.refresh(work)
        threat, schema = work.study.threat, work.result(stages.TABLE).schema
        self.threat.say(describe(threat, schema, tuple(formulas_of(work.theory, threat, schema))))
        job = self.session.jobs.current
        waiting = "The curves of the attacks grow here once they begin."
        self._prompt.advise(
            self._ready if job is None else Advice(f"{job.title}…", waiting, icon="timer-sand")
        )
        self._draw()

    def _job_changed(self) -> None:
        if (job := self.session.jobs.current) is not self._job:
            self._job, self.running, self._rows = job, self.session.work, 0

    def _grew(self) -> None:
        if self.isVisible() and not self._timer.isActive():
            self._timer.start()

    def _draw(self) -> None:
        curves = {name: list(points) for name, points in self.session.curves.items()}
        if curves and not self._rows and (table := self.running.table) is not None:
            study = self.running.study
            self._rows = len(attack_sample(table, study.threat, study.rows, study.seed))
        self._below.setCurrentIndex(bool(curves))
        for plot in self.plots:
            plot.draw(curves, self._rows)
