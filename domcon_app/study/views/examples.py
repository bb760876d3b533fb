"""The attacked rows, each with a record and its fate: of an audit, or of a comparison's trial."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.compare import Comparison, budget_title
from domcon_app.adversary.imperceptibility import Yardstick
from domcon_app.adversary.models.kinds import MODEL_KINDS
from domcon_app.adversary.results import ProofStatus
from domcon_app.common.progress import Progress, quiet
from domcon_app.common.wording import counted, percent
from domcon_app.data.dataset import Dataset
from domcon_app.study.audit import Audit
from domcon_app.study.opening import with_model_kind
from domcon_app.study.report.wording import attack_title
from domcon_app.study.stages import Watcher
from domcon_app.study.views.fates import SUCCESSES, Fate
from domcon_app.study.views.selection import Selection, row_keys
from domcon_app.study.views.trials import model_title, pick_of
from domcon_app.study.workspace import Workspace
from domcon_app.theory.grid import Grid
from domcon_app.theory.projection.result import Projection, Status
from domcon_app.theory.reach import changed

UNTRIED = -1
"""In place of a projection's status, for an invalid record that nothing tried to repair."""

# The covariance of the training rows is too slow to work out for each iteration looked at.
_YARDSTICKS: WeakKeyDictionary[Audit | Comparison, Yardstick] = WeakKeyDictionary()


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
    fate: np.ndarray

    def over(self, other: "Attempts", where: np.ndarray) -> "Attempts":
        """These in the rows `where`, and `other` in the rest."""
        parts = [(getattr(self, one.name), getattr(other, one.name)) for one in fields(self)]
        return Attempts(*(np.where(where, ours.T, theirs.T).T for ours, theirs in parts))

    @property
    def succeeded(self) -> np.ndarray:
        return np.isin(self.fate, SUCCESSES)


@dataclass(frozen=True, eq=False)
class Examples:
    """Every array is by position in `attacked`."""

    headline: str
    arena: Arena
    attacked: Dataset
    tried: Attempts
    answers: np.ndarray
    """[row]: the model's class for the record that the fate speaks of."""
    blocked: np.ndarray
    """[row]: the record fools the model, and breaks one of the rules that were asked about."""
    yardstick: Yardstick
    figures: dict[str, np.ndarray]
    """Of the records, before any repair."""
    by_dpll: bool

    @cached_property
    def keys(self) -> np.ndarray:
        return row_keys(self.attacked)

    def position(self, key: int | None) -> int | None:
        return next(iter(np.flatnonzero(self.keys == key).tolist()), None)

    def broken_rules(self, position: int) -> tuple[str, ...]:
        grid = self.arena.grid
        (broken,) = grid.broken(self.tried.records[[position]])
        return tuple(grid.rules[number].id for number in np.flatnonzero(broken))


def stage_for(selection: Selection, latest: Callable[[str], Workspace | None]) -> str:
    """The stage whose examples go with a selection."""
    wanted = selection.model is not None or latest("audit") is None
    return "comparison" if wanted and latest("comparison") is not None else "audit"


def audit_attack(audit: Audit, selection: Selection) -> str | None:
    """The audit's attack that is selected. An iteration alone is one of the first attack."""
    if selection.attack in audit.results:
        return selection.attack
    return None if selection.iteration is None else next(iter(audit.results))


def examples_for(
    work: Workspace, selection: Selection, rules: tuple[str, ...] = (), progress: Progress = quiet
) -> Examples:
    """Where `rules` turned an attack away, the record is the one that they turned away."""
    if stage_for(selection, lambda stage: work if work.get(stage) else None) == "comparison":
        return _of_trial(work, selection, rules, progress)
    audit: Audit = work.result("audit")
    attack, grid = audit_attack(audit, selection), _grid_of(audit.arena, rules)
    if attack is None:
        tried, count = _of_any(audit, grid, progress), audit.best[0].sum()
        headline = f"Any attack · {count:,} of {counted(len(audit.attacked), 'row')} broken"
        headline += f" · robust accuracy {percent(float(audit.robust.mean()))}"
    else:
        title, tried = attack_title(attack), _at(audit, attack, selection.iteration)
        if selection.iteration is None:
            broken, found = audit.finds[attack]
            earlier = broken & ~tried.succeeded & ~_blocked(tried, grid)
            tried = _judged(audit.arena, attack, found).over(tried, earlier)
        else:
            title += f" at iteration {audit.results[attack].at(selection.iteration).iteration}"
        headline = _headline(title, tried)
    progress(0.5, "")
    by_dpll = work.study.attack.projector == "dpll"
    return _measured(audit, headline, audit.arena, audit.attacked, tried, grid, by_dpll)


