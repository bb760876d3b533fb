"""A relation as a picture: one side of it against the other, and the line between."""

from dataclasses import dataclass

import numpy as np

from domcon_app.theory.expression import column
from domcon_app.theory.language import expression_text
from domcon_app.theory.rule import Relation
from domcon_app.views.rules.context import RuleContext
from domcon_app.views.rules.moves import attack_moves
from domcon_app.views.scales import Scale
from domcon_app.views.selection import Selection

MOST_DOTS = 1_500
LINE_POINTS = 200
# An axis turns logarithmic when nine rows in ten lie within this share of it.
CROWDED = 0.25


@dataclass(frozen=True, eq=False)
class RelationScene:
    """Points are [point, 2], already placed on the `scale`."""

    titles: tuple[str, str]
    scale: Scale
    corners: np.ndarray
    line: np.ndarray
    forbidden: tuple[int, ...]
    """The sides of the line that break the rule: 1 above it, -1 below."""
    kept: np.ndarray
    broken: np.ndarray
    attacked: np.ndarray
    projected: np.ndarray
    """For each attacked point; NaN where its projection failed."""
    example: np.ndarray


def relation_scene(context: RuleContext, rule: Relation, selection: Selection) -> RelationScene:
    schema = context.schema
    up, across = rule.sides
    if not (slope := bool(across.features)):
        across = column(up.features[0])

    def points(records: np.ndarray) -> np.ndarray:
        return np.column_stack([side.on(schema, records) for side in (across, up)])

    if context.table is None:
        rows = np.array([[f.low for f in schema.features], [f.high for f in schema.features]])
        extent, kept, broken = points(rows), np.empty((0, 2)), np.empty((0, 2))
    else:
        rows = context.table.rows
        sample = rows[:: len(rows) // MOST_DOTS + 1]
        kept = points(sample[~rule.broken(schema, sample)])
        broken = points(rows[context.breaking([rule])[:MOST_DOTS]])
        extent = kept = kept[np.isfinite(kept).all(axis=1)]
    moves, example = attack_moves(context, [rule], selection), points(context.path)
    attacked = points(moves.attacked[:MOST_DOTS])
    projected = np.where(
        moves.repaired[:MOST_DOTS, None], points(moves.projected[:MOST_DOTS]), np.nan
    )
    every = np.concatenate([extent, broken, attacked, projected, example])
    every = every[np.isfinite(every).all(axis=1)]
    every = every if len(every) else np.zeros((1, 2))
    scale = _scale(kept, every, min(schema[name].step for name in rule.features))
    low, high = scale.place(every.min(axis=0)), scale.place(every.max(axis=0))
    margin = 0.06 * np.where(high > low, high - low, 10)
    corners = np.array([low - margin, high + margin])
    xs = np.linspace(corners[0, 0], corners[1, 0], LINE_POINTS)
    line = np.column_stack([xs, xs if slope else np.full_like(xs, scale.place(rule.constant))])
    corners[0, 1] = min(corners[0, 1], line[:, 1].max() - margin[1])
    corners[1, 1] = max(corners[1, 1], line[:, 1].min() + margin[1])
    return RelationScene(
        (expression_text(across), expression_text(up)),
        scale,
        corners,
        line,
        (1, -1) if rule.op == "=" else (1,),
        *map(scale.place, (kept, broken, attacked, projected, example)),
    )


def _scale(kept: np.ndarray, every: np.ndarray, step: float) -> Scale:
    sizes = np.abs(kept[kept != 0])
    if not sizes.size or np.quantile(sizes, 0.9) > CROWDED * np.abs(every).max():
        return Scale()
    return Scale(max(step, float(np.quantile(sizes, 0.05))))
