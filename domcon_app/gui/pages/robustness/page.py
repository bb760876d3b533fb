"""The Robustness page: the answer first, with its details and its settings on tabs."""

from domcon_app.gui.kit.controls import Segments
from domcon_app.gui.kit.layout import add, stack
from domcon_app.gui.kit.notices import Advice
from domcon_app.gui.kit.page import Page
from domcon_app.gui.pages.robustness.plan import PlanTab
from domcon_app.gui.pages.robustness.result import ResultTab
from domcon_app.gui.pages.robustness.setup import SetupTab
from domcon_app.gui.pages.robustness.steps import StepsTab
from domcon_app.gui.pages.robustness.tab import Tab
from domcon_app.gui.pages.robustness.threat import ThreatTab
from domcon_app.gui.pages.robustness.weak import WeakTab
from domcon_app.gui.session import Session
from domcon_app.study import stages
from domcon_app.study.workspace import Workspace
from domcon_app.views.robustness.result import scope
from domcon_app.views.selection import Selection

FINDINGS = {"result": "Result", "steps": "Step by step", "weak": "Weak points"}
SETTINGS = {"threat": "Threat", "setup": "Model and attacks"}


class RobustnessPage(Page):
    title = "Robustness"
    shows = stages.AUDIT

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.view = Segments(FINDINGS | SETTINGS)
        self.plan, self.result = PlanTab(self), ResultTab(self)
        self.steps, self.weak = StepsTab(self), WeakTab(self)
        self.threat, self.setup = ThreatTab(self), SetupTab(self)
        tabs = self.plan, self.result, self.steps, self.weak, self.threat, self.setup
        self._tabs = stack(*tabs)
        for tab in tabs:
            tab.asked.connect(self.go)
        self._tab: Tab = self.plan
        self._model_file = ""
        add(self.tools, self.view)
        add(self.body, self._tabs)
        self.view.chosen.connect(self.go)
        session.jobs.changed.connect(self.invalidate)
        session.curves_grew.connect(self._attack_began)
        session.asked.connect(self._asked)
        session.replaced.connect(self._restart)

    def go(self, view: str) -> None:
        self.view.set_value(view)
        self.invalidate()

    def advice(self) -> Advice | None:
        table = self.session.work.table
        if table is not None and table.labels is None:
            return self.label_advice()
        return super().advice()

    @property
    def stale(self) -> bool:
        if self.view.value in SETTINGS:
            # They show no result, and a banner would move their rows from under the pointer.
            return False
        if self._attacking:
            return self.plan.running.study != self.session.study
        return super().stale

    def refresh(self, work: Workspace) -> None:
        session = self.session
        model_file, self._model_file = self._model_file, session.study.model_fingerprint
        if session.stale(stages.AUDIT) and self._model_file not in ("", model_file):
            # The accuracy of a model that has just been opened, not the last model's results.
            self.view.set_value("setup")
        view = self.view.value
        self.setFocusProxy(self.view.buttons[view])
        waiting = view in FINDINGS and (work.audit is None or self._attacking)
        tab = self.plan if waiting else getattr(self, view)
        tab.refresh(session.work if waiting or view in SETTINGS else work)
        if tab is not self._tab:
            had_focus = self._tab.isAncestorOf(self.focusWidget() or self)
            self._tab = tab
            self._tabs.setCurrentWidget(tab)
            if had_focus and view in SETTINGS:
                tab.setFocus()
        if view in SETTINGS:
            self.subtitle.setText("Run audit to apply your changes" * session.stale(stages.AUDIT))
        else:
            self.subtitle.setText("" if waiting else scope(work))

    def reselect(self, selection: Selection) -> None:
        self._tab.reselect(selection)

    @property
    def _attacking(self) -> bool:
        return bool(self.session.curves) and self.session.work.audit is None

    def _attack_began(self) -> None:
        if self._attacking and self.view.value in FINDINGS and self._tab is not self.plan:
            self.invalidate()

    def _asked(self, name: str) -> None:
        if name == "audit" and self.view.value in SETTINGS:
            self.go("result")

    def _restart(self) -> None:
        self._model_file = self.session.study.model_fingerprint
        self.threat.forget()
        self.go("result")
