"""The table of what may happen to each feature, and the fields that edit the selected ones."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QModelIndex

from domcon_app.adversary.threat import Threat
from domcon_app.common.wording import counted
from domcon_app.data.schema import Feature, Schema
from domcon_app.gui.jobs import Background
from domcon_app.gui.kit.controls import Choice, SearchBox, Segments, action, button, checkbox
from domcon_app.gui.kit.dialogs import TickDialog
from domcon_app.gui.kit.layout import Card, add, column, row, titled
from domcon_app.gui.kit.notices import NoticeBanner
from domcon_app.gui.kit.table import TableView
from domcon_app.gui.kit.text import Line
from domcon_app.gui.pages.robustness.tab import Field, SettingsTab
from domcon_app.study import stages
from domcon_app.study.workspace import Workspace
from domcon_app.theory.language import sentence
from domcon_app.theory.rule import Formula
from domcon_app.views.data.features import protected_names
from domcon_app.views.fields import field_text, typed_number
from domcon_app.views.robustness import threats
from domcon_app.views.robustness.limit_table import DIRECTIONS, limit_columns, usual_changes

NONE_SELECTED = "Select one feature or several to set limits"
# By the part of a `Limit`: its title, what empty means, and its tooltip.
PARTS = {
    "change_text": (
        "Largest change: 20, 50% or any",
        "Default",
        "An amount in the feature's own units, a share of the row's own value, or any",
    ),
    "low": ("Lowest", "None", "It is never changed to less than this"),
    "high": ("Highest", "None", "It is never changed to more than this"),
    "cost": ("Cost per unit or swap", "Default", "Cost"),
    "blank_cost": ("Cost of a blank", "Default", "What it costs to leave the field empty"),
}


class LimitsCard(Card):
    def __init__(self, tab: SettingsTab, background: Background) -> None:
        super().__init__("What the attacker may change")
        self._tab, self._background, self.session = tab, background, tab.session
        self._schema = Schema(())
        self._usual: dict[str, float] = {}
        self._usual_for: object = None
        self.formulas: dict[str, list[Formula]] = {}
        self.search = SearchBox("Search features; put commas between several, then press Enter")
        self.table = TableView("Limits", "No feature matches.")
        self._selected = Line(look="strong")
        self.direction = Segments(DIRECTIONS, "Categories go up in their listed order")
        self.fields = {part: Field(empty, tip) for part, (_, empty, tip) in PARTS.items()}
        self.blank = checkbox("May be left blank", clicked=partial(self._set, "may_blank", bool))
        self._moves = button(
            "Allowed moves…", self._ask_for_moves, tip="The categories that it may become"
        )
        self._only = button(
            "Lock all the others",
            lambda: self._edit(lambda: self.limits.only(self._features())),
            icon="lock",
            tip="Only the selected features can be changed. Derived ones follow.",
        )
        self._reset = button("Reset", self._reset_limits, tip="Back to the defaults")
        tip = "Turn the formula round, so that the attacker sets this feature"
        self.turn = Choice(tip=tip, name="Turn the formula round")
        self.formula = NoticeBanner("", "good", self.turn)
        labelled = {part: titled(PARTS[part][0], field) for part, field in self.fields.items()}
        add(
            self.body,
            self.search,
            (self.table, 1),
            tab.problem,
            self.formula,
            row((self._selected, 1), self._only, self._reset),
            row(
                titled("May move", self.direction),
                (labelled["change_text"], 2),
                (labelled["low"], 1),
                (labelled["high"], 1),
            ),
            row(
                column(None, self._moves),
                (labelled["cost"], 1),
                column(None, self.blank, margin=6),
                (labelled["blank_cost"], 1),
                (None, 1),
            ),
        )
        action(self.table, "Lock or free", lambda: self._toggle(self._features()), "Space")
        self.search.textChanged.connect(lambda: self.refresh(self.session.work))
        self.search.returnPressed.connect(self._take_matches)
        self.table.chosen.connect(self._show_limits)
        self.table.clicked.connect(self._clicked)
        self.table.opened.connect(lambda: self.fields["change_text"].setFocus())
        self.direction.chosen.connect(partial(self._set, "direction", str))
        self.turn.chosen.connect(self._turn)
        for part, field in self.fields.items():
            read = str if part == "change_text" else typed_number
            field.entered.connect(partial(self._set, part, read))

    @property
    def limits(self) -> threats.Limits:
        return threats.Limits(self.session.study.threat, self.formulas)

    def refresh(self, work: Workspace) -> None:
        if (table := work.table) is None:
            return
        self._schema, threat = table.schema, work.study.threat
        self.formulas = threats.formulas_of(work.theory, threat, table.schema)
        usual_for = (work.key(stages.TABLE), threat.share, threat.full_range, threat.scale)
        if usual_for != self._usual_for:
            self._usual, self._usual_for = {}, usual_for
            self._background.run(partial(usual_changes, table, threat), self._measured)
        protected = protected_names(table, work.study)
        self.table.fill(
            limit_columns(table.schema, threat, protected, self._usual, self.formulas),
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
        features, limits = self._features(), self.limits
        names = features[0].name if len(features) == 1 else counted(len(features), "feature")
        self._selected.say(names if features else NONE_SELECTED, "" if features else "muted")
        for editor in (self._reset, self._only, self.direction, self.blank):
            editor.setEnabled(bool(features))
        self._moves.setEnabled(len(features) == 1 and features[0].categorical)
        directions, blanks = (limits.values(features, part) for part in ("direction", "may_blank"))
        self.direction.set_value(directions.pop() if len(directions) == 1 else None)
        self.blank.setChecked(blanks == {True})
        for part, field in self.fields.items():
            applies = part != "blank_cost" or True in blanks
            values = limits.values(features, part) if applies else set()
            field.setEnabled(bool(values))
            field.setPlaceholderText("Mixed" if len(values) > 1 else PARTS[part][1] * bool(values))
            value = values.pop() if len(values) == 1 else None
            field.set(value if isinstance(value, str) else field_text(value))
        formulas = self.formulas.get(features[0].name, []) if len(features) == 1 else []
        self.formula.say("; ".join(sentence(one, self._schema) for one in formulas))
        turnable = formulas[0].turnable if len(formulas) == 1 else ()
        others = {n: f"Let {n} follow" for n in turnable if not self._schema[n].categorical}
        self.turn.offer({None: "Turn it round…"} | others, None)
        self.turn.setVisible(bool(others))

    def _take_matches(self) -> None:
        self.table.setFocus()
        self.table.select(threats.best_matches(self.table.shown_keys.tolist(), self.search.text()))
        self._show_limits()

    def _clicked(self, index: QModelIndex) -> None:
        if index.column() == 0:
            self._toggle([self._schema[str(self.table.shown_keys[index.row()])]])

    def _toggle(self, features: list[Feature]) -> None:
        self._edit(lambda: self.limits.toggled(features), len(features))

    def _set(self, part: str, read: Callable[[Any], object], given: object) -> None:
        self._edit(lambda: self.limits.with_part(self._features(), part, read(given)))

    def _ask_for_moves(self) -> None:
        (feature,) = self._features()
        values, allowed = feature.values, self.limits.of(feature.name).to

        def chosen(some: tuple[str, ...]) -> None:
            moves = None if some == values else some
            self._edit(lambda: self.limits.with_part([feature], "to", moves))

        options, ticked = {value: value for value in values}, values if allowed is None else allowed
        TickDialog(self, f"{feature.name} may become", options, ticked, chosen).open()

    def _turn(self, name: str | None) -> None:
        theory = self.session.work.theory
        if name is not None and theory is not None:
            (formula,) = self.formulas[self._features()[0].name]
            self._tab.edit(
                "Turn a formula round", lambda study: threats.turned(study, theory, formula, name)
            )

    def _reset_limits(self) -> None:
        self._edit(lambda: self.limits.threat.without(*self.table.selected_keys.tolist()))

    def _edit(self, make: Callable[[], Threat], count: int = 0) -> None:
        name = f"Change the limits of {counted(count or len(self._features()), 'feature')}"
        self._tab.edit_threat(name, lambda _: make())
