"""For each attacked row, the record that came closest to fooling the model, and its status."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.attacks import ATTACKS
from domcon_app.adversary.results import Outcome, ProofStatus
from domcon_app.common.progress import Progress
from domcon_app.study.audit import Audit
from domcon_app.theory.reach import changed
from domcon_app.theory.solve.result import Projection, Status
from domcon_app.views.examples.row_status import SUCCESSES, RowStatus

UNTRIED = -1
"""In place of a projection's status, for an invalid record that nothing tried to repair."""
BLIND = "rule-blind"
"""In place of an attack's name, for all those that ignore the rules."""
CHEAPEST = "cheapest"
"""In place of an attack's name, for each row's valid record of least cost."""
WITHOUT_RULES = "search without rules"
"""Names the records that the sweep found with the rules switched off."""

Breaks = Callable[[np.ndarray], np.ndarray]
"""For one record of each attacked row, whether it breaks one of some rules that bind that row."""


@dataclass(frozen=True, eq=False)
class Attempts:
    """One record for each attacked row."""

    attack: np.ndarray
    """[row]: the name of what made it; empty where it is the row itself."""
    records: np.ndarray
    fools: np.ndarray
    repair: np.ndarray
    """[row]: how its projection ended."""
    repaired: np.ndarray
    """The record itself, unless it was projected."""
    freed: np.ndarray
    status: np.ndarray

    def over(self, other: "Attempts", where: np.ndarray) -> "Attempts":
        """These in the rows `where`, and `other` in the rest."""
        parts = [(getattr(self, one.name), getattr(other, one.name)) for one in fields(self)]
        return Attempts(*(np.where(where, ours.T, theirs.T).T for ours, theirs in parts))

    @property
    def succeeded(self) -> np.ndarray:
        return np.isin(self.status, SUCCESSES)

    def blocked(self, asked: Breaks) -> np.ndarray:
        """[row]: the record fools the model, and breaks one of the rules asked about."""
        return self.fools & asked(self.records)


def blind_attacks(audit: Audit) -> list[str]:
    return [name for name in audit.results if not ATTACKS[name].knows_rules]


def of_any(audit: Audit, asked: Breaks, progress: Progress) -> Attempts:
    """The audit's best record; for a row that held, the attempt that came closest."""
    arena, (broken, best) = audit.arena, audit.best
    attempts = _of_each(audit, list(audit.results), asked, progress)
    if audit.sweep is not None:
        attempts.append(of_records(arena, WITHOUT_RULES, audit.sweep.finds_without[1]))
    tried = _closest(attempts)
    if audit.proof is None:
        status = np.select(
            [~arena.valid(arena.rows), tried.fools],
            [RowStatus.REJECTED, RowStatus.INVALID],
            RowStatus.HELD,
        )
    else:
        proven = audit.proof.status == ProofStatus.PROVEN
        status = np.where(proven, RowStatus.PROVEN, RowStatus.UNDECIDED)

    finder = np.full(len(arena), "", dtype=object)
    for name, (own, found) in reversed(audit.finds.items()):
        finder[own & ~changed(found, best).any(axis=1)] = name
    settled = replace(of_records(arena, "", best), attack=finder)
    tried = settled.over(replace(tried, status=status), broken | ~audit.correct)
    return _with_blocked(tried, attempts, asked)


def of_some(audit: Audit, attacks: Sequence[str], asked: Breaks, progress: Progress) -> Attempts:
    """Of these attacks, at any iteration, the attempt that came closest."""
    attempts = _of_each(audit, attacks, asked, progress)
    return _with_blocked(_closest(attempts), attempts, asked)


def of_outcome(audit: Audit, attack: str, outcome: Outcome) -> Attempts:
    return of_records(audit.arena, attack, outcome.records, outcome.projection)


def of_records(
    arena: Arena, attack: str, records: np.ndarray, projection: Projection | None = None
) -> Attempts:
    model = arena.model
    if projection is None:
        repair = np.where(arena.valid(records), Status.VALID, UNTRIED)
        projection = Projection(records, repair, np.zeros(records.shape, dtype=bool))
    right, repair = arena.standing, projection.status
    fools = right & arena.fooled(model.predict(records))
    still = (repair == Status.PROJECTED) & arena.fooled(model.predict(projection.records))
    broken = fools & (repair == Status.VALID) & arena.reach.contains(records)
    cases = {
        RowStatus.WRONG: ~right,
        RowStatus.BROKEN_REJECTED: (broken | still) & ~arena.grid.valid(projection.records),
        RowStatus.BROKEN: broken,
        RowStatus.BEYOND: fools & (repair == Status.VALID),
        RowStatus.REPAIRED: still,
        RowStatus.REJECTED: ~arena.valid(arena.rows),
        RowStatus.IMPOSSIBLE: repair == Status.IMPOSSIBLE,
        RowStatus.GAVE_UP: repair == Status.GAVE_UP,
        RowStatus.INVALID: fools,
    }
    status = np.select(list(cases.values()), list(cases), RowStatus.HELD)
    names = np.full(len(arena), attack, dtype=object)
    return Attempts(names, records, fools, repair, projection.records, projection.freed, status)


def _of_each(
    audit: Audit, attacks: Sequence[str], asked: Breaks, progress: Progress
) -> list[Attempts]:
    """Each attack's last record, unless an earlier one got further."""
    arena, attempts = audit.arena, []
    for name in attacks:
        result, (broken, found) = audit.results[name], audit.finds[name]
        tried = of_outcome(audit, name, result.at())
        blocked = tried.blocked(asked)
        for outcome in reversed(result.outcomes):
            progress(0.0, "")
            valid = (outcome.projection.status == Status.VALID) & ~blocked
            needs_no_repair = tried.succeeded & (tried.repair == Status.VALID)
            further = (valid & ~needs_no_repair) | ~(broken | tried.fools)
            earlier = further & audit.correct & arena.fooled(outcome.prediction)
            if earlier.any():
                tried = of_outcome(audit, name, outcome).over(tried, earlier)
        rounded = (tried.status == RowStatus.HELD) & result.fooled_raw & ~result.fooled_decoded
        tried = replace(tried, status=np.where(rounded, RowStatus.ROUNDED, tried.status))
        earlier = broken & ~tried.succeeded & ~blocked
        attempts.append(of_records(arena, name, found).over(tried, earlier))
    return attempts


def _closest(attempts: Sequence[Attempts]) -> Attempts:
    """A success, else a record that fools the model, else the worst status for the model."""

    def distance(tried: Attempts) -> np.ndarray:
        return tried.status + len(RowStatus) * ~(tried.succeeded | tried.fools)

    best = attempts[0]
    for other in attempts[1:]:
        best = other.over(best, distance(other) < distance(best))
    return best


def _with_blocked(tried: Attempts, attempts: Sequence[Attempts], asked: Breaks) -> Attempts:
    for other in reversed(attempts):
        tried = other.over(tried, other.blocked(asked))
    return tried
