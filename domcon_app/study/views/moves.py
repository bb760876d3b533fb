"""The attacked rows that a picture of some rules shows, and where projection takes them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from domcon_app.study.views.desk import Desk
from domcon_app.study.views.selection import Selection, row_keys
from domcon_app.theory.rule import Rule


@dataclass(frozen=True, eq=False)
class Moves:
    attacked: np.ndarray
    projected: np.ndarray
    repaired: np.ndarray
    """[row]: its projection succeeded."""


def attack_moves(desk: Desk, rules: Sequence[Rule], selection: Selection) -> Moves:
    """The records of the selected attack and iteration, or of all attacks, that break a rule."""
    none = np.empty((0, len(desk.schema)))
    parts = [(none, none, np.empty(0, dtype=bool))]
    results = {} if desk.audit is None else desk.audit.results
    for name, result in results.items():
        if selection.attack == name or selection.attack not in results:
            outcome = result.at(selection.iteration)
            broken = np.zeros(len(outcome.records), dtype=bool)
            for rule in rules:
                broken |= rule.broken(desk.schema, outcome.records)
            projection = outcome.projection
            parts.append(
                (outcome.records[broken], projection.records[broken], projection.valid[broken])
            )
    return Moves(*map(np.concatenate, zip(*parts, strict=True)))


def example_path(desk: Desk, selection: Selection) -> np.ndarray:
    """The selected example's records: original, attacked and, if that was needed, projected."""
    audit = desk.audit
    if audit is None or selection.example not in (keys := row_keys(audit.attacked).tolist()):
        return np.empty((0, len(desk.schema)))
    row = keys.index(selection.example)
    original = audit.attacked.rows[row]
    if selection.attack not in audit.results:
        return np.array([original, audit.best[1][row]])
    outcome = audit.results[selection.attack].at(selection.iteration)
    path = np.array([original, outcome.records[row], outcome.projection.records[row]])
    return path[:2] if np.array_equal(path[1], path[2], equal_nan=True) else path
