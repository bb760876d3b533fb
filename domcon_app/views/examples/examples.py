"""The attacked rows, each with a record and its status: of an audit, or of a comparison's trial."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from domcon_app.adversary.arena import Arena
from domcon_app.adversary.compare import budget_title
from domcon_app.adversary.imperceptibility import Yardstick
from domcon_app.adversary.recipes import Recipe, applied, first_recipes
from domcon_app.adversary.threat import Threat
from domcon_app.common.progress import Progress, quiet
from domcon_app.common.wording import counted, percent
from domcon_app.data.dataset import Dataset
from domcon_app.models.kinds import MODEL_KINDS
from domcon_app.study import stages
from domcon_app.study.audit import Audit
from domcon_app.study.opening import with_model_kind
from domcon_app.study.results import Stage, Watcher
from domcon_app.study.workspace import Workspace
from domcon_app.theory.reach import Reach, changed
from domcon_app.views.compare.trials import pick_of
from domcon_app.views.examples.attempts import (
    BLIND,
    CHEAPEST,
    Attempts,
    Breaks,
    blind_attacks,
    of_any,
    of_outcome,
    of_records,
    of_some,
)
from domcon_app.views.examples.row_status import RowStatus
from domcon_app.views.selection import Selection, row_keys
from domcon_app.views.titles import attack_title, model_title


@dataclass(frozen=True, eq=False)
class Examples:
    """Every array is by position in `attacked`."""

    headline: str
    arena: Arena
    attacked: Dataset
    tried: Attempts
    blocked: np.ndarray
    """[row]: the record fools the model, and breaks one of the rules that were asked about."""
    yardstick: Yardstick
    threat: Threat
    audit: Audit | None = None
    """None for a trial of the comparison."""
    by_dpll: bool = False
    recipe: int | None = None
    """The position of the recipe whose records these are."""
    of_one_attack: bool = True
    answers: np.ndarray = field(init=False)
    """[row]: the model's class for the record that the status speaks of."""
    figures: dict[str, np.ndarray] = field(init=False)
    """Of the records, before any repair."""

    def __post_init__(self) -> None:
        # Not on demand: they are slow, and examples are made in the background.
        tried, status = self.tried, self.tried.status[:, None]
        cases = [status == RowStatus.REPAIRED, status == RowStatus.WRONG]
        sent = np.select(cases, [tried.repaired, self.attacked.rows], tried.records)
        object.__setattr__(self, "answers", self.arena.model.predict(sent))
        object.__setattr__(self, "figures", self.yardstick.measure(self.attacked, tried.records))

    @property
    def recipes(self) -> tuple[Recipe, ...]:
        return () if self.audit is None else self.audit.recipes

    @cached_property
    def keys(self) -> np.ndarray:
        return row_keys(self.attacked)

    @cached_property
    def class_titles(self) -> tuple[str, ...]:
        """A bare number would be taken for a count, so it reads "class 1"."""
        titles = map(self.threat.title, self.attacked.schema.classes)
        return tuple(f"class {one}" if one.lstrip("-").isdigit() else one for one in titles)

    @cached_property
    def recipe_numbers(self) -> np.ndarray:
        """[row]: the position of the recipe that it is listed under, or -1."""
        first = first_recipes(self.recipes, len(self.attacked))
        return first if self.recipe is None else np.where(self.tried.succeeded, self.recipe, first)

    @cached_property
    def moved(self) -> np.ndarray:
        """[row, feature]: what the attack changed, without what followed."""
        records = self.tried.records
        return changed(self.attacked.rows, records) & ~followed(self.arena.reach, records)

    @cached_property
    def drawn(self) -> np.ndarray:
        """[row]: it has an arrow on the map. Records that do not count are drawn on request."""
        return self.tried.succeeded | self.blocked | (self.tried.fools & self.of_one_attack)

    @cached_property
    def sent(self) -> np.ndarray:
        """The records that the arrows end at."""
        counts = self.tried.succeeded & ~self.blocked
        return np.where(counts[:, None], self.tried.repaired, self.tried.records)

    @cached_property
    def costs(self) -> np.ndarray:
        """[row]: of the record, where it counts."""
        return np.where(self.tried.succeeded, self.arena.reach.cost(self.tried.repaired), np.nan)

    def position(self, key: int | None) -> int | None:
        return next(iter(np.flatnonzero(self.keys == key).tolist()), None)

    def broken_rules(self, position: int) -> tuple[str, ...]:
        grid, here = self.arena.grid, np.array([position])
        (broken,) = self.arena.take(here).broken(self.tried.records[here])
        return tuple(grid.rules[number].id for number in np.flatnonzero(broken))


def followed(reach: Reach, records: np.ndarray) -> np.ndarray:
    """[row, feature]: the cell has changed, as a formula works it out. An attack that is blind to
    the formulas sets derived cells by itself."""
    worked_out = reach.following(records) & ~changed(reach.follow(records), records)
    return worked_out & changed(reach.origin, records)


