"""The field's own figures, and the recipes as cards."""

from functools import partial

import numpy as np
from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtWidgets import QSizePolicy, QWidget

from domcon_app.adversary.recipes import Recipe
from domcon_app.common.wording import percent
from domcon_app.gui.kit.controls import Button, button
from domcon_app.gui.kit.layout import Card, add, clear, column, row, scrolled
from domcon_app.gui.kit.notices import Glyph, ShareBar
from domcon_app.gui.kit.text import Label, plain_tooltip, restyle
from domcon_app.study.audit import Audit
from domcon_app.views.examples.examples import Examples
from domcon_app.views.examples.groups import Grouping
from domcon_app.views.examples.recipes import RecipeCard, recipe_tone
from domcon_app.views.robustness.result import field_figures

DIRECTIONS = {1: "arrow-up-bold", -1: "arrow-down-bold", 0: "swap-horizontal-bold"}
SIZES = "A grey bar is the size of a change: its length on the map, as a share of the axis."


class RecipeTile(Button):
    def __init__(self, number: int, card: RecipeCard, broken: int) -> None:
        super().__init__()
        recipe, tone = card.recipe, recipe_tone(number)
        count, standing = int(recipe.works.sum()), recipe.among
        self.unseen = f"{percent(count / max(count, broken, 1))} of the broken rows{card.unseen}."
        self.remark = Label(look="small", tone="muted", wrap=True)
        title = Label(f"{number + 1}. Evades {count:,} of {standing:,}", "strong")
        lines = column(title, ShareBar(count / max(count, broken, 1), tone), gap=3, margin=9)
        for change in card.changes:
            text = Label(change.text, wrap=True)
            text.setMinimumWidth(1)
            size = [ShareBar(change.size, "muted", 28)] * bool(change.direction)
            add(
                lines, row(Glyph(DIRECTIONS[change.direction], "text", 14), (text, 1), *size, gap=4)
            )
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
        self._shown: object = None
        self._figures, self._cards = column(gap=2), column(gap=6)
        self._summary = Card("", self._figures)
        self.about = Label(look="small", tone="muted", wrap=True)
        fix = button("What should I fix?", self.remedies_asked.emit, icon="wrench-outline")
        heading = column(Label("Recipes", "heading", tip="Recipe"), self.about, gap=0)
        self.setLayout(
            column(self._summary, heading, (scrolled(column(self._cards, None)), 1), fix, gap=6)
        )
        self.setMinimumWidth(200)

    def draw(self, audit: Audit | None, examples: Examples | None, working: bool) -> None:
        recipes = examples.recipes if examples else ()
        self.about.setText(_about(audit, recipes, working) if examples else "")
        self._summary.setVisible(audit is not None)
        if (shown := (audit, [recipe.text for recipe in recipes])) == self._shown:
            return
        self._shown, self.figures = shown, field_figures(audit) if audit else []
        clear(self._figures)
        clear(self._cards)
        for title, figure, term in self.figures:
            name = Label(title, tone="muted", tip=term)
            add(self._figures, row(name, None, Label(figure, "strong", tip=term), gap=4))
        self.tiles = [
            RecipeTile(at, RecipeCard.of(audit.arena, one), int(audit.best[0].sum()))
            for at, one in enumerate(recipes)
            if audit
        ]
        for number, tile in enumerate(self.tiles):
            tile.clicked.connect(partial(self._clicked, number))
            self._cards.addWidget(tile)

    def follow(
        self, examples: Examples, grouping: Grouping, codes: np.ndarray, among: np.ndarray
    ) -> None:
        """Say how each recipe does on the rows `among`, and on which group it works most."""
        for number, (tile, recipe) in enumerate(zip(self.tiles, examples.recipes, strict=True)):
            tile.setChecked(number == examples.recipe)
            remarks, counts = [tile.unseen], np.bincount(codes[recipe.works], minlength=1)
            if len(np.unique(codes)) > 1 and counts.any():
                remarks.append(f"Most often {grouping.names[counts.argmax()]}.")
            if not among.all() and examples.recipe is None:
                remarks.append(f"{(recipe.works & among).sum():,} among those listed.")
            tile.remark.setText(" ".join(filter(None, remarks)))

    def mark(self, examples: Examples, position: int | None) -> None:
        """Ring the recipes that work on this row."""
        for tile, recipe in zip(self.tiles, examples.recipes, strict=True):
            restyle(tile, works=position is not None and bool(recipe.works[position]))

    def _clicked(self, number: int) -> None:
        self.chosen.emit(number if self.tiles[number].isChecked() else None)


def _about(audit: Audit | None, recipes: tuple[Recipe, ...], working: bool) -> str:
    if audit is None:
        return "Recipes belong to an audit, not to a comparison."
    broken = audit.best[0]
    if recipes:
        covered = np.any([recipe.works for recipe in recipes], axis=0) & broken
        return (
            f"Of {audit.correct.sum():,} rows that need an attack, {broken.sum():,} are broken, and"
            f" these evade {covered.sum():,}. Unseen rows had no part in choosing them."
        )
    if not broken.any():
        return "No row was broken, so there is no recipe."
    return "They come last in an audit." if working else "No few changes work on several rows."
