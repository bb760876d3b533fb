"""The card of the threat's goal, and of its limits on a whole record."""

from functools import partial

from PySide6.QtWidgets import QLineEdit

from domcon_app.adversary.threat import Threat
from domcon_app.common.wording import clipped, listed
from domcon_app.data.schema import Schema
from domcon_app.gui.kit.controls import Choice, button, checkbox
from domcon_app.gui.kit.dialogs import Dialog, TickDialog
from domcon_app.gui.kit.layout import Card, add, column, form, scrolled
from domcon_app.gui.kit.text import Label
from domcon_app.gui.pages.robustness.tab import Field, SettingsTab
from domcon_app.views.fields import field_text, share_text, typed_count, typed_number, typed_share
from domcon_app.views.robustness import threats

CHANGE = "Change the threat"
SEVERAL = object()


class GoalCard(Card):
    def __init__(self, tab: SettingsTab) -> None:
        super().__init__("Goal and overall limits")
        self._tab, self._schema = tab, Schema(())
        self.source = Choice(tip="The true class of the rows that are attacked")
        self.target = Choice(tip="The answer that the attacker wants from the model")
        self.others = Choice(
            {"free": "May change", "fixed": "Are locked"},
            "The features with no limits of their own. Derived ones follow either way.",
        )
        self.share = Field(
            "No limit", "The largest change of a number with no limit of its own, as % of its range"
        )
        self.most_features = Field("No limit", "The most features changed in one record")
        self.most_categories = Field("No limit", "The most categories swapped in one record")
        self.max_cost = Field("No limit", "Cost")
        self.class_bounds = checkbox("Keep to what is seen in the row's class", "Class bounds")
        tip = "Otherwise it runs from the 1st to the 99th percentile"
        self.full_range = checkbox("Count outliers in a number's range", tip)
        self.ties: list[Field] = []
        self._ties = column(Label("Tied changes", tone="muted", tip="Tie"), gap=4)
        fields = form(
            ("Rows of class", self.source),
            ("To be taken for", self.target),
            ("Other features", self.others),
            ("Default change", self.share),
            ("Most features", self.most_features),
            ("Most categories", self.most_categories),
            ("Highest cost", self.max_cost),
        )
        fields.setVerticalSpacing(4)
        add(self.tools, button("Name classes…", self._ask_for_names, look="flat"))
        add(self.body, fields, self._ties, self.class_bounds, self.full_range)
        self._set_source = tab.setter(CHANGE, "threat", "source_class")
        self.source.chosen.connect(self._source_chosen)
        for signal, field, read in (
            (self.target.chosen, "target_class", lambda name: name),
            (self.others.chosen, "others", str),
            (self.share.entered, "share", typed_share),
            (self.most_features.entered, "max_features", typed_count),
            (self.most_categories.entered, "max_categories", typed_count),
            (self.max_cost.entered, "max_cost", typed_number),
            (self.class_bounds.clicked, "class_bounds", bool),
            (self.full_range.clicked, "full_range", bool),
        ):
            signal.connect(tab.setter(CHANGE, "threat", field, read))

    def refresh(self, threat: Threat, schema: Schema) -> None:
        self._schema, classes = schema, {name: threat.title(name) for name in schema.classes}
        sources = threats.source_classes(threat, schema)
        options: dict[object, str] = {(): "Any class", **{(n,): t for n, t in classes.items()}}
        if len(sources) > 1:
            options[sources] = listed([classes[name] for name in sources], 3)
        self.source.offer(options | ({SEVERAL: "Several…"} if len(classes) > 2 else {}), sources)
        self.target.offer({None: "Any wrong class"} | classes, threats.target_class(threat, schema))
        self.others.set_value(threat.others)
        self.share.set(share_text(threat.share))
        self.most_features.set(field_text(threat.max_features))
        self.most_categories.set(field_text(threat.max_categories))
        self.max_cost.set(field_text(threat.max_cost))
        self.class_bounds.setChecked(threat.class_bounds)
        self.full_range.setChecked(threat.full_range)
        self._show_ties(threat.ties)

    def _show_ties(self, ties: tuple[str, ...]) -> None:
        """A field for each, and an empty one for the next."""
        while len(self.ties) <= len(ties):
            example = "Another…" if self.ties else "Such as change(a) >= 40 * change(b)"
            field = Field(example, "Tie")
            field.setAccessibleName("Tied changes")
            field.entered.connect(partial(self._tie, len(self.ties)))
            self._ties.addWidget(field)
            self.ties.append(field)
        for line, field in enumerate(self.ties):
            field.setVisible(line <= len(ties))
            field.set(ties[line] if line < len(ties) else "")

    def _tie(self, line: int, text: str) -> None:
        tied = partial(threats.with_tie, schema=self._schema, line=line, text=text)
        self._tab.edit_threat("Tie changes together", tied)
        if self._tab.problem.text:
            # A slip in a long line should not cost the whole of it.
            self.ties[line].setText(text)

    def _source_chosen(self, sources: object) -> None:
        if sources is not SEVERAL:
            self._set_source(sources)
            return
        threat = self._tab.session.study.threat
        attacked = threats.source_classes(threat, self._schema)
        self.source.set_value(attacked)
        options = {name: threat.title(name) for name in self._schema.classes}
        TickDialog(self, "Classes attacked", options, attacked, self._set_source).open()

    def _ask_for_names(self) -> None:
        schema, given = self._schema, dict(self._tab.session.study.threat.class_names)
        fields = [QLineEdit(given.get(name, ""), placeholderText=name) for name in schema.classes]
        about = Label("Such as “default” for 1. The table stays as it is.", tone="muted")
        lines = form(*zip(map(clipped, schema.classes), fields, strict=True))
        dialog = Dialog(self, "Name the classes", "Set", about, (scrolled(lines), 1))

        def named(threat: Threat) -> Threat:
            return threats.with_class_names(threat, schema, [field.text() for field in fields])

        dialog.ask(lambda: self._tab.edit_threat("Name the classes", named))
