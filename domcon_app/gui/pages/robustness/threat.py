"""The threat editor."""

from dataclasses import replace

from PySide6.QtWidgets import QCheckBox

from domcon_app.adversary.metadata import LAYOUT, read_metadata
from domcon_app.adversary.threat_text import describe
from domcon_app.common.wording import listed
from domcon_app.data.schema import Feature
from domcon_app.gui.kit import dialogs
from domcon_app.gui.kit.controls import Choice, button
from domcon_app.gui.kit.layout import GAP, Card, Split, add, column, form, panel, scrolled
from domcon_app.gui.kit.notices import Notices
from domcon_app.gui.kit.page import Page
from domcon_app.gui.kit.text import plain_tooltip, tooltip
from domcon_app.gui.pages.robustness.limits import LimitsCard
from domcon_app.gui.pages.robustness.tab import Field, SettingsTab
from domcon_app.study import stages
from domcon_app.study.settings import Study
from domcon_app.study.workspace import Workspace
from domcon_app.views.data.features import protected_names
from domcon_app.views.robustness import threats
from domcon_app.views.selection import Selection


class ThreatTab(SettingsTab):
    def __init__(self, page: Page) -> None:
        super().__init__(page)
        self._feature: str | None = None
        self._protected: list[Feature] = []
        self.limits = LimitsCard(self, page.background())
        self._fix = button("Fix the protected features", self._fix_protected, icon="lock")
        about = f"A CSV file like TabularBench's metadata, with the columns {LAYOUT}"
        add(self.limits.tools, self._fix, button("Import…", self._import, icon="import", tip=about))

        self.source = Choice(tip="The true class of the rows that are attacked")
        self.target = Choice(tip="The answer that the attacker wants from the model")
        self.share = Field(
            "No limit", "The largest change of a number with no limit of its own, as % of its range"
        )
        self.most_features = Field("No limit", "The most features changed in one record")
        self.most_categories = Field("No limit", "The most categories swapped in one record")
        self.class_bounds = QCheckBox("Keep to what is seen in the row's class")
        self.class_bounds.setToolTip(tooltip("Class bounds"))
        self.full_range = QCheckBox("Count outliers in a number's range")
        self.full_range.setToolTip(tooltip("Otherwise it runs from the 1st to the 99th percentile"))
        fields = form(
            ("Rows of class", self.source),
            ("To be taken for", self.target),
            ("Default change", self.share),
            ("Most features", self.most_features),
            ("Most categories", self.most_categories),
        )
        self.words = Notices(bullets=True)
        overall = Card("Goal and overall limits", fields, self.class_bounds, self.full_range)
        words = Card("In words", scrolled(column(self.words, None)), tip="Threat")
        side = panel(column(overall, (words, 1), gap=GAP))
        self.setLayout(column(Split("threat", (self.limits, 69), (side, 31))))
        self.setFocusProxy(self.limits.search)

        for signal, field, read in (
            (self.source.chosen, "source_class", lambda name: name),
            (self.target.chosen, "target_class", lambda name: name),
            (self.share.entered, "share", threats.typed_share),
            (self.most_features.entered, "max_features", threats.typed_count),
            (self.most_categories.entered, "max_categories", threats.typed_count),
            (self.class_bounds.clicked, "class_bounds", bool),
            (self.full_range.clicked, "full_range", bool),
        ):
            signal.connect(self.setter("Change the threat", "threat", field, read))

    def refresh(self, work: Workspace) -> None:
        table, threat = work.result(stages.TABLE), work.study.threat
        schema = table.schema
        self.limits.refresh(work)
        names = [name for name in protected_names(table, work.study) if name in schema]
        self._protected = [schema[name] for name in names]
        self._fix.setVisible(bool(names))
        self._fix.setEnabled(threats.values_of(threat, self._protected, "direction") != {"fixed"})
        self._fix.setToolTip(plain_tooltip(listed(names)) if names else "")
        classes = {name: name for name in schema.classes}
        self.source.offer({None: "Any class"} | classes)
        self.target.offer({None: "Any wrong class"} | classes)
        self.source.set_value(threat.source_class)
        self.target.set_value(threat.target_class)
        self.share.set(threats.share_text(threat.share))
        self.most_features.set(threats.field_text(threat.max_features))
        self.most_categories.set(threats.field_text(threat.max_categories))
        self.class_bounds.setChecked(threat.class_bounds)
        self.full_range.setChecked(threat.full_range)
        self.words.say(describe(threat, schema))

    def reselect(self, selection: Selection) -> None:
        if selection.feature not in (None, self._feature):
            self.limits.select(str(selection.feature))
        self._feature = selection.feature

    def forget(self) -> None:
        self.problem.say("")
        self.limits.table.select([])
        self.limits.search.clear()

    def _fix_protected(self) -> None:
        fixed = threats.with_part(self.session.study.threat, self._protected, "direction", "fixed")
        self.edit("Fix the protected features", lambda study: replace(study, threat=fixed))

    def _import(self) -> None:
        if not (path := dialogs.file_to_open(self, "Import limits", "CSV files (*.csv *.txt)")):
            return

        def make(study: Study) -> Study:
            schema = self.session.work.result(stages.TABLE).schema
            threat, notices = read_metadata(path, schema, study.threat)
            self.session.other_inputs.add(path)
            said = " ".join([f"The limits of {path.name} are set.", *notices])
            self.session.tell(said, "warning" if notices else "good")
            return replace(study, threat=threat)

        self.edit("Import limits", make)
