"""The field's own figures, and the recipes as cards."""

from functools import partial

import numpy as np
from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QSizePolicy, QWidget

from domcon_app.gui.kit.controls import Button, button
from domcon_app.gui.kit.layout import Card, add, clear, column, row, scrolled
from domcon_app.gui.kit.notices import Glyph, ShareBar
from domcon_app.gui.kit.text import Label, plain_tooltip, remark, restyle
from domcon_app.study.audit import Audit
from domcon_app.views.examples.examples import Examples
from domcon_app.views.examples.groups import Grouping
from domcon_app.views.examples.recipes import RecipeCard, recipe_tone, recipes_text
from domcon_app.views.robustness.result import field_figures

DIRECTIONS = {1: "arrow-up-bold", -1: "arrow-down-bold", 0: "swap-horizontal-bold"}
SIZES = "A grey bar is the size of a change: its length on the map, as a share of the axis."


class RecipeTile(Button):
    def __init__(self, number: int, card: RecipeCard) -> None:
        super().__init__()
        self.card, self.remark, recipe = card, remark(look="small"), card.recipe
        title = Label(f"{number + 1}. Evades {recipe.works.sum():,} of {recipe.among:,}", "strong")
        lines = column(title, ShareBar(card.share, recipe_tone(number)), gap=3, margin=9)
        for change in card.changes:
            arrow = Glyph(DIRECTIONS[change.direction], "text", 14)
            text = Label(change.text, wrap=True, shrinks=True)
            size = [ShareBar(change.size, "muted", 28)] * bool(change.direction)
            add(lines, row(arrow, (text, 1), *size, gap=4))
        self.setLayout(add(lines, self.remark))
        self.setCheckable(True)
        self.setAccessibleName(f"Recipe {number + 1}")
        self.setToolTip(plain_tooltip(f"{recipe.text}. {recipe.unseen_text} {SIZES}"))
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)
        self._lines = lines

    def sizeHint(self) -> QSize:
        return self._lines.minimumSize()


class RecipesPane(QWidget):
    chosen = Signal(object)
    """A recipe's position, or None."""
    remedies_asked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.tiles: list[RecipeTile] = []
        self.figures: list[tuple[str, str, str]] = []
        self._audit: Audit | None = None
        self._figures, self._cards = column(gap=2), column(gap=6)
        self._summary = Card("", self._figures)
        self.about = remark(look="small")
        fix = button("What should I fix?", self.remedies_asked.emit, icon="wrench-outline")
        heading = column(Label("Recipes", "heading", tip="Recipe"), self.about, gap=0)
        self.setLayout(
            column(self._summary, heading, (scrolled(column(self._cards, None)), 1), fix, gap=6)
        )
        self.setMinimumWidth(200)

    def draw(self, examples: Examples | None, working: bool) -> None:
        audit = examples.audit if examples else None
        self.about.setText(recipes_text(audit, working) if examples else "")
        self._summary.setVisible(audit is not None)
        if audit is self._audit:
            return
        self._audit, self.figures = audit, field_figures(audit) if audit else []
        clear(self._figures)
        clear(self._cards)
        for title, figure, term in self.figures:
            name = Label(title, tone="muted", tip=term)
            add(self._figures, row(name, None, Label(figure, "strong", tip=term), gap=4))
        cards = [RecipeCard.of(audit, one) for one in audit.recipes] if audit else []
        self.tiles = [RecipeTile(number, card) for number, card in enumerate(cards)]
        for number, tile in enumerate(self.tiles):
            tile.clicked.connect(partial(self._clicked, number))
            self._cards.addWidget(tile)

    def follow(
        self, examples: Examples, grouping: Grouping, codes: np.ndarray, among: np.ndarray
    ) -> None:
        """Say how each recipe does on the rows `among`, and on which group it works most."""
        listed = among if examples.recipe is None and not among.all() else None
        for number, tile in enumerate(self.tiles):
            tile.setChecked(number == examples.recipe)
            tile.remark.setText(tile.card.remark(grouping.names, codes, listed))

    def mark(self, position: int | None) -> None:
        """Ring the recipes that work on this row."""
        for tile in self.tiles:
            restyle(tile, works=position is not None and bool(tile.card.recipe.works[position]))

    def _clicked(self, number: int) -> None:
        self.chosen.emit(number if self.tiles[number].isChecked() else None)
