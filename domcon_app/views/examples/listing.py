"""The list of examples: what narrows it, its columns, and its successes as a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from domcon_app.adversary.imperceptibility import FIGURES, Figure
from domcon_app.common.wording import clipped, counted, listed
from domcon_app.data.frames import to_export
from domcon_app.formats.columns import with_columns
from domcon_app.theory.language.wording import sentence
from domcon_app.theory.reach import changed
from domcon_app.views.columns import ViewColumn, number_column, row_number_column
from domcon_app.views.examples.examples import Examples
from domcon_app.views.examples.row_status import STATUS_WORDS, RowStatus
from domcon_app.views.scales import short_number
from domcon_app.views.selection import Selection
from domcon_app.views.titles import attack_title, figure_text

MOST_NAMES = 8


@dataclass(frozen=True, eq=False)
class Narrowing:
    """The rows that a selection made elsewhere speaks of."""

    mask: np.ndarray
    text: str = ""


def rules_asked(before: Selection, now: Selection, earlier: tuple[str, ...]) -> tuple[str, ...]:
    """The rules whose blocked attacks the user wants to see, once the selection has changed.

    An example selects its broken rules too, and those must not narrow the list that it is in.
    """
    if now.rules != before.rules:
        return now.rules if now.example in (None, before.example) else ()
    moved_on = now.rows != before.rows or (not now.rules and now.example is None)
    return () if moved_on else earlier


def narrowing(examples: Examples, selection: Selection, rules: tuple[str, ...]) -> Narrowing:
    """Rules decide, else rows, else a feature."""
    attacked, rows, feature = examples.attacked, selection.rows, selection.feature
    mask, everything = rows.mask(attacked), np.ones(len(attacked), dtype=bool)
    if rules:
        named = [rule for rule in examples.arena.grid.rules if rule.id == rules[0]]
        what = counted(len(rules), "selected rule")
        if len(rules) == 1 and named:
            what = f"“{clipped(sentence(named[0], attacked.schema), 120)}”"
        # Most rules block nothing, and a review leaves one selected.
        if not (examples.blocked | mask).any():
            return Narrowing(everything, f"No attack was blocked by {what}: all rows shown")
        if more := (mask & ~examples.blocked).sum():
            what += f", and {counted(more, 'selected row')}"
        return Narrowing(examples.blocked | mask, f"Only attacks blocked by {what}")
    if rows:
        among = "" if mask.sum() == len(rows) else f"{mask.sum():,} attacked among "
        about = rows.about or "selected"
        return Narrowing(mask, f"Only the {among}{counted(len(rows), 'row')} {about}")
    if feature is not None and feature in attacked.schema:
        at = attacked.schema.index(feature)
        moved = changed(attacked.rows[:, at], examples.tried.records[:, at])
        moved |= changed(attacked.rows[:, at], examples.tried.repaired[:, at])
        return Narrowing(moved, f"Only records that change {feature}")
    return Narrowing(everything)


def status_counts(examples: Examples, among: np.ndarray) -> dict[RowStatus, int]:
    counts = np.bincount(examples.tried.status[among], minlength=len(RowStatus))
    return {status: int(counts[status]) for status in RowStatus if counts[status]}


def status_options(
    counts: dict[RowStatus, int], kept: RowStatus | None
) -> dict[RowStatus | None, str]:
    """`kept` stays on offer though no row has it, so that a filter never lifts by itself."""
    offered = [status for status in RowStatus if status in counts or status == kept]
    texts = ((one, f"{STATUS_WORDS[one].title} ({counts.get(one, 0):,})") for one in offered)
    return dict([(None, "Every status"), *texts])


def in_order(examples: Examples, among: np.ndarray, status: RowStatus | None) -> np.ndarray:
    """The positions to show: the worst status first, then by recipe and the smallest change."""
    statuses, figures = examples.tried.status, examples.figures
    recipes = np.where(examples.recipe_numbers < 0, np.inf, examples.recipe_numbers)
    order = np.lexsort((figures["l2"], figures["sparsity"], recipes, statuses))
    return order[(among if status is None else among & (statuses == status))[order]]


def row_figure_text(figure: Figure, value: float) -> str:
    if np.isnan(value):
        return ""
    if figure.flag:
        return "yes" if value else "no"
    return f"{value:.0f}" if figure.name == "sparsity" else figure_text(figure, value)


def example_columns(examples: Examples) -> list[ViewColumn]:
    attacked, tried, labels = examples.attacked, examples.tried, examples.arena.labels
    classes, answers = examples.class_titles, examples.answers
    names, attack_codes = np.unique(tried.attack.astype(str), return_inverse=True)
    untouched = examples.figures["sparsity"] == 0
    features, recipes = np.array(attacked.schema.names), examples.recipe_numbers
    moved = examples.moved

    def figure_column(figure: Figure) -> ViewColumn:
        values = np.where(untouched, np.nan, examples.figures[figure.name])
        text = partial(row_figure_text, figure)
        return number_column(figure.title, values, text, tip=figure.explanation)

    columns = [
        row_number_column(attacked),
        ViewColumn(
            "Status",
            tried.status,
            lambda row: STATUS_WORDS[tried.status[row]].title,
            tone=lambda row: STATUS_WORDS[tried.status[row]].tone,
            icon=lambda row: STATUS_WORDS[tried.status[row]].icon,
            cell_tip=lambda row: STATUS_WORDS[tried.status[row]].explanation,
            left=True,
            width=124,
            wrap=True,
        ),
        ViewColumn(
            "What changed",
            moved.sum(axis=1),
            lambda row: listed(features[moved[row]].tolist(), 3),
            "The features that the attack changed, without those that followed",
            cell_tip=lambda row: listed(features[moved[row]].tolist(), MOST_NAMES),
            left=True,
            width=150,
            wrap=True,
        ),
        ViewColumn("Class", labels, lambda row: classes[labels[row]], "The true class", left=True),
        ViewColumn(
            "Model says",
            answers,
            lambda row: classes[answers[row]],
            "The model’s answer to the record",
            tone=lambda row: "muted" if answers[row] == labels[row] else None,
            left=True,
        ),
        number_column("Cost", examples.costs, short_number, tip="Cost"),
        *map(figure_column, FIGURES),
    ]
    if examples.recipes:
        numbers = np.where(recipes < 0, np.nan, recipes + 1)
        columns.insert(2, ViewColumn("Recipe", numbers, tip="The first recipe that works on it"))
    if len(names) > 1:
        made_by = ViewColumn(
            "Attack", attack_codes, lambda row: attack_title(tried.attack[row]), "Attack", left=True
        )
        columns.append(made_by)
    return columns


def successes(examples: Examples, keys: np.ndarray) -> np.ndarray:
    """Of the rows with these keys, the positions of those that a valid record broke."""
    valid = examples.tried.succeeded & (examples.tried.status != RowStatus.BROKEN_REJECTED)
    return np.flatnonzero(valid & np.isin(examples.keys, keys))


def success_table(examples: Examples, positions: np.ndarray, keep: Sequence[str]) -> pd.DataFrame:
    """Their valid records in the data's own units. Set-aside columns stay out, but for `keep`."""
    rows, tried = examples.attacked.take(positions), examples.tried
    frame = to_export(rows, tried.repaired[positions], keep)
    return with_columns(frame, source_row=rows.source_rows, attack=tried.attack[positions])