def stage_for(selection: Selection, at_hand: Callable[[Stage], object]) -> Stage:
    """The stage whose examples go with a selection."""
    wanted = selection.model is not None or at_hand(stages.AUDIT) is None
    return stages.COMPARISON if wanted and at_hand(stages.COMPARISON) is not None else stages.AUDIT


def attack_options(audit: Audit) -> dict[str | None, str]:
    options: dict[str | None, str] = {None: "Any attack"}
    if audit.cheapest:
        options[CHEAPEST] = "Cheapest attack"
    if blind_attacks(audit):
        options[BLIND] = "Rule-blind attacks"
    return options | {name: attack_title(name) for name in audit.results}


def audit_attack(audit: Audit, selection: Selection) -> str | None:
    """Which of `attack_options` is selected. An iteration alone is one of the first attack."""
    if selection.iteration is not None and selection.attack not in audit.results:
        return next(iter(audit.results))
    return selection.attack if selection.attack in attack_options(audit) else None


def iteration_options(audit: Audit, attack: str | None) -> dict[int | None, str]:
    kept = audit.results[attack].outcomes if attack and attack in audit.results else ()
    return {None: "Any iteration", **{one.iteration: f"Iteration {one.iteration}" for one in kept}}


def examples_for(
    work: Workspace, selection: Selection, rules: tuple[str, ...] = (), progress: Progress = quiet
) -> Examples:
    """Where `rules` turned an attack away, the record is the one that they turned away."""
    if stage_for(selection, work.get) == stages.COMPARISON:
        return _of_trial(work, selection, rules, progress)
    audit = work.result(stages.AUDIT)
    attack, asked = audit_attack(audit, selection), _breaks(audit.arena, rules)
    title = attack_options(audit)[attack]
    recipes = audit.recipes
    recipe = next((at for at, one in enumerate(recipes) if one.text == selection.recipe), None)
    if recipe is not None:
        records = applied(audit.arena, recipes[recipe].changes)
        tried = of_records(audit.arena, f"recipe {recipe + 1}", records)
        headline = f"Recipe {recipe + 1}: {recipes[recipe].text}"
    elif attack is None:
        tried, count = of_any(audit, asked, progress), audit.best[0].sum()
        headline = f"{title} · {count:,} of {counted(len(audit.attacked), 'row')} broken"
        headline += f" · robust accuracy {percent(float(audit.robust.mean()))}"
    elif attack == CHEAPEST and audit.cheapest is not None:
        tried = of_records(audit.arena, attack, audit.cheapest.records)
        headline = _headline(title, tried)
    elif selection.iteration is None:
        names = blind_attacks(audit) if attack == BLIND else [attack]
        tried = of_some(audit, names, asked, progress)
        headline = _headline(title, tried)
    else:
        outcome = audit.results[attack].at(selection.iteration)
        tried = of_outcome(audit, attack, outcome)
        headline = _headline(f"{title} at iteration {outcome.iteration}", tried)
    progress(0.5, "")
    return Examples(
        headline,
        audit.arena,
        audit.attacked,
        tried,
        tried.blocked(asked),
        audit.yardstick,
        audit.threat,
        audit,
        by_dpll=work.study.attack.projector == "dpll",
        recipe=recipe,
        of_one_attack=attack is not None and recipe is None,
    )


def _of_trial(
    work: Workspace, selection: Selection, rules: tuple[str, ...], progress: Progress
) -> Examples:
    pick = pick_of(work.result(stages.COMPARISON), selection)
    trial, judge = pick.trial, pick.sent_to or pick.trial.model
    # A project keeps only the audited model. The same seed trains the others as they were.
    own = with_model_kind(work, judge) if judge in MODEL_KINDS else work
    own.run(stages.MODEL, watcher=Watcher(progress))
    study = work.study
    train, attacked = stages.rows_to_attack(work, study.compare.rows)
    model = own.result(stages.MODEL)
    arena = Arena.of(model, work.enforced, study.threat, train, attacked, study.seed)
    title = f"{attack_title(trial.attack)} on {model_title(trial.model)}"
    title += f", sent to {model_title(judge)}" * (judge != trial.model)
    title += f" · {budget_title(trial.budget)}"
    tried = of_records(arena, trial.attack, trial.records)
    blocked, yardstick = tried.blocked(_breaks(arena, rules)), Yardstick(train, arena.theory)
    headline = _headline(title, tried)
    return Examples(headline, arena, attacked, tried, blocked, yardstick, study.threat)


def _headline(title: str, tried: Attempts) -> str:
    text = f"{title} · {tried.succeeded.sum():,} of {counted(len(tried.status), 'row')} broken"
    others = (tried.fools & ~tried.succeeded).sum()
    return f"{text} · {others:,} more fooled by a record that does not count" if others else text


def _breaks(arena: Arena, rules: tuple[str, ...]) -> Breaks:
    asked = np.isin([rule.id for rule in arena.grid.rules], rules)
    if not asked.any():
        return lambda records: np.zeros(len(records), dtype=bool)
    return lambda records: np.asarray(arena.broken(records)[:, asked].any(axis=1))
