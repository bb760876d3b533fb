"""The card with the picture of a rule, and the controls of that picture."""

from PySide6.QtCore import Signal

from domcon_app.gui.jobs import Background
from domcon_app.gui.kit.controls import Choice, button, checkbox
from domcon_app.gui.kit.layout import Card, add, panel, row, stack
from domcon_app.gui.kit.text import remark
from domcon_app.gui.pages.rules.box_plot import BoxPlot
from domcon_app.gui.pages.rules.relation_plot import RelationPlot
from domcon_app.gui.session import Session
from domcon_app.theory.rule import Box, Rule
from domcon_app.views.rules.context import RuleContext
from domcon_app.views.rules.reject_box import BoxScene, Cell, Framing, box_scene
from domcon_app.views.rules.relation_scene import RelationScene, relation_scene
from domcon_app.views.selection import Rows

NESTED = (
    "What Valiant's learner would reject from the training rows of this grid, when a clause may"
    " name k values of each feature. Each k rejects all that the one before does, and more."
)
ATTACKS = "Attacked rows in the box, with arrows to their projections."
HINT = "Click a cell for its rows and rules. Drag over cells to forbid them."


class PictureCard(Card):
    drawn = Signal(object)
    """A rule that the user has marked out."""

    def __init__(self, session: Session, background: Background) -> None:
        super().__init__(gap=4)
        self.session, self.background = session, background
        self._context: RuleContext | None = None
        self._framing: Framing | None = None
        self._about: object = None
        self._room = (0, 0)
        self._ids: tuple[str, ...] = ()
        self._picked: tuple[tuple[str, ...], Rows] | None = None

        self.box, self.relation = BoxPlot(), RelationPlot()
        self.nested = checkbox("Strictness (k)", NESTED)
        self.dots = checkbox("Dots", "Real rows as dots. Crowded cells show only some.")
        self.attacks = checkbox("Attacks", ATTACKS)
        self.attacks.setChecked(True)
        add(self.box.tools, self.nested, self.dots, self.attacks)
        self.across = Choice(tip="The feature across", name="Across")
        self.upwards = Choice(tip="The feature upwards", name="Upwards")
        swap = button("", self._swap, icon="swap-horizontal", look="flat", tip="Swap the axes")
        self._axes = panel(row((self.upwards, 1), swap, (self.across, 1), gap=4))
        self.caption, self._plots = remark(look="small"), stack(self.box, self.relation)
        add(self.body, (self._plots, 1), self.caption, self._axes)

        for check in (self.nested, self.dots, self.attacks):
            check.clicked.connect(self._repaint)
        for choice in (self.across, self.upwards):
            choice.chosen.connect(lambda: self._turn(self.across.value, self.upwards.value))
        self.box.chosen.connect(self._cell_chosen)
        self.box.spanned.connect(self._spanned)
        self.box.resized.connect(self._resized)

    @property
    def picking(self) -> bool:
        """The selection is still that of the cell that was clicked."""
        return self._picked == (self.session.selection.rules, self.session.selection.rows)

    def show_rules(self, context: RuleContext, rules: list[Rule]) -> None:
        """The first rule decides the axes, unless the user has chosen them since."""
        lead = next(iter(rules), None)
        features = context.moved or context.among_names(self.session.selection.feature)
        about = (context.wording, lead or features)
        same_schema = self._context is not None and self._context.wording is context.wording
        if not (self.picking and same_schema):
            self._picked = None
            self.box.point_at(None)
            if about != self._about:
                self._about, self._framing = about, Framing.of(context, lead, features)
        self._context, self._ids = context, tuple(rule.id for rule in rules)
        self._redraw()

    def _redraw(self) -> None:
        context, framing, selection = self._context, self._framing, self.session.selection
        if context is None or framing is None:
            return
        for choice, name in ((self.across, framing.x), (self.upwards, framing.y)):
            choice.offer({name: name for name in context.names}, name)
            choice.setMinimumContentsLength(6)
        if (lead := framing.lead) is not None and not isinstance(lead, Box):
            self.background.run(
                lambda _: relation_scene(context, lead, selection), self._draw_relation
            )
        else:
            room = self._room = self.box.room
            self.background.run(lambda _: box_scene(context, framing, selection, room), self._draw)

    def _resized(self) -> None:
        if self.box.isVisible() and self.box.room != self._room:
            self._redraw()

    def _draw_relation(self, found: RelationScene) -> None:
        self.relation.draw(found)
        self._plots.setCurrentWidget(self.relation)
        self._axes.hide()
        self.caption.say(found.caption, "muted")

    def _draw(self, found: BoxScene) -> None:
        self._plots.setCurrentWidget(self.box)
        self._axes.show()
        has_rows = found.context.table is not None
        self.nested.setVisible(has_rows)
        self.dots.setVisible(has_rows)
        self.attacks.setVisible(found.context.audit is not None)
        nested, dots = (has_rows and check.isChecked() for check in (self.nested, self.dots))
        self.box.draw(found, self._ids, nested, dots, self.attacks.isChecked())
        self.caption.say(found.slice_text or HINT, "accent" if found.slice_text else "muted")

    def _repaint(self) -> None:
        if self.box.scene is not None:
            self._draw(self.box.scene)

    def _swap(self) -> None:
        self._turn(self.upwards.value, self.across.value)

    def _turn(self, x: str, y: str) -> None:
        if (old := self._framing) is not None:
            if x == y:
                x, y = old.y, old.x
            self._framing = old.turned(x, y)
            self._redraw()

    def _cell_chosen(self, cell: Cell) -> None:
        if (shown := self.box.scene) is not None:
            ids = tuple(entry.rule.id for entry in shown.rules_at(cell))
            self._picked = (ids, shown.rows_at(cell))
            self.session.select(rules=ids, rows=self._picked[1])

    def _spanned(self, one: Cell, other: Cell) -> None:
        if self.box.scene is not None and (rule := self.box.scene.rule_over(one, other)):
            self.drawn.emit(rule)
