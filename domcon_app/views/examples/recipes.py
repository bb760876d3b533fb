"""Recipes as their cards show them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.recipes import Recipe, Step, applied
from domcon_app.views.examples.map_axes import feature_axis

# Positions in the theme's series, in an order that keeps the first apart from the classes'.
RECIPE_TONES = (6, 2, 3, 4, 5)


def recipe_tone(number: int) -> str | int:
    """Its colour on its card and on the map; -1 is no recipe."""
    return "muted" if number < 0 else RECIPE_TONES[number % len(RECIPE_TONES)]


class ChangeLine(NamedTuple):
    text: str
    direction: int
    """1 for up, -1 for down, 0 for neither."""
    size: float
    """In the median row that it works on: its length on the map, as a share of the axis."""


@dataclass(frozen=True, eq=False)
class RecipeCard:
    recipe: Recipe
    changes: tuple[ChangeLine, ...]

    @classmethod
    def of(cls, arena: Arena, recipe: Recipe) -> "RecipeCard":
        own = arena.take(np.flatnonzero(recipe.works))
        records = applied(own, recipe.changes)
        return cls(recipe, tuple(_line(own, records, step) for step in recipe.changes))

    @property
    def unseen(self) -> str:
        recipe = self.recipe
        return f"; {recipe.unseen_works:,} of {recipe.unseen_rows:,} unseen ones" * bool(
            recipe.unseen_rows
        )


def _line(arena: Arena, records: np.ndarray, step: Step) -> ChangeLine:
    at, text = arena.schema.index(step.feature), step.text[0].upper() + step.text[1:]
    before, after = arena.rows[:, at], records[:, at]
    known = ~np.isnan(before + after)
    if arena.schema.features[at].categorical or not known.any():
        return ChangeLine(text, 0, 0.0)
    real = arena.train.rows[:: len(arena.train) // 20_000 + 1, at]
    axis = feature_axis(arena.schema.features[at], at, np.append(real, after))
    way = np.median((axis.place(records) - axis.place(arena.rows))[known])
    return ChangeLine(text, int(np.sign(way)), float(abs(way)) / (axis.high - axis.low))
