"""A relation or a formula as a picture: one side against the other, and the line between."""

from dataclasses import dataclass

import numpy as np

from domcon_app.common.wording import counted
from domcon_app.theory.expression import Expression, column
from domcon_app.theory.language import expression_text
from domcon_app.theory.rule import Formula, Relation
from domcon_app.views.rules.context import RuleContext
from domcon_app.views.rules.moves import attack_moves
from domcon_app.views.scales import Scale
from domcon_app.views.selection import Selection

MOST_DOTS = 1_500
LINE_POINTS = 200
LONGEST_TITLE = 40
# An axis turns logarithmic when nine rows in ten lie within this share of it.
CROWDED = 0.25


@dataclass(frozen=True, eq=False)
class RelationScene:
    """Points are [point, 2], already placed on the `scale`."""

    context: RuleContext
    enforced: bool
    heading: str
    titles: tuple[str, str]
    scale: Scale
    corners: np.ndarray
    line: np.ndarray
    forbidden: int
    """The side of the line that breaks the rule: 1 above it, -1 below, 0 for an equation."""
    caption: str
    kept: np.ndarray
    broken: np.ndarray
    attacked: np.ndarray
    projected: np.ndarray
    """For each attacked point; NaN where its projection failed."""
    example: np.ndarray


def relation_scene(
    context: RuleContext, rule: Relation | Formula, selection: Selection
) -> RelationScene:
    """A derived feature's recorded value goes upwards, and what its formula gives across."""
    schema, (up, other, sign) = context.schema, _sides(rule)
    across = other if other.features else column(up.features[0])
    titles = _title(across), _title(up)
    if rule.defines and other.features:
        titles = "by the formula", "as recorded"

    def points(records: np.ndarray) -> np.ndarray:
        places = np.column_stack([side.on(schema, records) for side in (across, up)])
        return np.where(rule.meets(schema, records)[:, None], places, np.nan)

    if context.table is None:
        rows = np.array([[f.low for f in schema.features], [f.high for f in schema.features]])
        extent, kept, broken = points(rows), np.empty((0, 2)), np.empty((0, 2))
        caption = "There is no table, so no rows are drawn."
    else:
        rows = context.table.rows
        meeting = np.flatnonzero(rule.meets(schema, rows))
        sample, exceptions = rows[_evenly(meeting)], context.breaking([rule])
        extent = kept = _finite(points(sample[~rule.broken(schema, sample)]))
        broken = _finite(points(rows[_evenly(exceptions)]))
        caption = f"Drawn: {len(kept):,} of {counted(len(meeting) - len(exceptions), 'row')}"
        if exceptions.size:
            caption += f", and {len(broken):,} of {counted(len(exceptions), 'exception')}"
    moves, example = attack_moves(context, [rule], selection), points(context.example_rows)
    attacked = points(moves.attacked[:MOST_DOTS])
    projected = points(moves.projected[:MOST_DOTS])
    projected[~moves.repaired[:MOST_DOTS]] = np.nan
    every = _finite(np.concatenate([extent, broken, attacked, projected, example]))
    every = every if len(every) else np.zeros((1, 2))
    scale = _scale(kept, every, min(schema[name].step for name in rule.features))
    low, high = scale.place(every.min(axis=0)), scale.place(every.max(axis=0))
    margin = 0.06 * np.where(high > low, high - low, 10)
    corners = np.array([low - margin, high + margin])
    xs = np.linspace(corners[0, 0], corners[1, 0], LINE_POINTS)
    level = xs if other.features else scale.place(other.on(schema, np.empty((len(xs), 0))))
    line = np.column_stack([xs, np.nan_to_num(level)])
    corners[0, 1] = min(corners[0, 1], line[:, 1].max() - margin[1])
    corners[1, 1] = max(corners[1, 1], line[:, 1].min() + margin[1])
    return RelationScene(
        context,
        rule in context.theory.enforced,
        f"{rule.defines} against its formula" if rule.defines else "Reject area",
        titles,
        scale,
        corners,
        line,
        sign,
        caption,
        *map(scale.place, (kept, broken, attacked, projected, example)),
    )


def _sides(rule: Relation | Formula) -> tuple[Expression, Expression, int]:
    """The side that goes upwards, the other, and what `forbidden` is."""
    if isinstance(rule, Relation):
        return (*rule.sides, int(rule.op != "="))
    if rule.defines and rule.definition:
        return column(rule.defines), rule.definition, 0
    sign = 0 if rule.op == "=" else 1 if rule.op in ("<", "<=") else -1
    return (rule.left, rule.right, sign) if rule.left.features else (rule.right, rule.left, -sign)


def _title(side: Expression) -> str:
    text = expression_text(side)
    return text if side.name or len(text) <= LONGEST_TITLE else f"the side with {side.features[0]}"


def _finite(points: np.ndarray) -> np.ndarray:
    return points[np.isfinite(points).all(axis=1)]


def _evenly(positions: np.ndarray) -> np.ndarray:
    return positions[:: len(positions) // MOST_DOTS + 1]


def _scale(kept: np.ndarray, every: np.ndarray, step: float) -> Scale:
    sizes = np.abs(kept[kept != 0])
    if not sizes.size or np.quantile(sizes, 0.9) > CROWDED * np.abs(every).max():
        return Scale()
    return Scale(max(step, float(np.quantile(sizes, 0.05))))
