"""Rows divided by their class or by a set-aside column: to colour, filter and count them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from domcon_app.common.wording import MISSING, clipped
from domcon_app.data.dataset import Dataset
from domcon_app.data.frames import set_aside_names
from domcon_app.views.columns import ViewColumn, count_column, share_column
from domcon_app.views.examples.examples import Examples
from domcon_app.views.examples.row_status import RowStatus

MOST_GROUPS, SAMPLE = 50, 20_000
OTHERS = "(others)"
# Positions in the theme's series, in an order that keeps the first apart from the recipes'.
GROUP_TONES = (0, 1, 4, 3, 5, 2, 6, 7)


def class_tone(position: int) -> int:
    """Past the last colour, classes share it."""
    return GROUP_TONES[min(position, len(GROUP_TONES) - 1)]


def group_options(examples: Examples) -> dict[str | None, str]:
    names = set_aside_names(examples.attacked)
    return {None: "By class", **{name: f"By {clipped(name, 30)}" for name in names}}


@dataclass(frozen=True)
class Grouping:
    column: str | None
    """A set-aside column; None for the class."""
    names: tuple[str, ...]
    """The commonest first. A column has a last one for all its rarer values."""

    @classmethod
    def of(cls, examples: Examples, column: str | None) -> "Grouping":
        if column is None:
            return cls(None, examples.class_titles)
        train = examples.arena.train
        texts = [_texts(one, column, len(one) // SAMPLE + 1) for one in (examples.attacked, train)]
        own, real = (one.value_counts(normalize=True) for one in texts)
        commonest = own.add(real, fill_value=0).nlargest(MOST_GROUPS + 1).index
        # The first two classes lend their colours to the values that are commonest in them.
        labels = np.asarray(train.labels)[:: len(train) // SAMPLE + 1]
        leading = (name for label in (0, 1) for name in texts[1][labels == label].mode().head(1))
        names = list(dict.fromkeys([*leading, *commonest]))
        return cls(column, (*names[:MOST_GROUPS], OTHERS))

    def codes(self, data: Dataset) -> np.ndarray:
        """[row]: its group's position in `names`."""
        if self.column is None:
            return np.asarray(data.labels)
        codes = pd.Index(self.names).get_indexer(pd.Index(_texts(data, self.column)))
        return np.where(codes < 0, len(self.names) - 1, codes)

    def options(self, codes: np.ndarray) -> dict[int | None, str]:
        every = "Every class" if self.column is None else "Every value"
        return {None: every, **{int(at): clipped(self.names[at], 40) for at in np.unique(codes)}}

    def tones(self) -> np.ndarray:
        return np.array([class_tone(at) for at in range(len(self.names))])

    def legend(self) -> list[tuple[str, int]]:
        names = [clipped(name, 20) for name in self.names[: -1 if self.column else None]]
        if len(names) > len(GROUP_TONES):
            names[len(GROUP_TONES) - 1 :] = [OTHERS]
        return list(zip(names, GROUP_TONES, strict=False))


def _texts(data: Dataset, column: str, every: int = 1) -> pd.Series:
    assert data.ignored is not None
    cells = data.ignored[column].iloc[::every].astype(object)
    return cells.where(cells.notna() & (cells != ""), MISSING).astype(str)


def group_columns(
    examples: Examples, grouping: Grouping, codes: np.ndarray, among: np.ndarray
) -> tuple[list[ViewColumn], Sequence[int]]:
    """A line for each group of the rows `among`, and the groups: the most broken first."""
    size, broken = len(grouping.names), examples.tried.succeeded & among
    rows, lost = np.bincount(codes, among, size), np.bincount(codes, broken, size)
    wrong = np.bincount(codes, among & (examples.tried.status == RowStatus.WRONG), size)
    order = [int(at) for at in np.argsort(-lost, kind="stable") if rows[at]]

    def main_recipe(group: int) -> str:
        counts = [(one.works & among & (codes == group)).sum() for one in examples.recipes]
        return f"No. {np.argmax(counts) + 1} ({max(counts):,})" if any(counts) else ""

    standing, names = (rows - wrong)[order], [grouping.names[at] for at in order]
    recipes = [main_recipe(at) for at in order]
    return [
        ViewColumn(grouping.column or "Class", names, stretch=True, wrap=True),
        count_column("Rows", rows[order], tip="The rows attacked"),
        share_column("No attack", standing / rows[order], tip="The share that needs an attack"),
        share_column("Robust", (standing - lost[order]) / rows[order], tip="Robust accuracy"),
        count_column("Broken", lost[order], tip="A valid record fools the model"),
        ViewColumn("Recipe", recipes, tip="The recipe that works on most of them"),
    ], order
