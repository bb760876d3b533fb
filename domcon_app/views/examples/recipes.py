"""Recipes as their cards show them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.recipes import Recipe, Step, applied
from domcon_app.common.wording import percent
from domcon_app.study.audit import Audit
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
    share: float
    """Of the broken rows, those that it works on."""
    changes: tuple[ChangeLine, ...]

    @classmethod
    def of(cls, audit: Audit, recipe: Recipe) -> "RecipeCard":
        own = audit.arena.take(np.flatnonzero(recipe.works))
        records = applied(own, recipe.changes)
        share = len(own) / max(len(own), int(audit.best[0].sum()), 1)
        return cls(recipe, share, tuple(_line(own, records, step) for step in recipe.changes))

    def remark(self, names: tuple[str, ...], codes: np.ndarray, listed: np.ndarray | None) -> str:
        """`codes` puts each row in one of the groups `names`. `listed` is None if all rows are."""
        recipe, text = self.recipe, f"{percent(self.share)} of the broken rows"
        if recipe.unseen_rows:
            text += f"; {recipe.unseen_works:,} of {recipe.unseen_rows:,} unseen ones"
        if recipe.works.any() and np.ptp(codes):
            text += f". Most often {names[np.bincount(codes[recipe.works]).argmax()]}"
        if listed is not None:
            text += f". {(recipe.works & listed).sum():,} among those listed"
        return f"{text}."


def recipes_text(audit: Audit | None, working: bool) -> str:
    """What stands above the cards. `working` says that a job is still running."""
    if audit is None:
        return "Recipes belong to an audit, not to a comparison."
    broken = audit.best[0]
    if audit.recipes:
        covered = np.any([recipe.works for recipe in audit.recipes], axis=0) & broken
        return (
            f"Of {audit.correct.sum():,} rows that need an attack, {broken.sum():,} are broken, and"
            f" these evade {covered.sum():,}. Unseen rows had no part in choosing them."
        )
    if not broken.any():
        return "No row was broken, so there is no recipe."
    return "They come last in an audit." if working else "No few changes work on several rows."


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
