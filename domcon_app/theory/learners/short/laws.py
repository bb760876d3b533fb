"""Laws over two features: a plain fact about one that settles a plain fact about the other.

A plain fact has no number that was fitted to the rows: a category, zero, more than zero, or
missing.
"""

from typing import NamedTuple

import numpy as np

from domcon_app.data.bins import single_valued
from domcon_app.data.dataset import Dataset
from domcon_app.data.schema import Schema
from domcon_app.theory.groups import ordered_pair
from domcon_app.theory.learners.grades import GradeReason, law_evidence
from domcon_app.theory.learners.short.boxes import BoxSearch
from domcon_app.theory.learners.short.candidate import Candidate, RuleChoice
from domcon_app.theory.learners.short.counts import Side, flags_of
from domcon_app.theory.learners.short.shapes import SideShapes
from domcon_app.theory.learners.tuning import TUNING
from domcon_app.theory.rule import Relation


class _Fact(NamedTuple):
    side: Side
    has_plain_opposite: bool
    """Its opposite is one plain fact too, and not a list of categories."""


def plain_laws(search: BoxSearch) -> list[Candidate]:
    """Empty boxes of two plain facts that chance would fill even within each class and each
    part of the file. The tightest come first, so any that follows from others comes after them.
    """
    counts = search.counts
    facts = [fact for position, own in enumerate(search.shapes) for fact in _facts(position, own)]
    if not facts:
        return []
    cells = np.zeros((len(facts), len(counts.totals)), dtype=np.float32)
    for own, (side, _) in zip(cells, facts, strict=True):
        own[counts.spans[side[0]]] = flags_of(side)
    positions = np.array([fact.side[0] for fact in facts])
    has_plain_opposite = np.array([fact.has_plain_opposite for fact in facts])
    sizes, parts = cells @ counts.totals, counts.by_stratum @ cells.T
    rows = counts.by_stratum[:, counts.spans[0]].sum(axis=1, keepdims=True).clip(1)
    expected = parts.T @ (parts / rows)
    factors = np.where(has_plain_opposite | has_plain_opposite[:, None], 1, TUNING.exclusion_factor)
    needed = factors * law_evidence(counts.rows)
    # A rare flag cannot gather much evidence, so it needs less. A rare category does not: among
    # many categories, some always miss another fact by chance.
    flags = np.array([_is_flag(shapes) for shapes in search.shapes])[positions]
    between_flags = flags & flags[:, None] & (2 * expected >= np.minimum(sizes, sizes[:, None]))
    needed[between_flags & (counts.rows >= TUNING.small_rows * 2)] = TUNING.flag_evidence
    empty = (cells @ counts.pairs @ cells.T == 0) & (positions[:, None] < positions)
    first, second = np.nonzero(empty & (expected >= needed))
    order = np.lexsort((-expected[first, second], -sizes[first] - sizes[second]))
    return [
        Candidate((facts[a].side, facts[b].side), 0, 0.0, float(expected[a, b]))
        for a, b in zip(first[order].tolist(), second[order].tolist(), strict=True)
    ]


def relation_reason(candidate: Candidate, data: Dataset, strata: np.ndarray) -> GradeReason:
    """A law if its limit is firm, and shuffling any column within each stratum often breaks it."""
    relation = candidate.form
    assert isinstance(relation, Relation)
    risky = candidate.risk > min(TUNING.firm_risk, TUNING.law_risk * len(data))
    if risky and not _ends_abruptly(relation.residual(data.schema, data.rows)):
        return GradeReason.TAIL
    if relation.constant not in TUNING.law_constants or relation.tolerance >= 1:
        return GradeReason.FITTED
    schema, rows = data.schema.narrowed(data.rows[: TUNING.graded_rows], relation.features)
    rows = rows[np.argsort(strata[: len(rows)], kind="stable")]
    for position in range(len(schema)):
        moved = rows.copy(order="F")
        moved[:, position] = np.roll(rows[:, position], 1)
        if relation.broken(schema, moved).mean() * len(data) < law_evidence(len(data)):
            return GradeReason.WEAK
    return GradeReason.PLAIN


def _ends_abruptly(residual: np.ndarray) -> bool:
    """The rows are nearly as dense at the limit as among the nearest third. A tail thins out."""
    slack = np.sort(-residual[residual <= 0])
    if (third := len(slack) // 3) < 4 * TUNING.limit_rows:
        return False
    return bool(
        TUNING.limit_rows * slack[third] >= TUNING.limit_density * third * slack[TUNING.limit_rows]
    )


def without_shortcuts(choices: list[RuleChoice], schema: Schema) -> list[RuleChoice]:
    """Without each law `a <= c` that follows from `a <= b` and `b <= c`, if `b` has no gaps."""
    orders = {
        pair: choice
        for choice in choices
        if choice.reason.law and not choice.near and (pair := ordered_pair(choice.rule))
    }
    dropped = set()
    for first, last in list(orders):
        rule, reached, size = orders.pop((first, last)), {first}, 0
        while size < (size := len(reached)):
            reached |= {
                b for a, b in orders if a in reached and (a == first or not schema[a].has_missing)
            }
        if last in reached:
            dropped.add(rule)
        else:
            orders[first, last] = rule
    return [choice for choice in choices if choice not in dropped]


def _is_flag(shapes: SideShapes) -> bool:
    """Its plain facts come in pairs: two categories, or zero and more than zero."""
    return not shapes.feature.categorical or shapes.bins <= 2


def _facts(position: int, shapes: SideShapes) -> list[_Fact]:
    feature, cells = shapes.feature, np.eye(len(shapes.totals), dtype=bool)
    present = shapes.present
    values = list(range(shapes.bins)) if feature.categorical else []
    if shapes.bins > 1 and not feature.categorical:
        values = [0] * bool(single_valued(feature)[0] and feature.low in (-1, 0))
    facts = [(cells[value], _is_flag(shapes)) for value in values]
    facts += [(present & ~cells[value], True) for value in values]
    facts += [(~present, True), (present, True)] * feature.has_missing
    return [
        _Fact((position, flags), has_plain_opposite)
        for flags, has_plain_opposite in {
            flags.tobytes(): has_plain_opposite for flags, has_plain_opposite in facts
        }.items()
        if TUNING.law_evidence <= np.frombuffer(flags, dtype=bool) @ shapes.totals
    ]
