"""The attacked rows that a picture of some rules shows, and where projection takes them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from domcon_app.common.progress import Progress
from domcon_app.study.workspace import Workspace
from domcon_app.theory.rule import Rule
from domcon_app.views.examples.examples import examples_for
from domcon_app.views.rules.context import RuleContext
from domcon_app.views.selection import Selection


@dataclass(frozen=True, eq=False)
class Moves:
    attacked: np.ndarray
    projected: np.ndarray
    repaired: np.ndarray
    """[row]: its projection succeeded."""


def attack_moves(context: RuleContext, rules: Sequence[Rule], selection: Selection) -> Moves:
    """The attacks on the rows selected elsewhere, if any. Otherwise the records that break a rule,
    of the selected attack and iteration or of all attacks."""
    if context.evasions is not None:
        rows, records = context.evasions
        return Moves(rows, records, np.ones(len(rows), dtype=bool))
    none = np.empty((0, len(context.schema)))
    parts = [(none, none, np.empty(0, dtype=bool))]
    if (audit := context.audit) is not None:
        # A rule that the real row breaks does not bind its attacker.
        binds = [~rule.broken(context.schema, audit.attacked.rows) for rule in rules]
        selected = [result for name, result in audit.results.items() if name == selection.attack]
        for result in selected or audit.results.values():
            outcome = result.at(selection.iteration)
            records, projection = outcome.records, outcome.projection
            broken = np.zeros(len(records), dtype=bool)
            for rule, bound in zip(rules, binds, strict=True):
                broken |= rule.broken(context.schema, records) & bound
            parts.append((records[broken], projection.records[broken], projection.valid[broken]))
    attacked, projected, repaired = map(np.concatenate, zip(*parts, strict=True))
    return Moves(attacked, projected, repaired)


def selected_records(
    work: Workspace, selection: Selection, progress: Progress
) -> dict[str, object]:
    """A context's `example` and `evasions`, with the records that the Examples page shows."""
    examples, parts = examples_for(work, selection, selection.rules, progress), dict[str, object]()
    rows, tried = examples.attacked.rows, examples.tried
    if (row := examples.position(selection.example)) is not None:
        path = rows[row], tried.records[row], tried.repaired[row]
        parts["example"] = path[:2] if np.array_equal(path[1], path[2], equal_nan=True) else path
    if (picked := tried.succeeded & selection.rows.mask(examples.attacked)).any():
        parts["evasions"] = rows[picked], tried.repaired[picked]
    return parts
