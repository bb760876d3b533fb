"""The threat editor."""

from functools import partial

from domcon_app.adversary.metadata import read_metadata
from domcon_app.adversary.threat import Threat
from domcon_app.adversary.threat_text import describe
from domcon_app.common.wording import listed
from domcon_app.data.schema import Feature
from domcon_app.gui.exporting import export_file
from domcon_app.gui.kit import dialogs
from domcon_app.gui.kit.controls import button
from domcon_app.gui.kit.layout import GAP, Card, Splitter, add, column, scrolled
from domcon_app.gui.kit.notices import Notices
from domcon_app.gui.kit.page import Page
from domcon_app.gui.kit.text import plain_tooltip
from domcon_app.gui.pages.robustness.goal import GoalCard
from domcon_app.gui.pages.robustness.limits import LimitsCard
from domcon_app.gui.pages.robustness.tab import SettingsTab
from domcon_app.study import stages
from domcon_app.study.workspace import Workspace
from domcon_app.views.data.features import protected_names
from domcon_app.views.documents import data_stem
from domcon_app.views.replacing import require_kind
from domcon_app.views.selection import Selection

KINDS = "Threat files and TabularBench's metadata (*.toml *.csv *.txt)"


class ThreatTab(SettingsTab):
    def __init__(self, page: Page) -> None:
        super().__init__(page)
        self._feature: str | None = None
        self._protected: list[Feature] = []
        self.limits, self.goal = LimitsCard(self, page.background()), GoalCard(self)
        self._lock = button("Lock the protected features", self._lock_protected, icon="lock")
        self._learn = button(
            "Find derived features",
            lambda: self.session.run(stages.LEARNED),
            icon="function-variant",
            tip="Learn the rules, to see which features are worked out from others",
        )
        opening = button("Open…", self._open, icon="folder-open-outline", tip="Threat file")
        saving = button("Save…", self._save, icon="tray-arrow-down", tip="Threat file")
        add(self.limits.tools, self._learn, self._lock, opening, saving)
        self.words = Notices(bullets=True)
        words = Card("In words", self.words, None, tip="Threat")
        side = scrolled(column(self.goal, (words, 1), gap=GAP))
        self.setLayout(column(Splitter("threat", (self.limits, 68), (side, 32))))
        self.setFocusProxy(self.limits.search)

    def refresh(self, work: Workspace) -> None:
        table, threat = work.result(stages.TABLE), work.study.threat
        schema = table.schema
        self.limits.refresh(work)
        self.goal.refresh(threat, schema)
        names = [name for name in protected_names(table, work.study) if name in schema]
        self._protected = [schema[name] for name in names]
        self._lock.setVisible(bool(names))
        self._lock.setEnabled(self.limits.limits.values(self._protected, "direction") != {"fixed"})
        self._lock.setToolTip(plain_tooltip(listed(names)) if names else "")
        self._learn.setVisible(work.theory is None and not self.session.jobs.busy)
        self.words.say(describe(threat, schema, tuple(self.limits.formulas)))

    def reselect(self, selection: Selection) -> None:
        if selection.feature not in (None, self._feature):
            self.limits.select(str(selection.feature))
        self._feature = selection.feature

    def forget(self) -> None:
        self.problem.say("")
        self.limits.table.select([])
        self.limits.search.clear()

    def _lock_protected(self) -> None:
        fixed = self.limits.limits.with_part(self._protected, "direction", "fixed")
        self.edit_threat("Lock the protected features", lambda _: fixed)

    def _open(self) -> None:
        from domcon_app.formats.threat_file import read_threat

        if not (path := dialogs.file_to_open(self, "Open a threat", KINDS)):
            return

        def read(threat: Threat) -> Threat:
            schema = self.session.work.result(stages.TABLE).schema
            notices: tuple[str, ...] = ()
            if path.suffix.lower() == ".toml":
                threat = read_threat(path, schema)
            else:
                threat, notices = read_metadata(path, schema, threat)
                self.session.other_inputs.add(path)
            said = " ".join([f"The limits of {path.name} are set.", *notices])
            self.session.tell(said, "warning" if notices else "good")
            return threat

        self.edit_threat("Open a threat", read)

    def _save(self) -> None:
        from domcon_app.formats.threat_file import read_threat, write_threat

        threat, name = self.session.study.threat, f"{data_stem(self.session.work)}_threat"
        title, kinds = "Save the threat", {".toml": "Threat file"}
        check = partial(require_kind, kind="a threat file", recognises=read_threat)
        export_file(
            self.session,
            self,
            title,
            name,
            kinds,
            lambda path, _: write_threat(threat, path),
            check,
        )