def _of_trial(
    work: Workspace, selection: Selection, rules: tuple[str, ...], progress: Progress
) -> Examples:
    comparison: Comparison = work.result("comparison")
    pick = pick_of(comparison, selection)
    trial, judge = pick.trial, pick.sent_to or pick.trial.model
    # A project keeps only the audited model. The same seed trains the others as they were.
    own = with_model_kind(work, judge) if judge in MODEL_KINDS else work
    own.run("model", watcher=Watcher(progress))
    study = work.study
    train, attacked = work.rows_to_attack(study.compare.rows)
    arena = Arena.of(own.result("model"), work.enforced, study.threat, train, attacked, study.seed)
    title = f"{attack_title(trial.attack)} on {model_title(trial.model)}"
    title += f", sent to {model_title(judge)}" * (judge != trial.model)
    title += f" · {budget_title(trial.budget)}"
    tried = _judged(arena, trial.attack, trial.records)
    headline, grid = _headline(title, tried), _grid_of(arena, rules)
    return _measured(comparison, headline, arena, attacked, tried, grid, False)


def _headline(title: str, tried: Attempts) -> str:
    text = f"{title} · {tried.succeeded.sum():,} of {counted(len(tried.fate), 'row')} broken"
    others = (tried.fools & ~tried.succeeded).sum()
    return f"{text}, {others:,} more fooled" if others else text


def _of_any(audit: Audit, grid: Grid, progress: Progress) -> Attempts:
    """The audit's best record; for a row that held, the attempt that came closest."""
    arena, (broken, best) = audit.arena, audit.best
    attempts = []
    for name in audit.results:
        progress(0.0, "")
        attempts.append(_at(audit, name, None))
    if audit.sweep is not None:
        attempts.append(_judged(arena, "unruled", audit.sweep.finds_without[1]))
    tried = attempts[0]
    for other in attempts[1:]:
        tried = other.over(tried, other.fools & ~tried.fools)
    if audit.proof is None:
        fate = np.select([audit.rejected, tried.fools], [Fate.REJECTED, Fate.INVALID], Fate.HELD)
    else:
        fate = np.where(audit.proof.status == ProofStatus.PROVEN, Fate.PROVEN, Fate.UNDECIDED)
    tried = replace(tried, fate=fate)

    finder = np.full(len(arena), "", dtype=object)
    for name, (own, found) in reversed(audit.finds.items()):
        finder[own & ~changed(found, best).any(axis=1)] = name
    settled = replace(_judged(arena, "", best), attack=finder)
    tried = settled.over(tried, broken | ~audit.correct)
    for other in reversed(attempts):
        tried = other.over(tried, _blocked(other, grid))
    return tried


def _at(audit: Audit, attack: str, iteration: int | None) -> Attempts:
    outcome = audit.results[attack].at(iteration)
    return _judged(audit.arena, attack, outcome.records, outcome.projection)


def _judged(
    arena: Arena, attack: str, records: np.ndarray, projection: Projection | None = None
) -> Attempts:
    model = arena.model
    if projection is None:
        status = np.where(arena.grid.valid(records), Status.VALID, UNTRIED)
        projection = Projection(records, status, np.zeros(records.shape, dtype=bool))
    right, status = model.predict(arena.rows) == arena.labels, projection.status
    fools = right & arena.fooled(model.predict(records))
    still = (status == Status.PROJECTED) & arena.fooled(model.predict(projection.records))
    cases = {
        Fate.WRONG: ~right,
        Fate.BROKEN: fools & (status == Status.VALID) & arena.reach.contains(records),
        Fate.BEYOND: fools & (status == Status.VALID),
        Fate.REPAIRED: still,
        Fate.REJECTED: ~arena.grid.valid(arena.rows),
        Fate.IMPOSSIBLE: status == Status.IMPOSSIBLE,
        Fate.GAVE_UP: status == Status.GAVE_UP,
        Fate.INVALID: fools,
    }
    fate = np.select(list(cases.values()), list(cases), Fate.HELD)
    names = np.full(len(arena), attack, dtype=object)
    return Attempts(names, records, fools, status, projection.records, projection.freed, fate)


def _grid_of(arena: Arena, rules: tuple[str, ...]) -> Grid:
    wanted = set(rules)
    return Grid([rule for rule in arena.grid.rules if rule.id in wanted], arena.schema)


def _blocked(tried: Attempts, grid: Grid) -> np.ndarray:
    return tried.fools & ~grid.valid(tried.records)


def _measured(
    result: Audit | Comparison,
    headline: str,
    arena: Arena,
    attacked: Dataset,
    tried: Attempts,
    grid: Grid,
    by_dpll: bool,
) -> Examples:
    if (yardstick := _YARDSTICKS.get(result)) is None:
        yardstick = _YARDSTICKS[result] = Yardstick(arena.train, arena.theory)
    sent = np.where((tried.fate == Fate.REPAIRED)[:, None], tried.repaired, tried.records)
    answers = arena.model.predict(np.where((tried.fate == Fate.WRONG)[:, None], arena.rows, sent))
    figures = yardstick.measure(attacked, tried.records)
    blocked = _blocked(tried, grid)
    return Examples(headline, arena, attacked, tried, answers, blocked, yardstick, figures, by_dpll)
