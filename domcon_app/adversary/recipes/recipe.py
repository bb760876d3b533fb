"""A recipe, its wording, and the records that it makes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.common.wording import counted, listed
from domcon_app.data.schema import Schema
from domcon_app.theory.language import name_text, value_text


@dataclass(frozen=True)
class Step:
    """One change to one feature. A changed number is rounded as its column is."""

    feature: str
    kind: Literal["add", "times", "set"]
    value: float | str | None
    """An amount or a factor; or what is set: a number, a category, or None for a blank."""

    @property
    def text(self) -> str:
        name, value = name_text(self.feature), self.value
        if value is None:
            return f"leave {name} blank"
        if isinstance(value, str):
            return f"set {name} to {value_text(value)}"
        if self.kind == "set":
            return f"set {name} to {_with_commas(value)}"
        if self.kind == "add":
            amount = _with_commas(abs(value))
            return f"add {amount} to {name}" if value > 0 else f"take {amount} from {name}"
        if value >= 2 or value <= 0:
            return f"multiply {name} by {_with_commas(value)}"
        return f"{'raise' if value > 1 else 'cut'} {name} by {abs(value - 1) * 100:.6g}%"

    def on(self, schema: Schema, rows: np.ndarray) -> np.ndarray:
        """[row]: the feature's cells after the change. A gap stays a gap unless it is set."""
        feature, cells = schema[self.feature], rows[:, schema.index(self.feature)]
        if self.value is None:
            return np.where(np.isnan(cells), cells, np.nan)
        if isinstance(self.value, str):
            return np.full(len(rows), float(feature.values.index(self.value)))
        if self.kind == "set":
            return np.full(len(rows), self.value)
        changed = cells + self.value if self.kind == "add" else cells * self.value
        return np.where(np.isnan(cells), cells, np.round(changed, feature.decimals) + 0.0)


@dataclass(frozen=True, eq=False)
class Recipe:
    changes: tuple[Step, ...]
    works: np.ndarray
    """[attacked row]: it stood, and the recipe as worded gives a record that the judge accepts."""
    among: int
    """The rows that stood, in the classes that it works on."""
    unseen_rows: int
    """The broken rows that played no part in choosing any recipe."""
    unseen_works: int
    """Those of them that it works on."""
    unseen_covered: int
    """Those of them that it or an earlier recipe works on."""

    @property
    def text(self) -> str:
        text = listed([step.text for step in self.changes], None)
        return text[0].upper() + text[1:]

    @property
    def reach_text(self) -> str:
        return f"evades {int(self.works.sum()):,} of {counted(self.among, 'row')}"

    @property
    def unseen_text(self) -> str:
        if not self.unseen_rows:
            return "There were too few broken rows to keep some out of the choice."
        rows = counted(self.unseen_rows, "broken row")
        return f"It works on {self.unseen_works:,} of the {rows} not used to choose it."

    def summary(self, source_rows: np.ndarray) -> dict[str, Any]:
        """Its entry in `results.json`."""
        return {
            "text": self.text,
            "changes": [{"feature": step.feature, step.kind: step.value} for step in self.changes],
            "rows": source_rows[self.works].tolist(),
            "among": self.among,
            "unseen": {
                "rows": self.unseen_rows,
                "works": self.unseen_works,
                "covered": self.unseen_covered,
            },
        }


def applied(arena: Arena, changes: Sequence[Step]) -> np.ndarray:
    """Each row with the changes as they are worded and derived features following. Nothing is
    clipped or repaired, so a record may be one that the judge refuses."""
    records = arena.rows.copy()
    for step in changes:
        records[:, arena.schema.index(step.feature)] = step.on(arena.schema, arena.rows)
    return arena.reach.follow(records)


def first_recipes(recipes: Sequence[Recipe], rows: int) -> np.ndarray:
    """[row]: the position of the first recipe that works on it, or -1."""
    first = np.full(rows, -1)
    for number, recipe in reversed(list(enumerate(recipes))):
        first[recipe.works] = number
    return first


def recipe_finds(arena: Arena, recipes: Sequence[Recipe]) -> tuple[np.ndarray, np.ndarray]:
    """The rows that some recipe works on, and for each the record that the first one makes."""
    first, records = first_recipes(recipes, len(arena)), arena.rows.copy()
    for number, recipe in enumerate(recipes):
        records[first == number] = applied(arena.take(first == number), recipe.changes)
    return first >= 0, records


def _with_commas(number: float) -> str:
    if abs(number) < 1000:
        return np.format_float_positional(number, trim="-")
    return f"{number:,}".removesuffix(".0")
