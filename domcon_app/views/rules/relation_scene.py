"""A relation as a picture: one side of it against the other, and the line between."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from domcon_app.data.schema import number_text
from domcon_app.theory.rule import Relation, Term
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
    up = [term for term in rule.terms if term.coefficient > 0]
    if len(up) in (0, len(rule.terms)):
        up = list(rule.terms[-1:])
    across = [term for term in rule.terms if term not in up]
    sign = float(np.sign(up[0].coefficient))
    slope = -sign * float(np.sign(across[0].coefficient)) if across else 0.0
    across = across or [Term(up[0].features[:1])]

    def points(records: np.ndarray) -> np.ndarray:
        sums = (
            Relation(tuple(Term(t.features, abs(t.coefficient)) for t in terms), "<=")
            for terms in (across, up)
        )
        return np.column_stack([one.residual(schema, records) for one in sums])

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
    line = np.column_stack([xs, scale.place(slope * scale.value(xs) + sign * rule.constant)])
    corners[0, 1] = min(corners[0, 1], line[:, 1].max() - margin[1])
    corners[1, 1] = max(corners[1, 1], line[:, 1].min() + margin[1])
    return RelationScene(
        (_title(across), _title(up)),
        scale,
        corners,
        line,
        (1, -1) if rule.op == "=" else (int(sign),),
        *map(scale.place, (kept, broken, attacked, projected, example)),
    )


def _scale(kept: np.ndarray, every: np.ndarray, step: float) -> Scale:
    sizes = np.abs(kept[kept != 0])
    if not sizes.size or np.quantile(sizes, 0.9) > CROWDED * np.abs(every).max():
        return Scale()
    return Scale(max(step, float(np.quantile(sizes, 0.05))))


def _title(terms: Sequence[Term]) -> str:
    return " + ".join(
        " × ".join([number_text(abs(t.coefficient))] * (abs(t.coefficient) != 1) + [*t.features])
        for t in terms
    )
