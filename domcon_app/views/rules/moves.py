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
    """The records of the selected attack and iteration, or of all attacks, that break a rule."""
    none = np.empty((0, len(context.schema)))
    parts = [(none, none, np.empty(0, dtype=bool))]
    results = {} if context.audit is None else context.audit.results
    for name, result in results.items():
        if selection.attack == name or selection.attack not in results:
            outcome = result.at(selection.iteration)
            broken = np.zeros(len(outcome.records), dtype=bool)
            for rule in rules:
                broken |= rule.broken(context.schema, outcome.records)
            projection = outcome.projection
            parts.append(
                (outcome.records[broken], projection.records[broken], projection.valid[broken])
            )
    return Moves(*map(np.concatenate, zip(*parts, strict=True)))


def example_path(
    work: Workspace, selection: Selection, progress: Progress
) -> tuple[np.ndarray, ...]:
    """The selected example's records: original, attacked and, if that was needed, projected."""
    examples = examples_for(work, selection, selection.rules, progress)
    if (row := examples.position(selection.example)) is None:
        return ()
    path = examples.attacked.rows[row], examples.tried.records[row], examples.tried.repaired[row]
    return path[:2] if np.array_equal(path[1], path[2], equal_nan=True) else path
