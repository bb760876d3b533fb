"""The table of what may happen to each feature, and the fields that edit the selected ones."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QModelIndex
from PySide6.QtWidgets import QWidget

from domcon_app.adversary.threat import Limit, Threat
from domcon_app.common.wording import counted
from domcon_app.data.schema import Feature, Schema
from domcon_app.gui.jobs import Background
from domcon_app.gui.kit.controls import SearchBox, Segments, action, button
from domcon_app.gui.kit.layout import Card, add, column, row
from domcon_app.gui.kit.table import TableView
from domcon_app.gui.kit.text import Label, Line
from domcon_app.gui.pages.robustness.tab import Field, SettingsTab
from domcon_app.study import stages
from domcon_app.study.workspace import Workspace
from domcon_app.views.data.features import protected_names
from domcon_app.views.robustness import threats

# By the part of a `Limit`: its title, what empty means, and its tooltip.
PARTS = {
    "change": ("Largest change", "Default", "How far it may move, in its own units"),
    "low": ("Lowest", "None", "It is never changed to less than this"),
    "high": ("Highest", "None", "It is never changed to more than this"),
}


class LimitsCard(Card):
    def __init__(self, tab: SettingsTab, lane: Background) -> None:
        super().__init__("What the attacker may change")
        self._tab, self._lane, self.session = tab, lane, tab.session
        self._schema = Schema(())
        self._usual: dict[str, float] = {}
        self._usual_for: object = None
        self.search = SearchBox("Search features; put commas between several")
        self.table = TableView("Limits", "No feature matches.")
        self._selected = Line(look="strong")
        self.direction = Segments(threats.DIRECTIONS, "Categories go up in their listed order")
        self.fields = {part: Field(empty, tip) for part, (_, empty, tip) in PARTS.items()}
        self._reset = button("Reset", self._reset_limits, tip="Back to the defaults")
        editors: list[tuple[str, QWidget, int]] = [("May move", self.direction, 0)]
        editors += [(PARTS[part][0], field, 1) for part, field in self.fields.items()]
        below = row()
        for title, editor, share in editors:
            editor.setAccessibleName(title)
            add(below, (column(Label(title, "small", "muted"), editor, gap=2), share))
        add(below, column(None, self._reset))
        add(self.body, self.search, (self.table, 1), tab.problem, self._selected, below)

        action(self.table, "Fix or free", lambda: self._toggle(self._features()), "Space")
        self.search.textChanged.connect(lambda: self.refresh(self.session.work))
        self.search.returnPressed.connect(self._take_matches)
        self.table.chosen.connect(self._show_limits)
        self.table.clicked.connect(self._clicked)
        self.table.opened.connect(lambda: self.fields["change"].setFocus())
        self.direction.chosen.connect(partial(self._set, "direction", lambda value: value))
        for part, field in self.fields.items():
            field.entered.connect(partial(self._set, part, threats.typed_number))

    def refresh(self, work: Workspace) -> None:
        if (table := work.table) is None:
            return
        self._schema, threat = table.schema, work.study.threat
        usual_for = (work.key(stages.TABLE), threat.share, threat.full_range, threat.scale)
        if usual_for != self._usual_for:
            self._usual, self._usual_for = {}, usual_for
            self._lane.run(partial(threats.usual_changes, table, threat), self._measured)
        protected = protected_names(table, work.study)
        self.table.fill(
            threats.limit_columns(table.schema, threat, protected, self._usual),
            table.schema.names,
            threats.matching(table.schema, self.search.text()),
        )
        self._show_limits()

    def select(self, name: str) -> None:
        self.table.select([name])
        self._show_limits()

    def _measured(self, usual: dict[str, float]) -> None:
        self._usual = usual
        self.refresh(self.session.work)

    def _features(self) -> list[Feature]:
        return [self._schema[name] for name in self.table.selected_keys.tolist()]

    def _show_limits(self) -> None:
        features, threat = self._features(), self.session.study.threat
        names = features[0].name if len(features) == 1 else counted(len(features), "feature")
        self._selected.setText(names if features else "Select one feature or several to set limits")
        self._selected.set_tone("" if features else "muted")
        self._reset.setEnabled(bool(features))
        self.direction.setEnabled(bool(features))
        directions = threats.values_of(threat, features, "direction")
        self.direction.set_value(directions.pop() if len(directions) == 1 else None)
        for part, field in self.fields.items():
            values = threats.values_of(threat, features, part)
            field.setEnabled(bool(values))
            field.setPlaceholderText("Mixed" if len(values) > 1 else PARTS[part][1] * bool(values))
            field.set(threats.field_text(values.pop()) if len(values) == 1 else "")

    def _take_matches(self) -> None:
        self.table.setFocus()
        self.table.select(threats.meant(self.table.shown_keys.tolist(), self.search.text()))
        self._show_limits()

    def _clicked(self, index: QModelIndex) -> None:
        if index.column() == 0:
            self._toggle([self._schema[str(self.table.shown_keys[index.row()])]])

    def _toggle(self, features: list[Feature]) -> None:
        self._edit(features, lambda threat: threats.toggled(threat, features))

    def _set(self, part: str, read: Callable[[str], object], text: str) -> None:
        features = self._features()
        self._edit(features, lambda threat: threats.with_part(threat, features, part, read(text)))

    def _reset_limits(self) -> None:
        features = self._features()
        self._edit(features, lambda threat: threat.with_limits(*(Limit(f.name) for f in features)))

    def _edit(self, features: list[Feature], make: Callable[[Threat], Threat]) -> None:
        name = f"Change the limits of {counted(len(features), 'feature')}"
        self._tab.edit(name, lambda study: replace(study, threat=make(study.threat)))
